//! What compiled code is given: a tree whose shape chooses the code, and whose numbers and arrays it reads.
//!
//! A *closure* is a tuple of a function and its first arguments. *Columns* are an array or a tuple of columns.
//! A *source* gives an element for an index, and a *sink* takes one: each is columns or a closure.

use std::rc::Rc;

use treadle_front::Type;
use treadle_ir::{Constant, Scalar};
use treadle_jit::{Arguments, LocalAccessor, Value};

use crate::elements::{cast, kind, map_numbers};
use crate::{Array, Result};

#[derive(Clone, Debug)]
pub enum Term {
    None,
    /// A number, or the type of one.
    Number(Value<'static>),
    Array(Array),
    Local(Rc<LocalAccessor>),
    Tuple(Rc<[Term]>),
    /// A function of the library, by its dotted name: `operator.add`, `algorithms.terms.at`.
    Name(&'static str),
    /// One value that only the [`crate::Interpreter`] knows the type of, such as a user's function.
    Foreign(Rc<Arguments>),
}

impl From<i64> for Term {
    fn from(value: i64) -> Self {
        Self::Number(Value::Real(Constant::from_bits(Scalar::I64, value.cast_unsigned())))
    }
}

impl From<bool> for Term {
    fn from(value: bool) -> Self {
        Self::Number(Value::Real(Constant::bool(value)))
    }
}

impl From<&Term> for Term {
    fn from(term: &Term) -> Self {
        term.clone()
    }
}

/// `closure!("maps.shifted", source, 1)` binds the first arguments of a function in `library/algorithms/`.
macro_rules! closure {
    ($name:literal $(, $bound:expr)*) => {
        $crate::Term::closure(concat!("algorithms.", $name), [$($crate::Term::from($bound)),*])
    };
}
pub(crate) use closure;

impl Term {
    pub fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::Tuple(items.into_iter().collect())
    }

    pub fn closure(function: &'static str, bound: impl IntoIterator<Item = Self>) -> Self {
        Self::tuple([Self::Name(function)].into_iter().chain(bound))
    }

    /// A choice that is made when the code is compiled: it asks whether this `is not None`.
    pub(crate) fn flag(is_set: bool) -> Self {
        if is_set { Self::tuple([]) } else { Self::None }
    }

    /// The dtypes of an element, nested as it is.
    pub(crate) fn dtypes(ty: &Type) -> Self {
        map_numbers(ty, &mut |number| Ok(Self::Number(Value::DType(number.into())))).unwrap_or(Self::None)
    }

    /// Columns in the memory of a group.
    pub(crate) fn local(ty: &Type, length: i64) -> Result<Self> {
        map_numbers(ty, &mut |number| Ok(Self::Local(LocalAccessor::new(&[length], number.into())?.into())))
    }

    /// A part of columns.
    pub(crate) fn slice(&self, start: i64, length: i64) -> Self {
        match self {
            Self::Array(array) => Self::Array(array.slice(start, length)),
            _ => Self::tuple(self.items().iter().map(|item| item.slice(start, length))),
        }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::Tuple(items) = self { items } else { &[] }
    }

    /// The name of an operator that is only that.
    pub(crate) fn name(&self) -> Option<&'static str> {
        if let [Self::Name(name)] = self.items() { Some(name) } else { None }
    }

    /// The type of an element, if these are columns.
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
                Self::tuple(items.iter().zip(types).map(|(item, ty)| item.weakened(ty)))
            }
            (Self::Number(Value::Real(value)), Type::Number(to)) => {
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
            (Self::Number(_), Type::Tuple(items)) => {
                Self::tuple(items.iter().map(|item| self.repeated(item)))
            }
            _ => self.clone(),
        }
    }

    /// A value, in a type that it has been found to fit.
    pub(crate) fn cast(&self, ty: &Type) -> Self {
        let (Self::Number(value), Type::Number(to)) = (self, ty) else {
            let Type::Tuple(types) = ty else { return self.clone() };
            return Self::tuple(self.items().iter().zip(types).map(|(item, ty)| item.cast(ty)));
        };
        Self::Number(cast(*value, *to))
    }

    pub(crate) fn push(&self, arguments: &mut Arguments) {
        match self {
            Self::None => arguments.push(&Value::None),
            Self::Number(value) => arguments.push(value),
            Self::Array(array) => array.push(arguments),
            Self::Local(accessor) => arguments.push(&Value::Local(accessor)),
            Self::Tuple(items) => {
                arguments.push(&Value::Tuple(items.len()));
                items.iter().for_each(|item| item.push(arguments));
            }
            // Two names could start at one address, but not with one length too.
            Self::Name(name) => arguments.push(&Value::Function(name.as_ptr().addr() ^ name.len() << 48)),
            Self::Foreign(foreign) => arguments.extend(foreign),
        }
    }

    /// `type_of` gives the type of the one value in its arguments.
    pub(crate) fn ty(&self, type_of: &mut dyn FnMut(&Arguments) -> Type) -> Type {
        match self {
            Self::Tuple(items) => Type::Tuple(items.iter().map(|item| item.ty(type_of)).collect()),
            Self::Name(name) => Type::Opaque((*name).into()),
            _ => {
                let mut arguments = Arguments::default();
                self.push(&mut arguments);
                type_of(&arguments)
            }
        }
    }
}
