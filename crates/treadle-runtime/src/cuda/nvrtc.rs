//! Chooses an NVRTC that suits both the driver and the device.

use treadle_gpu_source::Target;

use super::Vendor;
use super::library::{self, Library};
use super::rtc::{Output, Rtc, Toolchain};
use crate::Error;

const OLDEST_RELEASE: i32 = 12;
const OLDEST_CAPABILITY: u32 = 70;

/// The newest release that can make machine code for the device, or else the newest that can make PTX.
///
/// A driver loads machine code from any NVRTC whose major release is not above its own.
pub(super) fn find(target: &Target, driver_release: i32) -> Result<Rtc, Error> {
    let capability = target.version;
    if capability < OLDEST_CAPABILITY {
        let reason = format!("this GPU is sm_{capability}, and kernels need sm_{OLDEST_CAPABILITY} or later");
        return Err(Error::Unavailable(reason));
    }
    if driver_release < OLDEST_RELEASE {
        let reason = format!("NVIDIA's driver is for CUDA {driver_release}: install 525 or later");
        return Err(Error::Unavailable(reason));
    }
    let (mut through_ptx, mut reasons) = (None, Vec::new());
    for release in (OLDEST_RELEASE..=driver_release).rev() {
        let library = match Library::find(Vendor::Nvidia, &[&format!("libnvrtc.so.{release}")], None) {
            Ok(library) => library,
            Err(reason) => {
                reasons.push(reason);
                continue;
            }
        };
        let toolchain = Toolchain::new(&library, Vendor::Nvidia);
        match capabilities(&toolchain)?.into_iter().filter(|&known| known <= capability).max() {
            Some(known) if known == capability => return set_up(toolchain, target, known),
            Some(known) => through_ptx = through_ptx.or(Some((toolchain, known))),
            None => reasons.push(format!("NVRTC {release} no longer compiles for sm_{capability}")),
        }
    }
    if let Some((toolchain, known)) = through_ptx {
        return set_up(toolchain, target, known);
    }
    // CUDA 13 dropped the GPUs before sm_75.
    let extra = if driver_release == OLDEST_RELEASE || capability < 75 { "cu12" } else { "cu13" };
    Err(Error::Unavailable(format!(
        "kernels for NVIDIA's GPUs need NVRTC, but {}; install it with `pip install 'treadle[{extra}]'`",
        reasons.join(", and ")
    )))
}

fn capabilities(toolchain: &Toolchain) -> Result<Vec<u32>, Error> {
    let mut count = 0;
    // SAFETY: the list is as long as NVRTC asks.
    unsafe {
        call!(toolchain, count_architectures(&mut count))?;
        let mut known = vec![0; count as usize];
        call!(toolchain, architectures(known.as_mut_ptr())).map(|()| known)
    }
}

fn set_up(toolchain: Toolchain, target: &Target, capability: u32) -> Result<Rtc, Error> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the pointers are to locals.
    unsafe { call!(toolchain, version(&mut major, &mut minor)) }?;
    // NVRTC loads this by name, which in the older wheels finds it only if it is loaded already.
    if let Some(file) = &toolchain.file {
        Library::open(&file.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")), 0).ok();
    }

    let (output, prefix) =
        if capability == target.version { (Output::MachineCode, "sm") } else { (Output::Ptx, "compute") };
    let mut options = vec![format!("--gpu-architecture={prefix}_{capability}")];
    // The source says itself where to fuse.
    options.extend(["--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"].map(String::from));
    // These skip declarations that the source never uses, and a second cache beside ours.
    for (since, option) in [((12, 4), "--minimal"), ((12, 9), "--no-cache")] {
        if (major, minor) >= since {
            options.push(option.into());
        }
    }
    let release = format!("NVRTC {major}.{minor} {}", library::release(toolchain.file.as_deref()));
    Ok(Rtc { toolchain, target: Target { version: capability, ..target.clone() }, options, output, release })
}
