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
    let (scratch, root) = (Scratch::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    copy(&root.join("tests/fixtures").join(fixture), &scratch, "old");
    scratch
}

/// ComplEx on a generated clock face, with one file of triples split by the seed.
#[test]
fn format_1() {
    let scratch = with("format-1");
    assert!((number(&scratch.json("evaluate old/run")["mrr"]) - 0.775_680).abs() < 1e-6);
    let resumed = scratch.json("train --out old/run --resume --set train.epochs=22");
    assert!((number(&resumed["loss"]) - 0.270_105).abs() < 1e-4, "{resumed}");
}

/// The same with features, and with some of its rows in a file, in `f16`.
#[test]
fn format_1_on_disk() {
    let scratch = with("format-1-filed");
    assert!((number(&scratch.json("evaluate old/run")["mrr"]) - 0.228_682).abs() < 1e-6);
    let resumed = scratch.json("train --out old/run --resume --set train.steps=6");
    assert!((number(&resumed["loss"]) - 3.131_126).abs() < 1e-3, "{resumed}");
}
