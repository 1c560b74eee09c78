//! Where a table lives changes nothing that it learns, and a run on disk is never lost either.

use crate::runs::{BUSY, checkpoints, damage, start, start_and_wait};
use crate::scratch::{Scratch, assert_fails, number, set, text};
use crate::training::RECIPES;
use std::fs;
use std::process::Command;
use std::time::Duration;

const ROWS: &str = "run/checkpoints/entities.rows";
/// So that a run leaves most rows untouched.
const SPARSE: &str = "train.batch_size=4 loss.negatives=4 eval.enabled=false";

/// The bytes of the run's model.
pub fn model(scratch: &Scratch, run: &str) -> Vec<u8> {
    scratch.succeeds(&format!("export {run} --out {run}-export"));
    fs::read(scratch.path(&format!("{run}-export/model.safetensors"))).unwrap()
}

#[test]
fn device_host_and_disk_give_the_same_bytes() {
    let scratch = Scratch::new();
    let others = [&format!("{SPARSE} train.steps=2"), "store.dtype=f16 train.optimizer=adam"];
    for (index, keys) in RECIPES.into_iter().chain(others).enumerate() {
        let [device, host, disk] = ["device", "host", "disk"].map(|kind| {
            let run = format!("{kind}-{index}");
            let flags =
                format!("{keys} store.kind={kind} store.keep_best=true train.checkpoint_every=4");
            scratch.train(&run, &set(&flags));
            (model(&scratch, &run), scratch.read(&format!("{run}/metrics.jsonl")))
        });
        assert!(device == host && host == disk, "{keys}");
    }
}

#[test]
fn a_run_moves_between_homes_and_leaves_no_file_behind() {
    for keys in [SPARSE, "store.dtype=f16 eval.enabled=false"] {
        let scratch = Scratch::new();
        let keys = set(&format!("{keys} train.checkpoint_every=1"));
        for (steps, kind) in (1..).zip(["disk", "auto", "host", "disk", "device", "host", "host"]) {
            scratch.train(
                "run",
                &format!("{keys} --resume --set store.kind={kind} --set train.steps={steps}"),
            );
            assert_eq!(scratch.path(ROWS).exists(), steps < 6, "step {steps}");
        }
        scratch.train("unbroken", &format!("{keys} --set train.steps=7"));
        assert!(model(&scratch, "run") == model(&scratch, "unbroken"));
    }
}

#[test]
fn a_run_on_disk_survives_being_killed_again_and_again() {
    let scratch = Scratch::new();
    let flags = set(&format!("{BUSY} store.kind=disk store.dtype=f16 store.keep_best=true"));
    scratch.train("unbroken", &flags);
    let mut kills = 0;
    for round in 0..30 {
        let mut child =
            if round < 10 { start(&scratch, &flags) } else { start_and_wait(&scratch, &flags) };
        std::thread::sleep(Duration::from_micros(round % 10 * 2300));
        child.kill().unwrap();
        kills += usize::from(!child.wait().unwrap().success());
    }
    assert!(kills > 15);
    scratch.train("run", &(flags + " --resume"));
    assert!(model(&scratch, "run") == model(&scratch, "unbroken"));
    assert_eq!(scratch.read("run/metrics.jsonl"), scratch.read("unbroken/metrics.jsonl"));
    // 400 steps have written each row 400 times, into at most five slots.
    assert!(fs::metadata(scratch.path(ROWS)).unwrap().len() < 60 * 100 * 5 * 3 / 2);
}

#[test]
fn the_checkpoint_before_the_newest_is_whole_too() {
    let scratch = Scratch::new();
    let flags = set("store.kind=disk train.checkpoint_every=5");
    scratch.train("run", &flags);
    let whole = model(&scratch, "run");
    damage(&checkpoints(&scratch, "run").pop().unwrap());
    assert!(
        text(&scratch.succeeds("train --out run --resume").stderr).contains("goes on from step 25")
    );
    assert!(model(&scratch, "run") == whole);

    let rows = fs::read(scratch.path(ROWS)).unwrap();
    scratch.write(ROWS, [&rows[..16], &vec![0; rows.len()]].concat());
    scratch.fails("evaluate run", 2, "entities.rows: the file is damaged at row");
    scratch.fails(
        "train --out run --resume --set train.steps=31",
        2,
        "no earlier checkpoint is whole",
    );
}

#[test]
fn a_model_that_is_being_read_outlasts_further_training() {
    let scratch = Scratch::new();
    let flags = set("store.kind=disk store.keep_best=false train.checkpoint_every=5");
    scratch.train("run", &flags);
    let before = model(&scratch, "run");
    let held = checkpoints(&scratch, "run").pop().unwrap();
    let reader = fs::File::open(&held).unwrap();
    reader.lock_shared().unwrap();
    scratch.train("run", &(flags + " --resume --set train.steps=80"));
    checkpoints(&scratch, "run")
        .iter()
        .filter(|path| **path != held)
        .for_each(|path| fs::remove_file(path).unwrap());
    assert!(model(&scratch, "run") == before);
}

#[test]
fn on_disk_the_best_model_is_kept_unless_it_is_given_up() {
    let scratch = Scratch::new();
    let gap = |out, keys| {
        let report = scratch.train(
            out,
            &set(&format!("store.kind=disk train.steps=100000 eval.patience=3 {keys}")),
        );
        assert_eq!(scratch.metrics(&format!("{out} --split valid")), report["valid"]);
        number(&report["steps"]) - number(&report["best_step"])
    };
    assert_eq!([gap("last", "store.keep_best=false"), gap("best", "")], [0.0, 30.0]);
}

#[test]
fn a_large_table_costs_only_the_rows_that_its_steps_can_touch() {
    let scratch = Scratch::new();
    scratch.sparse_wikikg("large", 200_000_000, 1000);
    // The whole table would take 39 TB.
    let train =
        "train --config wikikg90mv2/transe.toml --data large --out run --set store.dtype=f32"
            .to_owned()
            + &set(&format!("{SPARSE} loss.answer_negatives=0 model.dim=16384"));
    scratch.fails(&train, 2, "can touch 60000000 of 200000000 rows, so on disk it needs");
    assert!(!scratch.path("run").exists());
    let output = scratch.succeeds(&(train + " --set train.steps=2"));
    assert!(text(&output.stderr).contains("store: disk"));
    assert!(fs::metadata(scratch.path(ROWS)).unwrap().len() < 2 * 24 * 3 * 4 * 16384);
}

#[test]
#[cfg(unix)]
fn a_full_disk_leaves_the_rows_whole() {
    let scratch = Scratch::new();
    let before = scratch.train("run", &set("store.kind=disk store.keep_best=false model.dim=512"));
    let script =
        "ulimit -f 500; exec \"$0\" train --backend cpu --out run --resume --set train.steps=60";
    let mut limited = Command::new("sh");
    limited.args(["-c", script, env!("CARGO_BIN_EXE_graphburn")]).current_dir(scratch.path(""));
    assert_fails(&limited.output().unwrap(), 1, "entities.rows: File too large");
    assert_eq!(scratch.metrics("run"), before["test"]);
    assert_eq!(scratch.json("train --out run --resume")["steps"], 60);
}

#[test]
fn a_value_too_large_for_f16_is_an_error() {
    let flags = set("store.dtype=f16 train.learning_rate=1e6");
    Scratch::new().fails(&format!("train --config small.toml {flags}"), 1, "too large for f16");
}
