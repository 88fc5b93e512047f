//! The kernel that makes the copies which a vendor's calls cannot.

use std::sync::Arc;

use treadle_ir::{Ambient, Argument, Binary, Function, Kernel, Module, Scalar};
use treadle_opt::Builder;

use super::movement::{Axis, Movement, for_each_point};
use super::{BuiltKernel, Device, Queue, Storage, View, Work, get_or_make};
use crate::{Caller, Error};

const RANK: usize = 3;
const WORDS_PER_ARRAY: usize = 1 + 2 * RANK;
const UNITS: [Scalar; 4] = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64];

impl Device {
    /// Fails, saying what to install, if the device has no compiler for kernels.
    pub fn require_compiler(self) -> Result<(), Error> {
        self.mover(0).map(drop)
    }

    fn mover(self, unit: usize) -> Result<&'static BuiltKernel, Error> {
        get_or_make(&self.0.movers[unit], || BuiltKernel::build(self, Arc::new(kernel(UNITS[unit]))))
    }
}

impl Queue {
    /// Both views are on this queue's device, and do not overlap.
    pub(super) fn move_with_kernel(
        &self,
        to: &View,
        from: &View,
        movement: Movement,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let Movement { run_bytes, mut axes, .. } = movement;
        let starts = [
            to.address().wrapping_add_signed(movement.to),
            from.address().wrapping_add_signed(movement.from),
        ];
        let bits =
            axes.iter().fold(starts[0] | starts[1] | run_bytes, |bits, it| bits | (it.to | it.from) as u64);
        let unit = (bits.trailing_zeros() as usize).min(UNITS.len() - 1);
        axes.push(Axis { extent: run_bytes >> unit, to: 1 << unit, from: 1 << unit });
        axes.retain(|axis| axis.extent > 1);

        // The longest axes are the launch's, and there is a launch for each point of the others.
        let mut outer = Vec::new();
        while axes.len() > RANK {
            let shortest = (0..axes.len()).min_by_key(|&index| axes[index].extent).unwrap_or_default();
            outer.push(axes.remove(shortest));
        }
        axes.insert_many(0, std::iter::repeat_n(Axis::POINT, RANK - axes.len()));
        let sizes: Vec<_> = axes.iter().map(|axis| axis.extent as i64).collect();
        let array = |start: u64, stride: fn(&Axis) -> i64| {
            let rest = sizes.iter().copied().chain(axes.iter().map(stride));
            std::iter::once(start).chain(rest.map(i64::cast_unsigned))
        };

        let arrays =
            [to, from].map(|view| Storage::Buffer { buffer: view.buffer().clone(), is_writable: true });
        let (mover, mut outcome) = (self.device().mover(unit)?, Ok(()));
        for_each_point(&outer, 0, 0, &mut |to, from| {
            if outcome.is_ok() {
                let to = array(starts[0].wrapping_add_signed(to), |axis| axis.to);
                let from = array(starts[1].wrapping_add_signed(from), |axis| axis.from);
                let words = &mut Vec::from_iter(to.chain(from));
                let work = Work { sizes: &sizes, group: &[], words, arrays: &arrays };
                #[expect(unsafe_code, reason = "the words hold raw addresses")]
                // SAFETY: each work-item moves a part of one element of the two views.
                let launched = unsafe { self.submit(mover, work, caller, &|| Arc::new(())) };
                outcome = launched;
            }
        });
        outcome
    }
}

/// `to[i, j, k] = from[i, j, k]`.
fn kernel(unit: Scalar) -> Kernel {
    let mut builder = Builder::new(&Function::new("strided_copy"));
    let [to, from] = [0, WORDS_PER_ARRAY as u32].map(|first| {
        let buffer = builder.word(first, Scalar::Ptr);
        let mut offset = builder.int(0);
        for axis in 0..RANK as u32 {
            let id = builder.ambient(Ambient::Id(axis as u8));
            let stride = builder.ambient(Ambient::Word(first + 1 + RANK as u32 + axis));
            let distance = builder.binary(Binary::Mul, id, stride);
            offset = builder.binary(Binary::Add, offset, distance);
        }
        (buffer, offset)
    });
    let value = builder.load(from.0, from.1, unit);
    builder.store(to.0, to.1, value);
    builder.leave(builder.function.body, &[]);
    let mut module = Module::default();
    let entry = module.functions.push(builder.finish());
    let array = Argument::Array { item_bytes: unit.bytes(), rank: RANK as u32 };
    Kernel::new(module, entry, RANK, vec![array; 2])
}
