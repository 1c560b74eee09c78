//! `--init-from`: a run that starts from an earlier one.

use crate::scratch::{Scratch, number, set, text};

/// The same graph in another order, after a new relation and a new entity.
fn grow(scratch: &Scratch) {
    let old = String::from_iter(scratch.read("data/train.txt").split_inclusive('\n').rev());
    scratch.write("grown/train.txt", format!("rookie\tadmires\te7\nrookie\tmate\te1\n{old}"));
    for name in ["valid", "test"] {
        scratch.write(&format!("grown/{name}.txt"), scratch.read(&format!("data/{name}.txt")));
    }
}

#[test]
fn rows_are_matched_by_label_wherever_either_run_keeps_them() {
    let scratch = Scratch::new();
    grow(&scratch);
    let cases = [
        ("", "", ""),
        ("store.kind=disk", "store.kind=host train.optimizer=adam", "--devices 2"),
        ("model.reciprocal=false", "store.kind=disk", "--devices 2"),
    ];
    for (index, (before, after, flags)) in cases.into_iter().enumerate() {
        scratch.train(&format!("old{index}"), &set(before));
        let still = set(&format!("{after} train.steps=1 train.learning_rate=1e-30"));
        scratch.succeeds(&format!(
            "train --init-from old{index} --data grown --out new{index} {still} {flags}"
        ));
        for query in ["--head e3 --relation next --tail e9", "--tail e9 --relation next --top 1"] {
            let [old, new] =
                ["old", "new"].map(|run| scratch.json(&format!("predict {run}{index} {query}")));
            assert_eq!(old, new, "{before}; {after}");
        }
        scratch.succeeds(&format!("predict new{index} --head rookie --relation admires"));
    }
}

#[test]
fn it_resumes_from_its_own_checkpoints_or_else_from_the_earlier_run() {
    let scratch = Scratch::new();
    grow(&scratch);
    scratch.train("old", "");
    let flags = "--init-from old --data grown";
    let unbroken = scratch.train("unbroken", flags);
    assert!(number(&unbroken["loss"]) < number(&scratch.train("fresh", "--data grown")["loss"]));
    for run in ["early", "late"] {
        scratch.train(run, &format!("{flags} --set train.steps=10"));
    }
    std::fs::remove_dir_all(scratch.path("early/checkpoints")).unwrap();
    let resumed = |run| scratch.json(&format!("train --out {run} --resume --set train.steps=30"));
    assert_eq!(resumed("early")["loss"], unbroken["loss"]);
    std::fs::remove_dir_all(scratch.path("old")).unwrap();
    assert_eq!(resumed("late")["loss"], unbroken["loss"]);
}

#[test]
fn another_model_is_refused_and_a_leak_is_told() {
    let scratch = Scratch::new();
    scratch.train("old", "");
    scratch.fails(
        "train --init-from old --out new --set model.dim=8",
        2,
        "its model.dim is 16, and not 8",
    );
    scratch.fails(
        "train --init-from old --out new --data sample",
        2,
        "it has none of these entities",
    );
    scratch.fails(
        "train --init-from old --config gcn.toml",
        2,
        "is for embeddings of knowledge graphs",
    );
    assert!(!scratch.path("new").exists());

    let train = scratch.read("data/train.txt");
    scratch.write("data/test.txt", String::from_iter(train.split_inclusive('\n').take(3)));
    let output = scratch.succeeds("train --init-from old --out new");
    assert!(
        text(&output.stderr).contains("the earlier run trained on 3 of the valid and test triples")
    );
}
