//! Arrays: their elements, and the views that change no index.

use treadle_ir::{Binary, Op, Scalar};

use super::{Flow, Lowering, Stop, over_limit, typing};
use crate::limits::RANK;
use crate::value::{Part, Static, Ty, Value};
use crate::{ArrayType, Element, Layout, Number};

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

    pub(super) fn extents(&self) -> impl Iterator<Item = Part> {
        self.axes.iter().map(|axis| axis.extent)
    }

    /// Refuses an array that is read-only.
    pub(super) fn writable(value: &Value) -> Flow<Self> {
        let array = Self::of(value)?;
        if !array.ty.writable {
            return Err(typing(format!("cannot write to a read-only array: it is {}", value.ty)));
        }
        Ok(array)
    }

    pub(super) fn transposed(mut self) -> Self {
        self.ty.rank = self.axes.len() as u8;
        self.ty.layout = self.ty.transposed_layout();
        self.axes.reverse();
        self
    }

    fn strides(&self) -> impl Iterator<Item = Part> {
        self.axes.iter().map(|axis| axis.stride)
    }
}

pub(super) fn require_rank(rank: usize) -> Flow<()> {
    if rank > RANK { Err(over_limit("this array has too many dimensions", RANK)) } else { Ok(()) }
}

impl ArrayType {
    pub(super) fn transposed_layout(self) -> Layout {
        match self.layout {
            Layout::C if self.rank > 1 => Layout::Fortran,
            Layout::Fortran => Layout::C,
            layout => layout,
        }
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        let parts = [array.buffer, array.offset].into_iter().chain(array.extents()).chain(array.strides());
        Self { ty: Ty::Array(ArrayType { rank: array.axes.len() as u8, ..array.ty }), parts: parts.collect() }
    }
}

impl Lowering<'_, '_> {
    /// A writable array in C order.
    pub(super) fn contiguous(&self, element: Element, buffer: Part, offset: Part, extents: &[Part]) -> Array {
        let (mut axes, mut stride) = (Vec::new(), self.ir.int(element.bytes()));
        for &extent in extents.iter().rev() {
            axes.insert(0, Axis { extent, stride });
            stride = self.ir.binary(Binary::Mul, stride, extent);
        }
        let ty = ArrayType { element, rank: axes.len() as u8, layout: Layout::C, writable: true };
        Array { ty, buffer, offset, axes }
    }

    /// The element at the offset of an array with no axes. A record stays where it is.
    pub(super) fn load(&self, mut array: Array) -> Value {
        let Element::Number(number) = array.ty.element else {
            array.ty.layout = Layout::C;
            return array.into();
        };
        let offsets = self.part_offsets(number, array.offset);
        let parts = offsets.map(|offset| self.load_part(array.buffer, offset, number.part()));
        Value { ty: Ty::Number(number), parts: parts.collect() }
    }

    pub(super) fn load_part(&self, buffer: Part, offset: Part, scalar: Scalar) -> Part {
        self.ir.cast(self.ir.compute(Op::Load, &[buffer, offset], scalar.in_memory()), scalar)
    }

    /// Writes the element of an array with no axes.
    pub(super) fn store(&mut self, array: &Array, value: &Value) -> Flow<()> {
        let number = match array.ty.element {
            Element::Number(number) => number,
            Element::Record(record) => return self.store_record(array, record, value),
        };
        let parts = self.convert(value, &Ty::Number(number))?.parts;
        for (offset, part) in self.part_offsets(number, array.offset).zip(parts) {
            self.ir.emit(
                Op::Store,
                &[array.buffer, offset, self.ir.cast(part, number.part().in_memory())],
                &[],
            );
        }
        Ok(())
    }

    fn part_offsets(&self, number: Number, offset: Part) -> impl Iterator<Item = Part> + use<> {
        let imaginary = || self.ir.binary(Binary::Add, offset, self.ir.int(number.part().bytes()));
        std::iter::once(offset).chain((number.width() == 2).then(imaginary))
    }

    /// `array[position]`, for a position that is known to be in range.
    pub(super) fn row(&self, mut array: Array, position: Part) -> Value {
        array.offset = self.ir.advance(array.offset, position, array.axes.remove(0).stride);
        if array.ty.layout != Layout::C {
            array.ty.layout = Layout::Any;
        }
        self.element_or_view(array)
    }

    pub(super) fn element_or_view(&self, array: Array) -> Value {
        if array.axes.is_empty() { self.load(array) } else { array.into() }
    }

    pub(super) fn array_attribute(&self, mut array: Array, name: &str) -> Option<Value> {
        let ArrayType { element, rank, .. } = array.ty;
        let product = |first| self.ir.product(first, array.extents());
        Some(match (name, element) {
            ("shape", _) => Value::int_tuple(array.extents()),
            ("strides", _) => Value::int_tuple(array.strides()),
            ("ndim", _) => Value::int(self.ir.int(rank)),
            ("size", _) => Value::int(product(1)),
            ("nbytes", _) => Value::int(product(element.bytes())),
            ("itemsize", _) => Value::int(self.ir.int(element.bytes())),
            ("dtype", _) => Static::DType(element).into(),
            ("T", _) => array.transposed().into(),
            ("real", Element::Number(Number::Real(_) | Number::Half)) => array.into(),
            ("real" | "imag", Element::Number(number @ Number::Complex(part))) => {
                array.offset = self.part_offsets(number, array.offset).nth(usize::from(name == "imag"))?;
                array.ty = ArrayType { element: Number::Real(part).into(), layout: Layout::Any, ..array.ty };
                array.into()
            }
            _ => return None,
        })
    }

    /// The same bytes as elements of type `element`, by NumPy's rules.
    pub(super) fn view(&mut self, value: &Value, element: Element) -> Flow {
        if let (Some(from), Some(to)) = (value.ty.number(), element.number())
            && (from.bytes(), from.width(), to.width()) == (to.bytes(), 1, 1)
        {
            let bits = self.ir.cast(value.parts[0], from.part().in_memory());
            let part = self.ir.cast(self.ir.compute(Op::Bitcast, &[bits], to.part().in_memory()), to.part());
            return Ok(Value { ty: Ty::Number(to), parts: [part][..].into() });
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
