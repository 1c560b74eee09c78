//! Works out what the columns of a user's table hold.

use crate::graphs::encoding::{Code, Rule};
use crate::graphs::formats::Options;
use crate::graphs::{Attribute, Values};
use crate::roles::{Role, names};
use crate::table::{self, Column, Table};
use crate::{Error, Labels};
use std::f64::consts::TAU;

const ADVICE: &str =
    "if they are categories, name it in data.categorical, and if that is no value, in data.missing";
/// A date becomes its day, and where it is in the year, the week and the day.
const DATE_WIDTH: usize = 7;

/// Whether a key such as `data.ignore` names a column. It serves all tables, and so a number in it
/// is one of a table that has no edges.
pub fn is_among(table: &Table, column: usize, chosen: &[Column]) -> bool {
    let applies =
        |choice: &&Column| matches!(choice, Column::Name(_)) || table.with(Role::Source).is_none();
    chosen.iter().filter(applies).any(|choice| table.position(choice) == Some(column))
}

/// The features in the columns that have no other use, or those that a run's `codes` name.
pub fn read(
    table: &mut Table,
    options: &Options,
    codes: Option<&[Code]>,
) -> Result<Vec<Attribute>, Error> {
    let mut features = Vec::new();
    for Code { name, rule } in codes.unwrap_or_default() {
        let Some(column) = table.position(&Column::Name(name.clone())) else { continue };
        let feature = match rule {
            // One number may look like a date, as 20240131 does.
            Rule::Numbers(scales) if scales.len() == 1 => {
                vectors(table, column).map_or_else(|| numbers(table, column), Ok)?
            }
            Rule::Numbers(_) => wide(table, column)?.map_or_else(|| numbers(table, column), Ok)?,
            _ => categories(table, column, |cell| is_gap(table, cell)),
        };
        features.push(Attribute { name: name.clone(), ..feature });
        table.columns[column].role.get_or_insert(Role::Feature);
    }
    for column in (0..table.columns.len()).filter(|_| codes.is_none()) {
        let is_split_time = table.format.split_by == Some(table::SplitBy::Time);
        let serves = match table.columns[column].role {
            None | Some(Role::Weight | Role::Relation) => true,
            Some(Role::Kind) => table.with(Role::Source).is_none(),
            Some(Role::Time) => !is_split_time,
            Some(_) => false,
        };
        if !serves || is_among(table, column, options.ignored) {
            continue;
        }
        match feature(table, column, options)? {
            Ok(feature) => {
                features.push(feature);
                table.columns[column].role.get_or_insert(Role::Feature);
            }
            Err(_) if table.columns[column].role.is_some() => {}
            Err(reason) => {
                table.warn(format!(
                    "column {}, `{}`, {reason}, and so is no feature",
                    column + 1,
                    table.name(column)
                ));
                table.assign(
                    column,
                    if table.is_row_number(column) { Role::RowNumber } else { Role::Unused },
                );
            }
        }
    }
    Ok(features)
}

/// The feature in a column, or why it has none.
fn feature(
    table: &Table,
    column: usize,
    options: &Options,
) -> Result<Result<Attribute, String>, Error> {
    let own = &table.columns[column];
    let is_kept =
        is_among(table, column, options.categorical) || is_among(table, column, options.numeric);
    let reason = match &own.values {
        table::Values::Unreadable(cause) => cause,
        _ if own.name.is_empty() => "has no name",
        _ if (0..table.len()).all(|row| table.format.is_missing(&own.cell(row))) => "is empty",
        _ if table.is_row_number(column) && !is_kept => {
            "only numbers the rows (data.numeric would keep it)"
        }
        _ => {
            let dated = if is_kept || !table.format.infers { None } else { wide(table, column)? };
            let feature = match dated
                .or_else(|| vectors(table, column).filter(|_| !own.holds_plain_values()))
            {
                Some(feature) => feature,
                None => detect(table, column, options, |cell| is_gap(table, cell))?,
            };
            match &feature.values {
                Values::Categories(..) if own.hardly_repeats() && !is_kept => {
                    "is text that hardly repeats (data.categorical would keep it)"
                }
                _ => return Ok(Ok(feature)),
            }
        }
    };
    Ok(Err(reason.into()))
}

/// Among categories, `NA` is one more, unless the user says that it means no value.
fn is_gap(table: &Table, cell: &str) -> bool {
    cell.is_empty() || table.format.missing.is_some() && table.format.is_missing(cell)
}

/// Whether a column holds numbers. Most cells decide, so that a slip among them is an error and not
/// a category. Codes such as `007` are text, and so is what its name calls text or the id of something.
pub fn holds_numbers(table: &Table, column: usize, options: &Options) -> bool {
    let own = &table.columns[column];
    let is_named_text = || {
        let name = &own.name;
        own.role != Some(Role::Label) && names::key_stem(name).is_some() && !own.has_fractions()
            || names::words(name).last().is_some_and(|word| word == "text")
    };
    if is_among(table, column, options.numeric) {
        return true;
    } else if is_among(table, column, options.categorical) || table.format.infers && is_named_text()
    {
        return false;
    } else if let table::Values::Numbers(_) = own.values {
        return !own.is_empty();
    }
    let words = own.dictionary();
    let present =
        || words.words().zip(words.counts()).filter(|(word, _)| !table.format.is_missing(word));
    let is_code = |word: &str| {
        word.len() > 1 && word.starts_with('0') && word.bytes().all(|it| it.is_ascii_digit())
    };
    let lead: i64 = present()
        .map(|(word, count)| if table.is_number(word) { count as i64 } else { -(count as i64) })
        .sum();
    lead > 0 && !present().any(|(word, _)| is_code(word))
}

/// A column as numbers, or else as categories.
pub fn detect(
    table: &Table,
    column: usize,
    options: &Options,
    is_absent: impl Fn(&str) -> bool,
) -> Result<Attribute, Error> {
    if holds_numbers(table, column, options) {
        return numbers(table, column);
    }
    let attribute = categories(table, column, is_absent);
    if let Values::Categories(labels, _) = &attribute.values
        && !table.columns[column].hardly_repeats()
        && let Some([first, other]) = labels.lookalikes().next()
    {
        table.warn(format!(
            "in `{}`, `{first}` and `{other}` look alike, but stay apart",
            attribute.name
        ));
    }
    Ok(attribute)
}

fn numbers(table: &Table, column: usize) -> Result<Attribute, Error> {
    let values = table.numbers(column, ADVICE)?.into_iter().map(|value| value as f32);
    Ok(Attribute::numbers(table.name(column), 1, values.collect()))
}

/// The feature of a column of lists. `30,000` is none.
fn vectors(table: &Table, column: usize) -> Option<Attribute> {
    let is_number = |cell: &str| table.is_number(cell) || table.format.is_missing(cell);
    if table.columns[column].looks(is_number) {
        return None;
    }
    let (width, values) = table.vectors(column)?;
    Some(Attribute::numbers(table.name(column), width, values))
}

/// The several features of a column of dates, or of lists of numbers.
fn wide(table: &Table, column: usize) -> Result<Option<Attribute>, Error> {
    let own = &table.columns[column];
    if !own.holds_plain_values() || !table.holds_dates(column) {
        return Ok(vectors(table, column));
    }
    let features = |seconds: f64| -> [f32; DATE_WIDTH] {
        const DAYS_TO_2000: f64 = 10_957.0;
        let days = seconds / 86_400.0;
        let [year, week, day] =
            [365.2425, 7.0, 1.0].map(|period| (TAU * (days / period).rem_euclid(1.0)).sin_cos());
        [days - DAYS_TO_2000, year.0, year.1, week.0, week.1, day.0, day.1]
            .map(|value| value as f32)
    };
    let values = table.times_with_gaps(column)?.into_iter().flat_map(features);
    Ok(Some(Attribute::numbers(&own.name, DATE_WIDTH, values.collect())))
}

pub fn categories(table: &Table, column: usize, is_absent: impl Fn(&str) -> bool) -> Attribute {
    let words = table.columns[column].dictionary();
    let mut labels = Labels::default();
    let id = |word: &str| if is_absent(word) { Attribute::MISSING } else { labels.intern(word) };
    let ids = Vec::from_iter(words.words().map(id));
    Attribute::categories(table.name(column), labels, words.expand(&ids))
}

/// A misspelt name would otherwise leave its column among the features.
pub fn require_known(tables: &[&Table], options: &Options) -> Result<(), String> {
    let keys = [
        ("data.categorical", options.categorical),
        ("data.numeric", options.numeric),
        ("data.ignore", options.ignored),
    ];
    for (key, columns) in keys.into_iter().filter(|_| options.encoding.is_none()) {
        if let Some(column) = columns
            .iter()
            .find(|column| tables.iter().all(|table| table.position(column).is_none()))
        {
            let names = Vec::from_iter(tables.iter().map(|table| table.names().join(", ")));
            return Err(format!("{key} names {column}, but the tables have: {}", names.join("; ")));
        }
    }
    Ok(())
}
