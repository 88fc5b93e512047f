//! Which events go into which group, and why the kernel refuses one.

use std::io;

use super::events::{Source, find};
use super::group::{Group, Sum};
use crate::registry::full_name;
use crate::{Error, Event, Request};

pub(super) struct Plan {
    pub(super) events: Vec<Event>,
    sources: Vec<Source>,
    /// The events of each group, by their places in the request.
    groups: Vec<Vec<usize>>,
    /// Each event's group, and its place in that.
    places: Vec<(usize, usize)>,
}

impl Plan {
    /// The kernel gives turns to whole groups. So a multiplexed set has one for each event that needs one of
    /// the processor's counters, and one for the rest, which never wait.
    pub(super) fn new(request: Request) -> Result<Self, Error> {
        let found = request.names.iter().map(|name| find(name));
        let (events, sources): (Vec<_>, Vec<_>) = found.collect::<Result<_, _>>()?;
        let (alone, together): (Vec<_>, Vec<_>) =
            (0..sources.len()).partition(|&index| request.multiplex && needs_counter(sources[index]));
        let groups = alone.into_iter().map(|index| vec![index]).chain([together]);
        let groups: Vec<_> = groups.filter(|group| !group.is_empty()).collect();
        let mut places = vec![(0, 0); events.len()];
        for (group, members) in groups.iter().enumerate() {
            members.iter().enumerate().for_each(|(member, &index)| places[index] = (group, member));
        }
        Ok(Self { events, sources, groups, places })
    }

    /// Times take a little longer to read. They are asked for where a group may have to wait, and for a
    /// worker, to see it sleep.
    pub(super) fn open(&self, thread: libc::pid_t, is_worker: bool) -> Result<Vec<Group>, Error> {
        let mut opened = Vec::with_capacity(self.groups.len());
        for members in &self.groups {
            let sources: Vec<_> = members.iter().map(|&index| self.sources[index]).collect();
            let group =
                Group::open(&sources, thread, is_worker || sources.iter().copied().any(needs_counter));
            opened.push(group.map_err(|(place, error)| self.refusal(members[place], thread, &error))?);
        }
        Ok(opened)
    }

    /// What one thread's groups last read, in the order of the request.
    #[inline]
    pub(super) fn sums(&self, groups: &[Group]) -> impl Iterator<Item = Sum> {
        self.places.iter().map(|&(group, member)| groups[group].sum(member))
    }

    fn refusal(&self, index: usize, thread: libc::pid_t, error: &io::Error) -> Error {
        let (what, source) = (full_name("perf", &self.events[index].name), self.sources[index]);
        let reason = match error.raw_os_error().unwrap_or_default() {
            libc::EINVAL if Group::open(&[source], thread, false).is_ok() => {
                let advice = "multiplex the set, or count it apart";
                return Error::Conflict(format!(
                    "{what} does not fit beside the set's other events: {advice}"
                ));
            }
            libc::ENOSPC => return Error::Conflict(format!("no hardware is left to count {what}")),
            libc::EBUSY => {
                return Error::Conflict(format!("another program has the counters that {what} needs"));
            }
            libc::EACCES | libc::EPERM => forbidden(source),
            libc::ENOSYS => "the kernel, or a sandbox, has no perf_event_open".into(),
            libc::EINVAL if matches!(source, Source::Breakpoint { .. }) => {
                "the processor watches only 1, 2, 4 or 8 aligned bytes of user memory".into()
            }
            libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP | libc::EINVAL if needs_counter(source) => {
                "the processor has no counter for it, or a virtual machine hides it".into()
            }
            libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP | libc::EINVAL => {
                "the kernel does not have it".into()
            }
            _ => return failed("perf_event_open", error),
        };
        Error::Unavailable { what, reason }
    }
}

fn needs_counter(source: Source) -> bool {
    matches!(source, Source::Hardware(_) | Source::Cache(_) | Source::Raw(_))
}

fn forbidden(source: Source) -> String {
    let most = if matches!(source, Source::Scheduler(_)) { 1 } else { 2 };
    let setting = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
    match setting.ok().and_then(|text| text.trim().parse::<i32>().ok()) {
        Some(level) if level > most => {
            format!(
                "not permitted: kernel.perf_event_paranoid is {level}, and it needs {most} or CAP_PERFMON"
            )
        }
        _ => "not permitted: a container's or the system's policy refuses perf_event_open".into(),
    }
}

#[cold]
pub(super) fn failed(call: &'static str, error: &io::Error) -> Error {
    let code = error.raw_os_error().unwrap_or_default();
    Error::Call {
        call,
        code: code.into(),
        words: error.to_string().replace(&format!(" (os error {code})"), ""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hardware_events_take_turns() {
        let names = ["PAPI_TOT_INS", "page-faults", "LLC-loads", "task-clock"].map(String::from);
        let groups = |multiplex| Plan::new(Request { names: &names, multiplex }).unwrap().groups;
        assert_eq!(groups(false), [vec![0, 1, 2, 3]]);
        assert_eq!(groups(true), [vec![0], vec![2], vec![1, 3]]);
        let places = Plan::new(Request { names: &names, multiplex: true }).unwrap().places;
        assert_eq!(places, [(0, 0), (2, 0), (1, 0), (2, 1)]);
    }
}
