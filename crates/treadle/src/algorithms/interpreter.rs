//! Functions of source text, as the algorithms see them during one call.

use std::sync::Arc;

use treadle_algorithms::{Compile, Interpreter, Result};
use treadle_front::Object;
use treadle_jit::{Arguments, Error, Procedure};
use treadle_runtime::{Caller, Fault, Keep};
use treadle_text::{Function, TextHost};

use crate::process::Process;

/// It has every function in the terms. A text never changes, so there are no bindings.
pub(super) struct TextInterpreter<'a>(pub &'a [Function]);

impl Interpreter for TextInterpreter<'_> {
    fn caller(&self) -> &dyn Caller {
        &Process
    }

    fn compile(&self, values: &[Arguments], _: Option<&Keep>, compile: &mut Compile) -> Result<Keep> {
        let mut host = TextHost::default();
        let handles: Vec<_> =
            self.0.iter().map(|function| (function.identity(), host.handle(function))).collect();
        let object = |wanted| {
            let found = handles.iter().find(|(identity, _)| *identity == wanted);
            Object::Function(found.expect("an operator holds its function").1)
        };
        compile(&mut host, values.iter().flat_map(|value| value.types(&object)).collect())?;
        Ok(Arc::new(()))
    }

    fn supply(&self, _: &Keep, _: &[u32], _: &mut Arguments) -> Result<bool> {
        Ok(true)
    }

    fn raise(&self, fault: &Fault, procedure: &Procedure, _: &Keep) -> Error {
        crate::function::raised(fault, procedure)
    }
}
