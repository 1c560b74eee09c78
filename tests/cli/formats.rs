//! A run folder of each released format opens, and goes on as it would have. Never regenerate one.

use crate::scratch::{Scratch, number};
use std::path::Path;

pub fn copy(from: &Path, scratch: &Scratch, to: &str) {
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let to = format!("{to}/{}", entry.file_name().display());
        match entry.path().is_dir() {
            true => copy(&entry.path(), scratch, &to),
            false => scratch.write(&to, std::fs::read(entry.path()).unwrap()),
        }
    }
}

/// A scratch folder with a fixture in `old`.
fn with(fixture: &str) -> Scratch {
    let scratch = Scratch::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    copy(&root.join("tests/fixtures").join(fixture), &scratch, "old");
    scratch
}

/// Asserts the value of a run's metric, and its loss after a third epoch.
fn assert_goes_on(scratch: &Scratch, run: &str, metric: &str, value: f64, loss: f64) {
    let report = scratch.json(&format!("evaluate old/{run}"));
    assert!((number(&report[metric]) - value).abs() < 1e-4, "{run}: {report}");
    let resumed = scratch.json(&format!("train --out old/{run} --resume --set train.epochs=3"));
    assert!((number(&resumed["loss"]) - loss).abs() < 1e-4, "{run}: {resumed}");
}

/// ComplEx on a generated clock face, with one file of triples split by the seed.
#[test]
fn format_1() {
    let scratch = with("format-1");
    assert!((number(&scratch.json("evaluate old/run")["mrr"]) - 0.775_680).abs() < 1e-6);
    let resumed = scratch.json("train --out old/run --resume --set train.epochs=22");
    assert!((number(&resumed["loss"]) - 0.270_105).abs() < 1e-4, "{resumed}");
    assert!(
        scratch
            .read("old/run/run.json")
            .starts_with(r#"{"format":2,"data":[{"name":"clock.tsv"}]"#)
    );
}

/// The same with features, and with some of its rows in a file, in `f16`.
#[test]
fn format_1_on_disk() {
    let scratch = with("format-1-filed");
    assert!((number(&scratch.json("evaluate old/run")["mrr"]) - 0.228_682).abs() < 1e-6);
    let resumed = scratch.json("train --out old/run --resume --set train.steps=6");
    assert!((number(&resumed["loss"]) - 3.131_126).abs() < 1e-3, "{resumed}");
}

/// Each task of a network on generated tables, with `sampled` on a partition.
#[test]
fn format_1_of_networks() {
    let scratch = with("format-1-networks");
    for (run, metric, value, loss) in [
        ("nodes", "average_precision", 0.638_889, 0.740_076),
        ("links", "average_precision", 0.732_143, 0.714_474),
        ("graphs", "rmse", 10.558_315, 1.140_889),
        ("sampled", "roc_auc", 1.0, 1.739_834),
        ("events", "average_precision", 0.386_213, 0.692_189),
        ("signals", "mse", 4.588_191, 1.961_526),
    ] {
        assert_goes_on(&scratch, run, metric, value, loss);
    }
}

/// Generated tables that a new run would read otherwise: by their kinds, weights, false rows, gaps and units.
#[test]
fn format_1_reads_its_tables_as_it_did() {
    let scratch = with("format-1-readings");
    for (run, metric, value, loss) in [
        ("ratings", "roc_auc", 0.588_235, 0.688_288),
        ("facts", "mrr", 0.129_566, 3.164_316),
        ("regions", "accuracy", 0.333_333, 1.149_02),
        ("calls", "roc_auc", 0.191_111, 0.711_381),
        ("levels", "mse", 3.968_403, 2.037_847),
    ] {
        assert_goes_on(&scratch, run, metric, value, loss);
    }
}

/// Each task again, on the data of format 1. The run on triples has ancestors, and its file is gone.
/// The sampled one is on a partition with kinds and weights. Three are on a generated shop, with a rare class.
/// The path network is on generated families, whose file is gone.
#[test]
fn format_2() {
    let scratch = with("format-1-networks");
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-2"), &scratch, "old");
    for (run, metric, value, probability, loss) in [
        ("triples-2", "mrr", 0.244_048, None, 3.052_605),
        ("nodes-2", "average_precision", 0.638_889, Some(0.580_725), 0.738_716),
        ("links-2", "average_precision", 0.732_143, Some(0.765_908), 0.714_474),
        ("graphs-2", "rmse", 7.029_532, None, 1.000_031),
        ("sampled-2", "average_precision", 0.664_444, Some(0.702_395), 1.717_582),
        ("events-2", "average_precision", 0.394_643, Some(0.599_074), 0.721_457),
        ("signals-2", "mse", 4.588_191, None, 1.961_526),
        ("table-2", "precision", 0.2, Some(0.800_069), 0.500_316),
        ("kinds-2", "roc_auc", 0.5625, Some(0.805_813), 0.490_549),
        ("items-2", "ndcg@10", 0.701_161, None, 1.597_243),
        ("paths-2", "mrr", 0.250_411, None, 2.866_142),
    ] {
        if let Some(probability) = probability {
            let first = &scratch.json(&format!("predict old/{run}"))["predictions"][0];
            assert!((number(&first["probability"]) - probability).abs() < 1e-4, "{run}: {first}");
        }
        assert_goes_on(&scratch, run, metric, value, loss);
    }
}

/// Random weights, whose file is gone, on those families. Many of its scores tie but for rounding, so its ranks are not held.
#[test]
fn format_2_of_ultra() {
    let scratch = with("format-2/ultra-2");
    let answer = scratch.json("predict old --head child1 --relation knows --tail old2");
    assert!((number(&answer["predictions"][0]["score"]) - 0.7695).abs() < 1e-3, "{answer}");
    let resumed = scratch.json("train --out old --resume --set train.epochs=3");
    assert!((number(&resumed["loss"]) - 3.107_105).abs() < 1e-4, "{resumed}");
}

/// A search on generated frames, which the run holds and takes along. It was killed in its third trial.
#[test]
fn format_1_of_a_search() {
    let scratch = with("format-2/tuned-2");
    let report = scratch.json(
        "tune --config old/search.toml --data old/data-frames --minutes 99 --out old --resume",
    );
    let statuses =
        report["trials"].as_array().unwrap().iter().map(|trial| trial["status"].as_str().unwrap());
    assert_eq!(Vec::from_iter(statuses), ["finished", "finished", "lost"]);
    assert!((number(&report["test"]["roc_auc"]) - 0.718_75).abs() < 1e-4, "{report}");
    std::fs::rename(scratch.path("old"), scratch.path("moved")).unwrap();
    assert_eq!(scratch.metrics("moved"), report["test"]);
}
