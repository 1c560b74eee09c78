//! The held-out pairs of OGB's `ogbl-*` sets that are plain links. The edges in `raw/` are those of training.

use super::sets::Holding;
use crate::graphs::GivenPairs;
use crate::{Error, Object, TorchFile};
use std::path::Path;

/// The pairs of valid and of the test, if the folder of splits has any.
pub fn read(scheme: &Path, nodes: usize) -> Result<Option<(Holding, [GivenPairs; 2])>, Error> {
    let joint = scheme.join("split_dict.pt");
    let [valid, test] = ["valid", "test"].map(|split| {
        if joint.exists() {
            return pairs(TorchFile::open(&joint)?.root().get(split)?, nodes).map(Some);
        }
        let path = scheme.join(split).with_extension("pt");
        path.exists().then(|| pairs(TorchFile::open(&path)?.root(), nodes)).transpose()
    });
    Ok(valid?.zip(test?).map(|(valid, test)| {
        (
            if valid.negatives_each.is_some() { Holding::Targets } else { Holding::Pairs },
            [valid, test],
        )
    }))
}

fn pairs(entries: Object, nodes: usize) -> Result<GivenPairs, Error> {
    let ids = |key: &str, width: usize| entries.array(key)?.ids(width, |_, _| nodes);
    if entries.get("source_node").is_err() {
        let [linked, others] =
            [ids("edge", 2)?, ids("edge_neg", 2)?].map(|ids| ids.as_chunks().0.into());
        return Ok(GivenPairs { linked, others, negatives_each: None });
    }
    let sources = ids("source_node", 1)?;
    let targets = ids("target_node", 1)?;
    let width = entries.array("target_node_neg")?.shape()[1];
    let others = ids("target_node_neg", width)?;
    if targets.len() != sources.len() || others.len() != width * sources.len() || width == 0 {
        return Err(
            entries.error("source_node", "the sources, targets and negatives differ in number")
        );
    }
    Ok(GivenPairs {
        linked: sources.iter().zip(targets).map(|(&source, target)| [source, target]).collect(),
        others: others
            .iter()
            .enumerate()
            .map(|(at, &target)| [sources[at / width], target])
            .collect(),
        negatives_each: Some(width),
    })
}
