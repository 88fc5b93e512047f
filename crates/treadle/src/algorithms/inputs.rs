//! What the algorithms take. An input that cannot be made keeps its error until the algorithm runs.
#![expect(unsafe_code, reason = "arrays are lent by address")]

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use treadle_algorithms::{self as inner, Memory, Term};
use treadle_jit::catch_panic;
use treadle_text::{Callable, Module};

use super::call::Held;
use crate::arguments::{Flat, Parts, for_tuples};
use crate::numbers::Scalar;
use crate::{Argument, Error, Function, Lend, Result};

/// Everything that walks a term recurses.
const MOST_LEVELS: u32 = 32;

/// Something of `treadle_algorithms`, with the functions that it names. Its arrays are lent for `'a`.
#[derive(Clone)]
struct Input<'a, T> {
    made: Result<T>,
    functions: Vec<treadle_text::Function>,
    levels: u32,
    lent: PhantomData<&'a ()>,
}

impl<'a, T> Input<'a, T> {
    fn new(made: Result<T>) -> Self {
        Self { made, functions: Vec::new(), levels: 0, lent: PhantomData }
    }

    fn join<U, V>(mut self, other: Input<'a, U>, make: impl FnOnce(T, U) -> Result<V>) -> Input<'a, V> {
        self.functions.extend(other.functions);
        let levels = self.levels.max(other.levels) + 1;
        let made = match levels > MOST_LEVELS {
            true => {
                Err(Error::invalid(format!("sequences and operators may be nested only {MOST_LEVELS} deep")))
            }
            false => self.made.and_then(|ours| make(ours, other.made?)),
        };
        Input { made, functions: self.functions, levels, lent: PhantomData }
    }

    fn map<V>(self, make: impl FnOnce(T) -> Result<V>) -> Input<'a, V> {
        self.join(Input::new(Ok(())), |ours, ()| make(ours))
    }

    fn hold(self, held: &mut Held, term: fn(&T) -> &Term) -> Result<T> {
        held.functions.extend(self.functions);
        self.made.inspect(|made| held.terms.push(term(made).clone()))
    }
}

/// An array of one dimension, or elements that are computed as they are read. A tuple of sequences of one
/// length is a sequence of tuples.
///
/// ```
/// use treadle::algorithms::{Sequence, reduce};
///
/// let products = Sequence::from((&[1.0, 2.0], &[3.0, 4.0])).transformed("lambda pair: pair[0] * pair[1]");
/// assert_eq!(reduce(products).run::<f64>()?, 11.0);
/// # Ok::<(), treadle::Error>(())
/// ```
#[derive(Clone)]
pub struct Sequence<'a>(Input<'a, inner::Sequence>);

impl<'a> Sequence<'a> {
    /// `start`, `start + step` and so on.
    pub fn counting(count: usize, start: impl Into<Value<'a>>, step: impl Into<Value<'a>>) -> Self {
        Self(
            start.into().0.join(step.into().0, |start, step| {
                Ok(inner::Sequence::counting(length(count)?, &start, &step)?)
            }),
        )
    }

    /// `value`, `count` times.
    pub fn constant(value: impl Into<Value<'a>>, count: usize) -> Self {
        Self(value.into().0.map(|value| Ok(inner::Sequence::constant(&value, length(count)?)?)))
    }

    /// `function` of each element.
    pub fn transformed(self, function: impl Into<Operator<'a>>) -> Self {
        Self(self.0.join(function.into().0, |x, function| Ok(x.transformed(&function))))
    }

    /// The element at each `index`.
    pub fn permuted(self, index: impl Into<Self>) -> Self {
        Self(self.0.join(index.into().0, |x, index| Ok(x.permuted(&index))))
    }

    /// From the last element to the first.
    pub fn reversed(self) -> Self {
        Self(self.0.map(|x| Ok(x.reversed())))
    }

    fn zipped(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = listed(parts.into_iter().map(|part| part.0));
        Self(parts.map(|parts| Ok(inner::Sequence::zipped(&Vec::from_iter(&parts))?)))
    }

    pub(super) fn hold(self, held: &mut Held) -> Result<inner::Sequence> {
        self.0.hold(held, inner::Sequence::source)
    }
}

fn listed<'a, T>(items: impl IntoIterator<Item = Input<'a, T>>) -> Input<'a, Vec<T>> {
    items.into_iter().fold(Input::new(Ok(Vec::new())), |all, item| {
        let levels = all.levels.max(item.levels);
        Input { levels, ..all.join(item, |all, item| Ok(all.into_iter().chain([item]).collect())) }
    })
}

impl<'a, A: Lend + 'a> From<A> for Sequence<'a> {
    fn from(array: A) -> Self {
        Self(Input::new(array.lend(
            |Parts::<'a, '_> { ty, address, extents, strides, placement, .. }| {
                let (&[length], &[stride], Some(dtype)) = (extents, strides, ty.element.number()) else {
                    return Err(Error::invalid(format!("a sequence must have 1 dimension, not {}", ty.rank)));
                };
                let memory =
                    placement.map_or(Memory::Lent, |it| Memory::Placed(it.buffer.clone(), it.device));
                let shape = (length as i64, stride as i64);
                // SAFETY: the elements are lent for `'a`, as is all that is made from them.
                Ok(unsafe { inner::Array::new(dtype, address as u64, shape, ty.writable, memory) }.into())
            },
        )))
    }
}

/// Where [`Algorithm::write`](super::Algorithm::write) puts a result: an array by `&mut`, or a tuple of them.
pub trait Destination<'a>: Into<Sequence<'a>> {}

impl<'a, A: Lend + 'a> Destination<'a> for A {}

/// A number, or a tuple of values. An `i64` or an `f64` takes the type of the elements that it meets, as
/// Python's numbers do in NumPy.
#[derive(Clone)]
pub struct Value<'a>(Input<'a, Term>);

impl Value<'_> {
    pub(super) fn hold(self, held: &mut Held) -> Result<Term> {
        self.0.hold(held, |term| term)
    }
}

impl<N: Into<Scalar>> From<N> for Value<'_> {
    fn from(number: N) -> Self {
        Self(Input::new(Ok(Term::number(number.into().value()).expect("a scalar is a number"))))
    }
}

macro_rules! tuple {
    ($($name:ident $field:tt)*) => {
        impl<'a, $($name: Into<Sequence<'a>>),*> From<($($name,)*)> for Sequence<'a> {
            fn from(parts: ($($name,)*)) -> Self {
                Self::zipped([$(parts.$field.into()),*])
            }
        }

        impl<'a, $($name: Destination<'a>),*> Destination<'a> for ($($name,)*) {}

        impl<'a, $($name: Into<Value<'a>>),*> From<($($name,)*)> for Value<'a> {
            fn from(parts: ($($name,)*)) -> Self {
                Self(listed([$(parts.$field.into().0),*]).map(|items| Ok(Term::from_iter(items))))
            }
        }
    };
}

for_tuples!(tuple);

/// A function of elements: a [`Function`], or text. The text is a name such as `max`, `operator.mul` or
/// `np.hypot`, or else a `lambda` or a `def`. Each text is compiled once, so [bind](Operator::bind) what
/// changes.
///
/// ```
/// use treadle::algorithms::{Operator, count_if};
///
/// let above = Operator::from("lambda limit, x: x > limit");
/// assert_eq!(count_if(&[1, 5, 9], above.bind(4)).run::<usize>()?, 2);
/// # Ok::<(), treadle::Error>(())
/// ```
#[derive(Clone)]
pub struct Operator<'a>(Input<'a, Term>);

impl<'a> Operator<'a> {
    /// Gives it its next argument, from the first on. That may be an array.
    pub fn bind(self, argument: impl Argument + 'a) -> Self {
        let mut list = Flat::<'a>::new();
        argument.push(&mut list);
        let bound = Term::Foreign(Rc::new(list.inner));
        Self(self.0.map(|closure| Ok(closure.bound(bound))))
    }

    pub(super) fn hold(self, held: &mut Held) -> Result<Term> {
        self.0.hold(held, |term| term)
    }

    fn of(function: treadle_text::Function) -> Self {
        let closure = Term::tuple([Term::Function(function.identity())]);
        Self(Input { functions: vec![function], ..Input::new(Ok(closure)) })
    }
}

impl From<&Function> for Operator<'_> {
    fn from(function: &Function) -> Self {
        Self::of(function.source.clone())
    }
}

impl From<&str> for Operator<'_> {
    fn from(text: &str) -> Self {
        static TEXTS: LazyLock<Mutex<Texts>> = LazyLock::new(Mutex::default);
        TEXTS
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .find(text)
            .unwrap_or_else(|it| Self(Input::new(Err(it))))
    }
}

/// The same text gives the same function, and so finds its code again.
#[derive(Default)]
struct Texts {
    parsed: FxHashMap<Box<str>, Callable>,
    /// Those of the library's functions, which are few.
    names: FxHashSet<&'static str>,
}

impl Texts {
    /// All are let go of when there are this many.
    const MOST: usize = 1024;

    fn find<'a>(&mut self, text: &str) -> Result<Operator<'a>> {
        if !self.parsed.contains_key(text) {
            if self.parsed.len() >= Self::MOST {
                self.parsed.clear();
            }
            self.parsed.insert(text.into(), catch_panic(|| Ok(Module::callable("<operator>", text)?))?);
        }
        Ok(match &self.parsed[text] {
            Callable::Function(function) => Operator::of(function.clone()),
            Callable::Named(name) => {
                let name = self.names.get(&**name).copied().unwrap_or_else(|| name.to_string().leak());
                self.names.insert(name);
                Operator(Input::new(Ok(Term::Unbound(name))))
            }
        })
    }
}

pub(super) fn length(count: usize) -> Result<i64> {
    count.try_into().map_err(|_| Error::invalid(format!("{count} is over the limit of 2**63 - 1")))
}
