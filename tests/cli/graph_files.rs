//! Graphs as users and publishers save them.

use crate::ogb::FIXTURES;
use crate::scratch::{Scratch, npy, number, set, text};
use serde_json::{Value, json};
use std::io::Write;

const PEOPLE: usize = 60;
const CLUBS: [&str; 3] = ["chess", "=rowing", "Zoë's"];

/// People in three clubs, who know the next two of their own. Every fourth has no label, and the
/// last knows nobody. A row of nodes is an id, an age, a town and a label.
pub fn people() -> [Vec<Vec<String>>; 2] {
    let node = |id: usize| {
        let age =
            if id % 7 == 3 { String::new() } else { format!("{}.5", 20 + id % 3 * 10 + id % 4) };
        vec![
            format!("p {id:03}"),
            age,
            ["Ely", "Rye, Kent"][id % 2].into(),
            if id % 4 == 1 { "" } else { CLUBS[id % 3] }.into(),
        ]
    };
    let pairs = (0..PEOPLE - 7).flat_map(|id| [[id, id + 3], [id, id + 6]]).chain([[0, 0], [0, 3]]);
    [
        (0..PEOPLE).map(node).collect(),
        pairs.map(|pair| pair.map(|id| format!("p {id:03}")).into()).collect(),
    ]
}

pub fn table(header: &str, rows: &[Vec<String>], separator: char) -> String {
    let cell =
        |cell: &String| if cell.contains(separator) { format!("\"{cell}\"") } else { cell.clone() };
    let lines = rows
        .iter()
        .map(|row| Vec::from_iter(row.iter().map(cell)).join(&separator.to_string()) + "\n");
    header.to_string() + &lines.collect::<String>()
}

pub fn write_people(scratch: &Scratch, folder: &str) {
    let [nodes, edges] = people();
    scratch.write(&format!("{folder}/nodes.csv"), table("id,age,town,label\n", &nodes, ','));
    scratch.write(&format!("{folder}/edges.csv"), table("source,target\n", &edges, ','));
}

/// Chains with the ids 0, 1, … in each. `long` is missing for some, and one has a single node.
/// Their places differ by a trace, so that a split does not keep those of one length together.
pub fn write_chains(scratch: &Scratch, folder: &str, count: usize) {
    let mut files =
        ["graph,id,kind,place\n", "graph,source,target,weight\n", "id,length,long,odd\n"]
            .map(String::from);
    for graph in 0..count {
        let len = 1 + graph * 5 % 12;
        files[0].extend(
            (0..len).map(|node| {
                format!("g{graph},{node},{},{node}.00{graph:03}\n", ["a", "b"][node % 2])
            }),
        );
        files[1].extend(
            (1..len).map(|node| format!("g{graph},{},{node},{}\n", node - 1, node as f32 / 4.0)),
        );
        let long = if graph % 5 == 0 {
            ""
        } else if len > 6 {
            "yes"
        } else {
            "no"
        };
        files[2] += &format!("g{graph},{}.25,{long},{}\n", 100 * len, len % 2);
    }
    for (name, text) in ["nodes", "edges", "graphs"].into_iter().zip(files) {
        scratch.write(&format!("{folder}/{name}.csv"), text);
    }
}

fn predictions(scratch: &Scratch, data: &str, keys: &str) -> Value {
    scratch.succeeds(&format!(
        "train --config gcn --data {data} --out run-{data} --set train.epochs=3 {}",
        set(keys)
    ));
    scratch.json(&format!("predict run-{data}"))
}

#[test]
fn a_table_as_people_save_it_gives_the_result_of_a_clean_one() {
    let scratch = Scratch::new();
    let [nodes, edges] = people();
    write_people(&scratch, "clean");
    let clean = predictions(&scratch, "clean", "");

    let mut german = nodes.clone();
    german.iter_mut().for_each(|row| row[1] = row[1].replace('.', ","));
    scratch.write(
        "excel/Nodes.CSV",
        table("\u{feff}Members;;;\n\nID;Age;Town;Label\n", &german, ';').replace('\n', "\r\n"),
    );
    scratch.write("excel/my_edges.tsv", table("# From a survey\n# 2024\n", &edges, '\t'));
    assert_eq!(predictions(&scratch, "excel", ""), clean);

    let moved = |row: &Vec<String>| {
        vec![row[3].clone(), "x".into(), row[1].clone(), row[0].clone(), row[2].clone()]
    };
    let rows: Vec<_> = nodes
        .iter()
        .map(moved)
        .map(|row| {
            Vec::from_iter(
                row.into_iter().map(|cell| if cell.is_empty() { "NA".into() } else { cell }),
            )
        })
        .collect();
    scratch.write("named/people.csv", table("club,note,age,person,town\n", &rows, ','));
    scratch.write("named/knows.csv", table("who,whom\n", &edges, ','));
    let keys = "data.nodes=people.csv data.edges=knows.csv data.id=person data.label=club data.ignore=note";
    assert_eq!(predictions(&scratch, "named", keys), clean);
}

#[test]
fn bad_tables_name_the_file_the_line_and_the_cause() {
    let cases = [
        (
            "edges",
            "p 001,p 004",
            "p 001,P 004",
            "edges.csv:4: unknown node `P 004`; the nearest spellings are `p 004`",
        ),
        ("edges", "p 001,p 004", ",p 004", "edges.csv:4: the id in column 1 is empty"),
        ("nodes", "p 002", "p 000", "nodes.csv:4: the id `p 000` is also on line 2"),
        ("nodes", "p 002,42.5", "p 002,4z", "nodes.csv:4: `4z` is not a finite number"),
        ("nodes", "p 002,42.5", "p 002,1e99", "nodes.csv:4: `1e99` is not a finite number"),
        ("nodes", "p 002,42.5", "p 002,4,2,5", "nodes.csv:4: expected 4 fields, found 6"),
        (
            "nodes",
            "town,label",
            "town,club",
            "there are no labels; name their column with data.label",
        ),
        ("nodes", "age,town", "age,age", "two columns are named `age`"),
    ];
    for (file, old, new, message) in cases {
        let scratch = Scratch::new();
        let path = format!("g/{file}.csv");
        write_people(&scratch, "g");
        scratch.write(&path, scratch.read(&path).replacen(old, new, 1));
        scratch.fails("train --config gcn --data g --out run", 2, message);
        assert!(!scratch.path("run").exists());
    }
    let scratch = Scratch::new();
    write_people(&scratch, "g");
    for (key, message) in [
        ("data.label=clubs", "data.label names `clubs`, but the header has: id, age, town, label"),
        ("data.ignore=agee", "data.ignore names `agee`"),
        ("task.metric=rmse", "a multi-class target has accuracy"),
        ("task.target=regression", "is not numbers"),
        ("task.kind=graph", "this is one graph"),
    ] {
        scratch.fails(&format!("train --config gcn --data g --set {key}"), 2, message);
    }
}

#[test]
fn names_are_no_features_and_codes_are_categories() {
    let scratch = Scratch::new();
    let row = |id: usize| {
        format!(
            "{id},name {id},0{},{},{}\n",
            id % 3,
            id % 2,
            ["Train", "val", "TEST", ""][id / 2 % 4]
        )
    };
    scratch.write(
        "g/nodes.csv",
        "id,name,zip,y,split\n".to_string() + &(0..40).map(row).collect::<String>(),
    );
    scratch.write("g/edges.csv", "source,target\n");
    let output = scratch.succeeds("train --config sage --data g --out run --set train.epochs=2");
    for message in
        ["`name`, is text that hardly repeats", "binary", "10 train, 10 valid and 10 test"]
    {
        assert!(text(&output.stderr).contains(message), "{}", text(&output.stderr));
    }
    scratch.succeeds("export run --out export");
    let model: Value = scratch.read("export/model.json").parse().unwrap();
    assert_eq!(
        model["encoding"]["nodes"],
        json!([
            { "name": "zip", "categories": ["00", "01", "02"] },
            { "name": "(neighbours)", "numbers": [{ "mean": 0.0, "deviation": 1.0 }] },
        ])
    );
}

/// A path of four nodes with the same features and labels, in several layouts.
#[test]
fn public_layouts_give_the_same_graph() {
    let scratch = Scratch::new();
    let zip = |name: &str, arrays: &[(&str, Vec<u8>)]| {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (key, bytes) in arrays {
            zip.start_file(format!("{key}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(bytes).unwrap();
        }
        scratch.write(name, zip.finish().unwrap().into_inner());
    };
    let features = npy("<f4", &[4, 1], &[1f32, 2.0, 4.0, 8.0]);
    let labels = npy("<i8", &[4], &[0i64, -1, 1, 1]);
    zip(
        "pyg/g.npz",
        &[
            ("x", features.clone()),
            ("y", labels.clone()),
            ("edge_index", npy("<i4", &[2, 3], &[0, 1, 2, 1, 2, 3])),
        ],
    );
    zip(
        "rows/g.npz",
        &[
            ("node_features", features),
            ("node_labels", labels),
            ("edges", npy("<i4", &[3, 2], &[0, 1, 1, 2, 2, 3])),
        ],
    );
    let raw = [
        ("edge", "0,1\n1,2\n2,3\n"),
        ("num-node-list", "4\n"),
        ("num-edge-list", "3\n"),
        ("node-feat", "1\n2\n4\n8\n"),
        ("node-label", "0\n\n1\n1\n"),
    ];
    raw.iter().for_each(|(name, text)| scratch.write(&format!("ogb/raw/{name}.csv"), text));
    scratch.write("own/nodes.csv", "id,size,label\n0,1,0\n1,2,\n2,4,1\n3,8,1\n");
    scratch.write("own/edges.csv", "0,1\n1,2\n2,3\n");
    let own = predictions(&scratch, "own", "");
    for layout in ["pyg", "rows", "ogb"] {
        assert_eq!(predictions(&scratch, layout, ""), own, "{layout}");
        let counts = scratch.json(&format!("data inspect {layout}"));
        assert_eq!(
            ["graphs", "nodes", "edges"].map(|field| number(&counts[field])),
            [1.0, 4.0, 3.0]
        );
    }
    scratch.write("ogb/raw/edge.csv", "0,1\n1,4\n2,3\n");
    scratch.fails("data inspect ogb", 2, "edge.csv:2: the edge [1, 4] leaves its graph of 4 nodes");
    scratch.write("ogb/raw/num-node-list.csv", "4000000000\n");
    scratch.fails("data inspect ogb", 2, "the limit is");
    assert_eq!(scratch.json("data inspect own/edges.csv")["nodes"], 4);
}

#[test]
fn what_ogb_saves_in_binary_is_read() {
    let scratch = Scratch::new();
    for (name, preset, counts) in [("nodes", "gcn", [1.0, 30.0]), ("graphs", "gin", [30.0, 150.0])]
    {
        let data = format!("'{FIXTURES}/saved-{name}'");
        let found = scratch.json(&format!("data inspect {data}"));
        assert_eq!(["graphs", "nodes"].map(|field| number(&found[field])), counts);
        let output = scratch
            .succeeds(&format!("train --config {preset} --data {data} --set train.epochs=1"));
        assert!(
            text(&output.stderr).contains("19 train, 5 valid and 5 test"),
            "{}",
            text(&output.stderr)
        );
    }
}

#[test]
fn a_row_of_totals_is_refused_and_a_lack_of_edges_is_told() {
    let scratch = Scratch::new();
    write_people(&scratch, "people");
    scratch.write("people/edges.csv", "source,target\n");
    assert!(text(&scratch.succeeds("data inspect people").stderr).contains("there are no edges"));
    let nodes = scratch.read("people/nodes.csv");
    scratch.write("people/nodes.csv", nodes.clone() + "Source: the club\n");
    assert!(text(&scratch.succeeds("data inspect people").stderr).contains("if it is a remark"));
    scratch.write("people/nodes.csv", nodes + "Total,1890,,\n");
    scratch.fails("data inspect people", 2, "nodes.csv:62: `Total` looks like a row of totals");
    scratch.write("people/edges.csv", "source,target\np 000,Total\n");
    assert_eq!(scratch.json("data inspect people")["nodes"], 61);
}
