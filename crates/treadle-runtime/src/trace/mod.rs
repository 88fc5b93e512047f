//! The layer that records when each compilation, copy and launch ran, on the host and on its device.

mod chrome;
mod timeline;

use std::cell::Cell;
use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use chrome::write_chrome;
use rustc_hash::FxHashSet;

use treadle_environment::variable;

use crate::handles::lock;
use crate::layers::{self, Call, Layer, Outcome, Stage};
use crate::{Device, Error, Handle, Identity, Place, Transfer};

/// Times are in nanoseconds, on one clock that starts with the first span.
#[derive(Clone, Debug)]
pub struct Span {
    pub kind: Kind,
    /// The kernel or function. A copy has that of the one that it was made for, or else none.
    pub name: &'static str,
    /// The stage of a compilation, or the direction of a copy.
    pub detail: &'static str,
    pub device: Device,
    pub queue: Option<Identity>,
    /// The host's threads are numbered from 1, as they first record something.
    pub thread: u32,
    /// The bytes of a copy, or the work-items of a launch.
    pub amount: u64,
    pub host: Range<u64>,
    /// When a copy or a launch ran. It has none of the compiling that `host` may.
    pub on_device: Option<Range<u64>>,
    /// The length of `host`, less the spans inside it.
    pub own: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Compile,
    /// Or a fill.
    Copy,
    /// Of a kernel, or of a parallel loop.
    Launch,
    /// Of a routine.
    Call,
    /// The host's side of a launch that waits, away from the CPU: its copies, the launch and the wait.
    Run,
}

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
static SPANS: Mutex<Vec<Span>> = Mutex::new(Vec::new());
/// Each is kept once and for good, since spans outlive their kernels.
static NAMES: LazyLock<Mutex<FxHashSet<&'static str>>> = LazyLock::new(Mutex::default);

/// `TREADLE_TRACE`, unless `TREADLE_TRACE_PROCESS` names another process: one that started this.
static FILE: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let is_ours = variable("TREADLE_TRACE_PROCESS").is_none_or(|it| it == *std::process::id().to_string());
    std::path::absolute(variable("TREADLE_TRACE").filter(|_| is_ours)?).ok()
});

/// The innermost span that a thread is in.
#[derive(Clone, Copy)]
struct Frame {
    name: &'static str,
    /// The time in spans inside it.
    nested: u64,
    /// When its own work can have started: after the last compilation inside it.
    ready: u64,
    is_apart: bool,
}

thread_local! {
    static FRAME: Cell<Frame> = const { Cell::new(Frame { name: "", nested: 0, ready: 0, is_apart: false }) };
    static THREAD: u32 = {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        NEXT.fetch_add(1, Relaxed)
    };
}

/// Records from now on.
pub fn start() {
    layers::switch_on(layers::TRACE);
}

/// Waits for the devices, and gives the spans since the last `take` in the order of their starts on the host.
pub fn take() -> Result<Vec<Span>, Error> {
    timeline::wait_for_all()?;
    Ok(take_ended())
}

/// What this thread does in `work` is not recorded, and counts for no span.
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    let _entered = Entered::new("", true, true);
    work()
}

pub(crate) fn has_file() -> bool {
    FILE.is_some()
}

pub(crate) fn write_file() -> Result<(), String> {
    let Some(path) = &*FILE else { return Ok(()) };
    let written = File::create(path).and_then(|file| write_chrome(&take_ended(), file));
    written.map_err(|error| format!("cannot write the trace to {}: {error}", path.display()))
}

fn take_ended() -> Vec<Span> {
    timeline::flush();
    let mut spans = std::mem::take(&mut *lock(&SPANS));
    spans.sort_by_key(|span| span.host.start);
    spans
}

fn now() -> u64 {
    EPOCH.elapsed().as_nanos() as u64
}

fn intern(name: &str) -> &'static str {
    let mut names = lock(&NAMES);
    names.get(name).copied().unwrap_or_else(|| {
        let name = &*name.to_owned().leak();
        names.insert(name);
        name
    })
}

/// Gives the thread its outer frame again, even after a panic.
struct Entered {
    outer: Frame,
    start: u64,
    end: Option<u64>,
    /// Whether it holds up the outer span's own work.
    is_preparation: bool,
}

impl Entered {
    fn new(name: &'static str, is_preparation: bool, is_apart: bool) -> Self {
        let start = now();
        let outer = FRAME.replace(Frame { name, nested: 0, ready: start, is_apart });
        Self { outer, start, end: None, is_preparation }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        let (outer, end) = (self.outer, self.end.unwrap_or_else(now));
        let ready = if self.is_preparation { end } else { outer.ready };
        FRAME.set(Frame { nested: outer.nested + (end - self.start), ready, ..outer });
    }
}

pub(crate) struct Recorder;

impl Layer for Recorder {
    fn around(&self, device: Device, call: &Call<'_>, next: &mut dyn FnMut() -> Outcome) -> Outcome {
        let outer = FRAME.get();
        let Some(Subject { kind, name, detail, queue, amount }) = subject(call).filter(|_| !outer.is_apart)
        else {
            if outer.is_apart || matches!(call, Call::QueueAfter { .. }) {
                timeline::note_gap();
            }
            return next();
        };
        let (name, is_work) = (name.map_or(outer.name, intern), matches!(kind, Kind::Copy | Kind::Launch));
        let mut entered = Entered::new(name, kind == Kind::Compile, false);
        let first = queue
            .filter(|_| is_work && !device.is_host())
            .and_then(|it| timeline::mark_start(device, it, entered.start));
        let outcome = next();
        let marks = first.and_then(|first| Some([first, timeline::mark_end(device, queue?)?]));
        let (start, end, Frame { nested, ready, .. }) =
            (entered.start, *entered.end.insert(now()), FRAME.get());
        let span = Span {
            kind,
            name,
            detail,
            device,
            queue: queue.map(|queue| queue.identity),
            thread: THREAD.with(|&thread| thread),
            amount,
            host: start..end,
            on_device: (is_work && device.is_host()).then_some(ready..end),
            own: end - start - nested,
        };
        match marks.filter(|_| outcome.is_ok()) {
            Some(marks) => timeline::add(span, ready, marks),
            None => lock(&SPANS).push(span),
        }
        outcome
    }
}

struct Subject<'a> {
    kind: Kind,
    name: Option<&'a str>,
    detail: &'static str,
    queue: Option<Handle>,
    amount: u64,
}

fn subject<'a>(call: &Call<'a>) -> Option<Subject<'a>> {
    let named = |kind, name| Subject { kind, name: Some(name), detail: "", queue: None, amount: 0 };
    let compile = |name, detail| Subject { detail, ..named(Kind::Compile, name) };
    let copy = |queue, detail, amount| Subject { kind: Kind::Copy, name: None, detail, queue, amount };
    let launch = |queue, name, sizes: &[i64]| {
        let amount = sizes.iter().fold(1, |items: u64, &size| items.saturating_mul(size as u64));
        Subject { queue, amount, ..named(Kind::Launch, name) }
    };
    Some(match *call {
        Call::Compile { name, stage: Stage::Front } => compile(name, "source to IR"),
        Call::Build { name } => compile(name, "prepare"),
        Call::Compile { name, stage: Stage::Specialize } => compile(name, "specialize"),
        Call::Compile { name, stage: Stage::Generate } => compile(name, "machine code"),
        Call::Copy { queue, transfer: Transfer { to, from, row_bytes, rows, .. } } => {
            let direction = match (to, from) {
                (Place::Host(_), _) => "copy to host",
                (_, Place::Host(_)) => "copy to device",
                _ => "copy on device",
            };
            copy(Some(queue), direction, row_bytes * rows)
        }
        Call::CopyOnHost { bytes, .. } | Call::CopyOut { bytes, .. } => copy(None, "copy on host", bytes),
        Call::Fill { queue, pattern, count, .. } => copy(Some(queue), "fill", pattern.len() as u64 * count),
        Call::Launch { queue, name, sizes, .. } => launch(Some(queue), name, sizes),
        Call::Sweep { name, sizes, .. } => launch(None, name, sizes),
        Call::Routine { name, .. } => named(Kind::Call, name),
        Call::Run { queue, name, .. } => Subject { queue: Some(queue), ..named(Kind::Run, name) },
        _ => return None,
    })
}
