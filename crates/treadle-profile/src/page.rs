//! The page. It has no script and refers to nothing outside itself, and the templates escape all text.

use std::collections::BTreeSet;
use std::path::Path;

use askama::Template;
use treadle_runtime::Device;
use treadle_runtime::tally::{Count, Counts};

use crate::Profile;
use crate::chart::Chart;
use crate::profile::Entry;
use crate::source::Piece;
use crate::units::{duration, exact, percent, quantity};

/// As in the style sheet.
const TAB: usize = 4;

/// What was profiled.
pub struct Program<'a> {
    pub command: &'a str,
    /// Files under it are named from there.
    pub folder: &'a Path,
    /// The exception that ended it.
    pub failure: Option<&'a str>,
}

impl Profile {
    pub fn html(&self, program: &Program) -> String {
        let numbered = || (1..).zip(&self.entries);
        let chart = |device, roof| Chart::new(roof, numbered().filter(|(_, entry)| entry.device == device));
        let charts =
            self.roofs.iter().map(|(device, roof)| (*device, roof.as_ref().map(|it| chart(*device, it))));
        Page {
            profile: self,
            program,
            longest: self.entries.iter().map(|entry| entry.times.total()).max().unwrap_or(0),
            charts: charts.collect(),
            sections: numbered().map(|(number, entry)| Section::new(number, entry, program.folder)).collect(),
        }
        .to_string()
    }
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    profile: &'a Profile,
    program: &'a Program<'a>,
    /// The time that a whole bar stands for.
    longest: u64,
    charts: Vec<(Device, Result<Chart<'a>, &'a String>)>,
    sections: Vec<Section<'a>>,
}

struct Section<'a> {
    number: usize,
    entry: &'a Entry,
    /// Those that have anything in them.
    columns: Vec<&'static Column>,
    files: Vec<(String, Vec<Line<'a>>)>,
}

struct Line<'a> {
    number: u32,
    /// Whether lines are left out above it.
    follows_gap: bool,
    /// In columns.
    indent: usize,
    pieces: &'a [Piece],
    cells: Vec<Cell>,
    /// The time of the parallel loop that starts here.
    loop_time: Option<u64>,
    /// Each has an expression, unless it is about the whole line, and a text.
    findings: BTreeSet<(&'a str, &'a str)>,
}

struct Column {
    heading: &'static str,
    unit: &'static str,
    counts: &'static [Count],
}

#[derive(Default)]
struct Cell {
    heading: &'static str,
    text: String,
    exact: String,
    /// The percentage of the cell that is shaded.
    shade: f64,
}

static COLUMNS: [Column; 6] = [
    Column { heading: "flops", unit: "", counts: &[Count::Flops] },
    Column { heading: "read", unit: "B", counts: &[Count::BytesRead] },
    Column { heading: "written", unit: "B", counts: &[Count::BytesWritten] },
    Column { heading: "local", unit: "B", counts: &[Count::LocalBytesRead, Count::LocalBytesWritten] },
    Column { heading: "atomics", unit: "", counts: &[Count::Atomics] },
    Column { heading: "lanes", unit: "", counts: &[Count::ActiveLanes] },
];

impl<'a> Section<'a> {
    fn new(number: usize, entry: &'a Entry, folder: &Path) -> Self {
        let is_used = |column: &&Column| entry.lines.values().any(|counts| column.says_something(counts));
        let columns: Vec<_> = COLUMNS.iter().filter(is_used).collect();
        let findings = || entry.reports.iter().flatten().flat_map(|report| &report.findings);
        let files = entry.text.iter().map(|(file, lines)| {
            let line = |(&number, pieces): (&u32, &'a Vec<Piece>)| {
                let counts = entry.lines.get(&(file.clone(), number)).cloned().unwrap_or_default();
                let code = pieces.first().map_or("", |piece| &piece.text);
                let width = |blank| if blank == '\t' { TAB } else { 1 };
                let here = findings().filter(|finding| finding.line == number && finding.file == *file);
                let findings: BTreeSet<_> = here
                    .map(|it| (if it.expression == it.code { "" } else { &*it.expression }, &*it.text))
                    .collect();
                // The trace gives a loop's line but not its file.
                let is_loop = findings.iter().any(|(_, text)| text.starts_with("parallel loop"));
                Line {
                    number,
                    follows_gap: lines.range(..number).next_back().is_some_and(|(last, _)| last + 1 < number),
                    indent: code.chars().take_while(|it| it.is_whitespace()).map(width).sum(),
                    pieces,
                    cells: columns.iter().map(|column| column.cell(&counts, &entry.total)).collect(),
                    loop_time: entry.loops.get(&number).copied().filter(|_| is_loop),
                    findings,
                }
            };
            let path = Path::new(&**file);
            (
                path.strip_prefix(folder).unwrap_or(path).display().to_string(),
                lines.iter().map(line).collect(),
            )
        });
        Self { number, entry, files: files.collect(), columns }
    }

    fn totals(&self) -> Vec<Cell> {
        let total = &self.entry.total;
        self.columns.iter().map(|column| Cell { shade: 0.0, ..column.cell(total, total) }).collect()
    }
}

impl Column {
    fn sum(&self, counts: &Counts) -> u64 {
        self.counts.iter().map(|&count| counts[count]).sum()
    }

    fn is_of_lanes(&self) -> bool {
        self.counts == [Count::ActiveLanes]
    }

    /// Lanes do only if some are idle.
    fn says_something(&self, counts: &Counts) -> bool {
        if self.is_of_lanes() {
            counts.lane_use().is_some_and(|used| used < 0.995)
        } else {
            self.sum(counts) > 0
        }
    }

    /// A count is shaded by its share of the total, and the lanes by how many are idle.
    fn cell(&self, counts: &Counts, total: &Counts) -> Cell {
        let (heading, sum) = (self.heading, self.sum(counts));
        let (text, exact, shade) = match counts.lane_use() {
            _ if !self.says_something(counts) => return Cell { heading, ..Cell::default() },
            Some(used) if self.is_of_lanes() => {
                (percent(used), format!("{} of {}", exact(sum), exact(counts[Count::Lanes])), 1.0 - used)
            }
            _ => (quantity(sum as f64, self.unit), exact(sum), sum as f64 / self.sum(total) as f64),
        };
        Cell { heading, text, exact, shade: 100.0 * shade }
    }
}

impl Page<'_> {
    fn facts(&self, entry: &Entry) -> String {
        let facts =
            [entry.device.to_string(), entry.flop_rate(), entry.byte_rate(), self.profile.verdict(entry)];
        Vec::from_iter(facts.into_iter().filter(|fact| !fact.is_empty())).join(" · ")
    }

    fn time(&self, nanoseconds: &u64) -> String {
        if *nanoseconds == 0 { "–".to_owned() } else { duration(*nanoseconds) }
    }

    fn count(&self, count: &u64) -> String {
        exact(*count)
    }

    fn width(&self, nanoseconds: &u64) -> f64 {
        100.0 * *nanoseconds as f64 / self.longest.max(1) as f64
    }
}
