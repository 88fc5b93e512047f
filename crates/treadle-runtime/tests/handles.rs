//! What only a caller in Rust can do with the handles. The conformance suite has the rest.

use treadle_runtime::{Buffer, Caller, Device, Error, MemoryKind, Shape, View};

struct Plain;

impl Caller for Plain {
    fn block_on(&self, work: &mut (dyn FnMut() + Send)) {
        work();
    }

    fn interrupted(&self) -> bool {
        false
    }

    fn print(&self, _: &str) {}
}

fn buffer(bytes: u64) -> Buffer {
    Buffer::allocate(Device::CPU, MemoryKind::Device, bytes, &Plain).unwrap()
}

#[test]
fn a_view_cannot_leave_its_buffer() {
    let view = |offset, extent, stride| View::new(buffer(12), offset, Shape::new(4, &[extent], &[stride])?);
    for (offset, extent, stride) in [(0, 3, 4), (8, 3, -4), (8, 1000, 0), (99, 0, 4)] {
        assert!(view(offset, extent, stride).is_ok());
    }
    for (offset, extent, stride) in
        [(1, 3, 4), (7, 3, -4), (i64::MAX, 1, 4), (0, 3, isize::MIN), (0, usize::MAX, 0)]
    {
        assert!(matches!(view(offset, extent, stride), Err(Error::Invalid(_))));
    }
}

#[test]
fn a_fill_takes_one_element_of_any_size() -> Result<(), Error> {
    let (queue, buffer) = (Device::CPU.default_queue()?, buffer(8));
    let whole = View::new(buffer.clone(), 0, Shape::new(1, &[8], &[1])?)?;
    let ends = View::new(buffer, 5, Shape::new(3, &[2], &[-5])?)?;
    queue.fill(&whole, b".", &Plain)?;
    queue.fill(&ends, b"abc", &Plain)?;
    assert!(matches!(queue.fill(&ends, b"ab", &Plain), Err(Error::Invalid(_))));
    #[expect(unsafe_code, reason = "reads the buffer")]
    // SAFETY: the view has 8 bytes, and the CPU's work has ended.
    let bytes = unsafe { *std::ptr::with_exposed_provenance::<[u8; 8]>(whole.host_address().unwrap()) };
    assert_eq!(&bytes, b"abc..abc");
    Ok(())
}
