//! Python values during lowering: a type, which holds all that is known at compile time, and the IR
//! values that hold the rest.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use treadle_ir::{Constant, Scalar};

use crate::containers::Container;
use crate::lessons::Site;
use crate::{ArrayType, Element, EnumClass, Handle, Number, library};

/// One IR value of the several that make up a [`Value`].
pub(crate) type Part = treadle_ir::Value;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Value {
    pub ty: Ty,
    /// One for each of [`Ty::scalars`].
    pub parts: SmallVec<[Part; 6]>,
}

/// A [`crate::Type`], or one that never leaves the front end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Number(Number),
    /// A number that comes from literals alone, which NumPy's promotion treats as weak.
    Literal(Number),
    /// A buffer, a byte offset, the extents and the byte strides.
    Array(ArrayType),
    /// The parts of each item, in order.
    Group(Group, Rc<[Ty]>),
    /// A list or a set: the buffer of its header.
    Container(Rc<Container>),
    Static(Static),
    /// A value if its first part is true, and otherwise None. In a loop, it is `Optional(None)` until the
    /// walk has found what else it can be.
    Optional(Rc<Ty>),
    /// A variable with no value, or an argument that was left to its default.
    Unbound,
    /// A variable that has a value if its first part is true.
    MaybeBound(Rc<Ty>),
    /// A variable that two paths gave types with nothing in common.
    Conflict(Rc<[Ty; 2]>),
}

/// Values that are made of other values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Group {
    Tuple,
    NamedTuple(Rc<TupleClass>),
    /// The value of a member of an enum.
    Member(EnumClass),
    /// Start, stop and step, each an int64 or None.
    Slice,
    /// Start, stop and step as int64, and the type of the numbers that it gives.
    Range(Scalar),
    /// An iterable and the first count.
    Enumerate,
    Zip,
    /// A sequence and its length.
    Reversed,
    /// The pieces of an f-string.
    Text,
    /// The fields of an instance of the library's class with this name.
    Object(Arc<str>),
    /// An inner function: a default, or no value, for each parameter, and the variables that it closes over.
    Closure(FunctionId),
    /// The value of a variable of the function that is this many calls deep, which is still running.
    Lent {
        depth: usize,
        slot: usize,
    },
    /// A function, and the numbers, arrays and expressions on whose elements it is called.
    Expression {
        array: ArrayType,
        is_held: bool,
    },
    /// The handle of one of these functions, which are in order.
    Choice(Rc<[Handle]>),
    /// The receiver.
    Method(Arc<str>),
    /// The arguments.
    Exception(ExceptionClass),
}

/// Values that exist only at compile time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Static {
    None,
    Ellipsis,
    /// In a closure: whatever this variable of the present function holds.
    Variable(usize),
    /// What a variable holds once its iterator has been taken from it.
    Spent,
    /// In a conflict: what an iteration of this parallel loop leaves in a variable.
    Private(Site),
    Str(Arc<str>),
    Item(u8),
    NdItem(u8),
    WorkGroup(u8),
    TupleClass(Rc<TupleClass>),
    NumberClass(Number),
    DType(Element),
    /// `np.finfo` or `np.iinfo` of this type.
    Limits(Scalar),
    Function(FunctionId),
    Module(library::Module),
    Exception(ExceptionClass),
    /// As [`crate::Object::Named`]; what library code names has no handle.
    Named {
        name: Arc<str>,
        kind: Arc<str>,
        handle: Option<Handle>,
    },
}

/// A class of named tuples.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TupleClass {
    pub handle: Handle,
    pub name: Arc<str>,
    pub fields: Vec<Arc<str>>,
}

impl TupleClass {
    pub(crate) fn new<T>(handle: Handle, name: &Arc<str>, fields: &[(Arc<str>, T)]) -> Rc<Self> {
        Rc::new(Self { handle, name: name.clone(), fields: fields.iter().map(|it| it.0.clone()).collect() })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ExceptionClass {
    pub name: Arc<str>,
    pub handle: Option<Handle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FunctionId {
    User(Handle),
    /// The one at this byte of the user's function's source.
    Inner(Handle, u32),
    Library(library::Function),
}

/// A value as it crosses a call: its type, and each part that is known. The call passes the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Outline {
    pub ty: Ty,
    pub constants: SmallVec<[Option<Constant>; 2]>,
}

impl Value {
    pub(crate) const NONE: Self = Self::empty(Ty::NONE);
    pub(crate) const UNBOUND: Self = Self::empty(Ty::Unbound);

    /// The value of a type that has no parts.
    pub(crate) const fn empty(ty: Ty) -> Self {
        Self { ty, parts: SmallVec::new_const() }
    }

    pub(crate) fn real(scalar: Scalar, part: Part) -> Self {
        Self { ty: Ty::Number(Number::Real(scalar)), parts: smallvec![part] }
    }

    pub(crate) fn int(part: Part) -> Self {
        Self::real(Scalar::I64, part)
    }

    pub(crate) fn bool(part: Part) -> Self {
        Self::real(Scalar::Bool, part)
    }

    pub(crate) fn string(text: impl Into<Arc<str>>) -> Self {
        Static::Str(text.into()).into()
    }

    pub(crate) fn group(group: Group, items: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = SmallVec::new();
        let types = items.into_iter().map(|item| {
            parts.extend(item.parts);
            item.ty
        });
        Self { ty: Ty::Group(group, types.collect()), parts }
    }

    pub(crate) fn int_tuple(parts: impl IntoIterator<Item = Part>) -> Self {
        Self::group(Group::Tuple, parts.into_iter().map(Self::int))
    }

    /// The items of a group; other values have none.
    pub(crate) fn items(&self) -> Vec<Self> {
        let Ty::Group(_, types) = &self.ty else { return Vec::new() };
        let mut parts = self.parts.iter().copied();
        types
            .iter()
            .map(|ty| Self { ty: ty.clone(), parts: parts.by_ref().take(ty.width()).collect() })
            .collect()
    }

    pub(crate) fn as_tuple(&self) -> Option<Vec<Self>> {
        self.ty.tuple_items().map(|_| self.items())
    }

    /// The items of a tuple, or else the value alone.
    pub(crate) fn one_or_many(&self) -> Vec<Self> {
        self.as_tuple().unwrap_or_else(|| vec![self.clone()])
    }

    /// The type of a number, or of the elements of an array.
    pub(crate) fn element(&self) -> Option<Number> {
        self.ty.array_like().map_or_else(|| self.ty.number(), |array| array.element.number())
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Ty::Static(Static::Str(text)) = &self.ty { Some(text) } else { None }
    }

    /// The one part of a boolean, an integer or a float.
    pub(crate) fn as_real(&self) -> Option<Part> {
        self.ty.scalar().map(|_| self.parts[0])
    }

    pub(crate) fn is_none(&self) -> bool {
        self.ty == Ty::NONE
    }

    /// The flag and the content of an optional value, or of a variable that may be bound.
    pub(crate) fn flagged(&self) -> Option<(Part, Self)> {
        let (Ty::Optional(ty) | Ty::MaybeBound(ty)) = &self.ty else { return None };
        Some((self.parts[0], Self { ty: Ty::clone(ty), parts: self.parts[1..].into() }))
    }

    /// The same value, no longer counted as a literal.
    pub(crate) fn strong(self) -> Self {
        Self { ty: self.ty.strong(), parts: self.parts }
    }
}

impl From<Static> for Value {
    fn from(value: Static) -> Self {
        Self::empty(Ty::Static(value))
    }
}

impl Ty {
    pub(crate) const NONE: Self = Self::Static(Static::None);

    /// The type of the value whenever it is not None, if that can be.
    pub(crate) fn unless_none(&self) -> Option<&Self> {
        match self {
            Self::Optional(ty) => ty.unless_none(),
            _ => (*self != Self::NONE).then_some(self),
        }
    }

    pub(crate) fn real(scalar: Scalar) -> Self {
        Self::Number(Number::Real(scalar))
    }

    pub(crate) fn number(&self) -> Option<Number> {
        match self {
            Self::Number(number) | Self::Literal(number) => Some(*number),
            Self::Group(Group::Member(class), value) if class.is_int => value[0].number(),
            _ => None,
        }
    }

    pub(crate) fn scalar(&self) -> Option<Scalar> {
        if let Some(Number::Real(scalar)) = self.number() { Some(scalar) } else { None }
    }

    /// The items of a tuple, named or not.
    pub(crate) fn tuple_items(&self) -> Option<&[Self]> {
        if let Self::Group(Group::Tuple | Group::NamedTuple(_), items) = self { Some(items) } else { None }
    }

    pub(crate) fn is_iterator(&self) -> bool {
        match self {
            Self::Optional(ty) | Self::MaybeBound(ty) => ty.is_iterator(),
            Self::Group(Group::Lent { .. }, items) => items[0].is_iterator(),
            Self::Group(Group::Object(class), _) => matches!(&**class, "ndindex" | "nditer"),
            _ => matches!(self, Self::Group(Group::Enumerate | Group::Zip | Group::Reversed, _)),
        }
    }

    /// The users' functions that a value of this type may be.
    pub(crate) fn functions(&self) -> Option<&[Handle]> {
        match self {
            Self::Static(Static::Function(FunctionId::User(handle))) => Some(std::slice::from_ref(handle)),
            Self::Group(Group::Choice(handles), _) => Some(handles),
            _ => None,
        }
    }

    pub(crate) fn is_half(&self) -> bool {
        self.number() == Some(Number::Half)
    }

    /// Whether this is an integer or a boolean.
    pub(crate) fn is_integral(&self) -> bool {
        self.scalar().is_some_and(|scalar| !scalar.is_float())
    }

    pub(crate) fn strong(&self) -> Self {
        match self {
            Self::Literal(number) => Self::Number(*number),
            Self::Optional(ty) => Self::Optional(Rc::new(ty.strong())),
            Self::Group(group, items) => Self::Group(group.clone(), items.iter().map(Self::strong).collect()),
            _ => self.clone(),
        }
    }

    /// The type of each part.
    pub(crate) fn scalars(&self) -> SmallVec<[Scalar; 8]> {
        match self {
            Self::Number(number) | Self::Literal(number) => smallvec![number.part(); number.width()],
            Self::Array(array) => {
                let mut scalars = smallvec![Scalar::I64; 2 + 2 * usize::from(array.rank)];
                scalars[0] = Scalar::Ptr;
                scalars
            }
            Self::Container(_) => smallvec![Scalar::Ptr],
            Self::Group(_, items) => items.iter().flat_map(Self::scalars).collect(),
            Self::Optional(ty) | Self::MaybeBound(ty) => {
                std::iter::once(Scalar::Bool).chain(ty.scalars()).collect()
            }
            Self::Static(_) | Self::Unbound | Self::Conflict(_) => smallvec![],
        }
    }

    pub(crate) fn width(&self) -> usize {
        self.scalars().len()
    }
}
