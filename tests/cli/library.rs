//! The library does what the command line does.

use crate::graph_files::write_people;
use crate::queries::column;
use crate::scratch::{Scratch, number};
use graphburn::burn::tensor::Tensor;
use graphburn::graph::Place::{Receiver, Sender};
use graphburn::graph::{Adjacency, Reduction};
use graphburn::plugin::{Convolution, Metric, Score};
use graphburn::{Backend, Engine};

fn engine() -> Engine {
    Engine::new(Backend::Cpu)
}

#[test]
fn triples_in_memory_train_as_their_file_does() {
    let scratch = Scratch::new();
    let report = scratch.train("file", "--data data/train.txt");
    let file = scratch.read("data/train.txt");
    let triples =
        file.lines().map(|line| <[&str; 3]>::try_from(Vec::from_iter(line.split('\t'))).unwrap());
    let trainer = || engine().trainer(scratch.path("small.toml")).unwrap();
    let model = trainer().triples(triples.clone()).train(scratch.path("memory")).unwrap();
    assert_eq!(model.evaluate("test").unwrap()["mrr"], number(&report["test"]["mrr"]));

    let labels =
        |answers: Vec<(String, f32)>| Vec::from_iter(answers.into_iter().map(|(label, _)| label));
    let ask = |flags, name| column(&scratch.json(&format!("predict file {flags} --top 3")), name);
    let tails = model.tails("e3", "next", 3).unwrap();
    assert_eq!(model.scores(&[["e3", "next", &tails[0].0]]).unwrap(), [tails[0].1]);
    assert_eq!(labels(tails), ask("--head e3 --relation next", "tail"));
    assert_eq!(
        labels(model.heads("next", "e3", 3).unwrap()),
        ask("--tail e3 --relation next", "head")
    );
    assert_eq!(labels(model.nearest("e3", 3).unwrap()), ask("--near e3", "entity"));
    assert!(model.tails("nobody", "next", 3).unwrap_err().is_bad_input());

    let occupied = trainer().triples(triples).train(scratch.path("memory")).err().unwrap();
    assert!(occupied.to_string().contains("already holds a run"));
    let [file, memory] = ["file", "memory"]
        .map(|run| scratch.json(&format!("train --out {run} --resume --set train.steps=40")));
    assert_eq!(file["loss"], memory["loss"]);
    let broken =
        trainer().triples([["a", "r", "b\nc"]]).train(scratch.path("broken")).err().unwrap();
    assert_eq!(broken.to_string(), "triple 1: a label holds a line break or a NUL");
}

#[derive(Debug)]
struct Product;

impl Score for Product {
    fn query(&self, heads: Tensor<2>, relations: Tensor<2>) -> Tensor<2> {
        heads * relations
    }

    fn inverse(&self, relations: Tensor<2>) -> Tensor<2> {
        relations
    }

    fn metric(&self) -> Metric {
        Metric::Dot
    }
}

#[test]
fn a_plugged_score_trains_as_its_built_in_twin_and_only_its_program_opens_it() {
    let scratch = Scratch::new();
    let own = engine().with_score("product", Product);
    let trainer =
        own.trainer(scratch.path("small.toml")).unwrap().set("model.plugin", "product").unwrap();
    let mrr = trainer.train(scratch.path("own")).unwrap().evaluate("test").unwrap()["mrr"];
    assert_eq!(mrr, number(&scratch.train("twin", "--set model.kind=distmult")["test"]["mrr"]));
    scratch.fails("evaluate own", 2, "model.plugin is `product`, which is not in this program");
    assert!(engine().open(scratch.path("own")).is_err() && own.open(scratch.path("own")).is_ok());
}

/// GraphSAGE's, with so many matrices more that it does not use.
#[derive(Debug)]
struct Mean(usize);

impl Convolution for Mean {
    fn weights(&self, inputs: usize, outputs: usize) -> Vec<[usize; 2]> {
        vec![[inputs, outputs]; 2 + self.0]
    }

    fn forward(&self, weights: &[Tensor<2>], senders: Tensor<2>, edges: &Adjacency) -> Tensor<2> {
        let mean = edges.aggregate(Reduction::Mean, senders.clone(), Sender, Receiver);
        senders.narrow(0, 0, edges.rows(Receiver)).matmul(weights[0].clone())
            + mean.matmul(weights[1].clone())
    }
}

#[test]
fn a_plugged_layer_learns_whole_and_sampled() {
    let scratch = Scratch::new();
    write_people(&scratch, "people");
    let train = |unused, out, fanouts| {
        let trainer = engine()
            .with_layer("mean", Mean(unused))
            .trainer("sage.toml")?
            .data(scratch.path("people"))?;
        let trainer = trainer
            .set("model.plugin", "mean")?
            .set("sampling.fanouts", fanouts)?
            .set("eval.enabled", false)?;
        trainer.set("train.epochs", 60)?.train(scratch.path(out))
    };
    for (out, fanouts) in [("whole", "[]"), ("sampled", "[3, 3]")] {
        let predictions = train(0, out, fanouts).unwrap().predictions().unwrap();
        let is_right =
            |id: &usize| predictions[*id]["prediction"] == ["chess", "=rowing", "Zoë's"][id % 3];
        assert!((0..60).filter(is_right).count() > 50, "{out}");
    }
    let error = train(1, "wasteful", "[]").err().unwrap().to_string();
    assert!(error.contains("the model does not use its weights `layer0.weight2`"), "{error}");
}
