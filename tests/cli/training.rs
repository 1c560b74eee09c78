//! Learning, limits and early stopping.

use crate::scratch::{ENTITIES, Scratch, number, set, text};
use serde_json::Value;

/// Settings that between them use every model, loss, optimiser and regulariser.
pub const RECIPES: [&str; 7] = [
    "model.kind=transe loss.kind=sampled-softmax seed=2",
    "model.kind=transe loss.kind=log-sigmoid loss.margin=3",
    "model.kind=transe model.norm=2 loss.kind=margin loss.margin=1 train.optimizer=row-adagrad",
    "model.kind=distmult model.dropout=0.1 train.schedule=linear loss.relation_prediction=0.1",
    "model.kind=complex loss.kind=one-vs-all loss.n3=0.01 model.reciprocal=false",
    "model.kind=rotate train.optimizer=adam train.learning_rate=0.1 train.warmup_steps=3",
    "model.kind=transh train.schedule=cosine",
];

#[test]
fn every_recipe_learns() {
    let scratch = Scratch::new();
    for (run, recipe) in RECIPES.into_iter().enumerate() {
        let report = scratch.train(&run.to_string(), &set(&format!("{recipe} train.steps=100")));
        // Chance is 0.08.
        assert!(number(&report["test"]["mrr"]) > 0.2, "{recipe}: {report}");
    }
}

#[test]
fn the_first_run_suggests_a_prediction_that_makes_sense() {
    let scratch = Scratch::new();
    let output =
        scratch.succeeds("train --config transe.toml --set model.dim=64 --set train.epochs=12");
    assert!(
        text(&output.stdout).contains("filtered MRR") && text(&output.stderr).contains("epoch")
    );
    let suggestion = text(&output.stdout).lines().last().unwrap();
    let best =
        &scratch.json(&suggestion[suggestion.find(" predict ").unwrap() + 1..])["predictions"][0];
    let words: Vec<_> = best["head"].as_str().unwrap().split(' ').collect();
    assert!(words.contains(&best["tail"].as_str().unwrap()), "{best}");
}

#[test]
fn a_model_of_equal_scores_ranks_at_chance() {
    let report = Scratch::new().train("run", &set("model.kind=distmult model.init_scale=0"));
    // Each query has 3 known answers, so the answer stands in the middle of itself and 57 rivals.
    assert!((number(&report["test"]["mrr"]) - 2.0 / (ENTITIES - 1) as f64).abs() < 1e-12);
    assert_eq!(report["test"]["hits@10"], 0.0);
}

#[test]
fn the_first_limit_ends_the_run() {
    let scratch = Scratch::new();
    assert_eq!(scratch.train("epochs", &set("train.epochs=2"))["steps"], 20);
    let report = scratch.train("steps", &set("train.epochs=2 train.steps=7 eval.enabled=false"));
    assert_eq!(
        [&report["steps"], &report["valid"], &report["test"]],
        [&7.into(), &Value::Null, &Value::Null]
    );
    let timed = set("train.steps=1000000000 train.max_minutes=0.005 eval.patience=0");
    assert_eq!(
        scratch.train("timed", &timed)["steps"],
        scratch.train("timed", &(timed.clone() + " --resume"))["steps"]
    );
}

#[test]
fn early_stopping_keeps_the_best_model() {
    let scratch = Scratch::new();
    let report = scratch.train("run", &set("train.steps=100000 eval.patience=3"));
    let lines = scratch.read("run/metrics.jsonl");
    let records = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let validations: Vec<_> = records.filter(|record| record["valid"].is_object()).collect();
    let best = &validations[validations.len() - 4];
    assert!(
        validations
            .iter()
            .all(|other| number(&other["valid"]["mrr"]) <= number(&best["valid"]["mrr"]))
    );
    assert_eq!(
        (&report["best_step"], number(&report["steps"])),
        (&best["step"], number(&best["step"]) + 30.0)
    );
    let evaluated = scratch.json("evaluate run --split valid");
    assert!((number(&evaluated["mrr"]) - number(&best["valid"]["mrr"])).abs() < 1e-12);
}

#[test]
fn the_seed_decides_the_result_and_the_thread_count_does_not() {
    let scratch = Scratch::new();
    let weights = |out: &str, threads: &str, seed: u64| {
        let flags = set(&format!(
            "seed={seed} model.dim=128 model.dropout=0.2 train.batch_size=500 train.steps=5"
        ));
        let mut command =
            scratch.command(&format!("train --config small.toml --out {out} {flags}"));
        assert!(command.env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
        scratch.snapshot(&format!("{out}/checkpoints"))
    };
    assert_eq!(weights("a", "1", 0), weights("b", "5", 0));
    assert_ne!(weights("c", "1", 1), scratch.snapshot("a/checkpoints"));
}

#[test]
fn a_graph_too_small_to_hold_anything_out_still_trains() {
    let scratch = Scratch::new();
    scratch.write("one.csv", "a,r,a\n");
    assert_eq!(scratch.train("run", "--data one.csv")["test"], Value::Null);
    scratch.fails("evaluate run", 2, "no test triples");
    assert_eq!(
        scratch.json("predict run --head a --relation r")["predictions"],
        serde_json::json!([])
    );
}

#[test]
fn bench_reports_a_rate() {
    let scratch = Scratch::new();
    for (name, unit) in [("train-distmult", "triples/s"), ("rank-transe-l1", "queries/s")] {
        let report = scratch.json(&format!("bench {name} --data data --set model.dim=8"));
        assert!(
            report["name"] == name && report["unit"] == unit && number(&report["value"]) > 0.0,
            "{report}"
        );
    }
}
