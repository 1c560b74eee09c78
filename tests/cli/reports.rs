//! `report`, and the log for TensorBoard.

use crate::graph_files::write_people;
use crate::scratch::{Scratch, number, set, text};
use serde_json::Value;
use std::process::Command;

/// Runs of triples whose labels are markup, of nodes and of events.
fn page(scratch: &Scratch) -> String {
    for name in ["train", "valid", "test"] {
        let triples = scratch
            .read(&format!("data/{name}.txt"))
            .replace("e1\t", "<script>alert(1)</script>\t");
        scratch.write(&format!("data/{name}.txt"), triples.replace("mate", "\"><img src=x>"));
    }
    scratch.train("'<b>'", "");
    write_people(scratch, "people");
    let quick = set("train.epochs=2 data.valid_fraction=0.3");
    scratch.succeeds(&format!("train --config gcn.toml --data people --out nodes {quick}"));
    scratch.succeeds("train --config gconvgru.toml --out signals --set train.epochs=1");
    scratch.succeeds("report '<b>' nodes signals --backend cpu");
    scratch.read("report.html")
}

#[test]
fn the_page_has_each_runs_figures_and_labels_stay_text() {
    let scratch = Scratch::new();
    let page = page(&scratch);
    for markup in ["<script", "<img", "<b>", "href", "url("] {
        assert!(!page.contains(markup), "{markup}");
    }
    for escaped in
        ["&lt;script&gt;alert(1)&lt;/script&gt;", "&quot;&gt;&lt;img src=x&gt;", "&lt;b&gt;"]
    {
        assert!(page.contains(escaped), "{escaped}");
    }
    for (run, metric) in [("'<b>'", "mrr"), ("nodes", "accuracy"), ("signals", "mse")] {
        let value = number(&scratch.json(&format!("evaluate {run}"))[metric]);
        assert!(page.contains(&format!(">{value:.4}<")), "{metric}");
    }

    let matrix =
        page.split("class=\"confusion\"").nth(1).unwrap().split("</table>").next().unwrap();
    let cells = matrix.split("</td>").filter_map(|cell| cell.rsplit('>').next()?.parse().ok());
    let counts: Vec<f64> = cells.collect();
    let accuracy = counts.iter().step_by(4).sum::<f64>() / counts.iter().sum::<f64>();
    assert_eq!(counts.len(), 9);
    assert!(
        (accuracy - number(&scratch.json("evaluate nodes --split valid")["accuracy"])).abs() < 1e-6
    );

    std::fs::remove_dir_all(scratch.path("people")).unwrap();
    assert!(
        text(&scratch.succeeds("report nodes --backend cpu").stderr).contains("only the curves")
    );
    scratch.fails("report nodes --out small.toml", 2, "would be overwritten");
}

#[test]
#[ignore = "needs TensorBoard's Python package"]
fn tensorboard_reads_the_log_of_a_resumed_run() {
    let scratch = Scratch::new();
    scratch.train("run", &set("train.steps=10"));
    scratch.train("run", &(set("train.steps=20 train.tensorboard=true") + " --resume"));
    scratch.succeeds("train --out run --resume --set train.steps=30");
    let script = "from tensorboard.backend.event_processing.event_accumulator import EventAccumulator as E; \
        import json; e = E('run/tensorboard').Reload(); \
        print(json.dumps({t: [[s.step, s.value] for s in e.Scalars(t)] for t in e.Tags()['scalars']}))";
    let mut python = Command::new(std::env::var("GRAPHBURN_TEST_OGB_PYTHON").unwrap());
    let output = python.args(["-I", "-c", script]).current_dir(scratch.path("")).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    let read: Value = serde_json::from_slice(&output.stdout).unwrap();

    let log = scratch.read("run/metrics.jsonl");
    let lines =
        Vec::from_iter(log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    for (tag, field) in [("train/loss", "/loss"), ("valid/mrr", "/valid/mrr")] {
        let point = |line: &Value| {
            Some((line["step"].clone(), f64::from(number(line.pointer(field)?) as f32)))
        };
        let want = Vec::from_iter(lines.iter().filter_map(point));
        assert!(want.len() == 3 && read[tag] == serde_json::json!(want), "{read}");
    }
}
