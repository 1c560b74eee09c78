//! Two properties of every task, on generated data: what has nothing to learn scores as chance, and
//! the test rows reach neither the weights nor validation.

use crate::scratch::{Scratch, number, set};
use crate::storage::model;
use graphburn_data::random::Key;
use serde_json::Value;

const SEEDS: u64 = 3;

pub fn lines(header: &str, count: u64, line: impl Fn(u64) -> String) -> String {
    format!("{header}\n") + &String::from_iter((0..count).map(|at| line(at) + "\n"))
}

/// The mean of a test metric over the seeds, each with the data that `write` makes of its key.
fn mean(
    config: &str,
    keys: &str,
    metric: impl Fn(&Value) -> f64,
    write: impl Fn(&Scratch, Key),
) -> f64 {
    let of_seed = |seed| {
        let scratch = Scratch::new();
        write(&scratch, Key::new(seed).named("noise"));
        let keys = set(&format!("seed={seed} model.dim=32 data.test_fraction=0.3 {keys}"));
        metric(&scratch.json(&format!("train --config {config} --data g {keys}"))["test"])
    };
    (0..SEEDS).map(of_seed).sum::<f64>() / SEEDS as f64
}

fn random_edges(key: Key, nodes: u64, count: u64) -> String {
    lines("source,target", count, |at| {
        let [a, b] = [0, 1].map(|end| key.at(at).at(end).below(nodes));
        format!("n{a},n{b}\nn{b},n{a}\nn{a},n{b}")
    })
}

fn roc_auc(test: &Value) -> f64 {
    number(&test["roc_auc"])
}

#[test]
fn random_pairs_with_reverses_inverses_and_repeats_rank_at_chance() {
    let write = |scratch: &Scratch, key: Key| {
        let rows = lines("head,relation,tail", 600, |at| {
            let [a, b] = [0, 1].map(|end| key.at(at).at(end).below(100));
            let (own, back) = [("knows", "knows"), ("above", "below")][at as usize % 2];
            format!("e{a},{own},e{b}\ne{b},{back},e{a}\ne{a},{own},e{b}\ne{a},met,e{b}")
        });
        scratch.write("g/triples.csv", rows);
    };
    let mrr = mean("complex", "train.epochs=10", |test| number(&test["mrr"]), write);
    // Chance is the mean of 1/rank over 100 entities.
    assert!((mrr - 0.052).abs() < 0.02, "{mrr}");
}

#[test]
fn a_random_rare_class_of_nodes_gets_its_base_rate() {
    let write = |scratch: &Scratch, key: Key| {
        let node = |at| {
            format!(
                "n{at},{},{}",
                key.at(at).unit(),
                if key.at(at).at(0).below(10) == 0 { "fraud" } else { "legit" }
            )
        };
        scratch.write("g/nodes.csv", lines("id,x,label", 900, node));
        scratch.write("g/edges.csv", random_edges(key.named("edges"), 900, 900));
    };
    for config in ["gcn", "sage-sampled", "hetero"] {
        let precision =
            mean(config, "train.epochs=15", |test| number(&test["average_precision"]), write);
        assert!((precision - 0.11).abs() < 0.05, "{config}: {precision}");
    }
}

#[test]
fn repeated_graphs_with_random_labels_score_as_chance() {
    let write = |scratch: &Scratch, key: Key| {
        // Each of 100 chains comes four times, with its nodes in another order.
        let node = |at: u64| {
            let graph = at / 3;
            let place = (at + at / 300) % 3;
            format!("g{graph},{place},k{}", key.at(graph % 100).at(place).below(40))
        };
        scratch.write("g/nodes.csv", lines("graph,id,kind", 1200, node));
        scratch.write(
            "g/edges.csv",
            lines("graph,source,target", 400, |at| format!("g{at},0,1\ng{at},2,1")),
        );
        scratch.write(
            "g/graphs.csv",
            lines("id,label", 400, |at| format!("g{at},{}", key.at(at % 100).below(2))),
        );
    };
    let area =
        mean("gin", "train.epochs=10 model.layers=2 train.learning_rate=0.01", roc_auc, write);
    assert!((area - 0.5).abs() < 0.15, "{area}");
}

#[test]
fn random_links_listed_both_ways_score_as_chance() {
    let write = |scratch: &Scratch, key| scratch.write("g/edges.csv", random_edges(key, 150, 900));
    let area = mean("gcn-link", "train.epochs=30", roc_auc, write);
    assert!((area - 0.5).abs() < 0.06, "{area}");
}

#[test]
fn random_events_among_newcomers_score_as_chance() {
    let write = |scratch: &Scratch, key: Key| {
        // One event in five goes to a newcomer, and the others to anyone so far.
        let event = |at: u64| {
            let [a, b] = [0, 1].map(|end| key.at(at).at(end).below(10 + at / 5));
            format!("n{a},n{},{at}", if at % 5 == 4 { 10 + at / 5 } else { b })
        };
        scratch.write("g/events.csv", lines("source,target,time", 1000, event));
    };
    let area = mean("tgcn", "train.epochs=8 graph.snapshots=30", roc_auc, write);
    assert!((area - 0.5).abs() < 0.06, "{area}");
}

#[test]
fn a_random_signal_is_forecast_no_better_than_by_its_mean() {
    let write = |scratch: &Scratch, key: Key| {
        let row = |at| {
            format!(
                "{at},{}",
                [0, 1, 2].map(|node| key.at(at).at(node).unit().to_string()).join(",")
            )
        };
        scratch.write("g/signals.csv", lines("time,a,b,c", 150, row));
        scratch.write("g/edges.csv", "source,target\na,b\nb,c\n");
    };
    let error = mean("gconvgru", "train.epochs=4", |test| number(&test["mse"]), write);
    // The variance of a uniform number is a twelfth.
    assert!((0.9..1.3).contains(&(12.0 * error)), "{error}");
}

/// Of a hundred rows, in order. The test's get their numbers from `other`.
fn row(at: u64, key: Key, other: Key) -> (&'static str, Key, bool) {
    match at {
        ..60 => ("train", key.at(at), false),
        60..80 => ("valid", key.at(at), false),
        _ => ("test", other.at(at), other != key),
    }
}

/// Writes each task's files into `g`. If `other` is not `key`, the test rows differ in all that they hold.
fn write_task(scratch: &Scratch, task: &str, key: Key, other: Key) {
    let table = |name: &str, header: &str, line: &dyn Fn(u64, Key, u64) -> String| {
        let rows = lines(&format!("{header},split"), 100, |at| {
            let (split, key, is_changed) = row(at, key, other);
            format!("{},{split}", line(at, key, 1000 * u64::from(is_changed)))
        });
        scratch.write(&format!("g/{name}.csv"), rows);
    };
    match task {
        "complex" => table("triples", "head,relation,tail", &|at, key, _| {
            // Rankings leave out known answers, so the test's relation is one that validation lacks.
            format!(
                "e{},r{},e{}",
                if at < 12 { at } else { key.below(12) },
                u64::from(!(30..80).contains(&at)),
                key.at(0).below(12)
            )
        }),
        "gcn" | "sage-sampled" | "hetero" => {
            table("nodes", "id,x,town,label", &|at, key, far| {
                format!(
                    "n{at},{},t{},c{}",
                    key.below(9) + far,
                    key.at(0).below(4) + far,
                    key.at(1).below(3) + far
                )
            });
            // A test node that passed messages would be an input of the others, as it should.
            scratch.write("g/edges.csv", random_edges(key, 80, 100));
        }
        "gin" => {
            table("graphs", "id,label", &|at, key, far| format!("g{at},{}.5", key.below(50) + far));
            let nodes = |at| {
                let (_, key, is_changed) = row(at, key, other);
                let far = 1000 * u64::from(is_changed);
                let node = |node| {
                    format!(
                        "g{at},{node},{},k{}",
                        key.at(node).below(90) + far,
                        key.at(node).below(5) + far
                    )
                };
                Vec::from_iter((0..2 + key.below(4)).map(node)).join("\n")
            };
            scratch.write("g/nodes.csv", lines("graph,id,x,kind", 100, nodes));
            scratch
                .write("g/edges.csv", lines("graph,source,target", 100, |at| format!("g{at},0,1")));
        }
        "gcn-link" => {
            scratch.write(
                "g/nodes.csv",
                lines("id,x", 30, |at| format!("n{at},{}", key.at(at).unit())),
            );
            table("edges", "source,target", &|at, key, _| {
                format!(
                    "n{},n{}",
                    key.below(8) + 10 * u64::from(at >= 80),
                    20 + key.at(0).below(10)
                )
            });
        }
        "recommend" => table("ratings", "user,item", &|at, key, _| {
            let item = if at < 30 { at } else { key.below(30) };
            format!("u{},i{item}", if at < 30 { at % 10 } else { key.at(0).below(10) })
        }),
        "tgcn" => table("events", "source,target,time", &|at, key, far| {
            format!("n{},n{},{at}", key.below(9) + far, key.at(0).below(9) + far)
        }),
        _ => {
            table("signals", "time,a,b", &|at, key, far| {
                format!("{at},{},{}", key.below(50) + far, key.at(0).below(50))
            });
            scratch.write("g/edges.csv", "source,target\na,b\n");
        }
    }
}

#[test]
fn other_test_rows_change_neither_the_weights_nor_validation() {
    for (seed, task) in (0..).zip([
        "complex",
        "gcn",
        "sage-sampled",
        "gin",
        "gcn-link",
        "tgcn",
        "gconvgru",
        "hetero",
        "recommend",
    ]) {
        let key = Key::new(seed).named("rows");
        let [first, second] = [key, key.named("other")].map(|other| {
            let scratch = Scratch::new();
            write_task(&scratch, task, key, other);
            let keys = set("train.epochs=4 model.dim=8");
            let report = scratch.json(&format!("train --config {task} --data g --out run {keys}"));
            (model(&scratch, "run"), scratch.read("run/metrics.jsonl"), report["test"].clone())
        });
        assert!(first.0 == second.0, "{task}");
        assert_eq!(first.1, second.1, "{task}");
        assert_ne!(first.2, second.2, "{task}");
    }
}
