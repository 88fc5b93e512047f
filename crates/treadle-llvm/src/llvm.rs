//! The calls into LLVM: text to an object file, and an object file into this process.
#![expect(unsafe_code, reason = "LLVM's C interface")]

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use llvm_sys::core::*;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::ir_reader::LLVMParseIRInContext2;
use llvm_sys::orc2::lljit::*;
use llvm_sys::orc2::*;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;

use crate::{Error, Isa, gate};

/// Our own passes have done the algebra. `instcombine` is left out on purpose: it would turn masks
/// back into vectors of single bits, which are slow wherever masks live in vector registers.
const PIPELINE: &CStr =
    c"always-inline,function(sroa<modify-cfg>,early-cse,simplifycfg,loop-mssa(loop-rotate,licm),early-cse<memssa>,simplifycfg)";

/// The name of the function that `load` finds. Each link writes a number of its own over the zeros.
pub(crate) const ENTRY: &str = "treadle_kernel_0000000000000000";

pub(crate) enum Output {
    Object,
    Assembly,
}

/// An LLVM object with one owner.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

// SAFETY: LLVM's objects are not tied to a thread.
unsafe impl<T> Send for Owned<T> {}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: each is made with the function that disposes of it, and nothing else does.
        unsafe { self.1(self.0) }
    }
}

/// Target machines that are not in use. Making one takes about a millisecond.
static IDLE_MACHINES: Mutex<Vec<(Isa, Owned<LLVMOpaqueTargetMachine>)>> = Mutex::new(Vec::new());

/// Compiles the text, unless the cache has its object file, and links it. The text holds no address of
/// this process: code reaches its arguments and callbacks through its context, and the rest by name.
pub(crate) fn load(text: &str, isa: Isa) -> Result<Linked, Error> {
    let _inside = gate::enter();
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    // SAFETY: it only fills the three numbers.
    unsafe { LLVMGetVersion(&raw mut major, &raw mut minor, &raw mut patch) };
    let setting = format!("{major}.{minor}.{patch} {:?}", processor(isa));
    // This file has the passes and all the other options.
    let key = [include_str!("llvm.rs"), &setting, text].map(str::as_bytes);
    treadle_cache::get_or_make(&key, || compile(text, isa, Output::Object), link)
}

pub(crate) fn compile(text: &str, isa: Isa, output: Output) -> Result<Vec<u8>, Error> {
    let _inside = gate::enter();
    let idle = || IDLE_MACHINES.lock().unwrap_or_else(PoisonError::into_inner);
    let reused = idle().extract_if(.., |(other, _)| *other == isa).next();
    let machine = reused.map_or_else(|| target_machine(isa), |(_, machine)| Ok(machine))?;
    let text = CString::new(text).map_err(|error| Error(error.to_string()))?;
    let kind = match output {
        Output::Object => LLVMCodeGenFileType::LLVMObjectFile,
        Output::Assembly => LLVMCodeGenFileType::LLVMAssemblyFile,
    };
    // SAFETY: every object is made here or owned by `machine`, outlives its uses, and is dropped before
    // the context. Each result is checked before its out-parameter is read.
    let bytes = unsafe {
        let context = Owned(LLVMContextCreate(), LLVMContextDispose);
        let input =
            LLVMCreateMemoryBufferWithMemoryRange(text.as_ptr(), text.count_bytes(), c"treadle".as_ptr(), 1);
        let input = Owned(input, LLVMDisposeMemoryBuffer);
        let (mut module, mut message, mut buffer) = (null_mut(), null_mut(), null_mut());
        checked(LLVMParseIRInContext2(context.0, input.0, &raw mut module, &raw mut message), message)?;
        let module = Owned(module, LLVMDisposeModule);
        LLVMSetTarget(module.0, Owned(LLVMGetTargetMachineTriple(machine.0), LLVMDisposeMessage).0);
        LLVMSetModuleDataLayout(
            module.0,
            Owned(LLVMCreateTargetDataLayout(machine.0), LLVMDisposeTargetData).0,
        );
        let options = Owned(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
        succeeded(LLVMRunPasses(module.0, PIPELINE.as_ptr(), machine.0, options.0))?;
        checked(
            LLVMTargetMachineEmitToMemoryBuffer(machine.0, module.0, kind, &raw mut message, &raw mut buffer),
            message,
        )?;
        let buffer = Owned(buffer, LLVMDisposeMemoryBuffer);
        std::slice::from_raw_parts(LLVMGetBufferStart(buffer.0).cast(), LLVMGetBufferSize(buffer.0)).to_vec()
    };
    idle().push((isa, machine));
    Ok(bytes)
}

/// LLVM's triple, processor and features.
fn processor(isa: Isa) -> [CString; 3] {
    static HOST: OnceLock<[CString; 3]> = OnceLock::new();
    // SAFETY: each is a new string.
    let host = HOST.get_or_init(|| unsafe {
        [LLVMGetDefaultTargetTriple(), LLVMGetHostCPUName(), LLVMGetHostCPUFeatures()]
            .map(|text| CStr::from_ptr(Owned(text, LLVMDisposeMessage).0).to_owned())
    });
    let [cpu, features] =
        if isa == Isa::native() { [&*host[1], &*host[2]] } else { [isa.baseline_cpu(), c""] };
    // The vectoriser has already decided where a gather instruction pays.
    let tuning = if isa == Isa::Avx2 { c"+fast-gather" } else { c"" };
    // LLVM crashes on an empty item in the list.
    let items =
        Vec::from_iter([features, tuning].map(CStr::to_bytes).into_iter().filter(|it| !it.is_empty()));
    let features = CString::new(items.join(&b',')).unwrap_or_default();
    [host[0].clone(), cpu.to_owned(), features]
}

fn target_machine(isa: Isa) -> Result<Owned<LLVMOpaqueTargetMachine>, Error> {
    jit()?;
    let processor = processor(isa);
    let [triple, cpu, features] = processor.each_ref().map(|text| text.as_ptr());
    // SAFETY: `jit` has registered the target, and the strings outlive the call that copies them.
    unsafe {
        let (mut target, mut message) = (null_mut(), null_mut());
        checked(LLVMGetTargetFromTriple(triple, &raw mut target, &raw mut message), message)?;
        let (level, model) =
            (LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault, LLVMCodeModel::LLVMCodeModelSmall);
        let machine =
            LLVMCreateTargetMachine(target, triple, cpu, features, level, LLVMRelocMode::LLVMRelocPIC, model);
        Ok(Owned(machine, LLVMDisposeTargetMachine))
    }
}

/// Code in this process, which is unloaded when this is dropped.
pub(crate) struct Linked {
    pub(crate) address: usize,
    tracker: LLVMOrcResourceTrackerRef,
}

// SAFETY: ORC locks its session, so a tracker may be used from any thread.
unsafe impl Send for Linked {}
// SAFETY: a shared `Linked` gives only its address.
unsafe impl Sync for Linked {}

impl Drop for Linked {
    fn drop(&mut self) {
        /// The linker keeps the names of unloaded code until it is told to go through all that it has.
        const DEAD_NAMES: u64 = 64;
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let _inside = gate::enter();
        // SAFETY: the tracker is ours, and nobody can be running the code of a value that is dropped.
        unsafe {
            let _ = succeeded(LLVMOrcResourceTrackerRemove(self.tracker));
            LLVMOrcReleaseResourceTracker(self.tracker);
            if COUNT.fetch_add(1, Ordering::Relaxed).is_multiple_of(DEAD_NAMES)
                && let Ok(jit) = jit()
            {
                let session = LLVMOrcLLJITGetExecutionSession(jit);
                LLVMOrcSymbolStringPoolClearDeadEntries(LLVMOrcExecutionSessionGetSymbolStringPool(session));
            }
        }
    }
}

/// A copy of the object whose entry has a name that no other linked code has, and that name.
fn renamed(object: &[u8]) -> Option<(Vec<u8>, CString)> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let name = format!("{}{:016x}", ENTRY.trim_end_matches('0'), COUNT.fetch_add(1, Ordering::Relaxed));
    // The table of names follows the code and the data.
    let start = object.windows(ENTRY.len()).rposition(|bytes| bytes == ENTRY.as_bytes())?;
    let object = [&object[..start], name.as_bytes(), &object[start + ENTRY.len()..]].concat();
    Some((object, CString::new(name).ok()?))
}

fn link(object: &[u8]) -> Result<Linked, Error> {
    let jit = jit()?;
    let (object, symbol) = renamed(object).ok_or_else(|| Error("the object file has no entry".into()))?;
    // SAFETY: the JIT lives for ever, and takes over the copy of the object.
    unsafe {
        let tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
        let mut linked = Linked { address: 0, tracker };
        let buffer =
            LLVMCreateMemoryBufferWithMemoryRangeCopy(object.as_ptr().cast(), object.len(), symbol.as_ptr());
        succeeded(LLVMOrcLLJITAddObjectFileWithRT(jit, tracker, buffer))?;
        let mut address = 0;
        succeeded(LLVMOrcLLJITLookup(jit, &raw mut address, symbol.as_ptr()))?;
        linked.address = address as usize;
        Ok(linked)
    }
}

/// The process's one linker. It starts no threads, so it survives a `fork` that the gate has let through.
fn jit() -> Result<LLVMOrcLLJITRef, Error> {
    extern "C" fn jit_link(
        _: *mut c_void,
        session: LLVMOrcExecutionSessionRef,
        _: *const c_char,
    ) -> LLVMOrcObjectLayerRef {
        let mut layer = null_mut();
        // SAFETY: LLVM passes a live session. This fails only if the page size cannot be read.
        let _ = unsafe {
            succeeded(ee::LLVMOrcCreateObjectLinkingLayerWithInProcessMemoryManager(&raw mut layer, session))
        };
        layer
    }
    static JIT: OnceLock<Result<usize, String>> = OnceLock::new();
    // SAFETY: this runs once, before any other use of the target. The JIT takes over its builder.
    let jit = JIT.get_or_init(|| unsafe {
        register_target();
        let (builder, mut jit) = (LLVMOrcCreateLLJITBuilder(), null_mut());
        LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, jit_link, null_mut());
        succeeded(LLVMOrcCreateLLJIT(&raw mut jit, builder)).map(|()| jit as usize).map_err(|error| error.0)
    });
    jit.clone().map(|jit| jit as LLVMOrcLLJITRef).map_err(Error)
}

/// Only what makes object files: the assembly parser and the disassembler stay out of the library.
unsafe fn register_target() {
    #[cfg(target_arch = "x86_64")]
    let steps = [
        LLVMInitializeX86TargetInfo,
        LLVMInitializeX86Target,
        LLVMInitializeX86TargetMC,
        LLVMInitializeX86AsmPrinter,
    ];
    #[cfg(target_arch = "aarch64")]
    let steps = [
        LLVMInitializeAArch64TargetInfo,
        LLVMInitializeAArch64Target,
        LLVMInitializeAArch64TargetMC,
        LLVMInitializeAArch64AsmPrinter,
    ];
    // SAFETY: the caller runs this once.
    steps.into_iter().for_each(|step| unsafe { step() });
}

/// Takes over `message` if `failed` is set.
unsafe fn checked(failed: i32, message: *mut c_char) -> Result<(), Error> {
    if failed == 0 {
        return Ok(());
    }
    let message = Owned(message, LLVMDisposeMessage);
    // SAFETY: a failed call has set its message.
    Err(Error(unsafe { CStr::from_ptr(message.0) }.to_string_lossy().into_owned()))
}

/// Takes over `error`.
unsafe fn succeeded(error: LLVMErrorRef) -> Result<(), Error> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the error is live, and its message is ours to dispose of.
    unsafe {
        let message = Owned(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
        Err(Error(CStr::from_ptr(message.0).to_string_lossy().into_owned()))
    }
}
