//! Checks and indices: one test on the usual path, and the rest in cold code.

use treadle_ir::{Binary, Compare, Inst, MessageId, Op, Scalar, Value, Values};
use treadle_opt::Builder;

use super::Widener;
use super::lanes::{Affine, Form, extract};
use crate::shapes::Shape;

impl Widener<'_> {
    pub(super) fn check(
        &mut self,
        builder: &mut Builder,
        message: MessageId,
        condition: Value,
        values: &[Value],
    ) {
        let condition = self.base(builder, condition);
        if builder.function.as_int(condition).is_none() {
            self.remark(builder, "check: a condition is tested at run time");
        }
        self.fail_unless(builder, condition, None, message, |builder, lane| {
            self.in_lane(builder, values, lane)
        });
    }

    /// The active lanes in which `condition` is false, or its opposite if it is a scalar.
    fn failing(&self, builder: &mut Builder, condition: Value) -> Value {
        let fails = builder.not(condition);
        if builder.ty(fails).is_vector() { builder.binary(Binary::And, self.mask, fails) } else { fails }
    }

    /// Whether a condition of the source holds in every active lane.
    pub(super) fn all(&self, builder: &mut Builder, condition: Value) -> Value {
        let condition = self.base(builder, condition);
        let failing = self.failing(builder, condition);
        let fails = self.any(builder, failing);
        builder.not(fails)
    }

    /// A scalar condition is that of `lane`, or else of every lane.
    pub(super) fn fail_unless(
        &self,
        builder: &mut Builder,
        condition: Value,
        lane: Option<Value>,
        message: MessageId,
        values: impl FnOnce(&mut Builder, Value) -> Values,
    ) {
        let failing = self.failing(builder, condition);
        let fails = self.any(builder, failing);
        builder.when(fails, |builder| {
            builder.mark_cold();
            if let Some(after) = self.replay {
                return builder.leave(after, &[self.ids[self.first_swept]]);
            }
            let lanes = if builder.ty(failing).is_vector() { failing } else { self.mask };
            let lane = lane.unwrap_or_else(|| self.first_lane(builder, lanes));
            let mut args = values(builder, lane);
            args.extend(self.work_item(builder, lane));
            builder.emit(Op::Report(message), &args, &[]);
            builder.unreachable();
        });
    }

    pub(super) fn index(&mut self, builder: &mut Builder, inst: Inst, axis: u8, checked: bool) -> Form {
        let data = &self.source[inst];
        if checked {
            self.remark(builder, &format!("check: the index on axis {axis} is tested at run time"));
        }
        let shape = self.shapes.of(data.results[0]);
        let [index, extent] = match shape {
            Shape::Affine { .. } => return Form::Affine(self.affine_index(builder, inst, axis, checked)),
            Shape::Uniform => [0, 1].map(|position| self.base(builder, data.args[position])),
            Shape::Varying => [0, 1].map(|position| self.vector(builder, data.args[position])),
        };
        let is_plain = if checked {
            builder.is_within(index, extent)
        } else {
            builder.compare_with(Compare::Ge, index, 0)
        };
        let unusual = self.failing(builder, is_plain);
        let is_unusual = self.any(builder, unusual);
        let wrapped = |builder: &mut Builder| {
            builder.mark_cold();
            let wrapped = match checked {
                true => self.wrap_and_check(builder, [index, extent], axis, None),
                false => builder.wrap_index(index, extent),
            };
            wrapped.alone()
        };
        let result = builder.choose(is_unusual, &[builder.ty(index)], wrapped, |_| index.alone())[0];
        if shape == Shape::Uniform { Form::Uniform(result) } else { Form::Vector(result) }
    }

    /// The index is its own result if both ends of the gang are in bounds and not negative.
    fn affine_index(&self, builder: &mut Builder, inst: Inst, axis: u8, checked: bool) -> Affine {
        let args = &self.source[inst].args;
        let (index, extent) = (self.affine(builder, args[0]), self.base(builder, args[1]));
        let holds = self.holds_throughout(builder, index, |builder, value| {
            if checked { builder.is_within(value, extent) } else { self.is_natural(builder, value) }
        });
        if checked {
            let is_unusual = builder.not(holds);
            builder.when(is_unusual, |builder| {
                builder.mark_cold();
                self.each_lane(builder, &[], |widener, builder, lane| {
                    let index = widener.in_lane(builder, &args[..1], lane)[0];
                    widener.wrap_and_check(builder, [index, extent], axis, Some(lane));
                    Values::new()
                });
            });
        }
        Affine { holds, ..index }
    }

    fn wrap_and_check(
        &self,
        builder: &mut Builder,
        [index, extent]: [Value; 2],
        axis: u8,
        lane: Option<Value>,
    ) -> Value {
        // Testing before wrapping lets the result take the index's register. A negative index is `-1 - distance`.
        let sign = builder.binary_with(Binary::Shr, index, (builder.ty(index).scalar.bits() - 1).into());
        let distance = builder.binary(Binary::Xor, index, sign);
        let is_inside = builder.is_within(distance, extent);
        self.fail_unless(builder, is_inside, lane, self.context.kernel.messages.index, |builder, lane| {
            let values = [index, builder.int(axis.into()), extent].map(|value| {
                let value = extract(builder, value, lane);
                builder.cast(value, Scalar::I64)
            });
            values[..].into()
        });
        let from_end = builder.binary(Binary::And, sign, extent);
        builder.binary(Binary::Add, index, from_end)
    }
}
