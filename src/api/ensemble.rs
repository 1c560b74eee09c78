//! Combines runs by rank, since their scores have no common scale.

use super::submission::Submission;
use super::{Destination, Engine, Model, Opening};
use crate::error::{Error, Result};
use crate::eval::{Metrics, Ranks, SHORTLIST};
use crate::task::{Known, Question, Summary};
use crate::text::aligned;
use graphburn_data::triples::Graph;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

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

impl Engine {
    /// Combines `runs` on the same triples, as `graphburn ensemble` does: measures them, and
    /// writes OGB's files into the folder `submission` if that is given. Of `question` it takes `split` and
    /// `include_known`.
    pub fn ensemble(
        &self,
        runs: &[PathBuf],
        opening: &Opening,
        question: &Question,
        submission: Option<Destination>,
    ) -> Result<Summary> {
        let split = question.split.as_deref();
        let known = Known::included_if(question.include_known);
        let [first_run, _, ..] = runs else {
            return Err(Error::input("an ensemble needs two runs or more"));
        };
        self.run(|| {
            // A member can take hours, so a mistyped folder must show first.
            let inputs = self.inputs(runs, opening)?;
            let first = self.open_with(first_run, opening)?;
            let graph = graph_of(&first, first_run)?;
            let submission = submission
                .map(|out| Submission::new(graph, split, &out.path, out.guard(inputs), "ensemble"));
            let submission = submission.transpose()?;
            let split = split.unwrap_or(graph.last_answered());
            let query_set = match &submission {
                Some(submission) => submission.query_set.clone(),
                None => graph.query_set(split).map_err(Error::input)?,
            };
            let measure = |lists: &[Vec<u32>]| {
                let has_answers = !query_set.answers.is_empty();
                has_answers.then(|| {
                    Ranks::in_lists(&graph.protocol, &query_set, lists).metrics(&query_set)
                })
            };
            let mut shortlists = Vec::new();
            let mut members = Vec::new();
            for (index, folder) in runs.iter().enumerate() {
                let other = (index > 0).then(|| self.open_with(folder, opening)).transpose()?;
                let model = other.as_ref().unwrap_or(&first);
                if !graph_of(model, folder)?.has_ids_of(graph) {
                    let cause = format!(
                        "its data or its split differs from that of {}",
                        first_run.display()
                    );
                    return Err(Error::in_file(folder, cause));
                }
                let run = folder.to_string_lossy();
                let lists = model.rank(|ranker, monitor| {
                    ranker.shortlists(&query_set, known, &mut monitor.watch(&run))
                })?;
                members.push(Member { run: run.into(), metrics: measure(&lists) });
                shortlists.push(lists);
            }
            let lists = Vec::from_iter(
                (0..query_set.queries.len()).map(|query| combine(&shortlists, query)),
            );
            let files = match submission.filter(|_| self.is_lead()) {
                Some(submission) => submission.write(&lists)?,
                None => Vec::new(),
            };
            let report = Report { metrics: measure(&lists), members, files };
            Ok(Summary::new(&report, report.text(split)))
        })
    }
}

fn graph_of<'a>(model: &'a Model, folder: &Path) -> Result<&'a Graph> {
    let cause = "this run is a graph network, which has no ranks to combine";
    Ok(model.ranker().ok_or_else(|| Error::in_file(folder, cause))?.graph())
}

/// The best entities of one query, from `[models, queries, shortlist]`. An entity earns `1 / √rank` from
/// each model that lists it (Cattaneo et al. 2022). Of equals, the lower id comes first.
fn combine(shortlists: &[Vec<Vec<u32>>], query: usize) -> Vec<u32> {
    let mut votes = BTreeMap::<u32, f64>::new();
    for member in shortlists {
        // Given negatives may repeat, but count once.
        let ranks = member[query].iter().enumerate().rev().map(|(at, &id)| (id, at + 1));
        for (id, rank) in ranks.collect::<BTreeMap<_, _>>() {
            *votes.entry(id).or_default() += (rank as f64).sqrt().recip();
        }
    }
    let mut votes = Vec::from_iter(votes);
    votes.sort_by(|a, b| b.1.total_cmp(&a.1));
    votes.iter().take(SHORTLIST).map(|&(id, _)| id).collect()
}

impl Report {
    fn text(&self, split: &str) -> String {
        let members = self.members.iter().map(|member| (member.run.as_str(), &member.metrics));
        let rows = members.chain([("ensemble", &self.metrics)]).filter_map(|(name, metrics)| {
            metrics.as_ref().map(|metrics| [name.into(), metrics.line(split)])
        });
        let files = self.files.iter().map(|file| format!("wrote {file}"));
        let parts = [aligned(rows)].into_iter().chain(files).filter(|part| !part.is_empty());
        Vec::from_iter(parts).join("\n")
    }
}
