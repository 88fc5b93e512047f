//! A host whose functions are the top-level `def`s of one text.

use std::sync::Arc;

use treadle_front::{
    Callee, Diagnostic, FunctionDefinition, Handle, Host, Object, Overload, OverloadId, Promotion, Target,
    Type,
};
use treadle_ir::Source;

pub(crate) struct TextHost {
    text: Arc<str>,
    /// What each handle stands for: a function's own name, or a dotted one.
    names: Vec<String>,
    overloads: Vec<Registration>,
}

struct Registration {
    callee: &'static str,
    target: Target,
    /// The function to compile, or none to decline.
    body: Option<&'static str>,
}

impl TextHost {
    pub(crate) fn new(text: &str) -> Self {
        Self { text: text.into(), names: Vec::new(), overloads: Vec::new() }
    }

    pub(crate) fn overload(
        mut self,
        callee: &'static str,
        target: Target,
        body: Option<&'static str>,
    ) -> Self {
        self.overloads.push(Registration { callee, target, body });
        self
    }

    pub(crate) fn handle(&mut self, name: &str) -> Handle {
        let position = self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.into());
            self.names.len() - 1
        });
        Handle(position as u32)
    }

    fn offset(&self, name: &str) -> Option<usize> {
        self.text.find(&format!("def {name}("))
    }

    fn named(&mut self, name: &str) -> Object {
        Object::Named { name: name.into(), kind: "object".into(), handle: self.handle(name) }
    }
}

impl Host for TextHost {
    fn definition(&mut self, function: Handle) -> Result<FunctionDefinition, Diagnostic> {
        Ok(FunctionDefinition {
            source: Source { file: "test.py".into(), first_line: 1, text: self.text.clone() },
            is_own: false,
            offset: self.offset(&self.names[function.0 as usize]).unwrap() as u32,
            defaults: None,
            signatures: Vec::new(),
            role: Default::default(),
            options: Default::default(),
            locals: Vec::new(),
            promotion: Promotion::Numba,
        })
    }

    fn variable(&mut self, _: Handle, name: &str) -> Result<Option<Object>, Diagnostic> {
        Ok(Some(match name {
            _ if self.offset(name).is_some() => Object::Function(self.handle(name)),
            _ if name.ends_with("Error") => Object::Exception { name: name.into(), handle: None },
            "undefined" => return Ok(None),
            "np" => self.named("numpy"),
            "cuda" | "kernel_api" => self.named(&format!("treadle.{name}")),
            "math" | "cmath" | "operator" | "user" => self.named(name),
            _ => self.named(&format!("builtins.{name}")),
        }))
    }

    fn attribute(&mut self, object: Handle, name: &str) -> Result<Option<Object>, Diagnostic> {
        Ok(Some(self.named(&format!("{}.{name}", self.names[object.0 as usize]))))
    }

    fn freeze(&mut self, _: u32) -> Result<Object, Diagnostic> {
        unreachable!("this host captures nothing")
    }

    fn overloads(&mut self, callee: &Callee) -> Result<Vec<Overload>, Diagnostic> {
        let Callee::Function { name, .. } = callee else { return Ok(Vec::new()) };
        let registered = self.overloads.iter().zip(0..).filter(|(overload, _)| overload.callee == &**name);
        Ok(registered
            .map(|(overload, id)| Overload { id: OverloadId(id), target: overload.target })
            .collect())
    }

    fn select(
        &mut self,
        id: OverloadId,
        _: &[Type],
        _: &[(Arc<str>, Type)],
    ) -> Result<Option<Handle>, Diagnostic> {
        Ok(self.overloads[id.0 as usize].body.map(|body| self.handle(body)))
    }
}
