//! What `explain()` says, as a notebook shows it.

use askama::Template;
use treadle_jit::{Finding, Report};

pub fn explanation_html(report: &Report) -> String {
    let lines = report.findings.chunk_by(|a, b| (&a.file, a.line) == (&b.file, b.line)).collect();
    Table { report, lines }.to_string()
}

#[derive(Template)]
#[template(path = "explanation.html")]
struct Table<'a> {
    report: &'a Report,
    lines: Vec<&'a [Finding]>,
}
