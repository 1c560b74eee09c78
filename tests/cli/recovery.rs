//! No work is lost, and what must fail does so before any is done.

use crate::leakage::stderr;
use crate::noise::lines;
use crate::runs::{checkpoints, start, start_and_wait};
use crate::scratch::{Scratch, assert_fails, npy, set, text};
use crate::storage::model;
use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::process::Command;
use std::time::Duration;

fn shell(scratch: &Scratch, script: &str) -> std::process::Output {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", script, env!("CARGO_BIN_EXE_graphburn")])
        .current_dir(scratch.path(""))
        .output()
        .unwrap()
}

#[test]
fn a_validation_that_fails_costs_no_step() {
    let scratch = Scratch::new();
    // One step leaves finite weights, whose products are not.
    let flags = set("model.kind=distmult train.learning_rate=1e30 train.steps=1");
    scratch.fails(
        &format!("train --config small.toml {flags}"),
        1,
        "the checkpoint of step 1 is kept",
    );
}

#[test]
fn the_clock_saves_too_and_leaves_no_trace() {
    let scratch = Scratch::new();
    let flags = set("train.steps=200 eval.enabled=false");
    let timed = flags.clone() + &set("train.checkpoint_minutes=1e-9");
    let mut child = start_and_wait(&scratch, &timed);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!checkpoints(&scratch, "run")[0].ends_with("step-000000200.ckpt"));
    scratch.train("run", &(timed + " --resume"));
    scratch.train("unbroken", &flags);
    assert_eq!(scratch.snapshot("run/checkpoints"), scratch.snapshot("unbroken/checkpoints"));
}

#[test]
fn the_best_model_outlasts_a_resume_with_no_validation() {
    let scratch = Scratch::new();
    let report = scratch.train("run", "");
    let best = model(&scratch, "run");
    let resume = |keys| {
        scratch.json(&format!("train --out run --resume {}", set(keys)))["best_step"].clone()
    };
    assert_eq!(
        resume("train.steps=70 eval.enabled=false train.checkpoint_every=10"),
        report["best_step"]
    );
    assert!(model(&scratch, "run") == best);
    assert_eq!(resume("train.steps=80 store.keep_best=false"), 80);
}

#[test]
fn a_damaged_row_has_the_way_back_of_a_damaged_checkpoint() {
    let scratch = Scratch::new();
    scratch.train("run", &set("store.kind=disk train.checkpoint_every=10 eval.enabled=false"));
    let whole = model(&scratch, "run");
    // Every step touches all rows, so the third checkpoint has the third sixty slots.
    let mut rows = fs::read(scratch.path("run/checkpoints/entities.rows")).unwrap();
    rows[16 + 150 * (2 * 16 * 4 + 4)] ^= 1;
    scratch.write("run/checkpoints/entities.rows", rows);
    scratch.fails("evaluate run", 2, "`train --resume` can go back");
    assert!(stderr(&scratch, "train --out run --resume").contains("goes on from step 20"));
    assert!(model(&scratch, "run") == whole);
}

#[test]
fn a_run_needs_no_file_that_it_has_a_copy_of_nor_its_names() {
    let scratch = Scratch::new();
    scratch.write("names.csv", "id,name\ne0,Ann\n");
    let unbroken = scratch.train("unbroken", "--set train.steps=40");
    scratch.train("run", "--set data.names=names.csv");
    fs::remove_dir_all(scratch.path("data")).unwrap();
    fs::remove_file(scratch.path("names.csv")).unwrap();
    assert_eq!(
        scratch.json("train --out run --resume --set train.steps=40")["loss"],
        unbroken["loss"]
    );
    assert!(stderr(&scratch, "predict run --near e0").contains("--names says where"));
    scratch.fails("predict run --near e0 --names names.csv", 2, "names.csv");
}

#[test]
fn a_change_to_any_row_of_large_features_is_noticed() {
    let scratch = Scratch::new();
    scratch.write(
        "big/triples.csv",
        lines("head,relation,tail", 20, |at| format!("{at},r,{}", at + 1)),
    );
    scratch.write("big/features.npy", npy::<u8>("<f2", &[(1 << 20) + 1, 64], &[]));
    let mut file = fs::File::options().write(true).open(scratch.path("big/features.npy")).unwrap();
    file.set_len(128 + ((1 << 20) + 1) * 128).unwrap();
    scratch.train("run", &set("data.path=big train.steps=1 eval.enabled=false store.kind=host"));
    let ask = "predict run --head 1 --relation r --tail 2";
    assert!(!stderr(&scratch, ask).contains("hashing"));
    for (value, is_same) in [(0, true), (1, false)] {
        file.seek(SeekFrom::Start(128 + 3 * 128)).and_then(|_| file.write_all(&[value])).unwrap();
        let output = scratch.command(ask).output().unwrap();
        assert_eq!(!text(&output.stderr).contains("its features differ"), is_same);
    }
}

#[test]
fn a_finished_run_does_not_repeat_its_final_evaluation() {
    let scratch = Scratch::new();
    let report = scratch.train("run", "");
    // A figure that no evaluation would give shows where the report comes from.
    let stored =
        scratch.read("run/results.json").replace(&report["test"]["mrr"].to_string(), "7.0");
    scratch.write("run/results.json", stored.replace(r#""sample":null"#, r#""sample":[2,44]"#));
    let again = text(&scratch.succeeds("train --out run --resume").stdout).to_owned();
    assert!(again.contains("MRR 7.0000") && again.contains("evaluate run --split test"), "{again}");
    assert_ne!(scratch.json("train --out run --resume --set train.steps=31")["test"]["mrr"], 7.0);
}

#[test]
fn a_validation_with_no_examples_is_refused_before_the_run_is_made() {
    let scratch = Scratch::new();
    let event =
        |at: u64| format!("n{},n{},{}", at % 3, at % 4 + 3, if at < 60 { at } else { at + 20 });
    scratch.write("events.csv", lines("source,target,time", 80, event));
    scratch.fails(
        "train --config tgcn --data events.csv --out run --set graph.stride=1s",
        2,
        "fall in a gap",
    );
    let node = |at| format!("n{at},{at},{}", ["a,train", "b,train", ",valid"][at as usize % 3]);
    scratch.write("g/nodes.csv", lines("id,x,label,split", 30, node));
    scratch.write("g/edges.csv", "source,target\nn0,n1\n");
    scratch.fails(
        "train --config gcn --data g --out run",
        2,
        "none of the 10 valid examples has a label",
    );
    let node = |at| format!("n{at},{at},{},{},0", at % 2, u8::from(at < 20));
    scratch.write("g/nodes.csv", lines("id,x,label,train_mask,val_mask", 30, node));
    scratch.write("data/valid.txt", "");
    for config in ["gcn --data g", "small.toml"] {
        scratch.fails(&format!("train --config {config} --out run"), 2, "the valid split is empty");
    }
    scratch.fails(
        "train --config tgcn --data events.csv --out run --set data.columns=[1,2,4]",
        2,
        "column 4",
    );
    assert!(!scratch.path("run").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_network_that_memory_cannot_hold_is_refused_with_its_sizes() {
    let scratch = Scratch::new();
    scratch.succeeds("data generate events --nodes 5000 --out events");
    for keys in [
        "gcn --set model.dim=1024 --set model.layers=128",
        "tgcn --data events --set train.batch_size=70 --set model.dim=256",
    ] {
        let script = format!(
            "ulimit -v 2000000; RAYON_NUM_THREADS=2 exec \"$0\" train --backend cpu --out run --config {keys}"
        );
        assert_fails(&shell(&scratch, &script), 2, "the model needs");
        assert!(!scratch.path("run").exists());
    }
}

#[test]
fn one_thread_is_enough_for_a_cache_of_features() {
    let scratch = Scratch::new();
    scratch.succeeds("data generate wikikg --entities 500 --out wiki");
    let keys = set("data.path=wiki train.steps=3 cache.policy=degree cache.ratio=0.3");
    let mut command = scratch.command(&format!("train --config small.toml {keys}"));
    assert!(command.env("RAYON_NUM_THREADS", "1").output().unwrap().status.success());
}

#[test]
#[cfg(unix)]
fn a_second_ctrl_c_ends_a_save_that_takes_long() {
    let scratch = Scratch::new();
    let mut child = start_and_wait(&scratch, &set("train.steps=100000000 eval.patience=0"));
    // To open a pipe that nobody reads takes for ever.
    let pipes = "seq -f run/checkpoints/step-%09.0f.ckpt.partial 3000 | xargs mkfifo";
    shell(&scratch, &format!("kill -STOP {0}; {pipes}; kill -CONT {0}; kill -INT {0}", child.id()));
    std::thread::sleep(Duration::from_millis(300));
    assert!(child.try_wait().unwrap().is_none());
    shell(&scratch, &format!("kill -INT {}", child.id()));
    assert_eq!(child.wait().unwrap().code(), Some(1));
    scratch.succeeds("evaluate run");
}

#[test]
#[cfg(unix)]
fn tensorboards_file_only_grows() {
    use std::os::unix::fs::MetadataExt;
    let scratch = Scratch::new();
    let path = scratch.path("run/tensorboard/events.out.tfevents.0.graphburn");
    scratch.train("run", "--set train.tensorboard=true");
    // Held open, its inode cannot be given to a new file.
    let held = fs::File::open(&path).unwrap();
    let before = fs::read(&path).unwrap();
    fs::remove_file(checkpoints(&scratch, "run").pop().unwrap()).unwrap();
    assert!(start(&scratch, "--set train.tensorboard=true").wait().unwrap().success());
    assert_eq!(fs::read(&path).unwrap(), before);
    scratch.succeeds("train --out run --resume --set train.steps=40");
    assert!(
        fs::read(&path).unwrap().strip_prefix(&before[..]).is_some_and(|rest| !rest.is_empty())
    );
    assert_eq!(held.metadata().unwrap().ino(), path.metadata().unwrap().ino());
}
