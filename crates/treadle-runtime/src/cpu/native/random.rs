//! The Mersenne Twisters behind `np.random` and `random`. Compiled code takes their words itself, and calls
//! here only for another block. The library's `sampling/streams.py` knows the same layout.
#![expect(unsafe_code, reason = "state that compiled code shares")]

use std::cell::UnsafeCell;
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use super::Environment;
use crate::Error;

const WORDS: usize = 624;
const SHIFT: usize = 397;
/// Room for a word that is left over from the last block, and for alignment.
const SPARE: usize = 2;

/// All zeros is a valid state, which has yet to be seeded from `entropy`.
#[derive(Clone)]
#[repr(C)]
struct Twister {
    has_gaussian: u64,
    gaussian: f64,
    /// How many words at the end of `ready` have not been taken.
    remaining: u64,
    entropy: u64,
    is_seeded: u64,
    ready: [u32; SPARE + WORDS],
    key: [u32; WORDS],
}

/// This thread's twisters: NumPy's and Python's. The child of a `fork` gets new ones, or all would draw alike.
fn twisters() -> *mut [Twister; 2] {
    /// With the generation of the process that made them.
    type State = (u32, [Twister; 2]);
    thread_local! {
        static STATE: Box<UnsafeCell<Option<State>>> = Box::default();
    }
    // SAFETY: only this thread has the state, and compiled code holds no reference to it.
    let (state, now) = (unsafe { &mut *STATE.with(|state| state.get()) }, treadle_fork::generation());
    match state {
        Some((made, twisters)) if *made == now => twisters,
        _ => &raw mut state.insert((now, [(); 2].map(|()| Twister::new()))).1,
    }
}

pub(super) fn thread_state(_: &[u64], _: &mut Environment) -> Result<u64, Error> {
    Ok(twisters().expose_provenance() as u64)
}

/// Runs `work`, and then puts this thread's twisters back as they were.
pub(in crate::cpu) fn rewinding<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: compiled code holds no reference to the state, and none of this thread's runs during these two.
    unsafe {
        let (before, result) = ((*twisters()).clone(), work());
        *twisters() = before;
        result
    }
}

/// Makes another block ready, after the one word at most that remains, and gives the number that are.
///
/// # Safety
/// The operand is the address of a [`Twister`] that no other thread is using.
pub(super) unsafe fn refill(operands: &[u64], _: &mut Environment) -> Result<u64, Error> {
    // SAFETY: as the caller promises.
    let twister = unsafe { Twister::at(operands[0]) };
    if twister.is_seeded == 0 {
        twister.seed_by_array(&[twister.entropy as u32, (twister.entropy >> 32) as u32]);
    }
    twister.ready[SPARE - 1] = twister.ready[SPARE + WORDS - 1];
    twister.next_block();
    twister.remaining += WORDS as u64;
    Ok(twister.remaining)
}

/// # Safety
/// The operands are as for [`refill`], then a seed, and whether to spread it as Python does.
pub(super) unsafe fn seed(operands: &[u64], _: &mut Environment) -> Result<u64, Error> {
    // SAFETY: as the caller promises.
    let twister = unsafe { Twister::at(operands[0]) };
    let halves = [operands[1] as u32, (operands[1] >> 32) as u32];
    match operands[2] {
        0 => twister.seed(halves[0]),
        _ => twister.seed_by_array(&halves[..1 + usize::from(halves[1] != 0)]),
    }
    (twister.remaining, twister.has_gaussian) = (0, 0);
    Ok(0)
}

impl Twister {
    fn new() -> Self {
        // The children of a `fork` inherit one `RandomState`.
        let own = (std::process::id(), Instant::now());
        let (entropy, ready, key) = (RandomState::new().hash_one(own), [0; _], [0; _]);
        Self { has_gaussian: 0, gaussian: 0.0, remaining: 0, entropy, is_seeded: 0, ready, key }
    }

    /// # Safety
    /// As for [`refill`].
    unsafe fn at<'a>(address: u64) -> &'a mut Self {
        // SAFETY: as the caller promises.
        unsafe { &mut *std::ptr::with_exposed_provenance_mut(address as usize) }
    }

    fn seed(&mut self, mut word: u32) {
        for (place, number) in self.key.iter_mut().zip(1..) {
            *place = word;
            word = (word ^ (word >> 30)).wrapping_mul(1_812_433_253).wrapping_add(number);
        }
        self.is_seeded = 1;
    }

    fn seed_by_array(&mut self, words: &[u32]) {
        self.seed(19_650_218);
        let key = &mut self.key;
        let mut last = key[0];
        for (step, place) in (1..WORDS).cycle().take(2 * WORDS - 1).enumerate() {
            let (factor, addend) = match step {
                ..WORDS => (1_664_525, words[step % words.len()].wrapping_add((step % words.len()) as u32)),
                _ => (1_566_083_941, (place as u32).wrapping_neg()),
            };
            last = (key[place] ^ (last ^ (last >> 30)).wrapping_mul(factor)).wrapping_add(addend);
            key[place] = last;
        }
        key[0] = 1 << 31;
    }

    fn next_block(&mut self) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn with_avx2(twister: &mut Twister) {
                twister.twist_and_temper();
            }
            // SAFETY: the processor has it.
            return unsafe { with_avx2(self) };
        }
        self.twist_and_temper();
    }

    /// Its loops have no wrapping index, so that they are vectorised.
    #[inline(always)]
    fn twist_and_temper(&mut self) {
        let twist = |word: u32, next: u32, far: u32| {
            let joined = (word & (1 << 31)) | (next & !(1 << 31));
            far ^ (joined >> 1) ^ ((joined & 1).wrapping_neg() & 0x9908_b0df)
        };
        let key = &mut self.key;
        for i in 0..WORDS - SHIFT {
            key[i] = twist(key[i], key[i + 1], key[i + SHIFT]);
        }
        for i in WORDS - SHIFT..WORDS - 1 {
            key[i] = twist(key[i], key[i + 1], key[i + SHIFT - WORDS]);
        }
        key[WORDS - 1] = twist(key[WORDS - 1], key[0], key[SHIFT - 1]);
        for (ready, mut word) in self.ready[SPARE..].iter_mut().zip(key.iter().copied()) {
            word ^= word >> 11;
            word ^= (word << 7) & 0x9d2c_5680;
            word ^= (word << 15) & 0xefc6_0000;
            *ready = word ^ (word >> 18);
        }
    }
}
