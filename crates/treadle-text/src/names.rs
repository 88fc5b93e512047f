//! The names outside a text: builtins, and what can be imported.
//!
//! The library has names of its own under `treadle`, which check nothing. A text gets only the public ones.

use std::f64::consts;

use treadle_front::parse_type;
use treadle_front::{Object, Type};
use treadle_ir::{Constant, Scalar};

use crate::module::Global;

pub(crate) const MODULES: [&str; 7] = ["math", "cmath", "operator", "random", "heapq", "numpy", "treadle"];
/// Annotations are not read, so these can be imported too.
const FOR_ANNOTATIONS: [&str; 2] = ["typing", "__future__"];

const BUILTINS: &str = "abs all any bool complex divmod enumerate filter float hash int isinstance len list \
    map max min ord pow print range reversed round set slice sorted str sum tuple type zip";
const EXCEPTIONS: &str = "ArithmeticError AssertionError AttributeError Exception FloatingPointError \
    IndexError KeyError LookupError MemoryError NotImplementedError OverflowError RuntimeError StopIteration \
    TypeError ValueError ZeroDivisionError";
const IN_TREADLE: &str = "cuda device_func get_num_threads get_thread_id jit kernel kernel_api \
    literal_unroll literally njit pndindex prange typed types";
/// These are in `treadle` too.
const IN_KERNEL_API: &str = "AddressSpace AtomicRef Group Item MemoryOrder MemoryScope NdItem PrivateArray \
    atomic_fence group_barrier";
/// Members count from zero.
const ENUMS: [(&str, &str); 3] = [
    ("MemoryOrder", "RELAXED ACQUIRE CONSUME_UNSUPPORTED RELEASE ACQ_REL SEQ_CST"),
    ("MemoryScope", "WORK_ITEM SUB_GROUP WORK_GROUP DEVICE SYSTEM"),
    ("AddressSpace", "PRIVATE GLOBAL CONSTANT LOCAL GENERIC"),
];

fn position(words: &str, name: &str) -> Option<usize> {
    words.split(' ').position(|word| word == name)
}

pub(crate) fn builtin(name: &str) -> Option<Global> {
    if position(EXCEPTIONS, name).is_some() {
        return Some(Global::Plain(Object::Exception { name: name.into(), handle: None }));
    }
    position(BUILTINS, name).map(|_| Global::Named(format!("builtins.{name}").into()))
}

/// What a dotted path leads to.
pub(crate) fn import(path: &str) -> Option<Global> {
    let mut parts = path.split('.');
    let module =
        parts.next().filter(|module| MODULES.contains(module) || FOR_ANNOTATIONS.contains(module))?;
    parts.try_fold(Global::Named(module.into()), |owner, name| match owner {
        Global::Named(owner) => attribute(&owner, name),
        _ => None,
    })
}

/// The front end refuses a name in another's module, such as NumPy's, that the library lacks.
pub(crate) fn attribute(owner: &str, name: &str) -> Option<Global> {
    let named = |owner: &str| Some(Global::Named(format!("{owner}.{name}").into()));
    let float = |value| Some(Global::Plain(Object::Real(Constant::float(Scalar::F64, value))));
    match (owner, name) {
        _ if name.starts_with(['_', '*']) => None,
        // The front end knows these too, but a constant's expression needs their values.
        ("math" | "cmath" | "numpy", "pi") => float(consts::PI),
        ("math" | "cmath" | "numpy", "e") => float(consts::E),
        ("math" | "cmath" | "numpy", "inf") => float(f64::INFINITY),
        ("math" | "cmath", "tau") => float(consts::TAU),
        ("numpy", "euler_gamma") => float(consts::EULER_GAMMA),
        ("numpy", "newaxis") => Some(Global::Plain(Object::None)),
        ("treadle" | "treadle.kernel_api", _) if position(IN_KERNEL_API, name).is_some() => {
            named("treadle.kernel_api")
        }
        ("treadle", _) if position(IN_TREADLE, name).is_some() => named(owner),
        ("treadle" | "treadle.types", _) => match parse_type(name) {
            Ok(Type::Number(number)) => Some(Global::Plain(Object::NumberClass(number))),
            _ => None,
        },
        _ if let Some(rest) = owner.strip_prefix("treadle.kernel_api") => {
            let (class, members) = ENUMS.iter().find(|(class, _)| rest.strip_prefix('.') == Some(class))?;
            Some(Global::Member((*class).into(), position(members, name)? as i64))
        }
        _ => named(owner),
    }
}
