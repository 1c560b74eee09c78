//! OGB's layouts and rules. `tests/ogb/fixtures.py` had OGB and PyTorch write the fixtures.

use crate::scratch::{Scratch, npy, number, read_npy, set};
use serde_json::Value;
use std::collections::HashSet;
use std::fs;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/ogb");
const WIKIKG: &str = "--data wikikg --set train.steps=150 --set model.reciprocal=false \
                      --set train.queries=tails --set train.sampling=cube-root";

#[test]
fn every_format_of_a_graph_gives_the_same_run() {
    let scratch = Scratch::new();
    let run = |name: &str| {
        let report = scratch.train(name, &format!("--data '{FIXTURES}/{name}'"));
        [report["loss"].clone(), report["valid"].clone(), report["test"].clone()]
    };
    let first = run("wikikg2");
    for name in ["wikikg2-tensors", "wikikg2-legacy-tensors", "biokg", "saved", "saved-typed"] {
        assert_eq!(run(name), first, "{name}");
    }
    for (run, head, relation, prefix) in
        [("wikikg2", "Q103", "P1", "Q1"), ("biokg", "drug:D3", "0", "protein:")]
    {
        let report = scratch
            .json(&format!("predict {run} --head {head} --relation {relation} --include-known"));
        assert!(report["predictions"][0]["tail"].as_str().unwrap().starts_with(prefix), "{report}");
    }
}

#[test]
fn equal_scores_rank_in_the_middle_of_the_given_negatives() {
    let flags =
        format!("--data '{FIXTURES}/biokg' {}", set("model.kind=distmult model.init_scale=0"));
    assert!(
        (number(&Scratch::new().train("run", &flags)["test"]["mrr"]) - 1.0 / 7.0).abs() < 1e-12
    );
}

fn wikikg() -> Scratch {
    let scratch = Scratch::new();
    let report = scratch.json("data generate wikikg --entities 3,000 --out wikikg");
    assert_eq!([&report["entities"], &report["valid"], &report["features"]], [3000, 300, 768]);
    scratch
}

fn ids(scratch: &Scratch, name: &str) -> Vec<i64> {
    read_npy(fs::File::open(scratch.path(&format!("wikikg/processed/{name}.npy"))).unwrap()).1
}

/// The rows of a submission file.
fn submitted(scratch: &Scratch, split: &str) -> Vec<Vec<i64>> {
    let file =
        fs::File::open(scratch.path(&format!("out/t_pred_wikikg90m-v2_{split}.npz"))).unwrap();
    let mut zip = zip::ZipArchive::new(file).unwrap();
    let (shape, ids) = read_npy::<i32>(zip.by_name("t_pred_top10.npy").unwrap());
    assert_eq!((zip.len(), shape), (1, vec![300, 10]));
    let rows: Vec<Vec<_>> =
        ids.chunks(10).map(|row| row.iter().map(|&id| id.into()).collect()).collect();
    assert!(rows.iter().all(|row| HashSet::<_>::from_iter(row).len() == 10));
    rows
}

fn top_10_mrr(rows: &[Vec<i64>], answers: &[i64]) -> f64 {
    let places =
        rows.iter().zip(answers).filter_map(|(row, answer)| row.iter().position(|id| id == answer));
    places.map(|at| 1.0 / (at + 1) as f64).sum::<f64>() / answers.len() as f64
}

#[test]
fn the_top_10_leave_out_training_tails_and_give_the_mrr() {
    let scratch = wikikg();
    let report = scratch.train("run", WIKIKG);
    let train = ids(&scratch, "train_hrt");
    let queries = ids(&scratch, "val_hr");
    let known: HashSet<_> = train.chunks(3).collect();
    for (flag, repeats_training) in [("", false), ("--include-known", true)] {
        scratch.succeeds(&format!("predict run --split valid --submission out {flag}"));
        let rows = submitted(&scratch, "valid");
        let metrics = scratch.metrics(&format!("run {flag}"));
        let mrr = top_10_mrr(&rows, &ids(&scratch, "val_t"));
        assert!(mrr > 0.02 && (number(&metrics["mrr"]) - mrr).abs() < 1e-12, "{metrics}");
        let repeats = |(row, query): (&Vec<_>, &[_])| {
            row.iter().any(|&tail| known.contains(&[query[0], query[1], tail][..]))
        };
        assert_eq!(rows.iter().zip(queries.chunks(2)).any(repeats), repeats_training);
        assert_eq!(metrics == report["valid"], !repeats_training);
    }
    let sampled = scratch.json("evaluate run --sample 40");
    assert_eq!([&sampled["sampled_queries"], &sampled["total_queries"]], [40, 300]);
    scratch.fails("evaluate run --split test", 2, "answers are hidden");

    scratch.succeeds("predict run --split test-challenge --submission out");
    let alone = submitted(&scratch, "test-challenge");
    assert_eq!(scratch.json("predict run --submission out")["files"].as_array().unwrap().len(), 2);
    assert!(
        submitted(&scratch, "test-challenge") == alone && submitted(&scratch, "test-dev") != alone
    );
}

#[test]
fn an_ensemble_sums_the_inverse_roots_of_ranks() {
    let scratch = wikikg();
    let mut votes = vec![vec![0.0; 3000]; 300];
    for kind in ["transe", "distmult"] {
        scratch.train(kind, &format!("{WIKIKG} --set model.kind={kind} --set eval.enabled=false"));
        let report = scratch.json(&format!("predict {kind} --split valid --top 100"));
        for answer in report["predictions"].as_array().unwrap() {
            let tail: usize = answer["tail"].as_str().unwrap().parse().unwrap();
            votes[number(&answer["query"]) as usize - 1][tail] +=
                number(&answer["rank"]).sqrt().recip();
        }
    }
    let best = |votes: &Vec<f64>| {
        let mut ids = Vec::from_iter(0..3000i64);
        ids.sort_by(|&a, &b| votes[b as usize].total_cmp(&votes[a as usize]));
        ids[..10].to_vec()
    };
    let expected: Vec<_> = votes.iter().map(best).collect();
    let report = scratch.json("ensemble transe distmult --split valid --submission out");
    assert!(submitted(&scratch, "valid") == expected);
    assert!(
        (number(&report["mrr"]) - top_10_mrr(&expected, &ids(&scratch, "val_t"))).abs() < 1e-12
    );
    assert_eq!(report["members"][1]["mrr"], scratch.json("evaluate distmult")["mrr"]);
    let unfiltered =
        scratch.json("ensemble transe distmult --include-known")["members"][1]["mrr"].clone();
    assert_eq!(unfiltered, scratch.json("evaluate distmult --include-known")["mrr"]);
    assert_ne!(unfiltered, report["members"][1]["mrr"]);
    assert_eq!(scratch.json("ensemble transe distmult --submission out")["mrr"], Value::Null);

    scratch.train("other", "");
    scratch.fails("ensemble transe other", 2, "other: its data or its split differs");
    scratch.fails("predict other --submission out", 2, "needs data in WikiKG90Mv2's layout");
}

#[test]
fn an_ensemble_of_twins_ranks_as_one_of_them() {
    let scratch = Scratch::new();
    let report = scratch.train("run", "");
    let twins = scratch.json("ensemble run run");
    scratch.fails("ensemble run run --include-known", 2, "WikiKG90Mv2's top 10 only");
    assert!((number(&twins["mrr"]) - number(&report["test"]["mrr"])).abs() < 1e-12);
    let report = scratch.train("given", &format!("--data '{FIXTURES}/biokg'"));
    assert_eq!(scratch.json("ensemble given given")["members"][0]["mrr"], report["test"]["mrr"]);
}

#[test]
fn the_arrays_may_have_any_integer_type_but_no_wrong_id() {
    let scratch = wikikg();
    let flags = format!("{WIKIKG} --set eval.enabled=false");
    let report = scratch.train("run", &flags);
    let mut train = ids(&scratch, "train_hrt");
    let write = |ids: &[i64]| {
        let narrow: Vec<_> = ids.iter().map(|&id| id as i32).collect();
        scratch.write("wikikg/processed/train_hrt.npy", npy("<i4", &[ids.len() / 3, 3], &narrow));
    };
    write(&train);
    assert_eq!(scratch.train("narrow", &flags)["loss"], report["loss"]);
    train[21] += 1;
    write(&train);
    scratch.fails("evaluate run", 2, "the run was trained on other data");
    train[23] = -1;
    write(&train);
    scratch.fails(
        "data inspect wikikg",
        2,
        "train_hrt.npy: row 7, counted from 0, holds the id -1",
    );
}

#[test]
fn the_presets_train_from_where_ogbwikikg_path_says() {
    let scratch = Scratch::new();
    scratch.succeeds("data generate wikikg --entities 500 --out ogb/wikikg90m-v2");
    for name in ["transe", "distmult", "complex", "rotate", "transh", "small"] {
        let flags = set("train.steps=2 train.batch_size=16 model.dim=8");
        let mut train = scratch.command(&format!("train --config wikikg90mv2/{name}.toml {flags}"));
        let output = train.env("OGBWIKIKG_PATH", scratch.path("ogb")).output().unwrap();
        assert!(crate::scratch::text(&output.stdout).contains("top-10 MRR"), "{name}: {output:?}");
    }
}

#[test]
fn a_set_has_its_own_split_and_metric_under_any_name() {
    let scratch = Scratch::new();
    let train = |preset: &str, name: &str, keys: &str| {
        let line = format!(
            "train --config {preset} --data '{FIXTURES}/{name}' --set train.epochs=2 {keys}"
        );
        let output = scratch.succeeds(&line);
        [output.stderr, output.stdout].map(|bytes| String::from_utf8(bytes).unwrap())
    };
    for (preset, name, task) in [
        ("gcn", "mag", "judged by accuracy; 18 train, 6 valid and 6 test"),
        ("gcn-link", "ddi", "judged by hits@20; 110 train, 20 valid and 20 test"),
        ("gcn-link", "citation2", "judged by mrr; 110 train, 20 valid and 20 test"),
    ] {
        let [log, _] = train(preset, name, &format!("--out {name}"));
        assert!(log.contains(task), "{log}");
    }
    assert_eq!(scratch.json("predict mag")["predictions"].as_array().unwrap().len(), 30);
    // OGB adds the reverse of each of its edges.
    train("gcn-link", "ddi", "--out directed --set data.directed=true");
    assert_eq!(scratch.metrics("directed"), scratch.metrics("ddi"));

    for name in ["raw/edge.csv", "raw/node_is_attributed.csv", "split/project/train.csv"] {
        scratch.write(&format!("code/{name}"), "0\n");
    }
    scratch.fails("data inspect code", 2, "this is ogbg-code2");
}
