//! A graph that changes, in a packed memory array: the GPMA of Sha et al. (2017).
//!
//! `array.rs` has the layout, and `cpu.rs` and `cube/` are the two forms that change it.

mod array;
mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;
mod snapshots;
mod updates;

pub(crate) use snapshots::Snapshot;
pub use snapshots::Snapshots;
pub use updates::{Change, Updates};

use crate::Error;
use crate::adjacency::{Adjacency, Field, Listing, NO_EDGE, Place};
use crate::index::Index;
use array::{Array, Labels};
use burn::tensor::Device;
use std::sync::{Arc, OnceLock};
use updates::Batch;

/// What holds the arrays, and computes on them.
trait Form: Send + Sync {
    /// `values`, where kernels read them.
    fn put(&self, values: Vec<u32>) -> Result<Index, Error>;

    fn read(&self, index: &Index) -> Result<Vec<u32>, Error>;

    /// A copy with zeros after it, up to `len`.
    fn copy(&self, index: &Index, len: usize) -> Result<Index, Error>;

    /// Applies a batch to each array, and returns the values that its keys had. Whatever can fail
    /// comes before the first write. `gain` is how many entries that adds, if it is known.
    fn apply(
        &self,
        arrays: &mut [Array; 2],
        batches: &[Batch; 2],
        gain: Option<i32>,
    ) -> Result<[Index; 2], Error>;

    fn label(&self, arrays: &[Array; 2]) -> Result<Labels, Error>;
}

/// A directed graph with weighted edges, on a device. A change costs time in proportion to its own
/// size, and hardly to the graph's.
///
/// It has at most 3⅓ slots for each edge and node in each direction, or 32 in all. A node that it
/// has room for counts as one. A clone is independent, and copies when either first changes.
#[derive(Clone)]
pub struct Gpma {
    device: Device,
    form: Arc<dyn Form>,
    /// The array by sender and the array by receiver, as [`Place`] counts.
    arrays: Arc<[Array; 2]>,
    labels: OnceLock<Arc<Labels>>,
    nodes: usize,
}

impl Gpma {
    /// The most edges and nodes together.
    pub const LIMIT: usize = 1_500_000_000;

    /// A graph with these nodes, and no edges.
    pub fn new(nodes: usize, device: &Device) -> Result<Self, Error> {
        let device = device.clone().without_autodiff();
        let form: Arc<dyn Form> = match device.as_dispatch() {
            #[cfg(feature = "cube")]
            burn::backend::DispatchDevice::Cube(cube) => Arc::new(cube.client()),
            _ => Arc::new(cpu::Cpu),
        };
        let arrays = Arc::new([Array::empty(&*form)?, Array::empty(&*form)?]);
        let mut graph = Self { device, form, arrays, labels: OnceLock::new(), nodes };
        graph.make_room(nodes.max(1)).map(|()| graph)
    }

    /// How many nodes it has. They are numbered from 0.
    pub fn node_count(&self) -> usize {
        self.nodes
    }

    /// How many edges it has.
    pub fn edge_count(&self) -> usize {
        self.arrays[0].entries.saturating_sub(self.arrays[0].reserved)
    }

    /// The memory that it takes on its device.
    pub fn bytes(&self) -> usize {
        4 * self.arrays.iter().flat_map(Array::parts).map(Index::len).sum::<usize>()
    }

    /// Applies all of `updates`, and returns those that would undo that. After an error, the graph is
    /// as it was.
    ///
    /// An inserted edge adds all nodes up to its ends, and these stay when it is deleted or undone.
    pub fn apply(&mut self, updates: &Updates) -> Result<Updates, Error> {
        self.replay(updates, None)
    }

    /// Applies `updates`. If the caller knows how many edges they leave, a GPU need not be asked.
    fn replay(&mut self, updates: &Updates, edges: Option<usize>) -> Result<Updates, Error> {
        if updates.device != self.device {
            return Err(Error::Invalid("the updates were prepared for another device".into()));
        } else if updates.batches[0].len() == 0 {
            return Ok(updates.clone());
        }
        self.make_room(updates.nodes)?;
        let gain = edges.map(|edges| edges as i32 - self.edge_count() as i32);
        let values = self.change(&updates.batches, gain)?;
        self.nodes = self.nodes.max(updates.nodes);
        Ok(updates.with_values(values))
    }

    fn change(&mut self, batches: &[Batch; 2], gain: Option<i32>) -> Result<[Index; 2], Error> {
        self.labels.take();
        self.form.clone().apply(self.own_arrays()?, batches, gain)
    }

    fn own_arrays(&mut self) -> Result<&mut [Array; 2], Error> {
        if Arc::get_mut(&mut self.arrays).is_none() {
            let [first, second] = &*self.arrays;
            self.arrays = Arc::new([first.copy(&*self.form)?, second.copy(&*self.form)?]);
        }
        Ok(Arc::get_mut(&mut self.arrays).expect("no clone shares them now"))
    }

    /// Gives these nodes their rows, and half as many again as there were if that is more.
    fn make_room(&mut self, nodes: usize) -> Result<(), Error> {
        let form = self.form.clone();
        let old = self.arrays[0].reserved;
        if nodes <= old {
            return Ok(());
        }
        array::height_for(nodes)?;
        let reserved = nodes.max(old + old / 2);
        let sentinels = Batch::sentinels(old..reserved, &*form)?;
        for array in self.own_arrays()? {
            array.offsets = form.copy(&array.offsets, reserved + 1)?;
            array.degrees = form.copy(&array.degrees, reserved)?;
        }
        self.change(&[sentinels.clone(), sentinels], None)?;
        self.own_arrays()?.iter_mut().for_each(|array| array.reserved = reserved);
        Ok(())
    }

    /// Each edge as `[sender, receiver]` with its weight, read from the device. They are ordered by
    /// receiver and then sender, as the rows of a matrix at [`Place::Edge`] are.
    pub fn edges(&self) -> Result<Vec<([u32; 2], f32)>, Error> {
        let Array { rows, columns, weights, .. } = &self.arrays[Place::Receiver as usize];
        let [receivers, senders, weights] =
            [rows, columns, weights].map(|part| self.form.read(part));
        let slots = senders?.into_iter().zip(receivers?).zip(weights?);
        let edges = slots.map(|(edge, weight)| (<[u32; 2]>::from(edge), f32::from_bits(weight)));
        Ok(edges.filter(|([sender, _], _)| *sender < NO_EDGE).collect())
    }

    /// The graph as it is now, for layers to read. It is a clone, so drop it before the next change.
    pub fn adjacency(&self) -> Adjacency {
        Snapshots::new(self.clone()).adjacency(0)
    }

    fn labels(&self) -> Result<&Labels, Error> {
        if self.labels.get().is_none() {
            self.labels.set(self.form.label(&self.arrays)?.into()).ok();
        }
        Ok(self.labels.get().expect("they were just made"))
    }

    /// The first `count` groups `by` a place. Each edge is a kind of its own.
    pub(crate) fn listing(
        &self,
        by: Place,
        fields: [Field; 3],
        count: usize,
    ) -> Result<Listing<'_>, Error> {
        use Place::{Receiver, Sender};
        let array = self.arrays.get(by as usize);
        let field = |field| match (array, field) {
            (Some(array), Field::Weight) => Ok(&array.weights),
            (Some(array), Field::Row(place)) if place == by => Ok(&array.rows),
            (Some(array), Field::Row(Sender | Receiver)) => Ok(&array.columns),
            (Some(_), Field::Row(_)) => self.labels().map(|labels| &labels.of_slots[by as usize]),
            (None, Field::Weight) => self.labels().map(|labels| &labels.weights),
            (None, Field::Row(end @ (Sender | Receiver))) => {
                self.labels().map(|labels| &labels.ends[end as usize])
            }
            (None, Field::Row(_)) => self.labels().map(|labels| &labels.counting),
        };
        let [a, b, c] = fields.map(field);
        let offsets = match array {
            Some(array) => &array.offsets,
            None => &self.labels()?.counting,
        };
        Ok(Listing {
            offsets,
            count,
            fields: [a?, b?, c?],
            are_apart: array.is_none(),
            pieces: None,
        })
    }

    /// Whether both arrays keep every rule of their layout.
    pub(crate) fn is_sound(&self) -> Result<bool, Error> {
        Ok(self.arrays[0].is_sound(&*self.form)? && self.arrays[1].is_sound(&*self.form)?)
    }
}
