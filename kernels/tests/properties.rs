//! What the formulas alone do not show.

use burn::tensor::{Device, Tensor, TensorData};
use graphburn_kernels::{
    Dtype, Location, Loss, Metric, Optimizer, Pages, RowFormat, Update, contrastive_loss,
    device::Processor, dropout, pairwise,
};

fn matrix(shape: [usize; 2], value: impl Fn(usize) -> f32) -> Tensor<2> {
    let values = (0..shape[0] * shape[1]).map(value).collect();
    Tensor::from_data(TensorData::new(values, shape), &Device::flex())
}

fn values(tensor: Tensor<2>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

#[test]
fn equal_rows_tie_exactly_wherever_they_stand() {
    for (metric, width) in [
        (Metric::Dot, 50),
        (Metric::L1, 50),
        (Metric::L2, 50),
        (Metric::Modulus, 50),
        (Metric::ProjectedL1, 100),
    ] {
        let scores = |batch, count| {
            let queries = matrix([batch, width], |at| ((at % width) as f32).sin());
            values(pairwise(metric, queries, matrix([count, 50], |at| ((at % 50) as f32).cos())))
        };
        let alone = scores(1, 1)[0];
        let all = [scores(37, 77), scores(3, 77)].concat();
        assert!(all.iter().all(|&score| score == alone), "{metric:?}");
    }
}

#[test]
fn a_distance_of_zero_has_a_gradient_of_zero() {
    for metric in [Metric::L1, Metric::L2, Metric::Modulus] {
        let rows = matrix([1, 4], |at| at as f32).autodiff().require_grad();
        let gradients =
            pairwise(metric, rows.clone(), matrix([1, 4], |at| at as f32)).sum().backward();
        assert_eq!(values(rows.grad(&gradients).unwrap()), [0.0; 4], "{metric:?}");
    }
}

#[test]
fn gradients_have_the_same_bits_on_any_number_of_threads() {
    for metric in [Metric::Dot, Metric::L1, Metric::L2] {
        let gradients = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let rows = [900, 70].map(|height| {
                matrix([height, 50], |at| ((at * height) as f32).sin()).autodiff().require_grad()
            });
            let scores = || pairwise(metric, rows[0].clone(), rows[1].clone());
            let gradients = pool.install(|| scores().sin().backward());
            rows.map(|rows| values(rows.grad(&gradients).unwrap()))
        };
        assert_eq!(gradients(1), gradients(5), "{metric:?}");
    }
}

#[test]
fn an_l2_gradient_has_length_1_however_near_its_rows_are() {
    for gap in [1e-4, 1e-2, 0.07, 1.0] {
        let value = |at: usize| 1e3 * (at as f32).sin();
        let query = matrix([1, 50], value).autodiff().require_grad();
        let candidate = matrix([1, 50], |at| value(at) * (1.0 + gap)).autodiff().require_grad();
        let gradients = pairwise(Metric::L2, query.clone(), candidate.clone()).sum().backward();
        for rows in [query, candidate] {
            let length = values(rows.grad(&gradients).unwrap().square().sum_dim(1).sqrt())[0];
            assert!((length - 1.0).abs() < 2e-6, "{gap}: {length}");
        }
    }
}

#[test]
fn a_nan_score_makes_every_loss_nan() {
    let margin = 1.0;
    let temperature = 0.0;
    let losses = [
        Loss::LogSigmoid { margin, temperature },
        Loss::Margin { margin, temperature },
        Loss::SampledSoftmax { correction: 1.0 },
        Loss::OneVsAll,
    ];
    for loss in losses {
        // It is first the true score, and then among the negatives.
        for [positive, negative] in [[f32::NAN, 0.0], [0.0, f32::NAN]] {
            let positives = matrix([1, 1], |_| positive).autodiff().require_grad();
            let negatives = matrix([1, 20], |at| if at == 3 { negative } else { 0.0 }).autodiff();
            let (sum, _) = contrastive_loss(loss, positives, negatives, 1.0).backward();
            assert!(values(sum)[0].is_nan(), "{loss:?}");
        }
    }
}

#[test]
fn dropout_keeps_the_mean_and_differs_by_key_and_row() {
    let dropped = |key| values(dropout(matrix([300, 200], |_| 1.0), 0.25, key));
    let mask = dropped(1);
    let both_dropped = |shift: usize| {
        mask.iter().zip(&mask[shift..]).filter(|(a, b)| **a + **b == 0.0).count() as f32 / 60_000.0
    };
    assert!((mask.iter().sum::<f32>() / 60_000.0 - 1.0).abs() < 0.01);
    assert!([1, 200].map(both_dropped).iter().all(|share| (share - 0.0625).abs() < 0.005));
    assert!(mask == dropped(1) && mask != dropped(2));
}

/// The values of two rows of zeros after their first step.
fn updated(
    ids: &[u32],
    gradients: Tensor<2>,
    optimizer: Optimizer,
    rate: f64,
    epsilon: f64,
) -> Vec<f32> {
    let width = gradients.dims()[1];
    let state = optimizer.state_width(width);
    let format = RowFormat { state, ..RowFormat::frozen(width, Dtype::F32) };
    let mut table = Pages::reserve(format, 2, &Processor::cpu()).unwrap();
    let rows = Vec::from_iter(ids.iter().copied().map(Location::at));
    table.update(&rows, vec![gradients], Update::new(optimizer, rate, 1).with_epsilon(epsilon));
    values(table.gather([0, 1].map(Location::at)))
}

#[test]
fn a_small_epsilon_gives_a_tiny_gradient_a_full_step_in_16_bits_too() {
    let format = RowFormat { state: 4, ..RowFormat::frozen(2, Dtype::F16) };
    let moved = |epsilon| {
        let mut table = Pages::reserve(format, 1, &Processor::cpu()).unwrap();
        for step in 1..=2 {
            let update = Update::new(Optimizer::Adam, 0.25, step).with_epsilon(epsilon);
            table.update(
                &[Location::at(0)],
                vec![matrix([1, 2], |at| [1e-10, -1e-10][at])],
                update,
            );
        }
        values(table.gather([Location::at(0)]))[1]
    };
    assert!((moved(2.5e-14) - 0.5).abs() < 0.01 && moved(1e-8) < 0.001);
}

#[test]
fn the_first_step_moves_a_repeated_row_once_by_the_learning_rate() {
    for optimizer in [Optimizer::Adagrad, Optimizer::RowAdagrad, Optimizer::Adam] {
        let rows = updated(&[1, 1], matrix([2, 1], |at| [5.0, -2.0][at]), optimizer, 0.5, 1e-10);
        assert!(rows[0] == 0.0 && (rows[1] + 0.5).abs() < 1e-5, "{optimizer:?}: {rows:?}");
    }
}

#[test]
fn rounding_noise_in_a_gradient_does_not_become_a_step() {
    // The second row is small as a whole, and is not noise.
    let gradients = matrix([2, 2], |at| [0.03, 2e-9, 1e-7, -2e-7][at]);
    let rows = updated(&[0, 1], gradients, Optimizer::Adagrad, 1.0, 1e-10);
    assert_eq!(
        rows.into_iter().map(|x| (x * 100.0).round()).collect::<Vec<_>>(),
        [-100.0, 0.0, -100.0, 100.0]
    );
}

#[test]
fn a_hub_of_two_million_edges_is_summed_in_pieces() {
    use graphburn_kernels::{Adjacency, Place::*, Reduction};
    const EDGES: usize = 2 << 20;
    let edges = Adjacency::new((0..EDGES as u32).map(|edge| [edge % 4, 1]), [4, 3]);
    let rows = || matrix([4, 1], |at| 0.1 * (at + 1) as f32);
    // Added one by one, the sum would be off by several percent.
    let [none, mean, _] = values(edges.aggregate(Reduction::Mean, rows(), Sender, Receiver))[..]
    else {
        panic!()
    };
    assert!(none == 0.0 && (mean - 0.25).abs() < 1e-5, "{mean}");
    assert_eq!(
        values(edges.aggregate(Reduction::Max, -rows(), Sender, Receiver)),
        [0.0, -0.1, 0.0]
    );
    let shares = values(edges.softmax(matrix([EDGES, 1], |_| 1e30)));
    assert!(shares.iter().all(|&share| share == 1.0 / EDGES as f32));
}
