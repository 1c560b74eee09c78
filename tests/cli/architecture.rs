//! Holds the source to the shape that `docs/architecture.md` draws.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each module of `src/` may use those before it, and no others.
const LAYERS: [&str; 18] = [
    "text",
    "machine",
    "safetensors",
    "error",
    "files",
    "observer",
    "cluster",
    "config",
    "eval",
    "store",
    "run",
    "train",
    "report",
    "task",
    "tasks",
    "api",
    "serve",
    "cli",
];
/// The roots of the library and of the binary, which may use all.
const ROOTS: [&str; 3] = ["lib", "main", "allocator"];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each Rust file under `folder`: the names on its path from `src/`, and its code up to its tests.
fn files(folder: &Path) -> Vec<(Vec<String>, String)> {
    let mut all = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            all.extend(files(&path));
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| !["mod tests {", "#[test]"].contains(line));
            let code = lines.filter(|line| !line.trim_start().starts_with("//"));
            let names = path.strip_prefix(source()).unwrap().with_extension("");
            let names = names.iter().map(|name| name.to_string_lossy().into()).collect();
            all.push((names, Vec::from_iter(code).join("\n")));
        }
    }
    all
}

/// The names that follow `prefix` in `code`, alone or in braces.
fn names_after<'a>(prefix: &str, code: &'a str) -> BTreeSet<&'a str> {
    let word =
        |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
    let names = code.split(prefix).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').filter_map(word).collect(),
        None => Vec::from_iter(word(rest)),
    });
    names.filter(|name| !name.is_empty()).collect()
}

#[test]
fn folders_depend_one_way() {
    for (path, code) in files(&source()).iter().filter(|(path, _)| !ROOTS.contains(&&*path[0])) {
        let layer = LAYERS.iter().position(|&layer| layer == path[0]);
        let layer = layer.unwrap_or_else(|| panic!("give {} its place among the layers", path[0]));
        for used in names_after("crate::", code) {
            assert!(LAYERS[..=layer].contains(&used), "{path:?} uses crate::{used}");
        }
        let depth = path.len() - usize::from(path.ends_with(&["mod".into()]));
        assert!(
            !code.contains(&"super::".repeat(depth)),
            "{path:?} leaves its folder through super"
        );
    }
}

#[test]
fn only_the_registry_names_a_task() {
    let folders = source().join("tasks").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let tasks = Vec::from_iter(folders.filter(|path| path.is_dir()));
    assert!(tasks.len() >= 3);
    for (path, code) in files(&source()).iter().filter(|(path, _)| path != &["tasks", "mod"]) {
        for used in names_after("crate::tasks::", code) {
            let is_own = path[0] == "tasks" && path[1] == used;
            assert!(
                is_own || path[0] == "api" && used == "BUILT_IN",
                "{path:?} uses tasks::{used}"
            );
        }
        for task in tasks.iter().map(|task| task.file_name().unwrap().to_str().unwrap()) {
            assert!(!code.contains(&format!("super::{task}::")), "{path:?} uses {task}");
        }
    }
}
