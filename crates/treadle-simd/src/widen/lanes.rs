//! The forms that a value takes in a gang, and the ways between them: whole vectors and single lanes.

use rustc_hash::FxHashMap;
use treadle_ir::{Binary, Compare, Op, Scalar, Type, Unary, Value, Values};
use treadle_opt::Builder;

use super::Widener;

#[derive(Clone, Copy)]
pub(super) enum Form {
    Uniform(Value),
    Affine(Affine),
    Vector(Value),
}

/// `base + stride * lane` in the active lanes, if `holds`. All three are scalars.
#[derive(Clone, Copy)]
pub(super) struct Affine {
    pub(super) base: Value,
    pub(super) stride: Value,
    pub(super) holds: Value,
}

impl Affine {
    pub(super) fn at(self, builder: &mut Builder, lane: Value) -> Value {
        let lane = builder.cast(lane, builder.ty(self.base).scalar);
        let distance = builder.binary(Binary::Mul, self.stride, lane);
        builder.binary(Binary::Add, self.base, distance)
    }
}

/// A vector of numbers on the stack. LLVM would put it there anew for each lane that a loop extracts.
#[derive(Clone, Copy)]
pub(super) struct Spilled(Value, Scalar);

impl Spilled {
    pub(super) fn new(builder: &mut Builder, vector: Value) -> Self {
        let (ty, start) = (builder.ty(vector), builder.int(0));
        let slot = builder.emit(Op::Stack(ty.scalar.bytes() * ty.lanes), &[], &[Scalar::Ptr.into()])[0];
        builder.store(slot, start, vector);
        Self(slot, ty.scalar)
    }

    pub(super) fn lane(self, builder: &mut Builder, lane: Value) -> Value {
        let offset = builder.binary_with(Binary::Mul, lane, self.1.bytes().into());
        builder.load(self.0, offset, self.1)
    }
}

/// One lane of a vector. A scalar is the same in all.
pub(super) fn extract(builder: &mut Builder, value: Value, lane: Value) -> Value {
    let ty = builder.ty(value);
    // A scalar is widened for nothing.
    if let Some((Op::Cast, &[narrow])) = builder.function.producer(value)
        && ty.is_vector()
        && builder.ty(narrow).scalar.is_int()
        && builder.ty(narrow).scalar.bits() < ty.scalar.bits()
    {
        let narrow = extract(builder, narrow, lane);
        return builder.cast(narrow, ty.scalar);
    }
    if ty.is_vector() { builder.compute(Op::Extract, &[value, lane], ty.scalar.into()) } else { value }
}

impl Widener<'_> {
    pub(super) fn form(&self, builder: &mut Builder, value: Value) -> Form {
        match self.source.as_constant(value) {
            Some(constant) => Form::Uniform(builder.constant(constant, 1)),
            None => self.forms[value].expect("a value is widened before its uses"),
        }
    }

    /// The scalar of a uniform value, the base of an affine one, or the vector of any other.
    pub(super) fn base(&self, builder: &mut Builder, value: Value) -> Value {
        let (Form::Uniform(base) | Form::Affine(Affine { base, .. }) | Form::Vector(base)) =
            self.form(builder, value);
        base
    }

    pub(super) fn splat(&self, builder: &mut Builder, scalar: Value) -> Value {
        builder.compute(Op::Splat, &[scalar], self.wide(builder.ty(scalar).scalar))
    }

    pub(super) fn vector(&self, builder: &mut Builder, value: Value) -> Value {
        self.vector_as(builder, value, self.source.scalar(value))
    }

    /// The vector of `value`, cast to `to`. An affine value is never built in 64 bits just to be cut.
    pub(super) fn vector_as(&self, builder: &mut Builder, value: Value, to: Scalar) -> Value {
        let affine = match self.form(builder, value) {
            Form::Vector(vector) => return builder.cast(vector, to),
            Form::Uniform(scalar) => {
                let scalar = builder.cast(scalar, to);
                return self.splat(builder, scalar);
            }
            Form::Affine(affine) => affine,
        };
        let within_piece = |builder: &mut Builder| self.ramp(builder, affine, to).alone();
        builder.choose(affine.holds, &[self.wide(to)], within_piece, |builder| {
            builder.mark_cold();
            self.each_lane(builder, &[to.into()], |widener, builder, lane| {
                let scalar = widener.in_lane(builder, &[value], lane)[0];
                builder.cast(scalar, to).alone()
            })
        })[0]
    }

    /// `base + stride * lane` as a vector of integers.
    pub(super) fn ramp(&self, builder: &mut Builder, affine: Affine, to: Scalar) -> Value {
        let [base, stride] = [affine.base, affine.stride].map(|scalar| {
            let scalar = builder.cast(scalar, to);
            self.splat(builder, scalar)
        });
        let lane = builder.compute(Op::Lane, &[], self.wide(to));
        let distances = builder.binary(Binary::Mul, lane, stride);
        builder.binary(Binary::Add, base, distances)
    }

    /// The scalars that `values` have in one lane.
    pub(super) fn in_lane(&self, builder: &mut Builder, values: &[Value], lane: Value) -> Values {
        let recomputed = &mut FxHashMap::default();
        values.iter().map(|&value| self.recompute(builder, value, lane, recomputed)).collect()
    }

    fn recompute(
        &self,
        builder: &mut Builder,
        value: Value,
        lane: Value,
        done: &mut FxHashMap<Value, Value>,
    ) -> Value {
        if let Some(&scalar) = done.get(&value) {
            return scalar;
        }
        let ty = self.source.ty(value);
        let scalar = match (self.form(builder, value), self.source.producer(value)) {
            (Form::Uniform(scalar), _) => scalar,
            (Form::Vector(vector), _) => extract(builder, vector, lane),
            (Form::Affine(affine), Some((op, args))) if builder.function.as_int(affine.holds) != Some(1) => {
                let args: Values = args.iter().map(|&arg| self.recompute(builder, arg, lane, done)).collect();
                match op {
                    // Its check has already been made.
                    Op::Index { .. } => builder.wrap_index(args[0], args[1]),
                    _ => builder.compute(op, &args, ty),
                }
            }
            (Form::Affine(affine), _) => affine.at(builder, lane),
        };
        done.insert(value, scalar);
        scalar
    }

    /// The indices of the work-item in a lane.
    pub(super) fn work_item(&self, builder: &mut Builder, lane: Value) -> Values {
        if self.context.is_loop {
            return self.ids[..self.first_swept].into();
        }
        let mut ids = self.ids.clone();
        let id = &mut ids[self.first_swept + self.gang.dimension];
        *id = builder.binary(Binary::Add, *id, lane);
        ids
    }

    pub(super) fn any(&self, builder: &mut Builder, mask: Value) -> Value {
        if builder.ty(mask).is_vector() {
            builder.compute(Op::Any, &[mask], Scalar::Bool.into())
        } else {
            mask
        }
    }

    pub(super) fn is_unmasked(&self, builder: &Builder) -> bool {
        builder.function.as_int(self.mask) == Some(1)
    }

    /// Whether every lane is active.
    pub(super) fn is_full(&self, builder: &mut Builder) -> Value {
        let idle = builder.not(self.mask);
        let has_idle = self.any(builder, idle);
        builder.not(has_idle)
    }

    fn bits(&self, builder: &mut Builder, mask: Value) -> Value {
        let bits = builder.compute(Op::MaskBits, &[mask], Scalar::U64.into());
        builder.cast(bits, Scalar::I64)
    }

    pub(super) fn first_lane(&self, builder: &mut Builder, mask: Value) -> Value {
        if self.gang.width == 1 {
            return builder.int(0);
        }
        let bits = self.bits(builder, mask);
        builder.unary(Unary::TrailingZeros, bits)
    }

    /// `vector`, with a copy of its first active lane in each idle one.
    pub(super) fn filled(&self, builder: &mut Builder, vector: Value) -> Value {
        let first = self.first_lane(builder, self.mask);
        let active = extract(builder, vector, first);
        let active = self.splat(builder, active);
        builder.select(self.mask, vector, active)
    }

    /// The first and the last active lane.
    pub(super) fn end_lanes(&self, builder: &mut Builder) -> [Value; 2] {
        let bits = self.bits(builder, self.mask);
        let above = builder.unary(Unary::LeadingZeros, bits);
        [self.first_lane(builder, self.mask), builder.binary_with(Binary::Xor, above, 63)]
    }

    /// Emits `body` in a loop over the active lanes, and gives its scalar results as vectors.
    pub(super) fn each_lane(
        &self,
        builder: &mut Builder,
        types: &[Type],
        body: impl FnOnce(&Self, &mut Builder, Value) -> Values,
    ) -> Values {
        if self.gang.width == 1 {
            let lane = builder.int(0);
            return body(self, builder, lane);
        }
        let start = builder.int(0);
        let stored = |ty: &Type| ty.scalar.in_memory();
        let new_slot = |ty: &Type| {
            let slot =
                builder.emit(Op::Stack(stored(ty).bytes() * self.gang.width), &[], &[Scalar::Ptr.into()])[0];
            let zeros = builder.number(self.wide(stored(ty)), 0);
            builder.store(slot, start, zeros);
            slot
        };
        let slots: Values = types.iter().map(new_slot).collect();
        let active = self.bits(builder, self.mask);
        builder.block(&[], |builder, after| {
            builder.repeat(&[active], |builder, again, params| {
                let is_done = builder.compare_with(Compare::Eq, params[0], 0);
                builder.when(is_done, |builder| builder.leave(after, &[]));
                let lane = builder.unary(Unary::TrailingZeros, params[0]);
                for ((value, &slot), ty) in body(self, builder, lane).into_iter().zip(&slots).zip(types) {
                    let offset = builder.binary_with(Binary::Mul, lane, stored(ty).bytes().into());
                    let value = builder.cast(value, stored(ty));
                    builder.store(slot, offset, value);
                }
                let lower = builder.binary_with(Binary::Sub, params[0], 1);
                let rest = builder.binary(Binary::And, params[0], lower);
                builder.leave(again, &[rest]);
            });
        });
        let load = |(&slot, ty): (&Value, &Type)| {
            let vector = builder.load(slot, start, self.wide(stored(ty)));
            builder.cast(vector, ty.scalar)
        };
        slots.iter().zip(types).map(load).collect()
    }
}
