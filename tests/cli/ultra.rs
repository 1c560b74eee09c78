//! ULTRA's runs, with small random weights. `real_data` has the published ones.

use crate::devices::tables;
use crate::networks::rows;
use crate::paths::{assert_paths_lead, write_families};
use crate::scratch::{Scratch, set, text};

const WEIGHTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/ultra/random.pth");

pub fn random_weights() -> String {
    format!("--set 'model.weights={WEIGHTS}' {}", set("model.dim=16 model.layers=2"))
}

#[test]
fn it_trains_nothing_keeps_its_weights_and_answers_on_other_relations() {
    let scratch = Scratch::new();
    scratch.write("weights.pth", std::fs::read(WEIGHTS).unwrap());
    let train = format!(
        "train --config ultra --data data {}",
        set("model.dim=16 model.layers=2 model.weights=weights.pth")
    );
    let output = scratch.succeeds(&format!("{train} --out run"));
    assert!(
        text(&output.stdout).contains("0 steps")
            && text(&output.stdout).contains("trained nothing")
    );
    let tuned = scratch.json(&format!("{train} --out tuned --set train.steps=3"));
    assert_eq!(tuned["steps"], 3);
    let untuned = tables(&scratch, "run", 0);
    std::fs::remove_file(scratch.path("weights.pth")).unwrap();

    let [facts, _] = write_families(&scratch, "g", 0..20);
    let answer =
        scratch.json("predict run --data g --head child1 --relation knows --top 99 --explain");
    assert_paths_lead(&answer, "head", &facts);
    let reached =
        rows(&answer).iter().filter(|row| !row["paths"].as_array().unwrap().is_empty()).count();
    assert!(0 < reached && reached < rows(&answer).len());

    assert_eq!(scratch.json("train --out run --resume")["steps"], 0);
    assert_eq!(scratch.json("train --out run --resume --set train.steps=3")["test"], tuned["test"]);
    assert!(
        tables(&scratch, "run", 3) == tables(&scratch, "tuned", 3)
            && tables(&scratch, "run", 3) != untuned
    );
}

#[test]
fn weights_that_do_not_suit_are_refused_before_a_run_is_made() {
    let scratch = Scratch::new();
    let whole = std::fs::read(WEIGHTS).unwrap();
    scratch.write("cut.pth", &whole[..whole.len() / 2]);
    for (keys, message) in [
        ("model.dim=32", "model.dim needs"),
        ("model.dim=20", "multiple of 16"),
        ("model.layers=1", "more layers than model.layers"),
        ("model.layers=3", "there is no such entry"),
        ("model.weights=cut.pth", "cut.pth: cannot read the file"),
        ("model.weights=small.toml", "torch.save did not write it"),
        ("model.weights=ultra_9g", "ultra_3g, ultra_4g, ultra_50g"),
        ("model.max_edges=9", "model.max_edges"),
    ] {
        scratch.fails(
            &format!(
                "train --config ultra --data data --out run {} {}",
                random_weights(),
                set(keys)
            ),
            2,
            message,
        );
        assert!(!scratch.path("run").exists());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn fine_tuning_that_memory_cannot_hold_is_refused_where_answering_is_not() {
    let scratch = Scratch::new();
    scratch.succeeds("data generate sample --entities 20000 --out large");
    let train = format!(
        "train --config ultra --data large {} {}",
        random_weights(),
        set("train.batch_size=200000 eval.enabled=false")
    );
    scratch.fails(&format!("{train} --set train.steps=1"), 2, "for a step");
    scratch.succeeds(&train);
}
