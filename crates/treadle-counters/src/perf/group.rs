//! Events that the kernel counts together on one thread, and that one call reads.
#![expect(unsafe_code, reason = "system calls")]

use std::io;
use std::ops::Add;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use perf_event_open_sys::bindings::*;
use perf_event_open_sys::{ioctls, perf_event_open};

use super::events::Source;
use crate::Reading;
use crate::process::generation;

pub(super) struct Group {
    leader: OwnedFd,
    _others: Vec<OwnedFd>,
    generation: u32,
    /// The kernel's last answer: for a lone event its count, and otherwise the number of events; the times
    /// enabled and running, if they were asked for; and then a group's counts.
    words: Vec<[u8; 8]>,
    first_count: usize,
    is_timed: bool,
}

impl Group {
    /// Opens at least one event, stopped. A failure says which event the kernel refused.
    pub(super) fn open(
        sources: &[Source],
        thread: libc::pid_t,
        is_timed: bool,
    ) -> Result<Self, (usize, io::Error)> {
        let times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        let (mut format, header) = if is_timed { (times, 3) } else { (0, 1) };
        // A lone event is quicker to read, since the kernel then allocates nothing.
        let mut counts = 0..1;
        if sources.len() > 1 {
            format |= PERF_FORMAT_GROUP;
            counts = header..header + sources.len();
        }
        let open = |index: usize, leader| {
            open(sources[index], format, thread, leader).map_err(|error| (index, error))
        };
        let leader = open(0, None)?;
        let others = (1..sources.len())
            .map(|index| open(index, Some(leader.as_raw_fd())))
            .collect::<Result<_, _>>()?;
        let words = vec![[0; 8]; header.max(counts.end)];
        Ok(Self {
            leader,
            _others: others,
            generation: generation(),
            words,
            first_count: counts.start,
            is_timed,
        })
    }

    pub(super) fn enable(&self) -> io::Result<()> {
        // SAFETY: the request takes no pointer.
        checked(unsafe { ioctls::ENABLE(self.leader.as_raw_fd(), 0) })
    }

    /// The system call is inlined, since the processor mispredicts each return that follows one.
    #[inline(always)]
    pub(super) fn refresh(&mut self) -> io::Result<()> {
        let bytes = self.words.as_flattened_mut();
        let read = rustix::io::read(&self.leader, &mut *bytes)?;
        if read == bytes.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    #[inline]
    pub(super) fn sum(&self, member: usize) -> Sum {
        let (enabled, running) = self.times();
        Sum { count: u64::from_ne_bytes(self.words[self.first_count + member]), enabled, running }
    }

    /// Enabled and running. Both pass only while the thread is on a CPU.
    #[inline]
    pub(super) fn times(&self) -> (u64, u64) {
        match self.words[..] {
            [_, enabled, running, ..] if self.is_timed => {
                (u64::from_ne_bytes(enabled), u64::from_ne_bytes(running))
            }
            _ => (0, 0),
        }
    }
}

impl Drop for Group {
    /// Closing is not enough, since a forked child's descriptors would keep the hardware's counters in use.
    fn drop(&mut self) {
        if self.generation == generation() {
            // SAFETY: the request takes no pointer.
            unsafe { ioctls::DISABLE(self.leader.as_raw_fd(), PERF_IOC_FLAG_GROUP) };
        }
    }
}

/// One event on some threads.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub(super) count: u64,
    pub(super) enabled: u64,
    pub(super) running: u64,
}

impl Add for Sum {
    type Output = Self;

    #[inline]
    fn add(self, Self { count, enabled, running }: Self) -> Self {
        Self { count: self.count + count, enabled: self.enabled + enabled, running: self.running + running }
    }
}

impl From<Sum> for Reading {
    #[inline]
    fn from(Sum { count, enabled, running }: Sum) -> Self {
        Self { value: (count as i64).into(), enabled, running }
    }
}

fn open(source: Source, format: u32, thread: libc::pid_t, leader: Option<i32>) -> io::Result<OwnedFd> {
    let size = size_of::<perf_event_attr>() as u32;
    let mut attributes = perf_event_attr { size, read_format: format.into(), ..Default::default() };
    (attributes.type_, attributes.config) = match source {
        Source::Software(code) | Source::Scheduler(code) => (PERF_TYPE_SOFTWARE, code.into()),
        Source::Hardware(code) => (PERF_TYPE_HARDWARE, code.into()),
        Source::Cache(code) => (PERF_TYPE_HW_CACHE, code.into()),
        Source::Raw(code) => (PERF_TYPE_RAW, code),
        Source::Breakpoint { address, bytes, access } => {
            attributes.bp_type = access;
            attributes.bp_addr = address;
            attributes.bp_len = bytes;
            (PERF_TYPE_BREAKPOINT, 0)
        }
    };
    attributes.set_disabled(leader.is_none().into());
    // As PAPI does by default. It is also all that an ordinary user may count.
    attributes.set_exclude_kernel((!matches!(source, Source::Scheduler(_))).into());
    attributes.set_exclude_hv(1);
    // SAFETY: the attributes have the size that they state, and nothing else owns the new descriptor.
    unsafe {
        let flags = PERF_FLAG_FD_CLOEXEC.into();
        let descriptor = perf_event_open(&mut attributes, thread, -1, leader.unwrap_or(-1), flags);
        checked(descriptor).map(|()| OwnedFd::from_raw_fd(descriptor))
    }
}

fn checked(result: libc::c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
