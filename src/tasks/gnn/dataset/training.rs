//! What training and a trained model ask of the graphs.

use super::{GnnData, Store};
use crate::cluster::Worker;
use crate::config::{Ineffective, space::Spread};
use crate::error::Result;
use crate::task::{Dataset, Origin, Predictor, SavedModel, Task, shapes_data};
use crate::tasks::gnn::GnnModel;
use crate::tasks::gnn::predictor::GnnPredictor;
use crate::tasks::gnn::settings::{FOR_LEARNED_ROWS, FOR_MANY_GRAPHS, Settings};
use crate::train::Objective;
use graphburn_data::{Labels, graphs::Level};
use std::path::Path;
use std::sync::Arc;

impl Dataset for GnnData {
    fn objective(self: Arc<Self>, worker: &Worker) -> Result<Box<dyn Objective>> {
        Ok(Box::new(GnnModel::new(self, worker)?))
    }

    fn predictor(
        self: Arc<Self>,
        worker: &Worker,
        saved: &SavedModel,
    ) -> Result<Box<dyn Predictor>> {
        let model = GnnModel::new(self, worker)?;
        let weights = saved.weights(&model, worker)?;
        Ok(Box::new(GnnPredictor::new(model, weights)))
    }

    fn digest(&self) -> Vec<u64> {
        // Ranks must also agree on who owns what.
        let parts = if let Store::Parts(graph) = &self.graphs { graph.digest() } else { 0 };
        vec![self.signature.digest, parts]
    }

    fn store(&self, run: &Path) -> Result<()> {
        self.write(run)
    }

    fn first_change(&self, _: &Path) -> Result<Option<String>> {
        Ok((self.origin != Origin::Same)
            .then(|| "its features, edges, labels or split differ".into()))
    }

    fn labels_mut(&mut self) -> Vec<&mut Labels> {
        vec![&mut self.ids]
    }

    fn origin(&self) -> Origin {
        self.origin
    }

    fn search_space(&self) -> Vec<(&'static str, Spread)> {
        let is_tabular = self.signature.encoding.is_tabular;
        vec![
            ("train.weight_decay", Spread::DECAY),
            ("model.dim", Spread::SIZE),
            ("model.layers", Spread::Among(&[1.0, 2.0, 3.0, 4.0, 5.0])),
            ("model.dropout", Spread::DROPOUT),
            (
                if is_tabular { "model.column_dropout" } else { "model.feature_dropout" },
                Spread::DROPOUT,
            ),
        ]
    }

    fn adopt(&mut self, task: &dyn Task) -> Result<()> {
        let settings: &Settings = task.settings();
        let fixed =
            |own: &Settings| (own.model.tabular, own.model.layer.virtual_node, own.is_sampled);
        if fixed(settings) != fixed(&self.settings) {
            return Err(shapes_data(
                "each of model.tabular, model.virtual_node and whether nodes are sampled",
            ));
        }
        self.settings = settings.clone();
        Ok(())
    }

    fn ineffective_keys(&self) -> Vec<Ineffective> {
        let mut keys = Vec::from_iter(Ineffective::fractions(self.has_own_split));
        keys.extend(Ineffective::table_keys(self.is_of_tables, &[]));
        if self.level() != Level::Graph {
            let names = [
                "model.readout",
                "batching.mode",
                "batching.nodes",
                "batching.edges",
                "batching.graphs",
            ];
            keys.extend(Ineffective::all(&names, FOR_MANY_GRAPHS));
            if self.settings.sampling.fanouts.is_empty() {
                let purpose =
                    "many graphs or sampled nodes, and each step here takes all of one graph";
                keys.extend(Ineffective::all(&["train.batch_size"], purpose));
            }
        }
        if self.signature.encoding.has_features() {
            keys.extend(Ineffective::all(&["model.init_scale"], FOR_LEARNED_ROWS));
            let purpose = "tables that are learned, and these nodes have features instead";
            keys.extend(Ineffective::all(&["store.kind", "store.dtype"], purpose));
        }
        if self.settings.is_partition() {
            keys.extend(super::parts::fixed_keys(&self.partition_keys));
        }
        keys
    }
}
