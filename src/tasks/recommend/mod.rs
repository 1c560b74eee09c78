//! Recommendation: the items that each user has not had yet, and most likely wants.

mod answers;
mod baselines;
mod dataset;
mod evaluation;
mod model;
mod predictor;
mod settings;
mod store;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::run::Run;
use crate::task::bench::{Bench, Figure, Measurement, STEPS_PER_ROUND, Workload};
use crate::task::{Dataset, Reading, Reopening, Summary, Task, TaskKind, export};
use crate::train::Objective;
use dataset::RecommendData;
use model::Recommender;
use settings::Settings;
use std::path::PathBuf;
use std::sync::Arc;

pub const KIND: TaskKind = TaskKind {
    about: "recommenders",
    models: || vec!["lightgcn"],
    read: |keys| Box::new(Settings::read(keys)),
    workloads: &[Workload::new("rec-lightgcn", &[LIGHT_GCN])],
    exported_files: |description| {
        export::describes(description, &["users", "items"]).then_some(&export::FILES)
    },
};

/// The model of He et al. (2020).
const LIGHT_GCN: &str = "model.kind=lightgcn model.dim=64 model.layers=2 model.init_scale=0.17 loss.kind=bpr \
    loss.l2=1e-4 train.batch_size=2048 train.optimizer=adam train.learning_rate=0.001";

impl Task for Settings {
    fn config(&self) -> &Config {
        &self.config
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.config
    }

    fn run_files(&self) -> &'static [&'static str] {
        &[store::FILE]
    }

    fn read(&self, reading: Reading) -> Result<Box<dyn Dataset>> {
        let data = &self.config.data;
        let interactions = match reading.earlier {
            Some((run, _)) if !data.is_sample() && !data.path.exists() => {
                store::read(run.folder())?
            }
            _ => dataset::read(self)?,
        };
        let own = RecommendData::new(self.clone(), interactions);
        tracing::info!("data: {}", own.describe());
        Ok(Box::new(own))
    }

    fn reopen(&self, reopening: Reopening) -> Result<Box<dyn Dataset>> {
        let stored = store::read(reopening.run.folder())?;
        if reopening.is_given && dataset::read(self)? != stored {
            let cause = "a recommender knows only the interactions that it was trained on, and these differ; train a new run";
            return Err(Error::in_file(&self.config.data.path, cause));
        }
        Ok(Box::new(RecommendData::new(self.clone(), stored)))
    }

    fn data_files(&self) -> Result<Vec<PathBuf>> {
        dataset::files(self)
    }

    fn has_copy(&self, run: &Run) -> bool {
        run.folder().join(store::FILE).exists()
    }

    fn inspect(&self) -> Result<Summary> {
        Ok(Summary::of(&dataset::read_graph(self)?.inspect()))
    }

    fn bench(&self, bench: &Bench, _: &str) -> Result<Measurement> {
        let data = Arc::new(RecommendData::new(self.clone(), dataset::read(self)?));
        bench.workers.run(|worker| {
            let model = Recommender::new(data.clone(), worker)?;
            let figure =
                Figure::Time { items: 1.0 / model.steps_per_epoch() as f64, unit: "ms/epoch" };
            Ok(bench.train(&model, worker, STEPS_PER_ROUND)?.told_as(figure))
        })
    }
}
