//! What the suite in Python cannot reach, on each device that is present.
#![expect(clippy::undocumented_unsafe_blocks, reason = "each test keeps its memory until the queue is empty")]

use super::device::Device;
use crate::gpu::{Call, Compiler, Gpu, Parameter};
use crate::{Driver, Error, Handle, Memory, MemoryKind, Place, Transfer};

fn devices() -> &'static [Device] {
    static DEVICES: std::sync::OnceLock<Vec<Device>> = std::sync::OnceLock::new();
    DEVICES.get_or_init(|| match super::find_devices() {
        Err(Error::Unavailable(_)) if std::env::var_os("REQUIRE_VENDORS").is_none() => Vec::new(),
        found => found.unwrap(),
    })
}

fn read(device: &Device, queue: Handle, memory: Memory, bytes: u64) -> Vec<u8> {
    let mut host = vec![0; bytes as usize];
    let transfer = Transfer::run(Place::Host(host.as_mut_ptr() as usize), Place::Device(memory, 0), bytes);
    unsafe { device.copy(queue, transfer).and_then(|()| device.finish(queue)).unwrap() };
    host
}

#[test]
fn rows_are_copied_within_one_buffer_up_to_its_last_byte() {
    const BYTES: u64 = 100;
    // (offset, pitch) of each end, for 5 rows of 3 bytes: interleaved, unequal, and wrapping round a pitch.
    let cases = [((4, 8), (0, 8)), ((69, 7), (1, 3)), ((0, 3), (57, 10)), ((61, 9), (4, 5))];
    for device in devices() {
        let (queue, memory) = (
            Handle::queue(device.create_queue().unwrap()),
            device.allocate(MemoryKind::Device, BYTES).unwrap(),
        );
        for ((to, to_pitch), (from, from_pitch)) in cases {
            let before: Vec<u8> = (0..BYTES as u8).collect();
            let mut expected = before.clone();
            for row in 0..5 {
                let start = (from + row * from_pitch) as usize;
                expected.copy_within(start..start + 3, (to + row * to_pitch) as usize);
            }
            let (to, from) = (Place::Device(memory, to), Place::Device(memory, from));
            unsafe {
                let host = Place::Host(before.as_ptr() as usize);
                device.copy(queue, Transfer::run(Place::Device(memory, 0), host, BYTES)).unwrap();
                device
                    .copy(queue, Transfer { to, from, row_bytes: 3, rows: 5, to_pitch, from_pitch })
                    .unwrap();
            }
            assert_eq!(read(device, queue, memory, BYTES), expected);
        }
    }
}

#[test]
fn threads_that_launch_one_kernel_keep_their_own_arguments() {
    const SOURCE: &str = "kernel void add(global uchar *total, uchar step) { *total += step; }";
    for device in devices() {
        let loaded = device.load(&device.compile(SOURCE).unwrap(), "add", 0).unwrap();
        let count = |step: u8| unsafe {
            let (queue, total) = (
                Handle::queue(device.create_queue().unwrap()),
                device.allocate(MemoryKind::Device, 1).unwrap(),
            );
            device.fill(queue, total, 0, &[0], 1).unwrap();
            let parameters = &[Parameter::Memory(Some(total)), Parameter::Bytes(&[step])];
            let call = Call { groups: [1; 3], group: [1; 3], parameters, is_cooperative: false };
            (0..1001).for_each(|_| device.launch(queue, loaded, &call).unwrap());
            assert_eq!(read(device, queue, total, 1), [(1001 * u32::from(step)) as u8]);
        };
        std::thread::scope(|scope| (1..5).for_each(|step| drop(scope.spawn(move || count(step)))));
    }
}

#[test]
fn a_refusal_quotes_the_compiler() {
    for device in devices() {
        let refusal = device.compile("kernel void broken() { no_such_name; }").unwrap_err().to_string();
        assert!(
            refusal.contains("CL_BUILD_PROGRAM_FAILURE") && refusal.contains("no_such_name"),
            "{refusal}"
        );
    }
}
