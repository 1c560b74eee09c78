//! Each recurrent unit against the formulas of its paper on dense matrices, in value and gradient.

use burn::tensor::{Device, Tensor, TensorData, activation::sigmoid};
use graphburn_kernels::{Change, Gpma, Snapshots, device::Backend};
use graphburn_models::network::{Cell, RecurrentConfig, RecurrentOutput};
use std::collections::BTreeMap;

type Matrix = Tensor<2>;

const NODES: usize = 5;
/// The weighted edges of each snapshot. The last node has none.
const EDGES: [&[([u32; 2], f32)]; 2] = [
    &[([0, 1], 2.0), ([1, 0], 0.5), ([1, 2], 1.0), ([3, 1], 1.5)],
    &[([0, 1], 1.0), ([2, 0], 3.0), ([1, 2], 1.0)],
];

fn numbers(shape: [usize; 2], salt: usize, device: &Device) -> Matrix {
    let values = (0..shape[0] * shape[1]).map(|at| ((at * at + 13 * salt) as f32 * 0.77).sin());
    Tensor::from_data(TensorData::new(values.collect(), shape), device)
}

fn edges(cell: Cell, snapshot: usize) -> impl Iterator<Item = ([u32; 2], f32)> {
    let loops = (0..NODES as u32).filter(move |_| cell == Cell::Tgcn).map(|node| ([node; 2], 1.0));
    EDGES[snapshot].iter().copied().chain(loops)
}

fn formula(
    cell: Cell,
    weights: &BTreeMap<String, Matrix>,
    snapshot: usize,
    x: Matrix,
    h: Matrix,
) -> Matrix {
    let mut degrees = [0.0; NODES];
    let mut dense = [[0.0; NODES]; NODES];
    edges(cell, snapshot).for_each(|(edge, weight)| {
        degrees[edge[usize::from(cell == Cell::Tgcn)] as usize] += weight
    });
    for ([j, i], weight) in
        edges(cell, snapshot).map(|(edge, weight)| (edge.map(|node| node as usize), weight))
    {
        dense[i][j] =
            if degrees[i] > 0.0 { weight / f32::sqrt(degrees[i] * degrees[j]) } else { 0.0 };
    }
    let dense = Matrix::from_data(dense, &Device::flex());
    let chebyshev = |rows: Matrix| {
        let first = -dense.clone().matmul(rows.clone());
        Tensor::cat(vec![rows.clone(), first.clone(), dense.clone().matmul(first) * -2.0 - rows], 1)
    };
    let gate = |gate: &str, h: Matrix| {
        let get = |name: &str| weights[&format!("{gate}.{name}")].clone();
        let times = |rows: Matrix, name: &str| rows.matmul(get(name).transpose());
        match cell {
            Cell::Tgcn => {
                times(dense.clone().matmul(times(x.clone(), "input")) + get("input_bias"), "mix")
                    + times(h, "state")
                    + get("bias")
            }
            Cell::GConvGru => {
                times(chebyshev(x.clone()), "input")
                    + times(chebyshev(h), "state")
                    + get("input_bias")
            }
        }
    };
    let z = sigmoid(gate("update", h.clone()));
    let r = sigmoid(gate("reset", h.clone()));
    z.clone() * h.clone() + (1.0 - z) * gate("candidate", r * h).tanh()
}

/// The last state, and the gradient of each weight that it depends on.
fn differentiate(state: Matrix, weights: &BTreeMap<String, Matrix>) -> Vec<f32> {
    let gradients = (state.clone() * numbers(state.dims(), 9, &state.device())).sum().backward();
    let all = weights.values().filter_map(|weight| weight.grad(&gradients)).chain([state]);
    all.flat_map(|values| values.try_into_vec_as::<f32>().unwrap()).collect()
}

fn match_their_formulas(backend: Backend) {
    let device = backend.devices().unwrap().remove(0);
    let cpu = Device::flex();
    for cell in [Cell::Tgcn, Cell::GConvGru] {
        let output = RecurrentOutput::Links;
        let network = RecurrentConfig { cell, inputs: 3, dim: 4, hops: 2, output }.init();
        let values = |device: &Device| {
            let all = network.parameters.iter().enumerate();
            Vec::from_iter(all.map(|(salt, parameter)| {
                let values = numbers(parameter.shape, salt, device).autodiff().require_grad();
                (parameter.name.clone(), values)
            }))
        };
        let graph = Gpma::new(NODES, &device).unwrap();
        let mut snapshots = Snapshots::new(graph.clone());
        for snapshot in 0..2 {
            let old = EDGES[0].iter().map(|&(edge, _)| Change::Delete(edge));
            let changes = Vec::from_iter(
                old.chain(edges(cell, snapshot).map(|(edge, weight)| Change::Insert(edge, weight))),
            );
            snapshots.push(&graph.prepare(&changes).unwrap()).unwrap();
        }
        let weights = values(&device);
        let pass = network.pass(weights.iter().map(|(_, values)| values.clone()).collect());
        let weights = BTreeMap::from_iter(weights);
        let same = BTreeMap::from_iter(values(&cpu));
        let got = (0..2).fold(numbers([NODES, 4], 7, &device), |h, at| {
            let edges = snapshots.at(at + 1).unwrap();
            pass.step(&network.filter(numbers([NODES, 3], at, &device), &edges), &edges, h)
        });
        let want = (0..2).fold(numbers([NODES, 4], 7, &cpu), |h, at| {
            formula(cell, &same, at, numbers([NODES, 3], at, &cpu), h)
        });
        let got = differentiate(got, &weights);
        let want = differentiate(want, &same);
        assert!(
            got.len() == want.len()
                && got.len() > 150
                && got.iter().zip(&want).all(|(a, b)| (a - b).abs() < 1e-4),
            "{cell:?}: {got:?} and {want:?}"
        );
    }
}

#[test]
fn cpu() {
    match_their_formulas(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn wgpu() {
    match_their_formulas(Backend::Wgpu);
}
