//! Rust's numbers as those of the kernel language.

use num_complex::Complex;
pub use treadle_front::Number as DType;
use treadle_ir::{Constant, Scalar as Real};
use treadle_jit::Value;

/// A type that compiled code can read: an [`Element`] or `bool`.
pub trait Number: Copy + Into<Scalar> + sealed::Sealed + Send + Sync + 'static {
    /// NumPy's type for it.
    const DTYPE: DType;

    /// `None` unless this type holds every value of the scalar's, or both are integers and it holds this one.
    fn from_scalar(scalar: Scalar) -> Option<Self>;
}

/// A type that compiled code can write, because any bits are a value of it: an integer, a float or a
/// [`Complex`].
///
/// ```compile_fail,E0277
/// fn write(kernel: treadle::Kernel, flags: &mut [bool]) {
///     kernel.launch(1, (flags,));
/// }
/// ```
pub trait Element: Number + Default {}

mod sealed {
    pub trait Sealed {}
}

/// A number and its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    dtype: DType,
    /// The bits of each part.
    words: [u64; 2],
}

impl Scalar {
    #[inline(always)]
    pub(crate) fn from_words(dtype: DType, words: [u64; 2]) -> Self {
        Self { dtype, words: words.map(|word| Constant::from_bits(dtype.part(), word).bits()) }
    }

    /// The number that lies in memory as `bytes`. It panics if they are too few.
    #[inline]
    pub fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        let size = dtype.part().bytes() as usize;
        let word =
            |part: usize| bytes[part * size..][..size].iter().rfold(0, |word, &it| word << 8 | u64::from(it));
        let first = if dtype.part() == Real::Bool { (bytes[0] != 0).into() } else { word(0) };
        Self::from_words(dtype, [first, if dtype.width() == 2 { word(1) } else { 0 }])
    }

    /// How it lies in memory.
    pub fn to_bytes(self) -> Vec<u8> {
        let size = self.dtype.part().bytes() as usize;
        self.words[..self.dtype.width()]
            .iter()
            .flat_map(|word| word.to_le_bytes().into_iter().take(size))
            .collect()
    }

    /// Its type.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The same value in another type, by the rule of [`Number::from_scalar`].
    pub fn to(self, dtype: DType) -> Option<Self> {
        let (from, to) = (self.dtype.part(), dtype.part());
        let convert = |word| {
            let part = Constant::from_bits(from, word);
            match (part.as_int(), part.as_float()) {
                (Some(value), _) if to.is_int() && (to.limits().0..=to.limits().1).contains(&value) => {
                    Some(Constant::int(to, value).bits())
                }
                (_, Some(value)) if to == Real::F64 => Some(value.to_bits()),
                _ => None,
            }
        };
        match dtype {
            _ if dtype == self.dtype => Some(self),
            _ if [dtype, self.dtype].contains(&DType::Half) || dtype.width() < self.dtype.width() => None,
            _ => Some(Self { dtype, words: [convert(self.words[0])?, convert(self.words[1])?] }),
        }
    }

    #[inline(always)]
    pub(crate) fn value(self) -> Value<'static> {
        let [first, second] = self.words.map(|word| Constant::from_bits(self.dtype.part(), word));
        match self.dtype {
            DType::Real(_) => Value::Real(first),
            DType::Complex(_) => Value::Complex(first, second),
            DType::Half => Value::Half(first.bits() as u16),
        }
    }
}

macro_rules! numbers {
    ($($ty:ty: $dtype:expr, $words:expr, $value:expr;)*) => {$(
        impl sealed::Sealed for $ty {}

        impl Number for $ty {
            const DTYPE: DType = $dtype;

            fn from_scalar(scalar: Scalar) -> Option<Self> {
                let value: fn([u64; 2]) -> Self = $value;
                Some(value(scalar.to($dtype)?.words))
            }
        }

        impl From<$ty> for Scalar {
            #[inline(always)]
            fn from(number: $ty) -> Self {
                let words: fn($ty) -> [u64; 2] = $words;
                Self::from_words($dtype, words(number))
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty: $real:ident),*) => {$(
        numbers! { $ty: DType::Real(Real::$real), |it| [it as u64, 0], |[word, _]| word as $ty; }
        impl Element for $ty {}
    )*};
}

macro_rules! floats {
    ($($ty:ty: $real:ident),*) => {$(
        numbers! {
            $ty: DType::Real(Real::$real), |it| [it.to_bits() as u64, 0],
                |[word, _]| <$ty>::from_bits(word as _);
            Complex<$ty>: DType::Complex(Real::$real), |it| [it.re, it.im].map(|part| part.to_bits() as u64),
                |[re, im]| Complex::new(<$ty>::from_bits(re as _), <$ty>::from_bits(im as _));
        }
        impl Element for $ty {}
        impl Element for Complex<$ty> {}
    )*};
}

const _: () = assert!(usize::BITS == 64 && cfg!(target_endian = "little"));

numbers! { bool: DType::Real(Real::Bool), |it| [it.into(), 0], |[word, _]| word != 0; }
integers!(i8: I8, i16: I16, i32: I32, i64: I64, isize: I64, u8: U8, u16: U16, u32: U32, u64: U64, usize: U64);
floats!(f32: F32, f64: F64);
