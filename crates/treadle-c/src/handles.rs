//! A handle is a number in the shape of a pointer. No number is used twice.

use std::any::Any;
use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::FxBuildHasher;

use crate::pointers::output;
use crate::status::treadle_status::TREADLE_ERROR_HANDLE;
use crate::status::{Failure, Result, guard, treadle_status};

/// What a handle stands for. To C it is an incomplete type.
pub(crate) trait Object: Any + Send + Sync {
    /// What a message calls it.
    const KIND: &'static str;
}

type Entry = (&'static str, Arc<dyn Any + Send + Sync>);

/// Nothing is dropped under this lock. A call keeps its objects, so another thread may release them
/// meanwhile.
static LIVE: RwLock<HashMap<usize, Entry, FxBuildHasher>> = RwLock::new(HashMap::with_hasher(FxBuildHasher));

/// No address or small integer is this large, so neither is taken for a handle.
const FIRST: usize = 1 << 62;
static NEXT: AtomicUsize = AtomicUsize::new(FIRST);

/// A whole call that makes an object, and puts its handle in `out`.
pub(crate) unsafe fn create<T: Object>(out: *mut *mut T, make: impl FnOnce() -> Result<T>) -> treadle_status {
    guard(|| {
        let out = unsafe { output(out, "the place for the handle")? }.write(null_mut());
        let (entry, number): (Entry, _) = ((T::KIND, Arc::new(make()?)), NEXT.fetch_add(1, Relaxed));
        LIVE.write().unwrap_or_else(PoisonError::into_inner).insert(number, entry);
        *out = without_provenance_mut(number);
        Ok(())
    })
}

#[inline]
pub(crate) fn find<T: Object>(handle: *const T) -> Result<Arc<T>> {
    let found = LIVE.read().unwrap_or_else(PoisonError::into_inner).get(&handle.addr()).cloned();
    let (kind, object) = found.ok_or_else(|| missing(T::KIND, handle.addr()))?;
    object.downcast().map_err(|_| refusal(T::KIND, kind))
}

#[cold]
fn missing(wanted: &str, number: usize) -> Failure {
    let is_ours = (FIRST..NEXT.load(Relaxed)).contains(&number);
    let what = if is_ours { "one that was released" } else { "something that is no handle" };
    refusal(wanted, if number == 0 { "NULL" } else { what })
}

#[cold]
fn refusal(wanted: &str, given: &str) -> Failure {
    Failure(TREADLE_ERROR_HANDLE, format!("expected {wanted}, but got {given}").into())
}

pub(crate) fn release(handle: *const c_void) -> Result<()> {
    let removed = LIVE.write().unwrap_or_else(PoisonError::into_inner).remove(&handle.addr());
    removed.map(drop).ok_or_else(|| missing("a handle", handle.addr()))
}

/// Ends a handle of any kind. What it stands for lasts while other objects or queued work need it.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_release(handle: *const c_void) -> treadle_status {
    guard(|| release(handle))
}
