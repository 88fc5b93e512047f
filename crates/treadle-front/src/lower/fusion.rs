//! Array expressions. An operation on whole arrays gives a tree of functions whose leaves are the arrays, and
//! whatever consumes the tree runs it in one loop.
//!
//! A tree is *pending* inside the Python expression that made it, and becomes a new array unless something
//! there takes it. A library parameter that is annotated `Lazy` takes it, and then it is *held*: its leaves are
//! broadcast to one shape, and it can be passed around and indexed as an array can.

use super::arrays::Array;
use super::binding::Arguments;
use super::{Flow, Lowering, Stop};
use crate::limits::descend;
use crate::syntax::Definition;
use crate::value::{Group, Ty, Value};
use crate::{ArrayType, Layout};

impl Ty {
    /// The type of an array, or of the one that an expression stands for.
    pub(crate) fn array_like(&self) -> Option<ArrayType> {
        match *self {
            Self::Array(array) | Self::Group(Group::Expression { array, .. }, _) => Some(array),
            _ => None,
        }
    }

    /// Whether this is a pending expression, or a method of one.
    pub(super) fn is_pending(&self) -> bool {
        match self {
            Self::Group(Group::Expression { is_held, .. }, _) => !is_held,
            Self::Group(Group::Method(_), receiver) => receiver[0].is_pending(),
            _ => false,
        }
    }
}

impl Arguments {
    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.keywords.iter().map(|it| &it.1))
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.positional.iter_mut().chain(self.keywords.iter_mut().map(|it| &mut it.1))
    }
}

/// The arrays in an array, an expression or a tuple of them.
pub(super) fn leaves(value: &Value) -> Vec<Array> {
    match value.ty {
        Ty::Group(Group::Expression { .. }, _) => value.items()[1..].iter().flat_map(leaves).collect(),
        Ty::Group(Group::Tuple, _) => value.items().iter().flat_map(leaves).collect(),
        _ => Array::of(value).into_iter().collect(),
    }
}

/// `expression` with a change to what its type says.
fn marked(mut expression: Value, change: impl FnOnce(&mut ArrayType, &mut bool)) -> Value {
    if let Ty::Group(Group::Expression { array, is_held }, _) = &mut expression.ty {
        change(array, is_held);
    }
    expression
}

impl Lowering<'_, '_> {
    /// The pending expression that calls `function` on the elements of `operands`; just the call if none has any
    /// axes. It declines unless the function gives a number.
    pub(super) fn elementwise(&mut self, function: Value, operands: Vec<Value>) -> Flow {
        let operands = operands.into_iter().map(|it| self.as_operand(it)).collect::<Flow<Vec<_>>>()?;
        let arrays: Vec<_> =
            operands.iter().filter_map(|it| it.ty.array_like()).filter(|it| it.rank > 0).collect();
        let Some(rank) = arrays.iter().map(|array| array.rank).max() else {
            return self.call_value(&function, operands.into());
        };
        let call = |this: &mut Self, element: &dyn Fn(&Self, &Ty) -> Flow| {
            let items = operands.iter().map(|operand| match operand.ty.array_like() {
                Some(array) => element(this, &Ty::Number(array.element.number().ok_or(Stop::Declined)?)),
                None => Ok(operand.clone()),
            });
            let items = items.collect::<Flow<Vec<_>>>()?;
            this.call_value(&function, items.into())
        };
        let mut is_urgent = false;
        let tried = self.trial(|this| {
            let result = call(this, &|this, ty| Ok(this.ir.parameters(this.ir.region, ty)))?;
            // A captured array is no leaf, so nothing would see it change before the expression is run.
            let reads_more = || !this.captures_used(&this.ir.function(), this.ir.region).is_empty();
            is_urgent = this.may_overwrite(0) || (this.has_heap() && reads_more());
            Ok(result)
        });
        let Some(result) = tried? else {
            // It raises whatever the elements are, so it has no type.
            return call(self, &|this, ty| this.convert(&Value::UNBOUND, ty));
        };
        let has = |layout| arrays.iter().any(|array| array.rank > 1 && array.layout == layout);
        let layout = if has(Layout::Fortran) && !has(Layout::C) { Layout::Fortran } else { Layout::C };
        let element = result.ty.number().ok_or(Stop::Declined)?.into();
        let array = ArrayType { element, rank, layout, writable: true };
        let items = std::iter::once(function).chain(operands);
        let expression = Value::group(Group::Expression { array, is_held: false }, items);
        // A consumer may compute an element twice, or never.
        if is_urgent { self.force(expression) } else { Ok(expression) }
    }

    /// Lowers code that never runs, for its type. Gives nothing if it cannot end.
    pub(super) fn trial(&mut self, lower: impl FnOnce(&mut Self) -> Flow) -> Flow<Option<Value>> {
        let region = self.ir.function().new_region();
        self.within(region, lower)
    }

    fn as_operand(&mut self, value: Value) -> Flow {
        match value.ty {
            // A call passes each leaf's extents apart, but they are equal, and broadcasting should see so.
            Ty::Group(Group::Expression { is_held: true, array }, _) if array.rank > 0 => {
                let shape: Vec<_> = leaves(&value)[0].extents().collect();
                self.map_leaves(&value, &mut |_, mut leaf| {
                    leaf.axes.iter_mut().zip(&shape).for_each(|(axis, &extent)| axis.extent = extent);
                    Ok(leaf.into())
                })
            }
            _ if value.ty.array_like().is_some_and(|array| array.rank == 0) => {
                self.map_leaves(&value, &mut |this, leaf| Ok(this.load(leaf)))
            }
            _ => Ok(value),
        }
    }

    /// `value` with a change to each of its [`leaves`]. If they become numbers, an expression gives its value.
    pub(super) fn map_leaves(
        &mut self,
        value: &Value,
        change: &mut dyn FnMut(&mut Self, Array) -> Flow,
    ) -> Flow {
        let mut items = value.items();
        let mut map = |this: &mut Self, items: &[Value]| -> Flow<Vec<Value>> {
            items.iter().map(|item| descend(|| this.map_leaves(item, change))).collect()
        };
        match value.ty {
            Ty::Array(_) => change(self, Array::of(value)?),
            Ty::Group(Group::Tuple, _) => Ok(Value::group(Group::Tuple, map(self, &items)?)),
            Ty::Group(Group::Expression { array, is_held }, _) => {
                let function = items.remove(0);
                let operands = map(self, &items)?;
                let Some(rank) = operands.iter().filter_map(|it| Some(it.ty.array_like()?.rank)).max() else {
                    let result = self.call_value(&function, operands.into())?;
                    return self.convert(&result, &Ty::Number(array.element.number().ok_or(Stop::Declined)?));
                };
                let layout = if rank > 1 { array.layout } else { Layout::C };
                let group = Group::Expression { array: ArrayType { rank, layout, ..array }, is_held };
                Ok(Value::group(group, std::iter::once(function).chain(operands)))
            }
            _ => Ok(value.clone()),
        }
    }

    /// `value`, held if it is pending.
    pub(super) fn hold(&mut self, value: Value) -> Flow {
        if !value.ty.is_pending() {
            return Ok(value);
        }
        let shape = self.common_shape(&leaves(&value))?;
        self.stretch(&value, &shape).map(held)
    }

    /// `value`, as a new array if it is pending.
    pub(super) fn force(&mut self, value: Value) -> Flow {
        match &value.ty {
            ty if !ty.is_pending() => Ok(value),
            Ty::Group(method @ Group::Method(_), _) => {
                Ok(Value::group(method.clone(), [self.force(value.items().remove(0))?]))
            }
            _ => {
                let held = self.hold(value)?;
                self.call_named("treadle.evaluate", vec![held])
            }
        }
    }

    /// What a library function gave to a user's code. An expression is pending again, unless it lies in
    /// something else, where nothing would see to it.
    pub(super) fn release(&mut self, value: Value) -> Flow {
        match value.ty {
            Ty::Group(Group::Expression { .. }, _) => Ok(marked(value, |_, is_held| *is_held = false)),
            _ => self.in_memory(value),
        }
    }

    /// `value` with a new array for each expression in it, as a user's function or a list must have it.
    pub(super) fn in_memory(&mut self, value: Value) -> Flow {
        let is_expression = |ty: &Ty| matches!(ty, Ty::Group(Group::Expression { .. }, _));
        if is_expression(&value.ty) {
            let held = self.hold(value)?;
            self.call_named("treadle.evaluate", vec![held])
        } else if super::closures::holds(&value.ty, &is_expression) {
            self.map_items(value, Self::in_memory)
        } else {
            Ok(value)
        }
    }

    pub(super) fn force_each<'v>(&mut self, values: impl IntoIterator<Item = &'v mut Value>) -> Flow<()> {
        for value in values.into_iter().filter(|value| value.ty.is_pending()) {
            *value = self.force(value.clone())?;
        }
        Ok(())
    }

    /// Holds or forces what is bound to each parameter of a library function.
    pub(super) fn pass_expressions(&mut self, definition: &Definition, values: &mut [Value]) -> Flow<()> {
        for (slot, value) in values.iter_mut().enumerate().filter(|(_, value)| value.ty.is_pending()) {
            let take = if definition.takes_lazy(slot) { Self::hold } else { Self::force };
            *value = take(self, value.clone())?;
        }
        Ok(())
    }

    /// Lowers an operand that comes after the `earlier` ones. If it may write to what a pending one reads, that
    /// one is forced before it. If it may raise, shapes that do not fit raise first.
    pub(super) fn later<T>(
        &mut self,
        earlier: &mut [Value],
        lower: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        let (region, start) = (self.ir.region, self.ir.length());
        let result = lower(self)?;
        if !earlier.iter().any(|value| value.ty.is_pending()) {
            return Ok(result);
        }
        let may_overwrite = self.may_overwrite(start);
        let moved = self.ir.function()[region].insts.split_off(start);
        if may_overwrite {
            self.force_each(earlier)?;
        } else if moved.iter().any(|&inst| !self.ir.function()[inst].op.is_pure()) {
            self.check_shapes(earlier)?;
        }
        self.ir.function()[region].insts.extend(moved);
        Ok(result)
    }

    /// Raises now, as NumPy has by this point, if the leaves of a pending expression do not broadcast.
    pub(super) fn check_shapes(&mut self, values: &[Value]) -> Flow<()> {
        let mut pending = values.iter().filter(|value| value.ty.is_pending());
        pending.try_for_each(|value| self.common_shape(&leaves(value)).map(drop))
    }

    /// The attributes of an expression that need no array.
    pub(super) fn expression_attribute(&mut self, value: &Value, name: &str) -> Flow<Option<Value>> {
        let Ty::Group(Group::Expression { array, .. }, _) = value.ty else { return Ok(None) };
        if !["shape", "ndim", "size", "dtype", "itemsize", "T"].contains(&name) {
            return Ok(None);
        }
        let whole = self.hold(value.clone())?;
        if name != "T" {
            let mut model = leaves(&whole).swap_remove(0);
            model.ty.element = array.element;
            return Ok(self.array_attribute(model, name));
        }
        let transposed = self.map_leaves(&whole, &mut |_, leaf| Ok(leaf.transposed().into()))?;
        Ok(Some(marked(transposed, |ty, is_held| {
            (ty.layout, *is_held) = (array.transposed_layout(), !value.ty.is_pending());
        })))
    }
}

/// An expression whose leaves have one shape, as a held one.
pub(super) fn held(value: Value) -> Value {
    marked(value, |_, is_held| *is_held = true)
}
