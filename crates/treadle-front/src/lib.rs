//! Python source to Treadle's IR.

mod diagnostic;
mod host;
mod target;
mod types;

pub use diagnostic::{Diagnostic, DiagnosticKind, Location};
pub use host::{Callee, FunctionDefinition, Handle, Host, Object, Overload, OverloadId, Signature};
pub use target::Target;
pub use types::{ArrayType, Layout, Number, Type};

/// A kernel, compiled for one list of argument types.
pub struct CompiledKernel {
    /// Its arguments are the caller's, flattened in order, and then the captured ones.
    pub kernel: treadle_ir::Kernel,
    /// The slot of each [`Object::Captured`] that the kernel takes, in order.
    pub captured: Vec<u32>,
}

/// Compiles `function` as a kernel. The first of `arguments` is a [`Type::Item`].
pub fn compile_kernel(
    host: &mut dyn Host,
    function: Handle,
    arguments: &[Type],
    target: Target,
) -> Result<CompiledKernel, Diagnostic> {
    let _ = (host, function, arguments, target);
    todo!()
}

/// Checks that `function` compiles as a device function for `arguments`, and gives its result's type.
pub fn check_function(
    host: &mut dyn Host,
    function: Handle,
    arguments: &[Type],
    target: Target,
) -> Result<Type, Diagnostic> {
    let _ = (host, function, arguments, target);
    todo!()
}
