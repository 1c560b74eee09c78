//! Trains on triples that a program has made, and asks for one that it left out.
//!
//! `cargo run --example train_in_memory -- runs/clock`

use graphburn::{Engine, Error};

fn main() -> Result<(), Error> {
    let folder = std::env::args().nth(1).unwrap_or("runs/clock".into());
    let hour = |hour: u32| format!("{:02}:00", hour % 24);
    let later = |from, by| [hour(from), format!("{by} h later"), hour(from + by)];
    let all = (0..24).flat_map(|from| (1..=12).map(move |by| later(from, by)));
    let triples = all.filter(|triple| *triple != later(22, 5));

    let trainer = Engine::default().trainer("complex.toml")?.triples(triples);
    let model =
        trainer.set("model.dim", 32)?.set("train.batch_size", 64)?.resume().train(folder)?;

    println!("test MRR {:.3}", model.evaluate("test")?["mrr"]);
    let (answer, _) = &model.tails("22:00", "5 h later", 1)?[0];
    println!("5 h after 22:00 it is {answer}");
    assert_eq!(answer, "03:00");
    Ok(())
}
