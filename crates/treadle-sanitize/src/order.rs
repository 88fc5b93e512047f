//! The order that fences and atomics give to other accesses.
//!
//! An atomic write *releases* what came before its work-item's last fence, and an atomic whose result is used
//! *acquires* what has been released at its address. Barriers share both with the warp and the group.
//!
//! Vector clocks would grow with the launch. Instead releases are numbered as they happen, and whoever acquires
//! one is taken to know all earlier ones. That can hide a race, but never makes one up.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::stamp::Format;
use crate::subject::Features;

/// A party's later releases are merged into the last of this many.
const MOST_RELEASES: usize = 8;
/// Parties are forgotten when between one and two times this many have been heard of since.
const REMEMBERED_PARTIES: usize = 1 << 16;
/// What any atomic with a used result acquires: less than every release.
const NOTHING_RELEASED: u64 = 1;

/// An event of a work-item, which left its last barrier at `time`, and its last of the whole group at `group_time`.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) stamp: u64,
    pub(crate) time: u64,
    pub(crate) group_time: u64,
}

/// The sizes of party.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Item,
    Warp,
    Group,
}

/// A work-item, whose accesses are placed by its count of fences, or a warp or a group, whose are by time.
#[derive(Default)]
struct Party {
    /// Accesses before this place have been followed by a fence.
    fenced: u64,
    /// The last release that it has acquired, when it did, and the last that it had before that time.
    acquired: u64,
    acquired_at: u64,
    acquired_before: u64,
    releases: SmallVec<[Release; 1]>,
    /// Whether one of its fences reached beyond the group.
    reaches_far: bool,
}

#[derive(Clone, Copy)]
struct Release {
    /// It covers the party's accesses before this place.
    end: u64,
    number: u64,
}

pub(crate) struct Order {
    format: Format,
    features: Features,
    recent: FxHashMap<u64, Party>,
    older: FxHashMap<u64, Party>,
    has_forgotten: bool,
    /// By address, the last release there.
    signals: FxHashMap<u64, u64>,
    last_release: u64,
}

impl Order {
    pub(crate) fn new(format: Format, features: Features) -> Self {
        let (recent, older, signals) = Default::default();
        Self {
            format,
            features,
            recent,
            older,
            has_forgotten: false,
            signals,
            last_release: NOTHING_RELEASED,
        }
    }

    pub(crate) fn fence(&mut self, now: Moment, reaches_far: bool) {
        for &level in self.levels() {
            let (place, most) = (self.place(level, now.stamp), self.format.fences.largest());
            let party = self.party_mut(level, now.stamp);
            party.reaches_far |= reaches_far;
            party.fenced = match level {
                Level::Item if place < most => place,
                Level::Item => u64::MAX,
                _ => now.time + 1,
            };
        }
    }

    pub(crate) fn acquire(&mut self, now: Moment, address: u64) {
        let number = self.signals.get(&address).copied().unwrap_or(NOTHING_RELEASED);
        for &level in self.levels() {
            let party = self.party_mut(level, now.stamp);
            if party.acquired_at < now.time {
                (party.acquired_before, party.acquired_at) = (party.acquired, now.time);
            }
            party.acquired = party.acquired.max(number);
        }
    }

    pub(crate) fn release(&mut self, now: Moment, address: u64) {
        let (number, mut handed_over) = (self.last_release + 1, self.known(now));
        for &level in self.levels() {
            let end = self.party(level, now.stamp).map_or(0, |party| party.fenced.min(horizon(level, now)));
            if end > 0 {
                (self.last_release, handed_over) = (number, number);
                let releases = &mut self.party_mut(level, now.stamp).releases;
                match releases.len() {
                    _ if releases.last().is_some_and(|last| last.end >= end) => {}
                    MOST_RELEASES => releases[MOST_RELEASES - 1].end = end,
                    _ => releases.push(Release { end, number }),
                }
            }
        }
        if handed_over > NOTHING_RELEASED {
            let signal = self.signals.entry(address).or_default();
            *signal = handed_over.max(*signal);
        }
    }

    /// Whether the access that made `stamp` comes before the present one.
    pub(crate) fn is_before(&self, stamp: u64, is_atomic: bool, now: Moment) -> bool {
        let (known, is_near) = (self.known(now), (stamp ^ now.stamp) & self.format.group_mask() == 0);
        // An atomic needs no fence to be seen by a later one, as when the last to count resets the counter.
        if known == 0 || is_atomic {
            return known > 0;
        }
        self.levels().iter().any(|&level| match self.party(level, stamp) {
            Some(party) => {
                let release = party.releases.iter().find(|release| release.end > self.place(level, stamp));
                (is_near || party.reaches_far) && release.is_some_and(|release| release.number <= known)
            }
            None => self.has_forgotten,
        })
    }

    /// The last release that the work-item has acquired, or has heard of at a barrier.
    fn known(&self, now: Moment) -> u64 {
        let known = |&level: &Level| {
            let party = self.party(level, now.stamp)?;
            Some(if party.acquired_at < horizon(level, now) { party.acquired } else { party.acquired_before })
        };
        self.levels().iter().filter_map(known).max().unwrap_or(0)
    }

    fn levels(&self) -> &'static [Level] {
        let count =
            1 + usize::from(self.features.has_barriers) + usize::from(self.features.has_warp_barriers);
        &[Level::Item, Level::Group, Level::Warp][..count]
    }

    fn place(&self, level: Level, stamp: u64) -> u64 {
        if level == Level::Item { self.format.fences.of(stamp) } else { self.format.time.of(stamp) }
    }

    fn key(&self, level: Level, stamp: u64) -> u64 {
        let mask = match level {
            Level::Item => self.format.owner_mask(),
            Level::Warp => self.format.warp_mask(),
            Level::Group => self.format.group_mask(),
        };
        ((stamp & mask) >> self.format.member.shift << 2) | level as u64
    }

    fn party(&self, level: Level, stamp: u64) -> Option<&Party> {
        let key = self.key(level, stamp);
        self.recent.get(&key).or_else(|| self.older.get(&key))
    }

    fn party_mut(&mut self, level: Level, stamp: u64) -> &mut Party {
        // Groups that wait for each other are few, and all come back.
        if self.recent.len() == REMEMBERED_PARTIES && !self.features.has_grid_barriers {
            self.has_forgotten |= !self.older.is_empty();
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        let key = self.key(level, stamp);
        self.recent.entry(key).or_insert_with(|| self.older.remove(&key).unwrap_or_default())
    }
}

/// What the party did before this time is ordered before the present event.
fn horizon(level: Level, now: Moment) -> u64 {
    match level {
        Level::Item => u64::MAX,
        Level::Warp => now.time,
        Level::Group => now.group_time,
    }
}
