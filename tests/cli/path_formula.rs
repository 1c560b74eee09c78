//! A path network against its plain formula, with a state for each entity by its label.

use crate::devices::tables;
use crate::networks::rows;
use crate::scratch::{Scratch, number, set};
use graphburn_data::random::Key;
use std::collections::{BTreeMap, BTreeSet};

const DIM: usize = 16;
const LAYERS: usize = 3;
const QUERY_DIM: usize = 3;

type Row = Vec<f64>;
/// A sender, a kind and a receiver.
type Edge = (String, usize, String);

struct Model {
    tables: BTreeMap<String, Vec<Row>>,
    entities: Vec<String>,
    edges: BTreeSet<Edge>,
}

/// Both edges of each line of a split.
fn edges(scratch: &Scratch, split: &str) -> Vec<Edge> {
    let relations = scratch.read("run/relations.txt");
    let both_ways = |line: &str| {
        let [head, relation, tail] = Vec::from_iter(line.split('\t'))[..] else { panic!() };
        let kind = 2 * relations.lines().position(|own| own == relation).unwrap();
        [(head.into(), kind, tail.into()), (tail.into(), kind + 1, head.into())]
    };
    scratch.read(&format!("g/{split}.txt")).lines().flat_map(both_ways).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Model {
    fn of(scratch: &Scratch, step: u64) -> Self {
        let values =
            |row: &Vec<f32>, width| row[..width].iter().map(|&value| value.into()).collect();
        let own = |(name, width, rows): (_, _, Vec<_>)| {
            (name, rows.iter().map(|row| values(row, width)).collect())
        };
        Self {
            tables: tables(scratch, "run", step).into_iter().map(own).collect(),
            entities: scratch.read("run/entities.txt").lines().map(Into::into).collect(),
            edges: edges(scratch, "train").into_iter().collect(),
        }
    }

    fn linear(&self, name: &str, input: &[f64]) -> Row {
        let bias =
            |at: usize| self.tables.get(&format!("{name}.bias")).map_or(0.0, |bias| bias[0][at]);
        self.tables[&format!("{name}.weight")]
            .iter()
            .enumerate()
            .map(|(at, row)| dot(row, input) + bias(at))
            .collect()
    }

    /// The score of each entity, with no edge that `is_hidden`.
    fn scores(
        &self,
        anchor: &str,
        kind: usize,
        is_hidden: impl Fn(&Edge) -> bool,
    ) -> BTreeMap<&str, f64> {
        let anchor = &**self.entities.iter().find(|own| *own == anchor).unwrap();
        let edges = Vec::from_iter(self.edges.iter().filter(|edge| !is_hidden(edge)));
        let start = &self.tables["relations.starts"][kind];
        let mut states = BTreeMap::from([(anchor, start.clone())]);
        for layer in 0..LAYERS {
            let mut sums = BTreeMap::from_iter(states.keys().map(|&node| (node, vec![0.0; DIM])));
            sums.insert(anchor, start.clone());
            if layer == LAYERS - 1 {
                self.entities
                    .iter()
                    .for_each(|node| _ = sums.entry(node).or_insert(vec![0.0; DIM]));
            }
            for (from, own, to) in edges.iter().filter(|edge| states.contains_key(&*edge.0)) {
                let map = self.tables[&format!("relations.map{layer}")][*own].chunks(QUERY_DIM);
                let sum = sums.entry(to).or_insert(vec![0.0; DIM]);
                for (at, row) in map.enumerate() {
                    sum[at] +=
                        states[&**from][at] * dot(row, &self.tables["relations.queries"][kind]);
                }
            }
            let name = format!("entities.layer{layer}");
            let [gain, shift] =
                ["gain", "shift"].map(|part| &self.tables[&format!("{name}.{part}")][0]);
            let renewed = sums.into_iter().map(|(node, sum)| {
                let old = states.get(node).cloned().unwrap_or(vec![0.0; DIM]);
                let mapped = self.linear(&name, &[old.clone(), sum].concat());
                let mean = mapped.iter().sum::<f64>() / DIM as f64;
                let deviation = (dot(&mapped, &mapped) / DIM as f64 - mean * mean + 1e-5).sqrt();
                let new = |at: usize| {
                    old[at] + ((mapped[at] - mean) / deviation * gain[at] + shift[at]).max(0.0)
                };
                (node, (0..DIM).map(new).collect())
            });
            states = renewed.collect();
        }
        let score = |(node, state): (_, Row)| {
            let count = edges.iter().filter(|edge| edge.1 == kind && edge.2 == node).count() as f64;
            let [own, query] =
                [self.linear("scorer.state", &state), self.linear("scorer.query", start)];
            let frequency = &self.tables["relations.frequencies"][kind];
            let hidden =
                (0..DIM).map(|at| (own[at] + query[at] + count.ln_1p() * frequency[at]).max(0.0));
            (node, self.linear("scorer.output", &Vec::from_iter(hidden))[0])
        };
        states.into_iter().map(score).collect()
    }
}

/// The edges of the triple that `edge` is one of.
fn triple((anchor, kind, answer): &Edge) -> impl Fn(&Edge) -> bool {
    move |edge| {
        (&edge.0, edge.1, &edge.2) == (anchor, *kind, answer)
            || (&edge.2, edge.1 ^ 1, &edge.0) == (anchor, *kind, answer)
    }
}

/// Trains on a sparse random graph with repeats, loops and pairs that several triples join.
fn trained(keys: &str) -> Scratch {
    let scratch = Scratch::new();
    let line = |at: u64| {
        let [head, tail] = [0, 1].map(|end| Key::new(at / 2).at(end).below(40));
        let [head, tail] = if at % 6 == 1 { [tail, head] } else { [head, tail] };
        format!("e{head}\tr{}\te{tail}\n", Key::new(at).at(7).below(3))
    };
    scratch.write("g/train.txt", String::from_iter((0..70).map(line)) + "e1\tr0\te1\n");
    scratch.write("g/test.txt", String::from_iter((70..80).map(line)) + &line(3));
    let shape = set(&format!(
        "model.dim={DIM} model.layers={LAYERS} model.query_dim={QUERY_DIM} train.checkpoint_every=1 {keys}"
    ));
    scratch.succeeds(&format!(
        "train --config paths --data g --out run {shape} --set train.batch_size=1000"
    ));
    scratch
}

#[test]
fn scores_and_ranks_are_those_of_the_formula() {
    let scratch = trained("train.steps=4");
    let model = Model::of(&scratch, 4);
    let relations = Vec::from_iter(scratch.read("run/relations.txt").lines().map(String::from));
    let scores = |edge: &Edge| model.scores(&edge.0, edge.1, triple(edge));
    for (anchor, kind, _) in model.edges.iter().step_by(23) {
        let [given, missing] = if kind % 2 == 0 { ["head", "tail"] } else { ["tail", "head"] };
        let question = format!(
            "--{given} {anchor} --relation {} --top 99 --include-known",
            relations[kind / 2]
        );
        let answer = scratch.json(&format!("predict run {question}"));
        assert_eq!(rows(&answer).len(), model.entities.len());
        for row in rows(&answer) {
            let entity = row[missing].as_str().unwrap();
            let expected = scores(&(anchor.clone(), *kind, entity.into()))[entity];
            assert!((number(&row["score"]) - expected).abs() < 1e-4, "{row} {expected}");
        }
    }
    let held_out = edges(&scratch, "test");
    let reciprocal = |edge: &Edge| {
        let scores = scores(edge);
        let is_known = |node: &str| {
            model
                .edges
                .iter()
                .chain(&held_out)
                .any(|own| (&own.0, own.1, &*own.2) == (&edge.0, edge.1, node))
        };
        let leads = scores
            .iter()
            .filter(|(node, _)| !is_known(node))
            .map(|(_, score)| score - scores[&*edge.2]);
        1.0 / (1.0
            + leads
                .map(|lead| if lead.abs() < 1e-9 { 0.5 } else { f64::from(lead > 0.0) })
                .sum::<f64>())
    };
    let report = scratch.json("evaluate run");
    assert_eq!(report["examples"], held_out.len());
    let expected = held_out.iter().map(reciprocal).sum::<f64>() / held_out.len() as f64;
    assert!((number(&report["mrr"]) - expected).abs() < 1e-3, "{report} {expected}");
}

/// With more negatives than entities, a step's loss is the exact softmax, with each query's own edges hidden.
#[test]
fn the_loss_is_that_of_the_formula() {
    for hide in ["triple", "pair"] {
        let scratch = trained(&format!("train.steps=4 train.hide={hide} train.log_every=1"));
        let model = Model::of(&scratch, 3);
        let loss = |edge @ (anchor, kind, answer): &Edge| {
            let joins =
                |own: &Edge| [[&own.0, &own.2], [&own.2, &own.0]].contains(&[anchor, answer]);
            let scores = model
                .scores(anchor, *kind, |own| triple(edge)(own) || hide == "pair" && joins(own));
            let counts = |node: &str| {
                node == answer || !model.edges.contains(&(anchor.clone(), *kind, node.into()))
            };
            scores
                .iter()
                .filter(|(node, _)| counts(node))
                .map(|(_, score)| score.exp())
                .sum::<f64>()
                .ln()
                - scores[&**answer]
        };
        let queries = edges(&scratch, "train");
        let expected = queries.iter().map(loss).sum::<f64>() / queries.len() as f64;
        let last = scratch
            .read("run/metrics.jsonl")
            .lines()
            .last()
            .unwrap()
            .parse::<serde_json::Value>()
            .unwrap();
        assert!((number(&last["loss"]) - expected).abs() < 1e-4, "{hide}: {last} {expected}");
    }
}
