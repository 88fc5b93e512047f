//! A kernel compiled for some facts.

use std::sync::{Arc, OnceLock, Weak};

use treadle_ir::{Function, Remark, verify};
use treadle_llvm::{Code, Draft, Unit};
use treadle_opt::ranges::Answers;
use treadle_opt::{
    Prepared, Specialization, forward_loads, hoist_checks, hoist_repeated_work, keep_in_registers,
    keep_off_heap, promote_elements, resolve_aliases, specialize, spinning_loops,
};
use treadle_simd::{Choice, Context, Gang, Group, choose, vectorize};

use super::facts::Facts;
use super::generate::{generate_both, generate_for};
use super::routine::Family;
use super::settings::Settings;
use super::threads::allowed;
use super::tile::Tile;
use crate::layers::{Stage, compiling};
use crate::{Caller, Device, Error, Launch, with_room_to_compile};

/// What all the versions of a kernel are made from.
pub(super) struct Origin {
    pub(super) kernel: Prepared,
    /// If there are groups, those are what tiles count.
    pub(super) group: Option<Group>,
    pub(super) settings: Settings,
    pub(super) role: Role,
    /// The routine that this is a part of.
    pub(super) family: Weak<Family>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Kernel,
    Routine,
    Sweep,
    RarePath,
}

impl Role {
    pub(super) fn runs_once(self) -> bool {
        matches!(self, Self::Routine | Self::RarePath)
    }
}

impl Origin {
    /// The work-items that each point of a tile stands for.
    pub(super) fn group_items(&self) -> i64 {
        self.group.map_or(1, Group::items)
    }

    /// The tile of a whole launch.
    pub(super) fn tile(&self, launch: Launch<'_>) -> Tile {
        let mut whole = Tile::whole(launch.sizes);
        if let Some(group) = self.group {
            whole
                .end
                .iter_mut()
                .zip(group.sizes)
                .for_each(|(end, size)| *end = (*end as u64).div_ceil(size as u64) as i64);
        }
        whole
    }

    fn with_context<T>(
        &self,
        facts: &Facts,
        forced_width: Option<u32>,
        work: impl FnOnce(Context<'_>) -> T,
    ) -> T {
        work(Context {
            kernel: &self.kernel,
            machine: self.settings.machine(),
            forced_width,
            group: self.group,
            inputs: &|ambient, scalar| facts.input(ambient, scalar),
            has_small_offsets: facts.memory.has_small_offsets,
            has_small_arguments: facts.memory.has_small_arguments,
            are_arrays_apart: facts.memory.are_arrays_apart,
            unshared_words: &facts.memory.unshared_words,
            streamed_words: &facts.memory.streamed_words,
            lone_params: &[],
            is_memory_lost: self.role == Role::Sweep,
            is_loop: false,
        })
    }
}

pub(super) struct Version {
    pub(super) facts: Facts,
    pub(super) choice: Choice,
    forced_width: Option<u32>,
    function: Function,
    /// For whole gangs, and then for any tile.
    codes: [OnceLock<Code>; 2],
}

/// Which of a version's two forms.
#[derive(Clone, Copy)]
pub(super) enum Rows {
    WholeGangs,
    /// Narrower, since it serves borders and the ends of rows.
    AnyLength,
}

/// A version in one of its forms. It is compiled outside every lock, since its caller runs meanwhile.
#[derive(Clone)]
pub(super) struct Form {
    pub(super) version: Arc<Version>,
    rows: Rows,
}

impl Form {
    #[inline]
    pub(super) fn compile(&self, origin: &Origin, caller: &dyn Caller) -> Result<&Code, Error> {
        self.slot().get().map_or_else(|| self.compile_first(origin, caller), Ok)
    }

    #[inline]
    pub(super) fn compiled(&self) -> &Code {
        self.slot().get().expect("a plan is compiled before it runs")
    }

    #[inline]
    fn slot(&self) -> &OnceLock<Code> {
        &self.version.codes[self.rows as usize]
    }

    #[cold]
    fn compile_first(&self, origin: &Origin, caller: &dyn Caller) -> Result<&Code, Error> {
        let build = |unit: Unit<'_>| Ok(Code::new(unit, generate_for(Draft::of_entry(unit)?, caller)?));
        let code = generating(origin, || self.version.with_unit(origin, self.rows, build))?.0;
        Ok(self.slot().get_or_init(|| code))
    }

    /// Compiles this and another, side by side if both need it.
    #[inline]
    pub(super) fn compile_with(
        &self,
        other: &Self,
        origin: &Origin,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        match (self.slot().get(), other.slot().get()) {
            (None, None) if !std::ptr::eq(self.slot(), other.slot()) => {
                self.compile_both(other, origin, caller)
            }
            _ => self.compile(origin, caller).and_then(|_| other.compile(origin, caller)).map(drop),
        }
    }

    #[cold]
    fn compile_both(&self, other: &Self, origin: &Origin, caller: &dyn Caller) -> Result<(), Error> {
        let build = |units: [Unit<'_>; 2]| {
            let drafts = [Draft::of_entry(units[0])?, Draft::of_entry(units[1])?];
            let pieces = generate_both(drafts, allowed(origin.settings), caller)?;
            for ((form, unit), piece) in [self, other].into_iter().zip(units).zip(pieces) {
                form.slot().get_or_init(|| Code::new(unit, piece));
            }
            Ok(())
        };
        let with_other =
            |own: Unit<'_>| other.version.with_unit(origin, other.rows, |unit| build([own, unit]));
        generating(origin, || self.version.with_unit(origin, self.rows, with_other)).map(drop)
    }
}

fn generating<T>(origin: &Origin, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    compiling(Device::CPU, &origin.kernel.entry.name, Stage::Generate, || with_room_to_compile(work))
}

impl Version {
    pub(super) fn tuned(origin: &Origin, facts: Facts, answers: Answers) -> Result<Arc<Self>, Error> {
        let tune = || with_room_to_compile(|| Ok(Arc::new(Self::tune(origin, facts, answers))));
        compiling(Device::CPU, &origin.kernel.entry.name, Stage::Specialize, tune)
    }

    fn tune(origin: &Origin, facts: Facts, answers: Answers) -> Self {
        let inputs = &|ambient, scalar| facts.input(ambient, scalar);
        let function = specialize(&origin.kernel.entry, Specialization { inputs, answers, unrolls: true });
        let (module, are_apart) = (&origin.kernel.module, facts.memory.are_arrays_apart);
        let mut function = keep_in_registers(keep_off_heap(resolve_aliases(function, are_apart), module));
        // The lanes of instrumented code look for each other in memory.
        let may_skip_memory = origin.settings.judged_from.is_none();
        let is_alone = || origin.group.is_none() && spinning_loops(&function).is_empty();
        if may_skip_memory && (origin.role != Role::Kernel || is_alone()) {
            function =
                origin.with_context(&facts, None, |context| forward_loads(&function, context.memory()));
        }
        // In scalar code, a loop that is widened has its own way to take checks out.
        if !origin.role.runs_once() {
            function = hoist_checks(&function);
        }
        let forced_width = origin.settings.forced_width;
        if may_skip_memory {
            function = origin.with_context(&facts, forced_width, |context| {
                promote_elements(&hoist_repeated_work(function, context.memory()), context.memory())
            });
        }
        let choice = match origin.role.runs_once() {
            true => Choice::scalar(0, String::new()),
            false => origin.with_context(&facts, forced_width, |context| choose(&function, context)),
        };
        Self { facts, choice, forced_width, function, codes: Default::default() }
    }

    /// Scalar code that is quick to compile.
    pub(super) fn plain(origin: &Origin, no_facts: Facts) -> Self {
        let choice = Choice::scalar(origin.kernel.rank - 1, String::new());
        Self {
            facts: no_facts,
            choice,
            forced_width: Some(1),
            function: resolve_aliases(origin.kernel.entry.clone(), false),
            codes: Default::default(),
        }
    }

    pub(super) fn gang(&self, origin: &Origin, rows: Rows) -> Gang {
        let (gang, one_register) =
            (self.choice.gang, origin.settings.isa.register_bytes() / self.choice.lane_bytes);
        match rows {
            Rows::WholeGangs => gang,
            Rows::AnyLength => Gang { width: gang.width.min(one_register), is_masked: true, ..gang },
        }
    }

    pub(super) fn form(self: Arc<Self>, rows: Rows) -> Form {
        Form { rows: if self.choice.gang.width == 1 { Rows::WholeGangs } else { rows }, version: self }
    }

    /// The assembly for whole gangs, its widest gang, and the vectoriser's remarks on it.
    pub(super) fn describe(&self, origin: &Origin) -> Result<(String, Choice, Vec<Remark>), Error> {
        with_room_to_compile(|| {
            self.with_unit(origin, Rows::WholeGangs, |unit| Ok(treadle_llvm::assembly(unit)?))
        })
    }

    fn with_unit<T>(
        &self,
        origin: &Origin,
        rows: Rows,
        compile: impl FnOnce(Unit<'_>) -> Result<T, Error>,
    ) -> Result<(T, Choice, Vec<Remark>), Error> {
        let (isa, choice) =
            (origin.settings.isa, Choice { gang: self.gang(origin, rows), ..self.choice.clone() });
        let result = origin.with_context(&self.facts, self.forced_width, |context| {
            vectorize(&self.function, context, &choice)
        });
        let (entry, called, module) = (&result.entry, &result.called, &result.module);
        // LLVM trusts its input, so a fault of ours must stop here.
        for function in called.iter().map(|&id| &module.functions[id]).chain([entry]) {
            verify(module, function).map_err(Error::Internal)?;
        }
        let unit = Unit { entry, called, module, isa, are_arrays_apart: self.facts.memory.are_arrays_apart };
        Ok((compile(unit)?, result.widest, result.remarks))
    }
}
