//! A column with its type, and what its values look like.

use super::dictionary::Dictionary;
use super::times::{is_date, spell_time};
use crate::roles::Role;
use std::borrow::Cow;
use std::sync::OnceLock;

/// How many rows show what a column looks like.
const SAMPLE: usize = 1000;

#[derive(Clone, Debug)]
pub enum Values {
    Text(Dictionary),
    /// NaN is missing.
    Numbers(Vec<f64>),
    /// Seconds since 1970. NaN is missing.
    Times(Vec<f64>),
    /// `[rows, width]`. NaN is missing.
    Vectors {
        width: usize,
        values: Vec<f32>,
    },
    /// What no reader can use, with the end of a sentence that says why. It refuses a file only if
    /// a role needs it.
    Unreadable(String),
}

#[derive(Clone, Debug)]
pub struct TypedColumn {
    /// The name in the header, or else `column 1` and so on.
    pub name: String,
    pub values: Values,
    pub role: Option<Role>,
    /// The values as text, if they are none.
    spelled: OnceLock<Dictionary>,
    rows: usize,
}

impl TypedColumn {
    pub fn new(name: impl Into<String>, values: Values, rows: usize) -> Self {
        Self { name: name.into(), values, role: None, spelled: OnceLock::new(), rows }
    }

    pub fn text(name: impl Into<String>, dictionary: Dictionary) -> Self {
        let rows = dictionary.codes.len();
        Self::new(name, Values::Text(dictionary), rows)
    }

    /// A row's value as a spreadsheet would show it.
    pub fn cell(&self, row: usize) -> Cow<'_, str> {
        match &self.values {
            Values::Text(dictionary) => dictionary.cell(row).into(),
            Values::Numbers(values) | Values::Times(values) if values[row].is_nan() => "".into(),
            Values::Numbers(values) => spell_number(values[row]).into(),
            Values::Times(values) => spell_time(values[row]).into(),
            Values::Vectors { .. } | Values::Unreadable(_) => "…".into(),
        }
    }

    /// All values as [`Self::cell`] gives them.
    pub fn dictionary(&self) -> &Dictionary {
        match &self.values {
            Values::Text(dictionary) => dictionary,
            other => self.spelled.get_or_init(|| match other {
                Values::Numbers(values) => Dictionary::of_numbers(values, spell_number),
                Values::Times(values) => Dictionary::of_numbers(values, spell_time),
                _ => (0..self.rows).map(|row| self.cell(row)).collect(),
            }),
        }
    }

    pub fn is_blank(&self, row: usize) -> bool {
        match &self.values {
            Values::Numbers(values) | Values::Times(values) => values[row].is_nan(),
            _ => self.cell(row).is_empty(),
        }
    }

    /// The column of these rows of `parts`, each given as a part and a row of it.
    pub fn gathered(parts: &[&Self], rows: &[(usize, usize)]) -> Self {
        let first = parts[0];
        let numbers = || {
            let number = |&(part, row): &(usize, usize)| match &parts[part].values {
                Values::Numbers(values) | Values::Times(values) => values[row],
                _ => f64::NAN,
            };
            rows.iter().map(number).collect()
        };
        let all = |is_alike: fn(&Values) -> bool| parts.iter().all(|part| is_alike(&part.values));
        let values = if all(|values| matches!(values, Values::Numbers(_))) {
            Values::Numbers(numbers())
        } else if all(|values| matches!(values, Values::Times(_))) {
            Values::Times(numbers())
        } else if parts.iter().all(|part| part.holds_plain_values()) {
            Values::Text(rows.iter().map(|&(part, row)| parts[part].cell(row)).collect())
        } else {
            gathered_vectors(parts, rows).unwrap_or_else(|| match &first.values {
                Values::Unreadable(cause) => Values::Unreadable(cause.clone()),
                _ => Values::Unreadable("has another type in each file".into()),
            })
        };
        Self { role: first.role, ..Self::new(&first.name, values, rows.len()) }
    }

    /// Whether each cell is one value, and no list or record.
    pub fn holds_plain_values(&self) -> bool {
        !matches!(self.values, Values::Vectors { .. } | Values::Unreadable(_))
    }

    /// Some of its cells that are not empty, from all parts of the table.
    pub fn sample(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let rows = (0..self.rows).step_by(self.rows.div_ceil(SAMPLE).max(1));
        rows.map(|row| self.cell(row)).filter(|cell| !cell.is_empty())
    }

    /// Whether its sample has any cell, and all are such.
    pub fn looks(&self, is_such: impl Fn(&str) -> bool) -> bool {
        self.sample().next().is_some() && self.sample().all(|cell| is_such(&cell))
    }

    pub fn is_empty(&self) -> bool {
        (0..self.rows).all(|row| self.is_blank(row))
    }

    pub fn is_numeric(&self) -> bool {
        self.looks(|cell| number(cell).is_some())
    }

    pub fn has_fractions(&self) -> bool {
        self.is_numeric() && !self.looks(|cell| number(cell).is_some_and(|it| it.fract() == 0.0))
    }

    pub fn holds_dates(&self) -> bool {
        self.looks(|cell| number(cell).is_none() && is_date(cell))
    }

    pub fn holds_years(&self) -> bool {
        self.looks(|cell| number(cell).is_some_and(|year| (1800.0..=2100.0).contains(&year)))
    }

    /// Whether it counts its rows from 0 or from 1, of which there are enough to tell.
    pub fn counts_rows(&self) -> bool {
        const ENOUGH: usize = 10;
        let counts_from = |first: usize| {
            (0..self.rows).all(|row| number(&self.cell(row)) == Some((first + row) as f64))
        };
        self.rows >= ENOUGH && (counts_from(0) || counts_from(1))
    }

    /// Whether every row has a value of its own.
    pub fn is_unique(&self) -> bool {
        self.holds_plain_values() && self.dictionary().distinct() == self.rows
    }

    /// Whether it has too many values to be categories.
    pub fn hardly_repeats(&self) -> bool {
        self.dictionary().distinct() > 20.max(self.rows / 2)
    }
}

/// The value of a plain number, with a decimal point or comma.
pub fn number(cell: &str) -> Option<f64> {
    let parsed = cell.parse().ok().or_else(|| cell.replacen(',', ".", 1).parse().ok());
    parsed.filter(|number: &f64| number.is_finite())
}

/// A number that came as an `f32` keeps the digits that it had.
fn spell_number(number: f64) -> String {
    match number.fract() != 0.0 && f64::from(number as f32) == number {
        true => (number as f32).to_string(),
        false => number.to_string(),
    }
}

fn gathered_vectors(parts: &[&TypedColumn], rows: &[(usize, usize)]) -> Option<Values> {
    let mut all = Vec::new();
    let mut common = None;
    for &(part, row) in rows {
        let Values::Vectors { width, values } = &parts[part].values else { return None };
        if common.get_or_insert(*width) != width {
            return None;
        }
        all.extend(&values[row * width..][..*width]);
    }
    Some(Values::Vectors { width: common?, values: all })
}
