//! What a work-item knows of its place in the launch, and of the barriers that it has passed.

use treadle_ir::{Ambient, Binary, Compare, LocalId, Op, Scalar, Scope, Unary, Value, Values};
use treadle_opt::Builder;

use super::Pass;
use crate::stamp::{Cast, Field, Format};
use crate::subject::{Features, Source};

/// Each is an `I64` of private memory, until it is made a plain value.
#[derive(Clone, Copy)]
enum Variable {
    /// The time at which the work-item left its last barrier of any kind.
    Time,
    /// The same for its last barrier of the group or the grid, and for that of the grid.
    GroupTime,
    GridTime,
    Fences,
    Iteration,
    Evidence,
}

const VARIABLES: [Variable; 6] = [
    Variable::Time,
    Variable::GroupTime,
    Variable::GridTime,
    Variable::Fences,
    Variable::Iteration,
    Variable::Evidence,
];

pub(super) struct Clock {
    format: Format,
    features: Features,
    is_loop: bool,
    rank: u8,
    origin_word: u32,
    counter_word: u32,
    warp_clock: Option<LocalId>,
    variables: Value,
}

impl Clock {
    pub(super) fn new(builder: &mut Builder, pass: &Pass<'_>, is_called: bool) -> Self {
        let variables = Op::Private { item_bytes: 8, count: VARIABLES.len() as u32 };
        let clock = Self {
            format: pass.scheme.format,
            features: pass.subject.features,
            is_loop: matches!(pass.subject.source, Source::Loop { .. }),
            rank: pass.subject.kernel.rank as u8,
            origin_word: pass.origin_word,
            counter_word: pass.counter_word,
            warp_clock: pass.warp_clock,
            variables: builder.emit(variables, &[], &[Scalar::Ptr.into()])[0],
        };
        let (body, zero) = (builder.function.body, builder.int(0));
        for variable in VARIABLES {
            let initial = if is_called { builder.function.add_param(body, Scalar::I64) } else { zero };
            clock.set(builder, variable, initial);
        }
        if let Some(latest) = clock.latest(builder).filter(|_| !is_called) {
            builder.store(latest, zero, zero);
        }
        clock
    }

    fn get(&self, builder: &mut Builder, variable: Variable) -> Value {
        let offset = builder.int(8 * variable as i64);
        builder.load(self.variables, offset, Scalar::I64)
    }

    fn set(&self, builder: &mut Builder, variable: Variable, value: Value) {
        let offset = builder.int(8 * variable as i64);
        builder.store(self.variables, offset, value);
    }

    fn latest(&self, builder: &mut Builder) -> Option<Value> {
        self.warp_clock.map(|id| builder.local(id))
    }

    /// What a called function takes.
    pub(super) fn readings(&self, builder: &mut Builder) -> [Value; VARIABLES.len()] {
        VARIABLES.map(|variable| self.get(builder, variable))
    }

    /// When the work-item left its last barrier, and its last of the whole group.
    pub(super) fn times(&self, builder: &mut Builder) -> [Value; 2] {
        [Variable::Time, Variable::GroupTime].map(|variable| self.get(builder, variable))
    }

    pub(super) fn start_iteration(&self, builder: &mut Builder, index: Value) {
        self.set(builder, Variable::Iteration, index);
    }

    /// Keeps `rival`, unless that is zero or there is other evidence.
    pub(super) fn accuse(&self, builder: &mut Builder, rival: Value, site: u64) {
        let (old, site) = (self.get(builder, Variable::Evidence), builder.int(site as i64));
        let new = with_field(builder, rival, self.format.accuser, site);
        let kept = builder.binary(Binary::Max, old, new);
        self.set(builder, Variable::Evidence, kept);
    }

    /// Whether there is evidence, and what it is.
    pub(super) fn evidence(&self, builder: &mut Builder) -> [Value; 2] {
        let (evidence, origin) = (self.get(builder, Variable::Evidence), self.origin(builder));
        [builder.compare(Compare::Ge, evidence, origin), evidence]
    }

    pub(super) fn count_fence(&self, builder: &mut Builder) {
        let count = self.get(builder, Variable::Fences);
        let count = builder.binary_with(Binary::Add, count, 1);
        let count = builder.binary_with(Binary::Min, count, self.format.fences.largest().into());
        self.set(builder, Variable::Fences, count);
    }

    /// All that pass a barrier together leave it at one time, which is later than any that they have had.
    pub(super) fn pass_barrier(
        &self,
        builder: &mut Builder,
        scope: Scope,
        barrier: impl Fn(&mut Builder) -> Values,
    ) -> Values {
        let (latest, start) = (self.latest(builder), builder.int(0));
        // On the CPU a whole group moves in step, so all read this before any of them goes on.
        let mut time = match latest {
            Some(latest) => builder.load(latest, start, Scalar::I64),
            None => self.get(builder, Variable::Time),
        };
        if scope == Scope::Grid {
            let counter = builder.word(self.counter_word, Scalar::Ptr);
            let highest = builder.load(counter, start, Scalar::I64);
            let highest = builder.binary(Binary::Max, highest, time);
            builder.store(counter, start, highest);
            barrier(builder);
            time = builder.load(counter, start, Scalar::I64);
        }
        let results = barrier(builder);
        let time = builder.binary_with(Binary::Add, time, 1);
        latest.inspect(|&latest| builder.store(latest, start, time));
        let advanced = match scope {
            Scope::Warp => 1,
            Scope::Group => 2,
            Scope::Grid => 3,
        };
        VARIABLES[..advanced].iter().for_each(|&variable| self.set(builder, variable, time));
        results
    }

    /// The thread that an iteration is taken to run on. Any two that are a fixed distance apart often differ.
    pub(super) fn thread(&self, builder: &mut Builder) -> Option<Value> {
        let Cast::Threads(threads) = self.format.cast else { return None };
        let number = self.linear(builder, Ambient::Id, Ambient::Size);
        let round = builder.binary_with(Binary::FloorDiv, number, threads as i128);
        let turn = builder.unary(Unary::CountOnes, round);
        let turned = builder.binary(Binary::Add, number, turn);
        Some(builder.binary_with(Binary::Mod, turned, threads as i128))
    }

    fn linear(&self, builder: &mut Builder, id: fn(u8) -> Ambient, size: fn(u8) -> Ambient) -> Value {
        let [ids, sizes]: [Values; 2] = [id, size].map(|kind| builder.ambients(kind, self.rank.into()));
        builder.position(&ids, &sizes)
    }

    pub(super) fn group(&self, builder: &mut Builder) -> Value {
        match self.format.cast {
            Cast::Groups(_) => self.linear(builder, Ambient::GroupId, Ambient::GroupCount),
            Cast::Batches => self.linear(builder, Ambient::Id, Ambient::Size),
            Cast::Items | Cast::Threads(_) => self.thread(builder).unwrap_or_else(|| builder.int(0)),
        }
    }

    fn member(&self, builder: &mut Builder) -> Value {
        let number = match self.format.cast {
            Cast::Groups(_) => return self.linear(builder, Ambient::LocalId, Ambient::LocalSize),
            _ if self.is_loop => self.get(builder, Variable::Iteration),
            _ => self.linear(builder, Ambient::Id, Ambient::Size),
        };
        builder.binary_with(Binary::And, number, self.format.member.largest().into())
    }

    /// The least stamp of the launch.
    fn origin(&self, builder: &mut Builder) -> Value {
        let word = builder.word(self.origin_word, Scalar::F64);
        builder.bitcast(word, Scalar::I64)
    }

    /// The least stamp of the group.
    fn group_start(&self, builder: &mut Builder) -> Value {
        let (origin, group) = (self.origin(builder), self.group(builder));
        let group = builder.binary_with(Binary::And, group, self.format.group.largest().into());
        with_field(builder, origin, self.format.group, group)
    }

    /// `base` at a time. Times too late for a stamp are all alike, and all count as ordered.
    fn horizon(&self, builder: &mut Builder, base: Value, variable: Variable) -> Value {
        let time = self.get(builder, variable);
        let time = builder.binary_with(Binary::Min, time, (self.format.time.largest() + 1).into());
        with_field(builder, base, self.format.time, time)
    }

    pub(super) fn stamp(&self, builder: &mut Builder, site: u64) -> Value {
        let (start, time) = (self.group_start(builder), self.get(builder, Variable::Time));
        let time = builder.binary_with(Binary::Min, time, self.format.time.largest().into());
        let (fences, member) = (self.get(builder, Variable::Fences), self.member(builder));
        let stamp = builder.binary_with(Binary::Add, start, site.into());
        [(self.format.time, time), (self.format.fences, fences), (self.format.member, member)]
            .into_iter()
            .fold(stamp, |stamp, (field, number)| with_field(builder, stamp, field, number))
    }

    fn agrees(&self, builder: &mut Builder, stamp: Value, mask: u64) -> Value {
        let own = self.stamp(builder, 0);
        let [own, other] = [own, stamp].map(|it| builder.binary_with(Binary::And, it, (mask as i64).into()));
        builder.compare(Compare::Eq, own, other)
    }

    pub(super) fn is_own(&self, builder: &mut Builder, stamp: Value) -> Value {
        self.agrees(builder, stamp, self.format.owner_mask())
    }

    pub(super) fn is_of_group(&self, builder: &mut Builder, stamp: Value) -> Value {
        let start = self.group_start(builder);
        let group = builder.binary_with(Binary::And, stamp, (self.format.group_mask() as i64).into());
        builder.compare(Compare::Eq, group, start)
    }

    /// Whether a stamp is anything but another member's at this very time. It is one test of the bits that differ.
    fn is_apart(&self, builder: &mut Builder, stamp: Value) -> Value {
        let (own, time) = (self.stamp(builder, 0), self.get(builder, Variable::Time));
        let is_too_late = builder.compare_with(Compare::Gt, time, self.format.time.largest().into());
        let [none, members] = [0, self.format.member.mask() as i64].map(|number| builder.int(number));
        let (width, difference) =
            (builder.select(is_too_late, none, members), builder.binary(Binary::Xor, stamp, own));
        let distance = builder.binary_with(Binary::Sub, difference, 1 << self.format.member.shift);
        let meets = builder.is_within(distance, width);
        builder.not(meets)
    }

    /// Whether the access is this work-item's, or one of its group's that a barrier has ordered.
    pub(super) fn is_ordered_in_group(&self, builder: &mut Builder, stamp: Value) -> Value {
        if self.features.has_barriers && !self.features.has_warp_barriers {
            let (is_of_group, is_apart) = (self.is_of_group(builder, stamp), self.is_apart(builder, stamp));
            return builder.binary(Binary::And, is_of_group, is_apart);
        }
        let (mut is_ordered, start) = (self.is_own(builder, stamp), self.group_start(builder));
        let mut order = |builder: &mut Builder, is_within: Value, variable| {
            let horizon = self.horizon(builder, start, variable);
            let is_earlier = builder.compare(Compare::Lt, stamp, horizon);
            let both = builder.binary(Binary::And, is_within, is_earlier);
            is_ordered = builder.binary(Binary::Or, is_ordered, both);
        };
        if self.features.has_warp_barriers {
            let is_within = builder.compare(Compare::Ge, stamp, start);
            order(builder, is_within, Variable::GroupTime);
            let is_within = self.agrees(builder, stamp, self.format.warp_mask());
            order(builder, is_within, Variable::Time);
        }
        is_ordered
    }

    /// Whether a stamp is of no concern, or of an access that comes before the present one without atomics.
    pub(super) fn is_ordered(&self, builder: &mut Builder, stamp: Value, is_local: bool) -> Value {
        if is_local && !self.features.has_warp_barriers {
            return self.is_apart(builder, stamp);
        }
        let mut is_past = if is_local {
            let is_of_group = self.is_of_group(builder, stamp);
            builder.not(is_of_group)
        } else {
            let origin = self.origin(builder);
            builder.compare(Compare::Lt, stamp, origin)
        };
        if self.features.has_grid_barriers && !is_local {
            let zero = builder.int(0);
            let horizon = self.horizon(builder, zero, Variable::GridTime);
            let time = builder.binary_with(Binary::And, stamp, self.format.time.mask().into());
            let is_earlier = builder.compare(Compare::Lt, time, horizon);
            is_past = builder.binary(Binary::Or, is_past, is_earlier);
        }
        let is_ordered = self.is_ordered_in_group(builder, stamp);
        builder.binary(Binary::Or, is_past, is_ordered)
    }
}

fn with_field(builder: &mut Builder, stamp: Value, field: Field, number: Value) -> Value {
    let shifted = builder.binary_with(Binary::Shl, number, field.shift.into());
    builder.binary(Binary::Add, stamp, shifted)
}
