//! What a network reads: one graph, many side by side, or a sampled neighbourhood.

use super::pass::Mask;
use burn::tensor::Tensor;
use graphburn_kernels::{Adjacency, Place, RowIds, dropout, dropout_by};

/// A row of features for each node, or for each kind of edge.
#[derive(Clone, Debug)]
pub enum Input {
    /// `[rows, width]`
    Dense(Tensor<2>),
    /// A matrix that is mostly zeros, such as words or one-hot categories.
    Sparse {
        /// The nonzero entries, each of which sends from its column to its row.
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
    pub(super) fn dropout(self, ids: Option<&RowIds>, mask: Mask) -> Self {
        match self {
            Self::Dense(rows) => Self::Dense(dropout_by(rows, ids, mask.rate, mask.key)),
            Self::Sparse { entries, values } => {
                Self::Sparse { entries, values: dropout_narrow(values, ids, mask) }
            }
        }
    }
}

/// Dropout of a matrix with few columns. The kernel goes row by row, so such a matrix is made a wide
/// one, unless its rows have ids.
pub(super) fn dropout_narrow(rows: Tensor<2>, ids: Option<&RowIds>, mask: Mask) -> Tensor<2> {
    let Mask { rate, key } = mask;
    let [height, width] = rows.dims();
    match ids {
        Some(_) => dropout_by(rows, ids, rate, key),
        None => dropout(rows.reshape([width, height]), rate, key).reshape([height, width]),
    }
}

/// `1 / √(dⱼ dᵢ)` for each edge of a whole graph, where `d` counts the edges that reach a node.
pub fn normalized_weights(edges: &Adjacency) -> Vec<f32> {
    let degrees = edges.degrees(Place::Receiver);
    let degree = |&node: &u32| degrees[node as usize] as f32;
    let ends = edges.ids(Place::Sender).iter().zip(edges.ids(Place::Receiver));
    ends.map(|(sender, receiver)| (degree(sender) * degree(receiver)).sqrt().recip()).collect()
}

/// The edges of one layer. Its receivers are the first of its senders: all of them, unless it was
/// sampled. Its matrices may have padding rows at the end, which no edge and no graph names.
#[derive(Clone, Debug)]
pub struct Block {
    /// The edges, with the self-loops that the layer [needs](super::Needs::self_loops).
    pub edges: Adjacency,
    /// `[edges, 1]`, for layers whose edges have fixed weights.
    pub weights: Option<Tensor<2>>,
    /// `[kinds, features]`, if edges have features.
    pub kinds: Option<Input>,
    /// The ids by which dropout treats a sampled node alike wherever it stands.
    pub identities: Option<Identities>,
}

/// What dropout knows the rows of a [`Block`] by.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Identities {
    pub receivers: RowIds,
    pub edges: RowIds,
}

impl Block {
    pub(super) fn receiver_ids(&self) -> Option<&RowIds> {
        self.identities.as_ref().map(|ids| &ids.receivers)
    }

    /// The receivers' own rows among those of the senders.
    pub fn receivers(&self, senders: Tensor<2>) -> Tensor<2> {
        match self.edges.rows(Place::Receiver) {
            count if count == senders.dims()[0] => senders,
            count => senders.narrow(0, 0, count),
        }
    }
}

/// How the nodes of a batch are linked.
#[derive(Clone, Debug)]
pub struct GraphBatch {
    /// The edges of each layer, or one block for all layers.
    pub blocks: Vec<Block>,
    /// An edge from each node to its graph.
    pub members: Adjacency,
    /// What dropout knows the rows or the entries of the nodes' [`Input`] by.
    pub input_ids: Option<RowIds>,
}

impl GraphBatch {
    /// Whole graphs, whose layers all have these edges.
    pub fn whole(
        edges: Adjacency,
        weights: Option<Tensor<2>>,
        kinds: Option<Input>,
        members: Adjacency,
    ) -> Self {
        Self {
            blocks: vec![Block { edges, weights, kinds, identities: None }],
            members,
            input_ids: None,
        }
    }

    /// The edges of one layer.
    pub fn block(&self, layer: usize) -> &Block {
        &self.blocks[layer.min(self.blocks.len() - 1)]
    }
}
