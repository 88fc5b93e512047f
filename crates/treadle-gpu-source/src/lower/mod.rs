//! The passes that take a version of a kernel down to what C says directly, in order.

mod accesses;
mod atomics;
mod batches;
mod checks;
mod collectives;
mod groups;
mod idling;
mod meeting;
mod numbers;
mod parting;
mod reports;
mod rounds;
mod skipping;

use treadle_ir::{Ambient, FuncId, Function, Inst, Module, Op, Remark, Scalar, Scope, Span, Value, verify};
use treadle_opt::ranges::Answers;
use treadle_opt::{Specialization, hoist_checks, lower_some_loops, specialize};
use treadle_simd::narrow_item;

use self::groups::Meetings;
use self::reports::Sites;
use crate::journal::Site;
use crate::prepare::still_called;
use crate::print::Table;
use crate::{Refusal, Version};

// The variables of a work-item.
/// One more than the number of the site at which it has failed.
const FAULT_SITE: u32 = 0;
/// The trips that its loops have made.
const TRIPS: u32 = 1;
/// Its place and its key, in [`rounds`].
const PLACE: u32 = 2;
const KEY: u32 = 3;
const IS_IDLE: u32 = 4;
/// The first of the values of its fault. Each has a variable for 32 bits and one for 64, of which one is set.
const FAULT_VALUES: u32 = 6;
/// The first of the values that cross a stop.
const SAVED: u32 = 1000;

/// Every `For` is rising, loads and stores count in elements, and only what the dialect has remains.
pub(crate) struct Lowered {
    pub(crate) entry: Function,
    /// Each after its own callees.
    pub(crate) called: Vec<FuncId>,
    pub(crate) module: Module,
    pub(crate) sites: Vec<Site>,
    pub(crate) remarks: Vec<Remark>,
    pub(crate) summary: Vec<String>,
    /// Whether work-items can see each other's writes.
    pub(crate) communicates: bool,
    pub(crate) meetings: Meetings,
    pub(crate) grid_barrier: Option<Span>,
}

pub(crate) fn lower(version: &Version<'_>, answers: Answers) -> Result<Lowered, Refusal> {
    let (kernel, target) = (version.kernel, version.target);
    let (mut module, mut sites) = (kernel.module.clone(), Sites::default());
    let (mut remarks, mut summary) = (Vec::new(), Vec::new());

    let entry = batches::lower(&arithmetic(&kernel.entry, version, answers));
    let entry = checks::lower(&entry, version, &mut sites, &mut remarks);
    let shares = |op: Op| op.is_collective() || matches!(op, Op::Atomic(_) | Op::Fence(_));
    let communicates = entry.contains(entry.body, &shares);
    let mut grid_barrier = None;
    entry.walk(entry.body, &mut |inst| {
        grid_barrier =
            grid_barrier.or((entry[inst].op == Op::Barrier(Scope::Grid)).then_some(entry[inst].span));
    });
    let (entry, meetings) = groups::lower(&entry, version, &mut sites, &mut module, &mut summary);
    let entry = reports::lower(&entry, version, &mut sites)?;
    let entry = atomics::lower(&entry, Table::of(target.dialect), &mut remarks);

    let called = still_called(&entry, kernel);
    for &id in &called {
        let function = arithmetic(&module.functions[id], version, Answers::default());
        module.functions[id] = checks::lower(&function, version, &mut sites, &mut Vec::new());
    }
    for function in called.iter().map(|&id| &module.functions[id]).chain([&entry]) {
        debug_assert_eq!(verify(&module, function), Ok(()));
    }
    let lowered = Lowered {
        entry,
        called,
        module,
        sites: sites.list,
        remarks,
        summary,
        communicates,
        meetings,
        grid_barrier,
    };
    refuse_what_is_lacking(&lowered, version)?;
    Ok(lowered)
}

fn arithmetic(function: &Function, version: &Version<'_>, answers: Answers) -> Function {
    let inputs = &|ambient, scalar| version.input(ambient, scalar);
    let function = hoist_checks(&specialize(function, Specialization { inputs, answers, unrolls: true }));
    let is_awkward =
        |inst: Inst| !matches!(function[inst].op, Op::For(body) if function[body].bounds.is_rising);
    let function = accesses::count_elements(&lower_some_loops(&function, &is_awkward), version);
    let lane_id = if version.takes_any_group { Ambient::Id } else { Ambient::LocalId };
    // A CPU's compiler widens the kernel, and must see that the offsets of neighbours are adjacent.
    let function = match version.target.is_cpu {
        true => narrow_item(&function, Some(lane_id(version.axes[0] as u8)), inputs),
        false => narrow_item(&accesses::narrow_offsets(&function, version), None, inputs),
    };
    numbers::lower(function, version.target)
}

fn refuse_what_is_lacking(lowered: &Lowered, version: &Version<'_>) -> Result<(), Refusal> {
    let refuse =
        |span: Option<Span>, what: &str| span.map_or(Ok(()), |span| Err(Refusal { what: what.into(), span }));
    if !version.target.has_float64 {
        // An argument is read where the kernel starts, so its first use says more.
        let span = lowered.find(|function, op, values| {
            !matches!(op, Op::Ambient(_)) && values.iter().any(|&value| function.scalar(value) == Scalar::F64)
        });
        let what = "this needs float64, which the device lacks; Python's floats are float64, so use float32 \
                    arrays with `np.float32` numbers or `promotion=\"numpy\"`";
        refuse(span, what)?;
    }
    if !version.target.has_atomics_64 {
        let span = lowered.find(|function, op, values| {
            matches!(op, Op::Atomic(_)) && values.last().is_some_and(|&old| function.scalar(old).bits() == 64)
        });
        refuse(span, "this atomic is on 64 bits, and the device has them only on 32")?;
    }
    Ok(())
}

impl Lowered {
    /// The place of the first instruction that passes a test of its operands and results, or calls one that does.
    fn find(&self, test: impl Fn(&Function, Op, &[Value]) -> bool) -> Option<Span> {
        let search = |function: &Function, passing: &[FuncId]| {
            let mut found = None;
            function.walk(function.body, &mut |inst| {
                let data = &function[inst];
                let passes = matches!(data.op, Op::Call(callee) if passing.contains(&callee))
                    || test(function, data.op, &[&data.args[..], &data.results].concat());
                found = found.or(passes.then_some(data.span));
            });
            found
        };
        let mut passing = Vec::new();
        for &id in &self.called {
            passing.extend(search(&self.module.functions[id], &passing).map(|_| id));
        }
        search(&self.entry, &passing)
    }
}
