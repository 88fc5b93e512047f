//! Functions as text, for tests and debugging.

use std::fmt;

use crate::{Exit, Function, Op, Region, Value};

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "function {}", self.name)?;
        self.write_region(f, self.body, 0)
    }
}

impl Function {
    fn write_region(&self, f: &mut fmt::Formatter<'_>, region: Region, indent: usize) -> fmt::Result {
        writeln!(f, "{:indent$}{region}({}):", "", self.definitions(&self[region].params))?;
        let indent = indent + 2;
        for &inst in &self[region].insts {
            let inst = &self[inst];
            write!(f, "{:indent$}", "")?;
            if !inst.results.is_empty() {
                write!(f, "{} = ", self.definitions(&inst.results))?;
            }
            match inst.op {
                Op::Unary(op) => write!(f, "{op:?}")?,
                Op::Binary(op) => write!(f, "{op:?}")?,
                Op::Compare(op) => write!(f, "{op:?}")?,
                op => write!(f, "{op:?}")?,
            }
            writeln!(f, " {}", self.uses(&inst.args))?;
            for nested in inst.op.regions() {
                self.write_region(f, nested, indent + 2)?;
            }
        }
        match &self[region].exit {
            Exit::Leave(target, values) => writeln!(f, "{:indent$}leave {target} {}", "", self.uses(values)),
            Exit::Unreachable => writeln!(f, "{:indent$}unreachable", ""),
        }
    }

    fn definitions(&self, values: &[Value]) -> String {
        values.iter().map(|&value| format!("{value}: {}", self.ty(value))).collect::<Vec<_>>().join(", ")
    }

    fn uses(&self, values: &[Value]) -> String {
        let text = |&value: &Value| self.as_constant(value).map_or(value.to_string(), |c| c.to_string());
        values.iter().map(text).collect::<Vec<_>>().join(", ")
    }
}
