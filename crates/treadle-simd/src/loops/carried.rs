//! What a loop does with the values that it carries from trip to trip.

use cranelift_entity::EntitySet;
use treadle_ir::{Binary, Compare, Constant, Def, Inst, Op, Unary, Value};
use treadle_opt::{Builder, for_each_flow};

use super::trip::Trip;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carried {
    /// It can be computed from the number of the trip.
    Counter,
    /// Each lane can keep one of its own, to be combined at the end.
    Reduction(Fold),
    /// It changes when the reduction at this position does, as the place of a minimum does.
    Follower(usize),
    /// No trip reads it, so only the last matters.
    Last,
    InTail,
}

/// How a term joins a reduction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fold {
    Binary(Binary),
    /// The term replaces the result so far if it compares so with it. If equal terms can be told apart, the
    /// comparison is strict and the earliest wins.
    Replace {
        op: Compare,
        breaks_ties: bool,
    },
}

impl Fold {
    /// What a lane can start with, if the result is to be combined with `initial`.
    pub(crate) fn seed(self, builder: &mut Builder, initial: Value) -> Value {
        let scalar = builder.ty(initial).scalar;
        match self {
            Self::Binary(Binary::Add | Binary::Xor) => builder.constant(Constant::float(scalar, -0.0), 1),
            Self::Binary(Binary::Mul) => builder.number(scalar, 1),
            _ => initial,
        }
    }
}

/// The values that depend on a carried one, and the instructions that give them.
#[derive(Default)]
pub(super) struct Chain {
    pub(super) values: EntitySet<Value>,
    links: EntitySet<Inst>,
}

impl Trip<'_> {
    /// The kind of each carried value, with its chain if it is a reduction or a follower.
    pub(super) fn classify(&self) -> (Vec<Carried>, Vec<Chain>) {
        let (mut flows, count) = (Vec::new(), self.carried().len());
        for_each_flow(self.function, self.body, &self.nest.leavers, |from, to| flows.push((from, to)));
        let mut chains: Vec<_> = (0..count).map(|position| self.chain(position, &flows)).collect();
        let plain = |&carried: &Value| match self.counters.iter().any(|&(counter, _)| counter == carried) {
            true => Carried::Counter,
            false if self.nest.uses[carried] == 0 => Carried::Last,
            false => Carried::InTail,
        };
        let mut kinds: Vec<_> = self.carried().iter().map(plain).collect();
        for key in 0..count {
            let Some(chain) = chains[key].as_ref().filter(|_| kinds[key] == Carried::InTail) else {
                continue;
            };
            let reached =
                |other: &usize| *other != key && self.next(*other).any(|next| chain.values.contains(next));
            let followers: Vec<usize> = (0..count).filter(reached).collect();
            let is_follower = |&other: &usize| {
                let own = chains[other].as_ref();
                let is_unread =
                    own.is_some_and(|own| own.links.iter().all(|link| self.function[link].op == Op::Select));
                let keeps_place = |at| {
                    self.next(at)
                        .all(|next| own.is_some_and(|own| own.values.contains(next)) == (at == other))
                };
                let pairs = self.next(key).zip(self.next(other));
                let is_alike = |own| {
                    pairs
                        .into_iter()
                        .all(|pair| self.follows(pair, [key, other], [chain, own], &mut Vec::new()))
                };
                is_unread && (0..count).all(keeps_place) && own.is_some_and(is_alike)
            };
            let followed = followers.iter().filter_map(|&other| chains[other].as_ref()).collect::<Vec<_>>();
            if followers.iter().all(is_follower)
                && let Some(fold) = self.reduction(key, chain, &followed, &flows)
            {
                kinds[key] = Carried::Reduction(fold);
                followers.into_iter().for_each(|other| kinds[other] = Carried::Follower(key));
            }
        }
        let kept = |(chain, kind): (&mut Option<Chain>, &Carried)| {
            chain
                .take()
                .filter(|_| matches!(kind, Carried::Reduction(_) | Carried::Follower(_)))
                .unwrap_or_default()
        };
        let chains = chains.iter_mut().zip(&kinds).map(kept).collect();
        (kinds, chains)
    }

    /// `None` if the value decides more than arithmetic: a branch, an address, what is stored.
    fn chain(&self, position: usize, flows: &[(Value, Value)]) -> Option<Chain> {
        let mut chain = Chain::default();
        let mut has_grown = chain.values.insert(self.carried()[position]);
        while std::mem::take(&mut has_grown) {
            for action in &self.actions {
                let data = &self.function[action.inst];
                let count =
                    if data.op.regions().is_empty() { data.args.len() } else { data.op.control_args() };
                if data.args[..count].iter().any(|&arg| chain.values.contains(arg))
                    && chain.links.insert(action.inst)
                {
                    chain.values.insert(*data.results.first().filter(|_| data.op.is_pure())?);
                    has_grown = true;
                }
            }
            for &(from, to) in flows {
                has_grown |= chain.values.contains(from) && chain.values.insert(to);
            }
        }
        Some(chain)
    }

    /// Whether the second of two values is made as the first is, from the second of two carried values.
    fn follows(
        &self,
        pair: (Value, Value),
        positions: [usize; 2],
        chains: [&Chain; 2],
        assumed: &mut Vec<(Value, Value)>,
    ) -> bool {
        let function = self.function;
        if pair == (self.carried()[positions[0]], self.carried()[positions[1]]) || assumed.contains(&pair) {
            return true;
        }
        assumed.push(pair);
        let inst = match (function.def(pair.0), function.def(pair.1)) {
            (Def::Result(first), Def::Result(second))
                if function[first].op == Op::Select && function[second].op == Op::Select =>
            {
                let (keys, others) = (&function[first].args, &function[second].args);
                let mut is_alike = |side: usize| match chains[0].values.contains(keys[side]) {
                    true => self.follows((keys[side], others[side]), positions, chains, assumed),
                    false => !chains.iter().any(|chain| chain.values.contains(others[side])),
                };
                return keys[0] == others[0] && is_alike(1) && is_alike(2);
            }
            (Def::Result(first), Def::Result(second)) if first == second => first,
            (Def::Param(first), Def::Param(second)) if first == second && first != self.body => {
                let mut insts = self.actions.iter().map(|action| action.inst);
                insts.find(|&inst| function[inst].op.regions().contains(&first)).expect("a parameter's loop")
            }
            _ => return false,
        };
        let data = &function[inst];
        let Some(&region) = data.op.regions().first() else { return false };
        let place = |value| {
            let carried = &function[region].params[data.op.index_params()..];
            [&data.results[..], carried]
                .into_iter()
                .find_map(|list| list.iter().position(|&other| other == value))
        };
        let Some((first, second)) = place(pair.0).zip(place(pair.1)) else { return false };
        let leavers = data.op.regions().into_iter().flat_map(|region| &self.nest.leavers[region]);
        let initial = Some(&data.args[data.op.control_args()..]).filter(|initial| !initial.is_empty());
        let mut incoming = leavers.map(|&leaver| function[leaver].exit.values()).chain(initial);
        incoming.all(|values| self.follows((values[first], values[second]), positions, chains, assumed))
    }

    fn reduction(
        &self,
        position: usize,
        chain: &Chain,
        followers: &[&Chain],
        flows: &[(Value, Value)],
    ) -> Option<Fold> {
        let is_following = |value| followers.iter().any(|follower| follower.values.contains(value));
        let is_own = |value| chain.values.contains(value) && !is_following(value);
        let (mut fold, mut replaced) = (None, EntitySet::new());
        for link in chain.links.iter().filter(|&link| is_own(self.function[link].results[0])) {
            if let Some(found) = self.fold_of(link, &is_own, !followers.is_empty())? {
                (*fold.get_or_insert(found) == found).then_some(())?;
                replaced
                    .extend(matches!(found, Fold::Replace { .. }).then(|| self.function[link].results[0]));
            }
        }
        let is_closed = flows.iter().all(|&(from, to)| is_own(from) || !is_own(to) || replaced.contains(to));
        let can_lead = followers.is_empty() || matches!(fold, Some(Fold::Replace { .. }));
        fold.filter(|_| is_closed && can_lead && self.next(position).all(is_own))
    }

    /// What a link of the chain does with a term, if it has one. `None` if it does not belong in a reduction.
    fn fold_of(&self, link: Inst, is_own: &dyn Fn(Value) -> bool, is_followed: bool) -> Option<Option<Fold>> {
        use Binary::*;
        let (function, data) = (self.function, &self.function[link]);
        let is_float = function.scalar(data.results[0]).is_float();
        let may_reorder = !is_float || function[self.body].bounds.may_reorder;
        let in_chain: Vec<bool> = data.args.iter().map(|&arg| is_own(arg)).collect();
        Some(match (data.op, &in_chain[..]) {
            (Op::Binary(op @ (Add | Mul | Min | Max | And | Or | Xor)), [x, y]) if x != y && may_reorder => {
                Some(Fold::Binary(op))
            }
            (Op::Binary(Sub), [true, false]) | (Op::Fma, [false, false, true]) if may_reorder => {
                Some(Fold::Binary(Add))
            }
            (Op::Select, [false, true, true]) => None,
            // Its uses are judged as links too.
            (Op::Compare(_), _) => {
                let is_choice =
                    |inst: Inst| function[inst].op == Op::Select && function[inst].args[0] == data.results[0];
                let choices = self.actions.iter().filter(|action| is_choice(action.inst)).count();
                return (choices == self.nest.uses[data.results[0]] as usize).then_some(None);
            }
            (Op::Select, [true, keeps, other]) if keeps != other => {
                let (so_far, term) =
                    if *keeps { (data.args[1], data.args[2]) } else { (data.args[2], data.args[1]) };
                let op = match function.producer(data.args[0])? {
                    (Op::Compare(op), &[x, y]) if (x, y) == (term, so_far) => op,
                    (Op::Compare(op), &[x, y]) if (y, x) == (term, so_far) => op.swapped(),
                    _ => return None,
                };
                // A NaN that could replace a number would make every order differ. The two zeros are equal terms.
                let op = if *keeps { op.negated() } else { op };
                let is_magnitude = matches!(function.producer(term), Some((Op::Unary(Unary::Abs), _)));
                let is_strict = matches!(op, Compare::Gt | Compare::Lt);
                let breaks_ties = is_followed || !(may_reorder || (is_magnitude && is_strict));
                let is_order = is_strict || (matches!(op, Compare::Ge | Compare::Le) && !breaks_ties);
                (is_order && !(is_float && *keeps)).then_some(Some(Fold::Replace { op, breaks_ties }))?
            }
            _ => return None,
        })
    }
}
