//! Events, signals, and the networks that follow them through time.

use crate::devices::{first_steps_agree, runs_agree};
use crate::networks::rows;
use crate::scratch::{Scratch, number, set};

/// Gauges in a row, each of which gets the level of the one before it a day later, in a unit of its own.
fn write_gauges(scratch: &Scratch, folder: &str, level: impl Fn(usize) -> usize) {
    let row = |day: usize| {
        format!(
            "{},{},{},{}\n",
            jiff::civil::date(2024, 1, 1) + jiff::Span::new().days(day as i64),
            level(day + 2),
            10 * level(day + 1),
            100 + level(day)
        )
    };
    scratch.write(
        &format!("{folder}/signals.csv"),
        "date,spring,mill,port\n".to_owned() + &String::from_iter((0..100).rev().map(row)),
    );
    scratch.write(&format!("{folder}/edges.csv"), "from,to,weight\nspring,mill,2\nmill,port,1\n");
}

fn level(day: usize) -> usize {
    day * day * day % 31
}

/// Signals whose edges and weights change with each period.
fn write_moving(scratch: &Scratch) {
    let period = |t: usize| {
        format!(
            r#""{t}": {{"y": {:?}, "edges": {:?}, "weights": {:?}}}"#,
            [0, 1, 2, 3].map(|node| level(t + node)),
            [[0, 1], [1, t % 4], [t % 3, 0], [3, 2]],
            [1, 2, t % 5, t / 7]
        )
    };
    scratch.write("moving.json", format!("{{{}}}", Vec::from_iter((0..30).map(period)).join(",")));
}

const CASES: [&str; 4] = [
    "--config tgcn --set graph.window=900",
    "--config tgcn --data events --set model.kind=gconvgru --set model.hops=2 --set graph.window=2h --set graph.stride=25m",
    "--config gconvgru --data moving.json",
    "--config tgcn --data moving.json",
];

fn stores_agree(backend: &str) {
    let scratch = Scratch::new();
    write_moving(&scratch);
    scratch.succeeds("data generate events --nodes 40 --out events");
    for (index, case) in CASES.iter().enumerate() {
        let flags = [("cpu", "rebuild"), (backend, "gpma")].map(|(backend, store)| {
            format!("{case} --backend {backend} --set graph.store={store}")
        });
        runs_agree(&scratch, &format!("stores{index}"), flags, |flags, line| {
            scratch.command(&format!("{line} {flags}"))
        });
    }
}

#[test]
fn the_gpma_gives_the_loss_and_gradient_of_a_rebuild() {
    stores_agree("cpu");
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn wgpu() {
    stores_agree("wgpu");
}

pub fn workers_agree(scratch: &Scratch, launch: &str) {
    write_moving(scratch);
    for index in [0, 2] {
        first_steps_agree(scratch, &format!("temporal{index}"), CASES[index], launch, [1, 2, 3]);
    }
}

#[test]
fn several_workers_take_the_steps_of_one() {
    workers_agree(&Scratch::new(), "cpu");
}

#[test]
fn both_presets_beat_the_baselines_on_their_samples() {
    let scratch = Scratch::new();
    for (preset, metric, baseline, range) in
        [("tgcn", "average_precision", "memory", 1.2..2.0), ("gconvgru", "mse", "linear", 0.0..0.7)]
    {
        let report =
            scratch.json(&format!("train --config {preset} --out {preset} --set train.epochs=8"));
        let ratio = number(&report["test"][metric])
            / number(&report["test"]["baselines"][baseline][metric]);
        assert!(range.contains(&ratio), "{report}");
        assert_eq!(scratch.metrics(preset), report["test"]);
        scratch.succeeds(&format!("export {preset} --out {preset}-export"));
    }
}

#[test]
fn the_state_resumes_in_the_middle_of_an_epoch() {
    let scratch = Scratch::new();
    let train = |run: &str, steps| {
        scratch.json(&format!(
            "train --config tgcn --out {run} --resume {}",
            set(&format!(
                "graph.window=900 model.dropout=0.1 eval.enabled=false train.steps={steps}"
            ))
        ))
    };
    train("run", 3);
    assert_eq!(train("run", 9)["loss"], train("unbroken", 9)["loss"]);
    scratch.fails(
        "train --out run --resume --set data.directed=true",
        2,
        "data.directed was unset",
    );
}

#[test]
fn nothing_from_the_future_reaches_training_or_validation() {
    let scratch = Scratch::new();
    write_gauges(&scratch, "calm", level);
    write_gauges(&scratch, "flood", |day| level(day) * if day < 90 { 1 } else { 50 });
    // The last events have other nodes, which are new.
    for (name, late) in [("known", 0), ("new", 100)] {
        let event =
            |at: usize| format!("{} {} {at}\n", at % 9 + late * usize::from(at >= 280), level(at));
        scratch.write(name, String::from_iter((0..300).map(event)));
    }
    for (keys, data) in
        [("gconvgru", ["calm", "flood"]), ("tgcn --set graph.snapshots=30", ["known", "new"])]
    {
        let [a, b] = data.map(|data| {
            scratch.json(&format!("train --config {keys} --data {data} --set train.epochs=1"))
        });
        assert!(
            (number(&a["loss"]) - number(&b["loss"])).abs() < 1e-6 && a["test"] != b["test"],
            "{a} and {b}"
        );
        assert!(keys != "gconvgru" || a["valid"] == b["valid"]);
    }
}

#[test]
fn forecasts_are_in_the_users_units_and_names() {
    let scratch = Scratch::new();
    write_gauges(&scratch, "gauges", level);
    assert_eq!(scratch.json("data inspect gauges")["periods"], 100);
    let report = scratch.json(&format!(
        "train --config gconvgru --data gauges --out run {}",
        set("graph.lags=1 train.learning_rate=0.02")
    ));
    let next = scratch.json("predict run");
    assert!(
        rows(&next)[1]["id"] == "mill"
            && (number(&rows(&next)[1]["prediction"]) - 10.0 * level(101) as f64).abs() < 40.0,
        "{next}"
    );

    let truth = |at: usize| {
        [level(82 + at / 3), 10 * level(81 + at / 3), 100 + level(80 + at / 3)][at % 3] as f64
    };
    let test = scratch.json("predict run --split test");
    let errors = rows(&test)
        .iter()
        .enumerate()
        .map(|(at, row)| (number(&row["prediction"]) - truth(at)).powi(2));
    assert!(
        (errors.sum::<f64>() / 60.0 / number(&report["test"]["mse"]) - 1.0).abs() < 1e-4,
        "{report}"
    );
    assert_eq!(rows(&test)[0]["time"], "2024-03-21");
    let repeats = (0..60).map(|at| {
        (truth(at)
            - [level(81 + at / 3), 10 * level(80 + at / 3), 100 + level(79 + at / 3)][at % 3]
                as f64)
            .powi(2)
    });
    assert!(
        (repeats.sum::<f64>() / 60.0 / number(&report["test"]["baselines"]["last_value"]["mse"])
            - 1.0)
            .abs()
            < 1e-4
    );

    scratch.write("gauges/signals.csv", scratch.read("gauges/signals.csv") + "2024-01-05,1,2,3\n");
    scratch.fails("evaluate run", 2, "signals.csv:102: line 97 has this time too");
}

#[test]
fn links_are_predicted_after_the_last_event_also_of_a_longer_file() {
    let scratch = Scratch::new();
    scratch.succeeds("data generate events --nodes 40 --out events");
    assert_eq!(scratch.json("data inspect events")["events"], 800);
    scratch.succeeds("train --config tgcn --data events --out run --set train.epochs=2");
    scratch.write("longer.csv", scratch.read("events/events.csv") + "newcomer,7,2030-01-01\n");
    let ask = |flags: &str| scratch.json(&format!("predict run --data longer.csv {flags}"));
    let new = ask("--head newcomer --top 99");
    assert!(rows(&new).len() == 40 && rows(&new).iter().any(|row| row["target"] == "7"));
    assert_eq!(ask("--head newcomer --top 99 --include-known"), new);
    scratch.write(
        "pairs.csv",
        format!("source,target\nnewcomer,{}\n", rows(&new)[0]["target"].as_str().unwrap()),
    );
    assert!(
        (number(&rows(&ask("--queries pairs.csv"))[0]["score"]) - number(&rows(&new)[0]["score"]))
            .abs()
            < 1e-5
    );

    scratch.fails("predict run --near 7", 2, "takes no --near");
    scratch.fails("train --config tgcn --data events --set graph.window=1d", 2, "none to train on");
    scratch.fails(
        "train --config tgcn --data events --set graph.stride=1ms",
        2,
        "over 1000000 snapshots",
    );
    scratch.fails("train --config tgcn --set graph.stride=1month", 2, "a time in weeks or less");
}
