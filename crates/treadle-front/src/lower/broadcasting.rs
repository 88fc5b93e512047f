//! NumPy's broadcasting. An axis is stretched by giving it a stride of zero.

use treadle_ir::{Binary, Compare};

use super::arrays::{Array, Axis};
use super::fusion::{held, leaves};
use super::{Flow, Lowering};
use crate::Layout;
use crate::value::{Part, Value};

impl Lowering<'_, '_> {
    /// The shape to which all of `arrays` broadcast. It raises if there is none.
    pub(super) fn common_shape(&mut self, arrays: &[Array]) -> Flow<Vec<Part>> {
        let mut shapes = distinct_shapes(arrays).into_iter();
        let mut shape = shapes.next().unwrap_or_default();
        for other in shapes {
            let (mut common, shorter) =
                if other.len() > shape.len() { (other.clone(), &shape) } else { (shape.clone(), &other) };
            let mut fits = Vec::new();
            for (x, &y) in common.iter_mut().rev().zip(shorter.iter().rev()) {
                let (first, second) = (*x, y);
                // A constant extent is the better one to keep.
                let (kept, rest) =
                    if self.ir.as_int(second).is_some() { (second, first) } else { (first, second) };
                *x = if kept == rest { kept } else { self.ir.select(self.is_one(kept), rest, kept) };
                fits.push(self.fits(rest, *x));
            }
            let message = [
                Value::string("operands could not be broadcast together with shapes "),
                Value::int_tuple(shape),
                Value::string(" "),
                Value::int_tuple(other),
            ];
            self.check_with(self.all(fits), "ValueError", &message)?;
            shape = common;
        }
        Ok(shape)
    }

    /// An array or an expression in this shape, which it is checked to fit; anything else as it is.
    pub(super) fn broadcast(&mut self, value: &Value, shape: &[Part]) -> Flow {
        for given in distinct_shapes(&leaves(value)) {
            // As in NumPy's assignments, there may be more axes if each has one element.
            let wanted = shape.iter().rev().copied().chain(std::iter::repeat(self.ir.int(1)));
            let fits =
                given.iter().rev().zip(wanted).map(|(&extent, wanted)| self.fits(extent, wanted)).collect();
            let message = [
                Value::string("could not broadcast input array from shape "),
                Value::int_tuple(given),
                Value::string(" into shape "),
                Value::int_tuple(shape.iter().copied()),
            ];
            self.check_with(self.all(fits), "ValueError", &message)?;
        }
        self.stretch(value, shape).map(held)
    }

    /// As [`Self::broadcast`], with no check.
    pub(super) fn stretch(&mut self, value: &Value, shape: &[Part]) -> Flow {
        self.map_leaves(value, &mut |this, mut leaf| {
            if leaf.extents().eq(shape.iter().copied()) {
                return Ok(leaf.into());
            }
            let (zero, mut own) = (this.ir.int(0), std::mem::take(&mut leaf.axes));
            for &extent in shape.iter().rev() {
                let stride = match own.pop() {
                    Some(axis) if axis.extent == extent => axis.stride,
                    Some(axis) => this.ir.select(this.is_one(axis.extent), zero, axis.stride),
                    None => zero,
                };
                leaf.axes.insert(0, Axis { extent, stride });
            }
            leaf.ty.layout = Layout::Any;
            Ok(leaf.into())
        })
    }

    fn is_one(&self, extent: Part) -> Part {
        self.ir.compare_with(Compare::Eq, extent, 1)
    }

    fn fits(&self, extent: Part, wanted: Part) -> Part {
        if extent == wanted || self.ir.as_int(extent) == Some(1) {
            return self.ir.bool(true);
        }
        self.ir.binary(Binary::Or, self.ir.compare(Compare::Eq, extent, wanted), self.is_one(extent))
    }

    fn all(&self, conditions: Vec<Part>) -> Part {
        let open = conditions.into_iter().filter(|&condition| self.ir.as_int(condition) != Some(1));
        open.reduce(|x, y| self.ir.binary(Binary::And, x, y)).unwrap_or_else(|| self.ir.bool(true))
    }
}

fn distinct_shapes(arrays: &[Array]) -> Vec<Vec<Part>> {
    let mut shapes = Vec::new();
    for shape in arrays.iter().map(|array| array.extents().collect()) {
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
    }
    shapes
}
