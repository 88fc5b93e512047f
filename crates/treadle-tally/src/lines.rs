//! The line that is answerable for an instruction.

use cranelift_entity::SecondaryMap;
use treadle_ir::{Function, Kernel, Module, Source, SourceId, Span};

use crate::Line;

/// A source, and the number of a line in its file.
pub(crate) type Place = (SourceId, u32);

pub(crate) struct Lines<'a> {
    module: &'a Module,
    /// The sources that have lines of their own, each with where its lines end.
    ends: SecondaryMap<SourceId, Option<Vec<u32>>>,
    /// Answers for what no line of the user's has asked for, such as a launch, or the loop around a ufunc.
    pub(crate) first: Place,
}

impl<'a> Lines<'a> {
    /// If none of the kernel is the user's, the source of its entry stands in.
    pub(crate) fn new(kernel: &'a Kernel) -> Self {
        let module = &kernel.module;
        let is_users = |source: &SourceId| !module.own_sources.contains(*source);
        // A function comes after those that it calls.
        let mut starts = module.functions.values().rev().filter_map(start);
        let entry = start(&module.functions[kernel.entry]).unwrap_or_default();
        let first =
            [entry].into_iter().chain(&mut starts).find(|span| is_users(&span.source)).unwrap_or(entry);
        let mut ends = SecondaryMap::new();
        for (id, source) in module.sources.iter().filter(|(id, _)| is_users(id) || *id == first.source) {
            ends[id] = Some(source.text.match_indices('\n').map(|(offset, _)| offset as u32).collect());
        }
        let line = module.sources[first.source].line_number(first.start);
        Self { module, ends, first: (first.source, line) }
    }

    /// `None` in library code.
    pub(crate) fn own(&self, span: Span) -> Option<Place> {
        let before = self.ends[span.source].as_ref()?.partition_point(|&end| end < span.start);
        Some((span.source, self.module.sources[span.source].first_line + before as u32))
    }

    pub(crate) fn is_library(&self, function: &Function) -> bool {
        start(function).is_none_or(|span| self.ends[span.source].is_none())
    }

    pub(crate) fn line(&self, (source, number): Place) -> Line {
        (self.module.sources[source].file.clone(), number)
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.module.sources.iter().filter(|&(id, _)| self.ends[id].is_some()).map(|(_, source)| source)
    }
}

pub(crate) fn start(function: &Function) -> Option<Span> {
    function[function.body].insts.first().map(|&inst| function[inst].span)
}
