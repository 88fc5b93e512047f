//! Where a parallel loop of a routine for another device runs: there, unless it needs what only the host has.

use std::sync::Arc;

use treadle_ir::{Ambient, Argument, Function, Kernel, Op, Remark, Scalar, Span};
use treadle_opt::{keep_off_heap, prepare};

use crate::{BuiltKernel, Device, Error};

pub(super) enum Offload {
    Device(BuiltKernel),
    Host {
        reason: String,
        /// The words that hold its buffers, unless it may find others in memory.
        buffers: Option<Vec<usize>>,
    },
}

impl Offload {
    pub(super) fn new(kernel: &Kernel, device: Device) -> Result<Self, Error> {
        // Only after inlining is it known what the loop really does, and which small arrays stay inside it.
        let mut prepared = prepare(kernel, true);
        prepared.entry = keep_off_heap(prepared.entry, &prepared.module);
        let mut uses = Uses::default();
        prepared.functions().for_each(|function| uses.add(function));
        let mut arguments = Vec::new();
        for (word, argument) in prepared.argument_words() {
            if !uses.buffers.contains(&(word as usize)) && argument.words().next() == Some(Scalar::Ptr) {
                // An array that it does not use must not be copied.
                arguments.extend(argument.words().map(|_| Argument::Scalar(Scalar::I64)));
            } else {
                uses.has_lists |= argument == Argument::Scalar(Scalar::Ptr);
                arguments.push(argument);
            }
        }
        let buffers = (!uses.has_lists).then_some(uses.buffers);
        if let Some(need) = uses.has_lists.then_some("it uses a list or a set").or(uses.need) {
            return Ok(Self::Host { reason: need.into(), buffers });
        }
        let mut module = prepared.module;
        // It has had its multiply-adds fused.
        prepared.entry.is_strict = true;
        let entry = module.functions.push(prepared.entry);
        let kernel = Kernel::new(module, entry, kernel.rank, arguments);
        match BuiltKernel::build(device, Arc::new(kernel)) {
            Err(Error::Limit(reason)) => Ok(Self::Host { reason, buffers }),
            built => built.map(Self::Device),
        }
    }

    pub(super) fn remark(&self, span: Span) -> Remark {
        let text = match self {
            Self::Device(built) => format!("parallel loop on {}", built.device()),
            Self::Host { reason, .. } => format!("this loop runs on the host: {reason}"),
        };
        Remark { span, text }
    }
}

#[derive(Default)]
struct Uses {
    /// The words that are read as buffers.
    buffers: Vec<usize>,
    has_lists: bool,
    need: Option<&'static str>,
}

impl Uses {
    fn add(&mut self, function: &Function) {
        function.walk(function.body, &mut |inst| {
            let is_buffer = |value| function.scalar(value) == Scalar::Ptr;
            let data = &function[inst];
            match data.op {
                Op::Ambient(Ambient::Word(word)) if is_buffer(data.results[0]) => {
                    self.buffers.push(word as usize)
                }
                Op::Load => self.has_lists |= is_buffer(data.results[0]),
                Op::Store => self.has_lists |= is_buffer(data.args[2]),
                Op::Allocate { .. } => {
                    self.need = Some("it makes an array whose size is not a small constant")
                }
                Op::Native(_) => self.need = Some("it calls a function that only the CPU has"),
                Op::HasStack => self.need = Some("it recurses"),
                _ => {}
            }
        });
    }
}
