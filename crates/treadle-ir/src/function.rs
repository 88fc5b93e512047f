//! Functions: the tables that hold values, instructions and regions.

use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use crate::{Ambient, Binary, Constant, Op, Scalar, Span, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region(u32);
entity_impl!(Region, "region");

pub type Values = SmallVec<[Value; 4]>;

impl Value {
    /// A list of this one.
    pub fn alone(self) -> Values {
        Values::from_elem(self, 1)
    }
}

/// Only what can be reached from `body` counts, so a region that was built and never used is harmless.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// Its parameters are the function's, and leaving it returns.
    pub body: Region,
    pub results: Vec<Type>,
    pub inlining: Inlining,
    /// Library code is reported at its caller's line.
    pub is_library: bool,
    /// Whether its float operations must each be rounded as written, rather than fused. Those of library
    /// code always are.
    pub is_strict: bool,
    /// In widened code, the size of the elements that masks mostly select.
    pub lane_bytes: u32,
    values: PrimaryMap<Value, (Type, Def)>,
    insts: PrimaryMap<Inst, InstData>,
    regions: PrimaryMap<Region, RegionData>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    /// Inlined while the caller stays within a budget.
    #[default]
    Budgeted,
    /// A rare path: really called, by one work-item at a time.
    Never,
    /// Made by passes.
    Always,
    /// A piece of a large function, or a rare path, which is compiled when it is first called.
    Deferred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    /// The same in every lane.
    Constant(Constant),
    Param(Region),
    Result(Inst),
}

#[derive(Clone, Debug)]
pub struct InstData {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct RegionData {
    pub params: Values,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// A hint: the region seldom runs.
    pub is_cold: bool,
    /// What is known of the loop whose body this is.
    pub bounds: LoopBounds,
    pub worth: Worth,
}

/// What a region counts as, when a kernel's work is counted. Only a front end says so, and passes forget it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Worth {
    #[default]
    Instructions,
    /// For a function: this many flops if it has any, and nothing else. For a block, the number is zero.
    Flops(u8),
    /// For a function: its last atomic, whether that runs or not.
    LastAtomic,
    /// An empty block, which gives an `I64` amount and then, for bytes, their buffer.
    Amount(Amount),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Flops(Scalar),
    Read,
    Written,
    /// Those of a parallel loop.
    Iterations,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LoopBounds {
    /// It ends soon, so it need not poll.
    pub is_short: bool,
    /// It is an innermost loop that makes one pass over an array, so one poll before it is enough.
    pub is_one_pass: bool,
    /// It is a `For` whose step is positive and cannot carry its index past the largest `I64`.
    pub is_rising: bool,
    /// It is a `For` none of whose trips touches memory that another writes. They may run in any order,
    /// and any of those that fail may be the one reported.
    pub is_independent: bool,
    /// The floats that it carries may be summed or multiplied in any order.
    pub may_reorder: bool,
    /// It has had an unchecked `Index`, so a trip that it would not have reached may go out of bounds.
    pub is_blind: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// Ends this region, or one around it, with these values.
    Leave(Region, Values),
    /// Control never gets here: what comes before has failed, left, or loops for ever.
    #[default]
    Unreachable,
}

impl Exit {
    pub fn values(&self) -> &[Value] {
        match self {
            Self::Leave(_, values) => values,
            Self::Unreachable => &[],
        }
    }
}

impl Function {
    /// A function with no parameters, results or instructions yet.
    pub fn new(name: impl Into<String>) -> Self {
        let mut regions = PrimaryMap::new();
        Self {
            name: name.into(),
            body: regions.push(RegionData::default()),
            results: Vec::new(),
            inlining: Inlining::default(),
            is_library: false,
            is_strict: false,
            lane_bytes: 8,
            values: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            regions,
        }
    }

    pub fn new_region(&mut self) -> Region {
        self.regions.push(RegionData::default())
    }

    pub fn add_param(&mut self, region: Region, ty: impl Into<Type>) -> Value {
        let value = self.values.push((ty.into(), Def::Param(region)));
        self.regions[region].params.push(value);
        value
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        self.splat_constant(constant, 1)
    }

    pub fn splat_constant(&mut self, constant: Constant, lanes: u32) -> Value {
        self.values.push((constant.scalar().lanes(lanes), Def::Constant(constant)))
    }

    /// Adds an instruction at the end of `region`, before its exit, and gives its results.
    pub fn append(&mut self, region: Region, op: Op, args: &[Value], results: &[Type], span: Span) -> Values {
        let inst = self.insts.next_key();
        let results: Values = results.iter().map(|&ty| self.values.push((ty, Def::Result(inst)))).collect();
        self.insts.push(InstData { op, args: args.into(), results: results.clone(), span });
        self.regions[region].insts.push(inst);
        results
    }

    /// Gives an instruction one more result.
    pub fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let value = self.values.push((ty, Def::Result(inst)));
        self.insts[inst].results.push(value);
        value
    }

    /// How many values have been made. Each is numbered after those before it.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn params(&self) -> &[Value] {
        &self[self.body].params
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].0
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        self.ty(value).scalar
    }

    pub fn types(&self, values: &[Value]) -> SmallVec<[Type; 4]> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    pub fn has_buffer(&self, values: &[Value]) -> bool {
        values.iter().any(|&value| self.scalar(value) == Scalar::Ptr)
    }

    pub fn def(&self, value: Value) -> Def {
        self.values[value].1
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self.def(value) {
            Def::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The value of an integer or boolean constant.
    pub fn as_int(&self, value: Value) -> Option<i128> {
        self.as_constant(value)?.as_int()
    }

    /// The operation and the operands that give `value`.
    pub fn producer(&self, value: Value) -> Option<(Op, &[Value])> {
        match self.def(value) {
            Def::Result(inst) => Some((self[inst].op, &self[inst].args)),
            _ => None,
        }
    }

    /// The type that `inst` reads or writes, if it is an access.
    pub fn accessed(&self, inst: Inst) -> Option<Type> {
        let data = &self[inst];
        data.results.first().or(data.args.last()).filter(|_| data.op.is_access()).map(|&value| self.ty(value))
    }

    /// The number of the launch's word, if that is what `value` is.
    pub fn as_word(&self, value: Value) -> Option<u32> {
        if let (Op::Ambient(Ambient::Word(word)), _) = self.producer(value)? { Some(word) } else { None }
    }

    /// Whether `value` is this value of the launch.
    pub fn is_ambient(&self, value: Value, ambient: Ambient) -> bool {
        self.producer(value).is_some_and(|(op, _)| op == Op::Ambient(ambient))
    }

    /// What is added to `value` to give `sum`, if that is how `sum` is made.
    pub fn addend(&self, sum: Value, value: Value) -> Option<Value> {
        let (Op::Binary(Binary::Add), &[x, y]) = self.producer(sum)? else { return None };
        [(x, y), (y, x)].into_iter().find(|&(x, _)| x == value).map(|(_, addend)| addend)
    }
}

impl Index<Inst> for Function {
    type Output = InstData;

    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}

impl IndexMut<Inst> for Function {
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.insts[inst]
    }
}

impl Index<Region> for Function {
    type Output = RegionData;

    fn index(&self, region: Region) -> &RegionData {
        &self.regions[region]
    }
}

impl IndexMut<Region> for Function {
    fn index_mut(&mut self, region: Region) -> &mut RegionData {
        &mut self.regions[region]
    }
}
