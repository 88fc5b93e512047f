//! The memory behind a kernel's `cuda.shared` arrays.

use treadle_ir::{Ambient, LocalId, LocalMemory, Module, Op, Span};

use crate::Element;

#[derive(Default)]
pub(crate) struct SharedMemory {
    /// By call site, element and count: a site may be lowered many times, and is still one array.
    fixed: Vec<((Span, Element, u32), LocalId)>,
    dynamic: Option<LocalId>,
}

impl SharedMemory {
    /// Stands for the word with the dynamic memory's size until all the arguments before it are known.
    pub(crate) const SIZE_WORD: u32 = u32::MAX;

    pub(crate) fn fixed(&mut self, module: &mut Module, site: Span, element: Element, count: u32) -> LocalId {
        let key = (site, element, count);
        self.fixed.iter().find(|known| known.0 == key).map(|known| known.1).unwrap_or_else(|| {
            let local = module.locals.push(LocalMemory::Bytes(bytes(element, count)));
            self.fixed.push((key, local));
            local
        })
    }

    /// All dynamic arrays start at the same byte.
    pub(crate) fn dynamic(&mut self, module: &mut Module) -> LocalId {
        *self
            .dynamic
            .get_or_insert_with(|| module.locals.push(LocalMemory::Argument { word: Self::SIZE_WORD }))
    }

    pub(crate) fn fixed_bytes(&self) -> u64 {
        self.fixed.iter().map(|&((_, element, count), _)| bytes(element, count)).sum()
    }

    /// Makes the dynamic memory that of the argument at `word`. Says whether there is any.
    pub(crate) fn place_dynamic(&self, module: &mut Module, word: u32) -> bool {
        let Some(local) = self.dynamic else { return false };
        module.locals[local] = LocalMemory::Argument { word };
        for function in module.functions.values_mut() {
            let mut reads = Vec::new();
            function.walk(function.body, &mut |inst| {
                reads.extend(
                    (function[inst].op == Op::Ambient(Ambient::Word(Self::SIZE_WORD))).then_some(inst),
                );
            });
            for inst in reads {
                function[inst].op = Op::Ambient(Ambient::Word(word));
            }
        }
        true
    }
}

fn bytes(element: Element, count: u32) -> u64 {
    u64::from(element.bytes()) * u64::from(count)
}
