//! CUPTI's records of kernels and copies, which need no privileges.
//!
//! The process has one stream of records. They are added to totals as they come, and a meter subtracts the
//! totals that it started at.

use std::collections::BTreeMap;
use std::sync::Mutex;

use treadle_counters::{Event, Kind, Reading};

use super::cupti::{self, Cupti};
use super::table::{Address, Handle};
use super::{Failure, Gpu, Meter, Source, has_code};
use crate::Error;
use crate::handles::lock;

#[derive(Clone, Copy)]
enum Total {
    Kernels,
    KernelTime,
    ToDevice,
    ToHost,
    OnDevice,
    CopyTime,
    Filled,
}

const EVENTS: [(Total, &str, &str, &str); 7] = [
    (Total::Kernels, "kernels", "", "Kernels that ran, other libraries' too"),
    (Total::KernelTime, "kernel_time", "ns", "Sum of the kernels' times on the GPU"),
    (Total::ToDevice, "bytes_to_device", "bytes", "Copied from the host to the GPU"),
    (Total::ToHost, "bytes_to_host", "bytes", "Copied from the GPU to the host"),
    (Total::OnDevice, "bytes_on_device", "bytes", "Copied within the GPU"),
    (Total::CopyTime, "copy_time", "ns", "Sum of the copies' times on the GPU"),
    (Total::Filled, "bytes_filled", "bytes", "Set to a value by the driver"),
];

type Totals = [u64; EVENTS.len()];

numbers! {
    COPY: "CUPTI_ACTIVITY_KIND_MEMCPY" 1;
    FILL: "CUPTI_ACTIVITY_KIND_MEMSET" 2;
    KERNEL: "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL" 10;
    TO_DEVICE: "CUPTI_ACTIVITY_MEMCPY_KIND_HTOD" 1;
    TO_HOST: "CUPTI_ACTIVITY_MEMCPY_KIND_DTOH" 2;
    ON_DEVICE: "CUPTI_ACTIVITY_MEMCPY_KIND_DTOD" 8;
}

// Records grow with each release, and these first fields stay.
structures! {
    KernelRecord "KERNEL_RECORD" {
        sort "kind": i32, unused "": [u32; 3], start "start": u64, end "end": u64, completed "": u64,
        device "deviceId": u32
    }
    CopyRecord "COPY_RECORD" {
        sort "kind": i32, direction "copyKind": u8, bytes "bytes": u64, start "start": u64, end "end": u64,
        device "deviceId": u32
    }
    FillRecord "FILL_RECORD" {
        sort "kind": i32, bytes "bytes": u64, times "": [u64; 2], device "deviceId": u32
    }
}

const BUFFER_BYTES: usize = 1 << 20;

/// Held during calls to CUPTI, so its callbacks must not take it.
static RECORDING: Mutex<Recording> = Mutex::new(Recording { gpus: Vec::new(), sorts: Vec::new() });
/// Never held during a call to CUPTI.
static TALLY: Mutex<Tally> =
    Mutex::new(Tally { totals: BTreeMap::new(), lent: Vec::new(), losses: 0, last_loss: None });

struct Recording {
    /// That of each open meter.
    gpus: Vec<Gpu>,
    /// The sorts of record that are turned on.
    sorts: Vec<i32>,
}

struct Tally {
    totals: BTreeMap<u32, Totals>,
    /// The buffers that CUPTI is filling.
    lent: Vec<Vec<u64>>,
    losses: u64,
    last_loss: Option<Failure>,
}

pub(super) struct Activity;

impl Source for Activity {
    fn owns(&self, name: &str) -> bool {
        EVENTS.iter().any(|row| row.1 == name)
    }

    fn events(&self, _: Gpu) -> Result<Vec<Event>, Failure> {
        Ok(EVENTS.iter().map(described).collect())
    }

    fn open(&self, gpu: Gpu, names: &[&str]) -> Result<(Vec<Event>, Box<dyn Meter>), Failure> {
        let row = |&name: &&str| EVENTS.iter().find(|row| row.1 == name).ok_or(Failure::Unknown(name.into()));
        let rows = names.iter().map(row).collect::<Result<Vec<_>, _>>()?;
        let (cupti, chosen) = (Cupti::load(gpu)?, rows.iter().map(|row| row.0).collect());
        let mut meter = Records { cupti, gpu, chosen, is_open: true, zero: Totals::default(), losses: 0 };
        // After the meter, so that a failure lets go of it before the meter closes.
        let mut recording = lock(&RECORDING);
        recording.gpus.push(gpu);
        recording.turn_on(cupti)?;
        recording.collect(cupti)?;
        let tally = lock(&TALLY);
        (meter.zero, meter.losses) = (tally.of(gpu), tally.losses);
        Ok((rows.into_iter().map(described).collect(), Box::new(meter)))
    }
}

fn described(&(_, name, unit, description): &(Total, &str, &str, &str)) -> Event {
    Event::new(name, description, unit, Kind::Total)
}

struct Records {
    cupti: &'static Cupti,
    gpu: Gpu,
    chosen: Vec<Total>,
    is_open: bool,
    /// The totals and the number of losses at the start.
    zero: Totals,
    losses: u64,
}

impl Meter for Records {
    /// Once records are lost no total is right, so each read fails until the set is started again.
    fn read(&mut self) -> Result<Vec<Reading>, Failure> {
        lock(&RECORDING).collect(self.cupti)?;
        let tally = lock(&TALLY);
        if let Some(loss) = tally.last_loss.as_ref().filter(|_| tally.losses != self.losses) {
            return Err(loss.clone());
        }
        let totals = tally.of(self.gpu);
        let since = |&total: &Total| totals[total as usize].wrapping_sub(self.zero[total as usize]);
        Ok(self.chosen.iter().map(|total| since(total).cast_signed().into()).collect())
    }

    fn close(&mut self) -> Result<(), Failure> {
        let mut recording = lock(&RECORDING);
        let place = recording.gpus.iter().position(|gpu| *gpu == self.gpu);
        if let Some(place) = place.filter(|_| std::mem::take(&mut self.is_open)) {
            recording.gpus.remove(place);
        }
        if recording.gpus.is_empty() {
            recording.turn_off(self.cupti)?;
        }
        Ok(())
    }
}

impl Drop for Records {
    fn drop(&mut self) {
        self.close().ok();
    }
}

impl Recording {
    fn turn_on(&mut self, cupti: &Cupti) -> Result<(), Error> {
        // SAFETY: the callbacks have the types that CUPTI asks for.
        unsafe {
            // Anew each time, since another profiler may have had its turn.
            if self.sorts.is_empty() {
                call!(cupti, register(lend, take_back))?;
            }
            for sort in [KERNEL, COPY, FILL] {
                if !self.sorts.contains(&sort) {
                    call!(cupti, record(sort))?;
                    self.sorts.push(sort);
                }
            }
        }
        Ok(())
    }

    fn turn_off(&mut self, cupti: &Cupti) -> Result<(), Error> {
        // SAFETY: the calls take only numbers.
        unsafe {
            while let Some(&sort) = self.sorts.last() {
                call!(cupti, stop_recording(sort))?;
                self.sorts.pop();
            }
            let has_lent = !lock(&TALLY).lent.is_empty();
            if has_lent { call!(cupti, flush(cupti::FORCED)) } else { Ok(()) }
        }
    }

    /// Brings the totals up to date. A flush also takes unfinished work, on any GPU, without its times.
    fn collect(&self, cupti: &Cupti) -> Result<(), Error> {
        self.gpus.iter().try_for_each(|gpu| gpu.finish())?;
        let mut dropped = 0;
        // SAFETY: the pointer is to a local.
        unsafe {
            call!(cupti, flush(cupti::FORCED))?;
            call!(cupti, count_dropped(0, 0, &mut dropped))?;
        }
        if dropped > 0 {
            let reason =
                format!("CUPTI has dropped {dropped} records; stop the event set and start it again");
            lock(&TALLY).lose(Failure::Unavailable(reason));
        }
        Ok(())
    }
}

impl Tally {
    fn of(&self, gpu: Gpu) -> Totals {
        self.totals.get(&gpu.0.ordinal.cast_unsigned()).copied().unwrap_or_default()
    }

    fn lose(&mut self, cause: Failure) {
        (self.losses, self.last_loss) = (self.losses + 1, Some(cause));
    }

    fn add(&mut self, device: u32, total: Total, amount: u64) {
        let total = &mut self.totals.entry(device).or_default()[total as usize];
        *total = total.wrapping_add(amount);
    }

    /// # Safety
    /// The address is that of a record of CUPTI's.
    unsafe fn count(&mut self, record: Address) {
        let time = |start: u64, end: u64| if start == 0 { 0 } else { end.saturating_sub(start) };
        // SAFETY: each record starts with its sort, and is aligned.
        unsafe {
            match *(record as *const i32) {
                KERNEL => {
                    let kernel = *(record as *const KernelRecord);
                    self.add(kernel.device, Total::Kernels, 1);
                    self.add(kernel.device, Total::KernelTime, time(kernel.start, kernel.end));
                }
                COPY => {
                    let copy = *(record as *const CopyRecord);
                    self.add(copy.device, Total::CopyTime, time(copy.start, copy.end));
                    match copy.direction.into() {
                        TO_DEVICE => self.add(copy.device, Total::ToDevice, copy.bytes),
                        TO_HOST => self.add(copy.device, Total::ToHost, copy.bytes),
                        ON_DEVICE => self.add(copy.device, Total::OnDevice, copy.bytes),
                        _ => {}
                    }
                }
                FILL => {
                    let fill = *(record as *const FillRecord);
                    self.add(fill.device, Total::Filled, fill.bytes);
                }
                _ => {}
            }
        }
    }
}

unsafe extern "C" fn lend(start: *mut *mut u64, bytes: *mut usize, most_records: *mut usize) {
    let mut buffer = vec![0; BUFFER_BYTES / size_of::<u64>()];
    // SAFETY: CUPTI gives three places. No limit on the records is written as zero.
    unsafe { (*start, *bytes, *most_records) = (buffer.as_mut_ptr(), BUFFER_BYTES, 0) };
    lock(&TALLY).lent.push(buffer);
}

unsafe extern "C" fn take_back(_: Handle, _: u32, start: *mut u8, _: usize, used_bytes: usize) {
    let Some(cupti) = Cupti::loaded() else { return };
    let (mut record, mut outcome) = (0, Ok(()));
    while used_bytes > 0 && outcome.is_ok() {
        // SAFETY: the buffer is the one that CUPTI has filled, and on success `record` lies in it.
        outcome = unsafe {
            call!(cupti, next_record(start, used_bytes, &mut record)).map(|()| lock(&TALLY).count(record))
        };
    }
    let mut tally = lock(&TALLY);
    if let Some(error) = outcome.err().filter(|error| !has_code(error, cupti::NO_MORE_RECORDS)) {
        tally.lose(error.into());
    }
    // A buffer that an earlier profiler lent is not ours to free.
    tally.lent.retain(|buffer| buffer.as_ptr().cast() != start.cast_const());
}
