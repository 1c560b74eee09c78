//! Public data sets, in `$GRAPHBURN_TEST_DATA`.

use crate::baselines::write_accounts;
use crate::devices::first_steps_agree;
use crate::ogb::FIXTURES;
use crate::scratch::{Scratch, number, set, text};
use serde_json::Value;
use std::{collections::BTreeMap, process::Command};

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as .ci/run does"))
}

fn data(name: &str) -> String {
    folder(&format!("kg/{name}"))
}

fn folder(path: &str) -> String {
    format!("{}/{path}", variable("GRAPHBURN_TEST_DATA"))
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

/// What a script in `tests/ogb` prints.
fn script(scratch: &Scratch, name: &str, arguments: &[&str]) -> Value {
    let mut python = Command::new(variable("GRAPHBURN_TEST_OGB_PYTHON"));
    python
        .arg("-I")
        .arg(format!("{}/tests/ogb/{name}", env!("CARGO_MANIFEST_DIR")))
        .args(arguments);
    let output = python.current_dir(scratch.path("")).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout).parse().unwrap()
}

/// The metric of OGB's evaluator.
fn judged(scratch: &Scratch, arguments: [&str; 3]) -> f64 {
    number(&script(scratch, "judge.py", &arguments))
}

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
#[ignore = "needs public data"]
fn shards_of_fb15k_237_take_the_same_first_steps() {
    let flags = format!(
        "--config fb15k-237/transe.toml --data '{}' --set train.learning_rate=0.001",
        data("fb15k-237")
    );
    first_steps_agree(&Scratch::new(), "run", &flags, "cpu", [1, 2, 4]);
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

#[test]
#[ignore = "needs public data"]
fn the_general_temporal_presets_stand_up_to_the_baselines() {
    let test = |preset: &str, name: &str| {
        Scratch::new().json(&format!(
            "train --config {preset} --data '{}'",
            folder(&format!("temporal/{name}"))
        ))["test"]
            .clone()
    };
    for name in ["chickenpox", "england_covid"] {
        let report = test("gconvgru", name);
        let baselines = report["baselines"].as_object().unwrap().values();
        assert!(
            baselines.len() == 3 && { baselines }
                .all(|other| number(&report["mse"]) <= 1.05 * number(&other["mse"])),
            "{report}"
        );
    }
    let report = test("tgcn", "collegemsg");
    assert!(
        number(&report["average_precision"])
            > number(&report["baselines"]["memory"]["average_precision"]),
        "{report}"
    );
}

#[test]
#[ignore = "needs public data"]
fn a_gpma_replays_sx_mathoverflow_forwards_and_back() {
    use graphburn::graph::{Change, Gpma};
    use graphburn_data::temporal::{Cutting, Extent, FutureLinks, Series};
    for (name, counts) in [
        ("collegemsg", [1899, 59_835]),
        ("soc-sign-bitcoinotc", [5881, 35_592]),
        ("sx-mathoverflow", [24_818, 506_550]),
    ] {
        let report =
            Scratch::new().json(&format!("data inspect '{}'", folder(&format!("temporal/{name}"))));
        assert_eq!(["nodes", "events"].map(|field| report[field].clone()), counts);
    }
    let series = Series::read(&folder("temporal/sx-mathoverflow").into(), &Default::default(), &[]);
    let Ok(Series::Events(events)) = series else { panic!("no events") };
    let [stride, window] = [2500, 250_000].map(|count| Some(Extent::Events(count)));
    let links = FutureLinks::new(events, &Cutting { stride, snapshots: 2, window }).unwrap();
    let history =
        links.history(graphburn_data::graphs::Wiring { is_directed: true, has_loops: false });
    let changes = history.changes(|edge, weight| {
        weight.map_or(Change::Delete(edge), |weight| Change::Insert(edge, weight))
    });
    let mut graph = Gpma::new(0, &graphburn::burn::tensor::Device::flex()).unwrap();
    let mut undos = Vec::new();
    let matches =
        |graph: &Gpma, snapshot| graph.edges().unwrap().into_iter().eq(history.edges(snapshot));
    for (snapshot, changes) in changes.iter().enumerate() {
        undos.push(graph.apply(&graph.prepare(changes).unwrap()).unwrap());
        assert!(matches(&graph, snapshot));
    }
    assert_eq!(undos.len(), 104);
    for (snapshot, undo) in undos.iter().enumerate().rev() {
        assert!(matches(&graph, snapshot));
        graph.apply(undo).unwrap();
    }
    assert_eq!(graph.edge_count(), 0);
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

/// The MRR of the valid and the test triples together, as the inductive benchmarks have it.
fn pooled_mrr(scratch: &Scratch, arguments: &str) -> f64 {
    let reports = ["valid", "test"]
        .map(|split| scratch.json(&format!("evaluate {arguments} --split {split}")));
    let [sum, count] = [true, false].map(|weighs| {
        reports
            .iter()
            .map(|own| number(&own["examples"]) * if weighs { number(&own["mrr"]) } else { 1.0 })
            .sum::<f64>()
    });
    sum / count
}

#[test]
#[ignore = "needs public data, and scores from ULTRA's own code"]
fn ultra_is_fetched_and_scores_as_its_authors_code_does() {
    let scratch = Scratch::new();
    let golden: Value =
        std::fs::read_to_string(variable("GRAPHBURN_TEST_ULTRA_SCORES")).unwrap().parse().unwrap();
    let triples: Vec<[String; 3]> = serde_json::from_value(golden["triples"].clone()).unwrap();
    scratch.write("facts.tsv", crate::paths::table(&triples));
    let server =
        crate::fetch::Server::of(std::fs::read(folder("weights/ultra/ultra_3g.pth")).unwrap());
    let output = server.run(&scratch, "train --config ultra --data facts.tsv --out run");
    assert!(output.status.success(), "{}", text(&output.stderr));
    for query in golden["queries"].as_array().unwrap() {
        let [given, missing] =
            if query["head"].is_null() { ["tail", "head"] } else { ["head", "tail"] };
        let answer = scratch.json(&format!(
            "predict run --{given} {} --relation {}",
            query[given], query["relation"]
        ));
        assert!(crate::networks::rows(&answer).len() >= 8);
        for row in crate::networks::rows(&answer) {
            let place = golden["entities"]
                .as_array()
                .unwrap()
                .iter()
                .position(|own| *own == row[missing])
                .unwrap();
            assert!(
                (number(&row["score"]) - number(&query["scores"][place])).abs() < 1e-4,
                "{row}"
            );
        }
    }
    for (name, published) in [("fb237_v1_ind", 0.486), ("wn18rr_v1_ind", 0.593)] {
        let mrr = pooled_mrr(&scratch, &format!("run --data '{}'", data(name)));
        assert!((mrr - published).abs() < 0.005, "{name}: {mrr}");
    }
    let umls = scratch.json(&format!("evaluate run --data '{}'", data("umls")));
    assert!((number(&umls["mrr"]) - 0.696).abs() < 0.005, "{umls}");
}

#[test]
#[ignore = "needs public data"]
fn a_short_run_of_paths_answers_for_new_words() {
    let scratch = Scratch::new();
    scratch.succeeds(&format!(
        "train --config paths --data '{}' --out run --set train.steps=300",
        data("wn18rr_v1")
    ));
    let mrr = pooled_mrr(&scratch, &format!("run --data '{}'", data("wn18rr_v1_ind")));
    assert!(mrr > 0.69, "{mrr}");
}
