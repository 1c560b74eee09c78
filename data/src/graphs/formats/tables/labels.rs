//! The columns to predict, and the split of the table that has them.

use super::features::{self, is_among};
use crate::Error;
use crate::graphs::formats::{Options, SplitTable};
use crate::graphs::{Attribute, Graphs};
use crate::roles::{Role, names, split_times};
use crate::table::{Column, SplitColumns, Table, number};

const LABEL: &[&str] = &["label", "labels", "target", "class", "y"];
/// How programs write that there is no value.
const GAPS: [&str; 10] = ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "#N/A", "\\N"];
/// How people write that, in any letter case.
const UNLABELLED: [&str; 4] = ["unknown", "unlabeled", "unlabelled", "unassigned"];
/// These are a class as often as a gap, in any letter case.
const DOUBTFUL: [&str; 8] = ["unk", "missing", "undefined", "none", "n.a.", "-", "--", "tbd"];

/// The column that its name makes the label. Neo4j's and Gephi's labels are a node's kind and its name.
pub fn detect(table: &Table) -> Option<usize> {
    let is_other = |column: usize| {
        let own = &table.columns[column];
        names::is_neo4j(&own.name, "LABEL")
            || !own.looks(|cell| table.is_number(cell)) && own.is_unique() && table.len() > 10
            || own.is_empty()
    };
    let mut named = LABEL.iter().filter_map(|name| table.free_named(&[name]));
    named.find(|&column| !table.format.infers || !is_other(column))
}

/// Reads the labels and their split into `graphs`. In a table that `is_for_labels`, they are the last
/// column unless a name says otherwise.
pub fn read(
    table: &mut Table,
    options: &Options,
    is_for_labels: bool,
    graphs: &mut Graphs,
) -> Result<(), Error> {
    SplitColumns::set_aside(table);
    let split = match (SplitColumns::find(table), options.split_table) {
        (_, SplitTable::Edges)
        | (Ok(Some(SplitColumns::Masks(_))), SplitTable::LabelsWithoutMasks) => None,
        // New data needs no split.
        (Err(_), _) if options.encoding.is_some() => None,
        (split, _) => split?,
    };
    graphs.declares_valid |= split.is_some_and(SplitColumns::declares_valid);
    graphs.splits = split.map(|columns| columns.read(table)).transpose()?;

    let mut columns = Vec::new();
    match options.encoding {
        Some(run) => {
            let names = run
                .targets
                .iter()
                .flat_map(|targets| &targets.outputs)
                .map(|output| output.name.clone());
            columns.extend(
                names.filter_map(|name| Some((table.position(&Column::Name(name.clone()))?, name))),
            );
        }
        None => {
            let mut chosen = options
                .labels
                .iter()
                .map(|it| table.chosen("data.label", it))
                .collect::<Result<Vec<_>, _>>()?;
            if chosen.is_empty() {
                chosen.extend(detect(table).or(table.free().pop().filter(|_| is_for_labels)));
            }
            columns.extend(chosen.into_iter().map(|column| (column, table.name(column).into())));
        }
    }
    for (column, name) in columns {
        table.assign(column, Role::Label);
        graphs.labels.push(Attribute { name, ..attribute(table, column, options)? });
    }
    if options.split_table != SplitTable::Edges {
        // New data needs no times.
        graphs.times =
            split_times(table).or_else(|error| options.encoding.map(|_| None).ok_or(error))?;
    }
    Ok(())
}

/// The label in a column.
pub fn attribute(table: &Table, column: usize, options: &Options) -> Result<Attribute, Error> {
    table.ids(column)?;
    let format = &table.format;
    let is_numbers = features::holds_numbers(table, column, options);
    let is_literal = is_among(table, column, options.categorical);
    let is_default = format.infers && format.missing.is_none();
    let words = table.columns[column].dictionary();
    let says_gap = |word: &str| {
        word.is_empty()
            || GAPS.contains(&word)
            || UNLABELLED.contains(&word.to_lowercase().as_str())
    };
    // Among `EU` and `AS`, `NA` is North America.
    let is_code = |word: &str| word.len() == 2 && word.bytes().all(|it| it.is_ascii_uppercase());
    let mut classes = words.words().filter(|word| !says_gap(word)).peekable();
    let are_codes = classes.peek().is_some() && classes.all(is_code);
    let is_gap = |cell: &str| match () {
        () if is_literal => cell.is_empty(),
        () if is_default => {
            says_gap(cell) && !(are_codes && is_code(cell)) || is_numbers && format.is_missing(cell)
        }
        () => format.is_missing(cell),
    };
    // What is not learned from needs no answer.
    if is_default && !is_literal && options.split_table != SplitTable::Edges {
        let outputs = options
            .encoding
            .iter()
            .flat_map(|run| &run.targets)
            .flat_map(|targets| &targets.outputs);
        let known = Vec::from_iter(outputs.flat_map(|output| &output.classes));
        refuse_doubtful(table, column, is_numbers, |word| !is_gap(word), &known)?;
        for (word, count) in words.words().zip(words.counts()).skip(1) {
            if is_gap(word) || says_gap(word) {
                let [taken, other] =
                    if is_gap(word) { ["no label", "lacks"] } else { ["a class", "has"] };
                table.warn(format!(
                    "{count} rows have `{word}` for `{}`, which is taken as {taken}; if that is wrong, set a data.missing that {other} it",
                    table.name(column)
                ));
            }
        }
    }
    let label = features::detect(table, column, options, is_gap)?;
    Ok(label.written_as((0..table.len()).map(|row| words.cell(row))))
}

/// Stops at a value that could be a class or a gap, unless it is among a run's `known` classes.
fn refuse_doubtful(
    table: &Table,
    column: usize,
    is_numbers: bool,
    is_class: impl Fn(&str) -> bool,
    known: &[&String],
) -> Result<(), Error> {
    const MOST_CLASSES: usize = 1000;
    let words = table.columns[column].dictionary();
    let classes = || words.words().filter(|word| is_class(word));
    // Beside 1 alone, −1 is the other class. Among many numbers, it is one more.
    let is_counted_from_0 = is_numbers
        && (3..=MOST_CLASSES).contains(&classes().count())
        && classes().all(|word| {
            number(word).is_some_and(|it| {
                it.fract() == 0.0 && (-1.0..words.distinct() as f64).contains(&it)
            })
        });
    let is_doubtful = |word: &str| match is_numbers {
        _ if !is_class(word) || known.iter().any(|class| *class == word) => false,
        true => is_counted_from_0 && number(word) == Some(-1.0),
        // `Na` is sodium, and `NA` is here only among codes.
        false => {
            word == "-1"
                || DOUBTFUL.contains(&word.to_lowercase().as_str())
                || table.format.is_missing(word) && !["Na", "NA"].contains(&word)
        }
    };
    let doubtful = Vec::from_iter(words.words().map(is_doubtful));
    let Some(row) = words.first_row(|code| doubtful[code]) else { return Ok(()) };
    let word = words.cell(row);
    // The key replaces the usual list, so the advice keeps what this table has of it.
    let used = |gap: &&str| {
        table.columns.iter().any(|own| own.dictionary().words().any(|word| word == *gap))
    };
    let gaps =
        Vec::from_iter(GAPS.into_iter().filter(|gap| *gap != word).filter(used).chain([word]));
    let name = table.name(column);
    let others = &gaps[..gaps.len() - 1];
    Err(table.error(row, format!(
        "`{word}` could be a class of `{name}`, or mean that there is none; set data.missing = {gaps:?} if it means none, or else data.missing = {others:?}"
    )))
}
