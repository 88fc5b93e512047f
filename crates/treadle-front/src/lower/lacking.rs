//! Errors that name the feature of Python that a program needs, and that compiled code lacks.

use super::binding::Arguments;
use super::{Stop, typing, unsupported};
use crate::Callee;
use crate::public::short_name;
use crate::value::{Group, Static, Ty};

pub(super) const RUN_TIME_STRING: &str = "a string that is made at run time";

/// The refusal of a call that nothing takes, if such a feature is why.
pub(super) fn lacking_feature(callee: &Callee, kind: &str, arguments: &Arguments) -> Option<Stop> {
    let is_dictionary = |ty: &Ty| matches!(ty, Ty::Static(Static::Named { kind, .. }) if kind.to_lowercase().ends_with("dict"));
    let first = arguments.positional.first().map(|value| &value.ty);
    Some(match callee {
        _ if arguments.values().any(|value| is_dictionary(&value.ty)) => unsupported("a dictionary"),
        _ if arguments.values().any(|value| matches!(value.ty, Ty::Group(Group::Text, _))) => {
            unsupported(RUN_TIME_STRING)
        }
        Callee::Attribute(name) if first.is_some_and(is_string) => {
            unsupported(format!("`{name}` of a string"))
        }
        Callee::Function { name, .. } => match short_name(name) {
            "dict" => unsupported("a dictionary"),
            "str" | "repr" | "chr" | "format" => unsupported(RUN_TIME_STRING),
            class if kind == "class" && !name.starts_with("builtins.") && !name.starts_with("numpy.") => {
                unsupported(format!("an instance of the class `{class}`"))
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// The error for a value that has these two types on two paths.
pub(super) fn conflict(subject: &str, [x, y]: [&Ty; 2]) -> Stop {
    let mut stop = typing(format!("{subject} {x} on one path and {y} on another"));
    if let (Stop::Error(error), true) = (&mut stop, is_string(x) && is_string(y)) {
        error.message = format!("{RUN_TIME_STRING} is not supported: {}", error.message);
    }
    stop
}

fn is_string(ty: &Ty) -> bool {
    matches!(ty, Ty::Static(Static::Str(_)) | Ty::Group(Group::Text, _))
}
