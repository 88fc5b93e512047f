//! One compilation: the module being built, and what has been learned from the host.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use treadle_ir::{Argument, FuncId, Kernel, Module, Remark, Source, SourceId, Span};

use crate::lessons::Lessons;
use crate::options::{DeclaredOptions, Options};
use crate::promotion::Promotion;
use crate::shared::SharedMemory;
use crate::syntax::Definition;
use crate::value::{FunctionId, Outline, Ty};
use crate::{
    Callee, CompiledKernel, Diagnostic, DiagnosticKind, Handle, Host, Object, Overload, OverloadId, Raise,
    Role, Signature, Target, Type,
};

pub(crate) struct Compiler<'h> {
    pub host: &'h mut dyn Host,
    pub target: Target,
    pub launch: Launch,
    pub module: Module,
    pub shared: SharedMemory,
    pub lessons: Lessons,
    /// Towards [`crate::limits::STEPS`].
    pub steps: usize,
    /// Towards [`crate::limits::FUNCTION_COPIES`].
    pub function_copies: usize,
    pub remarks: BTreeSet<Remark>,
    /// `None`: the function declined.
    pub instances: FxHashMap<Request, Option<Rc<Instance>>>,
    /// The users' functions that could not be typed without the values of their constant arguments.
    pub need_constants: FxHashSet<FunctionId>,
    /// The calls being compiled, outermost first.
    pub active: Vec<Request>,
    /// The innermost call in users' code, and how to name the function that it is in.
    pub call_site: Option<(Span, Rc<str>)>,
    /// What the active calls that recurse are taken to be.
    pub guesses: FxHashMap<Request, Rc<Instance>>,
    pub raises: Vec<Raise>,
    /// While a stencil is tried: the least and the greatest offset so far, in each dimension.
    pub reach: Option<Vec<(i128, i128)>>,
    pub captures: Vec<Capture>,
    /// Whether every captured number is taken as the constant that it is now.
    pub freezes_captures: bool,
    arguments: Vec<Argument>,
    pub callables: FxHashMap<FunctionId, Rc<Callable>>,
    overloads: FxHashMap<Callee, Rc<[Overload]>>,
    selections: FxHashMap<Selection, Option<Handle>>,
}

/// The kind of launch that code is compiled for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Launch {
    /// With this many dimensions and no groups.
    Range(u8),
    Groups(u8),
    /// As `Groups(3)`, under `cuda.jit`.
    Cuda,
    /// One call from the host.
    Routine,
}

impl Launch {
    /// The launch that a value of this type belongs to.
    pub(crate) fn of(ty: &Type) -> Option<Self> {
        match *ty {
            Type::Item(rank) => Some(Self::Range(rank)),
            Type::NdItem(rank) | Type::Group(rank) => Some(Self::Groups(rank)),
            _ => None,
        }
    }

    pub(crate) fn rank(self) -> u8 {
        match self {
            Self::Range(rank) | Self::Groups(rank) => rank,
            Self::Cuda => 3,
            Self::Routine => 0,
        }
    }
}

type Selection = (OverloadId, Vec<Type>, Vec<(Arc<str>, Type)>);

/// A function's source and options.
pub(crate) struct Callable {
    pub id: FunctionId,
    pub definition: Arc<Definition>,
    pub source: SourceId,
    pub promotion: Promotion,
    pub defaults: Option<Vec<(Arc<str>, Object)>>,
    pub signatures: Vec<Signature>,
    pub role: Role,
    pub options: DeclaredOptions,
    pub locals: Vec<(Arc<str>, Type)>,
}

impl Callable {
    pub(crate) fn new(
        id: FunctionId,
        definition: Arc<Definition>,
        source: SourceId,
        promotion: Promotion,
    ) -> Self {
        let (defaults, signatures, role, options, locals) = Default::default();
        Self { id, definition, source, promotion, defaults, signatures, role, options, locals }
    }
}

/// Everything that the code of a function depends on, beside the target.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Request {
    pub function: FunctionId,
    /// One for each parameter.
    pub arguments: Vec<Outline>,
    pub options: Options,
}

/// A function, compiled for one [`Request`].
pub(crate) struct Instance {
    /// `None`: there is nothing to run, since the result is known.
    pub code: Option<FuncId>,
    /// `None`: it never returns.
    pub result: Option<Outline>,
    /// How deep its branches and loops nest, with those of its callees.
    pub control_depth: usize,
}

/// An [`Object::Captured`] that the kernel takes.
pub(crate) struct Capture {
    pub slot: u32,
    pub ty: Ty,
    pub first_word: u32,
}

impl<'h> Compiler<'h> {
    pub(crate) fn new(host: &'h mut dyn Host, target: Target, launch: Launch) -> Self {
        Self {
            host,
            target,
            launch,
            module: Module::default(),
            shared: SharedMemory::default(),
            lessons: Lessons::default(),
            steps: 0,
            function_copies: 0,
            remarks: BTreeSet::new(),
            instances: FxHashMap::default(),
            need_constants: FxHashSet::default(),
            active: Vec::new(),
            call_site: None,
            guesses: FxHashMap::default(),
            raises: Vec::new(),
            reach: None,
            captures: Vec::new(),
            freezes_captures: false,
            arguments: Vec::new(),
            callables: FxHashMap::default(),
            overloads: FxHashMap::default(),
            selections: FxHashMap::default(),
        }
    }

    pub(crate) fn finish(self, entry: FuncId) -> CompiledKernel {
        let (rank, next_word) = (self.launch.rank().into(), self.word_count());
        let Self { mut module, mut arguments, remarks, captures, shared, .. } = self;
        let takes_dynamic_shared = shared.place_dynamic(&mut module, next_word);
        arguments.extend(takes_dynamic_shared.then_some(Argument::Local { item_bytes: 1, rank: 1 }));
        CompiledKernel {
            kernel: Kernel {
                module,
                entry,
                rank,
                arguments,
                remarks: remarks.into_iter().collect(),
                is_general: false,
            },
            captured: captures.iter().map(|capture| capture.slot).collect(),
            takes_dynamic_shared,
            static_shared_bytes: shared.fixed_bytes(),
        }
    }

    pub(crate) fn callable(&mut self, id: FunctionId) -> Result<Rc<Callable>, Diagnostic> {
        if let Some(callable) = self.callables.get(&id) {
            return Ok(callable.clone());
        }
        let callable = Rc::new(match id {
            FunctionId::User(handle) => {
                let found = self.host.definition(handle)?;
                let definition = Arc::new(Definition::find(&found.source, found.offset)?);
                Callable {
                    defaults: found.defaults,
                    signatures: found.signatures,
                    role: found.role,
                    options: found.options,
                    locals: found.locals,
                    ..Callable::new(
                        id,
                        definition,
                        self.source_id(&found.source, found.is_own),
                        found.promotion,
                    )
                }
            }
            FunctionId::Library(function) => {
                let (definition, source) = function.definition()?;
                Callable::new(id, definition, self.source_id(source, true), Promotion::NumPy)
            }
            FunctionId::Inner(..) => {
                return Err(Diagnostic::new(DiagnosticKind::Internal, "an inner function was never defined"));
            }
        });
        self.callables.insert(id, callable.clone());
        Ok(callable)
    }

    fn source_id(&mut self, source: &Source, is_own: bool) -> SourceId {
        let known = self.module.sources.iter().find(|(_, known)| *known == source).map(|(id, _)| id);
        let id = known.unwrap_or_else(|| self.module.sources.push(source.clone()));
        self.module.own_sources.extend(is_own.then_some(id));
        id
    }

    /// The targets whose overloads apply, in the order that they are tried.
    pub(crate) fn targets(&self) -> impl Iterator<Item = Target> + use<> {
        let first: &[Target] = if self.launch == Launch::Cuda { &[Target::Cuda, Target::Gpu] } else { &[] };
        first.iter().copied().chain(self.target.lineage().filter(|target| !first.contains(target)))
    }

    pub(crate) fn user_overloads(&mut self, callee: &Callee) -> Result<Rc<[Overload]>, Diagnostic> {
        if let Some(overloads) = self.overloads.get(callee) {
            return Ok(overloads.clone());
        }
        let overloads: Rc<[Overload]> = self.host.overloads(callee)?.into();
        self.overloads.insert(callee.clone(), overloads.clone());
        Ok(overloads)
    }

    /// As [`Host::select`], asking once for each list of types.
    pub(crate) fn select(&mut self, selection: Selection) -> Result<Option<Handle>, Diagnostic> {
        if let Some(&chosen) = self.selections.get(&selection) {
            return Ok(chosen);
        }
        let chosen = self.host.select(selection.0, &selection.1, &selection.2)?;
        self.selections.insert(selection, chosen);
        Ok(chosen)
    }

    /// Adds a value of type `ty` to what a launch passes, and gives the number of its first word.
    pub(crate) fn add_argument(&mut self, ty: &Type) -> u32 {
        fn flatten(ty: &Type, arguments: &mut Vec<Argument>) {
            match ty {
                Type::Array(array) => {
                    arguments
                        .push(Argument::Array { item_bytes: array.element.bytes(), rank: array.rank.into() });
                }
                Type::LocalAccessor(array) => {
                    arguments
                        .push(Argument::Local { item_bytes: array.element.bytes(), rank: array.rank.into() });
                }
                Type::Tuple(items) => items.iter().for_each(|item| flatten(item, arguments)),
                Type::NamedTuple { fields, .. } => {
                    fields.iter().for_each(|(_, item)| flatten(item, arguments))
                }
                _ => arguments.extend(Ty::from(ty).scalars().into_iter().map(Argument::Scalar)),
            }
        }
        let first_word = self.word_count();
        flatten(ty, &mut self.arguments);
        first_word
    }

    fn word_count(&self) -> u32 {
        Argument::word_total(&self.arguments)
    }
}
