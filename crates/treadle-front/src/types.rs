//! The types of the kernel language, as callers and overloads see them.

use std::sync::Arc;

use treadle_ir::Scalar;

use crate::Handle;

/// A launch passes a number as one word (a complex one as two), an array as in
/// [`treadle_ir::Argument::Array`], a tuple as its items in order, and the rest as nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    None,
    Number(Number),
    Array(ArrayType),
    Tuple(Vec<Type>),
    /// A constant string.
    Str(Arc<str>),
    /// The work-item of a launch with this many dimensions.
    Item(u8),
    /// `np.float32` and its like, as a value.
    NumberClass(Number),
    /// `a.dtype`.
    DType(Number),
    /// An [`crate::Object::Function`] as a value.
    Function(Handle),
    /// Something that lives only inside compiled code, such as a range, by its description.
    Opaque(Arc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// A boolean, an integer or a float.
    Real(Scalar),
    /// Two floats of this type.
    Complex(Scalar),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayType {
    pub element: Number,
    pub rank: u8,
    pub layout: Layout,
    pub writable: bool,
}

/// What is known of an array's strides. Code reads them either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    C,
    Fortran,
    Any,
}
