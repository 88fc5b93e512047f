//! The words of what the `sanitize` layer has found.

use treadle_front::{Diagnostic, DiagnosticKind};
use treadle_ir::Kernel;
use treadle_runtime::Finding;

use crate::Error;
use crate::executable::location;

/// Shows each access at its line. `subject` says where they are, and `name` what to call a work-item.
pub(crate) fn describe(
    finding: &Finding,
    kernel: &Kernel,
    subject: &str,
    name: impl Fn(&[i64]) -> String,
) -> Error {
    let titles = [format!("{}, in {subject}", finding.headline), "races with".into()];
    let show = |(access, title): (&treadle_runtime::Access, String)| {
        let mut location = location(kernel, access.span);
        if let Some(location) = &mut location {
            location.label = format!("{} by {}", access.participle, name(&access.work_item));
        }
        Diagnostic { location, ..Diagnostic::new(DiagnosticKind::Typing, title) }
    };
    let mut parts = Vec::from_iter(finding.accesses.iter().zip(titles).map(show));
    parts.iter_mut().rev().take(1).for_each(|last| last.notes.push(finding.advice.into()));
    Error::Finding(Vec::from_iter(parts.iter().map(Diagnostic::to_string)).join("\n"))
}
