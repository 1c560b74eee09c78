//! Several devices compute what one does.

use crate::graph_files::{write_chains, write_people};
use crate::hetero::write_shop;
use crate::networks::rows;
use crate::ogb::FIXTURES;
use crate::runs::start_and_wait;
use crate::scratch::{Scratch, assert_fails, number, set, text};
use crate::ultra::random_weights;
use serde_json::Value;
use std::process::Command;

/// The name and the width of each table of a checkpoint, and its rows, each of which ends in the optimiser's state.
pub fn tables(scratch: &Scratch, run: &str, step: u64) -> Vec<(String, usize, Vec<Vec<f32>>)> {
    let bytes =
        std::fs::read(scratch.path(&format!("{run}/checkpoints/step-{step:09}.ckpt"))).unwrap();
    let end = 16 + u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize;
    let header: Value = serde_json::from_slice(&bytes[16..end]).unwrap();
    let mut values = bytes[end..].as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    let table = |table: &Value| {
        let [rows, width, state] =
            ["rows", "width", "state"].map(|field| number(&table[field]) as usize);
        let rows = (0..rows).map(|_| values.by_ref().take(width + state).collect());
        (table["name"].as_str().unwrap().into(), width, rows.collect())
    };
    header["tables"].as_array().unwrap().iter().map(table).collect()
}

/// The optimiser's state after one step of Adam: a tenth of the gradient, for each table in turn.
fn gradient(scratch: &Scratch, run: &str) -> Vec<f32> {
    let moments = |(_, width, rows): (_, usize, Vec<Vec<f32>>)| {
        rows.into_iter().flat_map(move |row| row.into_iter().skip(width).take(width))
    };
    tables(scratch, run, 1).into_iter().flat_map(moments).collect()
}

/// `launch` is a backend, or `mpi` for processes on the CPU.
pub fn first_steps_agree(
    scratch: &Scratch,
    name: &str,
    flags: &str,
    launch: &str,
    counts: [usize; 3],
) {
    runs_agree(scratch, name, counts, |devices, line| match launch {
        "mpi" => scratch.mpirun(devices, &format!("{line} {flags}")),
        _ => scratch.command(&format!("{line} {flags} --backend {launch} --devices {devices}")),
    });
}

/// Compares the first gradient and two losses of each variant, whose `command` completes a line.
pub fn runs_agree<T, const N: usize>(
    scratch: &Scratch,
    name: &str,
    variants: [T; N],
    command: impl Fn(T, &str) -> Command,
) {
    let keys = set(
        "train.optimizer=adam train.steps=2 train.checkpoint_every=1 train.log_every=1 eval.enabled=false",
    );
    let mut runs = variants.into_iter().enumerate().map(|(index, variant)| {
        let run = format!("{name}-{index}");
        let mut command = command(variant, &format!("train {keys} --out {run}"));
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {}", text(&output.stderr));
        let log = scratch.read(&format!("{run}/metrics.jsonl"));
        let losses =
            Vec::from_iter(log.lines().map(|line| number(&line.parse::<Value>().unwrap()["loss"])));
        (losses, gradient(scratch, &run))
    });
    let length = |values: &mut dyn Iterator<Item = f32>| {
        values.map(|value| value * value).sum::<f32>().sqrt()
    };
    let one = runs.next().unwrap();
    for (losses, gradient) in runs {
        let errors = [0, 1].map(|step| (losses[step] / one.0[step] - 1.0).abs());
        let apart = length(&mut gradient.iter().zip(&one.1).map(|(a, b)| a - b))
            / length(&mut one.1.iter().copied());
        assert!(
            errors[0] < 1e-4 && errors[1] < 1e-3 && apart < 1e-4,
            "{name}: {errors:?}, {apart}"
        );
    }
}

pub fn steps_agree(launch: &str) {
    let scratch = Scratch::new();
    write_chains(&scratch, "chains", 40);
    write_people(&scratch, "people");
    write_shop(&scratch, "shop", 60);
    scratch.succeeds("data generate wikikg --entities 200 --out wikikg");
    let labels = r#"--set 'data.label=["long","odd"]'"#;
    let cases = [
        format!("gin --data chains {labels} --set model.virtual_node=true"),
        "graphnet --data chains --set data.label=length --set batching.mode=power-of-two".into(),
        // A device has no graph.
        format!("gin --data chains {labels} --set batching.graphs=2"),
        "gat --data people --set model.batch_norm=true --set model.attention_dropout=0".into(),
        "gcn-link --data people".into(),
        "hetero --data shop".into(),
        "hetero --data shop --set data.features=none".into(),
        "recommend".into(),
        "recommend --set loss.kind=bpr --set loss.l2=0.1".into(),
"recommend --set model.layers=0".into(),
        format!("paths --data data {}", set("model.layers=2 model.query_dim=3 loss.negatives=9 train.batch_size=5")),
        format!("ultra --data data {} --set train.batch_size=2", random_weights()),
        "small.toml --set train.learning_rate=0.01".into(),
        // A device has no query.
        "small.toml --set train.learning_rate=0.01 --set train.batch_size=2".into(),
        "unsampled.toml --set train.learning_rate=0.01 --set model.kind=complex --set loss.kind=one-vs-all".into(),
        "small.toml --set train.learning_rate=0.01 --set model.kind=complex --set loss.relation_prediction=1".into(),
        "small.toml --set train.learning_rate=0.01 --data wikikg --set loss.l3=0.01 --set loss.n3=0.1".into(),
    ];

    for (index, case) in cases.iter().enumerate() {
        let dropout = if ["recommend", "paths", "ultra"].iter().any(|name| case.starts_with(name)) {
            ""
        } else {
            "model.dropout=0 model.feature_dropout=0"
        };
        let plain = set(&format!("model.dim=16 {dropout}"));
        first_steps_agree(
            &scratch,
            &index.to_string(),
            &format!("--config {case} {plain}"),
            launch,
            [1, 2, 3],
        );
    }
}

#[test]
fn cpu() {
    steps_agree("cpu");
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn wgpu() {
    steps_agree("wgpu");
}

#[test]
fn ranks_and_best_answers_are_merged_exactly() {
    let scratch = Scratch::new();
    scratch.succeeds("data generate wikikg --entities 200 --out wikikg");
    for (index, data) in ["data", "wikikg", &format!("'{FIXTURES}/biokg'")].into_iter().enumerate()
    {
        let run = format!("run{index}");
        let report = scratch.train(&run, &format!("--data {data} --devices 3"));
        assert_eq!(scratch.metrics(&format!("{run} --split valid")), report["valid"]);
        for command in [
            format!("evaluate {run}"),
            format!("predict {run} --split valid"),
            format!("ensemble {run} {run}"),
        ] {
            assert_eq!(scratch.json(&format!("{command} --devices 2")), scratch.json(&command));
        }
    }
    assert_eq!(
        rows(
            &scratch.json(
                "predict run0 --head e0 --relation next --top 99 --include-known --devices 7"
            )
        )
        .len(),
        60
    );
}

#[test]
fn a_run_moves_between_numbers_of_devices_and_between_homes() {
    let scratch = Scratch::new();
    let keys = set("model.kind=distmult train.batch_size=8 loss.negatives=4");
    let unbroken =
        number(&scratch.train("unbroken", &format!("{keys} --set train.steps=12"))["loss"]);
    let legs = [(3, "host"), (2, "disk"), (1, "disk"), (4, "host"), (2, "device"), (3, "disk")];
    let [.., last] = [0, 1, 2, 3, 4, 5].map(|leg| {
        let (devices, kind) = legs[leg];
        scratch.train(
            "run",
            &format!(
                "{keys} --resume --devices {devices} --set store.kind={kind} --set train.steps={}",
                2 * leg + 2
            ),
        )
    });
    assert!((number(&last["loss"]) / unbroken - 1.0).abs() < 1e-4, "{last} and {unbroken}");
}

#[test]
fn a_failure_stops_all_workers_with_its_cause() {
    let scratch = Scratch::new();
    let diverging = set("model.kind=distmult train.learning_rate=1e30");
    scratch.fails(&format!("train --config small.toml --devices 3 {diverging}"), 1, "NaN");
    // Only the lead writes, and so only it finds a folder in the place of its file.
    scratch.train("run", "--set train.steps=1");
    scratch.write("run/checkpoints/step-000000002.ckpt.partial/x", "");
    scratch.fails("train --out run --resume --devices 3 --set train.steps=2", 1, "cannot write");
    // One thread for all is no deadlock.
    let mut alone = scratch.command("train --config gin --devices 3 --set train.steps=2");
    assert!(alone.env("RAYON_NUM_THREADS", "1").output().unwrap().status.success());
}

#[test]
#[cfg(unix)]
fn a_signal_lets_all_workers_save_together() {
    let scratch = Scratch::new();
    let flags = set("train.steps=300 train.checkpoint_every=90 eval.patience=0") + " --devices 3";
    scratch.train("unbroken", &flags);
    let child = start_and_wait(&scratch, &flags);
    assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());
    assert_fails(
        &child.wait_with_output().unwrap(),
        1,
        "stopped by a signal; the checkpoint of step",
    );
    scratch.train("run", &(flags + " --resume"));
    assert_eq!(scratch.snapshot("run"), scratch.snapshot("unbroken"));
}
