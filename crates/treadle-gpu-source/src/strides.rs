//! Finds the dimension of a launch along which neighbouring work-items touch neighbouring memory.

use treadle_ir::{Ambient, Binary, Constant, Function, InstData, Op, Value};

use crate::flow::{Analysis, Solution};
use crate::pointers::Space;

/// Work-items this many bytes apart, or fewer, share their memory transactions.
const NEAR: u64 = 16;

/// The strides by which a prepared kernel multiplies the indices of its work-items.
pub struct Strides(Vec<(Dimensions, Stride)>);

/// A bit for each dimension.
type Dimensions = u8;

#[derive(Clone, Copy)]
enum Stride {
    Bytes(i64),
    Word(u32),
}

impl Strides {
    pub fn new(function: &Function) -> Self {
        let (follows, mut strides) = (Solution::new(function, Follows), Vec::new());
        function.walk(function.body, &mut |inst| {
            let data = &function[inst];
            if !data.op.is_access() || Space::of(function, data.args[0]) != Space::Global {
                return;
            }
            for term in terms(function, data.args[1]) {
                let Some((Op::Binary(Binary::Mul), &[x, y])) = function.producer(term) else {
                    strides.push((follows.of(term), Stride::Bytes(1)));
                    continue;
                };
                let bytes = function.as_int(y).map(|bytes| Stride::Bytes(bytes as i64));
                strides.extend(bytes.or(function.as_word(y).map(Stride::Word)).map(|it| (follows.of(x), it)));
            }
        });
        strides.retain(|&(dimensions, _)| dimensions != 0);
        Self(strides)
    }

    /// Among equals, the last dimension wins.
    pub fn contiguous_dimension(&self, sizes: &[i64], words: &[u64]) -> usize {
        let is_near = |stride| match stride {
            Stride::Bytes(bytes) => (1..=NEAR).contains(&bytes.unsigned_abs()),
            Stride::Word(word) => (1..=NEAR).contains(&(words[word as usize] as i64).unsigned_abs()),
        };
        let accesses = |dimension: usize| {
            self.0
                .iter()
                .filter(move |&&(dimensions, stride)| dimensions >> dimension & 1 == 1 && is_near(stride))
        };
        (0..sizes.len()).max_by_key(|&d| (sizes[d] > 1, accesses(d).count())).unwrap_or_default()
    }
}

/// Values whose sum is `sum`.
pub(crate) fn terms(function: &Function, sum: Value) -> Vec<Value> {
    const MOST_SPLITS: usize = 32;
    let (mut terms, mut pending) = (Vec::new(), vec![sum]);
    while let Some(value) = pending.pop() {
        match function.producer(value) {
            Some((Op::Binary(Binary::Add), &[x, y])) if terms.len() + pending.len() < MOST_SPLITS => {
                pending.extend([y, x]);
            }
            _ => terms.push(value),
        }
    }
    terms
}

/// The dimensions along which a value mostly changes by one from each work-item to the next.
struct Follows;

impl Analysis for Follows {
    type Fact = Dimensions;

    fn given(&self, _: Option<Constant>) -> Dimensions {
        0
    }

    fn computed(&self, inst: &InstData, args: &[Dimensions]) -> Dimensions {
        use Binary::*;
        match inst.op {
            Op::Ambient(Ambient::Id(dimension)) => 1 << dimension,
            Op::Binary(Add | Sub | Mod | Min | Max) | Op::Select | Op::Cast | Op::Index { .. } => {
                args.iter().fold(0, |all, one| all | one)
            }
            _ => 0,
        }
    }

    fn union(x: &Dimensions, y: &Dimensions) -> Dimensions {
        x | y
    }
}
