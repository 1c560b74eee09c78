//! Rows that the input itself marks as false.

use super::{Role, Shape, names};
use crate::Error;
use crate::table::{Table, truth};

/// Yes in these columns makes a row false.
const NEGATIONS: &[&str] =
    &["negated", "isnegated", "negation", "negative", "isnegative", "isfalse"];
/// No in these makes it false.
const AFFIRMATIONS: &[&str] = &["truth", "istrue", "true", "exists", "holds", "ispositive"];
/// No in these makes a row false if rows are what is learned. On other edges it is any class.
const LABELS: &[&str] = &["label", "y", "class"];

/// Gives its role to the column that says which rows are true, if there is one.
pub fn take_truth(table: &mut Table, shape: Shape) -> Result<(), Error> {
    let flags = |table: &Table, names: &[&str]| {
        let is_flags = |&column: &usize| holds_flags(table, column);
        match &table.free()[..] {
            _ if !table.format.infers => None,
            // Benchmarks of triple classification have a fourth column, and no header.
            &[_, _, _, last] if !table.has_header && shape == Shape::Triples => {
                Some(last).filter(is_flags)
            }
            _ => table.free_named(names).filter(is_flags),
        }
    };
    let labels = flags(table, LABELS);
    let marks = flags(table, NEGATIONS).or_else(|| flags(table, AFFIRMATIONS));
    if let (Shape::Events, None, None, Some(column)) = (shape, &table.format.truth, marks, labels)
        && !table.columns[column].dictionary().words().skip(1).all(|word| truth(word) == Some(true))
    {
        return Err(table.fault(format!(
            "`{0}` could say whether an event took place, or something else of it; set data.label = \"{0}\" \
             to leave out the rows that it marks false, or \"none\" to keep all",
            table.name(column)
        )));
    }
    let detected = marks.or(labels.filter(|_| shape != Shape::Messages));
    table.take(Role::Truth, "data.label", table.format.truth.clone(), |_| detected).map(drop)
}

/// Names a column of yes and no that has no role, and so could say which rows are true.
pub fn warn_of_flags(table: &Table) {
    let is_open =
        table.format.infers && table.format.truth.is_none() && table.with(Role::Truth).is_none();
    let varies = |&column: &usize| table.columns[column].dictionary().distinct() > 1;
    for column in table
        .free()
        .into_iter()
        .filter(|&column| is_open && holds_flags(table, column))
        .filter(varies)
    {
        let name = table.name(column);
        table.warn(format!(
            "`{name}` is not used; if it says which rows are true, set data.label = {name:?}"
        ));
    }
}

fn holds_flags(table: &Table, column: usize) -> bool {
    let own = &table.columns[column];
    let is_flag = |word: &str| truth(word).is_some() || table.format.is_missing(word);
    own.holds_plain_values() && !own.is_empty() && own.dictionary().words().all(is_flag)
}

/// Leaves out the rows that are false, and says how many.
pub fn drop_false_rows(table: &mut Table) -> Result<(), Error> {
    let Some(column) = table.with(Role::Truth) else { return Ok(()) };
    let name = table.name(column).to_owned();
    let is_negation = NEGATIONS.contains(&names::bare(&name).as_str());
    let words = table.columns[column].dictionary();
    let is_true = |word: &str| match is_negation {
        true => truth(word)
            .map(|is_negated| !is_negated)
            .or(table.format.is_missing(word).then_some(true)),
        false => truth(word),
    };
    let verdicts = Vec::from_iter(words.words().map(is_true));
    if let Some(row) = words.first_row(|code| verdicts[code].is_none()) {
        let cause = format!(
            "`{}` is neither true nor false, but `{name}` says which rows are true; data.label = \"none\" keeps all",
            words.cell(row)
        );
        return Err(table.error(row, cause));
    }
    let kept = Vec::from_iter(
        (0..table.len()).filter(|&row| verdicts[words.codes[row] as usize] == Some(true)),
    );
    if kept.len() < table.len() {
        let count = table.len() - kept.len();
        table.warn(format!(
            "`{name}` marks {count} of {} rows as false, and those are left out",
            table.len()
        ));
        table.select(kept);
    }
    Ok(())
}
