//! The work-items of a launch.

use treadle_jit::Range;

use crate::{Error, Result};

/// The work-items of a launch. A `usize` or an array of up to three converts to a plain range, whose last
/// dimension varies fastest.
///
/// ```
/// use treadle::{Program, Space};
///
/// let source = "
/// from treadle import cuda
///
/// @cuda.jit
/// def squares(out):
///     i = cuda.grid(1)
///     if i < out.size:
///         out[i] = i * i
/// ";
/// let squares = Program::new("squares.py", source)?.kernel("squares")?;
/// let mut out = [0u32; 5];
/// squares.launch(Space::grid([2, 1, 1], [4, 1, 1], 0)?, (&mut out,))?;
/// assert_eq!(out, [0, 1, 4, 9, 16]);
/// # Ok::<(), treadle::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space(pub(crate) treadle_jit::Space);

impl Space {
    /// Python's `Range`, for a kernel that takes an `Item`.
    #[inline(always)]
    pub fn range(sizes: &[usize]) -> Result<Self> {
        Ok(Self(range(sizes)?.into()))
    }

    /// Python's `NdRange`: `global` work-items in all, in groups of `local`.
    pub fn nd_range(global: &[usize], local: &[usize]) -> Result<Self> {
        Ok(Self(treadle_jit::Space::nd_range(range(global)?, range(local)?)?))
    }

    /// For a kernel of `cuda.jit`. Sizes come as x, y, z.
    #[inline]
    pub fn grid(blocks: [usize; 3], threads: [usize; 3], dynamic_shared_bytes: usize) -> Result<Self> {
        let signed = |size: usize| size.try_into().unwrap_or(i64::MAX);
        Ok(Self(treadle_jit::Space::grid(
            blocks.map(signed),
            threads.map(signed),
            signed(dynamic_shared_bytes),
        )?))
    }
}

#[inline(always)]
fn range(sizes: &[usize]) -> Result<Range> {
    let mut signed = [0; Range::MAX_RANK as usize];
    if sizes.len() > signed.len() || sizes.iter().any(|&size| i64::try_from(size).is_err()) {
        return Err(too_large(sizes));
    }
    signed.iter_mut().zip(sizes).for_each(|(signed, &size)| *signed = size as i64);
    Ok(Range::new(&signed[..sizes.len()])?)
}

#[cold]
fn too_large(sizes: &[usize]) -> Error {
    Error::invalid(format!("cannot make a Range of {sizes:?}: it may have 3 dimensions, each under 2**63"))
}

impl TryFrom<usize> for Space {
    type Error = Error;

    #[inline(always)]
    fn try_from(size: usize) -> Result<Self> {
        Self::range(&[size])
    }
}

impl<const N: usize> TryFrom<[usize; N]> for Space {
    type Error = Error;

    #[inline(always)]
    fn try_from(sizes: [usize; N]) -> Result<Self> {
        Self::range(&sizes)
    }
}
