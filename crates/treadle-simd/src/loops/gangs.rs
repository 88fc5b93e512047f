//! The widened functions that run a loop's gangs, and their calls.

use treadle_ir::{Binary, Compare, FuncId, Inlining, Op, Remark, Scalar, Value, Values};
use treadle_opt::{Builder, Copier};

use super::Plan;
use super::emit::{Loops, whole_gangs};
use crate::Choice;
use crate::widen::{Sweep, Trips, widen};

impl<'a> Loops<'a, '_> {
    /// Runs gangs from the trip that `state` starts with, and gives the state in which they stop.
    pub(super) fn call_gangs(
        &mut self,
        copier: &Copier<'_>,
        builder: &mut Builder,
        plan: &Plan<'a>,
        end: Value,
        state: &[Value],
        buffers: &[Value],
    ) -> Values {
        let Plan { split, lanes, choice, masked, .. } = plan;
        let (variables, before_all) = (split.variables(), builder.int(-1));
        let mut shared: Values = lanes.passed.iter().map(|&value| copier.value(builder, value)).collect();
        shared.extend([state[0]].into_iter().chain(buffers.iter().copied()));
        let mut call = |builder: &mut Builder, choice: &Choice, end: Value, state: &[Value]| {
            let (id, mut args, mut next) = (self.gangs(plan, choice), shared.clone(), Values::from(state));
            args.extend([state[0], end].into_iter().chain(
                variables.iter().map(|position| position.map_or(before_all, |position| state[1 + position])),
            ));
            let results = builder.emit(Op::Call(id), &args, &self.result.module.functions[id].results);
            next[0] = results[0];
            for (position, &result) in variables.iter().zip(&results[1..]) {
                position.inspect(|position| next[1 + position] = result);
            }
            next
        };
        let Some(masked) = masked else { return call(builder, choice, end, state) };
        let (middle, types) =
            (whole_gangs(builder, state[0], end, choice.gang.width), builder.function.types(state));
        let has_whole = builder.compare(Compare::Lt, state[0], middle);
        let state = builder.choose(
            has_whole,
            &types,
            |builder| call(builder, choice, middle, state),
            |_| state.into(),
        );
        let (has_arrived, has_rest) =
            (builder.compare(Compare::Eq, state[0], middle), builder.compare(Compare::Lt, middle, end));
        let goes_on = builder.binary(Binary::And, has_arrived, has_rest);
        builder.choose(goes_on, &types, |builder| call(builder, masked, end, &state), |_| state.clone())
    }

    fn gangs(&mut self, Plan { trip, split, lanes, .. }: &Plan<'a>, choice: &Choice) -> FuncId {
        let form = usize::from(choice.gang.is_masked);
        if let Some(id) = self.gangs[trip.inst][form].expand() {
            return id;
        }
        let scalar = |position: Option<usize>| {
            position.map_or(Scalar::I64, |position| trip.function.scalar(trip.carried()[position]))
        };
        let reductions: Vec<_> = split
            .reductions()
            .into_iter()
            .map(|(fold, group)| (fold, group.into_iter().map(scalar).collect()))
            .collect();
        let sweep =
            Sweep::Trips(Trips { reductions: &reductions, replays: split.replays, gives_up: split.gives_up });
        let (mut function, remarks) = lanes.with_context(trip, |context| {
            widen(&lanes.function, context, choice, sweep, &mut self.result.module)
        });
        function.inlining = Inlining::Always;
        let rest = match split.sieve {
            Some(_) => ", to find the trips that do something",
            None if split.has_tail() => ", but for what each trip needs from the last",
            None => "",
        };
        let text = format!("widened loop, gang width {}{rest}", choice.gang.width);
        self.result.remarks.extend(
            remarks
                .into_iter()
                .chain([Remark { span: trip.function[trip.inst].span, text }])
                .filter(|_| !choice.gang.is_masked),
        );
        if self.result.widest.gang.width < choice.gang.width {
            self.result.widest = choice.clone();
        }
        let id = self.result.module.functions.push(function);
        self.result.called.push(id);
        self.gangs[trip.inst][form] = id.into();
        id
    }
}
