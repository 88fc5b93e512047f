//! Source text, its kernels and functions, and their arguments.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use smallvec::SmallVec;
use treadle::untyped::{Flat, Outcome, Scalar};
use treadle::{Argument, Arguments, Function, Kernel, Program, Space};

use crate::buffers::{TREADLE_BUFFER, TREADLE_NONE, dtype, treadle_buffer, treadle_type};
use crate::devices::treadle_queue;
use crate::handles::{Object, create, find};
use crate::pointers::{check, items, text};
use crate::status::{Result, guard, invalid, treadle_status};

/// A file of the kernel language.
pub struct treadle_program(Program);

/// A function that runs once for each work-item. It is compiled at its first launch with each list of types.
pub struct treadle_kernel(Kernel);

/// A function that runs on the CPU, as under `njit`.
pub struct treadle_function(Function);

impl Object for treadle_program {
    const KIND: &'static str = "a program";
}

impl Object for treadle_kernel {
    const KIND: &'static str = "a kernel";
}

impl Object for treadle_function {
    const KIND: &'static str = "a function";
}

#[repr(C)]
pub struct treadle_argument {
    pub kind: treadle_type,
    /// A number's address, or for TREADLE_BUFFER the handle itself.
    pub value: *const c_void,
}

/// Python's Range: `sizes` work-items. The last dimension varies fastest.
pub const TREADLE_RANGE: u32 = 0;
/// Python's NdRange: `sizes` work-items in all, in groups of `group`.
pub const TREADLE_ND_RANGE: u32 = 1;
/// For a kernel of `cuda.jit`: `sizes` blocks of `group` threads, along x, y and z.
pub const TREADLE_GRID: u32 = 2;

/// The work-items of a launch.
#[repr(C)]
pub struct treadle_space {
    /// TREADLE_RANGE, TREADLE_ND_RANGE or TREADLE_GRID.
    pub kind: u32,
    /// How many of the sizes count: 1, 2 or 3.
    pub rank: u32,
    pub sizes: [usize; 3],
    pub group: [usize; 3],
    /// A grid's dynamic shared memory.
    pub shared_bytes: usize,
}

#[inline]
unsafe fn read_space(space: *const treadle_space) -> Result<Space> {
    let space = unsafe { &items(space, 1, "`space`")?[0] };
    let rank @ 1..=3 = space.rank as usize else {
        return Err(invalid(format!("the rank of a space must be 1, 2 or 3, not {}", space.rank)));
    };
    let padded = |sizes: &[usize; 3]| std::array::from_fn(|axis| if axis < rank { sizes[axis] } else { 1 });
    Ok(match space.kind {
        TREADLE_RANGE => Space::range(&space.sizes[..rank])?,
        TREADLE_ND_RANGE => Space::nd_range(&space.sizes[..rank], &space.group[..rank])?,
        TREADLE_GRID => Space::grid(padded(&space.sizes), padded(&space.group), space.shared_bytes)?,
        other => return Err(invalid(format!("{other} is not a kind of space"))),
    })
}

enum Given {
    None,
    Number(Scalar),
    Buffer(Arc<treadle_buffer>),
}

#[derive(Default)]
struct List(SmallVec<[Given; 8]>);

impl List {
    #[inline]
    unsafe fn read(&mut self, arguments: *const treadle_argument, count: usize) -> Result<&Self> {
        for &treadle_argument { kind, value } in unsafe { items(arguments, count, "`arguments`")? } {
            self.0.push(match kind {
                TREADLE_NONE => Given::None,
                TREADLE_BUFFER => Given::Buffer(find(value.cast())?),
                _ => {
                    let dtype = dtype(kind)?;
                    let bytes = unsafe { items(value.cast(), dtype.bytes() as usize, "a number's address")? };
                    Given::Number(Scalar::from_bytes(dtype, bytes))
                }
            });
        }
        Ok(self)
    }
}

impl Arguments for &List {
    #[inline]
    fn push_all<'a>(self, list: &mut Flat<'a>)
    where
        Self: 'a,
    {
        for given in &self.0 {
            match given {
                Given::None => None::<bool>.push(list),
                Given::Number(number) => number.push(list),
                Given::Buffer(buffer) => match &**buffer {
                    // SAFETY: as in `treadle_buffer::writable`.
                    treadle_buffer::Writable(elements) => unsafe { elements.writable() }.push(list),
                    treadle_buffer::ReadOnly(elements) => elements.push(list),
                    treadle_buffer::Local(local) => local.push(list),
                },
            }
        }
    }
}

/// A whole call whose result, of type `wanted`, goes to `place`.
pub(crate) unsafe fn give(
    wanted: treadle_type,
    place: *mut c_void,
    work: impl FnOnce() -> Result<Outcome>,
) -> treadle_status {
    guard(|| {
        if wanted == TREADLE_NONE {
            return work().map(drop);
        }
        let wanted = dtype(wanted)?;
        check(place, "`result`")?;
        let Outcome::Scalar(found) = work()? else {
            return Err(invalid("the result is not a number".into()));
        };
        let refuse = || invalid(format!("the result is {}, which does not fit {wanted}", found.dtype()));
        let bytes = found.to(wanted).ok_or_else(refuse)?.to_bytes();
        unsafe { place.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    })
}

/// Reads `source`, whose top level holds imports, constants and functions. Messages call it `file`. Indexing
/// is checked unless `boundscheck=False` or TREADLE_BOUNDSCHECK=0 says otherwise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_program_create(
    file: *const c_char,
    source: *const c_char,
    program: *mut *mut treadle_program,
) -> treadle_status {
    // SAFETY: C answers for the indices that it has asked not to be checked.
    unsafe {
        create(program, || {
            Ok(treadle_program(Program::allowing_unchecked(
                text(file, "`file`")?,
                text(source, "`source`")?,
            )?))
        })
    }
}

/// A function that is decorated with `treadle.kernel` or `cuda.jit`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_kernel_create(
    program: *const treadle_program,
    name: *const c_char,
    kernel: *mut *mut treadle_kernel,
) -> treadle_status {
    unsafe { create(kernel, || Ok(treadle_kernel(find(program)?.0.kernel(text(name, "`name`")?)?))) }
}

/// Runs every work-item on the device of the buffers, and waits. The work-item is not among the arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_kernel_launch(
    kernel: *const treadle_kernel,
    space: *const treadle_space,
    count: usize,
    arguments: *const treadle_argument,
) -> treadle_status {
    guard(|| unsafe {
        Ok(find(kernel)?.0.launch(read_space(space)?, List::default().read(arguments, count)?)?)
    })
}

/// The same on a queue. It waits only on the CPU, or if a buffer is wrapped. A kernel's fault comes from the
/// device's next wait or read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_queue_submit(
    queue: *const treadle_queue,
    kernel: *const treadle_kernel,
    space: *const treadle_space,
    count: usize,
    arguments: *const treadle_argument,
) -> treadle_status {
    guard(|| unsafe {
        Ok(find(queue)?.0.submit(
            &find(kernel)?.0,
            read_space(space)?,
            List::default().read(arguments, count)?,
        )?)
    })
}

/// Any function of the program but a kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_function_create(
    program: *const treadle_program,
    name: *const c_char,
    function: *mut *mut treadle_function,
) -> treadle_status {
    unsafe { create(function, || Ok(treadle_function(find(program)?.0.function(text(name, "`name`")?)?))) }
}

/// Calls it, and puts the number that it returns in `result`, unless `result_type` is TREADLE_NONE. An
/// integer may be taken as any integer that holds its value, and a float as a wider one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_function_call(
    function: *const treadle_function,
    count: usize,
    arguments: *const treadle_argument,
    result_type: treadle_type,
    result: *mut c_void,
) -> treadle_status {
    unsafe {
        give(result_type, result, || Ok(find(function)?.0.call(List::default().read(arguments, count)?)?))
    }
}
