//! Arrays and views stay inside their memory.

use treadle::ErrorKind::{Compile, Invalid, Memory};
use treadle::{Array, Device, View};

use crate::{fails, function};

#[test]
fn a_view_has_the_elements_that_numpy_would_give_it() {
    let (flat, x) = (function("def f(x): return x"), [0, 1, 2, 3, 4, 5]);
    let read = |view: treadle::Result<View<&[i32]>>| flat.call::<Vec<i32>>((view.unwrap(),)).unwrap();
    assert_eq!(read(View::strided(&x[..], 5, &[2, 2], &[-3, -1])), [5, 4, 2, 1]);
    assert_eq!(read(View::strided(&x[..], 1, &[2, 2], &[0, 4])), [1, 5, 1, 5]);
    assert_eq!(read(View::new(&x[..], &[2, 3]).unwrap().sliced(1, 1..3).unwrap().transposed()), [1, 4, 2, 5]);
    assert_eq!(read(View::new(&x[..], &[2, 3]).unwrap().sliced(0, 2..2)), [0; 0]);
    assert_eq!(read(View::new(&x[3..4], &[])), [3]);
}

#[test]
fn a_view_cannot_leave_its_slice() {
    let x = &[0u32; 6][1..5];
    fails(View::new(x, &[5]), Invalid, "4 elements cannot have shape [5]");
    fails(View::new(x, &[1 << 63, 2, 4]), Invalid, "cannot have shape");
    fails(View::new(&x[..1], &[1; 300]), Invalid, "64 dimensions");
    fails(View::strided(x, 0, &[3], &[2]), Invalid, "not all inside");
    fails(View::strided(x, 0, &[2], &[-1]), Invalid, "not all inside");
    fails(View::strided(x, usize::MAX, &[1], &[1]), Invalid, "not all inside");
    fails(View::strided(x, 0, &[2], &[1 << 62]), Invalid, "too big");
    fails(View::strided(x, 0, &[2], &[1, 1]), Invalid, "do not match");
    fails(View::new(x, &[2, 2]).unwrap().sliced(1, 1..3), Invalid, "no part 1..3");
    fails(View::new(x, &[2, 2]).unwrap().sliced(2, 0..0), Invalid, "axis 2");
}

#[test]
fn a_part_of_an_array_is_written_in_place() {
    let fill = function("def f(x): x[:] = 9");
    let mut x = Array::<u8>::zeros(Device::CPU, &[2, 3]).unwrap();
    x.as_mut_slice().unwrap()[0] = 1;
    fill.call::<()>((x.view_mut().sliced(1, 2..3).unwrap(),)).unwrap();
    assert_eq!(x.as_slice().unwrap(), [1, 0, 9, 0, 0, 9]);
    fails(fill.call::<()>((&x.view_mut(),)), Compile, "read");
    fails(fill.call::<()>((&mut x.view(),)), Compile, "read");
}

#[test]
fn sizes_are_checked() {
    let mut x = Array::<f32>::zeros(Device::CPU, &[3]).unwrap();
    fails(x.copy_from_slice(&[1.0]), Invalid, "1 elements cannot have shape [3]");
    fails(x.copy_to_slice(&mut [1.0; 4]), Invalid, "4 elements");
    fails(Array::<f32>::zeros(Device::CPU, &[usize::MAX]), Invalid, "too big");
    fails(Array::<u8>::zeros(Device::CPU, &[1 << 60]), Memory, "cannot allocate");
    let empty = Array::<f64>::zeros(Device::CPU, &[4, 0]).unwrap();
    assert_eq!((empty.as_slice(), empty.to_vec().unwrap()), (Some(&[][..]), vec![]));
}
