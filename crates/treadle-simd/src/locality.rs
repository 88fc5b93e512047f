//! How a kernel moves through memory along loops other than the one that gangs follow.

use treadle_ir::{Function, Region};

use crate::shapes::{Shape, Shapes};

/// What a gather costs, in contiguous accesses.
const GATHER: f64 = 4.0;
/// The guess for the trips of a loop.
const TRIPS: f64 = 16.0;

/// Whether a gang should go down `rows` before moving on along `lanes`. It should if most of what it reads is
/// then the same again, as a column of a matrix product is, or in the same cache line, as in a transpose.
pub(crate) fn reuses_along(function: &Function, shapes: [Shapes; 2]) -> bool {
    let [reused, streamed] = weigh(function, function.body, &shapes);
    reused > 2.0 * streamed
}

fn weigh(function: &Function, region: Region, shapes: &[Shapes; 2]) -> [f64; 2] {
    let mut totals = [0.0; 2];
    for data in function[region].insts.iter().map(|&inst| &function[inst]) {
        let trips = if data.op.is_loop() { TRIPS } else { 1.0 };
        for inner in data.op.regions().into_iter().map(|nested| weigh(function, nested, shapes)) {
            totals = [0, 1].map(|kind| totals[kind] + trips * inner[kind]);
        }
        if data.op.is_access() && !shapes[0].is_uniform(data.args[1]) {
            let is_near = |shapes: &Shapes| {
                matches!(
                    shapes.of(data.args[1]),
                    Shape::Uniform | Shape::Affine { stride: Some(-16..=16), .. }
                )
            };
            totals[usize::from(!is_near(&shapes[1]))] += if is_near(&shapes[0]) { 1.0 } else { GATHER };
        }
    }
    totals
}
