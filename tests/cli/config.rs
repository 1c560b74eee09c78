//! Configs and flags.

use crate::scratch::Scratch;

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
