//! The sessions of an event set that has been started.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Weak};

use crate::process::generation;
use crate::registry::full_name;
use crate::{Component, Error, Line, Reading, Request, Session};

pub(crate) struct Running {
    generation: u32,
    /// The first to start comes last.
    parts: Vec<Part>,
    _claim: Option<Arc<Claim>>,
}

struct Part {
    component: &'static str,
    session: Box<dyn Session>,
    /// Its place among the readings, which go component by component.
    place: Range<usize>,
}

/// The components in which a thread may start no other set, for as long as this lives.
pub(crate) struct Claim {
    generation: u32,
    components: Vec<&'static str>,
}

thread_local! {
    static CLAIMS: RefCell<Vec<Weak<Claim>>> = const { RefCell::new(Vec::new()) };
}

impl Claim {
    pub(crate) fn new(components: Vec<&'static str>) -> Result<Arc<Self>, Error> {
        let generation = generation();
        CLAIMS.with_borrow_mut(|claims| {
            claims.retain(|claim| claim.upgrade().is_some_and(|claim| claim.generation == generation));
            for other in claims.iter().filter_map(Weak::upgrade) {
                if let Some(shared) = other.components.iter().find(|name| components.contains(name)) {
                    return Err(Error::Busy(shared));
                }
            }
            let claim = Arc::new(Self { generation, components });
            claims.push(Arc::downgrade(&claim));
            Ok(claim)
        })
    }
}

impl Running {
    /// If a component fails, those that have started are released.
    pub(crate) fn start(
        requests: &[(&'static dyn Component, Request)],
        claim: Option<Arc<Claim>>,
    ) -> Result<Self, Error> {
        let mut parts = Vec::with_capacity(requests.len());
        let mut end = requests.iter().map(|(_, request)| request.names.len()).sum();
        for &(component, request) in requests.iter().rev() {
            let place = end - request.names.len()..end;
            end = place.start;
            parts.insert(0, Part { component: component.name(), session: component.start(request)?, place });
        }
        Ok(Self { generation: generation(), parts, _claim: claim })
    }

    /// Whether the parent of this process started it.
    #[inline]
    pub(crate) fn is_inherited(&self) -> bool {
        self.generation != generation()
    }

    #[inline(always)]
    pub(crate) fn read(&mut self, readings: &mut [Reading]) -> Result<(), Error> {
        for part in self.own_parts()? {
            part.session.read(&mut readings[part.place.clone()])?;
        }
        Ok(())
    }

    pub(crate) fn lines(&mut self) -> Result<Vec<Line>, Error> {
        let mut lines = Vec::new();
        self.own_parts()?.iter_mut().try_for_each(|part| part.add_lines(&mut lines))?;
        Ok(lines)
    }

    /// Stops every component, and gives the first failure.
    pub(crate) fn stop(mut self, readings: &mut [Reading]) -> Result<Vec<Line>, Error> {
        let (mut lines, mut outcome) = (Vec::new(), Ok(()));
        for mut part in self.own_parts()?.drain(..) {
            outcome =
                outcome.and(part.add_lines(&mut lines)).and(part.session.stop(&mut readings[part.place]));
        }
        outcome.map(|()| lines)
    }

    #[inline]
    fn own_parts(&mut self) -> Result<&mut Vec<Part>, Error> {
        if self.is_inherited() { Err(Error::Forked) } else { Ok(&mut self.parts) }
    }
}

impl Part {
    fn add_lines(&mut self, lines: &mut Vec<Line>) -> Result<(), Error> {
        let own = self.session.lines()?.into_iter();
        lines.extend(own.map(|line| Line { event: full_name(self.component, &line.event), ..line }));
        Ok(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.is_inherited() {
            self.parts.drain(..).for_each(|part| part.session.abandon());
        }
    }
}
