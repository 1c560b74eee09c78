//! `tune`: each trial is the run that `train` would make, and nothing is lost.

use crate::scratch::{Scratch, number, set, text};
use crate::storage::model;
use serde_json::{Value, json};
use std::process::Stdio;

const TUNE: &str = "tune --config space.toml --minutes 10 --out run";

/// A scratch folder whose `space.toml` searches `space`.
fn with(space: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("space.toml", format!("extends = 'small.toml'\n[tune]\n{space}\n"));
    scratch
}

fn trials(report: &Value) -> &[Value] {
    report["trials"].as_array().unwrap()
}

/// The flags that set what a trial has.
fn flags(trial: &Value) -> String {
    trial["settings"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| format!(" --set '{key}={value}'"))
        .collect()
}

#[test]
fn the_winner_is_an_ordinary_run_that_its_config_repeats() {
    let scratch = with("train.learning_rate = [0.001, 0.003, 0.3, 1]\n'model.dim' = [2, 16, 32]");
    let output = scratch.succeeds(&format!("{TUNE} --json"));
    assert_eq!(text(&output.stderr).matches("data: 60 entities").count(), 1);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(trials(&report).len(), 12);
    assert_eq!(trials(&report)[0]["valid"], scratch.train("preset", "")["valid"]["mrr"]);
    assert!(trials(&report).iter().any(|trial| trial["status"] == "pruned"));

    let finished = trials(&report).iter().filter(|trial| trial["status"] == "finished");
    let best = finished.max_by(|a, b| number(&a["valid"]).total_cmp(&number(&b["valid"]))).unwrap();
    let alone = scratch.train("alone", &flags(best));
    assert!(
        report["best_trial"] == best["trial"]
            && report["valid"] == alone["valid"]
            && report["test"] == alone["test"]
    );
    scratch.succeeds("train --config run/config.toml --out again");
    assert!(model(&scratch, "again") == model(&scratch, "run"));
    assert_eq!(scratch.read("run/trials.csv").lines().count(), 13);
    assert!(!scratch.path("run/tuning").exists());
    scratch.fails("predict run --near e1 --out run/trials.csv --force", 2, "overwrite the run");

    let before = scratch.snapshot("run");
    assert_eq!(scratch.json(&format!("{TUNE} --resume"))["test"], report["test"]);
    assert_eq!(scratch.snapshot("run"), before);
    scratch.succeeds("report run --backend cpu");
    assert_eq!(scratch.read("report.html").matches("<title>trial ").count(), 3 * 12);
}

/// The second trial takes the data that was read for the first, with other settings.
#[test]
fn in_every_task_a_trial_is_what_train_would_make() {
    let scratch = Scratch::new();
    let ultra = format!("ultra.toml --data data {}", crate::ultra::random_weights());
    for (number, (config, space)) in [
        ("paths.toml --data data --set model.layers=2", "tune.model.dim=[16]"),
        ("paths.toml --data data --set model.dim=16", "tune.model.layers=[1]"),
        (&ultra, "tune.train.learning_rate=[0.1]"),
        ("gat.toml", "tune.model.layers=[1] tune.model.heads=[2]"),
        ("sage-sampled.toml", "tune.sampling.fanouts=[[2,2]]"),
        ("gin.toml --set model.dim=8", "tune.train.batch_size=[7]"),
        ("recommend.toml", "tune.model.layers=[1] tune.model.dim=[8]"),
        ("gconvgru.toml --set model.dim=8", "tune.model.hops=[2]"),
    ]
    .into_iter()
    .enumerate()
    {
        let common =
            format!("--config {config} {}", set("train.steps=2 eval.every=9 eval.test=false"));
        let report = scratch
            .json(&format!("tune {common} --minutes 10 --out tuned-{number} {}", set(space)));
        let trial = &trials(&report)[1];
        let alone = scratch.json(&format!("train {common} --out alone-{number} {}", flags(trial)));
        let metric =
            serde_json::from_str::<Value>(&scratch.read(&format!("tuned-{number}/tuning.json")))
                .unwrap()["metric"]
                .take();
        assert_eq!(trial["valid"], alone["valid"][metric.as_str().unwrap()], "{config}");
        assert!(
            trial["valid"] != trials(&report)[0]["valid"] && report["test"].is_null(),
            "{config}"
        );
    }
}

#[test]
fn it_chooses_by_the_users_question() {
    let scratch = with("train.learning_rate = [0.1]");
    let question = set("task.relations=next task.side=tail");
    let report = scratch.json(&format!("{TUNE} {question}"));
    let alone = &scratch.train("alone", &question)["valid"];
    assert!(trials(&report)[0]["valid"] == alone["mrr"] && alone["mrr"] != alone["overall"]["mrr"]);
}

#[test]
fn a_trial_that_diverges_or_does_not_fit_is_recorded() {
    let statuses = |report: Value| {
        Value::from_iter(trials(&report).iter().map(|trial| trial["status"].clone()))
    };
    let scratch = with("train.learning_rate = [0.3]");
    let report =
        scratch.json(&format!("{TUNE} {}", set("model.kind=distmult train.learning_rate=1e30")));
    assert_eq!(statuses(report), json!(["diverged", "finished"]));
    assert!(scratch.read("run/trials.csv").contains("NaN"));
    // Its weights would take half a terabyte.
    let huge = set("model.dim=16384 model.layers=128 train.steps=1 tune.model.dim=[2]");
    let report = scratch.json(&format!("tune --config gcn.toml --minutes 10 --out huge {huge}"));
    assert_eq!(statuses(report), json!(["failed", "finished"]));
    let scratch = with("train.learning_rate = [1e30]");
    scratch.fails(
        &format!("{TUNE} {}", set("model.kind=distmult train.learning_rate=1e30")),
        2,
        "all 1 trials have failed",
    );
}

#[test]
fn a_kill_loses_one_trial_and_a_signal_none() {
    let scratch = with("model.dropout = { min = 0, max = 0.5 }");
    let command = format!(
        "{TUNE} --resume {}",
        set("eval.every=100 tune.model.dropout=[0.0,0.1,0.2,0.3,0.4,0.5] train.steps=100")
    );
    for (trial, signal) in [(3, "-TERM"), (4, "-KILL")] {
        let mut child = scratch.command(&command).stderr(Stdio::null()).spawn().unwrap();
        while !scratch.path(&format!("run/tuning/{trial}/metrics.jsonl")).exists() {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        std::process::Command::new("kill")
            .args([signal, &child.id().to_string()])
            .status()
            .unwrap();
        assert!(!child.wait().unwrap().success());
    }
    scratch.fails(&command.replace(" --resume", ""), 2, "pass --resume");
    scratch.fails("train --config small.toml --out run", 2, "tune --resume");
    scratch.fails(
        &format!("{command} --set model.dim=8"),
        2,
        "the config has changed in model.dim",
    );
    let valid = scratch.read("data/valid.txt");
    scratch.write("data/valid.txt", valid.clone() + "e0\tmate\te59\n");
    scratch.fails(&command, 2, "the data has changed");
    scratch.write("data/valid.txt", valid);
    let report = scratch.json(&command);
    assert_eq!(trials(&report).len(), 6);
    assert!(
        trials(&report).iter().filter(|trial| trial["status"] != "finished").count() <= 1,
        "{report}"
    );
}

#[test]
fn a_config_that_needs_longer_than_the_budget_is_shortened() {
    let scratch = Scratch::new();
    let report = scratch.json("tune --config small.toml --minutes 0.15 --out run --set train.steps=100000000 --set eval.patience=0 --set model.dim=8");
    let [first, second, ..] = trials(&report) else { panic!("{report}") };
    assert!(
        first["status"] == "too-slow" && number(&second["settings"]["train.steps"]) < 1e6,
        "{report}"
    );
    assert!(
        first["settings"]["model.dim"].is_null() && first["settings"]["train.learning_rate"] == 0.3
    );
    assert!(report["test"]["mrr"].is_number());
}

#[test]
fn a_budget_that_ends_no_trial_can_be_raised() {
    let scratch = with("model.dim = [8]");
    scratch.fails(&TUNE.replace("10", "1e-9"), 2, "add --resume with more --minutes");
    let report = scratch.json(&format!("{TUNE} --resume"));
    assert_eq!(trials(&report)[0]["valid"], scratch.train("alone", "")["valid"]["mrr"]);
}

#[test]
fn a_bad_space_is_refused_with_its_line_before_anything_is_written() {
    for (space, message) in [
        ("train.lerning_rate = [1]", "the nearest valid key is `train.learning_rate`"),
        ("model.dim = 64", "tune.model.dim takes a list"),
        ("model.dim = []", "tune.model.dim takes a list"),
        ("model.dim = { min = 8, mux = 9 }", "tune.model.dim takes a list"),
        ("model.dim = { min = 9, max = 8 }", "a min below its max"),
        ("model.dropout = [0.5, 1.5]", "model.dropout is 1.5, but"),
        ("model.layers = [1, 2]", "would have no effect"),
        ("seed = [1, 2]", "cannot be searched"),
        ("data.valid_fraction = [0.1]", "cannot be searched"),
        ("train.init_from = ['other']", "cannot change between trials"),
    ] {
        let scratch = with(space);
        scratch.fails(TUNE, 2, "space.toml:3: ");
        scratch.fails(TUNE, 2, message);
        assert!(!scratch.path("run").exists());
    }
    let scratch = with("");
    scratch.fails(
        &format!("{TUNE} --set eval.enabled=false"),
        2,
        "compared on the validation split",
    );
    scratch.fails(&TUNE.replace("10", "0"), 2, "above 0");
    scratch.write("run/trials.csv", "a user's own");
    scratch.fails(TUNE, 2, "would be overwritten");
}
