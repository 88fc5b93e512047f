//! Terms as one call's arguments, and as the key that chooses its code.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;
use treadle_front::{Layout, Number};
use treadle_jit::{Arguments, Value};

use crate::Term;

/// Two lists of terms have the same types if their keys are equal. It has a word for each term, in prefix order.
#[derive(Default)]
pub(crate) struct Key(pub SmallVec<[u64; 48]>);

/// The lowest bits of a term's word.
enum Tag {
    None,
    Number,
    DType,
    Array,
    Tuple,
    Name,
    Unbound,
    Function,
    /// Its type is in the arguments' tokens.
    Spelt,
}

impl Key {
    /// Adds the terms to the key, and their values to `arguments`.
    pub(crate) fn push_all<'t>(&mut self, terms: impl Iterator<Item = &'t Term>, arguments: &mut Arguments) {
        for term in terms {
            let (tag, detail) = match term {
                Term::None => (Tag::None, 0),
                Term::Real(real) => {
                    arguments.push_hidden(&Value::Real(*real));
                    (Tag::Number, code(Number::Real(real.scalar())))
                }
                Term::Complex(parts) => {
                    arguments.push_hidden(&Value::Complex(parts[0], parts[1]));
                    (Tag::Number, code(Number::Complex(parts[0].scalar())))
                }
                Term::Half(bits) => {
                    arguments.push_hidden(&Value::Half(*bits));
                    (Tag::Number, code(Number::Half))
                }
                Term::DType(number) => (Tag::DType, code(*number)),
                Term::Array(array) => {
                    array.push(arguments);
                    let ty = array.ty();
                    let flags = usize::from(ty.layout == Layout::C) << 1 | usize::from(ty.writable);
                    (Tag::Array, code(array.number()) << 2 | flags)
                }
                Term::Empty => (Tag::Tuple, 0),
                Term::Tuple(items) => {
                    self.push(Tag::Tuple, items.len());
                    self.push_all(items.iter(), arguments);
                    continue;
                }
                Term::Name(name) => (Tag::Name, identity(name)),
                Term::Unbound(name) => (Tag::Unbound, identity(name)),
                Term::Function(number) => (Tag::Function, *number),
                Term::Local(accessor) => {
                    arguments.push(&Value::Local(accessor));
                    (Tag::Spelt, 0)
                }
                Term::Foreign(foreign) => {
                    arguments.extend(foreign);
                    (Tag::Spelt, 0)
                }
            };
            self.push(tag, detail);
        }
    }

    /// Ends the key, once `arguments` have all the terms.
    #[inline]
    pub(crate) fn end(&mut self, arguments: &Arguments) {
        arguments.tokens().iter().for_each(|token| token.hash(self));
    }

    #[inline(always)]
    fn push(&mut self, tag: Tag, detail: usize) {
        self.0.push((detail as u64) << 4 | tag as u64);
    }
}

/// It keeps all that it is given, so unequal things stay so.
impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        bytes.chunks(8).for_each(|bytes| self.0.push(word(bytes)));
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.0.push(word as u64);
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is compared whole")
    }
}

/// Two names could start at one address, but not with one length too.
#[inline(always)]
pub(crate) fn identity(name: &'static str) -> usize {
    name.as_ptr().addr() ^ name.len() << 48
}

#[inline(always)]
fn code(number: Number) -> usize {
    match number {
        Number::Half => 0,
        Number::Real(scalar) => (scalar as usize) << 2 | 1,
        Number::Complex(scalar) => (scalar as usize) << 2 | 2,
    }
}
