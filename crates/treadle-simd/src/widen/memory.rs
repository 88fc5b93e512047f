//! Loads and stores, each in the cheapest form that its offset's shape allows.

use treadle_ir::{Binary, Inst, Op, Scalar, Type, Value, Values};
use treadle_opt::{Builder, displaced};

use super::Widener;
use super::fields::{Fields, is_shuffled};
use super::lanes::{Affine, Form, Spilled, extract};
use crate::shapes::Shape;

const PREFETCH_BYTES: u32 = 768;
/// In a gang this wide, a loop over the active lanes saves more than its mispredicted end costs.
const SPARSE_WIDTH: u32 = 32;

/// A load or a store.
#[derive(Clone, Copy)]
pub(super) struct Access {
    /// These two are values of the source.
    pub(super) buffer: Value,
    pub(super) offset: Value,
    pub(super) scalar: Scalar,
    /// A vector.
    pub(super) stored: Option<Value>,
}

impl Widener<'_> {
    pub(super) fn load(&mut self, builder: &mut Builder, inst: Inst) -> Form {
        let data = &self.source[inst];
        let (buffer, offset, scalar) = (data.args[0], data.args[1], self.source.scalar(data.results[0]));
        if self.shapes.is_uniform(data.results[0]) {
            let [buffer, offset] = [buffer, offset].map(|arg| self.base(builder, arg));
            return Form::Uniform(builder.load(buffer, offset, self.source.ty(data.results[0])));
        }
        if let Some(vector) = self.with_neighbours(builder, inst) {
            return Form::Vector(vector);
        }
        Form::Vector(self.access(builder, inst, Access { buffer, offset, scalar, stored: None })[0])
    }

    pub(super) fn store(&mut self, builder: &mut Builder, inst: Inst) {
        let args = &self.source[inst].args;
        let (buffer, offset, scalar) = (args[0], args[1], self.source.scalar(args[2]));
        match &self.fields[inst] {
            _ if self.shapes.is_uniform(buffer) && self.shapes.is_uniform(offset) => {
                let [_, last] = self.end_lanes(builder);
                let args = self.in_lane(builder, args, last);
                builder.emit(Op::Store, &args, &[]);
            }
            Fields::Deferred if self.is_unmasked(builder) => {}
            Fields::Written { values, offset } if self.is_unmasked(builder) => {
                let parts: Values = values.iter().map(|&value| self.vector(builder, value)).collect();
                let block = builder.compute(
                    Op::Interleave,
                    &parts,
                    scalar.lanes(self.gang.width * parts.len() as u32),
                );
                let [buffer, offset] = [buffer, *offset].map(|arg| self.base(builder, arg));
                builder.store(buffer, offset, block);
            }
            _ => {
                let stored = Some(self.vector(builder, args[2]));
                self.access(builder, inst, Access { buffer, offset, scalar, stored });
            }
        }
    }

    fn access(&mut self, builder: &mut Builder, inst: Inst, access: Access) -> Values {
        let (is_load, bytes) = (access.stored.is_none(), i64::from(access.scalar.bytes()));
        let kind = if is_load { "gather" } else { "scatter" };
        let (Shape::Uniform, Shape::Affine { stride, .. }) =
            (self.shapes.of(access.buffer), self.shapes.of(access.offset))
        else {
            self.remark(builder, &format!("{kind}: each lane has its own address"));
            return self.scattered(builder, access);
        };
        let is_shuffled = (is_load || (stride == Some(-bytes) && self.is_unmasked(builder)))
            && stride.is_some_and(|stride| is_shuffled(stride, bytes));
        if !(stride == Some(bytes) || (is_load && stride == Some(0)) || is_shuffled) {
            let distance = stride.map_or("a stride".into(), |stride| format!("{stride} bytes"));
            self.remark(builder, &format!("{kind}: neighbouring lanes are {distance} apart"));
        }
        let offset = self.affine(builder, access.offset);
        if is_load && stride == Some(bytes) {
            self.prefetch(builder, access, offset.base);
        }
        let within_piece = |builder: &mut Builder| match stride {
            Some(stride) if stride == bytes => self.contiguous(builder, access, offset),
            Some(0) if is_load => {
                let buffer = self.base(builder, access.buffer);
                let scalar = builder.load(buffer, offset.base, access.scalar);
                self.splat(builder, scalar).alone()
            }
            Some(_) if is_shuffled && let Some(stored) = access.stored => {
                let last = self.gang.width - 1;
                let reversed =
                    builder.compute(Op::Pick { first: last, step: -1 }, &[stored], builder.ty(stored));
                let start = builder.binary_with(Binary::Sub, offset.base, (i64::from(last) * bytes).into());
                self.emit_access(
                    builder,
                    Access { stored: Some(reversed), ..access },
                    [Op::Load, Op::Store],
                    &[start],
                    None,
                )
            }
            Some(stride) if is_shuffled => self.shuffled_load(builder, inst, access, stride / bytes).alone(),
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
        offsets: &[Value],
        mask: Option<Value>,
    ) -> Values {
        let buffer = self.base(builder, access.buffer);
        let args: Values =
            [buffer].into_iter().chain(offsets.iter().copied()).chain(access.stored).chain(mask).collect();
        builder.emit(ops[usize::from(access.stored.is_some())], &args, &self.results(access))
    }

    /// Whether a buffer is this thread's own, with room for a gang on either side.
    pub(super) fn is_scratch(&self, buffer: Value) -> bool {
        matches!(self.source.producer(buffer), Some((Op::Local(_) | Op::Stack(_), _)))
            || self.context.kernel.is_shadow(self.source, buffer)
    }

    /// A kernel that streams its output waits only for its reads, and the hardware looks too little ahead.
    fn prefetch(&mut self, builder: &mut Builder, access: Access, offset: Value) {
        let stream = (access.buffer, displaced(self.source, access.offset).0);
        let streams = !self.context.streamed_words.is_empty()
            && self.loop_depth == 0
            && !self.is_scratch(access.buffer);
        if streams && !self.prefetched.contains(&stream) {
            self.prefetched.push(stream);
            let buffer = self.base(builder, access.buffer);
            for line in (0..access.scalar.bytes() * self.gang.width).step_by(64) {
                let ahead = builder.binary_with(Binary::Add, offset, (PREFETCH_BYTES + line).into());
                builder.emit(Op::Prefetch, &[buffer, ahead], &[]);
            }
        }
    }

    /// Whether a store should skip the caches, and so save reading the lines that it fills.
    fn is_streamed(&self, access: Access) -> bool {
        let fills_lines =
            self.gang.rows.is_none() && self.loop_depth == 0 && access.scalar.bytes() * self.gang.width >= 32;
        fills_lines
            && self
                .source
                .as_word(access.buffer)
                .is_some_and(|word| self.context.streamed_words.contains(&word))
    }

    pub(super) fn contiguous(&self, builder: &mut Builder, access: Access, offset: Affine) -> Values {
        let whole = |builder: &mut Builder, access| {
            self.emit_access(builder, access, [Op::Load, Op::Store], &[offset.base], None)
        };
        let masked = |builder: &mut Builder| {
            self.emit_access(
                builder,
                access,
                [Op::MaskedLoad, Op::MaskedStore],
                &[offset.base],
                Some(self.mask),
            )
        };
        let machine = self.context.machine;
        let can_mask = access.scalar.bytes() >= machine.least_masked_bytes;
        let is_whole = match access.stored {
            Some(value) if self.is_unmasked(builder) && self.is_streamed(access) => {
                let buffer = self.base(builder, access.buffer);
                let is_aligned = builder.is_aligned(buffer, offset.base, 16);
                let stream = |builder: &mut Builder| {
                    builder.emit(Op::StreamingStore, &[buffer, offset.base, value], &[])
                };
                return builder.choose(is_aligned, &[], stream, |builder| whole(builder, access));
            }
            _ if self.is_unmasked(builder) => return whole(builder, access),
            None if self.is_scratch(access.buffer) => return whole(builder, access),
            Some(value) if self.is_scratch(access.buffer) => {
                let old = whole(builder, Access { stored: None, ..access })[0];
                let stored = Some(builder.select(self.mask, value, old));
                return whole(builder, Access { stored, ..access });
            }
            // Without mask registers, a masked store costs many plain ones.
            stored if can_mask && (stored.is_none() || machine.has_mask_registers) => return masked(builder),
            None if let buffer = self.base(builder, access.buffer)
                && let bytes = access.scalar.bytes() * self.gang.width
                && let Some(is_inside) = self.context.kernel.holds(builder, buffer, offset.base, bytes) =>
            {
                is_inside
            }
            _ => self.is_full(builder),
        };
        let partial = |builder: &mut Builder| {
            if can_mask { masked(builder) } else { self.lane_by_lane(builder, access) }
        };
        builder.choose(is_whole, &self.results(access), |builder| whole(builder, access), partial)
    }

    /// Reads everything from the lowest lane's record to the highest's, and picks every `step`th element.
    fn shuffled_load(&self, builder: &mut Builder, inst: Inst, access: Access, step: i64) -> Value {
        let (before, after) =
            if let Fields::Read { before, after } = self.fields[inst] { (before, after) } else { (0, 0) };
        let reach = i64::from(self.gang.width - 1) * step;
        let first = (-reach).max(0) + before;
        let [buffer, base] = [access.buffer, access.offset].map(|arg| self.base(builder, arg));
        let start = builder.binary_with(Binary::Sub, base, (first * i64::from(access.scalar.bytes())).into());
        let count = (before + reach.abs() + after) as u32 + 1;
        // The records of idle lanes may be read too, if they are in the array.
        let is_inside = match self.is_unmasked(builder) {
            true => Some(builder.number(Scalar::Bool, 1)),
            false => self.context.kernel.holds(builder, buffer, start, count * access.scalar.bytes()),
        };
        let is_inside = is_inside.unwrap_or_else(|| self.is_full(builder));
        let pick = |builder: &mut Builder| {
            let block = builder.load(buffer, start, access.scalar.lanes(count));
            builder.emit(Op::Pick { first: first as u32, step: step as i32 }, &[block], &self.results(access))
        };
        let offset = self.affine(builder, access.offset);
        builder
            .choose(is_inside, &self.results(access), pick, |builder| self.strided(builder, access, offset))
            [0]
    }

    fn can_gather(&self, access: Access) -> bool {
        let machine = self.context.machine;
        access.scalar.bytes() >= 4
            && if access.stored.is_some() { machine.has_mask_registers } else { machine.has_gather }
    }

    fn strided(&self, builder: &mut Builder, access: Access, offset: Affine) -> Values {
        if self.can_gather(access) && !self.is_unmasked(builder) {
            let start = builder.int(0);
            let distances = self.ramp(
                builder,
                offset,
                if self.context.is_small(self.source, access.buffer) { Scalar::I32 } else { Scalar::I64 },
            );
            return self.emit_access(
                builder,
                access,
                [Op::Gather, Op::Scatter],
                &[start, distances],
                Some(self.mask),
            );
        }
        let is_full = self.is_full(builder);
        let whole =
            |builder: &mut Builder| self.unrolled(builder, access, |builder, lane| offset.at(builder, lane));
        builder.choose(is_full, &self.results(access), whole, |builder| self.lane_by_lane(builder, access))
    }

    /// An offset as a scalar plus a vector, which has 32 bits if it was computed so. Neighbours such as
    /// `a[k]` and `a[k + 1]` then share the vector.
    pub(super) fn offsets(&self, builder: &mut Builder, buffer: Value, offset: Value) -> (Value, Value) {
        let split = self.shapes.split_sum(self.source, offset);
        let shared = split.map_or(builder.int(0), |(_, shared)| self.base(builder, shared));
        let own = self.vector(builder, split.map_or(offset, |(own, _)| own));
        match builder.function.producer(own) {
            Some((Op::Cast, &[narrow])) if builder.ty(narrow).scalar == Scalar::I32 => {
                let is_whole = split.is_none() && self.context.is_small(self.source, buffer);
                let (narrow, displacement) =
                    if is_whole { displaced(&builder.function, narrow) } else { (narrow, 0) };
                (builder.binary_with(Binary::Add, shared, displacement.into()), narrow)
            }
            _ => (shared, own),
        }
    }

    fn scattered(&self, builder: &mut Builder, access: Access) -> Values {
        if !self.shapes.is_uniform(access.buffer) {
            return self.lane_by_lane(builder, access);
        }
        let (displacement, offsets) = self.offsets(builder, access.buffer, access.offset);
        // Once offsets are out of their register, scalar loads beat a gather instruction.
        let is_reused =
            self.shapes.split_sum(self.source, access.offset).is_some_and(|(own, _)| self.uses[own] > 2);
        if self.can_gather(access) && !is_reused {
            return self.emit_access(
                builder,
                access,
                [Op::Gather, Op::Scatter],
                &[displacement, offsets],
                Some(self.mask),
            );
        }
        if let Some(stored) = access.stored
            && self.gang.width >= SPARSE_WIDTH
            && !self.is_unmasked(builder)
        {
            let [offsets, stored] = [offsets, stored].map(|vector| Spilled::new(builder, vector));
            return self.each_lane(builder, &[], |widener, builder, lane| {
                let (buffer, offset) = (widener.base(builder, access.buffer), offsets.lane(builder, lane));
                let (offset, value) = (builder.cast(offset, Scalar::I64), stored.lane(builder, lane));
                let offset = builder.binary(Binary::Add, offset, displacement);
                builder.emit(Op::Store, &[buffer, offset, value], &[])
            });
        }
        // Idle lanes store again what an active one does.
        let stored = access.stored.map(|stored| self.filled(builder, stored));
        let buffer = self.base(builder, access.buffer);
        let offsets = match stored {
            Some(_) => self.filled(builder, offsets),
            None => self.readable(builder, buffer, displacement, offsets),
        };
        self.unrolled(builder, Access { stored, ..access }, |builder, lane| {
            let offset = extract(builder, offsets, lane);
            let offset = builder.cast(offset, Scalar::I64);
            builder.binary(Binary::Add, offset, displacement)
        })
    }

    /// `offsets` from `shared`, with one in each idle lane at which as much can be read as in an active one.
    pub(super) fn readable(
        &self,
        builder: &mut Builder,
        buffer: Value,
        shared: Value,
        offsets: Value,
    ) -> Value {
        let scalar = builder.ty(offsets).scalar;
        let fits = scalar == Scalar::I64
            || (self.context.is_small(&builder.function, buffer)
                && builder.function.as_constant(shared).is_some());
        let Some([lowest, _]) = self.context.kernel.span(builder, buffer).filter(|_| fits) else {
            return self.filled(builder, offsets);
        };
        let start = builder.binary(Binary::Sub, lowest, shared);
        let start = builder.cast(start, scalar);
        let start = self.splat(builder, start);
        builder.select(self.mask, offsets, start)
    }

    /// A scalar access for every lane, active or not.
    fn unrolled(
        &self,
        builder: &mut Builder,
        access: Access,
        offset: impl Fn(&mut Builder, Value) -> Value,
    ) -> Values {
        let (buffer, mut loaded) = (self.base(builder, access.buffer), Values::new());
        for lane in 0..self.gang.width {
            let lane = builder.int(lane.into());
            let offset = offset(builder, lane);
            loaded.extend(access.in_lane(builder, buffer, offset, lane));
        }
        if access.stored.is_some() { loaded } else { builder.emit(Op::Pack, &loaded, &self.results(access)) }
    }

    fn lane_by_lane(&self, builder: &mut Builder, access: Access) -> Values {
        let types = access.stored.map_or(vec![access.scalar.into()], |_| Vec::new());
        self.each_lane(builder, &types, |widener, builder, lane| {
            let place = widener.in_lane(builder, &[access.buffer, access.offset], lane);
            access.in_lane(builder, place[0], place[1], lane)
        })
    }
}

impl Access {
    fn in_lane(self, builder: &mut Builder, buffer: Value, offset: Value, lane: Value) -> Values {
        match self.stored.map(|vector| extract(builder, vector, lane)) {
            Some(value) => builder.emit(Op::Store, &[buffer, offset, value], &[]),
            None => builder.emit(Op::Load, &[buffer, offset], &[self.scalar.into()]),
        }
    }
}
