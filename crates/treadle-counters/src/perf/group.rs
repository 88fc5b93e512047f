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
    others: Vec<OwnedFd>,
    generation: u32,
    /// The kernel's last answer: for a lone event its count, and otherwise the number of events; the times
    /// enabled and running; and then a group's counts.
    words: Vec<u64>,
}

const HEADER: usize = 3;

impl Group {
    /// Opens at least one event, stopped. A failure says which event the kernel refused.
    pub(super) fn open(sources: &[Source], thread: libc::pid_t) -> Result<Self, (usize, io::Error)> {
        let mut format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        let mut length = HEADER;
        // A lone event is quicker to read, since the kernel then allocates nothing.
        if sources.len() > 1 {
            format |= PERF_FORMAT_GROUP;
            length += sources.len();
        }
        let open = |index: usize, leader| {
            open(sources[index], format, thread, leader).map_err(|error| (index, error))
        };
        let leader = open(0, None)?;
        let others = (1..sources.len())
            .map(|index| open(index, Some(leader.as_raw_fd())))
            .collect::<Result<_, _>>()?;
        Ok(Self { leader, others, generation: generation(), words: vec![0; length] })
    }

    pub(super) fn enable(&self) -> io::Result<()> {
        // SAFETY: the request takes no pointer.
        checked(unsafe { ioctls::ENABLE(self.leader.as_raw_fd(), 0) }.into()).map(drop)
    }

    #[inline]
    pub(super) fn refresh(&mut self) -> io::Result<()> {
        let (descriptor, bytes) = (self.leader.as_raw_fd(), size_of_val(&*self.words));
        // The C library's `read` adds the work of cancelling threads.
        // SAFETY: the buffer has that many bytes.
        let read =
            checked(unsafe { libc::syscall(libc::SYS_read, descriptor, self.words.as_mut_ptr(), bytes) })?;
        if read as usize == bytes { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    #[inline]
    pub(super) fn counts(&self) -> &[u64] {
        if self.others.is_empty() { &self.words[..1] } else { &self.words[HEADER..] }
    }

    /// Enabled and running. Both pass only while the thread is on a CPU.
    #[inline]
    pub(super) fn times(&self) -> (u64, u64) {
        (self.words[1], self.words[2])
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
        checked(descriptor.into()).map(|_| OwnedFd::from_raw_fd(descriptor))
    }
}

#[inline]
fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
