//! Loads of adjacent elements at an address of each lane's own, such as `a[k]` and `a[k + 1]`. Each lane reads them
//! all at once, and the gang transposes what it has read.

use cranelift_entity::SecondaryMap;
use treadle_ir::{Binary, Function, Inst, Op, Scalar, Value, Values};
use treadle_opt::{Builder, displaced};

use super::Widener;
use super::fields::is_shuffled;
use super::lanes::{Affine, extract};
use crate::Context;
use crate::shapes::{Shape, Shapes};

/// Each load is compared with no more than this many earlier ones.
const MOST_OPEN: usize = 64;

/// For the first of such loads, all of them in the order of their addresses.
pub(crate) type Neighbours = Vec<Inst>;

struct Load {
    inst: Inst,
    /// The buffer, the terms of the offset that are not constant, and the type.
    row: (Value, [Option<Value>; 2], Scalar),
    displacement: i64,
}

pub(crate) fn find(
    function: &Function,
    shapes: &Shapes,
    context: Context<'_>,
) -> SecondaryMap<Inst, Neighbours> {
    let mut found = SecondaryMap::new();
    function.walk_regions(function.body, &mut |region| {
        let mut open: Vec<Load> = Vec::new();
        for &inst in function[region].insts.iter().filter(|&&inst| !function[inst].op.is_pure()) {
            let data = &function[inst];
            // A load is made early, so nothing in between may change what it reads, or keep it from happening.
            let ends = |load: &mut Load| match data.op {
                Op::Load => false,
                Op::Store => !context.are_apart(function, [load.row.0, data.args[0]]),
                _ => true,
            };
            let ended = Vec::from_iter(open.extract_if(.., ends));
            group(ended, &mut found);
            if open.len() == MOST_OPEN {
                group(std::mem::take(&mut open), &mut found);
            }
            open.extend(Load::of(function, shapes, inst));
        }
        group(open, &mut found);
    });
    found
}

impl Load {
    fn of(function: &Function, shapes: &Shapes, inst: Inst) -> Option<Self> {
        let data = &function[inst];
        (data.op == Op::Load && shapes.is_uniform(data.args[0])).then_some(())?;
        let (offset, scalar) = (data.args[1], function.scalar(data.results[0]));
        let (terms, displacement) = match shapes.of(offset) {
            Shape::Varying => {
                let split = shapes.split_sum(function, offset);
                let (shared, first) = match split {
                    Some((_, shared)) if let Some(at) = function.as_int(shared) => (None, at as i64),
                    Some((_, shared)) => (Some(displaced(function, shared).0), displaced(function, shared).1),
                    None => (None, 0),
                };
                let (own, second) = displaced(function, uncast(function, split.map_or(offset, |it| it.0)));
                ([Some(own), shared], first.wrapping_add(second))
            }
            Shape::Affine { stride, exact: true } if is_far(stride, scalar) => {
                let (root, displacement) = displaced(function, offset);
                ([Some(root), None], displacement)
            }
            _ => return None,
        };
        (scalar != Scalar::Ptr).then_some(Self { inst, row: (data.args[0], terms, scalar), displacement })
    }
}

/// Whether lanes this many bytes apart each need a load of their own.
pub(super) fn is_far(stride: Option<i64>, scalar: Scalar) -> bool {
    let bytes = i64::from(scalar.bytes());
    stride.is_none_or(|stride| stride != bytes && !is_shuffled(stride, bytes))
}

/// The most that a lane reads at once: shuffles are cheap only within 16 bytes of a register.
pub(super) fn block_elements(scalar: Scalar) -> usize {
    (16 / scalar.bytes() as usize).min(4)
}

/// An offset that was narrowed is far from wrapping.
fn uncast(function: &Function, offset: Value) -> Value {
    match function.producer(offset) {
        Some((Op::Cast, &[narrow])) if function.scalar(narrow) == Scalar::I32 => narrow,
        _ => offset,
    }
}

/// `loads` are in the order of the code.
fn group(loads: Vec<Load>, found: &mut SecondaryMap<Inst, Neighbours>) {
    let mut loads = Vec::from_iter(loads.into_iter().enumerate());
    loads.sort_by_key(|(_, Load { row: (buffer, terms, _), displacement, .. })| {
        (*buffer, *terms, *displacement)
    });
    let bytes = |load: &Load| i64::from(load.row.2.bytes());
    let follows = |(_, x): &(usize, Load), (_, y): &(usize, Load)| {
        x.row == y.row && y.displacement.wrapping_sub(x.displacement) == bytes(x)
    };
    for mut run in loads.chunk_by(follows) {
        while run.len() > 1 {
            let most = run.len().min(block_elements(run[0].1.row.2));
            let block = run.split_off(..1 << most.ilog2()).unwrap_or_default();
            if let Some((_, first)) = block.iter().min_by_key(|(position, _)| position) {
                found[first.inst] = block.iter().map(|(_, load)| load.inst).collect();
            }
        }
    }
}

impl Widener<'_> {
    /// The vector of a load, if that is read together with others.
    pub(super) fn with_neighbours(&mut self, builder: &mut Builder, inst: Inst) -> Option<Value> {
        let source = self.source;
        let (data, result) = (&source[inst], source[inst].results[0]);
        if let Some(read) = self.read_early[inst].take() {
            return Some(read);
        }
        let before = self.neighbours[inst].iter().position(|&other| other == inst)?;
        let (all, scalar) = (self.neighbours[inst].clone(), source.scalar(result));
        let (buffer, back) = (self.base(builder, data.args[0]), before as i128 * i128::from(scalar.bytes()));
        let lanes = (0..self.gang.width).map(|lane| builder.int(lane.into())).collect::<Values>();
        let offsets: Values = if self.shapes.is_varying(data.args[1]) {
            let (shared, offsets) = self.offsets(builder, data.args[0], data.args[1]);
            let shared = builder.binary_with(Binary::Sub, shared, back);
            let offsets = self.readable(builder, buffer, shared, offsets);
            let in_lane = |&lane: &Value| {
                let offset = extract(builder, offsets, lane);
                let offset = builder.cast(offset, Scalar::I64);
                builder.binary(Binary::Add, offset, shared)
            };
            lanes.iter().map(in_lane).collect()
        } else {
            self.is_unmasked(builder).then_some(())?;
            let offset = self.affine(builder, data.args[1]);
            let offset = Affine { base: builder.binary_with(Binary::Sub, offset.base, back), ..offset };
            lanes.iter().map(|&lane| offset.at(builder, lane)).collect()
        };
        let count = all.len() as u32;
        self.remark(builder, &format!("gather: each lane reads {count} elements at its own address"));
        let blocks: Values =
            offsets.iter().map(|&at| builder.load(buffer, at, scalar.lanes(count))).collect();
        let transposed = builder.compute(Op::Interleave, &blocks, scalar.lanes(count * self.gang.width));
        for (first, &load) in (0..).step_by(self.gang.width as usize).zip(&all) {
            let vector = builder.compute(Op::Pick { first, step: 1 }, &[transposed], self.wide(scalar));
            self.read_early[load] = Some(vector);
        }
        self.read_early[inst].take()
    }
}
