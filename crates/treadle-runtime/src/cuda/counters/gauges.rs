//! What a management library tells of a whole GPU. Each value is one call, and nothing is held open.

use treadle_counters::{Event, Kind, Reading};

use super::{Failure, Gpu, Meter, Source};
use crate::Error;

/// A GPU as a management library knows it.
pub(super) trait Monitor: Send + Sized + 'static {
    fn open(gpu: Gpu) -> Result<Self, Error>;
}

/// What both vendors tell, under the same names and in the same units.
#[derive(Clone, Copy)]
pub(super) struct Quantity {
    pub(super) name: &'static str,
    pub(super) unit: &'static str,
    pub(super) description: &'static str,
    pub(super) kind: Kind,
}

pub(super) const fn level(name: &'static str, unit: &'static str, description: &'static str) -> Quantity {
    Quantity { name, unit, description, kind: Kind::Level }
}

pub(super) const ENERGY: Quantity =
    Quantity { kind: Kind::Total, ..level("energy", "mJ", "Energy that the GPU has used") };
pub(super) const POWER: Quantity = level("power", "mW", "Power that the GPU draws");
pub(super) const POWER_LIMIT: Quantity = level("power_limit", "mW", "Power at which the GPU slows down");
pub(super) const TEMPERATURE: Quantity = level("temperature", "C", "Temperature of the chip");
pub(super) const MEMORY_USED: Quantity = level("memory_used", "bytes", "Memory that all processes hold");
pub(super) const MEMORY_TOTAL: Quantity = level("memory_total", "bytes", "Memory that the GPU has");
pub(super) const BUSY: Quantity = level("busy", "%", "Share of the recent past in which work ran");
pub(super) const MEMORY_BUSY: Quantity =
    level("memory_busy", "%", "Share of the recent past in which memory was read or written");

pub(super) type Read<M> = fn(&M) -> Result<i64, Error>;

pub(super) struct Gauges<M: 'static>(pub(super) &'static [(Quantity, Read<M>)]);

impl<M: Monitor> Source for Gauges<M> {
    fn owns(&self, name: &str) -> bool {
        self.0.iter().any(|(quantity, _)| quantity.name == name)
    }

    fn events(&self, _: Gpu) -> Result<Vec<Event>, Failure> {
        Ok(self.0.iter().map(|(quantity, _)| described(quantity)).collect())
    }

    fn open(&self, gpu: Gpu, names: &[&str]) -> Result<(Vec<Event>, Box<dyn Meter>), Failure> {
        let monitor = M::open(gpu)?;
        let (mut events, mut reads) = (Vec::new(), Vec::new());
        for &name in names {
            let found = self.0.iter().find(|(quantity, _)| quantity.name == name);
            let (quantity, read) = found.ok_or_else(|| Failure::Unknown(name.into()))?;
            let first = read(&monitor)?;
            reads.push((*read, if quantity.kind == Kind::Total { first } else { 0 }));
            events.push(described(quantity));
        }
        Ok((events, Box::new(Watch { monitor, reads })))
    }
}

fn described(quantity: &Quantity) -> Event {
    Event::new(quantity.name, quantity.description, quantity.unit, quantity.kind)
}

struct Watch<M> {
    monitor: M,
    /// Each with the value from which it counts.
    reads: Vec<(Read<M>, i64)>,
}

impl<M: Monitor> Meter for Watch<M> {
    fn read(&mut self) -> Result<Vec<Reading>, Failure> {
        self.reads.iter().map(|(read, zero)| Ok(read(&self.monitor)?.wrapping_sub(*zero).into())).collect()
    }
}

/// Calls a function whose last parameter is a place for its answer, and gives the answer.
macro_rules! ask {
    ($monitor:expr, $function:ident($($argument:expr),*)) => {{
        let mut answer = Default::default();
        // SAFETY: the pointer is to a local, whose type the table gives.
        let asked = unsafe { call!($monitor.api, $function($monitor.device, $($argument,)* &mut answer)) };
        asked.map(|()| answer)
    }};
}
pub(super) use ask;
