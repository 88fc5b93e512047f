//! Compiles the kernels of `probes.py`, with no interpreter.

use std::sync::Arc;

use treadle_front::{
    Callee, Diagnostic, FunctionDefinition, Handle, Host, Object, Overload, OverloadId, Promotion, Type,
};
use treadle_ir::Source;
use treadle_jit::{Arguments, Dialect, Error, Executable};
use treadle_runtime::Device;

const TEXT: &str = include_str!("probes.py");

pub(crate) fn compile(name: &str, arguments: &Arguments, device: Device) -> Result<Executable, Error> {
    let offset = TEXT.find(&format!("def {name}(")).expect("the probe is in the file");
    let types = arguments.types(&|_| Object::None);
    Executable::compile(&mut Probes, Handle(offset as u32), Dialect::Item, name, types, device)
}

/// A function's handle is its place in the text. All other names are builtins.
struct Probes;

impl Host for Probes {
    fn definition(&mut self, function: Handle) -> Result<FunctionDefinition, Diagnostic> {
        Ok(FunctionDefinition {
            source: Source { file: "probes.py".into(), first_line: 1, text: TEXT.into() },
            is_own: true,
            offset: function.0,
            defaults: None,
            signatures: Vec::new(),
            role: Default::default(),
            options: Default::default(),
            locals: Vec::new(),
            promotion: Promotion::NumPy,
        })
    }

    fn variable(&mut self, _: Handle, name: &str) -> Result<Option<Object>, Diagnostic> {
        let name = format!("builtins.{name}").into();
        Ok(Some(Object::Named { name, kind: "builtin".into(), handle: Handle(0) }))
    }

    fn attribute(&mut self, _: Handle, _: &str) -> Result<Option<Object>, Diagnostic> {
        Ok(None)
    }

    fn freeze(&mut self, _: u32) -> Result<Object, Diagnostic> {
        unreachable!("the probes capture nothing")
    }

    fn overloads(&mut self, _: &Callee) -> Result<Vec<Overload>, Diagnostic> {
        Ok(Vec::new())
    }

    fn select(
        &mut self,
        _: OverloadId,
        _: &[Type],
        _: &[(Arc<str>, Type)],
    ) -> Result<Option<Handle>, Diagnostic> {
        Ok(None)
    }
}
