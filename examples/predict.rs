//! Opens a run, of the library or of the command, and asks it.
//!
//! `cargo run --example predict -- runs/clock 22:00 "5 h later"`

use graphburn::Engine;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [run, head, relation] = &arguments[..] else { return Err("give RUN HEAD RELATION".into()) };
    let model = Engine::default().open(run)?;

    for (tail, score) in model.tails(head, relation, 3)? {
        println!("{score:8.3}  ({head}, {relation}, {tail})");
    }
    for (entity, cosine) in model.nearest(head, 3)? {
        println!("{cosine:8.3}  {entity} is near {head}");
    }
    Ok(())
}
