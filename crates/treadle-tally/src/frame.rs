//! Frames: functions that own counters, and add them to the launch's totals when they end.
//!
//! Counter `n` has two totals: its steps, and the sum over warps of the most steps of any one work-item. That
//! greatest number so far is the warp's *peak*. Whoever raises a peak adds the rise to the total.

use treadle_ir::{
    Ambient, Atomic, Binary, Compare, Constant, Contents, FuncId, Function, Inlining, LoopBounds, Module, Op,
    Region, Scalar, Scope, Span, Value, Values,
};
use treadle_opt::Builder;

use crate::Options;
use crate::lines::start;

/// Up to this many counters have constant offsets, which lets them stay in registers.
const MOST_UNROLLED: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// A routine, or a rare path of one.
    Serial,
    Kernel,
    /// A routine's parallel loop of this rank. If it has lanes, it also takes a vector of peaks and its sizes.
    Sweep(usize),
    /// A parallel loop or a rare path inside a work-item.
    Inner,
}

impl Role {
    pub(crate) fn has_lanes(self, options: Options) -> bool {
        options.counts_lanes && matches!(self, Self::Kernel | Self::Sweep(_))
    }
}

pub(crate) struct Frame {
    pub(crate) role: Role,
    /// The number in the launch of its first counter, which counts how often it has ended.
    pub(crate) first: usize,
    pub(crate) count: usize,
    /// The first of the launch's words for the totals, which those for the peaks follow.
    pub(crate) word: u32,
    /// That of the kernel.
    pub(crate) rank: usize,
    pub(crate) options: Options,
}

/// The frame around `original`, or around its `copy` that takes counters.
pub(crate) fn wrap(module: &mut Module, original: FuncId, copy: Option<FuncId>, frame: &Frame) -> Function {
    let model = module.functions[original].clone();
    let (mut builder, mut args) = Builder::with_params(&model);
    builder.span = start(&model).unwrap_or_default();
    let peaks = frame.role.has_lanes(frame.options).then(|| frame.peaks(&mut builder, &args));

    let private = Op::Private { item_bytes: 8, count: frame.count as u32 };
    let counters = builder.emit(private, &[], &[Scalar::Ptr.into()])[0];
    frame.each(&mut builder, |builder, offset| {
        let is_first = builder.compare_with(Compare::Eq, offset, 0);
        let steps = builder.cast(is_first, Scalar::I64);
        builder.store(counters, offset, steps);
    });
    // Other calls of the function are to stay as they are.
    let mut inner = copy.map_or(model.clone(), |copy| module.functions[copy].clone());
    inner.inlining = Inlining::Always;
    args.extend(copy.map(|_| counters));
    let results = builder.emit(Op::Call(module.functions.push(inner)), &args, &model.results);
    frame.each(&mut builder, |builder, offset| {
        let steps = builder.load(counters, offset, Scalar::I64);
        let has_run = builder.compare_with(Compare::Ne, steps, 0);
        builder.when(has_run, |builder| frame.report(builder, offset, steps, peaks));
    });
    builder.leave(builder.function.body, &results);
    builder.finish()
}

/// Appends the operands that a sweep of these sizes takes for its lanes.
pub(crate) fn allocate_peaks(
    function: &mut Function,
    region: Region,
    sizes: &[Value],
    counters: usize,
    span: Span,
) -> Values {
    let [zero, one, four, warp, counters] = [0, 1, 4, Scope::WARP_SIZE, counters as i64]
        .map(|it| function.constant(Constant::int(Scalar::I64, it.into())));
    let mut apply =
        |op, x, y| function.append(region, Op::Binary(op), &[x, y], &[Scalar::I64.into()], span)[0];
    let items = sizes.iter().fold(one, |items, &size| {
        let size = apply(Binary::Max, size, zero);
        apply(Binary::Mul, items, size)
    });
    let whole = apply(Binary::FloorDiv, items, warp);
    let warps = apply(Binary::Add, whole, one);
    let length = apply(Binary::Mul, warps, counters);
    let allocate = Op::Allocate { item_bytes: 4, contents: Contents::Zeros };
    let buffer = function.append(region, allocate, &[length], &[Scalar::Ptr.into()], span)[0];
    [buffer, zero, length, four].iter().chain(sizes).copied().collect()
}

impl Frame {
    /// Emits `emit` for the offset of each counter.
    fn each(&self, builder: &mut Builder, mut emit: impl FnMut(&mut Builder, Value)) {
        if self.count <= MOST_UNROLLED {
            for offset in (0..).step_by(8).take(self.count) {
                let offset = builder.int(offset);
                emit(builder, offset);
            }
            return;
        }
        let range = [0, 8 * self.count as i64, 8].map(|bound| builder.int(bound));
        builder.count(&range, LoopBounds { is_short: true, ..LoopBounds::default() }, |builder, offset| {
            emit(builder, offset[0]);
            Values::new()
        });
    }

    /// The buffer and the offset of this warp's peaks. The frame has these `params` so far.
    fn peaks(&self, builder: &mut Builder, params: &[Value]) -> [Value; 2] {
        let warp_of = |builder: &mut Builder, item| {
            builder.binary_with(Binary::Shr, item, Scope::WARP_SIZE.ilog2().into())
        };
        let (buffer, start, warp);
        if let Role::Sweep(rank) = self.role {
            buffer = builder.param(Scalar::Ptr);
            let rest = Vec::from_iter((0..3 + rank).map(|_| builder.param(Scalar::I64)));
            let item = builder.position(&params[..rank], &rest[3..]);
            (start, warp) = (rest[0], warp_of(builder, item));
        } else if self.options.has_groups {
            let [local_ids, sizes, group_ids, counts] =
                [Ambient::LocalId, Ambient::LocalSize, Ambient::GroupId, Ambient::GroupCount]
                    .map(|kind| builder.ambients(kind, self.rank));
            let (item, group) = (builder.position(&local_ids, &sizes), builder.position(&group_ids, &counts));
            let last: Values = sizes.iter().map(|&size| builder.binary_with(Binary::Sub, size, 1)).collect();
            let last = builder.position(&last, &sizes);
            let [own, last] = [item, last].map(|item| warp_of(builder, item));
            let warps = builder.binary_with(Binary::Add, last, 1);
            (buffer, start) = (self.buffer(builder, 3), builder.int(0));
            warp = builder.position(&[group, own], &[warps, warps]);
        } else {
            let [ids, sizes] = [Ambient::Id, Ambient::Size].map(|kind| builder.ambients(kind, self.rank));
            let item = builder.position(&ids, &sizes);
            (buffer, start, warp) = (self.buffer(builder, 3), builder.int(0), warp_of(builder, item));
        }
        let offset = builder.binary_with(Binary::Mul, warp, 4 * self.count as i128);
        [buffer, builder.binary(Binary::Add, start, offset)]
    }

    /// Adds the `steps` of the counter at `offset` to its totals.
    fn report(&self, builder: &mut Builder, offset: Value, steps: Value, peaks: Option<[Value; 2]>) {
        let doubled = builder.binary_with(Binary::Mul, offset, 2);
        let total = builder.binary_with(Binary::Add, doubled, 16 * self.first as i128);
        self.add(builder, total, steps);
        let Some([buffer, row]) = peaks else { return };
        let halved = builder.binary_with(Binary::Shr, offset, 1);
        let (place, steps) = (
            builder.binary(Binary::Add, row, halved),
            builder.binary_with(Binary::Min, steps, u32::MAX.into()),
        );
        let narrow = builder.cast(steps, Scalar::U32);
        let peak = atomic(builder, Atomic::Max, buffer, place, narrow);
        let peak = builder.cast(peak, Scalar::I64);
        let rise = builder.binary(Binary::Sub, steps, peak);
        let has_risen = builder.compare_with(Compare::Gt, rise, 0);
        builder.when(has_risen, |builder| {
            let total = builder.binary_with(Binary::Add, total, 8);
            self.add(builder, total, rise);
        });
    }

    /// Adds to the total at `offset`.
    fn add(&self, builder: &mut Builder, offset: Value, amount: Value) {
        let totals = self.buffer(builder, 0);
        if self.options.has_wide_atomics {
            atomic(builder, Atomic::Add, totals, offset, amount);
            return;
        }
        let high = builder.binary_with(Binary::Shr, amount, 32);
        let [low, high] = [amount, high].map(|half| builder.cast(half, Scalar::U32));
        let old = atomic(builder, Atomic::Add, totals, offset, low);
        let new = builder.binary(Binary::Add, old, low);
        let wraps = builder.compare(Compare::Lt, new, old);
        let carry = builder.cast(wraps, Scalar::U32);
        let high = builder.binary(Binary::Add, high, carry);
        let is_large = builder.compare_with(Compare::Ne, high, 0);
        builder.when(is_large, |builder| {
            let offset = builder.binary_with(Binary::Add, offset, 4);
            atomic(builder, Atomic::Add, totals, offset, high);
        });
    }

    /// The launch's buffer that is this many words after that of the totals.
    fn buffer(&self, builder: &mut Builder, distance: u32) -> Value {
        builder.word(self.word + distance, Scalar::Ptr)
    }
}

fn atomic(builder: &mut Builder, op: Atomic, buffer: Value, offset: Value, operand: Value) -> Value {
    builder.emit(Op::Atomic(op), &[buffer, offset, operand], &[builder.ty(operand)])[0]
}
