//! `base[index]`, read and written.

use ruff_python_ast::{Expr, ExprSubscript};
use ruff_text_size::Ranged;
use treadle_ir::{Binary, Op, Scalar};

use super::arrays::{Array, Axis, require_rank};
use super::selections::is_selection;
use super::{Flow, Lowering, Stop, counted, typing};
use crate::value::{Group, Part, Static, Ty, Value};
use crate::{ArrayType, Callee, Layout};

impl Lowering<'_, '_> {
    /// Calls `operator.getitem` or `operator.setitem` for this syntax.
    pub(super) fn subscript(&mut self, syntax: &ExprSubscript, name: &str, mut operands: Vec<Value>) -> Flow {
        for operand in &mut operands[1..] {
            *operand = self.wholly_present(operand.clone())?;
        }
        if let [array, _, value] = &operands[..] {
            self.check_reduced_store(&syntax.value, array, value)?;
        }
        if let Ty::Array(array) = operands[0].ty
            && !array.is_record()
            && let given = consumed_axes(&operands[1].one_or_many())
            && given > array.rank.into()
        {
            let (rank, given) = (array.rank, counted(given, "index", "indices"));
            let message = format!("cannot index a {rank}-dimensional {} array with {given}", array.element);
            let mut result = self.at(syntax.slice.range(), |_| Err(typing(message)));
            if let Err(Stop::Error(error)) = &mut result
                && let Some(location) = &mut error.location
            {
                let dimensions = counted(rank.into(), "dimension", "dimensions");
                location.label = format!("`{}` has {dimensions}", self.source_text(syntax.value.range()));
            }
            return result;
        }
        self.call_named(name, operands)
    }

    /// `target = value`. An array expression in either is run straight into the array.
    pub(super) fn assign_item(&mut self, target: &ExprSubscript, value: &Expr) -> Flow<()> {
        let mut value = [self.unforced(value)?];
        self.at(target.range, |this| {
            let (base, index) = this
                .later(&mut value, |this| Ok((this.expression(&target.value)?, this.term(&target.slice)?)))?;
            this.check_shapes(&value)?;
            let [value] = value;
            this.subscript(target, "operator.setitem", vec![base, index, value]).map(drop)
        })
    }

    pub(super) fn get_item(&mut self, base: &Value, index: &Value) -> Flow {
        match base.ty {
            Ty::Group(Group::Tuple | Group::NamedTuple(_), _) => self.index_tuple(&base.items(), index),
            Ty::Group(Group::Range(_), _) if index.ty.is_integral() => {
                let (index, length) = (self.as_int64(index, "IndexError", "index")?, self.length(base)?);
                self.item_at(base, self.position(index, length, 0))
            }
            Ty::Group(Group::Expression { .. }, _) => {
                self.map_leaves(base, &mut |this, leaf| this.get_item(&leaf.into(), index))
            }
            Ty::Static(Static::Str(ref text)) => self.index_string(text, index),
            Ty::Static(Static::NumberClass(number)) => self.array_type(number, index),
            _ if is_selection(index) => self.get_selection(base, index),
            _ => {
                let (view, is_element) = self.index_array(Array::of(base)?, index)?;
                Ok(if is_element { self.load(view) } else { view.into() })
            }
        }
    }

    pub(super) fn set_item(&mut self, base: &Value, index: &Value, value: &Value) -> Flow<()> {
        let array = Array::writable(base)?;
        if is_selection(index) {
            return self.set_selection(base, index, value);
        }
        let (view, _) = self.index_array(array, index)?;
        self.fill(view, value)
    }

    /// `view[...] = value`
    pub(super) fn fill(&mut self, view: Array, value: &Value) -> Flow<()> {
        if view.axes.is_empty() && (value.ty.number().is_some() || view.ty.element.number().is_none()) {
            return self.store(&view, value);
        }
        self.merge_into(view, value, Value::NONE)
    }

    /// Makes each element `merge(element, value)`, or the value itself if `merge` is None.
    pub(super) fn merge_into(&mut self, view: Array, value: &Value, merge: Value) -> Flow<()> {
        let source = match value.ty.array_like() {
            Some(array) if array.rank > 0 && view.axes.is_empty() => return Err(Stop::Declined),
            Some(array) if array.rank > 0 => self.broadcast(value, &view.extents().collect::<Vec<_>>())?,
            _ => value.clone(),
        };
        let assign = Callee::Function { name: "treadle.assign".into(), handle: None };
        self.resolve(&assign, &vec![view.into(), source, merge].into())?.map(drop).map_err(|_| Stop::Declined)
    }

    /// `index` as a position from the start of an axis, checked unless checks are off.
    pub(super) fn position(&self, index: Part, extent: Part, axis: usize) -> Part {
        if self.function.definition.is_unchecked && self.ir.as_int(index).is_none_or(|index| index >= 0) {
            return index;
        }
        self.wrapped(index, extent, axis)
    }

    fn wrapped(&self, index: Part, extent: Part, axis: usize) -> Part {
        let op = Op::Index { axis: axis as u8, checked: self.options.boundscheck };
        self.ir.compute(op, &[index, extent], Scalar::I64)
    }

    /// As [`Self::position`], for a user's integer in library code.
    pub(super) fn checked_position(&mut self, index: &Value, extent: Part, axis: usize) -> Flow<Part> {
        let index = self.integer_index(index)?;
        Ok(self.wrapped(index, extent, axis))
    }

    fn integer_index(&mut self, index: &Value) -> Flow<Part> {
        match index.ty.scalar().filter(|scalar| scalar.is_int()) {
            Some(Scalar::U64) if self.options.boundscheck => self.as_int64(index, "IndexError", "index"),
            Some(_) => Ok(self.ir.cast(index.parts[0], Scalar::I64)),
            None => Err(typing(format!("an array index must be an integer or a slice, not {}", index.ty))),
        }
    }

    /// The view that `index` selects, and whether NumPy would give its one element instead.
    pub(super) fn index_array(&mut self, array: Array, index: &Value) -> Flow<(Array, bool)> {
        if let Some(field) = self.field_item(&array, index)? {
            let is_element = field.axes.is_empty();
            return Ok((field, is_element));
        }
        let mut indices = index.one_or_many();
        let spare = array.axes.len().checked_sub(consumed_axes(&indices)).ok_or(Stop::Declined)?;
        let ellipses = indices.iter().filter(|index| index.ty == Ty::Static(Static::Ellipsis)).count();
        match ellipses {
            0 => indices.push(Static::Ellipsis.into()),
            1 => {}
            _ => return Err(typing("an index can have only one `...`")),
        }
        let (mut offset, mut axes, mut next) = (array.offset, Vec::new(), 0);
        // A view of a C array stays one while only its outermost axis is cut, with a step of one.
        let mut stays_contiguous = true;
        for index in &indices {
            match &index.ty {
                Ty::Static(Static::None) => {
                    axes.push(Axis { extent: self.ir.int(1), stride: self.ir.int(0) })
                }
                Ty::Static(Static::Ellipsis) => {
                    axes.extend(&array.axes[next..next + spare]);
                    next += spare;
                }
                Ty::Group(Group::Slice, _) => {
                    let (axis, bounds) = (array.axes[next], index.items());
                    next += 1;
                    if bounds.iter().all(Value::is_none) {
                        axes.push(axis);
                        continue;
                    }
                    let [first, extent, step] = self.slice_span(bounds, axis.extent)?;
                    stays_contiguous &= axes.is_empty() && self.ir.as_int(step) == Some(1);
                    offset = self.ir.advance(offset, first, axis.stride);
                    axes.push(Axis { extent, stride: self.ir.binary(Binary::Mul, axis.stride, step) });
                }
                _ => {
                    let index = self.integer_index(index)?;
                    let axis = array.axes[next];
                    offset = self.ir.advance(offset, self.position(index, axis.extent, next), axis.stride);
                    stays_contiguous &= axes.is_empty();
                    next += 1;
                }
            }
        }
        require_rank(axes.len())?;
        // A Fortran array stays contiguous in the same way, from its other end.
        let is_last_cut = |(last, rest): (&Value, &[Value])| {
            let is_plain = last.ty.is_integral() || last.items().get(2).is_some_and(Value::is_none);
            let is_whole = |item: &Value| {
                matches!(item.ty, Ty::Group(Group::Slice, _) | Ty::Static(Static::Ellipsis))
                    && item.parts.is_empty()
            };
            is_plain && rest.iter().all(is_whole) && (ellipses == 1 || spare == 0)
        };
        let layout = match array.ty.layout {
            Layout::C if stays_contiguous => Layout::C,
            Layout::Fortran
                if indices[..indices.len() + ellipses - 1].split_last().is_some_and(is_last_cut) =>
            {
                if axes.len() > 1 { Layout::Fortran } else { Layout::C }
            }
            _ => Layout::Any,
        };
        let is_element = axes.is_empty() && ellipses == 0;
        Ok((Array { ty: ArrayType { layout, ..array.ty }, buffer: array.buffer, offset, axes }, is_element))
    }

    /// A slice from its start, stop and step.
    pub(super) fn slice(&mut self, bounds: &[Value]) -> Flow {
        let bound = |bound: &Value| match bound.as_real().filter(|_| bound.ty.is_integral()) {
            // Bounds are clamped to the extent anyway.
            Some(part) if self.ir.scalar(part) == Scalar::U64 => {
                let clamped = self.ir.binary(Binary::Min, part, self.ir.number(Scalar::U64, i64::MAX.into()));
                Ok(Value::int(self.ir.cast(clamped, Scalar::I64)))
            }
            Some(part) => Ok(Value::int(self.ir.cast(part, Scalar::I64))),
            None if bound.ty.unless_none().is_none() => Ok(Value::NONE),
            None if bound.ty.unless_none().and_then(Ty::scalar).is_some_and(Scalar::is_signed) => {
                self.convert(bound, &Ty::Optional(Ty::real(Scalar::I64).into()))
            }
            None => Err(typing(format!("a slice's bounds must be integers or None, not {}", bound.ty))),
        };
        Ok(Value::group(Group::Slice, bounds.iter().map(bound).collect::<Flow<Vec<_>>>()?))
    }

    /// The first position, the count and the step that a slice's `bounds` select from `length` items.
    pub(super) fn slice_span(&mut self, mut bounds: Vec<Value>, length: Part) -> Flow<[Part; 3]> {
        bounds.push(Value::int(length));
        self.call_named("treadle.slice_span", bounds)?.parts[..].try_into().map_err(|_| Stop::Declined)
    }
}

fn consumed_axes(indices: &[Value]) -> usize {
    indices.iter().filter(|index| !matches!(index.ty, Ty::Static(Static::None | Static::Ellipsis))).count()
}
