//! What OGB publishes about its data sets beside their files (`master.csv` in each of its packages). A
//! folder may have any name, so a set is known by its split's name and by what it holds.

use crate::graphs::Metric;

/// What a set's examples are.
#[derive(Clone, Copy, PartialEq)]
pub enum Holding {
    /// Molecules with so many labels each.
    Molecules(usize),
    Labels,
    /// Pairs of nodes, against one list of other pairs.
    Pairs,
    /// Pairs of nodes, each against other targets for its source.
    Targets,
}

pub struct Published {
    /// Whether the files list each edge once, and OGB adds its reverse.
    pub is_undirected: bool,
    /// Its metric, where the labels do not tell.
    pub metric: Option<Metric>,
}

pub fn published(split: &str, holding: Holding) -> Published {
    let (is_undirected, metric) = match (split, holding) {
        // molmuv and molpcba.
        (_, Holding::Molecules(17 | 128)) => (true, Some(Metric::AveragePrecision)),
        (_, Holding::Molecules(_)) => (true, None),
        // ogbg-ppa and ogbn-proteins; ogbn-products.
        ("species" | "sales_ranking", Holding::Labels) => (true, None),
        // ogbl-ddi, ogbl-collab, ogbl-ppa and ogbl-citation2.
        ("target", Holding::Pairs) => (true, Some(Metric::Hits20)),
        ("time", Holding::Pairs) => (true, Some(Metric::Hits50)),
        ("throughput", Holding::Pairs) => (true, Some(Metric::Hits100)),
        (_, Holding::Targets) => (false, Some(Metric::Mrr)),
        _ => (false, None),
    };
    Published { is_undirected, metric }
}
