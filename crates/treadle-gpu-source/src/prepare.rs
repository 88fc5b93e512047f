//! The work that every version of a kernel shares.

use cranelift_entity::EntitySet;
use treadle_ir::{FuncId, Function, Inlining, Kernel, Op, Scalar, Values};
use treadle_opt::{Copier, Prepared, keep, replace};

use crate::pointers::{self, roots};
use crate::{Refusal, Target};

/// Vendors' compilers would take many minutes over a function with more values than this.
const LARGEST_FUNCTION: usize = 400_000;

/// Leaves calls only of functions from numbers to numbers, and accesses only of known buffers.
pub fn prepare(kernel: &Kernel, target: &Target) -> Result<Prepared, Refusal> {
    let mut kernel = treadle_opt::prepare(kernel, target.has_fma);
    for id in kernel.called.clone() {
        kernel.module.functions[id] = inline(&kernel.module.functions[id], &kernel)?;
    }
    kernel.entry = pointers::resolve(&inline(&kernel.entry, &kernel)?);
    kernel.called = still_called(&kernel.entry, &kernel);
    for &id in &kernel.called {
        kernel.module.functions[id] = pointers::resolve(&kernel.module.functions[id]);
    }
    Ok(kernel)
}

/// The first word of each array that a prepared kernel can change.
pub fn written_words(kernel: &Prepared) -> Vec<u32> {
    let (function, mut words) = (&kernel.entry, Vec::new());
    function.walk(function.body, &mut |inst| {
        let data = &function[inst];
        if data.op.writes() {
            words.extend(roots(function, data.args[0]).into_iter().filter_map(|root| function.as_word(root)));
        }
    });
    words
}

/// The functions that `entry` can reach, each after its own callees.
pub(crate) fn still_called(entry: &Function, kernel: &Prepared) -> Vec<FuncId> {
    let mut reached = EntitySet::new();
    let note = |function: &Function, reached: &mut EntitySet<FuncId>| {
        function.walk(function.body, &mut |inst| {
            if let Op::Call(callee) = function[inst].op {
                reached.insert(callee);
            }
        });
    };
    note(entry, &mut reached);
    for &id in kernel.called.iter().rev() {
        if reached.contains(id) {
            note(&kernel.module.functions[id], &mut reached);
        }
    }
    kernel.called.iter().copied().filter(|&id| reached.contains(id)).collect()
}

fn inline(function: &Function, kernel: &Prepared) -> Result<Function, Refusal> {
    let mut refusal = None;
    let inlined = replace(function, |copier, builder, inst| {
        // The rare paths of maths functions index only their own tables, and would be large to inline.
        if let Op::Index { axis, .. } = function[inst].op
            && function.is_library
            && function.inlining == Inlining::Never
            && !passes_buffers(function)
        {
            let args = copier.args(builder, inst);
            return Some(builder.emit(Op::Index { axis, checked: false }, &args, &[Scalar::I64.into()]));
        }
        let Op::Call(callee) = function[inst].op else { return None };
        let callee = Some(&kernel.module.functions[callee]).filter(|callee| needs_kernel(callee))?;
        if builder.function.value_count() > LARGEST_FUNCTION {
            let what = "the kernel is too large for this device, where functions that use arrays or can fail \
                        are copied into each call";
            refusal = Some(Refusal { what: what.into(), span: builder.span });
            builder.unreachable();
            return Some(Values::new());
        }
        let args = copier.args(builder, inst);
        let mut inner = Copier::for_call(callee, &kernel.module, builder.span);
        Some(inner.inline(builder, &mut keep, callee.body, &args, &callee.results))
    });
    refusal.map_or(Ok(inlined), Err)
}

/// Whether a function uses what only the kernel's own code has: buffers, the launch or the journal.
fn needs_kernel(function: &Function) -> bool {
    let is_kernels = |op: Op| op.is_check() || matches!(op, Op::Ambient(_) | Op::Print(_));
    passes_buffers(function) || function.contains(function.body, &is_kernels)
}

fn passes_buffers(function: &Function) -> bool {
    function.has_buffer(function.params()) || function.results.contains(&Scalar::Ptr.into())
}
