//! Python source to Treadle's IR.

mod builder;
mod compiler;
mod diagnostic;
mod host;
mod library;
mod limits;
mod lower;
mod promotion;
mod syntax;
mod target;
mod types;
mod value;

use compiler::Compiler;
pub use diagnostic::{Diagnostic, DiagnosticKind, Location};
pub use host::{Callee, FunctionDefinition, Handle, Host, Object, Overload, OverloadId, Signature};
pub use promotion::Promotion;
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
    let Some(&Type::Item(rank)) = arguments.first() else {
        return Err(Diagnostic::new(DiagnosticKind::Typing, "a kernel's first argument must be an Item"));
    };
    compile(host, target, |compiler| lower::kernel_entry(compiler, function, arguments))
        .map(|(compiler, entry)| compiler.finish(entry, rank.into()))
}

/// Checks that `function` compiles as a device function for `arguments`, and gives its result's type.
pub fn check_function(
    host: &mut dyn Host,
    function: Handle,
    arguments: &[Type],
    target: Target,
) -> Result<Type, Diagnostic> {
    compile(host, target, |compiler| lower::function_result(compiler, function, arguments))
        .map(|(_, result)| result)
}

/// A captured number may choose a branch that types need, so a failure is tried again with them constant.
fn compile<T>(
    host: &mut dyn Host,
    target: Target,
    lower: impl Fn(&mut Compiler) -> Result<T, Diagnostic>,
) -> Result<(Compiler<'_>, T), Diagnostic> {
    let mut compiler = Compiler::new(host, target);
    let mut result = lower(&mut compiler);
    let has_numbers = compiler.captures.iter().any(|capture| capture.ty.number().is_some());
    if has_numbers && result.as_ref().is_err_and(|error| error.kind != DiagnosticKind::Interrupted) {
        compiler = Compiler::new(compiler.host, target);
        compiler.freezes_captures = true;
        result = lower(&mut compiler);
    }
    Ok((compiler, result?))
}
