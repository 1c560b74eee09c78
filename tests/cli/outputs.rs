//! What a command may replace, and what it leaves behind.

use crate::graph_files::write_people;
use crate::leakage::stderr;
use crate::networks::rows;
use crate::scratch::Scratch;
use std::fs;

fn names(scratch: &Scratch, folder: &str) -> Vec<String> {
    scratch.snapshot(folder).into_keys().map(|path| path.display().to_string()).collect()
}

#[test]
fn each_command_replaces_its_own_output_and_anything_else_only_by_force() {
    let scratch = Scratch::new();
    write_people(&scratch, "people");
    scratch.train("run", "");
    scratch.succeeds("data generate wikikg --entities 200 --out wiki");
    scratch.train("w", "--data wiki --set train.steps=2");
    for (line, file) in [
        ("predict run --near e0 --out a.csv", "a.csv"),
        ("predict run --near e0 --out a.parquet", "a.parquet"),
        ("report run --out index.html", "index.html"),
        ("export run --out b", "b/model.safetensors"),
        ("predict w --submission c", "c/t_pred_wikikg90m-v2_test-dev.npz"),
        ("data split data/train.txt --out d", "d/valid.txt"),
        ("data partition people --parts 2 --out e", "e/labels.npy"),
        ("data generate events --out f", "f/events.csv"),
        ("data generate wikikg --entities 200 --out g", "g/RELEASE_v1.txt"),
    ] {
        scratch.write(file, "entity,score\nmine,1\n");
        scratch.fails(line, 2, "--force");
        assert_eq!(scratch.read(file), "entity,score\nmine,1\n");
        scratch.succeeds(&format!("{line} --force"));
        scratch.succeeds(line);
    }
    scratch.fails("predict run --head e0 --relation mate --out a.csv", 2, "--force");
    scratch.fails("ensemble w w --submission c", 2, "--force");
    scratch.write("theirs/run.json", r#"{"format": 1, "status": "done"}"#);
    scratch.fails("train --config small.toml --out theirs --resume", 2, "--force");
    scratch.train("theirs", "--force");
    assert!(names(&scratch, "").iter().all(|name| !name.contains("partial")));
}

#[test]
#[cfg(unix)]
fn no_name_of_an_input_or_of_a_runs_file_is_ever_written() {
    let scratch = Scratch::new();
    write_people(&scratch, "g");
    write_people(&scratch, "new");
    scratch.train("run", "");
    scratch.succeeds("train --config gcn --data g --out net --set train.epochs=1");
    std::os::unix::fs::symlink("g/nodes.csv", scratch.path("soft.csv")).unwrap();
    fs::hard_link(scratch.path("g/edges.csv"), scratch.path("hard.csv")).unwrap();
    let before = scratch.snapshot("");
    for line in [
        "predict net --data new --out g/nodes.csv",
        "predict net --data new --out new/../new/edges.csv",
        "predict net --out soft.csv",
        "predict net --out hard.csv",
        "predict net --out run/triples.bin",
        "predict net --out run/checkpoints/step-000000099.ckpt",
        "predict run --near e0 --out small.toml",
        "report run net --out g/nodes.csv",
        "export run --out run",
        "data split data --out data",
        "data partition g --parts 2 --out g",
    ] {
        scratch.fails(&format!("{line} --force"), 2, "would overwrite the");
    }
    scratch.fails("train --config small.toml --out run --force", 2, "already holds a run");
    scratch.fails("train --config small.toml --out data", 2, "this is the data");
    assert_eq!(scratch.snapshot(""), before);
}

#[test]
fn a_new_export_keeps_the_users_files_and_none_of_the_old() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    scratch.succeeds("train --config gcn --out net --set train.epochs=1");
    scratch.write("shared/notes.md", "mine");
    for folder in ["own", "shared"] {
        scratch.succeeds(&format!("export run --out {folder}"));
        scratch.succeeds(&format!("export net --out {folder}"));
    }
    let want = ["embeddings.npy", "ids.txt", "model.json", "model.safetensors", "notes.md"];
    assert_eq!([names(&scratch, "own"), names(&scratch, "shared")], [&want[..4], &want]);
}

#[test]
fn what_a_kill_leaves_is_no_data_set_and_the_command_can_be_repeated() {
    let scratch = Scratch::new();
    scratch.succeeds("data split data/train.txt --out whole");
    scratch.write("parts/notes.md", "mine");
    scratch.write("parts/test.txt", scratch.read("whole/test.txt"));
    scratch.write("parts/.graphburn-partial/train.txt", "half");
    scratch.write("parts/.graphburn-unfinished", "test.txt\ntrain.txt\nvalid.txt\n../small.toml\n");
    scratch.fails("data inspect parts", 2, "repeat that command");
    scratch.succeeds("data split data/train.txt --out parts");
    fs::remove_file(scratch.path("parts/notes.md")).unwrap();
    assert_eq!(scratch.snapshot("parts"), scratch.snapshot("whole"));
    assert!(scratch.path("small.toml").exists());
}

#[test]
fn a_table_has_the_format_of_its_name_and_its_labels_are_found_again() {
    let scratch = Scratch::new();
    for name in ["train", "valid", "test"].map(|name| format!("data/{name}.txt")) {
        scratch.write(&name, scratch.read(&name).replace('e', "=e"));
    }
    scratch.train("run", "");
    let ask = "predict run --head =e0 --relation mat=e";
    let want = scratch.json(ask);
    for name in ["a.csv", "a.tsv", "a.parquet"] {
        scratch.succeeds(&format!("{ask} --out {name}"));
        let scored = scratch.json(&format!("predict run --score {name}"));
        assert!(
            rows(&scored)
                .iter()
                .map(|row| &row["tail"])
                .eq(rows(&want).iter().map(|row| &row["tail"]))
        );
    }
    assert!(
        scratch
            .read("a.tsv")
            .starts_with("head\trelation\ttail\tscore\trank\tquery\n'=e0\tmat=e\t'=e")
    );
    assert!(fs::read(scratch.path("a.parquet")).unwrap().starts_with(b"PAR1"));
    scratch.fails(&format!("{ask} --out a.xlsx"), 2, ".csv, .tsv or .parquet");
}

#[test]
fn new_files_beside_the_data_do_not_break_a_run() {
    let scratch = Scratch::new();
    write_people(&scratch, "g");
    scratch.succeeds("data generate events --nodes 20 --out e");
    fs::rename(scratch.path("e/events.csv"), scratch.path("e/mail.csv")).unwrap();
    for (config, data) in [("gcn-link", "g"), ("tgcn", "e"), ("complex", "data")] {
        let train = format!(
            "train --config {config} --data {data} --out {config} --resume --set train.epochs=1"
        );
        let report = scratch.json(&train);
        for name in ["new_links.csv", "old_nodes.csv", "features.npy", "val.csv"] {
            scratch.write(&format!("{data}/{name}"), "a,b\n");
        }
        assert_eq!(scratch.metrics(config), report["test"]);
        assert!(!stderr(&scratch, &train).contains("own copy"));
    }
}

#[test]
fn a_folder_named_sample_is_read_only_if_it_is_asked_for() {
    let scratch = Scratch::new();
    let train = "train --config gcn --set train.epochs=1";
    let before = scratch.json(&format!("{train} --out run"));
    write_people(&scratch, "sample");
    assert_eq!(scratch.json(train)["test"], before["test"]);
    assert_eq!(scratch.metrics("run"), before["test"]);
    assert!(stderr(&scratch, &format!("{train} --data sample")).contains("60 nodes"));
}
