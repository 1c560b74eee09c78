//! Sampled neighbourhoods, caches and partitions.

use crate::devices::first_steps_agree;
use crate::graph_files::{people, table, write_people};
use crate::networks::rows;
use crate::runs::damage;
use crate::scratch::{Scratch, number, set};
use crate::storage::model;

/// People whose edges have a feature too.
fn weighted_people(scratch: &Scratch) {
    write_people(scratch, "g");
    let [_, mut edges] = people();
    edges.iter_mut().enumerate().for_each(|(at, edge)| edge.push((at % 7).to_string()));
    scratch.write("g/edges.csv", table("source,target,years\n", &edges, ','));
}

const LAYERS: [&str; 5] = [
    "model.kind=gcn",
    "model.kind=sage",
    "model.kind=gat model.heads=2 model.attention_dropout=0.2",
    "model.kind=gin",
    "model.kind=gcn data.ignore=town data.directed=true",
];

#[test]
fn with_all_neighbours_sampling_is_the_whole_graph() {
    let scratch = Scratch::new();
    weighted_people(&scratch);
    for (index, layer) in LAYERS.into_iter().enumerate() {
        let layer = layer.replace("attention_dropout=0.2", "attention_dropout=0");
        let keys = set(&format!(
            "{layer} model.dim=8 model.dropout=0 model.feature_dropout=0 train.epochs=3"
        ));
        let [whole, sampled] =
            [("whole", ""), ("sampled", "--set sampling.fanouts=[-1,-1]")].map(|(run, fanouts)| {
                let report = scratch.json(&format!(
                    "train --config sage --data g --out {run}{index} {keys} {fanouts}"
                ));
                let predictions = scratch.json(&format!("predict {run}{index} --devices 2"));
                Vec::from_iter(
                    rows(&predictions)
                        .iter()
                        .map(|row| number(&row["p(chess)"]))
                        .chain([number(&report["loss"])]),
                )
            });
        assert!(
            whole.iter().zip(&sampled).all(|(a, b)| (a - b).abs() < 1e-4),
            "{layer}: {whole:?} and {sampled:?}"
        );
    }
}

/// With dropout, since its masks follow the nodes.
pub fn workers_take_the_same_steps(scratch: &Scratch, launch: &str) {
    weighted_people(scratch);
    let extras = [
        "sampling.replace=true train.batch_size=2",
        "data.features=none",
        "cache.policy=presample cache.ratio=0.3",
    ];
    for (index, keys) in LAYERS.into_iter().chain(extras).enumerate() {
        let keys = set(&format!("sampling.fanouts=[2,3] model.dim=8 train.batch_size=16 {keys}"));
        first_steps_agree(
            scratch,
            &format!("sampled{index}"),
            &format!("--config sage-sampled --data g {keys}"),
            launch,
            [1, 2, 4],
        );
    }
}

#[test]
fn cpu() {
    workers_take_the_same_steps(&Scratch::new(), "cpu");
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn wgpu() {
    workers_take_the_same_steps(&Scratch::new(), "wgpu");
    caches_change_nothing("wgpu", &["refresh"]);
}

fn caches_change_nothing(backend: &str, policies: &[&str]) {
    let scratch = Scratch::new();
    write_people(&scratch, "people");
    scratch.succeeds("data generate powerlaw --nodes 600 --out powerlaw");
    scratch.succeeds("data generate wikikg --entities 200 --out wikikg");
    let sampled = set("sampling.fanouts=[2,2] train.batch_size=12 model.dim=8");
    for (index, case) in [
        format!("sage-sampled --data powerlaw {sampled}"),
        format!("sage-sampled --data people {sampled} --devices 2"),
        format!("sage-sampled --data people {sampled} --devices 2 --set data.features=none --set store.kind=host"),
        "small.toml --data wikikg --set store.kind=disk --set store.dtype=f16".into(),
    ].into_iter().enumerate() {
        let train = |policy: &str, ratio: &str| {
            let run = format!("{index}-{policy}-{ratio}");
            let keys = set(&format!("train.steps=20 cache.policy={policy} cache.ratio={ratio}"));
            let report = scratch.json(&format!("train --config {case} {keys} --out {run} --backend {backend}"));
            (report["cache"].clone(), model(&scratch, &run), scratch.read(&format!("{run}/metrics.jsonl")))
        };
        let (unreported, weights, log) = train("none", "auto");
        assert!(unreported.is_null());
        for (policy, ratio) in policies.iter().map(|&policy| (policy, "0.3")).chain([("degree", "0"), ("degree", "auto")]) {
            let (usage, cached_weights, cached_log) = train(policy, ratio);
            assert!(cached_weights == weights && cached_log == log, "{case}: {policy} at {ratio}");
            let [hits, best, moved] = ["hit_rate", "optimal_hit_rate", "bytes_moved"].map(|field| number(&usage[field]));
            let expected = match ratio {
                "0" => 0.0..=0.0,
                "auto" => 1.0..=1.0,
                _ => 0.2..=if policy == "refresh" { 1.0 } else { best },
            };
            // A GPU computes the rows that were never written, so none cross if it holds all.
            let is_resident = backend != "cpu" && ratio == "auto" && case.contains("features=none");
            assert!(expected.contains(&hits) && (moved == 0.0) == is_resident, "{case}: {policy} at {ratio}: {usage}");
        }
    }
}

#[test]
fn every_cache_gives_the_bytes_of_none() {
    caches_change_nothing("cpu", &["degree", "presample", "refresh"]);
}

#[test]
fn a_partition_trains_as_its_graph_does() {
    let scratch = Scratch::new();
    weighted_people(&scratch);
    let report = scratch.json("data partition g --parts 3 --out parts");
    // The three clubs have no edges between them.
    assert!(number(&report["edge_cut"]) < 0.1 && report["imbalance"] == 1.0, "{report}");
    scratch.succeeds("data partition parts --parts 2 --out again");
    let keys =
        set("model.kind=gin model.batch_norm=true model.dim=8 train.epochs=4 train.batch_size=16");
    let [plain, others @ ..] = ["g", "parts", "again"].map(|data| {
        scratch.succeeds(&format!(
            "train --config sage-sampled --data {data} --out run-{data} {keys}"
        ));
        let predictions = scratch.json(&format!("predict run-{data}"));
        let counts = scratch.json(&format!("data inspect {data}"));
        let odds = rows(&predictions).iter().map(|row| number(&row["p(chess)"]));
        Vec::from_iter(odds.chain([number(&counts["edges"])]))
    });
    // Each part numbers its kinds of edges, so their gradients are summed in another order.
    for other in others {
        assert!(
            other.iter().zip(&plain).all(|(a, b)| (a - b).abs() < 1e-5),
            "{other:?} and {plain:?}"
        );
    }
    scratch.succeeds("train --out run-g --resume --data again --set train.epochs=5 --devices 3");

    scratch.fails("data partition g --parts 2 --out data", 2, "not empty");
    scratch.fails("data partition g --parts 0 --out none", 2, "--parts must be");
    scratch.fails("train --config gcn-link --data parts", 2, "give the original data");
    scratch.fails("train --config graphnet --data parts", 2, "needs whole graphs");
    scratch.fails(
        "train --config sage-sampled --set model.layers=3",
        2,
        "for each of the 3 model.layers",
    );
    damage(&scratch.path("parts/part-1/senders.npy"));
    scratch.fails("evaluate run-parts", 2, "senders.npy: the file is damaged");
    scratch.write(
        "again/partition.json",
        scratch.read("again/partition.json").replace("\"format\":2", "\"format\":3"),
    );
    scratch.fails("evaluate run-again", 2, "upgrade it");
}

#[test]
fn neighbours_help_on_the_generated_graph() {
    let scratch = Scratch::new();
    scratch.succeeds("data generate powerlaw --nodes 4000 --out g");
    let report = scratch.json("train --config sage-sampled --data g --set train.epochs=40 --set eval.every=40 --set model.dim=16");
    // A node's own features can give about 0.4.
    assert!(number(&report["test"]["accuracy"]) > 0.8, "{report}");
}
