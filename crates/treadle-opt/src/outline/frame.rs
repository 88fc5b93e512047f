//! The memory through which a function and its pieces pass values. A call then has one operand, however many
//! values are live.

use rustc_hash::FxHashMap;
use treadle_ir::{Function, LocalMemory, Module, Op, Region, Scalar, Type, Value};

use crate::Builder;

const LARGEST_ON_STACK: u32 = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Value(Value),
    Variable(u32),
    /// One of the values that a region is left with, by the region that stands for its join.
    Joined(Region, usize),
}

#[derive(Default)]
pub(super) struct Frame {
    offsets: FxHashMap<Slot, u32>,
    bytes: u32,
}

impl Frame {
    /// Gives the offset of new memory.
    pub(super) fn reserve(&mut self, bytes: u32) -> u32 {
        let offset = self.bytes.next_multiple_of(bytes.next_power_of_two().min(64));
        self.bytes = offset + bytes;
        offset
    }

    pub(super) fn load(&mut self, builder: &mut Builder, frame: Value, slot: Slot, ty: Type) -> Value {
        let (offset, stored) = self.place(builder, slot, ty);
        let value = builder.load(frame, offset, stored);
        builder.cast(value, ty.scalar)
    }

    pub(super) fn store(&mut self, builder: &mut Builder, frame: Value, slot: Slot, value: Value) {
        let (offset, stored) = self.place(builder, slot, builder.ty(value));
        let value = builder.cast(value, stored.scalar);
        builder.store(frame, offset, value);
    }

    fn place(&mut self, builder: &mut Builder, slot: Slot, ty: Type) -> (Value, Type) {
        let mask = Scalar::int(8 * builder.function.lane_bytes, true).lanes(ty.lanes);
        let stored = if ty.scalar == Scalar::Bool { mask } else { ty };
        let offset = self.offsets.get(&slot).copied();
        let offset = offset.unwrap_or_else(|| self.reserve(stored.scalar.bytes() * stored.lanes));
        self.offsets.insert(slot, offset);
        (builder.int(offset.into()), stored)
    }

    /// What makes the frame of `function`. Each level of a recursion needs one of its own.
    pub(super) fn allocation(&self, function: &Function, module: &mut Module) -> Op {
        let recurses = |function: &Function| function.contains(function.body, &|op| op == Op::HasStack);
        if self.bytes <= LARGEST_ON_STACK || module.functions.values().chain([function]).any(recurses) {
            return Op::Stack(self.bytes);
        }
        Op::Local(module.locals.push(LocalMemory::Bytes(self.bytes.into())))
    }
}
