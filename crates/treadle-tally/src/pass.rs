//! Makes the frames of a kernel, and the copies of the functions that they call.
//!
//! A function is copied for each kind of memory that it is given, and library code for each line that calls it.
//! Its first stretch is part of its caller's, so one with no branches needs no copy.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use treadle_ir::{Argument, FuncId, Function, Kernel, Module, Op};
use treadle_opt::reaches;

use crate::frame::{Frame, Role, wrap};
use crate::lines::{Lines, Place};
use crate::origins::{Origins, Space};
use crate::stretches::count_stretches;
use crate::{Count, Options, worth};

/// What one step of a counter stands for.
pub(crate) type Cost = BTreeMap<(Place, Count), u64>;

pub(crate) struct Pass<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) options: Options,
    pub(crate) module: Module,
    pub(crate) lines: Lines<'a>,
    pub(crate) origins: Origins<'a>,
    /// Those of the frames that are finished.
    counters: Vec<Cost>,
    /// The function of each frame, from when it is started, and its number of counters.
    frames: FxHashMap<(Site, Role), (FuncId, usize)>,
}

/// All that the counts of a call depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub(crate) function: FuncId,
    pub(crate) spaces: Vec<Space>,
    /// The line that answers for it, if it is library code.
    pub(crate) place: Place,
}

/// A frame that is being made.
pub(crate) struct Open {
    pub(crate) role: Role,
    pub(crate) counters: Vec<Cost>,
    calls: FxHashMap<Site, Call>,
}

#[derive(Clone, Default)]
pub(crate) struct Call {
    /// The copy, which takes the frame's counters last.
    pub(crate) copy: Option<FuncId>,
    /// That of its first stretch.
    pub(crate) cost: Cost,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(kernel: &'a Kernel, options: Options) -> Self {
        let (module, lines, origins) = (kernel.module.clone(), Lines::new(kernel), Origins::new(kernel));
        Self { kernel, options, module, lines, origins, counters: Vec::new(), frames: FxHashMap::default() }
    }

    pub(crate) fn entry(&mut self) -> (FuncId, Frame) {
        let site = Site { function: self.kernel.entry, spaces: Vec::new(), place: self.lines.first };
        let role = if self.kernel.rank == 0 { Role::Serial } else { Role::Kernel };
        let (id, count) = self.frame(site, role);
        (id, self.describe(role, self.counters.len() - count, count))
    }

    pub(crate) fn finish(self) -> (Module, Vec<Cost>, Lines<'a>) {
        (self.module, self.counters, self.lines)
    }

    /// Gives its function, and its number of counters.
    pub(crate) fn frame(&mut self, site: Site, role: Role) -> (FuncId, usize) {
        let key = (site.clone(), role);
        if let Some(&known) = self.frames.get(&key) {
            return known;
        }
        let id = self.reserve();
        self.frames.insert(key.clone(), (id, 0));
        let mut open = Open { role, counters: vec![Cost::new()], calls: FxHashMap::default() };
        let Call { copy, cost } = self.call(&site, &mut open);
        open.counters[0] = cost;
        // Work-items of the library's have only the line that asked for them.
        if role.has_lanes(self.options) && self.lines.is_library(&self.kernel.module.functions[site.function])
        {
            open.counters[0].entry((site.place, Count::ActiveLanes)).or_insert(1);
        }
        let frame = self.describe(role, self.counters.len(), open.counters.len());
        self.counters.extend(open.counters);
        self.module.functions[id] = wrap(&mut self.module, site.function, copy, &frame);
        self.frames.insert(key, (id, frame.count));
        (id, frame.count)
    }

    fn describe(&self, role: Role, first: usize, count: usize) -> Frame {
        let word = Argument::word_total(&self.kernel.arguments);
        Frame { role, first, count, word, rank: self.kernel.rank, options: self.options }
    }

    pub(crate) fn call(&mut self, site: &Site, open: &mut Open) -> Call {
        let (id, summary) = (site.function, self.origins.of(site.function));
        if let Some(amounts) = worth::of_call(&self.kernel.module, id, |it| summary.space(it, &site.spaces)) {
            return Call { copy: None, cost: cost_at(site.place, amounts) };
        }
        if let Some(known) = open.calls.get(site) {
            return known.clone();
        }
        // A call that recurses must know the copy before there is one.
        let recurses = reaches(&self.kernel.module, id, &|function, inst| function[inst].op == Op::Call(id));
        let reserved = recurses.then(|| self.reserve());
        open.calls.insert(site.clone(), Call { copy: reserved, cost: Cost::new() });
        let (function, cost) = count_stretches(self, open, site, recurses);
        let copy = function.map(|function| {
            let copy = reserved.unwrap_or_else(|| self.reserve());
            self.module.functions[copy] = function;
            copy
        });
        open.calls.insert(site.clone(), Call { copy, cost: cost.clone() });
        Call { copy, cost }
    }

    fn reserve(&mut self) -> FuncId {
        self.module.functions.push(Function::new(""))
    }
}

pub(crate) fn cost_at(place: Place, amounts: worth::Amounts) -> Cost {
    amounts.into_iter().map(|(count, amount)| ((place, count), amount)).collect()
}
