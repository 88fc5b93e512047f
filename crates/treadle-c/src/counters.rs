//! Event sets and regions.

use std::ffi::c_char;
use std::sync::{Mutex, PoisonError};

use treadle::counters::{self, Count, EventSet, Region};

use crate::handles::{Object, create, find, release};
use crate::pointers::{check, items, text};
use crate::status::{Result, guard, invalid, treadle_status};

/// Events that start, stop and are read together, with PAPI's rules.
pub struct treadle_event_set(Mutex<EventSet>);

/// A named part of a program that has begun.
pub struct treadle_region(Mutex<Option<Region>>);

impl Object for treadle_event_set {
    const KIND: &'static str = "an event set";
}

impl Object for treadle_region {
    const KIND: &'static str = "a region";
}

/// One event's value.
#[repr(C)]
pub struct treadle_count {
    /// Exact for a count, and rounded for a value such as a ratio.
    pub integer: i64,
    pub real: f64,
}

fn with_set(set: *const treadle_event_set, work: impl FnOnce(&mut EventSet) -> Result<()>) -> treadle_status {
    guard(|| work(&mut find(set)?.0.lock().unwrap_or_else(PoisonError::into_inner)))
}

type Reader = fn(&mut EventSet) -> std::result::Result<&[Count], counters::Error>;

unsafe fn read(
    set: *const treadle_event_set,
    count: usize,
    out: *mut treadle_count,
    reader: Reader,
) -> treadle_status {
    with_set(set, |set| {
        if count != set.events().len() {
            return Err(invalid(format!("the set has {} events, not {count}", set.events().len())));
        }
        if count > 0 {
            check(out, "`counts`")?;
        }
        for (index, &Count { value, .. }) in reader(set)?.iter().enumerate() {
            unsafe {
                out.add(index).write(treadle_count { integer: value.as_integer(), real: value.as_float() })
            };
        }
        Ok(())
    })
}

/// A set that has not started. A name is "component:event" or one of PAPI's presets: `treadle counters` lists
/// them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_event_set_create(
    count: usize,
    names: *const *const c_char,
    set: *mut *mut treadle_event_set,
) -> treadle_status {
    unsafe {
        create(set, || {
            let names = items(names, count, "`names`")?.iter().map(|&name| text(name, "an event's name"));
            Ok(treadle_event_set(EventSet::new(&names.collect::<Result<Vec<_>>>()?)?.into()))
        })
    }
}

/// Starts from zero. A thread runs one set of each component at a time.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_event_set_start(set: *mut treadle_event_set) -> treadle_status {
    with_set(set, |set| Ok(set.start()?))
}

/// Gives the counts since the start or the last reset, in the order of the names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_event_set_read(
    set: *mut treadle_event_set,
    count: usize,
    counts: *mut treadle_count,
) -> treadle_status {
    unsafe { read(set, count, counts, |set| set.read()) }
}

#[unsafe(no_mangle)]
pub extern "C" fn treadle_event_set_reset(set: *mut treadle_event_set) -> treadle_status {
    with_set(set, |set| Ok(set.reset()?))
}

/// Stops, and gives the last counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_event_set_stop(
    set: *mut treadle_event_set,
    count: usize,
    counts: *mut treadle_count,
) -> treadle_status {
    unsafe { read(set, count, counts, |set| set.stop()) }
}

/// Begins a region, which counts the events in PAPI_EVENTS. Regions nest, and are saved as PAPI saves them
/// when the process exits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_region_begin(
    name: *const c_char,
    region: *mut *mut treadle_region,
) -> treadle_status {
    unsafe { create(region, || Ok(treadle_region(Some(counters::region(text(name, "`name`")?)?).into()))) }
}

/// Ends it, and releases its handle.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_region_end(region: *mut treadle_region) -> treadle_status {
    guard(|| {
        let found = find(region)?;
        release(region.cast())?;
        let open = found.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok(open.map_or(Ok(()), Region::end)?)
    })
}

/// Saves the regions that have ended now, and not only at exit.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_regions_save() -> treadle_status {
    guard(|| Ok(counters::save_regions().map(drop)?))
}
