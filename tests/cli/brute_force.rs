//! Every model's ranks and predictions against the published formulas, applied to its export.

use crate::scratch::{Scratch, npy, number, read_npy, set};
use serde_json::Value;

pub struct Export {
    model: Value,
    entities: Vec<(String, Vec<f64>)>,
    relations: Vec<String>,
    relation_rows: Vec<Vec<f64>>,
}

impl Export {
    pub fn read(scratch: &Scratch, folder: &str) -> Self {
        let safetensors =
            std::fs::read(scratch.path(&format!("{folder}/model.safetensors"))).unwrap();
        let rows = |name: &str| -> Vec<Vec<f64>> {
            let path = scratch.path(&format!("{folder}/{name}.npy"));
            let (shape, values) = read_npy::<f32>(std::fs::File::open(path).unwrap());
            let twin =
                safetensors::SafeTensors::deserialize(&safetensors).unwrap().tensor(name).unwrap();
            assert_eq!(twin.data(), bytemuck::cast_slice::<_, u8>(&values));
            values
                .chunks(shape[1] as usize)
                .map(|row| row.iter().map(|&value| value.into()).collect())
                .collect()
        };
        let labels = |name: &str| -> Vec<String> {
            scratch.read(&format!("{folder}/{name}.txt")).lines().map(Into::into).collect()
        };
        Self {
            model: serde_json::from_str(&scratch.read(&format!("{folder}/model.json"))).unwrap(),
            entities: labels("entities").into_iter().zip(rows("entities")).collect(),
            relations: labels("relations"),
            relation_rows: rows("relations"),
        }
    }

    fn formula(&self, h: &[f64], r: &[f64], t: &[f64]) -> f64 {
        let dim = h.len();
        let half = h.len() / 2;
        let p = number(&self.model["norm"]);
        let norm = |terms: &mut dyn Iterator<Item = f64>| {
            -terms.map(|x| x.abs().powf(p)).sum::<f64>().powf(1.0 / p)
        };
        let times = |k: usize, re: f64, im: f64| {
            (h[k] * re - h[half + k] * im, h[k] * im + h[half + k] * re)
        };
        match self.model["score"].as_str().unwrap() {
            "transe" => norm(&mut (0..dim).map(|k| h[k] + r[k] - t[k])),
            "distmult" => (0..dim).map(|k| h[k] * r[k] * t[k]).sum(),
            "complex" => (0..half)
                .map(|k| (k, times(k, r[k], r[half + k])))
                .map(|(k, q)| q.0 * t[k] + q.1 * t[half + k])
                .sum(),
            "rotate" => {
                let rotated = (0..half).map(|k| (k, times(k, r[k].cos(), r[k].sin())));
                norm(&mut rotated.map(|(k, q)| (q.0 - t[k]).hypot(q.1 - t[half + k])))
            }
            "transh" => {
                let w = &r[dim..];
                let along = (0..dim).map(|k| w[k] * (h[k] - t[k])).sum::<f64>()
                    / w.iter().map(|w| w * w).sum::<f64>();
                norm(&mut (0..dim).map(|k| h[k] - t[k] - along * w[k] + r[k]))
            }
            other => panic!("no formula for {other}"),
        }
    }

    /// The triple and score of every entity at position `missing` of `triple`.
    pub fn candidates<'a>(
        &'a self,
        triple: [&'a str; 3],
        missing: usize,
    ) -> Vec<([&'a str; 3], f64)> {
        let anchor =
            &self.entities.iter().find(|(label, _)| label == triple[2 - missing]).unwrap().1;
        let relation = self.relations.iter().position(|label| label == triple[1]).unwrap();
        let score = |row: &[f64]| match (missing, self.model["reciprocal"] == true) {
            (2, _) => self.formula(anchor, &self.relation_rows[relation], row),
            (_, true) => {
                self.formula(anchor, &self.relation_rows[self.relations.len() + relation], row)
            }
            (_, false) => self.formula(row, &self.relation_rows[relation], anchor),
        };
        let completed =
            |label| std::array::from_fn(|at| if at == missing { label } else { triple[at] });
        self.entities.iter().map(|(label, row)| (completed(label.as_str()), score(row))).collect()
    }
}

pub fn triples(text: &str) -> Vec<[&str; 3]> {
    text.lines().map(|line| line.split('\t').collect::<Vec<_>>().try_into().unwrap()).collect()
}

fn check(model: &str) {
    check_in(Scratch::new(), model);
}

fn check_in(scratch: Scratch, model: &str) {
    let [train, valid, test] =
        ["train", "valid", "test"].map(|name| scratch.read(&format!("data/{name}.txt")));
    let known = [triples(&train), triples(&valid), triples(&test)].concat();
    for reciprocal in [true, false] {
        let run = format!("run-{reciprocal}");
        let report = scratch.train(&run, &set(&format!("{model} model.reciprocal={reciprocal}")));
        scratch.succeeds(&format!("export {run} --out export"));
        let export = Export::read(&scratch, "export");

        let rank = |triple, missing| {
            let candidates = export.candidates(triple, missing);
            let own = candidates.iter().find(|(candidate, _)| *candidate == triple).unwrap().1;
            1 + candidates
                .iter()
                .filter(|(candidate, score)| *score > own && !known.contains(candidate))
                .count()
        };
        let ranks: Vec<_> = triples(&test)
            .into_iter()
            .flat_map(|triple| [rank(triple, 0), rank(triple, 2)])
            .collect();
        let mean = |value: fn(usize) -> f64| {
            ranks.iter().copied().map(value).sum::<f64>() / ranks.len() as f64
        };
        let metrics = scratch.metrics(&run.to_string());
        assert!((number(&metrics["mrr"]) - mean(|rank| 1.0 / rank as f64)).abs() < 1e-9, "{model}");
        assert_eq!(number(&metrics["hits@3"]), mean(|rank| f64::from(rank <= 3)), "{model}");
        assert_eq!(metrics, report["test"]);

        let mut best = export.candidates(["", "next", "e7"], 0);
        best.retain(|(triple, _)| !known.contains(triple));
        best.sort_by(|a, b| b.1.total_cmp(&a.1));
        let predicted = scratch.json(&format!("predict {run} --tail e7 --relation next --top 4"));
        assert_eq!(predicted["predictions"].as_array().unwrap().len(), 4);
        for (got, (triple, score)) in predicted["predictions"].as_array().unwrap().iter().zip(best)
        {
            assert_eq!([&got["head"], &got["relation"], &got["tail"]], triple, "{model}");
            assert!((number(&got["score"]) - score).abs() < 1e-4, "{model}");
        }
    }
}

#[test]
fn transe() {
    check("model.kind=transe model.norm=1");
    check("model.kind=transe model.norm=2");
}

#[test]
fn distmult_and_complex() {
    check("model.kind=distmult");
    check("model.kind=complex");
}

#[test]
fn rotate() {
    check("model.kind=rotate model.norm=1");
    check("model.kind=rotate model.norm=2");
}

#[test]
fn transh() {
    check("model.kind=transh model.norm=1");
    check("model.kind=transh model.norm=2");
}

#[test]
fn with_features() {
    let scratch = Scratch::new();
    scratch
        .write("data/entities.txt", (0..60).rev().map(|id| format!("e{id}\n")).collect::<String>());
    let values: Vec<_> = (0..300).map(|at| (at as f32).sin()).collect();
    scratch.write("data/features.npy", npy("<f4", &[60, 5], &values));
    check_in(scratch, "model.kind=transh model.feature_dropout=0.2 store.dtype=f16");
}
