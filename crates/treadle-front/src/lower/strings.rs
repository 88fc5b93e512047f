//! What can be worked out of a constant string, such as the name of a method that a function is passed.

use super::binding::Arguments;
use super::{Flow, Lowering, Stop};
use crate::value::Value;

const METHODS: [&str; 5] = ["lower", "upper", "strip", "startswith", "endswith"];

pub(super) fn has_method(value: &Value, name: &str) -> bool {
    value.as_str().is_some() && METHODS.contains(&name)
}

impl Lowering<'_, '_> {
    /// Calls the method `name`, if its receiver and its arguments are constant strings.
    pub(super) fn string_method(&self, name: &str, arguments: &Arguments) -> Option<Flow> {
        let texts: Vec<&str> = arguments.values().map(Value::as_str).collect::<Option<_>>()?;
        Some(Ok(match (name, &texts[..]) {
            ("lower", [text]) => Value::string(text.to_lowercase()),
            ("upper", [text]) => Value::string(text.to_uppercase()),
            ("strip", [text]) => Value::string(text.trim()),
            ("startswith", [text, part]) => Value::bool(self.ir.bool(text.starts_with(part))),
            ("endswith", [text, part]) => Value::bool(self.ir.bool(text.ends_with(part))),
            _ => return None,
        }))
    }

    pub(super) fn index_string(&mut self, text: &str, index: &Value) -> Flow {
        let characters: Vec<Value> = text.chars().map(|it| Value::string(it.to_string())).collect();
        if index.as_real().is_some_and(|part| self.ir.as_int(part).is_none()) {
            return Err(super::unsupported(super::lacking::RUN_TIME_STRING));
        }
        let pieces = self.index_tuple(&characters, index)?.one_or_many();
        pieces.iter().map(Value::as_str).collect::<Option<String>>().map(Value::string).ok_or(Stop::Declined)
    }
}
