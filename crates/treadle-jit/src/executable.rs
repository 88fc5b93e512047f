//! A kernel compiled for one list of argument types and one device.

use std::sync::Arc;

use treadle_front::{
    Diagnostic, DiagnosticKind, Handle, Host, Location, Target, Type, compile_cuda_kernel, compile_kernel,
};
use treadle_ir::{Kernel, Op};
use treadle_runtime::{Caller, Driver, Fault, Launch, Limits, Program, default_device};

use crate::{Arguments, Dialect, Error, Report, Space, cuda_limits};

pub struct Executable {
    name: String,
    /// Those of the caller's arguments, from the work-item on.
    pub types: Vec<Type>,
    /// The host's slot for each hidden argument, in order.
    pub captured: Vec<u32>,
    /// The total of a CUDA kernel's shared arrays of fixed size.
    pub static_shared_bytes: u64,
    takes_dynamic_shared: bool,
    kernel: Arc<Kernel>,
    program: Box<dyn Program>,
}

impl Executable {
    pub fn compile(
        host: &mut dyn Host,
        function: Handle,
        dialect: Dialect,
        name: &str,
        types: Vec<Type>,
    ) -> Result<Self, Error> {
        if matches!(types.first(), Some(Type::Item(_))) && types.iter().any(is_local) {
            let message = format!(
                "cannot pass a LocalAccessor to `{name}` over a Range, whose Items have no group; use an NdRange"
            );
            return Err(Diagnostic::new(DiagnosticKind::Typing, message).into());
        }
        let device = default_device()?;
        let compiled = match dialect {
            Dialect::Item => compile_kernel(host, function, &types, target(device))?,
            Dialect::Cuda => compile_cuda_kernel(host, function, &types, target(device))?,
        };
        let (bytes, limit) = (compiled.static_shared_bytes, cuda_limits::STATIC_SHARED_BYTES);
        if bytes > limit {
            return Err(Error::Value(format!(
                "kernel `{name}` has {bytes} bytes of static shared memory, over the limit of {limit}"
            )));
        }
        let kernel = Arc::new(compiled.kernel);
        Ok(Self {
            name: name.to_owned(),
            types,
            captured: compiled.captured,
            static_shared_bytes: bytes,
            takes_dynamic_shared: compiled.takes_dynamic_shared,
            program: device.build(kernel.clone())?,
            kernel,
        })
    }

    /// Runs every work-item of `space`.
    ///
    /// # Safety
    /// `space` and `arguments` must have the types that this was compiled for, and the hidden arguments
    /// must follow. Their arrays must stay valid until the call returns.
    #[inline]
    #[expect(unsafe_code, reason = "the arguments hold raw addresses")]
    pub unsafe fn launch(
        &self,
        space: &Space,
        arguments: &mut Arguments,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let launch = self.complete(space, arguments)?;
        // SAFETY: the words have the kernel's types, and the front end refuses writes to read-only ones.
        unsafe { self.program.launch(launch, caller) }.map_err(|error| match error {
            treadle_runtime::Error::Fault(fault) => self.locate(*fault, space),
            other => other.into(),
        })
    }

    /// Says how a launch would run.
    pub fn explain(&self, space: &Space, arguments: &mut Arguments) -> Result<Report, Error> {
        let explanation = self.program.explain(self.complete(space, arguments)?)?;
        let report = Report::new(&self.name, &self.types, &self.kernel, explanation);
        Ok(if space.is_grid() { report.with_axis_names() } else { report })
    }

    /// The total of the arrays that each work-item has to itself.
    pub fn private_bytes(&self) -> u64 {
        let mut total = 0;
        for function in self.kernel.module.functions.values() {
            function.walk(function.body, &mut |inst| {
                if let Op::Private { item_bytes, count } = function[inst].op {
                    total += u64::from(item_bytes) * u64::from(count);
                }
            });
        }
        total
    }

    /// Adds the last argument, the dynamic shared memory, if the kernel takes it.
    #[inline]
    fn complete<'a>(&self, space: &'a Space, arguments: &'a mut Arguments) -> Result<Launch<'a>, Error> {
        let (fixed, dynamic) = (self.static_shared_bytes, space.dynamic_shared_bytes());
        let limit = cuda_limits::SHARED_BYTES;
        if fixed + dynamic > limit {
            return Err(Error::Value(format!(
                "{fixed} bytes of static and {dynamic} of dynamic shared memory are over the limit of {limit}"
            )));
        }
        if self.takes_dynamic_shared {
            arguments.words.extend([dynamic, dynamic, 1]);
        }
        Ok(Launch { sizes: space.sizes(), group: space.group(), words: &arguments.words, stream: None })
    }

    /// Adds the source line and the work-item to a fault's message.
    #[cold]
    fn locate(&self, Fault { exception, message, span, work_item }: Fault, space: &Space) -> Error {
        let location = self.kernel.module.sources.get(span.source).map(|source| {
            Box::new(Location { source: source.clone(), range: span.start..span.end, label: String::new() })
        });
        let message = if message.is_empty() { "raised in a kernel".to_owned() } else { message };
        let notes = vec![format!("in {} of kernel `{}`", space.describe(&work_item), self.name)];
        let diagnostic = Diagnostic { location, notes, ..Diagnostic::new(DiagnosticKind::Typing, message) };
        Error::Fault { exception, message: diagnostic.to_string() }
    }
}

fn is_local(ty: &Type) -> bool {
    match ty {
        Type::Tuple(items) => items.iter().any(is_local),
        Type::NamedTuple { fields, .. } => fields.iter().any(|(_, ty)| is_local(ty)),
        _ => matches!(ty, Type::LocalAccessor(_)),
    }
}

/// The target of the device that runs a launch if nothing chooses another.
pub fn default_target() -> Result<Target, Error> {
    Ok(target(default_device()?))
}

/// The limits of the same device.
pub fn default_limits() -> Result<Limits, Error> {
    Ok(default_device()?.properties().limits)
}

fn target(_: &dyn Driver) -> Target {
    Target::Cpu
}
