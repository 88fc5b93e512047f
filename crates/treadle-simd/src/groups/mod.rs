//! Work-groups. A group runs on one thread, as scalar control flow around *segments*: the stretches of
//! code between barriers, each of which sweeps the whole group in gangs.

mod bind;
mod collectives;
mod cut;
mod extent;
mod segment;
mod spine;
mod strided;
mod tails;
mod unstride;
mod warps;

pub use bind::{Bound, GroupShape, bind_device_groups, bind_groups};
pub use strided::has_strided_loop;
use treadle_ir::{Ambient, Binary, Function, Inlining, Op, Scalar, Scope, Value};
use treadle_opt::ranges::Interval;
use treadle_opt::{Builder, Specialization, lower_some_loops, specialize};
pub use unstride::Unstrided;

use self::spine::Spine;
use crate::choose::{choose, may_spin};
use crate::private::{Owners, place_private};
use crate::shapes::{Shape, Shapes};
use crate::widen::{Sweep, widen};
use crate::{Context, Gang, Vectorized};

/// A segment of at most this many instructions is inlined.
const SMALL_SEGMENT: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// Dimensions that the launch lacks have one work-item.
    pub sizes: [i64; 3],
}

impl Group {
    pub fn items(self) -> i64 {
        self.sizes.iter().product()
    }

    pub fn warps(self) -> u64 {
        (self.items() as u64).div_ceil(Scope::WARP_SIZE as u64)
    }

    /// The work-item's number in its group, counting along `fastest` first.
    pub fn number(self, builder: &mut Builder, fastest: usize) -> Value {
        let order = Gang::new(1, fastest).loop_order(3);
        order.filter(|&dimension| self.sizes[dimension] > 1).fold(builder.int(0), |number, dimension| {
            let outer = builder.binary_with(Binary::Mul, number, self.sizes[dimension].into());
            let id = builder.ambient(Ambient::LocalId(dimension as u8));
            builder.binary(Binary::Add, outer, id)
        })
    }
}

/// Adds the widened segments of `function` to `result`, and gives the code that calls them for a group.
pub(crate) fn cut(
    function: &Function,
    context: Context<'_>,
    group: Group,
    result: &mut Vectorized,
) -> Function {
    let module = &mut result.module;
    let may_be_warps = warps::can_be_gangs(function, context, group);
    let is_kept = |op| may_be_warps && warps::is_between_lanes(op);
    let function = strided::peel(collectives::lower(function, group, is_kept, module), group);
    let function = tails::copy_tails(with_spine(function).0);
    let has_warps = may_be_warps && warps::tells_warps(&function);
    let fastest = match has_warps {
        true => 2,
        false => choose(&function, Context { forced_width: None, ..context }).gang.dimension,
    };
    let (function, spine) = with_spine(function);
    let owners = Owners {
        count: group.items() as u32,
        number: &|builder| group.number(builder, fastest),
        spans_calls: true,
    };
    let function =
        place_private(&function, owners, |inst| spine.is_cut_around(inst), module).unwrap_or(function);

    let (function, spine) = with_spine(function);

    let first = module.functions.next_key();
    let driver = cut::cut(&function, &spine, group, fastest, context.kernel.messages.barrier, module);
    for id in module.functions.keys_from(first) {
        let segment = module.functions[id].clone();
        let mut limits = extent::busy_limits(&segment, context, group);
        let mut choice = choose(&segment, Context { inputs: &within(context, limits), ..context });
        let is_warp = has_warps && warps::tells_warps(&segment);
        match is_warp {
            true => warps::fit(&mut limits, &mut choice),
            false => extent::fit(&mut limits, &mut choice, group, context),
        }
        let inputs = &within(context, limits);
        let segment =
            specialize(&segment, Specialization { inputs, answers: Default::default(), unrolls: false });
        let segment = if is_warp { warps::split_off_lanes(&segment) } else { segment };
        let (mut widened, remarks) =
            widen(&segment, Context { inputs, ..context }, &choice, Sweep::Group(limits), module);
        widened.inlining =
            if segment.size(segment.body) <= SMALL_SEGMENT { Inlining::Always } else { Inlining::Never };
        module.functions[id] = widened;
        result.called.push(id);
        result.remarks.extend(remarks);
        if choice.gang.width > result.widest.gang.width || result.widest.reason.is_empty() {
            result.widest = choice;
        }
    }
    driver
}

/// The function with no `For` on its spine, and that spine.
fn with_spine(mut function: Function) -> (Function, Spine) {
    loop {
        let (spine, mut has_for) = (Spine::new(&function), false);
        function.walk(function.body, &mut |inst| {
            has_for |= spine.contains(inst) && matches!(function[inst].op, Op::For(_))
        });
        if !has_for {
            return (function, spine);
        }
        function = lower_some_loops(&function, &|inst| spine.contains(inst));
    }
}

/// Shapes in which uniform means the same for the whole group.
pub fn shapes_in_group(function: &Function) -> Shapes {
    Shapes::new(function, may_spin(function), |ambient| {
        if let Ambient::LocalId(_) = ambient { Shape::Varying } else { Shape::Uniform }
    })
}

/// The inputs of `context`, for a part of each group.
fn within(context: Context<'_>, limits: [[i64; 2]; 3]) -> impl Fn(Ambient, Scalar) -> Interval {
    move |ambient, scalar| match ambient {
        Ambient::LocalId(dimension) => {
            let [start, end] = limits[usize::from(dimension)];
            Interval::new(start.into(), (end - 1).into())
        }
        _ => (context.inputs)(ambient, scalar),
    }
}
