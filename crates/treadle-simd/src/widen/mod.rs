//! Emits a function that runs a box of work-items, a gang at a time.
//!
//! Two things hold throughout the emitted code:
//! - At least one lane is active wherever something other than arithmetic happens. So uniform
//!   operations stay plain scalar code, and there is a first and a last active lane.
//! - An idle lane does no harm: it reads and writes no memory, and fails no check.

mod affine;
mod atomics;
mod batches;
mod checks;
mod conjunctions;
mod control;
mod convert;
mod divide;
mod fields;
mod full_trips;
mod lanes;
mod memory;
pub(crate) mod neighbours;
mod nest;
mod rows;
mod trips;
mod warps;

use std::borrow::Cow;

use cranelift_entity::SecondaryMap;
use treadle_ir::{
    Ambient, Binary, Function, Inst, Module, Op, Reach, Region, Remark, Scalar, Type, Value, Values,
};
use treadle_opt::{Builder, lower_division, lower_loops, wrap_or_divide};

use self::control::Frame;
use self::fields::Fields;
pub(crate) use self::fields::is_shuffled;
use self::lanes::{Affine, Form};
use self::neighbours::Neighbours;
pub(crate) use self::trips::Trips;
use crate::narrow::narrow;
use crate::private::{Owners, place_private};
use crate::shapes::{Shape, Shapes};
use crate::{Choice, Context, Gang};

/// The work-items that one call of a widened function runs. A call passes its own indices last.
#[derive(Clone, Copy)]
pub(crate) enum Sweep<'a> {
    /// A box, whose start and end in each of three dimensions are the parameters.
    Box,
    /// This box within the caller's group.
    Group([[i64; 2]; 3]),
    /// The caller's work-item.
    Item,
    /// Trips of a loop of the caller's work-item.
    Trips(Trips<'a>),
}

pub(crate) fn widen(
    function: &Function,
    context: Context<'_>,
    choice: &Choice,
    sweep: Sweep<'_>,
    module: &mut Module,
) -> (Function, Vec<Remark>) {
    let (gang, rank) = (choice.gang, context.kernel.rank);
    let lane_id = (gang.width > 1).then(|| context.lane_id(gang.dimension));
    let number = &|builder: &mut Builder| {
        if gang.width > 1 { builder.compute(Op::Lane, &[], Scalar::I64.into()) } else { builder.int(0) }
    };
    let owners = Owners { count: gang.width, number, spans_calls: false };
    let mut function = Cow::Borrowed(function);
    let mut apply = |pass: &mut dyn FnMut(&Function) -> Option<Function>| {
        if let Some(changed) = pass(&function) {
            function = Cow::Owned(changed);
        }
    };
    apply(&mut |function| place_private(function, owners, |_| true, module));
    if let Some(lane_id) = lane_id {
        apply(&mut |function| full_trips::split_off(function, lane_id, context, gang.width));
        apply(&mut |function| (!gang.is_masked).then(|| rows::unroll(function, lane_id, context))?);
        apply(&mut |function| Some(for_lanes(function, lane_id, context)));
    }
    let source = &lower_loops(&function);
    let shapes = lane_id.map_or_else(Shapes::default, |lane_id| context.shapes(source, lane_id));

    let mut builder = Builder::new(source);
    builder.function.lane_bytes = choice.lane_bytes;
    let body = builder.function.body;
    let id_count = rank * (1 + usize::from(context.group.is_some())) + usize::from(context.is_loop);
    let mut widener = Widener {
        source,
        context,
        fields: fields::find(source, &shapes, context),
        neighbours: neighbours::find(source, &shapes, context),
        shapes,
        uses: source.use_counts(),
        gang,
        read_early: SecondaryMap::new(),
        forms: SecondaryMap::new(),
        ids: Values::from_elem(builder.int(0), id_count),
        first_swept: if let Sweep::Group(_) | Sweep::Trips(_) = sweep { rank } else { 0 },
        mask: builder.number(Scalar::Bool.lanes(gang.width), 1),
        may_be_idle: false,
        overwritable: None,
        frames: Vec::new(),
        loop_depth: 0,
        variables: 0,
        prefetched: Vec::new(),
        replay: None,
        patience: None,
        remarks: Vec::new(),
    };
    for &param in source.params() {
        widener.forms[param] = Some(Form::Uniform(builder.function.add_param(body, source.ty(param))));
    }
    let mut param = || builder.function.add_param(body, Scalar::I64);
    let limits = match sweep {
        Sweep::Box => {
            let limits = std::array::from_fn(|_| [param(), param()]);
            // With a loop around a routine, LLVM would move the start of each of its loops in front of them all.
            Some(if context.kernel.is_parallel { limits } else { [[builder.int(0), builder.int(1)]; 3] })
        }
        Sweep::Trips(_) => None,
        Sweep::Group(_) | Sweep::Item => {
            widener.ids.fill_with(param);
            if let Sweep::Group(limits) = sweep {
                Some(limits.map(|ends| ends.map(|end| builder.int(end))))
            } else {
                None
            }
        }
    };
    let mut results = Values::new();
    match (limits, sweep) {
        (Some(limits), _) => widener.nest(&mut builder, &Vec::from_iter(gang.loop_order(rank)), limits),
        (_, Sweep::Trips(trips)) => results = widener.trips(&mut builder, trips),
        _ => results = widener.function_body(&mut builder),
    }
    if matches!(sweep, Sweep::Box) && !context.streamed_words.is_empty() {
        builder.emit(Op::Fence(Reach::Device), &[], &[]);
    }
    builder.leave(body, &results);
    (lower_division(builder.finish()), widener.remarks)
}

/// The form that suits a gang of any width.
pub(crate) fn for_lanes(function: &Function, lane_id: Ambient, context: Context<'_>) -> Function {
    let merged = conjunctions::merge(function, lane_id, context);
    let function = merged.as_ref().unwrap_or(function);
    let batched = batches::test_ahead(function, lane_id, context);
    narrow(batched.as_ref().unwrap_or(function), lane_id, context)
}

struct Widener<'a> {
    source: &'a Function,
    shapes: Shapes,
    gang: Gang,
    context: Context<'a>,
    fields: SecondaryMap<Inst, Fields>,
    neighbours: SecondaryMap<Inst, Neighbours>,
    /// The vector of each load that an earlier neighbour has made, until its turn.
    read_early: SecondaryMap<Inst, Option<Value>>,
    uses: SecondaryMap<Value, u32>,
    /// What stands for each value of the source.
    forms: SecondaryMap<Value, Option<Form>>,
    /// The `Id`s of the gang's first work-item, and then its `LocalId`s if there are groups.
    ids: Values,
    /// Where those that this function loops over start.
    first_swept: usize,
    /// The active lanes.
    mask: Value,
    /// Whether lanes have left since the last test that some remain.
    may_be_idle: bool,
    /// Lanes beyond the mask whose results the next exit may overwrite, since they deliver theirs later.
    overwritable: Option<Value>,
    frames: Vec<Frame>,
    loop_depth: u32,
    variables: u32,
    /// The buffer and the offset of each stream that is already read ahead.
    prefetched: Vec<(Value, Value)>,
    /// What to leave, with the gang's first trip, in place of reporting a failure.
    replay: Option<Region>,
    /// The variable that counts down the polls after which the gang is replayed.
    patience: Option<u32>,
    remarks: Vec<Remark>,
}

impl Widener<'_> {
    fn wide(&self, scalar: Scalar) -> Type {
        scalar.lanes(self.gang.width)
    }

    fn remark(&mut self, builder: &Builder, text: &str) {
        self.remarks.push(Remark { span: builder.span, text: text.into() });
    }

    fn inst(&mut self, builder: &mut Builder, inst: Inst) {
        let source = self.source;
        let data = &source[inst];
        builder.span = data.span;
        let form = match data.op {
            Op::If(..) | Op::Block(_) | Op::Loop(_) => return self.control(builder, inst),
            Op::Store => return self.store(builder, inst),
            Op::Check(message) => return self.check(builder, message, data.args[0], &data.args[1..]),
            Op::Print(_) | Op::Call(_) => return self.serialize(builder, inst),
            // Only scalar code has these.
            Op::Allocate { .. } | Op::Mark | Op::Collect | Op::Launch(_) | Op::Native(_) | Op::HasStack => {
                let args: Values = data.args.iter().map(|&arg| self.base(builder, arg)).collect();
                let results = builder.emit(data.op, &args, &source.types(&data.results));
                let Some(&result) = results.first() else { return };
                Form::Uniform(result)
            }
            Op::Poll => {
                self.lose_patience(builder);
                let lane = self.first_lane(builder, self.mask);
                let trips = self.in_lane(builder, &data.args, lane);
                return drop(builder.emit(Op::Poll, &trips, &[]));
            }
            Op::Fence(_) | Op::Barrier(_) => return drop(builder.emit(data.op, &[], &[])),
            Op::Set(variable) => {
                let vector = self.vector(builder, data.args[0]);
                let old = builder.get(variable, builder.ty(vector));
                let vector = builder.select(self.mask, vector, old);
                return builder.set(variable, vector);
            }
            Op::Get(variable) => {
                Form::Vector(builder.get(variable, self.wide(source.scalar(data.results[0]))))
            }
            Op::All => Form::Uniform(self.all(builder, data.args[0])),
            Op::Load => self.load(builder, inst),
            Op::Shuffle => self.shuffle(builder, inst),
            Op::Vote(_) => self.vote(builder, inst),
            Op::Atomic(op) => {
                let old = self.atomic(builder, inst, op);
                self.carried_form(builder, data.results[0], old)
            }
            Op::Stack(_) => Form::Uniform(builder.emit(data.op, &[], &[Scalar::Ptr.into()])[0]),
            Op::Lane => {
                let zero = builder.int(0);
                self.carried_form(builder, data.results[0], zero)
            }
            Op::Ambient(Ambient::LocalId(dimension)) => self.carried_form(
                builder,
                data.results[0],
                self.ids[self.context.kernel.rank + usize::from(dimension)],
            ),
            Op::Index { axis, checked } => self.index(builder, inst, axis, checked),
            Op::Ambient(Ambient::Id(dimension)) => {
                self.carried_form(builder, data.results[0], self.ids[usize::from(dimension)])
            }
            op => match self.shapes.of(data.results[0]) {
                Shape::Uniform => {
                    let args: Values = data.args.iter().map(|&arg| self.base(builder, arg)).collect();
                    Form::Uniform(builder.compute(op, &args, source.ty(data.results[0])))
                }
                Shape::Affine { .. } => Form::Affine(self.affine_arithmetic(builder, inst)),
                Shape::Varying => Form::Vector(self.vector_arithmetic(builder, inst)),
            },
        };
        self.forms[data.results[0]] = Some(form);
    }

    fn vector_arithmetic(&mut self, builder: &mut Builder, inst: Inst) -> Value {
        let data = &self.source[inst];
        let scalar = self.source.scalar(data.results[0]);
        if data.op == Op::Cast {
            return self.convert(builder, data.args[0], scalar);
        }
        let mut args: Values = data.args.iter().map(|&arg| self.vector(builder, arg)).collect();
        if data.op == Op::Select && self.shapes.is_uniform(data.args[0]) {
            args[0] = self.base(builder, data.args[0]);
        }
        if let Op::Binary(op @ (Binary::FloorDiv | Binary::Mod)) = data.op
            && scalar.bits() == 64
        {
            self.remark(builder, "serialised for numbers outside 0..2**52: 64-bit integer division");
            let divide = |builder: &mut Builder| self.wide_division(builder, op, args[0], args[1]);
            return wrap_or_divide(builder, op, [args[0], args[1]], Some(self.mask), divide);
        }
        builder.compute(data.op, &args, self.wide(scalar))
    }

    /// Emits a print or a call once for each active lane, unless all would get the same from it.
    fn serialize(&mut self, builder: &mut Builder, inst: Inst) {
        let data = &self.source[inst];
        let (op, what) = match data.op {
            Op::Print(message) => (Op::Report(message), "serialised: print"),
            call => (call, "serialised: a call that is not inlined"),
        };
        let types = self.source.types(&data.results);
        let emit = |widener: &Self, builder: &mut Builder, lane| {
            let mut args = widener.in_lane(builder, &data.args, lane);
            args.extend(widener.work_item(builder, lane));
            builder.emit(op, &args, &types)
        };
        let results = if data.results.first().is_some_and(|&result| self.shapes.is_uniform(result)) {
            let any_lane = builder.int(0);
            emit(self, builder, any_lane)
        } else {
            if self.gang.width > 1 && !builder.is_cold() {
                self.remark(builder, what);
            }
            self.each_lane(builder, &types, emit)
        };
        for (&result, value) in data.results.iter().zip(results) {
            self.forms[result] = Some(self.carried_form(builder, result, value));
        }
    }

    /// The form of `value`, given what an exit carries for it: its vector, or else its base.
    fn carried_form(&self, builder: &mut Builder, value: Value, carried: Value) -> Form {
        match self.shapes.of(value) {
            Shape::Uniform => Form::Uniform(carried),
            Shape::Affine { stride, .. } => {
                let stride = builder.number(self.source.scalar(value), stride.unwrap_or_default().into());
                Form::Affine(Affine { base: carried, stride, holds: builder.number(Scalar::Bool, 1) })
            }
            Shape::Varying => Form::Vector(carried),
        }
    }
}
