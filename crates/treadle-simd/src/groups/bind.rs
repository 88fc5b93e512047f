//! Fits a kernel to one shape of group.

use treadle_ir::{Ambient, Binary, Compare, Function, LocalMemory, Op, Scalar, Value};
use treadle_opt::ranges::Interval;
use treadle_opt::{Builder, Copier, Prepared, Specialization, keep, replace, specialize};

use super::Group;
use super::unstride::{Unstrided, unstride};

/// What a kernel is compiled again for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupShape {
    pub group: Group,
    /// A larger group, which need not divide the launch. A kernel that cannot tell its groups apart may run so.
    pub merged: Option<Group>,
    /// Whether the number of groups fits an `I32` in every dimension.
    pub has_few_groups: bool,
    /// The number and the value of each word of the local arguments.
    pub local_words: Vec<(u32, u64)>,
}

/// A kernel with the numbers of a shape as constants.
pub struct Bound {
    pub kernel: Prepared,
    /// If it needs no groups, only `Id` and `Size` remain. Otherwise `Id` counts groups, and `LocalId` remains.
    pub group: Option<Group>,
    /// A quicker form, for most launches.
    pub unstrided: Option<Unstrided>,
}

/// For a device that runs groups itself. `Id` counts groups, and `LocalId` remains. The group need not
/// divide the launch if it `may_overhang`.
pub fn bind_device_groups(kernel: &Prepared, shape: &GroupShape, may_overhang: bool) -> Prepared {
    let mut kernel = bind_numbers(kernel, shape);
    if may_overhang {
        kernel.entry = guard(&kernel.entry, kernel.rank);
    }
    map(&kernel, |function| count_groups(function, shape.group))
}

fn bind_numbers(kernel: &Prepared, shape: &GroupShape) -> Prepared {
    let local_word =
        |word| shape.local_words.iter().find(|&&(other, _)| other == word).map(|&(_, value)| value);
    let size = |dimension: u8| i128::from(shape.group.sizes[usize::from(dimension)]);
    let most_groups = if shape.has_few_groups { i32::MAX.into() } else { i64::MAX.into() };
    let inputs = &|ambient, scalar| match ambient {
        Ambient::Word(word) => local_word(word).map_or(Interval::of(scalar), Interval::point),
        Ambient::LocalSize(dimension) => Interval::point(size(dimension)),
        Ambient::LocalId(dimension) => Interval::new(0, size(dimension) - 1),
        Ambient::GroupId(_) | Ambient::GroupCount(_) => Interval::new(0, most_groups),
        Ambient::Id(_) | Ambient::Size(_) => Interval::new(0, i64::MAX.into()),
        Ambient::Parameter(_) => Interval::of(scalar),
    };
    // `LocalId` is kept even where it must be zero, so that `flatten` can still cancel it.
    let kept = &|ambient, scalar| match (ambient, inputs(ambient, scalar)) {
        (Ambient::LocalId(_), range) => range.union(Interval::point(1)),
        (_, range) => range,
    };
    let mut kernel = map(kernel, |function| {
        specialize(function, Specialization { inputs: kept, answers: Default::default(), unrolls: false })
    });
    for local in kernel.module.locals.values_mut() {
        if let LocalMemory::Argument { word } = *local {
            *local = LocalMemory::Bytes(local_word(word).unwrap_or_default());
        }
    }
    kernel
}

pub fn bind_groups(kernel: &Prepared, shape: &GroupShape) -> Bound {
    let kernel = bind_numbers(kernel, shape);
    let flat = map(&kernel, |function| flatten(function, shape.group));
    let needs_group =
        |op: Op| op.is_collective() || matches!(op, Op::Local(_) | Op::Ambient(Ambient::GroupId(_)));
    let is_flat = !flat.functions().any(|function| function.contains(function.body, &needs_group));
    let unstrided = shape.merged.filter(|_| is_flat).and_then(|_| unstride(&flat, shape.group));
    let (kernel, group) = match (is_flat, shape.merged) {
        (true, None) => (flat, None),
        (true, Some(merged)) => {
            let guarded = Prepared { entry: guard(&flat.entry, flat.rank), ..flat };
            (map(&guarded, |function| count_groups(function, merged)), Some(merged))
        }
        (false, _) => (map(&kernel, |function| count_groups(function, shape.group)), Some(shape.group)),
    };
    Bound { kernel, group, unstrided }
}

fn map(kernel: &Prepared, change: impl Fn(&Function) -> Function) -> Prepared {
    let mut changed = Prepared { entry: change(&kernel.entry), ..kernel.clone() };
    kernel.called.iter().for_each(|&id| changed.module.functions[id] = change(&kernel.module.functions[id]));
    changed
}

fn substitute(function: &Function, with: impl Fn(&mut Builder, Ambient) -> Option<Value>) -> Function {
    replace(function, |_, builder, inst| match function[inst].op {
        Op::Ambient(ambient) => with(builder, ambient).map(Value::alone),
        _ => None,
    })
}

fn scaled(builder: &mut Builder, op: Binary, ambient: Ambient, group: Group, dimension: u8) -> Value {
    let value = builder.ambient(ambient);
    builder.binary_with(op, value, group.sizes[usize::from(dimension)].into())
}

/// Rewrites `LocalId` so that `GroupId * LocalSize + LocalId` cancels to `Id`.
fn flatten(function: &Function, group: Group) -> Function {
    substitute(function, |builder, ambient| match ambient {
        Ambient::GroupId(dimension) if group.sizes[usize::from(dimension)] == 1 => {
            Some(builder.ambient(Ambient::Id(dimension)))
        }
        Ambient::LocalId(dimension) if group.sizes[usize::from(dimension)] == 1 => {
            Some(builder.number(Scalar::I64, 0))
        }
        Ambient::LocalId(dimension) => {
            let first = scaled(builder, Binary::Mul, Ambient::GroupId(dimension), group, dimension);
            let id = builder.ambient(Ambient::Id(dimension));
            Some(builder.binary(Binary::Sub, id, first))
        }
        Ambient::GroupCount(dimension) => {
            Some(scaled(builder, Binary::FloorDiv, Ambient::Size(dimension), group, dimension))
        }
        _ => None,
    })
}

/// Ends the work-items beyond the launch, which merged groups may have.
fn guard(function: &Function, rank: usize) -> Function {
    let mut builder = Builder::new(function);
    let body = builder.function.body;
    for dimension in 0..rank as u8 {
        let (id, size) = (builder.ambient(Ambient::Id(dimension)), builder.ambient(Ambient::Size(dimension)));
        let is_beyond = builder.compare(Compare::Ge, id, size);
        builder.when(is_beyond, |builder| builder.leave(body, &[]));
    }
    Copier::new(function).inline(&mut builder, &mut keep, function.body, &[], &[]);
    builder.leave(body, &[]);
    builder.finish()
}

fn count_groups(function: &Function, group: Group) -> Function {
    substitute(function, |builder, ambient| match ambient {
        Ambient::Id(dimension) => {
            let first = scaled(builder, Binary::Mul, ambient, group, dimension);
            let local = builder.ambient(Ambient::LocalId(dimension));
            Some(builder.binary(Binary::Add, first, local))
        }
        Ambient::GroupId(dimension) => Some(builder.ambient(Ambient::Id(dimension))),
        Ambient::GroupCount(dimension) => {
            Some(scaled(builder, Binary::FloorDiv, Ambient::Size(dimension), group, dimension))
        }
        _ => None,
    })
}
