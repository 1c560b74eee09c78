//! What a network reads: one graph, many side by side, or a sampled neighbourhood.

use super::{Relations, pass::Mask};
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

/// What a layer makes of the weight `w` of an edge from `j` to `i`. `d` is the sum of those that reach a node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Weighting {
    /// It does not use it.
    #[default]
    None,
    /// `w / √(dⱼ dᵢ)`, also where the data has no weights and so all are 1.
    Symmetric,
    /// `w / dᵢ`
    Mean,
    /// `ln w`
    Logarithm,
}

impl Weighting {
    /// The value of each edge, if a layer needs any. For [`Self::Symmetric`], the graph must be whole.
    pub fn of(self, edges: &Adjacency, weights: Option<&[f32]>) -> Option<Vec<f32>> {
        /// Stands in for 0, which has no logarithm.
        const TINY: f32 = 1e-30;
        if self == Self::None || weights.is_none() && self != Self::Symmetric {
            return None;
        }
        let weight = |edge: usize| weights.map_or(1.0, |weights| weights[edge]);
        let ends = || edges.ids(Place::Sender).iter().zip(edges.ids(Place::Receiver)).enumerate();
        let mut sums = vec![0.0; edges.rows(Place::Receiver)];
        ends()
            .for_each(|(edge, (_, &receiver))| sums[receiver as usize] += f64::from(weight(edge)));
        let sum = |&node: &u32| (sums[node as usize] as f32).max(TINY);
        let value = |(edge, (sender, receiver))| match self {
            Self::Symmetric => {
                weight(edge) * (sum(sender) * sum(receiver)).max(TINY).sqrt().recip()
            }
            Self::Mean => weight(edge) / sum(receiver),
            _ => weight(edge).max(TINY).ln(),
        };
        Some(ends().map(value).collect())
    }
}

/// The edges of one layer. Its receivers are the first of its senders: all of them, unless it was
/// sampled. Its matrices may have padding rows at the end, which no edge and no graph names.
#[derive(Clone, Debug)]
pub struct Block {
    /// The edges, with the self-loops that the layer [needs](super::Needs::self_loops).
    pub edges: Adjacency,
    /// `[edges, 1]`, as the layer's [`Weighting`] gives them.
    pub weights: Option<Tensor<2>>,
    /// `[kinds, features]`, if edges have features.
    pub kinds: Option<Input>,
    /// The edges by their relations, if the layer [needs](super::Needs::relations) that.
    pub relations: Option<Relations>,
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
            blocks: vec![Block { edges, weights, kinds, relations: None, identities: None }],
            members,
            input_ids: None,
        }
    }

    /// The edges of one layer.
    pub fn block(&self, layer: usize) -> &Block {
        &self.blocks[layer.min(self.blocks.len() - 1)]
    }
}
