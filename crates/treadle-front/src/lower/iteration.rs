//! Iterables. Each has a length and an item at every position, so one kind of loop serves them all.

use ruff_python_ast::Expr;
use ruff_text_size::Ranged;
use smallvec::smallvec;
use treadle_ir::{Binary, Compare, Scalar};

use super::arrays::Array;
use super::{Flow, Lowering, Stop, counted, typing};
use crate::builder::Builder;
use crate::compiler::Launch;
use crate::containers::Kind;
use crate::promotion::Promotion;
use crate::value::{Group, Part, Ty, Value};

/// The extents of an `np.ndindex`.
pub(super) fn box_extents(ir: &Builder, iterable: &Value) -> Option<Vec<Part>> {
    let Ty::Group(Group::Object(class), _) = &iterable.ty else { return None };
    (&**class == "ndindex")
        .then(|| iterable.items()[0].parts.iter().map(|&it| ir.cast(it, Scalar::I64)).collect())
}

impl Lowering<'_, '_> {
    /// What a `for` goes over.
    pub(super) fn iterable(&mut self, syntax: &Expr) -> Flow {
        let value = self.sequence_expression(syntax)?;
        self.at(syntax.range(), |this| this.in_order(&value))
    }

    /// A set has gaps, so its items are first put in a list.
    pub(super) fn in_order(&mut self, iterable: &Value) -> Flow {
        match &iterable.ty {
            Ty::Container(set) if set.kind == Kind::Set => {
                self.call_named("builtins.list", vec![iterable.clone()])
            }
            _ => Ok(iterable.clone()),
        }
    }

    /// `prange` and `independent`, whose numbers are int64 whatever their bounds.
    pub(super) fn signed_range(&mut self, arguments: &[Value]) -> Flow {
        Ok(Value::group(Group::Range(Scalar::I64), self.range(arguments)?.items()))
    }

    pub(super) fn range(&mut self, arguments: &[Value]) -> Flow {
        let bounds = arguments.iter().map(|bound| {
            // Numba's `range` takes floats, and programs pass it `n / 2` and `np.ceil(x)`.
            let is_cut = matches!(self.compiler.launch, Launch::Cuda | Launch::Routine)
                && bound.ty.scalar().is_some_and(Scalar::is_float);
            let bound =
                if is_cut { self.call_named("builtins.int", vec![bound.clone()])? } else { bound.clone() };
            self.as_int64(&bound, "OverflowError", "range bound")
        });
        let (start, stop, step) = match bounds.collect::<Flow<Vec<_>>>()?[..] {
            [stop] => (self.ir.int(0), stop, self.ir.int(1)),
            [start, stop] => (start, stop, self.ir.int(1)),
            [start, stop, step] => (start, stop, step),
            _ => return Err(Stop::Declined),
        };
        self.check(
            self.ir.compare_with(Compare::Ne, step, 0),
            "ValueError",
            "range() arg 3 must not be zero",
        );
        let is_unsigned = arguments.iter().all(|bound| bound.ty.scalar().is_some_and(Scalar::is_unsigned));
        Ok(Value::group(Group::Range(Scalar::int(64, !is_unsigned)), [start, stop, step].map(Value::int)))
    }

    /// One of a range's numbers.
    pub(super) fn counter(&self, scalar: Scalar, number: Part) -> Value {
        let ty = Ty::real(scalar);
        let ty = if self.function.promotion == Promotion::NumPy { self.literal_type(&ty) } else { ty };
        Value { ty, parts: smallvec![self.ir.cast(number, scalar)] }
    }

    /// Python's `len`.
    pub(super) fn length(&mut self, sequence: &Value) -> Flow<Part> {
        match &sequence.ty {
            Ty::Group(Group::Tuple | Group::NamedTuple(_), items) => Ok(self.ir.int(items.len() as u64)),
            Ty::Group(Group::Range(_), _) => {
                Ok(self.call_named("treadle.range_length", sequence.items())?.parts[0])
            }
            Ty::Container(_) => Ok(self.container_length(sequence)),
            Ty::Array(array) if array.rank > 0 => Ok(Array::of(sequence)?.axes[0].extent),
            _ => Ok(self.ir.int(sequence.as_str().ok_or(Stop::Declined)?.chars().count() as u64)),
        }
    }

    pub(super) fn iteration_count(&mut self, iterable: &Value) -> Flow<Part> {
        match &iterable.ty {
            Ty::Group(Group::Enumerate, _) => self.iteration_count(&iterable.items()[0]),
            Ty::Group(Group::Reversed, _) => Ok(iterable.items()[1].parts[0]),
            Ty::Group(Group::Zip, _) => {
                let counts: Flow<Vec<_>> =
                    iterable.items().iter().map(|it| self.iteration_count(it)).collect();
                let least = counts?.into_iter().reduce(|x, y| self.ir.binary(Binary::Min, x, y));
                Ok(least.unwrap_or_else(|| self.ir.int(0)))
            }
            Ty::Group(Group::Tuple | Group::NamedTuple(_) | Group::Range(_), _) => self.length(iterable),
            Ty::Group(Group::Object(_), _) => {
                Ok(self.call_named("builtins.len", vec![iterable.clone()])?.parts[0])
            }
            Ty::Array(array) if array.rank > 0 => self.length(iterable),
            Ty::Container(list) if list.kind == Kind::List => self.length(iterable),
            ty => Err(typing(format!("cannot iterate over {ty}"))),
        }
    }

    /// The item at `position`, which is less than the iterable's count.
    pub(super) fn item_at(&mut self, iterable: &Value, position: Part) -> Flow {
        let items = iterable.items();
        match iterable.ty {
            Ty::Group(Group::Tuple | Group::NamedTuple(_), _) => self.tuple_item(&items, position),
            Ty::Group(Group::Object(_), _) => {
                self.call_named("operator.getitem", vec![iterable.clone(), Value::int(position)])
            }
            Ty::Group(Group::Range(scalar), _) => {
                Ok(self.counter(scalar, self.ir.advance(iterable.parts[0], position, iterable.parts[2])))
            }
            Ty::Group(Group::Enumerate, _) => {
                let count = Value::int(self.ir.binary(Binary::Add, items[1].parts[0], position));
                Ok(Value::group(Group::Tuple, [count, self.item_at(&items[0], position)?]))
            }
            Ty::Group(Group::Zip, _) => {
                let items: Flow<Vec<_>> = items.iter().map(|it| self.item_at(it, position)).collect();
                Ok(Value::group(Group::Tuple, items?))
            }
            Ty::Group(Group::Reversed, _) => {
                let last = self.ir.binary(Binary::Sub, items[1].parts[0], self.ir.int(1));
                let position = self.ir.binary(Binary::Sub, last, position);
                match items[0].ty {
                    // It may have shrunk since its length was taken.
                    Ty::Container(_) => {
                        self.call_named("operator.getitem", vec![items[0].clone(), Value::int(position)])
                    }
                    _ => self.item_at(&items[0], position),
                }
            }
            Ty::Container(_) => self.load_item(iterable, position),
            _ => Ok(self.row(Array::of(iterable)?, position)),
        }
    }

    pub(super) fn zip(&mut self, iterables: &[Value], is_strict: bool) -> Flow {
        let iterables = iterables.iter().map(|it| self.in_order(it)).collect::<Flow<Vec<_>>>()?;
        let counts = iterables.iter().map(|it| self.iteration_count(it)).collect::<Flow<Vec<_>>>()?;
        for pair in counts.windows(2).filter(|_| is_strict) {
            let are_equal = self.ir.compare(Compare::Eq, pair[0], pair[1]);
            self.check(are_equal, "ValueError", "zip() arguments have different lengths");
        }
        self.group(Group::Zip, iterables)
    }

    /// The items of an iterable whose length is known at compile time.
    pub(super) fn spread(&mut self, iterable: &Value) -> Flow<Vec<Value>> {
        if let Some(items) = iterable.as_tuple() {
            return Ok(items);
        }
        let count = self.iteration_count(iterable)?;
        let Some(count) = self.known_int(count)? else {
            return Err(typing(format!("the length of this {} is not known at compile time", iterable.ty)));
        };
        self.unpack(iterable, Self::tuple_length(count)?)
    }

    /// The items of an iterable that must have `count` of them.
    pub(super) fn unpack(&mut self, iterable: &Value, count: usize) -> Flow<Vec<Value>> {
        let iterable = &self.in_order(iterable)?;
        let found = self.iteration_count(iterable)?;
        let expected = counted(count, "value", "values");
        if let Some(found) = self.ir.as_int(found).filter(|&found| found != count as i128) {
            return Err(typing(format!("expected {expected} to unpack, but {} has {found}", iterable.ty)));
        }
        let message = [Value::string(format!("expected {expected} to unpack, but got ")), Value::int(found)];
        self.check_with(self.ir.compare_with(Compare::Eq, found, count as i128), "ValueError", &message)?;
        (0..count).map(|position| self.item_at(iterable, self.ir.int(position as u64))).collect()
    }
}
