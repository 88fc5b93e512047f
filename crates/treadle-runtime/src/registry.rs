//! The adapters and their devices, and which of those a thread uses if nothing chooses.

use std::cell::{Cell, RefCell};
use std::sync::OnceLock;

use crate::{Adapter, Device, Error, Queue, cpu, cuda, opencl};

/// In the order in which a GPU is looked for.
const ADAPTERS: &[&dyn Adapter] = &[&cpu::Cpu, &cuda::CUDA, &cuda::HIP, &opencl::OpenCl];
static PROBED: [OnceLock<Backend>; ADAPTERS.len()] = [const { OnceLock::new() }; ADAPTERS.len()];

thread_local! {
    /// What [`Queue::enter`] has made current, with the innermost last.
    static ENTERED: RefCell<Vec<Queue>> = const { RefCell::new(Vec::new()) };
    /// The device of the last of those, and that of [`Device::select_gpu`]. Every launch reads it.
    static CHOSEN: Cell<[Option<Device>; 2]> = const { Cell::new([None; 2]) };
}

/// An adapter, with its devices or the reason that it has none.
pub struct Backend {
    pub devices: Result<Vec<Device>, String>,
}

impl Backend {
    pub fn names() -> impl Iterator<Item = &'static str> {
        ADAPTERS.iter().map(|adapter| adapter.backend())
    }

    /// The first call loads the vendor's library.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::names().position(|known| known == name).map(probe)
    }
}

fn probe(index: usize) -> &'static Backend {
    PROBED[index].get_or_init(|| {
        let name = ADAPTERS[index].backend();
        let devices = ADAPTERS[index].devices().map_err(|error| error.to_string()).map(|drivers| {
            (0..).zip(drivers).map(|(number, driver)| Device::register(name, number, driver)).collect()
        });
        Backend { devices }
    })
}

impl Device {
    /// Each adapter loads its vendor's library when the iterator gets to it.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..ADAPTERS.len()).map(probe).flat_map(|backend| backend.devices.iter().flatten().copied())
    }

    /// Those on which this process has used a queue. It loads no vendor's library.
    pub fn in_use() -> impl Iterator<Item = Self> {
        let probed =
            PROBED.iter().filter_map(OnceLock::get).flat_map(|backend| backend.devices.iter().flatten());
        let others = probed.copied().filter(|device| !device.is_host());
        others.chain([Self::CPU]).filter(|device| device.has_queues())
    }

    /// `selector` is an id such as `opencl:1`, an adapter's name for its first device, or `gpu`.
    pub fn find(selector: &str) -> Result<Self, Error> {
        lookup(selector.as_bytes()).ok_or_else(|| missing(selector, ""))
    }

    /// That of the queue which this thread has entered, else `TREADLE_DEVICE`, else the CPU.
    pub fn current() -> Result<Self, Error> {
        Self::current_with(Self::from_environment)
    }

    /// As [`Device::current`], for code that was written for a GPU: the first GPU comes before the CPU.
    pub fn current_gpu() -> Result<Self, Error> {
        Self::current_gpu_with(Self::from_environment)
    }

    /// For a caller that has a quicker way to read the variable.
    #[inline(always)]
    pub fn current_with(named: impl FnOnce() -> Result<Option<Self>, Error>) -> Result<Self, Error> {
        match CHOSEN.get() {
            [Some(entered), _] => Ok(entered),
            _ => Ok(named()?.unwrap_or(Self::CPU)),
        }
    }

    #[inline(always)]
    pub fn current_gpu_with(named: impl FnOnce() -> Result<Option<Self>, Error>) -> Result<Self, Error> {
        match CHOSEN.get() {
            [Some(chosen), _] | [None, Some(chosen)] => Ok(chosen),
            _ => Ok(named()?.or_else(first_gpu).unwrap_or(Self::CPU)),
        }
    }

    fn from_environment() -> Result<Option<Self>, Error> {
        Self::from_variable(std::env::var_os("TREADLE_DEVICE").unwrap_or_default().as_encoded_bytes())
    }

    /// The one that this value of `TREADLE_DEVICE` names.
    pub fn from_variable(value: &[u8]) -> Result<Option<Self>, Error> {
        match lookup(value) {
            None if !value.is_empty() => {
                Err(missing(&String::from_utf8_lossy(value), ", which TREADLE_DEVICE names"))
            }
            found => Ok(found),
        }
    }

    /// Makes `device` this thread's [`Device::current_gpu`] outside any entered queue, or undoes that.
    pub fn select_gpu(device: Option<Self>) {
        CHOSEN.set([CHOSEN.get()[0], device]);
    }

    /// The queue that this thread entered last on this device, or else the default one.
    pub fn current_queue(self) -> Result<Queue, Error> {
        let entered = ENTERED.with_borrow(|all| all.iter().rfind(|queue| queue.device() == self).cloned());
        entered.map_or_else(|| self.default_queue().cloned(), Ok)
    }
}

impl Queue {
    /// Makes this queue and its device current in this thread, until [`Queue::exit`].
    pub fn enter(&self) {
        ENTERED.with_borrow_mut(|all| all.push(self.clone()));
        note_entered();
    }

    pub fn exit(&self) {
        // Generators and tasks can leave their blocks out of order.
        let left = ENTERED.with_borrow_mut(|all| Some(all.remove(all.iter().rposition(|it| it == self)?)));
        note_entered();
        drop(left);
    }
}

fn note_entered() {
    CHOSEN.set([ENTERED.with_borrow(|all| all.last().map(Queue::device)), CHOSEN.get()[1]]);
}

#[inline]
fn first_gpu() -> Option<Device> {
    static FIRST: OnceLock<Option<Device>> = OnceLock::new();
    *FIRST.get_or_init(|| Device::all().find(|device| !device.is_host() && device.properties().is_gpu))
}

/// Every launch comes here while `TREADLE_DEVICE` is set, and the methods of `str` are slow on so short a text.
fn lookup(selector: &[u8]) -> Option<Device> {
    if selector == b"gpu" {
        return first_gpu();
    }
    let mut parts = selector.splitn(2, |&byte| byte == b':');
    let (name, digits) = (parts.next()?, parts.next().unwrap_or(b"0"));
    let number = match *digits {
        [digit] => char::from(digit).to_digit(10)? as usize,
        _ => str::from_utf8(digits).ok()?.parse().ok()?,
    };
    let index = Backend::names().position(|known| known.bytes().eq(name.iter().copied()))?;
    probe(index).devices.as_ref().ok()?.get(number).copied()
}

#[cold]
fn missing(selector: &str, origin: &str) -> Error {
    let backend = selector.split(':').next().and_then(Backend::named);
    let reason = backend.and_then(|backend| backend.devices.as_ref().err());
    let reason = reason.map(|reason| format!("{reason}; ")).unwrap_or_default();
    let known = Device::all().map(|device| device.to_string()).collect::<Vec<_>>().join(", ");
    Error::Unavailable(format!("there is no device '{selector}'{origin}: {reason}Treadle can use {known}"))
}
