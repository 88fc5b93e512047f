//! Memory that each group of a launch gets for itself.

use smallvec::SmallVec;
use treadle_front::{ArrayType, Element, Layout};

use crate::{Error, Range};

/// The shape and the element of an array in group-local memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalAccessor {
    ty: ArrayType,
    /// Those of a [`treadle_ir::Argument::Local`].
    words: SmallVec<[u64; 7]>,
}

impl LocalAccessor {
    pub fn new(shape: &[i64], element: Element) -> Result<Self, Error> {
        let refuse =
            |reason| Error::Value(format!("cannot make a LocalAccessor of shape {shape:?}: {reason}"));
        if !(1..=Range::MAX_RANK.into()).contains(&shape.len()) {
            return Err(refuse("it must have 1, 2 or 3 dimensions"));
        }
        if shape.iter().any(|&extent| extent < 1) {
            return Err(refuse("each size must be at least 1"));
        }
        let bytes_from = |dimension: usize| {
            let bytes =
                shape[dimension..].iter().try_fold(element.bytes().into(), |all, &it| it.checked_mul(all));
            bytes.ok_or_else(|| refuse("it would need more than 2**63 - 1 bytes of local memory"))
        };
        let words = std::iter::once(bytes_from(0))
            .chain(shape.iter().copied().map(Ok))
            .chain((1..=shape.len()).map(bytes_from))
            .map(|word| word.map(i64::cast_unsigned))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            ty: ArrayType { element, rank: shape.len() as u8, layout: Layout::C, writable: true },
            words,
        })
    }

    #[inline]
    pub fn ty(&self) -> ArrayType {
        self.ty
    }

    pub fn shape(&self) -> &[u64] {
        &self.words[1..=self.ty.rank.into()]
    }

    #[inline]
    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }
}
