//! Loads and stores, each in the cheapest form that its offset's shape allows.

use treadle_ir::{Binary, Op, Scalar, Type, Value, Values};
use treadle_opt::Builder;

use super::Widener;
use super::lanes::{Affine, Form, extract};
use crate::shapes::Shape;

/// Whether elements this many bytes apart are best read as one block and shuffled.
pub(crate) fn is_shuffled(stride: i64, scalar: Scalar) -> bool {
    let bytes = i64::from(scalar.bytes());
    stride % bytes == 0 && matches!(stride / bytes, -1 | 2..=4)
}

/// A load or a store, in the values of the source.
#[derive(Clone, Copy)]
struct Access {
    buffer: Value,
    offset: Value,
    scalar: Scalar,
    stored: Option<Value>,
}

impl Widener<'_> {
    pub(super) fn load(
        &mut self,
        builder: &mut Builder,
        buffer: Value,
        offset: Value,
        result: Value,
    ) -> Form {
        let scalar = self.source.scalar(result);
        if self.shapes.is_uniform(result) {
            let args = [buffer, offset].map(|arg| self.base(builder, arg));
            return Form::Uniform(builder.emit(Op::Load, &args, &[scalar.into()])[0]);
        }
        Form::Vector(self.access(builder, Access { buffer, offset, scalar, stored: None })[0])
    }

    pub(super) fn store(&mut self, builder: &mut Builder, buffer: Value, offset: Value, value: Value) {
        if self.shapes.is_uniform(buffer) && self.shapes.is_uniform(offset) {
            let [_, last] = self.end_lanes(builder);
            let args = self.in_lane(builder, &[buffer, offset, value], last);
            builder.emit(Op::Store, &args, &[]);
        } else {
            self.access(
                builder,
                Access { buffer, offset, scalar: self.source.scalar(value), stored: Some(value) },
            );
        }
    }

    fn access(&mut self, builder: &mut Builder, access: Access) -> Values {
        let (is_load, bytes) = (access.stored.is_none(), i64::from(access.scalar.bytes()));
        let kind = if is_load { "gather" } else { "scatter" };
        let (Shape::Uniform, Shape::Affine { stride, .. }) =
            (self.shapes.of(access.buffer), self.shapes.of(access.offset))
        else {
            self.remark(builder, &format!("{kind}: each lane has its own address"));
            return self.scattered(builder, access);
        };
        let is_shuffled = is_load
            && self.is_unmasked(builder)
            && stride.is_some_and(|stride| is_shuffled(stride, access.scalar));
        if !(stride == Some(bytes) || (is_load && stride == Some(0)) || is_shuffled) {
            let distance = stride.map_or("a stride".into(), |stride| format!("{stride} bytes"));
            self.remark(builder, &format!("{kind}: neighbouring lanes are {distance} apart"));
        }
        let offset = self.affine(builder, access.offset);
        let within_piece = |builder: &mut Builder| match stride {
            Some(stride) if stride == bytes => self.contiguous(builder, access, offset),
            Some(0) if is_load => {
                let buffer = self.base(builder, access.buffer);
                let scalar = builder.emit(Op::Load, &[buffer, offset.base], &[access.scalar.into()])[0];
                Values::from_elem(self.splat(builder, scalar), 1)
            }
            Some(stride) if is_shuffled => {
                Values::from_elem(self.shuffled_load(builder, access, offset.base, stride / bytes), 1)
            }
            _ => self.strided(builder, access, offset),
        };
        builder.choose(offset.holds, &self.results(access), within_piece, |builder| {
            builder.mark_cold();
            self.lane_by_lane(builder, access)
        })
    }

    fn results(&self, access: Access) -> Vec<Type> {
        access.stored.map_or(vec![self.wide(access.scalar)], |_| Vec::new())
    }

    /// Emits the first of `ops` for a load, or the second for a store.
    fn emit_access(
        &self,
        builder: &mut Builder,
        access: Access,
        ops: [Op; 2],
        offset: Value,
        mask: Option<Value>,
    ) -> Values {
        let mut args: Values = [self.base(builder, access.buffer), offset][..].into();
        args.extend(access.stored.map(|value| self.vector(builder, value)));
        args.extend(mask);
        builder.emit(ops[usize::from(access.stored.is_some())], &args, &self.results(access))
    }

    fn contiguous(&self, builder: &mut Builder, access: Access, offset: Affine) -> Values {
        let can_mask = access.scalar.bytes() >= self.machine.least_masked_bytes;
        let partial = |builder: &mut Builder| match can_mask {
            true => self.emit_access(
                builder,
                access,
                [Op::MaskedLoad, Op::MaskedStore],
                offset.base,
                Some(self.mask),
            ),
            false => self.lane_by_lane(builder, access),
        };
        // Without mask registers, a masked store costs many plain ones.
        let is_masking_cheap = can_mask && (access.stored.is_none() || self.machine.has_gather);
        if is_masking_cheap && !self.is_unmasked(builder) {
            return partial(builder);
        }
        let is_full = self.is_full(builder);
        let whole = |builder: &mut Builder| {
            self.emit_access(builder, access, [Op::Load, Op::Store], offset.base, None)
        };
        builder.choose(is_full, &self.results(access), whole, partial)
    }

    /// Reads everything from the lowest lane's element to the highest's, and picks every `step`th.
    fn shuffled_load(&self, builder: &mut Builder, access: Access, base: Value, step: i64) -> Value {
        let reach = i64::from(self.gang.width - 1) * step;
        let first = (-reach).max(0);
        let start = builder.binary_with(Binary::Sub, base, (first * i64::from(access.scalar.bytes())).into());
        let buffer = self.base(builder, access.buffer);
        let block =
            builder.emit(Op::Load, &[buffer, start], &[access.scalar.lanes(reach.unsigned_abs() as u32 + 1)])
                [0];
        builder.compute(
            Op::Pick { first: first as u32, step: step as i32 },
            &[block],
            self.wide(access.scalar),
        )
    }

    fn can_gather(&self, access: Access) -> bool {
        self.machine.has_gather && access.scalar.bytes() >= 4
    }

    fn strided(&self, builder: &mut Builder, access: Access, offset: Affine) -> Values {
        if self.can_gather(access) {
            let offsets = self.ramp(builder, offset, Scalar::I64);
            return self.emit_access(builder, access, [Op::Gather, Op::Scatter], offsets, Some(self.mask));
        }
        self.unrolled_if_full(builder, access, |builder, lane| offset.at(builder, lane))
    }

    fn scattered(&self, builder: &mut Builder, access: Access) -> Values {
        if !self.shapes.is_uniform(access.buffer) {
            return self.lane_by_lane(builder, access);
        }
        let mut offsets = self.vector(builder, access.offset);
        if let Some((Op::Cast, &[narrow])) = builder.function.producer(offsets)
            && builder.ty(narrow).scalar == Scalar::I32
        {
            offsets = narrow;
        }
        if self.can_gather(access) {
            return self.emit_access(builder, access, [Op::Gather, Op::Scatter], offsets, Some(self.mask));
        }
        if access.stored.is_some() {
            return self.unrolled_if_full(builder, access, |builder, lane| extract(builder, offsets, lane));
        }
        // Idle lanes read what an active one reads.
        let first = self.first_lane(builder, self.mask);
        let harmless = extract(builder, offsets, first);
        let harmless = self.splat(builder, harmless);
        let offsets = builder.select(self.mask, offsets, harmless);
        self.unrolled(builder, access, |builder, lane| extract(builder, offsets, lane))
    }

    fn unrolled_if_full(
        &self,
        builder: &mut Builder,
        access: Access,
        offset: impl Fn(&mut Builder, Value) -> Value,
    ) -> Values {
        let is_full = self.is_full(builder);
        let whole = |builder: &mut Builder| self.unrolled(builder, access, offset);
        builder.choose(is_full, &self.results(access), whole, |builder| self.lane_by_lane(builder, access))
    }

    /// A scalar access for every lane, active or not.
    fn unrolled(
        &self,
        builder: &mut Builder,
        access: Access,
        offset: impl Fn(&mut Builder, Value) -> Value,
    ) -> Values {
        let buffer = self.base(builder, access.buffer);
        let stored = access.stored.map(|value| self.vector(builder, value));
        let mut loaded = Values::new();
        for lane in 0..self.gang.width {
            let lane = builder.int(lane.into());
            let offset = offset(builder, lane);
            let offset = builder.cast(offset, Scalar::I64);
            let stored = stored.map(|vector| extract(builder, vector, lane));
            loaded.extend(scalar_access(builder, buffer, offset, stored, access.scalar));
        }
        if stored.is_some() { loaded } else { builder.emit(Op::Pack, &loaded, &self.results(access)) }
    }

    fn lane_by_lane(&self, builder: &mut Builder, access: Access) -> Values {
        let types = access.stored.map_or(vec![access.scalar.into()], |_| Vec::new());
        self.each_lane(builder, &types, |widener, builder, lane| {
            let operands: Values = [access.buffer, access.offset].into_iter().chain(access.stored).collect();
            let scalars = widener.in_lane(builder, &operands, lane);
            scalar_access(builder, scalars[0], scalars[1], scalars.get(2).copied(), access.scalar)
        })
    }
}

fn scalar_access(
    builder: &mut Builder,
    buffer: Value,
    offset: Value,
    stored: Option<Value>,
    scalar: Scalar,
) -> Values {
    match stored {
        Some(value) => builder.emit(Op::Store, &[buffer, offset, value], &[]),
        None => builder.emit(Op::Load, &[buffer, offset], &[scalar.into()]),
    }
}
