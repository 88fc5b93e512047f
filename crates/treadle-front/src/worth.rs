//! What a call of the library counts as, where its instructions would say too much about how it is written.

use treadle_ir::Worth::{self, Flops, Instructions, LastAtomic};

/// By the dotted path of a function, a module or a package. The first that fits holds.
const WORTHS: &[(Worth, &[&str])] = &[
    // Unlike the rest of their modules, these write arrays or are several operations.
    (Instructions, &["sampling.streams.fill_fractions", "sampling.streams.fill_masked"]),
    (Instructions, &["numpy_floats.modf", "numpy_floats.frexp", "numpy_floats.pair_of_arrays"]),
    (Instructions, &["math_floats.fma", "math_floats.fsum", "math_floats.sumprod", "math_floats.dist"]),
    (Instructions, &["arithmetic.complex_multiply", "arithmetic.multiplied_power", "cuda.numbers.fma"]),
    // How work is shared out, and where random bits and hashes come from.
    (Flops(0), &["parallel", "folds.joined", "sampling.streams", "containers.hashing"]),
    // These check sizes in floats, which cannot wrap around.
    (Flops(0), &["constructors.new", "shapes.resolved_shape", "axes.checked_shape", "routines.strides"]),
    // Its caller notes the work, as it must for the native product.
    (Flops(0), &["linear_algebra.products.multiply_in_line"]),
    // Whether it makes its update depends on the order of the work-items.
    (LastAtomic, &["cuda.atomic.keep_extreme"]),
    (Flops(11), &["arithmetic.complex_divide"]),
    (Flops(1), &["maths", "arithmetic", "math_floats", "math_complex", "numpy_floats", "cuda.numbers"]),
    (Flops(1), &["numpy_arithmetic.floor_divide", "numpy_arithmetic.remainder", "numpy_arithmetic.around"]),
];

/// For the function with this name, in the module with this dotted path.
pub(crate) fn worth(module: &str, function: &str) -> Worth {
    // It is asked for every function that is compiled, so it builds no string.
    let fits = |path: &&str| match path.strip_prefix(module) {
        Some(rest) => rest.is_empty() || rest.strip_prefix('.') == Some(function),
        None => module.strip_prefix(path).is_some_and(|rest| rest.starts_with('.')),
    };
    WORTHS.iter().find(|(_, paths)| paths.iter().any(fits)).map_or(Instructions, |&(worth, _)| worth)
}

#[test]
fn each_path_leads_to_something() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("library");
    for path in WORTHS.iter().flat_map(|(_, paths)| *paths) {
        let place = folder.join(path.replace('.', "/"));
        let is_function = crate::library::by_path(path).is_ok_and(|member| member.is_some());
        assert!(is_function || place.is_dir() || place.with_extension("py").is_file(), "{path}");
    }
}
