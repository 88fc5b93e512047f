//! Loads and stores. None assumes any alignment.

use treadle_ir::{Ambient, Inst, Op};

use super::operand::{Operand, Ty};
use super::{Emitter, put, value};

/// To LLVM's alias analysis, each array that overlaps no other is a type of its own.
pub(super) fn buffer_metadata(word: u32) -> String {
    let tag = tag_number(word);
    format!("!{tag} = !{{!{0}, !{0}, i64 0}}\n!{0} = !{{!\"buffer {word}\", !3, i64 0}}\n", tag + 1)
}

fn tag_number(word: u32) -> u32 {
    4 + 2 * word
}

impl Emitter<'_> {
    fn alias_tag(&mut self, inst: Inst) -> String {
        match self.function.producer(self.function[inst].args[0]) {
            Some((Op::Ambient(Ambient::Word(word)), _)) if self.unit.are_arrays_apart => {
                self.shared.tagged_words.insert(word);
                format!(", !tbaa !{}", tag_number(word))
            }
            _ => String::new(),
        }
    }

    fn address(&mut self, buffer: Operand, offset: Operand) -> Operand {
        value!(self, Ty::PTR.with_lanes(offset.ty.lanes), "getelementptr i8, {buffer}, {offset}")
    }

    pub(super) fn load(&mut self, inst: Inst, args: &[Operand]) -> Operand {
        let (ty, address, tag) = (self.result(inst), self.address(args[0], args[1]), self.alias_tag(inst));
        let Some(&mask) = args.get(2) else { return value!(self, ty, "load {ty}, {address}, align 1{tag}") };
        let (mask, name) = (self.predicate(mask), if address.ty.lanes > 1 { "gather" } else { "load" });
        let address = format!("{} align 1 {}", address.ty, address.bare());
        value!(self, ty, "call {ty} @llvm.masked.{name}({address}, {mask}, {ty} zeroinitializer){tag}")
    }

    pub(super) fn store(&mut self, inst: Inst, args: &[Operand]) {
        let (stored, address, tag) = (args[2], self.address(args[0], args[1]), self.alias_tag(inst));
        let Some(&mask) = args.get(3) else { return put!(self, "store {stored}, {address}, align 1{tag}") };
        let (mask, name) = (self.predicate(mask), if address.ty.lanes > 1 { "scatter" } else { "store" });
        put!(
            self,
            "call void @llvm.masked.{name}({stored}, {} align 1 {}, {mask}){tag}",
            address.ty,
            address.bare()
        );
    }
}
