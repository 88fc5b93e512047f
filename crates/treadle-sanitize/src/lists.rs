//! Lists that the iterations of a parallel loop share, and the arrays in them.
//!
//! A launch does not say where those are, so they have no planes. If the loop writes to one, the judge hears of
//! every access to any of them, and keeps the stamps itself.

use rustc_hash::{FxHashMap, FxHashSet};
use treadle_ir::{Ambient, Argument, Function, Op, Scalar, Value, Values};
use treadle_opt::{Prepared, for_each_flow};

use crate::subject::Class;

/// The buffers of `function` that are surely reached through a list among the kernel's arguments.
pub(crate) fn listed_buffers(kernel: &Prepared, function: &Function) -> FxHashSet<Value> {
    let mut onward = FxHashMap::<Value, Values>::default();
    for_each_flow(function, function.body, &function.leavers(), |from, to| {
        onward.entry(from).or_default().push(to)
    });
    let (mut loaded, mut others) = (Vec::new(), function.params().to_vec());
    function.walk(function.body, &mut |inst| {
        let data = &function[inst];
        let buffers = data.results.iter().copied().filter(|&result| function.scalar(result) == Scalar::Ptr);
        match data.op {
            Op::Load => {
                loaded.extend(buffers.clone());
                onward.entry(data.args[0]).or_default().extend(buffers);
            }
            Op::Ambient(Ambient::Word(word)) if kernel.argument_words().any(|it| it == (word, LIST)) => {}
            Op::Select | Op::If(..) | Op::Block(_) | Op::For(_) => {}
            _ => others.extend(buffers),
        }
    });
    let spread = |mut pending: Vec<Value>| {
        let mut reached = FxHashSet::default();
        while let Some(value) = pending.pop() {
            pending.extend(onward.get(&value).filter(|_| !reached.contains(&value)).into_iter().flatten());
            reached.insert(value);
        }
        reached
    };
    &spread(loaded) - &spread(others)
}

const LIST: Argument = Argument::Scalar(Scalar::Ptr);

/// The stamps of an element's last write, of its first read, and of a read by another.
type Stamps = [u64; 3];
const PAGE: usize = 16;

/// Pages of neighbouring elements, by their number and the size of an element.
#[derive(Default)]
pub(crate) struct ListShadow(FxHashMap<[u64; 2], Box<[Stamps; PAGE]>>);

impl ListShadow {
    /// Notes an access, and gives the stamps of its rivals or zeros.
    pub(crate) fn note(
        &mut self,
        [address, bytes]: [u64; 2],
        stamp: u64,
        class: Class,
        owner_mask: u64,
    ) -> Stamps {
        let element = address >> bytes.trailing_zeros();
        let stamps = &mut self.0.entry([element / PAGE as u64, bytes]).or_default()[element as usize % PAGE];
        let rivals = stamps.map(|old| if (old ^ stamp) & owner_mask == 0 { 0 } else { old });
        if class.writes() {
            stamps[0] = stamp;
            return rivals;
        }
        stamps[if rivals[1] == 0 { 1 } else { 2 }] = stamp;
        [rivals[0], 0, 0]
    }
}
