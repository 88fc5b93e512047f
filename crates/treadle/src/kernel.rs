//! Kernels and their launches.

use std::sync::Arc;

use treadle_front::{Object, Type};
use treadle_jit::{self as jit, Dialect, Dispatcher, Executable, Report, Specialization, catch_panic};
use treadle_runtime::{self as runtime, Deferred, Keep};
use treadle_text::TextHost;

use crate::arguments::Flat;
use crate::error::fault;
use crate::process::Process;
use crate::{Arguments, Device, Error, Queue, Result, Space};

/// A function that runs once for each work-item of a [`Space`]. Threads may share it, and clones share their
/// code.
///
/// ```
/// use treadle::{ErrorKind, Program};
///
/// let source = "import treadle\n@treadle.kernel\ndef clear(item, x):\n    x[item.get_id(0)] = 0";
/// let clear = Program::new("clear.py", source)?.kernel("clear")?;
/// let error = clear.launch(4, (&mut [1, 2, 3],)).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Fault);
/// assert!(error.to_string().contains("clear.py:4"));
/// # Ok::<(), treadle::Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel {
    function: treadle_text::Function,
    dispatcher: Arc<Dispatcher<()>>,
}

type Version = Arc<Specialization<Executable, ()>>;

/// What a launch that does not wait leaves behind, to describe its fault.
struct Origin(Version, jit::Space);

impl Kernel {
    pub(crate) fn new(function: treadle_text::Function, dialect: Dialect) -> Result<Self> {
        let dispatcher = Dispatcher::new(function.name().into(), dialect);
        // The device is not known until a launch, so nothing is compiled yet.
        dispatcher.declare(function.signatures(), |_| Ok(()))?;
        Ok(Self { function, dispatcher: dispatcher.into() })
    }

    /// Runs every work-item, and waits. The work-item itself is not among the `arguments`.
    #[inline]
    pub fn launch(
        &self,
        space: impl TryInto<Space, Error: Into<Error>>,
        arguments: impl Arguments,
    ) -> Result<()> {
        self.start(space.try_into().map_err(Into::into)?, arguments, None)
    }

    /// Says how a launch would run: its SIMD width, and what is slow on each line.
    pub fn explain(
        &self,
        space: impl TryInto<Space, Error: Into<Error>>,
        arguments: impl Arguments,
    ) -> Result<Report> {
        let (Space(space), mut list) = (space.try_into().map_err(Into::into)?, Flat::new());
        list.inner.push_item(&space);
        arguments.push_all(&mut list);
        let device = self.device(&space, &list.inner, None)?;
        Ok(catch_panic(|| self.find(&mut list.inner, device)?.code.explain(&space, &mut list.inner))?)
    }

    #[inline(always)]
    pub(crate) fn start(
        &self,
        Space(space): Space,
        arguments: impl Arguments,
        queue: Option<&Queue>,
    ) -> Result<()> {
        let mut list = Flat::new();
        list.inner.push_item(&space);
        arguments.push_all(&mut list);
        self.run(&space, &mut list, queue.map(|queue| &queue.0))
    }

    fn run(&self, space: &jit::Space, list: &mut Flat, queue: Option<&runtime::Queue>) -> Result<()> {
        let arguments = &mut list.inner;
        let device = self.device(space, arguments, queue.map(runtime::Queue::device))?;
        Ok(catch_panic(|| {
            let version = self.find(arguments, device)?;
            let origin = || Arc::new(Origin(version.clone(), *space)) as Keep;
            #[expect(unsafe_code, reason = "the launch reads and writes the arrays' memory")]
            // SAFETY: the code is for these arguments, which are still lent. Only a launch whose arrays are
            // all a GPU's goes on after this, and its queue keeps their memory.
            unsafe {
                match queue {
                    Some(queue) => version.code.submit(space, arguments, queue, &Process, &origin),
                    None => version.code.launch(space, arguments, None, &Process),
                }
            }
        })?)
    }

    #[inline(always)]
    fn device(
        &self,
        space: &jit::Space,
        arguments: &jit::Arguments,
        required: Option<runtime::Device>,
    ) -> Result<runtime::Device> {
        let (name, is_cuda) = (|| self.function.name(), self.dispatcher.dialect() == Dialect::Cuda);
        if space.is_grid() != is_cuda {
            let wanted = if is_cuda { "a grid" } else { "a range, not a grid" };
            return Err(Error::invalid(format!("kernel `{}` must be launched over {wanted}", name())));
        }
        let [one, other] = match (arguments.device(), required) {
            (Ok(Some(found)), Some(required)) if found != required => [found, required],
            (Ok(found), _) if let Some(device) = found.or(required) => return Ok(device),
            (Ok(_), _) => return Ok(if is_cuda { Device::preferred_gpu() } else { Device::preferred() }?.0),
            (Err(both), _) => both,
        };
        Err(Error::invalid(format!("kernel `{}` cannot run on both {one} and {other}", name())))
    }

    #[inline(always)]
    fn find(
        &self,
        arguments: &mut jit::Arguments,
        device: runtime::Device,
    ) -> std::result::Result<Version, jit::Error> {
        self.dispatcher.fit(arguments, types)?;
        self.dispatcher.table.find(arguments, device).map_or_else(|| self.compile(arguments, device), Ok)
    }

    #[cold]
    fn compile(
        &self,
        arguments: &jit::Arguments,
        device: runtime::Device,
    ) -> std::result::Result<Version, jit::Error> {
        let ((mut host, handle), name) = (TextHost::for_entry(&self.function), self.function.name());
        let code = Executable::compile(
            &mut host,
            handle,
            self.dispatcher.dialect(),
            name,
            types(arguments),
            device,
        )?;
        Ok(self.dispatcher.table.insert(arguments, device, code, ()))
    }
}

pub(crate) fn types(arguments: &jit::Arguments) -> Vec<Type> {
    arguments.types(&|_| -> Object { unreachable!("no argument is a function or a class") })
}

/// Adds the line and the work-item to the fault of a launch that did not wait.
pub(crate) fn locate(Deferred { fault: found, group, origin }: Deferred) -> Error {
    match origin.downcast_ref() {
        Some(Origin(version, space)) => version.code.locate(*found, space, &group).into(),
        None => fault(&found.exception, &found.message),
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Kernel").field(&self.function.name()).finish()
    }
}
