//! Arrays: their elements, and the views that change no index.

use treadle_ir::{Binary, Op, Scalar};

use super::{Flow, Lowering, Stop};
use crate::value::{Part, Static, Ty, Value};
use crate::{ArrayType, Layout, Number};

/// An array's parts, by name. Its rank is the number of `axes`, whatever `ty` says.
pub(super) struct Array {
    pub ty: ArrayType,
    pub buffer: Part,
    pub offset: Part,
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub extent: Part,
    /// In bytes.
    pub stride: Part,
}

impl Array {
    /// Declines anything but an array.
    pub(super) fn of(value: &Value) -> Flow<Self> {
        let Ty::Array(ty) = value.ty else { return Err(Stop::Declined) };
        let (extents, strides) = value.parts[2..].split_at(ty.rank.into());
        let axes = extents.iter().zip(strides).map(|(&extent, &stride)| Axis { extent, stride }).collect();
        Ok(Self { ty, buffer: value.parts[0], offset: value.parts[1], axes })
    }

    fn extents(&self) -> impl Iterator<Item = Part> {
        self.axes.iter().map(|axis| axis.extent)
    }

    fn strides(&self) -> impl Iterator<Item = Part> {
        self.axes.iter().map(|axis| axis.stride)
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        let parts = [array.buffer, array.offset].into_iter().chain(array.extents()).chain(array.strides());
        Self { ty: Ty::Array(ArrayType { rank: array.axes.len() as u8, ..array.ty }), parts: parts.collect() }
    }
}

/// The type that holds `scalar` in memory.
fn stored(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::U8 } else { scalar }
}

impl Lowering<'_, '_> {
    /// The element at the array's offset.
    pub(super) fn load(&self, array: &Array) -> Value {
        let element = array.ty.element;
        let parts =
            self.part_offsets(array).map(|offset| self.load_part(array.buffer, offset, element.part()));
        Value { ty: Ty::Number(element), parts: parts.collect() }
    }

    pub(super) fn load_part(&self, buffer: Part, offset: Part, scalar: Scalar) -> Part {
        self.ir.cast(self.ir.compute(Op::Load, &[buffer, offset], stored(scalar)), scalar)
    }

    pub(super) fn store(&self, array: &Array, value: &Value) -> Flow<()> {
        let element = array.ty.element;
        for (offset, part) in self.part_offsets(array).zip(self.convert(value, &Ty::Number(element))?.parts) {
            self.ir.emit(Op::Store, &[array.buffer, offset, self.ir.cast(part, stored(element.part()))], &[]);
        }
        Ok(())
    }

    fn part_offsets(&self, array: &Array) -> impl Iterator<Item = Part> + use<> {
        let imaginary = match array.ty.element {
            Number::Complex(part) => {
                Some(self.ir.binary(Binary::Add, array.offset, self.ir.int(part.bytes())))
            }
            Number::Real(_) => None,
        };
        std::iter::once(array.offset).chain(imaginary)
    }

    /// `array[position]`, for a position that is known to be in range.
    pub(super) fn row(&self, mut array: Array, position: Part) -> Value {
        array.offset = self.ir.advance(array.offset, position, array.axes.remove(0).stride);
        if array.ty.layout != Layout::C {
            array.ty.layout = Layout::Any;
        }
        if array.axes.is_empty() { self.load(&array) } else { array.into() }
    }

    pub(super) fn array_attribute(&self, mut array: Array, name: &str) -> Option<Value> {
        let ArrayType { element, rank, layout, .. } = array.ty;
        let product =
            |first: u32| array.extents().fold(self.ir.int(first), |x, y| self.ir.binary(Binary::Mul, x, y));
        Some(match (name, element) {
            ("shape", _) => Value::int_tuple(array.extents()),
            ("strides", _) => Value::int_tuple(array.strides()),
            ("ndim", _) => Value::int(self.ir.int(rank)),
            ("size", _) => Value::int(product(1)),
            ("nbytes", _) => Value::int(product(element.bytes())),
            ("itemsize", _) => Value::int(self.ir.int(element.bytes())),
            ("dtype", _) => Static::DType(element).into(),
            ("T", _) => {
                array.axes.reverse();
                array.ty.layout = match layout {
                    Layout::C if rank > 1 => Layout::Fortran,
                    Layout::Fortran => Layout::C,
                    _ => layout,
                };
                array.into()
            }
            ("real", Number::Real(_)) => array.into(),
            ("real" | "imag", Number::Complex(part)) => {
                array.offset = self.part_offsets(&array).nth(usize::from(name == "imag"))?;
                array.ty = ArrayType { element: Number::Real(part), layout: Layout::Any, ..array.ty };
                array.into()
            }
            _ => return None,
        })
    }

    /// The same bytes as elements of type `element`, by NumPy's rules.
    pub(super) fn view(&mut self, value: &Value, element: Number) -> Flow {
        if let (Some(from), Number::Real(to)) = (value.ty.scalar(), element)
            && from.bytes() == to.bytes()
        {
            let bits = self.ir.cast(value.parts[0], stored(from));
            return Ok(Value::real(to, self.ir.cast(self.ir.compute(Op::Bitcast, &[bits], stored(to)), to)));
        }
        let mut array = Array::of(value)?;
        let (old, new) = (array.ty.element.bytes(), element.bytes());
        self.call_named("treadle.check_view", vec![value.clone(), Value::int(self.ir.int(new))])?;
        if let Some(last) = array.axes.last_mut().filter(|_| old != new) {
            let bytes = self.ir.binary(Binary::Mul, last.extent, self.ir.int(old));
            let stride = self.ir.int(new);
            *last = Axis { extent: self.ir.binary(Binary::FloorDiv, bytes, stride), stride };
            if array.ty.layout != Layout::C {
                array.ty.layout = Layout::Any;
            }
        }
        array.ty.element = element;
        Ok(array.into())
    }
}
