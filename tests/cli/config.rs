//! Configs and flags.

use crate::graph_files::write_people;
use crate::scratch::{Scratch, set, text};
use serde_json::{Value, json};

#[test]
fn a_bad_config_is_refused_with_its_line_before_any_work() {
    let scratch = Scratch::new();
    let cases = [
        (
            "[train]\n\nlerning_rate = 1",
            "bad.toml:3: unknown key `train.lerning_rate`; the nearest valid key is `train.learning_rate`",
        ),
        ("dim = 8", "bad.toml:1: unknown key `dim`; the nearest valid key is `model.dim`"),
        ("[modle]\nkind = 'transe'", "the nearest valid key is `model.kind`"),
        ("[model]\n[trian]", "bad.toml:2: unknown key `trian`"),
        ("[model]\ndim = 'wide'", "bad.toml:2: bad value for model.dim"),
        ("[model]\nkind = 'transq'", "expected one of `transe`"),
        ("[model]\nnorm = 3", "must be 1 or 2"),
        ("[model]\ndim = 0", "bad.toml:2: model.dim is 0, but must be from 1 to 16384"),
        ("extends = 'complex.toml'\nmodel.dim = 7", "bad.toml:2: model.dim is 7, but must be even"),
        ("loss.relation_prediction = 1", "is for the built-in distmult and complex"),
        ("[model]\ndropout = 1", "bad.toml:2: model.dropout"),
        ("[train]\nlearning_rate = nan", "bad.toml:2: train.learning_rate"),
        ("seed = 1\n[train", "bad.toml:2: "),
        ("extends = 'bad.toml'", "bad.toml:1: bad.toml extends itself"),
        ("extends = 'none.toml'", "neither a file nor one of the presets"),
        ("data.path = 'nowhere'", "no such file"),
        ("loss.kind = 'margin'\nloss.negatives = 1000000", "lower train.batch_size"),
    ];
    for (text, message) in cases {
        scratch.write("bad.toml", text);
        scratch.fails("train --config bad.toml --out run", 2, message);
    }
    scratch.fails(
        "train --config small.toml --out run --set train.step=1",
        2,
        "nearest valid key is `train.steps`",
    );
    scratch.fails("train --config small.toml --out run --set dim", 2, "expected KEY=VALUE");
    assert!(!scratch.path("run").exists());
}

#[test]
fn flags_override_a_file_which_overrides_what_it_extends() {
    let scratch = Scratch::new();
    scratch.write(
        "mine/distmult.toml",
        "\u{feff}extends = 'distmult.toml'\r\nseed = 5\ndata.path = '../data'\n[model]\ndim = 6",
    );
    scratch
        .succeeds("train --config mine/distmult.toml --set seed=9 --set train.steps=1 --out run");
    let stored: toml::Table = scratch.read("run/config.toml").parse().unwrap();
    assert_eq!(
        [&stored["seed"], &stored["model"]["dim"], &stored["model"]["kind"]],
        [&9.into(), &6.into(), &"distmult".into()]
    );
    assert_eq!(scratch.read("run/relations.txt").lines().count(), 2);
}

#[test]
fn quiet_prints_only_the_result() {
    let output = Scratch::new().succeeds("train --config small.toml --quiet");
    assert!(output.stderr.is_empty() && !output.stdout.is_empty());
}

#[test]
fn a_key_of_the_user_that_would_have_no_effect_is_refused_by_name() {
    let scratch = Scratch::new();
    write_people(&scratch, "people");
    let cases = [
        // The keys of another task.
        ("tgcn", "data.features=missing.npy"),
        ("tgcn", "data.nodes=missing.csv"),
        ("tgcn", "model.layers=2"),
        ("tgcn", "task.kind=node"),
        ("gcn", "loss.n3=0.1"),
        ("gcn", "eval.max_triples=10"),
        ("complex", "data.label=topic"),
        ("complex", "graph.lags=2"),
        // The keys of another model.
        ("complex", "model.norm=1"),
        ("complex", "loss.margin=1"),
        ("gcn", "model.heads=2"),
        ("gcn", "store.kind=disk"),
        ("graphnet", "model.virtual_node=true"),
        ("gcn-link", "task.target=binary"),
        ("tgcn", "model.hops=2"),
        // Keys that wait for another.
        ("complex", "cache.ratio=0.5"),
        ("sage", "sampling.replace=true"),
        // The keys of other data.
        ("complex", "model.feature_dropout=0.1"),
        ("gcn --data people", "train.batch_size=8"),
        ("gcn --data people", "model.readout=max"),
        ("tgcn", "graph.lags=2"),
        ("complex --data data", "data.test_fraction=0.3"),
        ("gconvgru", "graph.stride=10"),
    ];
    for (config, assignment) in cases {
        let (key, _) = assignment.split_once('=').unwrap();
        let message = format!("--set {assignment}: {key} would have no effect");
        scratch.fails(
            &format!("train --config {config} --set {assignment} --out run"),
            2,
            &message,
        );
    }
    scratch.write("mine.toml", "extends = 'gcn.toml'\n[loss]\nn3 = 0\nl3 = 0");
    scratch.fails(
        "train --config mine.toml --out run",
        2,
        "mine.toml:3: loss.n3 would have no effect",
    );
    scratch.fails(
        "train --config mine.toml --out run",
        2,
        "mine.toml:4: loss.l3 would have no effect",
    );
    assert!(!scratch.path("run").exists());
}

#[test]
fn a_key_of_a_preset_or_of_a_run_is_passed_over_where_it_does_not_apply() {
    let scratch = Scratch::new();
    let quick = set("model.kind=distmult model.dim=8 train.steps=1");
    scratch.write("copy.toml", include_str!("../../configs/transe.toml"));
    scratch.train("earlier", "--set model.norm=2");
    for (run, config) in ["transe.toml", "copy.toml", "earlier/config.toml"].iter().enumerate() {
        scratch.succeeds(&format!("train --config {config} --data data --out {run} {quick}"));
        assert!(!scratch.read(&format!("{run}/config.toml")).contains("norm"));
    }
}

#[test]
fn a_partition_takes_only_the_data_keys_that_it_was_made_with() {
    let scratch = Scratch::new();
    write_people(&scratch, "people");
    let keys = set("data.ignore=town data.test_fraction=0.3");
    scratch.succeeds(&format!("data partition people --parts 2 --out parts {keys}"));
    let train = "train --config sage-sampled --data parts --set train.steps=1";
    scratch.succeeds(&format!("{train} {keys}"));
    for key in ["data.label=town", "data.ignore=age", "data.test_fraction=0.4"] {
        scratch.fails(&format!("{train} --set {key}"), 2, "it is for the original data");
        let again = format!("data partition parts --parts 3 --out again --set {key}");
        scratch.fails(&again, 2, "it is for the original data");
    }
}

#[test]
fn a_limit_of_the_user_replaces_those_of_the_preset_and_the_run_names_the_one_that_ended_it() {
    let scratch = Scratch::new();
    let ending = |line: &str, keys: &str| {
        let report = scratch.json(&format!("train {line} {}", set(keys)));
        (report["steps"].as_u64().unwrap(), report["stopped_by"].as_str().unwrap().to_owned())
    };
    // An epoch is one step here, and the preset has 30.
    let preset = "--config complex.toml --data data --set model.dim=4 --set eval.enabled=false";
    assert_eq!(ending(&format!("{preset} --out run"), ""), (30, "train.epochs".into()));
    assert_eq!(ending("--out run --resume", "train.steps=45"), (45, "train.steps".into()));
    assert_eq!(ending(preset, "train.steps=40"), (40, "train.steps".into()));
    assert_eq!(ending(preset, "train.max_minutes=1e-9"), (1, "train.max_minutes".into()));
    let both = format!("{preset} --out both");
    assert_eq!(ending(&both, "train.steps=9 train.epochs=5"), (5, "train.epochs".into()));
    assert_eq!(ending("--out both --resume", "train.epochs=20"), (9, "train.steps".into()));
    let stalled = "train.learning_rate=1e-30 train.steps=500 eval.patience=2";
    assert_eq!(ending("--config small.toml", stalled), (30, "eval.patience".into()));
    let told = scratch.succeeds("train --out run --resume");
    assert!(text(&told.stdout).contains("stopped at the limit train.steps = 45"));
}

#[test]
fn a_printed_preset_has_a_comment_on_each_key_of_its_task_and_trains_as_the_preset_does() {
    let scratch = Scratch::new();
    for (preset, absent) in
        [("complex", "layers"), ("gcn", "loss"), ("gin", "heads"), ("gconvgru", "cache")]
    {
        let printed = text(&scratch.succeeds(&format!("config {preset}")).stdout).to_owned();
        let lines = Vec::from_iter(printed.lines());
        let is_key = |line: &&str| !line.starts_with(['#', '[']) && !line.is_empty();
        assert!(
            lines.windows(2).all(|pair| !is_key(&pair[1]) || pair[0].starts_with("# ")),
            "{printed}"
        );
        let keys = scratch.json(&format!("config {preset}"))["keys"].as_object().unwrap().clone();
        assert!(keys.len() > 20 && !keys.keys().any(|key| key.contains(absent)), "{keys:?}");
        scratch.write("mine.toml", printed);
        let flags = set("model.dim=8 train.epochs=1");
        let [own, printed] = [preset, "mine.toml"].map(|config| {
            scratch.succeeds(&format!("train --config {config} --out {preset}-{config} {flags}"));
            scratch.snapshot(&format!("{preset}-{config}/checkpoints"))
        });
        assert_eq!(own, printed, "{preset}");
    }
}

#[test]
fn a_printed_preset_suits_data_on_which_some_of_its_keys_do_nothing() {
    let scratch = Scratch::new();
    write_people(&scratch, "people");
    scratch.write("mine.toml", scratch.succeeds("config gin").stdout);
    assert!(scratch.read("mine.toml").contains("batch_size = 32"));
    scratch.succeeds("train --config mine.toml --data people --set train.steps=1");
}

#[test]
fn under_json_a_failure_is_an_object_with_its_file_and_line() {
    let scratch = Scratch::new();
    scratch.write("broken.csv", "a,r,b\nb,r,c\nc,r\n");
    scratch.write("bad.toml", "seed = 1\nmodel.dim = 0");
    let failure = |line: &str| {
        let output = scratch.command(&format!("{line} --json")).output().unwrap();
        let error = serde_json::from_slice::<Value>(&output.stdout).unwrap()["error"].take();
        assert!(text(&output.stderr).contains(error["message"].as_str().unwrap()), "{error}");
        let name = error["file"].as_str().and_then(|file| file.rsplit('/').next());
        json!([output.status.code(), name, error["line"]])
    };
    assert_eq!(failure("train --config small.toml --data broken.csv"), json!([2, "broken.csv", 3]));
    assert_eq!(failure("config bad.toml"), json!([2, "bad.toml", 2]));
    assert_eq!(failure("evaluate nowhere"), json!([2, "nowhere", null]));
    assert_eq!(failure("train --no-such-flag"), json!([2, null, null]));
    let diverging = set("model.kind=distmult train.learning_rate=1e30");
    assert_eq!(failure(&format!("train --config small.toml {diverging}")), json!([1, null, null]));
}
