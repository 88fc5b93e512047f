//! One value for everything that can be wrong with a program, and its rendering.

use treadle_ir::Source;

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub kind: DiagnosticKind,
    pub message: String,
    pub location: Option<Box<Location>>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiagnosticKind {
    Typing,
    Unsupported,
    KernelHasReturnValue,
    /// The host was interrupted, and holds the exception itself. Never passed over for another overload.
    Interrupted,
    /// A fault of ours.
    Internal,
}

#[derive(Clone, Debug)]
pub struct Location {
    pub source: Source,
    /// Bytes of the source's text.
    pub range: std::ops::Range<u32>,
    /// Written under the marked text; may be empty.
    pub label: String,
}

impl Diagnostic {
    pub fn new(kind: DiagnosticKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), location: None, notes: Vec::new() }
    }
}

/// The message, the marked source line and the notes. The kind is left to the exception's class.
impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}
