//! A kernel compiled for some facts.

use std::sync::{Arc, OnceLock};

use treadle_ir::{FuncId, Function, Remark, verify};
use treadle_llvm::{Code, Unit};
use treadle_opt::ranges::Answers;
use treadle_opt::{Prepared, Specialization, specialize};
use treadle_simd::{Bounds, Choice, Gang, Widened, choose, widen_callee, widen_kernel};

use super::facts::Facts;
use super::settings::Settings;
use crate::Error;

/// What all the versions of a kernel are made from.
pub(super) struct Origin {
    pub(super) kernel: Prepared,
    pub(super) settings: Settings,
}

pub(super) struct Version {
    pub(super) facts: Facts,
    pub(super) choice: Choice,
    function: Function,
    /// For whole gangs, and then for any tile.
    codes: [OnceLock<Arc<Code>>; 2],
}

/// Which of a version's two forms.
#[derive(Clone, Copy)]
pub(super) enum Rows {
    WholeGangs,
    /// Narrower, since it serves borders and the ends of rows.
    AnyLength,
}

impl Version {
    pub(super) fn tuned(origin: &Origin, facts: Facts, answers: Answers) -> Self {
        let inputs = &|ambient, _| facts.input(ambient);
        let function = specialize(&origin.kernel.entry, Specialization { inputs, answers, unrolls: true });
        let bounds =
            Bounds { rank: origin.kernel.rank, inputs, has_small_offsets: facts.memory.has_small_offsets };
        let choice = choose(&function, bounds, origin.settings.machine(), origin.settings.forced_width);
        Self { facts, choice, function, codes: Default::default() }
    }

    /// Scalar code that is quick to compile.
    pub(super) fn plain(origin: &Origin, no_facts: Facts) -> Self {
        let gang = Gang { width: 1, dimension: origin.kernel.rank - 1, is_masked: false };
        let choice = Choice { gang, lane_bytes: 8, reason: String::new() };
        Self { facts: no_facts, choice, function: origin.kernel.entry.clone(), codes: Default::default() }
    }

    pub(super) fn code(&self, origin: &Origin, rows: Rows) -> Result<Arc<Code>, Error> {
        let rows = if self.choice.gang.width == 1 { Rows::WholeGangs } else { rows };
        let slot = &self.codes[rows as usize];
        if let Some(code) = slot.get() {
            return Ok(code.clone());
        }
        let code = self.with_unit(origin, rows, Code::compile)?.0;
        Ok(slot.get_or_init(|| Arc::new(code)).clone())
    }

    /// The assembly for whole gangs, and the vectoriser's remarks on it.
    pub(super) fn describe(&self, origin: &Origin) -> Result<(String, Vec<Remark>), Error> {
        self.with_unit(origin, Rows::WholeGangs, treadle_llvm::assembly)
    }

    fn with_unit<T>(
        &self,
        Origin { kernel, settings }: &Origin,
        rows: Rows,
        compile: impl FnOnce(Unit<'_>) -> Result<T, treadle_llvm::Error>,
    ) -> Result<(T, Vec<Remark>), Error> {
        let (machine, mut gang) = (settings.machine(), self.choice.gang);
        if let Rows::AnyLength = rows {
            gang.is_masked = true;
            gang.width = gang.width.min(machine.register_bytes / self.choice.lane_bytes);
        }
        let inputs = &|ambient, _| self.facts.input(ambient);
        let bounds =
            Bounds { rank: kernel.rank, inputs, has_small_offsets: self.facts.memory.has_small_offsets };
        let Widened { function: entry, remarks } =
            widen_kernel(&self.function, gang, bounds, machine, kernel.index_error);
        let widen = |&id: &FuncId| {
            (
                id,
                widen_callee(&kernel.module.functions[id], kernel.rank, machine, kernel.index_error).function,
            )
        };
        let callees: Vec<_> = kernel.called.iter().map(widen).collect();
        // LLVM trusts its input, so a fault of ours must stop here.
        for function in callees.iter().map(|(_, callee)| callee).chain([&entry]) {
            verify(&kernel.module, function).map_err(Error::Internal)?;
        }
        let unit = Unit {
            entry: &entry,
            callees: &callees,
            module: &kernel.module,
            isa: settings.isa,
            mask_bytes: self.choice.lane_bytes,
            are_arrays_apart: self.facts.memory.are_arrays_apart,
        };
        Ok((compile(unit).map_err(|error| Error::Internal(error.to_string()))?, remarks))
    }
}
