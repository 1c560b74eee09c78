//! Path networks and ULTRA.

use super::{data, folder, variable};
use crate::scratch::{Scratch, number, text};
use serde_json::Value;

/// The MRR of the valid and the test triples together, as the inductive benchmarks have it.
fn pooled_mrr(scratch: &Scratch, arguments: &str) -> f64 {
    let reports = ["valid", "test"]
        .map(|split| scratch.json(&format!("evaluate {arguments} --split {split}")));
    let [sum, count] = [true, false].map(|weighs| {
        reports
            .iter()
            .map(|own| number(&own["examples"]) * if weighs { number(&own["mrr"]) } else { 1.0 })
            .sum::<f64>()
    });
    sum / count
}

#[test]
#[ignore = "needs public data, and scores from ULTRA's own code"]
fn ultra_is_fetched_and_scores_as_its_authors_code_does() {
    let scratch = Scratch::new();
    let golden: Value =
        std::fs::read_to_string(variable("GRAPHBURN_TEST_ULTRA_SCORES")).unwrap().parse().unwrap();
    let triples: Vec<[String; 3]> = serde_json::from_value(golden["triples"].clone()).unwrap();
    scratch.write("facts.tsv", crate::paths::table(&triples));
    let server =
        crate::fetch::Server::of(std::fs::read(folder("weights/ultra/ultra_3g.pth")).unwrap());
    let output = server.run(&scratch, "train --config ultra --data facts.tsv --out run");
    assert!(output.status.success(), "{}", text(&output.stderr));
    for query in golden["queries"].as_array().unwrap() {
        let [given, missing] =
            if query["head"].is_null() { ["tail", "head"] } else { ["head", "tail"] };
        let answer = scratch.json(&format!(
            "predict run --{given} {} --relation {}",
            query[given], query["relation"]
        ));
        assert!(crate::networks::rows(&answer).len() >= 8);
        for row in crate::networks::rows(&answer) {
            let place = golden["entities"]
                .as_array()
                .unwrap()
                .iter()
                .position(|own| *own == row[missing])
                .unwrap();
            assert!(
                (number(&row["score"]) - number(&query["scores"][place])).abs() < 1e-4,
                "{row}"
            );
        }
    }
    for (name, published) in [("fb237_v1_ind", 0.486), ("wn18rr_v1_ind", 0.593)] {
        let mrr = pooled_mrr(&scratch, &format!("run --data '{}'", data(name)));
        assert!((mrr - published).abs() < 0.005, "{name}: {mrr}");
    }
    let umls = scratch.json(&format!("evaluate run --data '{}'", data("umls")));
    assert!((number(&umls["mrr"]) - 0.696).abs() < 0.005, "{umls}");
}

#[test]
#[ignore = "needs public data"]
fn a_short_run_of_paths_answers_for_new_words() {
    let scratch = Scratch::new();
    scratch.succeeds(&format!(
        "train --config paths --data '{}' --out run --set train.steps=300",
        data("wn18rr_v1")
    ));
    let mrr = pooled_mrr(&scratch, &format!("run --data '{}'", data("wn18rr_v1_ind")));
    assert!(mrr > 0.69, "{mrr}");
}
