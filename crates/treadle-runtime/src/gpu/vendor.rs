//! What a device that takes its kernels as C source adds to its [`Driver`].
#![expect(unsafe_code, reason = "the vendors' handles and addresses are raw")]

use treadle_gpu_source::Target;

use crate::{Driver, Error, Handle, Identity, Memory, Native};

/// A vendor's run-time compiler, set up for one architecture. Only OpenCL's needs a device.
pub trait Compiler: Sync {
    fn target(&self) -> &Target;

    /// All but the source that decides what `compile` gives: its release, the architecture, the options.
    fn identity(&self) -> Result<String, Error>;

    /// Compiles with IEEE arithmetic: subnormals kept, division and square root rounded correctly.
    fn compile(&self, source: &str) -> Result<Vec<u8>, Error>;
}

/// # Safety
/// As for [`Driver`].
#[expect(clippy::missing_safety_doc, reason = "the trait says it once")]
pub trait Gpu: Driver {
    /// The error says what to install.
    fn compiler(&self) -> Result<&dyn Compiler, Error>;

    /// Loads what the compiler gave, and finds the kernel called `entry`, which launches give `local_bytes`.
    fn load(&self, binary: &[u8], entry: &str, local_bytes: u64) -> Result<Loaded, Error>;
    unsafe fn unload(&self, loaded: Loaded) -> Result<(), Error>;

    /// How many groups of this shape can wait for each other. Zero if the device cannot promise any.
    unsafe fn resident_groups(&self, loaded: Loaded, group_size: u64, local_bytes: u64)
    -> Result<u64, Error>;

    /// Several threads may launch one kernel at once. The parameters are copied before it returns.
    unsafe fn launch(&self, queue: Handle, loaded: Loaded, call: &Call<'_>) -> Result<(), Error>;
}

#[derive(Clone, Copy)]
pub struct Loaded {
    pub identity: Identity,
    pub module: Native,
    pub kernel: Native,
    /// The most work-items that a group of this kernel can surely have.
    pub group_size: u64,
}

/// Dimensions are in the vendors' order, with the fastest first. None is zero.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub groups: [u64; 3],
    pub group: [u64; 3],
    pub parameters: &'a [Parameter<'a>],
    /// Whether all groups must be resident at once.
    pub is_cooperative: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Parameter<'a> {
    /// Passed by value: a number or a structure.
    Bytes(&'a [u8]),
    /// A pointer to the first byte of an allocation, or a null one.
    Memory(Option<Memory>),
    /// This many bytes of local memory: at most one, and the last. In OpenCL it is a `__local` pointer;
    /// elsewhere it is no parameter, but the size of the `extern __shared__` array.
    Local(u64),
}
