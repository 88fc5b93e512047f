//! As much of a trip as tells whether it is active. Branches become conditions, since gangs would mispredict them.

use treadle_ir::{Binary, Exit, Inst, Op, Region, Scalar, Value, Values};
use treadle_opt::{Builder, Copier};

use super::Sieve;
use crate::loops::trip::Trip;

impl Sieve {
    pub(in crate::loops) fn is_active(
        &self,
        trip: &Trip<'_>,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        params: &[Value],
    ) -> Value {
        copier.bind(builder, &trip.function[trip.body].params, params);
        let [is_active, always] = [0, 1].map(|truth| builder.number(Scalar::Bool, truth));
        let mut probe = Probe { sieve: self, trip, copier, builder, is_active, arrivals: Vec::new() };
        probe.region(trip.body, always);
        probe.is_active
    }
}

struct Probe<'a, 'c> {
    sieve: &'a Sieve,
    trip: &'a Trip<'a>,
    copier: &'a mut Copier<'c>,
    builder: &'a mut Builder,
    is_active: Value,
    /// Where each path so far has gone, if not to a region that is finished.
    arrivals: Vec<Arrival>,
}

struct Arrival {
    target: Region,
    condition: Value,
    values: Values,
}

impl Probe<'_, '_> {
    /// `gets_here` is the condition on which the trip runs the region.
    fn region(&mut self, region: Region, mut gets_here: Value) {
        let data = &self.trip.function[region];
        let is_active = self.sieve.active_arms.contains(region)
            || data.insts.iter().any(|&inst| {
                gets_here = self.inst(inst, gets_here);
                self.sieve.active_after.contains(inst)
            });
        if is_active {
            self.is_active = self.builder.binary(Binary::Or, self.is_active, gets_here);
        }
        let (target, values) = match &data.exit {
            Exit::Leave(target, values) if !is_active => (*target, &values[..]),
            _ => (self.trip.body, &[][..]),
        };
        let values = values.iter().map(|&value| self.copier.value(self.builder, value)).collect();
        self.arrivals.push(Arrival { target, condition: gets_here, values });
    }

    /// Gives the condition on which the trip gets past it.
    fn inst(&mut self, inst: Inst, gets_here: Value) -> Value {
        let (data, builder) = (&self.trip.function[inst], &mut *self.builder);
        let (types, args) = (self.trip.function.types(&data.results), self.copier.args(builder, inst));
        let results = match data.op {
            Op::If(..) | Op::Block(_) => return self.join(inst, args.first().copied(), gets_here),
            _ if self.sieve.skipped.contains(inst) => builder.placeholders(&types),
            _ if let Some(results) = self.trip.assumed(self.copier, builder, inst) => results,
            op if op.is_pure() || self.sieve.harmless.contains(inst) => builder.emit(op, &args, &types),
            op => builder.choose(
                gets_here,
                &types,
                |builder| builder.emit(op, &args, &types),
                |builder| builder.placeholders(&types),
            ),
        };
        self.copier.bind(builder, &data.results, &results);
        gets_here
    }

    fn join(&mut self, inst: Inst, condition: Option<Value>, gets_here: Value) -> Value {
        let (data, earlier) = (&self.trip.function[inst], self.arrivals.len());
        let regions = data.op.regions();
        for (side, &region) in regions.iter().enumerate() {
            let is_taken = condition.map(|holds| if side == 0 { holds } else { self.builder.not(holds) });
            let runs = is_taken.map_or(gets_here, |it| self.builder.binary(Binary::And, gets_here, it));
            self.region(region, runs);
        }
        let arrivals: Vec<_> = self.arrivals.extract_if(.., |it| regions.contains(&it.target)).collect();
        let builder = &mut *self.builder;
        let merge = |x: Arrival, y: Arrival| Arrival {
            values: x
                .values
                .iter()
                .zip(y.values)
                .map(|(&x, other)| builder.select(y.condition, other, x))
                .collect(),
            condition: builder.binary(Binary::Or, x.condition, y.condition),
            ..x
        };
        let all = arrivals.into_iter().reduce(merge);
        let Some(Arrival { condition, values, .. }) = all else {
            return self.builder.number(Scalar::Bool, 0);
        };
        self.copier.bind(self.builder, &data.results, &values);
        if self.arrivals.len() == earlier { gets_here } else { condition }
    }
}
