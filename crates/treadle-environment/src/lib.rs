//! Reads environment variables, so that all follow the same rules. An empty one counts as not set.

use std::ffi::OsString;

/// A variable has a value that it cannot have.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(String);

pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|text| !text.is_empty())
}

/// `expected` says what `parse` takes, in words that follow "must be".
pub fn read<T>(
    name: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, BadSetting> {
    let refusal = |text| BadSetting(format!("{name} must be {expected}, not {text:?}"));
    variable(name).map(|text| text.to_str().and_then(parse).ok_or_else(|| refusal(text))).transpose()
}

pub fn switch(name: &str, default: bool) -> Result<bool, BadSetting> {
    let parse = |text: &str| matches!(text, "0" | "1").then_some(text == "1");
    Ok(read(name, "0 or 1", parse)?.unwrap_or(default))
}

/// For each of two or more choices, whether the variable lists it. Commas or spaces part the items.
pub fn listed<const N: usize>(name: &str, choices: [&str; N]) -> Result<[bool; N], BadSetting> {
    let (list, mut found) = (variable(name).unwrap_or_default(), [false; N]);
    for item in list.to_string_lossy().split([',', ' ']).filter(|item| !item.is_empty()) {
        let Some(position) = choices.iter().position(|&choice| choice == item) else {
            let (others, last) = (choices[..N - 1].join(", "), choices[N - 1]);
            return Err(BadSetting(format!("{name} may list {others} and {last}, not {item:?}")));
        };
        found[position] = true;
    }
    Ok(found)
}
