//! Graph networks, from training to predictions.

use crate::graph_files::{write_chains, write_people};
use crate::runs::start_and_wait;
use crate::scratch::{Scratch, number, read_npy, set};
use serde_json::Value;

pub fn rows(report: &Value) -> &[Value] {
    report["predictions"].as_array().unwrap()
}

#[test]
fn every_preset_learns_its_sample() {
    let scratch = Scratch::new();
    for (preset, epochs, metric, floor) in [
        ("gcn --set model.tabular=false", 30, "accuracy", 0.9),
        ("sage --set model.tabular=false", 30, "accuracy", 0.9),
        ("gat --set model.tabular=false", 30, "accuracy", 0.9),
        // Beside a path for the nodes' own columns, messages take some epochs to grow.
        ("gcn", 70, "accuracy", 0.9),
        ("sage", 70, "accuracy", 0.9),
        ("gat", 70, "accuracy", 0.9),
        ("gcn-link", 30, "roc_auc", 0.8),
        ("gin", 15, "roc_auc", 0.9),
        ("graphnet", 15, "roc_auc", 0.9),
    ] {
        let report = scratch.json(&format!(
            "train --config {preset} --out '{preset}' --set train.epochs={epochs} --set model.dim=32"
        ));
        assert!(number(&report["test"][metric]) > floor, "{preset}: {report}");
        assert_eq!(scratch.metrics(&format!("'{preset}'")), report["test"]);
        assert_eq!(report.get("padding").is_some(), epochs == 15);
    }
}

#[test]
fn predictions_have_the_users_ids_and_classes_also_for_a_new_graph() {
    let scratch = Scratch::new();
    write_people(&scratch, "g");
    scratch.succeeds(
        "train --config sage --data g --out run --set train.epochs=60 --set eval.enabled=false",
    );
    scratch.succeeds("predict run --out clubs.csv");
    let written = scratch.read("clubs.csv");
    let lines: Vec<_> = written.lines().collect();
    assert_eq!(
        (lines.len(), lines[0]),
        (61, "id,prediction,probability,p(=rowing),p(chess),p(Zoë's)")
    );
    // These two have no label, and a class that looks like a formula stays text.
    assert!(
        lines[2].starts_with("p 001,'=rowing,") && lines[6].starts_with("p 005,Zoë's,"),
        "{written}"
    );

    // Its columns are in another order, a town is new, and nothing is labelled.
    scratch.write("new/nodes.csv", "Town,id,age\nEly,ann,21\nHull,bob,42\nEly,cy,43\n");
    scratch.write("new/edges.csv", "from,to\nbob,cy\n");
    let new = scratch.json("predict run --data new");
    let classes: Vec<_> = rows(&new).iter().map(|row| [&row["id"], &row["prediction"]]).collect();
    assert_eq!(classes, [["ann", "chess"], ["bob", "Zoë's"], ["cy", "Zoë's"]]);
    scratch.fails("evaluate run --data new", 2, "the label `label` is missing");
    scratch.fails("predict run --data new --out new/nodes.csv", 2, "would overwrite the data");
    scratch.write("new/nodes.csv", "id,town\nbob,Ely\ncy,Ely\n");
    scratch.fails("predict run --data new", 2, "the feature `age`, which this data lacks");
    scratch.fails("predict run --head x --relation y", 2, "takes no --relation");

    std::fs::rename(scratch.path("g"), scratch.path("moved")).unwrap();
    scratch.fails("evaluate run", 2, "say where it is with --data");
    scratch.succeeds("train --out run --resume --data moved --set train.epochs=61");
    scratch.write("moved/edges.csv", scratch.read("moved/edges.csv") + "p 001,p 002\n");
    scratch.fails("train --out run --resume", 2, "the data has changed");
}

#[test]
fn the_labels_decide_the_task() {
    let scratch = Scratch::new();
    write_chains(&scratch, "g", 100);
    let train = |run: &str, label: &str| {
        let keys =
            set("train.epochs=40 model.dim=16 model.layers=2 model.readout=sum model.dropout=0 \
             model.virtual_node=false train.learning_rate=0.01");
        scratch.json(&format!(
            "train --config gin --data g --out {run} --set 'data.label={label}' {keys}"
        ))
    };
    // Lengths run from 100 to 1,200, and are predicted in that unit.
    assert!(number(&train("length", "length")["test"]["rmse"]) < 60.0);
    let predicted = number(&rows(&scratch.json("predict length"))[1]["prediction"]);
    assert!((predicted - 600.0).abs() < 100.0, "{predicted}");

    assert!(number(&train("both", r#"["long","odd"]"#)["test"]["roc_auc"]) > 0.8);
    let report = scratch.json("predict both");
    assert_eq!(
        [&rows(&report)[0]["long"], &rows(&report)[10]["long"], &rows(&report)[35]["long"]],
        ["no", "no", "yes"]
    );

    // New graphs need no table of graphs, and with one, all of them are judged.
    write_chains(&scratch, "new", 7);
    assert!(
        String::from_utf8(scratch.succeeds("evaluate length --data new").stdout)
            .unwrap()
            .starts_with("all")
    );
    std::fs::remove_file(scratch.path("new/graphs.csv")).unwrap();
    assert_eq!(rows(&scratch.json("predict both --data new")), &rows(&report)[..7]);
}

#[test]
fn a_prediction_depends_on_neither_its_batch_nor_the_padding() {
    let scratch = Scratch::new();
    write_chains(&scratch, "g", 40);
    for (preset, keys) in
        [("gin", "model.virtual_node=true"), ("graphnet", "model.readout=max"), ("gat", "")]
    {
        let keys = set(&format!("{keys} data.label=length train.epochs=1 model.dim=8"));
        scratch.succeeds(&format!("train --config {preset} --data g --out {preset} {keys}"));
        let path = format!("{preset}/config.toml");
        let want = scratch.json(&format!("predict {preset}"));
        let config = scratch.read(&path);
        for batching in [
            "mode = \"power-of-two\"",
            "mode = \"budget\"\ngraphs = 1",
            "mode = \"budget\"\nnodes = 19",
        ] {
            scratch.write(&path, config.replace("mode = \"budget\"", batching));
            assert_eq!(
                scratch.json(&format!("predict {preset} --devices 3")),
                want,
                "{preset}: {batching}"
            );
        }
    }
    scratch.fails(
        "train --config gin --data g --set batching.nodes=11",
        2,
        "the graph `g7` has 12 nodes and 22 edges",
    );
}

#[test]
fn padding_changes_no_loss() {
    let scratch = Scratch::new();
    write_chains(&scratch, "g", 11);
    let keys = set("data.label=length train.epochs=3 model.dropout=0 model.virtual_node=true");
    let [a, b] = ["budget", "power-of-two"].map(|mode| {
        scratch.json(&format!("train --config gin --data g {keys} --set batching.mode={mode}"))
    });
    let agree = |field: &str| {
        (number(a.pointer(field).unwrap()) / number(b.pointer(field).unwrap()) - 1.0).abs() < 1e-6
    };
    assert!(agree("/loss") && agree("/valid/rmse") && !agree("/padding"), "{a} and {b}");
}

#[test]
fn links_are_predicted_for_a_plain_edge_list() {
    let scratch = Scratch::new();
    // Eight cliques of ten, each with one edge missing.
    let pairs = (0..80)
        .flat_map(|a| (a + 1..a / 10 * 10 + 10).map(move |b| (a, b)))
        .filter(|(a, b)| a % 10 + b % 10 > 1);
    scratch.write("pairs.txt", pairs.map(|(a, b)| format!("n{a} n{b}\n")).collect::<String>());
    let report =
        scratch.json("train --config gcn-link --data pairs.txt --out run --set train.epochs=30");
    assert!(number(&report["test"]["roc_auc"]) > 0.95, "{report}");
    assert_eq!(rows(&scratch.json("predict run --head n20 --top 1"))[0]["target"], "n21");
    assert_eq!(rows(&scratch.json("predict run --top 2")).len(), 160);

    scratch.write("ask.csv", "a,b\nn0,n1\nn0,n79\n");
    scratch.succeeds("export run --out export");
    let (shape, nodes) =
        read_npy::<f32>(std::fs::File::open(scratch.path("export/embeddings.npy")).unwrap());
    let ids = scratch.read("export/ids.txt");
    let row = |id: &Value| &nodes[ids.lines().position(|line| id == line).unwrap() * 64..][..64];
    assert_eq!(shape, [80, 64]);
    for pair in rows(&scratch.json("predict run --queries ask.csv")) {
        let dot: f32 =
            row(&pair["source"]).iter().zip(row(&pair["target"])).map(|(a, b)| a * b).sum();
        assert!((number(&pair["score"]) - f64::from(dot)).abs() < 1e-4);
    }
    let weights = std::fs::read(scratch.path("export/model.safetensors")).unwrap();
    assert_eq!(
        safetensors::SafeTensors::deserialize(&weights)
            .unwrap()
            .tensor("layer0.weight")
            .unwrap()
            .shape(),
        [80, 64]
    );
}

#[test]
fn a_network_that_is_killed_ends_with_the_bytes_of_an_unbroken_one() {
    let scratch = Scratch::new();
    write_chains(&scratch, "g", 40);
    scratch.write("small.toml", "extends = 'gin'\n[data]\npath = 'g'\nlabel = 'long'\n[model]\ndim = 8\n[train]\nepochs = 12\nbatch_size = 4\ncheckpoint_every = 5\n");
    scratch.train("unbroken", "--devices 2");
    for _ in 0..6 {
        let mut child = start_and_wait(&scratch, "--devices 2");
        child.kill().unwrap();
        child.wait().unwrap();
    }
    scratch.train("run", "--devices 2 --resume");
    assert_eq!(scratch.snapshot("run"), scratch.snapshot("unbroken"));
}
