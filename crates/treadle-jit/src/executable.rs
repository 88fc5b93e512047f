//! A kernel compiled for one list of argument types and one device.

use std::sync::Arc;

use treadle_front::{Diagnostic, DiagnosticKind, Handle, Host, Location, Target, Type, compile_kernel};
use treadle_ir::Kernel;
use treadle_runtime::{Caller, Device, Fault, Launch, Program, default_device};

use crate::{Arguments, Error, Range, Report};

pub struct Executable {
    name: String,
    /// Those of the caller's arguments, from the work-item on.
    pub types: Vec<Type>,
    /// The host's slot for each hidden argument, in order.
    pub captured: Vec<u32>,
    kernel: Arc<Kernel>,
    program: Box<dyn Program>,
}

impl Executable {
    pub fn compile(
        host: &mut dyn Host,
        function: Handle,
        name: &str,
        types: Vec<Type>,
    ) -> Result<Self, Error> {
        let device = default_device()?;
        let compiled = compile_kernel(host, function, &types, target(device))?;
        let kernel = Arc::new(compiled.kernel);
        let program = device.build(kernel.clone())?;
        Ok(Self { name: name.to_owned(), types, captured: compiled.captured, kernel, program })
    }

    /// Runs every work-item of `range`.
    ///
    /// # Safety
    /// `range` and `arguments` must have the types that this was compiled for, and the hidden arguments
    /// must follow. Their arrays must stay valid until the call returns.
    #[inline]
    #[expect(unsafe_code, reason = "the arguments hold raw addresses")]
    pub unsafe fn launch(
        &self,
        range: &Range,
        arguments: &Arguments,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let launch = Launch { sizes: range.sizes(), group: &[], words: &arguments.words };
        // SAFETY: the words have the kernel's types, and the front end refuses writes to read-only ones.
        unsafe { self.program.launch(launch, caller) }.map_err(|error| match error {
            treadle_runtime::Error::Fault(fault) => self.locate(*fault),
            other => other.into(),
        })
    }

    /// Says how a launch would run: without a `range`, a large one that fits the arrays.
    pub fn explain(&self, range: Option<&Range>, arguments: &Arguments) -> Result<Report, Error> {
        let launch = Launch { sizes: range.map_or(&[], Range::sizes), group: &[], words: &arguments.words };
        Ok(Report::new(&self.name, &self.types, &self.kernel, self.program.explain(launch)?))
    }

    /// Adds the source line and the work-item to a fault's message.
    #[cold]
    fn locate(&self, Fault { exception, message, span, work_item }: Fault) -> Error {
        let location = self.kernel.module.sources.get(span.source).map(|source| {
            Box::new(Location { source: source.clone(), range: span.start..span.end, label: String::new() })
        });
        let ids = work_item.iter().map(i64::to_string).collect::<Vec<_>>().join(", ");
        let ids = if work_item.len() == 1 { ids } else { format!("({ids})") };
        let message = if message.is_empty() { "raised in a kernel".to_owned() } else { message };
        let notes = vec![format!("in work-item {ids} of kernel `{}`", self.name)];
        let diagnostic = Diagnostic { location, notes, ..Diagnostic::new(DiagnosticKind::Typing, message) };
        Error::Fault { exception, message: diagnostic.to_string() }
    }
}

/// The target of the device that runs a launch if nothing chooses another.
pub fn default_target() -> Result<Target, Error> {
    Ok(target(default_device()?))
}

fn target(device: &dyn Device) -> Target {
    Target::from_name(device.adapter().backend()).unwrap_or(Target::Generic)
}
