//! Sequences: arrays, and the lazy ones that are computed as they are read.

use treadle_front::{Number, Type};
use treadle_jit::Error;

use crate::term::closure;
use crate::{Array, Result, Term};

/// A source, which may be read at any index below its length.
#[derive(Clone, Debug)]
pub struct Sequence {
    pub(crate) source: Term,
    pub(crate) length: i64,
}

/// One element, in columns on the device that computed it.
#[derive(Debug)]
pub struct Scalar(pub Term);

impl From<Array> for Sequence {
    #[inline]
    fn from(array: Array) -> Self {
        Self { length: array.length(), source: array.into() }
    }
}

impl From<&Sequence> for Term {
    #[inline(always)]
    fn from(sequence: &Sequence) -> Self {
        sequence.source.clone()
    }
}

impl Sequence {
    pub(crate) fn new(source: Term, length: i64) -> Self {
        Self { source, length }
    }

    pub fn source(&self) -> &Term {
        &self.source
    }

    pub fn length(&self) -> i64 {
        self.length
    }

    pub fn counting(length: i64, start: &Term, step: &Term) -> Result<Self> {
        let step = match start {
            Term::Real(start) => step.weakened(&Type::Number(Number::Real(start.scalar()))),
            _ => step.clone(),
        };
        Ok(Self::new(closure!("sequences.counting", start, step), checked(length)?))
    }

    pub(crate) fn indices(length: i64) -> Self {
        Self::new(closure!("sequences.same"), length)
    }

    pub fn constant(value: &Term, length: i64) -> Result<Self> {
        Ok(Self::new(closure!("sequences.constant", value), checked(length)?))
    }

    pub fn transformed(&self, function: &Term) -> Self {
        Self::new(closure!("sequences.transformed", self, function), self.length)
    }

    pub fn zipped(parts: &[&Self]) -> Result<Self> {
        let first = parts.first().ok_or_else(|| Error::Value("there is no sequence to zip".to_owned()))?;
        parts.iter().try_for_each(|part| first.require_length(part))?;
        Ok(Self::new(parts.iter().map(|part| part.source.clone()).collect(), first.length))
    }

    /// Each index is checked when it is read.
    pub fn permuted(&self, index: &Self) -> Self {
        Self::new(closure!("sequences.permuted", self, self.length, index), index.length)
    }

    pub fn reversed(&self) -> Self {
        Self::new(closure!("sequences.mirrored", self, self.length - 1), self.length)
    }

    /// Whether each element passes `test`, or else is true.
    pub(crate) fn tested(&self, test: Option<&Term>) -> Self {
        Self::new(closure!("sequences.tested", self, test.unwrap_or(&Term::None)), self.length)
    }

    /// The same for a `stencil` of this length, if there is one.
    pub(crate) fn selected(&self, test: Option<&Term>, stencil: Option<&Self>) -> Result<Self> {
        let stencil = stencil.unwrap_or(self);
        self.require_length(stencil).map(|()| stencil.tested(test))
    }

    pub(crate) fn negated(&self) -> Self {
        Self::new(closure!("sequences.negated", self), self.length)
    }

    /// Whether each element starts a run of equal ones.
    #[inline(always)]
    pub(crate) fn heads(&self, equal: Option<&Term>) -> Self {
        Self::new(closure!("sequences.is_head", self, equality(equal)), self.length)
    }

    pub(crate) fn converted(&self, ty: &Type) -> Self {
        Self::new(closure!("sequences.cast_at", self, Term::dtypes(ty)), self.length)
    }

    #[inline]
    pub(crate) fn require_length(&self, other: &Self) -> Result<()> {
        let (one, other) = (self.length, other.length);
        let refuse = || Error::Value(format!("the sequences must have one length, not {one} and {other}"));
        (one == other).then_some(()).ok_or_else(refuse)
    }
}

#[inline(always)]
pub(crate) fn equality(equal: Option<&Term>) -> Term {
    equal.cloned().unwrap_or(Term::Unbound("operator.eq"))
}

#[inline(always)]
pub(crate) fn comparison(less: Option<&Term>) -> Term {
    less.cloned().unwrap_or(closure!("terms.precedes"))
}

fn checked(length: i64) -> Result<i64> {
    if length < 0 {
        Err(Error::Value(format!("a length cannot be negative: it is {length}")))
    } else {
        Ok(length)
    }
}
