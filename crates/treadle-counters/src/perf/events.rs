//! The events that Linux defines for every processor, under the names of its `perf` tool and of PAPI.

use perf_event_open_sys::bindings::*;

use crate::machine::cpu_field;
use crate::registry::full_name;
use crate::{Error, Event, Kind};

/// What the kernel is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Software(u32),
    /// A software event that happens only inside the kernel, and so would be zero for user code.
    Scheduler(u32),
    Hardware(u32),
    /// The cache, the operation and the result, a byte each.
    Cache(u32),
    Raw(u64),
    Breakpoint {
        address: u64,
        bytes: u64,
        access: u32,
    },
}

use Source::{Hardware, Scheduler, Software};

/// Names, of which the first is listed, and a description.
#[rustfmt::skip]
const PLAIN: [(&[&str], Source, &str); 20] = [
    (&["task-clock", "PERF_COUNT_SW_TASK_CLOCK"], Software(PERF_COUNT_SW_TASK_CLOCK), "Time on a CPU"),
    (&["cpu-clock", "PERF_COUNT_SW_CPU_CLOCK"], Software(PERF_COUNT_SW_CPU_CLOCK), "Time on a CPU, by its own timer"),
    (&["page-faults", "faults", "PERF_COUNT_SW_PAGE_FAULTS"], Software(PERF_COUNT_SW_PAGE_FAULTS), "Page faults"),
    (&["minor-faults", "PERF_COUNT_SW_PAGE_FAULTS_MIN"], Software(PERF_COUNT_SW_PAGE_FAULTS_MIN), "Page faults served from memory"),
    (&["major-faults", "PERF_COUNT_SW_PAGE_FAULTS_MAJ"], Software(PERF_COUNT_SW_PAGE_FAULTS_MAJ), "Page faults that waited for a disk"),
    (&["alignment-faults"], Software(PERF_COUNT_SW_ALIGNMENT_FAULTS), "Unaligned accesses that the kernel completed"),
    (&["emulation-faults"], Software(PERF_COUNT_SW_EMULATION_FAULTS), "Instructions that the kernel emulated"),
    (&["context-switches", "cs", "PERF_COUNT_SW_CONTEXT_SWITCHES"], Scheduler(PERF_COUNT_SW_CONTEXT_SWITCHES), "Times that a thread left its CPU"),
    (&["cpu-migrations", "migrations", "PERF_COUNT_SW_CPU_MIGRATIONS"], Scheduler(PERF_COUNT_SW_CPU_MIGRATIONS), "Times that a thread moved to another CPU"),
    (&["cgroup-switches", "PERF_COUNT_SW_CGROUP_SWITCHES"], Scheduler(PERF_COUNT_SW_CGROUP_SWITCHES), "Switches to a thread of another cgroup"),
    (&["cycles", "cpu-cycles", "PERF_COUNT_HW_CPU_CYCLES"], Hardware(PERF_COUNT_HW_CPU_CYCLES), "Cycles of the core"),
    (&["ref-cycles", "PERF_COUNT_HW_REF_CPU_CYCLES"], Hardware(PERF_COUNT_HW_REF_CPU_CYCLES), "Cycles at the nominal frequency"),
    (&["bus-cycles", "PERF_COUNT_HW_BUS_CYCLES"], Hardware(PERF_COUNT_HW_BUS_CYCLES), "Cycles of the bus"),
    (&["instructions", "PERF_COUNT_HW_INSTRUCTIONS"], Hardware(PERF_COUNT_HW_INSTRUCTIONS), "Instructions retired"),
    (&["branches", "branch-instructions", "PERF_COUNT_HW_BRANCH_INSTRUCTIONS"], Hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), "Branches retired"),
    (&["branch-misses", "PERF_COUNT_HW_BRANCH_MISSES"], Hardware(PERF_COUNT_HW_BRANCH_MISSES), "Branches mispredicted"),
    (&["cache-references", "PERF_COUNT_HW_CACHE_REFERENCES"], Hardware(PERF_COUNT_HW_CACHE_REFERENCES), "Accesses to a cache, often the last level"),
    (&["cache-misses", "PERF_COUNT_HW_CACHE_MISSES"], Hardware(PERF_COUNT_HW_CACHE_MISSES), "Misses in a cache, often the last level"),
    (&["stalled-cycles-frontend", "idle-cycles-frontend", "PERF_COUNT_HW_STALLED_CYCLES_FRONTEND"], Hardware(PERF_COUNT_HW_STALLED_CYCLES_FRONTEND), "Cycles that waited for instructions"),
    (&["stalled-cycles-backend", "idle-cycles-backend", "PERF_COUNT_HW_STALLED_CYCLES_BACKEND"], Hardware(PERF_COUNT_HW_STALLED_CYCLES_BACKEND), "Cycles that waited for data or a unit"),
];

const LOADS: (&str, &str, u32) = ("load", "loads", PERF_COUNT_HW_CACHE_OP_READ);
const STORES: (&str, &str, u32) = ("store", "stores", PERF_COUNT_HW_CACHE_OP_WRITE);
const PREFETCHES: (&str, &str, u32) = ("prefetch", "prefetches", PERF_COUNT_HW_CACHE_OP_PREFETCH);

/// With how many of loads, stores and prefetches each can have.
const CACHES: [(&str, u32, &str, usize); 7] = [
    ("L1-dcache", PERF_COUNT_HW_CACHE_L1D, "the level 1 data cache", 3),
    ("L1-icache", PERF_COUNT_HW_CACHE_L1I, "the level 1 instruction cache", 1),
    ("LLC", PERF_COUNT_HW_CACHE_LL, "the last level of cache", 3),
    ("dTLB", PERF_COUNT_HW_CACHE_DTLB, "the data TLB", 3),
    ("iTLB", PERF_COUNT_HW_CACHE_ITLB, "the instruction TLB", 1),
    ("branch", PERF_COUNT_HW_CACHE_BPU, "the branch predictor", 1),
    ("node", PERF_COUNT_HW_CACHE_NODE, "this node's memory", 3),
];

const PRESETS: [(&str, &str); 20] = [
    ("PAPI_TOT_INS", "instructions"),
    ("PAPI_TOT_CYC", "cycles"),
    ("PAPI_REF_CYC", "ref-cycles"),
    ("PAPI_BR_INS", "branches"),
    ("PAPI_BR_MSP", "branch-misses"),
    ("PAPI_STL_ICY", "stalled-cycles-frontend"),
    ("PAPI_RES_STL", "stalled-cycles-backend"),
    ("PAPI_L1_DCR", "L1-dcache-loads"),
    ("PAPI_L1_DCW", "L1-dcache-stores"),
    ("PAPI_L1_DCM", "L1-dcache-load-misses"),
    ("PAPI_L1_STM", "L1-dcache-store-misses"),
    ("PAPI_L1_ICM", "L1-icache-load-misses"),
    ("PAPI_L3_DCR", "LLC-loads"),
    ("PAPI_L3_DCW", "LLC-stores"),
    ("PAPI_L3_LDM", "LLC-load-misses"),
    ("PAPI_L3_STM", "LLC-store-misses"),
    ("PAPI_L3_TCA", "cache-references"),
    ("PAPI_L3_TCM", "cache-misses"),
    ("PAPI_TLB_DM", "dTLB-load-misses"),
    ("PAPI_TLB_IM", "iTLB-load-misses"),
];

/// The presets that people look for first, among those that map to nothing.
const FLOAT_PRESETS: [&str; 4] = ["PAPI_FP_OPS", "PAPI_FP_INS", "PAPI_SP_OPS", "PAPI_DP_OPS"];

pub(super) fn names() -> impl Iterator<Item = String> {
    let plain = PLAIN.iter().map(|(names, ..)| names[0].into());
    let presets = PRESETS.iter().map(|(preset, _)| *preset).chain(FLOAT_PRESETS);
    plain.chain(caches().map(|(name, ..)| name)).chain(presets.map(Into::into))
}

pub(super) fn find(name: &str) -> Result<(Event, Source), Error> {
    if let Some(reason) = why_unmapped(name) {
        return Err(Error::Unavailable { what: name.into(), reason: reason.into() });
    }
    let (source, description) = match PRESETS.iter().find(|(preset, _)| *preset == name) {
        Some((_, own)) => {
            named(own).map(|(source, description)| (source, format!("{description} (perf:{own})")))
        }
        None => named(name).or_else(|| raw(name)).or_else(|| breakpoint(name)),
    }
    .ok_or_else(|| Error::UnknownEvent(full_name("perf", name)))?;
    let is_time = matches!(source, Software(PERF_COUNT_SW_TASK_CLOCK | PERF_COUNT_SW_CPU_CLOCK));
    Ok((Event::new(name, &description, if is_time { "ns" } else { "" }, Kind::Total), source))
}

fn why_unmapped(preset: &str) -> Option<&'static str> {
    if FLOAT_PRESETS.contains(&preset) {
        return Some(
            "Linux has no general event for it; kernel:flops counts the operations of compiled code",
        );
    }
    let is_other_level = preset.starts_with("PAPI_L3_TC")
        && PRESETS.iter().any(|(own, _)| *own == preset)
        && cpu_field("vendor_id").is_none_or(|vendor| vendor != "GenuineIntel");
    is_other_level.then_some("Linux's general event for it means level 3 only on Intel's processors")
}

/// PAPI writes these names in capitals.
fn named(name: &str) -> Option<(Source, String)> {
    match PLAIN.iter().find(|(names, ..)| names.iter().any(|own| own.eq_ignore_ascii_case(name))) {
        Some(&(_, source, description)) => Some((source, description.into())),
        None => {
            caches().find(|(own, ..)| own.eq_ignore_ascii_case(name)).map(|(_, source, text)| (source, text))
        }
    }
}

fn caches() -> impl Iterator<Item = (String, Source, String)> {
    CACHES.into_iter().flat_map(|(name, cache, place, operations)| {
        [LOADS, STORES, PREFETCHES].into_iter().take(operations).flat_map(move |(one, many, operation)| {
            let source = |result: u32| Source::Cache(cache | operation << 8 | result << 16);
            [
                (
                    format!("{name}-{many}"),
                    source(PERF_COUNT_HW_CACHE_RESULT_ACCESS),
                    format!("All {many} in {place}"),
                ),
                (
                    format!("{name}-{one}-misses"),
                    source(PERF_COUNT_HW_CACHE_RESULT_MISS),
                    format!("Missed {many} in {place}"),
                ),
            ]
        })
    })
}

/// `r` and the processor's own code in hexadecimal.
fn raw(name: &str) -> Option<(Source, String)> {
    let code = u64::from_str_radix(name.strip_prefix('r')?, 16).ok()?;
    Some((Source::Raw(code), format!("The processor's event {code:#x}")))
}

/// `mem:0xADDRESS/BYTES:w`, or `:rw`.
fn breakpoint(name: &str) -> Option<(Source, String)> {
    let (place, access) = name.strip_prefix("mem:0x")?.split_once(':')?;
    let (address, bytes) = place.split_once('/')?;
    let (address, bytes) = (u64::from_str_radix(address, 16).ok()?, bytes.parse().ok()?);
    let (access, words) = match access {
        "w" => (HW_BREAKPOINT_W, "Writes"),
        "rw" => (HW_BREAKPOINT_RW, "Reads and writes"),
        _ => return None,
    };
    Some((Source::Breakpoint { address, bytes, access }, format!("{words} of {bytes} bytes at {address:#x}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Machines without counters cannot try these, so they are held to the numbers of `perf_event_open(2)`.
    #[test]
    fn hardware_events_have_the_kernels_codes() {
        for (name, source) in [
            ("PAPI_TOT_CYC", Hardware(0)),
            ("PAPI_TOT_INS", Hardware(1)),
            ("PAPI_BR_MSP", Hardware(5)),
            ("PAPI_L1_DCM", Source::Cache(0x1_00_00)),
            ("PAPI_L3_DCW", Source::Cache(0x0_01_02)),
            ("DTLB-PREFETCH-MISSES", Source::Cache(0x1_02_03)),
            ("r01c2", Source::Raw(0x1c2)),
        ] {
            assert_eq!(find(name).unwrap().1, source, "{name}");
        }
    }
}
