//! What a search tells.

use crate::api::TrainingReport;
use crate::error::Error;
use crate::eval::Metrics;
use crate::run::{Trial, Tuning};
use crate::text::aligned;
use serde::Serialize;
use std::fmt;

/// The trials that the text shows, beside the first.
const SHOWN: usize = 5;

/// How a search went. Its JSON is what `graphburn tune --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TuningReport {
    /// The winner's run. Its `seconds` are those of this whole call.
    #[serde(flatten)]
    pub training: TrainingReport,
    /// The number of the trial that has won.
    pub best_trial: usize,
    /// All trials, in order.
    pub trials: Vec<Trial>,
    /// The best trials and the first, as text.
    #[serde(skip)]
    table: String,
}

impl TuningReport {
    pub(super) fn new(training: TrainingReport, tuning: Tuning) -> Self {
        let mut shown = tuning.finished();
        shown.truncate(SHOWN);
        let best_trial = shown[0].number;
        if shown.iter().all(|trial| trial.number != 1) {
            shown.push(&tuning.trials[0]);
        }
        let rows = tuning.table(shown.into_iter(), |valid| format!("{valid:.4}"));
        // A column for each trial fits a terminal. The errors come last, and are left out.
        let columns =
            (0..rows[0].len() - 1).map(|at| Vec::from_iter(rows.iter().map(|row| row[at].clone())));
        let table = aligned(columns);
        let trials = tuning.trials.into_iter().map(|trial| Trial { rungs: Vec::new(), ..trial });
        Self { training, best_trial, table, trials: trials.collect() }
    }
}

impl fmt::Display for TuningReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { training, best_trial, trials, table } = self;
        writeln!(
            f,
            "Trial {best_trial} of {} has won. Trial 1 is the config as it was given.",
            trials.len()
        )?;
        writeln!(f, "{table}\n\n{training}")?;
        f.write_str(
            "The search chose by valid, so those figures flatter. It chose nothing by test.",
        )
    }
}

/// A trial in a line, with the settings in which it differs from the first.
pub fn line(tuning: &Tuning, trial: &Trial) -> String {
    let Trial { number, status, valid, settings, error, .. } = trial;
    let mut parts = vec![format!("trial {number:>3}  {:8}", status.name())];
    parts.extend(valid.map(|valid| format!("valid {} {valid:.4}", Metrics::title(&tuning.metric))));
    let changed =
        settings.iter().filter(|(key, value)| tuning.trials[0].settings.get(*key) != Some(value));
    parts.extend(changed.map(|(key, value)| format!("{key}={value}")));
    parts.extend(error.clone());
    parts.join("  ")
}

pub fn no_winner(tuning: &Tuning) -> Error {
    let count = tuning.trials.len();
    Error::input(
        match tuning
            .trials
            .iter()
            .map(|trial| trial.error.as_ref())
            .collect::<Option<Vec<_>>>()
            .as_deref()
        {
            Some([first, ..]) => format!("all {count} trials have failed, the first since {first}"),
            _ => format!(
                "none of {count} trials has finished in time; add --resume with more --minutes"
            ),
        },
    )
}
