//! A network's outputs for some examples, and their metrics.

use super::feed::Inference;
use super::{Examples, GnnModel};
use crate::error::{Error, Result};
use crate::eval::{Metrics, Outcome, Outcomes, Outputs, Stage, Unit, best_class};
use crate::observer::Watch;
use crate::store::Weights;
use graphburn_data::graphs::{Links, Target};
use graphburn_data::{random::Key, triples::Split};
use rayon::prelude::*;

/// A class with at most this share of the training examples is rare.
const RARE_SHARE: f64 = 0.25;

impl GnnModel {
    pub fn all_examples(&self) -> Vec<u32> {
        (0..self.data.ids.count() as u32).collect()
    }

    /// The rows of these nodes or graphs after `stage`.
    pub fn outputs(
        &self,
        weights: &Weights,
        stage: Stage,
        examples: &[u32],
        mut watch: impl Watch,
    ) -> Result<Outputs> {
        let group = &self.worker.group;
        let values = self.parameters().read(weights)?;
        let inference = Inference { network: &self.network, weights, values, stage };
        let (ids, Outputs { width, values }) =
            self.feed.outputs(&inference, examples, &mut watch)?;
        let ids = group.all_gather(ids)?.concat();
        let found = Outputs { width, values: group.all_gather(values)?.concat() }.finite()?;
        let mut places = vec![0; self.data.ids.count()];
        (0..).zip(ids).for_each(|(place, example)| places[example as usize] = place);
        Ok(found.select(examples.iter().map(|&example| places[example as usize])))
    }

    /// The row of each node; or if links have a direction, of each as a source and then of each as a target.
    pub fn link_rows(&self, weights: &Weights, watch: impl Watch) -> Result<Outputs> {
        let rows = self.outputs(weights, Stage::Result, &self.all_examples(), watch)?;
        Ok(if self.data.link_halves() == 2 { rows.halved() } else { rows })
    }

    /// The examples of a split.
    pub fn labelled(&self, split: Split) -> Result<&[u32]> {
        match &self.data.examples {
            Examples::Labelled { splits, .. } => Ok(&splits[split as usize]),
            Examples::Unlabelled(cause) => Err(self.data.fault(cause)),
            Examples::Links(_) => Err(Error::input("the examples of this run are pairs of nodes")),
        }
    }

    /// The label and the prediction of each example of a split.
    pub fn outcomes(&self, weights: &Weights, split: Split, watch: impl Watch) -> Result<Outcomes> {
        if let Examples::Links(links) = &self.data.examples {
            let rows = self.link_rows(weights, watch)?;
            let first_target = ((self.data.link_halves() - 1) * self.data.ids.count()) as u32;
            return Ok(self.link_outcomes(links, split, |[source, target]| {
                rows.link([source, first_target + target])
            }));
        }
        let examples = self.labelled(split)?;
        Ok(self.outcomes_of(examples, &self.outputs(weights, Stage::Result, examples, watch)?))
    }

    /// The labels of `examples`, beside a row of logits or scaled numbers for each.
    pub(super) fn outcomes_of(&self, examples: &[u32], outputs: &Outputs) -> Outcomes {
        let targets = self.data.targets().expect("these are no links");
        let outcomes = self.label_outcomes(examples, |at, column| {
            let row = outputs.row(at);
            match targets.outputs[column].scale {
                _ if targets.kind == Target::MultiClass => best_class(row) as f32,
                scale => scale.map_or(row[column], |scale| scale.undo(row[column])),
            }
        });
        if targets.kind != Target::MultiClass {
            return outcomes;
        }
        let rows = examples
            .iter()
            .enumerate()
            .filter(|&(_, &example)| !self.data.labels(example)[0].is_nan());
        let values = rows.flat_map(|(at, _)| outputs.row(at)).copied().collect();
        Outcomes { logits: Some(Outputs { values, width: outputs.width }), ..outcomes }
    }

    /// Each linked pair, and as many that are not; or the pairs that the data gives.
    pub(super) fn link_outcomes(
        &self,
        links: &Links,
        split: Split,
        logit: impl Fn([u32; 2]) -> f32 + Sync,
    ) -> Outcomes {
        let (linked, others) = match links.given.as_ref().filter(|_| split != Split::Train) {
            Some(given) => {
                (&given[split as usize - 1].linked, given[split as usize - 1].others.clone())
            }
            None => {
                let linked = &links.splits[split as usize];
                // Validation must not depend on the test's pairs.
                let known = if self.data.is_format_1 { 3 } else { split as usize + 1 };
                let key = Key::new(self.data.settings.config.seed).named(split.name());
                (linked, links.negatives(key, linked, known))
            }
        };
        let pairs = linked
            .par_iter()
            .map(|&pair| (1.0, pair))
            .chain(others.into_par_iter().map(|pair| (0.0, pair)));
        let outcome =
            |(label, pair)| Outcome { label, prediction: logit(pair), unit: Unit::of_pair(pair) };
        Outcomes::of_one_output(Target::Binary, pairs.map(outcome).collect())
    }

    /// `prediction` takes a position among `examples`, and an output.
    fn label_outcomes(
        &self,
        examples: &[u32],
        prediction: impl Fn(usize, usize) -> f32,
    ) -> Outcomes {
        let targets = self.data.targets().expect("these are no links");
        let column = |column: usize| -> Vec<Outcome> {
            let outcome = |(at, &example): (usize, &u32)| Outcome {
                label: self.data.labels(example)[column],
                prediction: prediction(at, column),
                unit: Unit::new(example.into()),
            };
            examples
                .iter()
                .enumerate()
                .map(outcome)
                .filter(|outcome| !outcome.label.is_nan())
                .collect()
        };
        Outcomes {
            kind: targets.kind,
            columns: (0..targets.outputs.len()).map(column).collect(),
            examples: examples.len(),
            logits: None,
            is_rare: self.data.positive_share().is_some_and(|share| share <= RARE_SHARE),
        }
    }

    /// Says why the run's metric is not defined on a split, if it is not.
    pub(super) fn missing_metric(&self, split: Split) -> Result<Option<String>> {
        let outcomes = match &self.data.examples {
            Examples::Links(links) => self.link_outcomes(links, split, |_| 0.0),
            _ => self.label_outcomes(self.labelled(split)?, |_, _| 0.0),
        };
        let metric = self.data.signature.metric;
        let count = self.data.counts()[split as usize];
        Ok((!outcomes.can_measure(metric)).then(|| {
            format!(
                "{} needs both classes, but the {count} {} examples have only one",
                metric.name(),
                split.name()
            )
        }))
    }

    pub fn evaluate(&self, weights: &Weights, split: Split, watch: impl Watch) -> Result<Metrics> {
        let metric = self.data.signature.metric;
        let own = self.outcomes(weights, split, watch)?;
        let baselines = if own.examples > 0 { self.baselines(split)? } else { Vec::new() };
        let metrics = own.beside(metric, &weights.calibration, baselines);
        let Some((first, _)) = metrics.values.first() else {
            let cause = format!("there are no labelled {} examples", split.name());
            return Err(self.data.fault(cause));
        };
        if first != metric.name() {
            self.missing_metric(split)?.inspect(|cause| tracing::warn!("{cause}"));
        }
        Ok(metrics)
    }
}
