//! Masks, and moving values between lanes.

use super::operand::{Operand, Ty};
use super::{Emitter, value};
use crate::Isa;

/// Shuffles are cheap within each such part of a register.
const PART_BITS: u32 = 128;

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
        let in_part = PART_BITS / parts[0].ty.bits();
        let are_blocks =
            lanes.is_power_of_two() && lanes <= in_part && count.is_power_of_two() && count >= in_part;
        if are_blocks && in_part <= 4 {
            return self.transpose(parts, in_part);
        }
        let mut joined = parts.to_vec();
        joined.resize(parts.len().next_power_of_two(), parts[0]);
        let second = joined.split_off(joined.len() / 2);
        let [first, second] = [joined, second].map(|half| self.concatenate(half));
        self.shuffle(
            first,
            second,
            (0..count * lanes).map(|position| position % count * lanes + position / count),
        )
    }

    /// As `interleave`, for many short blocks. They are so placed in registers that no later shuffle leaves its
    /// part, which has `in_part` lanes. LLVM would use shuffles that do, and several times as many.
    fn transpose(&mut self, blocks: &[Operand], in_part: u32) -> Operand {
        let (count, in_register) =
            (blocks[0].ty.lanes as usize, 8 * self.unit.isa.register_bytes() / blocks[0].ty.bits());
        let (mut columns, share) = (vec![Vec::new(); count], in_part as usize / count);
        for rows in blocks.chunks(in_register as usize) {
            let register = |number: usize| {
                let own = rows.chunks(in_part as usize).flat_map(|part| &part[number * share..][..share]);
                self.concatenate(own.copied().collect())
            };
            let registers = (0..count).map(register).collect();
            for (column, register) in columns.iter_mut().zip(self.deal(registers, in_part)) {
                column.push(register);
            }
        }
        self.concatenate(columns.concat())
    }

    /// Deals the lanes of each part of these registers among as many others.
    fn deal(&mut self, registers: Vec<Operand>, in_part: u32) -> Vec<Operand> {
        if registers.len() == 1 {
            return registers;
        }
        let lanes = registers[0].ty.lanes;
        let [even, odd] = [0, 1].map(|parity| {
            let source = move |lane: u32| {
                let (start, place) = (lane - lane % in_part, 2 * (lane % in_part) + parity);
                start + place % in_part + place / in_part * lanes
            };
            let halves =
                registers.chunks(2).map(|pair| self.shuffle(pair[0], pair[1], (0..lanes).map(source)));
            let halves = halves.collect();
            self.deal(halves, in_part)
        });
        even.into_iter().zip(odd).flat_map(<[_; 2]>::from).collect()
    }

    /// There must be a power of two of them.
    fn concatenate(&mut self, mut vectors: Vec<Operand>) -> Operand {
        while vectors.len() > 1 {
            vectors = vectors
                .chunks(2)
                .map(|pair| self.shuffle(pair[0], pair[1], 0..2 * pair[0].ty.lanes))
                .collect();
        }
        vectors[0]
    }
}
