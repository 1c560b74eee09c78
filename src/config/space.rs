//! The settings that `graphburn tune` searches. Each takes its values from a list, so a search never
//! repeats itself, and its winner has round numbers.

use super::layers::{Layers, Origin, Setting, Source};
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt::Display;

/// The section of a config that gives a space.
pub const SECTION: &str = "tune.";
/// The values that stand for a range.
const RANGE_POINTS: usize = 33;
const MAX_VALUES: usize = 1000;

/// A config key, and the values to try for it. Numbers are in order, and null leaves the key unset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dimension {
    pub key: String,
    pub values: Vec<Value>,
}

/// The values that a task suggests for a key, beside the one that the config has.
#[derive(Clone, Copy)]
pub enum Spread {
    /// Multiples of the config's value, if it has one.
    Times(&'static [f64]),
    Among(&'static [f64]),
}

impl Spread {
    pub const SIZE: Self = Self::Times(&[0.25, 0.5, 2.0, 4.0]);
    pub const DROPOUT: Self = Self::Among(&[0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]);
    pub const DECAY: Self =
        Self::Among(&[0.0, 1e-5, 3e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 1e-2]);

    /// The dimension of `key`, whose value in the config is `own`.
    pub fn around(self, key: &str, own: &Value) -> Dimension {
        let (numbers, is_whole) = match (self, own.as_f64()) {
            (Self::Times(factors), own_number) => {
                let multiples = factors.iter().filter_map(|factor| Some(factor * own_number?));
                (Vec::from_iter(multiples), own.is_u64())
            }
            (Self::Among(numbers), _) => (
                numbers.into(),
                !own.is_f64() && numbers.iter().all(|number| number.fract() == 0.0),
            ),
        };
        let values = numbers.into_iter().map(|number| rounded(number, is_whole));
        Dimension::new(key, values.chain([own.clone()]).collect())
    }
}

/// A dimension as a user has written it.
#[derive(Clone)]
pub struct Given {
    pub(super) value: toml::Value,
    pub(super) origin: Origin,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    min: serde_json::Number,
    max: serde_json::Number,
    log: Option<bool>,
}

impl Given {
    /// The dimension of `key`, whose value in the config is `own`. `check` refuses a value that the key cannot take.
    pub fn dimension(
        &self,
        key: &str,
        own: &Value,
        mut check: impl FnMut(&Value) -> Result<()>,
    ) -> Result<Dimension> {
        let expected = || {
            self.error(format!(
                "{SECTION}{key} takes a list of 1 to {MAX_VALUES} values, or a range such as {{ min = 0.001, max = 0.1 }}"
            ))
        };
        let json = serde_json::json!(self.value);
        if let Value::Array(values) = json {
            if !(1..=MAX_VALUES).contains(&values.len()) {
                return Err(expected());
            }
            values.iter().try_for_each(check)?;
            return Ok(Dimension::new(key, values));
        }
        let Range { min, max, log } = serde_json::from_value(json).map_err(|_| expected())?;
        let is_whole = !(own.is_f64() || min.is_f64() || max.is_f64());
        let [low, high] = [&min, &max].map(|end| end.as_f64().unwrap_or(f64::NAN));
        let is_log = log.unwrap_or(low > 0.0 && high >= 10.0 * low);
        if low >= high || is_log && low <= 0.0 {
            return Err(self
                .error(format!("{SECTION}{key} needs a min below its max, and with log above 0")));
        }
        let ends =
            [low, high].map(|end| if is_whole { (end as i64).into() } else { Value::from(end) });
        ends.iter().try_for_each(&mut check)?;
        let point = |at: usize| {
            let share = at as f64 / (RANGE_POINTS - 1) as f64;
            rounded(
                if is_log { low * (high / low).powf(share) } else { low + (high - low) * share },
                is_whole,
            )
        };
        // Some keys take only some numbers, as a width may have to be even.
        let is_fit = |value: &Value| {
            value.as_f64().is_some_and(|it| low < it && it < high) && check(value).is_ok()
        };
        Ok(Dimension::new(
            key,
            (1..RANGE_POINTS - 1).map(point).filter(is_fit).chain(ends).collect(),
        ))
    }

    /// An error at the place where it was written.
    pub fn error(&self, cause: impl Display) -> Error {
        self.origin.error(cause)
    }
}

impl Layers {
    /// Sets a key for a trial. It counts as the user's own if their space has it, and else as a preset's.
    pub fn try_out(&mut self, key: &str, value: &Value) -> Result<&mut Self> {
        let (origin, source) = match self.space.get(key) {
            Some(given) => (given.origin.clone(), Source::User),
            None => (Origin::Flag("tune".into()), Source::Preset),
        };
        let value = toml::Value::try_from(value)
            .map_err(|_| origin.error(format!("{key} cannot be {value}")))?;
        self.set(key, Setting { value, origin, source });
        Ok(self)
    }

    /// Whether a flag has set `key`, and no file.
    pub fn has_flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|setting| matches!(setting.origin, Origin::Flag(_)))
    }

    /// Adds a dimension. TOML reads `model.dim = [..]` with no quotes as a table within a table.
    pub(super) fn search(&mut self, key: &str, value: toml::Value, origin: Origin) {
        match value {
            toml::Value::Table(keys) if !key.contains('.') && !keys.is_empty() => {
                keys.into_iter().for_each(|(own, value)| {
                    self.search(&format!("{key}.{own}"), value, origin.clone())
                });
            }
            value => _ = self.space.insert(key.into(), Given { value, origin }),
        }
    }
}

/// To three digits, or to a whole number.
fn rounded(number: f64, is_whole: bool) -> Value {
    match is_whole {
        true => (number.round() as i64).into(),
        false => format!("{number:.2e}").parse().unwrap_or(number).into(),
    }
}

impl Dimension {
    pub fn new(key: &str, mut values: Vec<Value>) -> Self {
        values.sort_by(|a, b| a.as_f64().unwrap_or(0.0).total_cmp(&b.as_f64().unwrap_or(0.0)));
        let mut distinct = Vec::new();
        for value in values {
            if !distinct.iter().any(|earlier| is_same(earlier, &value)) {
                distinct.push(value);
            }
        }
        Self { key: key.into(), values: distinct }
    }

    /// Whether neighbours in its list are more alike than others.
    pub fn is_ordered(&self) -> bool {
        self.values.iter().all(Value::is_number)
    }

    /// The place of `value`, or of the nearest number, or else the first.
    pub fn place(&self, value: &Value) -> usize {
        let distance = |own: &Value| match own.as_f64().zip(value.as_f64()) {
            Some((own, number)) => (own - number).abs(),
            None => f64::from(own != value),
        };
        let places = self.values.iter().map(distance).enumerate();
        places.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(place, _)| place)
    }
}

/// Whether two values set a key alike, as `1` and `1.0` do.
pub fn is_same(a: &Value, b: &Value) -> bool {
    a == b || a.is_number() && a.as_f64() == b.as_f64()
}
