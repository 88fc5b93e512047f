//! Calls: of other functions, and back into the host.

use std::mem::offset_of;

use treadle_ir::{FuncId, Inlining, Inst, Op, Value};

use super::operand::{Operand, Ty};
use super::{Emitter, put, value};
use crate::Site;
use crate::code::Context;

/// A site's operands beyond these count towards the length of its block.
const FEW_OPERANDS: usize = 64;

impl Emitter<'_> {
    /// Leaves the function with a failure if `number` compares so with zero.
    pub(super) fn fail_if(&mut self, comparison: &str, number: Operand) {
        let (fails, next) = (value!(self, Ty::I1, "icmp {comparison} {number}, 0"), self.name());
        put!(self, "br {fails}, label %failed, label %b{next}, !prof !0\nb{next}:");
    }

    fn address_of(&mut self, callee: FuncId) -> String {
        if self.unit.module.functions[callee].inlining != Inlining::Deferred {
            if !self.shared.callees.contains(&callee) {
                self.shared.callees.push(callee);
            }
            return format!("@{callee}");
        }
        let find = self.read_field(Ty::PTR, offset_of!(Context<'_>, find)).bare();
        let address =
            value!(self, Ty::I64, "call i64 {find}(ptr %context, i32 {}) nounwind", callee.as_u32());
        self.fail_if("eq", address);
        self.bitcast(address, Ty::PTR).bare().to_string()
    }

    pub(super) fn call(&mut self, id: FuncId, args: &[Operand], results: &[Value]) {
        let callee = self.address_of(id);
        // Or a tree of calls whose loops are all short would never run out.
        let shares_fuel = self.copies_fuel && self.unit.module.functions[id].inlining != Inlining::Always;
        if shares_fuel {
            self.return_fuel();
        }
        let result_type = self.result_type(&self.function.types(results));
        let args: String = args.iter().map(|arg| format!(", {arg}")).collect();
        let all = value!(self, Ty::PTR, "call fastcc {result_type} {callee}(ptr %context{args})").bare();
        let status = value!(self, Ty::I32, "extractvalue {result_type} {all}, 0");
        self.fail_if("ne", status);
        if shares_fuel {
            self.take_fuel();
        }
        for (position, &result) in results.iter().enumerate() {
            let ty = self.ty(self.function.ty(result));
            self.operands[result] =
                Some(value!(self, ty, "extractvalue {result_type} {all}, {}", position + 1));
        }
    }

    /// See [`treadle_ir::BY_ADDRESS`].
    pub(super) fn call_address(&mut self, args: &[Operand], result: Value) {
        let (callee, ty) = (self.bitcast(args[0], Ty::PTR).bare(), self.ty(self.function.ty(result)));
        let args = Vec::from_iter(args[1..].iter().map(Operand::to_string)).join(", ");
        self.operands[result] = Some(value!(self, ty, "call {ty} {callee}({args}) nounwind"));
    }

    /// Leaves an instruction to the host.
    pub(super) fn serve(&mut self, inst: Inst) {
        let data = &self.function[inst];
        let (site, value_count) = (self.shared.sites.len(), data.args.len().max(data.results.len()));
        self.shared.sites.push(Site { op: data.op, span: data.span, value_count });
        // One place for all of a function's sites keeps its frame small.
        self.served_words = self.served_words.max(Some(value_count));
        let place = |emitter: &mut Self, position: usize| {
            value!(emitter, Ty::PTR, "getelementptr i64, ptr %served, i64 {position}")
        };
        for position in 0..value_count {
            let word = data.args.get(position).map_or(Operand::bits(Ty::I64, 0), |&arg| {
                let arg = self.operand(arg);
                let bits = self.bitcast(arg, arg.ty.with_int(arg.ty.bits()));
                self.resize(bits, 64, false)
            });
            let address = place(self, position);
            put!(self, "store {word}, {address}");
            if position >= FEW_OPERANDS {
                self.lengthen_block(Op::Store);
            }
        }
        let serve = self.read_field(Ty::PTR, offset_of!(Context<'_>, serve)).bare();
        let piece = self.shared.piece.map_or(-1, |id| id.as_u32() as i32);
        let call = format!("call i64 {serve}(ptr %context, i32 {piece}, i64 {site}, ptr %served) nounwind");
        if let Op::Report(_) = data.op {
            value!(self, Ty::I64, "{call} memory(argmem: read, inaccessiblemem: readwrite)");
            return;
        }
        let goes_on = value!(self, Ty::I64, "{call}");
        self.fail_if("eq", goes_on);
        for (position, &result) in data.results.iter().enumerate() {
            let (ty, address) = (self.ty(self.function.ty(result)), place(self, position));
            let word = value!(self, Ty::I64, "load i64, {address}");
            let bits = self.resize(word, ty.bits(), false);
            self.operands[result] = Some(self.bitcast(bits, ty));
        }
    }

    pub(super) fn has_stack(&mut self) -> Operand {
        let limit = self.read_field(Ty::PTR, offset_of!(Context<'_>, stack_limit));
        let top = value!(self, Ty::PTR, "call ptr @llvm.stacksave.p0()");
        value!(self, Ty::I1, "icmp ugt {top}, {}", limit.bare())
    }

    pub(super) fn take_fuel(&mut self) {
        let tank = self.field(offset_of!(Context<'_>, fuel));
        let fuel = value!(self, Ty::I64, "load i64, {tank}");
        put!(self, "store {fuel}, ptr %fuel");
    }

    pub(super) fn return_fuel(&mut self) {
        let tank = self.field(offset_of!(Context<'_>, fuel));
        let fuel = value!(self, Ty::I64, "load i64, ptr %fuel");
        put!(self, "store {fuel}, {tank}");
    }

    pub(super) fn poll(&mut self, trips: Operand) {
        let tank = match self.copies_fuel {
            true => "ptr %fuel".to_owned(),
            false => self.field(offset_of!(Context<'_>, fuel)).to_string(),
        };
        let (cold, next) = (self.name(), self.name());
        let fuel = value!(self, Ty::I64, "load i64, {tank}");
        // LLVM would make this of a subtraction and a comparison, and go through the whole function again for each.
        let both =
            value!(self, Ty::I64, "call {{i64, i1}} @llvm.usub.with.overflow.i64({fuel}, {trips})").bare();
        let left = value!(self, Ty::I64, "extractvalue {{i64, i1}} {both}, 0");
        let is_empty = value!(self, Ty::I1, "extractvalue {{i64, i1}} {both}, 1");
        put!(self, "store {left}, {tank}\nbr {is_empty}, label %b{cold}, label %b{next}, !prof !0\nb{cold}:");
        let poll = self.read_field(Ty::PTR, offset_of!(Context<'_>, poll)).bare();
        let more = value!(
            self,
            Ty::I64,
            "call i64 {poll}(ptr %context) nounwind willreturn memory(inaccessiblemem: readwrite)"
        );
        put!(self, "store {more}, {tank}");
        self.fail_if("eq", more);
        put!(self, "br label %b{next}\nb{next}:");
    }

    pub(super) fn synchronize(&mut self) {
        let synchronize = self.read_field(Ty::PTR, offset_of!(Context<'_>, synchronize)).bare();
        let goes_on = value!(self, Ty::I64, "call i64 {synchronize}(ptr %context) nounwind");
        self.fail_if("eq", goes_on);
    }
}
