//! Trains a score function that graphburn does not have, on the generated sample.
//!
//! `cargo run --example custom_score -- runs/affine`

use graphburn::burn::tensor::Tensor;
use graphburn::plugin::{Metric, Score};
use graphburn::{Engine, Error};

/// `−‖h ∘ (1 + s) + r − t‖₁`: a relation stretches its head, and then moves it. A row holds `s` and `r`.
#[derive(Debug)]
struct Affine;

fn halves(relations: Tensor<2>) -> [Tensor<2>; 2] {
    let dim = relations.dims()[1] / 2;
    [0, dim].map(|start| relations.clone().narrow(1, start, dim))
}

impl Score for Affine {
    fn query(&self, heads: Tensor<2>, relations: Tensor<2>) -> Tensor<2> {
        let [stretch, shift] = halves(relations);
        heads * (stretch + 1.0) + shift
    }

    fn inverse(&self, relations: Tensor<2>) -> Tensor<2> {
        let [stretch, shift] = halves(relations);
        let factor = (stretch + 1.0).recip();
        Tensor::cat(vec![factor.clone() - 1.0, -shift * factor], 1)
    }

    fn metric(&self) -> Metric {
        Metric::L1
    }

    fn relation_width(&self, dim: usize) -> usize {
        2 * dim
    }
}

fn main() -> Result<(), Error> {
    let folder = std::env::args().nth(1).unwrap_or("runs/affine".into());
    let trainer = Engine::default().with_score("affine", Affine).trainer("transe.toml")?;
    let trainer = trainer.set("model.plugin", "affine")?.set("model.dim", 32)?;
    let model =
        trainer.set("train.learning_rate", 0.3)?.set("train.epochs", 10)?.resume().train(folder)?;

    let mrr = model.evaluate("test")?["mrr"];
    println!("test MRR {mrr:.3}");
    assert!(mrr > 0.2, "guessing gives 0.01");
    Ok(())
}
