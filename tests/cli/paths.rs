//! Path networks on generated families: new entities, explanations, and all that every task does.

use crate::networks::rows;
use crate::noise::lines;
use crate::ogb::FIXTURES;
use crate::scratch::{Scratch, number, set, text};
use graphburn_data::random::Key;
use serde_json::Value;
use std::collections::BTreeSet;
use std::ops::Range;

type Triple = [String; 3];

/// Three generations of each family, who all live in one town, and some acquaintances that tell nothing.
/// Each of the last `asked` families lacks the town of its youngest, which is returned apart.
pub fn families(numbers: Range<u64>, asked: u64) -> [Vec<Triple>; 2] {
    let [mut facts, mut missing] = [Vec::new(), Vec::new()];
    for family in numbers.clone() {
        let [old, parent, child] = ["old", "parent", "child"].map(|role| format!("{role}{family}"));
        let town = format!("town{}", Key::new(family).at(7).below(8));
        let fact =
            |head: &str, relation: &str, tail: &str| [head, relation, tail].map(String::from);
        facts.extend([fact(&old, "parent_of", &parent), fact(&parent, "parent_of", &child)]);
        facts.extend([fact(&old, "lives_in", &town), fact(&parent, "lives_in", &town)]);
        for draw in 0..2 {
            let other =
                numbers.start + Key::new(family).at(draw).below(numbers.end - numbers.start);
            facts.push(fact(
                &child,
                "knows",
                &format!("{}{other}", ["old", "parent"][draw as usize]),
            ));
        }
        if family + asked < numbers.end { &mut facts } else { &mut missing }
            .push(fact(&child, "lives_in", &town));
    }
    [facts, missing]
}

pub fn table(triples: &[Triple]) -> String {
    String::from_iter(triples.iter().map(|triple| triple.join("\t") + "\n"))
}

pub fn write_families(scratch: &Scratch, folder: &str, numbers: Range<u64>) -> [Vec<Triple>; 2] {
    let [facts, missing] = families(numbers, 16);
    for (name, triples) in
        [("train", &facts[..]), ("valid", &missing[..8]), ("test", &missing[8..])]
    {
        scratch.write(&format!("{folder}/{name}.txt"), table(triples));
    }
    [facts, missing]
}

const SMALL: &str =
    "model.dim=16 model.layers=3 model.query_dim=8 loss.negatives=32 train.batch_size=16";

fn trained() -> Scratch {
    let scratch = Scratch::new();
    write_families(&scratch, "g", 0..60);
    scratch.succeeds(&format!(
        "train --config paths --data g --out run {} --set train.epochs=4",
        set(SMALL)
    ));
    scratch
}

fn triples_of(path: &Value) -> Vec<Triple> {
    serde_json::from_value(path["triples"].clone()).unwrap()
}

/// Asserts that each path of each answer is made of `facts`, and leads from the end that was `given` to the other.
pub fn assert_paths_lead(answer: &Value, given: &str, facts: &[Triple]) {
    for row in rows(answer) {
        let paths = row["paths"].as_array().unwrap();
        assert!(paths.is_sorted_by(|a, b| number(&a["weight"]) >= number(&b["weight"])), "{row}");
        for path in paths {
            let end = triples_of(path).into_iter().fold(
                row[given].as_str().unwrap().to_owned(),
                |at, triple| {
                    assert!(
                        facts.contains(&triple) && (triple[0] == at || triple[2] == at),
                        "{row}"
                    );
                    triple[if triple[0] == at { 2 } else { 0 }].clone()
                },
            );
            assert_eq!(row[if given == "head" { "tail" } else { "head" }], end);
        }
    }
}

#[test]
fn it_answers_and_explains_on_a_graph_of_new_entities() {
    let scratch = trained();
    let [facts, missing] = write_families(&scratch, "new", 100..140);
    let report = scratch.json("evaluate run --data new --side tail");
    assert!(
        number(&report["mrr"]) > 0.9
            && number(&report["baselines"]["frequent_answers"]["mrr"]) < 0.6,
        "{report}"
    );

    let [child, _, town] = &missing[0];
    let question = "predict run --data new --relation lives_in --include-known --explain";
    let answer = scratch.json(&format!("{question} --head {child}"));
    assert_eq!(rows(&answer)[0]["tail"], *town);
    assert!(!triples_of(&rows(&answer)[0]["paths"][0]).is_empty());
    assert_paths_lead(&answer, "head", &facts);
    let heads = scratch.json(&format!("{question} --tail {town} --top 200"));
    assert_paths_lead(&heads, "tail", &facts);
    for row in rows(&heads) {
        let own =
            ["head", "relation", "tail"].map(|column| row[column].as_str().unwrap().to_owned());
        assert!(
            row["paths"].as_array().unwrap().iter().all(|path| !triples_of(path).contains(&own)),
            "{row}"
        );
    }

    // The run's own triples in one table are all facts too, also those that it held out.
    let [own, held_out] = families(0..60, 16);
    scratch.write("all.tsv", table(&[own, held_out.clone()].concat()));
    let uses_held_out = |data: &str| {
        let answer = scratch.json(&format!(
            "predict run --data {data} --head child50 --relation knows --top 200 --explain"
        ));
        let mut paths = rows(&answer).iter().flat_map(|row| row["paths"].as_array().unwrap());
        paths.any(|path| triples_of(path).iter().any(|triple| held_out.contains(triple)))
    };
    assert!(uses_held_out("all.tsv") && !uses_held_out("g"));

    // One table with no split is all facts.
    let more = "ann,parent_of,bob\nann,lives_in,oslo\ncat,lives_in,rome\n";
    scratch.write(
        "more.csv",
        format!("head,relation,tail\n{}{more}", table(&facts).replace('\t', ",")),
    );
    scratch.write("names.csv", "label,name\nann,Ann Lee\n");
    scratch.write("towns.txt", "oslo\nrome\n");
    let question = "predict run --data more.csv --head bob --relation lives_in --candidates towns.txt --explain";
    let shown = scratch.succeeds(&format!("{question} --names names.csv")).stdout;
    let shown = Vec::from_iter(text(&shown).lines());
    assert!(
        shown[1].ends_with("oslo")
            && shown[2].ends_with("  bob <-parent_of- Ann Lee -lives_in-> oslo"),
        "{shown:?}"
    );
    assert!(shown[3].ends_with("rome") && shown[4].trim() == "no path reaches it", "{shown:?}");
    assert_eq!(rows(&scratch.json(question))[1]["paths"], Value::Array(Vec::new()));
    scratch.succeeds(&format!("{question} --out why.csv"));
    assert!(scratch.read("why.csv").contains("bob <-parent_of- ann -lives_in-> oslo"));

    scratch.write("typo.csv", "head,relation,tail\nann,parent_of,bob\nAnn,lives_in,oslo\n");
    let warnings =
        scratch.succeeds("predict run --data typo.csv --head bob --relation lives_in").stderr;
    assert!(text(&warnings).contains("warning") && text(&warnings).contains("Ann"));
    scratch.write("odd.csv", "head,relation,tail\nann,parent_of,bob\nann,works_at,acme\n");
    scratch.fails(
        "predict run --data odd.csv --head ann --relation knows",
        2,
        "unknown relation `works_at`",
    );
    scratch.fails("predict run --near old1", 2, "--near needs embeddings");
    scratch.train("rows", "");
    scratch.fails(
        "predict rows --head e0 --relation next --explain",
        2,
        "paths.toml and ultra.toml",
    );
}

#[test]
fn removing_the_best_path_lowers_a_score_more_than_removing_a_random_one() {
    let scratch = trained();
    let [facts, missing] = families(0..60, 16);
    let mut drops = [0.0; 2];
    for (number_of_query, [child, _, town]) in (0..).zip(&missing[..8]) {
        let question = format!("predict run --head {child} --relation lives_in --tail {town}");
        let whole = &rows(&scratch.json(&format!("{question} --explain")))[0].clone();
        let mut walks = vec![(child, Vec::new())];
        let mut paths = BTreeSet::new();
        for _ in 0..3 {
            let longer = walks.iter().flat_map(|(at, walk): &(&String, Vec<Triple>)| {
                let onward = facts.iter().filter(move |fact| {
                    (fact[0] == **at || fact[2] == **at) && !walk.contains(fact)
                });
                onward.map(move |fact| {
                    (
                        &fact[if fact[0] == **at { 2 } else { 0 }],
                        [&walk[..], std::slice::from_ref(fact)].concat(),
                    )
                })
            });
            walks = longer.collect();
            paths.extend(walks.extract_if(.., |(at, _)| *at == town).map(|(_, walk)| walk));
        }
        let random = paths
            .iter()
            .nth(Key::new(number_of_query).at(0).below(paths.len() as u64) as usize)
            .unwrap();
        for (drop, path) in drops.iter_mut().zip([&triples_of(&whole["paths"][0]), random]) {
            let rest = Vec::from_iter(facts.iter().filter(|fact| !path.contains(fact)).cloned());
            scratch.write("cut.tsv", table(&rest));
            *drop += number(&whole["score"])
                - number(&rows(&scratch.json(&format!("{question} --data cut.tsv")))[0]["score"]);
        }
    }
    assert!(drops[0] > drops[1].max(0.0) + 1.0, "{drops:?}");
}

/// Random triples have nothing to learn but themselves. Here each is listed twice, and the test's are in training too.
#[test]
fn a_query_never_sees_its_own_triple() {
    let scratch = Scratch::new();
    let line = |at: u64| {
        let [head, relation, tail] = [(0, 300), (1, 2), (2, 300)]
            .map(|(part, count)| Key::new(at % 900).at(part).below(count));
        format!("e{head},r{relation},e{tail}")
    };
    scratch.write("g/train.csv", lines("head,relation,tail", 1800, line));
    scratch.write("g/test.csv", lines("head,relation,tail", 300, line));
    let keys = set(&format!("{SMALL} model.layers=2 train.steps=150 train.hide=triple"));
    let report = scratch.json(&format!("train --config paths --data g --out run {keys}"));
    // Chance is a loss of ln 300, which is 5.7, and an MRR of 0.021.
    assert!(number(&report["loss"]) > 5.3 && number(&report["test"]["mrr"]) < 0.04, "{report}");
}

#[test]
fn a_run_resumes_exactly_with_any_threads_and_without_its_data() {
    let scratch = Scratch::new();
    scratch.write("facts.tsv", table(&families(0..60, 0)[0]));
    let keys = set(
        "model.dim=16 model.max_edges=20 train.batch_size=8 train.schedule=constant store.keep_best=false",
    );
    let train = |run: &str, steps: u64| {
        format!(
            "train --config paths --data facts.tsv --out {run} {keys} --set train.steps={steps}"
        )
    };
    let unbroken = scratch.json(&train("unbroken", 12));
    assert!(
        scratch
            .command(&train("run", 5))
            .env("RAYON_NUM_THREADS", "3")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(scratch.json("evaluate run --data facts.tsv"), scratch.json("evaluate run"));
    std::fs::remove_file(scratch.path("facts.tsv")).unwrap();
    assert_eq!(
        scratch.json("train --out run --resume --set train.steps=12")["test"],
        unbroken["test"]
    );
    assert!(
        crate::devices::tables(&scratch, "run", 12)
            == crate::devices::tables(&scratch, "unbroken", 12)
    );
}

#[test]
fn what_a_run_has_trained_on_stays_out_of_the_test_of_a_grown_table() {
    let scratch = Scratch::new();
    scratch.write("old.tsv", table(&families(0..60, 0)[0]));
    scratch.succeeds(&format!(
        "train --config paths --data old.tsv --out run {} --set train.steps=1",
        set(SMALL)
    ));
    // These triples let the split hold out some that it had to train on.
    let more = (0..60).flat_map(|at| {
        ["old", "parent", "child"].map(|role| format!("{role}{at}\tknows\tstranger{}\n", at % 3))
    });
    scratch.write("new.tsv", scratch.read("old.tsv") + &String::from_iter(more));
    scratch.succeeds("data split old.tsv --out before");
    let trained = scratch.read("before/train.txt");
    let asked = scratch.json("predict run --data new.tsv --split test --top 1");
    let held_out = scratch.json("evaluate run --data new.tsv");
    assert_eq!(held_out["examples"], rows(&asked).len());
    // The two queries of a triple follow each other, and each names one end.
    for [of_tail, of_head] in rows(&asked).as_chunks().0 {
        let line = [&of_tail["head"], &of_tail["relation"], &of_head["tail"]]
            .map(|cell| cell.as_str().unwrap())
            .join("\t");
        assert!(!trained.lines().any(|own| own == line), "{line}");
    }
}

#[test]
fn it_ranks_by_every_rule_on_several_devices_and_joins_an_ensemble() {
    let scratch = Scratch::new();
    scratch.succeeds("data generate wikikg --entities 200 --out wikikg");
    for (index, data) in ["data", "wikikg", &format!("'{FIXTURES}/biokg'")].into_iter().enumerate()
    {
        let keys = set(&format!("{SMALL} model.layers=2 train.steps=3"));
        let report =
            scratch.json(&format!("train --config paths --data {data} --out run{index} {keys}"));
        assert_eq!(
            scratch.metrics(&format!("run{index} --split valid --devices 3")),
            report["valid"]
        );
        let question = format!("predict run{index} --split valid --top 2");
        assert_eq!(scratch.json(&format!("{question} --devices 2")), scratch.json(&question));
    }
    scratch.train("rows", "");
    let ensemble = scratch.json("ensemble run0 rows");
    assert!(
        (number(&ensemble["members"][0]["mrr"]) - number(&scratch.json("evaluate run0")["mrr"]))
            .abs()
            < 0.02,
        "{ensemble}"
    );
    scratch.succeeds("report run0 --out page.html");
    assert!(scratch.read("page.html").contains("The worst relations"));
}

#[test]
fn answers_are_of_the_kinds_that_suit() {
    let scratch = Scratch::new();
    let [facts, _] = write_families(&scratch, "g", 0..30);
    let entities = BTreeSet::from_iter(facts.iter().flat_map(|[head, _, tail]| [head, tail]));
    let kind = |label: &&String| {
        format!("{label},{}\n", if label.starts_with("town") { "town" } else { "person" })
    };
    scratch.write(
        "kinds.csv",
        "entity,kind\n".to_owned() + &String::from_iter(entities.iter().map(kind)),
    );
    scratch.succeeds(&format!(
        "train --config paths --data g --out run {}",
        set(&format!("{SMALL} train.steps=2 data.types=kinds.csv"))
    ));
    let answer = scratch.json("predict run --head child3 --relation lives_in --top 99 --explain");
    assert!(
        answer["candidates"] == "typed"
            && rows(&answer).iter().all(|row| row["tail_type"] == "town"),
        "{answer}"
    );
    assert_paths_lead(&answer, "head", &facts);
}

pub fn agrees_with_the_cpu(backend: &str) {
    let scratch = Scratch::new();
    write_families(&scratch, "g", 0..20);
    scratch.succeeds(&format!(
        "train --config paths --data g --out run {} --set train.steps=30",
        set(SMALL)
    ));
    let question =
        "predict run --head child19 --relation lives_in --include-known --top 1 --explain";
    let [cpu, own] = ["cpu", backend]
        .map(|backend| rows(&scratch.json(&format!("{question} --backend {backend}")))[0].clone());
    assert_eq!(own["paths"][0]["triples"], cpu["paths"][0]["triples"]);
    for field in ["/score", "/paths/0/weight"] {
        assert!(
            (number(own.pointer(field).unwrap()) - number(cpu.pointer(field).unwrap())).abs()
                < 1e-3,
            "{own} {cpu}"
        );
    }
}
