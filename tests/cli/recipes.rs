//! The keys that follow the winning entry for WikiKG90Mv2 do what they say.

use crate::devices::first_steps_agree;
use crate::scratch::{Scratch, read_npy, set};
use crate::storage::model;
use std::fs::File;

const SMALL: &str = "model.dim=6 train.batch_size=24 loss.negatives=9 loss.answer_negatives=2";

fn wikikg() -> Scratch {
    let scratch = Scratch::new();
    scratch.succeeds("data generate wikikg --entities 100 --out wikikg");
    scratch
}

/// The entities and the relations after one step.
fn after_a_step(scratch: &Scratch, run: &str, keys: &str) -> [Vec<f32>; 2] {
    scratch.train(run, &set(&format!("train.steps=1 eval.enabled=false {keys}")));
    scratch.succeeds(&format!("export {run} --out {run}-export"));
    ["entities", "relations"].map(|name| {
        read_npy(File::open(scratch.path(&format!("{run}-export/{name}.npy"))).unwrap()).1
    })
}

fn largest(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().map(f32::abs).fold(0.0, f32::max)
}

#[test]
fn groups_of_negatives_do_not_depend_on_the_devices() {
    let scratch = wikikg();
    let keys =
        set(&format!("{SMALL} loss.group_size=8 store.dtype=f32 train.epsilon=1e-8 loss.l3=0.01"));
    let flags = format!("--config wikikg90mv2/transh.toml --data wikikg {keys}");
    first_steps_agree(&scratch, "groups", &flags, "cpu", [1, 2, 4]);
}

#[test]
fn each_table_learns_at_its_own_rate_and_epsilon_damps_all() {
    let scratch = Scratch::new();
    let start = after_a_step(&scratch, "start", "train.entity_rate=0 train.relation_rate=0");
    let moves = |run, keys: &str| {
        let tables = after_a_step(&scratch, run, &format!("train.learning_rate=0.1 {keys}"));
        [0, 1].map(|at| largest(tables[at].iter().zip(&start[at]).map(|(new, old)| new - old)))
    };
    // Adagrad's first step moves a value by the rate.
    let [entities, relations] = moves("scaled", "train.entity_rate=2 train.relation_rate=0.5");
    assert!(
        (entities - 0.2).abs() < 1e-4 && (relations - 0.05).abs() < 1e-4,
        "{entities} {relations}"
    );
    assert!(largest(moves("damped", "train.epsilon=1")) < 0.05);
}

#[test]
fn angles_start_within_their_bound() {
    let scratch = Scratch::new();
    let keys = "model.kind=rotate train.relation_rate=0 model.init_angle=0.01";
    let [_, angles] = after_a_step(&scratch, "run", keys);
    assert!((0.009..=0.01).contains(&largest(angles)));
}

#[test]
fn a_run_resumes_with_the_recipe_that_it_began_with() {
    let scratch = wikikg();
    let preset = text_of_preset(&scratch);
    let is_new =
        |line: &&str| ["group_size", "l3_roles", "epsilon"].iter().any(|key| line.starts_with(key));
    assert_eq!(preset.lines().filter(is_new).count(), 3);
    scratch.write(
        "earlier.toml",
        Vec::from_iter(preset.lines().filter(|line| !is_new(line))).join("\n"),
    );
    let train = |config: &str, run: &str, steps: usize| {
        let keys = format!(
            "{SMALL} train.batch_size=300 train.schedule=constant eval.enabled=false train.steps={steps}"
        );
        scratch.succeeds(&format!(
            "train --config {config} --data wikikg --out {run} --resume {}",
            set(&keys)
        ));
        model(&scratch, run)
    };
    train("earlier.toml", "resumed", 1);
    train("wikikg90mv2/transh.toml", "resumed", 2);
    let resumed = train("wikikg90mv2/transh.toml", "resumed", 3);
    assert!(resumed == train("earlier.toml", "unbroken", 3));
    assert!(resumed != train("wikikg90mv2/transh.toml", "new", 3));
}

fn text_of_preset(scratch: &Scratch) -> String {
    String::from_utf8(scratch.succeeds("config wikikg90mv2/transh.toml").stdout).unwrap()
}
