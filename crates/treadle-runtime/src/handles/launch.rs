//! Kernels that a device has accepted, and their launches.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

use std::sync::Arc;

use smallvec::SmallVec;
use treadle_ir::{Argument, Kernel};

use super::queue::Log;
use super::staging::Staged;
use super::visitor::Visitor;
use super::{Buffer, Device, Keep, Queue, Shape, View, blocking, lock};
use crate::gpu::Drained;
use crate::layers::{self, Arguments, Call};
use crate::{Caller, Deferred, Error, Identity, Launch, Memory, Program, Stream};

/// A kernel that one device has accepted. Its code lasts until its last launch has ended.
#[derive(Clone)]
pub struct BuiltKernel(Arc<State>);

struct State {
    identity: Identity,
    device: Device,
    kernel: Arc<Kernel>,
    program: Box<dyn Program>,
    /// Whether the program is a [`Visitor`], whose launches wait.
    visits_host: bool,
}

/// A [`Launch`], with where its arrays are.
pub struct Work<'a> {
    pub sizes: &'a [i64],
    pub group: &'a [i64],
    /// Those that hold the addresses of the host's arrays may be overwritten.
    pub words: &'a mut [u64],
    /// One for each of the kernel's arrays, in order.
    pub arrays: &'a [Storage],
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// Any memory of the process. Other devices than the CPU work on a copy.
    Host { is_writable: bool },
    /// The array's first word is [`super::View::address`].
    Buffer { buffer: Buffer, is_writable: bool },
}

impl Storage {
    #[inline]
    pub fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Host { .. } => None,
            Self::Buffer { buffer, .. } => Some(buffer),
        }
    }

    /// The first word of an array as the host needs it, if the host may touch the memory.
    pub fn on_host(&self, word: u64) -> Option<u64> {
        let Some(memory) = self.buffer().map(Buffer::memory) else { return Some(word) };
        Some((memory.host_address? as u64).wrapping_add(word.wrapping_sub(memory.address)))
    }
}

/// The elements of an array of a launch that is in `buffer`, and has this first word.
pub(super) fn view_in(buffer: &Buffer, word: u64, shape: Shape) -> Result<View, Error> {
    View::new(buffer.clone(), word.wrapping_sub(buffer.memory().address) as i64, shape)
}

/// The number of the first word of each array, and its shape.
pub fn shapes(arguments: &[Argument], words: &[u64]) -> Result<Vec<(usize, Shape)>, Error> {
    let mut shapes = Vec::new();
    for (word, argument) in Argument::numbered(arguments).map(|(word, argument)| (word as usize, argument)) {
        if let Argument::Array { item_bytes, rank } = argument {
            let (extents, strides) = words[word + 1..][..2 * rank as usize].split_at(rank as usize);
            shapes.push((word, Shape::from_words(item_bytes as usize, extents, strides)?));
        }
    }
    Ok(shapes)
}

impl BuiltKernel {
    pub fn build(device: Device, kernel: Arc<Kernel>) -> Result<Self, Error> {
        // The cache itself only turns off if it cannot be used.
        treadle_cache::Settings::from_environment().map_err(|error| Error::Setting(error.to_string()))?;
        let visits_host = !device.is_host() && layers::Layers::from_environment()?.sanitize;
        device.call(Call::Build { name: kernel.name() }, |driver| {
            let (mut program, kernel) = (driver.build(kernel.clone())?, kernel.clone());
            if visits_host {
                program = Box::new(Visitor::new(device, kernel.clone(), program)?);
            }
            Ok(Self(Arc::new(State { identity: Identity::program(), device, kernel, program, visits_host })))
        })
    }

    pub fn identity(&self) -> Identity {
        self.0.identity
    }

    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    pub fn kernel(&self) -> &Arc<Kernel> {
        &self.0.kernel
    }

    /// For explanations. The layers do not see a launch that is made through this.
    #[inline]
    pub fn program(&self) -> &dyn Program {
        &*self.0.program
    }

    /// Launches a kernel of the CPU, which needs no queue.
    ///
    /// # Safety
    /// As for [`Queue::run`].
    #[inline(always)]
    pub unsafe fn run_on_host(&self, work: Work<'_>, caller: &dyn Caller) -> Result<(), Error> {
        // SAFETY: passed on to our caller.
        unsafe {
            match layers::any() {
                false => self.program().launch(work.launch(None), caller),
                true => Device::CPU.current_queue()?.run(self, work, caller),
            }
        }
    }

    fn describe<'a>(&'a self, queue: &Queue, work: &'a Work<'_>, buffers: &'a [Option<Memory>]) -> Call<'a> {
        Call::Launch {
            queue: queue.handle(),
            program: self.identity(),
            name: self.kernel().name(),
            sizes: work.sizes,
            group: work.group,
            arguments: Arguments { kinds: &self.kernel().arguments, words: work.words, buffers },
        }
    }
}

impl Queue {
    /// Launches, and waits. The launch's own fault is an [`Error::Fault`].
    ///
    /// # Safety
    /// As for [`Program::launch`], but buffers are kept alive, and the host's arrays need only last until
    /// this returns. An array in a buffer must lie inside it.
    pub unsafe fn run(
        &self,
        built: &BuiltKernel,
        mut work: Work<'_>,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        self.check(built, &work)?;
        let (device, driver) = (self.device(), self.device().driver()?);
        if device.is_host() {
            let memories: SmallVec<[_; 8]> =
                work.arrays.iter().map(|storage| storage.buffer().map(Buffer::memory)).collect();
            // SAFETY: passed on to our caller.
            let launch = |_| unsafe { built.program().launch(work.launch(None), caller) };
            return device.call(built.describe(self, &work, &memories), launch);
        }
        let call = Call::Run { queue: self.handle(), program: built.identity(), name: built.kernel().name() };
        // SAFETY: passed on to our caller. The journal has only ever been this queue's.
        let run = || unsafe {
            let staged = Staged::new(self, built, &mut work, caller)?;
            let log = lock(&self.0.spare_logs).pop().unwrap_or_else(|| Arc::new(Log::new(device)));
            let buffers = staged.buffers.iter().map(Option::as_ref);
            // A visitor has ended, or failed, by the time that it has started.
            let early = match self.start(built, &work, buffers, Reporting::Apart(&log), caller) {
                failed @ Err(Error::Fault(_) | Error::Finding(_)) => failed,
                other => Ok(other?),
            };
            self.wait(caller)?;
            let Drained { printed, fault } = lock(&log.journal).drain(driver, self.handle())?;
            lock(&self.0.spare_logs).push(log);
            if !printed.is_empty() {
                caller.print(&printed);
            }
            staged.copy_back(self, caller)?;
            fault.map_or(early, |(fault, ..)| Err(Error::Fault(fault)))
        };
        device.call(call, |_| blocking(caller, run))
    }

    /// Launches, and leaves a fault to the device's next wait, as an [`Error::Deferred`] with the `origin`.
    /// It waits only on the CPU, and if an array is the host's.
    ///
    /// # Safety
    /// As for [`Queue::run`].
    pub unsafe fn submit(
        &self,
        built: &BuiltKernel,
        work: Work<'_>,
        caller: &dyn Caller,
        origin: &dyn Fn() -> Keep,
    ) -> Result<(), Error> {
        let is_apart = !self.device().is_host() && !built.0.visits_host;
        if is_apart && work.arrays.iter().all(|storage| storage.buffer().is_some()) {
            self.check(built, &work)?;
            let buffers = work.arrays.iter().map(Storage::buffer);
            // SAFETY: passed on to our caller.
            return unsafe { self.start(built, &work, buffers, Reporting::Later(origin), caller) };
        }
        let group = work.group.to_vec();
        // SAFETY: passed on to our caller.
        match unsafe { self.run(built, work, caller) } {
            Err(Error::Fault(fault)) => {
                self.device().defer(Err(Error::Deferred(Deferred { fault, group, origin: origin() })));
            }
            Err(earlier @ Error::Deferred(_)) => self.device().defer(Err(earlier)),
            outcome => outcome?,
        }
        Ok(())
    }

    pub(super) fn check(&self, built: &BuiltKernel, work: &Work<'_>) -> Result<(), Error> {
        let buffers = work.arrays.iter().filter_map(Storage::buffer);
        match buffers.map(Buffer::device).chain([built.device()]).find(|&other| other != self.device()) {
            Some(other) => Err(Error::Invalid(format!("a queue of {} cannot use {other}", self.device()))),
            None => Ok(()),
        }
    }

    pub(super) unsafe fn start<'a>(
        &self,
        built: &BuiltKernel,
        work: &Work<'_>,
        buffers: impl Iterator<Item = Option<&'a Buffer>> + Clone,
        reporting: Reporting<'_>,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let memories: SmallVec<[_; 8]> = buffers.clone().map(|buffer| buffer.map(Buffer::memory)).collect();
        let (log, kept_log) = match reporting {
            Reporting::Apart(log) => (&**log, Some(log.clone() as Keep)),
            Reporting::Later(_) => (&self.0.log, None),
        };
        let stream = Stream { queue: self.handle(), buffers: &memories, journal: &log.journal };
        let kept = buffers.flatten().map(Buffer::keep).chain([built.0.clone() as Keep]).chain(kept_log);
        self.enqueue(kept, || {
            if let Reporting::Later(origin) = reporting {
                self.note_origin(built.kernel(), origin);
            }
            // SAFETY: passed on to our caller. All that the launch uses is kept.
            let launch = |_| unsafe { built.program().launch(work.launch(Some(&stream)), caller) };
            self.device().call(built.describe(self, work, &memories), launch)
        })
    }
}

/// Where a launch's fault and prints go.
#[derive(Clone, Copy)]
pub(super) enum Reporting<'a> {
    /// To a journal that the caller drains.
    Apart(&'a Arc<Log>),
    /// To the queue's journal, with this origin.
    Later(&'a dyn Fn() -> Keep),
}

impl Work<'_> {
    #[inline]
    pub fn launch<'a>(&'a self, stream: Option<&'a Stream<'a>>) -> Launch<'a> {
        Launch { sizes: self.sizes, group: self.group, words: self.words, stream }
    }
}
