//! Python source to Treadle's IR.

mod builder;
mod compiler;
mod containers;
mod diagnostic;
mod effects;
mod half;
mod host;
mod lessons;
mod library;
pub mod limits;
mod lives;
mod lower;
mod options;
mod promotion;
mod public;
mod raises;
mod records;
mod shared;
mod signature;
mod syntax;
mod target;
mod types;
mod updates;
mod value;
mod variables;
mod worth;

use std::sync::Arc;

use compiler::{Compiler, Launch};
pub use diagnostic::{Diagnostic, DiagnosticKind, Location};
pub use host::{Callee, FunctionDefinition, Handle, Host, Object, Overload, OverloadId, Role, Signature};
pub use options::{DeclaredOptions, Dialect, ErrorModel};
pub use promotion::Promotion;
pub use raises::{Raise, Thrown};
pub use records::{Field, RecordId, RecordType};
pub use signature::{parse_signature, parse_type};
pub use target::Target;
pub use types::{ArrayType, Element, EnumClass, Layout, Number, Type};

/// A kernel, compiled for one list of argument types.
pub struct CompiledKernel {
    /// Its arguments are the caller's, flattened in order, and then the captured ones.
    pub kernel: treadle_ir::Kernel,
    /// The slot of each [`Object::Captured`] that the kernel takes, in order.
    pub captured: Vec<u32>,
    /// Whether a last argument follows them: a [`treadle_ir::Argument::Local`] of bytes, in one dimension.
    pub takes_dynamic_shared: bool,
    /// The total size of its `cuda.shared` arrays of fixed shape.
    pub static_shared_bytes: u64,
}

/// Compiles `function` as a kernel. The first of `arguments` is a [`Type::Item`] or a [`Type::NdItem`].
pub fn compile_kernel(
    host: &mut dyn Host,
    function: Handle,
    arguments: &[Type],
    target: Target,
) -> Result<CompiledKernel, Diagnostic> {
    let launch = arguments.first().and_then(Launch::of).ok_or_else(|| {
        Diagnostic::new(DiagnosticKind::Typing, "a kernel's first argument must be an Item or an NdItem")
    })?;
    compile(host, target, launch, |compiler| lower::kernel_entry(compiler, function, arguments))
        .map(|(compiler, entry)| compiler.finish(entry))
}

/// Compiles `function` as a kernel of `cuda.jit`, which takes no item. Its launch has three dimensions:
/// z, y and x.
pub fn compile_cuda_kernel(
    host: &mut dyn Host,
    function: Handle,
    arguments: &[Type],
    target: Target,
) -> Result<CompiledKernel, Diagnostic> {
    compile(host, target, Launch::Cuda, |compiler| lower::kernel_entry(compiler, function, arguments))
        .map(|(compiler, entry)| compiler.finish(entry))
}

/// A call of a function from its host.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: Handle,
    pub arguments: &'a [Type],
    /// The names of the last arguments.
    pub keywords: &'a [Arc<str>],
    /// `None`: inferred, unless the function's own signatures give it.
    pub result: Option<&'a Type>,
}

/// A function, compiled for one list of argument types.
pub struct CompiledFunction {
    /// A kernel of rank 0.
    pub routine: CompiledKernel,
    /// The routine gives it as an argument is passed, but with a byte offset after each array's buffer.
    pub result: Type,
    /// What the handle of each [`treadle_ir::Exception::Custom`] stands for.
    pub raises: Vec<Raise>,
}

/// Compiles a function as a routine for the CPU.
pub fn compile_function(
    host: &mut dyn Host,
    call: Call,
    target: Target,
) -> Result<CompiledFunction, Diagnostic> {
    let (mut compiler, (entry, result)) =
        compile(host, target, Launch::Routine, |compiler| lower::routine_entry(compiler, call))?;
    Ok(CompiledFunction {
        raises: std::mem::take(&mut compiler.raises),
        routine: compiler.finish(entry),
        result,
    })
}

/// Checks that `function` compiles as a device function for `arguments`, and gives its result's type.
pub fn check_function(
    host: &mut dyn Host,
    function: Handle,
    arguments: &[Type],
    target: Target,
) -> Result<Type, Diagnostic> {
    let launch = arguments.iter().find_map(Launch::of).unwrap_or(Launch::Groups(3));
    compile(host, target, launch, |compiler| lower::function_result(compiler, function, arguments))
        .map(|(_, result)| result)
}

/// As [`check_function`], for a device function of `cuda.jit`.
pub fn check_cuda_function(
    host: &mut dyn Host,
    function: Handle,
    arguments: &[Type],
    target: Target,
) -> Result<Type, Diagnostic> {
    compile(host, target, Launch::Cuda, |compiler| lower::function_result(compiler, function, arguments))
        .map(|(_, result)| result)
}

/// A captured number may choose a branch that types need, so a failure is tried again with them constant.
fn compile<T>(
    host: &mut dyn Host,
    target: Target,
    launch: Launch,
    lower: impl Fn(&mut Compiler) -> Result<T, Diagnostic>,
) -> Result<(Compiler<'_>, T), Diagnostic> {
    let mut compiler = Compiler::new(host, target, launch);
    let mut result = lower(&mut compiler);
    let has_numbers = compiler.captures.iter().any(|capture| capture.ty.number().is_some());
    if has_numbers && result.as_ref().is_err_and(|error| error.kind != DiagnosticKind::Interrupted) {
        compiler = Compiler::new(compiler.host, target, launch);
        compiler.freezes_captures = true;
        result = lower(&mut compiler);
    }
    compiler.host.attend()?;
    let result = result?;
    limits::check_inlining(&compiler.module)?;
    Ok((compiler, result))
}
