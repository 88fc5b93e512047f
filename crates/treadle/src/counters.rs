//! Counts of events in the processor, the system, compiled code and GPUs. `treadle counters` lists their
//! names.
//!
//! ```
//! use treadle::counters::{EventSet, Value};
//!
//! let source = "import treadle\n@treadle.kernel\ndef triple(item, x):\n    x[item.get_id(0)] *= 3.0";
//! let triple = treadle::Program::new("triple.py", source)?.kernel("triple")?;
//! let mut set = EventSet::new(&["kernel:flops", "kernel:bytes_written"])?;
//! set.start()?;
//! triple.launch(100, (&mut [1.0f64; 100],))?;
//! let counts = set.stop()?;
//! assert!(matches!(counts[0].value, Value::Integer(100..)));
//! assert!(matches!(counts[1].value, Value::Integer(800..)));
//! # Ok::<(), treadle::Error>(())
//! ```

use std::ops::{Deref, DerefMut};
use std::sync::Once;

pub use treadle_counters::regions::{Region, save as save_regions};
pub use treadle_counters::{Count, Counter, Error, Event, Kind, Line, Listing, Value, define};
use treadle_counters::{components, regions};

use crate::process::{at_exit, warn};

/// Events that start, stop and are read together, with PAPI's rules.
pub struct EventSet(treadle_counters::EventSet);

impl EventSet {
    /// A set that has not started. A name is `component:event`, or one of PAPI's presets.
    pub fn new(names: &[&str]) -> Result<Self, Error> {
        install();
        let mut set = treadle_counters::EventSet::default();
        set.add(names).map(|()| Self(set))
    }
}

impl Deref for EventSet {
    type Target = treadle_counters::EventSet;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for EventSet {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The events of every component, each with the reason if it cannot be counted here.
pub fn available() -> Result<Vec<Listing>, Error> {
    install();
    let listings = components().map(|component| treadle_counters::available(component.name()));
    Ok(listings.collect::<Result<Vec<_>, _>>()?.concat())
}

/// Begins a named region, which counts the events in `PAPI_EVENTS` until it ends or is dropped. The regions
/// are saved as PAPI saves them, at [`save_regions`] and when the process exits.
pub fn region(name: &str) -> Result<Region, Error> {
    static ONCE: Once = Once::new();
    extern "C" fn save() {
        crate::error::catch_panic(|| save_regions().map(drop).unwrap_or_else(warn)).unwrap_or_else(warn);
    }
    install();
    at_exit(&ONCE, save);
    regions::prepare()?.into_iter().flatten().for_each(warn);
    Region::begin(name)
}

fn install() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(treadle_runtime::install_counters);
}
