use super::flags::{Compute, DataFlag, ForceFlag};
use super::{Output, submission::Submission};
use crate::display::Display;
use crate::error::{Error, Result};
use crate::job::Trained;
use crate::learner::Metrics;
use crate::link::{Ensemble, Ranks};
use crate::stop::Stop;
use clap::builder::PossibleValuesParser;
use graphburn_data::triples::Exam;
use serde::Serialize;
use std::path::PathBuf;

/// Combine runs on the same data by the ranks of their answers
#[derive(clap::Args)]
#[command(after_help = "Example:
  graphburn ensemble runs/transe runs/complex --split valid")]
pub struct Args {
    /// The runs' folders
    #[arg(value_name = "RUN", num_args = 2.., required = true)]
    runs: Vec<PathBuf>,
    /// The queries to answer [default: as `evaluate`, or as `predict` with --submission]
    #[arg(long, value_parser = PossibleValuesParser::new(Exam::NAMES))]
    split: Option<String>,
    /// Write OGB's files for WikiKG90Mv2 into this folder
    #[arg(long, value_name = "DIR", required_if_eq_any = Exam::HIDDEN.map(|name| ("split", name)))]
    submission: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    metrics: Option<Metrics>,
    members: Vec<Member>,
    files: Vec<String>,
}

#[derive(Serialize)]
struct Member {
    run: String,
    #[serde(flatten)]
    metrics: Option<Metrics>,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        // A member can take hours, so a mistyped folder must show first.
        let guard = self.force.guard(self.data.opening().inputs(&self.runs)?);
        let (first, workers) =
            (Trained::open(&self.runs[0], &self.data.opening())?, self.compute.open(output.peers)?);
        let (graph, split) = (&first.data, self.split.as_deref());
        let submission = self
            .submission
            .as_deref()
            .map(|folder| Submission::new(graph, split, folder, guard, "ensemble"));
        let submission = submission.transpose()?;
        let split = split.unwrap_or(graph.last_answered());
        let exam = match &submission {
            Some(submission) => submission.exam.clone(),
            None => graph.exam(split, None).map_err(Error::Input)?,
        };
        let judge = |lists: &[Vec<u32>]| {
            (!exam.answers.is_empty())
                .then(|| Ranks::in_lists(&graph.protocol, &exam, lists).metrics(&exam))
        };

        let (mut ensemble, mut members) = (Ensemble::default(), Vec::new());
        for (index, folder) in self.runs.iter().enumerate() {
            let other =
                (index > 0).then(|| Trained::open(folder, &self.data.opening())).transpose()?;
            let trained = other.as_ref().unwrap_or(&first);
            if !trained.data.has_ids_of(graph) {
                let first = self.runs[0].display();
                return Err(Error::in_file(
                    folder,
                    format!("its data or its split differs from that of {first}"),
                ));
            }
            let run = folder.to_string_lossy();
            let lists = workers.run(|worker| {
                let (task, weights) = trained.model(worker)?;
                task.shortlists(&weights, &exam, Display::watch(&run, &Stop::default()))
            })?;
            members.push(Member { run: run.into(), metrics: judge(&lists) });
            ensemble.members.push(lists);
        }
        let lists = ensemble.shortlists();
        let files = submission
            .filter(|_| output.is_lead())
            .map_or(Ok(Vec::new()), |submission| submission.write(&lists))?;
        let report = Report { metrics: judge(&lists), members, files };
        output.print(&report, || report.text(split))
    }
}

impl Report {
    fn text(&self, split: &str) -> String {
        let members = self.members.iter().map(|member| (member.run.as_str(), &member.metrics));
        let rows = members.chain([("ensemble", &self.metrics)]).filter_map(|(name, metrics)| {
            metrics.as_ref().map(|metrics| [name.into(), metrics.line(split)])
        });
        let files = self.files.iter().map(|file| format!("wrote {file}"));
        let parts =
            [super::table::aligned(rows)].into_iter().chain(files).filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join("\n")
    }
}
