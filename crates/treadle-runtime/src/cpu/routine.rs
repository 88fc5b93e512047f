//! A function that runs once on the calling thread, and its *parts*: the parallel loops that it launches
//! and the rare paths that it calls. Each part is a kernel of its own, compiled when it is first needed.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use treadle_ir::{
    Ambient, Argument, Binary, FuncId, Function, Kernel, NativeId, Op, Scalar, Span, Sweep, SweepId,
};
use treadle_opt::{Builder, prepare_for_host};
use treadle_sanitize::Subject;

use super::execute::Executor;
use super::heap::Heap;
use super::native::{self, Native};
use super::offload::Offload;
use super::sanitize::Sanitized;
use super::settings::Settings;
use super::touches::add_touches;
use super::version::{Origin, Role};
use crate::handles::get_or_make;
use crate::layers::{self, Arguments, Call};
use crate::{Caller, Device, Error, Explanation, Identity, Launch, Mirrors, Program, with_room_to_compile};

type Words = SmallVec<[u64; 64]>;

pub struct Routine {
    main: Executor,
    family: Arc<Family>,
}

/// A part takes the routine's words, which any function may read, and then its own.
pub(super) struct Family {
    identity: Identity,
    kernel: Kernel,
    settings: Settings,
    word_count: usize,
    device: Device,
    /// For another device than the CPU, the module has one more: [`super::touches`].
    touch: Option<NativeId>,
    pub(super) natives: Vec<Native>,
    /// Each with the place that first launched it.
    sweeps: Vec<OnceLock<(Executor, Span)>>,
    offloads: Vec<OnceLock<(Offload, Span)>>,
    /// For each sweep that the `sanitize` layer is to check.
    checked: Vec<Option<OnceLock<Sanitized>>>,
    /// By function.
    rare_paths: Vec<OnceLock<Executor>>,
}

impl Routine {
    /// `kernel` has rank 0. Its parallel loops are for `device`.
    pub fn new(kernel: &Kernel, device: Device) -> Result<Self, Error> {
        device.call(Call::Build { name: kernel.name() }, |_| Self::build(kernel, device))
    }

    pub fn identity(&self) -> Identity {
        self.family.identity
    }

    fn build(kernel: &Kernel, device: Device) -> Result<Self, Error> {
        let module = &kernel.module;
        let find =
            |name: &String| native::find(name).ok_or_else(|| Error::Internal(format!("no native `{name}`")));
        let mut own = kernel.clone();
        let sanitizes = layers::Layers::from_environment()?.sanitize;
        let is_checked = |sweep: &Sweep| sanitizes && Subject::is_loop(&module.functions[sweep.function]);
        let family = Arc::new(Family {
            identity: Identity::program(),
            device,
            touch: (!device.is_host()).then(|| own.module.natives.push("touch".into())),
            kernel: own,
            settings: Settings::from_environment()?,
            word_count: Argument::word_total(&kernel.arguments) as usize,
            natives: module.natives.values().map(find).collect::<Result<_, _>>()?,
            sweeps: module.sweeps.keys().map(|_| OnceLock::new()).collect(),
            offloads: module.sweeps.keys().map(|_| OnceLock::new()).collect(),
            checked: module.sweeps.values().map(|sweep| is_checked(sweep).then(OnceLock::new)).collect(),
            rare_paths: module.functions.keys().map(|_| OnceLock::new()).collect(),
        });
        Ok(Self { main: family.part(kernel.entry, 0, &[], Role::Routine, Span::default())?, family })
    }

    /// Runs the routine, whose last word is the address at which it puts a word for each result. A buffer
    /// among them is that of an
    /// argument, data of the routine, or a block of `heap`.
    ///
    /// # Safety
    /// As for [`crate::Program::launch`]. There must be room for every result. For another device than the
    /// CPU, `heap` must have the mirrors that the words point at.
    #[inline]
    pub unsafe fn call(&self, words: &[u64], heap: &mut Heap, caller: &dyn Caller) -> Result<(), Error> {
        // SAFETY: passed on to our caller.
        unsafe {
            match layers::any() {
                false => self.main.call(words, heap, caller),
                true => self.call_in_layers(words, heap, caller),
            }
        }
    }

    #[cold]
    unsafe fn call_in_layers(
        &self,
        words: &[u64],
        heap: &mut Heap,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let kernel = &self.family.kernel;
        let arguments = Arguments { kinds: &kernel.arguments, words, buffers: &[] };
        let call = Call::Routine { program: self.identity(), name: kernel.name(), arguments };
        // SAFETY: passed on to our caller.
        self.family.device.call(call, |_| unsafe { self.main.call(words, heap, caller) })
    }

    /// Says how a call would run. The parallel loops that have already run are described as they last did.
    pub fn explain(&self, words: &[u64]) -> Result<Explanation, Error> {
        let words = [words, &[0]].concat();
        let mut whole = self.main.explain(Launch { sizes: &[1], group: &[], words: &words, stream: None })?;
        for (sweep, span) in self.family.sweeps.iter().filter_map(OnceLock::get) {
            let Some(part) = sweep.explain_latest(*span)? else { continue };
            whole.gang_width = whole.gang_width.max(part.gang_width);
            whole.remarks.extend(part.remarks);
            whole.assembly += &part.assembly;
        }
        let offloads = self.family.offloads.iter().filter_map(OnceLock::get);
        whole.remarks.extend(offloads.map(|(offload, span)| offload.remark(*span)));
        Ok(whole)
    }
}

impl Family {
    /// Runs a `Launch` with these operands.
    ///
    /// # Safety
    /// `words` must start with those of a running call, whose code has passed the operands.
    pub(super) unsafe fn launch(
        self: &Arc<Self>,
        id: SweepId,
        span: Span,
        words: &[u64],
        operands: &[u64],
        mirrors: Option<&mut Mirrors>,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let sweep = &self.kernel.module.sweeps[id];
        let make = || Ok((self.part(sweep.function, sweep.rank, &sweep.arguments, Role::Sweep, span)?, span));
        let (sizes, mut operands) = operands.split_at(sweep.rank);
        let all: [i64; 3] =
            std::array::from_fn(|axis| sizes.get(axis).map_or(1, |&size| (size as i64).max(0)));
        let sizes = &all[..sweep.rank];
        if sizes.iter().try_fold(1, |items: i64, &size| items.checked_mul(size)).is_none() {
            return Err(Error::Limit("a parallel loop cannot have 2**63 iterations".into()));
        }
        let (shared, mut words) = (self.shared(words), Words::new());
        words.extend_from_slice(shared);
        for argument in &sweep.arguments {
            let (first, skipped) = match argument {
                Argument::Array { .. } => (operands[0].wrapping_add(operands[1]), 2),
                _ => (operands[0], 1),
            };
            let (rest, later) = operands[skipped..].split_at(argument.words().count() - 1);
            words.push(first);
            rest.iter().for_each(|&word| words.push(word));
            operands = later;
        }
        if let Some(mirrors) = mirrors {
            match self.offload(id, span)? {
                // SAFETY: passed on to our caller.
                Offload::Device(built) => return unsafe { mirrors.run(built, sizes, &mut words, caller) },
                Offload::Host { buffers, .. } => {
                    let used =
                        buffers.as_ref().map(|all| Words::from_iter(all.iter().map(|&word| words[word])));
                    mirrors.fetch_whole(used.as_deref(), caller)?;
                }
            }
        }
        let (executor, _) = get_or_make(&self.sweeps[id.as_u32() as usize], make)?;
        let call = Call::Sweep { program: self.identity, name: executor.name(), sizes };
        let launch = Launch { sizes, group: &[], words: &words, stream: None };
        let program: &dyn Program = match &self.checked[id.as_u32() as usize] {
            Some(slot) => get_or_make(slot, || self.sanitized(sweep, span))?,
            None => executor,
        };
        // SAFETY: passed on to our caller.
        Device::CPU.call(call, |_| unsafe { program.launch(launch, caller) })
    }

    fn sanitized(self: &Arc<Self>, sweep: &Sweep, span: Span) -> Result<Sanitized, Error> {
        let kernel = self.caller_of(sweep.function, sweep.rank, &sweep.arguments, span);
        let prepare = |kernel| prepare_for_host(kernel, self.settings.isa.has_fma());
        let family = Arc::downgrade(self);
        let build = move |kernel, settings| {
            let origin = Origin { kernel, group: None, settings, role: Role::Sweep, family: family.clone() };
            Ok(Box::new(Executor::new(origin)) as Box<dyn Program>)
        };
        Sanitized::new(
            Subject::parallel_loop(kernel, sweep.function, prepare),
            self.settings,
            Box::new(build),
        )
    }

    fn offload(&self, id: SweepId, span: Span) -> Result<&Offload, Error> {
        let (sweep, slot) = (&self.kernel.module.sweeps[id], &self.offloads[id.as_u32() as usize]);
        let make =
            || Offload::new(&self.caller_of(sweep.function, sweep.rank, &sweep.arguments, span), self.device);
        Ok(&get_or_make(slot, || Ok((make()?, span)))?.0)
    }

    /// Calls a rare path with the first of `operands`, and puts its results in their place.
    ///
    /// # Safety
    /// As for `launch`.
    pub(super) unsafe fn call(
        self: &Arc<Self>,
        id: FuncId,
        span: Span,
        words: &[u64],
        operands: &mut [u64],
        heap: &mut Heap,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let function = &self.kernel.module.functions[id];
        let make = || {
            let arguments = function.params().iter().map(|&param| Argument::Scalar(function.scalar(param)));
            self.part(id, 0, &Vec::from_iter(arguments), Role::RarePath, span)
        };
        let (shared, mut words) = (self.shared(words), Words::new());
        words.extend_from_slice(shared);
        words.extend_from_slice(&operands[..function.params().len()]);
        words.push(operands.as_mut_ptr().expose_provenance() as u64);
        // SAFETY: passed on to our caller.
        unsafe { get_or_make(&self.rare_paths[id.as_u32() as usize], make)?.call(&words, heap, caller) }
    }

    fn shared<'a>(&self, words: &'a [u64]) -> &'a [u64] {
        &words[..self.word_count]
    }

    fn part(
        self: &Arc<Self>,
        id: FuncId,
        rank: usize,
        arguments: &[Argument],
        role: Role,
        span: Span,
    ) -> Result<Executor, Error> {
        let prepare =
            || prepare_for_host(self.caller_of(id, rank, arguments, span), self.settings.isa.has_fma());
        let mut kernel = with_room_to_compile(|| Ok::<_, Error>(prepare()))?;
        kernel.is_coarse = self.kernel.module.sweeps.values().any(|it| it.function == id && it.is_coarse);
        if let Some(touch) = self.touch.filter(|_| role.runs_once()) {
            add_touches(&mut kernel, touch);
        }
        let family = Arc::downgrade(self);
        Ok(Executor::new(Origin { kernel, group: None, settings: self.settings, role, family }))
    }

    /// What the layers call it.
    fn name_of_part(&self, rank: usize, span: Span) -> String {
        let (routine, module) = (self.kernel.name(), &self.kernel.module);
        match module.sources.get(span.source) {
            Some(source) if rank > 0 && !module.own_sources.contains(span.source) => {
                format!("{routine}, loop at line {}", source.line_number(span.start))
            }
            _ => routine.into(),
        }
    }

    /// A kernel that calls a function. With no dimensions, it takes one more array, for the results.
    fn caller_of(&self, id: FuncId, rank: usize, arguments: &[Argument], span: Span) -> Kernel {
        let callee = &self.kernel.module.functions[id];
        let mut builder = Builder::new(&Function::new(self.name_of_part(rank, span)));
        builder.span = span;
        let mut args = builder.ambients(Ambient::Id, rank);
        let mut numbers = self.word_count as u32..;
        let mut word =
            |builder: &mut Builder, scalar| builder.word(numbers.next().unwrap_or_default(), scalar);
        for &argument in arguments {
            for scalar in argument.words() {
                args.push(word(&mut builder, scalar));
                let has_offset = scalar == Scalar::Ptr && matches!(argument, Argument::Array { .. });
                args.extend(has_offset.then(|| builder.int(0)));
            }
        }
        let results = builder.emit(Op::Call(id), &args, &callee.results);
        let (buffer, mut offset) = (word(&mut builder, Scalar::Ptr), builder.int(0));
        for &result in &results {
            let word = as_word(&mut builder, result);
            builder.store(buffer, offset, word);
            offset = builder.binary_with(Binary::Add, offset, 8);
        }
        builder.leave(builder.function.body, &[]);

        let mut module = self.kernel.module.clone();
        let entry = module.functions.push(builder.finish());
        let room =
            (rank == 0).then_some(Argument::Array { item_bytes: 8 * results.len().max(1) as u32, rank: 0 });
        let arguments = self.kernel.arguments.iter().chain(arguments).copied().chain(room).collect();
        Kernel::new(module, entry, rank, arguments)
    }
}

/// The bits of a value, with zeros above them. A buffer stays one, so that it is seen to escape.
fn as_word(builder: &mut Builder, value: treadle_ir::Value) -> treadle_ir::Value {
    let bits = match builder.ty(value).scalar {
        Scalar::Ptr => return value,
        Scalar::Bool => value,
        scalar => builder.bitcast(value, scalar.unsigned()),
    };
    builder.cast(bits, Scalar::U64)
}
