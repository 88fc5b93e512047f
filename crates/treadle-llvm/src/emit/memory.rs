//! Loads, stores and atomics. Only atomics assume any alignment.

use cranelift_entity::EntityRef;
use treadle_ir::{Ambient, Atomic, Binary, Exit, Inst, Op, Region};

use super::operand::{Operand, Ty};
use super::{Emitter, put, value};
use crate::Isa;

/// To LLVM's alias analysis, each buffer that overlaps no other is a type of its own.
pub(super) fn tag_metadata(tag: u32) -> String {
    format!("!{tag} = !{{!{0}, !{0}, i64 0}}\n!{0} = !{{!\"buffer {tag}\", !3, i64 0}}\n", tag + 1)
}

impl Emitter<'_> {
    /// Whether an operation gives memory that it has just made, on the heap or the stack.
    fn is_new(&self, op: Op) -> bool {
        let makes = |arm: Region| {
            let data = &self.function[arm];
            let is_result = |&inst: &Inst| {
                let inst = &self.function[inst];
                matches!(inst.op, Op::Allocate { .. } | Op::Stack(_))
                    && data.exit == Exit::Leave(arm, inst.results.clone())
            };
            // An access to an allocation within the arm would have another tag.
            let is_stack = |&inst: &Inst| matches!(self.function[inst].op, Op::Stack(_));
            data.insts.iter().filter(|&inst| is_stack(inst) || data.insts.last() == Some(inst)).any(is_result)
        };
        match op {
            Op::If(then, otherwise) => makes(then) && makes(otherwise),
            _ => matches!(op, Op::Allocate { .. }),
        }
    }

    /// LLVM makes a masked store of a blend with what was loaded, which AVX2 runs several times slower.
    fn must_store_all(&self, inst: Inst) -> bool {
        let (function, args) = (self.function, &self.function[inst].args);
        let mut producer = function.producer(args[2]);
        while let Some((Op::Pick { .. }, &[inner])) = producer {
            producer = function.producer(inner);
        }
        self.unit.isa == Isa::Avx2
            && function.ty(args[2]).is_vector()
            && matches!(producer, Some((Op::Select | Op::Binary(Binary::Min | Binary::Max), _)))
            && !matches!(function.producer(args[0]), Some((Op::Stack(_), _)))
    }

    fn alias_tag(&mut self, inst: Inst) -> String {
        let buffer = match self.function.producer(self.function[inst].args[0]) {
            Some((Op::Ambient(Ambient::Word(word)), _)) => {
                if self.unit.are_arrays_apart {
                    2 * word
                } else {
                    0
                }
            }
            Some((Op::Local(id), _)) => 4 * id.index() as u32 + 1,
            Some((op, _)) if self.is_new(op) => 4 * self.function[inst].args[0].index() as u32 + 3,
            _ => return String::new(),
        };
        let tag = 7 + 2 * buffer;
        self.shared.tags.insert(tag);
        format!(", !tbaa !{tag}")
    }

    /// The sum of a buffer and its offsets, and the operands that follow those.
    fn address<'a>(&mut self, inst: Inst, args: &'a [Operand]) -> (Operand, &'a [Operand]) {
        let count = if let Op::Gather | Op::Scatter = self.function[inst].op { 3 } else { 2 };
        let advance = |base, offset: &Operand| {
            value!(self, Ty::PTR.with_lanes(offset.ty.lanes), "getelementptr i8, {base}, {offset}")
        };
        (args[1..count].iter().fold(args[0], advance), &args[count..])
    }

    /// The last operand of an access to a vector of this type.
    fn access_mask(&mut self, inst: Inst, ty: Ty) -> Operand {
        let args = &self.function[inst].args;
        let mask = self.mask_for(args[args.len() - 1], ty.bits());
        self.predicate(mask)
    }

    pub(super) fn load(&mut self, inst: Inst, args: &[Operand]) -> Operand {
        let (ty, (address, rest), tag) = (self.result(inst), self.address(inst, args), self.alias_tag(inst));
        if rest.is_empty() {
            return value!(self, ty, "load {ty}, {address}, align 1{tag}");
        }
        let (mask, name) = (self.access_mask(inst, ty), if address.ty.lanes > 1 { "gather" } else { "load" });
        let address = format!("{} align 1 {}", address.ty, address.bare());
        value!(self, ty, "call {ty} @llvm.masked.{name}({address}, {mask}, {ty} zeroinitializer){tag}")
    }

    pub(super) fn store(&mut self, inst: Inst, args: &[Operand]) {
        let ((address, rest), tag) = (self.address(inst, args), self.alias_tag(inst));
        let kind = if self.function[inst].op == Op::StreamingStore {
            "align 16, !nontemporal !4"
        } else {
            "align 1"
        };
        let &[stored, _] = rest else {
            let volatile = if self.must_store_all(inst) { "volatile" } else { "" };
            return put!(self, "store {volatile} {}, {address}, {kind}{tag}", rest[0]);
        };
        let (mask, name) =
            (self.access_mask(inst, stored.ty), if address.ty.lanes > 1 { "scatter" } else { "store" });
        put!(
            self,
            "call void @llvm.masked.{name}({stored}, {} align 1 {}, {mask}){tag}",
            address.ty,
            address.bare()
        );
    }

    pub(super) fn prefetch(&mut self, inst: Inst, args: &[Operand]) {
        let (address, _) = self.address(inst, args);
        put!(self, "call void @llvm.prefetch({address}, i32 0, i32 3, i32 1)");
    }

    pub(super) fn atomic(&mut self, inst: Inst, op: Atomic, args: &[Operand]) -> Operand {
        let (ty, (address, operands)) = (self.result(inst), self.address(inst, args));
        let scalar = self.function.scalar(self.function[inst].results[0]);
        let by_kind = |float, signed, unsigned| match scalar {
            _ if scalar.is_float() => float,
            _ if scalar.is_signed() => signed,
            _ => unsigned,
        };
        let name = match op {
            Atomic::Load => {
                return value!(self, ty, "load atomic {ty}, {address} monotonic, align {}", scalar.bytes());
            }
            Atomic::CompareExchange => {
                let bits = ty.with_int(ty.bits());
                let (expected, new) = (self.bitcast(operands[0], bits), self.bitcast(operands[1], bits));
                let pair =
                    value!(self, bits, "cmpxchg {address}, {expected}, {new} monotonic monotonic").bare();
                let old = value!(self, bits, "extractvalue {{{bits}, i1}} {pair}, 0");
                return self.bitcast(old, ty);
            }
            Atomic::Exchange => "xchg",
            Atomic::Add => by_kind("fadd", "add", "add"),
            Atomic::Min => by_kind("fmin", "min", "umin"),
            Atomic::Max => by_kind("fmax", "max", "umax"),
            Atomic::And => "and",
            Atomic::Or => "or",
            Atomic::Xor => "xor",
            Atomic::Increment => "uinc_wrap",
            Atomic::Decrement => "udec_wrap",
        };
        value!(self, ty, "atomicrmw {name} {address}, {} monotonic", operands[0])
    }
}
