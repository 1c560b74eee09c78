//! Cuts a graph into the parts that were chosen for it, one array at a time.

use super::Incoming;
use super::arrays::ArrayStore;
use super::{FORMAT, IDS, Labelling, MANIFEST, Manifest, Packing, Partition, SPLITS, Side, Source};
use crate::Labels;
use indexmap::IndexSet;
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

impl Partition {
    /// Writes `graph` into `folder`, with each node in the part that `owners` gives, of `count`.
    pub fn write(
        folder: &Path,
        graph: &dyn Source,
        labelling: &Labelling,
        owners: &[u16],
        count: usize,
    ) -> io::Result<()> {
        let mut arrays = ArrayStore::at(folder, Default::default());
        let mut manifest = cut(&mut arrays, graph, labelling, owners, count, |_| true)?;
        arrays.put_all("labels", labelling.values.len() / graph.nodes(), &labelling.values)?;
        SPLITS
            .iter()
            .zip(&labelling.splits)
            .try_for_each(|(name, nodes)| arrays.put_all(name, 1, nodes))?;
        let write = |path: &Path, bytes: &[u8]| {
            File::create(path)
                .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()))
        };
        if labelling.ids != Labels::numbered(graph.nodes()) {
            let text: String = labelling.ids.iter().map(|id| id + "\n").collect();
            write(&folder.join(IDS), text.as_bytes())?;
            manifest.ids = Some(xxhash_rust::xxh3::xxh3_64(text.as_bytes()));
        }
        if let Some(kinds) = labelling.ids.kinds() {
            arrays.put_all("node-kinds", 1, &kinds.of)?;
            manifest.node_kinds = Some(kinds.clone());
        }
        manifest.checksums = arrays.checksums;
        write(&folder.join(MANIFEST), &serde_json::to_vec(&manifest)?)
    }

    /// Makes a partition in memory, with only the parts that `keeps` accepts.
    pub fn in_memory(
        graph: &dyn Source,
        labelling: &Labelling,
        owners: &[u16],
        count: usize,
        keeps: impl Fn(usize) -> bool,
    ) -> io::Result<Self> {
        let mut arrays = ArrayStore::default();
        let manifest = cut(&mut arrays, graph, labelling, owners, count, keeps)?;
        Self::new(manifest, arrays).map_err(io::Error::other)
    }
}

fn cut(
    arrays: &mut ArrayStore,
    graph: &dyn Source,
    labelling: &Labelling,
    owners: &[u16],
    count: usize,
    keeps: impl Fn(usize) -> bool,
) -> io::Result<Manifest> {
    let mut members = vec![Vec::new(); count];
    let mut places = Vec::with_capacity(owners.len());
    for (node, &owner) in (0..).zip(owners) {
        places.push(members[usize::from(owner)].len() as u32);
        members[usize::from(owner)].push(node);
    }
    let degree =
        |node| graph.edges(node).senders.iter().filter(|&&sender| sender != node).count() as u32;
    arrays.put_all("owners", 1, owners)?;
    arrays.put_all("places", 1, &places)?;
    arrays.put_all("degrees", 1, &Vec::from_iter((0..graph.nodes() as u32).map(degree)))?;

    let is_weighted = labelling.signature.encoding.is_weighted;
    if is_weighted {
        let strength = |node| {
            let Incoming { senders, weights, .. } = graph.edges(node);
            senders
                .iter()
                .zip(weights)
                .filter(|&(&sender, _)| sender != node)
                .map(|(_, weight)| weight)
                .sum::<f32>()
        };
        arrays.put_all("strengths", 1, &Vec::from_iter((0..graph.nodes() as u32).map(strength)))?;
    }

    let mut first_kinds = vec![0];
    let mut edges = 0;
    for (index, nodes) in members.iter().enumerate() {
        let kinds: IndexSet<u32> =
            nodes.iter().flat_map(|&node| graph.edges(node).kinds).copied().collect();
        let part = Cut { graph, owners, index, nodes, kinds, first_kind: first_kinds[index] };
        first_kinds.push(part.first_kind + part.kinds.len() as u32);
        edges += part.senders().map(<[_]>::len).sum::<usize>();
        if keeps(index) {
            part.write(arrays)?;
        }
        if keeps(index) && is_weighted {
            let weights = Vec::from_iter(part.incoming().flat_map(|edges| edges.weights).copied());
            arrays.put_all(&format!("part-{index}/weights"), 1, &weights)?;
        }
    }
    let packings = [Side::Nodes, Side::Kinds].map(|side| graph.packing(side));
    let signature = labelling.signature.clone();
    let checksums = Default::default();
    Ok(Manifest {
        format: FORMAT,
        nodes: graph.nodes(),
        edges,
        packings,
        first_kinds,
        signature,
        ids: None,
        checksums,
        keys: labelling.keys.clone(),
        node_kinds: None,
    })
}

/// One part, before it is written.
struct Cut<'a> {
    graph: &'a dyn Source,
    owners: &'a [u16],
    index: usize,
    nodes: &'a [u32],
    /// The kinds of its edges, as the whole graph numbers them.
    kinds: IndexSet<u32>,
    first_kind: u32,
}

impl Cut<'_> {
    /// The edges that reach each of its nodes.
    fn incoming(&self) -> impl Iterator<Item = Incoming<'_>> {
        self.nodes.iter().map(|&node| self.graph.edges(node))
    }

    fn senders(&self) -> impl Iterator<Item = &[u32]> {
        self.incoming().map(|edges| edges.senders)
    }

    fn write(&self, arrays: &mut ArrayStore) -> io::Result<()> {
        let name = |array: &str| format!("part-{}/{array}", self.index);
        let mut offsets = vec![0];
        let mut sent = vec![0; self.graph.nodes()];
        for senders in self.senders() {
            offsets.push(offsets[offsets.len() - 1] + senders.len() as u64);
            senders.iter().for_each(|&sender| sent[sender as usize] += 1);
        }
        let counted = |node: u32| [node, sent[node as usize]];
        let is_halo = |&node: &u32| {
            sent[node as usize] > 0 && usize::from(self.owners[node as usize]) != self.index
        };
        arrays.put_all(
            &name("nodes"),
            2,
            &Vec::from_iter(self.nodes.iter().copied().flat_map(counted)),
        )?;
        arrays.put_all(
            &name("halo"),
            2,
            &Vec::from_iter((0..sent.len() as u32).filter(is_halo).flat_map(counted)),
        )?;
        arrays.put_all(&name("offsets"), 1, &offsets)?;
        arrays.put(&name("senders"), [offsets[self.nodes.len()] as usize, 1], |write| {
            self.senders().for_each(write)
        })?;
        let kinds = self
            .incoming()
            .flat_map(|edges| edges.kinds)
            .flat_map(|kind| self.kinds.get_index_of(kind));
        arrays.put_all(
            &name("kinds"),
            1,
            &Vec::from_iter(kinds.map(|place| self.first_kind + place as u32)),
        )?;

        let kinds = Vec::from_iter(self.kinds.iter().copied());
        for (array, side, ids) in
            [("features", Side::Nodes, self.nodes), ("kind-features", Side::Kinds, &kinds)]
        {
            let width = self.graph.packing(side).map_or(0, Packing::width);
            arrays.put(&name(array), [ids.len(), width], |write| {
                for ids in ids.chunks((1usize << 20).div_ceil(width.max(1))).filter(|_| width > 0) {
                    let mut rows = vec![0.0; ids.len() * width];
                    rows.par_chunks_mut(width)
                        .zip(ids)
                        .for_each(|(row, &id)| self.graph.features(side, id, row));
                    write(&rows);
                }
            })?;
        }
        Ok(())
    }
}
