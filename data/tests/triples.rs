//! Reading, splitting, inspecting and sampling knowledge graphs.

use graphburn_data::table::{Column, Format, Separator};
use graphburn_data::triples::*;
use std::collections::{BTreeSet, HashSet};
use std::io::Write;

const SPLITTER: Splitter = Splitter { seed: 0, valid_fraction: 0.1, test_fraction: 0.1 };
const WHOLE: Splitter = Splitter { seed: 0, valid_fraction: 0.0, test_fraction: 0.0 };
const SAMPLER: SamplerConfig = SamplerConfig {
    group_size: None,
    seed: 3,
    batch_size: 1000,
    queries: Queries::Both,
    sampling: Sampling::Epoch,
    negatives: Some(50),
    answer_negatives: 0,
};

fn read_folder(
    files: &[(&str, &[u8])],
    format: &Format,
    splitter: &Splitter,
) -> Result<Graph, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let reading = Reading { format: format.clone(), splitter: *splitter, kinds: None };
    Graph::read(&folder.path().into(), &reading, None).map_err(|error| error.to_string())
}

fn read(text: impl AsRef<[u8]>) -> Result<Graph, String> {
    read_folder(&[("g.csv", text.as_ref())], &Format::default(), &WHOLE)
}

fn labelled(graph: &Graph, split: Split) -> Vec<String> {
    graph.triples(split).iter().map(|triple| graph.labels(triple).join("\t")).collect()
}

#[test]
fn labels_are_text() {
    let graph = read("NA\tr\tnull\n007\tr\t7\nna\tr\t7.0\nna\tr\t007x\n").unwrap();
    assert_eq!(
        graph.entities.iter().collect::<Vec<_>>(),
        ["NA", "null", "007", "7", "na", "7.0", "007x"]
    );
}

#[test]
fn a_file_as_people_save_it_equals_the_clean_one() {
    let clean = "Paris, TX\tin\tUSA\nZürich\tin\tthe Alps\nUSA\tborders\tMexico\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.trim_end().into(),
        format!("\u{feff}{clean}"),
        clean.replace('\t', ";"),
        clean.replace('\t', " | "),
        clean.replace('\n', "\t\t\n\n \n\t\t\n"),
        clean.replace("Paris, TX", "\"Paris, TX\"").replace('\t', ", "),
        clean.replace("Paris, TX", "\"Paris, TX\"").replace("the Alps", "\"the Alps\"").replace('\t', "  "),
        format!("HEAD\tRelation\ttail\n{clean}"),
        format!("My places, as of May\t\t\n\nSubject\tPredicate\tObject\n{clean}"),
        format!("sep=;\nhead_id;relation_id;tail_id\n{}", clean.replace('\t', ";")),
        "head,relation,tail,note\n\"Paris, TX\",in,USA,\"a\n\nb,c,d\"\nZürich,in,\"the\r\nAlps\",\nUSA,borders,Mexico,\n".into(),
        ",source,target,type,note\n0,\"Paris, TX\",USA,in,\n1,Zürich,the Alps,in,x\n2,USA,Mexico,borders\n".into(),
    ];
    let want = read(clean).unwrap();
    assert_eq!(labelled(&want, Split::Train), clean.lines().collect::<Vec<_>>());
    for form in forms.iter().map(String::as_bytes).chain([&utf16[..]]) {
        assert_eq!(read(form).as_ref(), Ok(&want), "{}", String::from_utf8_lossy(form));
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(clean.as_bytes()).unwrap();
    assert_eq!(
        read_folder(&[("G.TSV.GZ", &gzip.finish().unwrap())], &Format::default(), &WHOLE),
        Ok(want)
    );
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_cause() {
    let long = [b"a\tr\t", &[b'x'; 2 << 20][..]].concat();
    let odd_header = format!("who,verb,what\n{}", "a,r,b\n".repeat(9));
    let cases: [(&[u8], &str); 11] = [
        (b"a\tr\tb\n\nc\tr\n", "g.csv:3: expected 3 fields (head, relation, tail), found 2"),
        (b"a,r,b\nc,r,d\nParis, TX,r,d\n", "g.csv:3: expected 3 fields, found 4"),
        (b"head,relation,tail,note\na,r,b,\"x\nc,r,d,\"y\"\n", "g.csv:2: a quote is opened"),
        (b"a\tr\tb\nc\t\td\n", "g.csv:2: the relation is empty"),
        (b"a\tr\tb\nZ\xfcrich\tr\tb\n", "g.csv:2: this is not UTF-8"),
        (
            b"Title\na\tr\tb\nc\tr\td\n",
            "g.csv:1: expected 3 fields (head, relation, tail), found 1; if this is a title, set data.skip_rows",
        ),
        (b"a,b;r,s;c\nd,e;r,s;f\n", "set data.separator"),
        (b"a\tr\tb\nhead\trelation\ttail\n", "g.csv:1: this looks like data"),
        (odd_header.as_bytes(), "g.csv:1: `who, verb, what` may be a header"),
        (b"\n\n", "g.csv: the file has no triples"),
        (&long, "g.csv:1: the line is longer"),
    ];
    for (text, message) in cases {
        let error = read(text).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn the_format_settles_what_is_ambiguous() {
    let with = |format: Format, text: &str| {
        labelled(
            &read_folder(&[("g.txt", text.as_bytes())], &format, &WHOLE).unwrap(),
            Split::Train,
        )
    };
    let names = ["Who", "verb", "what"].map(|name| Column::Name(name.into())).into();
    let numbers = [1, 3, 2].map(|number: usize| Column::Number(number.try_into().unwrap())).into();
    assert_eq!(
        with(Format { columns: Some(names), ..Format::default() }, "what,x,who,verb\nb,1,a,r\n"),
        ["a\tr\tb"]
    );
    assert_eq!(
        with(
            Format { columns: Some(numbers), skip_rows: 1, ..Format::default() },
            "1\na b r 0.5\n"
        ),
        ["a\tr\tb"]
    );
    assert_eq!(
        with(Format { header: Some(true), ..Format::default() }, "x,y,z\na,r,b\n"),
        ["a\tr\tb"]
    );
    assert_eq!(with(Format { header: Some(false), ..Format::default() }, "s,p,o\n"), ["s\tp\to"]);
    assert_eq!(
        with(Format { separator: Some(Separator::Semicolon), ..Format::default() }, "a,b;r,s;c\n"),
        ["a,b\tr,s\tc"]
    );
}

#[test]
fn a_folder_is_read_by_its_file_names() {
    let files: [(&str, &[u8]); 4] = [
        ("Train.csv", b"a,r,b"),
        ("dev.tsv", b"b\tr\tc"),
        ("test.txt", b"c r a"),
        ("notes.txt", b"x"),
    ];
    let graph = read_folder(&files, &Format::default(), &SPLITTER).unwrap();
    assert_eq!(graph.splits, [[0, 0, 1], [1, 0, 2], [2, 0, 0]].map(|triple| vec![triple].into()));
    let error =
        |files: &[(&str, &[u8])]| read_folder(files, &Format::default(), &SPLITTER).unwrap_err();
    assert!(error(&files[1..]).contains("but found dev.tsv, notes.txt, test.txt"));
    assert!(
        error(&[files[0], ("train.txt", b"a r b")])
            .contains("Train.csv, train.txt could each be the train file")
    );
}

#[test]
fn a_triple_keeps_its_side_when_the_file_grows_or_is_reordered() {
    let lines: Vec<_> =
        (0..6000).map(|i| format!("e{}\tr{}\te{}\n", i % 101, i % 7, i % 89)).collect();
    let sides = |lines: Vec<String>, seed| {
        let graph = read_folder(
            &[("g.tsv", lines.concat().as_bytes())],
            &Format::default(),
            &Splitter { seed, ..SPLITTER },
        )
        .unwrap();
        Split::ALL.map(|split| BTreeSet::from_iter(labelled(&graph, split)))
    };
    let before = sides(lines[..3000].into(), 0);
    let after = sides(lines.iter().rev().cloned().collect(), 0);
    assert!(before.iter().zip(&after).all(|(before, after)| before.is_subset(after)));
    assert_eq!(after.iter().map(BTreeSet::len).sum::<usize>(), 6000);
    assert!(after[1..].iter().all(|side| (500..700).contains(&side.len())));
    assert_ne!(sides(lines, 1), after);
}

#[test]
fn whatever_is_held_out_was_seen_in_training() {
    let text: String =
        (0..2000).map(|i| format!("e{}\tr{}\te{}\n", i / 2, i % 900, i * 7 % 1500)).collect();
    let graph = read_folder(&[("g.tsv", text.as_bytes())], &Format::default(), &SPLITTER).unwrap();
    let train = graph.triples(Split::Train);
    let entities: HashSet<_> = train.iter().flat_map(|triple| [triple[0], triple[2]]).collect();
    let relations: HashSet<_> = train.iter().map(|triple| triple[1]).collect();
    assert_eq!(
        [entities.len(), relations.len()],
        [graph.entities.count(), graph.relations.count()]
    );
    assert!(graph.triples(Split::Test).len() > 50);
}

#[test]
fn inspection_counts_duplicates_unseen_entities_and_leaks() {
    let files: [(&str, &[u8]); 3] = [
        ("train.txt", b"a r b\nb r c\na r b\n"),
        ("valid.txt", b"b r c\nx r a\n"),
        ("test.txt", b"b r a\nx r y\n"),
    ];
    let found = Inspection::of(&read_folder(&files, &Format::default(), &SPLITTER).unwrap());
    assert_eq!(
        [found.entities, found.relations, found.train, found.valid, found.test],
        [5, 1, 3, 2, 2]
    );
    let found = found.faults.unwrap();
    assert_eq!(
        [
            found.duplicates,
            found.unseen_entities,
            found.unseen_triples,
            found.leaked,
            found.leaked_reversed
        ],
        [1, 2, 2, 1, 1]
    );
    assert!(
        found.warnings[2].contains("leak from training")
            && found.warnings[2].ends_with("(b, r, c)")
    );
}

#[test]
fn labels_that_only_look_alike_stay_apart_with_a_warning() {
    let found = Inspection::of(
        &read("Zürich,in,the Alps\nZu\u{308}rich,In,the\u{a0}Alps\n7,in,007\n").unwrap(),
    );
    assert_eq!([found.entities, found.relations, found.faults.unwrap().lookalikes], [6, 2, 4]);
}

#[test]
fn an_epoch_has_every_query_and_the_next_another_order() {
    let graph = Graph::sample(0, &SPLITTER);
    let sampler = SAMPLER.init(graph.clone().into());
    let batches: Vec<_> = (0..=sampler.steps_per_epoch()).map(|step| sampler.batch(step)).collect();
    let (next, epoch) = batches.split_last().unwrap();
    let seen: HashSet<_> = epoch
        .iter()
        .flat_map(|batch| batch.queries.iter().copied().zip(batch.answers.clone()))
        .collect();
    assert_eq!(seen, graph.triples(Split::Train).iter().flat_map(Query::of).collect());
    assert!(batches.iter().all(|batch| [batch.queries.len(), batch.negatives.len()] == [1000, 50]));
    assert!(next.queries != epoch[0].queries && next.negatives != epoch[0].negatives);
}

#[test]
fn relations_are_drawn_by_the_cube_root_of_their_counts() {
    // 1, 8, 1000 and 216,000 triples, interleaved over several blocks of the index.
    let relation = |at: u32| match at {
        100_000 => 0,
        _ if at % 30_000 == 1 => 1,
        _ if at % 217 == 7 && at < 217_000 => 2,
        _ => 3,
    };
    let triples = (0..217_009).map(|at| [at, relation(at), at / 2]).collect();
    let graph = Graph {
        entities: graphburn_data::Labels::numbered(217_009),
        relations: graphburn_data::Labels::numbered(5),
        splits: [triples, Triples::default(), Triples::default()],
        ..Graph::default()
    };
    let config = SamplerConfig {
        queries: Queries::Tails,
        sampling: Sampling::CubeRoot,
        answer_negatives: 20,
        ..SAMPLER
    };
    let sampler = config.init(graph.clone().into());
    let mut drawn = [(); 4].map(|()| Vec::new());
    for batch in (0..73).map(|step| sampler.batch(step)) {
        for (query, answer) in batch.queries.into_iter().zip(batch.answers) {
            assert_eq!(
                query.completed(answer),
                [query.anchor, relation(query.anchor), query.anchor / 2]
            );
            drawn[query.relation as usize].push(query.anchor);
        }
        assert!(batch.negatives[..20].iter().all(|&id| id <= 217_009 / 2));
    }
    for (heads, (share, distinct)) in
        drawn.iter().zip([(1.0, 1), (2.0, 8), (10.0, 995), (60.0, 52_000)])
    {
        assert!(
            (heads.len() as f64 / (1000.0 * share) - 1.0).abs() < 0.1,
            "{} for {share}",
            heads.len()
        );
        assert!(HashSet::<_>::from_iter(heads).len() >= distinct);
    }
}

#[test]
fn each_group_of_queries_draws_negatives_of_its_own() {
    let graph = Graph {
        entities: graphburn_data::Labels::numbered(1_000_000),
        relations: graphburn_data::Labels::numbered(1),
        splits: [
            (0..2000).map(|at| [at, 0, at % 7]).collect(),
            Triples::default(),
            Triples::default(),
        ],
        ..Graph::default()
    };
    let config = SamplerConfig { queries: Queries::Tails, answer_negatives: 5, ..SAMPLER };
    let whole = config.init(graph.clone().into()).batch(3);
    // Three groups of 333 would leave a query out.
    let sampler = SamplerConfig { group_size: Some(400), ..config }.init(graph.into());
    assert_eq!((sampler.groups(), sampler.shape()), (3, [1002, 50]));
    let Batch { queries, negatives, .. } = sampler.batch(3);
    assert!(queries.len() == 1002 && negatives.len() == 150 && negatives[..50] == whole.negatives);
    assert!(negatives.chunks(50).all(|own| own[..5].iter().all(|&id| id < 7)));
    let even: HashSet<_> = negatives.chunks(50).flat_map(|own| &own[5..]).collect();
    assert_eq!(even.len(), 135);
}
