//! Masks at half their usual width, for 32-bit indices among 64-bit numbers. To widen a comparison of those, only to
//! test it or to narrow it again, costs more than the comparison does.

use treadle_ir::{Binary, Op, Scalar, Unary, Value};

use super::Emitter;
use super::operand::Operand;

const WIDE: u32 = 64;
const NARROW: u32 = 32;
/// The operations on masks that are followed back to their comparisons.
const DEPTH: u32 = 6;

impl Emitter<'_> {
    /// A condition, to choose among lanes of this many bits.
    pub(super) fn mask_for(&mut self, mask: Value, bits: u32) -> Operand {
        match self.operand(mask) {
            wide if (wide.ty.bits(), bits) == (WIDE, NARROW) => self.narrow_mask(mask, DEPTH),
            other => other,
        }
    }

    /// A mask that is only tested.
    pub(super) fn cheapest_mask(&mut self, mask: Value) -> Operand {
        self.mask_for(mask, if self.has_narrow_part(mask, DEPTH) { NARROW } else { WIDE })
    }

    fn has_narrow_part(&self, mask: Value, depth: u32) -> bool {
        match self.function.producer(mask) {
            Some((Op::Compare(_), &[x, _])) => self.function.scalar(x).bits() == NARROW,
            Some((Op::Unary(Unary::Not) | Op::Binary(Binary::And | Binary::Or), parts)) if depth > 0 => {
                parts.iter().any(|&part| self.has_narrow_part(part, depth - 1))
            }
            _ => false,
        }
    }

    fn narrow_mask(&mut self, mask: Value, depth: u32) -> Operand {
        let (function, wide) = (self.function, self.operand(mask));
        match function.producer(mask).filter(|_| self.has_narrow_part(mask, depth)) {
            Some((Op::Compare(op), &[x, y])) => {
                let truth = self.truth(op, function.scalar(x), self.operand(x), self.operand(y));
                self.resize(truth, NARROW, true)
            }
            Some((Op::Binary(op), &[x, y])) => {
                let [x, y] = [x, y].map(|part| self.narrow_mask(part, depth - 1));
                self.instruction(if op == Binary::And { "and" } else { "or" }, x, y)
            }
            Some((_, &[x])) => {
                let x = self.narrow_mask(x, depth - 1);
                self.unary(Unary::Not, Scalar::Bool, x)
            }
            _ => {
                let halves = self.bitcast(wide, wide.ty.with_int(NARROW).with_lanes(2 * wide.ty.lanes));
                self.shuffle(halves, halves, (0..wide.ty.lanes).map(|lane| 2 * lane + 1))
            }
        }
    }
}
