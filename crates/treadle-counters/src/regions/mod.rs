//! Named, nested regions of a program, saved as PAPI's high-level API saves them.
//!
//! A process reads its settings at its first region. Each thread then has an event set, which runs from its
//! first region until it ends or calls [`save`].

mod folder;
mod json;
mod settings;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use folder::note_start;
use settings::Settings;

use crate::process::{PerProcess, generation, lock};
use crate::{Count, Error, EventSet, Kind, Reading};

/// A region that has begun. It ends when it is dropped, but only [`Region::end`] reports a failure.
pub struct Region(Option<Open>);

struct Open {
    thread: Arc<Thread>,
    record: Record,
    began: Instant,
    first: Vec<Reading>,
}

impl Region {
    /// Its parent is the newest region of this thread that has not ended.
    pub fn begin(name: &str) -> Result<Self, Error> {
        let Some(thread) = Thread::current()? else { return Ok(Self(None)) };
        let mut state = lock(&thread.state);
        let State { set, open, begun } = &mut *state;
        let (id, parent) = (*begun, open.last().copied());
        let record = Record { id, parent, name: name.into(), time: Duration::ZERO, counts: Vec::new() };
        if !set.is_running() && set.events().len() > 0 {
            set.start_alongside()?;
        }
        let first = set.readings()?.collect();
        open.push(id);
        *begun += 1;
        drop(state);
        Ok(Self(Some(Open { thread, record, began: Instant::now(), first })))
    }

    /// A region whose events cannot be read is left out.
    pub fn end(mut self) -> Result<(), Error> {
        self.close()
    }

    fn close(&mut self) -> Result<(), Error> {
        // After a `fork`, the region is the parent's to record.
        let Some(Open { thread, mut record, began, first }) =
            self.0.take().filter(|open| open.thread.generation == generation())
        else {
            return Ok(());
        };
        record.time = began.elapsed();
        let mut state = lock(&thread.state);
        state.open.retain(|&id| id != record.id);
        let last: Vec<_> = state.set.readings()?.collect();
        let events = state.set.events().zip(&thread.settings.events);
        let counts = events.zip(first).zip(last).map(|(((event, saved), first), last)| match saved.kind {
            Kind::Total => Count::between(Kind::Total, first, last),
            Kind::Level => Count::between(event.kind, Reading::default(), last),
        });
        record.counts = counts.collect();
        RUN.lock().threads[thread.number].push(record);
        Ok(())
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        _ = self.close();
    }
}

/// Reads the settings, as the first region otherwise would. If this call was the first, it gives the reason
/// for each event of `PAPI_EVENTS` that is left out.
pub fn prepare() -> Result<Option<Vec<Error>>, Error> {
    let mut run = RUN.lock();
    if run.settings.is_some() {
        return Ok(None);
    }
    let (settings, refusals) = Settings::from_environment()?;
    run.settings = Some(Arc::new(settings));
    Ok(Some(refusals))
}

/// Writes the regions that have ended, if there are any, and gives the file. A later call replaces that file.
/// This thread's events stop, unless it is in a region.
pub fn save() -> Result<Option<PathBuf>, Error> {
    // Its last readings belong to no region, so their loss does not matter.
    if let Some(thread) = Thread::existing()
        && let mut state = lock(&thread.state)
        && state.open.is_empty()
    {
        _ = state.set.stop();
    }
    let Run { settings, threads, file } = &mut *RUN.lock();
    let Some(settings) = settings.as_ref().filter(|_| threads.iter().any(|records| !records.is_empty()))
    else {
        return Ok(None);
    };
    threads.iter_mut().for_each(|records| records.sort_by_key(|record| record.id));
    folder::write(&settings.folder, file, |out| json::write(out, &settings.events, threads))?;
    if settings.reports {
        // The file is safe, whatever has become of standard output.
        _ = json::write(&mut std::io::stdout().lock(), &settings.events, threads);
    }
    Ok(file.clone())
}

#[derive(Default)]
struct Run {
    settings: Option<Arc<Settings>>,
    /// The regions that have ended, for each thread.
    threads: Vec<Vec<Record>>,
    file: Option<PathBuf>,
}

static RUN: PerProcess<Run> = PerProcess::new();

struct Record {
    id: usize,
    parent: Option<usize>,
    name: String,
    time: Duration,
    counts: Vec<Count>,
}

struct Thread {
    generation: u32,
    number: usize,
    settings: Arc<Settings>,
    state: Mutex<State>,
}

struct State {
    set: EventSet,
    open: Vec<usize>,
    begun: usize,
}

thread_local! {
    static THREAD: RefCell<Option<Arc<Thread>>> = const { RefCell::new(None) };
}

impl Thread {
    /// An exit handler may run after the thread's variables are gone.
    fn existing() -> Option<Arc<Self>> {
        let thread = THREAD.try_with(|thread| thread.borrow().clone()).ok()?;
        thread.filter(|thread| thread.generation == generation())
    }

    /// There is none if regions are turned off.
    fn current() -> Result<Option<Arc<Self>>, Error> {
        if let Some(thread) = Self::existing() {
            return Ok(Some(thread));
        }
        prepare()?;
        let mut run = RUN.lock();
        let Some(settings) = run.settings.clone().filter(|settings| settings.is_on) else { return Ok(None) };
        let state = Mutex::new(State { set: settings.new_set()?, open: Vec::new(), begun: 0 });
        let thread = Arc::new(Self { generation: generation(), number: run.threads.len(), settings, state });
        run.threads.push(Vec::new());
        _ = THREAD.try_with(|own| own.replace(Some(thread.clone())));
        Ok(Some(thread))
    }
}
