//! Counts what kernels and functions do, by line of source, while a [`Tally`] lives.
//!
//! Each launch then runs a second form of its kernel, which [`treadle_tally`] makes when it is first needed.

mod book;
mod component;
mod counted;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use treadle_ir::Source;
pub use treadle_tally::{Count, Counts, Line};

use self::book::Book;
pub(crate) use self::component::KernelComponent;
pub use self::counted::{CountedKernel, CountedRoutine, Start};
use crate::handles::lock;
use crate::{Device, Error};

static IS_ON: AtomicBool = AtomicBool::new(false);
static BOOKS: Mutex<Vec<Arc<Book>>> = Mutex::new(Vec::new());

/// Counts the launches that any thread starts until it is dropped. There may be several.
pub struct Tally(Arc<Book>);

/// Each does more than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// All but [`Count::ActiveLanes`] and [`Count::Lanes`].
    Work,
    Lanes,
    /// The counts come from a replay on copies, so that the plain code can then run and be timed.
    Replay,
}

/// The launches of one kernel, or the calls of one function with its parallel loops, on one device.
#[derive(Clone, Debug)]
pub struct Record {
    pub kernel: Arc<str>,
    pub device: Device,
    /// Whether the plain code did the real work every time. A function that takes a list, a set or a
    /// `Generator` cannot be replayed, nor can a kernel that loops on an atomic.
    pub is_replayed: bool,
    pub lines: BTreeMap<Line, Counts>,
    /// The text that the lines are in.
    pub sources: Vec<Source>,
}

impl Record {
    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.lines.values().for_each(|&counts| total += counts);
        total
    }
}

/// Whether launches must go through a [`CountedKernel`] or a [`CountedRoutine`].
#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

impl Tally {
    pub fn start(mode: Mode) -> Self {
        let book = Arc::new(Book::new(mode));
        change_books(|books| books.push(book.clone()));
        Self(book)
    }

    /// Waits for the launches so far.
    pub fn total(&self) -> Result<Counts, Error> {
        self.0.settle(|ledger| ledger.total)
    }

    /// Waits for the launches so far. The records are in the order of their first launches.
    pub fn records(&self) -> Result<Vec<Record>, Error> {
        self.0.settle(|ledger| ledger.records.clone())
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        change_books(|books| books.retain(|book| !Arc::ptr_eq(book, &self.0)));
    }
}

fn change_books<T>(change: impl FnOnce(&mut Vec<Arc<Book>>) -> T) -> T {
    let (mut books, process) = (lock(&BOOKS), std::process::id());
    // The child of a `fork` counts nothing for its parent, whose devices it cannot use.
    books.extract_if(.., |book| book.process != process).for_each(std::mem::forget);
    let result = change(&mut books);
    IS_ON.store(!books.is_empty(), Relaxed);
    result
}
