//! A kernel written and compiled for some facts.
#![expect(unsafe_code, reason = "the vendors' handles are raw")]

use std::sync::{Arc, OnceLock};

use treadle_gpu_source::{ENTRY, Input, JOURNAL_WORD, Source, Target, translate};
use treadle_ir::{Kernel, Scalar, Span};
use treadle_opt::Prepared;
use treadle_opt::ranges::Answers;

use super::journal::Table;
use super::shape::{Grouping, Shape};
use super::{Gpu, Loaded, unsupported, within_limit};
use crate::compilation::{aside, before_exit};
use crate::fitting::facts::Facts;
use crate::{Caller, Error};

pub(super) struct Version {
    pub(super) kernel: Arc<Prepared>,
    pub(super) shape: Shape,
    pub(super) facts: Facts,
    pub(super) answers: Answers,
    pub(super) form: Form,
    pub(super) code: OnceLock<Code>,
}

/// The facts that are never loosened.
#[derive(Clone, PartialEq)]
pub(super) struct Form {
    /// For each word, a power of two that divides it.
    pub(super) alignments: Vec<u8>,
    /// Whether the launch takes several grids.
    pub(super) is_split: bool,
}

/// A version on the device, until it is dropped.
pub(super) struct Code {
    device: &'static dyn Gpu,
    pub(super) loaded: Loaded,
    pub(super) inputs: Vec<Input>,
    /// `None` if it has nothing to do with the journal.
    pub(super) table: Option<Arc<Table>>,
    pub(super) local_bytes: u64,
    /// The place of a barrier of the grid, and the number of groups that can wait at it.
    pub(super) grid_barrier: Option<(Span, u64)>,
}

impl Version {
    pub(super) fn source(&self, target: &Target) -> Result<Source, Error> {
        let version = treadle_gpu_source::Version {
            target,
            kernel: &self.kernel,
            group: self.shape.group,
            axes: self.shape.axes,
            inputs: &|ambient, scalar| self.facts.input(ambient, scalar),
            alignments: &self.form.alignments,
            has_small_offsets: self.facts.memory.has_small_offsets,
            are_arrays_apart: self.facts.memory.are_arrays_apart,
            is_split: self.form.is_split,
            takes_any_group: self.shape.grouping == Grouping::Fitted,
        };
        translate(&version, self.answers.clone()).map_err(unsupported)
    }

    /// `original` is the kernel that faults are to name.
    pub(super) fn compile(
        &self,
        device: &'static dyn Gpu,
        target: &Target,
        original: &Arc<Kernel>,
        caller: &dyn Caller,
    ) -> Result<Code, Error> {
        let Source { text, inputs, sites, local_bytes, grid_barrier, .. } = self.source(target)?;
        within_limit(
            local_bytes,
            device.properties().limits.local_bytes,
            "bytes of local memory for each group",
        )?;
        let parameter_bytes = inputs.iter().map(|input| input.bytes(target.dialect)).sum();
        within_limit(parameter_bytes, target.parameter_bytes, "bytes of arguments")?;

        let (compiler, source) = (device.compiler()?, text.clone());
        let loaded = treadle_cache::get_or_make(
            &[compiler.identity()?.as_bytes(), text.as_bytes()],
            || aside(move || compiler.compile(&source), &mut || caller.interrupted())?,
            |binary| before_exit(|| device.load(binary, ENTRY, local_bytes)),
        )?;
        let table = Arc::new(Table {
            kernel: original.clone(),
            group: if self.shape.grouping != Grouping::Given {
                Vec::new()
            } else {
                self.shape.group.sizes[..original.rank].into()
            },
            sites: sites
                .into_iter()
                .map(|site| (site, self.kernel.module.messages[site.message].clone()))
                .collect(),
        });
        let table = inputs.contains(&Input::Word(JOURNAL_WORD, Scalar::Ptr)).then_some(table);
        let mut code = Code { device, loaded, inputs, table, local_bytes, grid_barrier: None };
        if let Some(span) = grid_barrier {
            // SAFETY: the device has just loaded it.
            let groups =
                unsafe { device.resident_groups(loaded, self.shape.group.items() as u64, local_bytes)? };
            code.grid_barrier = Some((span, groups));
        }
        Ok(code)
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the device loaded it, and a program outlives its launches.
        crate::Device::release_on(self.device, || unsafe { self.device.unload(self.loaded) });
    }
}
