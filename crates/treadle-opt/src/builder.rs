//! Appends instructions to a new function, folding them and sharing those that are equal.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use treadle_ir::{
    Ambient, Binary, Compare, Constant, Exit, Function, LocalId, Op, Region, Scalar, Span, Type, Unary,
    Value, Values,
};

use crate::prune::prune;

pub struct Builder {
    pub function: Function,
    /// Given to each new instruction.
    pub span: Span,
    pub(crate) region: Region,
    /// Whether `region` has its exit. Nothing more is appended then.
    pub(crate) has_ended: bool,
    /// For each region, those whose exit leaves it.
    pub(crate) leavers: SecondaryMap<Region, Vec<Region>>,
    constants: FxHashMap<(Constant, u32), Value>,
    known: FxHashMap<Key, Value>,
    /// The keys of `known`, oldest first, so that a region's can be forgotten at its end.
    pub(crate) learned: Vec<Key>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Computed(Op, Values, Type),
    /// A condition that a branch or a check has settled.
    Settled(Value),
}

impl Builder {
    /// Starts a function like `model`, but with no parameters or instructions yet.
    pub fn new(model: &Function) -> Self {
        let mut function = Function::new(&model.name);
        function.results.clone_from(&model.results);
        (function.inlining, function.is_library) = (model.inlining, model.is_library);
        (function.is_strict, function.lane_bytes) = (model.is_strict, model.lane_bytes);
        Self {
            region: function.body,
            function,
            span: Span::default(),
            has_ended: false,
            leavers: SecondaryMap::new(),
            constants: FxHashMap::default(),
            known: FxHashMap::default(),
            learned: Vec::new(),
        }
    }

    /// As `new`, with the parameters of `model` too.
    pub fn with_params(model: &Function) -> (Self, Values) {
        let mut builder = Self::new(model);
        let params = model.params().iter().map(|&param| builder.param(model.ty(param))).collect();
        (builder, params)
    }

    /// Gives the function one more parameter.
    pub fn param(&mut self, ty: impl Into<Type>) -> Value {
        self.function.add_param(self.function.body, ty)
    }

    /// The function, without the code that nothing needs.
    pub fn finish(mut self) -> Function {
        prune(&mut self.function);
        self.function
    }

    /// Whether control cannot get to the current point.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn constant(&mut self, constant: Constant, lanes: u32) -> Value {
        *self
            .constants
            .entry((constant, lanes))
            .or_insert_with(|| self.function.splat_constant(constant, lanes))
    }

    /// `number` as a constant of any type.
    pub fn number(&mut self, ty: impl Into<Type>, number: i128) -> Value {
        let ty = ty.into();
        self.constant(Constant::int(ty.scalar, number), ty.lanes)
    }

    pub fn int(&mut self, number: i64) -> Value {
        self.number(Scalar::I64, number.into())
    }

    /// Emits an operation with no regions.
    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        match (op, results) {
            (_, &[ty]) if op.is_repeatable() => {
                return self.compute(op, args, ty).alone();
            }
            (Op::Check(_), _) => {
                let condition = self.settled(args[0]);
                match self.function.as_int(condition) {
                    Some(0) => {
                        self.mark_cold();
                        self.append(op, args, &[]);
                        self.has_ended = true;
                    }
                    Some(_) => {}
                    None => {
                        self.append(op, args, &[]);
                        self.assume(condition, true);
                    }
                }
                return Values::new();
            }
            _ => {}
        }
        self.append(op, args, results)
    }

    /// Emits an operation with one result that need not be computed twice.
    pub fn compute(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let mut args: Values = args.iter().map(|&arg| self.settled(arg)).collect();
        let op = self.put_constant_last(op, &mut args);
        if let Some(value) = self.fold(op, &args, ty) {
            return value;
        }
        let key = Key::Computed(op, args.clone(), ty);
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let value = self.append(op, &args, &[ty])[0];
        self.learn(key, value);
        value
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        self.compute(Op::Unary(op), &[x], self.ty(x))
    }

    pub fn not(&mut self, x: Value) -> Value {
        self.unary(Unary::Not, x)
    }

    pub fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        self.compute(Op::Binary(op), &[x, y], self.ty(x))
    }

    /// As `binary`, with a constant of `x`'s type.
    pub fn binary_with(&mut self, op: Binary, x: Value, number: i128) -> Value {
        let y = self.number(self.ty(x), number);
        self.binary(op, x, y)
    }

    pub fn compare(&mut self, op: Compare, x: Value, y: Value) -> Value {
        self.compute(Op::Compare(op), &[x, y], Scalar::Bool.lanes(self.ty(x).lanes))
    }

    /// As `compare`, with a constant of `x`'s type.
    pub fn compare_with(&mut self, op: Compare, x: Value, number: i128) -> Value {
        let y = self.number(self.ty(x), number);
        self.compare(op, x, y)
    }

    /// `0 <= x < limit` in one comparison, for a `limit` that is not negative.
    pub fn is_within(&mut self, x: Value, limit: Value) -> Value {
        let unsigned = self.ty(x).scalar.unsigned();
        let (x, limit) = (self.cast(x, unsigned), self.cast(limit, unsigned));
        self.compare(Compare::Lt, x, limit)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.compute(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    pub fn cast(&mut self, x: Value, to: Scalar) -> Value {
        self.compute(Op::Cast, &[x], to.lanes(self.ty(x).lanes))
    }

    pub fn bitcast(&mut self, x: Value, to: Scalar) -> Value {
        self.compute(Op::Bitcast, &[x], to.lanes(self.ty(x).lanes))
    }

    pub fn ambient(&mut self, ambient: Ambient) -> Value {
        self.compute(Op::Ambient(ambient), &[], Scalar::I64.into())
    }

    /// One for each dimension.
    pub fn ambients(&mut self, kind: fn(u8) -> Ambient, rank: usize) -> Values {
        (0..rank as u8).map(|dimension| self.ambient(kind(dimension))).collect()
    }

    /// The launch's word with this number.
    pub fn word(&mut self, number: u32, scalar: Scalar) -> Value {
        self.compute(Op::Ambient(Ambient::Word(number)), &[], scalar.into())
    }

    pub fn local(&mut self, id: LocalId) -> Value {
        self.compute(Op::Local(id), &[], Scalar::Ptr.into())
    }

    pub fn get(&mut self, variable: u32, ty: impl Into<Type>) -> Value {
        self.emit(Op::Get(variable), &[], &[ty.into()])[0]
    }

    pub fn set(&mut self, variable: u32, value: Value) {
        self.emit(Op::Set(variable), &[value], &[]);
    }

    /// The position of an index in a box, with the last dimension varying fastest.
    pub fn position(&mut self, indices: &[Value], sizes: &[Value]) -> Value {
        indices.iter().zip(sizes).fold(self.int(0), |row, (&index, &size)| {
            let start = self.binary(Binary::Mul, row, size);
            self.binary(Binary::Add, start, index)
        })
    }

    pub fn load(&mut self, buffer: Value, offset: Value, ty: impl Into<Type>) -> Value {
        self.emit(Op::Load, &[buffer, offset], &[ty.into()])[0]
    }

    pub fn store(&mut self, buffer: Value, offset: Value, value: Value) {
        self.emit(Op::Store, &[buffer, offset, value], &[]);
    }

    /// `index`, counted from the end if it is negative.
    pub fn wrap_index(&mut self, index: Value, extent: Value) -> Value {
        let is_negative = self.compare_with(Compare::Lt, index, 0);
        let from_end = self.binary(Binary::Add, index, extent);
        self.select(is_negative, from_end, index)
    }

    /// Ends the current region by leaving `target`.
    pub fn leave(&mut self, target: Region, values: &[Value]) {
        if !self.has_ended {
            self.function[self.region].exit = Exit::Leave(target, values.into());
            self.leavers[target].push(self.region);
            self.has_ended = true;
        }
    }

    /// Ends the current region at a point that control never gets to.
    pub fn unreachable(&mut self) {
        self.has_ended = true;
    }

    pub(crate) fn append(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        if self.has_ended {
            return self.placeholders(results);
        }
        self.function.append(self.region, op, args, results, self.span)
    }

    /// Values for code that cannot run.
    pub fn placeholders(&mut self, types: &[Type]) -> Values {
        types.iter().map(|&ty| self.number(ty, 0)).collect()
    }

    /// Records that `condition` is `truth` from here to the end of the region.
    pub(crate) fn assume(&mut self, condition: Value, truth: bool) {
        let key = Key::Settled(condition);
        if !self.known.contains_key(&key) {
            let constant = self.number(Scalar::Bool, truth.into());
            self.learn(key, constant);
        }
    }

    pub(crate) fn settled(&self, value: Value) -> Value {
        if self.ty(value) != Scalar::Bool.into() {
            return value;
        }
        self.known.get(&Key::Settled(value)).copied().unwrap_or(value)
    }

    fn learn(&mut self, key: Key, value: Value) {
        self.learned.push(key.clone());
        self.known.insert(key, value);
    }

    /// Forgets all but the first `count` things learned.
    pub(crate) fn forget(&mut self, count: usize) {
        for key in self.learned.drain(count..) {
            self.known.remove(&key);
        }
    }
}
