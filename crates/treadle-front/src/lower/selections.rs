//! Indexing with arrays of integers or of booleans.

use treadle_ir::Scalar;

use super::arrays::Array;
use super::fusion::leaves;
use super::{Flow, Lowering, Stop, counted, typing};
use crate::value::{Group, Part, Static, Ty, Value};
use crate::{ArrayType, Layout, Number};

/// The number of axes of a mask; nothing for any other index.
fn mask_rank(index: &Value) -> Option<usize> {
    let is_mask = |array: &ArrayType| array.element == Number::Real(Scalar::Bool).into();
    index.ty.array_like().filter(is_mask).map(|array| array.rank.into())
}

/// Whether `index` picks elements that no view could.
pub(super) fn is_selection(index: &Value) -> bool {
    index.one_or_many().iter().any(|item| item.ty.array_like().is_some() || is_sequence(item))
}

pub(super) fn is_sequence(item: &Value) -> bool {
    item.ty.tuple_items().is_some() || matches!(item.ty, Ty::Container(_))
}

impl Lowering<'_, '_> {
    pub(super) fn get_selection(&mut self, base: &Value, index: &Value) -> Flow {
        if self.is_whole_mask(base, index)? {
            return self.call_named("treadle.get_masked", vec![base.clone(), index.clone()]);
        }
        let selection = self.selection(Array::of(base)?, index)?;
        self.call_named("treadle.gather", selection)
    }

    pub(super) fn set_selection(&mut self, base: &Value, index: &Value, value: &Value) -> Flow<()> {
        let (name, mut arguments) = if self.is_whole_mask(base, index)? {
            ("treadle.set_masked", vec![base.clone(), index.clone()])
        } else {
            ("treadle.scatter", self.selection(Array::of(base)?, index)?)
        };
        arguments.push(value.clone());
        self.call_named(name, arguments).map(drop)
    }

    /// A tuple or a list as an array, and anything else as it is.
    pub(super) fn sequence_as_array(&mut self, value: Value) -> Flow {
        if is_sequence(&value) { self.call_named("numpy.array", vec![value]) } else { Ok(value) }
    }

    /// Whether `index` is one mask of every axis. If so, its shape is checked.
    fn is_whole_mask(&mut self, base: &Value, index: &Value) -> Flow<bool> {
        let extents: Vec<_> = Array::of(base)?.extents().collect();
        let is_whole = mask_rank(index) == Some(extents.len()) && !extents.is_empty();
        if is_whole {
            self.check_mask(index, &extents)?;
        }
        Ok(is_whole)
    }

    fn check_mask(&mut self, mask: &Value, extents: &[Part]) -> Flow<()> {
        let shapes = [self.common_shape(&leaves(mask))?, extents.to_vec()];
        self.call_named("treadle.check_mask", shapes.map(Value::int_tuple).into()).map(drop)
    }

    /// What the library's `gather` and `scatter` take: the view that the plain indices give, with the axes that
    /// arrays index moved first; those arrays; the numbers that their axes had; and where their shape goes in
    /// the result's.
    fn selection(&mut self, array: Array, index: &Value) -> Flow<Vec<Value>> {
        let mut items = index.one_or_many();
        for item in &mut items {
            *item = self.sequence_as_array(item.clone()).and_then(|item| self.force(item))?;
        }
        let width = |item: &Value| match item.ty {
            Ty::Static(Static::None | Static::Ellipsis) => 0,
            _ => mask_rank(item).unwrap_or(1),
        };
        let (rank, given) = (array.axes.len(), items.iter().map(width).sum());
        let spare = rank.checked_sub(given).ok_or_else(|| {
            typing(format!(
                "cannot index a {rank}-dimensional array with {}",
                counted(given, "index", "indices")
            ))
        })?;
        let extents: Vec<_> = array.extents().collect();
        let (mut plain, mut positions, mut source_axes, mut view_axes) = (vec![], vec![], vec![], vec![]);
        // For each index that is not a slice: its place among the indices, and among the view's axes.
        let mut picks = Vec::new();
        let (mut source_axis, mut view_axis) = (0, 0);
        for (place, item) in items.into_iter().enumerate() {
            let (consumed, kept) = match item.ty {
                Ty::Static(Static::None) => (0, 1),
                Ty::Static(Static::Ellipsis) => (spare, spare),
                Ty::Group(Group::Slice, _) => (1, 1),
                _ => {
                    picks.push((place, view_axis));
                    (width(&item), item.ty.array_like().map_or(0, |_| width(&item)))
                }
            };
            match item.ty.array_like().map(|it| it.element.number().map(Ty::Number)) {
                None => plain.push(item),
                Some(Some(element)) if element.is_integral() && consumed > 0 => {
                    if mask_rank(&item).is_some() {
                        self.check_mask(&item, &extents[source_axis..][..consumed])?;
                        positions.extend(self.call_named("numpy.nonzero", vec![item])?.items());
                    } else {
                        positions.push(item);
                    }
                    plain.extend(vec![Value::group(Group::Slice, vec![Value::NONE; 3]); consumed]);
                    source_axes.extend((source_axis..).take(consumed).map(|axis| self.ir.int(axis as u64)));
                    view_axes.extend((view_axis..).take(consumed));
                }
                _ => {
                    return Err(typing(format!(
                        "an index array must hold integers or booleans, not {}",
                        item.ty
                    )));
                }
            }
            (source_axis, view_axis) = (source_axis + consumed, view_axis + kept);
        }
        let (mut view, _) = self.index_array(array, &Value::group(Group::Tuple, plain))?;
        let others = (0..view.axes.len()).filter(|axis| !view_axes.contains(axis));
        view.axes = view_axes.iter().copied().chain(others).map(|axis| view.axes[axis]).collect();
        view.ty.layout = Layout::Any;
        // NumPy puts the picked axes first if a slice comes between them.
        let are_adjacent = picks.windows(2).all(|pair| pair[0].0 + 1 == pair[1].0);
        let place = if are_adjacent { picks.first().ok_or(Stop::Declined)?.1 } else { 0 };
        let place = Value::int(self.ir.int(place as u64));
        Ok(vec![view.into(), Value::group(Group::Tuple, positions), Value::int_tuple(source_axes), place])
    }
}
