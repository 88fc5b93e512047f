//! Keeps a group together when the only way in which its work-items part is by returning or failing early.
//!
//! Such a work-item goes on to every barrier, and is *idle* in between. That is much cheaper than
//! [`super::rounds`], but it must be able to find the way: no branch or loop around a barrier may depend on
//! what it has skipped.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Ambient, Exit, Function, Inst, Op, Region, Scalar, Value, Values};
use treadle_opt::{Builder, Copier, Rule, Stretch, keep};

use super::IS_IDLE;

/// `None` if the kernel is not of that kind. The whole group must get to the operations that it `waits` at.
pub(super) fn lower(function: &Function, waits: &dyn Fn(Op) -> bool, can_fail: bool) -> Option<Function> {
    let (tails, shared, of_launch, stretches) = Default::default();
    let mut survey =
        Survey { function, waits, can_fail, has_waited: false, tails, shared, of_launch, stretches };
    survey.region(function.body, true)?;

    let (mut builder, mut copier) = (Builder::new(function), Copier::new(function));
    let mut rule = Idle { survey, uses: function.use_counts(), copied: EntitySet::new(), guard: None };
    copier.copy_all(&mut builder, &mut rule, &function[function.body].insts);
    builder.leave(builder.function.body, &[]);
    Some(builder.finish())
}

struct Survey<'a> {
    function: &'a Function,
    waits: &'a dyn Fn(Op) -> bool,
    can_fail: bool,
    has_waited: bool,
    /// The regions whose end is that of the kernel.
    tails: EntitySet<Region>,
    /// The values that the whole group computes alike from the launch alone.
    shared: EntitySet<Value>,
    /// Those that come from the launch and the work-item's indices, and so from no other work-item.
    of_launch: EntitySet<Value>,
    /// The instructions between two that wait, by the first of them.
    stretches: SecondaryMap<Inst, &'a [Inst]>,
}

impl<'a> Survey<'a> {
    fn has_wait(&self, inst: Inst) -> bool {
        let op = self.function[inst].op;
        (self.waits)(op) || op.regions().into_iter().any(|nested| self.function.contains(nested, &self.waits))
    }

    fn region(&mut self, region: Region, is_tail: bool) -> Option<()> {
        let (function, insts) = (self.function, &self.function[region].insts);
        self.tails.extend(is_tail.then_some(region));
        let Exit::Leave(target, _) = function[region].exit else { return None };
        for part in Vec::from_iter(insts.chunk_by(|&x, &y| !self.has_wait(x) && !self.has_wait(y))) {
            let (first, data) = (part[0], &function[part[0]]);
            if !self.has_wait(first) {
                self.stretches[first] = part;
                part.iter().try_for_each(|&inst| self.skipped(inst, &mut Vec::new()))?;
                continue;
            }
            let control = &data.args[..data.op.control_args()];
            control.iter().all(|&arg| self.is_in(&self.shared, arg)).then_some(())?;
            match data.op {
                Op::Loop(_) => return None,
                Op::For(body) => {
                    // Idling through the rest of a long loop could take far longer than returning.
                    let mut returns = false;
                    function.walk_regions(body, &mut |it| returns |= self.ends(it) && !function[it].is_cold);
                    (!returns || function[body].bounds.is_short).then_some(())?;
                    self.shared.insert(function[body].params[0]);
                    self.of_launch.insert(function[body].params[0]);
                    self.has_waited = true;
                }
                op => self.has_waited |= op.regions().is_empty(),
            }
            let is_last = insts.last() == Some(&first) && self.tails.contains(target);
            let is_tail = is_last && matches!(data.op, Op::Block(_));
            data.op.regions().into_iter().try_for_each(|nested| self.region(nested, is_tail))?;
        }
        Some(())
    }

    /// Looks at an instruction that idle work-items skip. `inside` has the regions that they skip around it.
    fn skipped(&mut self, inst: Inst, inside: &mut Vec<Region>) -> Option<()> {
        let (function, data) = (self.function, &self.function[inst]);
        let all_in = |set, args: &[Value]| args.iter().all(|&arg| self.is_in(set, arg));
        match data.op {
            op if op.is_pure() => {
                let is_shared =
                    all_in(&self.shared, &data.args) && !matches!(op, Op::Ambient(Ambient::LocalId(_)));
                let is_of_launch = all_in(&self.of_launch, &data.args);
                (is_shared || !inside.is_empty() || function.scalar(data.results[0]) != Scalar::Ptr)
                    .then_some(())?;
                self.shared.extend(is_shared.then_some(data.results[0]));
                self.of_launch.extend(is_of_launch.then_some(data.results[0]));
            }
            Op::For(body) if all_in(&self.of_launch, &data.args[..3]) => {
                self.of_launch.insert(function[body].params[0]);
            }
            // What a failed work-item did not write could keep this going for ever.
            Op::For(body) | Op::Loop(body) if self.can_fail && self.has_waited => {
                (function[body].bounds.is_short || function[body].bounds.is_one_pass).then_some(())?;
            }
            _ => {}
        }
        for nested in data.op.regions() {
            inside.push(nested);
            function[nested].insts.iter().try_for_each(|&inst| self.skipped(inst, inside))?;
            let jumps_out =
                matches!(function[nested].exit, Exit::Leave(target, _) if !inside.contains(&target));
            (!jumps_out || self.ends(nested)).then_some(())?;
            inside.pop();
        }
        Some(())
    }

    fn is_in(&self, set: &EntitySet<Value>, value: Value) -> bool {
        set.contains(value) || self.function.as_constant(value).is_some()
    }

    /// Whether the exit of `region` ends the kernel.
    fn ends(&self, region: Region) -> bool {
        matches!(self.function[region].exit, Exit::Leave(target, _) if self.tails.contains(target))
    }
}

struct Idle<'a> {
    survey: Survey<'a>,
    uses: SecondaryMap<Value, u32>,
    /// The instructions that have been copied with their stretch.
    copied: EntitySet<Inst>,
    /// The block around the stretch that is being copied, and what a work-item that turns idle leaves it with.
    guard: Option<(Region, Values)>,
}

impl Rule for Idle<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let source = copier.source;
        match (source[inst].op, self.survey.stretches[inst]) {
            _ if self.guard.is_some() => None,
            (Op::Block(body), _) if self.survey.tails.contains(body) => {
                copier.copy_all(builder, self, &source[body].insts);
                copier.copy_exit(builder, self, body);
                Some(Values::new())
            }
            (_, []) => self.copied.contains(inst).then(Values::new),
            (_, insts) => {
                self.stretch(copier, builder, insts);
                self.copied.extend(insts.iter().copied());
                Some(Values::new())
            }
        }
    }

    fn escape(&mut self, _: &mut Copier<'_>, builder: &mut Builder, _: Region, _: &[Value]) {
        let Some((block, values)) = &self.guard else { return builder.leave(builder.function.body, &[]) };
        let yes = builder.number(Scalar::Bool, 1);
        builder.set(IS_IDLE, yes);
        builder.leave(*block, values);
    }
}

impl Idle<'_> {
    /// Copies instructions, for work-items that are not idle, and binds what later code uses.
    fn stretch(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, insts: &[Inst]) {
        let source = copier.source;
        let (for_all, rest): (Vec<_>, Vec<_>) = insts.iter().partition(|&&inst| {
            matches!(source[inst].op, Op::Private { .. })
                || source[inst].results.first().is_some_and(|&result| self.survey.shared.contains(result))
        });
        copier.copy_all(builder, &mut keep, &for_all);
        let used = Stretch::new(source, &rest, None);
        let results = rest.iter().flat_map(|&inst| &source[inst].results).copied();
        let kept: Values = results.filter(|&result| used.is_outlived_by(result, &self.uses)).collect();
        let types = source.types(&kept);
        let zeros: Values = builder.placeholders(&types);
        let copies = builder.block(&types, |builder, block| {
            let is_idle = builder.get(IS_IDLE, Scalar::Bool);
            builder.when(is_idle, |builder| builder.leave(block, &zeros));
            self.guard = Some((block, zeros.clone()));
            copier.copy_all(builder, self, &rest);
            self.guard = None;
            if !builder.has_ended() {
                let values: Values = kept.iter().map(|&value| copier.value(builder, value)).collect();
                builder.leave(block, &values);
            }
        });
        copier.bind(builder, &kept, &copies);
    }
}
