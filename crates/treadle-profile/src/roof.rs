//! Measures how fast a device can move bytes and do arithmetic.

use std::sync::Arc;
use std::time::Instant;

use treadle_front::{ArrayType, Layout, Number};
use treadle_ir::Scalar;
use treadle_jit::{Arguments, Error, Executable, Placement, Range, Space};
use treadle_runtime::{Caller, Device, MemoryKind, Shape, View};

use crate::probes;

/// Arithmetic grows until it takes this many seconds: far more than a launch, and often too few for another
/// process to cut in.
const LONG_ENOUGH: f64 = 0.001;
/// A stream stops growing at this many, on a device so slow that its caches hardly matter.
const TOO_LONG: f64 = 0.1;
const GROWTH: usize = 4;
/// The best run in this many seconds is taken.
const PATIENCE: f64 = 0.15;
/// In a trip of `multiply_add`.
const FLOPS: usize = 12;

/// Each is per second.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Roof {
    pub bytes: f64,
    pub float32: f64,
    pub float64: Option<f64>,
}

impl Roof {
    pub(crate) fn measure(device: Device, caller: &dyn Caller) -> Result<Self, Error> {
        let bench = Bench { device, caller };
        let float64 = device.properties().has_float64.then(|| bench.peak(Scalar::F64, 0.5f64.to_bits()));
        Ok(Self {
            float64: float64.transpose()?,
            float32: bench.peak(Scalar::F32, 0.5f32.to_bits().into())?,
            bytes: bench.bandwidth()?,
        })
    }
}

struct Bench<'a> {
    device: Device,
    caller: &'a dyn Caller,
}

impl Bench<'_> {
    fn bandwidth(&self) -> Result<f64, Error> {
        let properties = self.device.properties();
        // Caches grow with the number of cores, and the two arrays must be far larger.
        let bytes = (u64::from(properties.compute_units) << 23).clamp(128 << 20, 1 << 30);
        let room = self.device.free_bytes()?.unwrap_or(properties.memory_bytes) / 8;
        let most = bytes.min(room).min(properties.largest_allocation) as usize / size_of::<f32>();
        let launch = |items| {
            let mut launch = self.over_zeros(2, Scalar::F32, items)?;
            launch.arguments.push_real(Scalar::F32, 0.5f32.to_bits().into());
            Ok(launch)
        };
        let (items, seconds) = self.grow("stream", most >> 12..=most, TOO_LONG, launch)?;
        Ok((4 * items * size_of::<f32>()) as f64 / seconds)
    }

    /// `half` has the bits of 0.5, with which the chains settle at 1 and so never become subnormal.
    fn peak(&self, scalar: Scalar, half: u64) -> Result<f64, Error> {
        let items = self.device.properties().compute_units.max(1) as usize * 8192;
        let launch = |trips| {
            let mut launch = self.over_zeros(1, scalar, items)?;
            launch.arguments.push_real(Scalar::I64, trips as u64);
            launch.arguments.push_real(scalar, half);
            Ok(launch)
        };
        let (trips, seconds) = self.grow("multiply_add", 256..=1 << 20, LONG_ENOUGH, launch)?;
        Ok((FLOPS * trips * items) as f64 / seconds)
    }

    /// The first size that takes `enough` seconds, or else the last, and its best time.
    fn grow(
        &self,
        probe: &str,
        sizes: std::ops::RangeInclusive<usize>,
        enough: f64,
        prepare: impl Fn(usize) -> Result<Launch, Error>,
    ) -> Result<(usize, f64), Error> {
        let (mut size, largest) = ((*sizes.start()).max(1), *sizes.end());
        let mut launch = prepare(size)?;
        let code = probes::compile(probe, &launch.arguments, self.device)?;
        while size * GROWTH <= largest && self.best(&code, &launch, 0.0)? < enough {
            size *= GROWTH;
            launch = prepare(size)?;
        }
        Ok((size, self.best(&code, &launch, PATIENCE)?))
    }

    /// The first run may compile, and so is left out.
    fn best(&self, code: &Executable, launch: &Launch, patience: f64) -> Result<f64, Error> {
        self.time(code, launch)?;
        let (start, mut best) = (Instant::now(), self.time(code, launch)?);
        while start.elapsed().as_secs_f64() < patience {
            best = best.min(self.time(code, launch)?);
        }
        Ok(best)
    }

    fn time(&self, code: &Executable, launch: &Launch) -> Result<f64, Error> {
        let (mut arguments, queue) = (launch.arguments.clone(), self.device.current_queue()?);
        let start = queue.record()?;
        #[expect(unsafe_code, reason = "the arguments hold raw addresses")]
        // SAFETY: the code was compiled for arguments of these types, and `launch` holds their arrays.
        unsafe {
            code.submit(&launch.space, &mut arguments, &queue, self.caller, &|| Arc::new(()))?;
        }
        Ok(start.seconds_until(&queue.record()?, self.caller)?)
    }

    /// A launch whose first arguments are arrays with an element for each work-item.
    fn over_zeros(&self, count: usize, scalar: Scalar, items: usize) -> Result<Launch, Error> {
        let (device, number) = (self.device, Number::Real(scalar));
        let shape = Shape::dense(number.bytes() as usize, &[items], 0..1)?;
        let ty = ArrayType { element: number.into(), rank: 1, layout: Layout::C, writable: true };
        let (space, mut arguments) = (Range::new(&[items as i64])?.into(), Arguments::default());
        arguments.push_item(&space);
        let push = |_| {
            let view = View::allocate(device, MemoryKind::Device, shape.clone(), self.caller)?;
            device.current_queue()?.fill(&view, &vec![0; shape.item_bytes()], self.caller)?;
            let placement = Some(Placement { device, buffer: view.buffer() });
            arguments.push_array(ty, view.address() as usize, shape.extents(), shape.strides(), placement);
            Ok(view)
        };
        let arrays = (0..count).map(push).collect::<Result<_, Error>>()?;
        Ok(Launch { space, arguments, _arrays: arrays })
    }
}

struct Launch {
    space: Space,
    arguments: Arguments,
    _arrays: Vec<View>,
}
