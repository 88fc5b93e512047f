//! Prints a unit in LLVM's text form.
//!
//! A function takes the [`Context`] and its parameters, and gives a status (0 if all went well) and its
//! results. Values that cross the edge of a region go through stack slots, which LLVM makes into phis.

mod arithmetic;
mod calls;
mod masks;
mod memory;
mod operand;
mod vectors;

use std::collections::BTreeSet;
use std::fmt::{Arguments, Write};
use std::mem::offset_of;

use cranelift_entity::SecondaryMap;
use treadle_ir::{
    Ambient, Exit, FuncId, Function, Inlining, Inst, LocalId, LocalMemory, Op, Region, Scalar, Type, Value,
};

use self::operand::{Operand, Ty};
use crate::code::Context;
use crate::{Error, Site, Unit};

/// Appends an instruction.
macro_rules! put {
    ($emitter:expr, $($text:tt)*) => { $emitter.put(format_args!($($text)*)) };
}
/// Appends an instruction that gives a value of this type.
macro_rules! value {
    ($emitter:expr, $ty:expr, $($text:tt)*) => { $emitter.value($ty, format_args!($($text)*)) };
}
use {put, value};

/// Metadata: `!0` and `!1` weigh branches, `!2` is empty, `!3` is the root of the buffers' types, and
/// `!4` marks a streaming store.
const METADATA: &str = "!0 = !{!\"branch_weights\", i32 1, i32 4000}\n\
    !1 = !{!\"branch_weights\", i32 4000, i32 1}\n!2 = !{}\n!4 = !{i32 1}\n!3 = !{!\"buffers\"}\n\
    !5 = !{!\"branch_weights\", i32 1, i32 7}\n!6 = !{!\"branch_weights\", i32 7, i32 1}\n";

/// A gang may reach this far to either side of local memory.
const MARGIN: u64 = 8 * 64;

/// LLVM's time for a basic block grows with the square of its length, and most of all with its accesses.
const LONGEST_BLOCK: u32 = 1024;
const ACCESS_LENGTH: u32 = 8;

pub(crate) struct Emitted {
    pub(crate) text: String,
    pub(crate) sites: Vec<Site>,
    pub(crate) scratch_bytes: u64,
}

/// Emits the unit's entry or one of its deferred pieces, and what that calls directly.
pub(crate) fn emit(unit: Unit<'_>, piece: Option<FuncId>, symbol: &str) -> Result<Emitted, Error> {
    let (mut shared, mut scratch_bytes) = (Shared { piece, ..Shared::default() }, 0);
    for (id, &local) in &unit.module.locals {
        let LocalMemory::Bytes(bytes) = local else { return Err(Error(format!("{id} has no size"))) };
        shared.local_offsets[id] = scratch_bytes + MARGIN;
        scratch_bytes += (bytes + MARGIN).next_multiple_of(64) + 64;
    }
    scratch_bytes += if scratch_bytes > 0 { MARGIN } else { 0 };
    let (first, linkage) = piece.map_or((unit.entry, ""), |id| (&unit.module.functions[id], "fastcc"));
    let (mut text, mut done) = (Emitter::new(unit, first, &mut shared).function(linkage, symbol)?, 0);
    while let Some(&id) = shared.callees.get(done) {
        text += &Emitter::new(unit, &unit.module.functions[id], &mut shared)
            .function("internal fastcc", &id.to_string())?;
        done += 1;
    }
    for (id, bytes) in unit.module.data.iter() {
        let escaped: String = bytes.iter().map(|byte| format!("\\{byte:02X}")).collect();
        text += &format!("@{id} = private constant [{} x i8] c\"{escaped}\", align 16\n", bytes.len());
    }
    text += METADATA;
    text.extend(shared.tags.iter().map(|&tag| memory::tag_metadata(tag)));
    Ok(Emitted { text, sites: shared.sites, scratch_bytes })
}

#[derive(Default)]
struct Shared {
    piece: Option<FuncId>,
    callees: Vec<FuncId>,
    sites: Vec<Site>,
    tags: BTreeSet<u32>,
    local_offsets: SecondaryMap<LocalId, u64>,
}

struct Emitter<'a> {
    unit: Unit<'a>,
    function: &'a Function,
    shared: &'a mut Shared,
    /// The first block: stack slots, and what is read from the context.
    prologue: String,
    body: String,
    operands: SecondaryMap<Value, Option<Operand>>,
    /// Where leaving each region jumps to, and the slots of its values.
    exits: SecondaryMap<Region, (u32, Vec<Operand>)>,
    variables: Vec<Option<Operand>>,
    names: u32,
    /// Towards [`LONGEST_BLOCK`].
    block_length: u32,
    /// The most words that a site passes to the host.
    served_words: Option<usize>,
    /// Whether the function has loops that poll, and so works on a copy of the context's fuel.
    copies_fuel: bool,
}

impl<'a> Emitter<'a> {
    fn new(unit: Unit<'a>, function: &'a Function, shared: &'a mut Shared) -> Self {
        let (prologue, body, variables) = Default::default();
        Self {
            unit,
            function,
            shared,
            prologue,
            body,
            operands: SecondaryMap::new(),
            exits: SecondaryMap::new(),
            variables,
            names: 0,
            block_length: 0,
            served_words: None,
            copies_fuel: function.contains(function.body, &|op| op == Op::Poll),
        }
    }

    fn name(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    fn put(&mut self, text: Arguments<'_>) {
        let _ = writeln!(self.body, "{text}");
    }

    fn value(&mut self, ty: Ty, text: Arguments<'_>) -> Operand {
        let result = Operand::named(ty, self.name());
        put!(self, "{} = {text}", result.bare());
        result
    }

    fn in_prologue<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.prologue, &mut self.body);
        let result = emit(self);
        std::mem::swap(&mut self.prologue, &mut self.body);
        result
    }

    fn ty(&self, ty: Type) -> Ty {
        Ty::of(ty, self.mask_bits())
    }

    fn operand(&self, value: Value) -> Operand {
        match self.function.as_constant(value) {
            Some(constant) => Operand::constant(self.ty(self.function.ty(value)), constant),
            None => self.operands[value].expect("a value is emitted before its uses"),
        }
    }

    fn slot(&mut self, ty: Ty) -> Operand {
        self.in_prologue(|emitter| value!(emitter, Ty::PTR, "alloca {ty}"))
    }

    fn slots(&mut self, types: &[Type]) -> Vec<Operand> {
        types.iter().map(|&ty| self.slot(self.ty(ty))).collect()
    }

    /// The address of a field of the context.
    fn field(&mut self, offset: usize) -> Operand {
        value!(self, Ty::PTR, "getelementptr i8, ptr %context, i64 {offset}")
    }

    fn read_field(&mut self, ty: Ty, offset: usize) -> Operand {
        let field = self.field(offset);
        value!(self, ty, "load {ty}, {field}, !invariant.load !2")
    }

    fn result_type(&self, results: &[Type]) -> String {
        format!("{{i32{}}}", results.iter().map(|&ty| format!(", {}", self.ty(ty))).collect::<String>())
    }

    fn function(mut self, linkage: &str, name: &str) -> Result<String, Error> {
        let function = self.function;
        let mut params = String::new();
        for &param in function.params() {
            let operand = Operand::named(self.ty(function.ty(param)), self.name());
            self.operands[param] = Some(operand);
            params += &format!(", {operand}");
        }
        let (end, slots) = (self.name(), self.slots(&function.results));
        // Each call in a recursion counts as the trip of a loop.
        if function.contains(function.body, &|op| op == Op::HasStack) {
            self.poll(Operand::bits(Ty::I64, 1));
        }
        self.region(function.body, end, slots.clone())?;
        put!(self, "b{end}:");
        let result_type = self.result_type(&function.results);
        let mut result = "zeroinitializer".to_owned();
        for (position, (&ty, slot)) in function.results.iter().zip(slots).enumerate() {
            let ty = self.ty(ty);
            let field = value!(self, ty, "load {ty}, {slot}");
            result = value!(self, ty, "insertvalue {result_type} {result}, {field}, {}", position + 1)
                .bare()
                .to_string();
        }
        // Spills that straddle cache lines are slow.
        let mut attributes = "nounwind \"no-builtins\"".to_owned();
        let is_wide = |op| matches!(op, Op::Call(callee) if self.unit.module.functions[callee].inlining == Inlining::Always);
        if std::ptr::eq(function, self.unit.entry)
            || function.inlining == Inlining::Always
            || function.contains(function.body, &is_wide)
        {
            attributes += &format!(" alignstack({})", self.unit.isa.register_bytes());
        }
        attributes += if function.inlining == Inlining::Always { " alwaysinline" } else { "" };
        if self.copies_fuel {
            self.in_prologue(|emitter| {
                put!(emitter, "%fuel = alloca i64");
                emitter.take_fuel();
            });
            self.return_fuel();
        }
        if let Some(count) = self.served_words {
            self.in_prologue(|emitter| put!(emitter, "%served = alloca [{count} x i64], align 8"));
        }
        let Self { prologue, body, .. } = self;
        Ok(format!(
            "define {linkage} {result_type} @{name}(ptr %context{params}) {attributes} {{\n{prologue}{body}\
             ret {result_type} {result}\n\
             failed:\n%status = insertvalue {result_type} poison, i32 1, 0\nret {result_type} %status\n}}\n"
        ))
    }

    fn store_all(&mut self, values: &[Value], slots: &[Operand]) {
        for (&value, slot) in values.iter().zip(slots) {
            let value = self.operand(value);
            put!(self, "store {value}, {slot}");
        }
    }

    fn load_all(&mut self, values: &[Value], slots: &[Operand]) {
        for (&value, slot) in values.iter().zip(slots) {
            let ty = self.ty(self.function.ty(value));
            self.operands[value] = Some(value!(self, ty, "load {ty}, {slot}"));
        }
    }

    fn region(&mut self, region: Region, next: u32, slots: Vec<Operand>) -> Result<(), Error> {
        self.exits[region] = (next, slots);
        let data = &self.function[region];
        data.insts.iter().try_for_each(|&inst| self.inst(inst))?;
        match &data.exit {
            Exit::Leave(target, values) => {
                let (label, slots) = self.exits[*target].clone();
                self.store_all(values, &slots);
                put!(self, "br label %b{label}");
            }
            // What precedes has failed, or does not end.
            Exit::Unreachable => put!(self, "br label %failed"),
        }
        Ok(())
    }

    fn inst(&mut self, inst: Inst) -> Result<(), Error> {
        let function = self.function;
        let data = &function[inst];
        let args: Vec<Operand> = data.args.iter().map(|&arg| self.operand(arg)).collect();
        self.lengthen_block(data.op);
        match data.op {
            Op::If(..) | Op::Block(_) | Op::Loop(_) => self.control(inst)?,
            Op::Call(callee) if self.unit.called.contains(&callee) => self.call(callee, &args, &data.results),
            Op::Native(id) if self.unit.module.natives[id] == treadle_ir::BY_ADDRESS => {
                self.call_address(&args, data.results[0])
            }
            Op::Native(id) if self.unit.module.natives[id] == treadle_ir::THREAD_ID => {
                self.operands[data.results[0]] =
                    Some(self.read_field(Ty::I64, offset_of!(Context<'_>, thread)));
            }
            Op::Call(_) | Op::Report(_) | Op::Launch(_) | Op::Native(_) => self.serve(inst),
            Op::Allocate { .. } | Op::Mark | Op::Collect => self.serve(inst),
            Op::Poll => self.poll(args[0]),
            Op::Prefetch => self.prefetch(inst, &args),
            Op::Fence(_) => put!(self, "fence seq_cst"),
            Op::Barrier(_) => self.synchronize(),
            Op::Set(number) => {
                let variable = self.variable(number, args[0].ty);
                put!(self, "store {}, {variable}", args[0]);
            }
            Op::Store | Op::StreamingStore | Op::MaskedStore | Op::Scatter => self.store(inst, &args),
            _ => self.operands[data.results[0]] = Some(self.expression(inst, &args)?),
        }
        Ok(())
    }

    /// Ends a long block with a branch that is never taken, which LLVM cannot tell.
    fn lengthen_block(&mut self, op: Op) {
        self.block_length = match op {
            Op::If(..) | Op::Loop(_) | Op::Call(_) => 0,
            op => self.block_length + if op.is_pure() { 1 } else { ACCESS_LENGTH },
        };
        if self.block_length > LONGEST_BLOCK {
            let field = self.field(offset_of!(Context<'_>, poll));
            let callback = value!(self, Ty::I64, "load volatile i64, {field}");
            self.fail_if("eq", callback);
            self.block_length = 0;
        }
    }

    /// An instruction with one result.
    fn expression(&mut self, inst: Inst, args: &[Operand]) -> Result<Operand, Error> {
        let function = self.function;
        let data = &function[inst];
        Ok(match data.op {
            Op::Get(number) => {
                let ty = self.result(inst);
                let variable = self.variable(number, ty);
                value!(self, ty, "load {ty}, {variable}")
            }
            Op::Stack(bytes) => {
                self.in_prologue(|emitter| value!(emitter, Ty::PTR, "alloca [{bytes} x i8], align 32"))
            }
            Op::Local(id) => {
                let (scratch, offset) = (
                    self.read_field(Ty::PTR, offset_of!(Context<'_>, scratch)),
                    self.shared.local_offsets[id],
                );
                value!(self, Ty::PTR, "getelementptr i8, {scratch}, i64 {offset}")
            }
            Op::HasStack => self.has_stack(),
            Op::Atomic(op) => self.atomic(inst, op, args),
            Op::Data(id) => value!(self, Ty::PTR, "getelementptr i8, ptr @{id}, i64 0"),
            Op::Ambient(Ambient::Word(word)) => {
                self.in_prologue(|emitter| emitter.word(word, function.scalar(data.results[0])))
            }
            Op::Ambient(Ambient::Size(dimension)) => {
                self.read_field(Ty::I64, offset_of!(Context<'_>, sizes) + 8 * usize::from(dimension))
            }
            Op::Load | Op::MaskedLoad | Op::Gather => self.load(inst, args),
            Op::Unary(op) => self.unary(op, function.scalar(data.args[0]), args[0]),
            Op::Binary(op) => self.binary(op, function.scalar(data.args[0]), args[0], args[1])?,
            Op::Compare(op) => self.compare(op, function.scalar(data.args[0]), args[0], args[1]),
            Op::Fma => self.intrinsic("fma", args, ""),
            Op::Select => {
                let condition = self.mask_for(data.args[0], args[1].ty.bits());
                self.select(condition, args[1], args[2])
            }
            Op::Cast => self.cast(args[0], function.scalar(data.args[0]), function.ty(data.results[0])),
            Op::Bitcast => self.bitcast(args[0], self.result(inst)),
            Op::Lane => self.lane_numbers(self.result(inst)),
            Op::Splat => self.splat(args[0], self.result(inst)),
            Op::Extract => self.extract(args[0], args[1], self.result(inst)),
            Op::Pack => self.pack(args, self.result(inst)),
            Op::Pick { first, step } => {
                let lanes =
                    (0..self.result(inst).lanes).map(|lane| first.wrapping_add_signed(lane as i32 * step));
                // LLVM makes de-interleaving loads only of shuffles with one source.
                self.shuffle(args[0], Operand::poison(args[0].ty), lanes)
            }
            Op::Interleave => self.interleave(args),
            Op::Any => {
                let mask = self.cheapest_mask(data.args[0]);
                self.any(mask)
            }
            Op::MaskBits => self.mask_bits_of(args[0]),
            op => return Err(Error(format!("{op:?} was not lowered"))),
        })
    }

    fn result(&self, inst: Inst) -> Ty {
        self.ty(self.function.ty(self.function[inst].results[0]))
    }

    fn control(&mut self, inst: Inst) -> Result<(), Error> {
        let function = self.function;
        let data = &function[inst];
        let label = self.name();
        if let Op::Loop(body) = data.op {
            let slots = self.slots(&function.types(&data.args));
            self.store_all(&data.args, &slots);
            put!(self, "br label %b{label}\nb{label}:");
            self.load_all(&function[body].params, &slots);
            self.region(body, label, slots)?;
            let after = self.name();
            put!(self, "b{after}:");
            return Ok(());
        }
        let slots = self.slots(&function.types(&data.results));
        if let Op::If(then, otherwise) = data.op {
            let weights = match (function[then].is_cold, function[otherwise].is_cold) {
                (true, false) => ", !prof !0",
                (false, true) => ", !prof !1",
                // LLVM takes a loop to run many trips, and would give it the registers of the code around it.
                _ => match (function.has_loop(then), function.has_loop(otherwise)) {
                    (true, false) => ", !prof !5",
                    (false, true) => ", !prof !6",
                    _ => "",
                },
            };
            let condition = self.operand(data.args[0]);
            put!(self, "br {condition}, label %{then}, label %{otherwise}{weights}");
        }
        for region in data.op.regions() {
            if let Op::If(..) = data.op {
                put!(self, "{region}:");
            }
            self.region(region, label, slots.clone())?;
        }
        put!(self, "b{label}:");
        self.load_all(&data.results, &slots);
        Ok(())
    }

    fn variable(&mut self, number: u32, ty: Ty) -> Operand {
        let number = number as usize;
        self.variables.resize(self.variables.len().max(number + 1), None);
        let variable = self.variables[number].unwrap_or_else(|| {
            let slot = self.slot(ty);
            self.in_prologue(|emitter| put!(emitter, "store {ty} zeroinitializer, {slot}"));
            slot
        });
        *self.variables[number].insert(variable)
    }

    fn word(&mut self, word: u32, scalar: Scalar) -> Operand {
        let words = self.read_field(Ty::PTR, offset_of!(Context<'_>, words));
        let address = value!(self, Ty::PTR, "getelementptr i64, {words}, i64 {word}");
        // Both architectures are little-endian, so a narrow value is at the start of its word.
        let ty = self.ty(scalar.in_memory().into());
        let loaded = value!(self, ty, "load {ty}, {address}, !invariant.load !2");
        if scalar == Scalar::Bool { self.resize(loaded, 1, false) } else { loaded }
    }
}
