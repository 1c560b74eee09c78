//! A whole task in one file, to copy from: it learns the mean rating of each item.
//!
//! Only its test registers it. A real task gets a folder, and a line in [`super::BUILT_IN`].

use crate::cluster::Worker;
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::eval::{Calibration, Metrics, Outcome, Outcomes, Outputs, Unit, Validation};
use crate::observer::Watch;
use crate::run::archive;
use crate::store::{TableSpec, Weights};
use crate::task::{Answer, Cell, Dataset, Evaluation, EvaluationRequest, Predictor, Question};
use crate::task::{Form, Reading, Reopening, SavedModel, Task, TaskKind};
use crate::train::{Batch, Objective, Supervision};
use graphburn_data::graphs::{Metric, Target};
use graphburn_data::{Labels, random::Key, triples::Split};
use std::path::Path;
use std::sync::Arc;

const KIND: TaskKind = TaskKind {
    about: "mean ratings",
    models: || vec!["item-means"],
    read: |keys| Box::new(Settings::read(keys)),
    workloads: &[],
    exported_files: |_| None,
};

const FILE: &str = "ratings.bin";
const MEANS: usize = 0;

#[derive(Clone)]
struct Settings {
    config: Config,
    prior: f64,
}

impl Settings {
    fn read(keys: &mut Keys) -> Self {
        Self {
            config: Config::read(keys),
            prior: keys
                .key("model.prior", 3.0, "The rating that every item starts from.")
                .not_negative()
                .read(),
        }
    }
}

impl Task for Settings {
    fn config(&self) -> &Config {
        &self.config
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.config
    }

    fn run_files(&self) -> &'static [&'static str] {
        &[FILE]
    }

    fn read(&self, _: Reading) -> Result<Box<dyn Dataset>> {
        Ok(Box::new(Ratings::read(self)?))
    }

    fn reopen(&self, reopening: Reopening) -> Result<Box<dyn Dataset>> {
        let ratings = Ratings::read(self)?;
        match ratings.first_change(reopening.run.folder())? {
            Some(change) => Err(Error::in_file(&self.config.data.path, change)),
            None => Ok(Box::new(ratings)),
        }
    }
}

struct Ratings {
    settings: Settings,
    items: Labels,
    /// For each split, its items with their ratings.
    splits: [Vec<(u32, f32)>; 3],
}

impl Ratings {
    /// Reads rows of a user, an item and a rating.
    fn read(settings: &Settings) -> Result<Self> {
        let path = &settings.config.data.path;
        let fault = |error| Error::in_file(path, error);
        let mut ratings = Self {
            settings: settings.clone(),
            items: Labels::default(),
            splits: Default::default(),
        };
        for row in csv::Reader::from_path(path).map_err(fault)?.deserialize() {
            let (user, item, rating): (String, String, f32) = row.map_err(fault)?;
            let split = settings.config.splitter().side(&user, &item);
            ratings.splits[split as usize].push((ratings.items.intern(&item), rating));
        }
        Ok(ratings)
    }
}

impl Dataset for Ratings {
    fn objective(self: Arc<Self>, worker: &Worker) -> Result<Box<dyn Objective>> {
        Ok(Box::new(Means { data: self, worker: worker.clone() }))
    }

    fn predictor(
        self: Arc<Self>,
        worker: &Worker,
        saved: &SavedModel,
    ) -> Result<Box<dyn Predictor>> {
        let model = Means { data: self, worker: worker.clone() };
        Ok(Box::new(TrainedMeans { weights: saved.weights(&model, worker)?, model }))
    }

    fn digest(&self) -> Vec<u64> {
        let add = |key: Key, &(item, rating): &(u32, f32)| {
            key.named(&self.items.label(item)).at(rating.to_bits().into())
        };
        self.splits.iter().map(|split| split.iter().fold(Key::new(0), add).bits()).collect()
    }

    fn store(&self, run: &Path) -> Result<()> {
        archive::write(&run.join(FILE), &self.digest(), |_| Ok(()))
    }

    fn adopt(&mut self, task: &dyn Task) -> Result<()> {
        self.settings = task.settings::<Settings>().clone();
        Ok(())
    }

    fn first_change(&self, run: &Path) -> Result<Option<String>> {
        let (digest, _) = archive::Reader::open::<Vec<u64>>(&run.join(FILE))?;
        Ok((digest != self.digest()).then(|| "its ratings differ".into()))
    }
}

struct Means {
    data: Arc<Ratings>,
    worker: Worker,
}

impl Means {
    /// The ratings of a split beside these `means` of their items.
    fn outcomes(&self, means: &[f32], split: Split) -> Outcomes {
        let outcome = |(row, &(item, label)): (u64, &(u32, f32))| Outcome {
            label,
            prediction: means[item as usize],
            unit: Unit::new(row),
        };
        let outcomes = (0..).zip(&self.data.splits[split as usize]).map(outcome).collect();
        Outcomes::of_one_output(Target::Regression, outcomes)
    }

    fn learned(&self, weights: &Weights, split: Split) -> Result<Outcomes> {
        Ok(self.outcomes(&Outputs::read(weights.table(MEANS).whole()?)?.values, split))
    }

    fn metrics(&self, weights: &Weights, split: Split) -> Result<Metrics> {
        let prior = vec![self.data.settings.prior as f32; self.data.items.count()];
        let baselines = vec![("prior", self.outcomes(&prior, split))];
        Ok(self.learned(weights, split)?.beside(Metric::Rmse, &Calibration::default(), baselines))
    }

    fn has_examples(&self, split: Split) -> bool {
        !self.data.splits[split as usize].is_empty()
    }
}

impl Objective for Means {
    fn tables(&self) -> Vec<TableSpec> {
        let table = TableSpec::small("means", [self.data.items.count(), 1], 0.0);
        vec![TableSpec { init_mean: self.data.settings.prior as f32, ..table }]
    }

    fn steps_per_epoch(&self) -> u64 {
        1
    }

    fn batch(&self, _step: u64) -> Result<Batch<'_>> {
        let all = &self.data.splits[Split::Train as usize];
        let (items, ratings): (Vec<_>, _) =
            all[self.worker.group.own_range(all.len())].iter().copied().unzip();
        let supervision = Supervision::numbers(ratings, all.len(), &self.worker.processor.device);
        Ok(Batch::new(move |tape| Ok(supervision.loss(tape.pull(MEANS, &items)?))))
    }

    fn can_validate(&self) -> bool {
        self.has_examples(Split::Valid)
    }

    fn validate(&self, weights: &Weights, _: &mut dyn Watch) -> Result<Validation> {
        Ok(self.learned(weights, Split::Valid)?.validation(Metric::Rmse))
    }

    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        _: &mut dyn Watch,
    ) -> Result<Option<Metrics>> {
        self.has_examples(split).then(|| self.metrics(weights, split)).transpose()
    }
}

struct TrainedMeans {
    model: Means,
    weights: Weights,
}

impl Predictor for TrainedMeans {
    fn has_examples(&self, split: Split) -> bool {
        self.model.has_examples(split)
    }

    fn evaluate(&self, request: &EvaluationRequest) -> Result<Evaluation> {
        let split = request.split_alone()?;
        Ok(Evaluation::new(split, self.model.metrics(&self.weights, split)?))
    }

    fn most_rows(&self, _: &Question) -> usize {
        self.model.data.items.count()
    }

    fn form(&self) -> Form<'_> {
        Form { prompt: "What is each item's rating?".into(), fields: Vec::new(), ranks: false }
    }

    fn answer(&self, question: &Question) -> Result<Answer<'_>> {
        question.accept_only(&[])?;
        let means = Outputs::read(self.weights.table(MEANS).whole()?)?.values;
        let rows = self.model.data.items.iter().zip(means);
        let cells = rows.flat_map(|(item, mean)| [Cell::Text(item), Cell::Number(mean)]).collect();
        Ok(Answer { cells, ..Answer::new(["id", "prediction"]) })
    }
}

#[test]
fn it_trains_resumes_evaluates_answers_and_reports_through_the_library() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let rows = (0..300).map(|user| format!("user{user},item{},{}\n", user % 3, 1 + 2 * (user % 3)));
    std::fs::write(path("ratings.csv"), "user,item,rating\n".to_owned() + &String::from_iter(rows))
        .unwrap();
    let config = "data.path = 'ratings.csv'\nmodel.kind = 'item-means'\nmodel.prior = 2\ntrain.learning_rate = 1";
    std::fs::write(path("means.toml"), config).unwrap();
    let engine = crate::Engine::new(crate::Backend::Cpu).with_devices(2).with_task(KIND);

    let first = engine.trainer(path("means.toml"))?.set("train.steps", 2)?.fit(path("run"))?;
    assert!(first.test.unwrap().get("rmse").unwrap() > 0.3);
    let model = engine.continuation().set("train.steps", 60)?.resume().train(path("run"))?;
    assert!(model.evaluate("test")?["rmse"] < 0.01);
    let answer = model.predict(&Question::default())?;
    let means = answer.column("prediction").unwrap().map(|cell| cell.number().unwrap().round());
    assert_eq!(Vec::from_iter(means), [1.0, 3.0, 5.0]);
    engine.report(&[path("run")], &Default::default(), path("report.html"))?;
    assert!(std::fs::read_to_string(path("report.html")).unwrap().contains("RMSE"));

    assert!(engine.config(path("means.toml"), &[])?.to_string().contains("prior = 2.0"));
    let refusal = engine.config("gcn.toml", &["model.prior=1".into()]).unwrap_err().to_string();
    assert!(refusal.contains("model.prior would have no effect, since it is for mean ratings"));
    Ok(())
}
