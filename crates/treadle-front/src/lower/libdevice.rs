//! `cuda.libdevice` and `cuda.fp16`: other names, with fixed types, for functions that the library has.
//!
//! A signature has NumPy's letter for each parameter, and after a `:` that of the result if it is converted.
//! `x` is the float type that the name chooses: float64 for `sin`, float32 for `sinf`, float16 for `hsin`.

use treadle_ir::Scalar;

use super::binding::Arguments;
use super::{Flow, Lowering, Stop};
use crate::Number;
use crate::value::{Static, Ty};

pub(super) const MODULES: [&str; 2] = ["treadle.cuda.libdevice.", "treadle.cuda.fp16."];

/// The functions that keep their names in these modules, by signature.
const NAMESAKES: [(&str, &str, &str); 9] = [
    ("math", "x", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc lgamma"),
    ("math", "x", "exp exp2 expm1 log log2 log10 log1p sqrt cbrt fabs frexp modf"),
    ("math", "xx", "atan2 copysign fmod hypot nextafter pow remainder"),
    ("math", "xi", "ldexp"),
    ("numpy", "x", "ceil floor rint trunc"),
    ("numpy", "xx", "fmax fmin"),
    ("treadle", "x", "rsqrt rcbrt exp10 saturate normcdf sincos sincospi sinpi cospi"),
    ("treadle", "xx", "fdim"),
    ("treadle.cuda", "xxx", "fma"),
];

/// A name, the function that it stands for, and a signature.
type Row = (&'static str, &'static str, &'static str);

const RENAMED: [Row; 7] = [
    ("tgamma", "math.gamma", "x"),
    ("nearbyint", "numpy.rint", "x"),
    ("llrint", "numpy.rint", "x:l"),
    ("round", "treadle.round_away", "x"),
    ("llround", "treadle.round_away", "x:l"),
    ("scalbn", "math.ldexp", "xi"),
    ("powi", "builtins.pow", "xi:x"),
];

/// Those that only `fp16` has by these names. With a type's letter before and `_rn` after, `libdevice` has some.
const OPERATORS: [Row; 15] = [
    ("add", "numpy.add", "xx"),
    ("sub", "numpy.subtract", "xx"),
    ("mul", "numpy.multiply", "xx"),
    ("div", "numpy.divide", "xx"),
    ("rcp", "numpy.reciprocal", "x"),
    ("neg", "operator.neg", "x"),
    ("abs", "math.fabs", "x"),
    ("max", "numpy.fmax", "xx"),
    ("min", "numpy.fmin", "xx"),
    ("eq", "operator.eq", "xx"),
    ("ne", "operator.ne", "xx"),
    ("lt", "operator.lt", "xx"),
    ("le", "operator.le", "xx"),
    ("gt", "operator.gt", "xx"),
    ("ge", "operator.ge", "xx"),
];

/// Those of `libdevice` whose names follow no rule.
const IRREGULAR: &[Row] = &[
    ("abs", "builtins.abs", "i"),
    ("llabs", "builtins.abs", "l"),
    ("min", "builtins.min", "ii"),
    ("max", "builtins.max", "ii"),
    ("umin", "builtins.min", "II"),
    ("umax", "builtins.max", "II"),
    ("llmin", "builtins.min", "ll"),
    ("llmax", "builtins.max", "ll"),
    ("ullmin", "builtins.min", "LL"),
    ("ullmax", "builtins.max", "LL"),
    ("brev", "treadle.cuda.brev", "i:i"),
    ("brevll", "treadle.cuda.brev", "l:l"),
    ("clz", "treadle.cuda.clz", "i"),
    ("clzll", "treadle.cuda.clz", "l:i"),
    ("ffs", "treadle.cuda.ffs", "i:i"),
    ("ffsll", "treadle.cuda.ffs", "l:i"),
    ("popc", "treadle.cuda.popc", "i"),
    ("popcll", "treadle.cuda.popc", "l:i"),
    ("mulhi", "treadle.multiply_high", "ii"),
    ("umulhi", "treadle.multiply_high", "II"),
    ("mul64hi", "treadle.multiply_high", "ll"),
    ("umul64hi", "treadle.multiply_high", "LL"),
    ("isnanf", "math.isnan", "f:i"),
    ("isnand", "math.isnan", "d:i"),
    ("isinff", "math.isinf", "f:i"),
    ("isinfd", "math.isinf", "d:i"),
    ("finitef", "math.isfinite", "f:i"),
    ("isfinited", "math.isfinite", "d:i"),
    ("signbitf", "numpy.signbit", "f:i"),
    ("signbitd", "numpy.signbit", "d:i"),
    ("float_as_int", "treadle.to_bits", "f"),
    ("double_as_longlong", "treadle.to_bits", "d"),
    ("int_as_float", "treadle.from_bits", "i"),
    ("longlong_as_double", "treadle.from_bits", "l"),
    ("fast_fdividef", "numpy.divide", "ff"),
    ("fma_rn", "math.fma", "ddd"),
    ("fmaf_rn", "math.fma", "fff"),
];

/// A library function, and the types that it is called with.
pub(super) struct Alias {
    function: String,
    signature: String,
}

/// What the dotted name `path` stands for, if it is in one of the [`MODULES`].
pub(super) fn find(path: &str) -> Option<Alias> {
    let [libdevice, fp16] = MODULES.map(|module| path.strip_prefix(module));
    if let Some(name) = fp16 {
        let name = name.strip_prefix('h')?;
        return operator(name, "e").or_else(|| of_floats(name, "e"));
    }
    let name = libdevice?;
    let single = || of_floats(name.strip_prefix("fast_").unwrap_or(name).strip_suffix('f')?, "f");
    let rounded = || {
        let (float, name) = name.strip_suffix("_rn")?.split_at_checked(1)?;
        matches!(float, "f" | "d").then(|| operator(name, float).or_else(|| of_floats(name, float)))?
    };
    (in_table(IRREGULAR, name, "").or_else(|| of_floats(name, "d")))
        .or_else(single)
        .or_else(rounded)
        .or_else(|| conversion(name))
}

fn in_table(table: &[Row], name: &str, float: &str) -> Option<Alias> {
    let (_, function, signature) = table.iter().find(|row| row.0 == name)?;
    Some(Alias { function: (*function).into(), signature: signature.replace('x', float) })
}

fn operator(name: &str, float: &str) -> Option<Alias> {
    in_table(&OPERATORS, name, float)
}

fn of_floats(name: &str, float: &str) -> Option<Alias> {
    match NAMESAKES.iter().find(|row| row.2.split(' ').any(|known| known == name)) {
        Some((module, signature, _)) => {
            Some(Alias { function: format!("{module}.{name}"), signature: signature.replace('x', float) })
        }
        None => in_table(&RENAMED, name, float),
    }
}

/// `float2int_rd` and its like.
fn conversion(name: &str) -> Option<Alias> {
    let letter = |name| {
        let types = [("int", 'i'), ("uint", 'I'), ("ll", 'l'), ("ull", 'L'), ("float", 'f'), ("double", 'd')];
        types.into_iter().find(|known| known.0 == name).map(|known| known.1)
    };
    let (types, rounding) = name.split_once('_')?;
    let (from, to) = types.split_once('2')?;
    let (from, to) = (letter(from)?, letter(to)?);
    let function = match (rounding, to) {
        ("rn", 'f' | 'd') => "numpy.positive",
        (_, 'f' | 'd') => return None,
        ("rn", _) => "numpy.rint",
        ("rd", _) => "numpy.floor",
        ("ru", _) => "numpy.ceil",
        ("rz", _) => "numpy.trunc",
        _ => return None,
    };
    Some(Alias { function: function.into(), signature: format!("{from}:{to}") })
}

fn number(letter: char) -> Number {
    Number::Real(match letter {
        'i' => Scalar::I32,
        'I' => Scalar::U32,
        'l' => Scalar::I64,
        'L' => Scalar::U64,
        'e' => return Number::Half,
        'f' => Scalar::F32,
        _ => Scalar::F64,
    })
}

impl Lowering<'_, '_> {
    /// Calls `path` if it is one of these functions.
    pub(super) fn call_libdevice(&mut self, path: &str, arguments: &Arguments) -> Option<Flow> {
        find(path).map(|alias| self.call_alias(&alias, arguments))
    }

    fn call_alias(&mut self, Alias { function, signature }: &Alias, arguments: &Arguments) -> Flow {
        let (parameters, result) = signature.split_once(':').unwrap_or((signature, ""));
        if parameters.len() != arguments.positional.len() || !arguments.keywords.is_empty() {
            return Err(Stop::Declined);
        }
        let pairs = arguments.positional.iter().zip(parameters.chars());
        let converted = pairs.map(|(value, letter)| self.convert(value, &Ty::Number(number(letter))));
        let value = self.call_named(function, converted.collect::<Flow<_>>()?)?;
        let Some(result) = result.chars().next() else { return Ok(value) };
        self.call_named("treadle.saturating_cast", vec![value, Static::NumberClass(number(result)).into()])
    }
}
