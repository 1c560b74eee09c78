//! Batches, splits and the wiring of graphs.

use graphburn_data::graphs::*;
use graphburn_data::{random::Key, triples::Splitter};

fn random_sizes(seed: u64) -> Vec<Size> {
    let key = Key::new(seed);
    let size = |at| Size {
        nodes: key.at(at).below(60) as usize,
        edges: key.at(at).at(0).below(150) as usize,
        graphs: 1,
    };
    (0..1 + key.below(300)).map(size).collect()
}

#[test]
fn an_epoch_has_each_graph_once_in_batches_of_one_shape() {
    for seed in 0..60 {
        let sizes = random_sizes(seed);
        let mode = [Mode::Budget, Mode::PowerOfTwo][seed as usize % 2];
        let all = Vec::from_iter(0..sizes.len() as u32);
        let batcher =
            Batcher::new(sizes, &all, mode, 1 + seed as usize % 17, Default::default()).unwrap();
        let epochs = [0, 1, 2].map(|epoch| batcher.epoch(&all, Key::new(seed), epoch));
        assert!(epochs.iter().all(|steps| steps.len() == epochs[0].len()));
        assert!(all.len() < 10 || epochs[0] != epochs[1]);
        for (devices, steps) in (1..).zip(epochs) {
            let mut seen = Vec::new();
            for step in steps {
                let (parts, shape) = batcher.split(&step, devices);
                for size in parts.iter().map(|part| batcher.size(part)) {
                    assert!(
                        size.nodes <= shape.nodes
                            && size.edges <= shape.edges
                            && size.graphs <= shape.graphs
                    );
                }
                let loads = parts
                    .iter()
                    .map(|part| batcher.size(part).nodes + batcher.size(part).edges / 4);
                assert!(
                    !step.is_empty() && loads.clone().max().unwrap() - loads.min().unwrap() <= 120
                );
                match mode {
                    Mode::PowerOfTwo => {
                        assert!(shape.nodes.is_power_of_two() && shape.edges.is_power_of_two())
                    }
                    Mode::Budget => assert!(devices > 1 || shape == batcher.largest_step().tight()),
                }
                seen.extend(parts.concat());
            }
            seen.sort_unstable();
            assert_eq!(seen, all);
        }
    }
}

#[test]
fn a_split_gives_each_class_its_share_and_follows_the_seed() {
    let graphs = Graphs::sample(Level::Node);
    let targets = Targets::fit(&graphs, &[true; 1000], None, None).unwrap();
    let values = targets.values(&graphs).unwrap();
    let split = |seed| {
        graphs.split(
            &targets,
            &values,
            &[],
            &Splitter { seed, valid_fraction: 0.1, test_fraction: 0.2 },
        )
    };
    for (examples, share) in split(0).iter().zip([175, 25, 50]) {
        let count = |class| examples.iter().filter(|&&node| values[node as usize] == class).count();
        assert_eq!([0.0, 1.0, 2.0, 3.0].map(count), [share; 4]);
    }
    assert!(split(0) == split(0) && split(0) != split(1));
}

#[test]
fn equal_graphs_stay_together_and_are_held_out_no_more_often_than_others() {
    let graphs = Graphs::sample(Level::Graph);
    let targets = Targets::fit(&graphs, &[true; 600], None, None).unwrap();
    let values = targets.values(&graphs).unwrap();
    // The first ten are equal, and so are the last half.
    let contents = Vec::from_iter((0..600).map(|graph| graph.clamp(9, 300)));
    let trains = |seed| {
        let splitter = Splitter { seed, valid_fraction: 0.1, test_fraction: 0.1 };
        let [train, ..] = graphs.split(&targets, &values, &contents, &splitter);
        let first = train.iter().filter(|&&graph| graph < 10).count();
        assert!(first % 10 == 0 && (300..600).all(|graph| train.contains(&graph)));
        first / 10
    };
    assert!((45..90).contains(&(0..100).map(trains).sum::<usize>()));
}

fn wired(edges: &[[u32; 2]], is_directed: bool, has_loops: bool) -> Vec<[u32; 2]> {
    let mut graphs = Graphs {
        ids: graphburn_data::Labels::numbered(3),
        sizes: vec![3],
        edges: edges.into(),
        ..Graphs::default()
    };
    graphs.ensure_attributes();
    let encoding = Encoding::fit(&graphs, Level::Link, None, &graphs.visible(&Default::default()));
    Encoded::new(&graphs, &encoding, Wiring { is_directed, has_loops }, |_| true).unwrap().edges
}

#[test]
fn repeats_stay_but_a_listed_reverse_is_no_repeat() {
    assert_eq!(wired(&[[0, 1], [1, 0], [2, 2]], false, false), [[1, 0], [0, 1], [2, 2]]);
    assert_eq!(wired(&[[0, 1], [0, 1], [1, 0]], false, false), [[1, 0], [1, 0], [0, 1], [0, 1]]);
    assert_eq!(wired(&[[0, 1], [1, 1], [1, 1]], true, true), [[0, 0], [0, 1], [1, 1], [2, 2]]);
}

#[test]
fn held_out_links_carry_no_messages_and_negatives_are_no_links() {
    let graphs = Graphs::sample(Level::Node);
    let links =
        Links::new(&graphs, false, &Splitter { seed: 0, valid_fraction: 0.2, test_fraction: 0.2 });
    let encoding = Encoding::fit(&graphs, Level::Link, None, &graphs.visible(&Default::default()));
    let wiring = Wiring { is_directed: false, has_loops: true };
    let mut messages =
        Encoded::new(&graphs, &encoding, wiring, |edge| !links.is_held_out(edge)).unwrap().edges;
    messages.dedup();
    assert_eq!(messages.len(), 2 * links.splits[0].len() + 1000);
    assert!(
        links.splits[1..]
            .concat()
            .iter()
            .all(|&[a, b]| !messages.contains(&[a, b]) && !messages.contains(&[b, a]))
    );
    let negatives = links.negatives(Key::new(0), &[[0, 1]; 2000], 3);
    assert!(
        negatives.len() == 2000
            && negatives.iter().all(|&[a, b]| a != b
                && !graphs.edges.contains(&[a, b])
                && !graphs.edges.contains(&[b, a]))
    );
}
