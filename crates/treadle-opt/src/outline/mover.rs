//! Moves planned stretches into functions of their own. A piece takes the frame, and gives zero, or else the
//! number of the region around it that is to be left.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use treadle_ir::{Binary, Compare, Def, Function, Inlining, Inst, Module, Op, Region, Scalar, Value, Values};

use super::frame::{Frame, Slot};
use super::{Plan, with_nested};
use crate::{Builder, Copier, Rule};

/// Where something is defined or used.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Home {
    #[default]
    Caller,
    Piece(usize),
    /// Only in the frame: a value that the paths of an opened construct join in.
    Joined(Region, usize),
}

/// What is left of `source`. The pieces are added to `module`.
pub(super) fn move_out(source: &Function, plan: &Plan, module: &mut Module) -> Function {
    let (mut builder, params) = Builder::with_params(source);
    let address = builder.emit(Op::Stack(0), &[], &[Scalar::Ptr.into()])[0];
    let (frame, targets, escapes, imported) = Default::default();
    let crossings = Crossings::new(source, plan);
    let mut mover = Mover { crossings, frame, targets, address, home: Home::Caller, escapes, imported };
    let mut caller = Caller { plan, module, outer: Copier::new(source), inner: Copier::new(source) };

    caller.outer.bind(&mut builder, source.params(), &params);
    mover.export(&caller.outer, &mut builder, source.params());
    builder.block(&[], |builder, copy| caller.region(&mut mover, builder, source.body, source.body, copy));
    let result =
        |(position, &ty)| mover.frame.load(&mut builder, address, Slot::Joined(source.body, position), ty);
    let results: Values = source.results.iter().enumerate().map(result).collect();
    builder.leave(builder.function.body, &results);
    if let Def::Result(inst) = builder.function.def(address) {
        builder.function[inst].op = mover.frame.allocation(source, module);
    }
    builder.finish()
}

/// The values that an instruction takes, and those that its own regions are left with.
pub(super) fn operands(function: &Function, inst: Inst) -> impl Iterator<Item = Value> {
    let exits = function[inst].op.regions().into_iter().flat_map(|region| function[region].exit.values());
    function[inst].args.iter().chain(exits).copied()
}

/// What must go through the frame.
#[derive(Default)]
struct Crossings {
    insts: SecondaryMap<Inst, Home>,
    homes: SecondaryMap<Value, Home>,
    values: EntitySet<Value>,
    /// A variable that only one piece uses can be its own, since the construct that reads it also sets it.
    variables: FxHashSet<u32>,
}

impl Crossings {
    fn new(source: &Function, plan: &Plan) -> Self {
        let mut found = Self::default();
        for (number, stretch) in plan.stretches.iter().enumerate() {
            for inst in with_nested(source, stretch) {
                let params = source[inst].op.regions().into_iter().flat_map(|region| &source[region].params);
                params
                    .chain(&source[inst].results)
                    .for_each(|&value| found.homes[value] = Home::Piece(number));
                found.insts[inst] = Home::Piece(number);
            }
        }
        for inst in plan.opened.iter() {
            let join = source[inst].op.regions()[0];
            for (position, &value) in source[join].params.iter().chain(&source[inst].results).enumerate() {
                found.homes[value] = Home::Joined(join, position);
            }
        }
        let mut first_users = FxHashMap::default();
        source.walk(source.body, &mut |inst| {
            let home = found.insts[inst];
            found.values.extend(operands(source, inst).filter(|&value| found.homes[value] != home));
            if let Op::Get(variable) | Op::Set(variable) = source[inst].op
                && *first_users.entry(variable).or_insert(home) != home
            {
                found.variables.insert(variable);
            }
        });
        found.values.extend(source[source.body].exit.values().iter().copied());
        found
    }
}

/// Copies instructions to the caller or to a piece.
struct Mover {
    crossings: Crossings,
    frame: Frame,
    /// For each opened region, the region that stands for its join, and its copy.
    targets: FxHashMap<Region, (Region, Region)>,
    /// The frame, in the function that is being built.
    address: Value,
    home: Home,
    /// The regions that the present piece may leave.
    escapes: Vec<Region>,
    /// What the present piece has read from the frame.
    imported: FxHashSet<Value>,
}

impl Mover {
    fn copy(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) {
        let source = copier.source;
        let used = with_nested(source, &[inst]).into_iter().flat_map(|inst| operands(source, inst));
        self.import(copier, builder, used);
        copier.copy_all(builder, self, &[inst]);
        if !builder.has_ended() {
            self.export(copier, builder, &source[inst].results);
        }
    }

    fn import(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, used: impl Iterator<Item = Value>) {
        let source = copier.source;
        // What the caller has read may be out of scope, or belong to another trip.
        if self.home == Home::Caller {
            self.imported = FxHashSet::default();
        }
        for value in used.filter(|&value| source.as_constant(value).is_none()) {
            let (home, ty) = (self.crossings.homes[value], source.ty(value));
            if home != self.home && self.imported.insert(value) {
                let copy = match (named(source, value), home) {
                    (Some(op), _) => builder.compute(op, &[], ty),
                    (_, Home::Joined(join, at)) => {
                        self.frame.load(builder, self.address, Slot::Joined(join, at), ty)
                    }
                    _ => self.frame.load(builder, self.address, Slot::Value(value), ty),
                };
                copier.bind(builder, &[value], &[copy]);
            }
        }
    }

    fn export(&mut self, copier: &Copier<'_>, builder: &mut Builder, defined: &[Value]) {
        for &value in defined {
            if self.crossings.values.contains(value) && named(copier.source, value).is_none() {
                let copy = copier.value(builder, value);
                self.frame.store(builder, self.address, Slot::Value(value), copy);
            }
        }
    }

    fn deliver(&mut self, copier: &Copier<'_>, builder: &mut Builder, join: Region, values: &[Value]) {
        for (position, &value) in values.iter().enumerate() {
            if self.crossings.homes[value] != Home::Joined(join, position) {
                let copy = copier.value(builder, value);
                self.frame.store(builder, self.address, Slot::Joined(join, position), copy);
            }
        }
    }
}

impl Rule for Mover {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let data = &copier.source[inst];
        match data.op {
            Op::Get(variable) if self.crossings.variables.contains(&variable) => {
                let ty = copier.source.ty(data.results[0]);
                Some(self.frame.load(builder, self.address, Slot::Variable(variable), ty).alone())
            }
            Op::Set(variable) if self.crossings.variables.contains(&variable) => {
                let value = copier.value(builder, data.args[0]);
                self.frame.store(builder, self.address, Slot::Variable(variable), value);
                Some(Values::new())
            }
            // It must outlast the piece.
            Op::Stack(bytes) if self.home != Home::Caller => {
                let start = builder.bitcast(self.address, Scalar::I64);
                let address = builder.binary_with(Binary::Add, start, self.frame.reserve(bytes).into());
                Some(builder.bitcast(address, Scalar::Ptr).alone())
            }
            _ => None,
        }
    }

    fn escape(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, target: Region, values: &[Value]) {
        let (join, copy) = self.targets[&target];
        self.deliver(copier, builder, join, values);
        if self.home == Home::Caller {
            return builder.leave(copy, &[]);
        }
        if !self.escapes.contains(&copy) {
            self.escapes.push(copy);
        }
        let code = builder.number(Scalar::U32, escape_code(copy));
        builder.leave(builder.function.body, &[code]);
    }
}

/// Builds what is left of the function.
struct Caller<'a> {
    plan: &'a Plan,
    module: &'a mut Module,
    outer: Copier<'a>,
    /// The pieces share one, since making it takes a walk over the whole function.
    inner: Copier<'a>,
}

impl Caller<'_> {
    fn region(
        &mut self,
        mover: &mut Mover,
        builder: &mut Builder,
        region: Region,
        join: Region,
        copy: Region,
    ) {
        let source = self.outer.source;
        mover.targets.insert(region, (join, copy));
        builder.function[copy].is_cold |= source[region].is_cold;
        let mut rest = &source[region].insts[..];
        while let (Some(&inst), false) = (rest.first(), builder.has_ended()) {
            let mut count = 1;
            match mover.crossings.insts[inst] {
                Home::Piece(number) => {
                    count = self.plan.stretches[number].len();
                    self.piece(mover, builder, number);
                }
                _ if self.plan.opened.contains(inst) => self.open(mover, builder, inst),
                _ => mover.copy(&mut self.outer, builder, inst),
            }
            rest = &rest[count..];
        }
        if !builder.has_ended() {
            mover.import(&mut self.outer, builder, source[region].exit.values().iter().copied());
            self.outer.copy_exit(builder, mover, region);
            builder.unreachable();
        }
    }

    /// Copies a construct whose joined values stay in the frame.
    fn open(&mut self, mover: &mut Mover, builder: &mut Builder, inst: Inst) {
        let data = &self.outer.source[inst];
        let join = data.op.regions()[0];
        mover.import(&mut self.outer, builder, data.args.iter().copied());
        match data.op {
            Op::If(then, otherwise) => {
                let condition = self.outer.value(builder, data.args[0]);
                let first_inner = builder.function.value_count();
                let arms = [(then, true), (otherwise, false)].map(|(arm, truth)| {
                    builder
                        .arm(condition, truth, |builder, copy| self.region(mover, builder, arm, join, copy))
                });
                builder.branch(condition, arms, &[], first_inner);
            }
            Op::Loop(_) => {
                mover.deliver(&self.outer, builder, join, &data.args);
                builder.repeat(&[], |builder, copy, _| self.region(mover, builder, join, join, copy));
            }
            _ => drop(builder.block(&[], |builder, copy| self.region(mover, builder, join, join, copy))),
        }
    }

    fn piece(&mut self, mover: &mut Mover, builder: &mut Builder, number: usize) {
        let (mut inner, results) = (Builder::new(self.inner.source), [Scalar::U32.into()]);
        (inner.function.results, inner.function.inlining) = (results.into(), Inlining::Deferred);
        let frame = std::mem::replace(&mut mover.address, inner.param(Scalar::Ptr));
        (mover.home, mover.imported) = (Home::Piece(number), FxHashSet::default());
        for &inst in &self.plan.stretches[number] {
            if !inner.has_ended() {
                mover.copy(&mut self.inner, &mut inner, inst);
            }
        }
        (mover.home, mover.address) = (Home::Caller, frame);
        let (goes_on, zero) = (!inner.has_ended(), inner.number(Scalar::U32, 0));
        inner.leave(inner.function.body, &[zero]);

        let code = builder.emit(Op::Call(self.module.functions.push(inner.finish())), &[frame], &results)[0];
        for target in std::mem::take(&mut mover.escapes) {
            let leaves = builder.compare_with(Compare::Eq, code, escape_code(target));
            builder.when(leaves, |builder| builder.leave(target, &[]));
        }
        if !goes_on {
            builder.unreachable();
        }
    }
}

fn escape_code(target: Region) -> i128 {
    i128::from(target.as_u32()) + 1
}

/// What gives a value in any function. A buffer is known to be apart from the others only by this.
fn named(function: &Function, value: Value) -> Option<Op> {
    function
        .producer(value)
        .map(|(op, _)| op)
        .filter(|op| matches!(op, Op::Ambient(_) | Op::Data(_) | Op::Local(_)))
}
