//! Emits a function that runs a box of work-items, a gang at a time.
//!
//! Two things hold throughout the emitted code:
//! - At least one lane is active wherever something other than arithmetic happens. So uniform
//!   operations stay plain scalar code, and there is a first and a last active lane.
//! - An idle lane does no harm: it reads and writes no memory, and fails no check.

mod affine;
mod checks;
mod control;
mod convert;
mod lanes;
mod memory;

use cranelift_entity::SecondaryMap;
use treadle_ir::{
    Ambient, Binary, Compare, Function, Inst, MessageId, Op, Remark, Scalar, Type, Value, Values,
};
use treadle_opt::{Builder, lower_division, lower_loops};

use self::control::Frame;
use self::lanes::{Affine, Form};
pub(crate) use self::memory::is_shuffled;
use crate::narrow::narrow;
use crate::shapes::{Shape, Shapes};
use crate::{Bounds, Gang, Machine};

pub struct Widened {
    pub function: Function,
    /// Each gather, serialised operation and surviving check.
    pub remarks: Vec<Remark>,
}

/// The result takes a box that is not empty: the start and the end of each of three dimensions.
pub fn widen_kernel(
    kernel: &Function,
    gang: Gang,
    bounds: Bounds<'_>,
    machine: Machine,
    index_error: MessageId,
) -> Widened {
    let dimension = (gang.width > 1).then_some(gang.dimension);
    let narrowed = dimension.map(|dimension| narrow(kernel, dimension, bounds));
    let source = lower_loops(narrowed.as_ref().unwrap_or(kernel));
    let mut builder = Builder::new(&source);
    let body = builder.function.body;
    let limits: [[Value; 2]; 3] =
        std::array::from_fn(|_| std::array::from_fn(|_| builder.function.add_param(body, Scalar::I64)));
    let mut widener = Widener::new(&source, &mut builder, gang, bounds.rank, machine, index_error);
    widener.nest(&mut builder, &gang.loop_order(bounds.rank).collect::<Vec<_>>(), limits);
    builder.leave(body, &[]);
    Widened { function: lower_division(builder.finish()), remarks: widener.remarks }
}

/// A function that kernels really call, for one work-item. That item's indices follow its parameters.
pub fn widen_callee(callee: &Function, rank: usize, machine: Machine, index_error: MessageId) -> Widened {
    let source = lower_loops(callee);
    let mut builder = Builder::new(&source);
    let body = builder.function.body;
    let gang = Gang { width: 1, dimension: 0, is_masked: false };
    let mut widener = Widener::new(&source, &mut builder, gang, rank, machine, index_error);
    for &param in source.params() {
        widener.forms[param] = Some(Form::Uniform(builder.function.add_param(body, source.ty(param))));
    }
    widener.ids = (0..rank).map(|_| builder.function.add_param(body, Scalar::I64)).collect();
    let results = widener.function_body(&mut builder);
    builder.leave(body, &results);
    Widened { function: lower_division(builder.finish()), remarks: widener.remarks }
}

struct Widener<'a> {
    source: &'a Function,
    shapes: Shapes,
    gang: Gang,
    machine: Machine,
    index_error: MessageId,
    /// What stands for each value of the source.
    forms: SecondaryMap<Value, Option<Form>>,
    /// The indices of the gang's first work-item.
    ids: Values,
    /// The active lanes.
    mask: Value,
    /// Whether lanes have left since the last test that some remain.
    may_be_idle: bool,
    /// Lanes beyond the mask whose results the next exit may overwrite, since they deliver theirs later.
    overwritable: Option<Value>,
    frames: Vec<Frame>,
    loop_depth: u32,
    variables: u32,
    remarks: Vec<Remark>,
}

impl<'a> Widener<'a> {
    fn new(
        source: &'a Function,
        builder: &mut Builder,
        gang: Gang,
        rank: usize,
        machine: Machine,
        index_error: MessageId,
    ) -> Self {
        Self {
            source,
            shapes: Shapes::new(source, (gang.width > 1).then_some(gang.dimension)),
            gang,
            machine,
            index_error,
            forms: SecondaryMap::new(),
            ids: Values::from_elem(builder.int(0), rank),
            mask: builder.number(Scalar::Bool.lanes(gang.width), 1),
            may_be_idle: false,
            overwritable: None,
            frames: Vec::new(),
            loop_depth: 0,
            variables: 0,
            remarks: Vec::new(),
        }
    }

    fn wide(&self, scalar: Scalar) -> Type {
        scalar.lanes(self.gang.width)
    }

    fn remark(&mut self, builder: &Builder, text: &str) {
        self.remarks.push(Remark { span: builder.span, text: text.into() });
    }

    /// Loops over these dimensions, outermost first, around the kernel's body.
    fn nest(&mut self, builder: &mut Builder, dimensions: &[usize], limits: [[Value; 2]; 3]) {
        let Some((&dimension, inner)) = dimensions.split_first() else {
            self.function_body(builder);
            return;
        };
        let [start, end] = limits[dimension];
        let step = if inner.is_empty() { self.gang.width } else { 1 };
        builder.block(&[], |builder, after| {
            builder.repeat(&[start], |builder, again, params| {
                self.ids[dimension] = params[0];
                let left = builder.binary(Binary::Sub, end, params[0]);
                if step > 1 && self.gang.is_masked {
                    self.mask = self.first_lanes(builder, left);
                }
                self.nest(builder, inner, limits);
                let next = builder.binary_with(Binary::Add, params[0], step.into());
                let is_last = if self.gang.is_masked {
                    builder.compare_with(Compare::Le, left, step.into())
                } else {
                    builder.compare(Compare::Eq, next, end)
                };
                builder.when(is_last, |builder| builder.leave(after, &[]));
                builder.leave(again, &[next]);
            });
        });
    }

    /// The mask of the first `count` lanes.
    fn first_lanes(&self, builder: &mut Builder, count: Value) -> Value {
        let count = builder.binary_with(Binary::Min, count, self.gang.width.into());
        let count = builder.cast(count, Scalar::I32);
        let (lane, count) =
            (builder.compute(Op::Lane, &[], self.wide(Scalar::I32)), self.splat(builder, count));
        builder.compare(Compare::Lt, lane, count)
    }

    fn inst(&mut self, builder: &mut Builder, inst: Inst) {
        let source = self.source;
        let data = &source[inst];
        builder.span = data.span;
        let form = match data.op {
            Op::If(..) | Op::Block(_) | Op::Loop(_) => return self.control(builder, inst),
            Op::Store => return self.store(builder, data.args[0], data.args[1], data.args[2]),
            Op::Check(message) => return self.check(builder, message, data.args[0], &data.args[1..]),
            Op::Print(_) | Op::Call(_) => return self.serialize(builder, inst),
            Op::Poll => return drop(builder.emit(Op::Poll, &[], &[])),
            Op::Load => self.load(builder, data.args[0], data.args[1], data.results[0]),
            Op::Index { axis, checked } => self.index(builder, inst, axis, checked),
            Op::Ambient(Ambient::Id(dimension)) => {
                self.carried_form(builder, data.results[0], self.ids[usize::from(dimension)])
            }
            op => match self.shapes.of(data.results[0]) {
                Shape::Uniform => {
                    let args: Values = data.args.iter().map(|&arg| self.base(builder, arg)).collect();
                    Form::Uniform(builder.compute(op, &args, source.ty(data.results[0])))
                }
                Shape::Affine { .. } => Form::Affine(self.affine_arithmetic(builder, inst)),
                Shape::Varying => Form::Vector(self.vector_arithmetic(builder, inst)),
            },
        };
        self.forms[data.results[0]] = Some(form);
    }

    fn vector_arithmetic(&mut self, builder: &mut Builder, inst: Inst) -> Value {
        let data = &self.source[inst];
        let scalar = self.source.scalar(data.results[0]);
        if data.op == Op::Cast {
            return self.convert(builder, data.args[0], scalar);
        }
        let mut args: Values = data.args.iter().map(|&arg| self.vector(builder, arg)).collect();
        if data.op == Op::Select && self.shapes.is_uniform(data.args[0]) {
            args[0] = self.base(builder, data.args[0]);
        }
        if matches!(data.op, Op::Binary(Binary::FloorDiv | Binary::Mod)) && scalar.bits() == 64 {
            self.remark(builder, "serialised: 64-bit integer division");
        }
        builder.compute(data.op, &args, self.wide(scalar))
    }

    /// Emits a print or a call once for each active lane.
    fn serialize(&mut self, builder: &mut Builder, inst: Inst) {
        let data = &self.source[inst];
        let (op, what) = match data.op {
            Op::Print(message) => (Op::Report(message), "serialised: print"),
            call => (call, "serialised: a call that is not inlined"),
        };
        if self.gang.width > 1 && !builder.is_cold() {
            self.remark(builder, what);
        }
        let types = self.source.types(&data.results);
        let results = self.each_lane(builder, &types, |widener, builder, lane| {
            let mut args = widener.in_lane(builder, &data.args, lane);
            args.extend(widener.work_item(builder, lane));
            builder.emit(op, &args, &types)
        });
        for (&result, value) in data.results.iter().zip(results) {
            self.forms[result] = Some(self.carried_form(builder, result, value));
        }
    }

    /// The form of `value`, given what an exit carries for it: its vector, or else its base.
    fn carried_form(&self, builder: &mut Builder, value: Value, carried: Value) -> Form {
        match self.shapes.of(value) {
            Shape::Uniform => Form::Uniform(carried),
            Shape::Affine { stride, .. } => {
                let stride = builder.number(self.source.scalar(value), stride.unwrap_or_default().into());
                Form::Affine(Affine { base: carried, stride, holds: builder.number(Scalar::Bool, 1) })
            }
            Shape::Varying => Form::Vector(carried),
        }
    }
}
