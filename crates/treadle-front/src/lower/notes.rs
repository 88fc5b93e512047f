//! Notes for what counts a kernel's work. Each is a block that does nothing, so the first pass drops it.

use treadle_ir::{Amount, Exit, Op, Region, Values, Worth};

use super::arrays::Array;
use super::{Flow, Lowering, Stop};
use crate::value::{Part, Value};

impl Lowering<'_, '_> {
    pub(super) fn note(&self, amount: Amount, values: &[Part]) {
        let region = self.ir.function().new_region();
        self.give(region, Worth::Amount(amount), values);
    }

    /// Lowers code that the source does not ask for.
    pub(super) fn uncounted(&mut self, lower: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let region = self.ir.function().new_region();
        let Value { ty, parts } = self.within(region, lower)?.ok_or(Stop::Diverged)?;
        Ok(Value { ty, parts: self.give(region, Worth::Flops(0), &parts)[..].into() })
    }

    /// The intrinsic `note_work(flops, written, *read)`.
    pub(super) fn note_work(&self, arguments: &[Value]) -> Flow {
        let [flops, arrays @ ..] = arguments else { return Err(Stop::Declined) };
        for (position, array) in arrays.iter().enumerate() {
            let array = Array::of(array)?;
            let bytes = self.ir.product(array.ty.element.bytes(), array.extents());
            self.note(if position == 0 { Amount::Written } else { Amount::Read }, &[bytes, array.buffer]);
            if let Some(number) = array.ty.element.number().filter(|it| position == 0 && it.part().is_float())
            {
                self.note(Amount::Flops(number.part()), &flops.parts);
            }
        }
        Ok(Value::NONE)
    }

    /// Emits `region` as a block that gives `values`.
    fn give(&self, region: Region, worth: Worth, values: &[Part]) -> Values {
        let mut function = self.ir.function();
        (function[region].worth, function[region].exit) = (worth, Exit::Leave(region, values.into()));
        drop(function);
        self.ir.emit(
            Op::Block(region),
            &[],
            &Vec::from_iter(values.iter().map(|&value| self.ir.scalar(value))),
        )
    }
}
