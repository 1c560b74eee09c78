//! Public data sets, in `$GRAPHBURN_TEST_DATA`.

mod networks;
mod paths;
mod temporal;
mod triples;

use crate::scratch::{Scratch, number, text};
use serde_json::Value;
use std::process::Command;

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as .ci/run does"))
}

fn data(name: &str) -> String {
    folder(&format!("kg/{name}"))
}

fn folder(path: &str) -> String {
    format!("{}/{path}", variable("GRAPHBURN_TEST_DATA"))
}

/// What a script in `tests/ogb` prints.
fn script(scratch: &Scratch, name: &str, arguments: &[&str]) -> Value {
    let mut python = Command::new(variable("GRAPHBURN_TEST_OGB_PYTHON"));
    python
        .arg("-I")
        .arg(format!("{}/tests/ogb/{name}", env!("CARGO_MANIFEST_DIR")))
        .args(arguments);
    let output = python.current_dir(scratch.path("")).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout).parse().unwrap()
}

/// The metric of OGB's evaluator.
fn judged(scratch: &Scratch, arguments: [&str; 3]) -> f64 {
    number(&script(scratch, "judge.py", &arguments))
}
