//! NVIDIA's hardware counters, through CUPTI's range profiler. The time between two reads is one range.
//!
//! No kernel is replayed: that would hide its effects on the host's memory, and limit the number of launches.

use std::mem::{forget, take};
use std::time::{Duration, Instant};

use treadle_counters::{Event, Kind, Reading, Value};

use super::cupti::{
    self, Clear, Configure, Cupti, DataSize, Decode, Disable, Enable, Pop, Push, Start, Stop,
};
use super::gpu::Claim;
use super::metrics::{Metrics, described};
use super::table::Handle;
use super::{Failure, Gpu, Meter, Source};
use crate::Error;

/// A GPU has thousands of metrics, and trying one takes long. Any can be counted, and these are listed.
const LISTED: [(&str, &str, &str); 12] = [
    ("sm__cycles_active.sum", "cycles", "Cycles in which a multiprocessor had a warp"),
    ("sm__warps_launched.sum", "", "Warps that started"),
    ("smsp__inst_executed.sum", "", "Instructions that warps ran"),
    ("smsp__thread_inst_executed.sum", "", "Instructions that threads ran"),
    ("smsp__inst_executed_pipe_fp64.sum", "", "Instructions on float64 that warps ran"),
    ("dram__bytes_read.sum", "bytes", "Read from the GPU's memory"),
    ("dram__bytes_write.sum", "bytes", "Written to the GPU's memory"),
    ("lts__t_bytes.sum", "bytes", "Asked of the L2 cache"),
    ("l1tex__t_bytes.sum", "bytes", "Asked of the L1 caches"),
    ("l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", "", "Bank conflicts in shared memory"),
    ("sm__warps_active.avg.pct_of_peak_sustained_active", "", "Occupancy that was reached"),
    ("dram__bytes.sum.pct_of_peak_sustained_elapsed", "", "Share of the memory's bandwidth that was used"),
];

pub(super) struct Ranges;

impl Source for Ranges {
    fn owns(&self, name: &str) -> bool {
        name.contains("__")
    }

    fn events(&self, _: Gpu) -> Result<Vec<Event>, Failure> {
        Ok(LISTED.iter().map(|(name, unit, description)| described(name, description, unit)).collect())
    }

    fn open(&self, gpu: Gpu, names: &[&str]) -> Result<(Vec<Event>, Box<dyn Meter>), Failure> {
        let (cupti, claim) = (Cupti::load(gpu)?, gpu.claim()?);
        let mut metrics = gpu.0.enter(|_| Metrics::new(cupti, gpu))?;
        let events = names.iter().map(|name| metrics.add(name)).collect::<Result<Vec<_>, _>>()?;
        let mut profiler = Profiler {
            cupti,
            gpu,
            plan: metrics.plan()?,
            metrics,
            handle: 0,
            data: Vec::new(),
            next: Step::Clear,
            values: events.iter().map(|event| (event.kind, 0.0)).collect(),
            started: Instant::now(),
            paused: None,
            missed: Duration::ZERO,
            _claim: claim,
        };
        gpu.finish()?;
        gpu.0.enter(|_| profiler.enable().and_then(|()| profiler.go_to(Step::Pop)))?;
        profiler.started = Instant::now();
        Ok((events, Box::new(profiler)))
    }
}

/// The calls for one range, in order. After a failure the next read goes on where that one ended.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Clear,
    Configure,
    Start,
    Push,
    Pop,
    Stop,
    Decode,
    Evaluate,
}

struct Profiler {
    cupti: &'static Cupti,
    gpu: Gpu,
    metrics: Metrics,
    /// Zero unless it is enabled.
    handle: Handle,
    plan: Vec<u8>,
    data: Vec<u8>,
    next: Step,
    values: Vec<(Kind, f64)>,
    started: Instant,
    /// Since when a failure has left the work uncounted, and how long that has been so before.
    paused: Option<Instant>,
    missed: Duration,
    _claim: Claim,
}

impl Meter for Profiler {
    fn read(&mut self) -> Result<Vec<Reading>, Failure> {
        let gpu = self.gpu;
        gpu.finish()?;
        let outcome = gpu.0.enter(|_| self.step().and_then(|()| self.go_to(Step::Pop)));
        let now = Instant::now();
        self.missed += self.paused.map_or(Duration::ZERO, |since| now - since);
        self.paused = (self.next != Step::Pop).then_some(now);
        outcome?;

        let enabled = (now - self.started).as_nanos() as u64;
        let running = enabled.saturating_sub(self.missed.as_nanos() as u64);
        let reading = |&(kind, value): &(Kind, f64)| match kind {
            Kind::Total => Reading { value: Value::Integer(value.round() as i64), enabled, running },
            Kind::Level => value.into(),
        };
        Ok(self.values.iter().map(reading).collect())
    }

    fn close(&mut self) -> Result<(), Failure> {
        if self.handle != 0 {
            let gpu = self.gpu;
            gpu.0.enter(|_| self.disable())?;
        }
        Ok(self.metrics.close()?)
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if self.close().is_err() && self.handle != 0 {
            // CUPTI still points to them.
            forget((take(&mut self.plan), take(&mut self.data)));
        }
    }
}

/// The GPU must be current for all of these.
impl Profiler {
    fn enable(&mut self) -> Result<(), Error> {
        let mut enable = Enable { context: self.gpu.0.context()?, ..Enable::new() };
        // SAFETY: the pointer is to a local.
        unsafe { call!(self.cupti, enable(&mut enable)) }?;
        self.handle = enable.profiler;
        let names = self.metrics.names();
        let mut size = DataSize {
            profiler: self.handle,
            names: names.as_ptr(),
            count: names.len(),
            ranges: 1,
            nodes: 1,
            ..DataSize::new()
        };
        // SAFETY: the pointers are to locals, and the number of names is given.
        unsafe { call!(self.cupti, data_size(&mut size)) }?;
        self.data = vec![0; size.bytes];
        Ok(())
    }

    fn disable(&mut self) -> Result<(), Error> {
        while matches!(self.next, Step::Pop | Step::Stop) {
            self.step()?;
        }
        if self.next == Step::Push {
            self.next = Step::Stop;
            self.step()?;
        }
        // SAFETY: the profiler is ours, has stopped, and is not used again.
        unsafe { call!(self.cupti, disable(&mut Disable { profiler: self.handle, ..Disable::new() })) }?;
        self.handle = 0;
        Ok(())
    }

    fn go_to(&mut self, step: Step) -> Result<(), Error> {
        while self.next != step {
            self.step()?;
        }
        Ok(())
    }

    fn step(&mut self) -> Result<(), Error> {
        let (cupti, profiler) = (self.cupti, self.handle);
        let (bytes, data) = (self.data.len(), self.data.as_mut_ptr());
        // SAFETY: the profiler is enabled, the calls come in CUPTI's order, and the images outlive it.
        let (outcome, next) = unsafe {
            match self.next {
                Step::Clear => (
                    call!(cupti, clear(&mut Clear { profiler, bytes, data, ..Clear::new() })),
                    Step::Configure,
                ),
                Step::Configure => {
                    let mut settings = Configure {
                        profiler,
                        plan_bytes: self.plan.len(),
                        plan: self.plan.as_ptr(),
                        bytes,
                        data,
                        sort: cupti::OWN_RANGES,
                        replay: cupti::NO_REPLAY,
                        ranges: 1,
                        levels: 1,
                        first_level: 1,
                        level: 1,
                        ..Configure::new()
                    };
                    (call!(cupti, configure(&mut settings)), Step::Start)
                }
                Step::Start => (call!(cupti, start(&mut Start { profiler, ..Start::new() })), Step::Push),
                Step::Push => {
                    let name = c"treadle".as_ptr();
                    (call!(cupti, push(&mut Push { profiler, name, ..Push::new() })), Step::Pop)
                }
                Step::Pop => (call!(cupti, pop(&mut Pop { profiler, ..Pop::new() })), Step::Stop),
                Step::Stop => (call!(cupti, stop(&mut Stop { profiler, ..Stop::new() })), Step::Decode),
                Step::Decode => {
                    (call!(cupti, decode(&mut Decode { profiler, ..Decode::new() })), Step::Evaluate)
                }
                Step::Evaluate => (self.add_range(), Step::Clear),
            }
        };
        outcome.map(|()| self.next = next)
    }

    fn add_range(&mut self) -> Result<(), Error> {
        let found = self.metrics.evaluate(&self.data)?.unwrap_or_default();
        for ((kind, value), found) in self.values.iter_mut().zip(found) {
            match kind {
                Kind::Total => *value += found,
                // A ratio over no work is not a number, and the last one stands.
                Kind::Level if found.is_finite() => *value = found,
                Kind::Level => {}
            }
        }
        if self.values.iter().any(|(_, value)| !value.is_finite()) {
            return Err(Error::Unavailable("CUPTI could not collect it; start the event set again".into()));
        }
        Ok(())
    }
}
