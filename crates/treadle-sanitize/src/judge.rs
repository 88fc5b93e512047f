//! Hears of the accesses that no barrier orders, and says which of them are wrong.

use crate::instrument::Site;
use crate::lists::ListShadow;
use crate::order::{Moment, Order};
use crate::subject::{Class, Source};
use crate::{Access, Finding, Instrumented};

/// What instrumented code tells the judge of. Each comes with a *detail*, which is an address unless it says otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// An access, with the stamps of its rivals or zeros.
    GlobalAccess,
    LocalAccess,
    /// One that needs the contents of local memory which the group has not written.
    UnsetAccess,
    /// Any access to the items of a list, or to an array among them, with its size.
    ListAccess,
    /// The detail is the evidence of a race.
    Accusation,
    /// An atomic whose result is used.
    Observation,
    /// Any other atomic.
    Update,
    /// The detail is whether it reaches beyond the group.
    Fence,
    /// An atomic in a loop that has long been idle. It has no detail.
    Deadlock,
}

const EVENTS: [Event; 9] = [
    Event::GlobalAccess,
    Event::LocalAccess,
    Event::UnsetAccess,
    Event::ListAccess,
    Event::Accusation,
    Event::Observation,
    Event::Update,
    Event::Fence,
    Event::Deadlock,
];

/// The judge of one launch.
pub struct Judge<'a> {
    code: &'a Instrumented,
    sizes: &'a [i64],
    order: Order,
    lists: ListShadow,
    /// The stamp and the address of the first read of uninitialised memory. It may only have come too early, so
    /// its group goes on: a write that races with it is the better thing to report.
    unset: Option<(u64, u64)>,
    finding: Option<Finding>,
}

impl<'a> Judge<'a> {
    pub fn new(code: &'a Instrumented, sizes: &'a [i64]) -> Self {
        Self {
            code,
            sizes,
            order: Order::new(code.scheme.format, code.features),
            lists: ListShadow::default(),
            unset: None,
            finding: None,
        }
    }

    /// Takes the values that the code has printed, and says whether the launch should go on.
    pub fn hear(&mut self, values: &[u64]) -> bool {
        if let (None, &[event, stamp, time, group_time, detail, ref rivals @ ..]) = (&self.finding, values) {
            let now = Moment { stamp, time, group_time };
            match EVENTS[event as usize] {
                Event::Fence => self.order.fence(now, detail != 0),
                event @ (Event::Observation | Event::Update) => {
                    if event == Event::Observation {
                        self.order.acquire(now, detail);
                    }
                    if self.class(stamp).is_some_and(Class::writes) {
                        self.order.release(now, detail);
                    }
                }
                Event::ListAccess if let Some(class) = self.class(stamp) => {
                    let rivals = self.lists.note(
                        [detail, rivals[0]],
                        stamp,
                        class,
                        self.code.scheme.format.owner_mask(),
                    );
                    self.finding = self.weigh(Event::GlobalAccess, now, detail, &rivals);
                }
                Event::Deadlock => self.finding = self.deadlock(stamp),
                Event::Accusation => {
                    self.finding =
                        self.race(detail, stamp + self.code.scheme.format.accuser.of(detail), false)
                }
                event => self.finding = self.weigh(event, now, detail, rivals),
            }
        }
        self.finding.is_none()
    }

    /// What was found, once the launch has ended or been stopped.
    pub fn verdict(mut self) -> Option<Finding> {
        self.finding.take().or_else(|| self.uninitialised(self.unset?.0))
    }

    fn weigh(&mut self, event: Event, now: Moment, address: u64, rivals: &[u64]) -> Option<Finding> {
        match self.unset {
            Some((read, _)) if !self.share_group(read, now.stamp) => return self.uninitialised(read),
            // What is computed from that read means nothing.
            Some((_, unset)) if unset != address => return None,
            None if event == Event::UnsetAccess => self.unset = Some((now.stamp, address)),
            _ => {}
        }
        let is_race = |&&rival: &&u64| {
            rival != 0
                && self.class(rival).is_some_and(|it| !self.order.is_before(rival, it.is_atomic(), now))
        };
        self.race(*rivals.iter().find(is_race)?, now.stamp, event != Event::GlobalAccess)
    }

    fn race(&self, first: u64, second: u64, is_local: bool) -> Option<Finding> {
        let classes = [self.class(first)?, self.class(second)?];
        let [one, other] = [first, second].map(|stamp| self.site(stamp).map(|site| site.span));
        // The library lets a store meet itself only where any of the values may stay, as in a scatter.
        let is_own = one.is_some_and(|span| self.code.kernel.module.own_sources.contains(span.source));
        if is_own && one == other && classes == [Class::Write; 2] {
            return None;
        }
        let kind = if classes.iter().all(|class| class.writes()) { "write-write" } else { "read-write" };
        let headline = format!("{kind} data race in {} memory", if is_local { "local" } else { "global" });
        let advice = match self.code.source {
            Source::Loop { .. } => "the iterations of a parallel loop may run at the same time",
            _ if classes.iter().any(|class| class.is_atomic()) => {
                "an atomic operation protects an element only from other atomic operations"
            }
            _ if self.code.scheme.format.group.bits > 0 && self.share_group(first, second) => {
                "they are in one group, and no barrier is between them"
            }
            _ => {
                "nothing orders them; a lock or a flag would need a fence before the atomic that hands it over"
            }
        };
        Some(Finding { headline, accesses: vec![self.access(first)?, self.access(second)?], advice })
    }

    fn uninitialised(&self, read: u64) -> Option<Finding> {
        Some(Finding {
            headline: "read of uninitialised local memory".into(),
            accesses: vec![self.access(read)?],
            advice: "no work-item of its group has written this element",
        })
    }

    /// A lone work-item can only be waiting for the host, which may yet answer.
    fn deadlock(&self, wait: u64) -> Option<Finding> {
        self.sizes.iter().any(|&size| size > 1).then_some(Finding {
            headline: "a wait that does not end".into(),
            accesses: vec![self.access(wait)?],
            advice: "the checker runs work-items in order, as any device may, so none can wait for a later one; use a barrier",
        })
    }

    fn share_group(&self, one: u64, other: u64) -> bool {
        (one ^ other) & self.code.scheme.format.group_mask() == 0
    }

    fn site(&self, stamp: u64) -> Option<&Site> {
        self.code.sites.get(self.code.scheme.format.site.of(stamp) as usize)
    }

    fn class(&self, stamp: u64) -> Option<Class> {
        Class::of(self.site(stamp)?.op)
    }

    fn access(&self, stamp: u64) -> Option<Access> {
        let format = self.code.scheme.format;
        let participle = match self.class(stamp)? {
            Class::Write => "written",
            Class::Read => "read",
            Class::AtomicWrite => "updated atomically",
            Class::AtomicRead => "read atomically",
        };
        let span = self.site(stamp)?.span;
        Some(Access { span, participle, work_item: format.work_item(stamp, self.code.source, self.sizes) })
    }
}
