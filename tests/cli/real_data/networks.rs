//! Networks on nodes, links and whole graphs, and a recommender.

use super::{data, folder, judged, script};
use crate::baselines::write_accounts;
use crate::ogb::FIXTURES;
use crate::scratch::{Scratch, number, set};

#[test]
#[ignore = "needs scikit-learn"]
fn a_rare_class_and_the_linear_baseline_are_those_of_scikit_learn() {
    let scratch = Scratch::new();
    write_accounts(&scratch);
    let keys = set("model.tabular=false train.epochs=20");
    let test = &scratch.json(&format!("train --config sage --data g --out run {keys}"))["test"];
    scratch.succeeds("predict run --split test --out test.csv");
    let theirs = script(&scratch, "plain.py", &["g/nodes.csv", "test.csv"]);
    for (name, ours, tolerance) in
        [("model", test, 1e-6), ("linear", &test["baselines"]["linear"], 1e-3)]
    {
        for (metric, want) in theirs[name].as_object().unwrap() {
            assert!(
                (number(&ours[metric]) - number(want)).abs() < tolerance,
                "{ours} and {theirs}"
            );
        }
    }
}

#[test]
#[ignore = "needs public data"]
fn the_presets_for_kinds_beat_their_baselines() {
    for (preset, path) in
        [("recommend --set train.epochs=8", "rec/ml-latest-small"), ("hetero", "node/aifb")]
    {
        let test = &Scratch::new()
            .json(&format!("train --config {preset} --data '{}'", folder(path)))["test"];
        let (metric, plain) =
            if preset == "hetero" { ("accuracy", "majority") } else { ("recall@10", "popularity") };
        let [own, other] = [test, &test["baselines"][plain]].map(|it| &it["interval"][metric]);
        assert!(number(&own[0]) > number(&other[1]), "{test}");
    }
}

#[test]
#[ignore = "needs OGB in Python"]
fn plain_links_rank_as_ogb_judges_them() {
    let scratch = Scratch::new();
    let pairs = (0..50 * 50).map(|pair| format!("{},{}\n", pair / 50, pair % 50));
    scratch.write("pairs.csv", format!("source,target\n{}", String::from_iter(pairs)));
    for (name, split, metric) in [("ddi", "target", "hits@20"), ("citation2", "time", "mrr")] {
        let data = format!("{FIXTURES}/{name}");
        let ours = scratch.json(&format!(
            "train --config gcn-link --data '{data}' --out {name} --set train.epochs=2"
        ));
        scratch.succeeds(&format!("predict {name} --queries pairs.csv --out {name}.csv"));
        let theirs = judged(
            &scratch,
            ["links", &format!("{data}/split/{split}/test.pt"), &format!("{name}.csv")],
        );
        assert!((number(&ours["test"][metric]) - theirs).abs() < 1e-6, "{ours} and {theirs}");
    }
}

#[test]
#[ignore = "needs public data"]
fn typed_graphs_open_as_they_are_shipped() {
    for (path, counts) in [
        (
            "node/hgb-dblp",
            &[
                ("/node_types/author", 4057),
                ("/node_types/paper", 14_328),
                ("/listed_edges", 239_566),
            ][..],
        ),
        (
            "rec/lastfm",
            &[("/node_types/user", 1885), ("/node_types/item", 17_388), ("/edges", 91_779)],
        ),
        (
            "rec/ml-latest-small/ratings.csv",
            &[("/node_types/user", 610), ("/node_types/movie", 9724)],
        ),
        ("rec/ml-latest-small", &[("/node_types/user", 610), ("/edge_types/ratings", 100_836)]),
        ("kg/hetionet-5k", &[("/entities", 26_574), ("/relations", 24), ("/edge_types/CtD", 755)]),
        ("kg/ogbl_ddi", &[("/nodes", 4267), ("/edges", 1_067_911)]),
        ("node/aifb", &[("/nodes", 8285), ("/listed_edges", 29_043)]),
        (
            "tables/f1",
            &[
                ("/node_types/races", 1149),
                ("/node_types/drivers", 864),
                ("/listed_edges", 238_287),
            ],
        ),
    ] {
        let report = Scratch::new().json(&format!("data inspect '{}'", folder(path)));
        for &(field, count) in counts {
            assert_eq!(report.pointer(field), Some(&count.into()), "{path}{field}: {report}");
        }
    }
}

#[test]
#[ignore = "needs public data"]
fn the_pickles_of_ogbl_ddi_are_read() {
    // The sums are NumPy's.
    for (split, key, rows, sum) in [
        ("valid", "edge", 133_489, 722_862_745),
        ("valid", "edge_neg", 101_882, 548_424_023),
        ("test", "edge", 133_489, 520_459_218),
        ("test", "edge_neg", 95_599, 479_608_307),
    ] {
        let path = format!("{}/split/target/{split}.pt", data("ogbl_ddi"));
        let array =
            graphburn_data::TorchFile::open(path.as_ref()).unwrap().root().array(key).unwrap();
        assert_eq!(array.shape(), [rows, 2]);
        let edge = |row| {
            let mut ends = [0.0; 2];
            array.floats(row, &mut ends).unwrap();
            (ends[0] + 2.0 * ends[1]) as u64
        };
        assert_eq!((0..rows).map(edge).sum::<u64>(), sum);
    }
}

#[test]
#[ignore = "needs public data"]
fn graph_counts_are_the_published_ones() {
    for (path, counts) in [
        ("node/cora", [1, 2708, 5278]),
        ("node/pubmed", [1, 19_717, 44_324]),
        ("node/facebook-page-page", [1, 22_470, 171_002]),
        ("node/tolokers", [1, 11_758, 519_000]),
        ("graph/mutag", [188, 3371, 3721]),
        ("graph/proteins", [1113, 43_471, 81_044]),
        ("graph/ogbg_molhiv", [41_127, 1_049_163, 1_129_688]),
    ] {
        let report = Scratch::new().json(&format!("data inspect '{}'", folder(path)));
        assert_eq!(["graphs", "nodes", "edges"].map(|field| report[field].clone()), counts);
    }
}

#[test]
#[ignore = "needs public data"]
fn the_general_presets_suit_cora_and_a_budget_suits_molhiv() {
    let train = |line: &str, path| {
        Scratch::new().json(&format!("train --config {line} --data '{}'", folder(path)))
    };
    for (preset, metric, floor) in [("gcn", "accuracy", 0.80), ("gcn-link", "roc_auc", 0.88)] {
        let report = train(preset, "node/cora");
        assert!(number(&report["test"][metric]) > floor, "{report}");
    }
    let report = train("gin --set train.steps=1 --set eval.enabled=false", "graph/ogbg_molhiv");
    assert!(number(&report["padding"]) <= 0.1, "{report}");
}

#[test]
#[ignore = "needs public data, and OGB's Python package"]
fn the_metrics_of_graphs_are_those_of_ogb() {
    let scratch = Scratch::new();
    // The molecules of molesol with made-up labels: in three classes, and in columns with gaps.
    let gaps =
        |id: usize| format!("{},{},0\n", ["0", "1", ""][id % 3], ["1", "nan", "0", "0"][id % 4]);
    let made_up = [
        ("classes", (0..1128).map(|id| format!("{}\n", id % 3)).collect()),
        ("gaps", (0..1128).map(gaps).collect::<String>()),
    ];
    for (name, labels) in made_up {
        crate::formats::copy(folder("graph/ogbg_molesol").as_ref(), &scratch, name);
        scratch.write(&format!("{name}/raw/graph-label.csv"), labels);
    }
    for (run, (data, ending, judge, metric)) in [
        (folder("graph/ogbg_molbace"), ".gz", "ogbg-molbace", "roc_auc"),
        (folder("graph/ogbg_molesol"), ".gz", "ogbg-molesol", "rmse"),
        ("classes".into(), "", "ogbg-ppa", "accuracy"),
        ("gaps".into(), "", "ogbg-moltox21", "roc_auc"),
        ("gaps".into(), "", "ogbg-molpcba", "average_precision"),
    ]
    .into_iter()
    .enumerate()
    {
        let report = scratch
            .json(&format!("train --config gin --data '{data}' --out {run} --set train.epochs=1"));
        scratch.succeeds(&format!("predict {run} --split test --out test.csv --force"));
        let theirs =
            judged(&scratch, [judge, &format!("{data}/raw/graph-label.csv{ending}"), "test.csv"]);
        assert!(
            (number(&report["test"][metric]) - theirs).abs() < 1e-6,
            "{judge}: {report} and {theirs}"
        );
    }
}

#[test]
#[ignore = "needs public data"]
fn pubmed_splits_with_few_cut_edges() {
    let report = Scratch::new()
        .json(&format!("data partition '{}' --parts 4 --out parts", folder("node/pubmed")));
    let balances =
        ["imbalance", "edge_imbalance", "train_imbalance"].map(|field| number(&report[field]));
    assert!(
        number(&report["edge_cut"]) <= 0.1 && balances.iter().all(|&ratio| ratio <= 1.05),
        "{report}"
    );
}
