//! What only a caller in Rust can do with the handles. The conformance suite has the rest.

use treadle_runtime::{Buffer, Caller, Device, Error, MemoryKind, Place, Queue, Shape, View};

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

#[test]
fn handles_print_as_identities_in_lists_in_results_and_after_release() -> Result<(), Error> {
    let (first, second, queue) = (buffer(8), buffer(8), Queue::new(Device::CPU)?);
    let event = queue.record();
    let names = [first.identity(), second.identity(), queue.identity(), event.as_ref().unwrap().identity()];
    let [a, b, q, e] = names.map(|identity| identity.to_string());
    for (name, kind) in [(&a, "Buffer#"), (&b, "Buffer#"), (&q, "Queue#"), (&e, "Event#")] {
        assert!(name.strip_prefix(kind).is_some_and(|number| number.parse::<u32>().is_ok()), "{name}");
    }
    assert_ne!(a, b);
    assert_eq!(
        format!("{:?} {queue} {queue:#x?} {event:?}", [&first, &second]),
        format!("[{a}, {b}] {q} {q} Ok({e})")
    );
    let view = View::new(first.clone(), 0, Shape::new(8, &[], &[])?)?;
    assert!(format!("{view:?}").starts_with(&format!("View {{ buffer: {a}, ")));

    let memory = second.memory();
    drop(second);
    // This is likely to be given the same address.
    let third = buffer(8);
    assert_eq!(
        format!("{memory} {:?} {:?}", Place::Device(memory, 4), memory.native),
        format!("{b} {b}+4 Native(..)")
    );
    assert_ne!(third.to_string(), b);
    Ok(())
}
