//! A kernel compiled for one list of argument types and one device.

use std::sync::Arc;

use treadle_front::{
    CompiledKernel, Diagnostic, DiagnosticKind, Handle, Host, Location, Target, Type, compile_cuda_kernel,
    compile_kernel,
};
use treadle_ir::{Kernel, Span};
use treadle_runtime::layers::{Stage, compiling};
use treadle_runtime::tally::{self, CountedKernel};
use treadle_runtime::{BuiltKernel, Caller, Device, Fault, Keep, Launch, Queue, Work};

use crate::{Arguments, Dialect, Error, Report, Space, cuda_limits, review};

pub struct Executable {
    name: String,
    /// Those of the caller's arguments, from the work-item on.
    pub types: Vec<Type>,
    /// The host's slot for each hidden argument, in order.
    pub captured: Vec<u32>,
    /// The total of a CUDA kernel's shared arrays of fixed size.
    pub static_shared_bytes: u64,
    takes_dynamic_shared: bool,
    built: BuiltKernel,
    counted: CountedKernel,
}

impl Executable {
    pub fn compile(
        host: &mut dyn Host,
        function: Handle,
        dialect: Dialect,
        name: &str,
        types: Vec<Type>,
        device: Device,
    ) -> Result<Self, Error> {
        if matches!(types.first(), Some(Type::Item(_))) && types.iter().any(is_local) {
            let message = format!(
                "cannot pass a LocalAccessor to `{name}` over a Range, whose Items have no group; use an NdRange"
            );
            return Err(Diagnostic::new(DiagnosticKind::Typing, message).into());
        }
        let compiled = compiling(device, name, Stage::Front, || match dialect {
            Dialect::Item => compile_kernel(host, function, &types, target(device)),
            Dialect::Cuda => compile_cuda_kernel(host, function, &types, target(device)),
        })?;
        Self::build(compiled, name, types, device)
    }

    /// Of what the front end has made for arguments of these `types`.
    pub fn build(
        compiled: CompiledKernel,
        name: &str,
        types: Vec<Type>,
        device: Device,
    ) -> Result<Self, Error> {
        let (bytes, limit) = (compiled.static_shared_bytes, cuda_limits::STATIC_SHARED_BYTES);
        if bytes > limit {
            return Err(Error::Value(format!(
                "kernel `{name}` has {bytes} bytes of static shared memory, over the limit of {limit}"
            )));
        }
        let kernel = named(compiled.kernel, name);
        let built =
            BuiltKernel::build(device, kernel.clone()).map_err(|error| at_line(error, &kernel, device))?;
        Ok(Self {
            name: name.to_owned(),
            types,
            captured: compiled.captured,
            static_shared_bytes: bytes,
            takes_dynamic_shared: compiled.takes_dynamic_shared,
            built,
            counted: CountedKernel::default(),
        })
    }

    #[inline]
    pub fn device(&self) -> Device {
        self.built.device()
    }

    pub fn kernel(&self) -> &Arc<Kernel> {
        self.built.kernel()
    }

    /// Runs every work-item of `space`, on `queue` or else the current one, and waits for them.
    ///
    /// # Safety
    /// `space` and `arguments` must have the types that this was compiled for, and the hidden arguments
    /// must follow. Their arrays must stay valid until the call returns.
    #[inline(always)]
    #[expect(unsafe_code, reason = "the arguments hold raw addresses")]
    pub unsafe fn launch(
        &self,
        space: &Space,
        arguments: &mut Arguments,
        queue: Option<&Queue>,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let work = self.complete(space, arguments)?;
        // SAFETY: the words have the kernel's types, and the front end refuses writes to read-only ones.
        let outcome = unsafe {
            match queue {
                _ if tally::is_on() => self.launch_counted(space, work, queue, caller, None),
                _ if self.device().is_host() => self.built.run_on_host(work, caller),
                Some(queue) => queue.run(&self.built, work, caller),
                None => self.device().current_queue()?.run(&self.built, work, caller),
            }
        };
        outcome.map_err(|error| self.failure(error, space))
    }

    /// Adds the launch to `queue`. See [`Queue::submit`].
    ///
    /// # Safety
    /// As for [`Executable::launch`].
    #[expect(unsafe_code, reason = "the arguments hold raw addresses")]
    pub unsafe fn submit(
        &self,
        space: &Space,
        arguments: &mut Arguments,
        queue: &Queue,
        caller: &dyn Caller,
        origin: &dyn Fn() -> Keep,
    ) -> Result<(), Error> {
        let work = self.complete(space, arguments)?;
        // SAFETY: as in `launch`.
        let outcome = unsafe {
            match tally::is_on() {
                false => queue.submit(&self.built, work, caller, origin),
                true => self.launch_counted(space, work, Some(queue), caller, Some(origin)),
            }
        };
        outcome.map_err(|error| self.failure(error, space))
    }

    /// With an `origin` it is submitted, and with none it is waited for.
    ///
    /// # Safety
    /// As for [`Executable::launch`].
    #[cold]
    #[expect(unsafe_code, reason = "the arguments hold raw addresses")]
    unsafe fn launch_counted(
        &self,
        space: &Space,
        work: Work<'_>,
        queue: Option<&Queue>,
        caller: &dyn Caller,
        origin: Option<&dyn Fn() -> Keep>,
    ) -> Result<(), treadle_runtime::Error> {
        review::offer(self.built.kernel(), self.device(), work.sizes, work.words, || self.explainer(*space));
        let queue = &queue.cloned().map_or_else(|| self.device().current_queue(), Ok)?;
        // SAFETY: passed on to our caller.
        unsafe {
            self.counted.launch(&self.built, work, queue, caller, &|built, work| match origin {
                Some(origin) => queue.submit(built, work, caller, origin),
                None => queue.run(built, work, caller),
            })
        }
    }

    /// Says how a launch would run.
    pub fn explain(&self, space: &Space, arguments: &mut Arguments) -> Result<Report, Error> {
        let words = self.complete(space, arguments)?.words;
        self.explainer(*space)(words).map_err(|error| self.failure(error, space))
    }

    fn explainer(&self, space: Space) -> review::Explain {
        let (name, types, built) = (self.name.clone(), self.types.clone(), self.built.clone());
        Box::new(move |words| {
            let launch = Launch { sizes: space.sizes(), group: space.group(), words, stream: None };
            let report = Report::new(&name, &types, built.kernel(), built.program().explain(launch)?);
            Ok(if space.is_grid() { report.with_axis_names() } else { report })
        })
    }

    /// The total of the arrays that each work-item has to itself.
    pub fn private_bytes(&self) -> u64 {
        self.built.kernel().module.functions.values().map(treadle_ir::Function::private_bytes).sum()
    }

    /// Adds the last argument, the dynamic shared memory, if the kernel takes it.
    #[inline(always)]
    fn complete<'a>(&self, space: &'a Space, arguments: &'a mut Arguments) -> Result<Work<'a>, Error> {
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
        let Arguments { words, arrays, .. } = arguments;
        Ok(Work { sizes: space.sizes(), group: space.group(), words, arrays })
    }

    #[cold]
    fn failure(&self, error: treadle_runtime::Error, space: &Space) -> Error {
        match error {
            treadle_runtime::Error::Fault(fault) => self.locate(*fault, space, space.group()),
            treadle_runtime::Error::Finding(finding) => {
                let name = |ids: &[i64]| space.describe(ids, space.group());
                crate::finding::describe(
                    &finding,
                    self.built.kernel(),
                    &format!("kernel `{}`", self.name),
                    name,
                )
            }
            other => at_line(other, self.built.kernel(), self.device()),
        }
    }

    /// Adds the source line and the work-item to the fault of a launch like `space`, in groups of `group`.
    pub fn locate(&self, fault: Fault, space: &Space, group: &[i64]) -> Error {
        let Fault { exception, message, span, work_item } = fault;
        let location = location(self.built.kernel(), span);
        let message = if message.is_empty() { "raised in a kernel".to_owned() } else { message };
        let notes = vec![format!("in {} of kernel `{}`", space.describe(&work_item, group), self.name)];
        let diagnostic = Diagnostic { location, notes, ..Diagnostic::new(DiagnosticKind::Typing, message) };
        Error::Fault { exception, message: diagnostic.to_string() }
    }
}

/// Gives the runtime the name that the caller knows, which may not be that of the `def`.
pub(crate) fn named(mut kernel: Kernel, name: &str) -> Arc<Kernel> {
    kernel.module.functions[kernel.entry].name = name.to_owned();
    Arc::new(kernel)
}

pub(crate) fn location(kernel: &Kernel, span: Span) -> Option<Box<Location>> {
    let source = kernel.module.sources.get(span.source)?.clone();
    Some(Box::new(Location { source, range: span.start..span.end, label: String::new() }))
}

/// Adds the source line to a device's refusal.
pub(crate) fn at_line(error: treadle_runtime::Error, kernel: &Kernel, device: Device) -> Error {
    let treadle_runtime::Error::Unsupported { what, span } = error else { return error.into() };
    let notes = vec![format!("the device is {device}, {}", device.properties().name)];
    let location = location(kernel, span);
    Diagnostic { location, notes, ..Diagnostic::new(DiagnosticKind::Unsupported, what) }.into()
}

fn is_local(ty: &Type) -> bool {
    match ty {
        Type::Tuple(items) => items.iter().any(is_local),
        Type::NamedTuple { fields, .. } => fields.iter().any(|(_, ty)| is_local(ty)),
        _ => matches!(ty, Type::LocalAccessor(_)),
    }
}

/// Which overloads a function gets on `device`.
pub fn target(device: Device) -> Target {
    Target::from_name(device.backend()).unwrap_or(Target::Generic)
}
