//! The metrics of a run, by the rule of its data set.

use super::AnyTrained;
use crate::display::Display;
use crate::error::{Error, Result};
use crate::group::Workers;
use crate::learner::Metrics;
use crate::link::{Known, RelationMetrics};
use crate::stop::Stop;
use graphburn_data::triples::Split;

const OTHER_DATA: &str = "this is not the data that the run was trained on";

/// What to judge a run on.
#[derive(Default)]
pub struct Evaluation<'a> {
    /// Unless it is the usual one.
    pub split: Option<&'a str>,
    /// The most triples to rank.
    pub sample: Option<usize>,
    pub include_known: bool,
}

pub struct Verdict<'a> {
    pub split: &'a str,
    pub metrics: Metrics,
    /// Of a knowledge graph, the worst first.
    pub relations: Vec<RelationMetrics>,
}

impl<'a> Evaluation<'a> {
    pub fn run(&self, trained: &AnyTrained, workers: &Workers) -> Result<Verdict<'a>> {
        let (stop, named) = (Stop::default(), self.split.and_then(Split::named));
        let (split, metrics) = match trained {
            AnyTrained::Triples(trained) => {
                let split = self.split.unwrap_or(trained.data.last_answered());
                let known = Known::included_if(self.include_known);
                return workers.run(|worker| {
                    let (task, weights) = trained.model(worker)?;
                    let exam = task.exam(split, self.sample)?;
                    let ranks =
                        task.ranks(&weights, &exam, known, Display::watch("ranking", &stop))?;
                    let relations = ranks.by_relation(&exam, &trained.data.relations);
                    Ok(Verdict { split, metrics: ranks.metrics(&exam), relations })
                });
            }
            _ if self.sample.is_some() || self.include_known => {
                return Err(Error::Input(
                    "--sample and --include-known are for knowledge graphs".into(),
                ));
            }
            AnyTrained::Graphs(trained) => {
                let is_new = trained.has_new_data()?;
                if is_new {
                    tracing::warn!("{OTHER_DATA}");
                }
                let is_all_unseen =
                    is_new && !trained.data.has_own_split && trained.data.targets().is_some();
                let split = named.or((!is_all_unseen).then_some(Split::Test));
                let metrics = workers.run(|worker| {
                    let (task, weights) = trained.model(worker)?;
                    task.evaluate(&weights, split, Display::watch("evaluating", &stop))
                })?;
                (split.map_or("all", Split::name), metrics)
            }
            AnyTrained::Temporal(trained) => {
                if trained.has_new_data()? {
                    tracing::warn!("{OTHER_DATA}");
                }
                let (split, worker) = (named.unwrap_or(Split::Test), workers.alone());
                let (task, weights) = trained.model(&worker)?;
                (split.name(), task.evaluate(&weights, split, Display::watch("evaluating", &stop))?)
            }
        };
        Ok(Verdict { split, metrics, relations: Vec::new() })
    }
}
