//! Drives the layers with calls that no safe handle would make. No driver is behind them.

use std::sync::LazyLock;

use treadle_ir::{Argument, Scalar};

use super::leaks::Leaks;
use super::validate::Validate;
use super::{Arguments, Call, Layer, Reply, note_place};
use crate::cpu::Cpu;
use crate::gpu::{Loaded, Parameter};
use crate::{Device, Handle, Identity, Memory, MemoryKind, Native, Place, Transfer};

static DEVICES: LazyLock<[Device; 2]> = LazyLock::new(|| [0, 1].map(|it| Device::register("mock", it, &Cpu)));
const ADDRESS: u64 = 0x7777_0000;
const BYTES: u64 = 100;

/// A layer on one device, which has made a queue, an event and a buffer of `BYTES` at `ADDRESS`.
struct Bench<'a> {
    layer: &'a dyn Layer,
    device: Device,
    queue: Handle,
    event: Handle,
    buffer: Memory,
}

impl<'a> Bench<'a> {
    fn new(layer: &'a dyn Layer, number: usize) -> Self {
        let address = ADDRESS << number;
        let (queue, event) = (Handle::queue(Native(address)), Handle::event(Native(address)));
        let bench = Self { layer, device: DEVICES[number], queue, event, buffer: memory(address) };
        bench.make(Call::CreateQueue { is_independent: false }, Reply::Handle(queue));
        bench.make(Call::Record { queue }, Reply::Handle(event));
        bench.make(Call::Allocate { kind: MemoryKind::Device, bytes: BYTES }, Reply::Buffer(bench.buffer));
        bench
    }

    fn make(&self, call: Call<'_>, reply: Reply) {
        assert_eq!(self.layer.around(self.device, &call, &mut || Ok(reply)).err(), None);
    }

    fn allows(&self, call: Call<'_>) {
        self.make(call, Reply::Nothing);
    }

    fn refuses(&self, call: Call<'_>, words: &str) {
        let refusal =
            self.layer.around(self.device, &call, &mut || panic!("{call} reached the driver")).err();
        assert!(refusal.as_ref().is_some_and(|refusal| refusal.starts_with(words)), "{refusal:?}");
    }

    fn fill(&self, memory: Memory, offset: u64, count: u64) -> Call<'static> {
        Call::Fill { queue: self.queue, to: Place::Device(memory, offset), pattern: &[0; 4], count }
    }

    /// Of a kernel that takes a number, and an array of `float32` with one dimension.
    fn launch<'b>(&self, words: &'b [u64], buffers: &'b [Option<Memory>]) -> Call<'b> {
        let kinds = &[Argument::Scalar(Scalar::I32), Argument::Array { item_bytes: 4, rank: 1 }];
        let (program, arguments) = (Identity::program(), Arguments { kinds, words, buffers });
        Call::Launch { queue: self.queue, program, name: "k", sizes: &[1], group: &[], arguments }
    }

    /// Every call that uses this queue, this event or this buffer.
    fn uses<'b>(&self, queue: Handle, event: Handle, buffers: &'b [Option<Memory>]) -> [Vec<Call<'b>>; 3] {
        let (buffer, ours) = (buffers[0].unwrap(), Place::Device(self.buffer, 0));
        let (with_queue, place) = (Self { queue, ..*self }, Place::Device(buffer, 0));
        let copy = |queue, to, from| Call::Copy { queue, transfer: rows(to, from, 1, 1, 1) };
        [
            vec![
                Call::Finish { queue },
                Call::Record { queue },
                Call::QueueAfter { queue, event: self.event },
                Call::Run { queue, program: Identity::program(), name: "k" },
                Call::Release { handle: queue.identity },
                copy(queue, ours, Place::Host(8)),
                with_queue.fill(self.buffer, 0, 1),
                with_queue.launch(&[0, 0, 0, 4], &[None]),
            ],
            vec![
                Call::HasHappened { event },
                Call::Wait { event },
                Call::QueueAfter { queue: self.queue, event },
                Call::Elapsed { start: event, end: self.event },
                Call::Elapsed { start: self.event, end: event },
                Call::Release { handle: event.identity },
            ],
            vec![
                copy(self.queue, place, ours),
                copy(self.queue, ours, place),
                self.fill(buffer, 0, 1),
                self.launch(&[0, 0, 0, 4], buffers),
                Call::Release { handle: buffer.identity },
            ],
        ]
    }
}

fn memory(address: u64) -> Memory {
    let (identity, native) = (Identity::buffer(), Native(address));
    Memory { identity, kind: MemoryKind::Device, native, address, host_address: Some(address as usize) }
}

fn rows(to: Place, from: Place, rows: u64, row_bytes: u64, pitch: u64) -> Transfer {
    Transfer { to, from, row_bytes, rows, to_pitch: pitch, from_pitch: pitch }
}

#[test]
fn copies_and_fills_may_reach_the_last_byte_and_no_further() {
    let validate = Validate::new();
    let bench @ Bench { queue, buffer, .. } = Bench::new(&validate, 0);
    let outside = format!("are not all inside {buffer}, which has 100");
    let (host, at) = (Place::Host(8), |offset| Place::Device(buffer, offset));
    let copy = |transfer| Call::Copy { queue, transfer };
    bench.allows(copy(rows(at(5), host, 4, 5, 30)));
    bench.refuses(copy(rows(at(6), host, 4, 5, 30)), &format!("bytes 6 to 101 {outside}"));
    bench.refuses(copy(rows(host, at(6), 4, 5, 30)), &format!("bytes 6 to 101 {outside}"));
    bench.refuses(copy(rows(at(0), host, u64::MAX, u64::MAX, u64::MAX)), "bytes 0 to");
    bench.refuses(copy(rows(at(0), host, 2, 5, 4)), "rows of 5 bytes overlap");
    bench.allows(bench.fill(buffer, 4, 24));
    bench.refuses(bench.fill(buffer, 4, 25), &format!("bytes 4 to 104 {outside}"));
    bench.refuses(bench.fill(buffer, 0, 1 << 62), "bytes 0 to 18446744073709551616");
}

#[test]
fn the_arrays_of_a_launch_lie_inside_their_buffers() {
    let validate = Validate::new();
    let (bench, backwards) = (Bench::new(&validate, 0), -4_i64 as u64);
    let buffers = &[Some(bench.buffer)];
    for words in [[7, ADDRESS, 25, 4], [7, ADDRESS + 96, 25, backwards], [7, ADDRESS, 999, 0], [7, 0, 0, 4]] {
        bench.allows(bench.launch(&words, buffers));
    }
    bench.refuses(bench.launch(&[7, ADDRESS, 26, 4], buffers), "bytes 0 to 104");
    bench.refuses(bench.launch(&[7, ADDRESS + 92, 25, backwards], buffers), "bytes -4 to 96");
    bench.refuses(bench.launch(&[7, ADDRESS, 1 << 62, 4], buffers), "an array of shape");
    bench.refuses(bench.launch(&[7, ADDRESS, 25], buffers), "3 words are too few");
}

#[test]
fn a_released_handle_is_refused_even_if_the_vendor_gives_its_name_again() {
    let validate = Validate::new();
    let Bench { queue, event, buffer, .. } = Bench::new(&validate, 0);
    let identities = [queue.identity, event.identity, buffer.identity];
    let bench = Bench::new(&validate, 0);
    identities.into_iter().for_each(|handle| bench.allows(Call::Release { handle }));
    for (identity, calls) in identities.into_iter().zip(bench.uses(queue, event, &[Some(buffer)])) {
        calls.into_iter().for_each(|call| bench.refuses(call, &format!("{identity} has been released")));
    }
    for calls in bench.uses(bench.queue, bench.event, &[Some(bench.buffer)]) {
        calls
            .into_iter()
            .filter(|call| !matches!(call, Call::Release { .. }))
            .for_each(|it| bench.allows(it));
    }
}

#[test]
fn a_handle_of_another_device_or_kind_is_refused() {
    let validate = Validate::new();
    let (bench, Bench { queue, event, buffer, .. }) = (Bench::new(&validate, 0), Bench::new(&validate, 1));
    let identities = [queue.identity, event.identity, buffer.identity];
    for (identity, calls) in identities.into_iter().zip(bench.uses(queue, event, &[Some(buffer)])) {
        calls.into_iter().for_each(|call| bench.refuses(call, &format!("{identity} belongs to mock:1")));
    }
    bench.refuses(Call::Adopt { handle: Handle::queue(queue.native) }, &format!("{queue} belongs to mock:1"));
    bench.refuses(Call::Wait { event: bench.queue }, &format!("{} is no Event", bench.queue));
}

#[test]
fn what_adopts_a_handle_of_ours_shares_its_range_and_its_life() {
    let validate = Validate::new();
    let bench @ Bench { buffer, .. } = Bench::new(&validate, 0);
    let adopt = |offset, bytes| Call::AdoptBuffer { native: Native(ADDRESS + offset), bytes };
    let (inner, neighbour) = (memory(ADDRESS + 60), memory(ADDRESS + BYTES));
    bench.refuses(adopt(60, 41), &format!("bytes 60 to 101 are not all inside {buffer}"));
    bench.make(adopt(60, 40), Reply::Buffer(inner));
    bench.make(adopt(BYTES, 1000), Reply::Buffer(neighbour));
    bench.allows(bench.fill(inner, 0, 10));
    bench.allows(Call::Release { handle: buffer.identity });
    bench.refuses(bench.fill(inner, 0, 10), &format!("{inner} has adopted {buffer}, and {buffer} has been"));
    bench.allows(bench.fill(neighbour, 0, 10));
    bench.allows(Call::Release { handle: inner.identity });
}

#[test]
fn leaks_are_what_was_made_and_not_released() {
    let leaks = Leaks::new();
    let bench @ Bench { queue, event, buffer, .. } = Bench::new(&leaks, 0);
    assert!(leaks.report().unwrap().contains("made at this stack:"));
    [queue.identity, event.identity, buffer.identity]
        .into_iter()
        .for_each(|handle| bench.allows(Call::Release { handle }));
    assert!(leaks.around(bench.device, &Call::Record { queue }, &mut || Err("no".into())).is_err());
    assert_eq!(leaks.report(), None);

    note_place("main.c:7".into());
    let bench @ Bench { queue, event, buffer, .. } = Bench::new(&leaks, 1);
    bench.allows(Call::Release { handle: event.identity });
    let lines =
        format!("{queue} on mock:1, made at main.c:7\n  {buffer} of 100 bytes on mock:1, made at main.c:7");
    assert_eq!(leaks.report(), Some(format!("leaks: 2 still alive at exit\n  {lines}")));
}

#[test]
fn what_an_adapter_is_given_prints_no_contents() {
    let (buffer, queue) = (memory(ADDRESS), Handle::queue(Native(ADDRESS)));
    let loaded =
        Loaded { identity: Identity::module(), module: queue.native, kernel: queue.native, group_size: 1 };
    let [b, q, m] = [buffer.identity, queue.identity, loaded.identity].map(|identity| identity.number);
    let places = [Place::Device(buffer, 8), Place::Host(ADDRESS as usize)];
    assert_eq!(
        format!(
            "{:x?}",
            (queue, queue.native, Ok::<_, ()>(loaded), places, [Parameter::Memory(Some(buffer))])
        ),
        format!("(Queue#{q}, Native(..), Ok(Module#{m}), [Buffer#{b}+8, host], [Memory(Some(Buffer#{b}))])")
    );
}
