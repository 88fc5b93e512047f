//! Joins the trace's times, the tally's counts and `explain()`'s findings into a table and a page.
//!
//! A [`Recording`] watches the whole process. Its [`Profile`] is plain data, which displays as the table.

mod chart;
mod explanation;
mod page;
mod probes;
mod profile;
mod recording;
mod roof;
mod source;
mod table;
mod units;

pub use explanation::explanation_html;
pub use page::Program;
pub use profile::Profile;
pub use recording::Recording;
