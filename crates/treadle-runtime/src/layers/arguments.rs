//! The words of a launch, read as its kernel's arguments.

use std::fmt;

use treadle_ir::{Argument, Constant, Scalar};

use crate::{Memory, message};

/// It prints as a list such as `[Buffer#3+16[10, 20], host[5], local[64], 2.0]`, with no address.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    pub kinds: &'a [Argument],
    pub words: &'a [u64],
    /// For each array, in order. Those that have none are the host's.
    pub buffers: &'a [Option<Memory>],
}

pub(super) struct Given<'a> {
    pub kind: Argument,
    pub first: u64,
    pub extents: &'a [u64],
    pub strides: &'a [u64],
    /// The buffer, and the offset of the first element.
    pub place: Option<(Memory, i64)>,
}

impl<'a> Arguments<'a> {
    /// It ends early if the words do.
    pub(super) fn iter(self) -> impl Iterator<Item = Given<'a>> {
        let (mut words, mut buffers) = (self.words, self.buffers.iter());
        self.kinds.iter().map_while(move |&kind| {
            let (&first, rest) = words.split_off(..kind.words().count())?.split_first()?;
            let (extents, strides) = rest.split_at(rest.len() / 2);
            let buffer = matches!(kind, Argument::Array { .. }).then(|| *buffers.next()?).flatten();
            let place = buffer.map(|memory| (memory, first.wrapping_sub(memory.address) as i64));
            Some(Given { kind, first, extents, strides, place })
        })
    }
}

impl fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl fmt::Debug for Given<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents = self.extents;
        match (self.kind, self.place) {
            (Argument::Scalar(Scalar::Ptr), _) => f.write_str("host"),
            (Argument::Scalar(scalar), _) => {
                f.write_str(&message::number(Constant::from_bits(scalar, self.first)))
            }
            (Argument::Local { .. }, _) => write!(f, "local{extents:?}"),
            (_, None) => write!(f, "host{extents:?}"),
            (_, Some((memory, 0))) => write!(f, "{memory}{extents:?}"),
            (_, Some((memory, offset))) => write!(f, "{memory}{offset:+}{extents:?}"),
        }
    }
}
