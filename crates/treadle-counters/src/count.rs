//! What happened between two readings.

use crate::{Kind, Reading, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    /// Where `coverage` is under 1, a total is an estimate: it is scaled up to the whole time.
    pub value: Value,
    /// The share of the time in which the event was really counted.
    pub coverage: f64,
}

impl Default for Count {
    fn default() -> Self {
        Self { value: Value::default(), coverage: 1.0 }
    }
}

impl Count {
    #[inline]
    pub(crate) fn between(kind: Kind, from: Reading, to: Reading) -> Self {
        let value = if kind == Kind::Total { to.value - from.value } else { to.value };
        let enabled = to.enabled.saturating_sub(from.enabled);
        let running = to.running.saturating_sub(from.running);
        if running >= enabled {
            return Self { value, coverage: 1.0 };
        }
        let value = match value {
            _ if kind == Kind::Level || running == 0 => value,
            Value::Integer(seen) => {
                (((i128::from(seen) * i128::from(enabled)) / i128::from(running)) as i64).into()
            }
            Value::Float(seen) => (seen * enabled as f64 / running as f64).into(),
        };
        Self { value, coverage: running as f64 / enabled as f64 }
    }
}
