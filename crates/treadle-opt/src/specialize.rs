//! Fits a function to what is known about a launch.

use treadle_ir::{Ambient, Binary, Function, Inst, Op, Region, Scalar, Value, Values};

use crate::ranges::{Answers, Claim, Interval, Tape};
use crate::{Builder, Copier, Rule, constant_trips, rewrite};

/// A loop is unrolled if it has at most this many trips...
const MOST_UNROLLED_TRIPS: i128 = 16;
/// ...and at most this many instructions come of it.
const LARGEST_UNROLLED: usize = 400;

/// What is true of every work-item that some code will run.
pub struct Specialization<'a> {
    /// Bounds on each integer or boolean of the launch.
    pub inputs: &'a dyn Fn(Ambient, Scalar) -> Interval,
    /// Answers from a tape of the same function.
    pub answers: Answers,
    pub unrolls: bool,
}

pub fn specialize(function: &Function, mut known: Specialization<'_>) -> Function {
    let function = rewrite(function, &mut known);
    // Constants and unrolled loops may have made more things provable.
    let tape = Tape::new(&function);
    let ranges = tape.ranges(known.inputs);
    known.answers = tape.questions.iter().filter(|question| ranges.proves(question)).collect();
    rewrite(&function, &mut known)
}

impl Rule for Specialization<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        match copier.source[inst].op {
            Op::For(body) => self.unroll(copier, builder, inst, body),
            _ => self.simplify(copier, builder, inst).map(|value| [value][..].into()),
        }
    }

    fn is_short(&self, inst: Inst) -> bool {
        self.answers.holds(inst, Claim::Short)
    }
}

impl Specialization<'_> {
    fn simplify(&self, copier: &Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Value> {
        let data = &copier.source[inst];
        let ty = copier.source.ty(*data.results.first()?);
        let holds = |claim| self.answers.holds(inst, claim);
        let args = copier.args(builder, inst);
        Some(match (data.op, &args[..]) {
            (Op::Ambient(ambient), _) if ty.scalar.is_int() => {
                builder.number(ty, (self.inputs)(ambient, ty.scalar).as_point()?)
            }
            (Op::Compare(_), _) if holds(Claim::True) || holds(Claim::False) => {
                builder.number(ty, holds(Claim::True).into())
            }
            (Op::Cast, _) if holds(Claim::Lossless) => {
                let original = copier.value(builder, copier.source.producer(data.args[0])?.1[0]);
                builder.cast(original, ty.scalar)
            }
            (Op::Index { checked, .. }, &[index, _])
                if holds(Claim::Natural) && (!checked || holds(Claim::Below)) =>
            {
                index
            }
            (Op::Binary(op), &[x, y]) => match (op, holds(Claim::Below), holds(Claim::Above)) {
                (Binary::Min | Binary::Mod, true, _) | (Binary::Max, _, true) => x,
                (Binary::Max, true, _) | (Binary::Min, _, true) => y,
                (Binary::Mod, _, true) => builder.binary(Binary::Sub, x, y),
                (Binary::FloorDiv, below, above) if below || above => builder.number(ty, above.into()),
                (Binary::FloorDiv | Binary::Mod, ..) if holds(Claim::Natural) => {
                    let unsigned = Scalar::int(ty.scalar.bits(), false);
                    let (x, y) = (builder.cast(x, unsigned), builder.cast(y, unsigned));
                    builder.binary(op, x, y)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn unroll(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        inst: Inst,
        body: Region,
    ) -> Option<Values> {
        let args = copier.args(builder, inst);
        let trips = constant_trips(&builder.function, &args)?;
        let is_small = || trips as usize * unrolled_size(copier.source, body) <= LARGEST_UNROLLED;
        if trips > 1 && !(self.unrolls && trips <= MOST_UNROLLED_TRIPS && is_small()) {
            return None;
        }
        let types = builder.function.types(&args[3..]);
        let (mut index, mut carried) = (args[0], Values::from(&args[3..]));
        for _ in 0..trips {
            carried.insert(0, index);
            carried = copier.inline(builder, self, body, &carried, &types);
            index = builder.binary(Binary::Add, index, args[2]);
        }
        Some(carried)
    }
}

/// The size of a region if the loops in it are unrolled too. One that cannot be makes it too large.
fn unrolled_size(function: &Function, region: Region) -> usize {
    let size = |&inst: &Inst| {
        let data = &function[inst];
        let copies = match data.op {
            Op::For(_) => constant_trips(function, &data.args).unwrap_or(4).min(1 << 16) as usize,
            Op::Loop(_) | Op::Call(_) => return LARGEST_UNROLLED,
            _ => 1,
        };
        1 + copies
            * data.op.regions().into_iter().map(|nested| unrolled_size(function, nested)).sum::<usize>()
    };
    function[region].insts.iter().map(size).sum::<usize>().min(LARGEST_UNROLLED + 1)
}
