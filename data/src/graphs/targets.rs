//! What a run predicts, as worked out from the labels.

use super::encoding::Scale;
use super::{Attribute, Graphs, Values};
use crate::Labels;
use serde::{Deserialize, Serialize};

/// Whole numbers of up to so many values are taken for classes.
const MAX_NUMBERED_CLASSES: usize = 20;
const MAX_CLASSES: usize = 10_000;

/// A kind of problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// One of two classes.
    Binary,
    /// One of many.
    MultiClass,
    /// Several columns, each with two classes.
    MultiLabel,
    /// One or more numbers.
    Regression,
}

/// A measure of predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Metric {
    #[serde(alias = "roc-auc")]
    RocAuc,
    #[serde(alias = "average-precision")]
    AveragePrecision,
    Accuracy,
    Rmse,
    Mse,
}

impl Metric {
    /// Its name in configs and reports.
    pub fn name(self) -> &'static str {
        ["roc_auc", "average_precision", "accuracy", "rmse", "mse"][self as usize]
    }
}

impl Target {
    /// Its name in configs and reports.
    pub fn name(self) -> &'static str {
        ["binary", "multi-class", "multi-label", "regression"][self as usize]
    }

    /// The metrics that suit it, the usual one first.
    pub fn metrics(self) -> &'static [Metric] {
        match self {
            Self::Binary | Self::MultiLabel => {
                &[Metric::RocAuc, Metric::AveragePrecision, Metric::Accuracy]
            }
            Self::MultiClass => &[Metric::Accuracy],
            Self::Regression => &[Metric::Rmse, Metric::Mse],
        }
    }

    fn of(labels: &[Attribute]) -> Self {
        let classes = |label: &Attribute| match &label.values {
            Values::Categories(classes, _) => Some(classes.count()),
            Values::Numbers(_, values) => {
                let mut values: Vec<_> = values.iter().filter(|value| !value.is_nan()).collect();
                let (count, is_whole) =
                    (values.len(), values.iter().all(|value| value.fract() == 0.0));
                values.sort_unstable_by(|a, b| a.total_cmp(b));
                values.dedup();
                let most = MAX_NUMBERED_CLASSES.min(count / 2).max(2);
                (is_whole && values.len() <= most).then_some(values.len())
            }
            Values::Bag(_) => None,
        };
        match Vec::from_iter(labels.iter().map(classes))[..] {
            [Some(..=2)] => Self::Binary,
            [Some(_)] => Self::MultiClass,
            ref all if all.iter().all(|count| matches!(count, Some(..=2))) => Self::MultiLabel,
            _ => Self::Regression,
        }
    }
}

/// The outputs of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Targets {
    /// The problem that they pose.
    pub kind: Target,
    /// One for each column of labels.
    pub outputs: Vec<Output>,
}

/// One column of labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// The column's name.
    pub name: String,
    /// In order, so that of two the positive one, such as `1`, `true` or `yes`, is the second.
    pub classes: Vec<String>,
    /// For a regression, which learns in standard units.
    pub scale: Option<Scale>,
}

impl Targets {
    /// Fits the labels of `graphs`, as the problem `kind` if that is given.
    pub fn fit(graphs: &Graphs, kind: Option<Target>) -> Result<Self, String> {
        let labels = &graphs.labels;
        if labels.is_empty() {
            return Err("there are no labels; name their column with data.label, or predict links with gcn-link.toml".into());
        }
        let kind = kind.unwrap_or_else(|| Target::of(labels));
        if labels.len() > 1 && matches!(kind, Target::Binary | Target::MultiClass) {
            return Err(format!(
                "a {} target is one column, but there are {}",
                kind.name(),
                labels.len()
            ));
        }
        let outputs = labels.iter().map(|label| Output::fit(label, kind));
        Ok(Self { kind, outputs: outputs.collect::<Result<_, _>>()? })
    }

    /// How many numbers a model gives for an example.
    pub fn width(&self) -> usize {
        if self.kind == Target::MultiClass {
            self.outputs[0].classes.len()
        } else {
            self.outputs.len()
        }
    }

    /// `[examples, outputs]`: numbers in their own unit, or the positions of classes. NaN is missing.
    pub fn values(&self, graphs: &Graphs) -> Result<Vec<f32>, String> {
        let mut values = vec![f32::NAN; graphs.ids.count() * self.outputs.len()];
        for (index, output) in self.outputs.iter().enumerate() {
            let label = graphs.labels.iter().find(|label| label.name == output.name);
            let label = label.ok_or_else(|| format!("the label `{}` is missing", output.name))?;
            let slots = values.iter_mut().skip(index).step_by(self.outputs.len());
            slots.zip(output.values(label)?).for_each(|(slot, value)| *slot = value);
        }
        Ok(values)
    }
}

impl Output {
    fn fit(label: &Attribute, kind: Target) -> Result<Self, String> {
        let (name, mut classes) = (label.name.clone(), Vec::new());
        if kind == Target::Regression {
            let Values::Numbers(_, values) = &label.values else {
                return Err(format!(
                    "the label `{name}` is not numbers, as a regression needs; only labels of two classes each can be learned together"
                ));
            };
            return Ok(Self { name, classes, scale: Some(Scale::of(values.iter().copied())) });
        }
        if let Values::Categories(labels, _) = label.clone().into_categories().values {
            classes.extend(labels.iter().map(String::from));
        }
        // One of many columns may well have no positive example.
        if kind == Target::MultiLabel && classes.iter().all(|class| class == "0" || class == "1") {
            classes = vec!["0".into(), "1".into()];
        }
        let number = |class: &str| class.parse().unwrap_or(f64::INFINITY);
        classes.sort_by(|a, b| {
            number(a)
                .total_cmp(&number(b))
                .then_with(|| (a.to_lowercase(), a).cmp(&(b.to_lowercase(), b)))
        });
        let most = if kind == Target::MultiClass { MAX_CLASSES } else { 2 };
        match classes.len() {
            count if (2..=most).contains(&count) => Ok(Self { name, classes, scale: None }),
            count @ ..2 => Err(format!(
                "the label `{name}` has {count} distinct values, so there is nothing to learn"
            )),
            count => Err(format!(
                "the label `{name}` has {count} classes, but a {} target has at most {most}",
                kind.name()
            )),
        }
    }

    fn values(&self, label: &Attribute) -> Result<Vec<f32>, String> {
        let label =
            if self.scale.is_some() { label.clone() } else { label.clone().into_categories() };
        match label.values {
            Values::Numbers(_, values) => Ok(values),
            Values::Categories(labels, ids) if self.scale.is_none() => {
                let known = Labels::from_iter(self.classes.iter().map(String::as_str));
                let positions = labels.iter().map(|label| known.find("class", &label));
                let positions = positions.collect::<Result<Vec<_>, _>>()?;
                Ok(ids
                    .iter()
                    .map(|&id| positions.get(id as usize).map_or(f32::NAN, |&at| at as f32))
                    .collect())
            }
            _ => Err(format!("the label `{}` is not numbers", self.name)),
        }
    }
}
