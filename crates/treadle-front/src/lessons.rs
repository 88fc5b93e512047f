//! What a walk over a function learns too late: the type of an empty list, or that a loop cannot be
//! parallel. It notes the lesson, and the function is walked again from the statement that it concerns.

use rustc_hash::FxHashMap;

use crate::options::Stream;
use crate::value::{FunctionId, Ty};

/// One copy of a loop, or of an expression that makes a list or a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub function: FunctionId,
    pub start: u32,
    pub end: u32,
    /// Which of those that unrolling makes.
    pub copy: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Lesson {
    /// The list or the set holds items of this type.
    Items(Ty),
    /// The loop's body may change the length of a list.
    Resizes,
    /// The parallel loop must run in order, for this reason.
    Serial(String),
    /// The parallel loop draws random numbers.
    Draws(Stream),
    /// The parallel loop uses the arrays at these places among the captures.
    Captures(Vec<usize>),
}

/// Why a function is walked again.
pub(crate) enum Revision {
    Learn(Site, Lesson),
    /// The nearest parallel loop, or else the routine, must provide a stream of at least this kind.
    Provide(Stream),
}

/// Those of each function that is being walked, outermost first.
#[derive(Default)]
pub(crate) struct Lessons(Vec<(FunctionId, FxHashMap<Site, Vec<Lesson>>)>);

impl Lessons {
    pub(crate) fn enter(&mut self, function: FunctionId) {
        self.0.push((function, FxHashMap::default()));
    }

    pub(crate) fn leave(&mut self) {
        self.0.pop();
    }

    /// Adds to those of the innermost function.
    pub(crate) fn learn(&mut self, site: Site, lesson: Lesson) {
        if let Some((_, lessons)) = self.0.last_mut() {
            lessons.entry(site).or_default().push(lesson);
        }
    }

    /// The lessons of `site`, oldest first. Nothing once its function is finished.
    pub(crate) fn of(&self, site: Site) -> Option<&[Lesson]> {
        let (_, lessons) = self.0.iter().rfind(|(function, _)| *function == site.function)?;
        Some(lessons.get(&site).map_or(&[], Vec::as_slice))
    }
}
