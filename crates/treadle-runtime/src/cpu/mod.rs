//! The CPU: every SIMD lane of every core.
//!
//! A program compiles nothing until it is launched. It then *surveys* the launch, proving what it can
//! about the real arguments, and finds or compiles a *version* of the kernel that relies on those
//! *facts*. The resulting *plan* runs that version on the interior of the launch, where the facts hold,
//! and more careful code on the rest.

mod accumulate;
mod cooperate;
mod execute;
mod facts;
mod heap;
mod job;
mod layout;
mod listener;
mod native;
mod plan;
mod pool;
mod program;
mod routine;
mod settings;
mod survey;
mod threads;
mod tile;
mod usage;
mod version;
mod worker;

use std::sync::Arc;

use treadle_ir::Kernel;

pub use self::heap::{Block, Heap};
pub use self::routine::Routine;
pub use self::threads::{set_thread_count, thread_count, thread_id};
use crate::{Adapter, Device, Error, Limits, Program};

const LIMITS: Limits =
    Limits { group_size: 8192, local_bytes: 1 << 20, private_bytes: 512 << 10, cooperating_groups: 1024 };

pub(crate) struct Cpu;

fn within_limit(count: u64, limit: u64, what: &str) -> Result<(), Error> {
    if count > limit {
        return Err(Error::Limit(format!("the launch needs {count} {what}, and the CPU's limit is {limit}")));
    }
    Ok(())
}

impl Adapter for Cpu {
    fn backend(&self) -> &'static str {
        "cpu"
    }

    fn devices(&'static self) -> Result<Vec<&'static dyn Device>, Error> {
        Ok(vec![self])
    }
}

impl Device for Cpu {
    fn adapter(&self) -> &'static dyn Adapter {
        &Cpu
    }

    fn limits(&self) -> Limits {
        LIMITS
    }

    fn build(&self, kernel: Arc<Kernel>) -> Result<Box<dyn Program>, Error> {
        Ok(Box::new(program::CpuProgram::new(&kernel, settings::Settings::from_environment()?)?))
    }
}
