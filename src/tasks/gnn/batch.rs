//! Puts graphs on a device, padded to a shape.

use crate::store::padded_matrix;
use burn::tensor::Device;
use graphburn_data::graphs::{Encoded, Matrix, Size};
use graphburn_kernels::Adjacency;
use graphburn_models::network::{GraphBatch, Input, Needs};

pub fn padded(graphs: &Encoded, shape: Size, needs: Needs, device: &Device) -> (Input, GraphBatch) {
    let shape = shape.tight();
    let kinds = graphs.kind_features.as_ref().map_or(1, |kinds| kinds.height().max(1));
    let edges = Adjacency::with_kinds(
        graphs.edges.iter().copied(),
        [shape.nodes; 2],
        (graphs.kinds.clone(), kinds),
        shape.edges,
    );
    let owners =
        (0..).zip(graphs.sizes()).flat_map(|(graph, size)| std::iter::repeat_n(graph, size.nodes));
    let weights = needs.weighting.of(&edges, graphs.weights.as_deref());
    let weights = weights.map(|weights| padded_matrix(weights, [shape.edges, 1], device));
    let kinds = graphs.kind_features.as_ref().map(|features| input(features, kinds, device));
    let members = Adjacency::new((0..).zip(owners).map(Into::into), [shape.nodes, shape.graphs]);
    (input(&graphs.nodes, shape.nodes, device), GraphBatch::whole(edges, weights, kinds, members))
}

pub fn input(features: &Matrix, rows: usize, device: &Device) -> Input {
    let values = features.values.clone();
    if !features.is_sparse() {
        return Input::Dense(padded_matrix(values, [rows, features.width], device));
    }
    let shape = [values.len().max(1), 1];
    Input::Sparse {
        entries: Adjacency::new(features.places(), [features.width, rows]),
        values: padded_matrix(values, shape, device),
    }
}
