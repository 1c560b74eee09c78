//! One thing that is known of each node, edge or graph.

use super::Matrix;
use super::classes::canonical;
use crate::Labels;
use foldhash::HashMap;
use indexmap::IndexMap;
use std::ops::Range;

/// A column of a table, or an array.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// The attribute's name, by which new data is matched to a run.
    pub name: String,
    /// A row for each node, edge or graph.
    pub values: Values,
    /// The values as categories, spelled as in the file, if these are numbers that may be classes.
    pub(super) written: Option<Values>,
    /// The nodes or edges that have it, if those are only of one kind.
    pub(super) rows: Option<Range<usize>>,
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
    /// Stands for an example that has no category.
    pub const MISSING: u32 = u32::MAX;
    /// The names of what stands in for attributes where there are none.
    pub(super) const IDENTITY: &str = "(id)";
    pub(super) const DEGREE: &str = "(degree)";
    /// The name of the kind of a node or an edge, where no column gives that.
    pub(super) const TYPE: &str = "(type)";

    /// The names of a node's edges that leave and reach it, and of its neighbours where edges have no direction.
    pub(super) const SENT: &str = "(sent)";
    pub(super) const RECEIVED: &str = "(received)";
    pub(super) const NEIGHBOURS: &str = "(neighbours)";
    /// The name of the type of an edge, where each direction has its own.
    pub(super) const RELATION: &str = "(relation)";

    /// Whether the attribute `name` comes from the edges, and not from the files' own columns.
    pub(super) fn is_degree(name: &str) -> bool {
        [Self::SENT, Self::RECEIVED, Self::NEIGHBOURS].contains(&name)
    }

    /// Whether it has a value for one of all nodes or edges.
    pub(super) fn has_value(&self, row: usize) -> bool {
        self.own_row(row).is_some_and(|row| match &self.values {
            Values::Numbers(width, values) => {
                values[row * width..][..*width].iter().any(|it| !it.is_nan())
            }
            Values::Categories(_, ids) => ids[row] != Self::MISSING,
            Values::Bag(_) => true,
        })
    }

    fn new(name: &str, values: Values) -> Self {
        Self { name: name.into(), values, written: None, rows: None }
    }

    /// The same, as what only these of all nodes or edges have.
    pub(super) fn of_rows(self, rows: Range<usize>) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// Its own row for one of all nodes or edges, if that has it.
    pub(super) fn own_row(&self, row: usize) -> Option<usize> {
        self.rows.as_ref().map_or(Some(row), |rows| rows.contains(&row).then(|| row - rows.start))
    }

    /// A label for all of `count` examples, which is missing where they are of another kind.
    pub(super) fn padded(&self, count: usize) -> Self {
        self.picked(&Vec::from_iter((0..count).map(|row| self.own_row(row))))
    }

    /// A label with these of its rows, and missing where there is none.
    pub(super) fn picked(&self, rows: &[Option<usize>]) -> Self {
        let pick = |values: &Values| match values {
            Values::Numbers(_, values) => Values::Numbers(
                1,
                rows.iter().map(|row| row.map_or(f32::NAN, |row| values[row])).collect(),
            ),
            Values::Categories(labels, ids) => Values::Categories(
                labels.clone(),
                rows.iter().map(|row| row.map_or(Self::MISSING, |row| ids[row])).collect(),
            ),
            Values::Bag(_) => unreachable!("no label is a bag"),
        };
        Self {
            written: self.written.as_ref().map(pick),
            ..Self::new(&self.name, pick(&self.values))
        }
    }

    pub(super) fn numbers(name: &str, width: usize, values: Vec<f32>) -> Self {
        Self::new(name, Values::Numbers(width, values))
    }

    pub(super) fn categories(name: &str, labels: Labels, ids: Vec<u32>) -> Self {
        Self::new(name, Values::Categories(labels, ids))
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
        Self::new(name, Values::Bag(rows))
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

    /// Remembers the text of each row's number. A number with several spellings keeps its first.
    pub(super) fn written_as(mut self, texts: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let Values::Numbers(1, values) = &self.values else { return self };
        let mut labels = Labels::default();
        let mut ids = HashMap::default();
        let id = |(text, value): (_, &f32)| match value.is_nan() {
            true => Self::MISSING,
            false => {
                let text: &str = AsRef::as_ref(&text);
                *ids.entry(canonical(text)).or_insert_with(|| labels.intern(text))
            }
        };
        let rows = texts.zip(values).map(id).collect();
        self.written = Some(Values::Categories(labels, rows));
        self
    }

    /// The categories of the `chosen` rows, in the order that they first occur there, with their counts.
    pub(super) fn categories_among(&self, chosen: &[bool]) -> Vec<(String, usize)> {
        let Values::Categories(labels, ids) = &self.values else { return Vec::new() };
        let mut counts = IndexMap::<u32, usize, foldhash::fast::RandomState>::default();
        for (&id, _) in
            ids.iter().zip(chosen).filter(|&(&id, &is_chosen)| is_chosen && id != Self::MISSING)
        {
            *counts.entry(id).or_default() += 1;
        }
        counts.into_iter().map(|(id, count)| (labels.label(id).into(), count)).collect()
    }

    /// The attribute with each of its numbers as a category.
    pub(super) fn into_categories(self) -> Self {
        if let Some(values) = self.written {
            return Self::new(&self.name, values);
        }
        let Values::Numbers(1, values) = &self.values else { return self };
        // Adding 0 turns −0 into 0.
        let text = |value: &f32| (!value.is_nan()).then(|| (value + 0.0).to_string());
        Self::texts(&self.name, values.iter().map(text))
    }
}
