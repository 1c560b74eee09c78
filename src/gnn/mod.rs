//! Message-passing networks on nodes, graphs and links, as a [`Task`].

mod batch;
pub mod dataset;
mod export;
mod feed;
mod judging;
mod lesson;
mod metrics;
mod parameters;
mod ranking;
mod sampled;
pub mod temporal;
mod whole;

pub use dataset::{Dataset, Examples, Spread};
pub use export::FILES as EXPORT_FILES;
pub use judging::{Outputs, Stage, best_class};
pub use sampled::Sampled;

use crate::config::{Config, Policy};
use crate::error::{Error, Result};
use crate::group::Worker;
use crate::learner::{Metrics, Task, Validation, Watch};
use crate::placement::require_tensor;
use crate::rows::{Caching, TableSpec};
use crate::tape::Tape;
use crate::weights::Weights;
use burn::tensor::Tensor;
use dataset::Store;
use feed::{Feed, Nodes, Step};
use graphburn_data::{graphs::Level, triples::Split};
use graphburn_models::network::{Input, Layer, NetworkConfig, Pass};
use parameters::Parameters;
use std::sync::Arc;
use whole::Whole;

pub struct GnnTask<'a> {
    data: &'a Dataset,
    config: &'a Config,
    worker: &'a Worker,
    network: NetworkConfig,
    /// The first tables. If nodes have learned rows, those follow.
    parameters: Parameters,
    feed: Box<dyn Feed + 'a>,
}

impl<'a> GnnTask<'a> {
    pub fn new(data: &'a Dataset, config: &'a Config, worker: &'a Worker) -> Result<Self> {
        let feed: Box<dyn Feed> = match &data.graphs {
            Store::Whole(graphs) => Box::new(Whole::new(data, graphs, config, worker)?),
            Store::Parts(graph) => Box::new(Sampled::new(data, graph, config, worker)?),
        };
        let (model, [node_input, edge_input]) = (&config.model, feed.widths());
        let network = NetworkConfig {
            layer: data.layer,
            custom: model.convolution(),
            layers: model.layers,
            dim: model.dim,
            heads: model.heads,
            node_input: node_input.unwrap_or(model.dim.into()),
            edge_input,
            outputs: data.targets().map_or(model.dim, |targets| targets.width()),
            readout: (data.level() == Level::Graph).then_some(model.readout),
            batch_norm: model.batch_norm,
            virtual_node: model.virtual_node,
            dropout: model.dropout as f32,
            input_dropout: model.feature_dropout as f32,
            attention_dropout: model.attention_dropout as f32,
        };
        let parameters = Parameters::of(|source| drop(network.init(source)));
        let task = Self { data, config, worker, parameters, network, feed };
        task.check_step_size().map(|()| task)
    }

    /// Refuses a step that the device has no room for.
    fn check_step_size(&self) -> Result<()> {
        let (&NetworkConfig { dim, heads, outputs, node_input, .. }, step) =
            (&self.network, self.feed.largest_step());
        let [per_node, per_edge] = match self.data.layer {
            Layer::GraphNet => [4 * dim; 2],
            Layer::Gin => [2 * dim, 1],
            _ => [dim, heads],
        };
        let dense = if node_input.is_sparse { 0 } else { node_input.columns };
        let matrices = self.parameters.tables().map(|table| table.rows * table.width);
        let largest = matrices
            .fold(step.nodes * per_node.max(heads * outputs).max(dense), usize::max)
            .max(step.edges * per_edge);
        let advice =
            "lower model.dim or train.batch_size, or for one large graph use sage-sampled.toml";
        require_tensor(&self.worker.processor, largest, &format!("a step of {step}"), advice)
    }
}

impl Task for GnnTask<'_> {
    type Batch = Step;

    fn tables(&self) -> Vec<TableSpec> {
        let learned = self.feed.widths()[0].is_none().then(|| TableSpec {
            rows_per_step: Some(self.feed.largest_step().nodes),
            is_sharded: true,
            ..TableSpec::small(
                "nodes",
                [self.data.ids.count(), self.network.dim],
                self.config.model.init_scale as f32,
            )
        });
        self.parameters.tables().chain(learned).collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.feed.steps_per_epoch()
    }

    fn step_floats(&self) -> usize {
        let NetworkConfig { dim, heads, layers, .. } = self.network;
        let step = self.feed.largest_step();
        // What a layer keeps for the backward pass, as measured on the CPU.
        let [per_node, per_edge] = match self.data.layer {
            Layer::GraphNet => [6 * dim; 2],
            Layer::Gin => [5 * dim, 0],
            Layer::Gat => [2 * dim, 4 * heads],
            _ => [2 * dim, 0],
        };
        // Each sampled layer has a fraction of the nodes of the one before.
        let layers = if self.config.sampling.fanouts.is_empty() { layers } else { 1 };
        layers * (step.nodes * per_node + step.edges * per_edge)
    }

    fn batch(&self, step: u64) -> Result<Step> {
        self.feed.step(step)
    }

    fn prefetch(&self, step: &Step, weights: &Weights) {
        if let Nodes::Learned(ids) = &step.nodes {
            weights.table(self.parameters.count()).prefetch(ids);
        }
    }

    fn loss(&self, step: Step, tape: &mut Tape) -> Result<Tensor<1>> {
        let network = self.network.init(self.parameters.pull(tape, self.config)?);
        let nodes = match step.nodes {
            Nodes::Features(features) => features,
            Nodes::Learned(ids) => Input::Dense(tape.pull(self.parameters.count(), &ids)?),
        };
        let mut pass = Pass::training(step.training);
        let rows = network.head(network.embed(nodes, &step.graphs, &mut pass));
        for (name, values) in pass.statistics {
            let table = self.parameters.0.iter().position(|parameter| parameter.name == name);
            tape.assign(table.expect("a statistic is a parameter"), values);
        }
        Ok(step.lesson.loss(rows))
    }

    fn can_validate(&self) -> bool {
        self.data.counts()[Split::Valid as usize] > 0
    }

    fn require_metric(&self, split: Split) -> Result<()> {
        if self.data.counts()[split as usize] == 0 {
            return Ok(());
        }
        let advice = "add examples of the other class, set task.metric = \"accuracy\", or set eval.enabled = false";
        let refusal =
            |cause| Err(Error::in_file(&self.config.data.path, format!("{cause}; {advice}")));
        self.missing_metric(split)?.map_or(Ok(()), refusal)
    }

    fn validate(&self, weights: &Weights, watch: impl Watch) -> Result<Validation> {
        Ok(self.outcomes(weights, Split::Valid, watch)?.validation(self.data.signature.metric))
    }

    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        watch: impl Watch,
    ) -> Result<Option<Metrics>> {
        (self.data.counts()[split as usize] > 0)
            .then(|| self.evaluate(weights, split, watch))
            .transpose()
    }

    fn padding(&self) -> Option<f64> {
        self.feed.padding()
    }

    fn heat(&self, policy: Policy) -> Result<Vec<[u32; 2]>> {
        self.feed.heat(policy)
    }

    fn cache(&self, caching: &Arc<Caching>) -> Result<()> {
        self.feed.cache(caching)
    }
}
