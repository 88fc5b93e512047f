//! A kernel on the CPU.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use treadle_ir::Kernel;
use treadle_llvm::Code;
use treadle_opt::prepare;

use super::execute;
use super::plan::{Fit, Planner, TRIVIAL_WORK};
use super::settings::Settings;
use super::tile::Tile;
use super::version::Origin;
use crate::{Caller, Error, Explanation, Launch, Program};

pub(super) struct CpuProgram {
    origin: Arc<Origin>,
    planner: Mutex<Planner>,
    /// A launch of at most this many work-items needs no plan: it runs `plain`.
    trivial_items: i64,
    plain: OnceLock<Arc<Code>>,
}

impl CpuProgram {
    pub(super) fn new(kernel: &Kernel, settings: Settings) -> Self {
        let origin = Arc::new(Origin { kernel: prepare(kernel, settings.isa.has_fma()), settings });
        let planner = Planner::new(&origin);
        let work = planner.fixed_work().filter(|_| settings.forced_width.is_none());
        let trivial_items = work.map_or(0, |work| (TRIVIAL_WORK / work) as i64);
        Self { origin, planner: Mutex::new(planner), trivial_items, plain: OnceLock::new() }
    }

    fn planner(&self) -> MutexGuard<'_, Planner> {
        self.planner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn plain_code(&self) -> Result<&Code, Error> {
        if let Some(code) = self.plain.get() {
            return Ok(code);
        }
        let code = self.planner().plain_code(&self.origin)?;
        Ok(self.plain.get_or_init(|| code))
    }
}

impl Program for CpuProgram {
    #[expect(unsafe_code, reason = "the words hold raw addresses")]
    unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error> {
        let (whole, isa) = (Tile::whole(launch.sizes), self.origin.settings.isa);
        if !isa.runs_here() {
            return Err(Error::Setting(format!("TREADLE_ISA is {}, which this processor lacks", isa.name())));
        }
        match whole.items() {
            0 => Ok(()),
            items if items <= self.trivial_items => {
                let code = self.plain_code()?;
                // SAFETY: the plain code assumes nothing, and our caller vouches for the words.
                unsafe { execute::run_code(&self.origin, code, whole, launch.words, caller) }
            }
            _ => {
                let plan = self.planner().plan(&self.origin, launch)?;
                // SAFETY: the plan was made for this launch, and our caller vouches for the words.
                unsafe { execute::run_plan(&self.origin, plan, launch.words, caller) }
            }
        }
    }

    fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error> {
        let mut planner = self.planner();
        let sizes = match launch.sizes {
            [] => planner.likely_sizes(launch.words),
            sizes => sizes.iter().map(|&size| size.max(1)).collect(),
        };
        let Fit { version, interior } = planner.fit(&self.origin, Launch { sizes: &sizes, ..launch });
        let (assembly, remarks) = version.describe(&self.origin)?;
        let (gang, settings) = (version.choice.gang, self.origin.settings);
        let mut summary = vec![
            format!("instruction set: {}, on {} threads", settings.isa.name(), settings.threads),
            format!(
                "gang width {} along dimension {}: {}",
                gang.width, gang.dimension, version.choice.reason
            ),
        ];
        if interior != Tile::whole(&sizes) {
            let ranges: Vec<_> =
                (0..sizes.len()).map(|d| format!("{}:{}", interior.start[d], interior.end[d])).collect();
            summary.push(format!(
                "this holds for work-items [{}]; the border runs with more checks",
                ranges.join(", ")
            ));
        }
        if !version.facts.memory.are_arrays_apart {
            summary.push(
                "an array that is written overlaps another, so values are read again after each store".into(),
            );
        }
        Ok(Explanation { gang_width: gang.width, summary, remarks, assembly })
    }
}
