//! Numbers as people read them: three digits and a prefix.

const LARGE: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];

pub(crate) fn duration(nanoseconds: u64) -> String {
    let (number, step) = scaled(nanoseconds as f64, 3);
    format!("{number} {}", ["ns", "µs", "ms", "s"][step])
}

/// `1.50 GB/s`, for the unit `B/s`.
pub(crate) fn quantity(value: f64, unit: &str) -> String {
    let (number, step) = scaled(value, LARGE.len() - 1);
    format!("{number} {}{unit}", LARGE[step]).trim_end().to_owned()
}

pub(crate) fn percent(fraction: f64) -> String {
    if fraction > 0.0 && fraction < 0.01 { "<1%".to_owned() } else { format!("{:.0}%", 100.0 * fraction) }
}

/// `1,234,567`.
pub(crate) fn exact(count: u64) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// Ten to this power: `0.01`, `100`, `10 k`.
pub(crate) fn power_of_ten(exponent: i32) -> String {
    let step = (exponent.max(0) as usize / 3).min(LARGE.len() - 1);
    let rest = exponent - 3 * step as i32;
    let decimals = (-rest).max(0) as usize;
    format!("{:.decimals$} {}", 10f64.powi(rest), LARGE[step]).trim_end().to_owned()
}

/// The value, divided by a thousand as often as is needed and allowed, and how often that was.
fn scaled(mut value: f64, most_steps: usize) -> (String, usize) {
    let mut step = 0;
    while value >= 999.5 && step < most_steps {
        (value, step) = (value / 1000.0, step + 1);
    }
    let decimals = match value {
        _ if step == 0 && value.fract() == 0.0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    (format!("{value:.decimals$}"), step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_digit_and_prefix() {
        let times = [0, 999, 1000, 9_996, 99_960, 999_600, 7_200_000_000_000].map(duration);
        assert_eq!(times, ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "100 µs", "1.00 ms", "7200 s"]);
        assert_eq!([12.0, 0.125, 1.5e9].map(|value| quantity(value, "")), ["12", "0.12", "1.50 G"]);
        assert_eq!([0, 999, 1000, 1234567].map(exact), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([-2, 0, 2, 10].map(power_of_ten), ["0.01", "1", "100", "10 G"]);
    }
}
