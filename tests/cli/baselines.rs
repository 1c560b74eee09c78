//! The plain methods beside a network, and what it makes of a table.

use crate::networks::rows;
use crate::noise::lines;
use crate::scratch::{Scratch, number, set};
use graphburn_data::random::Key;
use serde_json::Value;

const ACCOUNTS: u64 = 1800;

fn close(got: &Value, want: f64) -> bool {
    (number(got) - want).abs() < 1e-6
}

/// Accounts with random edges. Fraud is mostly among the smallest turnovers, whose largest are a million times more.
pub fn write_accounts(scratch: &Scratch) {
    let node = |at| {
        let [size, age] = [0, 1].map(|field| Key::new(field).at(at).unit());
        let label = if size < 0.15 && age < 0.8 || at % 50 == 0 { "fraud" } else { "legit" };
        let split = ["train", "valid", "test"][at as usize % 3];
        format!(
            "a{at},{:.1},{:.1},{label},{split}",
            (10.0 * size.powi(2) + 6.0 * size).exp(),
            90.0 * age
        )
    };
    scratch.write("g/nodes.csv", lines("id,turnover,age,label,split", ACCOUNTS, node));
    let edge =
        |at| [2, 3].map(|end| format!("a{}", Key::new(end).at(at).below(ACCOUNTS))).join(",");
    scratch.write("g/edges.csv", lines("source,target", 5 * ACCOUNTS, edge));
}

#[test]
fn a_column_with_a_heavy_tail_is_learned_despite_random_edges_and_flags_a_rare_class() {
    let scratch = Scratch::new();
    write_accounts(&scratch);
    for preset in ["gcn", "sage"] {
        let [test, plain] = [("table", ""), ("plain", "--set model.tabular=false")].map(|(run, keys)| {
            let line = format!("train --config {preset} --data g --out {run}-{preset} --set train.epochs=60 {keys}");
            scratch.json(&line)["test"].clone()
        });
        let [own, plain] = [&test, &plain].map(|it| number(&it["average_precision"]));
        assert!(own > 0.7 && own > 2.0 * plain, "{preset}: {own} and {plain}");

        let nodes = scratch.read("g/nodes.csv");
        let is_fraud = |row: &Value| {
            let number: usize = row["id"].as_str().unwrap()[1..].parse().unwrap();
            nodes.lines().nth(number + 1).unwrap().contains("fraud")
        };
        let answers = scratch.json(&format!("predict table-{preset} --split test"));
        let flagged = Vec::from_iter(rows(&answers).iter().filter(|row| row["flagged"] == true));
        let likely = |row: &&Value| number(&row["p(fraud)"]) >= number(&test["threshold"]);
        assert_eq!(flagged, Vec::from_iter(rows(&answers).iter().filter(likely)));
        let found = flagged.iter().filter(|row| is_fraud(row)).count() as f64;
        let all = rows(&answers).iter().filter(|row| is_fraud(row)).count() as f64;
        assert!(close(&test["precision"], found / flagged.len() as f64), "{test}");
        assert!(close(&test["recall"], found / all), "{test}");
    }
}

/// The test's labels are the reverse of what training has most often, so a baseline that saw them would differ.
#[test]
fn the_majority_the_mean_and_the_neighbours_know_only_training() {
    let scratch = Scratch::new();
    let nodes = [
        ("a", 1, "train"),
        ("a", 1, "train"),
        ("a", 1, "train"),
        ("b", 5, "train"),
        ("b", 5, "train"),
        ("c", 11, "train"),
        ("a", 1, "valid"),
        ("b", 5, "test"),
        ("b", 5, "test"),
        ("c", 11, "test"),
        ("a", 1, "test"),
    ];
    let node = |at| {
        let (class, size, split) = nodes[at as usize];
        format!("n{at},{class},{size}.5,{split}")
    };
    scratch.write("g/nodes.csv", lines("id,class,size,split", 11, node));
    scratch.write("g/edges.csv", "source,target\nn7,n3\nn4,n7\nn7,n0\nn8,n7\nn9,n5\nn6,n9\n");
    let baselines = |label: &str, other: &str| {
        let keys = set(&format!("train.epochs=1 data.label={label} data.ignore={other}"));
        scratch.json(&format!("train --config gcn --data g {keys}"))["test"]["baselines"].clone()
    };
    let classes = baselines("class", "size");
    assert!(close(&classes["majority"]["accuracy"], 0.25), "{classes}");
    // Only n8 is wrong: its one neighbour is in the test.
    assert!(close(&classes["neighbours"]["accuracy"], 0.75), "{classes}");
    let sizes = baselines("size", "class");
    assert!(close(&sizes["mean"]["mse"], (1.0 + 1.0 + 49.0 + 9.0) / 4.0), "{sizes}");
    // With the mean of 4 as one more vote, they are 3.75, 4, 7.5 and 4.
    let squares = 1.25f64.powi(2) + 1.0 + 3.5f64.powi(2) + 9.0;
    assert!(close(&sizes["neighbours"]["mse"], squares / 4.0), "{sizes}");
}

/// Every pair is linked but one, which all held-out pairs are therefore measured against.
#[test]
fn links_are_compared_with_popularity_and_common_neighbours() {
    let scratch = Scratch::new();
    let splits =
        [("train", "ab ac ad bc be ef"), ("valid", "af bf cf"), ("test", "bd cd ae ce de")];
    let rows = splits.iter().flat_map(|(split, pairs)| {
        pairs.split(' ').map(move |pair| format!("{},{},{split}\n", &pair[..1], &pair[1..]))
    });
    scratch.write("pairs.csv", "source,target,split\n".to_owned() + &String::from_iter(rows));
    let report = scratch.json("train --config gcn-link --data pairs.csv --set train.epochs=1");
    let baselines = &report["test"]["baselines"];
    // d and f have one neighbour each and none in common. Of the test's pairs, only d and e have none too.
    assert!(close(&baselines["popularity"]["roc_auc"], 1.0), "{baselines}");
    assert!(close(&baselines["common_neighbours"]["roc_auc"], 4.5 / 5.0), "{baselines}");
}

#[test]
fn every_task_says_what_its_figures_are_worth() {
    let scratch = Scratch::new();
    for preset in [
        "complex",
        "gcn",
        "sage-sampled",
        "gcn-link",
        "gin",
        "hetero",
        "recommend",
        "tgcn",
        "gconvgru",
    ] {
        let keys = set("train.steps=2 model.dim=4");
        let report = scratch.json(&format!("train --config {preset} --out {preset} {keys}"));
        for own in [&report["valid"], &report["test"]] {
            let baselines = own["baselines"].as_object().unwrap();
            assert!(!baselines.is_empty() && own["verdict"].is_string(), "{preset}: {own}");
            for metrics in baselines.values().chain([own]) {
                assert!(number(&own["examples"]) > 1.0 && metrics["examples"] == own["examples"]);
                for (name, ends) in metrics["interval"].as_object().unwrap() {
                    let [low, value, high] = [&ends[0], &metrics[name], &ends[1]].map(number);
                    assert!(low <= value && value <= high && low < high, "{preset}: {metrics}");
                }
            }
        }
        assert_eq!(scratch.metrics(preset), report["test"], "{preset}");
    }
}
