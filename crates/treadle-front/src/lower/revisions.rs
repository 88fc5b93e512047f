//! Walking a function again, with the [`crate::lessons`] of the last walk.

use ruff_python_ast::Stmt;
use ruff_text_size::{Ranged, TextRange};

use super::control_flow::Label;
use super::{Flow, Lowering, Stop};
use crate::lessons::{Lesson, Revision, Site};
use crate::options::Stream;
use crate::value::{Outline, Ty, Value};
use crate::variables::Variables;

impl From<Revision> for Stop {
    fn from(revision: Revision) -> Self {
        Self::Revise(Box::new(revision))
    }
}

/// How things stood before one of the function's outermost statements.
struct Checkpoint {
    variables: Variables,
    insts: usize,
    returns: usize,
}

impl Lowering<'_, '_> {
    /// Lowers the function's statements, as often as it takes for them to ask for no revision. Gives the result.
    pub(super) fn until_settled(&mut self, body: &[Stmt], declared: Option<Ty>) -> Flow<Option<Outline>> {
        let (region, mut checkpoints) = (self.ir.region, Vec::new());
        self.compiler.lessons.enter(self.function.id);
        let result = loop {
            let first = match self.walk_on(body, declared.clone(), &mut checkpoints) {
                Err(Stop::Revise(revision)) => match *revision {
                    Revision::Learn(site, lesson) if site.function == self.function.id => {
                        self.compiler.lessons.learn(site, lesson);
                        // What comes before the site cannot change, unless the returns have been joined.
                        let before = body.partition_point(|it| it.end().to_u32() <= site.start);
                        if self.labels.is_empty() { 0 } else { before.min(checkpoints.len() - 1) }
                    }
                    Revision::Provide(_) if self.is_routine => {
                        self.options.stream = Some(Stream::Twister);
                        0
                    }
                    revision => break Err(revision.into()),
                },
                result => break result,
            };
            checkpoints.truncate(first + 1);
            let Checkpoint { variables, insts, returns } = checkpoints.remove(first);
            self.ir.function()[region].insts.truncate(insts);
            (self.ir.region, self.variables) = (region, variables);
            self.labels.resize_with(1, || Label::new(region));
            self.labels[0].edges.truncate(returns);
            self.carried_types.clear();
            if first == 0 && self.is_routine && self.options.stream.is_some() {
                self.stream = Some(self.thread_stream());
            }
        };
        self.compiler.lessons.leave();
        result
    }

    /// Lowers the statements that have no checkpoint yet.
    fn walk_on(
        &mut self,
        body: &[Stmt],
        declared: Option<Ty>,
        checkpoints: &mut Vec<Checkpoint>,
    ) -> Flow<Option<Outline>> {
        let ended = body[checkpoints.len()..].chunks(1).try_for_each(|statement| {
            let (variables, returns) = (self.variables.clone(), self.labels[0].edges.len());
            checkpoints.push(Checkpoint { variables, insts: self.ir.length(), returns });
            self.statements(statement)
        });
        match ended.and_then(|()| self.return_value(Value::NONE)) {
            Ok(()) | Err(Stop::Diverged) => self.merge_returns(declared),
            Err(stop) => Err(stop),
        }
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
