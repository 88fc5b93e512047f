//! Masks, and moving values between lanes.

use super::operand::{Operand, Ty};
use super::{Emitter, value};
use crate::Isa;

impl Emitter<'_> {
    /// Without mask registers a mask is as wide as the data that it selects, so that it is never packed.
    pub(super) fn mask_bits(&self) -> u32 {
        if self.unit.isa == Isa::Avx512 { 1 } else { 8 * self.function.lane_bytes }
    }

    /// A mask or a boolean as LLVM wants it: one bit in each lane.
    pub(super) fn predicate(&mut self, mask: Operand) -> Operand {
        if mask.ty.bits() == 1 {
            mask
        } else {
            value!(self, mask.ty.with_int(1), "icmp slt {mask}, zeroinitializer")
        }
    }

    pub(super) fn mask_bits_of(&mut self, mask: Operand) -> Operand {
        let predicate = self.predicate(mask);
        let bits = self.convert("bitcast", predicate, Ty::I1.with_int(mask.ty.lanes));
        self.resize(bits, 64, false)
    }

    pub(super) fn any(&mut self, mut mask: Operand) -> Operand {
        while mask.ty.lanes * mask.ty.bits() > 8 * self.unit.isa.register_bytes() {
            let half = mask.ty.lanes / 2;
            let (low, high) = (self.shuffle(mask, mask, 0..half), self.shuffle(mask, mask, half..2 * half));
            mask = self.instruction("or", low, high);
        }
        let bits = if self.unit.isa == Isa::Neon { self.narrowed(mask) } else { self.mask_bits_of(mask) };
        value!(self, Ty::I1, "icmp ne {bits}, 0")
    }

    /// A register of mask as one integer. NEON has no instruction that collects a bit from each lane.
    fn narrowed(&mut self, mut mask: Operand) -> Operand {
        if mask.ty.lanes * mask.ty.bits() == 128 {
            let pairs = self.bitcast(mask, Ty::I1.with_int(16).with_lanes(8));
            let middles = self.instruction("lshr", pairs, Operand::bits(pairs.ty, 4));
            mask = self.resize(middles, 8, false);
        }
        self.bitcast(mask, Ty::I1.with_int(mask.ty.lanes * mask.ty.bits()))
    }

    pub(super) fn shuffle(&mut self, x: Operand, y: Operand, lanes: impl Iterator<Item = u32>) -> Operand {
        let lanes: Vec<_> = lanes.map(|lane| format!("i32 {lane}")).collect();
        let count = lanes.len() as u32;
        value!(self, x.ty.with_lanes(count), "shufflevector {x}, {y}, <{count} x i32> <{}>", lanes.join(", "))
    }

    pub(super) fn lane_numbers(&mut self, ty: Ty) -> Operand {
        let lanes: Vec<_> = (0..ty.lanes).map(|lane| format!("{} {lane}", ty.with_lanes(1))).collect();
        value!(self, ty, "add {ty} <{}>, zeroinitializer", lanes.join(", "))
    }

    pub(super) fn splat(&mut self, x: Operand, ty: Ty) -> Operand {
        let first = self.pack(&[x], ty);
        value!(self, ty, "shufflevector {first}, {ty} poison, {}", Operand::bits(ty.with_int(32), 0))
    }

    pub(super) fn pack(&mut self, lanes: &[Operand], ty: Ty) -> Operand {
        lanes.iter().enumerate().fold(Operand::bits(ty, 0), |vector, (position, &lane)| {
            let lane = self.convert("sext", lane, ty.with_lanes(1));
            value!(self, ty, "insertelement {vector}, {lane}, i32 {position}")
        })
    }

    pub(super) fn extract(&mut self, vector: Operand, lane: Operand, ty: Ty) -> Operand {
        // The first active lane of an empty mask is one past the end, which would be poison.
        let lane = self.instruction("and", lane, Operand::bits(lane.ty, (vector.ty.lanes - 1).into()));
        let element = value!(self, vector.ty.with_lanes(1), "extractelement {vector}, {lane}");
        self.convert("trunc", element, ty)
    }

    pub(super) fn interleave(&mut self, parts: &[Operand]) -> Operand {
        let (count, lanes) = (parts.len() as u32, parts[0].ty.lanes);
        let mut joined = parts.to_vec();
        joined.resize(parts.len().next_power_of_two(), parts[0]);
        while joined.len() > 2 {
            joined = joined
                .chunks(2)
                .map(|pair| self.shuffle(pair[0], pair[1], 0..2 * pair[0].ty.lanes))
                .collect();
        }
        self.shuffle(
            joined[0],
            joined[1],
            (0..count * lanes).map(|position| position % count * lanes + position / count),
        )
    }
}
