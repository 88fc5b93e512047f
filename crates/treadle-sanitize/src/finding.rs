//! What the judge has found wrong.

use treadle_ir::Span;

#[derive(Clone, Debug)]
pub struct Finding {
    pub headline: String,
    /// The two accesses of a race, in the order in which they ran, or else the one that is wrong.
    pub accesses: Vec<Access>,
    /// Why it is wrong, and a way forward.
    pub advice: &'static str,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub span: Span,
    /// Such as `written`.
    pub participle: &'static str,
    /// Its global ids, or the indices of a parallel loop's iteration.
    pub work_item: Vec<i64>,
}
