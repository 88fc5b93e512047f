//! Fits a function to what is known about a launch.

use treadle_ir::{Ambient, Binary, Function, Inst, LoopBounds, Op, Region, Scalar, Value, Values};

use crate::copies::bypass_copies;
use crate::count_ones::clear_bits;
use crate::ranges::{Answers, Claim, Interval, ValueRanges};
use crate::unroll::unroll;
use crate::{Builder, Copier, Rule, rewrite};

const MOST_ROUNDS: usize = 3;

/// What is true of every work-item that some code will run.
pub struct Specialization<'a> {
    /// Bounds on each integer or boolean of the launch.
    pub inputs: &'a dyn Fn(Ambient, Scalar) -> Interval,
    /// Answers from a tape of the same function.
    pub answers: Answers,
    pub unrolls: bool,
}

pub fn specialize(function: &Function, mut known: Specialization<'_>) -> Function {
    let mut function = rewrite(function, &mut known);
    // Constants and unrolled loops may have made more things provable.
    for _ in 0..MOST_ROUNDS {
        let ranges = ValueRanges::new(&function, known.inputs);
        known.answers = ranges.answers();
        let mut has_learned = false;
        // A window may turn out to have a constant width.
        function.walk(function.body, &mut |inst| {
            has_learned |=
                matches!(function[inst].op, Op::For(_)) && known.answers.holds(inst, Claim::Lossless)
        });
        has_learned |= bypass_copies(&mut function, &ranges);
        function = rewrite(&function, &mut known);
        if !has_learned {
            break;
        }
    }
    function
}

impl Rule for Specialization<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        match copier.source[inst].op {
            Op::For(body) if self.answers.holds(inst, Claim::Lossless) => {
                Some(self.count_from_zero(copier, builder, inst, body))
            }
            Op::Loop(_) if let Some(results) = clear_bits(copier, builder, inst) => Some(results),
            Op::For(_) | Op::Loop(_) if self.unrolls => unroll(copier, builder, self, inst),
            Op::Check(_) if self.answers.holds(inst, Claim::True) => Some(Values::new()),
            _ => self.simplify(copier, builder, inst).map(Value::alone),
        }
    }

    fn bounds(&self, copier: &Copier<'_>, inst: Inst, known: LoopBounds) -> LoopBounds {
        let source = copier.source;
        LoopBounds {
            is_one_pass: known.is_one_pass
                || is_one_pass(source, inst, copier.leavers(source[inst].op.regions()[0])),
            is_short: known.is_short || self.answers.holds(inst, Claim::Short),
            is_blind: known.is_blind
                || source.contains(source[inst].op.regions()[0], &|op| {
                    matches!(op, Op::Index { checked: false, .. })
                }),
            is_rising: known.is_rising || self.answers.holds(inst, Claim::Natural),
            ..known
        }
    }
}

/// Whether `inst` is an innermost loop whose index, or a counter, goes straight into an array.
fn is_one_pass(function: &Function, inst: Inst, leavers: &[Region]) -> bool {
    let body = function[inst].op.regions()[0];
    let (params, next) = (&function[body].params, function[body].exit.values());
    let counts = |&(&param, &next): &(&Value, &Value)| {
        function.addend(next, param).is_some_and(|gain| function.as_int(gain).is_some())
    };
    let mut moving = match function[inst].op {
        Op::For(_) => vec![params[0]],
        _ if leavers == [body] => params.iter().zip(next).filter(counts).map(|(&param, _)| param).collect(),
        _ => return false,
    };
    let scans = |&inst: &Inst| {
        let data = &function[inst];
        let moves = data.args.iter().take(2).any(|arg| moving.contains(arg));
        match data.op {
            Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) if moves => moving.push(data.results[0]),
            Op::Index { .. } | Op::Load | Op::Store => return moves,
            _ => {}
        }
        false
    };
    function[body].insts.iter().any(scans) && !function.has_loop(body)
}

impl Specialization<'_> {
    /// A window that moves with the work-item, or with an outer loop, then has the same trips for all.
    fn count_from_zero(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        inst: Inst,
        body: Region,
    ) -> Values {
        let (source, mut args) = (copier.source, copier.args(builder, inst));
        let start = std::mem::replace(&mut args[0], builder.int(0));
        args[1] = builder.binary(Binary::Sub, args[1], start);
        builder.count(&args, self.bounds(copier, inst, source[body].bounds), |builder, mut params| {
            params[0] = builder.binary(Binary::Add, start, params[0]);
            copier.inline(builder, self, body, &params, &source.types(&source[inst].results))
        })
    }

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
                    let unsigned = ty.scalar.unsigned();
                    let (x, y) = (builder.cast(x, unsigned), builder.cast(y, unsigned));
                    builder.binary(op, x, y)
                }
                _ => return None,
            },
            _ => return None,
        })
    }
}
