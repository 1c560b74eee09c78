//! Changes a graph in place, and passes messages over its past.
//!
//! `cargo run --example dynamic_graph`

use graphburn::burn::tensor::{Device, Tensor};
use graphburn::graph::Change::{Delete, Insert};
use graphburn::graph::{Error, Gpma, Place, Snapshots};

fn main() -> Result<(), Error> {
    let device = Device::flex();
    let mut graph = Gpma::new(3, &device)?;
    let chain = graph.prepare(&[Insert([0, 1], 1.0), Insert([1, 2], 0.5)])?;
    let shortcut = graph.prepare(&[Delete([0, 1]), Insert([0, 2], 2.0)])?;

    graph.apply(&chain)?;
    let undo = graph.apply(&shortcut)?;
    assert_eq!(graph.edges()?, [([0, 2], 2.0), ([1, 2], 0.5)]);
    graph.apply(&undo)?;

    let mut snapshots = Snapshots::new(graph);
    snapshots.push(&shortcut)?;
    let rows = Tensor::<2>::from_data([[1.0], [10.0], [100.0]], &device);
    for index in 0..2 {
        let sums = snapshots.at(index)?.scaled_sum(rows.clone(), Place::Sender, Place::Receiver);
        println!("snapshot {index}: {:?}", sums.try_into_vec_as::<f32>()?);
    }
    Ok(())
}
