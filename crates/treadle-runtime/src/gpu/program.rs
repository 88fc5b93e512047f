//! A kernel on a device: a planner for each shape of group that it is launched with.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;
use treadle_gpu_source::{Dialect, Strides, Target, prepare, written_words};
use treadle_ir::{Argument, Kernel};
use treadle_opt::{Prepared, spinning_loops};
use treadle_simd::Group;

use super::plan::{Part, Plan, Planner};
use super::shape::{FITTED_ITEMS, Grouping, Room, Shape, axes, choose_group, is_worth_fitting};
use super::version::{Code, Version};
use super::{Gpu, unsupported, within_limit};
use crate::fitting::layout::Layout;
use crate::fitting::tile::Tile;
use crate::handles::lock;
use crate::layers::{Stage, compiling};
use crate::{Caller, Device, Error, Explanation, Launch, Memory, Program, Stream, with_room_to_compile};

/// A CPU's runtime keeps a whole group's private memory on the stack of one thread.
const CPU_GROUP_PRIVATE_BYTES: u64 = 2 << 20;

pub(super) struct GpuProgram {
    pub(super) device: &'static dyn Gpu,
    pub(super) target: Target,
    pub(super) original: Arc<Kernel>,
    /// The first word of each array.
    pub(super) arrays: Vec<u32>,
    kernel: Prepared,
    written: Vec<u32>,
    local_words: Vec<u32>,
    strides: Strides,
    private_bytes: u64,
    /// Whether it can use [`Grouping::Fitted`].
    may_fit: bool,
    /// The most work-items in a group that we choose. It falls if the compiled kernel cannot have so many.
    largest_chosen: AtomicI64,
    /// The one that was used last is first.
    planners: Mutex<Vec<Planner>>,
}

impl GpuProgram {
    pub(super) fn new(
        device: &'static dyn Gpu,
        target: Target,
        original: Arc<Kernel>,
    ) -> Result<Self, Error> {
        let (kernel, limits) =
            (prepare(&original, &target).map_err(unsupported)?, device.properties().limits);
        let private_bytes = kernel.private_bytes();
        within_limit(private_bytes, limits.private_bytes, "bytes of private memory for each work-item")?;
        let (mut arrays, mut local_words) = (Vec::new(), Vec::new());
        for (first, argument) in kernel.argument_words() {
            match argument {
                Argument::Array { .. } => arrays.push(first),
                Argument::Local { .. } => local_words.extend((first..).take(argument.words().count())),
                Argument::Scalar(_) => {}
            }
        }
        let on_stack = if target.is_cpu { CPU_GROUP_PRIVATE_BYTES / private_bytes.max(1) } else { u64::MAX };
        Ok(Self {
            written: written_words(&kernel),
            strides: Strides::new(&kernel.entry),
            largest_chosen: AtomicI64::new(limits.group_size.min(on_stack) as i64),
            may_fit: target.is_cpu
                && target.largest_group.iter().all(|&most| most >= FITTED_ITEMS as u64)
                && spinning_loops(&kernel.entry).is_empty(),
            planners: Mutex::default(),
            device,
            target,
            original,
            arrays,
            kernel,
            local_words,
            private_bytes,
        })
    }

    fn room(&self) -> Room {
        Room {
            items: self.largest_chosen.load(Relaxed),
            largest_group: self.target.largest_group,
            largest_grid: self.target.largest_grid,
            compute_units: self.device.properties().compute_units.max(1).into(),
        }
    }

    fn shape(&self, launch: Launch<'_>) -> Shape {
        let (rank, room) = (self.kernel.rank, self.room());
        let local_words = self.local_words.iter().map(|&word| (word, launch.words[word as usize])).collect();
        if !launch.group.is_empty() {
            let group = Group { sizes: Tile::whole(launch.group).end };
            return Shape { grouping: Grouping::Given, group, axes: axes(rank, rank - 1), local_words };
        }
        let axes = axes(rank, self.strides.contiguous_dimension(launch.sizes, launch.words));
        if self.may_fit && room.items >= FITTED_ITEMS && is_worth_fitting(Tile::whole(launch.sizes)) {
            return Shape { grouping: Grouping::Fitted, group: Group { sizes: [1; 3] }, axes, local_words };
        }
        Shape { grouping: Grouping::Chosen, group: choose_group(launch.sizes, axes, room), axes, local_words }
    }

    fn check_limits(&self, shape: &Shape, words: &[u64]) -> Result<(), Error> {
        let limits = self.device.properties().limits;
        let items = Tile { start: [0; 3], end: shape.group.sizes }.items() as u64;
        within_limit(items, limits.group_size, "work-items in a group")?;
        for (size, most) in shape.on_axes(shape.group.sizes).into_iter().zip(self.target.largest_group) {
            within_limit(size, most, "work-items along one dimension of a group")?;
        }
        if self.target.is_cpu {
            let bytes = items * self.private_bytes;
            within_limit(bytes, CPU_GROUP_PRIVATE_BYTES, "bytes of private memory for each group")?;
        }
        within_limit(
            self.kernel.local_bytes(words),
            limits.local_bytes,
            "bytes of local memory for each group",
        )
    }

    /// The launch must have work-items.
    fn plan(&self, launch: Launch<'_>) -> Result<Plan, Error> {
        let spread;
        let mut launch = launch;
        if let Some(stream) = launch.stream.filter(|_| self.target.dialect == Dialect::OpenCl) {
            spread = self.spread_out(launch.words, stream);
            launch.words = &spread;
        }
        let mut planners = lock(&self.planners);
        if let Some(plan) = planners.first().and_then(|planner| planner.repeated(launch)) {
            return Ok(plan.clone());
        }
        let shape = self.shape(launch);
        let known = planners.iter().position(|planner| planner.shape == shape).unwrap_or(planners.len());
        if known == planners.len() {
            self.check_limits(&shape, launch.words)?;
            planners.push(Planner::new(&self.kernel, shape, self.original.is_general));
        }
        planners[..=known].rotate_right(1);
        Ok(planners[0].plan(launch, self.room()))
    }

    /// Gives each buffer that has no address one of its own, so that overlaps show.
    fn spread_out(&self, words: &[u64], stream: &Stream<'_>) -> SmallVec<[u64; 32]> {
        let mut words = SmallVec::from_slice(words);
        for (&first, buffer) in self.arrays.iter().zip(stream.buffers) {
            if let Some(memory) = buffer.filter(|memory| memory.address == 0) {
                let is_same = |other: &Option<Memory>| other.is_some_and(|it| it.native == memory.native);
                let number = stream.buffers.iter().take_while(|other| !is_same(other)).count();
                words[first as usize] += (1 + number as u64) << 48;
            }
        }
        words
    }

    fn code<'a>(&self, version: &'a Version, caller: &dyn Caller) -> Result<&'a Code, Error> {
        if let Some(code) = version.code.get() {
            return Ok(code);
        }
        let mut compiled = Err(Error::Interrupted);
        let (device, name) = (Device::of(self.device), self.original.name());
        let compile =
            || with_room_to_compile(|| version.compile(self.device, &self.target, &self.original, caller));
        caller.block_on(&mut || {
            compiled = compiling(device.unwrap_or(Device::CPU), name, Stage::Generate, compile)
        });
        let code = compiled?;
        Ok(version.code.get_or_init(|| code))
    }
}

impl Program for GpuProgram {
    unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error> {
        let stream = launch.stream.ok_or_else(|| Error::Internal("a device's launch has no queue".into()))?;
        if launch.sizes.contains(&0) {
            return self.check_limits(&self.shape(launch), launch.words);
        }
        let plan = self.plan(launch)?;
        // All is compiled before anything runs.
        for Part { version, .. } in plan.iter() {
            let (shape, most) = (&version.shape, self.code(version, caller)?.loaded.group_size.max(1));
            let items =
                if shape.grouping == Grouping::Fitted { FITTED_ITEMS } else { shape.group.items() } as u64;
            if items > most && shape.grouping != Grouping::Given {
                self.largest_chosen.fetch_min(most as i64, Relaxed);
                lock(&self.planners).iter_mut().for_each(Planner::forget_last);
                // SAFETY: passed on to our caller.
                return unsafe { self.launch(launch, caller) };
            }
        }
        for part in plan.iter() {
            // SAFETY: our caller vouches for the words and the stream, and the code is made for them.
            unsafe { self.call(part, self.code(&part.version, caller)?, launch, stream)? };
        }
        Ok(())
    }

    fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error> {
        let likely = || Layout::new(&self.kernel, [1; 3]).likely_sizes(launch.words);
        let sizes = if launch.sizes.is_empty() { likely() } else { launch.sizes.to_vec() };
        let sizes: Vec<_> = sizes.into_iter().map(|size| size.max(1)).collect();
        let plan = self.plan(Launch { sizes: &sizes, ..launch })?;
        let version = &plan[0].version;
        let (source, properties) = (version.source(&self.target)?, self.device.properties());
        let (shape, memory) = (&version.shape, &version.facts.memory);
        let is_fitted = shape.grouping == Grouping::Fitted;
        let groups = if is_fitted {
            "groups fitted to the launch".into()
        } else {
            format!("groups of {} work-items", shape.group.items())
        };
        let mut summary = vec![
            format!("device: {} ({})", properties.name, properties.architecture),
            format!("{groups}, with neighbours along dimension {}", shape.axes[0]),
        ];
        let findings = [
            (
                !memory.are_arrays_apart,
                "an array that is written overlaps another, so values are read again after each store",
            ),
            (!memory.has_small_offsets, "an array spans more than 1 GiB, so offsets have 64 bits"),
            (plan.len() > 1, "this holds for the interior; the borders run with more checks"),
            (
                version.form.is_split && !is_fitted,
                "there are more groups than one grid holds, so it takes several",
            ),
        ];
        summary.extend(findings.into_iter().filter(|&(holds, _)| holds).map(|(_, line)| line.into()));
        summary.extend(source.summary);
        Ok(Explanation {
            gang_width: properties.wave_size,
            summary,
            remarks: source.remarks,
            assembly: source.text,
        })
    }

    fn may_write(&self, array: usize) -> bool {
        self.written.contains(&self.arrays[array])
    }
}
