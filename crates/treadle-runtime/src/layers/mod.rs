//! What can watch the runtime's calls, on any adapter: the log, validation, the list of leaks and the trace.
//!
//! The handles make each call through [`Device::call`], with a [`Call`] that describes it. While no layer
//! is on, that costs one test. A layer may run under any of the runtime's locks, so it takes only its own.

mod arguments;
mod call;
mod exit;
mod leaks;
mod log;
mod settings;
#[cfg(test)]
mod tests;
mod validate;

use std::fmt::Display;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

pub(crate) use arguments::Arguments;
pub use call::Stage;
pub(crate) use call::{Call, Replies, Reply};
pub use exit::{finish, settle};
pub use leaks::note_place;
pub use settings::Layers;

use crate::{Device, Driver, Error, trace};

const LOG: u8 = 1;
const VALIDATE: u8 = 2;
const LEAKS: u8 = 4;
pub(crate) const TRACE: u8 = 8;
/// The environment has not been read, which the first call does.
const UNREAD: u8 = 16;

static ON: AtomicU8 = AtomicU8::new(UNREAD);

/// From the outermost. So the log shows what validation refuses, and the trace times only the call itself.
static STACK: [(u8, &dyn Layer); 4] =
    [(LOG, &log::Log), (VALIDATE, &validate::VALIDATE), (LEAKS, &leaks::LEAKS), (TRACE, &trace::Recorder)];

/// A reply, or the words of an error.
pub(crate) type Outcome = Result<Reply, String>;

pub(crate) trait Layer: Sync {
    /// Makes the call by running `next` once, or refuses it.
    fn around(&self, device: Device, call: &Call<'_>, next: &mut dyn FnMut() -> Outcome) -> Outcome;
}

/// Whether calls must go through the layers.
#[inline(always)]
pub fn any() -> bool {
    ON.load(Relaxed) != 0
}

/// Whether `leaks` is on, and so wants [`note_place`].
pub fn lists_leaks() -> bool {
    on().is_ok_and(|on| on & LEAKS != 0)
}

/// Whether [`finish`] has anything to do.
pub fn reports_at_exit() -> bool {
    lists_leaks() || trace::has_file()
}

/// Shows the layers a stage of compiling the function called `name`.
pub fn compiling<T, E: Display>(
    device: Device,
    name: &str,
    stage: Stage,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    // A bad setting is left to the build that follows, and no layer refuses a compilation.
    let (on, call) = (on().unwrap_or_default(), Call::Compile { name, stage });
    through(on, device, &call, work, |_| Reply::Nothing).unwrap_or_else(|refusal| unreachable!("{refusal}"))
}

impl Device {
    /// Does `work`, which is the call that `call` describes.
    #[inline(always)]
    pub(crate) fn call<T: Replies>(
        self,
        call: Call<'_>,
        work: impl FnOnce(&'static dyn Driver) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let driver = self.driver()?;
        if !any() {
            return work(driver);
        }
        through(on()?, self, &call, || work(driver), T::reply).map_err(Error::Invalid)?
    }
}

/// The outer error is a layer's refusal.
#[inline(never)]
fn through<T, E: Display>(
    on: u8,
    device: Device,
    call: &Call<'_>,
    work: impl FnOnce() -> Result<T, E>,
    reply: fn(&T) -> Reply,
) -> Result<Result<T, E>, String> {
    let (mut work, mut result) = (Some(work), None);
    let outcome = descend(&STACK, on, device, call, &mut || {
        let work = work.take().expect("a layer makes its call once");
        result.insert(work()).as_ref().map(reply).map_err(E::to_string)
    });
    result.ok_or_else(|| outcome.err().unwrap_or_default())
}

fn descend(
    stack: &[(u8, &dyn Layer)],
    on: u8,
    device: Device,
    call: &Call<'_>,
    last: &mut dyn FnMut() -> Outcome,
) -> Outcome {
    match stack.iter().position(|&(bit, _)| on & bit != 0) {
        Some(at) => {
            stack[at].1.around(device, call, &mut || descend(&stack[at + 1..], on, device, call, last))
        }
        None => last(),
    }
}

#[inline]
fn on() -> Result<u8, Error> {
    if ON.load(Relaxed) & UNREAD != 0 {
        read_environment()?;
    }
    Ok(ON.load(Relaxed))
}

#[cold]
fn read_environment() -> Result<(), Error> {
    let Layers { log, validate, leaks, .. } = Layers::from_environment()?;
    let wanted = [(log, LOG), (validate, VALIDATE), (leaks, LEAKS), (trace::has_file(), TRACE)];
    wanted.into_iter().filter(|&(is_wanted, _)| is_wanted).for_each(|(_, bit)| switch_on(bit));
    ON.fetch_and(!UNREAD, Relaxed);
    Ok(())
}

pub(crate) fn switch_on(bit: u8) {
    exit::watch_process();
    ON.fetch_or(bit, Relaxed);
}
