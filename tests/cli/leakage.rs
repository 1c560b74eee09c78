//! Splits: ours do not leak, and the user's own is used.

use crate::networks::rows;
use crate::noise::lines;
use crate::scratch::{Scratch, set, text};
use graphburn_data::random::Key;
use std::collections::HashSet;

pub fn stderr(scratch: &Scratch, line: &str) -> String {
    text(&scratch.succeeds(line).stderr).into()
}

fn random_triples(count: u64) -> String {
    lines("head,relation,tail", count, |at| {
        let [head, relation, tail] = [0, 1, 2].map(|field| Key::new(5).at(at).at(field).below(300));
        format!("e{head},r{},e{tail}", relation % 3)
    })
}

/// The pairs of entities in each split of a run, read from its copy of the triples.
fn pairs(scratch: &Scratch, run: &str) -> [HashSet<[String; 2]>; 3] {
    let bytes = std::fs::read(scratch.path(&format!("{run}/triples.bin"))).unwrap();
    let (header, mut rest) =
        bytes[16..].split_at(u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize);
    let header: serde_json::Value = serde_json::from_slice(header).unwrap();
    let labels =
        Vec::from_iter(scratch.read(&format!("{run}/entities.txt")).lines().map(String::from));
    [0, 1, 2].map(|split| {
        let own =
            rest.split_off(..12 * header["triples"][split].as_u64().unwrap() as usize).unwrap();
        let label = |id: [u8; 4]| labels[u32::from_le_bytes(id) as usize].clone();
        let pair = |&[head, _, tail]: &[[u8; 4]; 3]| {
            [label(head).min(label(tail)), label(head).max(label(tail))]
        };
        own.as_chunks().0.as_chunks().0.iter().map(pair).collect()
    })
}

#[test]
fn nothing_that_any_ancestor_trained_on_is_held_out() {
    let scratch = Scratch::new();
    let all = random_triples(1200);
    scratch.write("a.csv", random_triples(400));
    scratch
        .write("b.csv", String::from_iter(all.lines().skip(300).map(|line| format!("{line}\n"))));
    scratch.write("c.csv", all);
    scratch.train("a", "--data a.csv --set train.steps=2");
    scratch.succeeds("train --init-from a --data b.csv --out b --set seed=1");
    let earlier = ["a", "b"].map(|run| pairs(&scratch, run));
    // The second run remembers what the first has learned, and it has not.
    std::fs::remove_dir_all(scratch.path("a")).unwrap();
    scratch.succeeds("train --init-from b --data c.csv --out c --set seed=2");
    let [train, valid, test] = pairs(&scratch, "c");
    for trained in [&earlier[0][0], &earlier[1][0], &train] {
        assert!(valid.is_disjoint(trained) && test.is_disjoint(trained));
    }
    assert!(valid.len() > 20 && test.len() > 20);
    scratch.succeeds("train --out c --resume --set train.steps=3");
}

#[test]
fn a_column_or_masks_split_triples_and_an_inverse_is_a_leak() {
    let scratch = Scratch::new();
    let side = |at: u64| [0, 0, 0, 1, 2][at as usize % 5];
    let triple = |at: u64| match at % 2 {
        0 => format!("e{at},above,e{}", at + 7),
        _ => format!("e{},below,e{}", at + 6, at - 1),
    };
    let names = |at| format!("{},{}", triple(at), ["Train", "val", "test"][side(at)]);
    scratch.write("names.csv", lines("head,relation,tail,fold", 100, names));
    let masks =
        |at| format!("{},{}", triple(at), ["1,0,0", "False,True,False", "no,,yes"][side(at)]);
    scratch
        .write("masks.csv", lines("head,relation,tail,train_mask,val_mask,test_mask", 100, masks));
    let report = scratch.json("data inspect names.csv --set data.split=fold");
    assert_eq!(
        ["train", "valid", "test", "leaked_inverse"].map(|field| &report[field]),
        [60, 20, 20, 20]
    );
    let mut masked = scratch.json("data inspect masks.csv");
    masked["columns"] = report["columns"].clone();
    assert_eq!(masked, report);
    assert_eq!(scratch.json("data inspect masks.csv --set data.split=none")["leaked_inverse"], 0);

    scratch.write(
        "one.csv",
        lines("head,relation,tail,test_mask", 100, |at| format!("{},{}", triple(at), at < 30)),
    );
    assert_eq!(
        ["train", "test"].map(|field| scratch.json("data inspect one.csv")[field].clone()),
        [70, 30]
    );
    scratch.fails("data inspect names.csv --set data.split=part", 2, "data.split names `part`");
    scratch.fails("data inspect data --set data.split=fold", 2, "split already");
    scratch.write("gap.csv", "head,relation,tail,split\na,r,b,train\nb,r,c,\n");
    scratch.fails("data inspect gap.csv", 2, "gap.csv:3: this triple is in none of the splits");
}

#[test]
fn masks_split_nodes_and_edges_and_their_leaks_are_counted() {
    let scratch = Scratch::new();
    let masks = |at: u64| {
        [at < 22, (20..50).contains(&at), at >= 50].map(|flag| flag.to_string()).join(",")
    };
    let node = |at| format!("n{at},{},{},{}", at % 2, masks(at), at % 7);
    scratch.write("g/nodes.csv", lines("id,label,train_mask,val_mask,test_mask,x", 100, node));
    let edge = |at| format!("n{at},n{},{}", (at + 3) % 100, masks(at));
    scratch.write("g/edges.csv", lines("source,target,is_train,is_valid,is_test", 100, edge));
    for (config, examples) in [("gcn", "nodes"), ("gcn-link", "pairs of nodes")] {
        let log =
            stderr(&scratch, &format!("train --config {config} --data g --set train.epochs=1"));
        let leak =
            format!("held-out {examples} that leak from training, which inflates the metrics: 2");
        for part in ["node features: x;", "22 train, 30 valid and 50 test", &leak] {
            assert!(log.contains(part), "{log}");
        }
    }
}

#[test]
fn a_split_of_events_must_follow_time() {
    let scratch = Scratch::new();
    let write = |split: fn(u64) -> usize| {
        let event = |at| {
            format!("n{},n{},{at},{}", at % 7, at % 5 + 7, ["train", "valid", "test"][split(at)])
        };
        scratch.write("events.csv", lines("source,target,time,split", 100, event));
    };
    let train =
        format!("train --config tgcn --data events.csv {}", set("graph.stride=10 train.epochs=1"));
    write(|at| usize::from(at >= 35) + usize::from(at >= 60));
    assert!(stderr(&scratch, &train).contains("3 train, 3 valid and 4 test snapshots"));
    write(|at| at as usize % 3);
    scratch.fails(&train, 2, "a split must follow time");
}

#[test]
fn a_rare_class_is_in_each_split_or_its_metric_is_refused_at_once() {
    let scratch = Scratch::new();
    let write = |every: u64| {
        scratch.write(
            "g/nodes.csv",
            lines("id,x,label", 200, |at| format!("n{at},{at},{}", u8::from(at % every == 0))),
        );
        scratch.write("g/edges.csv", "source,target\nn0,n1\n");
    };
    let train = "train --config gcn --data g --out run --set train.epochs=1";
    write(100);
    scratch.fails(train, 2, "roc_auc needs both classes, but the 20 valid examples have only one");
    assert!(!scratch.path("run").exists());
    write(70);
    scratch.succeeds(train);
    for split in ["valid", "test"] {
        let report = scratch.json(&format!("predict run --split {split}"));
        let is_rare =
            |row: &&serde_json::Value| ["n0", "n70", "n140"].contains(&row["id"].as_str().unwrap());
        assert_eq!(rows(&report).iter().filter(is_rare).count(), 1);
    }
}
