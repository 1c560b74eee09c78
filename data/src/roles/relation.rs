//! Which column is a triple's relation.

use super::ends::{can_be_id, overlap, quoted};
use super::names;
use crate::Error;
use crate::table::{Schema, Table, truth};
use foldhash::HashSet;

const SURE: &[&str] = &["relation", "predicate", "relationship", "rel", "pred", "property"];
const LIKELY: &[&str] = &["edge", "type", "metaedge", "interaction", "label", "r", "p"];

pub const TRIPLES: Schema = Schema {
    fields: &[
        &[
            "head", "subject", "source", "from", "src", "subj", "start", "entity1", "node1", "e1",
            "h", "s",
        ],
        &[
            "relation",
            "predicate",
            "relationship",
            "rel",
            "pred",
            "property",
            "edge",
            "type",
            "label",
            "r",
            "p",
        ],
        &[
            "tail",
            "object",
            "target",
            "to",
            "dst",
            "destination",
            "obj",
            "end",
            "entity2",
            "node2",
            "e2",
            "t",
            "o",
        ],
    ],
    required: 3,
    is_open: false,
};

/// The free columns that could each be the relation by their names, and by their values.
pub fn named(table: &Table) -> Vec<usize> {
    let called = |words: &[&str]| {
        let is_called = |name: &str| {
            let name = names::bare(name);
            let has =
                |ending: &&str| name.strip_suffix(ending).is_some_and(|word| words.contains(&word));
            ["", "id", "name", "label", "type"].iter().any(has)
        };
        let mut columns = table.free();
        columns
            .retain(|&column| is_called(table.name(column)) && !table.columns[column].is_empty());
        columns
    };
    let of_neo4j =
        table.free().into_iter().find(|&column| names::is_neo4j(table.name(column), "TYPE"));
    let mut columns = of_neo4j.map_or_else(|| called(SURE), |column| vec![column]);
    if columns.is_empty() {
        columns = called(LIKELY);
        let is_own_key = |column: usize| {
            names::bare(table.name(column)) == "edgeid" && table.columns[column].is_unique()
        };
        columns.retain(|&column| can_be_relation(table, column) && !is_own_key(column));
    }
    narrowed(table, columns)
}

/// The free columns of a few words, which could each be the relation whatever their names.
pub fn unnamed(table: &Table) -> Vec<usize> {
    let mut columns = table.free();
    columns.retain(|&column| can_be_relation(table, column));
    let mut words = columns.clone();
    words.retain(|&column| !table.columns[column].is_numeric());
    narrowed(table, if words.is_empty() { columns } else { words })
}

pub fn can_be_relation(table: &Table, column: usize) -> bool {
    let own = &table.columns[column];
    let is_flag = own.looks(|cell| truth(cell).is_some()) && names::bare(&own.name) == "label";
    can_be_id(table, column) && !own.hardly_repeats() && !is_flag
}

/// Those of `columns` that the values cannot choose among.
fn narrowed(table: &Table, mut columns: Vec<usize>) -> Vec<usize> {
    let own = |column: usize| &table.columns[column];
    // KGX has the relation in `predicate`, and the source's own word for it in `relation`.
    let is_biolink = |column: usize| own(column).looks(|cell| cell.starts_with("biolink:"));
    let is_filled = |column: usize| own(column).dictionary().first_row(|code| code == 0).is_none();
    let varies = |column: usize| own(column).dictionary().distinct() > 1;
    let is_relation = |column: usize| can_be_relation(table, column);
    let preferences: [&dyn Fn(usize) -> bool; 4] = [&is_relation, &is_biolink, &is_filled, &varies];
    for is_preferred in preferences {
        if columns.len() > 1 && columns.iter().any(|&column| is_preferred(column)) {
            columns.retain(|&column| is_preferred(column));
        }
    }
    // A code beside its name gives the same graph.
    let is_alike = |&other: &usize| {
        let [first, other] = [columns[0], other].map(|column| own(column).dictionary());
        let pairs = HashSet::from_iter(first.codes.iter().zip(&other.codes));
        pairs.len() == first.distinct() && pairs.len() == other.distinct()
    };
    if columns.len() > 1 && columns[1..].iter().all(is_alike) {
        columns.sort_by_key(|&column| names::bare(table.name(column)).len());
        columns.truncate(1);
    }
    columns
}

/// The advice to name these columns as head, relation and tail.
pub fn setting(table: &Table, columns: [usize; 3]) -> String {
    let spelled = |column: usize| match table.name(column) {
        name if table.has_header && !name.is_empty() => format!("{name:?}"),
        _ => (column + 1).to_string(),
    };
    format!("data.columns = [{}]", columns.map(spelled).join(", "))
}

pub fn lack(table: &Table) -> Error {
    table.fault(format!(
        "no column holds relations, among: {}; data.columns names one, and gcn-link.toml needs none",
        table.names().join(", ")
    ))
}

/// Says that the first two `candidates` could each be the relation between `ends`.
pub fn ambiguity(table: &Table, [head, tail]: [usize; 2], candidates: &[usize]) -> Error {
    let [first, second] = [0, 1].map(|at| setting(table, [head, candidates[at], tail]));
    let both = quoted(table, &candidates[..2]);
    table.fault(format!("both {both} could be the relation; set {first}, or {second}"))
}

/// Checks that the second of head, relation and tail is the relation: two ends share their ids,
/// and a relation has few values. Another order is returned if the values show it, and the
/// columns are not `named`.
pub fn checked(
    table: &Table,
    [head, relation, tail]: [usize; 3],
    named: bool,
) -> Result<[usize; 3], Error> {
    const ENOUGH: usize = 20;
    let given = [head, relation, tail];
    let count = |column: usize| table.columns[column].dictionary().distinct();
    let others = [[head, tail, relation], [relation, head, tail]];
    // Numbers are shared by chance, and so must be shared more widely to count.
    let is_numbered = table.columns[relation].is_numeric();
    if table.len() < ENOUGH || others.iter().all(|other| 4 * count(relation) <= count(other[1])) {
        return Ok(given);
    }
    let shared = |[head, _, tail]: [usize; 3]| overlap(table, [head, tail]);
    let own = shared(given);
    for other in others {
        let has_fewer = 2 * count(other[1]) <= count(relation);
        let shares_more = shared(other) >= (2.0 * own).max(if is_numbered { 0.5 } else { 0.1 });
        let has_far_fewer = own == 0.0 && count(relation) > ENOUGH.max(4 * count(other[1]));
        if shares_more && !named && table.columns[other[1]].hardly_repeats() {
            return Err(lack(table));
        } else if shares_more && (has_fewer || !is_numbered) && !named {
            return Ok(other);
        } else if shares_more && (has_fewer || !named) || has_far_fewer && !named {
            return Err(table.fault(format!(
                "`{}` has {} values and `{}` has {}, so either could be the relation; set {}, or {}",
                table.name(relation),
                count(relation),
                table.name(other[1]),
                count(other[1]),
                setting(table, given),
                setting(table, other),
            )));
        }
    }
    Ok(given)
}
