//! The functions of `library/intrinsics.pyi` that make arrays, views and expressions.

use treadle_ir::{Contents, Op, Scalar};

use super::arrays::{Array, Axis, require_rank};
use super::classes::as_dtype;
use super::fusion::leaves;
use super::{Flow, Lowering, Stop};
use crate::compiler::Launch;
use crate::value::{Group, Part, Ty, Value};
use crate::{Diagnostic, DiagnosticKind, Layout};

pub(super) const NO_HEAP: &str = "a kernel cannot make a new array";

impl Lowering<'_, '_> {
    /// Declines any other name.
    pub(super) fn array_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Flow {
        let truth = |holds| Ok(Value::bool(self.ir.bool(holds)));
        let layout = |value: &Value| value.ty.array_like().map(|array| array.layout).ok_or(Stop::Declined);
        let dtype = |value: &Value| as_dtype(&value.ty).ok_or(Stop::Declined);
        match (name, arguments) {
            ("is_writable", [array]) => truth(Array::of(array)?.ty.writable),
            ("is_c_order", [array]) => truth(layout(array)? == Layout::C),
            ("is_fortran_order", [array]) => truth(layout(array)? == Layout::Fortran),
            ("is_expression", [value]) => truth(matches!(value.ty, Ty::Group(Group::Expression { .. }, _))),
            ("read_only", [array]) => {
                let mut array = Array::of(array)?;
                array.ty.writable = false;
                Ok(array.into())
            }
            ("with_shape", [array, shape]) => {
                let Array { ty, buffer, offset, .. } = Array::of(array)?;
                let mut array = self.contiguous(ty.element, buffer, offset, &self.extents(shape)?);
                array.ty.writable = ty.writable;
                Ok(array.into())
            }
            ("strided", [array, shape, strides]) if shape.parts.len() == strides.parts.len() => {
                let mut array = Array::of(array)?;
                let pairs = self.extents(shape)?.into_iter().zip(self.extents(strides)?);
                array.axes = pairs.map(|(extent, stride)| Axis { extent, stride }).collect();
                array.ty.layout = Layout::Any;
                Ok(array.into())
            }
            ("address", [array]) => {
                let array = Array::of(array)?;
                Ok(Value::int(self.address_in(array.buffer, array.offset)))
            }
            ("may_alias", [target, other]) => {
                let buffers = [Array::of(target)?.buffer, Array::of(other)?.buffer];
                Ok(Value::bool(self.ir.compute(Op::MayAlias, &buffers, Scalar::Bool)))
            }
            ("reinterpret", [value, to]) => self.view(value, dtype(to)?),
            ("allocate", [shape, element, is_zeroed]) => {
                self.require_heap()?;
                let (element, extents) = (dtype(element)?, self.extents(shape)?);
                let count = self.ir.product(1, extents.iter().copied());
                let contents =
                    if self.known_truth(is_zeroed)? { Contents::Zeros } else { Contents::Unspecified };
                let op = Op::Allocate { item_bytes: element.bytes(), contents };
                let buffer = self.ir.emit(op, &[count], &[Scalar::Ptr])[0];
                Ok(self.contiguous(element, buffer, self.ir.int(0), &extents).into())
            }
            ("private", [shape, element]) => self.private_array(shape, element, &Value::NONE),
            ("position", [index, extent, axis]) => {
                let axis = self.ir.as_int(axis.parts[0]).ok_or(Stop::Declined)?;
                self.checked_position(index, extent.parts[0], axis as usize).map(Value::int)
            }
            ("elementwise", [function, operands @ ..]) => {
                let expression = self.elementwise(function.clone(), operands.to_vec())?;
                self.hold(expression)
            }
            ("broadcast", [value, shape]) => self.broadcast(value, &self.extents(shape)?),
            ("common_shape", [values]) => self.common_shape(&leaves(values)).map(Value::int_tuple),
            ("leaves", [value]) => Ok(Value::group(Group::Tuple, leaves(value).into_iter().map(Value::from))),
            ("holdings", [value]) => Ok(self.holdings([value.clone()])),
            ("captured_by", [value]) => self.captured_by(value),
            ("map_leaves", [function, value, rest @ ..]) => self.map_leaves(value, &mut |this, leaf| {
                this.call_value(function, [&[leaf.into()], rest].concat().into())
            }),
            ("result_of", [function, rest @ ..]) => {
                let result = self.trial(|this| this.call_value(function, rest.to_vec().into()))?;
                self.convert(&Value::UNBOUND, &result.ok_or(Stop::Declined)?.ty.strong())
            }
            _ => Err(Stop::Declined),
        }
    }

    /// A tuple with an integer for each axis.
    fn extents(&self, shape: &Value) -> Flow<Vec<Part>> {
        let items = shape.ty.tuple_items().filter(|items| items.iter().all(Ty::is_integral));
        require_rank(items.ok_or(Stop::Declined)?.len())?;
        Ok(shape.parts.iter().map(|&part| self.ir.cast(part, Scalar::I64)).collect())
    }

    fn require_heap(&self) -> Flow<()> {
        if self.has_heap() {
            return Ok(());
        }
        let scratch = if self.compiler.launch == Launch::Cuda { "cuda.local.array" } else { "PrivateArray" };
        let mut error = Diagnostic::new(DiagnosticKind::Unsupported, NO_HEAP);
        error.notes.push(format!("pass the array as an argument, or use `{scratch}` for a constant shape"));
        error.notes.push("an array expression needs none if it is assigned to a slice or reduced".into());
        Err(error.into())
    }
}
