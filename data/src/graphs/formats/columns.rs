//! Works out what the columns of a user's table hold.

use super::Options;
use crate::Error;
use crate::graphs::encoding::{Code, Rule};
use crate::graphs::{Attribute, Values};
use crate::table::{Column, Sheet, is_missing};

/// A table, with the order that its rows take in the data set.
pub struct Columns<'a> {
    pub sheet: &'a Sheet,
    pub rows: Vec<usize>,
    pub options: &'a Options<'a>,
}

impl Columns<'_> {
    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |&row| self.sheet.cell(row, column))
    }

    /// A key such as `data.ignore` serves all tables, and so a number in it is the first table's.
    fn is_among(&self, column: usize, chosen: &[Column]) -> bool {
        let applies =
            |choice: &&Column| matches!(choice, Column::Name(_)) || self.sheet.keys.len() == 1;
        chosen.iter().filter(applies).any(|choice| self.sheet.position(choice) == Ok(column))
    }

    /// The features in all columns but `taken`, or those that a run's `codes` name.
    pub fn features(
        &self,
        taken: &[usize],
        codes: Option<&[Code]>,
    ) -> Result<Vec<Attribute>, Error> {
        let mut features = Vec::new();
        let names = &self.sheet.names;
        if let Some(codes) = codes {
            for Code { name, rule } in codes {
                let Ok(column) = self.sheet.position(&Column::Name(name.clone())) else { continue };
                let mut feature = match rule {
                    Rule::Numbers(_) => self.numbers(column)?,
                    _ => self.categories(column, str::is_empty),
                };
                feature.name = name.clone();
                features.push(feature);
            }
            return Ok(features);
        }
        let is_free = |column: &usize| {
            !taken.contains(column) && !self.is_among(*column, self.options.ignored)
        };
        for column in (0..names.len()).filter(is_free) {
            let feature = self.detect(column, str::is_empty)?;
            let reason = match &feature.values {
                _ if names[column].is_empty() => "has no name",
                _ if self.cells(column).all(is_missing) => "is empty",
                Values::Categories(labels, _)
                    if labels.count() > 20.max(self.rows.len() / 2)
                        && !self.is_among(column, self.options.categorical) =>
                {
                    "is text that hardly repeats (data.categorical would keep it)"
                }
                _ => {
                    features.push(feature);
                    continue;
                }
            };
            let path = self.sheet.path.display();
            tracing::warn!(
                "{path}: column {}, `{}`, {reason}, and so is no feature",
                column + 1,
                names[column]
            );
        }
        Ok(features)
    }

    pub fn label(&self, column: usize) -> Result<Attribute, Error> {
        let is_text = self.is_among(column, self.options.categorical);
        Ok(self
            .detect(column, if is_text { str::is_empty } else { is_missing })?
            .written_as(self.cells(column)))
    }

    /// Numbers if most cells are, so that a slip among them is an error and not a category. Codes
    /// such as `007` are text.
    fn detect(&self, column: usize, is_absent: fn(&str) -> bool) -> Result<Attribute, Error> {
        let present = || self.cells(column).filter(|cell| !is_missing(cell));
        let is_code = |cell: &str| {
            cell.len() > 1
                && cell.starts_with('0')
                && cell.bytes().all(|byte| byte.is_ascii_digit())
        };
        let numbers = present().filter(|cell| self.sheet.number::<f32>(cell).is_some()).count();
        if 2 * numbers > present().count()
            && !present().any(is_code)
            && !self.is_among(column, self.options.categorical)
        {
            return self.numbers(column);
        }
        let attribute = self.categories(column, is_absent);
        if let Values::Categories(labels, _) = &attribute.values
            && let Some([first, other]) =
                labels.lookalikes().next().filter(|_| labels.count() <= 20.max(self.rows.len() / 2))
        {
            tracing::warn!(
                "{}: in `{}`, `{first}` and `{other}` look alike, but stay apart",
                self.sheet.path.display(),
                attribute.name
            );
        }
        Ok(attribute)
    }

    fn numbers(&self, column: usize) -> Result<Attribute, Error> {
        let name = &self.sheet.names[column];
        let advice = "if they are categories, name it in data.categorical";
        let number = |(cell, &row)| match self.sheet.number::<f32>(cell) {
            _ if is_missing(cell) => Ok(f32::NAN),
            Some(number) if number.is_finite() => Ok(number),
            _ => Err(self.sheet.error(
                row,
                format!("`{cell}` is not a finite number, but `{name}` holds numbers; {advice}"),
            )),
        };
        Ok(Attribute::numbers(
            name,
            1,
            self.cells(column).zip(&self.rows).map(number).collect::<Result<_, _>>()?,
        ))
    }

    fn categories(&self, column: usize, is_absent: fn(&str) -> bool) -> Attribute {
        let texts = self.cells(column).map(|cell| (!is_absent(cell)).then_some(cell));
        Attribute::texts(&self.sheet.names[column], texts)
    }
}
