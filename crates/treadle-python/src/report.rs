//! What `explain()` gives.

use pyo3::prelude::*;
use treadle_jit::{Finding, Report};

/// How a kernel runs, by source line. Print it to read it.
#[pyclass(frozen, module = "treadle")]
pub(crate) struct Explanation(pub Report);

#[pymethods]
impl Explanation {
    /// How many work-items run together in SIMD lanes.
    #[getter]
    fn gang_width(&self) -> u32 {
        self.0.gang_width
    }

    /// Lines about the whole kernel: the instruction set, the width and its reason.
    #[getter]
    fn summary(&self) -> &[String] {
        &self.0.summary
    }

    /// Each gather, serialised operation and surviving check, in the order of the source.
    #[getter]
    fn remarks(&self) -> Vec<Remark> {
        self.0.findings.iter().cloned().map(Remark).collect()
    }

    #[getter]
    fn assembly(&self) -> &str {
        &self.0.assembly
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }

    /// A notebook shows it as a table.
    fn _repr_html_(&self) -> String {
        treadle_profile::explanation_html(&self.0)
    }
}

/// A finding about one place in the source. As a string it is its text.
#[pyclass(frozen, module = "treadle")]
pub(crate) struct Remark(Finding);

#[pymethods]
impl Remark {
    #[getter]
    fn file(&self) -> &str {
        &self.0.file
    }

    #[getter]
    fn line(&self) -> u32 {
        self.0.line
    }

    /// The part of the line that the remark is about.
    #[getter]
    fn expression(&self) -> &str {
        &self.0.expression
    }

    #[getter]
    fn text(&self) -> &str {
        &self.0.text
    }

    fn __contains__(&self, words: &str) -> bool {
        self.0.text.contains(words)
    }

    fn __str__(&self) -> &str {
        &self.0.text
    }

    fn __repr__(&self) -> String {
        let Finding { file, line, expression, text, .. } = &self.0;
        format!("<{file}:{line}: `{expression}`: {text}>")
    }
}
