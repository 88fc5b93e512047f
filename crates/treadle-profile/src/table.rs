//! The short table, for a terminal.

use std::fmt;

use crate::Profile;
use crate::profile::Entry;
use crate::units::{duration, exact};

const MOST_ROWS: usize = 12;
const HEADINGS: [&str; 7] = ["name", "device", "calls", "compile", "copy", "run", "roof"];
const NUMBERS: std::ops::Range<usize> = 2..6;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_idle() {
            writeln!(f, "The program ran no kernel and no compiled function.")?;
        }
        if self.entries.is_empty() {
            return Ok(());
        }
        let shown = self.entries.iter().take(MOST_ROWS).map(|entry| self.row(entry));
        let rows: Vec<_> = std::iter::once(HEADINGS.map(str::to_owned)).chain(shown).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        for row in &rows {
            let cells = row.iter().enumerate().map(|(column, cell)| match NUMBERS.contains(&column) {
                true => format!("{cell:>0$}", width(column)),
                false => format!("{cell:<0$}", width(column)),
            });
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        match self.entries.len().saturating_sub(MOST_ROWS) {
            0 => Ok(()),
            more => writeln!(f, "and {more} more"),
        }
    }
}

impl Profile {
    fn row(&self, entry: &Entry) -> [String; 7] {
        let [compile, copy, run] =
            entry.times.parts().map(|(_, time)| if time == 0 { "-".to_owned() } else { duration(time) });
        let name = entry.label().replace(char::is_control, " ");
        [name, entry.device.to_string(), exact(entry.calls), compile, copy, run, self.verdict(entry)]
    }
}
