//! The library does what the command line does.

use crate::graph_files::write_people;
use crate::networks::rows;
use crate::queries::column;
use crate::scratch::{Scratch, number, set};
use graphburn::burn::tensor::Tensor;
use graphburn::graph::Place::{Receiver, Sender};
use graphburn::graph::{Adjacency, Reduction};
use graphburn::plugin::{Convolution, Metric, Score};
use graphburn::{Backend, Engine, Event, Generated, Observer, Opening, Purpose, Question};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

fn engine() -> Engine {
    Engine::new(Backend::Cpu)
}

#[test]
fn triples_in_memory_train_as_their_file_does() {
    let scratch = Scratch::new();
    let file = scratch.read("data/train.txt");
    let report = scratch.train("file", "--data data/train.txt");
    let triples =
        file.lines().map(|line| <[&str; 3]>::try_from(Vec::from_iter(line.split('\t'))).unwrap());
    let trainer = || engine().trainer(scratch.path("small.toml")).unwrap();
    let model = trainer().triples(triples.clone()).train(scratch.path("memory")).unwrap();
    assert_eq!(model.evaluate("test").unwrap()["mrr"], number(&report["test"]["mrr"]));

    let labels =
        |answers: Vec<(String, f32)>| Vec::from_iter(answers.into_iter().map(|(label, _)| label));
    let ask = |flags, name| column(&scratch.json(&format!("predict file {flags} --top 3")), name);
    let tails = model.tails("e3", "next", 3).unwrap();
    assert_eq!(model.scores(&[["e3", "next", &tails[0].0]]).unwrap(), [tails[0].1]);
    assert_eq!(labels(tails), ask("--head e3 --relation next", "tail"));
    assert_eq!(
        labels(model.heads("next", "e3", 3).unwrap()),
        ask("--tail e3 --relation next", "head")
    );
    assert_eq!(labels(model.nearest("e3", 3).unwrap()), ask("--near e3", "entity"));
    assert!(model.tails("nobody", "next", 3).unwrap_err().is_bad_input());

    let occupied = trainer().triples(triples).train(scratch.path("memory")).err().unwrap();
    assert!(occupied.to_string().contains("already holds a run"));
    let [file, memory] = ["file", "memory"]
        .map(|run| scratch.json(&format!("train --out {run} --resume --set train.steps=40")));
    assert_eq!(file["loss"], memory["loss"]);
    let broken =
        trainer().triples([["a", "r", "b\nc"]]).train(scratch.path("broken")).err().unwrap();
    assert_eq!(broken.to_string(), "triple 1: a label holds a line break or a NUL");
}

/// From its second question on, a model that is wide enough answers from an index.
#[test]
fn an_open_model_gives_the_first_answers_of_a_full_list() {
    let scratch = Scratch::new();
    for (run, flags) in [
        ("l1", "--set model.kind=transe --set model.norm=1"),
        ("l2", "--set model.kind=transe --set model.norm=2"),
        ("dot", "--set model.kind=distmult --set store.kind=disk"),
    ] {
        scratch.train(run, &format!("--set model.dim=72 {flags}"));
        let model = engine().open(scratch.path(run)).unwrap();
        let listed = Vec::from_iter((0..40).map(|entity| format!("e{entity}")));
        for entity in &listed {
            for mut question in [
                json!({"head": entity, "relation": "next"}),
                json!({"tail": entity, "relation": "mate", "include_known": true}),
                json!({"head": entity, "relation": "mate", "candidates": listed}),
                json!({"near": entity}),
            ] {
                let [all, best] = [60, 3].map(|top| {
                    question["top"] = top.into();
                    let answer = model.predict(&serde_json::from_value(question.clone()).unwrap());
                    rows(&serde_json::to_value(answer.unwrap()).unwrap()).to_vec()
                });
                assert_eq!(best, all[..3], "{run} {question}");
            }
        }
    }
}

#[derive(Debug)]
struct Product;

impl Score for Product {
    fn query(&self, heads: Tensor<2>, relations: Tensor<2>) -> Tensor<2> {
        heads * relations
    }

    fn inverse(&self, relations: Tensor<2>) -> Tensor<2> {
        relations
    }

    fn metric(&self) -> Metric {
        Metric::Dot
    }
}

#[test]
fn a_plugged_score_trains_as_its_built_in_twin_and_only_its_program_opens_it() {
    let scratch = Scratch::new();
    let own = engine().with_score("product", Product);
    let trainer =
        own.trainer(scratch.path("small.toml")).unwrap().set("model.plugin", "product").unwrap();
    let mrr = trainer.train(scratch.path("own")).unwrap().evaluate("test").unwrap()["mrr"];
    assert_eq!(mrr, number(&scratch.train("twin", "--set model.kind=distmult")["test"]["mrr"]));
    scratch.fails("evaluate own", 2, "model.plugin is `product`, which is not in this program");
    assert!(engine().open(scratch.path("own")).is_err() && own.open(scratch.path("own")).is_ok());
}

/// GraphSAGE's, with so many matrices more that it does not use.
#[derive(Debug)]
struct Mean(usize);

impl Convolution for Mean {
    fn weights(&self, inputs: usize, outputs: usize) -> Vec<[usize; 2]> {
        vec![[inputs, outputs]; 2 + self.0]
    }

    fn forward(&self, weights: &[Tensor<2>], senders: Tensor<2>, edges: &Adjacency) -> Tensor<2> {
        let mean = edges.aggregate(Reduction::Mean, senders.clone(), Sender, Receiver);
        senders.narrow(0, 0, edges.rows(Receiver)).matmul(weights[0].clone())
            + mean.matmul(weights[1].clone())
    }
}

#[test]
fn a_plugged_layer_learns_whole_and_sampled() {
    let scratch = Scratch::new();
    write_people(&scratch, "people");
    let train = |unused, out, fanouts| {
        let trainer = engine()
            .with_layer("mean", Mean(unused))
            .trainer("sage.toml")?
            .data(scratch.path("people"))?;
        let trainer = trainer
            .set("model.plugin", "mean")?
            .set("sampling.fanouts", fanouts)?
            .set("eval.enabled", false)?;
        trainer.set("train.epochs", 60)?.train(scratch.path(out))
    };
    for (out, fanouts) in [("whole", "[]"), ("sampled", "[3, 3]")] {
        let predictions = train(0, out, fanouts).unwrap().predictions().unwrap();
        let is_right =
            |id: &usize| predictions[*id]["prediction"] == ["chess", "=rowing", "Zoë's"][id % 3];
        assert!((0..60).filter(is_right).count() > 50, "{out}");
    }
    let error = train(1, "wasteful", "[]").err().unwrap().to_string();
    assert!(error.contains("the model does not use its weights `layer0.weight2`"), "{error}");
}

/// A run of each kind in `scratch`, with a question for it as JSON and as flags.
fn runs_of_every_kind(scratch: &Scratch) -> Vec<(&'static str, Question, &'static str)> {
    write_people(scratch, "people");
    let cases = [
        (
            "triples",
            "small.toml --set store.kind=disk",
            json!({ "head": "e3", "relation": "next", "top": 2 }),
            "--head e3 --relation next --top 2",
        ),
        ("nodes", "gcn --data people", json!({ "split": "test" }), "--split test"),
        ("sampled", "sage-sampled --data people", json!({}), ""),
        ("graphs", "gin", json!({ "split": "valid" }), "--split valid"),
        ("links", "gcn-link", json!({ "head": "paper-7", "top": 3 }), "--head paper-7 --top 3"),
        ("events", "tgcn", json!({ "head": "7" }), "--head 7"),
        ("signals", "gconvgru", json!({}), ""),
    ];
    let train = |(run, config, question, flags): (_, &str, Value, _)| {
        scratch.succeeds(&format!(
            "train --config {config} --out {run} {}",
            set("model.dim=8 train.steps=2")
        ));
        (run, serde_json::from_value(question).unwrap(), flags)
    };
    cases.into_iter().map(train).collect()
}

/// Through text, as the command's output goes, since that rounds an `f32` otherwise.
fn as_json(value: &impl serde::Serialize) -> Value {
    serde_json::to_string(value).unwrap().parse().unwrap()
}

#[test]
fn a_model_of_every_kind_does_what_the_commands_do_on_any_number_of_devices() {
    let scratch = Scratch::new();
    for (run, question, flags) in runs_of_every_kind(&scratch) {
        let answer = scratch.json(&format!("predict {run} {flags} --out {run}.csv"));
        let metrics = scratch.json(&format!("evaluate {run}"));
        scratch.succeeds(&format!("export {run} --out {run}-export"));
        for devices in [1, 2] {
            let model = engine().with_devices(devices).open(scratch.path(run)).unwrap();
            // A question that fails leaves the workers fit for the next.
            let unknown = Question { head: Some("nobody".into()), ..question.clone() };
            assert!(model.predict(&unknown).unwrap_err().is_bad_input(), "{run}");
            let own = model.predict_to(&question, scratch.path("own.csv")).unwrap();
            assert_eq!(as_json(&own), answer, "{run}");
            assert_eq!(scratch.read("own.csv"), scratch.read(&format!("{run}.csv")));
            std::fs::remove_file(scratch.path("own.csv")).unwrap();
            assert_eq!(as_json(&model.evaluation(&Default::default()).unwrap()), metrics, "{run}");
            model.export(scratch.path("own")).unwrap();
            assert_eq!(
                scratch.snapshot("own"),
                scratch.snapshot(&format!("{run}-export")),
                "{run}"
            );
        }
    }
}

#[test]
fn a_thousand_questions_from_many_threads_need_no_file() {
    let scratch = Scratch::new();
    let open = |(run, question, flags)| {
        let answer = scratch.json(&format!("predict {run} {flags}"));
        (engine().open(scratch.path(run)).unwrap(), question, answer)
    };
    let models = Vec::from_iter(runs_of_every_kind(&scratch).into_iter().map(open));
    let folder = scratch.path("");
    drop(scratch);
    assert!(!folder.exists());
    (0..1000).into_par_iter().for_each(|index| {
        let (model, question, answer) = &models[index % models.len()];
        assert_eq!(as_json(&model.predict(question).unwrap()), *answer);
    });
    assert!(models.iter().all(|(model, ..)| model.evaluate("valid").is_ok()));
}

#[test]
fn a_question_in_json_names_no_file_and_asks_one_thing() {
    for field in ["queries", "score", "set", "out"] {
        assert!(
            serde_json::from_value::<Question>(json!({ field: "secrets.csv" })).is_err(),
            "{field}"
        );
    }
    let scratch = Scratch::new();
    let model =
        engine().trainer(scratch.path("small.toml")).unwrap().train(scratch.path("run")).unwrap();
    for (question, message) in [
        (json!({ "head": "e3", "near": "e4" }), "--head cannot be used with --near"),
        (json!({ "near": "e4", "top": 0 }), "--top must be at least 1"),
        (json!({ "split": "nowhere" }), "no nowhere queries"),
    ] {
        let error = model.predict(&serde_json::from_value(question).unwrap()).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(message), "{error}");
    }
}

#[test]
fn the_engine_does_what_the_other_commands_do() {
    let scratch = Scratch::new();
    let path = |name| scratch.path(name);
    let engine = engine();
    write_people(&scratch, "people");
    let cases = [
        (engine.inspect(path("people")), "data inspect people"),
        (engine.split(path("data/train.txt"), path("a")), "data split data/train.txt --out b"),
        (engine.partition(path("people"), 2, path("c")), "data partition people --parts 2 --out d"),
        (
            engine.generate(Generated::Events, 50, path("e")),
            "data generate events --nodes 50 --out f",
        ),
        (engine.config("gat", &[]), "config gat"),
    ];
    for (own, line) in cases {
        assert_eq!(*own.unwrap().json(), scratch.json(line), "{line}");
    }
    let runs = [1, 2].map(|seed| {
        let trainer = engine.trainer(path("small.toml")).unwrap().set("seed", seed).unwrap();
        trainer.fit(scratch.path(&format!("run{seed}"))).unwrap().run.into()
    });
    let together = engine.ensemble(&runs, &Opening::default(), &Question::default(), None).unwrap();
    assert_eq!(together.json()["mrr"], scratch.json("ensemble run1 run2")["mrr"]);
    engine.report(&runs, &Opening::default(), path("report.html")).unwrap();
    assert!(scratch.read("report.html").contains("The worst relations"));

    // With nothing held out, a figure would flatter.
    let opening = Opening {
        data: Some(path("data/test.txt")),
        purpose: Purpose::Predict,
        ..Default::default()
    };
    assert!(
        engine.open_with(&runs[0], &opening).unwrap().evaluate("test").unwrap_err().is_bad_input()
    );
}

/// Notes the step of each validation, and asks to stop after so many.
struct StopAfter(usize, Arc<Mutex<Vec<u64>>>);

impl Observer for StopAfter {
    fn observe(&self, event: &Event) {
        if let Event::Validation { status, metrics, .. } = event {
            assert_eq!(metrics[0].0, "mrr");
            self.1.lock().unwrap().push(status.step);
        }
    }

    fn should_stop(&self) -> bool {
        self.1.lock().unwrap().len() >= self.0
    }
}

#[test]
fn an_observer_follows_training_and_stops_it_where_it_can_resume() {
    let scratch = Scratch::new();
    let steps = Arc::default();
    let observed = engine().with_devices(2).with_observer(StopAfter(2, Arc::clone(&steps)));
    let error =
        observed.trainer(scratch.path("small.toml")).unwrap().fit(scratch.path("run")).unwrap_err();
    assert!(error.to_string().contains("the checkpoint of step 20 is kept"), "{error}");
    assert_eq!(*steps.lock().unwrap(), [10, 20]);
    let resumed =
        engine().with_devices(2).continuation().resume().fit(scratch.path("run")).unwrap();
    assert_eq!(json!(resumed.loss), scratch.train("unbroken", "--devices 2")["loss"]);
}

#[derive(Debug)]
struct Broken;

impl Convolution for Broken {
    fn forward(&self, _: &[Tensor<2>], _: Tensor<2>, _: &Adjacency) -> Tensor<2> {
        panic!("a fault in a plug-in")
    }
}

#[test]
fn a_panic_comes_back_as_an_error() {
    let scratch = Scratch::new();
    for devices in [1, 2] {
        let trainer = engine()
            .with_devices(devices)
            .with_layer("broken", Broken)
            .trainer("sage-sampled.toml");
        let trainer = trainer.unwrap().set("model.plugin", "broken").unwrap();
        let error = trainer.fit(scratch.path(&format!("run{devices}"))).unwrap_err();
        assert!(
            !error.is_bad_input() && error.to_string().contains("a fault in a plug-in"),
            "{error}"
        );
    }
}

#[test]
fn a_search_on_triples_in_memory_gives_a_run_that_the_command_resumes() {
    let scratch = Scratch::new();
    let file = scratch.read("data/train.txt");
    let triples =
        file.lines().map(|line| <[&str; 3]>::try_from(Vec::from_iter(line.split('\t'))).unwrap());
    let trainer = engine().trainer(scratch.path("small.toml")).unwrap().triples(triples);
    let report =
        trainer.set("tune.model.dim", "[8]").unwrap().tune(10.0, scratch.path("run")).unwrap();
    assert_eq!(
        report.trials[report.best_trial - 1].valid,
        report.training.valid.unwrap().get("mrr")
    );
    assert_eq!(scratch.json("train --out run --resume --set train.steps=40")["steps"], 40);
}
