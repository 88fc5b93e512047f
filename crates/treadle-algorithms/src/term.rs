//! What compiled code is given: a tree whose shape chooses the code, and whose numbers and arrays it reads.
//!
//! A *closure* is a tuple of a function and its first arguments. *Columns* are an array or a tuple of columns.
//! A *source* gives an element for an index, and a *sink* takes one: each is columns or a closure.
//!
//! A call on a few elements is mostly the making of these, so they are small and their usual forms allocate nothing.

use std::rc::Rc;

use treadle_front::{Number, Type};
use treadle_ir::{Constant, Scalar};
use treadle_jit::{Arguments, LocalAccessor, Value};

use crate::elements::{cast, kind, map_numbers};
use crate::{Array, Result};

/// Its tag is a whole word, since a copy that starts in the middle of one stalls the processor.
#[derive(Clone, Debug)]
#[repr(u64)]
pub enum Term {
    None,
    Real(Constant),
    Complex(Rc<[Constant; 2]>),
    /// The bits of a float16.
    Half(u16),
    DType(Number),
    Array(Rc<Array>),
    Local(Rc<LocalAccessor>),
    /// The tuple of no items.
    Empty,
    Tuple(Rc<[Term]>),
    /// A function of the library, by its dotted name: `operator.add`, `algorithms.terms.at`.
    Name(&'static str),
    /// The closure of such a function and no arguments.
    Unbound(&'static str),
    /// A user's function, by the number that the [`crate::Interpreter`] knows it by.
    Function(usize),
    /// Any other value that only the interpreter knows the type of.
    Foreign(Rc<Arguments>),
}

impl From<i64> for Term {
    #[inline]
    fn from(value: i64) -> Self {
        Self::Real(Constant::from_bits(Scalar::I64, value.cast_unsigned()))
    }
}

impl From<bool> for Term {
    fn from(value: bool) -> Self {
        Self::Real(Constant::bool(value))
    }
}

impl From<Array> for Term {
    #[inline]
    fn from(array: Array) -> Self {
        Self::Array(array.into())
    }
}

impl FromIterator<Term> for Term {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self::Tuple(items.into_iter().collect())
    }
}

impl From<&Term> for Term {
    #[inline(always)]
    fn from(term: &Term) -> Self {
        term.clone()
    }
}

/// `closure!("maps.shifted", source, 1)` binds the first arguments of a function in `library/algorithms/`.
macro_rules! closure {
    ($name:literal) => { $crate::Term::Unbound(concat!("algorithms.", $name)) };
    ($name:literal $(, $bound:expr)+) => {
        $crate::Term::tuple([$crate::Term::Name(concat!("algorithms.", $name)), $($crate::Term::from($bound)),+])
    };
}
pub(crate) use closure;

impl Term {
    #[inline(always)]
    pub fn tuple<const N: usize>(items: [Self; N]) -> Self {
        if N == 0 { Self::Empty } else { Self::Tuple(Rc::new(items)) }
    }

    /// `None` unless the value is a number.
    pub fn number(value: Value) -> Option<Self> {
        Some(match value {
            Value::Real(real) => Self::Real(real),
            Value::Complex(real, imaginary) => Self::Complex([real, imaginary].into()),
            Value::Half(bits) => Self::Half(bits),
            _ => return None,
        })
    }

    /// A closure with one more argument.
    pub fn bound(&self, argument: Self) -> Self {
        match self {
            Self::Unbound(name) => Self::tuple([Self::Name(name), argument]),
            _ => self.items().iter().cloned().chain([argument]).collect(),
        }
    }

    /// A choice that is made when the code is compiled: it asks whether this `is not None`.
    pub(crate) fn flag(is_set: bool) -> Self {
        if is_set { Self::Empty } else { Self::None }
    }

    /// The dtypes of an element, nested as it is.
    pub(crate) fn dtypes(ty: &Type) -> Self {
        match ty {
            Type::Number(number) => Self::DType(*number),
            Type::Tuple(items) => items.iter().map(Self::dtypes).collect(),
            _ => Self::None,
        }
    }

    /// Columns in the memory of a group.
    pub(crate) fn local(ty: &Type, length: i64) -> Result<Self> {
        map_numbers(ty, &mut |number| Ok(Self::Local(LocalAccessor::new(&[length], number.into())?.into())))
    }

    /// A part of columns.
    pub(crate) fn slice(&self, start: i64, length: i64) -> Self {
        match self {
            Self::Array(array) if length == array.length() => self.clone(),
            Self::Array(array) => array.slice(start, length).into(),
            _ => self.items().iter().map(|item| item.slice(start, length)).collect(),
        }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::Tuple(items) = self { items } else { &[] }
    }

    /// The name of an operator that is only that.
    pub(crate) fn name(&self) -> Option<&'static str> {
        if let Self::Unbound(name) = self { Some(name) } else { None }
    }

    /// The type of an element, if these are columns.
    #[inline]
    pub(crate) fn column_type(&self) -> Option<Type> {
        match self {
            Self::Array(array) => Some(Type::Number(array.number())),
            Self::Tuple(items) => items.iter().map(Self::column_type).collect::<Option<_>>().map(Type::Tuple),
            _ => None,
        }
    }

    pub(crate) fn for_each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        match self {
            Self::Tuple(items) => items.iter().for_each(|item| item.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    pub(crate) fn for_each_array<'a>(&'a self, visit: &mut impl FnMut(&'a Array)) {
        self.for_each_leaf(&mut |leaf| {
            if let Self::Array(array) = leaf {
                visit(array);
            }
        });
    }

    /// A value in the type of the elements that it meets, wherever Python's number would take that in NumPy.
    pub(crate) fn weakened(&self, ty: &Type) -> Self {
        match (self, ty) {
            (Self::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
                items.iter().zip(types).map(|(item, ty)| item.weakened(ty)).collect()
            }
            (Self::Real(value), Type::Number(to)) => {
                let fits = |integer| (to.part().limits().0..=to.part().limits().1).contains(&integer);
                let is_weak = match value.scalar() {
                    Scalar::F64 => kind(*to) > 1,
                    Scalar::I64 => kind(*to) > 1 || value.as_int().is_some_and(fits),
                    _ => false,
                };
                if is_weak { self.cast(ty) } else { self.clone() }
            }
            _ => self.clone(),
        }
    }

    /// One number for each item, if elements are tuples.
    pub(crate) fn repeated(&self, ty: &Type) -> Self {
        match (self, ty) {
            (Self::Real(_) | Self::Complex(_) | Self::Half(_), Type::Tuple(items)) => {
                items.iter().map(|item| self.repeated(item)).collect()
            }
            _ => self.clone(),
        }
    }

    /// A value, in a type that it has been found to fit.
    pub(crate) fn cast(&self, ty: &Type) -> Self {
        match ty {
            Type::Number(to) => cast(self, *to),
            Type::Tuple(types) => self.items().iter().zip(types).map(|(item, ty)| item.cast(ty)).collect(),
            _ => self.clone(),
        }
    }

    /// `type_of` gives the type of the one value in its arguments.
    pub(crate) fn ty(&self, type_of: &mut dyn FnMut(&Arguments) -> Type) -> Type {
        let mut arguments = Arguments::default();
        match self {
            Self::Empty | Self::Tuple(_) => {
                return Type::Tuple(self.items().iter().map(|item| item.ty(type_of)).collect());
            }
            Self::None => return Type::None,
            Self::Real(real) => return Type::Number(Number::Real(real.scalar())),
            Self::Complex(parts) => return Type::Number(Number::Complex(parts[0].scalar())),
            Self::Half(_) => return Type::Number(Number::Half),
            Self::DType(number) => return Type::DType((*number).into()),
            Self::Array(array) => return Type::Array(array.ty()),
            Self::Name(name) => return Type::Opaque((*name).into()),
            Self::Unbound(name) => return Type::Tuple(vec![Type::Opaque((*name).into())]),
            Self::Local(accessor) => arguments.push(&Value::Local(accessor)),
            Self::Function(number) => arguments.push(&Value::Function(*number)),
            Self::Foreign(foreign) => arguments.extend(foreign),
        }
        type_of(&arguments)
    }
}
