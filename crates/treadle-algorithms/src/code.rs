//! From a function of the library and its terms to compiled code, which is kept for the process.
#![expect(unsafe_code, reason = "the terms hold raw addresses")]

use std::hash::Hasher;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use treadle_front::{
    Call, Callee, DeclaredOptions, Diagnostic, ErrorModel, FunctionDefinition, Handle, Host, Object,
    Overload, OverloadId, Promotion, Role, Type, check_function, compile_function, compile_kernel,
};
use treadle_ir::{Kernel, Source, Span};
use treadle_jit::{Arguments, Error, Executable, Procedure, Range, Space, describe_place, target};
use treadle_runtime::{Caller, Fault, Heap, Keep, with_room_to_compile};

use crate::context::two_devices;
use crate::flat::{Key, identity};
use crate::{Context, Result, Term};

/// Whoever holds the users' functions. *Bindings* are its record of what a compilation read from outside them.
pub trait Interpreter {
    fn caller(&self) -> &dyn Caller;

    /// Runs `compile` with the types of `values`, and gives the bindings. `stale` are those that it replaces.
    fn compile(&self, values: &[Arguments], stale: Option<&Keep>, compile: &mut Compile) -> Result<Keep>;

    /// Adds the hidden arguments of these `slots`, unless the bindings no longer hold.
    fn supply(&self, bindings: &Keep, slots: &[u32], arguments: &mut Arguments) -> Result<bool>;

    /// The error for an exception on the CPU.
    fn raise(&self, fault: &Fault, procedure: &Procedure, bindings: &Keep) -> Error;
}

/// What the fault of a launch that did not wait comes back with.
pub struct Origin {
    pub bindings: Keep,
    kernel: Arc<Kernel>,
}

impl Origin {
    /// Shows the user's line at which it failed.
    pub fn describe_place(&self, span: Span) -> String {
        describe_place(&self.kernel, span, format!("in a launch of `{}`", self.kernel.name()))
    }
}

pub type Compile<'a> = dyn FnMut(&mut dyn Host, Vec<Type>) -> Result<()> + 'a;

/// Code keeps the users' functions alive, and takes about 70 KB for each version.
const MOST_VERSIONS: usize = 1024;

const ENTRY: Handle = Handle(u32::MAX);
const ENTRY_FILE: &str = "treadle.algorithms";
const FUNCTION: &str =
    "def algorithm(run, *sequences_and_operators):\n    return run(*sequences_and_operators)\n";
const KERNEL: &str =
    "def algorithm(item, run, *sequences_and_operators):\n    run(item, *sequences_and_operators)\n";

#[derive(Clone, Copy)]
enum Purpose<'a> {
    Typing,
    Calling,
    Launching(&'a Space),
}

enum Code {
    Type(Type),
    Routine(Box<Procedure>),
    Kernel(Box<Executable>),
}

struct Version {
    code: Code,
    bindings: Keep,
}

type Versions = FxHashMap<Box<[u64]>, Arc<Version>>;

/// Nothing is compiled or dropped under this lock.
fn versions() -> MutexGuard<'static, Versions> {
    static VERSIONS: LazyLock<Mutex<Versions>> = LazyLock::new(Mutex::default);
    VERSIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context<'_> {
    /// The type that a function gives. It is not called.
    pub(crate) fn result_type(&self, function: &'static str, terms: &[&Term]) -> Result<Type> {
        let version = self.prepare(Purpose::Typing, function, terms, &mut Arguments::default())?;
        let Code::Type(ty) = &version.code else { unreachable!("the purpose is in the key") };
        Ok(ty.clone())
    }

    /// Calls a function on the CPU, and gives the word of its result, if that has one.
    pub(crate) fn call(&self, function: &'static str, terms: &[&Term]) -> Result<i64> {
        let mut arguments = Arguments::default();
        let version = self.prepare(Purpose::Calling, function, terms, &mut arguments)?;
        let Code::Routine(procedure) = &version.code else { unreachable!("the purpose is in the key") };
        let mut result = [0];
        let words = &mut result[..procedure.result_width];
        // SAFETY: the code is for these terms, whose arrays are valid.
        match unsafe {
            procedure.call(&mut arguments, words, &mut Heap::default(), self.interpreter.caller())
        } {
            Ok(()) => Ok(result[0].cast_signed()),
            Err(treadle_runtime::Error::Fault(fault)) => {
                Err(self.interpreter.raise(&fault, procedure, &version.bindings))
            }
            Err(error) => Err(procedure.failure(error)),
        }
    }

    /// Launches a kernel in groups, and does not wait.
    pub(crate) fn launch(&self, kernel: &'static str, groups: i64, size: i64, terms: &[&Term]) -> Result<()> {
        let space = Space::nd_range(Range::new(&[groups.saturating_mul(size)])?, Range::new(&[size])?)?;
        self.submit(kernel, &space, terms)
    }

    pub(crate) fn submit(&self, kernel: &'static str, space: &Space, terms: &[&Term]) -> Result<()> {
        let mut arguments = Arguments::default();
        let version = self.prepare(Purpose::Launching(space), kernel, terms, &mut arguments)?;
        let Code::Kernel(executable) = &version.code else { unreachable!("the purpose is in the key") };
        let (queue, caller) = (self.device.current_queue()?, self.interpreter.caller());
        let origin = || -> Keep {
            Arc::new(Origin { bindings: version.bindings.clone(), kernel: executable.kernel().clone() })
        };
        // SAFETY: as in `call`. The queue keeps buffers alive, and waits if an array is the host's.
        unsafe { executable.submit(space, &mut arguments, &queue, caller, &origin) }
    }

    /// Finds or compiles the code, and fills `arguments` with all that it takes.
    #[inline(always)]
    fn prepare(
        &self,
        purpose: Purpose,
        function: &'static str,
        terms: &[&Term],
        arguments: &mut Arguments,
    ) -> Result<Arc<Version>> {
        let purpose_number = match purpose {
            Purpose::Typing => 0,
            Purpose::Calling => 1,
            Purpose::Launching(space) => {
                arguments.push_item(space);
                2 + usize::from(space.is_grid())
            }
        };
        let device = std::ptr::from_ref(self.device.properties()).addr();
        let mut key = Key::default();
        let numbers = (self.device.number() as usize) << 32 | terms.len() << 2 | purpose_number;
        key.write_usize(identity(function));
        key.write_usize(device);
        key.write_usize(numbers);
        key.push_all(terms.iter().copied(), arguments);
        key.end(arguments);

        let mut found = versions().get(&key.0[..]).cloned();
        let version = loop {
            match found {
                Some(version)
                    if self.interpreter.supply(&version.bindings, version.slots(), arguments)? =>
                {
                    break version;
                }
                stale => {
                    let version = Arc::new(self.compile(purpose, function, terms, stale.as_deref())?);
                    let mut all = versions();
                    let forgotten = crate::evict(&mut all, MOST_VERSIONS);
                    let replaced = all.insert(key.0[..].into(), version.clone());
                    drop((all, forgotten, replaced));
                    found = Some(version);
                }
            }
        };
        match &version.code {
            Code::Type(_) => {}
            Code::Routine(procedure) => self.watch(terms, &procedure.kernel().arguments, arguments)?,
            Code::Kernel(executable) => self.watch(terms, &executable.kernel().arguments, arguments)?,
        }
        // An operator may read a global array from anywhere.
        match arguments.device().map_err(two_devices)? {
            Some(other) if other != self.device => Err(two_devices([self.device, other])),
            _ => Ok(version),
        }
    }

    #[cold]
    fn compile(
        &self,
        purpose: Purpose,
        function: &'static str,
        terms: &[&Term],
        stale: Option<&Version>,
    ) -> Result<Version> {
        let (mut values, mut code) = (Vec::new(), None);
        let mut item = Arguments::default();
        if let Purpose::Launching(space) = purpose {
            item.push_item(space);
        }
        for term in terms {
            term.ty(&mut |value| {
                values.push(value.clone());
                Type::None
            });
        }
        let mut compile = |host: &mut dyn Host, leaves: Vec<Type>| {
            let (mut leaves, mut types) = (leaves.into_iter(), item.types(&|_| Object::None));
            types.push(Type::Opaque(function.into()));
            types.extend(terms.iter().map(|term| term.ty(&mut |_| leaves.next().unwrap_or(Type::None))));
            let build = || self.build(purpose, function, host, types);
            code = Some(with_room_to_compile(build).map_err(without_entry)?);
            Ok(())
        };
        let bindings = self.interpreter.compile(&values, stale.map(|it| &it.bindings), &mut compile)?;
        Ok(Version { code: code.expect("the interpreter has compiled"), bindings })
    }

    fn build(&self, purpose: Purpose, name: &str, host: &mut dyn Host, types: Vec<Type>) -> Result<Code> {
        let text = if let Purpose::Launching(_) = purpose { KERNEL } else { FUNCTION };
        let host = &mut WithEntry { host, text };
        let call = Call { function: ENTRY, arguments: &types, keywords: &[], result: None };
        Ok(match purpose {
            Purpose::Typing if self.device.is_host() => {
                Code::Type(compile_function(host, call, target(self.device))?.result)
            }
            Purpose::Typing => Code::Type(check_function(host, ENTRY, &types, target(self.device))?),
            Purpose::Calling => Code::Routine(Procedure::compile(host, name, call, self.device)?.into()),
            Purpose::Launching(_) => {
                let mut compiled = compile_kernel(host, ENTRY, &types, target(self.device))?;
                compiled.kernel.is_general = matches!(types[0], Type::NdItem(_));
                Code::Kernel(Executable::build(compiled, name, types, self.device)?.into())
            }
        })
    }
}

impl Version {
    fn slots(&self) -> &[u32] {
        match &self.code {
            Code::Type(_) => &[],
            Code::Routine(procedure) => &procedure.captured,
            Code::Kernel(executable) => &executable.captured,
        }
    }
}

/// The entry's line would tell a user nothing.
fn without_entry(error: Error) -> Error {
    let Error::Compile(mut diagnostic) = error else { return error };
    diagnostic.location.take_if(|location| *location.source.file == *ENTRY_FILE);
    diagnostic.notes.retain(|note| !note.contains(ENTRY_FILE));
    diagnostic.into()
}

/// A host with one more function, which calls the library's.
struct WithEntry<'a> {
    host: &'a mut dyn Host,
    text: &'static str,
}

type Answer<T> = std::result::Result<T, Diagnostic>;

impl Host for WithEntry<'_> {
    fn definition(&mut self, function: Handle) -> Answer<FunctionDefinition> {
        if function != ENTRY {
            return self.host.definition(function);
        }
        Ok(FunctionDefinition {
            source: Source { file: ENTRY_FILE.into(), first_line: 1, text: self.text.into() },
            is_own: true,
            offset: 0,
            defaults: None,
            signatures: Vec::new(),
            role: Role::Plain,
            // Operators round and raise alike on every device.
            options: DeclaredOptions {
                is_parallel: Some(true),
                may_fuse: Some(false),
                error_model: Some(ErrorModel::Kernel),
                ..Default::default()
            },
            locals: Vec::new(),
            promotion: Promotion::NumPy,
        })
    }

    fn variable(&mut self, function: Handle, name: &str) -> Answer<Option<Object>> {
        self.host.variable(function, name)
    }

    fn attribute(&mut self, object: Handle, name: &str) -> Answer<Option<Object>> {
        self.host.attribute(object, name)
    }

    fn freeze(&mut self, slot: u32) -> Answer<Object> {
        self.host.freeze(slot)
    }

    fn overloads(&mut self, callee: &Callee) -> Answer<Vec<Overload>> {
        self.host.overloads(callee)
    }

    fn select(
        &mut self,
        overload: OverloadId,
        positional: &[Type],
        keywords: &[(Arc<str>, Type)],
    ) -> Answer<Option<Handle>> {
        self.host.select(overload, positional, keywords)
    }

    fn attend(&mut self) -> Answer<()> {
        self.host.attend()
    }
}
