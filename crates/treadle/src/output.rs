//! What compiled code gives, as Rust's types.

use std::any::type_name;

use crate::arguments::for_tuples;
use crate::elements::Elements;
use crate::numbers::Scalar;
use crate::{Array, Complex, Element, Error, Number, Result};

/// A result of any type.
#[derive(Debug)]
pub enum Outcome {
    /// Python's `None`.
    None,
    /// A number.
    Scalar(Scalar),
    /// An array.
    Array(Elements),
    /// Several results.
    Tuple(Vec<Outcome>),
}

/// A type for the result of a [`Function`](crate::Function) or an algorithm: `()`, a [`Number`], an
/// [`Array`], a
/// `Vec` of an array's elements, or a tuple or an `Option` of these.
///
/// The code decides what it gives, by NumPy's rules: a sum of `i32` is an `i64`. To ask for another type is
/// an error, unless [`Number::from_scalar`] allows it. A position can be a `usize`.
pub trait Output: Sized {
    #[doc(hidden)]
    fn from_outcome(outcome: Fresh) -> Result<Self>;
}

/// An outcome whose arrays are dense, and their memory's only holders. Only this crate makes one.
#[doc(hidden)]
pub struct Fresh(pub(crate) Outcome);

impl Outcome {
    fn describe(&self) -> String {
        match self {
            Self::None => "None".into(),
            Self::Scalar(scalar) => scalar.dtype().to_string(),
            Self::Array(array) => format!("an array of {}", array.dtype()),
            Self::Tuple(items) => {
                format!("({})", Vec::from_iter(items.iter().map(Self::describe)).join(", "))
            }
        }
    }

    fn refuse<T>(&self) -> Error {
        Error::invalid(format!(
            "the result is {}, which does not fit `{}`",
            self.describe(),
            type_name::<T>()
        ))
    }
}

impl Output for Outcome {
    fn from_outcome(Fresh(outcome): Fresh) -> Result<Self> {
        Ok(outcome)
    }
}

impl Output for () {
    fn from_outcome(Fresh(outcome): Fresh) -> Result<Self> {
        if let Outcome::None = outcome { Ok(()) } else { Err(outcome.refuse::<Self>()) }
    }
}

impl<T: Output> Output for Option<T> {
    fn from_outcome(outcome: Fresh) -> Result<Self> {
        if let Outcome::None = outcome.0 { Ok(None) } else { T::from_outcome(outcome).map(Some) }
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Output for $ty {
            fn from_outcome(Fresh(outcome): Fresh) -> Result<Self> {
                match outcome {
                    Outcome::Scalar(scalar) if let Some(number) = Self::from_scalar(scalar) => Ok(number),
                    other => Err(other.refuse::<Self>()),
                }
            }
        }
    )*};
}

numbers!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64, Complex<f32>, Complex<f64>);

impl<T: Element> Output for Array<T> {
    fn from_outcome(Fresh(outcome): Fresh) -> Result<Self> {
        match outcome {
            Outcome::Array(elements) if elements.dtype() == T::DTYPE => Ok(Self::of(elements)),
            other => Err(other.refuse::<Self>()),
        }
    }
}

impl<T: Element> Output for Vec<T> {
    fn from_outcome(outcome: Fresh) -> Result<Self> {
        Array::from_outcome(outcome)?.to_vec()
    }
}

impl Output for Vec<bool> {
    fn from_outcome(Fresh(outcome): Fresh) -> Result<Self> {
        match outcome {
            Outcome::Array(elements) if elements.dtype() == bool::DTYPE => {
                Ok(Array::<u8>::of(elements.into_bytes())
                    .to_vec()?
                    .into_iter()
                    .map(|byte| byte != 0)
                    .collect())
            }
            other => Err(other.refuse::<Self>()),
        }
    }
}

macro_rules! tuple {
    ($($name:ident $field:tt)*) => {
        impl<$($name: Output),*> Output for ($($name,)*) {
            fn from_outcome(Fresh(outcome): Fresh) -> Result<Self> {
                match outcome {
                    Outcome::Tuple(mut items) if items.len() == [$($field),*].len() => {
                        let mut take = |index| Fresh(std::mem::replace(&mut items[index], Outcome::None));
                        Ok(($($name::from_outcome(take($field))?,)*))
                    }
                    other => Err(other.refuse::<Self>()),
                }
            }
        }
    };
}

for_tuples!(tuple);
