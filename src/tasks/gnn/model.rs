//! The network of one worker, and the steps that train it.

use super::baselines::Fitted;
use super::feed::{self, Feed, Nodes, Step};
use super::{GnnData, Settings, Store};
use crate::cluster::Worker;
use crate::config::Policy;
use crate::error::Result;
use crate::eval::{Metrics, Validation};
use crate::observer::Watch;
use crate::store::{Caching, Popularity, TableSpec, Weights, require_tensor};
use crate::train::{Batch, Objective, Parameters, Tape};

use graphburn_data::{graphs::Level, triples::Split};
use graphburn_kernels::LossSum;
use graphburn_models::network::{Footprint, Input, Network, NetworkConfig, Pass};
use std::sync::{Arc, OnceLock};

pub struct GnnModel {
    pub(super) data: Arc<GnnData>,
    pub(super) worker: Worker,
    pub(super) network: Network,
    pub(super) feed: Box<dyn Feed>,
    /// The baselines of labels, once an evaluation has fitted them.
    pub(super) fitted: OnceLock<Fitted>,
}

impl GnnModel {
    pub fn new(data: Arc<GnnData>, worker: &Worker) -> Result<Self> {
        let feed = feed::open(&data, worker)?;
        let Settings { config, model, .. } = &data.settings;
        let is_tabular = data.signature.encoding.is_tabular;
        // A network that must first learn that a class is rare spends its best steps on that.
        let share = data.positive_share().filter(|&share| is_tabular && share > 0.0 && share < 1.0);
        let network = NetworkConfig {
            convolution: model.convolution.clone(),
            layers: model.layers,
            dim: config.dim,
            node_input: feed.node_input().unwrap_or(config.dim.into()),
            edge_input: feed.edge_input(),
            outputs: data
                .targets()
                .map_or(data.link_halves() * config.dim, |targets| targets.width()),
            readout: (data.level() == Level::Graph).then_some(model.readout),
            batch_norm: model.batch_norm,
            dropout: model.dropout as f32,
            input_dropout: if is_tabular { model.column_dropout } else { model.feature_dropout }
                as f32,
            has_own_path: is_tabular,
            output_bias: share.map_or(0.0, |share| (share / (1.0 - share)).ln() as f32),
        };
        let model = Self {
            data,
            worker: worker.clone(),
            network: network.init(),
            feed,
            fitted: OnceLock::new(),
        };
        model.check_step_size().map(|()| model)
    }

    /// The first tables. If nodes have learned rows, those follow.
    pub(super) fn parameters(&self) -> Parameters<'_> {
        Parameters(&self.network.parameters)
    }

    fn footprint(&self) -> Footprint {
        self.network.config.convolution.footprint(self.network.config.dim)
    }

    /// Refuses a step that the device has no room for.
    fn check_step_size(&self) -> Result<()> {
        let NetworkConfig { outputs, node_input, .. } = self.network.config;
        let Footprint { node_width, edge_width, .. } = self.footprint();
        let step = self.feed.largest_step();
        let dense = if node_input.is_sparse { 0 } else { node_input.columns };
        let of_nodes = step.nodes * node_width.max(outputs).max(dense);
        let matrices = self.parameters().tables().map(|table| table.rows * table.width);
        let largest = matrices.fold(of_nodes, usize::max).max(step.edges * edge_width);
        let advice =
            "lower model.dim or train.batch_size, or for one large graph use sage-sampled.toml";
        require_tensor(&self.worker.processor, largest, &format!("a step of {step}"), advice)
    }

    fn loss(&self, step: Step, tape: &mut Tape) -> Result<LossSum> {
        let values = self.parameters().pull(tape, self.data.settings.weight_decay)?;
        let nodes = match step.nodes {
            Nodes::Features(features) => features,
            Nodes::Learned(ids) => Input::Dense(tape.pull(self.parameters().next_table(), &ids)?),
        };
        let mut pass = Pass::training(values, step.training);
        let rows = self.network.head(self.network.embed(nodes, &step.graphs, &mut pass), &pass);
        for (statistic, values) in pass.statistics {
            tape.assign(statistic.index(), values);
        }
        Ok(step.supervision.loss(rows))
    }
}

impl Objective for GnnModel {
    fn tables(&self) -> Vec<TableSpec> {
        let shape = [self.data.ids.count(), self.network.config.dim];
        let learned = self.feed.node_input().is_none().then(|| TableSpec {
            rows_per_step: Some(self.feed.largest_step().nodes),
            is_sharded: true,
            ..TableSpec::small("nodes", shape, self.data.settings.model.init_scale as f32)
        });
        self.parameters().tables().chain(learned).collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.feed.steps_per_epoch()
    }

    fn step_floats(&self) -> usize {
        let Settings { model, sampling, .. } = &self.data.settings;
        let Footprint { kept_per_node, kept_per_edge, .. } = self.footprint();
        let step = self.feed.largest_step();
        // Each sampled layer has a fraction of the nodes of the one before.
        let layers = if sampling.fanouts.is_empty() { model.layers } else { 1 };
        layers * (step.nodes * kept_per_node + step.edges * kept_per_edge)
    }

    fn batch(&self, step: u64) -> Result<Batch<'_>> {
        let step = self.feed.step(step)?;
        let learned = if let Nodes::Learned(ids) = &step.nodes { Some(ids.clone()) } else { None };
        let batch = Batch::new(|tape| self.loss(step, tape));
        Ok(match learned {
            Some(ids) => batch.prefetching(self.parameters().next_table(), ids),
            None => batch,
        })
    }

    fn can_validate(&self) -> bool {
        self.data.has_examples(Split::Valid)
    }

    fn require_metric(&self, split: Split) -> Result<()> {
        if !self.data.has_examples(split) {
            return Ok(());
        }
        let advice = "add examples of the other class, set task.metric = \"accuracy\", or set eval.enabled = false";
        self.missing_metric(split)?
            .map_or(Ok(()), |cause| Err(self.data.fault(format!("{cause}; {advice}"))))
    }

    fn validate(&self, weights: &Weights, watch: &mut dyn Watch) -> Result<Validation> {
        Ok(self.outcomes(weights, Split::Valid, watch)?.validation(self.data.signature.metric))
    }

    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        watch: &mut dyn Watch,
    ) -> Result<Option<Metrics>> {
        self.data.has_examples(split).then(|| self.evaluate(weights, split, watch)).transpose()
    }

    fn padding(&self) -> Option<f64> {
        self.feed.padding()
    }

    fn popularity(&self, policy: Policy) -> Result<Vec<Popularity>> {
        self.feed.popularity(policy)
    }

    fn pulls_features(&self) -> bool {
        let is_dense = self.feed.node_input().is_some_and(|input| !input.is_sparse);
        is_dense && matches!(self.data.graphs, Store::Parts(_))
    }

    fn cache(&self, caching: &Arc<Caching>) -> Result<()> {
        self.feed.cache(caching)
    }
}
