//! Which threads `perf` counts. Workers belong to the whole process, so this is one test.

use std::sync::mpsc::{Sender, channel};
use std::thread::{JoinHandle, spawn};

use treadle_counters::{Error, EventSet, as_worker};

/// Far more than the faults of starting a thread.
const PAGES: usize = 1000;

#[expect(unsafe_code, reason = "only a new mapping is sure to fault")]
fn fault() {
    use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE};
    // SAFETY: the writes are inside the new mapping.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (bytes, access) = (PAGES * page, PROT_READ | PROT_WRITE);
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert_ne!(start, MAP_FAILED);
        libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE);
        (0..PAGES).for_each(|number| start.cast::<u8>().add(number * page).write_volatile(1));
        libc::munmap(start, bytes);
    }
}

/// A worker that faults whenever it is asked to.
struct Helper(Sender<Sender<()>>, JoinHandle<()>);

impl Helper {
    /// With `is_one_job`, it waits for each request inside its only job.
    fn new(is_one_job: bool) -> Self {
        let (asks, asked) = channel::<Sender<()>>();
        let serve = move || {
            for done in asked {
                if is_one_job {
                    fault()
                } else {
                    as_worker(fault)
                }
                done.send(()).unwrap();
            }
        };
        Self(asks, spawn(move || if is_one_job { as_worker(serve) } else { serve() }))
    }

    fn fault(&self) {
        let (done, wait) = channel();
        self.0.send(done).unwrap();
        wait.recv().unwrap();
    }

    fn end(self) {
        drop(self.0);
        self.1.join().unwrap();
    }
}

#[test]
fn workers_count_whenever_they_start_sleep_or_end() {
    let mut set = EventSet::default();
    match set.add(&["perf:page-faults"]) {
        Err(error @ Error::Unavailable { .. }) => return eprintln!("skipped: {error}"),
        other => other.unwrap(),
    }
    let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
    let (early, idle) = (Helper::new(false), descriptors());
    early.fault();
    set.start().unwrap();
    // Reading again and again lets the set see that the workers sleep.
    let mut expect = |rounds| {
        for _ in 0..100 {
            assert_eq!(set.read().unwrap()[0].value.as_float() as usize / PAGES, rounds);
            std::thread::yield_now();
        }
    };
    let (late, steady) = (Helper::new(false), Helper::new(true));
    expect(0);
    for (round, helper) in [&early, &late, &steady, &early, &late, &steady].into_iter().enumerate() {
        helper.fault();
        expect(round + 1);
    }
    late.fault();
    late.end();
    steady.end();
    expect(7);
    assert_eq!(descriptors(), idle + 2);
    spawn(fault).join().unwrap();
    expect(7);
    fault();
    expect(8);
    set.stop().unwrap();
    assert_eq!(descriptors(), idle);
}
