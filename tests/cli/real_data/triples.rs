//! Embeddings of knowledge graphs.

use super::{data, judged, variable};
use crate::devices::first_steps_agree;
use crate::ogb::FIXTURES;
use crate::scratch::{Scratch, number, set, text};
use serde_json::Value;
use std::collections::BTreeMap;
use std::process::Command;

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
        let scratch = Scratch::new();
        let data = data(name);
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
        let ours = scratch.json("evaluate run");
        let theirs = text(&output.stdout).parse::<Value>().unwrap();
        assert!(
            (number(&ours["mrr"]) - number(&theirs["mrr"])).abs() < 1e-4,
            "{name}, {preset}: {ours} and {theirs}"
        );
    }
}

#[test]
#[ignore = "needs public data, and OGB's Python package"]
fn a_miniature_of_wikikg90mv2_is_learned_as_ogb_judges_it() {
    let scratch = Scratch::new();
    let train = |run: &str, keys: &str| {
        let data = data("wikikg90m-v2");
        let flags = set(keys);
        let line =
            format!("train --config wikikg90mv2/small.toml --data '{data}' --out {run} {flags}");
        number(&scratch.json(&line)["valid"]["mrr"])
    };
    let members = [
        train("a", ""),
        train("b", "model.kind=distmult seed=1"),
        train("c", "model.kind=rotate seed=2 model.norm=2 loss.n3=0"),
    ];
    assert!(members[0] >= 0.44, "{members:?}");
    scratch.succeeds("predict a --split valid --submission out");
    let theirs = judged(&scratch, ["top10", &data(""), "out/t_pred_wikikg90m-v2_valid.npz"]);
    assert!((members[0] - theirs).abs() < 1e-6, "{theirs}");

    let together = number(&scratch.json("ensemble a b c")["mrr"]);
    assert!(members.iter().all(|&member| together > member), "{together} and {members:?}");
    let halved = train("halved", "store.kind=disk store.dtype=f16");
    assert!((halved - members[0]).abs() < 0.01, "{halved}");
}

#[test]
#[ignore = "needs OGB's Python package"]
fn given_negatives_rank_as_ogb_judges_them() {
    let scratch = Scratch::new();
    let flags = set("model.kind=distmult model.reciprocal=false");
    let report = scratch.train("run", &format!("--data '{FIXTURES}/biokg' {flags}"));
    scratch.succeeds("export run --out export");
    let theirs = judged(
        &scratch,
        ["negatives", &format!("{FIXTURES}/biokg/split/random/test.pt"), "export"],
    );
    assert!((number(&report["test"]["mrr"]) - theirs).abs() < 1e-6, "{report} and {theirs}");
}

#[test]
#[ignore = "needs public data"]
fn shards_of_fb15k_237_take_the_same_first_steps() {
    let flags = format!(
        "--config fb15k-237/transe.toml --data '{}' --set train.learning_rate=0.001",
        data("fb15k-237")
    );
    first_steps_agree(&Scratch::new(), "run", &flags, "cpu", [1, 2, 4]);
}

/// The earlier graph lacks the 120 rarest entities, which have 5% of the triples.
#[test]
#[ignore = "needs public data"]
fn codex_s_catches_up_with_its_growth_in_a_quarter_of_the_steps() {
    let scratch = Scratch::new();
    let data = data("codex-s");
    let read = |name: &str| std::fs::read_to_string(format!("{data}/{name}.txt")).unwrap();
    let triples = read("train");
    let mut degrees = BTreeMap::new();
    for label in triples.lines().flat_map(|line| line.split('\t').step_by(2)) {
        *degrees.entry(label).or_insert(0) += 1;
    }
    let mut labels = Vec::from_iter(degrees.keys().copied());
    labels.sort_by_key(|label| degrees[label]);
    for name in ["train", "valid", "test"] {
        let is_old = |label: &str| !labels[..120].contains(&label.trim());
        let text = read(name);
        let old = text.split_inclusive('\n').filter(|line| line.split('\t').step_by(2).all(is_old));
        scratch.write(&format!("earlier/{name}.txt"), String::from_iter(old));
    }
    let train = |flags: &str| {
        scratch.json(&format!("train --config complex.toml --set model.dim=64 {flags}"))
    };
    train("--data earlier --out old --set train.epochs=12");
    let fresh = train(&format!("--data '{data}' --set train.epochs=12"));
    let grown = train(&format!("--data '{data}' --set train.epochs=3 --init-from old"));
    assert!(
        number(&grown["valid"]["mrr"]) >= number(&fresh["valid"]["mrr"]),
        "{grown} and {fresh}"
    );
}
