//! Finds something out about every value, following it through branches and round loops.

use cranelift_entity::SecondaryMap;
use treadle_ir::{Constant, Exit, Function, InstData, Region, Value};

/// A property that only grows, from its default.
pub(crate) trait Analysis {
    type Fact: Clone + Default + PartialEq;

    /// That of a constant, or with `None` of a function's parameter or a loop's index.
    fn given(&self, constant: Option<Constant>) -> Self::Fact;

    /// That of the results of an operation with no regions.
    fn computed(&self, inst: &InstData, args: &[Self::Fact]) -> Self::Fact;

    fn union(x: &Self::Fact, y: &Self::Fact) -> Self::Fact;
}

pub(crate) struct Solution<'a, A: Analysis> {
    function: &'a Function,
    analysis: A,
    facts: SecondaryMap<Value, A::Fact>,
    /// The values that leaving each region defines.
    joined: SecondaryMap<Region, &'a [Value]>,
    has_grown: bool,
}

impl<'a, A: Analysis> Solution<'a, A> {
    pub(crate) fn new(function: &'a Function, analysis: A) -> Self {
        let (facts, joined) = (SecondaryMap::new(), SecondaryMap::new());
        let mut solution = Self { function, analysis, facts, joined, has_grown: true };
        solution.add(function.params(), &solution.analysis.given(None));
        while std::mem::take(&mut solution.has_grown) {
            solution.region(function.body);
        }
        solution
    }

    pub(crate) fn function(&self) -> &Function {
        self.function
    }

    pub(crate) fn of(&self, value: Value) -> A::Fact {
        match self.function.as_constant(value) {
            None => self.facts[value].clone(),
            constant => self.analysis.given(constant),
        }
    }

    fn add(&mut self, values: &[Value], fact: &A::Fact) {
        for &value in values {
            let grown = A::union(&self.facts[value], fact);
            self.has_grown |= grown != self.facts[value];
            self.facts[value] = grown;
        }
    }

    fn pass(&mut self, from: &[Value], to: &[Value]) {
        from.iter().zip(to).for_each(|(&from, &to)| self.add(&[to], &self.of(from)));
    }

    fn region(&mut self, region: Region) {
        let function = self.function;
        for data in function[region].insts.iter().map(|&inst| &function[inst]) {
            if data.op.regions().is_empty() {
                let args: Vec<_> = data.args.iter().map(|&arg| self.of(arg)).collect();
                self.add(&data.results, &self.analysis.computed(data, &args));
            }
            for nested in data.op.regions() {
                let (index, carried) = function[nested].params.split_at(data.op.index_params());
                self.add(index, &self.analysis.given(None));
                self.pass(&data.args[data.op.control_args()..], carried);
                self.joined[nested] = if data.op.is_loop() { carried } else { &data.results };
                self.region(nested);
                self.pass(carried, &data.results);
            }
        }
        if let Exit::Leave(target, values) = &function[region].exit {
            self.pass(values, self.joined[*target]);
        }
    }
}
