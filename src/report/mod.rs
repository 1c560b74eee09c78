//! One HTML page that compares runs. It has no script, and loads nothing.

mod charts;
mod confusion;
mod findings;
mod map;
mod page;

use crate::config::Config;
use crate::error::Result;
use crate::group::Workers;
use crate::job::Opening;
use crate::run::{Record, Run};
use findings::Findings;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// All that the page shows of a run.
struct Summary {
    name: String,
    config: Config,
    steps: u64,
    /// The epochs and the values of each figure in its log.
    curves: BTreeMap<String, Vec<(f64, f64)>>,
    /// What its model shows, or why that cannot be opened.
    findings: Result<Findings, String>,
}

impl Summary {
    fn of(folder: &Path, opening: &Opening, workers: &Workers) -> Result<Self> {
        let (config, records) = (Run::open(folder)?.config()?, Record::read_all(folder)?);
        let mut curves = BTreeMap::<_, Vec<_>>::new();
        for record in &records {
            for (name, value) in record.scalars() {
                curves.entry(name).or_default().push((record.epoch, value));
            }
        }
        let findings = Findings::of(folder, opening, workers).map_err(|error| {
            tracing::warn!(
                "only the curves and the config of {} are shown: {error}",
                folder.display()
            );
            error.to_string()
        });
        let steps = records.last().map_or(0, |record| record.step);
        Ok(Self { name: folder.display().to_string(), config, steps, curves, findings })
    }
}

/// Whether the file is such a page.
pub fn is_report(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start)).ok();
    String::from_utf8_lossy(&start).contains(&format!("<title>{}</title>", page::TITLE))
}

pub fn html(runs: &[PathBuf], opening: &Opening, workers: &Workers) -> Result<String> {
    let runs = runs.iter().map(|folder| Summary::of(folder, opening, workers));
    Ok(page::render(&runs.collect::<Result<Vec<_>>>()?).into_string())
}
