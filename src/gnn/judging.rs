//! A network's outputs for some examples, and their metrics.

use super::metrics::{self, Outcome};
use super::{Examples, GnnTask};
use crate::error::{Error, Result};
use crate::learner::{Metrics, Watch};
use crate::weights::Weights;
use burn::tensor::Tensor;
use graphburn_data::graphs::Target;
use graphburn_data::{random::Key, triples::Split};
use graphburn_models::network::Network;

/// How far through a network rows go.
#[derive(Clone, Copy)]
pub enum Stage {
    Embedding,
    Result,
}

impl Stage {
    pub(super) fn after(self, network: &Network, embeddings: Tensor<2>) -> Tensor<2> {
        if matches!(self, Self::Result) { network.head(embeddings) } else { embeddings }
    }
}

/// A row of numbers for each of some examples.
pub struct Outputs {
    pub width: usize,
    pub values: Vec<f32>,
}

impl Outputs {
    pub fn finite(self) -> Result<Self> {
        match self.values.iter().all(|value| value.is_finite()) {
            true => Ok(self),
            false => Err(Error::NotFinite("a prediction is NaN or infinite".into())),
        }
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    /// The logit that two nodes are linked, if these are the rows of all nodes.
    pub fn link(&self, [a, b]: [u32; 2]) -> f32 {
        self.row(a as usize).iter().zip(self.row(b as usize)).map(|(a, b)| a * b).sum()
    }
}

/// The first of the largest.
pub fn best_class(logits: &[f32]) -> usize {
    (0..logits.len()).fold(0, |best, class| if logits[class] > logits[best] { class } else { best })
}

impl GnnTask<'_> {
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
        let (network, group) =
            (self.network.init(self.parameters.read(weights)?), &self.worker.group);
        let (ids, Outputs { width, values }) =
            self.feed.outputs(&network, weights, stage, examples, &mut watch)?;
        let (ids, values) =
            (group.all_gather(ids)?.concat(), group.all_gather::<f32>(values)?.concat());
        let (found, mut places) =
            (Outputs { width, values }.finite()?, vec![0; self.data.ids.count()]);
        ids.into_iter().enumerate().for_each(|(at, example)| places[example as usize] = at);
        Ok(Outputs {
            width,
            values: examples
                .iter()
                .flat_map(|&example| found.row(places[example as usize]))
                .copied()
                .collect(),
        })
    }

    /// The labelled examples of a split, or of all.
    pub fn labelled(&self, split: Option<Split>) -> Result<(Vec<u32>, &[f32])> {
        match &self.data.examples {
            Examples::Labelled { values, splits } => Ok((
                split.map_or_else(|| splits.concat(), |split| splits[split as usize].clone()),
                values,
            )),
            Examples::Unlabelled(cause) => Err(Error::in_file(&self.config.data.path, cause)),
            Examples::Links(_) => {
                Err(Error::Input("the examples of this run are pairs of nodes".into()))
            }
        }
    }

    /// For each output, the label and the prediction of each example of a split, or of all.
    pub fn outcomes(
        &self,
        weights: &Weights,
        split: Option<Split>,
        watch: impl Watch,
    ) -> Result<(Target, Vec<Vec<Outcome>>)> {
        Ok(match (&self.data.examples, self.data.targets()) {
            (Examples::Links(links), _) => {
                let split = split.unwrap_or(Split::Test);
                let nodes = self.outputs(weights, Stage::Result, &self.all_examples(), watch)?;
                let (linked, key) =
                    (&links.splits[split as usize], Key::new(self.config.seed).named(split.name()));
                let pairs = [(1.0, linked), (0.0, &links.negatives(key, linked.len(), 3))];
                let outcomes = pairs
                    .iter()
                    .flat_map(|&(label, pairs)| pairs.iter().map(move |&pair| (label, pair)));
                (
                    Target::Binary,
                    vec![outcomes.map(|(label, pair)| (label, nodes.link(pair))).collect()],
                )
            }
            (_, targets) => {
                let ((examples, labels), targets) =
                    (self.labelled(split)?, targets.expect("these are no links"));
                let outputs = self.outputs(weights, Stage::Result, &examples, watch)?;
                let column = |column: usize| -> Vec<Outcome> {
                    let predicted = |row: &[f32]| match targets.outputs[column].scale {
                        _ if targets.kind == Target::MultiClass => best_class(row) as f32,
                        scale => scale.map_or(row[column], |scale| scale.undo(row[column])),
                    };
                    let outcome = |(at, &example): (usize, &u32)| {
                        (
                            labels[example as usize * targets.outputs.len() + column],
                            predicted(outputs.row(at)),
                        )
                    };
                    examples
                        .iter()
                        .enumerate()
                        .map(outcome)
                        .filter(|(label, _)| !label.is_nan())
                        .collect()
                };
                (targets.kind, (0..targets.outputs.len()).map(column).collect())
            }
        })
    }

    /// The metrics of a split, or of all labelled examples.
    pub fn evaluate(
        &self,
        weights: &Weights,
        split: Option<Split>,
        watch: impl Watch,
    ) -> Result<Metrics> {
        let (kind, columns) = self.outcomes(weights, split, watch)?;
        let metrics = metrics::of(kind, self.data.signature.metric, &columns);
        match metrics.values.is_empty() {
            true => Err(Error::in_file(
                &self.config.data.path,
                format!("there are no labelled {} examples", split.map_or("such", Split::name)),
            )),
            false => Ok(metrics),
        }
    }
}
