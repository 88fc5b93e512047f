//! Puts the work of a device on the host's clock, from an event before it and one after.
//!
//! Vendors give only the time between two events. So each span is placed by its distance from the last, but
//! never before the host asked for it. Whenever the device is idle, that sets the two clocks together again.
//!
//! These events go straight to the driver, so the other layers do not see them.
#![expect(unsafe_code, reason = "the vendors' handles are raw")]

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::{SPANS, Span, now};
use crate::handles::lock;
use crate::{Device, Error, Handle, Identity};

/// Asking whether work has ended is a call of the vendor's, so it waits until there are this many spans.
const PENDING_SPANS: usize = 64;
/// Work that follows other work in its queue within so many nanoseconds starts from that one's last event.
/// This halves the cost just where it matters, in a stream of small launches.
const BRIEF_GAP: u64 = 10_000;

static TIMELINES: Mutex<Vec<Timeline>> = Mutex::new(Vec::new());
/// The queue that was last given work, and the event after that.
static LATEST: Mutex<Option<(Handle, Arc<Mark>)>> = Mutex::new(None);

struct Timeline {
    device: Device,
    pending: VecDeque<Pending>,
    /// The last event that was placed, and its time.
    last: Option<(Arc<Mark>, u64)>,
    /// When each queue's last span ended.
    ends: FxHashMap<Option<Identity>, u64>,
}

struct Pending {
    span: Span,
    ready: u64,
    marks: [Arc<Mark>; 2],
}

/// An event that releases itself.
pub(super) struct Mark {
    device: Device,
    event: Handle,
    /// It cannot have happened before this.
    asked: u64,
}

/// If the driver fails, the span is only the host's. The program's own calls report the failure.
fn mark(device: Device, queue: Handle, asked: u64) -> Option<Arc<Mark>> {
    // SAFETY: a call on this queue is under way.
    let event = Handle::event(unsafe { device.driver().ok()?.record(queue).ok()? });
    Some(Arc::new(Mark { device, event, asked }))
}

pub(super) fn mark_start(device: Device, queue: Handle, now: u64) -> Option<Arc<Mark>> {
    let latest = lock(&LATEST).take().filter(|(known, mark)| *known == queue && now < mark.asked + BRIEF_GAP);
    latest.map(|(_, mark)| mark).or_else(|| mark(device, queue, now))
}

pub(super) fn mark_end(device: Device, queue: Handle) -> Option<Arc<Mark>> {
    mark(device, queue, now()).inspect(|mark| *lock(&LATEST) = Some((queue, mark.clone())))
}

/// A queue has been given something that takes time and has no span.
pub(super) fn note_gap() {
    *lock(&LATEST) = None;
}

pub(super) fn add(span: Span, ready: u64, marks: [Arc<Mark>; 2]) {
    let (mut all, device) = (lock(&TIMELINES), span.device);
    let index = all.iter().position(|timeline| timeline.device == device).unwrap_or_else(|| {
        all.push(Timeline { device, pending: VecDeque::new(), last: None, ends: FxHashMap::default() });
        all.len() - 1
    });
    let timeline = &mut all[index];
    timeline.pending.push_back(Pending { span, ready, marks });
    if timeline.pending.len().is_multiple_of(PENDING_SPANS) {
        while let Some(ended) = timeline.pending.pop_front_if(|it| it.has_ended().unwrap_or(true)) {
            timeline.place(ended);
        }
    }
}

pub(super) fn wait_for_all() -> Result<(), Error> {
    let all = lock(&TIMELINES);
    let mut ends = all.iter().flat_map(|timeline| &timeline.pending).map(|pending| &pending.marks[1]);
    // SAFETY: the event lives.
    ends.try_for_each(|mark| unsafe { mark.device.driver()?.wait(mark.event) })
}

/// Gives up every span. Those that have not ended have no time on the device.
pub(super) fn flush() {
    note_gap();
    for timeline in lock(&TIMELINES).iter_mut() {
        while let Some(pending) = timeline.pending.pop_front() {
            match pending.has_ended() {
                Ok(true) => timeline.place(pending),
                _ => lock(&SPANS).push(pending.span),
            }
        }
        timeline.last = None;
    }
}

impl Pending {
    fn has_ended(&self) -> Result<bool, Error> {
        let Mark { device, event, .. } = *self.marks[1];
        // SAFETY: the event lives.
        unsafe { device.driver()?.has_happened(event) }
    }
}

impl Timeline {
    fn place(&mut self, Pending { mut span, ready, marks: [first, last] }: Pending) {
        let chained = self.last.as_ref().map_or(Ok(0), |(known, time)| match known.until(&first)? {
            0 => first.until(known).map(|earlier| time.saturating_sub(earlier)),
            later => Ok(time + later),
        });
        if let (Ok(chained), Ok(length)) = (chained, first.until(&last)) {
            let queue_end = self.ends.entry(span.queue).or_default();
            let start = chained.max(first.asked).max(*queue_end);
            *queue_end = last.asked.max(start + length);
            span.on_device = Some(ready.max(start)..*queue_end);
            self.last = Some((last, *queue_end));
        }
        lock(&SPANS).push(span);
    }
}

impl Mark {
    /// Zero if `end` happened first.
    fn until(&self, end: &Self) -> Result<u64, Error> {
        if self.event == end.event {
            return Ok(0);
        }
        // SAFETY: both events live, and have happened.
        Ok(unsafe { self.device.driver()?.elapsed(self.event, end.event)? }.as_nanos() as u64)
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        // SAFETY: nothing else has the event.
        _ = self.device.driver().and_then(|driver| unsafe { driver.release_event(self.event) });
    }
}
