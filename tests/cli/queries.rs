//! `predict`, `evaluate`, `export` and `data`.

use crate::scratch::{Scratch, number, text};
use serde_json::Value;

pub fn column(report: &Value, name: &str) -> Vec<String> {
    report["predictions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[name].as_str().unwrap().into())
        .collect()
}

#[test]
fn known_triples_are_left_out_unless_asked_for_even_after_the_data_is_gone() {
    let scratch = Scratch::new();
    let report = scratch.train("run", "");
    std::fs::remove_dir_all(scratch.path("data")).unwrap();
    let tails = |flags| {
        column(
            &scratch.json(&format!("predict run --head e0 --relation mate --top 999 {flags}")),
            "tail",
        )
    };
    let new = tails("");
    let all = tails("--include-known");
    let mut known: Vec<_> = all.iter().filter(|tail| !new.contains(tail)).collect();
    known.sort();
    assert_eq!(known, ["e1", "e2", "e3"]);
    assert_eq!(all.len(), 60);
    assert_eq!(scratch.metrics("run"), report["test"]);
}

#[test]
fn a_file_of_queries_may_have_the_columns_of_the_data_or_its_own() {
    let scratch = Scratch::new();
    scratch.write("export.csv", format!("who\thow\twhom\n{}", scratch.read("data/train.txt")));
    scratch.train("run", r#"--data export.csv --set 'data.columns=["who","how","whom"]'"#);
    let single = scratch.json("predict run --head e3 --relation next");
    for (file, flags) in [
        ("e3,next,?\n", ""),
        ("Whom;Note;Who;How\n?;urgent;e3;next\n", ""),
        ("?,next,e3\n", "--set data.columns=[3,2,1]"),
        ("a,b,c\ne3,next,?\n", "--set data.header=true"),
    ] {
        scratch.write("queries.csv", file);
        assert_eq!(scratch.json(&format!("predict run --queries queries.csv {flags}")), single);
    }
    scratch.fails("predict run --queries queries.csv --set model.dim=4", 2, "takes only data.sep");
}

#[test]
fn a_file_of_queries_gets_the_answers_of_single_ones() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    let single = |query| scratch.json(&format!("predict run {query} --top 2"));
    let tails = single("--head e3 --relation next");
    let heads = single("--tail e9 --relation mate");
    for file in [
        "e3\tnext\t?\n?\tmate\te9\n",
        "e3,next\n\n,mate,e9\n",
        "Relation;Tail;Head\nnext;;e3\nmate;e9;\n",
    ] {
        scratch.write("queries.csv", file);
        let both = scratch.json("predict run --queries queries.csv --top 2 --out answers.csv");
        for name in ["head", "tail"] {
            assert_eq!(column(&both, name), [column(&tails, name), column(&heads, name)].concat());
        }
    }
    let answers = scratch.read("answers.csv");
    assert!(
        answers.starts_with("head,relation,tail,score,rank,query\ne3,next,")
            && answers.ends_with(",2,2\n")
    );
    scratch.fails(
        "predict run --queries queries.csv --out queries.csv",
        2,
        "queries.csv: this would overwrite the data, or another input",
    );
    scratch.fails("predict run --queries queries.csv --out data", 2, "not a plain file");
    scratch.write("queries.csv", "e3,next,?\ne3,next,e4\n");
    scratch.fails(
        "predict run --queries queries.csv",
        2,
        "queries.csv:2: a query has a head or a tail",
    );
}

#[test]
fn an_unknown_label_gets_its_nearest_spellings() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    scratch.fails(
        "predict run --head E17 --relation mate",
        2,
        "unknown entity `E17`; the nearest spellings are `e17`",
    );
    scratch.fails(
        "predict run --head e1 --relation nxet",
        2,
        "unknown relation `nxet`; the nearest spellings are `next`",
    );
    scratch.fails("predict data --head e1 --relation next", 2, "there is no run here");
}

#[test]
fn labels_stay_text_in_a_spreadsheet_and_in_a_shell() {
    let scratch = Scratch::new();
    scratch.write("odd.tsv", "-it's $(x)\t@r\t=1+1\n-5\t@r\ta, \"b\"\n");
    let output = scratch.succeeds("train --config small.toml --data odd.tsv --out run");
    let suggestion = text(&output.stdout).lines().last().unwrap();
    let suggestion = &suggestion[suggestion.find(" predict ").unwrap() + 1..];
    scratch.succeeds(&format!("{} --out answers.csv", suggestion.replace("--top 3", "")));
    let answers = scratch.read("answers.csv");
    for tail in ["'=1+1", "-5", "\"a, \"\"b\"\"\""] {
        assert!(answers.contains(&format!("\n'-it's $(x),'@r,{tail},")), "{answers}");
    }
}

#[test]
fn other_data_is_matched_by_label() {
    let scratch = Scratch::new();
    let report = scratch.train("run", "");
    for (from, to) in [("train", "train"), ("valid", "test"), ("test", "valid")] {
        let reversed: Vec<_> =
            scratch.read(&format!("data/{from}.txt")).lines().rev().map(String::from).collect();
        scratch.write(&format!("swapped/{to}.txt"), reversed.join("\n"));
    }
    assert!(
        (number(&scratch.json("evaluate run --data swapped")["mrr"])
            - number(&report["valid"]["mrr"]))
        .abs()
            < 1e-12
    );
    scratch.write("swapped/test.txt", "e1\tnext\tstranger");
    scratch.fails("evaluate run --data swapped", 2, "unknown entity `stranger`");
}

#[test]
fn export_overwrites_nothing_but_an_export() {
    let scratch = Scratch::new();
    scratch.train("run", "");
    scratch.write("data/entities.txt", "mine");
    scratch.fails("export run --out data", 2, "entities.txt would be overwritten");
    assert_eq!(scratch.read("data/entities.txt"), "mine");
}

#[test]
fn written_splits_read_back_the_same() {
    let scratch = Scratch::new();
    let generated = scratch.json("data generate sample --out made");
    assert_eq!(generated["train"], scratch.json("data inspect sample")["train"]);
    let split = scratch
        .json("data split made/train.txt --out again --set seed=1 --set data.test_fraction=0.2");
    assert!((0.18..0.22).contains(&(number(&split["test"]) / number(&generated["train"]))));
    assert_eq!(scratch.json("data inspect again")["test"], split["test"]);
    scratch.fails("data generate sample --out data", 2, "would be overwritten");
}

/// As pandas saves a filtered frame. The labels are numbers, so the index could pass for them.
#[test]
fn the_index_of_a_data_frame_is_no_label() {
    let scratch = Scratch::new();
    scratch.write(
        "numbers.tsv",
        scratch
            .read("data/train.txt")
            .replace("\te", "\t")
            .replace("\ne", "\n")
            .replacen('e', "", 1),
    );
    scratch.train("run", "--data numbers.tsv");
    let one = "--head 3 --relation next --include-known";
    for (flags, plain, indexed) in [
        (format!("{one} --candidates"), "id\n8\n9\n", ",wanted\n41,8\n17,9\n"),
        (format!("{one} --candidates"), "id\n8\n9\n", ",share\n8,0.5\n9,0.25\n"),
        (
            "--queries".into(),
            "head,relation\n3,next\n5,mate\n",
            ",head,relation\n41,3,next\n17,5,mate\n",
        ),
        ("--queries".into(), "?,next,3\n5,mate,?\n", ",next,3\n5,mate,\n"),
        (
            "--near 3 --top 59 --names".into(),
            "id,name\n3,three\n8,eight\n",
            ",number,word\n41,3,three\n17,8,eight\n",
        ),
    ] {
        let [expected, found] = [plain, indexed].map(|table| {
            scratch.write("table.csv", table);
            scratch.json(&format!("predict run {flags} table.csv"))
        });
        assert_eq!(found, expected, "{indexed}");
    }
}
