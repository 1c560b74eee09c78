//! Baselines for labels: the majority or the mean, a linear model of the columns, and the neighbours' vote.

use crate::error::Result;
use crate::eval::linear::{Examples, LinearModel};
use crate::eval::{Outcomes, Outputs};
use crate::tasks::gnn::feed::{self, Feed};
use crate::tasks::gnn::{GnnData, GnnModel};
use fixedbitset::FixedBitSet;
use graphburn_data::graphs::{Level, Target};
use graphburn_data::random::Key;

/// The examples whose features or edges are fetched at a time.
const CHUNK: usize = 1 << 15;
/// The most examples that the linear model learns from, and the most products in one pass over them.
const MAX_EXAMPLES: usize = 100_000;
const MAX_PRODUCTS: usize = 1 << 27;

/// What the baselines have learned.
pub struct Fitted {
    /// The mean of each label, of which one with many classes is one-hot.
    means: Vec<f32>,
    /// There is none if the examples have no columns.
    linear: Option<LinearModel>,
}

/// An example's labels as a network's outputs have them: one-hot or scaled, and NaN where one is missing.
fn label_row(data: &GnnData, example: u32) -> impl Iterator<Item = f32> {
    let targets = data.targets().expect("these are no links");
    let labels = data.labels(example);
    (0..targets.width()).map(move |output| match targets.kind {
        Target::MultiClass => f32::from(labels[0] == output as f32),
        _ => targets.outputs[output]
            .scale
            .map_or(labels[output], |scale| scale.apply(labels[output])),
    })
}

/// The sum and the count of each label over some examples.
#[derive(Clone)]
struct Tally(Vec<[f64; 2]>);

impl Tally {
    fn add_example(&mut self, labels: impl Iterator<Item = f32>) {
        for ([sum, count], label) in
            self.0.iter_mut().zip(labels).filter(|(_, label)| !label.is_nan())
        {
            *sum += f64::from(label);
            *count += 1.0;
        }
    }

    fn add(&mut self, other: &Self) {
        let both = self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened());
        both.for_each(|(own, other)| *own += other);
    }

    fn means(&self) -> impl Iterator<Item = f32> {
        self.0.iter().map(|[sum, count]| (sum / count.max(1.0)) as f32)
    }
}

impl Fitted {
    fn new(data: &GnnData, feed: &dyn Feed) -> Result<Self> {
        let targets = data.targets().expect("these are no links");
        let width = targets.width();
        let train = data.train();
        let mut all = Tally(vec![[0.0; 2]; width]);
        train.iter().for_each(|&example| all.add_example(label_row(data, example)));
        let is_read = data.signature.encoding.own_columns();
        let fit = || -> Result<_> {
            let key = Key::new(data.settings.config.seed).named("linear baseline");
            let drawn = |count: usize| {
                let places = (0..count.min(train.len()) as u64)
                    .map(|at| key.shuffled(at, train.len() as u64));
                let mut places = Vec::from_iter(places);
                places.sort_unstable();
                Vec::from_iter(places.into_iter().map(|place| train[place as usize]))
            };
            let glimpse = feed.columns(&drawn(100))?;
            let products = width * (1 + glimpse.values.len() / glimpse.height());
            let examples = drawn(MAX_PRODUCTS.div_ceil(products).min(MAX_EXAMPLES));
            let values = examples.iter().flat_map(|&example| label_row(data, example)).collect();
            let columns = &feed.columns(&examples)?;
            Ok(LinearModel::fit(
                &Examples { kind: targets.kind, columns, labels: &Outputs { width, values } },
                &is_read,
            ))
        };
        Ok(Self {
            means: all.means().collect(),
            linear: is_read.contains(&true).then(fit).transpose()?,
        })
    }
}

impl GnnModel {
    pub(super) fn label_baselines(
        &self,
        examples: &[u32],
    ) -> Result<Vec<(&'static str, Outcomes)>> {
        let Some(Fitted { means, linear }) = self.fitted()? else { return Ok(Vec::new()) };
        let kind = self.data.targets().expect("these are no links").kind;
        let width = means.len();
        let outcomes = |values| self.outcomes_of(examples, &Outputs { width, values });
        // Of two classes, an output above 0 stands for the second.
        let has_two = matches!(kind, Target::Binary | Target::MultiLabel);
        let of_means = |means: Vec<f32>| {
            outcomes(
                means.into_iter().map(|mean| if has_two { mean - 0.5 } else { mean }).collect(),
            )
        };
        let name = if kind == Target::Regression { "mean" } else { "majority" };
        let mut baselines = vec![(name, of_means(means.repeat(examples.len())))];
        if let Some(linear) = linear {
            let chunks = examples
                .chunks(CHUNK)
                .map(|chunk| Ok(linear.outputs(&self.feed.columns(chunk)?).values));
            baselines.push(("linear", outcomes(chunks.collect::<Result<Vec<_>>>()?.concat())));
        }
        if self.data.level() == Level::Node && !self.data.train().is_empty() {
            baselines.push(("neighbours", of_means(self.votes(examples, means)?)));
        }
        Ok(baselines)
    }

    fn fitted(&self) -> Result<Option<&Fitted>> {
        let fitted = match (self.fitted.get(), &self.data.trained) {
            (Some(fitted), _) => return Ok(Some(fitted)),
            (None, Some(trained)) => Fitted::new(trained, &*feed::open(trained, &self.worker)?)?,
            (None, None) if self.data.train().is_empty() => return Ok(None),
            (None, None) => Fitted::new(&self.data, &*self.feed)?,
        };
        Ok(Some(self.fitted.get_or_init(|| fitted)))
    }

    /// `[nodes, outputs]`: the mean label of each node's neighbours in training, with the `means` of all as one
    /// more. If no node has such a neighbour, as where edges join different kinds, those two edges away vote.
    fn votes(&self, nodes: &[u32], means: &[f32]) -> Result<Vec<f32>> {
        let mut is_training = FixedBitSet::with_capacity(self.data.ids.count());
        self.data.train().iter().for_each(|&node| is_training.insert(node as usize));
        let mut votes = Vec::new();
        for hops in [1, 2] {
            let mut has_voters = false;
            votes.clear();
            for chunk in nodes.chunks(CHUNK) {
                for mut tally in self.tallies(chunk, hops, &is_training, means.len())? {
                    has_voters |= tally.0.iter().any(|&[_, count]| count > 0.0);
                    tally.add_example(means.iter().copied());
                    votes.extend(tally.means());
                }
            }
            if has_voters {
                break;
            }
        }
        Ok(votes)
    }

    /// For each of `nodes`, the training labels at the start of each path of so many edges that leads to it.
    fn tallies(
        &self,
        nodes: &[u32],
        hops: usize,
        is_training: &FixedBitSet,
        width: usize,
    ) -> Result<Vec<Tally>> {
        let distinct = |mut ids: Vec<u32>| {
            ids.sort_unstable();
            ids.dedup();
            ids
        };
        let place = |ids: &[u32], id: u32| ids.partition_point(|&other| other < id);
        let receivers = distinct(nodes.into());
        let mut edges = self.feed.incoming(&receivers)?;
        edges.retain(|&[sender, at]| sender != receivers[at as usize]);
        let mut tallies = vec![Tally(vec![[0.0; 2]; width]); receivers.len()];
        if hops == 1 {
            for [sender, at] in edges.into_iter().filter(|edge| is_training[edge[0] as usize]) {
                tallies[at as usize].add_example(label_row(&self.data, sender));
            }
        } else {
            let senders = distinct(edges.iter().map(|edge| edge[0]).collect());
            let earlier = self.tallies(&senders, hops - 1, is_training, width)?;
            edges.into_iter().for_each(|[sender, at]| {
                tallies[at as usize].add(&earlier[place(&senders, sender)])
            });
        }
        Ok(nodes.iter().map(|&node| tallies[place(&receivers, node)].clone()).collect())
    }
}
