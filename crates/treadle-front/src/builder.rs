//! Appends instructions to a function. An operation on constants gives a constant, which is how
//! lowering knows the branches that are dead.

use std::cell::{RefCell, RefMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treadle_ir::{
    Binary, Compare, Constant, Function, Op, Region, Scalar, Span, Type, Unary, Values, evaluate,
};

use crate::value::{Outline, Part, Ty, Value};

/// Its methods take `&self` so that calls can nest as the arithmetic does.
pub(crate) struct Builder {
    function: RefCell<Function>,
    /// Equal constants are one value, so a join sees that they agree.
    constants: RefCell<FxHashMap<Constant, Part>>,
    pub region: Region,
    pub span: Span,
}

impl Builder {
    pub(crate) fn new(function: Function, span: Span) -> Self {
        Self { region: function.body, function: function.into(), constants: RefCell::default(), span }
    }

    pub(crate) fn finish(self) -> Function {
        self.function.into_inner()
    }

    pub(crate) fn function(&self) -> RefMut<'_, Function> {
        self.function.borrow_mut()
    }

    /// A value that is greater than all made so far, and less than all made later.
    pub(crate) fn mark(&self) -> Part {
        self.function().constant(Constant::bool(false))
    }

    /// How many instructions the current region has.
    pub(crate) fn length(&self) -> usize {
        self.function()[self.region].insts.len()
    }

    pub(crate) fn scalar(&self, part: Part) -> Scalar {
        self.function().scalar(part)
    }

    pub(crate) fn as_constant(&self, part: Part) -> Option<Constant> {
        self.function().as_constant(part)
    }

    pub(crate) fn as_int(&self, part: Part) -> Option<i128> {
        self.function().as_int(part)
    }

    pub(crate) fn producer(&self, part: Part) -> Option<(Op, Values)> {
        self.function().producer(part).map(|(op, args)| (op, args.into()))
    }

    pub(crate) fn constant(&self, constant: Constant) -> Part {
        *self.constants.borrow_mut().entry(constant).or_insert_with(|| self.function().constant(constant))
    }

    /// `value` as a number of type `scalar`.
    pub(crate) fn number(&self, scalar: Scalar, value: i128) -> Part {
        self.constant(Constant::int(scalar, value))
    }

    pub(crate) fn int(&self, value: impl Into<i128>) -> Part {
        self.number(Scalar::I64, value.into())
    }

    pub(crate) fn bool(&self, value: bool) -> Part {
        self.constant(Constant::bool(value))
    }

    pub(crate) fn emit(&self, op: Op, args: &[Part], results: &[Scalar]) -> Values {
        let results: SmallVec<[Type; 4]> = results.iter().map(|&scalar| scalar.into()).collect();
        self.function().append(self.region, op, args, &results, self.span)
    }

    /// An operation with one result.
    pub(crate) fn compute(&self, op: Op, args: &[Part], result: Scalar) -> Part {
        let constants: Option<SmallVec<[_; 3]>> = args.iter().map(|&arg| self.as_constant(arg)).collect();
        match constants.and_then(|constants| evaluate(op, &constants, result)) {
            Some(constant) => self.constant(constant),
            None => self.emit(op, args, &[result])[0],
        }
    }

    pub(crate) fn unary(&self, op: Unary, x: Part) -> Part {
        self.compute(Op::Unary(op), &[x], self.scalar(x))
    }

    pub(crate) fn not(&self, x: Part) -> Part {
        self.unary(Unary::Not, x)
    }

    pub(crate) fn binary(&self, op: Binary, x: Part, y: Part) -> Part {
        self.compute(Op::Binary(op), &[x, y], self.scalar(x))
    }

    /// `start + count * step`
    pub(crate) fn advance(&self, start: Part, count: Part, step: Part) -> Part {
        self.binary(Binary::Add, start, self.binary(Binary::Mul, count, step))
    }

    pub(crate) fn product(&self, first: u32, factors: impl IntoIterator<Item = Part>) -> Part {
        factors.into_iter().fold(self.int(first), |x, y| self.binary(Binary::Mul, x, y))
    }

    pub(crate) fn compare(&self, op: Compare, x: Part, y: Part) -> Part {
        self.compute(Op::Compare(op), &[x, y], Scalar::Bool)
    }

    /// Compares `x` with a number that its type can hold.
    pub(crate) fn compare_with(&self, op: Compare, x: Part, y: i128) -> Part {
        self.compare(op, x, self.number(self.scalar(x), y))
    }

    pub(crate) fn select(&self, condition: Part, if_true: Part, if_false: Part) -> Part {
        match self.as_int(condition) {
            Some(0) => if_false,
            Some(_) => if_true,
            None if if_true == if_false => if_true,
            None => self.compute(Op::Select, &[condition, if_true, if_false], self.scalar(if_true)),
        }
    }

    pub(crate) fn cast(&self, x: Part, to: Scalar) -> Part {
        let from = self.scalar(x);
        if from == to {
            x
        } else if from.is_float() && to.is_int() && to.bits() < 32 {
            // As NumPy does, so that a value just outside a narrow type wraps.
            self.cast(self.cast(x, Scalar::I32), to)
        } else {
            self.compute(Op::Cast, &[x], to)
        }
    }

    /// New parameters of `region` that hold a value of type `ty`.
    pub(crate) fn parameters(&self, region: Region, ty: &Ty) -> Value {
        let parts = ty.scalars().into_iter().map(|scalar| self.function().add_param(region, scalar));
        Value { ty: ty.clone(), parts: parts.collect() }
    }

    pub(crate) fn outline(&self, value: &Value) -> Outline {
        let constants = value.parts.iter().map(|&part| self.as_constant(part)).collect();
        Outline { ty: value.ty.clone(), constants }
    }

    /// The value with this outline, whose other parts come from `unknown`.
    pub(crate) fn fill(&self, outline: &Outline, mut unknown: impl FnMut(Scalar) -> Part) -> Value {
        let parts = outline.constants.iter().zip(outline.ty.scalars()).map(|(constant, scalar)| {
            constant.map_or_else(|| unknown(scalar), |constant| self.constant(constant))
        });
        Value { ty: outline.ty.clone(), parts: parts.collect() }
    }
}
