//! Examples of two classes in the order of their scores, and the metrics that follow from that order.

use super::{Outcome, Resampling};

/// A resampled curve takes steps of up to one part in so many of the way that it has come.
const RESOLUTION: usize = 24;

/// Examples from the best score to the worst.
pub struct Sorted(Vec<Outcome>);

/// The weight of the positives and of the negatives at each threshold.
pub struct Curve {
    lanes: usize,
    /// `[steps, 2, lanes]`
    weights: Vec<f64>,
}

/// The positives and the negatives at each threshold in one lane, from the highest.
pub type Steps<'a> = &'a [[f64; 2]];

impl Sorted {
    /// The examples in order, if both classes occur.
    pub fn new(outcomes: &[Outcome]) -> Option<Self> {
        let has = |class| outcomes.iter().any(|outcome| outcome.is_positive() == class);
        (has(true) && has(false)).then(|| {
            let mut sorted = outcomes.to_vec();
            sorted.sort_unstable_by(|a, b| b.prediction.total_cmp(&a.prediction));
            Self(sorted)
        })
    }

    fn ties(&self) -> impl Iterator<Item = &[Outcome]> {
        self.0.chunk_by(|a, b| a.prediction == b.prediction)
    }

    /// Equal scores are one threshold. Resamples tell only how far a metric moves, for which fewer will do.
    pub fn curve(&self, resampling: Resampling) -> Curve {
        let lanes = resampling.lanes();
        let [[found, missed], [rejected, mistaken]] = [0, 1].map(|pair| resampling.doubts(pair));
        let mut weights = [found, mistaken].concat();
        let mut step = 0..0;
        for tied in self.ties() {
            step.end += tied.len();
            if lanes == 1 || step.len() > step.start / RESOLUTION || step.end == self.0.len() {
                for class in [true, false] {
                    let own = self.0[step.clone()].iter().filter(|it| it.is_positive() == class);
                    let first = weights.len();
                    weights.resize(first + lanes, 0.0);
                    resampling.add(own.map(|it| (it.unit, 1.0)), &mut weights[first..]);
                }
                step.start = step.end;
            }
        }
        weights.extend([missed, rejected].concat());
        Curve { lanes, weights }
    }

    /// The score from which on examples are best taken for positive, by F1. It lies midway to the next.
    pub fn best_threshold(&self) -> f32 {
        let positives = self.0.iter().filter(|outcome| outcome.is_positive()).count();
        let mut flagged = 0;
        let mut found = 0;
        let mut best = (0.0, 0);
        for tied in self.ties() {
            flagged += tied.len();
            found += tied.iter().filter(|outcome| outcome.is_positive()).count();
            let f1 = 2.0 * found as f64 / (flagged + positives) as f64;
            best = if f1 > best.0 { (f1, flagged) } else { best };
        }
        let last = self.0[best.1 - 1].prediction;
        let next = self.0.get(best.1).map(|next| next.prediction);
        next.map_or(last, |next| last.midpoint(next).max(next.next_up()))
    }
}

impl Curve {
    /// The value of each of `metrics` in each lane.
    pub fn measure<const N: usize>(&self, metrics: impl Fn(Steps) -> [f64; N]) -> [Vec<f64>; N] {
        let mut steps = Vec::new();
        let of_lane = |lane: usize| {
            steps.clear();
            let both = self.weights.chunks_exact(2 * self.lanes);
            steps.extend(both.map(|both| [both[lane], both[self.lanes + lane]]));
            metrics(&steps)
        };
        let lanes = Vec::from_iter((0..self.lanes).map(of_lane));
        std::array::from_fn(|metric| lanes.iter().map(|values| values[metric]).collect())
    }
}

/// ROC-AUC, and average precision.
pub fn areas(steps: Steps) -> [f64; 2] {
    let mut positives = 0.0;
    let mut negatives = 0.0;
    let mut roc = 0.0;
    let mut precision = 0.0;
    for &[hits, misses] in steps {
        roc += misses * (positives + hits / 2.0);
        positives += hits;
        negatives += misses;
        if hits > 0.0 {
            precision += hits * positives / (positives + negatives);
        }
    }
    [roc / (positives * negatives), precision / positives]
}

/// The share of the positives that score above the `top`-th best negative.
pub fn hits(steps: Steps, top: usize) -> f64 {
    let mut negatives = 0.0;
    let above = steps.iter().take_while(|[_, misses]| {
        negatives += misses;
        negatives < top as f64
    });
    above.map(|[hits, _]| hits).sum::<f64>() / steps.iter().map(|[hits, _]| hits).sum::<f64>()
}

/// Precision and recall among each of these `shares` of the examples with the best scores. Ties at the cut count
/// in proportion.
pub fn among_top<const N: usize>(steps: Steps, shares: [f64; N]) -> [[f64; 2]; N] {
    let [positives, negatives] =
        steps.iter().fold([0.0; 2], |[a, b], [hits, misses]| [a + hits, b + misses]);
    shares.map(|share| {
        let wanted = (share * (positives + negatives)).round().max(1.0);
        let mut room = wanted;
        let mut found = 0.0;
        for &[hits, misses] in steps.iter().filter(|[hits, misses]| hits + misses > 0.0) {
            found += hits * (room / (hits + misses)).min(1.0);
            room -= hits + misses;
            if room <= 0.0 {
                break;
            }
        }
        [found / wanted, found / positives]
    })
}
