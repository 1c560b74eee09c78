//! A run is never lost.

use crate::scratch::{Scratch, assert_fails, set, text};
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// Everything that has state or depends on the step, with a write every few steps.
pub const BUSY: &str = "model.dropout=0.2 train.optimizer=adam train.learning_rate=0.05 train.schedule=linear \
                    train.steps=400 train.checkpoint_every=7 train.log_every=4 eval.patience=0";

pub fn checkpoints(scratch: &Scratch, run: &str) -> Vec<PathBuf> {
    let entries = scratch.path(run).join("checkpoints").read_dir().into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().unwrap() == "ckpt");
    paths.sort();
    paths
}

pub fn start(scratch: &Scratch, flags: &str) -> Child {
    let mut command =
        scratch.command(&format!("train --config small.toml --out run --resume {flags}"));
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Starts the run, and returns once it has written a new checkpoint.
pub fn start_and_wait(scratch: &Scratch, flags: &str) -> Child {
    let before = checkpoints(scratch, "run").pop();
    let mut child = start(scratch, flags);
    while checkpoints(scratch, "run").pop() <= before && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child
}

/// Waits for a run that was sent a signal, and returns the step that it saved.
#[cfg(unix)]
pub fn assert_saves_and_stops(scratch: &Scratch, job: Child) -> u64 {
    let output = job.wait_with_output().unwrap();
    let newest = checkpoints(scratch, "run").pop().unwrap();
    let step: u64 = newest.file_stem().unwrap().to_str().unwrap()[5..].parse().unwrap();
    assert_fails(
        &output,
        1,
        &format!("stopped by a signal; the checkpoint of step {step} is kept"),
    );
    step
}

pub fn damage(path: &PathBuf) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_run_killed_again_and_again_ends_with_the_bytes_of_an_unbroken_one() {
    let scratch = Scratch::new();
    let flags = set(BUSY);
    let unbroken = scratch.train("unbroken", &flags);
    let mut kills = 0;
    for round in 0..30 {
        // The first rounds strike while the folder is being made, and later ones at any step.
        let mut child =
            if round < 15 { start(&scratch, &flags) } else { start_and_wait(&scratch, &flags) };
        std::thread::sleep(Duration::from_micros(round % 15 * 1700));
        child.kill().unwrap();
        kills += usize::from(!child.wait().unwrap().success());
    }
    assert!(kills > 15);
    let resumed = scratch.train("run", &(flags + " --resume"));
    assert_eq!(scratch.snapshot("run"), scratch.snapshot("unbroken"));
    assert!(
        ["steps", "loss", "valid", "test"].iter().all(|field| resumed[field] == unbroken[field])
    );
}

#[test]
#[cfg(unix)]
fn a_signal_saves_and_stops() {
    let scratch = Scratch::new();
    let flags = set(BUSY) + &set("train.steps=1900 train.checkpoint_every=400");
    scratch.train("unbroken", &flags);
    for signal in ["INT", "TERM", "USR1"] {
        let child = start_and_wait(&scratch, &flags);
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{signal} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        let step = assert_saves_and_stops(&scratch, child);
        let last_line = scratch
            .read("run/metrics.jsonl")
            .lines()
            .last()
            .unwrap()
            .parse::<serde_json::Value>()
            .unwrap();
        assert!(last_line["step"].as_u64().unwrap() <= step, "steps were lost");
    }
    scratch.train("run", &(flags + " --resume"));
    assert_eq!(scratch.snapshot("run"), scratch.snapshot("unbroken"));
}

#[test]
fn only_one_process_trains_a_run() {
    let scratch = Scratch::new();
    let flags = set("train.steps=100000000 eval.patience=0");
    let mut first = start_and_wait(&scratch, &flags);
    let second = start(&scratch, &flags).wait_with_output().unwrap();
    first.kill().unwrap();
    first.wait().unwrap();
    assert_fails(&second, 2, "another process is training this run");
}

#[test]
fn a_higher_limit_continues_and_a_finished_run_only_reports() {
    let scratch = Scratch::new();
    let unbroken = scratch.train("unbroken", &set("train.steps=60"));
    scratch.train("run", "");
    assert_eq!(
        scratch.json("train --out run --resume --set train.steps=60")["loss"],
        unbroken["loss"]
    );
    let finished = scratch.snapshot("run");
    assert_eq!(scratch.json("train --out run --resume")["test"], unbroken["test"]);
    assert_eq!(scratch.snapshot("run"), finished);
}

#[test]
fn a_different_run_is_refused_and_nothing_changes() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    let before = scratch.snapshot("run");
    let train = "train --config small.toml --out run";
    scratch.fails(train, 2, "already holds a run");
    scratch.fails(
        &format!("{train} --resume --set model.dim=8"),
        2,
        "model.dim was 16 and is now 8",
    );
    scratch.fails(&format!("{train} --resume --set train.steps=10"), 2, "may only rise");
    scratch.write("data/test.txt", scratch.read("data/test.txt").replacen("mate", "next", 1));
    scratch.fails(
        &format!("{train} --resume"),
        2,
        "the data has changed: the test triple (e0, mate, e2) is now",
    );
    assert_eq!(scratch.snapshot("run"), before);

    scratch.write("notes/config.toml", "mine");
    scratch.fails("train --config small.toml --out notes", 2, "config.toml would be overwritten");
    assert_eq!(scratch.snapshot("notes").len(), 1);
}

#[test]
fn runs_without_a_folder_get_their_own() {
    let scratch = Scratch::new();
    let folders = ["", "", "--resume"]
        .map(|flag| scratch.json(&format!("train --config small.toml {flag}"))["run"].clone());
    let name = |folder: serde_json::Value| PathBuf::from(folder.as_str().unwrap());
    assert_eq!(
        folders.map(name),
        ["data-small", "data-small-2", "data-small-2"]
            .map(|name| PathBuf::from("checkpoints").join(name))
    );
}

#[test]
fn a_damaged_checkpoint_is_named_and_an_earlier_one_mends_the_run() {
    let scratch = Scratch::new();
    let flags = set("train.checkpoint_every=10");
    scratch.train("run", &flags);
    let whole = scratch.snapshot("run");
    let newest = checkpoints(&scratch, "run").pop().unwrap();
    damage(&newest);
    for command in
        ["evaluate run", "export run --out export", "predict run --head e0 --relation mate"]
    {
        scratch.fails(command, 2, "step-000000030.ckpt: the file is damaged");
    }
    let output = scratch.succeeds("train --out run --resume");
    assert!(text(&output.stderr).contains("the run goes on from step 20"));
    fs::remove_file(newest.with_added_extension("damaged")).unwrap();
    assert_eq!(scratch.snapshot("run"), whole);

    checkpoints(&scratch, "run").iter().for_each(damage);
    let damaged = scratch.snapshot("run");
    scratch.fails("train --out run --resume", 2, "no earlier checkpoint is whole");
    assert_eq!(scratch.snapshot("run"), damaged);
}

#[test]
fn a_damaged_best_model_is_an_error_until_it_is_deleted() {
    let scratch = Scratch::new();
    let report = scratch.train("run", &set("train.steps=100000 eval.patience=2"));
    let best = scratch
        .path(&format!("run/checkpoints/step-{:09}.ckpt", report["best_step"].as_u64().unwrap()));
    damage(&best);
    scratch.fails("train --out run --resume", 2, "it holds the best model so far");
    fs::remove_file(best).unwrap();
    assert!(
        scratch.json("train --out run --resume")["best_step"].as_u64() >= report["steps"].as_u64()
    );
}

#[test]
fn edited_labels_and_newer_formats_are_refused() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    scratch.write("run/entities.txt", scratch.read("run/entities.txt").replace("e1\n", "x1\n"));
    scratch.fails("evaluate run", 2, "entities.txt: the file is damaged or was edited");
    scratch.write("run/run.json", r#"{"format": 3}"#);
    scratch.fails("evaluate run", 2, "this has format 3");
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_leaves_the_run_whole() {
    let scratch = Scratch::new();
    let before = scratch.train("run", "");
    let saved = scratch.snapshot("run/checkpoints");
    // A limit on file sizes stands in for a full disk: the log fits, and a checkpoint does not.
    let script =
        "ulimit -f 7; exec \"$0\" train --backend cpu --out run --resume --set train.steps=60";
    let mut limited = Command::new("sh");
    limited.args(["-c", script, env!("CARGO_BIN_EXE_graphburn")]).current_dir(scratch.path(""));
    assert_fails(&limited.output().unwrap(), 1, "the checkpoint of step 30 is kept");
    assert_eq!(scratch.snapshot("run/checkpoints"), saved);
    assert_eq!(scratch.metrics("run"), before["test"]);
    assert_eq!(scratch.json("train --out run --resume")["steps"], 60);
}

#[test]
fn a_loss_that_turns_nan_keeps_the_last_good_checkpoint() {
    let scratch = Scratch::new();
    let flags = set("model.kind=distmult train.learning_rate=1e30 train.checkpoint_every=1");
    let message = "the loss turned NaN or infinite at step 2; the checkpoint of step 1 is kept";
    scratch.fails(&format!("train --config small.toml --out run {flags}"), 1, message);
    scratch.succeeds("export run --out export");
    // Its weights are finite, but their products are not.
    scratch.fails("evaluate run", 1, "a score is NaN or infinite");
    scratch.fails("predict run --head e0 --relation mate", 1, "a score is NaN or infinite");
}
