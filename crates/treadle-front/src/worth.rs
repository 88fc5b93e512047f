//! What a call of the library counts as, where its instructions would say too much about how it is written.

use treadle_ir::Worth;

/// For the function with this name, in the module with this dotted path.
pub(crate) fn worth(module: &str, function: &str) -> Worth {
    match (module, function) {
        // How work is shared out, and where random bits come from.
        ("parallel" | "sampling.streams", _) | ("folds", "joined") => Worth::Flops(0),
        // `multiply` notes the work of both its ways.
        ("linear_algebra.products", "multiply_in_line") => Worth::Flops(0),
        // Whether it makes its update depends on the order of the work-items.
        ("cuda.atomic", "keep_extreme") => Worth::LastAtomic,
        ("arithmetic", "complex_divide") => Worth::Flops(11),
        ("arithmetic", "complex_multiply" | "multiplied_power")
        | ("math_floats", "fma" | "fsum" | "sumprod" | "dist")
        | ("cuda.numbers", "fma")
        | ("numpy_floats", "modf" | "frexp" | "pair_of_arrays") => Worth::Instructions,
        ("arithmetic" | "math_floats" | "math_complex" | "numpy_floats" | "cuda.numbers", _)
        | ("numpy_arithmetic", "floor_divide" | "remainder" | "around") => Worth::Flops(1),
        _ if module.starts_with("maths.") => Worth::Flops(1),
        _ => Worth::Instructions,
    }
}
