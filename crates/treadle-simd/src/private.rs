//! Gives private memory a place. It is laid out as `[element][work-item]` where it can be, so that the
//! lanes of a gang reach the same element with one contiguous access.

use cranelift_entity::SecondaryMap;
use treadle_ir::{Binary, Function, Inst, LocalMemory, Module, Op, Scalar, Value};
use treadle_opt::{Builder, replace};

/// Memory up to this size goes on the stack, where the code generator can keep it in registers.
const LARGEST_ON_STACK: u32 = 8 << 10;

/// The work-items that need their memory at the same time.
#[derive(Clone, Copy)]
pub(crate) struct Owners<'a> {
    pub(crate) count: u32,
    /// Emits the work-item's number among them.
    pub(crate) number: &'a dyn Fn(&mut Builder) -> Value,
    /// Whether the memory must outlast a call of the function.
    pub(crate) spans_calls: bool,
}

/// `None` if there is nothing to place.
pub(crate) fn place_private(
    function: &Function,
    owners: Owners<'_>,
    is_chosen: impl Fn(Inst) -> bool,
    module: &mut Module,
) -> Option<Function> {
    function.contains(function.body, &|op| matches!(op, Op::Private { .. })).then_some(())?;
    let units = units(function);
    let mut placed = SecondaryMap::<Value, Option<u32>>::new();
    Some(replace(function, |copier, builder, inst| {
        let data = &function[inst];
        let own_offset = |builder: &mut Builder, bytes: u32| {
            let number = (owners.number)(builder);
            builder.binary_with(Binary::Mul, number, bytes.into())
        };
        match data.op {
            Op::Private { item_bytes, count } if is_chosen(inst) => {
                let bytes = item_bytes * count;
                let total = u64::from(bytes) * u64::from(owners.count);
                let op = match u32::try_from(total) {
                    Ok(total @ ..=LARGEST_ON_STACK) if !owners.spans_calls => Op::Stack(total),
                    _ => Op::Local(module.locals.push(LocalMemory::Bytes(total))),
                };
                let mut buffer = builder.emit(op, &[], &[Scalar::Ptr.into()])[0];
                placed[data.results[0]] = units[data.results[0]];
                if units[data.results[0]].is_none() {
                    let (address, offset) =
                        (builder.bitcast(buffer, Scalar::I64), own_offset(builder, bytes));
                    let address = builder.binary(Binary::Add, address, offset);
                    buffer = builder.bitcast(address, Scalar::Ptr);
                }
                Some(buffer.alone())
            }
            op if op.is_access() => {
                let unit = placed[data.args[0]]?;
                let mut args = copier.args(builder, inst);
                let (row, column) = (
                    builder.binary_with(Binary::Mul, args[1], owners.count.into()),
                    own_offset(builder, unit),
                );
                args[1] = builder.binary(Binary::Add, row, column);
                Some(builder.emit(op, &args, &function.types(&data.results)))
            }
            _ => None,
        }
    }))
}

/// For each buffer that is only ever accessed, and always in one size, that size.
fn units(function: &Function) -> SecondaryMap<Value, Option<u32>> {
    let (mut units, mut other_uses) = (SecondaryMap::<Value, Option<u32>>::new(), function.use_counts());
    function.walk(function.body, &mut |inst| {
        let data = &function[inst];
        if let Some(ty) = function.accessed(inst) {
            let bytes = ty.scalar.bytes();
            other_uses[data.args[0]] -= u32::from(*units[data.args[0]].get_or_insert(bytes) == bytes);
        }
    });
    other_uses.iter().filter(|&(_, &count)| count > 0).for_each(|(value, _)| units[value] = None);
    units
}
