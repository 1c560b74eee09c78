//! Trains a layer that graphburn does not have, on the generated sample.
//!
//! `cargo run --example custom_layer -- runs/mean-max`

use graphburn::burn::tensor::Tensor;
use graphburn::graph::Place::{Receiver, Sender};
use graphburn::graph::{Adjacency, Reduction};
use graphburn::plugin::Convolution;
use graphburn::{Engine, Error};

/// `h'ᵢ = W₀ hᵢ + W₁ meanⱼ hⱼ + W₂ maxⱼ hⱼ`
#[derive(Debug)]
struct MeanMax;

impl Convolution for MeanMax {
    fn weights(&self, inputs: usize, outputs: usize) -> Vec<[usize; 2]> {
        vec![[inputs, outputs]; 3]
    }

    fn forward(&self, weights: &[Tensor<2>], senders: Tensor<2>, edges: &Adjacency) -> Tensor<2> {
        let [mean, max] = [Reduction::Mean, Reduction::Max]
            .map(|how| edges.aggregate(how, senders.clone(), Sender, Receiver));
        let own = senders.narrow(0, 0, edges.rows(Receiver));
        own.matmul(weights[0].clone())
            + mean.matmul(weights[1].clone())
            + max.matmul(weights[2].clone())
    }
}

fn main() -> Result<(), Error> {
    let folder = std::env::args().nth(1).unwrap_or("runs/mean-max".into());
    let trainer = Engine::default().with_layer("mean-max", MeanMax).trainer("sage.toml")?;
    let trainer = trainer.set("model.plugin", "mean-max")?.set("train.epochs", 50)?;
    let model = trainer.resume().train(folder)?;

    let accuracy = model.evaluate("test")?["accuracy"];
    println!("test accuracy {accuracy:.3}\n{}", model.predictions()?[0]);
    assert!(accuracy > 0.6);
    Ok(())
}
