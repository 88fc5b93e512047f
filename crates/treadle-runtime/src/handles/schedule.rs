//! A device's unfinished work: what it keeps alive, its order among queues, and what it has to report.
//!
//! A call records no event, since that would cost as much as a launch. Calls gather in an open batch, which
//! the next event of any kind seals.
#![expect(unsafe_code, reason = "the vendors' handles are raw")]

use std::collections::VecDeque;
use std::mem::take;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};

use treadle_ir::Kernel;

use super::{Device, Event, Keep, Queue, lock, reaper};
use crate::gpu::Drained;
use crate::{Caller, Deferred, Error};

pub(super) struct Schedule {
    /// One for each queue that has work, or a journal that has not been drained.
    tracks: Vec<Track>,
    default_calls: u64,
    /// Whether a thread is there to let go of finished work.
    has_reaper: bool,
}

struct Track {
    queue: Queue,
    /// Calls that are being made now.
    starting: u32,
    /// What the calls since the last event keep.
    open: Option<Vec<Keep>>,
    sealed: VecDeque<Batch>,
    /// Whether it has work that the default queue has not been put behind.
    is_ahead: bool,
    /// For each kernel that may have written to the journal, its [`Deferred::origin`].
    origins: Vec<(Arc<Kernel>, Keep)>,
}

type Batch = (Event, Vec<Keep>);

impl Schedule {
    pub(super) const fn new() -> Self {
        Self { tracks: Vec::new(), default_calls: 0, has_reaper: false }
    }

    fn find(&mut self, queue: &Queue) -> Option<&mut Track> {
        self.tracks.iter_mut().find(|track| track.queue == *queue)
    }

    fn track(&mut self, queue: &Queue) -> &mut Track {
        let index = self.tracks.iter().position(|track| track.queue == *queue).unwrap_or_else(|| {
            let (open, sealed, origins) = Default::default();
            self.tracks.push(Track {
                queue: queue.clone(),
                starting: 0,
                open,
                sealed,
                is_ahead: false,
                origins,
            });
            self.has_reaper = self.has_reaper || reaper::start(queue.device());
            self.tracks.len() - 1
        });
        &mut self.tracks[index]
    }

    /// Puts the default queue behind all others, or another behind the default one.
    fn order(&mut self, queue: &Queue) -> Result<(), Error> {
        if queue.is_default() {
            for track in self.tracks.iter_mut().filter(|track| track.is_ahead) {
                track.hold_back(queue)?;
                track.is_ahead = false;
            }
        } else if queue.0.follows.load(Relaxed) != self.default_calls {
            let default = self.tracks.iter_mut().find(|track| track.queue.is_default());
            default.map_or(Ok(()), |track| track.hold_back(queue))?;
            queue.0.follows.store(self.default_calls, Relaxed);
        }
        Ok(())
    }

    fn queues(&self) -> Vec<Queue> {
        self.tracks.iter().map(|track| track.queue.clone()).collect()
    }
}

impl Track {
    fn is_idle(&self) -> bool {
        self.starting == 0 && self.open.is_none() && self.sealed.is_empty()
    }

    fn seal_with(&mut self, event: Event) {
        self.sealed.extend(self.open.take().map(|kept| (event, kept)));
    }

    fn seal(&mut self) -> Result<(), Error> {
        if self.open.is_some() {
            // SAFETY: the queue lives.
            self.seal_with(unsafe { Event::record(self.queue.device(), self.queue.handle())? });
        }
        Ok(())
    }

    /// An event behind all its work, if it has any.
    fn end(&mut self) -> Result<Option<Event>, Error> {
        self.seal().map(|()| self.sealed.back().map(|(event, _)| event.clone()))
    }

    /// Makes the later calls of `other` wait for this track's work.
    fn hold_back(&mut self, other: &Queue) -> Result<(), Error> {
        self.end()?.map_or(Ok(()), |event| event.hold_back(other))
    }

    fn take_ended(&mut self, ended: &mut Vec<Batch>) -> Result<(), Error> {
        while let Some((event, _)) = self.sealed.front()
            && event.has_happened()?
        {
            ended.extend(self.sealed.pop_front());
        }
        Ok(())
    }
}

/// Adds a call to its queue's open batch when it is dropped: a call that fails may have queued a part.
struct Starting<'a, K: Iterator<Item = Keep>>(&'a Queue, K);

impl<K: Iterator<Item = Keep>> Drop for Starting<'_, K> {
    fn drop(&mut self) {
        let (is_default, mut schedule) = (self.0.is_default(), self.0.device().schedule());
        schedule.default_calls += u64::from(is_default);
        let track = schedule.track(self.0);
        track.starting -= 1;
        track.is_ahead = !is_default;
        track.open.get_or_insert_default().extend(&mut self.1);
        // Another library may destroy its queue as soon as it has waited for it.
        let sealed = if self.0.is_adopted() { track.seal() } else { Ok(()) };
        drop(schedule);
        self.0.device().defer(sealed);
    }
}

impl Queue {
    /// An event that happens when the work so far has ended.
    pub fn record(&self) -> Result<Event, Error> {
        let device = self.device();
        device.driver()?;
        let mut schedule = (!device.is_host()).then(|| device.schedule());
        schedule.as_mut().map_or(Ok(()), |schedule| schedule.order(self))?;
        // SAFETY: the queue lives.
        let event = unsafe { Event::record(device, self.handle())? };
        if let Some(track) = schedule.as_mut().and_then(|schedule| schedule.find(self)) {
            track.seal_with(event.clone());
        }
        Ok(event)
    }

    /// Makes a call that adds to the queue, and keeps `kept` until its work has ended.
    pub(super) fn enqueue(
        &self,
        kept: impl IntoIterator<Item = Keep>,
        call: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let device = self.device();
        device.driver()?;
        if device.is_host() {
            return call();
        }
        let mut schedule = device.schedule();
        schedule.order(self)?;
        schedule.track(self).starting += 1;
        drop(schedule);
        let _starting = Starting(self, kept.into_iter());
        call()
    }

    /// Says where a fault of `kernel` comes from. Call it inside the [`Queue::enqueue`] that launches it.
    pub(super) fn note_origin(&self, kernel: &Arc<Kernel>, origin: &dyn Fn() -> Keep) {
        let mut schedule = self.device().schedule();
        let origins = &mut schedule.track(self).origins;
        if !origins.iter().rev().any(|(known, _)| Arc::ptr_eq(known, kernel)) {
            origins.push((kernel.clone(), origin()));
        }
    }

    /// Moves the journal's news to the device's reports, if the queue is idle or if `is_forced`.
    fn drain(&self, is_forced: bool) -> Result<(), Error> {
        // The origins outlive the lock.
        let (device, origins): (_, Vec<_>);
        device = self.device();
        // No launch can be added while this is held, so the origins are those of the journal's launches.
        let mut journal = lock(&self.0.log.journal);
        let is_idle;
        (is_idle, origins) = match device.schedule().find(self) {
            Some(track) if track.is_idle() => (true, take(&mut track.origins)),
            Some(track) if is_forced => (false, track.origins.clone()),
            _ => return Ok(()),
        };
        // A read through this queue could wait for other work, and another library's queue may be gone.
        let reader = if is_idle && !journal.is_empty() { device.side_queue() } else { Ok(self) };
        let reader = reader.unwrap_or_else(|error| {
            device.defer(Err(error));
            self
        });
        // SAFETY: the journal is this queue's.
        let drained = unsafe { journal.drain(device.driver()?, reader.handle()) };
        let outcome = drained.map(|Drained { printed, fault }| {
            lock(&device.0.reports).printed += &printed;
            device.defer(fault.map_or(Ok(()), |(fault, kernel, group)| {
                Err(match origins.iter().find(|(known, _)| Arc::ptr_eq(known, &kernel)) {
                    Some((_, origin)) => Error::Deferred(Deferred { fault, group, origin: origin.clone() }),
                    None => Error::Fault(fault),
                })
            }));
        });
        // Only now, so that a wait which finds no track finds the reports.
        let is_over = |track: &Track| track.queue == *self && track.is_idle() && track.origins.is_empty();
        device.schedule().tracks.retain(|track| !is_over(track));
        outcome
    }
}

impl Device {
    fn schedule(self) -> MutexGuard<'static, Schedule> {
        lock(&self.0.schedule)
    }

    pub(super) fn is_busy(self) -> bool {
        self.schedule().tracks.iter().any(|track| !track.is_idle())
    }

    /// Puts an event behind all work, so that its end can be seen.
    pub(super) fn seal(self) -> Result<(), Error> {
        self.schedule().tracks.iter_mut().try_for_each(Track::seal)
    }

    /// Lets go of what ended work has kept.
    pub(super) fn retire(self) -> Result<(), Error> {
        let mut ended = Vec::new();
        let outcome = self.schedule().tracks.iter_mut().try_for_each(|track| track.take_ended(&mut ended));
        drop(ended);
        outcome
    }

    /// Retires, and gathers the reports of idle queues. With a `waiter`, it also waits for each busy queue
    /// that has something to report. Call it inside [`super::blocking`].
    pub(super) fn collect(self, waiter: Option<&dyn Caller>) -> Result<(), Error> {
        self.retire()?;
        let queues = self.schedule().queues();
        for queue in queues {
            let is_busy = self.schedule().find(&queue).is_some_and(|track| !track.is_idle());
            match waiter {
                Some(caller) if is_busy && queue.has_news()? => {
                    let end = self.schedule().find(&queue).map_or(Ok(None), Track::end)?;
                    end.map_or(Ok(()), |end| end.block(caller))?;
                    self.retire()?;
                    queue.drain(true)?;
                }
                _ => queue.drain(false)?,
            }
        }
        Ok(())
    }

    /// Lets go of all work without trusting events, which have failed.
    pub(super) fn abandon(self) {
        let queues = self.schedule().queues();
        for queue in queues {
            let work = self.schedule().find(&queue).map(|track| {
                // The track is not idle until the wait is over, and others must still be ordered after it.
                track.starting += 1;
                (track.open.replace(Vec::new()), take(&mut track.sealed))
            });
            if work.is_some() {
                self.defer(queue.finish());
                let mut schedule = self.schedule();
                let track = schedule.track(&queue);
                track.starting -= 1;
                track.open.take_if(|kept| kept.is_empty());
            }
        }
    }

    /// Whether the reaper is still needed. If not, it must end.
    pub(super) fn keeps_reaper(self) -> bool {
        let mut schedule = self.schedule();
        schedule.has_reaper = !schedule.tracks.is_empty();
        schedule.has_reaper
    }
}
