//! Finds accesses to the fields of one small record, such as `p[i, 0]`, `p[i, 1]` and `p[i, 2]`. A gang
//! reads them all from one block, and writes them all with one store.

use cranelift_entity::SecondaryMap;
use treadle_ir::{Function, Inst, Op, Value};

use treadle_opt::displaced;

use crate::Context;
use crate::shapes::{Shape, Shapes};

#[derive(Clone, Default)]
pub(super) enum Fields {
    #[default]
    Alone,
    /// A load. Others read up to this many elements before it and after it.
    Read { before: i64, after: i64 },
    /// A store that a later one makes for it.
    Deferred,
    /// The last of the stores that fill a record: their values in order, and the offset of the first.
    Written { values: Vec<Value>, offset: Value },
}

/// Whether elements this many bytes apart are best moved as one block and shuffled.
pub(crate) fn is_shuffled(stride: i64, bytes: i64) -> bool {
    stride % bytes == 0 && matches!(stride / bytes, -1 | 2..=4)
}

struct Field {
    inst: Inst,
    /// The buffer, the root of the offset, the size of an element, and the stride.
    record: (Value, Value, i64, i64),
    displacement: i64,
}

pub(super) fn find(function: &Function, shapes: &Shapes, context: Context<'_>) -> SecondaryMap<Inst, Fields> {
    let mut found = SecondaryMap::new();
    let field = |inst: Inst| {
        let data = &function[inst];
        let bytes = function.accessed(inst)?.scalar.bytes().into();
        let Shape::Affine { stride: Some(stride @ 1..), exact: true } = shapes.of(data.args[1]) else {
            return None;
        };
        let (root, displacement) = displaced(function, data.args[1]);
        let record = (data.args[0], root, bytes, stride);
        (is_shuffled(stride, bytes) && shapes.is_uniform(data.args[0])).then_some(Field {
            inst,
            record,
            displacement,
        })
    };
    function.walk_regions(function.body, &mut |region| {
        // Whatever starts one of these runs does all of it.
        for run in function[region]
            .insts
            .split(|&inst| !function[inst].op.is_pure() && !matches!(function[inst].op, Op::Load | Op::Store))
        {
            let loads: Vec<_> = run
                .iter()
                .filter(|&&inst| function[inst].op == Op::Load)
                .filter_map(|&inst| field(inst))
                .collect();
            for Field { inst, record: record @ (_, _, bytes, stride), displacement } in &loads {
                let is_sibling = |other: &&Field| {
                    let is_same_record =
                        other.displacement.div_euclid(*stride) == displacement.div_euclid(*stride);
                    other.record == *record
                        && is_same_record
                        && (other.displacement - displacement) % bytes == 0
                };
                let distances =
                    loads.iter().filter(is_sibling).map(|other| (other.displacement - displacement) / bytes);
                found[*inst] = Fields::Read {
                    before: -distances.clone().min().unwrap_or(0),
                    after: distances.max().unwrap_or(0),
                };
            }
            let mut pending: Vec<Field> = Vec::new();
            for &inst in run.iter().filter(|&&inst| !function[inst].op.is_pure()) {
                let (this, buffer) = (field(inst), function[inst].args[0]);
                // A store cannot wait past an access that might touch what it wrote.
                pending.retain(|earlier| match &this {
                    Some(this) if this.record == earlier.record => {
                        (this.displacement - earlier.displacement).abs() >= this.record.2
                    }
                    _ => context.are_apart(function, [buffer, earlier.record.0]),
                });
                if let Some(this) = this.filter(|_| function[inst].op == Op::Store) {
                    pending.push(this);
                    complete(function, &mut pending, &mut found);
                }
            }
        }
    });
    found
}

/// Records the stores that the last of `pending` makes a whole record of, if it does.
fn complete(function: &Function, pending: &mut Vec<Field>, found: &mut SecondaryMap<Inst, Fields>) {
    let Some(&Field { inst: last, record: record @ (_, _, bytes, stride), .. }) = pending.last() else {
        return;
    };
    let mut fields: Vec<_> = pending.iter().filter(|field| field.record == record).collect();
    fields.sort_by_key(|field| field.displacement);
    let value = |field: &Field| function[field.inst].args[2];
    let follows = |pair: &[&Field]| {
        pair[1].displacement == pair[0].displacement + bytes
            && function.ty(value(pair[0])) == function.ty(value(pair[1]))
    };
    if fields.len() as i64 * bytes == stride && fields.windows(2).all(follows) {
        fields.iter().for_each(|field| found[field.inst] = Fields::Deferred);
        found[last] = Fields::Written {
            values: fields.iter().map(|field| value(field)).collect(),
            offset: function[fields[0].inst].args[1],
        };
        pending.retain(|field| field.record != record);
    }
}
