//! Copies a function into a builder, letting a rule replace instructions on the way.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use smallvec::SmallVec;
use treadle_ir::{
    Exit, Function, Inst, LoopBounds, Module, Op, Region, Scalar, SourceId, Span, Type, Value, Values,
};

use crate::Builder;

/// What a pass changes.
pub trait Rule: Sized {
    /// Emits a replacement for `inst` and gives its results, or `None` to have it copied.
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values>;

    /// Another type in which to carry this result of an `If` or `Block`, or this parameter of a loop.
    fn carrier(&self, _joined: Value) -> Option<Scalar> {
        None
    }

    /// What is now known of a loop.
    fn bounds(&self, _copier: &Copier<'_>, _inst: Inst, known: LoopBounds) -> LoopBounds {
        known
    }

    /// Emits what stands for leaving a region that is not being copied.
    fn escape(
        &mut self,
        _copier: &mut Copier<'_>,
        _builder: &mut Builder,
        _target: Region,
        _values: &[Value],
    ) {
    }
}

/// A rule that replaces instructions without looking inside them.
impl<F: FnMut(&mut Copier<'_>, &mut Builder, Inst) -> Option<Values>> Rule for F {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        self(copier, builder, inst)
    }
}

/// The rule that changes nothing.
pub fn keep(_: &mut Copier<'_>, _: &mut Builder, _: Inst) -> Option<Values> {
    None
}

/// As [`rewrite`], with a closure for the rule.
pub fn replace(
    source: &Function,
    mut rule: impl FnMut(&mut Copier<'_>, &mut Builder, Inst) -> Option<Values>,
) -> Function {
    rewrite(source, &mut rule)
}

/// A simplified copy of `source`, changed by `rule`.
pub fn rewrite(source: &Function, rule: &mut impl Rule) -> Function {
    let (mut builder, params) = Builder::with_params(source);
    let results = Copier::new(source).inline(&mut builder, rule, source.body, &params, &source.results);
    builder.leave(builder.function.body, &results);
    builder.finish()
}

pub struct Copier<'a> {
    pub source: &'a Function,
    /// If set, a span that takes the place of all those in these sources.
    caller: Option<(Span, &'a EntitySet<SourceId>)>,
    values: SecondaryMap<Value, PackedOption<Value>>,
    /// The copy of each enclosing region, and the types that it is left with.
    regions: SecondaryMap<Region, (PackedOption<Region>, SmallVec<[Type; 4]>)>,
    leavers: SecondaryMap<Region, Vec<Region>>,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Function) -> Self {
        Self::within(source, source.body)
    }

    /// For copying only what is in `region`.
    pub fn within(source: &'a Function, region: Region) -> Self {
        let leavers = source.leavers_in(region);
        Self { source, caller: None, values: SecondaryMap::new(), regions: SecondaryMap::new(), leavers }
    }

    /// For a call at `span`, at which library code is reported. A user's code that it holds keeps its own lines.
    pub fn for_call(source: &'a Function, module: &'a Module, span: Span) -> Self {
        Self { caller: source.is_library.then_some((span, &module.own_sources)), ..Self::new(source) }
    }

    /// The copy of a value of the source.
    pub fn value(&self, builder: &mut Builder, value: Value) -> Value {
        match self.source.as_constant(value) {
            Some(constant) => builder.constant(constant, self.source.ty(value).lanes),
            None => builder.settled(self.values[value].expect("a value is copied before its uses")),
        }
    }

    /// The regions of the source whose exit leaves this one.
    pub fn leavers(&self, region: Region) -> &[Region] {
        &self.leavers[region]
    }

    /// Whether a value of the source has been copied.
    pub fn is_bound(&self, value: Value) -> bool {
        self.values[value].is_some() || self.source.as_constant(value).is_some()
    }

    pub fn args(&self, builder: &mut Builder, inst: Inst) -> Values {
        self.source[inst].args.iter().map(|&arg| self.value(builder, arg)).collect()
    }

    /// Copies `region` to the current point as a block, and gives the values that it is left with.
    pub fn inline(
        &mut self,
        builder: &mut Builder,
        rule: &mut impl Rule,
        region: Region,
        params: &[Value],
        types: &[Type],
    ) -> Values {
        self.bind(builder, &self.source[region].params, params);
        builder.block(types, |builder, copy| self.fill(builder, rule, region, copy, types))
    }

    /// Says what stands for some values of the source.
    pub fn bind(&mut self, builder: &mut Builder, originals: &[Value], copies: &[Value]) {
        for (&original, &copy) in originals.iter().zip(copies) {
            self.values[original] = builder.cast(copy, self.source.scalar(original)).into();
        }
    }

    fn fill(
        &mut self,
        builder: &mut Builder,
        rule: &mut impl Rule,
        region: Region,
        copy: Region,
        types: &[Type],
    ) {
        let source = self.source;
        self.regions[region] = (copy.into(), types.into());
        builder.function[copy].is_cold |= source[region].is_cold;
        self.copy_all(builder, rule, &source[region].insts);
        self.copy_exit(builder, rule, region);
    }

    /// Copies the exit of `region` to the current point, if control gets there.
    pub fn copy_exit(&mut self, builder: &mut Builder, rule: &mut impl Rule, region: Region) {
        let source = self.source;
        if let (Exit::Leave(target, values), false) = (&source[region].exit, builder.has_ended()) {
            let (copy, types) = &self.regions[*target];
            match copy.expand() {
                Some(copy) => {
                    let values = self.converted(builder, values, types);
                    builder.leave(copy, &values);
                }
                None => rule.escape(self, builder, *target, values),
            }
        }
    }

    /// Copies instructions to the current point, as far as control gets.
    pub fn copy_all(&mut self, builder: &mut Builder, rule: &mut impl Rule, insts: &[Inst]) {
        let source = self.source;
        for &inst in insts {
            if builder.has_ended() {
                return;
            }
            let own = source[inst].span;
            builder.span =
                self.caller.filter(|(_, sources)| sources.contains(own.source)).map_or(own, |it| it.0);
            let results = rule.replace(self, builder, inst).unwrap_or_else(|| self.copy(builder, rule, inst));
            self.bind(builder, &source[inst].results, &results);
        }
    }

    fn converted(&self, builder: &mut Builder, values: &[Value], types: &[Type]) -> Values {
        let convert = |(&value, ty): (&Value, &Type)| {
            let copy = self.value(builder, value);
            builder.cast(copy, ty.scalar)
        };
        values.iter().zip(types).map(convert).collect()
    }

    fn carriers(&self, rule: &impl Rule, joined: &[Value]) -> SmallVec<[Type; 4]> {
        joined.iter().map(|&value| rule.carrier(value).map_or(self.source.ty(value), Type::from)).collect()
    }

    /// Copies an instruction, with the rule applied to those inside it.
    pub fn copy(&mut self, builder: &mut Builder, rule: &mut impl Rule, inst: Inst) -> Values {
        let data = &self.source[inst];
        match data.op {
            Op::Block(body) => self.inline(builder, rule, body, &[], &self.carriers(rule, &data.results)),
            Op::If(then, otherwise) => {
                let condition = self.value(builder, data.args[0]);
                self.copy_if(builder, rule, condition, [then, otherwise], &self.carriers(rule, &data.results))
            }
            Op::Loop(body) | Op::For(body) => self.copy_loop(builder, rule, inst, body),
            op => {
                let args = self.args(builder, inst);
                builder.emit(op, &args, &self.source.types(&data.results))
            }
        }
    }

    /// Copies the arms of an `If`, under a condition of the copy.
    pub fn copy_if(
        &mut self,
        builder: &mut Builder,
        rule: &mut impl Rule,
        condition: Value,
        arms: [Region; 2],
        types: &[Type],
    ) -> Values {
        if let Some(truth) = builder.function.as_int(condition) {
            return self.inline(builder, rule, arms[usize::from(truth == 0)], &[], types);
        }
        // If one arm never comes back, the other is just what follows.
        if let Some(leaving) = arms.iter().position(|&arm| self.leavers[arm].is_empty()) {
            let guard = if leaving == 0 { condition } else { builder.not(condition) };
            builder.when(guard, |builder| {
                builder.function[builder.region].is_cold |= self.source[arms[leaving]].is_cold;
                self.inline(builder, rule, arms[leaving], &[], &[]);
            });
            builder.assume(condition, leaving == 1);
            return self.inline(builder, rule, arms[1 - leaving], &[], types);
        }
        let first_inner = builder.function.value_count();
        let copies = [(arms[0], true), (arms[1], false)].map(|(arm, truth)| {
            builder.arm(condition, truth, |builder, copy| self.fill(builder, rule, arm, copy, types))
        });
        builder.branch(condition, copies, types, first_inner)
    }

    fn copy_loop(&mut self, builder: &mut Builder, rule: &mut impl Rule, inst: Inst, body: Region) -> Values {
        let source = self.source;
        let op = source[inst].op;
        let (control, initial) = source[inst].args.split_at(op.control_args());
        let (index, carried) = source[body].params.split_at(op.index_params());
        let types = self.carriers(rule, carried);
        let mut args: Values = control.iter().map(|&arg| self.value(builder, arg)).collect();
        let initial = self.converted(builder, initial, &types);
        args.extend_from_slice(&initial);

        let passes_on =
            |leaver: Region, position: usize| source[leaver].exit.values()[position] == carried[position];
        let unchanged: Vec<usize> = (0..carried.len())
            .filter(|&position| self.leavers[body].iter().all(|&leaver| passes_on(leaver, position)))
            .collect();
        let param_types = [&source.types(index)[..], &types].concat();
        let copy = builder.loop_body(&param_types, |builder, copy, mut params| {
            unchanged.iter().for_each(|&position| params[index.len() + position] = initial[position]);
            self.bind(builder, &source[body].params, &params);
            self.fill(builder, rule, body, copy, &types);
        });
        builder.function[copy].bounds = rule.bounds(self, inst, source[body].bounds);
        if let Op::Loop(_) = op {
            builder.append(Op::Loop(copy), &args, &[]);
            builder.unreachable();
            return Values::new();
        }
        let mut results = builder.append(Op::For(copy), &args, &types);
        unchanged.iter().for_each(|&position| results[position] = initial[position]);
        results
    }
}
