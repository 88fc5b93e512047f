//! `leaks`: the buffers, queues and events that are still alive at exit, and where each was made.

use std::backtrace::Backtrace;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};

use super::{Call, Layer, Outcome};
use crate::handles::lock;
use crate::{Device, Identity};

pub(super) static LEAKS: Leaks = Leaks::new();

type Origin = Arc<dyn Display + Send + Sync>;

thread_local! {
    static PLACE: RefCell<Option<Origin>> = const { RefCell::new(None) };
}

/// Says where this thread's next calls come from, in the host's language. Otherwise a leak has a backtrace.
pub fn note_place(place: String) {
    PLACE.set(Some(Arc::new(place)));
}

pub(super) struct Leaks(Mutex<BTreeMap<Identity, Alive>>);

struct Alive {
    device: Device,
    bytes: Option<u64>,
    origin: Origin,
}

impl Leaks {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub(super) fn report(&self) -> Option<String> {
        let all = lock(&self.0);
        let lines: Vec<_> = (all.iter().filter(|(identity, alive)| !alive.device.keeps(**identity)))
            .map(|(identity, Alive { device, bytes, origin })| {
                let size = bytes.map(|bytes| format!(" of {bytes} bytes")).unwrap_or_default();
                format!("\n  {identity}{size} on {device}, made at {origin}")
            })
            .collect();
        (!lines.is_empty()).then(|| format!("leaks: {} still alive at exit{}", lines.len(), lines.concat()))
    }
}

impl Layer for Leaks {
    fn around(&self, device: Device, call: &Call<'_>, next: &mut dyn FnMut() -> Outcome) -> Outcome {
        if let Call::Release { handle } = call {
            lock(&self.0).remove(handle);
        }
        let reply = next()?;
        if let Some((identity, _)) = reply.made() {
            let noted = PLACE.try_with(|place| place.borrow().clone()).ok().flatten();
            let origin = noted.unwrap_or_else(|| Arc::new(Stack(Backtrace::force_capture())));
            lock(&self.0).insert(identity, Alive { device, bytes: call.buffer_bytes(), origin });
        }
        Ok(reply)
    }
}

struct Stack(Backtrace);

impl Display for Stack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "this stack:\n{}", self.0.to_string().trim_end())
    }
}
