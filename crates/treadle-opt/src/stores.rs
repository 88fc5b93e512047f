//! Makes one store of `if c: out[i] = x` and `else: out[i] = y`, so that SIMD code needs no mask for it.

use cranelift_entity::EntityRef;
use treadle_ir::{Exit, Op, Region, Type, Value, Values};

use crate::Builder;

/// Addresses are compared this many operations deep.
const DEPTH: u32 = 8;

impl Builder {
    /// As `branch`, if both arms end by storing to one place.
    pub(crate) fn merge_stores(
        &mut self,
        condition: Value,
        arms: [Region; 2],
        types: &[Type],
        first_inner: usize,
    ) -> Option<Values> {
        let final_store = |arm: Region| {
            let last = &self.function[*self.function[arm].insts.last()?];
            (last.op == Op::Store && self.leavers[arm] == [arm]).then(|| last.args.clone())
        };
        let stores = [final_store(arms[0])?, final_store(arms[1])?];
        let ty = self.ty(stores[0][2]);
        let is_same_place =
            (0..2).all(|position| self.are_alike(stores[0][position], stores[1][position], DEPTH));
        if !is_same_place || ty != self.ty(stores[1][2]) {
            return None;
        }
        for (arm, store) in arms.into_iter().zip(&stores) {
            self.function[arm].insts.pop();
            if let Exit::Leave(_, values) = &mut self.function[arm].exit {
                values.push(store[2]);
            }
        }
        let mut results = self.branch(condition, arms, &[types, &[ty]].concat(), first_inner);
        let [buffer, offset] = [0, 1].map(|position| self.compute_again(stores[0][position], first_inner));
        self.store(buffer, offset, results.pop()?);
        Some(results)
    }

    /// Whether values of two different arms are the same arithmetic on the same outer values.
    fn are_alike(&self, x: Value, y: Value, depth: u32) -> bool {
        x == y
            || (self.function.producer(x).zip(self.function.producer(y))).is_some_and(
                |((op, xs), (other, ys))| {
                    let is_same = depth > 0 && op == other && op.is_pure() && self.ty(x) == self.ty(y);
                    is_same && xs.iter().zip(ys).all(|(&x, &y)| self.are_alike(x, y, depth - 1))
                },
            )
    }

    fn compute_again(&mut self, value: Value, first_inner: usize) -> Value {
        let Some((op, args)) = self.function.producer(value).filter(|_| value.index() >= first_inner) else {
            return value;
        };
        let args: Values =
            Values::from(args).into_iter().map(|arg| self.compute_again(arg, first_inner)).collect();
        self.compute(op, &args, self.ty(value))
    }
}
