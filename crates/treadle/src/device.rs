//! Devices, their queues and events, and the CPU's threads.

use std::fmt;
use std::sync::OnceLock;

use treadle_runtime::{self as runtime, Properties};

use crate::process::{Process, wait_at_exit};
use crate::{Arguments, Error, Kernel, Result, Space};

/// The CPU or a GPU. It displays as its id, such as `cuda:0`.
///
/// Compute follows data: a call runs on the device of its [`Array`](crate::Array)s. Slices fit any device,
/// and are copied there and back if that is not the CPU. If nothing chooses, it is [`Device::preferred`].
///
/// ```
/// use treadle::Device;
///
/// assert_eq!(Device::find("cpu")?, Device::CPU);
/// assert_eq!(Device::all()[0].to_string(), "cpu:0");
/// assert!(Device::CPU.properties().has_float64);
/// # Ok::<(), treadle::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Device(pub(crate) runtime::Device);

impl Device {
    /// The host's cores.
    pub const CPU: Self = Self(runtime::Device::CPU);

    /// Every device, with the CPU first. This loads the vendors' libraries.
    pub fn all() -> Vec<Self> {
        runtime::Device::all().map(Self).collect()
    }

    /// `selector` is an id such as `opencl:1`, an adapter's name for its first device, or `gpu`.
    pub fn find(selector: &str) -> Result<Self> {
        Ok(Self(runtime::Device::find(selector)?))
    }

    /// The one that `TREADLE_DEVICE` names, which is read once, or else the CPU.
    #[inline]
    pub fn preferred() -> Result<Self> {
        static PREFERRED: OnceLock<Result<Device>> = OnceLock::new();
        PREFERRED.get_or_init(|| Ok(Self(runtime::Device::current()?))).clone()
    }

    /// The same for a kernel of `cuda.jit`, which takes the first GPU before the CPU.
    #[inline]
    pub(crate) fn preferred_gpu() -> Result<Self> {
        static PREFERRED: OnceLock<Result<Device>> = OnceLock::new();
        PREFERRED.get_or_init(|| Ok(Self(runtime::Device::current_gpu()?))).clone()
    }

    /// Its name, size and limits.
    pub fn properties(self) -> &'static Properties {
        self.0.properties()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, formatter)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Launches that a device runs in order, while the host goes on.
///
/// A queue keeps the memory of its arrays until it is done with them, and reading an array waits for it. A
/// launch on the CPU, or with a slice, has ended when it returns. Either way, a kernel's fault comes from the
/// device's next wait or read.
///
/// ```
/// use treadle::{Array, Device, Program, Queue};
///
/// let source = "import treadle\n@treadle.kernel\ndef step(item, x):\n    x[item.get_id(0)] += 1";
/// let step = Program::new("step.py", source)?.kernel("step")?;
/// let queue = Queue::new(Device::preferred()?)?;
/// let mut x = Array::<i32>::zeros(queue.device(), &[4])?;
/// for _ in 0..3 {
///     queue.submit(&step, 4, (&mut x,))?;
/// }
/// queue.wait()?;
/// assert_eq!(x.to_vec()?, [3; 4]);
/// # Ok::<(), treadle::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Queue(pub(crate) runtime::Queue);

impl Queue {
    /// A queue that runs beside the device's others.
    pub fn new(device: Device) -> Result<Self> {
        wait_at_exit();
        Ok(Self(runtime::Queue::new(device.0)?))
    }

    /// Where its work runs.
    pub fn device(&self) -> Device {
        Device(self.0.device())
    }

    /// As [`Kernel::launch`], but it need not wait.
    #[inline]
    pub fn submit(
        &self,
        kernel: &Kernel,
        space: impl TryInto<Space, Error: Into<Error>>,
        arguments: impl Arguments,
    ) -> Result<()> {
        kernel.start(space.try_into().map_err(Into::into)?, arguments, Some(self))
    }

    /// Returns when the work so far has ended.
    pub fn wait(&self) -> Result<()> {
        Ok(self.0.wait(&Process)?)
    }

    /// An event that happens when the work so far has ended.
    pub fn record(&self) -> Result<Event> {
        Ok(Event(self.0.record()?))
    }

    /// Holds back later work until `event` has happened.
    pub fn after(&self, event: &Event) -> Result<()> {
        Ok(self.0.after(&event.0, &Process)?)
    }
}

/// A point in a [`Queue`].
#[derive(Clone, Debug)]
pub struct Event(runtime::Event);

impl Event {
    /// Returns when it has happened.
    pub fn wait(&self) -> Result<()> {
        Ok(self.0.wait(&Process)?)
    }

    /// The time to a later event on the clock of their device. It waits for both.
    pub fn seconds_until(&self, end: &Self) -> Result<f64> {
        Ok(self.0.seconds_until(&end.0, &Process)?)
    }
}

/// How many threads a launch on the CPU may use.
pub fn thread_count() -> Result<usize> {
    Ok(treadle_runtime::thread_count()?)
}

/// Lowers [`thread_count`] for this thread's launches, or raises it again.
pub fn set_thread_count(count: usize) -> Result<()> {
    Ok(treadle_runtime::set_thread_count(count.try_into().unwrap_or(i64::MAX))?)
}
