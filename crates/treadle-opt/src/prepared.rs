//! A kernel with its calls inlined, and what later passes ask of it.

use std::ops::Range;

use treadle_ir::{
    Ambient, Argument, Binary, Compare, FuncId, Function, Inst, LocalMemory, MessageId, Module, Op, Scalar,
    Value,
};

use crate::{Builder, Root};

#[derive(Clone)]
pub struct Prepared {
    pub entry: Function,
    /// The functions that are still called, from `entry` or from each other.
    pub called: Vec<FuncId>,
    pub module: Module,
    pub messages: Messages,
    pub rank: usize,
    /// Unset for a routine, whose one dimension has one work-item.
    pub is_parallel: bool,
    /// As [`treadle_ir::Sweep::is_coarse`].
    pub is_coarse: bool,
    pub arguments: Vec<Argument>,
    /// The words of a race checker's arrays. One thread has them to itself, with room for a gang on either side,
    /// and a work-item's accesses to them may be made in any order.
    pub shadow_words: Range<u32>,
}

/// The messages of the checks that passes add.
#[derive(Clone, Copy)]
pub struct Messages {
    /// Takes the index, the axis and the extent, all `I64`.
    pub index: MessageId,
    /// Takes two line numbers, both `I32`.
    pub barrier: MessageId,
    pub misaligned: MessageId,
}

impl Prepared {
    /// The entry, and all that it calls.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.called.iter().map(|&id| &self.module.functions[id]).chain([&self.entry])
    }

    /// Whether a buffer is an array's own, so that [`Self::holds`] knows its ends.
    pub fn is_whole(&self, function: &Function, buffer: Value) -> bool {
        match function.producer(buffer) {
            Some((Op::Ambient(Ambient::Word(first)), _)) => self
                .argument_words()
                .any(|(word, kind)| word == first && matches!(kind, Argument::Array { .. })),
            other => matches!(other, Some((Op::Allocate { .. }, _))),
        }
    }

    /// Emits whether `bytes` at an offset lie between the lowest byte of a buffer and its highest, if those are known.
    pub fn holds(&self, builder: &mut Builder, buffer: Value, offset: Value, bytes: u32) -> Option<Value> {
        let [lowest, end] = self.span(builder, buffer)?;
        let last = builder.binary_with(Binary::Sub, end, bytes.into());
        let (above, below) =
            (builder.compare(Compare::Ge, offset, lowest), builder.compare(Compare::Le, offset, last));
        Some(builder.binary(Binary::And, above, below))
    }

    /// Emits the offset of a buffer's lowest byte and the end of its highest, if those are known.
    pub fn span(&self, builder: &mut Builder, buffer: Value) -> Option<[Value; 2]> {
        let mut lowest = builder.int(0);
        let end = match builder.function.producer(buffer)? {
            (Op::Allocate { item_bytes, .. }, &[count]) => {
                builder.binary_with(Binary::Mul, count, item_bytes.into())
            }
            (Op::Private { item_bytes, count }, _) => builder.int(i64::from(item_bytes) * i64::from(count)),
            (Op::Ambient(Ambient::Word(first)), _) => {
                let (_, Argument::Array { item_bytes, rank }) =
                    self.argument_words().find(|&(word, _)| word == first)?
                else {
                    return None;
                };
                let (mut highest, mut shortest) = (builder.int(item_bytes.into()), builder.int(1));
                for axis in 1..=rank {
                    let [extent, stride] =
                        [axis, axis + rank].map(|word| builder.ambient(Ambient::Word(first + word)));
                    let last = builder.binary_with(Binary::Sub, extent, 1);
                    let reach = builder.binary(Binary::Mul, last, stride);
                    for (end, op) in [(&mut lowest, Binary::Min), (&mut highest, Binary::Max)] {
                        let part = builder.binary_with(op, reach, 0);
                        *end = builder.binary(Binary::Add, *end, part);
                    }
                    shortest = builder.binary(Binary::Min, shortest, extent);
                }
                let is_empty = builder.compare_with(Compare::Eq, shortest, 0);
                builder.select(is_empty, lowest, highest)
            }
            _ => return None,
        };
        Some([lowest, end])
    }

    pub fn is_shadow(&self, function: &Function, buffer: Value) -> bool {
        function.as_word(buffer).is_some_and(|word| self.shadow_words.contains(&word))
    }

    /// The total of the arrays that each work-item has to itself.
    pub fn private_bytes(&self) -> u64 {
        self.entry.private_bytes()
    }

    /// The total of those that a group shares, in a launch with these words.
    pub fn local_bytes(&self, words: &[u64]) -> u64 {
        let bytes = self.module.locals.values().map(|&local| match local {
            LocalMemory::Bytes(bytes) => bytes,
            LocalMemory::Argument { word } => words[word as usize],
        });
        bytes.fold(0, u64::saturating_add)
    }

    /// Each argument, with the number of its first word.
    pub fn argument_words(&self) -> impl Iterator<Item = (u32, Argument)> {
        Argument::numbered(&self.arguments)
    }
}

/// What is known of the memory that a function touches.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    pub kernel: &'a Prepared,
    pub module: &'a Module,
    /// Whether no argument that is written overlaps another.
    pub are_words_apart: bool,
    /// Whether what has been written is unspecified after a failure.
    pub is_lost_on_failure: bool,
}

impl Memory<'_> {
    pub fn is_unseen_after_failure(&self, function: &Function, root: Root) -> bool {
        // New memory may have been put in a list that the caller has passed.
        let may_be_kept = |made: Inst| {
            matches!(function[made].op, Op::Allocate { .. })
                && self.kernel.arguments.contains(&Argument::Scalar(Scalar::Ptr))
        };
        self.is_lost_on_failure || matches!(root, Root::Made(made) if !may_be_kept(made))
    }
}
