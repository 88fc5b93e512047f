//! A function compiled for one list of argument types. It runs on the CPU, and its parallel loops on one device.

use std::sync::Arc;

use treadle_front::{
    Call, CompiledFunction, Diagnostic, DiagnosticKind, Host, Raise, Type, compile_function,
};
use treadle_ir::{Argument, Kernel, Span};
use treadle_runtime::layers::{Stage, compiling};
use treadle_runtime::tally::{self, CountedRoutine};
use treadle_runtime::{Caller, Device, Heap, Mirrors, Routine};

use crate::executable::{at_line, location, named};
use crate::{Arguments, Error, Report, review, target};

pub struct Procedure {
    name: String,
    pub types: Vec<Type>,
    pub result: Type,
    /// The host's slot for each hidden argument, in order.
    pub captured: Vec<u32>,
    /// What the handle of each [`treadle_ir::Exception::Custom`] stands for.
    pub raises: Vec<Raise>,
    /// The number of words in the result.
    pub result_width: usize,
    device: Device,
    kernel: Arc<Kernel>,
    routine: Arc<Routine>,
    counted: CountedRoutine,
}

impl Procedure {
    pub fn compile(host: &mut dyn Host, name: &str, call: Call, device: Device) -> Result<Self, Error> {
        let CompiledFunction { routine, result, raises } =
            compiling(device, name, Stage::Front, || compile_function(host, call, target(device)))?;
        let kernel = named(routine.kernel, name);
        Ok(Self {
            name: name.to_owned(),
            types: call.arguments.to_vec(),
            result,
            captured: routine.captured,
            raises,
            result_width: kernel.module.functions[kernel.entry].results.len(),
            device,
            routine: Routine::new(&kernel, device)?.into(),
            kernel,
            counted: CountedRoutine::default(),
        })
    }

    /// Waits for the arrays that are a device's, and gives them addresses on the host. For the CPU, none may be
    /// [`Arguments::out_of_reach`].
    pub fn borrow(
        &self,
        arguments: &mut Arguments,
        heap: &mut Heap,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        if !self.device.is_host() {
            let Arguments { words, arrays, .. } = arguments;
            heap.mirrors =
                Some(Mirrors::new(self.device, &self.kernel.arguments, words, arrays, caller)?.into());
            return Ok(());
        }
        let arrays =
            Argument::numbered(&self.kernel.arguments).filter(|it| matches!(it.1, Argument::Array { .. }));
        for (storage, (word, _)) in arguments.arrays.iter().zip(arrays) {
            let lost = || treadle_runtime::Error::Internal("an array is out of the host's reach".into());
            let word = &mut arguments.words[word as usize];
            *word = storage.on_host(*word).ok_or_else(lost)?;
        }
        Ok(arguments.wait(caller)?)
    }

    /// Runs the function, and fills `results`.
    ///
    /// # Safety
    /// `arguments` must have the types that this was compiled for, and the hidden arguments must follow.
    /// Their arrays must stay valid until the call returns. If anything is a device's, it must `borrow` first.
    #[inline(always)]
    #[expect(unsafe_code, reason = "the arguments hold raw addresses")]
    pub unsafe fn call(
        &self,
        arguments: &mut Arguments,
        results: &mut [u64],
        heap: &mut Heap,
        caller: &dyn Caller,
    ) -> Result<(), treadle_runtime::Error> {
        arguments.words.push(results.as_mut_ptr().expose_provenance() as u64);
        // SAFETY: the words have the routine's types, and the front end refuses writes to read-only ones.
        unsafe {
            match tally::is_on() {
                false => self.routine.call(&arguments.words, heap, caller),
                true => self.call_counted(&arguments.words, heap, caller),
            }
        }
    }

    /// # Safety
    /// As for [`Routine::call`].
    #[cold]
    #[expect(unsafe_code, reason = "the words hold raw addresses")]
    unsafe fn call_counted(
        &self,
        words: &[u64],
        heap: &mut Heap,
        caller: &dyn Caller,
    ) -> Result<(), treadle_runtime::Error> {
        review::offer(&self.kernel, self.device, &[], &words[..words.len() - 1], || self.explainer());
        // SAFETY: passed on to our caller.
        unsafe { self.counted.call(&self.kernel, self.device, &self.routine, words, heap, caller) }
    }

    /// Says how a call would run.
    pub fn explain(&self, arguments: &Arguments) -> Result<Report, Error> {
        Ok(self.explainer()(&arguments.words)?)
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    fn explainer(&self) -> review::Explain {
        let (name, types, result) = (self.name.clone(), self.types.clone(), self.result.to_string());
        let (kernel, routine) = (self.kernel.clone(), self.routine.clone());
        Box::new(move |words| {
            let mut report = Report::new(&name, &types, &kernel, routine.explain(words)?);
            report.summary.insert(0, format!("returns {result}"));
            Ok(report)
        })
    }

    /// Adds the source lines to a device's refusal, or to a race.
    pub fn failure(&self, error: treadle_runtime::Error) -> Error {
        if let treadle_runtime::Error::Finding(finding) = &error {
            let name = |indices: &[i64]| format!("iteration {}", crate::space::tuple(indices));
            return crate::finding::describe(
                finding,
                &self.kernel,
                &format!("a loop of `{}`", self.name),
                name,
            );
        }
        at_line(error, &self.kernel, self.device)
    }

    /// Shows the line at which a call failed.
    pub fn describe_place(&self, span: Span) -> String {
        describe_place(&self.kernel, span, format!("in a call of the compiled function `{}`", self.name))
    }
}

/// `message`, with the line at `span` if that is the user's.
pub fn describe_place(kernel: &Kernel, span: Span, message: String) -> String {
    let location = location(kernel, span).filter(|_| !kernel.module.own_sources.contains(span.source));
    Diagnostic { location, ..Diagnostic::new(DiagnosticKind::Typing, message) }.to_string()
}
