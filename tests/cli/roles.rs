//! Each column gets the role that its owner means, or the command asks.

use crate::networks::rows;
use crate::scratch::{Scratch, number, set, text};
use graphburn_data::random::Key;
use serde_json::{Value, json};

const ROWS: usize = 120;

/// A table of `ROWS` rows. In `row`, `{i}` is the row's number, `{a}` and `{b}` are among 20 nodes, and
/// `{r}` is one of three relations. No two rows have the same pair of nodes.
fn table(header: &str, row: &str) -> String {
    let line = |i: usize| {
        let a = i * 7 % 20;
        let relation = Key::new(0).at(i as u64).below(3) as usize;
        let values = [("{i}", i), ("{a}", a), ("{b}", (a + 1 + i / 20) % 20), ("{r}", relation)];
        let filled =
            |row: String, (name, value): &(&str, usize)| row.replace(name, &value.to_string());
        values.iter().fold(row.into(), filled) + "\n"
    };
    format!("{header}\n{}", String::from_iter((0..ROWS).map(line)))
}

/// The report of `data inspect`, and its warnings.
fn inspect(scratch: &Scratch, arguments: &str) -> (Value, String) {
    let output = scratch.succeeds(&format!("data inspect {arguments} --json"));
    (serde_json::from_slice(&output.stdout).unwrap(), text(&output.stderr).into())
}

/// Asserts that `line` stops with `cause`, and advises each of `settings`, which it returns as flags.
#[track_caller]
fn advice<const N: usize>(
    scratch: &Scratch,
    line: &str,
    cause: &str,
    settings: [&str; N],
) -> [String; N] {
    scratch.fails(line, 2, cause);
    settings.map(|setting| {
        scratch.fails(line, 2, setting);
        format!("--set '{setting}'")
    })
}

#[test]
fn the_ends_are_ids_and_no_row_number_or_year() {
    let scratch = Scratch::new();
    for (header, row, source) in [
        ("source,target", "{a},{b}", "source"),
        (",u,v", "{i},{a},{b}", "u"),
        ("Unnamed: 0,u,v", "{i},{a},{b}", "u"),
        ("number,u,v", "{i},n{a},n{b}", "u"),
        ("year,u,v", "199{r},{a},{b}", "u"),
        ("edge_id,who,whom", "1{i},{a},{b}", "who"),
        ("", "17000{i}0000 {a} {b}", "column 2"),
        ("", "{a} {b} {'weight': 2{r}}", "source"),
        ("source,target", "{a},{b}.0", "source"),
        ("Source,Target,Type,Id,Weight", "{a},{b},Undirected,{i},1.5", "Source"),
        ("20 120", "{a} {b}", "column 1"),
    ] {
        scratch.write("edges.csv", table(header, row));
        let (report, _) = inspect(&scratch, "edges.csv --config gcn-link");
        assert_eq!([&report["nodes"], &report["edges"]], [20, ROWS], "{header}");
        assert_eq!(report["columns"][source], "source", "{header}");
    }
    scratch.write("edges.csv", "0 1 0 1 0 0 1 0\n".repeat(8));
    scratch.fails("data inspect edges.csv --config gcn-link", 2, "looks like an adjacency matrix");
    scratch.write("edges.csv", table("protein1 protein2 score", "p{a} p{b} {i}5"));
    assert_eq!(scratch.json("data inspect edges.csv")["nodes"], 20);
    scratch.fails("data inspect edges.csv --config complex", 2, "no column holds relations");

    scratch.write("edges.csv", table("", "{i},{a},{b}"));
    let line = "data inspect edges.csv --config gcn-link";
    let [flag] = advice(&scratch, line, "could be a row number", ["data.columns = [2, 3]"]);
    assert_eq!(scratch.json(&format!("{line} {flag}"))["nodes"], 20);
}

#[test]
fn a_relation_has_few_values() {
    let scratch = Scratch::new();
    for (name, header, row) in [
        ("g.csv", "head_id,relation,tail_id,source", "e{a},r{r},e{b},PubMed"),
        ("g.csv", "subject_id,predicate,object_id,start,end", "e{a},r{r},e{b},199{r},200{r}"),
        ("g.csv", "subject,predicate,object,relation", "e{a},biolink:{r},e{b},RO:1"),
        ("g.csv", "subject,predicate,object,relation", "e{a},r{r},e{b},"),
        ("g.csv", ":START_ID(Person),:END_ID(Person),:TYPE", "e{a},e{b},r{r}"),
        ("g.csv", ",h,r,t", "{i},e{a},r{r},e{b}"),
        ("g.csv", "", "e{a},e{b},r{r}"),
        ("g.csv", "", "e{a},r{r},e{b},2024-01-1{r}"),
        ("train2id.txt", "120", "{a} {b} {r}"),
    ] {
        scratch.write(name, table(header, row));
        let (report, _) = inspect(&scratch, name);
        assert_eq!([&report["entities"], &report["relations"]], [20, 3], "{header}: {report}");
    }
    let both =
        table("subject,predicate,object,relation", "e{a},r{r},e{b},x").replacen(",x", ",y", 50);
    scratch.write("g.csv", both);
    let settings = [
        r#"data.columns = ["subject", "predicate", "object"]"#,
        r#"data.columns = ["subject", "relation", "object"]"#,
    ];
    let flags = advice(&scratch, "data inspect g.csv", "could be the relation", settings);
    assert_eq!(
        flags.map(|flag| inspect(&scratch, &format!("g.csv {flag}")).0["relations"].clone()),
        [3, 2]
    );
}

#[test]
fn false_rows_are_no_facts() {
    let scratch = Scratch::new();
    for (column, holds, fails) in
        [("negated", "", "True"), ("label", "1", "0"), ("is_true", "yes", "no")]
    {
        let facts = table(
            &format!("head,relation,tail,{column}"),
            &format!("e{{a}},r{{r}},e{{b}},{holds}"),
        );
        scratch.write("g.csv", format!("{facts}e0,r0,e15,{fails}\n"));
        let count = |report: &Value| {
            ["train", "valid", "test"].map(|it| number(&report[it])).iter().sum::<f64>()
        };
        let (report, warnings) = inspect(&scratch, "g.csv");
        assert!(
            count(&report) == 120.0 && warnings.contains("marks 1 of 121 rows as false"),
            "{warnings}"
        );
        assert_eq!(count(&inspect(&scratch, "g.csv --set data.label=none").0), 121.0);
    }
    let links = table("source,target,label,split", "{a},{b},1,train").replacen("train", "test", 9);
    scratch.write("links.csv", links.replacen("train", "valid", 8) + "0,15,0,train\n");
    let output = scratch.succeeds("train --config gcn-link --data links.csv --set train.epochs=1");
    assert!(text(&output.stderr).contains("103 train, 8 valid and 9 test"), "{output:?}");
}

#[test]
fn ids_that_look_alike_stay_apart_with_a_warning() {
    let scratch = Scratch::new();
    for (table, nodes) in [
        ("source,target\nAnn,Bob\nann,Cy\n", 4),
        ("source,target,time\nAnn,Bob,2024-01-01\nbob,ann,2024-01-02\n", 4),
        ("source,target\n1,x\n1.0,2.5\nx,1\n", 4),
    ] {
        scratch.write("g.csv", table);
        let (report, warnings) = inspect(&scratch, "g.csv");
        assert!(
            report["nodes"] == nodes && warnings.contains("look"),
            "{table}: {report} {warnings}"
        );
    }
}

/// Nodes with these further columns, in a ring.
fn write_nodes(scratch: &Scratch, header: &str, cells: impl Fn(usize) -> String) {
    let nodes = String::from_iter((0..ROWS).map(|node| format!("n{node};{}\n", cells(node))));
    let edges = String::from_iter((1..ROWS).map(|node| format!("n{node};n{}\n", node - 1)));
    scratch.write("g/nodes.csv", format!("id;{header}\n{nodes}"));
    scratch.write("g/edges.csv", format!("source;target\n{edges}"));
}

/// What a short run on `g` predicts.
fn predictions(scratch: &Scratch, flags: &str) -> Value {
    let _ = std::fs::remove_dir_all(scratch.path("run"));
    scratch
        .succeeds(&format!("train --config gcn --data g --out run --set train.epochs=2 {flags}"));
    scratch.json("predict run")
}

#[test]
fn a_label_that_may_be_a_gap_is_neither_dropped_nor_learned_in_silence() {
    let scratch = Scratch::new();
    let classes = |flags: &str| {
        let report = predictions(&scratch, flags);
        rows(&report)[0].as_object().unwrap().keys().filter(|key| key.starts_with("p(")).count()
    };
    let write = |labels: [&str; 4]| {
        write_nodes(&scratch, "x;label", |node| format!("{};{}", node % 7, labels[node % 4]));
    };
    for labels in [["mild", "bad", "worse", "none"], ["0", "1", "2", "-1"]] {
        write(labels);
        let cause = format!("nodes.csv:5: `{}` could be a class", labels[3]);
        let as_gap = format!("data.missing = [{:?}]", labels[3]);
        let flags =
            advice(&scratch, "train --config gcn --data g", &cause, [&as_gap, "data.missing = []"]);
        assert_eq!(flags.map(|flag| classes(&flag)), [3, 4], "{labels:?}");
    }
    for (labels, taken, other, counts) in [
        (["illicit", "licit", "mixed", "unknown"], "no label", "[]", [3, 4]),
        (["Na", "Cl", "Iron", "NA"], "no label", "[]", [3, 4]),
        (["EU", "AS", "AF", "NA"], "a class", "NA", [4, 3]),
    ] {
        write(labels);
        let warning =
            format!("30 rows have `{}` for `label`, which is taken as {taken}", labels[3]);
        assert!(inspect(&scratch, "g").1.contains(&warning), "{labels:?}");
        assert_eq!([classes(""), classes(&format!("--set data.missing={other}"))], counts);
    }
}

#[test]
fn every_spelling_of_the_numbers_gives_the_same_model() {
    let scratch = Scratch::new();
    let price = |node: usize| 800 + 20 * node;
    let spelled = |node: usize, mark: &str| match price(node) {
        price @ ..1000 => price.to_string(),
        price => format!("{}{mark}{:03}", price / 1000, price % 1000),
    };
    write_nodes(&scratch, "a;b;label", |node| format!("{};{};{}", node % 7, node % 5, price(node)));
    let clean = predictions(&scratch, "");
    for mark in [".", ",", " ", "'"] {
        write_nodes(&scratch, "a;b;label", |node| {
            format!("{};{};{}", node % 7, node % 5, spelled(node, mark))
        });
        assert_eq!(predictions(&scratch, ""), clean, "{mark}");
    }
    write_nodes(&scratch, "row;list;label", |node| {
        format!("{node};[{}, {}];${}", node % 7, node % 5, price(node))
    });
    assert_eq!(inspect(&scratch, "g").0["columns"]["row"], "row number");
    assert_eq!(predictions(&scratch, ""), clean);
}

#[test]
fn a_date_tells_the_day_of_the_week() {
    let scratch = Scratch::new();
    let row = |node: usize| {
        let date = jiff::civil::date(2024, 1, 1) + jiff::Span::new().days(node as i64 * 3);
        format!("{date};{}", date.weekday().to_monday_one_offset() > 5)
    };
    write_nodes(&scratch, "joined;label", row);
    let report = scratch.json("train --config sage --data g --set train.epochs=60");
    assert!(number(&report["test"]["roc_auc"]) > 0.95, "{report}");
}

#[test]
fn times_in_any_unit_give_the_same_snapshots() {
    let scratch = Scratch::new();
    let loss = |spell: &dyn Fn(jiff::Timestamp) -> String| {
        let row = |(day, row): (i64, &str)| {
            let time = jiff::Timestamp::from_second(1_704_067_200 + day * 86_400).unwrap();
            format!("{row},{},web\n", spell(time))
        };
        let events = String::from_iter((0..).zip(table("", "u{a},u{b}").lines().skip(1)).map(row));
        scratch.write("events.csv", format!("from,to,timestamp,source\n{events}"));
        let line = "train --config tgcn --data events.csv --set 'graph.stride=7 days' --set train.epochs=1";
        scratch.json(line)["loss"].clone()
    };
    let dated = loss(&|time| time.to_string());
    assert_eq!(loss(&|time| time.as_second().to_string()), dated);
    assert_eq!(loss(&|time| time.as_millisecond().to_string()), dated);
    assert_eq!(loss(&|time| time.as_nanosecond().to_string()), dated);
    for spelling in ["%Y%m%d", "%y/%m/%d", "%m/%d/%Y %I:%M\u{202f}%p"] {
        assert_eq!(loss(&|time| time.strftime(spelling).to_string()), dated, "{spelling}");
    }
}

#[test]
fn signals_may_have_gaps_or_no_time_and_a_cost_is_no_weight() {
    let scratch = Scratch::new();
    let write = |header: &str, row: &dyn Fn(usize) -> Option<String>| {
        let values = |day: usize| format!("{},{},{}\n", day * day % 11, day % 7, day % 5);
        let rows = (1..=60).filter_map(|day| Some(row(day)? + &values(day)));
        scratch.write("g/signals.csv", format!("{header}a,b,c\n{}", String::from_iter(rows)));
    };
    let loss = |flags: &str| {
        scratch.json(&format!("train --config gconvgru --data g --set train.epochs=1 {flags}"))["loss"].clone()
    };
    scratch.write("g/edges.csv", "from,to\na,b\nb,c\n");
    write("day,", &|day| Some(format!("{day},")).filter(|_| !(20..28).contains(&day)));
    let (report, warnings) = inspect(&scratch, "g");
    assert!(
        report["periods"] == 60 && warnings.contains("8 of 60 periods have no row"),
        "{warnings}"
    );
    assert_eq!(inspect(&scratch, "g --set data.gaps=false").0["periods"], 52);

    write("day,", &|day| Some(format!("{day},")));
    let plain = loss("");
    write("", &|_| Some(String::new()));
    assert_eq!(loss(""), plain);
    scratch.write("g/edges.csv", "from,to,cost\na,b,1\nb,c,900\n");
    assert!(inspect(&scratch, "g").1.contains(r#"set data.weight = "cost""#));
    assert_eq!(loss(""), plain);
    assert_ne!(loss("--set data.weight=cost"), plain);
}

#[test]
fn the_latest_are_held_out_if_asked() {
    let scratch = Scratch::new();
    let latest_first = table("", "e{a},r{r},e{b},{i}").lines().rev().collect::<Vec<_>>().join("\n");
    scratch.write("g.csv", format!("head,relation,tail,time\n{latest_first}"));
    scratch.succeeds(&format!("data split g.csv --out parts {}", set("data.split_by=time")));
    let tabbed = table("", "e{a}\tr{r}\te{b}");
    let sorted = |lines: &[&str]| {
        std::collections::BTreeSet::from_iter(lines.iter().map(|line| line.to_string()))
    };
    let lines = Vec::from_iter(tabbed.lines().skip(1));
    for (name, rows) in [("valid", 108..114), ("test", 114..120)] {
        let written = scratch.read(&format!("parts/{name}.txt"));
        assert_eq!(sorted(&Vec::from_iter(written.lines())), sorted(&lines[rows]));
    }

    write_nodes(&scratch, "x;date;label", |node| {
        format!("{};{}-01-01;{}", node % 7, 2020 - node, node % 2)
    });
    predictions(&scratch, "--set data.split_by=time");
    let tested = scratch.json("predict run --split test");
    let ids = Vec::from_iter(rows(&tested).iter().map(|row| row["id"].clone()));
    assert_eq!(json!(ids), json!(Vec::from_iter((0..12).map(|node| format!("n{node}")))));
}

#[test]
fn a_table_that_is_not_read_is_named() {
    let scratch = Scratch::new();
    scratch.write("data/train_2.csv", "a,r,b\n");
    assert!(inspect(&scratch, "data").1.contains("not read: train_2.csv"));
    write_nodes(&scratch, "label", |node| (node % 2).to_string());
    scratch.write("g/more.parquet", "");
    assert!(inspect(&scratch, "g").1.contains("not read: more.parquet"));
}
