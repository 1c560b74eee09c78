//! What a query reaches, on a generated graph with hubs.

use graphburn_data::random::Key;
use graphburn_data::triples::{Frontier, Graph, Hidden, Neighbours, Probe, Query, Reach, Splitter};
use std::collections::BTreeSet;

/// Entity `e0` is the tail of about a tenth of the triples.
fn skewed(entities: u64, triples: u64) -> Graph {
    let triple = |at| {
        let [head, relation, tail] = [0, 1, 2].map(|part| Key::new(at).at(part));
        let tail = (entities as f32).powf(tail.unit()) as u64 - 1;
        [
            format!("e{}", head.below(entities)),
            format!("r{}", relation.below(3)),
            format!("e{tail}"),
        ]
    };
    let whole = Splitter { seed: 0, valid_fraction: 0.0, test_fraction: 0.0 };
    Graph::from_labels((0..triples).map(triple), &whole).unwrap()
}

fn probes(graph: &Graph) -> impl Iterator<Item = (Probe, u32)> {
    let queries = graph.splits[0].iter().take(40).flat_map(Query::of);
    queries.map(|(query, answer)| (Probe { query, hidden: Hidden::Triple(answer) }, answer))
}

#[test]
fn no_layer_adds_more_edges_than_its_bound_and_all_are_the_graphs() {
    let graph = skewed(2000, 8000);
    let neighbours = Neighbours::new(&graph, &graph.splits);
    let triples = BTreeSet::from_iter(graph.splits[0].iter());
    assert!(probes(&graph).any(|(probe, _)| neighbours.of(probe.query.anchor).len() > 500));
    for (probe, answer) in probes(&graph) {
        let layers = Frontier::new(&neighbours, probe, Reach { layers: 4, max_edges: Some(100) })
            .unrolled()
            .layers;
        let counts =
            Vec::from_iter([0].into_iter().chain(layers.iter().map(|layer| layer.edges.len())));
        assert!(counts.array_windows().all(|[before, after]| after - before <= 100), "{counts:?}");
        for &[sender, kind, receiver] in layers[3].edges.iter() {
            let entities = &layers[3].entities;
            let triple = Query::along(entities[sender as usize], kind)
                .completed(entities[receiver as usize]);
            assert!(triples.contains(&triple) && triple != probe.query.completed(answer));
        }
    }
}

/// The weights of the negatives add up to the wrong answers, in the mean, and so do those of any part of them.
#[test]
fn negatives_stand_for_all_wrong_answers_with_no_bias() {
    const DRAWS: u64 = 300;
    let graph = skewed(400, 1000);
    let neighbours = Neighbours::new(&graph, &graph.splits);
    for (probe, answer) in probes(&graph).take(10) {
        let frontier = Frontier::new(&neighbours, probe, Reach { layers: 3, max_edges: Some(200) });
        let wrong =
            (0..graph.entities.count() as u32).filter(|&id| !neighbours.has(probe.query, id));
        let mut expected = [0.0; 3];
        wrong.for_each(|id| expected[frontier.row(id) as usize % 3] += 1.0);
        let mut found = [0.0; 3];
        for negative in
            (0..DRAWS).flat_map(|draw| frontier.negatives(answer, 16, Key::new(draw).at(0)))
        {
            found[negative.row as usize % 3] += f64::from(negative.weight) / DRAWS as f64;
        }
        assert!(
            (0..3).all(|part| (found[part] - expected[part]).abs() < 0.1 * expected[part] + 1.0),
            "{found:?} {expected:?}"
        );
    }
}
