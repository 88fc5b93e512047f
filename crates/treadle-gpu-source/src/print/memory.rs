//! What a launch passes, the other buffers, and accesses to them.

use cranelift_entity::EntityRef;
use treadle_ir::{Ambient, Argument, Atomic, Binary, Inst, Op, Scalar, Value};

use super::dialect::fill;
use super::{ALIGNED, Printer};
use crate::pointers::Space;
use crate::{Input, JOURNAL_WORD, TICKET_WORD};

impl Printer<'_> {
    /// A type in the address space of `pointer`.
    pub(super) fn qualified(&mut self, pointer: Value, scalar: Scalar) -> String {
        format!("{}{}", self.table.spaces[Space::of(self.function, pointer) as usize], self.ty(scalar))
    }

    pub(super) fn memory(&mut self, inst: Inst, args: &[String]) {
        let (function, data) = (self.function, &self.function[inst]);
        let pointer = function.accessed(inst).map(|ty| self.qualified(data.args[0], ty.scalar) + "*");
        let expression = match (data.op, pointer) {
            (Op::Load, Some(pointer)) => format!("(({pointer}){})[{}]", args[0], args[1]),
            (Op::Store, Some(pointer)) => {
                return self.line(&format!("(({pointer}){})[{}] = {};", args[0], args[1], args[2]));
            }
            (Op::Atomic(op), Some(pointer)) => return self.atomic(op, data.results[0], &pointer, args),
            (Op::Fence(reach), _) => return self.line(&format!("{};", self.table.fences[reach as usize])),
            (Op::Ambient(ambient), _) => self.ambient(ambient, function.scalar(data.results[0])),
            (Op::Data(id), _) => {
                self.needs.tables.insert(id);
                format!("({}*){id}", self.qualified(data.results[0], Scalar::U8))
            }
            (Op::Local(id), _) => {
                self.needs.locals.insert(id);
                format!("shared{}", id.index())
            }
            (Op::Private { item_bytes, count }, _) => {
                let bytes = (u64::from(item_bytes) * u64::from(count)).max(1);
                return self.declare("u8".into(), format!("{}[{bytes}] {ALIGNED}", data.results[0]));
            }
            (op, _) => unreachable!("{op:?} is not for a device that takes source"),
        };
        self.define(data.results[0], &expression);
    }

    fn atomic(&mut self, op: Atomic, old: Value, pointer: &str, args: &[String]) {
        let scalar = self.function.scalar(old);
        let (ty, place) = (self.ty(scalar), format!("({pointer})({} + {})", args[0], args[1]));
        self.needs.atomics_64 |= scalar.bits() == 64;
        let template = match op {
            // A CPU's caches are coherent, so a load need not lock its line.
            Atomic::Load if self.version.target.is_cpu => &format!("{{r}} = *(volatile {pointer}){{0}}"),
            _ => self.table.atomic(op, scalar).expect("the others are lowered"),
        };
        let operands: Vec<_> = [&place].into_iter().chain(&args[2..]).map(String::as_str).collect();
        let statement = fill(template, &operands).replace("{r}", &old.to_string()).replace("{t}", &ty);
        self.declare_value(old);
        self.line(&format!("{statement};"));
    }

    /// The dialect's own name for a sum that is the work-item's index, which its vectoriser looks for.
    pub(super) fn global_id(&self, sum: Value) -> Option<String> {
        let (function, terms) = (self.function, self.function.producer(sum)?.1);
        // Intel's compiler for CPUs takes it to be less than 2^31.
        let is_small = self.ranges.value(sum)?.fits(Scalar::I32);
        let template = self.table.global_id.filter(|_| is_small && !self.version.is_split)?;
        let is_along = |dimension: u8| {
            let size = self.version.group.sizes[usize::from(dimension)].into();
            let is_first = |&term: &Value| {
                matches!(function.producer(term), Some((Op::Binary(Binary::Mul), &[group, factor]))
                    if function.is_ambient(group, Ambient::Id(dimension)) && function.as_int(factor) == Some(size))
            };
            terms.iter().any(is_first)
                && terms.iter().any(|&term| function.is_ambient(term, Ambient::LocalId(dimension)))
        };
        Some(self.along(template, (0..3).find(|&dimension| is_along(dimension))?))
    }

    fn along(&self, template: &str, dimension: u8) -> String {
        let axis = self.version.axes.iter().take_while(|&&other| other != usize::from(dimension)).count();
        fill(template, &[["x", "y", "z"][axis], &axis.to_string()])
    }

    fn ambient(&mut self, ambient: Ambient, scalar: Scalar) -> String {
        let version = self.version;
        let is_double =
            |word| version.kernel.argument_words().any(|it| it == (word, Argument::Scalar(Scalar::F64)));
        let passed = match scalar {
            Scalar::Bool => Scalar::U8,
            Scalar::I64 if !version.target.is_cpu && version.input(ambient, scalar).fits(Scalar::I32) => {
                Scalar::I32
            }
            _ => scalar,
        };
        match ambient {
            Ambient::LocalId(dimension) => self.along(self.table.local_id, dimension),
            Ambient::Id(dimension) if version.is_split => {
                let first = self.input(Input::FirstGroup(dimension), format!("first{dimension}"));
                let own =
                    self.table.global_id.filter(|_| version.takes_any_group).unwrap_or(self.table.group_id);
                format!("{first} + {}", self.along(own, dimension))
            }
            Ambient::Id(dimension) => self.along(self.table.group_id, dimension),
            Ambient::Size(dimension) => {
                self.input(Input::Size(dimension, passed), format!("size{dimension}"))
            }
            Ambient::Word(JOURNAL_WORD) => self.input(Input::Word(JOURNAL_WORD, passed), "journal".into()),
            Ambient::Word(TICKET_WORD) => self.input(Input::Word(TICKET_WORD, passed), "ticket".into()),
            Ambient::Word(word) if passed == Scalar::F32 && is_double(word) => {
                self.input(Input::Single(word), format!("single{word}"))
            }
            Ambient::Word(word) => self.input(Input::Word(word, passed), format!("word{word}")),
            _ => unreachable!("{ambient:?} is bound"),
        }
    }

    fn input(&mut self, input: Input, name: String) -> String {
        if !self.needs.inputs.iter().any(|&(known, _)| known == input) {
            self.needs.inputs.push((input, name.clone()));
        }
        name
    }
}
