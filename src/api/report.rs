//! Gathers what the page that compares runs shows.

use super::{Destination, Engine, Opening};
use crate::error::Result;
use crate::report::{self, Summary};
use crate::run::{Record, Run, Tuning};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

impl Engine {
    /// Writes one HTML page that compares `runs`, as `graphburn report` does.
    pub fn report(
        &self,
        runs: &[PathBuf],
        opening: &Opening,
        out: impl Into<Destination>,
    ) -> Result<()> {
        let out = out.into();
        self.run(|| {
            // A run can take minutes, so a mistyped folder must show first.
            let guard = out.guard(self.inputs(runs, opening)?);
            guard.prepare_file(&out.path, report::is_report)?;
            self.workers()?;
            let summaries = runs.iter().map(|folder| self.summary(folder, opening));
            let page = report::render(&summaries.collect::<Result<Vec<_>>>()?).into_string();
            guard.write_file(&out.path, report::is_report, |file| file.write_all(page.as_bytes()))
        })
    }

    fn summary(&self, folder: &Path, opening: &Opening) -> Result<Summary> {
        let spec = self.spec_of(&Run::open(folder)?)?;
        let records = Record::read_all(folder)?;
        let mut curves = BTreeMap::<_, Vec<_>>::new();
        for record in &records {
            for (name, value) in record.scalars() {
                curves.entry(name).or_default().push((record.epoch, value));
            }
        }
        let name = folder.display().to_string();
        let findings = self.open_with(folder, opening).and_then(|model| model.findings());
        let findings = findings.map_err(|error| {
            tracing::warn!("only the curves and the config of {name} are shown: {error}");
            error.to_string()
        });
        let steps = records.last().map_or(0, |record| record.step);
        Ok(Summary {
            name,
            config: spec.config().clone(),
            keys: spec.keys,
            steps,
            curves,
            tuning: Tuning::read(folder)
                .inspect_err(|error| tracing::warn!("no trials are shown: {error}"))
                .unwrap_or_default(),
            findings,
        })
    }
}
