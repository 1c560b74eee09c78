//! A user's own question about triples: its relation, its end and its candidates.

use crate::brute_force::{Export, triples};

use crate::networks::rows;
use crate::noise::lines;
use crate::scratch::{Scratch, number, set, text};
use graphburn_data::random::Key;
use serde_json::Value;

const ASKED: &str = "task.relations=treats task.side=head";

/// Drugs that treat diseases and bind genes, of which the first are the most frequent.
fn drugs(count: u64) -> String {
    lines("head\trelation\ttail", count, |at| {
        let skewed = |field, most| [0, 1].map(|draw| Key::new(field).at(at).at(draw).below(most));
        let [drug, other] =
            [0, 1].map(|field| skewed(field, 10 + count / 20).into_iter().min().unwrap());
        match at % 4 {
            0 => format!("drug {drug}\ttreats\tdisease {other}"),
            _ => format!("drug {drug}\tbinds\tgene {other}"),
        }
    })
}

/// A run on the three files in `g`, with the text of each.
fn trained(keys: &str) -> (Scratch, Value, [String; 3]) {
    let scratch = Scratch::new();
    let all = drugs(700);
    let mut distinct = Vec::from_iter(all.lines().skip(1));
    distinct.sort_by_key(|line| Key::new(0).named(line).bits());
    distinct.dedup();
    let parts = [&distinct[200..], &distinct[..100], &distinct[100..200]].map(|own| own.join("\n"));
    for (name, text) in ["train", "valid", "test"].iter().zip(&parts) {
        scratch.write(&format!("g/{name}.txt"), text);
    }
    let report = scratch.train("run", &format!("--data g {}", set(keys)));
    (scratch, report, parts)
}

#[test]
fn the_model_and_its_baseline_rank_among_the_candidates_as_brute_force_does() {
    let (scratch, _, texts) = trained("");
    let [train, valid, test] = texts.each_ref().map(|text| triples(text));
    let known = [&train[..], &valid, &test].concat();
    scratch.succeeds("export run --out export");
    let export = Export::read(&scratch, "export");
    let listed = Vec::from_iter((0..12).map(|id| format!("drug {id}")));
    scratch.write("listed.txt", listed.join("\n"));
    for (candidates, relation, side) in [
        ("all", "treats", "head"),
        ("typed", "treats", "head"),
        ("typed", "binds", "tail"),
        ("listed.txt", "treats", "head"),
    ] {
        let end = if side == "head" { 0 } else { 2 };
        let frequency =
            |label: &str| train.iter().filter(|it| it[1] == relation && it[end] == label).count();
        let is_candidate = |label: &str| match candidates {
            "all" => true,
            "typed" => frequency(label) > 0,
            _ => listed.iter().any(|own| own == label),
        };
        let asked = test.iter().filter(|triple| triple[1] == relation);
        let asked =
            Vec::from_iter(asked.filter(|it| candidates == "typed" || is_candidate(it[end])));
        let mrr = |is_model: bool| {
            let reciprocal = |&&triple: &&[&str; 3]| {
                let mut all = export.candidates(triple, end);
                all.retain(|(it, _)| {
                    is_candidate(it[end]) && (*it == triple || !known.contains(it))
                });
                for (it, score) in all.iter_mut().filter(|_| !is_model) {
                    *score = frequency(it[end]) as f64;
                }
                let own = all.iter().find(|(it, _)| *it == triple)?.1;
                let ahead =
                    |(_, score): &(_, f64)| f64::from(*score > own) + f64::from(*score >= own);
                Some(2.0 / (1.0 + all.iter().map(ahead).sum::<f64>()))
            };
            asked.iter().filter_map(reciprocal).sum::<f64>() / asked.len() as f64
        };
        let flags = format!("--relation {relation} --side {side} --candidates {candidates}");
        let got = scratch.json(&format!("evaluate run {flags}"));
        for (metrics, is_model) in [(&got, true), (&got["baselines"]["frequent_answers"], false)] {
            assert!((number(&metrics["mrr"]) - mrr(is_model)).abs() < 1e-9, "{flags}: {got}");
            assert_eq!(metrics["examples"], asked.len());
        }
        assert_eq!(got["candidates"], candidates.trim_end_matches(".txt"));
    }
}

#[test]
fn the_question_picks_the_model_and_heads_the_results() {
    let (scratch, report, _) = trained(ASKED);
    let asked = scratch.metrics("run --split valid --relation treats --side head");
    let log = scratch.read("run/metrics.jsonl");
    let logged =
        log.lines().filter_map(|line| line.parse::<Value>().ok()?["valid"]["mrr"].as_f64());
    assert_eq!(logged.reduce(f64::max), asked["mrr"].as_f64());
    assert_eq!(report["valid"]["mrr"], asked["mrr"]);
    assert_eq!(report["test"]["question"], "the heads of treats");
    assert_eq!(report["test"]["overall"]["examples"], 200);
    assert_eq!(scratch.metrics("run"), report["test"]);
    let verdict = report["test"]["verdict"].as_str().unwrap();
    assert!(text(&scratch.succeeds("evaluate run").stdout).contains(verdict));

    let heads = |flags: &str| {
        let answers = scratch.json(&format!("predict run --tail 'disease 30' --top 99 {flags}"));
        Vec::from_iter(rows(&answers).iter().map(|row| row["head"].as_str().unwrap().to_owned()))
    };
    let typed = heads("--candidates typed");
    assert!(typed.iter().all(|head| head.starts_with("drug")) && heads("").len() > typed.len());
    scratch.write("mine.csv", "note,id\nfirst,gene 1\n\"second, too\",gene 2\n");
    let mut mine = heads("--candidates mine.csv");
    mine.sort();
    assert_eq!(mine, ["gene 1", "gene 2"]);

    scratch.write("mine.csv", "gene 1\ngene two\n");
    scratch.fails("evaluate run --candidates mine.csv", 2, "mine.csv:2");
    scratch.fails("evaluate run --candidates typo", 2, "takes all, typed or a file");
    scratch.fails("evaluate run --relation treat", 2, "treats");
    scratch.fails("train --config small.toml --set task.relations=cures", 2, "task.relations");
    scratch.succeeds("report run --backend cpu");
    assert!(scratch.read("report.html").contains(verdict));
}

#[test]
fn a_rare_relation_that_is_asked_about_gets_enough_held_out() {
    let scratch = Scratch::new();
    scratch.write("drugs.tsv", drugs(2400));
    let [usual, asked] = [("usual", ""), ("asked", ASKED)].map(|(run, keys)| {
        scratch.train(run, &format!("--data drugs.tsv {}", set(&format!("train.steps=1 {keys}"))));
        ["treats", "binds"].map(|relation| {
            number(
                &scratch.metrics(&format!("{run} --relation {relation} --side head"))["examples"],
            )
        })
    });
    // Of about 570 distinct triples, a twentieth and a fifth.
    assert!(usual[0] < 45.0 && (90.0..140.0).contains(&asked[0]), "{usual:?}, {asked:?}");
    assert_eq!(usual[1], asked[1]);
}
