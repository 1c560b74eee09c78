//! One thing that is known of each node, edge or graph.

use super::Matrix;
use crate::Labels;

/// A column of a table, or an array.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// By which new data is matched to a run.
    pub name: String,
    /// A row for each node, edge or graph.
    pub values: Values,
}

/// The values of an [`Attribute`].
#[derive(Clone, Debug)]
pub enum Values {
    /// Rows of so many numbers. NaN is missing.
    Numbers(usize, Vec<f32>),
    /// The id of a label for each row, or [`Attribute::MISSING`].
    Categories(Labels, Vec<u32>),
    /// A few of many columns for each row, such as the words of a text.
    Bag(Matrix),
}

impl Attribute {
    /// No category.
    pub const MISSING: u32 = u32::MAX;
    /// The names of what stands in for attributes where there are none.
    pub(super) const IDENTITY: &str = "(id)";
    pub(super) const DEGREE: &str = "(degree)";

    pub(super) fn numbers(name: &str, width: usize, values: Vec<f32>) -> Self {
        Self { name: name.into(), values: Values::Numbers(width, values) }
    }

    pub(super) fn categories(name: &str, labels: Labels, ids: Vec<u32>) -> Self {
        Self { name: name.into(), values: Values::Categories(labels, ids) }
    }

    /// Categories from their texts.
    pub(super) fn texts<T: AsRef<str>>(
        name: &str,
        texts: impl IntoIterator<Item = Option<T>>,
    ) -> Self {
        let mut labels = Labels::default();
        let id = |text: Option<T>| text.map_or(Self::MISSING, |text| labels.intern(text.as_ref()));
        let ids = texts.into_iter().map(id).collect();
        Self::categories(name, labels, ids)
    }

    pub(super) fn bag(name: &str, rows: Matrix) -> Self {
        Self { name: name.into(), values: Values::Bag(rows) }
    }

    /// An attribute for each of its columns of numbers, named from 1 if there are several.
    pub(super) fn columns(self) -> Vec<Self> {
        let Values::Numbers(width @ 2.., values) = &self.values else { return vec![self] };
        let column = |index: usize| {
            let values = values.iter().skip(index).step_by(*width).copied().collect();
            Self::numbers(&format!("{}{}", self.name, index + 1), 1, values)
        };
        (0..*width).map(column).collect()
    }

    /// The same, with each of its numbers as a category.
    pub(super) fn into_categories(self) -> Self {
        let Values::Numbers(1, values) = &self.values else { return self };
        // Adding 0 turns −0 into 0.
        let text = |value: &f32| (!value.is_nan()).then(|| (value + 0.0).to_string());
        Self::texts(&self.name, values.iter().map(text))
    }
}
