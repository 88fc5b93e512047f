//! Where an instruction came from.

use std::sync::Arc;

use cranelift_entity::entity_impl;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceId(u32);
entity_impl!(SourceId, "source");

/// Whole lines of a file, with their indentation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub file: Arc<str>,
    /// The number in `file`, from 1, of the first line of `text`.
    pub first_line: u32,
    pub text: Arc<str>,
}

impl Source {
    /// The number in the file of the line that holds this byte of the text.
    pub fn line_number(&self, offset: u32) -> u32 {
        let before = &self.text.as_bytes()[..self.text.len().min(offset as usize)];
        self.first_line + before.iter().map(|&byte| u32::from(byte == b'\n')).sum::<u32>()
    }
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub source: SourceId,
    pub start: u32,
    pub end: u32,
}
