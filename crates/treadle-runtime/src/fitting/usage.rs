//! What a kernel does with each word of its launches.

use treadle_ir::{Ambient, Atomic, Function, Op, Scalar};

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub(super) is_read: bool,
    pub(super) is_written: bool,
    /// An atomic update whose result is ignored.
    pub(super) update: Option<(Atomic, Scalar)>,
    /// The uses that are not that update.
    pub(super) other_uses: u32,
    pub(super) stores: u32,
}

impl Usage {
    pub(super) fn add(function: &Function, usage: &mut [Self]) {
        let uses = function.use_counts();
        function.walk(function.body, &mut |inst| {
            let data = &function[inst];
            match (data.op, data.args.first().and_then(|&buffer| function.producer(buffer))) {
                (Op::Ambient(Ambient::Word(word)), _) => {
                    usage[word as usize].is_read = true;
                    usage[word as usize].other_uses += uses[data.results[0]];
                }
                (Op::Store | Op::Atomic(_), Some((Op::Ambient(Ambient::Word(word)), _))) => {
                    let usage = &mut usage[word as usize];
                    usage.is_written = true;
                    usage.stores += u32::from(data.op == Op::Store);
                    if let Op::Atomic(op) = data.op
                        && op.is_associative()
                        && uses[data.results[0]] == 0
                    {
                        let update = (op, function.scalar(data.results[0]));
                        usage.other_uses -= u32::from(*usage.update.get_or_insert(update) == update);
                    }
                }
                (_, Some((Op::Local(_) | Op::Private { .. }, _))) => {}
                (Op::Store | Op::Atomic(_), _) => usage.iter_mut().for_each(|usage| usage.is_written = true),
                _ => {}
            }
        });
    }
}
