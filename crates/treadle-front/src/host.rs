//! What the front end asks of whoever holds the functions: an interpreter, or a file of source text.

use std::sync::Arc;

use treadle_ir::{Constant, Source};

use crate::{DeclaredOptions, Diagnostic, Element, EnumClass, Number, Promotion, Target, Type};

/// An error from a host has no location: the front end adds the place that asked.
pub trait Host {
    /// The source of an [`Object::Function`].
    fn definition(&mut self, function: Handle) -> Result<FunctionDefinition, Diagnostic>;

    /// A closure variable, global or builtin of `function`.
    fn variable(&mut self, function: Handle, name: &str) -> Result<Option<Object>, Diagnostic>;

    /// An attribute of an [`Object::Named`], such as a module.
    fn attribute(&mut self, object: Handle, name: &str) -> Result<Option<Object>, Diagnostic>;

    /// The present value of an [`Object::Captured`] that holds no array, for a place that needs a
    /// constant. The host then compiles again when it changes.
    fn freeze(&mut self, slot: u32) -> Result<Object, Diagnostic>;

    /// The users' overloads of `callee`, for every target, in the order of their registration.
    fn overloads(&mut self, callee: &Callee) -> Result<Vec<Overload>, Diagnostic>;

    /// Asks an overload for a function to compile for these arguments, which it may decline. The
    /// receiver of a method or an attribute is the first argument.
    fn select(
        &mut self,
        overload: OverloadId,
        positional: &[Type],
        keywords: &[(Arc<str>, Type)],
    ) -> Result<Option<Handle>, Diagnostic>;

    /// Comes before each statement, and at the end. Once it has failed it must go on failing, and so must the compilation.
    fn attend(&mut self) -> Result<(), Diagnostic> {
        Ok(())
    }
}

/// An object of the host. The same object always has the same handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(pub u32);

/// What a name outside a function stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    None,
    Real(Constant),
    Complex(Constant, Constant),
    /// The bits of a float16.
    Half(u16),
    Str(Arc<str>),
    Tuple(Vec<Object>),
    NamedTuple {
        class: Handle,
        name: Arc<str>,
        fields: Vec<(Arc<str>, Object)>,
    },
    /// Its defaults are read as the attribute `__new__.__defaults__`.
    NamedTupleClass {
        class: Handle,
        name: Arc<str>,
        fields: Vec<Arc<str>>,
    },
    /// A member of an enum, and its value.
    Member(EnumClass, Box<Object>),
    /// `np.float32`, `treadle.float32` and their like.
    NumberClass(Number),
    DType(Element),
    /// An array, or a number that has changed before: the host passes it to every launch.
    Captured {
        slot: u32,
        ty: Type,
    },
    /// A function to compile from its source.
    Function(Handle),
    /// A class of exceptions. A built-in one has no handle.
    Exception {
        name: Arc<str>,
        handle: Option<Handle>,
    },
    /// Anything else, by the dotted name that the library would know it by: `math`, `math.sqrt`,
    /// `numpy.sqrt`, `builtins.len`, `operator.add`, `my_module.helper`. `kind` is for messages:
    /// "module", "Python function", "list".
    Named {
        name: Arc<str>,
        kind: Arc<str>,
        handle: Handle,
    },
}

#[derive(Clone, Debug)]
pub struct FunctionDefinition {
    /// Holds the whole of the function, and perhaps more. Lines end in `\n`.
    pub source: Source,
    /// Whether it is a part of Treadle, whose work is counted on the line of the user's that called it.
    pub is_own: bool,
    /// The byte of the text at which its `def` or `lambda` keyword starts.
    pub offset: u32,
    /// The value of each parameter's default, by name. `None`: evaluate those in the source.
    pub defaults: Option<Vec<(Arc<str>, Object)>>,
    /// If there are any, a call converts its arguments to the one that fits best.
    pub signatures: Vec<Signature>,
    pub role: Role,
    pub options: DeclaredOptions,
    /// The variables whose types are declared.
    pub locals: Vec<(Arc<str>, Type)>,
    pub promotion: Promotion,
}

/// What a call of a function means.
#[derive(Clone, Copy, Debug, Default)]
pub enum Role {
    #[default]
    Plain,
    /// It is called on the elements of arrays, which are broadcast. One more argument is the output.
    Elementwise,
    /// [`Host::select`] gives the function to call in its place.
    Generic(OverloadId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// A [`Type::Opaque`] takes any argument as it is.
    pub arguments: Vec<Type>,
    /// `None`: inferred.
    pub result: Option<Type>,
}

/// What an overload implements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A function by its dotted name, and its handle if the host supplied it. Library code and
    /// operators have only the name.
    Function {
        name: Arc<str>,
        handle: Option<Handle>,
    },
    Method(Arc<str>),
    Attribute(Arc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OverloadId(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct Overload {
    pub id: OverloadId,
    pub target: Target,
}
