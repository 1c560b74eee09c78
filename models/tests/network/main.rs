//! Each network against the same formulas on dense matrices, in value and gradient.

mod kinds;

use burn::tensor::activation::{leaky_relu, relu, softmax};
use burn::tensor::{Device, Tensor, TensorData};
use graphburn_kernels::{Adjacency, Population, Reduction, device::Backend};
use graphburn_models::network::layers::{Gat, Gcn, Gin, GraphNetwork, Sage};
use graphburn_models::network::{
    Convolution, GraphBatch, Input, Network, NetworkConfig, Pass, Training, Width,
};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Three graphs: with a repeated edge and an isolated node, with a self-loop, and with no edges.
const EDGES: [[u32; 2]; 8] = [[0, 1], [0, 1], [1, 0], [2, 1], [0, 2], [4, 5], [5, 5], [6, 4]];
const OWNERS: [u32; 8] = [0, 0, 0, 0, 1, 1, 1, 2];
const KINDS: [u32; 8] = [0, 1, 2, 0, 1, 2, 0, 0];
const NODES: usize = 8;
const GRAPHS: usize = 3;
const PADDING: usize = 3;
const FEATURES: usize = 5;

const HEADS: usize = 2;

type Matrix = Tensor<2>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Layer {
    Gcn,
    Sage,
    Gat,
    Gin,
    GraphNet,
}

fn numbers(shape: [usize; 2], salt: usize, device: &Device) -> Matrix {
    let values = (0..shape[0] * shape[1]).map(|at| ((at * at + 13 * salt) as f32 * 0.77).sin());
    Tensor::from_data(TensorData::new(values.collect(), shape), device)
}

/// `[ids, count]`
fn one_hot(ids: impl IntoIterator<Item = u32>, count: usize) -> Matrix {
    let rows = ids.into_iter().flat_map(|id| (0..count as u32).map(move |at| f32::from(at == id)));
    let values: Vec<_> = rows.collect();
    let shape = [values.len() / count, count];
    Tensor::from_data(TensorData::new(values, shape), &Device::flex())
}

fn edges(config: &NetworkConfig) -> Vec<[u32; 2]> {
    let others = EDGES.into_iter().filter(|[from, to]| from != to);
    if config.convolution.needs().self_loops {
        others.chain((0..NODES as u32).map(|node| [node; 2])).collect()
    } else {
        EDGES.into()
    }
}

struct Formulas<'a> {
    layer: Layer,
    config: &'a NetworkConfig,
    weights: BTreeMap<String, Matrix>,
    /// `[edges, nodes]`
    senders: Matrix,
    receivers: Matrix,
    /// `[nodes, graphs]`
    members: Matrix,
}

impl Formulas<'_> {
    fn get(&self, name: &str) -> Matrix {
        self.weights[name].clone()
    }

    fn project(&self, name: &str, rows: Matrix) -> Matrix {
        let weight = self.get(&format!("{name}.weight"));
        let is_table = self.config.node_input.is_sparse && rows.dims()[1] == FEATURES;
        rows.matmul(if is_table { weight } else { weight.transpose() })
    }

    /// A batch norm, or else a bias.
    fn finish(&self, name: &str, rows: Matrix) -> Matrix {
        let Some(scale) = self.weights.get(&format!("{name}.norm.scale")) else {
            return rows + self.get(&format!("{name}.bias"));
        };
        let centred = rows.clone() - rows.mean_dim(0);
        let deviation = (centred.clone().square().mean_dim(0) + 1e-5).sqrt();
        centred / deviation * scale.clone() + self.get(&format!("{name}.norm.shift"))
    }

    fn mlp(&self, name: &str, rows: Matrix) -> Matrix {
        let dense = |part: &str, rows| {
            self.finish(&format!("{name}.{part}"), self.project(&format!("{name}.{part}"), rows))
        };
        dense("output", relu(dense("hidden", rows)))
    }

    fn convolve(&self, name: &str, nodes: Matrix, is_last: bool) -> Matrix {
        // `[receivers, senders]`: how many edges there are.
        let counts = self.receivers.clone().transpose().matmul(self.senders.clone());
        let degrees = counts.clone().sum_dim(1);
        match self.layer {
            Layer::Gcn => (counts / (degrees.clone() * degrees.transpose()).sqrt())
                .matmul(self.project(name, nodes)),
            Layer::Sage => {
                let means = (counts / degrees.clamp_min(1.0)).matmul(nodes.clone());
                self.project(&format!("{name}.own"), nodes)
                    + self.project(&format!("{name}.neighbours"), means)
            }
            _ => {
                let head = |(head, rows): (usize, Matrix)| {
                    let score = |end: &str| {
                        rows.clone().matmul(
                            self.get(&format!("{name}.{end}")).narrow(0, head, 1).transpose(),
                        )
                    };
                    let scores = leaky_relu(score("receiver") + score("sender").transpose(), 0.2);
                    softmax(scores + counts.clone().log(), 1).matmul(rows)
                };
                let heads =
                    self.project(name, nodes).chunk(HEADS, 1).into_iter().enumerate().map(head);
                match is_last {
                    true => heads.reduce(Tensor::add).unwrap() / HEADS as f32,
                    false => Tensor::cat(heads.collect(), 1),
                }
            }
        }
    }

    fn forward(&self, features: Matrix, of_edges: Matrix) -> Matrix {
        let times = |left: &Matrix, rows: &Matrix| left.clone().matmul(rows.clone());
        let summed = |left: &Matrix, rows: &Matrix| left.clone().transpose().matmul(rows.clone());
        let Self { config, senders, receivers, members, .. } = self;
        let last = self.config.layers - 1;
        let has_encoder = matches!(self.layer, Layer::Gin | Layer::GraphNet);
        let has_virtual_node = self.weights.contains_key("virtual");
        let mut nodes = if has_encoder { self.project("nodes", features) } else { features };
        let mut globals = Tensor::zeros([GRAPHS, config.dim], &Device::flex());
        let mut edges =
            (self.layer == Layer::GraphNet).then(|| self.project("edges", of_edges.clone()));
        if has_virtual_node {
            globals = globals + self.get("virtual");
        }
        for index in 0..=last {
            let name = format!("layer{index}");
            if let Some(edges) = &mut edges {
                let spread = times(members, &globals);
                let parts = vec![
                    edges.clone(),
                    times(senders, &nodes),
                    times(receivers, &nodes),
                    times(senders, &spread),
                ];
                let new_edges = self.mlp(&format!("{name}.edges"), Tensor::cat(parts, 1));
                let parts = vec![
                    nodes.clone(),
                    summed(senders, &new_edges),
                    summed(receivers, &new_edges),
                    spread,
                ];
                let new_nodes = self.mlp(&format!("{name}.nodes"), Tensor::cat(parts, 1));
                let parts = vec![
                    summed(members, &new_nodes),
                    summed(&times(senders, members), &new_edges),
                    globals.clone(),
                ];
                globals = globals + self.mlp(&format!("{name}.globals"), Tensor::cat(parts, 1));
                *edges = edges.clone() + new_edges;
                nodes = nodes + new_nodes;
                continue;
            }
            nodes = if self.layer == Layer::Gin {
                nodes = nodes + times(members, &globals);
                if has_virtual_node && index < last {
                    globals = relu(
                        self.mlp(&format!("virtual{index}"), globals + summed(members, &nodes)),
                    );
                }
                let messages = match config.edge_input {
                    Some(_) => relu(
                        times(senders, &nodes)
                            + self.project(&format!("{name}.edges"), of_edges.clone()),
                    ),
                    None => times(senders, &nodes),
                };
                self.mlp(
                    &name,
                    nodes * self.get(&format!("{name}.own")) + summed(receivers, &messages),
                )
            } else {
                let own = config
                    .has_own_path
                    .then(|| self.project(&format!("{name}.own"), nodes.clone()));
                self.finish(
                    &name,
                    own.into_iter().fold(self.convolve(&name, nodes, index == last), Tensor::add),
                )
            };
            nodes = if index < last { relu(nodes) } else { nodes };
        }
        let rows = match config.readout {
            None if !has_encoder => return nodes,
            None => nodes,
            Some(Reduction::Sum) => summed(members, &nodes),
            Some(Reduction::Mean) => {
                summed(members, &nodes) / members.clone().sum_dim(0).transpose()
            }
            Some(Reduction::Max) => Tensor::cat(
                nodes
                    .split_with_sizes(vec![4, 3, 1], 0)
                    .into_iter()
                    .map(|rows| rows.max_dim(0))
                    .collect(),
                0,
            ),
        };
        let rows = if edges.is_some() { Tensor::cat(vec![rows, globals], 1) } else { rows };
        self.project("head", rows) + self.get("head.bias")
    }
}

/// With padding rows that hold large numbers.
fn padded_batch(config: &NetworkConfig, device: &Device) -> (Input, GraphBatch, Training) {
    let list = edges(config);
    let nodes = NODES + PADDING;
    let sizes = [(NODES, nodes), (list.len(), list.len() + PADDING), (GRAPHS, GRAPHS + PADDING)];
    let kinds = KINDS.into_iter().cycle().take(list.len()).collect();
    let links = Adjacency::with_kinds(list, [nodes; 2], (kinds, 3), sizes[1].1);
    let pad = |rows: Matrix| {
        Tensor::cat(vec![rows.clone(), Tensor::full([PADDING, rows.dims()[1]], 1e3, device)], 0)
    };
    let features = numbers([NODES, FEATURES], 0, device);
    let places =
        (0..(NODES * FEATURES) as u32).map(|at| [at % FEATURES as u32, at / FEATURES as u32]);
    let input = match config.node_input.is_sparse {
        true => Input::Sparse {
            entries: Adjacency::new(places, [FEATURES, nodes]),
            values: features.reshape([-1, 1]),
        },
        false => Input::Dense(pad(features)),
    };
    let weights = config
        .convolution
        .needs()
        .weighting
        .of(&links, None)
        .map(|weights| pad(Tensor::<1>::from_data(&weights[..], device).unsqueeze_dim(1)));
    let kinds = config.edge_input.map(|_| Input::Dense(numbers([3, 2], 1, device)));
    let members = Adjacency::new((0..).zip(OWNERS).map(Into::into), [nodes, GRAPHS + PADDING]);
    let batch = GraphBatch::whole(links, weights, kinds, members);
    let [nodes, edges, graphs] =
        sizes.map(|(real, _)| Population::new(&[real], |_| true, Arc::new(|sums| sums)));
    (
        input,
        batch,
        Training { key: 0, nodes: vec![nodes], edges: Some(edges), graphs: Some(graphs) },
    )
}

/// The real rows of the result, and then the gradient of each parameter that learns.
fn differentiate(
    network: &Network,
    device: &Device,
    forward: impl FnOnce(Vec<Matrix>) -> Matrix,
) -> Vec<(String, Vec<f32>)> {
    let Network { config, parameters, .. } = network;
    let start = |(salt, shape)| (numbers(shape, salt + 2, device) * 0.5).autodiff().require_grad();
    let values: Vec<_> =
        parameters.iter().map(|parameter| parameter.shape).enumerate().map(start).collect();
    let result =
        forward(values.clone()).narrow(0, 0, if config.readout.is_some() { GRAPHS } else { NODES });
    let gradients = (result.clone() * numbers(result.dims(), 1, device)).sum().backward();
    let learned = parameters.iter().cloned().zip(values).filter(|(parameter, _)| parameter.learns);
    let all = learned.map(|(parameter, values)| (parameter.name, values.grad(&gradients).unwrap()));
    [("result".into(), result)]
        .into_iter()
        .chain(all)
        .map(|(name, rows)| (name, rows.try_into_vec_as().unwrap()))
        .collect()
}

fn match_their_formulas(backend: Backend) {
    use Reduction::*;
    let device = backend.devices().unwrap().remove(0);
    kinds::match_their_formulas(&device);
    let cpu = Device::flex();
    // The layer, its readout, and whether it has sparse features, batch norm, and every extra.
    for (layer, readout, [is_sparse, batch_norm, extras]) in [
        (Layer::Gcn, None, [false; 3]),
        (Layer::Gcn, Some(Max), [true; 3]),
        (Layer::Sage, None, [false; 3]),
        (Layer::Sage, Some(Sum), [true; 3]),
        (Layer::Gat, None, [false; 3]),
        (Layer::Gat, Some(Mean), [true; 3]),
        (Layer::Gin, None, [false; 3]),
        (Layer::Gin, Some(Mean), [true; 3]),
        (Layer::GraphNet, Some(Sum), [false, false, true]),
        (Layer::GraphNet, Some(Mean), [true; 3]),
    ] {
        let convolution: Arc<dyn Convolution> = match layer {
            Layer::Gcn => Arc::new(Gcn),
            Layer::Sage => Arc::new(Sage),
            Layer::Gat => Arc::new(Gat { heads: HEADS, dropout: 0.0 }),
            Layer::Gin => Arc::new(Gin { virtual_node: extras }),
            Layer::GraphNet => Arc::new(GraphNetwork),
        };
        let config = NetworkConfig {
            layers: 2,
            dim: 6,
            node_input: Width { columns: FEATURES, is_sparse },
            edge_input: (extras && convolution.needs().edge_features).then_some(2.into()),
            outputs: 3,
            readout,
            batch_norm,
            dropout: 0.0,
            has_own_path: extras && matches!(layer, Layer::Gcn | Layer::Gat),
            output_bias: 0.0,
            input_dropout: 0.0,
            convolution,
        };
        let network = config.clone().init();
        let (nodes, batch, training) = padded_batch(&config, &device);
        let got = differentiate(&network, &device, |values| {
            let mut pass = Pass::training(values, training);
            network.head(network.embed(nodes, &batch, &mut pass), &pass)
        });
        let want = differentiate(&network, &cpu, |values| {
            let names = network.parameters.iter().map(|parameter| parameter.name.clone());
            let weights = names.zip(values).collect();
            let [senders, receivers] =
                [0, 1].map(|end| one_hot(edges(&config).iter().map(|edge| edge[end]), NODES));
            let formulas = Formulas {
                layer,
                config: &config,
                weights,
                senders,
                receivers,
                members: one_hot(OWNERS, GRAPHS),
            };
            formulas.forward(
                numbers([NODES, FEATURES], 0, &cpu),
                one_hot(KINDS, 3).matmul(numbers([3, 2], 1, &cpu)),
            )
        });
        for ((name, got), (_, want)) in got.iter().zip(&want) {
            let scale = want.iter().fold(1.0, |scale, value| value.abs().max(scale));
            let is_close =
                got.iter().zip(want).all(|(got, want)| (got - want).abs() < 1e-4 * scale);
            assert!(is_close, "{layer:?} with {readout:?}, {name}: {got:?} and {want:?}");
        }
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

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda() {
    match_their_formulas(Backend::Cuda);
}
