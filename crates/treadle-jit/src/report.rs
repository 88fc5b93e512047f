//! What `explain()` says, by source line.

use std::fmt;
use std::sync::Arc;

use treadle_front::Type;
use treadle_ir::{Kernel, Remark};
use treadle_runtime::Explanation;

#[derive(Clone, Debug)]
pub struct Report {
    /// The function's name and the types of its arguments.
    pub title: String,
    pub gang_width: u32,
    pub summary: Vec<String>,
    /// In the order of the source, without repeats.
    pub findings: Vec<Finding>,
    pub assembly: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub file: Arc<str>,
    pub line: u32,
    /// The byte of the line at which the expression starts, from 1.
    pub column: u32,
    /// The line itself.
    pub code: String,
    /// The part of the line that the finding is about.
    pub expression: String,
    pub text: String,
}

impl Report {
    pub(crate) fn new(name: &str, types: &[Type], kernel: &Kernel, explanation: Explanation) -> Self {
        let remarks = kernel.remarks.iter().chain(&explanation.remarks);
        let mut findings: Vec<_> = remarks.filter_map(|remark| Finding::new(kernel, remark)).collect();
        findings.sort();
        findings.dedup();
        let Explanation { gang_width, summary, assembly, .. } = explanation;
        Self { title: title(name, types), gang_width, summary, findings, assembly }
    }

    /// Calls the dimensions what CUDA calls them.
    pub(crate) fn with_axis_names(mut self) -> Self {
        let names = [
            ("along dimension 0", "along z"),
            ("along dimension 1", "along y"),
            ("along dimension 2", "along x"),
            ("work-items [", "threads [z, y, x] in ["),
        ];
        for line in &mut self.summary {
            *line = names.iter().fold(line.clone(), |line, (number, name)| line.replace(number, name));
        }
        self
    }

    /// A device function has no code of its own: what becomes of it depends on its caller.
    pub fn of_device_function(name: &str, types: &[Type], result: &Type) -> Self {
        let summary = vec![
            format!("returns {result}"),
            "compiled into each kernel that calls it, whose explain() covers its lines".to_owned(),
        ];
        Self {
            title: title(name, types),
            gang_width: 1,
            summary,
            findings: Vec::new(),
            assembly: String::new(),
        }
    }
}

fn title(name: &str, types: &[Type]) -> String {
    format!("{name}({})", list(types))
}

pub(crate) fn list(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}

impl Finding {
    fn new(kernel: &Kernel, Remark { span, text }: &Remark) -> Option<Self> {
        let source = kernel.module.sources.get(span.source)?;
        let (before, after) = source.text.split_at_checked(span.start as usize)?;
        let (before, after) = (before.rsplit('\n').next()?, after.split('\n').next()?);
        let length = span.end.saturating_sub(span.start) as usize;
        Some(Self {
            file: source.file.clone(),
            line: source.line_number(span.start),
            column: before.len() as u32 + 1,
            code: format!("{before}{after}").trim().to_owned(),
            expression: after.get(..length).unwrap_or(after).to_owned(),
            text: text.clone(),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.title)?;
        for line in &self.summary {
            write!(f, "\n  {line}")?;
        }
        for findings in self.findings.chunk_by(|a, b| (&a.file, a.line) == (&b.file, b.line)) {
            let Finding { file, line, code, .. } = &findings[0];
            write!(f, "\n\n{file}:{line}: {code}")?;
            for Finding { expression, text, .. } in findings {
                write!(f, "\n  `{expression}`: {text}")?;
            }
        }
        Ok(())
    }
}
