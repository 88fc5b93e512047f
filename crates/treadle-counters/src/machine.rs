//! What Linux says of the processor.

/// A virtual machine has no limits to read, but only one rate.
pub(crate) fn megahertz(limit: &str) -> u64 {
    let text = std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_{limit}_freq"));
    let limit = text.ok().and_then(|text| Some(text.trim().parse::<u64>().ok()? / 1000));
    limit.or_else(|| Some(cpu_field("cpu MHz")?.parse::<f64>().ok()? as u64)).unwrap_or_default()
}

pub(crate) fn cpu_field(name: &str) -> Option<String> {
    let text = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let (_, value) =
        text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().into())
}
