//! What a kernel does with each word of its launches.

use treadle_ir::{Ambient, Atomic, Function, Op, Scalar};
use treadle_opt::{Root, Roots};

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub(super) is_read: bool,
    pub(super) is_written: bool,
    /// An atomic update whose result is ignored.
    pub(super) update: Option<(Atomic, Scalar)>,
    /// The places in the code that make it.
    pub(super) updates: u32,
    /// The uses that are not that update.
    pub(super) other_uses: u32,
    pub(super) stores: u32,
}

impl Usage {
    pub(super) fn add(function: &Function, usage: &mut [Self]) {
        let (uses, roots) = (function.use_counts(), Roots::new(function, false));
        function.walk(function.body, &mut |inst| {
            let data = &function[inst];
            if let Op::Ambient(Ambient::Word(word)) = data.op {
                usage[word as usize].is_read = true;
                usage[word as usize].other_uses += uses[data.results[0]];
            }
            let (Op::Store | Op::Atomic(_) | Op::MayAlias) = data.op else { return };
            for root in roots.of(data.args[0]) {
                match *root {
                    Root::Word(word) => usage[word as usize].is_written = true,
                    Root::Passed | Root::Unknown => {
                        usage.iter_mut().for_each(|usage| usage.is_written = true)
                    }
                    Root::Made(_) | Root::Local(_) | Root::Data => {}
                }
            }
            let Some(word) = function.as_word(data.args[0]) else { return };
            let usage = &mut usage[word as usize];
            usage.stores += u32::from(data.op == Op::Store);
            if let Op::Atomic(op) = data.op
                && op.is_associative()
                && uses[data.results[0]] == 0
            {
                let update = (op, function.scalar(data.results[0]));
                usage.updates += 1;
                usage.other_uses -= u32::from(*usage.update.get_or_insert(update) == update);
            }
        });
    }
}
