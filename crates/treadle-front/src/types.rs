//! The types of the kernel language, as callers and overloads see them.

use std::fmt;
use std::sync::Arc;

use treadle_ir::Scalar;

use crate::value::Ty;
use crate::{Handle, RecordId};

/// A launch passes a number as one word (a complex one as two), an array as in
/// [`treadle_ir::Argument::Array`], a tuple as its items in order, and the rest as nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    None,
    Number(Number),
    /// With no dimensions and an [`Element::Record`], it is one record: NumPy's `void`.
    Array(ArrayType),
    /// Passed as a [`treadle_ir::Argument::Local`], with C strides. The kernel sees an array.
    LocalAccessor(ArrayType),
    Tuple(Vec<Type>),
    /// Passed as a tuple.
    NamedTuple {
        class: Handle,
        name: Arc<str>,
        fields: Vec<(Arc<str>, Type)>,
    },
    /// A boolean, and then a value that counts only if that is true. It is never an argument from a host.
    Optional(Box<Type>),
    /// A member of an enum, passed as its value.
    Member(EnumClass, Box<Type>),
    /// One buffer, whose first three words are a length, a capacity and the buffer of the items. Numbers lie
    /// as in an array. Any other item has a word for each of its parts, and at least one. The type of the
    /// items is `None` if there never are any.
    List(Box<Type>),
    /// As a list, but each of its places starts with a word that is 1 if it is in use, and every part
    /// has a word. A host passes an empty one, whose fourth word is a list of the items to put in.
    Set(Box<Type>),
    /// A constant string.
    Str(Arc<str>),
    /// The work-item of a launch with this many dimensions.
    Item(u8),
    /// The work-item of a launch in groups.
    NdItem(u8),
    Group(u8),
    /// `np.float32` and its like, as a value.
    NumberClass(Number),
    /// `a.dtype`.
    DType(Element),
    /// An [`crate::Object::Function`] as a value.
    Function(Handle),
    /// Something that lives only inside compiled code, such as a range, by its description.
    Opaque(Arc<str>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EnumClass {
    pub handle: Handle,
    pub name: Arc<str>,
    /// Whether its members are integers too.
    pub is_int: bool,
}

impl Type {
    pub fn number(&self) -> Option<Number> {
        Ty::from(self).number()
    }

    /// The type of each IR value that holds a value of this type.
    pub fn parts(&self) -> Vec<Scalar> {
        Ty::from(self).scalars().into_vec()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// A boolean, an integer or a float.
    Real(Scalar),
    /// Two floats of this type.
    Complex(Scalar),
    /// float16, held as its bits in a `U16`.
    Half,
}

impl Number {
    /// The type with NumPy's name `name`, such as `float32` or `intp`.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(Self::Real(match name {
            "bool" | "bool_" => Scalar::Bool,
            "int8" => Scalar::I8,
            "int16" => Scalar::I16,
            "int32" | "intc" => Scalar::I32,
            "int64" | "intp" | "int_" => Scalar::I64,
            "uint8" => Scalar::U8,
            "uint16" => Scalar::U16,
            "uint32" | "uintc" => Scalar::U32,
            "uint64" | "uintp" => Scalar::U64,
            "float32" | "single" => Scalar::F32,
            "float64" | "double" => Scalar::F64,
            "float16" | "half" => return Some(Self::Half),
            "complex64" => return Some(Self::Complex(Scalar::F32)),
            "complex128" => return Some(Self::Complex(Scalar::F64)),
            _ => return None,
        }))
    }

    /// The type of each IR value that holds the number.
    pub fn part(self) -> Scalar {
        match self {
            Self::Real(part) | Self::Complex(part) => part,
            Self::Half => Scalar::U16,
        }
    }

    /// The number of parts.
    pub fn width(self) -> usize {
        if let Self::Complex(_) = self { 2 } else { 1 }
    }

    pub fn bytes(self) -> u32 {
        self.part().bytes() * self.width() as u32
    }
}

/// What an array holds: NumPy's dtype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Number(Number),
    Record(RecordId),
}

impl Element {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Number(number) => number.bytes(),
            Self::Record(record) => record.get().bytes,
        }
    }

    pub fn number(self) -> Option<Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }
}

impl From<Number> for Element {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayType {
    pub element: Element,
    pub rank: u8,
    pub layout: Layout,
    pub writable: bool,
}

impl ArrayType {
    /// Whether this is one record.
    pub fn is_record(self) -> bool {
        self.rank == 0 && self.element.number().is_none()
    }
}

/// What is known of an array's strides. Code reads them either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    C,
    Fortran,
    Any,
}

impl Layout {
    /// Numba's letter.
    pub fn letter(self) -> char {
        match self {
            Self::C => 'C',
            Self::Fortran => 'F',
            Self::Any => 'A',
        }
    }
}

/// Numba's spelling.
/// Of a string in a message.
const SHOWN_CHARACTERS: usize = 60;

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Number(number) => number.fmt(f),
            Self::Array(array) => array.fmt(f),
            Self::Tuple(items) => match &items[..] {
                [first, rest @ ..] if rest.iter().all(|item| item == first) => {
                    write!(f, "UniTuple({first} x {})", items.len())
                }
                _ => write!(f, "Tuple({})", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            },
            Self::LocalAccessor(array) => write!(f, "LocalAccessor({}, {}d)", array.element, array.rank),
            Self::NamedTuple { name, fields, .. } => {
                let fields: Vec<_> = fields.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
                write!(f, "{name}({})", fields.join(", "))
            }
            Self::Member(class, value) => write!(f, "Enum<{value}>({})", class.name),
            Self::Optional(ty) => write!(f, "Optional({ty})"),
            Self::List(item) => write!(f, "list({item})"),
            Self::Set(item) => write!(f, "set({item})"),
            Self::NdItem(rank) => write!(f, "NdItem({rank})"),
            Self::Group(rank) => write!(f, "Group({rank})"),
            Self::Str(text) if let Some((end, _)) = text.char_indices().nth(SHOWN_CHARACTERS) => {
                write!(f, "Literal[str]({}...)", &text[..end])
            }
            Self::Str(text) => write!(f, "Literal[str]({text})"),
            Self::Item(rank) => write!(f, "Item({rank})"),
            Self::NumberClass(number) => write!(f, "class({number})"),
            Self::DType(number) => write!(f, "dtype({number})"),
            Self::Function(_) => f.write_str("function"),
            Self::Opaque(description) => f.write_str(description),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(scalar) => scalar.fmt(f),
            Self::Complex(part) => write!(f, "complex{}", 2 * part.bits()),
            Self::Half => f.write_str("float16"),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Record(record) => record.fmt(f),
        }
    }
}

impl fmt::Display for ArrayType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = if self.writable { "" } else { "readonly " };
        if self.is_record() {
            return write!(f, "{access}{}", self.element);
        }
        write!(f, "{access}array({}, {}d, {})", self.element, self.rank, self.layout.letter())
    }
}
