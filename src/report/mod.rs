//! One HTML page that compares runs. It has no script, and loads nothing.

mod charts;
mod confusion;
mod map;
mod page;
mod relations;
mod trials;
mod verdict;

pub use charts::PALETTE;
pub use confusion::Confusion;
pub use map::Map;
pub use page::{STYLE, render};
pub use relations::WorstRelations;
pub use verdict::beside_baselines;

use crate::config::{Config, Resolved};
use crate::eval::Metrics;
use crate::run::Tuning;
use maud::{Markup, Render};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// All that the page shows of a run.
pub struct Summary {
    pub name: String,
    pub config: Config,
    pub keys: Resolved,
    pub steps: u64,
    /// The epochs and the values of each figure in its log.
    pub curves: BTreeMap<String, Vec<(f64, f64)>>,
    /// The search that chose it, if one did.
    pub tuning: Option<Tuning>,
    /// What its model shows, or why that cannot be opened.
    pub findings: Result<Findings, String>,
}

/// What a run's model shows: its metrics, and whatever its task adds.
pub struct Findings {
    /// What the model was asked, in a sentence.
    pub question: Option<String>,
    /// The name and the metrics of each split.
    pub metrics: Vec<(String, Metrics)>,
    pub sections: Vec<Section>,
}

pub struct Section {
    title: String,
    body: Markup,
}

impl Section {
    pub fn new(title: impl Into<String>, body: impl Render) -> Self {
        Self { title: title.into(), body: body.render() }
    }
}

/// Whether the file is such a page.
pub fn is_report(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start)).ok();
    String::from_utf8_lossy(&start).contains(&format!("<title>{}</title>", page::TITLE))
}
