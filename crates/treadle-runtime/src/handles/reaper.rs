//! The thread that lets go of finished work if nobody waits. It lives only while its device has work.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Once, RwLock, TryLockError};
use std::time::Duration;

use super::Device;

const PERIOD: Duration = Duration::from_millis(20);
/// How long the process's exit waits for a reaper that is in a vendor's call.
const EXIT_MILLISECONDS: u32 = 1000;

/// Read by each reaper while it works, and taken for good when the process exits.
static AT_WORK: RwLock<()> = RwLock::new(());
/// The process that last started a reaper. A child has none of its parent's.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// False if the system gives no thread. Work is then let go at waits.
pub(super) fn start(device: Device) -> bool {
    static AT_EXIT: Once = Once::new();
    #[expect(unsafe_code, reason = "vendors' libraries take themselves apart at exit")]
    // SAFETY: the handler is safe to call at any time. It runs before those of a vendor that is loaded.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(stop) });
    PROCESS.store(std::process::id(), Relaxed);
    std::thread::Builder::new().name("treadle-reaper".into()).spawn(move || reap(device)).is_ok()
}

fn reap(device: Device) {
    loop {
        std::thread::sleep(PERIOD);
        let _at_work = AT_WORK.read();
        if let failed @ Err(_) = device.seal().and_then(|()| device.collect(None)) {
            device.defer(failed);
            device.abandon();
        }
        if !device.keeps_reaper() {
            return;
        }
    }
}

extern "C" fn stop() {
    for _ in (0..EXIT_MILLISECONDS).take_while(|_| PROCESS.load(Relaxed) == std::process::id()) {
        match AT_WORK.try_write() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            guard => return std::mem::forget(guard),
        }
    }
}
