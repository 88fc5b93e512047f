//! Walking a function again, with the [`crate::lessons`] of the last walk.

use ruff_text_size::TextRange;

use super::control_flow::Label;
use super::{Flow, Lowering, Stop};
use crate::lessons::{Lesson, Revision, Site};
use crate::options::Stream;

impl From<Revision> for Stop {
    fn from(revision: Revision) -> Self {
        Self::Revise(Box::new(revision))
    }
}

impl Lowering<'_, '_> {
    /// Repeats `walk`, which lowers the function's statements, until it asks for no revision.
    pub(super) fn until_settled<T>(&mut self, walk: impl Fn(&mut Self) -> Flow<T>) -> Flow<T> {
        let (body, variables) = (self.ir.region, self.variables.clone());
        let prologue = self.ir.function()[body].insts.len();
        self.compiler.lessons.enter(self.function.id);
        let result = loop {
            match walk(self) {
                Err(Stop::Revise(revision)) => match *revision {
                    Revision::Learn(site, lesson) if site.function == self.function.id => {
                        self.compiler.lessons.learn(site, lesson);
                    }
                    Revision::Provide(_) if self.is_routine => self.options.stream = Some(Stream::Twister),
                    revision => break Err(revision.into()),
                },
                result => break result,
            }
            self.ir.function()[body].insts.truncate(prologue);
            self.ir.region = body;
            self.variables.clone_from(&variables);
            self.labels = vec![Label::new(body)];
            self.carried_types.clear();
            if self.is_routine && self.options.stream.is_some() {
                self.stream = Some(self.thread_stream());
            }
        };
        self.compiler.lessons.leave();
        result
    }

    /// The present copy of the syntax at `range`.
    pub(super) fn site(&self, range: TextRange) -> Site {
        let copy = self.unrolling.iter().fold(0, |copy, &(position, count)| copy * count + position);
        Site { function: self.function.id, start: range.start().into(), end: range.end().into(), copy }
    }

    pub(super) fn lessons(&self, site: Site) -> &[Lesson] {
        self.compiler.lessons.of(site).unwrap_or_default()
    }

    /// Asks for another walk, unless it is too late for one or it would be no different.
    pub(super) fn revise(&self, site: Site, lesson: Lesson) -> Flow<()> {
        match self.compiler.lessons.of(site) {
            Some(known) if !known.contains(&lesson) => Err(Revision::Learn(site, lesson).into()),
            _ => Ok(()),
        }
    }
}
