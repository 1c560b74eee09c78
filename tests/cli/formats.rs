//! A run folder of each released format opens, and goes on as it would have. Never regenerate one.

use crate::scratch::{Scratch, number};
use std::path::Path;

fn copy(from: &Path, scratch: &Scratch, to: &str) {
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let to = format!("{to}/{}", entry.file_name().display());
        match entry.path().is_dir() {
            true => copy(&entry.path(), scratch, &to),
            false => scratch.write(&to, std::fs::read(entry.path()).unwrap()),
        }
    }
}

/// ComplEx on a generated clock face, with one file of triples split by the seed.
#[test]
fn format_1() {
    let scratch = Scratch::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1"), &scratch, "old");
    assert!((number(&scratch.json("evaluate old/run")["mrr"]) - 0.775_680).abs() < 1e-6);
    let resumed = scratch.json("train --out old/run --resume --set train.epochs=22");
    assert!((number(&resumed["loss"]) - 0.270_105).abs() < 1e-4, "{resumed}");
}
