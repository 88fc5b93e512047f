//! The front end's view of modules, for one compilation.

use std::sync::Arc;

use treadle_front::{
    Callee, Diagnostic, EnumClass, FunctionDefinition, Handle, Host, Object, Overload, OverloadId, Type,
};
use treadle_ir::{Constant, Scalar};

use crate::module::Global;
use crate::{Function, names};

/// It captures nothing and has no overloads, so code that it has compiled is never stale.
#[derive(Default)]
pub struct TextHost {
    /// By handle.
    known: Vec<Known>,
    entry: Option<Handle>,
}

enum Known {
    Function(Function),
    Named(Arc<str>),
}

impl TextHost {
    /// A host for compiling `entry`, and its handle.
    pub fn for_entry(entry: &Function) -> (Self, Handle) {
        let mut host = Self::default();
        let handle = host.handle(entry);
        (Self { entry: Some(handle), ..host }, handle)
    }

    pub fn handle(&mut self, function: &Function) -> Handle {
        self.intern(Known::Function(function.clone()))
    }

    fn intern(&mut self, wanted: Known) -> Handle {
        let found = self.known.iter().position(|known| match (known, &wanted) {
            (Known::Function(one), Known::Function(other)) => one.identity() == other.identity(),
            (Known::Named(one), Known::Named(other)) => one == other,
            _ => false,
        });
        Handle(found.unwrap_or_else(|| {
            self.known.push(wanted);
            self.known.len() - 1
        }) as u32)
    }

    fn function(&self, handle: Handle) -> &Function {
        let Known::Function(function) = &self.known[handle.0 as usize] else {
            unreachable!("only a function has a definition and variables")
        };
        function
    }

    /// `reader` is a function of the module that has the global, if one has it.
    fn object(&mut self, global: Global, reader: Option<&Function>) -> Object {
        match global {
            Global::Plain(object) => object,
            Global::Tuple(items) => {
                Object::Tuple(items.into_iter().map(|it| self.object(it, reader)).collect())
            }
            Global::Function(index) => {
                let module = reader.expect("only a module has functions").module.clone();
                Object::Function(self.handle(&Function { module, index }))
            }
            Global::Named(name) => {
                Object::Named { handle: self.intern(Known::Named(name.clone())), kind: "object".into(), name }
            }
            Global::Member(name, value) => {
                let class = EnumClass { handle: self.intern(Known::Named(name.clone())), name, is_int: true };
                Object::Member(class, Object::Real(Constant::int(Scalar::I64, value.into())).into())
            }
        }
    }
}

impl Host for TextHost {
    fn definition(&mut self, function: Handle) -> Result<FunctionDefinition, Diagnostic> {
        Ok(self.function(function).definition(self.entry == Some(function)))
    }

    fn variable(&mut self, function: Handle, name: &str) -> Result<Option<Object>, Diagnostic> {
        let reader = self.function(function).clone();
        Ok(reader.module.global(name).map(|global| self.object(global, Some(&reader))))
    }

    fn attribute(&mut self, object: Handle, name: &str) -> Result<Option<Object>, Diagnostic> {
        let Known::Named(owner) = &self.known[object.0 as usize] else { return Ok(None) };
        Ok(names::attribute(owner, name).map(|global| self.object(global, None)))
    }

    fn freeze(&mut self, _: u32) -> Result<Object, Diagnostic> {
        unreachable!("a text captures nothing")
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
