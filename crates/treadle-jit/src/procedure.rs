//! A function compiled for one list of argument types, to be called on the CPU.

use treadle_front::{
    Call, CompiledFunction, Diagnostic, DiagnosticKind, Host, Location, Raise, Type, compile_function,
};
use treadle_ir::{Kernel, Span};
use treadle_runtime::{Caller, Heap, Routine};

use crate::{Arguments, Error, Report};

pub struct Procedure {
    name: String,
    pub types: Vec<Type>,
    pub result: Type,
    /// The host's slot for each hidden argument, in order.
    pub captured: Vec<u32>,
    /// What the handle of each [`treadle_ir::Exception::Custom`] stands for.
    pub raises: Vec<Raise>,
    kernel: Kernel,
    routine: Routine,
}

impl Procedure {
    pub fn compile(host: &mut dyn Host, name: &str, call: Call) -> Result<Self, Error> {
        let CompiledFunction { routine, result, raises } = compile_function(host, call)?;
        Ok(Self {
            name: name.to_owned(),
            types: call.arguments.to_vec(),
            result,
            captured: routine.captured,
            raises,
            routine: Routine::new(&routine.kernel)?,
            kernel: routine.kernel,
        })
    }

    /// The number of words in the result.
    #[inline]
    pub fn result_width(&self) -> usize {
        self.kernel.module.functions[self.kernel.entry].results.len()
    }

    /// Runs the function, and fills `results`.
    ///
    /// # Safety
    /// `arguments` must have the types that this was compiled for, and the hidden arguments must follow.
    /// Their arrays must stay valid until the call returns.
    #[inline]
    #[expect(unsafe_code, reason = "the arguments hold raw addresses")]
    pub unsafe fn call(
        &self,
        arguments: &Arguments,
        results: &mut [u64],
        heap: &mut Heap,
        caller: &dyn Caller,
    ) -> Result<(), treadle_runtime::Error> {
        // SAFETY: the words have the routine's types, and the front end refuses writes to read-only ones.
        unsafe { self.routine.call(&arguments.words, results, heap, caller) }
    }

    /// Says how a call would run.
    pub fn explain(&self, arguments: &Arguments) -> Result<Report, Error> {
        let mut report =
            Report::new(&self.name, &self.types, &self.kernel, self.routine.explain(&arguments.words)?);
        report.summary.insert(0, format!("returns {}", self.result));
        Ok(report)
    }

    /// Shows the line at which a call failed.
    pub fn describe_place(&self, span: Span) -> String {
        let location = self.kernel.module.sources.get(span.source).map(|source| {
            Box::new(Location { source: source.clone(), range: span.start..span.end, label: String::new() })
        });
        let message = format!("in a call of the compiled function `{}`", self.name);
        Diagnostic { location, ..Diagnostic::new(DiagnosticKind::Typing, message) }.to_string()
    }
}
