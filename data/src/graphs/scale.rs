//! Brings a column of numbers to the size that a network learns from.

use serde::{Deserialize, Serialize};

/// A column with more kurtosis has heavy tails. A normal one has 3, and an exponential one 9.
const HEAVY: f64 = 6.0;

/// Standardises a column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    mean: f64,
    deviation: f64,
    /// If it is set, a value first becomes `asinh(value / knee)`: linear near 0, and logarithmic far from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    knee: Option<f64>,
}

impl Scale {
    pub(super) const NONE: Self = Self { mean: 0.0, deviation: 1.0, knee: None };

    pub(crate) fn of(values: impl Iterator<Item = f32> + Clone) -> Self {
        Self::with_knee(values, None)
    }

    /// The scale of a column whose largest values may be far beyond the others, and would then leave those alike.
    pub(super) fn taming(values: impl Iterator<Item = f32> + Clone) -> Self {
        let values = values.filter(|value| !value.is_nan());
        let kurtosis = |scale: Self| {
            let powers = values.clone().map(|value| f64::from(scale.apply(value)).powi(4));
            powers.sum::<f64>() / values.clone().count() as f64
        };
        let plain = Self::of(values.clone());
        let mut sizes = Vec::from_iter(values.clone().map(f32::abs).filter(|&size| size > 0.0));
        if sizes.is_empty() || kurtosis(plain) <= HEAVY {
            return plain;
        }
        let low = sizes.len() / 10;
        let knee = *sizes.select_nth_unstable_by(low, f32::total_cmp).1;
        let tamed = Self::with_knee(values.clone(), Some(knee.into()));
        if kurtosis(tamed) < kurtosis(plain) { tamed } else { plain }
    }

    fn with_knee(values: impl Iterator<Item = f32> + Clone, knee: Option<f64>) -> Self {
        let values = values.filter(|value| !value.is_nan()).map(move |value| bent(value, knee));
        let count = values.clone().count().max(1) as f64;
        let mean = values.clone().sum::<f64>() / count;
        let deviation = (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
        Self { mean, deviation: if deviation > 0.0 { deviation } else { 1.0 }, knee }
    }

    /// Converts a value from the data's unit to the model's.
    pub fn apply(self, value: f32) -> f32 {
        ((bent(value, self.knee) - self.mean) / self.deviation) as f32
    }

    /// Converts a value from the model's unit to the data's.
    pub fn undo(self, value: f32) -> f32 {
        let value = f64::from(value) * self.deviation + self.mean;
        self.knee.map_or(value, |knee| knee * value.sinh()) as f32
    }
}

fn bent(value: f32, knee: Option<f64>) -> f64 {
    knee.map_or(value.into(), |knee| (f64::from(value) / knee).asinh())
}
