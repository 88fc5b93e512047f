//! Kernels, on every device.

use treadle::ErrorKind::{Compile, Fault, Invalid};
use treadle::{Array, Complex, Device, Local, Program, Queue, Space};

use crate::{IMPORTS, fails, kernel};

const STEP: &str = "@kernel\ndef f(item, x): x[item.get_id(0)] += 1";

#[test]
fn every_kind_of_argument_arrives() {
    let f = kernel(
        "@kernel
def f(item, out, pair, flags, missing, z):
    out[0] = pair[0] + pair[1][1] * z
    out[1] = flags[1] if missing is None else missing",
    );
    let mut out = vec![Complex::<f32>::default(); 2];
    f.launch(1, (&mut out, (-3i8, &[0u64, 2]), &[false, true], None::<f32>, Complex::new(1.0, 4.0))).unwrap();
    assert_eq!(out, [Complex::new(-1.0, 8.0), Complex::new(1.0, 0.0)]);
}

#[test]
fn work_groups_have_barriers_local_memory_and_atomics() {
    let f = kernel(
        "from treadle.kernel_api import AtomicRef, MemoryOrder, MemoryScope, PrivateArray
@kernel
def f(item, total, x, tile):
    own = PrivateArray(2, np.int32)
    own[0] = x[item.get_global_id(0)]
    tile[item.get_local_id(0)] = own[0]
    treadle.group_barrier(item.get_group(), MemoryScope.WORK_GROUP)
    AtomicRef(total, 0, memory_order=MemoryOrder.RELAXED).fetch_add(tile[3])",
    );
    let (mut total, tile) = ([0], Local::new::<i32>(&[4]).unwrap());
    f.launch(Space::nd_range(&[8], &[4]).unwrap(), (&mut total, &[1, 2, 3, 4, 5, 6, 7, 8], &tile)).unwrap();
    assert_eq!(total, [4 * 4 + 4 * 8]);
    fails(Space::nd_range(&[8], &[3]), Invalid, "does not divide");
}

#[test]
fn cuda_kernels_have_their_names() {
    let f = kernel(
        "from treadle import int32
SIZE = 4
@cuda.jit(device=True)
def mirrored(i): return SIZE - 1 - i
@cuda.jit
def f(out):
    tile = cuda.shared.array(SIZE, int32)
    tile[cuda.threadIdx.x] = cuda.grid(1) + cuda.warpsize
    cuda.syncthreads()
    cuda.atomic.add(out, cuda.threadIdx.x, tile[mirrored(cuda.threadIdx.x)])",
    );
    let mut out = [0; 4];
    f.launch(Space::grid([2, 1, 1], [4, 1, 1], 0).unwrap(), (&mut out,)).unwrap();
    assert_eq!(out, [74, 72, 70, 68]);
    fails(f.launch(4, (&mut out,)), Invalid, "over a grid");
    fails(kernel(STEP).launch(Space::grid([1; 3], [1; 3], 0).unwrap(), (&mut out,)), Invalid, "over a range");
}

#[test]
fn what_is_shared_is_never_written() {
    fails(kernel(STEP).launch(1, (&[1],)), Compile, "read");
    fails(kernel(STEP).launch(1, (&Array::<i32>::zeros(Device::CPU, &[1]).unwrap(),)), Compile, "read");
    fails(
        kernel(&STEP.replace("@kernel", "@kernel('void(int32[:])')")).launch(1, (&[1],)),
        Compile,
        "readonly",
    );
    for write in [
        "treadle.AtomicRef(x, 0).fetch_add(1)",
        "x.view(np.uint8)[0] = 0",
        "x.reshape(1, 2).T[0] = 0",
        "np.lib.stride_tricks.as_strided(x, writeable=True)[0] = 0",
        "np.asarray(x)[0] = 0",
        "x.flat[0] = 0",
        "x += 1",
        "np.add(x, x, x)",
        "x.sort()",
        "np.put(x, 0, 0)",
        "np.random.shuffle(x)",
        "(x if x[0] else np.zeros(2, np.int32))[0] = 0",
        "[np.zeros(2, np.int32), x][1][0] = 0",
        "y = [np.zeros(2, np.int32)]; y.append(x); y[1][0] = 0",
        "clear(x)\n@njit('void(int32[:])')\ndef clear(x): x[0] = 0",
    ] {
        let outcome = crate::function(&format!("def f(x): {write}")).call::<()>((&[2, 1],));
        assert_eq!(outcome.map_err(|error| error.kind()), Err(Compile), "{write}");
    }
}

#[test]
fn only_an_unsafe_program_goes_unchecked() {
    let text = "@treadle.device_func(boundscheck=False)\ndef g(x): x[1] = 5\n@kernel\ndef f(item, x): g(x)";
    let mut x = [0, 0];
    fails(kernel(text).launch(1, (&mut x[..1],)), Fault, "IndexError");
    assert_eq!(x, [0, 0]);

    #[expect(unsafe_code, reason = "it is what is tested")]
    // SAFETY: nothing is launched.
    let unchecked = unsafe { Program::allowing_unchecked("a.py", &format!("{IMPORTS}{text}")) };
    let checks = |f: treadle::Kernel| f.explain(1, (&mut [0],)).unwrap().to_string().contains("check");
    assert!(checks(kernel(text)) && !checks(unchecked.unwrap().kernel("f").unwrap()));
}

#[test]
fn bad_launches_are_errors() {
    let f = kernel(STEP);
    fails(f.launch(1, ()), Compile, "`x`");
    fails(f.launch([1; 4], (&mut [0],)), Invalid, "3 dimensions");
    fails(f.launch([0; 0], (&mut [0],)), Invalid, "3 dimensions");
    fails(f.launch(usize::MAX, (&mut [0],)), Invalid, "2**63");
    f.launch(0, (&mut [0; 0],)).unwrap();
}

#[test]
fn threads_share_a_kernel() {
    let (f, mut x) = (kernel(STEP), vec![0u16; 4000]);
    std::thread::scope(|scope| {
        for part in x.chunks_mut(1000) {
            scope.spawn(|| (0..50).try_for_each(|_| f.launch(1000, (&mut *part,))).unwrap());
        }
    });
    assert_eq!(x, [50; 4000]);
}

#[test]
fn queues_keep_arrays_and_report_faults_on_every_device() {
    let (f, devices) = (kernel(STEP), Device::all());
    assert!(devices.len() > 1 || std::env::var_os("REQUIRE_VENDORS").is_none());
    for device in devices {
        let (first, second) = (Queue::new(device).unwrap(), Queue::new(device).unwrap());
        let (mut x, mut host) = (Array::from_slice(device, &[2], &[1, 2]).unwrap(), [7, 8]);
        first.submit(&f, 2, (&mut x,)).unwrap();
        let start = first.record().unwrap();
        second.after(&start).unwrap();
        second.submit(&f, 2, (&mut x,)).unwrap();
        second.submit(&f, 2, (&mut Array::<i32>::zeros(device, &[2]).unwrap(),)).unwrap();
        assert_eq!(x.to_vec().unwrap(), [3, 4]);
        assert!(start.seconds_until(&second.record().unwrap()).unwrap() >= 0.0);

        first.submit(&f, 2, (&mut host,)).unwrap();
        assert_eq!(host, [8, 9]);

        // Other tests read arrays on the CPU, and could be given its fault.
        if device != Device::CPU {
            first.submit(&f, 3, (&mut x,)).unwrap();
            fails(first.wait(), Fault, "in work-item 2 of kernel `f`");
            fails(Queue::new(Device::CPU).unwrap().submit(&f, 2, (&mut x,)), Invalid, "on both");
            fails(crate::function("def f(x): pass").call::<()>((&x,)), Invalid, "runs on the CPU");
            let zeros: Array<i64> = treadle::algorithms::transform(&x, "lambda x: x * 0").run().unwrap();
            assert_eq!((zeros.device(), zeros.to_vec().unwrap()), (device, vec![0, 0]));
        }
    }
}
