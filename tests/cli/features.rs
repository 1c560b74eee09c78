//! Features beside a user's own triples.

use crate::scratch::{Scratch, npy, number, read_npy, set};

const ITEMS: usize = 120;
const COLOURS: usize = 12;

/// Items whose features show their colour. The held-out items have no training triples.
pub fn items() -> Scratch {
    let scratch = Scratch::new();
    for (name, items) in [("train", 0..96), ("valid", 96..108), ("test", 108..ITEMS)] {
        let lines = items.map(|item| format!("item{item}\tis\tcolour{}\n", item % COLOURS));
        scratch.write(&format!("data/{name}.txt"), lines.collect::<String>());
    }
    let colours = (0..COLOURS).map(|colour| format!("colour{colour}\n"));
    let items = (0..ITEMS).map(|item| format!("item{item}\n"));
    scratch.write("data/entities.txt", colours.chain(items).collect::<String>());
    scratch.write("data/features.npy", npy("<f4", &[COLOURS + ITEMS, COLOURS], &values(1.0)));
    scratch
}

fn values(scale: f32) -> Vec<f32> {
    let value = |row: usize, column| {
        f32::from(row >= COLOURS && row % COLOURS == column) + (row * column % 7) as f32 / 50.0
    };
    (0..COLOURS + ITEMS)
        .flat_map(|row| (0..COLOURS).map(move |column| scale * value(row, column)))
        .collect()
}

/// How often a held-out item's colour is the first answer.
fn accuracy(scratch: &Scratch, run: &str, keys: &str) -> f64 {
    scratch.train(
        run,
        &set(&format!("{keys} train.steps=100 train.learning_rate=0.1 eval.enabled=false")),
    );
    scratch.write(
        "queries.csv",
        (96..ITEMS).map(|item| format!("item{item},is,?\n")).collect::<String>(),
    );
    let report =
        scratch.json(&format!("predict {run} --queries queries.csv --top 1 --include-known"));
    let answers = report["predictions"].as_array().unwrap().iter().zip(96..);
    answers.filter(|(answer, item)| answer["tail"] == format!("colour{}", item % COLOURS)).count()
        as f64
        / 24.0
}

#[test]
fn features_help_entities_that_have_no_training_triples() {
    let scratch = items();
    for kind in ["transe", "distmult", "complex", "rotate", "transh"] {
        let with =
            accuracy(&scratch, kind, &format!("model.kind={kind} model.feature_dropout=0.1"));
        let without = accuracy(
            &scratch,
            &format!("{kind}-bare"),
            &format!("model.kind={kind} data.features=none"),
        );
        assert!(with > 0.9 && without < 0.3, "{kind}: {with} and {without}");
    }
}

#[test]
fn separate_projections_serve_the_two_ends_of_a_query() {
    let scratch = items();
    let keys = "model.kind=distmult model.projection=separate loss.l3=1e-4";
    assert!(accuracy(&scratch, "run", keys) > 0.9);
    scratch.succeeds("export run --out export");
    let row = |name: &str, id: usize| {
        let file = std::fs::File::open(scratch.path(&format!("export/{name}.npy"))).unwrap();
        read_npy::<f32>(file).1[16 * id..][..16].to_vec()
    };
    let anchor = row("anchors", COLOURS + 3);
    let relation = row("relations", 0);
    let tail = row("entities", 3);
    let score: f32 = (0..16).map(|k| anchor[k] * relation[k] * tail[k]).sum();
    let report = scratch.json("predict run --head item3 --relation is --include-known");
    assert!((number(&report["predictions"][0]["score"]) - f64::from(score)).abs() < 1e-4);
    assert_ne!(anchor, row("entities", COLOURS + 3));
}

#[test]
fn their_type_and_unit_do_not_matter() {
    let scratch = items();
    let plain = number(&scratch.train("plain", &set("model.kind=distmult"))["loss"]);
    let doubles: Vec<_> = values(1024.0).into_iter().map(f64::from).collect();
    scratch.write("elsewhere/large.npy", npy("<f8", &[COLOURS + ITEMS, COLOURS], &doubles));
    scratch.write(
        "elsewhere/Entities.csv",
        format!("Name\r\n\r\n{}", scratch.read("data/entities.txt")),
    );
    let large =
        scratch.train("large", &set("model.kind=distmult data.features=elsewhere/large.npy"));
    assert!((number(&large["loss"]) - plain).abs() < 1e-5);
}

#[test]
fn features_that_do_not_match_are_refused() {
    let scratch = items();
    let train = "train --config small.toml --out run";
    let names = scratch.read("data/entities.txt");
    let shape = [COLOURS + ITEMS, COLOURS];
    for (edited, message) in [
        (names.replace("item7\n", "item07\n"), "train.txt:8: unknown entity `item7`"),
        (names.replace("item7\n", "item6\n"), "entities.txt:20: `item6` is named twice"),
        (names.replace("item7\n", ""), "features.npy: it has 132 rows for 131 entities"),
    ] {
        scratch.write("data/entities.txt", edited);
        scratch.fails(train, 2, message);
    }
    scratch.write("data/entities.txt", names);
    let whole = npy("<f4", &shape, &values(1.0));
    let mut broken = values(1.0);
    broken[5 * COLOURS] = f32::NAN;
    for (bytes, message) in [
        (&npy("<f4", &shape, &broken)[..], "row 5, counted from 0, holds NaN"),
        (&whole[..whole.len() - 1], "the file is cut short"),
        (b"1,2,3", "this is not a .npy array"),
    ] {
        scratch.write("data/features.npy", bytes);
        scratch.fails(train, 2, message);
    }
}

#[test]
fn a_run_knows_its_features_and_finds_them_when_told() {
    let scratch = items();
    let report = scratch.train("run", "");
    std::fs::rename(scratch.path("data"), scratch.path("moved")).unwrap();
    scratch.fails("evaluate run", 2, "say where it is with --data");
    assert_eq!(scratch.metrics("run --data moved"), report["test"]);
    scratch.write("moved/features.npy", npy("<f4", &[COLOURS + ITEMS, COLOURS], &values(2.0)));
    scratch.fails("evaluate run --data moved", 2, "its features differ");
    scratch.fails("train --out run --resume --data moved", 2, "its features differ");
}
