//! Packs graphs into steps, and splits a step among devices into batches of one shape.

use crate::random::Key;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::fmt;
use std::ops::Add;

/// How steps are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// A step takes graphs until its budget is full, and is padded to that.
    Budget,
    /// A step takes a fixed number of graphs, and is padded to powers of two.
    PowerOfTwo,
}

/// The limits that a user has set on a step.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Limits {
    pub nodes: Option<usize>,
    pub edges: Option<usize>,
    pub graphs: Option<usize>,
}

/// A graph that is larger than a whole step may be.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct OverBudget {
    pub graph: u32,
    pub size: Size,
    pub budget: Size,
}

/// What some graphs take, or what a batch has room for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Size {
    pub nodes: usize,
    pub edges: usize,
    pub graphs: usize,
}

impl Size {
    fn zip(self, other: Self, each: impl Fn(usize, usize) -> usize) -> Self {
        Self {
            nodes: each(self.nodes, other.nodes),
            edges: each(self.edges, other.edges),
            graphs: each(self.graphs, other.graphs),
        }
    }

    fn fits(self, budget: Self) -> bool {
        self.zip(budget, usize::max) == budget
    }

    /// The least shape that holds it. No matrix can be empty.
    pub fn tight(self) -> Self {
        self.zip(self, |count, _| count.max(1))
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, usize::add)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} nodes and {} edges", self.nodes, self.edges)
    }
}

/// Makes the steps of a data set. They do not depend on the number of devices.
pub struct Batcher {
    mode: Mode,
    sizes: Vec<Size>,
    /// The most that a step takes.
    budget: Size,
}

impl Batcher {
    /// Shuffles that are tried for the length of an epoch, and that an epoch tries to fit it.
    const SHUFFLES: [u64; 2] = [3, 20];

    /// Where `given` sets no limit, the budget holds about `batch_size` of the
    /// `typical` graphs, and any one. It fails with the first graph that is over the budget.
    pub fn new(
        sizes: Vec<Size>,
        typical: &[u32],
        mode: Mode,
        batch_size: usize,
        given: Limits,
    ) -> Result<Self, OverBudget> {
        let [total, largest] = [usize::add, usize::max]
            .map(|each| sizes.iter().fold(Size::default(), |all, size| all.zip(*size, each)));
        let batch_size = batch_size.min(typical.len());
        let sum = typical.iter().fold(Size::default(), |all, &graph| all + sizes[graph as usize]);
        let usual = |sum: usize| (sum * batch_size).div_ceil(typical.len());
        let budget = match mode {
            Mode::PowerOfTwo => Size { graphs: batch_size, ..total },
            // Nodes cost the most, so the other two have slack, and it is nodes that fill a step.
            Mode::Budget => Size {
                nodes: given.nodes.unwrap_or(usual(sum.nodes).max(largest.nodes)).min(total.nodes),
                edges: given
                    .edges
                    .unwrap_or((usual(sum.edges) * 5 / 4).max(largest.edges))
                    .min(total.edges),
                graphs: given.graphs.unwrap_or(2 * batch_size).min(total.graphs),
            },
        };
        match sizes.iter().position(|size| !size.fits(budget)) {
            Some(graph) => Err(OverBudget { graph: graph as u32, size: sizes[graph], budget }),
            None => Ok(Self { mode, sizes, budget }),
        }
    }

    /// The size of a full step. For powers of two, it is that of the largest graphs.
    pub fn largest_step(&self) -> Size {
        let largest = |of: fn(&Size) -> usize| {
            let mut counts: Vec<_> = self.sizes.iter().map(of).collect();
            counts.sort_unstable();
            counts.iter().rev().take(self.budget.graphs).sum()
        };
        let size = Size {
            nodes: largest(|size| size.nodes),
            edges: largest(|size| size.edges),
            ..self.budget
        };
        if self.mode == Mode::Budget { self.budget } else { size }
    }

    /// Takes the graphs in order.
    pub fn pack(&self, graphs: impl IntoIterator<Item = u32>) -> Vec<Vec<u32>> {
        let mut steps = Vec::<Vec<_>>::new();
        let mut used = Size::default();
        for graph in graphs {
            used = used + self.sizes[graph as usize];
            match steps.last_mut() {
                Some(step) if used.fits(self.budget) => step.push(graph),
                _ => {
                    used = self.sizes[graph as usize];
                    steps.push(vec![graph]);
                }
            }
        }
        steps
    }

    /// The steps of one epoch, which take each graph once.
    ///
    /// All epochs have equally many, so that a step's number tells its epoch. A shuffle that needs
    /// more is drawn again, and one that needs fewer has its largest steps halved.
    pub fn epoch(&self, graphs: &[u32], key: Key, epoch: u64) -> Vec<Vec<u32>> {
        let count = graphs.len() as u64;
        let shuffle =
            |key: Key| self.pack((0..count).map(|at| graphs[key.shuffled(at, count) as usize]));
        let samples = (0..Self::SHUFFLES[0]).map(|at| shuffle(key.named("length").at(at)));
        let longest = samples.max_by_key(Vec::len).unwrap_or_default();
        let len = longest.len();
        let mut tries = (0..Self::SHUFFLES[1]).map(|at| shuffle(key.at(epoch).at(at)));
        let mut steps = tries.find(|steps| steps.len() <= len).unwrap_or(longest);
        while steps.len() < len {
            let at = (0..steps.len()).max_by_key(|&at| steps[at].len()).unwrap_or_default();
            let middle = steps[at].len() / 2;
            let half = steps[at].split_off(middle);
            steps.insert(at + 1, half);
        }
        steps
    }

    /// What these graphs take together.
    pub fn size(&self, graphs: &[u32]) -> Size {
        graphs.iter().fold(Size::default(), |all, &graph| all + self.sizes[graph as usize])
    }

    /// The graphs of each device, of which some may get none, and the shape that all are padded to.
    pub fn split(&self, step: &[u32], devices: usize) -> (Vec<Vec<u32>>, Size) {
        // The largest graph first, to the device with the least work.
        let work = |size: Size| size.nodes + size.edges / 4 + size.graphs;
        let mut order = Vec::from_iter(0..step.len());
        order.sort_by_key(|&at| Reverse(work(self.sizes[step[at] as usize])));
        let mut loads = vec![Size::default(); devices];
        let mut owners = vec![0; step.len()];
        for at in order {
            owners[at] = (0..devices).min_by_key(|&device| work(loads[device])).unwrap_or_default();
            loads[owners[at]] = loads[owners[at]] + self.sizes[step[at] as usize];
        }
        let mut parts = vec![Vec::new(); devices];
        step.iter().zip(owners).for_each(|(&graph, device)| parts[device].push(graph));

        let need = loads.into_iter().fold(Size::default(), |most, load| most.zip(load, usize::max));
        let shape = match self.mode {
            Mode::PowerOfTwo => need.zip(need, |need, _| need.next_power_of_two()),
            // An equal share of the budget, or more by eighths of that, so that few shapes occur.
            Mode::Budget => need.zip(self.budget.tight(), |need, budget| {
                let share = budget.div_ceil(devices);
                share + need.saturating_sub(share).next_multiple_of(share.div_ceil(8))
            }),
        };
        (parts, shape)
    }
}
