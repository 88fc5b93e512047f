//! The intrinsics through which work-items see their launch and each other.

use treadle_ir::{Ambient, Atomic, Op, Reach, Scalar, Scope};

use super::arrays::Array;
use super::{Flow, Lowering, Stop, typing};
use crate::compiler::Launch;
use crate::value::{Part, Static, Ty, Value};

impl Lowering<'_, '_> {
    /// The intrinsic `name`, if it is one of these.
    pub(super) fn group_intrinsic(&self, name: &str, arguments: &[Value]) -> Option<Flow> {
        let ir = &self.ir;
        let each_dimension = |ambient: fn(u8) -> Ambient| {
            let dimensions = 0..self.compiler.launch.rank();
            Value::int_tuple(dimensions.map(|it| ir.compute(Op::Ambient(ambient(it)), &[], Scalar::I64)))
        };
        let run = |op| {
            ir.emit(op, &[], &[]);
            Ok(Value::NONE)
        };
        let lanes = |mask| self.convert(mask, &Ty::real(Scalar::U32)).map(|mask| mask.parts[0]);
        let vote = |scope, predicate, mask: Option<_>| {
            let operands = Vec::from_iter([self.truth(predicate)?].into_iter().chain(mask));
            Ok(Value::int(ir.emit(Op::Vote(scope), &operands, &[Scalar::I64])[0]))
        };
        let in_groups = match (name, arguments) {
            ("is_cuda", []) => return Some(Ok(Value::bool(ir.bool(self.compiler.launch == Launch::Cuda)))),
            ("global_ids", []) => return Some(Ok(each_dimension(Ambient::Id))),
            ("global_sizes", []) => return Some(Ok(each_dimension(Ambient::Size))),
            ("fence", []) => return Some(run(Op::Fence(Reach::Device))),
            ("fence_in_group", []) => return Some(run(Op::Fence(Reach::Group))),
            ("fence_in_system", []) => return Some(run(Op::Fence(Reach::System))),
            ("atomic", [operation, place, operands @ ..]) => {
                return Some(self.atomic(operation, place, operands));
            }
            ("work_group", []) => Ok(Static::WorkGroup(self.compiler.launch.rank()).into()),
            ("local_ids", []) => Ok(each_dimension(Ambient::LocalId)),
            ("local_sizes", []) => Ok(each_dimension(Ambient::LocalSize)),
            ("group_ids", []) => Ok(each_dimension(Ambient::GroupId)),
            ("group_counts", []) => Ok(each_dimension(Ambient::GroupCount)),
            ("wait_for_warp", [mask]) => lanes(mask).map(|mask| {
                ir.emit(Op::Barrier(Scope::Warp), &[mask], &[]);
                Value::NONE
            }),
            ("wait_for_group", []) => run(Op::Barrier(Scope::Group)),
            ("wait_for_grid", []) => run(Op::Barrier(Scope::Grid)),
            ("warp_vote", [predicate]) => vote(Scope::Warp, predicate, None),
            ("warp_vote", [predicate, mask]) => {
                lanes(mask).and_then(|mask| vote(Scope::Warp, predicate, Some(mask)))
            }
            ("group_vote", [predicate]) => vote(Scope::Group, predicate, None),
            ("shuffle", [value, place, mask]) => {
                lanes(mask).and_then(|mask| self.shuffle(value, place, mask))
            }
            _ => return None,
        };
        Some(self.require_groups().and(in_groups))
    }

    pub(super) fn require_groups(&self) -> Flow<()> {
        match self.compiler.launch {
            Launch::Range(_) => {
                Err(typing("this needs work-groups, which a launch over a Range lacks; use an NdRange"))
            }
            Launch::Routine => Err(typing("this can be used only in a kernel")),
            Launch::Groups(_) | Launch::Cuda => Ok(()),
        }
    }

    fn shuffle(&self, value: &Value, place: &Value, mask: Part) -> Flow {
        let scalar = value.ty.scalar().ok_or(Stop::Declined)?;
        let operands = [value.parts[0], self.convert(place, &Ty::real(Scalar::I64))?.parts[0], mask];
        Ok(Value::real(scalar, self.ir.emit(Op::Shuffle, &operands, &[scalar])[0]))
    }

    fn atomic(&self, operation: &Value, place: &Value, operands: &[Value]) -> Flow {
        let operation = match operation.as_str().unwrap_or_default() {
            "load" => Atomic::Load,
            "exchange" => Atomic::Exchange,
            "compare_exchange" => Atomic::CompareExchange,
            "add" => Atomic::Add,
            "min" => Atomic::Min,
            "max" => Atomic::Max,
            "and" => Atomic::And,
            "or" => Atomic::Or,
            "xor" => Atomic::Xor,
            "increment" => Atomic::Increment,
            "decrement" => Atomic::Decrement,
            _ => return Err(Stop::Declined),
        };
        let place = Array::of(place)?;
        let scalar = place.ty.element.number().ok_or(Stop::Declined)?.part();
        let mut args = vec![place.buffer, place.offset];
        for operand in operands {
            args.extend(self.convert(operand, &Ty::real(scalar))?.parts);
        }
        Ok(Value::real(scalar, self.ir.emit(Op::Atomic(operation), &args, &[scalar])[0]))
    }
}
