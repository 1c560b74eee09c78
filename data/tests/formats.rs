//! Parquet, N-Triples and dates give what plain tables give, and packed files have limits.

use graphburn_data::table::{DateOrder, Format};
use graphburn_data::temporal::Series;
use graphburn_data::triples::{Graph, Reading, Splitter};
use graphburn_data::{Names, Npz, TorchFile};
use std::io::Write;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const WHOLE: Splitter = Splitter { seed: 0, valid_fraction: 0.0, test_fraction: 0.0 };

/// pandas wrote these.
fn parquet(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/fixtures/parquet/{name}.parquet"))
}

fn file(name: &str, content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    (folder, path)
}

fn triples(path: &Path) -> Result<Graph, String> {
    let reading = Reading { format: Format::default(), splitter: WHOLE, kinds: None };
    Graph::read(&path.into(), &reading, None).map_err(|error| error.to_string())
}

fn events(path: &Path, date_order: Option<DateOrder>) -> Result<(Vec<f64>, Vec<String>), String> {
    match Series::read(&path.into(), &Format { date_order, ..Format::default() }, &[]) {
        Ok(Series::Events(events)) => {
            Ok((events.times, events.ids.iter().map(Into::into).collect()))
        }
        Ok(Series::Signals(_)) => unreachable!(),
        Err(error) => Err(error.to_string()),
    }
}

#[test]
fn parquet_is_read_by_its_column_names() {
    let clean = file("g.tsv", "Paris, TX\tin\tUSA\nZürich\tin\tthe Alps\nUSA\tborders\tMexico\n");
    assert_eq!(triples(&parquet("triples")), triples(&clean.1));
    assert!(triples(&parquet("lists")).unwrap_err().contains("`tail` holds lists"));
    assert!(triples(&file("g.parquet", "a,r,b\n").1).unwrap_err().contains("g.parquet: "));

    // Beside its text, it is not a second file of triples.
    std::fs::copy(parquet("lists"), clean.0.path().join("g.parquet")).unwrap();
    assert_eq!(triples(clean.0.path()), triples(&clean.1));
}

#[test]
fn n_triples_lose_only_their_literals() {
    let text = "# a comment\n<http://e.org/Z\\u00FCrich> <http://e.org/in> _:alps . # another\n\
        _:alps <http://e.org/name> \"the \\\"Alps\\\" <x> .\"@en .\n\
        _:alps\t<http://e.org/in>\t<http://e.org/a,b>.\n";
    let clean =
        "http://e.org/Zürich\thttp://e.org/in\t_:alps\n_:alps\thttp://e.org/in\thttp://e.org/a,b\n";
    assert_eq!(triples(&file("g.nt", text).1), Ok(triples(&file("g.tsv", clean).1).unwrap()));
    let error = triples(&file("g.nt", format!("{text}<a> <b> .\n")).1).unwrap_err();
    assert!(error.contains("g.nt:5: "), "{error}");
}

#[test]
fn every_spelling_of_the_times_gives_the_same_events() {
    let table = |[a, b, c]: [&str; 3]| {
        file("e.csv", format!("source;target;time\n1;007;{a}\n2;1;{b}\n3;2;{c}\n"))
    };
    let want = events(&table(["1709649000", "1710288000", "1711962900"]).1, None);
    assert!(want.is_ok());
    for times in [
        ["05/03/2024 14:30", "13/03/2024", "01/04/2024 09:15"],
        ["3/5/24 2:30 PM", "3/13/24 12:00 AM", "4/1/24 9:15 AM"],
        ["05.03.2024 14:30", "13 March 2024", "2024/04/01 09:15:00"],
    ] {
        assert_eq!(events(&table(times).1, None), want, "{times:?}");
    }
    for name in ["events-ns", "events-us"] {
        assert_eq!(events(&parquet(name), None), want, "{name}");
    }

    let unclear = table(["05/03/2024 14:30", "2024-03-13", "01/04/2024 09:15"]);
    assert!(
        events(&unclear.1, None).unwrap_err().contains("e.csv:2: `05/03/2024 14:30` could start")
    );
    assert_eq!(events(&unclear.1, Some(DateOrder::DayFirst)), want);
    let mixed = events(&table(["13/03/2024", "01/04/2024", "03/14/2024"]).1, None);
    assert!(
        mixed.unwrap_err().contains("e.csv:4: `03/14/2024` has its day and its month in another")
    );
}

#[test]
fn names_are_read_with_any_header_or_none() {
    for text in ["Q90\tParis, France\nQ1\t\n", "Label,ID,notes\n\"Paris, France\",Q90,\n,Q1,x\n"] {
        let names = Names::read(&file("names.csv", text).1, &[]).unwrap();
        assert_eq!(["Q90", "Q1"].map(|label| names.of(label)), ["Paris, France", "Q1"]);
    }
    let error = Names::read(&file("names.csv", "Q90,Paris\nQ90,Rome\n").1, &[]).unwrap_err();
    assert!(error.to_string().ends_with("names.csv:2: `Q90` is already named `Paris`"));
}

#[test]
fn files_that_are_made_to_fill_the_memory_are_refused() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    gzip.write_all(format!("a,r,{}\n", "b".repeat(100)).repeat(10_000).as_bytes()).unwrap();
    let bomb = file("g.csv.gz", gzip.finish().unwrap().repeat(1000));
    assert!(triples(&bomb.1).unwrap_err().contains("the limit of 250 times its size"));

    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("x.npy", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(&[0; 1000]).unwrap();
    let mut bytes = zip.finish().unwrap().into_inner();
    let listed = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    bytes[listed + 24..][..4].copy_from_slice(&4_000_000_000u32.to_le_bytes());
    let error = Npz::open(&file("g.npz", bytes).1).unwrap().array("x").unwrap_err();
    assert!(error.to_string().contains("the limit of 800 times its size"), "{error}");

    let start =
        [b"\x80\x02\x8a\x0a", &0x1950_a86a_20f9_469c_fc6c_u128.to_le_bytes()[..10], b"."].concat();
    for (opcodes, cause) in [(&b"("[..], "nested deeper"), (b")\x85", "more objects")] {
        let pickle = file("deep.pt", [start.clone(), opcodes.repeat(4 << 20)].concat());
        assert!(TorchFile::open(&pickle.1).err().unwrap().to_string().contains(cause));
    }
}
