//! The CPU: every SIMD lane of every core.
//!
//! A program compiles nothing until it is launched. It then *surveys* the launch, proving what it can
//! about the real arguments, and finds or compiles a *version* of the kernel that relies on those
//! *facts*. The resulting *plan* runs that version on the interior of the launch, where the facts hold,
//! and more careful code on the rest.

mod accumulate;
mod allowance;
mod cooperate;
mod driver;
mod execute;
mod generate;
mod heap;
mod job;
mod listener;
mod native;
mod offload;
mod plan;
mod pool;
mod program;
mod renewable;
mod routine;
mod sanitize;
mod settings;
mod threads;
mod touches;
mod version;
mod worker;

pub use self::heap::{Block, Heap};
pub use self::routine::Routine;
pub(crate) use self::threads::undisturbed;
pub use self::threads::{set_thread_count, thread_count, thread_id};
use crate::fitting::{facts, layout, survey, tile};
use crate::{Adapter, Driver, Error, Limits};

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

    fn devices(&'static self) -> Result<Vec<&'static dyn Driver>, Error> {
        Ok(vec![self])
    }
}
