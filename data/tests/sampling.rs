//! Neighbour sampling, and the choice of parts.

use graphburn_data::graphs::partition::*;
use graphburn_data::random::Key;

fn generated(nodes: usize, parts: usize) -> (Powerlaw, Partition, Quality) {
    let graph = Powerlaw::new(nodes);
    let labelling = graph.labelling();
    let (owners, quality) = assign(&graph, &labelling.splits[0], parts);
    let partition = Partition::in_memory(&graph, &labelling, &owners, parts, |_| true).unwrap();
    partition.open_parts(0..parts).unwrap();
    (graph, partition, quality)
}

/// One node, to which all others send.
struct Star(Vec<u32>);

impl Source for Star {
    fn nodes(&self) -> usize {
        self.0.len() + 1
    }

    fn edges(&self, node: u32) -> Incoming<'_> {
        Incoming {
            senders: if node as usize == self.0.len() { &self.0 } else { &[] },
            kinds: &[],
            weights: &[],
        }
    }

    fn packing(&self, _: Side) -> Option<Packing> {
        None
    }

    fn features(&self, _: Side, _: u32, _: &mut [f32]) {}
}

/// Pearson's statistic of equal odds, in standard deviations above its mean.
fn surprise(counts: &[f64]) -> f64 {
    let mean = counts.iter().sum::<f64>() / counts.len() as f64;
    let freedom = counts.len() as f64 - 1.0;
    (counts.iter().map(|count| (count - mean).powi(2) / mean).sum::<f64>() - freedom)
        / (2.0 * freedom).sqrt()
}

#[test]
fn every_edge_and_every_pair_of_edges_is_as_likely() {
    for (degree, fanout, count) in [
        (12, Fanout::Distinct(5), 5),
        (80, Fanout::Distinct(70), 70),
        (12, Fanout::Repeating(20), 20),
    ] {
        let star = Star((0..degree as u32).collect());
        let partition = Partition::in_memory(
            &star,
            &Powerlaw::new(128).labelling(),
            &vec![0; degree + 1],
            1,
            |_| true,
        )
        .unwrap();
        partition.open_parts([0]).unwrap();
        let mut singles = vec![0.0; degree];
        let mut pairs = vec![0.0; degree * (degree - 1) / 2];
        for step in 0..6000 {
            let draw = partition.draw(&[degree as u32, 0], fanout, Key::new(7).at(step)).remove(0);
            assert_eq!(draw.counts, [count as u32, 0]);
            let mut senders = Vec::from_iter(draw.senders.iter().map(|&sender| sender as usize));
            senders.iter().for_each(|&sender| singles[sender] += 1.0);
            senders.sort_unstable();
            senders.dedup();
            assert!(senders.len() == count || matches!(fanout, Fanout::Repeating(_)));
            for (at, high) in senders.iter().enumerate() {
                senders[..at].iter().for_each(|low| pairs[high * (high - 1) / 2 + low] += 1.0);
            }
        }
        assert!(surprise(&singles) < 4.0 && surprise(&pairs) < 4.0, "{fanout:?}: {singles:?}");
    }
}

#[test]
fn blocks_hold_real_edges_and_do_not_depend_on_the_parts() {
    let sample = |partition: &Partition| {
        let mut frontier = Frontier::new(3000);
        frontier.restart(&[5, 6]);
        frontier.grow(&partition.draw(&[5, 6], Fanout::All, Key::new(0)));
        frontier.restart(&[2999, 0, 1500]);
        let blocks = [3, 4, 5].map(|count| {
            frontier.grow(&partition.draw(
                frontier.nodes(),
                Fanout::Distinct(count),
                Key::new(count as u64),
            ))
        });
        (frontier.nodes().to_vec(), blocks)
    };
    let (graph, whole, _) = generated(3000, 1);
    let (nodes, blocks) = sample(&whole);
    assert_eq!(sample(&generated(3000, 3).1), (nodes.clone(), blocks.clone()));
    assert!(
        nodes.starts_with(&[2999, 0, 1500])
            && std::collections::BTreeSet::from_iter(&nodes).len() == nodes.len()
    );
    for (block, fanout) in blocks.iter().zip(3..) {
        for (receiver, &node) in (0..).zip(&nodes[..block.receivers]) {
            let senders = Vec::from_iter(
                block
                    .edges
                    .iter()
                    .filter(|edge| edge[1] == receiver)
                    .map(|edge| nodes[..block.senders][edge[0] as usize]),
            );
            let all = graph.edges(node).senders;
            assert!(
                senders.len() == all.len().min(fanout)
                    && senders.iter().all(|sender| all.contains(sender))
            );
        }
    }
}

#[test]
fn parts_are_balanced_and_follow_the_communities() {
    for parts in [2, 5] {
        let (graph, partition, quality) = generated(20_000, parts);
        let owner = |node| partition.owner(Side::Nodes, node);
        let cut = |node| {
            graph.edges(node).senders.iter().filter(|&&sender| owner(sender) != owner(node)).count()
        };
        assert_eq!(
            (0..20_000).map(cut).sum::<usize>() as f64 / partition.edge_count() as f64,
            quality.edge_cut
        );
        // 15% of the edges ignore the communities.
        assert!(quality.edge_cut < 0.17, "{quality:?}");
        assert!(
            [quality.imbalance, quality.edge_imbalance, quality.train_imbalance]
                .iter()
                .all(|&ratio| ratio <= 1.05),
            "{quality:?}"
        );
    }
}
