//! One value for everything that can be wrong with a program, and its rendering.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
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

    /// Points at these bytes of `source`, unless it points somewhere already.
    pub fn at(mut self, source: &Source, range: std::ops::Range<u32>) -> Self {
        let location = || Box::new(Location { source: source.clone(), range, label: String::new() });
        self.location.get_or_insert_with(location);
        self
    }
}

/// The message, the marked source line and the notes. The kind is left to the exception's class.
impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let title = Level::ERROR.no_name().secondary_title(&self.message);
        let snippet = self.location.iter().map(|location| location.snippet());
        let notes = self.notes.iter().map(|note| Level::NOTE.message(note));
        f.write_str(&Renderer::plain().render(&[title.elements(snippet).elements(notes)]))
    }
}

impl std::error::Error for Diagnostic {}

impl Location {
    /// Marks no more than the first line, so that an error in a long statement stays short.
    fn snippet(&self) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        let text = &*self.source.text;
        let start = text.floor_char_boundary(self.range.start as usize);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[line_start..].lines().next().unwrap_or_default();
        let column = |offset: usize| line.floor_char_boundary(offset.max(start) - line_start);
        let mark = AnnotationKind::Primary.span(column(start)..column(self.range.end as usize));
        Snippet::source(line)
            .path(&*self.source.file)
            .line_start(self.source.line_number(start as u32) as usize)
            .annotation(mark.label((!self.label.is_empty()).then_some(self.label.as_str())))
    }
}
