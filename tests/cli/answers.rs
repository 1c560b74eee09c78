//! Names, scores of given triples, nearest entities, and metrics by relation.

use crate::graph_files::write_people;
use crate::queries::column;
use crate::scratch::{ENTITIES, Scratch, number, read_npy, text};
use serde_json::Value;

fn rows(report: &Value) -> &[Value] {
    report["predictions"].as_array().unwrap()
}

#[test]
fn names_are_shown_and_accepted() {
    let scratch = Scratch::new();
    let names = (0..ENTITIES).map(|id| format!("e{id},=Person {}\n", id.min(58)));
    scratch.write("names.csv", format!("id,name\nmate,plays with\n{}", String::from_iter(names)));
    scratch.train("run", "--set data.names=names.csv");

    let named = scratch.json("predict run --head '=person 3' --relation 'plays with' --out a.csv");
    assert_eq!(named, scratch.json("predict run --head e3 --relation mate"));
    let tails =
        column(&named, "tail").into_iter().map(|label| label[1..].parse::<usize>().unwrap());
    assert_eq!(
        column(&named, "tail_name"),
        Vec::from_iter(tails.map(|id| format!("=Person {}", id.min(58))))
    );
    assert!(scratch.read("a.csv").contains(",1,1,'=Person 3,plays with,'=Person "));
    scratch.fails("predict run --near '=Person 58'", 2, "is the name of `e58`, `e59`");
    scratch.fails("predict run --near '=Persn 3'", 2, "the nearest names are `=Person 3`");
    scratch.fails("predict run --near e0 --out names.csv", 2, "would overwrite the data");
    scratch.write("other.csv", "x,y\n");
    scratch.fails("predict run --near e0 --names other.csv", 2, "no row names a label of this run");

    write_people(&scratch, "people");
    scratch.write("other.csv", "p 000,Ann\n");
    scratch.succeeds("train --config gcn.toml --data people --out nodes --set train.epochs=1");
    assert_eq!(
        column(&scratch.json("predict nodes --names other.csv"), "id_name")[..2],
        ["Ann", "p 001"]
    );
}

#[test]
fn a_given_triple_scores_as_it_does_among_the_answers() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    let all = scratch.json("predict run --head e0 --relation mate --top 99 --include-known");
    let lines = column(&all, "tail").into_iter().map(|tail| format!("{tail};mate;e0\n"));
    scratch.write("given.csv", format!("tail;relation;head\n{}", String::from_iter(lines)));
    let scored = scratch.json("predict run --score given.csv");
    assert_eq!(rows(&scored).len(), ENTITIES);
    for (given, answer) in rows(&scored).iter().zip(rows(&all)) {
        assert_eq!([&given["tail"], &given["score"]], [&answer["tail"], &answer["score"]]);
        assert_eq!(given["known"], ["e1", "e2", "e3"].contains(&given["tail"].as_str().unwrap()));
    }
    let tail = &column(&scored, "tail")[0];
    assert_eq!(
        rows(&scratch.json(&format!("predict run --head e0 --relation mate --tail {tail}"))),
        &rows(&scored)[..1]
    );
    scratch.write("given.csv", "e0,mate,e1\ne0,mate,f1\n");
    scratch.fails("predict run --score given.csv", 2, "given.csv:2: unknown entity `f1`");
}

#[test]
fn the_nearest_entities_are_those_of_the_exported_rows() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    scratch.succeeds("export run --out export");
    let (_, values) =
        read_npy::<f32>(std::fs::File::open(scratch.path("export/entities.npy")).unwrap());
    let labels = scratch.read("export/entities.txt");
    let own = &values[..16];
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let cosines =
        values.chunks(16).map(|row| dot(own, row) / (dot(own, own) * dot(row, row)).sqrt());
    let mut want = Vec::from_iter(labels.lines().zip(cosines).skip(1));
    want.sort_by(|a, b| b.1.total_cmp(&a.1));

    let found = scratch.json("predict run --near e0 --top 999");
    assert_eq!(rows(&found).len(), want.len());
    for (row, (label, cosine)) in rows(&found).iter().zip(want) {
        assert!(row["entity"] == label && (number(&row["cosine"]) - cosine).abs() < 1e-5, "{row}");
    }
}

#[test]
fn a_relation_has_the_metrics_of_its_own_triples() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    let report = scratch.json("evaluate run --by-relation");
    let relations = report["relations"].as_array().unwrap();
    assert!(relations.len() == 2 && number(&relations[0]["mrr"]) <= number(&relations[1]["mrr"]));
    for own in relations {
        // The other test triples stay known, so that the filter is the same.
        let test = scratch.read("data/test.txt");
        let name = own["relation"].as_str().unwrap();
        let (kept, moved): (Vec<_>, Vec<_>) =
            test.split_inclusive('\n').partition(|line| line.contains(name));
        scratch.write("part/train.txt", scratch.read("data/train.txt"));
        scratch.write("part/valid.txt", scratch.read("data/valid.txt") + &moved.concat());
        scratch.write("part/test.txt", kept.concat());
        assert_eq!(own["mrr"], scratch.json("evaluate run --data part")["mrr"]);
        assert_eq!(own["queries"], 2 * kept.len());
    }
}

#[test]
fn answers_replace_only_answers_among_the_data_and_the_run() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    for (out, kind) in [("data/train.txt", "data"), ("run/entities.txt", "run")] {
        scratch.fails(
            &format!("predict run --near e0 --out {out}"),
            2,
            &format!("overwrite the {kind}"),
        );
    }
    for entity in ["e0", "e1"] {
        scratch.succeeds(&format!("predict run --near {entity} --out run/near.csv"));
    }
}

#[test]
fn completions_know_the_flags() {
    let scratch = Scratch::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            text(&scratch.succeeds(&format!("completions {shell}")).stdout).contains("init-from")
        );
    }
}
