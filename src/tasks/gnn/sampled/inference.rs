//! Exact outputs, one layer at a time, so that cost grows with the layers and not as their power.
//!
//! Each worker computes its own nodes, and only those that the examples depend on. A layer's rows
//! go to a temporary file, so the memory is that of one chunk, whatever the graph.

use super::Sampled;
use crate::cluster::{Group, Route};
use crate::error::{Error, Result};
use crate::eval::Outputs;
use crate::observer::Watch;
use crate::store::{Rows, map_rows, matrix};
use crate::tasks::gnn::feed::Inference;

use fixedbitset::FixedBitSet;
use graphburn_data::graphs::partition::{Fanout, Side, Source};
use graphburn_data::{Mapped, random::Key};
use graphburn_models::network::Input;
use std::io::Write;

/// The floats that the senders of one chunk may have: 32 MiB.
const CHUNK_VALUES: usize = 1 << 23;

/// The rows of this worker's nodes after one layer.
struct Computed {
    /// The row of each node of the graph that was computed.
    places: Vec<u32>,
    width: usize,
    bytes: Mapped,
}

impl Computed {
    fn rows(&self, nodes: &[u32]) -> Result<Vec<f32>> {
        let values: &[f32] = bytemuck::cast_slice(self.bytes.streamed());
        map_rows(nodes, self.width, |at, row| {
            row.copy_from_slice(
                &values[self.places[nodes[at] as usize] as usize * self.width..][..self.width],
            );
            Ok(())
        })
    }
}

impl Sampled {
    pub(super) fn infer(
        &self,
        inference: &Inference,
        examples: &[u32],
        watch: &mut dyn Watch,
    ) -> Result<(Vec<u32>, Outputs)> {
        let group = &self.worker.group;
        let device = &self.worker.processor.device;
        let layers = self.fanouts.len();
        let Inference { network, weights, .. } = inference;
        let owner = |node| self.sampler.owner(group, Side::Nodes, node);
        let mut needed = vec![Vec::from_iter(
            examples.iter().copied().filter(|&node| owner(node) == group.rank),
        )];
        needed[0].sort_unstable();
        needed[0].dedup();
        while needed.len() < layers {
            needed.insert(0, self.with_senders(&needed[0])?);
        }
        let [features, kinds] = [Side::Nodes, Side::Kinds].map(|side| self.features(side, group));
        let mut last = None::<Computed>;
        let alone = Group::alone();
        for (layer, nodes) in needed.iter().enumerate() {
            let chunks = self.chunks(
                nodes,
                features.as_ref().map_or(0, |features| features.shape()[1]).max(network.config.dim),
            );
            let rounds =
                group.all_gather(vec![chunks.len()])?.concat().into_iter().fold(1, usize::max);
            let writing =
                |error| Error::writing("a temporary file; TMPDIR says where".as_ref(), error);
            let mut file = crate::machine::spill_file().map_err(writing)?;
            let mut width = 0;
            for round in 0..rounds {
                group
                    .agree(watch((layer as f64 + round as f64 / rounds as f64) / layers as f64))?;
                // A worker with fewer chunks still answers the others.
                let chunk = chunks.get(round).copied().unwrap_or_default();
                let mut sample = self.sampler.sample(&alone, chunk, &[Fanout::All], Key::new(0))?;
                let input = match (&last, &features) {
                    (Some(last), _) => Input::Dense(matrix(
                        group.fetch(&sample.nodes, owner, |nodes| last.rows(nodes))?,
                        last.width,
                        device,
                    )),
                    (None, Some(features)) => features.input(features.pull(&sample.nodes)?)?,
                    (None, None) => {
                        Input::Dense(weights.table(weights.tables.len() - 1).pull(&sample.nodes)?)
                    }
                };
                let block = self.block(sample.blocks.remove(0), &sample.nodes, kinds.as_ref())?;
                let mut pass = inference.pass();
                let rows = network.layer(layer, input, &block, &mut pass);
                let rows = if layer + 1 == layers { inference.finish(rows, &pass) } else { rows };
                width = rows.dims()[1];
                file.write_all(bytemuck::cast_slice(
                    &rows.try_into_vec_as::<f32>()?[..chunk.len() * width],
                ))
                .map_err(writing)?;
            }
            // An empty file cannot be mapped everywhere.
            let bytes =
                file.write_all(&[0; 4]).and_then(|()| Mapped::new(&file)).map_err(writing)?;
            let mut places = vec![0; self.sampler.graph.nodes()];
            (0..).zip(nodes).for_each(|(place, &node)| places[node as usize] = place);
            last = Some(Computed { places, width, bytes });
        }
        let last = last.expect("there is a layer");
        let own = needed.remove(layers - 1);
        last.rows(&own).map(|values| (own, Outputs { width: last.width, values }))
    }

    /// This worker's part of all workers' `nodes` and their senders, in order.
    fn with_senders(&self, nodes: &[u32]) -> Result<Vec<u32>> {
        let graph = &self.sampler.graph;
        let group = &self.worker.group;
        let distinct = |nodes: &mut dyn Iterator<Item = &u32>| {
            let mut set = FixedBitSet::with_capacity(graph.nodes());
            nodes.for_each(|&node| set.insert(node as usize));
            Vec::from_iter(set.ones().map(|node| node as u32))
        };
        let reached =
            distinct(&mut nodes.iter().flat_map(|&node| graph.edges(node).senders).chain(nodes));
        let route =
            Route::new(group, &reached, |node| self.sampler.owner(group, Side::Nodes, node));
        Ok(distinct(&mut group.all_to_all(route.split(&reached, 1))?.iter().flatten()))
    }

    /// Runs of nodes whose senders fit [`CHUNK_VALUES`] at this width, or single nodes.
    fn chunks<'n>(&self, mut nodes: &'n [u32], width: usize) -> Vec<&'n [u32]> {
        let graph = &self.sampler.graph;
        let capacity = CHUNK_VALUES / width;
        std::iter::from_fn(|| {
            let rows = nodes.iter().scan(0, |rows, &node| {
                *rows += 1 + graph.degree(node) as usize;
                Some(*rows)
            });
            nodes.split_off(
                ..rows.take_while(|&rows| rows.min(graph.nodes()) <= capacity).count().max(1),
            )
        })
        .collect()
    }
}
