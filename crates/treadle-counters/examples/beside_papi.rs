//! Times reading an event set beside `PAPI_read`, for the benchmark: `beside_papi LIBPAPI WORKERS EVENT...`.
//!
//! The system call is nearly all of the time, so the two take short turns in one process.
#![expect(unsafe_code, reason = "calls into PAPI")]

use std::error::Error;
use std::ffi::{CString, c_char, c_int};
use std::hint::black_box;
use std::time::Instant;

use treadle_counters::{EventSet, as_worker};

const PAPI_VERSION: c_int = 0x0702_0000;
const TURNS: usize = 400;
const READS: u32 = 250;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [library, workers, events @ ..] = &arguments[..] else {
        return Err("give PAPI's library, a number of idle workers, and events".into());
    };
    let (arrive, arrived) = std::sync::mpsc::channel();
    for _ in 0..workers.parse()? {
        let arrive = arrive.clone();
        std::thread::spawn(move || {
            _ = as_worker(|| arrive.send(()));
            loop {
                std::thread::park();
            }
        });
        arrived.recv()?;
    }
    let mut ours = EventSet::default();
    ours.add(events)?;
    ours.start()?;
    let mut theirs = start_papi(library, events)?;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..TURNS {
        times[0].push(seconds(|| black_box(ours.read()).is_ok())?);
        times[1].push(seconds(&mut theirs)?);
    }
    for mut times in times {
        times.sort_by(f64::total_cmp);
        println!("{}", times[TURNS / 2]);
    }
    Ok(())
}

fn seconds(mut read: impl FnMut() -> bool) -> Result<f64, &'static str> {
    let began = Instant::now();
    (0..READS)
        .all(|_| read())
        .then(|| began.elapsed().as_secs_f64() / f64::from(READS))
        .ok_or("a read failed")
}

fn start_papi(path: &str, events: &[String]) -> Result<impl FnMut() -> bool, Box<dyn Error>> {
    let (mut set, mut values) = (-1, vec![0; events.len()]);
    // SAFETY: the types are those of papi.h, the library is never unloaded, and each event has a value.
    unsafe {
        let papi = Box::leak(Box::new(libloading::Library::new(path)?));
        let initialise = *papi.get::<extern "C" fn(c_int) -> c_int>("PAPI_library_init")?;
        let create = *papi.get::<extern "C" fn(&mut c_int) -> c_int>("PAPI_create_eventset")?;
        let add = *papi.get::<unsafe extern "C" fn(c_int, *const c_char) -> c_int>("PAPI_add_named_event")?;
        let start = *papi.get::<extern "C" fn(c_int) -> c_int>("PAPI_start")?;
        let read = *papi.get::<unsafe extern "C" fn(c_int, *mut i64) -> c_int>("PAPI_read")?;
        let names = events.iter().map(|name| CString::new(name.as_str())).collect::<Result<Vec<_>, _>>()?;
        let has_started = initialise(PAPI_VERSION) == PAPI_VERSION
            && create(&mut set) == 0
            && names.iter().all(|name| add(set, name.as_ptr()) == 0)
            && start(set) == 0;
        if !has_started {
            return Err("PAPI cannot count the events".into());
        }
        Ok(move || read(set, values.as_mut_ptr()) == 0)
    }
}
