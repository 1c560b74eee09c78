//! What a network reads: one graph, or many side by side.

use burn::tensor::Tensor;
use graphburn_kernels::{Adjacency, dropout};

/// A row of features for each node, or for each kind of edge.
#[derive(Clone, Debug)]
pub enum Input {
    /// `[rows, width]`
    Dense(Tensor<2>),
    /// A matrix that is mostly zeros, such as words or one-hot categories.
    Sparse {
        /// Each entry sends from its column to its row.
        entries: Adjacency,
        /// `[entries, 1]`
        values: Tensor<2>,
    },
}

/// The form of an [`Input`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Width {
    /// How many columns it has.
    pub columns: usize,
    /// Whether it is [`Input::Sparse`].
    pub is_sparse: bool,
}

impl From<usize> for Width {
    fn from(columns: usize) -> Self {
        Self { columns, is_sparse: false }
    }
}

impl Input {
    pub(super) fn dropout(self, rate: f32, key: u64) -> Self {
        match self {
            Self::Dense(rows) => Self::Dense(dropout(rows, rate, key)),
            Self::Sparse { entries, values } => {
                Self::Sparse { entries, values: dropout_narrow(values, rate, key) }
            }
        }
    }
}

/// Dropout goes row by row, so a tall matrix is first made a wide one.
pub(super) fn dropout_narrow(rows: Tensor<2>, rate: f32, key: u64) -> Tensor<2> {
    let [height, width] = rows.dims();
    dropout(rows.reshape([width, height]), rate, key).reshape([height, width])
}

/// Graphs with their nodes numbered through. Its matrices may have padding rows at the end, which
/// no edge and no graph names.
#[derive(Clone, Debug)]
pub struct GraphBatch {
    /// `[nodes, features]`
    pub nodes: Input,
    /// Between nodes. They have the loops that [`Layer::needs_loops`](super::Layer::needs_loops) asks for.
    pub edges: Adjacency,
    /// `[edges, 1]`, for layers whose edges have fixed weights.
    pub weights: Option<Tensor<2>>,
    /// `[kinds, features]`, if edges have features.
    pub kinds: Option<Input>,
    /// Each node sends to its graph.
    pub members: Adjacency,
}
