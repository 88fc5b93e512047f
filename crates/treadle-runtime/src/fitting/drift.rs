//! Guesses where the integers of a series of launches are going, so that one plan can serve many time steps.

use smallvec::SmallVec;
use treadle_opt::ranges::Interval;

/// Some words by number, each with the values that it may have.
pub(crate) type Spans = SmallVec<[(usize, Interval); 4]>;

const FEWEST_STEPS: i128 = 4;
const MOST_STEPS: i128 = 1 << 20;
/// When even the fewest steps are too many, this many plans are made with no guess.
const REST: u32 = 32;

pub(super) struct Drift {
    steps: i128,
    resting: u32,
}

impl Default for Drift {
    fn default() -> Self {
        Self { steps: FEWEST_STEPS * FEWEST_STEPS, resting: 0 }
    }
}

impl Drift {
    /// The values from `now` on, if a word goes on as it has since it was within `before`.
    pub(super) fn ahead(&self, before: Interval, now: i128) -> Interval {
        let step = now - now.clamp(before.low, before.high);
        Interval::point(now).union(Interval::point(now + step * self.steps))
    }

    /// Whether a guess holds. The next one goes further if it does, and less far if not.
    pub(super) fn attempt(&mut self, holds: impl FnOnce() -> bool) -> bool {
        if self.resting > 0 {
            self.resting -= 1;
            return false;
        }
        let has_held = holds();
        match (has_held, self.steps) {
            (true, steps) => self.steps = (steps * FEWEST_STEPS).min(MOST_STEPS),
            (false, FEWEST_STEPS) => self.resting = REST,
            (false, _) => self.steps /= FEWEST_STEPS,
        }
        has_held
    }
}
