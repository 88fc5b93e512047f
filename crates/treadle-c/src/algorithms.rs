//! The commonest algorithms, on buffers of one dimension.

use std::ffi::{c_char, c_void};

use treadle::algorithms::{self, Algorithm};
use treadle::untyped::Elements;

use crate::buffers::{treadle_buffer, treadle_type};
use crate::handles::find;
use crate::pointers::{optional_text, output, text};
use crate::programs::give;
use crate::status::{Result, guard, treadle_status};

unsafe fn by(algorithm: Algorithm<'_>, operator: *const c_char) -> Result<Algorithm<'_>> {
    Ok(match unsafe { optional_text(operator, "the operator")? } {
        Some(operator) => algorithm.by(operator),
        None => algorithm,
    })
}

/// Runs an algorithm from one buffer to another, and gives the number of elements written.
fn write(
    x: *const treadle_buffer,
    out: *const treadle_buffer,
    describe: impl FnOnce(&Elements) -> Result<Algorithm<'_>>,
) -> Result<usize> {
    let (x, out) = (find(x)?, find(out)?);
    Ok(describe(x.elements()?)?.write(out.writable()?)?)
}

/// Combines all the elements. Here and below, an operator is text, such as "max" or "lambda a, b: a * b", and
/// each text is compiled once. `op` may be NULL, for a sum. The result is as for treadle_function_call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_reduce(
    x: *const treadle_buffer,
    op: *const c_char,
    result_type: treadle_type,
    result: *mut c_void,
) -> treadle_status {
    unsafe { give(result_type, result, || Ok(by(algorithms::reduce(find(x)?.elements()?), op)?.run()?)) }
}

/// The total up to each element. Here and below, `out` may be `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_inclusive_scan(
    x: *const treadle_buffer,
    op: *const c_char,
    out: *mut treadle_buffer,
) -> treadle_status {
    guard(|| write(x, out, |x| unsafe { by(algorithms::inclusive_scan(x), op) }).map(drop))
}

/// The sum before each element.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_exclusive_scan(
    x: *const treadle_buffer,
    out: *mut treadle_buffer,
) -> treadle_status {
    guard(|| write(x, out, |x| Ok(algorithms::exclusive_scan(x))).map(drop))
}

/// `function` of each element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_transform(
    x: *const treadle_buffer,
    function: *const c_char,
    out: *mut treadle_buffer,
) -> treadle_status {
    guard(|| {
        write(x, out, |x| Ok(algorithms::transform(x, unsafe { text(function, "`function`")? }))).map(drop)
    })
}

/// Puts the elements that pass `keep` at the start of `out`, and says how many they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_copy_if(
    x: *const treadle_buffer,
    keep: *const c_char,
    out: *mut treadle_buffer,
    count: *mut usize,
) -> treadle_status {
    guard(|| {
        let (keep, count) = unsafe { (text(keep, "`keep`")?, output(count, "`count`")?) };
        count.write(write(x, out, |x| Ok(algorithms::copy_if(x, keep)))?);
        Ok(())
    })
}

/// `less` may be NULL, for rising order with NaN last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_sort(
    x: *const treadle_buffer,
    less: *const c_char,
    out: *mut treadle_buffer,
) -> treadle_status {
    guard(|| write(x, out, |x| unsafe { by(algorithms::sort(x), less) }).map(drop))
}

/// The keys and the values, in the order of a stable sort of the keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_sort_by_key(
    keys: *const treadle_buffer,
    values: *const treadle_buffer,
    less: *const c_char,
    out_keys: *mut treadle_buffer,
    out_values: *mut treadle_buffer,
) -> treadle_status {
    guard(|| {
        let (keys, values, out_keys, out_values) =
            (find(keys)?, find(values)?, find(out_keys)?, find(out_values)?);
        let sort = unsafe { by(algorithms::sort_by_key(keys.elements()?, values.elements()?), less)? };
        Ok(sort.write((out_keys.writable()?, out_values.writable()?)).map(drop)?)
    })
}
