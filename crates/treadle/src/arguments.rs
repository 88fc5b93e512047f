//! What can be passed to compiled code.

use treadle_front::{ArrayType, Layout};
use treadle_jit::{LocalAccessor, Placement, Value};

use crate::numbers::{DType, Scalar};
use crate::{Element, Number, Result};

/// One argument: a [`Number`], an array (see [`Lend`]), a [`Local`], a tuple of arguments, or an `Option` of
/// one, whose `None` is Python's.
pub trait Argument {
    /// Adds it to a list. An implementation for a type of your own passes on to another's.
    fn push<'a>(self, list: &mut Flat<'a>)
    where
        Self: 'a;
}

/// All the arguments of a call: a tuple of up to 12 [`Argument`]s.
pub trait Arguments {
    /// Adds each to a list.
    fn push_all<'a>(self, list: &mut Flat<'a>)
    where
        Self: 'a;
}

/// A list of arguments, whose arrays are lent for `'a`.
pub struct Flat<'a> {
    pub(crate) inner: treadle_jit::Arguments,
    /// Invariant, or an array with a shorter life could be added.
    lent: std::marker::PhantomData<fn(&'a ()) -> &'a ()>,
}

impl<'a> Flat<'a> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self { inner: Default::default(), lent: Default::default() }
    }
}

/// An array that compiled code can use: a slice, a `Vec`, a Rust array, a [`View`](crate::View) or an
/// [`Array`](crate::Array). By `&` it is read-only, and code that would write to it does not compile.
pub trait Lend {
    /// Says where the elements are.
    fn lend<'a, R>(self, to: impl FnOnce(Parts<'a, '_>) -> R) -> R
    where
        Self: 'a;
}

/// Elements that stay valid for `'a`. Only this crate makes one.
pub struct Parts<'a, 'shape> {
    pub(crate) ty: ArrayType,
    pub(crate) address: usize,
    pub(crate) extents: &'shape [usize],
    pub(crate) strides: &'shape [isize],
    pub(crate) placement: Option<Placement<'shape>>,
    pub(crate) lent: std::marker::PhantomData<&'a ()>,
}

#[inline(always)]
fn lend_run<'a, R>(
    (dtype, address, length): (DType, usize, usize),
    writable: bool,
    to: impl FnOnce(Parts<'a, '_>) -> R,
) -> R {
    let ty = ArrayType { element: dtype.into(), rank: 1, layout: Layout::C, writable };
    let (extents, strides) = (&[length], &[dtype.bytes() as isize]);
    to(Parts { ty, address, extents, strides, placement: None, lent: Default::default() })
}

macro_rules! slices {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<T: Number, $($generics)*> Lend for &$ty {
            #[inline(always)]
            fn lend<'a, R>(self, to: impl FnOnce(Parts<'a, '_>) -> R) -> R where Self: 'a {
                lend_run((T::DTYPE, self.as_ptr().expose_provenance(), self.len()), false, to)
            }
        }

        impl<T: Element, $($generics)*> Lend for &mut $ty {
            #[inline(always)]
            fn lend<'a, R>(self, to: impl FnOnce(Parts<'a, '_>) -> R) -> R where Self: 'a {
                let length = self.len();
                lend_run((T::DTYPE, self.as_mut_ptr().expose_provenance(), length), true, to)
            }
        }
    )*};
}

slices! { [] [T]; [] Vec<T>; [const N: usize] [T; N]; }

impl<A: Lend> Argument for A {
    #[inline(always)]
    fn push<'a>(self, list: &mut Flat<'a>)
    where
        Self: 'a,
    {
        self.lend(|it: Parts<'a, '_>| {
            list.inner.push_array(it.ty, it.address, it.extents, it.strides, it.placement)
        });
    }
}

impl Argument for Scalar {
    #[inline(always)]
    fn push<'a>(self, list: &mut Flat<'a>)
    where
        Self: 'a,
    {
        match self.value() {
            Value::Real(real) => list.inner.push_real(real.scalar(), real.bits()),
            other => list.inner.push(&other),
        }
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Argument for $ty {
            #[inline(always)]
            fn push<'a>(self, list: &mut Flat<'a>) where Self: 'a {
                Scalar::from(self).push(list);
            }
        }
    )*};
}

numbers!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
numbers!(crate::Complex<f32>, crate::Complex<f64>);

impl<A: Argument> Argument for Option<A> {
    fn push<'a>(self, list: &mut Flat<'a>)
    where
        Self: 'a,
    {
        match self {
            Some(argument) => argument.push(list),
            None => list.inner.push(&Value::None),
        }
    }
}

/// An array that each work-group gets for itself: Python's `LocalAccessor`.
#[derive(Clone, Debug)]
pub struct Local(LocalAccessor);

impl Local {
    /// With one to three dimensions.
    pub fn new<T: Element>(shape: &[usize]) -> Result<Self> {
        Self::of(T::DTYPE, shape)
    }

    /// The same for a type that is known only at run time.
    pub fn of(dtype: DType, shape: &[usize]) -> Result<Self> {
        let shape: Vec<_> = shape.iter().map(|&extent| extent.try_into().unwrap_or(i64::MAX)).collect();
        Ok(Self(LocalAccessor::new(&shape, dtype.into())?))
    }
}

impl Argument for &Local {
    fn push<'a>(self, list: &mut Flat<'a>)
    where
        Self: 'a,
    {
        list.inner.push(&Value::Local(&self.0));
    }
}

/// Calls `implement` with the type parameters and fields of each tuple from 1 item to 12.
macro_rules! for_tuples {
    ($implement:ident) => {
        $crate::arguments::for_tuples!($implement [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($implement:ident [$($done:tt)*]) => {};
    ($implement:ident [$($done:tt)*] $name:ident $field:tt $($rest:tt)*) => {
        $implement!($($done)* $name $field);
        $crate::arguments::for_tuples!($implement [$($done)* $name $field] $($rest)*);
    };
}
pub(crate) use for_tuples;

macro_rules! tuple {
    ($($name:ident $field:tt)*) => {
        impl<$($name: Argument),*> Arguments for ($($name,)*) {
            #[inline(always)]
            fn push_all<'a>(self, list: &mut Flat<'a>) where Self: 'a {
                $(self.$field.push(list);)*
            }
        }

        impl<$($name: Argument),*> Argument for ($($name,)*) {
            fn push<'a>(self, list: &mut Flat<'a>) where Self: 'a {
                list.inner.push(&Value::Tuple([$($field),*].len()));
                self.push_all(list);
            }
        }
    };
}

for_tuples!(tuple);

impl Arguments for () {
    fn push_all<'a>(self, _: &mut Flat<'a>)
    where
        Self: 'a,
    {
    }
}
