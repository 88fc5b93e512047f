//! Finds the blocks that can still be reached.

use super::block::Block;

/// A block that is in use.
pub(super) struct Held {
    pub(super) block: Block,
    /// How many of its first words may be buffers. They must have been cleared.
    pub(super) traced_words: usize,
}

impl Held {
    #[expect(unsafe_code, reason = "raw memory")]
    fn buffers(&self) -> &[u64] {
        // SAFETY: these words are the block's and are set, and no code runs during a collection.
        unsafe {
            std::slice::from_raw_parts(
                std::ptr::with_exposed_provenance(self.block.address()),
                self.traced_words,
            )
        }
    }
}

/// Ends a chain.
const NONE: u32 = u32::MAX;
/// The link of a block that has been reached, and so has left its chain.
const REACHED: u32 = NONE - 1;

/// A hash table of the blocks that have not been reached, by address. Neighbours in memory are neighbours in it,
/// which a library's hash would not give, and most blocks are made and met in the order of their addresses.
#[derive(Default)]
pub(super) struct Tracer {
    /// A link for each block, then the start of each chain, then a stack of the blocks to look into.
    words: Vec<u32>,
}

impl Tracer {
    /// For each of the `young`, whether `kept` or the `old` lead to it. `None` if there is no room to find out.
    pub(super) fn trace(
        &mut self,
        old: &[Held],
        young: &[Held],
        kept: &[u64],
    ) -> Option<impl Iterator<Item = bool> + use<'_>> {
        let count = u32::try_from(young.len()).ok().filter(|&count| count < REACHED)? as usize;
        let chains = (2 * count).next_power_of_two();
        self.words.clear();
        self.words.try_reserve(2 * count + chains).ok()?;
        self.words.resize(2 * count + chains, NONE);
        let (links, rest) = self.words.split_at_mut(count);
        let (starts, stack) = rest.split_at_mut(chains);
        let chain = |address: usize| ((address >> 5) + (address >> 5 >> chains.ilog2())) & (chains - 1);

        let (mut lowest, mut highest) = (usize::MAX, 0);
        for ((position, held), link) in (0..).zip(young).zip(&mut *links) {
            let address = held.block.address();
            *link = std::mem::replace(&mut starts[chain(address)], position);
            (lowest, highest) = (lowest.min(address), highest.max(address));
        }
        let (mut roots, mut depth, mut words) = (old.iter(), 0, kept);
        loop {
            // Most words are extents, strides and numbers.
            for word in
                words.iter().map(|&word| word as usize).filter(|word| (lowest..=highest).contains(word))
            {
                let (mut previous, mut position) = (None, starts[chain(word)]);
                while position != NONE && young[position as usize].block.address() != word {
                    (previous, position) = (Some(position as usize), links[position as usize]);
                }
                if position != NONE {
                    let next = std::mem::replace(&mut links[position as usize], REACHED);
                    *previous.map_or(&mut starts[chain(word)], |previous| &mut links[previous]) = next;
                    stack[depth] = position;
                    depth += usize::from(young[position as usize].traced_words > 0);
                }
            }
            words = if depth > 0 {
                depth -= 1;
                young[stack[depth] as usize].buffers()
            } else if let Some(root) = roots.next() {
                root.buffers()
            } else {
                return Some(links.iter().map(|&link| link == REACHED));
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const WORDS: usize = 2;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

        /// A number past the last block stands for a word that lies inside one, and so names none.
        #[test]
        fn it_finds_what_a_plain_search_does(
            blocks in prop::collection::vec((16..600usize, [0..80usize, 0..80usize]), 4..60),
            named in prop::collection::vec(0..80usize, 0..4),
            mark in 0..4usize,
        ) {
            let hold = |&(bytes, _): &_| Held { block: Block::allocate(bytes).unwrap(), traced_words: WORDS };
            let held: Vec<_> = blocks.iter().map(hold).collect();
            let word = |n: usize| (held[n % held.len()].block.address() + 8 * usize::from(n >= held.len())) as u64;
            for (held, (_, targets)) in held.iter().zip(&blocks) {
                #[expect(unsafe_code, reason = "raw memory")]
                // SAFETY: each block has room for these words.
                unsafe { std::ptr::with_exposed_provenance_mut::<[u64; WORDS]>(held.block.address()).write(targets.map(word)) };
            }
            let (mut expected, mut pending) = (vec![false; held.len()], Vec::from_iter(named.iter().copied().chain(0..mark)));
            while let Some(n) = pending.pop() {
                if n < held.len() && !std::mem::replace(&mut expected[n], true) {
                    pending.extend(blocks[n].1);
                }
            }
            let (kept, mut tracer) = (Vec::from_iter(named.into_iter().map(word)), Tracer::default());
            let reached = Vec::from_iter(tracer.trace(&held[..mark], &held[mark..], &kept).unwrap());
            prop_assert_eq!(reached, &expected[mark..]);
        }
    }
}
