//! What the environment asks of the CPU.

use treadle_environment::read;
use treadle_ir::MessageId;
use treadle_llvm::Isa;
use treadle_simd::{Gang, Machine};

use super::allowance::Allowance;
use crate::Error;

const MOST_THREADS: usize = 4096;
/// An output this large would not be found in a cache by whatever reads it next.
const STREAMED_BYTES: u64 = 48 << 20;

/// Read each time that a kernel is built.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) isa: Isa,
    pub(super) forced_width: Option<u32>,
    pub(super) threads: usize,
    pub(super) streamed_bytes: u64,
    /// Set for code that `sanitize` has instrumented, to the first of the messages that are for its judge.
    pub(super) judged_from: Option<MessageId>,
}

impl Settings {
    pub(super) fn from_environment() -> Result<Self, Error> {
        let names: Vec<_> = Isa::ALL.iter().map(|isa| isa.name()).collect();
        let isa = read("TREADLE_ISA", &format!("one of {}", names.join(", ")), |text| {
            Isa::ALL.iter().copied().find(|isa| isa.name() == text)
        })?;
        let forced_width =
            read("TREADLE_GANG_WIDTH", &format!("a power of two up to {}", Gang::WIDEST), |text| {
                text.parse().ok().filter(|&width: &u32| width.is_power_of_two() && width <= Gang::WIDEST)
            })?;
        let streamed_bytes = read("TREADLE_STREAMED_BYTES", "a number of bytes", |text| text.parse().ok())?
            .unwrap_or(STREAMED_BYTES);
        let threads = Allowance::renew(chosen_threads()?).most;
        Ok(Self {
            isa: isa.unwrap_or_else(Isa::native),
            forced_width,
            threads,
            streamed_bytes,
            judged_from: None,
        })
    }

    pub(super) fn machine(self) -> Machine {
        let is_avx512 = self.isa == Isa::Avx512;
        let (registers, least_masked_bytes) = match self.isa {
            Isa::Sse2 => (16, u32::MAX),
            Isa::Avx2 => (16, 4),
            Isa::Avx512 => (32, 1),
            Isa::Neon => (32, u32::MAX),
        };
        Machine {
            register_bytes: self.isa.register_bytes(),
            registers,
            has_gather: is_avx512 || self.isa == Isa::Avx2,
            has_mask_registers: is_avx512,
            has_wide_conversions: is_avx512 || self.isa == Isa::Neon,
            least_masked_bytes,
        }
    }
}

pub(super) fn chosen_threads() -> Result<Option<usize>, Error> {
    let parse = |text: &str| text.parse().ok().filter(|threads| (1..=MOST_THREADS).contains(threads));
    Ok(read("TREADLE_NUM_THREADS", &format!("a number from 1 to {MOST_THREADS}"), parse)?)
}
