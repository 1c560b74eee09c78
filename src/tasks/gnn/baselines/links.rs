//! Baselines for links: popularity, and common neighbours.

use crate::eval::Outcomes;
use crate::tasks::gnn::GnnModel;
use graphburn_data::{graphs::Links, triples::Split};

impl GnnModel {
    pub(super) fn link_baselines(
        &self,
        links: &Links,
        split: Split,
    ) -> Vec<(&'static str, Outcomes)> {
        let nodes = self.data.ids.count();
        let train = &links.splits[Split::Train as usize];
        let mut neighbours = vec![Vec::new(); nodes];
        // How often each node is a source and a target. A link with no direction counts both ways.
        let mut degrees = vec![[0u32; 2]; nodes];
        for &[source, target] in train {
            for (end, [own, other]) in [[source, target], [target, source]].into_iter().enumerate()
            {
                neighbours[own as usize].push(other);
                degrees[own as usize][end] += 1;
                degrees[own as usize][1 - end] += u32::from(!links.is_directed);
            }
        }
        for own in &mut neighbours {
            own.sort_unstable();
            own.dedup();
        }
        // For its accuracy, each takes a pair for linked if that has a score above 0.
        let mean = (if links.is_directed { 1.0 } else { 2.0 }) * train.len() as f32 / nodes as f32;
        let popularity = |[source, target]: [u32; 2]| {
            degrees[source as usize][0] as f32 * degrees[target as usize][1] as f32 - mean * mean
        };
        let common = |pair: [u32; 2]| {
            let mut both = pair.map(|node| &neighbours[node as usize]);
            both.sort_by_key(|own| own.len());
            both[0].iter().filter(|node| both[1].binary_search(node).is_ok()).count() as f32
        };
        vec![
            ("popularity", self.link_outcomes(links, split, popularity)),
            ("common_neighbours", self.link_outcomes(links, split, common)),
        ]
    }
}
