//! Public data sets, in `$GRAPHBURN_TEST_DATA/kg/NAME`.

use crate::scratch::{Scratch, number, set, text};
use std::process::Command;

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as .ci/run does"))
}

fn data(name: &str) -> String {
    format!("{}/kg/{name}", variable("GRAPHBURN_TEST_DATA"))
}

#[test]
#[ignore = "needs public data"]
fn counts_are_the_published_ones() {
    let fields = ["entities", "relations", "train", "valid", "test", "unseen_triples"];
    let sets = [
        ("fb15k-237", [14_541, 237, 272_115, 17_535, 20_466, 37]),
        ("wn18rr", [40_943, 11, 86_835, 3034, 3134, 420]),
    ];
    for (name, counts) in sets {
        let report = Scratch::new().json(&format!("data inspect '{}'", data(name)));
        assert_eq!(fields.map(|field| report[field].clone()), counts);
    }
}

#[test]
#[ignore = "needs public data"]
fn the_general_complex_preset_suits_umls_and_codex() {
    for (name, floor) in [("umls", 0.90), ("codex-s", 0.43)] {
        let report =
            Scratch::new().json(&format!("train --config complex.toml --data '{}'", data(name)));
        assert!(number(&report["test"]["mrr"]) >= floor, "{name}: {report}");
    }
}

/// FB15k-237 has enough entities and queries for several blocks and passes.
#[test]
#[ignore = "needs public data, and an independent evaluator in Python"]
fn an_independent_evaluator_agrees() {
    let cases = [
        ("codex-s", "transe", "model.norm=1"),
        ("codex-s", "transe", "model.norm=2 model.reciprocal=false"),
        ("codex-s", "complex", "model.reciprocal=false"),
        ("umls", "complex", ""),
        ("fb15k-237", "distmult", ""),
    ];
    for (name, preset, keys) in cases {
        let (scratch, data) = (Scratch::new(), data(name));
        let flags = set(&format!("{keys} model.dim=32 train.steps=200 eval.enabled=false"));
        scratch
            .succeeds(&format!("train --config {preset}.toml --data '{data}' --out run {flags}"));
        scratch.succeeds("export run --out export");
        let mut oracle = Command::new("python3");
        let output = oracle
            .arg(variable("GRAPHBURN_TEST_ORACLE"))
            .arg(scratch.path("export"))
            .arg(data)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        let (ours, theirs) = (
            scratch.json("evaluate run"),
            text(&output.stdout).parse::<serde_json::Value>().unwrap(),
        );
        assert!(
            (number(&ours["mrr"]) - number(&theirs["mrr"])).abs() < 1e-4,
            "{name}, {preset}: {ours} and {theirs}"
        );
    }
}
