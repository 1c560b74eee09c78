//! What a run predicts, as worked out from the labels.

use super::Scale;
use super::classes::{by_name, canonical, position};
use super::{Attribute, Graphs, Values};
use crate::Labels;
use crate::table::truth;
use foldhash::HashMap;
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
    #[serde(rename = "hits@20")]
    Hits20,
    #[serde(rename = "hits@50")]
    Hits50,
    #[serde(rename = "hits@100")]
    Hits100,
    Mrr,
}

impl Metric {
    /// Its name in configs and reports.
    pub fn name(self) -> &'static str {
        [
            "roc_auc",
            "average_precision",
            "accuracy",
            "rmse",
            "mse",
            "hits@20",
            "hits@50",
            "hits@100",
            "mrr",
        ][self as usize]
    }

    /// Whether it ranks links among negatives that only their data set can give.
    pub fn needs_given_negatives(self) -> bool {
        matches!(self, Self::Hits20 | Self::Hits50 | Self::Hits100 | Self::Mrr)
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

    fn of(labels: &[Attribute], training: &[bool]) -> Self {
        let classes = |label: &Attribute| match &label.values {
            Values::Categories(..) => Some(label.categories_among(training).len()),
            Values::Numbers(_, values) => {
                let count = values.iter().filter(|value| !value.is_nan()).count();
                let most = MAX_NUMBERED_CLASSES.min(count / 2).max(2);
                among(values, training)
                    .all(|value| value.is_nan() || value.fract() == 0.0)
                    .then(|| label.clone().into_categories().categories_among(training).len())
                    .filter(|&classes| classes <= most)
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
    /// An output for each column of labels.
    pub outputs: Vec<Output>,
}

/// One column of labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// The column's name.
    pub name: String,
    /// The classes that training has, as they are written. Of two, the second is the positive one.
    pub classes: Vec<String>,
    /// The scale of a regression, which learns in standard units.
    pub scale: Option<Scale>,
}

impl Targets {
    /// Fits the labels of the examples that are in `training`, as the problem `kind` and with the
    /// `positive` class if those are given.
    pub fn fit(
        graphs: &Graphs,
        training: &[bool],
        kind: Option<Target>,
        positive: Option<&str>,
    ) -> Result<Self, String> {
        let labels = &graphs.labels;
        if labels.is_empty() {
            return Err("there are no labels; name their column with data.label, or predict links with gcn-link.toml".into());
        }
        let kind = kind.unwrap_or_else(|| Target::of(labels, training));
        if labels.len() > 1 && matches!(kind, Target::Binary | Target::MultiClass) {
            return Err(format!(
                "a {} target is one column, but there are {}",
                kind.name(),
                labels.len()
            ));
        }
        let outputs = labels.iter().map(|label| Output::fit(label, training, kind, positive));
        let targets = Self { kind, outputs: outputs.collect::<Result<_, _>>()? };
        positive.map_or(Ok(()), |positive| targets.require_positive(positive)).map(|()| targets)
    }

    /// Fails unless this is the positive class of some output.
    pub fn require_positive(&self, positive: &str) -> Result<(), String> {
        if !self.has_positives() {
            return Err(format!(
                "task.positive is for two classes, but the target is {}",
                self.kind.name()
            ));
        } else if self.outputs.iter().any(|output| position(&output.classes, positive) == Some(1)) {
            return Ok(());
        }
        let Output { name, classes, .. } = &self.outputs[0];
        Err(format!(
            "task.positive is `{positive}`, but `{name}` has `{}` and the positive class `{}`",
            classes[0], classes[1]
        ))
    }

    /// Whether each output tells a positive class from a negative one.
    pub fn has_positives(&self) -> bool {
        matches!(self.kind, Target::Binary | Target::MultiLabel)
    }

    /// Names a class of `graphs` that training lacks, if there is one.
    pub fn unknown_class(&self, graphs: &Graphs) -> Option<String> {
        self.outputs.iter().filter(|output| output.scale.is_none()).find_map(|output| {
            let label = graphs.labels.iter().find(|label| label.name == output.name)?;
            let Values::Categories(labels, _) = label.clone().into_categories().values else {
                return None;
            };
            let find = output.finder();
            let unknown = labels.iter().find(|label| find(label).is_none())?;
            Labels::from_iter(output.classes.iter().map(String::as_str))
                .find("class", &unknown)
                .err()
        })
    }

    /// How many numbers a model gives for an example.
    pub fn width(&self) -> usize {
        if self.kind == Target::MultiClass {
            self.outputs[0].classes.len()
        } else {
            self.outputs.len()
        }
    }

    /// `[examples, outputs]`: numbers in their own unit, or the positions of classes. NaN is missing, and a
    /// class that training lacks comes after all others.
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
    /// The positions of its classes, in the order of their names.
    pub fn sorted_classes(&self) -> Vec<usize> {
        let mut positions = Vec::from_iter(0..self.classes.len());
        positions.sort_by(|&a, &b| by_name(&self.classes[a], &self.classes[b]));
        positions
    }

    fn fit(
        label: &Attribute,
        training: &[bool],
        kind: Target,
        positive: Option<&str>,
    ) -> Result<Self, String> {
        let name = label.name.clone();
        if kind == Target::Regression {
            let Values::Numbers(_, values) = &label.values else {
                return Err(format!(
                    "the label `{name}` is not numbers, as a regression needs; only labels of two classes each can be learned together"
                ));
            };
            return Ok(Self {
                name,
                classes: Vec::new(),
                scale: Some(Scale::of(among(values, training))),
            });
        }
        let label = label.clone().into_categories();
        let mut counted = label.categories_among(training);
        // One of many columns may well have no positive example in training, or none at all.
        if kind == Target::MultiLabel && counted.len() < 2 {
            counted = label.categories_among(&vec![true; training.len()]);
            let values = Vec::from_iter(counted.iter().map(|(class, _)| canonical(class)));
            if values.iter().all(|value| value == "0" || value == "1") {
                let absent =
                    ["0", "1"].into_iter().filter(|flag| !values.iter().any(|value| value == flag));
                counted.extend(absent.map(|flag| (flag.into(), 0)));
            }
        }
        counted.sort_by(|a, b| by_name(&a.0, &b.0));
        let (mut classes, counts): (Vec<_>, Vec<_>) = counted.into_iter().unzip();
        if let ([first, second], true) = (&classes[..], kind != Target::MultiClass) {
            let chosen = positive.and_then(|positive| position(&classes, positive));
            let is_first = match (chosen, truth(first), truth(second)) {
                (Some(chosen), ..) => chosen == 0,
                (None, Some(first), Some(second)) if first != second => first,
                _ => counts[0] < counts[1],
            };
            classes.rotate_left(usize::from(is_first));
        }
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

    /// Gives the position of a class, however a number is spelled.
    fn finder(&self) -> impl Fn(&str) -> Option<usize> {
        let texts = Labels::from_iter(self.classes.iter().map(String::as_str));
        let numbers =
            HashMap::from_iter(self.classes.iter().map(|class| canonical(class)).zip(0..));
        move |label| {
            // Runs of format 1 have rounded their classes to `f32`.
            let rounded = || texts.id(&label.parse::<f32>().ok()?.to_string());
            let id = texts
                .id(label)
                .or_else(|| numbers.get(&canonical(label)).copied())
                .or_else(rounded);
            id.map(|id| id as usize)
        }
    }

    fn values(&self, label: &Attribute) -> Result<Vec<f32>, String> {
        let label =
            if self.scale.is_some() { label.clone() } else { label.clone().into_categories() };
        match label.values {
            Values::Numbers(_, values) => Ok(values),
            Values::Categories(labels, ids) if self.scale.is_none() => {
                let find = self.finder();
                let positions = Vec::from_iter(
                    labels.iter().map(|label| find(&label).unwrap_or(self.classes.len())),
                );
                Ok(ids
                    .iter()
                    .map(|&id| positions.get(id as usize).map_or(f32::NAN, |&at| at as f32))
                    .collect())
            }
            _ => Err(format!("the label `{}` is not numbers", self.name)),
        }
    }
}

fn among(values: &[f32], chosen: &[bool]) -> impl Iterator<Item = f32> + Clone {
    values.iter().zip(chosen).filter(|(_, is_chosen)| **is_chosen).map(|(&value, _)| value)
}
