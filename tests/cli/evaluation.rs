//! What is judged is what was asked, and probabilities and classes mean what they say.

use crate::leakage::stderr;
use crate::networks::rows;
use crate::noise::lines;
use crate::scratch::{Scratch, number, set, text};
use graphburn_data::random::Key;
use serde_json::Value;

fn write_nodes(scratch: &Scratch, folder: &str, count: u64, row: impl Fn(u64) -> String) {
    scratch.write(
        &format!("{folder}/nodes.csv"),
        lines("id,x,label", count, |at| format!("n{at},{}", row(at))),
    );
    scratch.write(&format!("{folder}/edges.csv"), "source,target\nn0,n1\n");
}

fn column(report: &Value, name: &str) -> Vec<String> {
    rows(report).iter().map(|row| row[name].as_str().unwrap().into()).collect()
}

#[test]
fn a_file_of_triples_is_judged_whole_and_filtered_by_the_runs_own() {
    let scratch = Scratch::new();
    let report = scratch.train("run", "");
    assert_eq!(scratch.metrics("run --data data/test.txt"), report["test"]);
    assert_eq!(
        ["", "--data data/test.txt"]
            .map(|flag| scratch.json(&format!("evaluate run {flag}"))["split"].clone()),
        ["test", "all"]
    );
    let ask =
        |flag| scratch.json(&format!("predict run --head e0 --relation mate --top 60 {flag}"));
    assert_eq!(ask("--data data/test.txt"), ask(""));
    assert!(
        stderr(&scratch, "evaluate run --data data/train.txt")
            .contains("the run trained on 316 of these")
    );
}

#[test]
fn another_file_is_read_with_its_own_header_and_a_like_one_with_the_runs() {
    let scratch = Scratch::new();
    let triples = ["train", "valid", "test"].map(|name| scratch.read(&format!("data/{name}.txt")));
    scratch.write("all.tsv", "drug\teffect\tgene\n".to_owned() + &triples.concat());
    scratch.write("like.tsv", "drug\teffect\tgene\n".to_owned() + &triples[2]);
    scratch.train("run", "--data all.tsv --set data.header=true");
    let queries = |data| {
        scratch.json(&format!("evaluate run --data {data} --sample 1"))["total_queries"].clone()
    };
    assert_eq!(["like.tsv", "data/test.txt"].map(queries), [44, 44]);
    assert!(
        stderr(&scratch, "train --init-from run --data data --out next")
            .contains("316 train, 22 valid and 22 test")
    );
}

#[test]
fn after_an_edit_what_the_run_has_learned_from_is_not_judged() {
    let scratch = Scratch::new();
    let noise = |seed| {
        move |at| {
            format!("{},c{}", Key::new(seed).at(at).unit(), Key::new(seed).at(at).at(0).below(3))
        }
    };
    write_nodes(&scratch, "g", 100, noise(0));
    scratch.succeeds("train --config sage --data g --out run --set train.epochs=2");
    let test = |flag| column(&scratch.json(&format!("predict run --split test {flag}")), "id");
    let before = test("");
    for folder in ["g", "copy"] {
        write_nodes(&scratch, folder, 102, noise(0));
    }
    assert_eq!(test(""), [before, vec!["n100".into(), "n101".into()]].concat());
    assert_eq!(test("--data copy"), test(""));
    assert!(stderr(&scratch, "predict run").contains("the data has changed"));
    // The same ids with other features are another graph.
    write_nodes(&scratch, "other", 100, noise(1));
    assert_eq!(test("--data other").len(), 100);
    assert_eq!(
        ["g", "other"]
            .map(|data| scratch.json(&format!("evaluate run --data {data}"))["split"].clone()),
        ["test", "all"]
    );
}

#[test]
fn the_positive_class_is_a_yes_or_the_rarer_and_classes_stay_as_written() {
    let scratch = Scratch::new();
    let train = |[rare, common]: [&str; 2], keys: &str| {
        write_nodes(&scratch, "g", 40, |at| {
            format!("{at},{}", if at % 4 == 0 { rare } else { common })
        });
        format!("train --config gcn --data g --set train.epochs=1 {}", set(keys))
    };
    for (classes, keys, positive) in [
        (["fraud", "legit"], "", "fraud"),
        (["fraud", "legit"], "task.positive=legit", "legit"),
        (["No", "Yes"], "", "Yes"),
        (["0.0", "1.0"], "", "1.0"),
        (["0.0", "1.0"], "task.positive=0", "0.0"),
        (["195967001", "195967002"], "", "195967001"),
    ] {
        let log = stderr(&scratch, &train(classes, keys));
        assert!(log.contains(&format!("positive class `{positive}`")), "{log}");
    }
    let header = text(&scratch.succeeds("predict checkpoints/g-gcn-6").stdout).to_owned();
    assert!(header.contains("p(195967001)  p(195967002)"), "{header}");
    scratch.fails(&train(["a", "b"], "task.positive=c"), 2, "task.positive is `c`");
    scratch.fails("train --config small.toml --set task.positive=1", 2, "is for graph networks");
}

#[test]
fn a_tie_keeps_the_trained_model() {
    let scratch = Scratch::new();
    write_nodes(&scratch, "g", 100, |at| {
        format!("{},{}", at % 7 + 50 * u64::from(at % 10 == 0), u8::from(at % 10 == 0))
    });
    let report = scratch.json("train --config sage --data g --out run --set train.epochs=60");
    assert!(number(&report["best_step"]) > 30.0, "{report}");
    let want = Vec::from_iter((0..100).map(|at| u8::from(at % 10 == 0).to_string()));
    assert_eq!(column(&scratch.json("predict run"), "prediction"), want);
}

#[test]
fn probabilities_of_links_are_calibrated_against_as_many_random_pairs() {
    let scratch = Scratch::new();
    let report = scratch.json("train --config gcn-link --out run --set train.epochs=5");
    let pair = |at| {
        format!("paper-{},paper-{}", Key::new(1).at(at).below(1000), Key::new(2).at(at).below(1000))
    };
    scratch.write("pairs.csv", lines("source,target", 200, pair));
    let answers = scratch.json("predict run --queries pairs.csv");
    let likely = rows(&answers).iter().filter(|row| number(&row["probability"]) > 0.5).count();
    assert!(likely < 70 && number(&report["test"]["accuracy"]) > 0.7, "{likely}, {report}");
}

#[test]
fn recent_periods_alone_give_the_forecast_of_all() {
    let scratch = Scratch::new();
    let write = |folder: &str, periods: std::ops::Range<u64>| {
        let row = |at| {
            let time = (periods.start + at) as f64;
            format!(
                "{time},{},{}",
                50.0 + 20.0 * (0.4 * time).sin(),
                500.0 + 90.0 * (0.4 * time).cos()
            )
        };
        scratch.write(
            &format!("{folder}/signals.csv"),
            lines("time,a,b", periods.end - periods.start, row),
        );
        scratch.write(&format!("{folder}/edges.csv"), "source,target\na,b\n");
    };
    write("all", 0..80);
    write("recent", 72..80);
    write("later", 100..120);
    let report = scratch.json("train --config gconvgru --data all --out run --set train.epochs=20");
    let [all, recent] =
        ["all", "recent"].map(|data| scratch.json(&format!("predict run --data {data}")));
    for (all, recent) in rows(&all).iter().zip(rows(&recent)) {
        assert!(
            (number(&all["prediction"]) / number(&recent["prediction"]) - 1.0).abs() < 0.02,
            "{all}, {recent}"
        );
    }
    let later = scratch.json("evaluate run --data later");
    assert!(
        later["split"] == "all" && number(&later["mse"]) < 3.0 * number(&report["test"]["mse"]),
        "{later}"
    );
    // With its start cut off, the last fifth of the file would begin elsewhere.
    write("all", 40..80);
    let times = |report: Value| column(&report, "time");
    assert_eq!(times(scratch.json("predict run --split test"))[0], "65");
}
