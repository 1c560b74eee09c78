//! The generated graphs that presets train on when they are given no data.

use super::{Attribute, Graphs, Level};
use crate::Labels;
use crate::random::Key;

const TOPICS: [&str; 4] = ["algebra", "botany", "chemistry", "drama"];
const COLOURS: [&str; 4] = ["red", "green", "blue", "grey"];

impl Graphs {
    /// What [`Self::sample`] generates.
    pub fn about_sample(level: Level) -> &'static str {
        match level {
            Level::Graph => {
                "generated networks of coloured pegs, some with a wire from red to blue"
            }
            _ => "a generated network of papers that cite each other",
        }
    }

    /// Generated data with examples of this level.
    pub fn sample(level: Level) -> Self {
        if level == Level::Graph { pegs() } else { papers() }
    }
}

fn ids(prefix: &str, count: usize) -> Labels {
    let mut labels = Labels::default();
    (0..count).for_each(|id| _ = labels.intern(&format!("{prefix}-{id}")));
    labels
}

/// A paper's keyword only hints at its topic, but most of what it cites has the same topic.
fn papers() -> Graphs {
    const PAPERS: u64 = 1000;
    let key = Key::new(0).named("papers");
    let per_topic = PAPERS / TOPICS.len() as u64;
    let near = |paper: u64, key: Key, odds: f32| match key.unit() < odds {
        true => paper / per_topic * per_topic + (paper + 1 + key.at(0).below(12)) % per_topic,
        false => key.at(0).below(PAPERS),
    };
    let cite = |at: u64| [at / 4, near(at / 4, key.at(at), 0.9)].map(|paper| paper as u32);
    let keyword =
        |paper| Some(format!("word-{}", near(paper, key.named("word").at(paper), 0.5) / 25));
    Graphs {
        ids: ids("paper", PAPERS as usize),
        sizes: vec![PAPERS as usize],
        edges: (0..4 * PAPERS).map(cite).collect(),
        node_attributes: vec![Attribute::texts("keyword", (0..PAPERS).map(keyword))],
        labels: vec![Attribute::texts(
            "topic",
            (0..PAPERS).map(|paper| Some(TOPICS[(paper / per_topic) as usize])),
        )],
        ..Graphs::default()
    }
}

/// Random trees, whose edges are wires or strings.
fn pegs() -> Graphs {
    const NETWORKS: usize = 600;
    let mut graphs =
        Graphs { level: Level::Graph, ids: ids("network", NETWORKS), ..Graphs::default() };
    let mut colours = Vec::new();
    let mut materials = Vec::new();
    let mut labels = Vec::new();
    for network in 0..NETWORKS {
        let key = Key::new(0).named("pegs").at(network as u64);
        let first = colours.len();
        let size = 4 + key.below(18);
        let mut is_live = false;
        colours.extend((0..size).map(|peg| COLOURS[key.at(peg).below(4) as usize]));
        for peg in 1..size {
            let ends = [peg, key.at(peg).at(0).below(peg)].map(|peg| first + peg as usize);
            let material = ["wire", "string"][key.at(peg).at(1).below(2) as usize];
            is_live |= material == "wire"
                && matches!(ends.map(|peg| colours[peg]), ["red", "blue"] | ["blue", "red"]);
            graphs.edges.push(ends.map(|peg| peg as u32));
            materials.push(Some(material));
        }
        graphs.sizes.push(size as usize);
        labels.push(Some(if is_live { "yes" } else { "no" }));
    }
    graphs.node_attributes.push(Attribute::texts("colour", colours.into_iter().map(Some)));
    graphs.edge_attributes.push(Attribute::texts("material", materials));
    graphs.labels.push(Attribute::texts("wired", labels));
    graphs
}
