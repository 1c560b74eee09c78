//! Files as other tools export them. `tests/tables/exports.py` had those tools write the fixtures.

use crate::scratch::Scratch;
use serde_json::json;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tables");

#[test]
fn every_format_of_a_graph_gives_the_same_model() {
    let scratch = Scratch::new();
    let outcome = |name: &str| {
        let data = format!("'{FIXTURES}/{name}'");
        let report = scratch.json(&format!("data inspect {data}"));
        scratch.succeeds(&format!(
            "train --config gcn --data {data} --out {name} --set train.epochs=3"
        ));
        [report["nodes"].clone(), report["edges"].clone(), scratch.json(&format!("predict {name}"))]
    };
    let plain = outcome("csv");
    assert_eq!(plain[..2], [24, 36]);
    for name in ["parquet", "parts", "arrow", "jsonl", "graph.xlsx", "graph.graphml"] {
        assert_eq!(outcome(name), plain, "{name}");
    }
    let matrix = scratch.json(&format!("data inspect '{FIXTURES}/graph.mtx'"));
    assert_eq!([&matrix["nodes"], &matrix["edges"], &matrix["self_loops"]], [24, 36, 0]);
}

#[test]
fn uuids_and_decimals_are_ids_as_text_has_them_and_unused_columns_refuse_nothing() {
    let scratch = Scratch::new();
    scratch.succeeds(&format!("data split '{FIXTURES}/types.parquet' --out parts"));
    let row =
        |row: usize| format!("00000000-0000-0000-0000-00000000008{row}\tlikes\t{}\n", 25 + row);
    assert_eq!(scratch.read("parts/train.txt"), String::from_iter((0..3).map(row)));
}

#[test]
fn turtle_is_its_n_triples() {
    let scratch = Scratch::new();
    scratch.write("g.ttl", "@prefix : <http://e.org/> .\n:a :r :b, :c ;\n  :name \"A\" .\n");
    scratch.write("g.nt", "<http://e.org/a> <http://e.org/r> <http://e.org/b> .\n<http://e.org/a> <http://e.org/r> <http://e.org/c> .\n");
    for name in ["ttl", "nt"] {
        scratch.succeeds(&format!("data split g.{name} --out {name}"));
    }
    assert_eq!(scratch.read("ttl/train.txt"), scratch.read("nt/train.txt"));
}

#[test]
fn neo4j_has_a_file_for_each_kind() {
    let scratch = Scratch::new();
    scratch.write(
        "g/people.csv",
        "personId:ID(Person),born:int,:LABEL\n1,1964,Person\n2,1967,Person\n",
    );
    scratch.write("g/films_header.csv", "filmId:ID(Film),year:int,:LABEL\n");
    scratch.write("g/films-part1.csv", "1,1999,Film\n");
    scratch.write("g/films-part2.csv", "2,2003,Film\n");
    scratch.write(
        "g/roles.csv",
        ":START_ID(Person),:END_ID(Film),:TYPE\n1,1,ACTED_IN\n2,1,ACTED_IN\n2,1,DIRECTED\n",
    );
    let report = scratch.json("data inspect g");
    assert_eq!(report["node_types"], json!({"Person": 2, "Film": 2}));
    assert_eq!(report["edge_types"], json!({"ACTED_IN": 2, "DIRECTED": 1}));
}

#[test]
fn each_format_has_its_limit() {
    let scratch = Scratch::new();
    for name in ["bomb.parquet", "bomb.arrow"] {
        scratch.fails(
            &format!("data inspect '{FIXTURES}/{name}'"),
            2,
            "the limit of 250 times its size",
        );
    }
    let mut workbook = std::fs::read(format!("{FIXTURES}/graph.xlsx")).unwrap();
    let listed = workbook.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    workbook[listed + 24..][..4].copy_from_slice(&4_000_000_000u32.to_le_bytes());
    let long = "x".repeat(2 << 20);
    let kinds = String::from_iter((0..4000).map(|id| format!("n{id},n{id},k{0},k{0}\n", id / 3)));
    for (name, content, cause) in [
        ("g.xlsx", workbook, "the limit of 250 times its size"),
        (
            "g.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n2000000000 2000000000 1\n1 2\n"
                .into(),
            "limit of 10000000",
        ),
        ("g.jsonl", format!("{{\"source\": \"{long}\", \"target\": 1}}\n").into(), "limit"),
        (
            "g.csv",
            format!("source,target,source_type,target_type\n{kinds}").into(),
            "limit of 1000",
        ),
    ] {
        scratch.write(name, content);
        scratch.fails(&format!("data inspect {name}"), 2, cause);
    }
}
