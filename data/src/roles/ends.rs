//! Which two columns are the ends of an edge.

use super::is_calendar;
use super::names::{self, MARKS, PAIRS};
use crate::Error;
use crate::table::{Ids, Schema, Table, number};
use foldhash::HashSet;

pub const ENDS: Schema = Schema::open(&[
    &["source", "src", "from", "head", "sender", "start", "id1", "node1"],
    &["target", "dst", "dest", "destination", "to", "tail", "receiver", "end", "id2", "node2"],
]);

/// Two columns whose names make a pair.
struct Pair {
    columns: [usize; 2],
    /// How sure the names are, from 0.
    rank: usize,
    /// How well the word beside them suits an id, from 0.
    suffix: usize,
    names: [&'static str; 2],
}

/// The ends that the header names, and whose values can be ids.
pub fn named(table: &Table, schema: &Schema) -> Result<Option<[usize; 2]>, Error> {
    if !table.has_header {
        return Ok(None);
    }
    let of_neo4j = |field| table.names().iter().position(|name| names::is_neo4j(name, field));
    if let (Some(start), Some(end)) = (of_neo4j("START_ID"), of_neo4j("END_ID")) {
        return Ok(Some([start, end]));
    }
    let mut pairs = pairs(table);
    let had_pairs = !pairs.is_empty();
    pairs.retain(|pair| !is_span(table, pair.columns));
    let is_sound = |pair: &Pair| pair.columns.iter().all(|&column| can_be_id(table, column));
    if pairs.iter().any(is_sound) {
        pairs.retain(is_sound);
    }
    pairs.sort_by_key(|pair| (pair.rank, pair.suffix));
    let Some(best) = pairs.first() else {
        let fields = schema.named(table).filter(|_| !had_pairs);
        let by_schema = fields.and_then(|fields| Some([fields[0]?, fields[end_field(schema)]?]));
        return Ok(by_schema.or_else(|| of_kinds(table, schema)));
    };
    let is_rival = |pair: &&Pair| {
        pair.rank == best.rank && pair.names != best.names && pair.columns != best.columns
    };
    match pairs.iter().find(is_rival) {
        _ if best.rank + 1 == PAIRS.len() => Ok(of_kinds(table, schema).or(Some(best.columns))),
        Some(rival) => {
            let [best, rival] = [best, rival].map(|pair| quoted(table, &pair.columns));
            let advice = format!("name the columns ({}) with data.columns", schema.names());
            Err(table.fault(format!("the ends could be {best}, or {rival}; {advice}")))
        }
        None => Ok(Some(best.columns)),
    }
}

/// The field of the second end: the last of a triple, and else the second.
pub fn end_field(schema: &Schema) -> usize {
    if schema.is_open { 1 } else { 2 }
}

pub fn quoted(table: &Table, columns: &[usize]) -> String {
    Vec::from_iter(columns.iter().map(|&column| format!("`{}`", table.name(column)))).join(" and ")
}

fn pairs(table: &Table) -> Vec<Pair> {
    const SUFFIXES: [&str; 6] = ["", "id", "name", "label", "entity", "node"];
    let bare = Vec::from_iter(table.names().into_iter().map(names::bare));
    let ranked = PAIRS
        .iter()
        .enumerate()
        .flat_map(|(rank, pairs)| pairs.iter().map(move |pair| (rank, pair)));
    let mut found = Vec::new();
    for (rank, &[first, second]) in ranked.chain(MARKS.iter().map(|marks| (PAIRS.len() - 1, marks)))
    {
        for (column, name) in bare.iter().enumerate() {
            let Some(rest) = names::beside(name, first) else { continue };
            let is_of_ids = names::is_kind(rest.trim_end_matches("id"))
                || names::key_stem(table.name(column)).is_some()
                || column == 0 && rest.len() > 2 && MARKS.contains(&[first, second]);
            let suffix = SUFFIXES
                .iter()
                .position(|suffix| *suffix == rest)
                .or(is_of_ids.then_some(SUFFIXES.len()));
            let suffix = suffix.filter(|&suffix| suffix > 0 || !MARKS.contains(&[first, second]));
            let other = suffix.and_then(|_| {
                bare.iter().position(|name| names::beside(name, second) == Some(rest))
            });
            if let (Some(suffix), Some(other)) = (suffix, other.filter(|&other| other != column)) {
                found.push(Pair { columns: [column, other], rank, suffix, names: [first, second] });
            }
        }
    }
    found
}

/// Whether two columns such as `start` and `end` say when something was so.
fn is_span(table: &Table, columns: [usize; 2]) -> bool {
    let [first, last] = columns.map(|column| &table.columns[column]);
    let is_ordered = |row| match (number(&first.cell(row)), number(&last.cell(row))) {
        (Some(first), Some(last)) => first <= last,
        _ => true,
    };
    let others = (0..table.columns.len()).filter(|column| !columns.contains(column));
    others.filter(|&column| can_be_id(table, column)).count() >= 2
        && (first.holds_dates() || first.holds_years() && (0..table.len()).all(is_ordered))
}

/// The columns of a user and an item, or else the only two that hold ids by their names.
fn of_kinds(table: &Table, schema: &Schema) -> Option<[usize; 2]> {
    let columns =
        Vec::from_iter((0..table.columns.len()).filter(|&column| can_be_id(table, column)));
    let find = |is_such: fn(&str) -> bool| {
        let named =
            columns.iter().copied().filter(|&column| is_such(&names::kind_of(table.name(column))));
        named.min_by_key(|&column| names::key_stem(table.name(column)).is_none())
    };
    if let (Some(user), Some(item)) = (find(names::is_user), find(names::is_item)) {
        // A relation reads from left to right, but a plain edge leads from the user.
        return Some(if schema.is_open { [user, item] } else { [user.min(item), user.max(item)] });
    }
    let mut keys = columns.clone();
    keys.retain(|&column| names::key_stem(table.name(column)).is_some());
    if keys.len() > 2
        || keys.first().is_some_and(|&first| table.is_row_number(first) && columns.len() > 2)
    {
        keys.retain(|&column| !table.columns[column].is_unique());
    }
    keys.try_into().ok()
}

pub fn can_be_id(table: &Table, column: usize) -> bool {
    let own = &table.columns[column];
    table.len() == 0
        || own.holds_plain_values() && !own.is_empty() && !own.has_fractions() && !own.holds_dates()
}

/// The share of the ids in either column that both have.
pub fn overlap(table: &Table, columns: [usize; 2]) -> f64 {
    let [first, second] =
        columns.map(|column| HashSet::from_iter(Ids::of(table, column).distinct()));
    let shared = first.intersection(&second).count();
    shared as f64 / (first.len() + second.len() - shared).max(1) as f64
}

/// The first two free columns, but for those that the values show to be something else.
pub fn by_place(table: &Table) -> Option<[usize; 2]> {
    let free = table.free();
    let mut likely = free.clone();
    likely.retain(|&column| !table.format.infers || can_be_id(table, column));
    if let (&[a, b, c, ..], true) = (&likely[..], table.format.infers) {
        let is_other = |&odd: &usize| {
            let own = &table.columns[odd];
            let rest = Vec::from_iter([a, b, c].into_iter().filter(|&column| column != odd));
            let is_named_year = names::words(&own.name).contains(&"year".into());
            let is_of_edge = own.holds_years() || own.is_unique() || is_calendar(table, odd);
            (is_of_edge || !own.is_numeric() && !own.hardly_repeats())
                && rest.iter().all(|&other| overlap(table, [odd, other]) == 0.0)
                && (is_named_year || overlap(table, [rest[0], rest[1]]) > 0.0)
        };
        let odd = [a, b].into_iter().find(is_other);
        likely.retain(|&column| Some(column) != odd);
    }
    likely.first_chunk().or(free.first_chunk()).copied()
}

/// Refuses a square of numbers, perhaps with the nodes' names before it, whose first two columns
/// would pass for ends.
pub fn refuse_matrix(table: &Table) -> Result<(), Error> {
    const LEAST: usize = 8;
    let rows = table.len();
    let is_square = rows >= LEAST && (rows..=rows + 1).contains(&table.columns.len());
    let holds_numbers =
        |column: usize| (1..table.len()).all(|row| table.is_number(&table.cell(row, column)));
    match is_square && (1..table.columns.len()).all(holds_numbers) {
        true => Err(table.fault(
            "this looks like an adjacency matrix; save a row for each edge, or a Matrix Market file. If it is none, data.columns names the ends",
        )),
        false => Ok(()),
    }
}
