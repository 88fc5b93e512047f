//! Walking a function again, with the [`crate::lessons`] of the last walk.

use ruff_python_ast::Stmt;
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treadle_ir::Region;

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

/// The sites whose lessons the walk has asked for. A lesson changes nothing that came before its site's first time.
#[derive(Default)]
pub(super) struct Asked {
    sites: Vec<Site>,
    positions: FxHashMap<Site, usize>,
}

impl Asked {
    fn note(&mut self, site: Site) {
        self.positions.entry(site).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() - 1
        });
    }

    fn truncate(&mut self, length: usize) {
        self.sites.drain(length..).for_each(|site| _ = self.positions.remove(&site));
    }
}

/// How things stood before a statement.
struct Checkpoint {
    region: Region,
    insts: usize,
    variables: Variables,
    /// How many each label had.
    edges: SmallVec<[usize; 8]>,
    scoped: usize,
    asked: usize,
}

impl Lowering<'_, '_> {
    /// Lowers the function's statements, as often as it takes for them to ask for no revision. Gives the result.
    pub(super) fn until_settled(&mut self, body: &[Stmt], declared: Option<Ty>) -> Flow<Option<Outline>> {
        let start = self.checkpoint();
        self.compiler.lessons.enter(self.function.id);
        let result = loop {
            let result = match self.statements(body).and_then(|()| self.return_value(Value::NONE)) {
                Ok(()) | Err(Stop::Diverged) => self.merge_returns(declared.clone()),
                Err(stop) => Err(stop),
            };
            let Err(Stop::Revise(revision)) = result else { break result };
            match *revision {
                Revision::Learn(site, lesson) if site.function == self.function.id => {
                    self.compiler.lessons.learn(site, lesson);
                }
                Revision::Provide(_) if self.is_routine => self.options.stream = Some(Stream::Twister),
                revision => break Err(revision.into()),
            }
            // Joining the returns takes the function's own label.
            self.labels.resize_with(1, || Label::new(start.region));
            self.go_back(&start);
            if self.is_routine && self.options.stream.is_some() {
                self.stream = Some(self.thread_stream());
            }
        };
        self.compiler.lessons.leave();
        result
    }

    /// Lowers a block. For a lesson, it goes back to the statement that first met the site, if that is one of these.
    pub(super) fn statements(&mut self, statements: &[Stmt]) -> Flow<()> {
        let (mut checkpoints, mut next) = (Vec::new(), 0);
        while let Some(statement) = statements.get(next) {
            let checkpoint = self.checkpoint();
            let ended = self.at(statement.range(), |this| this.statement(statement));
            if self.asked.get_mut().sites.len() > checkpoint.asked {
                checkpoints.push((next, checkpoint));
            }
            next += 1;
            if let Err(Stop::Revise(revision)) = &ended
                && let Revision::Learn(site, lesson) = &**revision
                && let Some(&first) = self.asked.get_mut().positions.get(site)
                && let earlier @ 1.. = checkpoints.partition_point(|(_, it)| it.asked <= first)
                && let Some((position, checkpoint)) = checkpoints.drain(earlier - 1..).next()
            {
                self.compiler.lessons.learn(*site, lesson.clone());
                self.go_back(&checkpoint);
                next = position;
            } else {
                ended?;
            }
        }
        Ok(())
    }

    fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            region: self.ir.region,
            insts: self.ir.length(),
            variables: self.variables.clone(),
            edges: self.labels.iter().map(|label| label.edges.len()).collect(),
            scoped: self.scoped.len(),
            asked: self.asked.borrow().sites.len(),
        }
    }

    fn go_back(&mut self, checkpoint: &Checkpoint) {
        let Checkpoint { region, insts, ref variables, ref edges, scoped, asked } = *checkpoint;
        self.ir.function()[region].insts.truncate(insts);
        (self.ir.region, self.variables) = (region, variables.clone());
        self.labels.truncate(edges.len());
        self.labels.iter_mut().zip(edges).for_each(|(label, &count)| label.edges.truncate(count));
        self.scoped.truncate(scoped);
        self.asked.get_mut().truncate(asked);
        self.carried_types.clear();
    }

    /// The present copy of the syntax at `range`.
    pub(super) fn site(&self, range: TextRange) -> Site {
        let copy = self.unrolling.iter().fold(0, |copy, &(position, count)| copy * count + position);
        Site { function: self.function.id, start: range.start().into(), end: range.end().into(), copy }
    }

    pub(super) fn lessons(&self, site: Site) -> &[Lesson] {
        self.asked.borrow_mut().note(site);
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
