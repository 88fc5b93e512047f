//! Lists and sets in a call's heap, in the layouts of [`Type::List`] and [`Type::Set`].
#![expect(unsafe_code, reason = "they are written and read by address")]

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use treadle_front::limits::{TUPLE_DEPTH, TUPLE_ITEMS};
use treadle_front::{ArrayType, Layout, Type};
use treadle_ir::Contents;
use treadle_runtime::{Heap, has_headroom};

use crate::conversion::{convert, distance};
use crate::token::{levels, runs, spell};
use crate::{Arguments, Token};

/// A boxed number, and the growing vectors that hold it and its word.
const HOST_BYTES_FOR_A_WORD: usize = 72;

/// Gathers the items of a list or a set, which must have one type.
#[derive(Default)]
pub struct Packer {
    /// Those of the items; none yet if nothing says what they are.
    tokens: Vec<Token>,
    is_declared: bool,
    length: u64,
    words: Vec<u64>,
}

/// A list or a set that a call is given.
pub struct Packed {
    pub address: u64,
    first_items: Vec<u8>,
    length: u64,
}

impl Packer {
    /// One that converts each item to `item`.
    pub fn of(item: &Type) -> Self {
        Self { tokens: spell(std::slice::from_ref(item)), is_declared: true, ..Self::default() }
    }

    /// Says whether there is memory to take `item`.
    #[inline]
    pub fn reserve(&mut self, item: &Arguments) -> bool {
        // An array gains a word, and a real number may become a complex one.
        self.words.try_reserve(2 * item.words.len() + 1).is_ok()
    }

    /// Moves the one value out of `item`, and says whether its type fits. The host must be able to touch it.
    #[inline]
    pub fn take(&mut self, item: &mut Arguments) -> bool {
        if *item.tokens != *self.tokens && !self.reconcile(item) {
            return false;
        }
        let mut words = item.words.iter().copied();
        let (start, mut storages) = (self.words.len(), item.arrays.drain(..));
        for run in runs(&item.tokens) {
            match run[0] {
                Token::Number(number) => self.words.extend(words.by_ref().take(number.width())),
                Token::Array(array) => {
                    let address = storages.next().zip(words.next()).and_then(|(it, word)| it.on_host(word));
                    self.words.extend([address.unwrap_or_default(), 0]);
                    self.words.extend(words.by_ref().take(2 * usize::from(array.rank)));
                }
                Token::List(_) => self.words.extend(words.next()),
                _ => {}
            }
        }
        self.words.resize(self.words.len().max(start + 1), 0);
        self.length += 1;
        item.tokens.clear();
        item.words.clear();
        true
    }

    #[cold]
    fn reconcile(&mut self, item: &mut Arguments) -> bool {
        if self.is_declared && distance(&item.tokens, &self.tokens).is_some() {
            return convert(item, &self.tokens).is_ok();
        }
        let joined = if self.tokens.is_empty() {
            Some(item.tokens.to_vec())
        } else {
            join(&self.tokens, &item.tokens)
        };
        joined
            .filter(|joined| !self.is_declared || *joined == self.tokens)
            .map(|it| self.tokens = it)
            .is_some()
    }

    /// Whether the list's type is within the limits of a tuple's. Lists that are met again could make it any size.
    pub fn is_within_limits(&self) -> bool {
        self.tokens.len() == 1 || (self.tokens.len() <= 2 * TUPLE_ITEMS && levels(&self.tokens) < TUPLE_DEPTH)
    }

    /// Adds the list to `arguments`, unless there is not enough memory.
    pub fn finish(self, is_set: bool, heap: &mut Heap, arguments: &mut Arguments) -> Option<Packed> {
        let part_bytes =
            if let [Token::Number(number)] = self.tokens[..] { number.part().bytes() } else { 8 };
        let mut first_items = Vec::new();
        first_items.try_reserve_exact(self.words.len() * part_bytes as usize).ok()?;
        for word in &self.words {
            first_items.extend_from_slice(&word.to_le_bytes()[..part_bytes as usize]);
        }
        let has_buffers = self.tokens.iter().any(|token| matches!(token, Token::Array(_) | Token::List(_)));
        let items =
            store(heap, &first_items, if has_buffers { Contents::Buffers } else { Contents::Unspecified })?;
        let mut header =
            |words: [u64; 5]| store(heap, words.map(u64::to_le_bytes).as_flattened(), Contents::Buffers);
        let mut address = header([self.length, self.length, items, 0, 0])?;
        if is_set {
            address = header([0, 0, 0, address, 0])?;
        }
        let item = if self.tokens.is_empty() { &[Token::None] } else { &self.tokens[..] };
        arguments.tokens.push(if is_set { Token::Set } else { Token::List(item.len()) });
        arguments.tokens.extend_from_slice(item);
        arguments.words.push(address);
        Some(Packed { address, first_items, length: self.length })
    }
}

/// The type of items that are of either: arrays may differ in layout, and a list may be empty.
pub(crate) fn join(mut xs: &[Token], mut ys: &[Token]) -> Option<Vec<Token>> {
    let mut joined = Vec::new();
    while let (Some(&x), Some(&y)) = (xs.split_off_first(), ys.split_off_first()) {
        match (x, y) {
            (Token::List(first), Token::List(second)) => {
                let item = match (xs.split_off(..first)?, ys.split_off(..second)?) {
                    ([Token::None], item) | (item, [Token::None]) => item.to_vec(),
                    (first, second) => join(first, second)?,
                };
                joined.push(Token::List(item.len()));
                joined.extend(item);
            }
            (Token::Array(x), Token::Array(y)) if (x.element, x.rank) == (y.element, y.rank) => {
                let layout = if x.layout == y.layout { x.layout } else { Layout::Any };
                joined.push(Token::Array(ArrayType { layout, writable: x.writable && y.writable, ..x }));
            }
            _ => joined.push((x == y).then_some(x)?),
        }
    }
    Some(joined)
}

fn store(heap: &mut Heap, bytes: &[u8], contents: Contents) -> Option<u64> {
    let address = heap.allocate(bytes.len(), contents)?;
    // SAFETY: the block is new, and has this size.
    unsafe {
        with_exposed_provenance_mut::<u8>(address).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
    };
    Some(address as u64)
}

/// # Safety
/// The memory must be in a heap that lives, and not change while the slice is used.
unsafe fn memory<'a>(address: u64, bytes: usize) -> &'a [u8] {
    // An empty list may have no buffer.
    if bytes == 0 {
        return &[];
    }
    // SAFETY: passed on to our caller.
    unsafe { std::slice::from_raw_parts(with_exposed_provenance(address as usize), bytes) }
}

fn word(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// # Safety
/// As for [`unpack`].
unsafe fn header(address: u64) -> [u64; 3] {
    // SAFETY: passed on to our caller.
    [0, 8, 16].map(|offset| word(unsafe { memory(address + offset, 8) }))
}

/// The buffer that holds the items of a list or a set.
///
/// # Safety
/// As for [`unpack`].
pub unsafe fn items_of(address: u64) -> u64 {
    // SAFETY: passed on to our caller.
    unsafe { header(address)[2] }
}

impl Packed {
    /// As [`unpack`] would have given before the call, for items that are not plain numbers.
    pub fn first_words(&self) -> Vec<u64> {
        self.first_items.chunks(8).map(word).collect()
    }

    /// Whether a list still has the items that it started with.
    ///
    /// # Safety
    /// The call must have ended, and its heap must live.
    pub unsafe fn is_unchanged(&self) -> bool {
        // SAFETY: with its first length, the list has at least as many bytes as it had.
        unsafe {
            let [length, _, items] = header(self.address);
            length == self.length && memory(items, self.first_items.len()) == self.first_items
        }
    }
}

/// The length of a list or a set, and the words of its items, one after another, unless there is no memory for
/// them and for the host's objects.
///
/// # Safety
/// `address` must be that of a value of type `ty`, in the living heap of a call that has ended.
pub unsafe fn unpack(ty: &Type, address: u64) -> Option<(usize, Vec<u64>)> {
    // SAFETY: passed on to our caller.
    let [length, capacity, items] = unsafe { header(address) };
    let (item, tag_bytes, places) = match ty {
        Type::Set(item) => (item, 8, capacity),
        Type::List(item) => (item, 0, length),
        _ => unreachable!("{ty} has no items"),
    };
    let width = item.parts().len();
    has_headroom((length as usize + 1).saturating_mul(width.max(1) * HOST_BYTES_FOR_A_WORD)).then_some(())?;
    let part_bytes = item.number().filter(|_| tag_bytes == 0).map_or(8, |it| it.part().bytes() as usize);
    let place_bytes = (tag_bytes + width * part_bytes).max(part_bytes);
    // SAFETY: the header says that there are this many places.
    let places = unsafe { memory(items, places as usize * place_bytes) }.chunks(place_bytes);
    let used = places.filter(|place| tag_bytes == 0 || word(&place[..8]) == 1);
    let words = used.flat_map(|place| place[tag_bytes..].chunks(part_bytes).take(width).map(word));
    Some((length as usize, words.collect()))
}
