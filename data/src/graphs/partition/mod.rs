//! One large graph in parts, each of which a worker can hold alone. `docs/cluster.md` has the format.
//!
//! Nodes keep their ids, so nothing that is sampled or learned depends on the parts. A part has its
//! own nodes, their features, and all edges that reach them.

mod arrays;
mod balance;
mod multilevel;
mod powerlaw;
mod sampling;
mod source;
mod write;

pub use multilevel::{Quality, assign};
pub use powerlaw::Powerlaw;
pub use sampling::{Block, Draw, Fanout, Frontier};
pub use source::{InMemory, Incoming, Packing, Side, Source};

use super::{Encoding, Metric};
use crate::{Error, Kinds, Labels};
use arrays::{ArrayStore, Checksum, StoredArray};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

const FORMAT: u32 = 2;
/// Written last, so it marks the folder as whole.
const MANIFEST: &str = "partition.json";
const IDS: &str = "ids.txt";
const SPLITS: [&str; 3] = ["train", "valid", "test"];

/// How a run or a partition has encoded its data: enough to read new graphs, and to know the old again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    /// The encoding of features and labels.
    pub encoding: Encoding,
    /// What early stopping goes by.
    pub metric: Metric,
    /// A hash of the encoded graphs, labels and splits.
    pub digest: u64,
}

/// What a partition holds besides the graph.
pub struct Labelling {
    /// How the graph was encoded.
    pub signature: Signature,
    /// The ids of the nodes.
    pub ids: Labels,
    /// `[nodes, outputs]`, as [`Targets::values`](super::Targets::values) gives them.
    pub values: Vec<f32>,
    /// The nodes of train, valid and test.
    pub splits: [Vec<u32>; 3],
    /// The config keys that its data was read with, if those were recorded.
    pub keys: BTreeMap<String, serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    nodes: usize,
    edges: usize,
    /// How the features of nodes, and of kinds of edge, are packed.
    packings: [Option<Packing>; 2],
    /// Each part numbers its kinds of edges from here on. The last is their count.
    first_kinds: Vec<u32>,
    signature: Signature,
    /// The hash of the file of ids, unless they are the nodes' numbers.
    ids: Option<u64>,
    #[serde(rename = "receipts")]
    checksums: BTreeMap<String, Checksum>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    keys: BTreeMap<String, serde_json::Value>,
    /// The kinds of node, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    node_kinds: Option<Kinds>,
}

/// A graph in parts, of which only those that are asked for are ever opened.
pub struct Partition {
    manifest: Manifest,
    arrays: ArrayStore,
    /// For each node: its part, its place there, and how many other nodes' edges reach it.
    owners: StoredArray<u16>,
    places: StoredArray<u32>,
    degrees: StoredArray<u32>,
    /// The weights of those edges together, if edges have weights.
    strengths: Option<StoredArray<f32>>,
    parts: Vec<OnceLock<Part>>,
}

struct Part {
    /// `[nodes, 2]`, for its own nodes and for the senders outside it: the id, and how many of the
    /// part's edges it sends.
    nodes: StoredArray<u32>,
    halo: StoredArray<u32>,
    offsets: StoredArray<u64>,
    senders: StoredArray<u32>,
    kinds: StoredArray<u32>,
    weights: Option<StoredArray<f32>>,
    features: [StoredArray<f32>; 2],
}

impl Partition {
    /// The most parts.
    pub const LIMIT: usize = 4096;

    /// Whether `folder` holds one.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(MANIFEST).exists()
    }

    /// The names of the files and folders that the one in `folder` has, as far as its manifest tells.
    pub fn entries(folder: &Path) -> Option<Vec<String>> {
        let manifest: Manifest =
            serde_json::from_slice(&std::fs::read(folder.join(MANIFEST)).ok()?).ok()?;
        let entry = |name: &String| {
            name.split_once('/').map_or(format!("{name}.npy"), |(part, _)| part.into())
        };
        let mut names = Vec::from_iter(manifest.checksums.keys().map(entry));
        names.dedup();
        names.extend(manifest.ids.map(|_| IDS.into()));
        names.push(MANIFEST.into());
        Some(names)
    }

    /// Reads the manifest, and no part.
    pub fn open(folder: &Path) -> Result<(Self, Labelling), Error> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        crate::Location::from(folder).require_whole()?;
        let path = folder.join(MANIFEST);
        let text = std::fs::read(&path).map_err(|error| Error::in_file(&path, error))?;
        let damaged = |error| Error::in_file(&path, format!("the file is damaged: {error}"));
        let Version { format } = serde_json::from_slice(&text).map_err(damaged)?;
        if !(1..=FORMAT).contains(&format) {
            return Err(Error::in_file(
                &path,
                format!(
                    "this has format {format}, and this graphburn reads up to {FORMAT}; upgrade it"
                ),
            ));
        }
        let manifest: Manifest = serde_json::from_slice(&text).map_err(damaged)?;
        let arrays = ArrayStore::at(folder, manifest.checksums.clone());
        let signature = manifest.signature.clone();
        let mut ids = manifest.ids.map_or(Ok(Labels::numbered(manifest.nodes)), |hash| {
            read_ids(&folder.join(IDS), hash)
        })?;
        if let Some(kinds) = manifest.node_kinds.clone() {
            let of: Vec<u32> = arrays.get("node-kinds")?.to_vec();
            if of.len() != ids.count() || of.iter().any(|&kind| kind as usize >= kinds.names.len())
            {
                return Err(Error::in_file(
                    &path,
                    "the file is damaged: its kinds are not those of the arrays",
                ));
            }
            ids.set_kinds(Kinds { of, ..kinds });
        }
        let [train, valid, test] =
            SPLITS.map(|split| arrays.get(split).map(|nodes| nodes.to_vec()));
        let labelling = Labelling {
            signature,
            ids,
            values: arrays.get("labels")?.to_vec(),
            splits: [train?, valid?, test?],
            keys: manifest.keys.clone(),
        };
        let partition = Self::new(manifest, arrays)?;
        let parts = partition.owners.iter().max().map_or(0, |&last| usize::from(last) + 1);
        match partition.owners.len() == partition.manifest.nodes && parts <= partition.count() {
            true => Ok((partition, labelling)),
            false => Err(Error::in_file(
                &path,
                "the file is damaged: its counts are not those of the arrays",
            )),
        }
    }

    fn new(manifest: Manifest, arrays: ArrayStore) -> Result<Self, Error> {
        let parts = manifest.first_kinds.iter().skip(1).map(|_| OnceLock::new()).collect();
        let owners = arrays.get("owners")?;
        let places = arrays.get("places")?;
        let degrees = arrays.get("degrees")?;
        let strengths =
            manifest.signature.encoding.is_weighted.then(|| arrays.get("strengths")).transpose()?;
        Ok(Self { manifest, arrays, owners, places, degrees, strengths, parts })
    }

    /// Makes these parts ready. Only their nodes may be asked for.
    pub fn open_parts(&self, parts: impl IntoIterator<Item = usize>) -> Result<(), Error> {
        for index in parts.into_iter().filter(|&index| self.parts[index].get().is_none()) {
            let name = |array: &str| format!("part-{index}/{array}");
            let arrays = &self.arrays;
            let part = Part {
                nodes: arrays.get(&name("nodes"))?,
                halo: arrays.get(&name("halo"))?,
                offsets: arrays.get(&name("offsets"))?,
                senders: arrays.get(&name("senders"))?,
                kinds: arrays.get(&name("kinds"))?,
                weights: self
                    .strengths
                    .as_ref()
                    .map(|_| arrays.get(&name("weights")))
                    .transpose()?,
                features: [arrays.get(&name("features"))?, arrays.get(&name("kind-features"))?],
            };
            let widths = self.manifest.packings.map(|packing| packing.map_or(0, Packing::width));
            let kinds =
                self.manifest.first_kinds[index + 1].wrapping_sub(self.manifest.first_kinds[index]);
            if part.features.each_ref().map(|rows| rows.len())
                != [part.nodes.len() / 2 * widths[0], kinds as usize * widths[1]]
            {
                let folder = arrays.folder.clone().unwrap_or_default();
                return Err(Error::in_file(
                    &folder.join(MANIFEST),
                    "the file is damaged: its widths are not those of the arrays",
                ));
            }
            self.parts[index].set(part).ok();
        }
        Ok(())
    }

    /// How many parts it has.
    pub fn count(&self) -> usize {
        self.parts.len()
    }

    /// A hash of who owns which node.
    pub fn digest(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&self.owners))
    }

    /// How many edges it has, counting each direction.
    pub fn edge_count(&self) -> usize {
        self.manifest.edges
    }

    /// How many rows of features a side has.
    pub fn rows(&self, side: Side) -> usize {
        if side == Side::Nodes {
            self.manifest.nodes
        } else {
            self.manifest.first_kinds[self.count()] as usize
        }
    }

    /// The part that has a node or a kind.
    pub fn owner(&self, side: Side, id: u32) -> usize {
        match side {
            Side::Nodes => self.owners[id as usize].into(),
            Side::Kinds => self.manifest.first_kinds.partition_point(|&first| first <= id) - 1,
        }
    }

    /// How many edges reach a node from others.
    pub fn degree(&self, node: u32) -> u32 {
        self.degrees[node as usize]
    }

    /// The weights of the edges that reach a node from others, together.
    pub fn strength(&self, node: u32) -> f32 {
        self.strengths
            .as_ref()
            .map_or(self.degree(node) as f32, |strengths| strengths[node as usize])
    }

    /// Each node that sends to an open part, with how many edges it sends there.
    pub fn senders(&self, part: usize) -> impl Iterator<Item = [u32; 2]> {
        let Part { nodes, halo, .. } = self.part(part);
        nodes.as_chunks().0.iter().chain(halo.as_chunks().0).copied()
    }

    fn part(&self, index: usize) -> &Part {
        self.parts[index].get().expect("a worker asks only for what it owns")
    }

    /// The part that has it, and its place there.
    fn locate(&self, side: Side, id: u32) -> (&Part, usize) {
        let owner = self.owner(side, id);
        let place = if side == Side::Nodes {
            self.places[id as usize]
        } else {
            id - self.manifest.first_kinds[owner]
        };
        (self.part(owner), place as usize)
    }

    /// Has the disk fetch the features of these ids, all at once.
    pub fn prefetch(&self, side: Side, ids: &[u32]) {
        let width = self.packing(side).map_or(0, Packing::width);
        for (index, part) in self.parts.iter().enumerate().filter(|_| self.arrays.folder.is_some())
        {
            let own = ids.iter().filter(|&&id| self.owner(side, id) == index);
            part.get().inspect(|part| {
                part.features[side as usize].prefetch(own.map(|&id| self.locate(side, id).1), width)
            });
        }
    }
}

impl Source for Partition {
    fn nodes(&self) -> usize {
        self.manifest.nodes
    }

    fn edges(&self, node: u32) -> Incoming<'_> {
        let (part, place) = self.locate(Side::Nodes, node);
        let range = part.offsets[place] as usize..part.offsets[place + 1] as usize;
        Incoming {
            senders: &part.senders[range.clone()],
            kinds: part.kinds.get(range.clone()).unwrap_or_default(),
            weights: part.weights.as_ref().map_or(&[], |weights| &weights[range]),
        }
    }

    fn packing(&self, side: Side) -> Option<Packing> {
        self.manifest.packings[side as usize]
    }

    fn features(&self, side: Side, id: u32, row: &mut [f32]) {
        let (part, place) = self.locate(side, id);
        row.copy_from_slice(&part.features[side as usize][place * row.len()..][..row.len()]);
    }
}

fn read_ids(path: &Path, hash: u64) -> Result<Labels, Error> {
    match std::fs::read_to_string(path).map_err(|error| Error::in_file(path, error))? {
        text if xxhash_rust::xxh3::xxh3_64(text.as_bytes()) == hash => Ok(text.lines().collect()),
        _ => Err(Error::in_file(
            path,
            "the file is damaged or was edited: its checksum does not match",
        )),
    }
}
