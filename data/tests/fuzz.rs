//! Damages valid files at random. A reader may refuse one, but must not panic.
//!
//! `GRAPHBURN_FUZZ_ROUNDS` sets how many forms each data set gets. Round N is the same every time.

use graphburn_data::graphs::{self, Options};
use graphburn_data::random::Key;
use graphburn_data::table::Format;
use graphburn_data::temporal::Series;
use graphburn_data::triples::{Graph, Inspection, Reading, Splitter};
use graphburn_data::{Content, Names, npy_header};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

const SPLITTER: Splitter = Splitter { seed: 0, valid_fraction: 0.2, test_fraction: 0.2 };
/// What means something to one of the parsers.
const TOKENS: [&[u8]; 24] = [
    b"\"",
    b",",
    b";",
    b"\t",
    b" ",
    b"\n",
    b"\r",
    b"\xc3\xa9",
    b"\xff\xfe",
    b"\0",
    b"0",
    b"-1",
    b"nan",
    b"1e39",
    b"4294967295",
    b"99999999999999999999",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"(",
    b"[]",
    b"null",
    b"id",
    b"1/2/03",
    b"# ",
];

type Files = Vec<(PathBuf, Vec<u8>)>;

/// Unpacked, so that damage reaches the parser behind the checksum.
fn fixture(name: &str) -> Files {
    fn visit(root: &Path, path: &Path) -> Files {
        if let Ok(entries) = path.read_dir() {
            let mut files =
                Vec::from_iter(entries.flat_map(|entry| visit(root, &entry.unwrap().path())));
            files.sort();
            return files;
        }
        let mut bytes = std::fs::read(path).unwrap();
        let mut plain = Vec::new();
        if flate2::read::GzDecoder::new(&bytes[..]).read_to_end(&mut plain).is_ok() {
            bytes = plain;
        }
        vec![(path.strip_prefix(root).unwrap().into(), bytes)]
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(name);
    visit(if path.is_dir() { &path } else { path.parent().unwrap() }, &path)
}

fn given(files: &[(&str, &str)]) -> Files {
    files.iter().map(|(name, text)| (name.into(), text.as_bytes().into())).collect()
}

fn damaged(bytes: &[u8], key: Key) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for key in (0..=key.below(3)).map(|change| key.at(change)) {
        let draw = |purpose: u64, bound: usize| key.at(purpose).below(bound as u64) as usize;
        // Headers decide the most.
        let at = draw(0, bytes.len().min([40, usize::MAX][draw(1, 2)]) + 1);
        let token = TOKENS[draw(2, TOKENS.len())];
        let end = |len: usize| bytes.len().min(at + len);
        let (end, new) = match draw(3, 6) {
            0 => (end(1), vec![draw(4, 256) as u8]),
            1 => (at, token.into()),
            2 => (end(token.len()), token.into()),
            3 => (end(draw(4, 30)), Vec::new()),
            4 => (at, bytes[at..end(draw(4, 60))].into()),
            _ => (bytes.len(), Vec::new()),
        };
        bytes.splice(at..end, new);
    }
    bytes
}

fn save(folder: &Path, name: &Path, bytes: &[u8]) {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = std::fs::File::create(&path).unwrap();
    match name.extension().is_some_and(|ending| ending == "gz") {
        true => flate2::write::GzEncoder::new(file, flate2::Compression::none()).write_all(bytes),
        false => file.write_all(bytes),
    }
    .unwrap();
}

/// `read` tells whether it accepted the folder.
fn fuzz(files: Files, read: fn(&Path) -> bool) {
    let rounds =
        std::env::var("GRAPHBURN_FUZZ_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    files.iter().for_each(|(name, bytes)| save(folder, name, bytes));
    assert!(read(folder), "{:?} is not valid to begin with", files[0].0);
    for round in 0..rounds {
        let (name, whole) = &files[round as usize % files.len()];
        let bytes = damaged(whole, Key::new(0).at(round));
        save(folder, name, &bytes);
        let outcome = std::panic::catch_unwind(|| read(folder));
        assert!(outcome.is_ok(), "round {round}, {name:?}: {}", bytes.escape_ascii());
        save(folder, name, whole);
    }
}

#[test]
fn triples() {
    let read = |path: &Path| {
        let reading = Reading { format: Format::default(), splitter: SPLITTER, kinds: None };
        Graph::read(&path.into(), &reading, None).map(|graph| Inspection::of(&graph)).is_ok()
    };
    fuzz(
        given(&[("g.csv", "Places\n\nhead,type,tail,note\n\"a, b\",in,c,\"x\ny\"\nc,in,d,\n")]),
        read,
    );
    fuzz(given(&[("g.txt", "a\tr\tb\r\nb\tr\tc\r\n")]), read);
    fuzz(given(&[("g.nt", "<a:a> <a:r> _:b .\n_:b <a:n> \"x\"@en .\n")]), read);
    fuzz(given(&[("g.ttl", "@prefix : <a:> .\n:a :r :b, [ :s :c ] ;\n :n 1.5 .\n")]), read);
    fuzz(given(&[("train2id.txt", "2\n0 1 0\n1 2 0\n")]), read);
    fuzz(
        given(&[
            ("edges.tsv", "subject\tpredicate\tobject\tnegated\na\tr\tb\t\nb\tr\ta\tTrue\n"),
            ("nodes.tsv", "id\tcategory\na\tbiolink:A\nb\tbiolink:B\n"),
        ]),
        read,
    );
    for name in [
        "parquet/triples.parquet",
        "tables/types.parquet",
        "ogb/biokg",
        "ogb/wikikg2",
        "ogb/wikikg2-legacy-tensors",
    ] {
        fuzz(fixture(name), read);
    }
}

#[test]
fn graphs() {
    let read = |path: &Path| {
        graphs::read(&path.into(), &Options::default()).map(|graphs| graphs.inspect()).is_ok()
    };
    let tu = [
        ("g_A.txt", "1, 2\n2, 1\n3, 4\n"),
        ("g_graph_indicator.txt", "1\n1\n2\n2\n"),
        ("g_graph_labels.txt", "1\n-1\n"),
        ("g_node_labels.txt", "0\n1\n1\n2\n"),
    ];
    fuzz(given(&tu), read);
    let musae = [
        ("edges.csv", "id_1,id_2\n0,1\n"),
        ("features.json", r#"{"0": [1, 5], "1": []}"#),
        ("target.csv", "id,kind\n0,a\n1,b\n"),
    ];
    fuzz(given(&musae), read);
    let mut featured = given(&[
        ("edges.csv", "a,b\n"),
        ("nodes.csv", "id;size;label;split\na;1,5;x;train\nb;2;y;test\n"),
    ]);
    featured.push(("features.npy".into(), [npy_header("<f4", &[2, 2]), vec![0; 16]].concat()));
    fuzz(featured, read);
    let hgb = [
        ("node.dat", "0\ta\t0\t1,2\n1\tb\t0\t3,4\n2\tc\t1\n"),
        ("link.dat", "0\t2\t0\t1.0\n2\t1\t1\t1.0\n"),
        ("label.dat", "0\ta\t0\t1\n"),
        ("label.dat.test", "1\tb\t0\t0\n"),
    ];
    fuzz(given(&hgb), read);
    fuzz(given(&[("g.txt", "a b {'weight': 2}\nb c {'weight': 1, 'is_old': True}\n")]), read);
    fuzz(given(&[("edges.csv", "1,2\n2,3\n"), ("edges_header.csv", ":START_ID,:END_ID\n")]), read);
    let joined = [
        ("buys.csv", "user_id,item_id,weight\n1,1,2\n2,1,\"1,250.5\"\n"),
        ("items.csv", "item_id,user_id,sizes\n1,2,\"[1, 2]\"\n"),
        ("users.csv", "id,born,label\n1,2001-02-03,a\n2,1999-12-31,b\n"),
    ];
    fuzz(given(&joined), read);
    fuzz(given(&[("test.txt", "0 3\n"), ("train.txt", "0 0 1 2\n1 2\n2 0 3\n3 1 2 3\n")]), read);
    fuzz(
        given(&[
            ("g.nt", "<a:a> <a:r> <a:b> .\n<a:b> <a:n> \"x\" .\n"),
            ("labels.csv", "id,label\na:a,x\na:b,y\n"),
        ]),
        read,
    );
    for name in [
        "format-1-networks/pairs",
        "ogb/saved-graphs",
        "ogb/saved-nodes",
        "ogb/mag",
        "ogb/ddi",
        "ogb/citation2",
    ] {
        fuzz(fixture(name), read);
    }
    for name in ["parquet", "parts", "arrow", "jsonl", "graph.xlsx", "graph.graphml", "graph.mtx"] {
        fuzz(fixture(&format!("tables/{name}")), read);
    }
}

#[test]
fn times() {
    let read = |path: &Path| {
        (Content::of(&path.into(), &Format::default()) == Content::Series)
            & Series::read(&path.into(), &Format::default(), &[]).is_ok()
    };
    fuzz(
        given(&[("e.csv", "from,to,when\na,b,13/03/2024 2:30 PM\nb,c,5 Mar 2024 15:30 +01:00\n")]),
        read,
    );
    fuzz(given(&[("e.txt", "1 2 1700000000\n2 3 1700000001\n")]), read);
    fuzz(
        given(&[(
            "s.json",
            r#"{"edges": [[0, 1]], "node_ids": {"a": 0, "b": 1}, "FX": [[1, 2], [3, null]]}"#,
        )]),
        read,
    );
    fuzz(fixture("format-1-networks/gauges"), read);
}

#[test]
fn names() {
    fuzz(given(&[("n.csv", "id,name\nQ90,Paris\nQ1,\n")]), |path| {
        Names::read(&path.join("n.csv"), &[]).is_ok()
    });
}
