//! Where buffers come from, through calls: what kind of memory an access touches, and what a kernel writes.

use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use treadle_ir::{Ambient, Argument, FuncId, InstData, Kernel, Op, Scalar, Value, Values};
use treadle_opt::for_each_flow;

/// A buffer that may be of several counts as the last of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Space {
    /// Private arrays, tables of constants, the headers of lists and the state of random streams.
    #[default]
    Uncounted,
    Local,
    Global,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Parameter(usize),
    /// The kernel's array with this number.
    Array(usize),
    Other(Space),
    Unknown,
}

type Set = SmallVec<[Origin; 2]>;

/// What holds for a function, whoever calls it.
#[derive(Default)]
pub(crate) struct Summary {
    values: SecondaryMap<Value, Set>,
    results: Vec<Set>,
    written: Set,
}

impl Summary {
    /// In a call whose arguments have these spaces.
    pub(crate) fn space(&self, value: Value, arguments: &[Space]) -> Space {
        let spaces = self.values[value].iter().map(|&origin| match origin {
            Origin::Parameter(position) => arguments[position],
            Origin::Other(space) => space,
            Origin::Array(_) | Origin::Unknown => Space::Global,
        });
        spaces.max().unwrap_or_default()
    }
}

pub(crate) struct Origins<'a> {
    kernel: &'a Kernel,
    /// The first word of each array.
    arrays: Vec<u32>,
    started: EntitySet<FuncId>,
    summaries: SecondaryMap<FuncId, Option<Rc<Summary>>>,
}

impl<'a> Origins<'a> {
    pub(crate) fn new(kernel: &'a Kernel) -> Self {
        let is_array = |(_, argument): &(u32, Argument)| matches!(argument, Argument::Array { .. });
        let arrays = Argument::numbered(&kernel.arguments).filter(is_array).map(|(word, _)| word).collect();
        Self { kernel, arrays, started: EntitySet::new(), summaries: SecondaryMap::new() }
    }

    pub(crate) fn written_arrays(&mut self) -> Vec<bool> {
        let written = &self.of(self.kernel.entry).written;
        let is_written =
            |array| written.contains(&Origin::Unknown) || written.contains(&Origin::Array(array));
        (0..self.arrays.len()).map(is_written).collect()
    }

    pub(crate) fn of(&mut self, id: FuncId) -> Rc<Summary> {
        if self.started.insert(id) {
            self.summaries[id] = Some(Rc::new(self.summarise(id)));
        }
        // A call that recurses may give any buffer, and write all that it is given.
        let function = &self.kernel.module.functions[id];
        self.summaries[id].clone().unwrap_or_else(|| {
            Rc::new(Summary {
                results: vec![Set::from_elem(Origin::Unknown, 1); function.results.len()],
                written: (0..function.params().len()).map(Origin::Parameter).collect(),
                ..Summary::default()
            })
        })
    }

    fn summarise(&mut self, id: FuncId) -> Summary {
        let module = &self.kernel.module;
        let (function, mut summary) = (&module.functions[id], Summary::default());
        let (mut onward, mut written) = (SecondaryMap::<Value, Values>::new(), Vec::new());
        let mut pending = Vec::from_iter(function.params().iter().copied().zip((0..).map(Origin::Parameter)));
        function.walk(function.body, &mut |inst| {
            let data = &function[inst];
            let Some(callee) = module.callee(data.op).map(|callee| self.of(callee)) else {
                written.extend(targets(data));
                return pending.extend(data.results.first().copied().zip(self.made_by(data.op)));
            };
            for (&result, origins) in data.results.iter().zip(&callee.results) {
                origins.iter().for_each(|&origin| match origin {
                    Origin::Parameter(position) => onward[data.args[position]].push(result),
                    _ => pending.push((result, origin)),
                });
            }
            callee.written.iter().for_each(|&origin| match origin {
                Origin::Parameter(position) => written.push(data.args[position]),
                _ => _ = insert(&mut summary.written, origin),
            });
        });
        let leavers = function.leavers();
        for_each_flow(function, function.body, &leavers, |from, to| onward[from].push(to));
        while let Some((value, origin)) = pending.pop() {
            if function.scalar(value) == Scalar::Ptr && insert(&mut summary.values[value], origin) {
                pending.extend(onward[value].iter().map(|&next| (next, origin)));
            }
        }

        let gather = |set: &mut Set, value| summary.values[value].iter().for_each(|&it| _ = insert(set, it));
        written.into_iter().for_each(|value| gather(&mut summary.written, value));
        summary.results = vec![Set::new(); function.results.len()];
        for &leaver in &leavers[function.body] {
            summary
                .results
                .iter_mut()
                .zip(function[leaver].exit.values())
                .for_each(|(set, &it)| gather(set, it));
        }
        summary
    }

    /// `None` if the operation only passes buffers on.
    fn made_by(&self, op: Op) -> Option<Origin> {
        let uncounted = Origin::Other(Space::Uncounted);
        Some(match op {
            Op::Ambient(Ambient::Word(word)) => {
                self.arrays.binary_search(&word).map_or(uncounted, Origin::Array)
            }
            Op::Private { .. } | Op::Data(_) | Op::Native(_) => uncounted,
            Op::Allocate { contents, .. } if contents.holds_buffers() => uncounted,
            Op::Allocate { .. } => Origin::Other(Space::Global),
            Op::Local(_) => Origin::Other(Space::Local),
            Op::Select | Op::If(..) | Op::Block(_) | Op::For(_) => return None,
            _ => Origin::Unknown,
        })
    }
}

/// The operands that an instruction may write through.
fn targets(data: &InstData) -> &[Value] {
    match data.op {
        op if op.writes() => &data.args[..1],
        Op::Native(_) => &data.args,
        _ => &[],
    }
}

/// Says whether it is new.
fn insert(set: &mut Set, origin: Origin) -> bool {
    let is_new = !set.contains(&origin);
    set.extend(is_new.then_some(origin));
    is_new
}
