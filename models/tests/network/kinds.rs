//! The sums over edges between kinds of node against the same formulas on dense matrices, in value and gradient.

use burn::tensor::{Device, Tensor, TensorData};
use graphburn_kernels::Selection;

use graphburn_models::{LightGcnConfig, network::Relations};

type Matrix = Tensor<2>;

fn matrix(shape: [usize; 2], device: &Device, value: impl Fn(usize, usize) -> f32) -> Matrix {
    let values = (0..shape[0] * shape[1]).map(|at| value(at / shape[1], at % shape[1]));
    Tensor::from_data(TensorData::new(values.collect(), shape), device)
}

fn numbers(shape: [usize; 2], device: &Device) -> Matrix {
    matrix(shape, device, |row, column| ((row * row + 7 * column + shape[0]) as f32 * 0.77).sin())
}

/// The result for inputs of these `shapes`, and then their gradients.
fn differentiate<const N: usize>(
    shapes: [[usize; 2]; N],
    device: &Device,
    forward: impl FnOnce([Matrix; N]) -> Matrix,
) -> Vec<f32> {
    let inputs = shapes.map(|shape| numbers(shape, device).autodiff().require_grad());
    let result = forward(inputs.clone());
    let gradients = (result.clone() * numbers(result.dims(), device)).sum().backward();
    let all = [result].into_iter().chain(inputs.map(|input| input.grad(&gradients).unwrap()));
    all.flat_map(|rows| rows.try_into_vec_as::<f32>().unwrap()).collect()
}

#[track_caller]
fn assert_close(got: &[f32], want: &[f32]) {
    let scale = want.iter().fold(1.0, |scale, value| value.abs().max(scale));
    let is_close = got.iter().zip(want).all(|(got, want)| (got - want).abs() < 1e-4 * scale);
    assert!(is_close && got.len() == want.len(), "{got:?} and {want:?}");
}

/// Relation 0 has several tiles, relation 2 has no edge, and nor has the last receiver.
fn relations_match(device: &Device) {
    let [senders, receivers, inputs, outputs] = [90, 80, 5, 3];
    let edge = |at: u32| {
        ([at * at % 90, at * 7 % 79, [0, 0, 1, 0, 3][at as usize % 5]], 1.0 + (at % 3) as f32)
    };
    let edges = Vec::from_iter((0..300).map(edge));
    let shapes = [[senders, inputs], [4 * outputs, inputs]];
    let got = differentiate(shapes, device, |[rows, matrices]| {
        Relations::new(edges.clone(), [senders, receivers]).convolve(rows, matrices, outputs)
    });
    let cpu = Device::flex();
    let want = differentiate(shapes, &cpu, |[rows, matrices]| {
        let of_relation = |(relation, own): (usize, Matrix)| {
            let weights = matrix([receivers, senders], &cpu, |to, from| {
                let wanted = [from, to, relation].map(|id| id as u32);
                edges.iter().filter(|(edge, _)| *edge == wanted).map(|(_, weight)| weight).sum()
            });
            let shares = weights.clone() / weights.sum_dim(1).clamp_min(1.0);
            shares.matmul(rows.clone()).matmul(own.transpose())
        };
        matrices.chunk(4, 0).into_iter().enumerate().map(of_relation).reduce(Tensor::add).unwrap()
    });
    assert_close(&got, &want);
}

/// Three users and five items, of which the last has no user.
fn light_gcn_matches(device: &Device) {
    let pairs = [[0, 3], [0, 4], [0, 5], [1, 3], [2, 3], [2, 6]];
    let cpu = Device::flex();
    let linked =
        matrix([8, 8], &cpu, |a, b| f32::from(pairs.contains(&[a.min(b) as u32, a.max(b) as u32])));
    let degrees = linked.clone().sum_dim(1).clamp_min(1.0);
    for config in [
        LightGcnConfig { layers: 2, normalizes: false, powers: [0.5, 0.5], own_share: 1.0 / 3.0 },
        LightGcnConfig { layers: 3, normalizes: true, powers: [-0.1, 0.6], own_share: 0.2 },
    ] {
        let got = differentiate([[8, 4]], device, |[rows]| {
            config.init(&pairs, 8).forward(rows, &Selection::new((0..8).collect()))
        });
        let [senders, receivers] = config.powers.map(|power| degrees.clone().powf_scalar(power));
        let weights = linked.clone() / senders.transpose() / receivers;
        let want = differentiate([[8, 4]], &cpu, |[mut rows]| {
            let mut result = rows.clone() * config.own_share;
            for _ in 0..config.layers {
                if config.normalizes {
                    rows = rows.clone() / (rows.square().sum_dim(1) + 1e-12).sqrt();
                }
                rows = weights.clone().matmul(rows);
                result = result + rows.clone() * ((1.0 - config.own_share) / config.layers as f32);
            }
            result
        });
        assert_close(&got, &want);
    }
}

pub fn match_their_formulas(device: &Device) {
    relations_match(device);
    light_gcn_matches(device);
}
