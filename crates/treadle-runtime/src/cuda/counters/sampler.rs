//! AMD's hardware counters, through rocprofiler-sdk's device counting. A sample counts from the start.

use treadle_counters::{Event, Kind, Reading};

use super::gpu::Claim;
use super::rocprofiler::{self, Agent, Api, CounterInfo, Record};
use super::table::{Handle, text_at};
use super::{Failure, Gpu, Meter, Source, has_code};
use crate::Error;
use crate::handles::get_or_make;

/// A counter has a record for each part of the GPU that has it. The room for them grows between these.
const FEWEST_RECORDS: usize = 1 << 10;
const MOST_RECORDS: usize = 1 << 20;

pub(super) struct Sampler;

impl Source for Sampler {
    fn owns(&self, name: &str) -> bool {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    fn prepare(&self) {
        rocprofiler::join().ok();
    }

    fn events(&self, gpu: Gpu) -> Result<Vec<Event>, Failure> {
        let (api, agent) = agent_of(gpu)?;
        Ok(counters(api, agent)?.iter().map(|(_, event)| event.clone()).collect())
    }

    fn open(&self, gpu: Gpu, names: &[&str]) -> Result<(Vec<Event>, Box<dyn Meter>), Failure> {
        let (api, agent) = agent_of(gpu)?;
        let all = counters(api, agent)?;
        let find = |&name: &&str| {
            all.iter().find(|(_, event)| event.name == name).cloned().ok_or(Failure::Unknown(name.into()))
        };
        let (mut counters, events): (Vec<_>, Vec<_>) = names.iter().map(find).collect::<Result<_, _>>()?;
        let mut meter = Counting {
            api,
            gpu,
            context: agent.context.clone()?,
            counters: counters.iter().zip(&events).map(|(counter, event)| (*counter, event.kind)).collect(),
            config: 0,
            is_started: false,
            records: vec![Record::default(); FEWEST_RECORDS],
            _claim: gpu.claim()?,
        };
        let (count, config) = (counters.len(), &mut meter.config);
        // SAFETY: the number of counters is given.
        match unsafe { call!(api, create_config(agent.info.id, counters.as_mut_ptr(), count, config)) } {
            Err(error) if has_code(&error, rocprofiler::TOO_MANY) && count > 1 => {
                return Err(Failure::Conflict(format!("{error}; count fewer at once")));
            }
            other => other?,
        }
        gpu.finish()?;
        agent.offer(meter.config);
        // SAFETY: the context is ours, and the claim keeps others from it.
        unsafe { call!(api, start(meter.context)) }?;
        meter.is_started = true;
        match agent.refusal() {
            Some(code) => Err(api.failure("rocprofiler_device_counting_agent_cb_t", code).into()),
            None => Ok((events, Box::new(meter))),
        }
    }
}

fn agent_of(gpu: Gpu) -> Result<(&'static Api, &'static Agent), Failure> {
    let (api, agents) = rocprofiler::join()?;
    Ok((api, gpu.among(agents.iter().map(|agent| (agent.info.domain, agent.info.location, agent)))?))
}

fn counters<'a>(api: &Api, agent: &'a Agent) -> Result<&'a Vec<(Handle, Event)>, Error> {
    let described = |counter| {
        let mut info = CounterInfo::default();
        // SAFETY: the pointer is to a local of that version, in which the library leaves its own strings.
        let (name, description) = unsafe {
            call!(api, counter_info(counter, rocprofiler::COUNTER_VERSION, &mut info))?;
            (text_at(info.name), text_at(info.description))
        };
        // What is derived may be a ratio, unless AMD has named it a sum.
        let adds_up = info.is_constant_or_derived & 0b11 == 0 || name.ends_with("_sum");
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok((counter, Event::new(&name, &description, "", if adds_up { Kind::Total } else { Kind::Level })))
    };
    get_or_make(&agent.counters, || api.counters(agent)?.into_iter().map(described).collect())
}

struct Counting {
    api: &'static Api,
    gpu: Gpu,
    context: Handle,
    counters: Vec<(Handle, Kind)>,
    /// Zero if there is none.
    config: Handle,
    is_started: bool,
    records: Vec<Record>,
    _claim: Claim,
}

impl Counting {
    /// Gives the number of records.
    fn sample(&mut self) -> Result<usize, Error> {
        loop {
            let (records, mut count) = (self.records.as_mut_ptr(), self.records.len());
            // SAFETY: the room for records is given.
            match unsafe {
                call!(self.api, sample(self.context, 0, rocprofiler::AT_ONCE, records, &mut count))
            } {
                Err(error) if has_code(&error, rocprofiler::NO_ROOM) && self.records.len() < MOST_RECORDS => {
                    self.records.resize(4 * self.records.len(), Record::default());
                }
                outcome => return outcome.map(|()| count),
            }
        }
    }
}

impl Meter for Counting {
    fn read(&mut self) -> Result<Vec<Reading>, Failure> {
        self.gpu.finish()?;
        let (count, mut sums) = (self.sample()?, vec![None; self.counters.len()]);
        for record in self.records.iter().take(count) {
            let mut counter = 0;
            // SAFETY: the pointer is to a local.
            unsafe { call!(self.api, counter_of(record.id, &mut counter)) }?;
            if let Some(place) = self.counters.iter().position(|(known, _)| *known == counter) {
                *sums[place].get_or_insert(0.0) += record.value;
            }
        }
        let reading = |(&(_, kind), sum): (_, Option<f64>)| match (kind, sum) {
            (_, None) => Err(Failure::Unavailable("rocprofiler-sdk's sample has no value for it".into())),
            (Kind::Total, Some(sum)) => Ok((sum.round() as i64).into()),
            (Kind::Level, Some(sum)) => Ok(sum.into()),
        };
        self.counters.iter().zip(sums).map(reading).collect()
    }

    fn close(&mut self) -> Result<(), Failure> {
        // SAFETY: the context and the configuration are ours, and the second outlives its use by the first.
        unsafe {
            if self.is_started {
                call!(self.api, stop(self.context))?;
                self.is_started = false;
            }
            if self.config != 0 {
                call!(self.api, destroy_config(self.config))?;
                self.config = 0;
            }
        }
        Ok(())
    }
}

impl Drop for Counting {
    fn drop(&mut self) {
        self.close().ok();
    }
}
