//! The labels of one kind of node among several.

use crate::networks::rows;
use crate::noise::lines;
use crate::scratch::{Scratch, number, read_npy, set};
use graphburn_data::random::Key;
use std::collections::BTreeSet;

/// Customers who each buy a product of one colour and return one of the other. Their label is the colour that
/// they buy, so only the edges' types tell it.
pub fn write_shop(scratch: &Scratch, folder: &str, customers: u64) {
    let colour = |id: u64| ["red", "blue"][id as usize % 2];
    let liked = |id: u64| Key::new(0).at(id).below(2);
    let write = |name: &str, text| scratch.write(&format!("{folder}/{name}.csv"), text);
    write(
        "customers",
        lines("customer_id,label", customers, |id| format!("{id},{}", colour(liked(id)))),
    );
    write("products", lines("product_id,colour", 20, |id| format!("{id},{}", colour(id))));
    for (side, name) in (0..).zip(["purchases", "returns"]) {
        let product = |id| 2 * Key::new(1 + side).at(id).below(10) + (liked(id) + side) % 2;
        write(
            name,
            lines("customer_id,product_id", customers, |id| format!("{id},{}", product(id))),
        );
    }
}

#[test]
fn the_types_of_edges_are_learned_whole_sampled_and_from_a_partition() {
    let scratch = Scratch::new();
    write_shop(&scratch, "shop", 600);
    scratch.succeeds("data partition shop --config hetero --parts 2 --out parts");
    let sampled = set("sampling.fanouts=[3,3] train.batch_size=240");
    for (run, flags) in [
        ("whole", "--data shop".into()),
        ("sampled", format!("--data shop {sampled}")),
        ("parted", format!("--data parts --devices 2 {sampled}")),
    ] {
        let keys = set("model.layers=2 model.dim=16 train.epochs=24 train.learning_rate=0.02");
        let report = scratch.json(&format!("train --config hetero --out {run} {flags} {keys}"));
        let test = &report["test"];
        assert!(test["accuracy"] == 1.0 && test["standing"] == "better", "{run}: {report}");
        assert_eq!(rows(&scratch.json(&format!("predict {run}"))).len(), 600);
    }
    // The same rule holds in a shop with other customers.
    write_shop(&scratch, "larger", 700);
    let other = scratch.json("evaluate whole --data larger");
    assert!(number(&other["accuracy"]) > 0.95, "{other}");

    scratch.succeeds("export whole --out export");
    let (shape, _) =
        read_npy::<f32>(std::fs::File::open(scratch.path("export/embeddings.npy")).unwrap());
    assert_eq!(shape, [620, 16]);
    assert_eq!(BTreeSet::from_iter(scratch.read("export/ids.txt").lines()).len(), 620);
    scratch.succeeds("report whole --backend cpu");
    assert!(scratch.read("report.html").contains("The model beats the best baseline"));
}

#[test]
fn a_resumed_run_has_the_bytes_of_an_unbroken_one() {
    let scratch = Scratch::new();
    write_shop(&scratch, "shop", 60);
    for (index, case) in
        ["hetero --data shop", "hetero --data shop --set data.features=none", "recommend"]
            .iter()
            .enumerate()
    {
        let train = |run: &str, flags: &str| {
            let keys = set(
                "model.dim=8 train.schedule=constant train.checkpoint_every=4 train.log_every=4",
            );
            scratch.succeeds(&format!("train --config {case} --out {run}-{index} {keys} {flags}"));
            scratch.snapshot(&format!("{run}-{index}/checkpoints")).pop_last()
        };
        train("run", "--set train.epochs=4");
        assert_eq!(
            train("run", "--set train.epochs=8 --resume"),
            train("unbroken", "--set train.epochs=8"),
            "{case}"
        );
    }
}

#[test]
fn without_validation_the_preset_stops_sooner_unless_the_user_sets_a_limit() {
    let scratch = Scratch::new();
    write_shop(&scratch, "shop", 60);
    let train = |keys: &str| {
        let keys = set(&format!("model.dim=4 data.valid_fraction=0 {keys}"));
        scratch.json(&format!("train --config hetero --data shop {keys}"))
    };
    assert_eq!(train("")["stopped_by"], "train.unvalidated_epochs");
    assert_eq!(train("train.epochs=50")["steps"], 50);
    scratch.fails("train --config hetero --data shop --set task.kind=link", 2, "only the labels");
}
