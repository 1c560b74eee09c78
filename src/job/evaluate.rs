//! The metrics of a run, by the rule of its data set.

use super::AnyTrained;
use crate::display::Display;
use crate::error::{Error, Result};
use crate::eval::Origin;
use crate::group::Workers;
use crate::learner::Metrics;
use crate::link::{Known, RelationMetrics};
use crate::stop::Stop;
use graphburn_data::triples::Split;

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
        let stop = Stop::default();
        let origin = trained.origin();
        if origin != Origin::Same && origin != Origin::Edited && !trained.config().model.has_score()
        {
            tracing::warn!("this is not the data that the run was trained on");
        }
        let split = self.split.and_then(Split::named).unwrap_or(Split::Test);
        if origin == Origin::Whole && split != Split::Test {
            let cause = "it has no split of its own, and so is judged whole; leave out --split";
            return Err(Error::in_file(&trained.config().data.path, cause));
        }
        let shown = |name| if origin == Origin::Whole { "all" } else { name };
        let metrics = match trained {
            AnyTrained::Triples(trained) => {
                let split = self.split.unwrap_or(trained.data.last_answered());
                let known = Known::included_if(self.include_known);
                return workers.run(|worker| {
                    let (task, weights) = trained.model(worker)?;
                    let exam = task.exam(split, self.sample)?;
                    let ranks =
                        task.ranks(&weights, &exam, known, Display::watch("ranking", &stop))?;
                    let relations = ranks.by_relation(&exam, &trained.data.relations);
                    Ok(Verdict { split: shown(split), metrics: ranks.metrics(&exam), relations })
                });
            }
            _ if self.sample.is_some() || self.include_known => {
                return Err(Error::Input(
                    "--sample and --include-known are for knowledge graphs".into(),
                ));
            }
            AnyTrained::Graphs(trained) => workers.run(|worker| {
                let (task, weights) = trained.model(worker)?;
                task.evaluate(&weights, split, Display::watch("evaluating", &stop))
            })?,
            AnyTrained::Temporal(trained) => {
                let worker = workers.alone();
                let (task, weights) = trained.model(&worker)?;
                task.evaluate(&weights, split, Display::watch("evaluating", &stop))?
            }
        };
        Ok(Verdict { split: shown(split.name()), metrics, relations: Vec::new() })
    }
}
