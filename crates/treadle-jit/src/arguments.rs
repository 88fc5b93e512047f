//! The arguments of a launch, flattened: tokens that spell their types, and words that hold their values.

use smallvec::SmallVec;
use treadle_front::{ArrayType, Element, Layout, Number, Object, Type};
use treadle_ir::{Constant, Scalar};
use treadle_runtime::{Buffer, Caller, Device, Shape, Storage};

use crate::token::next_type;
use crate::{LocalAccessor, Space, Token};

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub(crate) tokens: SmallVec<[Token; 16]>,
    pub(crate) words: Words,
    pub(crate) arrays: SmallVec<[Storage; 8]>,
    /// The first two that arrays belong to.
    devices: [Option<Device>; 2],
}

pub(crate) type Words = SmallVec<[u64; 64]>;

/// One argument, or one item of a tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    None,
    Real(Constant),
    Complex(Constant, Constant),
    /// The bits of a float16.
    Half(u16),
    Array {
        ty: ArrayType,
        address: usize,
        extents: &'a [usize],
        strides: &'a [isize],
        /// An array of the host has none, and fits any device.
        placement: Option<Placement<'a>>,
    },
    Local(&'a LocalAccessor),
    /// A tuple of this length, whose items come next.
    Tuple(usize),
    /// The same, with the number of its class, which is like a function's.
    NamedTuple {
        class: usize,
        length: usize,
    },
    /// A member of the enum with this number, whose value comes next.
    Member(usize),
    Str(&'a str),
    NumberClass(Number),
    DType(Element),
    /// A function, by a number that is its alone while any specialisation for it lives.
    Function(usize),
}

/// The device that an array belongs to, and its memory: that device's, or else the CPU's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement<'a> {
    pub device: Device,
    pub buffer: &'a Buffer,
}

/// That of the type of an array with this shape.
pub fn layout_of(shape: &Shape) -> Layout {
    let axes = 0..shape.extents().len();
    match () {
        () if shape.is_dense(axes.clone()) => Layout::C,
        () if shape.is_dense(axes.rev()) => Layout::Fortran,
        () => Layout::Any,
    }
}

impl Value<'_> {
    #[inline(always)]
    pub fn token(&self) -> Token {
        match *self {
            Self::None => Token::None,
            Self::Real(value) => Token::Number(Number::Real(value.scalar())),
            Self::Complex(real, _) => Token::Number(Number::Complex(real.scalar())),
            Self::Half(_) => Token::Number(Number::Half),
            Self::Array { ty, .. } => Token::Array(ty),
            Self::Local(accessor) => Token::Local(accessor.ty()),
            Self::NamedTuple { class, .. } => Token::NamedTuple(class),
            Self::Member(class) => Token::Member(class),
            Self::Tuple(length) => Token::Tuple(length),
            Self::Str(text) => Token::Str(text.len()),
            Self::NumberClass(number) => Token::NumberClass(number),
            Self::DType(element) => Token::DType(element),
            Self::Function(identity) => Token::Function(identity),
        }
    }
}

impl Arguments {
    /// Starts the arguments of a kernel: the work-item comes first, if it takes one.
    #[inline(always)]
    pub fn push_item(&mut self, space: &Space) {
        if let Some(item) = space.item() {
            self.tokens.push(item);
        }
    }

    #[inline(always)]
    pub fn push(&mut self, value: &Value<'_>) {
        self.tokens.push(value.token());
        match *value {
            Value::Str(text) => self.tokens.extend(text.bytes().map(Token::Byte)),
            Value::NamedTuple { length, .. } => self.tokens.push(Token::Tuple(length)),
            _ => {}
        }
        self.push_hidden(value);
    }

    /// As `push` of a [`Value::Real`] with these bits.
    #[inline(always)]
    pub fn push_real(&mut self, scalar: Scalar, bits: u64) {
        self.push_token(Token::Number(Number::Real(scalar)));
        self.words.push(bits);
    }

    /// Written in place: to copy a token that was just put together from bytes stalls the processor.
    #[inline(always)]
    fn push_token(&mut self, token: Token) {
        self.tokens.push(Token::None);
        let last = self.tokens.len() - 1;
        self.tokens[last] = token;
    }

    /// Whether it has nothing to drop.
    #[inline]
    pub fn is_plain(&self) -> bool {
        !(self.is_placed() || self.tokens.spilled() || self.words.spilled() || self.arrays.spilled())
    }

    /// Adds all of `others`.
    pub fn extend(&mut self, others: &Self) {
        self.tokens.extend_from_slice(&others.tokens);
        self.words.extend_from_slice(&others.words);
        self.arrays.extend(others.arrays.iter().cloned());
        others.devices.into_iter().flatten().for_each(|device| self.note_device(device));
    }

    #[inline]
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Whether the function or the class with this number is among them.
    pub fn mentions(&self, number: usize) -> bool {
        [Token::Function, Token::NamedTuple, Token::Member]
            .iter()
            .any(|token| self.tokens.contains(&token(number)))
    }

    #[inline]
    pub fn are_numbers(&self) -> bool {
        self.tokens.iter().all(|token| matches!(token, Token::Number(_) | Token::Tuple(_)))
    }

    /// Says that the next argument is for the parameter with this number. No positional one may follow.
    pub fn push_keyword(&mut self, parameter: usize) {
        self.tokens.push(Token::Keyword(parameter));
    }

    /// The parameters that the last arguments are for.
    pub fn keywords(&self) -> impl Iterator<Item = usize> {
        self.tokens.iter().filter_map(|token| if let Token::Keyword(it) = token { Some(*it) } else { None })
    }

    /// Adds a captured value. These follow the caller's arguments, and do not choose the specialisation.
    #[inline(always)]
    pub fn push_hidden(&mut self, value: &Value<'_>) {
        match *value {
            Value::Real(value) => self.words.push(value.bits()),
            Value::Complex(real, imaginary) => self.words.extend([real.bits(), imaginary.bits()]),
            Value::Half(bits) => self.words.push(bits.into()),
            Value::Local(accessor) => self.words.extend_from_slice(accessor.words()),
            Value::Array { ty, address, extents, strides, placement } => {
                self.push_memory(ty.writable, address, extents, strides, placement);
            }
            _ => {}
        }
    }

    /// As `push` of a [`Value::Array`], and a tenth quicker for a small launch.
    #[inline(always)]
    pub fn push_array(
        &mut self,
        ty: ArrayType,
        address: usize,
        extents: &[usize],
        strides: &[isize],
        placement: Option<Placement<'_>>,
    ) {
        self.push_token(Token::Array(ty));
        self.push_memory(ty.writable, address, extents, strides, placement);
    }

    #[inline(always)]
    fn push_memory(
        &mut self,
        is_writable: bool,
        address: usize,
        extents: &[usize],
        strides: &[isize],
        placement: Option<Placement<'_>>,
    ) {
        match placement {
            None => self.arrays.push(Storage::Host { is_writable }),
            Some(placement) => self.place(placement, is_writable),
        }
        self.words.push(address as u64);
        extents.iter().for_each(|&extent| self.words.push(extent as u64));
        strides.iter().for_each(|&stride| self.words.push(stride as u64));
    }

    fn place(&mut self, Placement { device, buffer }: Placement<'_>, is_writable: bool) {
        // Only the layers have a use for a buffer of the CPU, and a handle takes time to clone.
        let is_named = device.is_host() && treadle_runtime::layers::any();
        self.arrays.push(match buffer.device().is_host() && !is_named {
            true => Storage::Host { is_writable },
            false => Storage::Buffer { buffer: buffer.clone(), is_writable },
        });
        self.note_device(device);
    }

    fn note_device(&mut self, device: Device) {
        if let Some(slot) = self.devices.iter_mut().find(|slot| slot.is_none_or(|known| known == device)) {
            *slot = Some(device);
        }
    }

    /// Compute follows data: the device of the arrays, if any has one. The error is two that differ.
    #[inline]
    pub fn device(&self) -> Result<Option<Device>, [Device; 2]> {
        match self.devices {
            [Some(first), Some(second)] => Err([first, second]),
            [only, _] => Ok(only),
        }
    }

    /// Whether any array belongs to a device, be that the CPU.
    #[inline]
    pub fn is_placed(&self) -> bool {
        self.devices[0].is_some()
    }

    /// The device of the first array that the host cannot touch.
    pub fn out_of_reach(&self) -> Option<Device> {
        self.arrays.iter().find(|storage| storage.on_host(0).is_none())?.buffer().map(Buffer::device)
    }

    /// Waits for the devices whose memory the arrays are in.
    pub fn wait(&self, caller: &dyn Caller) -> Result<(), treadle_runtime::Error> {
        let mut devices: Vec<_> =
            self.arrays.iter().filter_map(Storage::buffer).map(Buffer::device).collect();
        devices.retain(|device| !device.is_host());
        devices.dedup();
        devices.into_iter().try_for_each(|device| device.default_queue()?.wait(caller))
    }

    /// Where hidden arguments would start.
    #[inline]
    pub fn end(&self) -> (usize, usize) {
        (self.words.len(), self.arrays.len())
    }

    /// Takes out the hidden arguments from an `end` on. Their devices still count.
    pub fn truncate(&mut self, (words, arrays): (usize, usize)) {
        self.words.truncate(words);
        self.arrays.truncate(arrays);
    }

    /// Where each array is stored, its first word and its shape. `layout` is that of code which takes these.
    pub fn arrays(
        &self,
        layout: &[treadle_ir::Argument],
    ) -> Result<impl Iterator<Item = (&Storage, u64, Shape)>, treadle_runtime::Error> {
        let shapes = treadle_runtime::shapes(layout, &self.words)?;
        Ok(self.arrays.iter().zip(shapes).map(|(storage, (word, shape))| (storage, self.words[word], shape)))
    }

    /// Whether a launch must end before the host may touch one of the arrays.
    pub fn has_host_arrays(&self) -> bool {
        self.arrays.iter().any(|storage| storage.buffer().is_none())
    }

    /// The type of each argument. `object` gives the function or the class that has a number.
    pub fn types(&self, object: &dyn Fn(usize) -> Object) -> Vec<Type> {
        let mut tokens = self.tokens.iter().copied();
        std::iter::from_fn(|| next_type(&mut tokens, object)).collect()
    }
}

#[cfg(test)]
mod tests {
    use treadle_front::Handle;

    use super::*;

    #[test]
    fn nested_values_give_back_their_types_and_words() {
        let float = Number::Real(Scalar::F32);
        let ty = ArrayType { element: float.into(), rank: 2, layout: Layout::Any, writable: true };
        let mut arguments = Arguments::default();
        arguments.push_item(&Space::typical(Some(Token::Item(2))));
        for value in [
            Value::Tuple(3),
            Value::Str("größe"),
            Value::Tuple(0),
            Value::Real(Constant::float(Scalar::F32, 1.5)),
            Value::Array { ty, address: 4096, extents: &[3, 5], strides: &[-40, 8], placement: None },
            Value::Function(70),
        ] {
            arguments.push(&value);
        }
        let tuple = Type::Tuple(vec![Type::Str("größe".into()), Type::Tuple(vec![]), Type::Number(float)]);
        assert_eq!(
            arguments.types(&|identity| Object::Function(Handle(identity as u32 / 10))),
            [Type::Item(2), tuple, Type::Array(ty), Type::Function(Handle(7))]
        );
        assert_eq!(arguments.words[..], [1.5f32.to_bits().into(), 4096, 3, 5, -40i64 as u64, 8]);
    }
}
