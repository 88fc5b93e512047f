//! What a decorator says of its function.

use ruff_python_ast::{Decorator, Expr, Keyword};
use ruff_text_size::Ranged;
use treadle_front::{DeclaredOptions, Diagnostic, ErrorModel, Object, Promotion, Signature};
use treadle_front::{Dialect, parse_signature};

use crate::module::{Global, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kernel(Dialect),
    /// `njit`.
    Routine,
    /// A device function, or one with no decorator.
    Helper,
}

#[derive(Clone)]
pub(crate) struct Declaration {
    pub kind: Kind,
    pub signatures: Vec<Signature>,
    pub options: DeclaredOptions,
    pub promotion: Promotion,
}

impl Default for Declaration {
    fn default() -> Self {
        let options = DeclaredOptions { is_parallel: Some(false), ..Default::default() };
        Self { kind: Kind::Helper, signatures: Vec::new(), options, promotion: Promotion::Numba }
    }
}

impl Module {
    pub(crate) fn declaration(&mut self, decorators: &[Decorator]) -> Result<Declaration, Diagnostic> {
        let expression = match decorators {
            [] => return Ok(Declaration::default()),
            [only] => &only.expression,
            [_, second, ..] => return Err(self.refuse("a function can have one decorator", second.range)),
        };
        let call = expression.as_call_expr();
        let callee = call.map_or(expression, |call| &call.func);
        let name = match self.evaluate(callee) {
            Ok(Global::Named(name)) => name,
            Err(undefined) if callee.is_name_expr() => return Err(undefined),
            _ => "".into(),
        };
        let kind = match &*name {
            "treadle.kernel" => Kind::Kernel(Dialect::Item),
            "treadle.cuda.jit" => Kind::Kernel(Dialect::Cuda),
            "treadle.njit" | "treadle.jit" => Kind::Routine,
            "treadle.device_func" => Kind::Helper,
            _ => {
                let message = "with no Python, a decorator is `kernel`, `device_func`, `cuda.jit` or `njit`";
                return Err(self.refuse(message, callee.range()));
            }
        };
        let mut declaration = Declaration { kind, ..Declaration::default() };
        for argument in call.iter().flat_map(|call| &call.arguments.args) {
            let listed = argument.as_list_expr().map_or(std::slice::from_ref(argument), |list| &list.elts);
            for signature in listed {
                declaration.signatures.push(self.signature(signature)?);
            }
        }
        for keyword in call.iter().flat_map(|call| &call.arguments.keywords) {
            self.option(keyword, &mut declaration)?;
        }
        Ok(declaration)
    }

    /// A string, or the same written bare.
    fn signature(&mut self, expression: &Expr) -> Result<Signature, Diagnostic> {
        let parsed = match self.evaluate(expression) {
            Ok(Global::Plain(Object::Str(text))) => parse_signature(&text),
            _ => parse_signature(self.text(expression.range())),
        };
        parsed.map_err(|error| self.refuse(error.message, expression.range()))
    }

    fn option(&mut self, keyword: &Keyword, declaration: &mut Declaration) -> Result<(), Diagnostic> {
        let value = self.evaluate(&keyword.value)?;
        let (switch, text) = match &value {
            Global::Plain(Object::Real(constant)) => (Some(constant.bits() != 0), ""),
            Global::Plain(Object::Str(text)) => (None, &**text),
            _ => (None, ""),
        };
        let Declaration { kind, options, promotion, .. } = declaration;
        let is_routine = *kind == Kind::Routine;
        match (keyword.arg.as_deref().unwrap_or_default(), switch, text) {
            ("boundscheck", Some(_), _) => options.boundscheck = switch,
            ("promotion", _, "numba") => *promotion = Promotion::Numba,
            ("promotion", _, "numpy") => *promotion = Promotion::NumPy,
            ("device", Some(true), _) if *kind == Kind::Kernel(Dialect::Cuda) => *kind = Kind::Helper,
            ("parallel", Some(_), _) if is_routine => options.is_parallel = switch,
            ("fastmath", Some(_), _) if is_routine => {
                (options.may_fuse, options.may_reorder) = (switch, switch)
            }
            ("error_model", _, "numpy") if is_routine => options.error_model = Some(ErrorModel::NumPy),
            ("error_model", _, "python") if is_routine => options.error_model = Some(ErrorModel::Python),
            // To ignore these cannot change a result.
            (
                "cache" | "debug" | "fastmath" | "forceinline" | "inline" | "lineinfo" | "nogil" | "opt",
                ..,
            )
            | ("device" | "parallel", Some(false), _)
            | ("nopython", Some(true), _)
            | ("error_model", _, "numpy") => {}
            _ => return Err(self.refuse("this option is not supported here", keyword.range)),
        }
        Ok(())
    }
}
