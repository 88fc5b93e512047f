//! Chooses a kernel's gang: the dimension to widen, and how wide.

use cranelift_entity::SecondaryMap;
use treadle_ir::{Binary, Function, Inst, Module, Op, Region, Scalar, Value};
use treadle_opt::{Builder, allocates, reaches, spinning_loops};

use crate::cost::{MISPREDICTION, arm_share, likely_trips, scalar_work, work};
use crate::locality::reuses_along;
use crate::loops::widened_cost;
use crate::private::{Owners, place_private};
use crate::shapes::{Shape, Shapes};
use crate::widen::{for_lanes, is_shuffled, neighbours};
use crate::{Context, Gang, Machine};

/// Lanes that have finished a loop wait for the slowest.
const IDLE_LANE_FACTOR: f64 = 1.5;
/// A search carries nothing of a lane's own, so scalar code overlaps its trips, and their number varies widely.
const IDLE_SEARCH_FACTOR: f64 = 3.0;
/// A kernel of more instructions than this has enough independent work in one register.
const LARGE_KERNEL: usize = 2000;
/// A scalar loop overlaps its scattered accesses with later trips, as a gang cannot.
const GATHER_STALL: f64 = 5.0;

#[derive(Clone, Debug)]
pub struct Choice {
    pub gang: Gang,
    /// The size of the elements that the kernel mostly computes with. Masks have it too.
    pub lane_bytes: u32,
    pub reason: String,
}

impl Choice {
    pub fn scalar(dimension: usize, reason: String) -> Self {
        Self { gang: Gang::new(1, dimension), lane_bytes: 8, reason }
    }
}

/// The best gang, or the best of the forced width.
pub(crate) fn choose(function: &Function, context: Context<'_>) -> Choice {
    let rank = context.kernel.rank;
    if context.kernel.is_coarse {
        return Choice::scalar(rank - 1, "each work-item is a block of work".into());
    }
    if may_spin(function) {
        return Choice::scalar(rank - 1, "a loop may wait for another work-item".into());
    }
    if !can_widen(function, &context.kernel.module) {
        return Choice::scalar(
            rank - 1,
            "each work-item allocates, recurses or calls into the runtime".into(),
        );
    }
    let size = |dimension| size(context, dimension);
    let cheaper =
        |best: (f64, Choice), other: (f64, Choice)| if other.0 < best.0 * 0.99 { other } else { best };
    let mut has_gathers = true;
    let consider = |dimension| {
        let totals = totals(function, context, dimension);
        has_gathers &= totals.serial > 0.0;
        totals.choice(dimension, size(dimension), context.machine, context.forced_width)
    };
    let best = (0..rank).rev().filter(|&dimension| size(dimension) > 1).map(consider).reduce(cheaper);
    let Some((cost, mut best)) = best else {
        return Choice::scalar(rank - 1, "there is one work-item".into());
    };
    let has_loops =
        context.group.is_none() && function.contains(function.body, &|op| matches!(op, Op::For(_)));
    if has_gathers
        && has_loops
        && context.forced_width.is_none()
        && widened_cost(function, context).is_some_and(|other| other < cost)
    {
        return Choice::scalar(rank - 1, "its inner loop is vectorised instead".into());
    }
    let lanes = best.gang.dimension;
    let rows = (0..rank).rfind(|&rows| rows != lanes && size(rows) > 16 && context.group.is_none());
    best.gang.rows = rows.filter(|&rows| {
        reuses_along(function, [lanes, rows].map(|it| context.shapes(function, context.lane_id(it))))
    });
    best
}

/// The best gang for the trips of a loop, and what a trip then costs.
pub(crate) fn estimate(function: &Function, context: Context<'_>) -> (Choice, f64) {
    // Whether to widen at all is for the caller to say.
    let mut totals = Totals { scalar: f64::INFINITY, ..totals(function, context, 0) };
    totals.serial += totals.gathers * GATHER_STALL;
    let (cost, choice) = totals.choice(0, size(context, 0), context.machine, context.forced_width);
    (choice, cost)
}

fn size(context: Context<'_>, dimension: usize) -> i128 {
    let ids = (context.inputs)(context.lane_id(dimension), Scalar::I64);
    ids.high - ids.low + 1
}

fn totals(function: &Function, context: Context<'_>, dimension: usize) -> Totals {
    let number = &|builder: &mut Builder| builder.compute(Op::Lane, &[], Scalar::I64.into());
    let owners = Owners { count: 1, number, spans_calls: false };
    let placed = place_private(function, owners, |_| true, &mut Module::default());
    let narrowed = for_lanes(placed.as_ref().unwrap_or(function), context.lane_id(dimension), context);
    let shapes = context.shapes(&narrowed, context.lane_id(dimension));
    let mut companions = SecondaryMap::new();
    for block in neighbours::find(&narrowed, &shapes, context).values() {
        block.iter().for_each(|&load| companions[narrowed[load].results[0]] = block.len() as u32 - 1);
    }
    let mut estimate = Estimate {
        function: &narrowed,
        companions,
        shapes,
        uses: narrowed.use_counts(),
        totals: Totals::default(),
        has_idle_lanes: false,
    };
    estimate.region(narrowed.body, 1.0, 1.0);
    estimate.totals
}

/// Lanes may take turns at a call that allocates, but they cannot keep its memory alive. Nor can they share what
/// the runtime has for each thread, such as its number.
fn can_widen(function: &Function, module: &Module) -> bool {
    let is_native = |function: &Function, inst: Inst| matches!(function[inst].op, Op::Native(_));
    !function.contains(function.body, &|op| match op {
        Op::Call(callee) => {
            let gives_buffer = module.functions[callee].results.contains(&Scalar::Ptr.into());
            (gives_buffer && allocates(module, op)) || reaches(module, callee, &is_native)
        }
        _ => matches!(op, Op::Allocate { .. } | Op::HasStack | Op::Launch(_) | Op::Native(_)),
    })
}

/// Whether a `while` loop reads what other work-items may write. If it waits for a lock that another lane
/// of its gang holds, that lane never gets to release it.
pub(crate) fn may_spin(function: &Function) -> bool {
    !spinning_loops(function).is_empty()
}

#[derive(Default)]
struct Totals {
    /// For one work-item, with no SIMD.
    scalar: f64,
    /// For a gang, whatever its width.
    shared: f64,
    /// For one lane of a gang, in operations on whole registers times bytes, by the log of those bytes.
    vector: [f64; 4],
    /// For one lane of a gang, in scalar operations.
    serial: f64,
    /// Accesses at an address of each lane's own.
    gathers: f64,
    /// Accesses that go to a new cache line for each work-item.
    far: f64,
    /// The most bytes for each lane that a loop keeps from one trip to the next.
    carried_bytes: u32,
    /// Operations on vectors of floats, which have long latencies.
    float_work: f64,
    size: usize,
    /// Whether a loop has accesses whose lanes are a long stride apart.
    has_rows: bool,
    /// Whether lanes part ways at an `If`.
    has_branches: bool,
    /// Whether each gang waits for an atomic on one place, as it does to append to a list.
    has_counter: bool,
}

impl Totals {
    /// The choice for one dimension, and its cost for each work-item.
    fn choice(
        &self,
        dimension: usize,
        size: i128,
        machine: Machine,
        forced_width: Option<u32>,
    ) -> (f64, Choice) {
        let busiest = (0..4).max_by(|&x, &y| self.vector[x].total_cmp(&self.vector[y])).unwrap_or(3);
        let lane_bytes = 1 << busiest;
        let lanes = machine.register_bytes / lane_bytes;
        let per_register = self.vector.iter().sum::<f64>() / f64::from(lane_bytes);
        let (registers, why) = self.registers(per_register, lane_bytes, machine);
        let widest = 1 << size.clamp(1, Gang::WIDEST.into()).ilog2();
        let width = (lanes * registers).min(widest);
        let widened =
            self.shared / f64::from(width) + per_register / f64::from(lanes.min(width)) + self.serial;
        let (width, cost, reason) = match forced_width {
            Some(forced) => (forced, widened, "set by TREADLE_GANG_WIDTH".into()),
            None if width > 1 && widened < self.scalar => {
                let reason = if width < lanes * registers { "the launch is no wider" } else { why };
                (width, widened, format!("{lanes} lanes of {lane_bytes} bytes in a register; {reason}"))
            }
            None if width == 1 => (1, self.scalar, "the launch is no wider".into()),
            None => {
                (1, self.scalar, "gathers and serialised operations would cost more than SIMD saves".into())
            }
        };
        (cost + self.far, Choice { gang: Gang::new(width, dimension), lane_bytes, reason })
    }

    /// How many registers each value should fill.
    fn registers(&self, per_register: f64, lane_bytes: u32, machine: Machine) -> (u32, &'static str) {
        let carried = self.carried_bytes.div_ceil(lane_bytes);
        match carried {
            _ if self.size > LARGE_KERNEL => (1, "more would take long to compile"),
            0 if self.has_counter => (8, "eight registers share each turn at its counter"),
            0 if self.has_branches && per_register < 60.0 => {
                (4, "four registers share the tests of its branches")
            }
            0 if self.float_work < 12.0 => (2, "two registers keep up with memory"),
            0 if per_register < 250.0 && self.serial == 0.0 => {
                (4, "four registers overlap its chains of arithmetic")
            }
            0 => (2, "two registers overlap its chains of arithmetic"),
            _ if self.has_rows => (2, "its loop walks along a row in each lane"),
            _ if carried * 4 <= machine.registers => (4, "four registers hide the latency of its loop"),
            _ => (2, "its loop keeps too many values for more than two registers each"),
        }
    }
}

struct Estimate<'a> {
    function: &'a Function,
    shapes: Shapes,
    /// For the result of a load, how many others are read with it.
    companions: SecondaryMap<Value, u32>,
    uses: SecondaryMap<Value, u32>,
    totals: Totals,
    /// Whether lanes may have left the loop around the current point.
    has_idle_lanes: bool,
}

impl Estimate<'_> {
    /// The region runs `runs` times for a work-item, and `gang_runs` times for its gang.
    fn region(&mut self, region: Region, runs: f64, gang_runs: f64) {
        if self.function[region].is_cold && region != self.function.body {
            return;
        }
        for &inst in &self.function[region].insts {
            self.inst(inst, runs, gang_runs);
        }
    }

    fn inst(&mut self, inst: Inst, runs: f64, gang_runs: f64) {
        let function = self.function;
        let data = &function[inst];
        self.totals.size += 1;
        self.totals.scalar += runs * scalar_work(function, inst);
        let diverges = !data.args[..data.op.control_args()].iter().all(|&arg| self.shapes.is_uniform(arg));
        match data.op {
            Op::If(then, otherwise) => {
                self.totals.scalar += if diverges { runs * MISPREDICTION } else { 0.0 };
                self.totals.shared += gang_runs * 2.0;
                self.totals.has_branches |= diverges;
                let is_batch = matches!(function.producer(data.args[0]), Some((Op::All, _)));
                let share = if is_batch { 1.0 } else { arm_share(function, otherwise) };
                for arm in [then, otherwise] {
                    self.region(arm, runs * share, gang_runs * if diverges { 1.0 } else { share });
                }
            }
            Op::Block(body) => self.region(body, runs, gang_runs),
            Op::Loop(body) | Op::For(body) => {
                let trips = likely_trips(function, inst);
                let varying = function[body].params.iter().filter(|&&param| self.shapes.is_varying(param));
                let carried = varying.map(|&param| function.scalar(param).bytes()).sum();
                let idle = match (self.shapes.loses_lanes(body), carried) {
                    (true, 0) => IDLE_SEARCH_FACTOR,
                    (loses_lanes, _) if loses_lanes || diverges => IDLE_LANE_FACTOR,
                    _ => 1.0,
                };
                self.totals.carried_bytes = self.totals.carried_bytes.max(carried);
                let outer = std::mem::replace(&mut self.has_idle_lanes, idle > 1.0);
                self.region(body, (runs * trips).min(1e30), (gang_runs * trips * idle).min(1e30));
                self.has_idle_lanes = outer;
            }
            Op::Get(_) => self.totals.carried_bytes += function.scalar(data.results[0]).bytes(),
            Op::Load => {
                let share = 1.0 / f64::from(1 + self.companions[data.results[0]]);
                self.access(data.args[1], data.results[0], runs * share, gang_runs * share)
            }
            Op::Store => self.access(data.args[1], data.args[2], runs, gang_runs),
            Op::Atomic(_) if !self.shapes.is_uniform(data.args[1]) => self.totals.serial += runs * 5.0,
            Op::Atomic(_) if self.uses[data.results[0]] > 0 => self.totals.has_counter = true,
            Op::Call(_) if data.results.first().is_some_and(|&it| self.shapes.is_uniform(it)) => {
                self.totals.shared += gang_runs * work(data.op)
            }
            Op::Call(_) | Op::Print(_) => self.totals.serial += runs * (work(data.op) + 2.0),
            op => match data.results.first().filter(|&&result| self.shapes.is_varying(result)) {
                Some(&result) => self.arithmetic(op, &data.args, result, gang_runs),
                None => self.totals.shared += gang_runs * work(op),
            },
        }
    }

    fn arithmetic(&mut self, op: Op, args: &[Value], result: Value, gang_runs: f64) {
        let function = self.function;
        let sized = if let Op::Compare(_) = op { args[0] } else { result };
        let scalar = function.scalar(sized);
        let divides = matches!(op, Op::Binary(Binary::FloorDiv | Binary::Mod))
            && function.as_constant(args[1]).is_none();
        match scalar {
            Scalar::Bool => self.totals.shared += gang_runs * 2.0,
            // It goes through floats and back, which leaves nothing to pay for idle lanes with.
            Scalar::I64 | Scalar::U64 | Scalar::I32 | Scalar::U32 if divides && self.has_idle_lanes => {
                self.totals.serial += gang_runs * work(op)
            }
            _ => self.vector(scalar, gang_runs * work(op)),
        }
        self.totals.float_work += if scalar.is_float() { gang_runs } else { 0.0 };
    }

    fn vector(&mut self, scalar: Scalar, count: f64) {
        self.totals.vector[scalar.bytes().ilog2() as usize] += count * f64::from(scalar.bytes());
    }

    fn access(&mut self, offset: Value, value: Value, runs: f64, gang_runs: f64) {
        let scalar = self.function.scalar(value);
        let bytes = i64::from(scalar.bytes());
        match self.shapes.of(offset) {
            Shape::Uniform | Shape::Affine { stride: Some(0), .. } => self.totals.shared += gang_runs,
            Shape::Affine { stride: Some(stride), .. } if stride == bytes => self.vector(scalar, gang_runs),
            Shape::Affine { stride: Some(stride), .. } if is_shuffled(stride, bytes) => {
                self.vector(scalar, gang_runs * 2.0 * (stride / bytes).abs() as f64);
            }
            Shape::Affine { stride, .. } => {
                self.totals.serial += gang_runs * 1.5;
                self.totals.has_rows |= gang_runs > 1.0;
                self.totals.far += if stride.is_none() { runs * 2.0 } else { 0.0 };
            }
            Shape::Varying => {
                self.totals.serial += gang_runs * 2.0;
                self.totals.gathers += gang_runs;
            }
        }
    }
}
