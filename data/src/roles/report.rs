//! Tells the user what each column and each node was taken for.

use super::Role;
use crate::Labels;
use crate::table::Table;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use std::fmt;

/// How many names a line shows.
const SHOWN: usize = 12;

/// The role of each column in the tables that were read.
#[derive(Clone, Debug, Default)]
pub struct Roles(Vec<TableRoles>);

#[derive(Clone, Debug)]
struct TableRoles {
    stem: String,
    columns: Vec<(String, Role)>,
}

impl Roles {
    pub(crate) fn add(&mut self, table: &Table) {
        let columns = (1..).zip(&table.columns).map(|(number, column)| {
            let name = if column.name.is_empty() {
                format!("column {number}")
            } else {
                column.name.clone()
            };
            (name, column.role.unwrap_or(Role::Unused))
        });
        self.0.push(TableRoles { stem: table.stem.clone(), columns: columns.collect() });
    }

    /// Whether the data came from no table of the user's.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A name that several tables have comes after its table's, as config keys take it.
impl Serialize for Roles {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let all = || {
            self.0.iter().flat_map(|table| table.columns.iter().map(move |column| (table, column)))
        };
        let mut counts = BTreeMap::<_, usize>::new();
        all().for_each(|(_, (name, _))| *counts.entry(name).or_default() += 1);
        serializer.collect_map(all().map(|(table, (name, role))| match counts[name] {
            1 => (name.clone(), role.to_string()),
            _ => (format!("{}.{name}", table.stem), role.to_string()),
        }))
    }
}

/// What every inspection has beside its own counts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Overview {
    columns: Roles,
    node_types: BTreeMap<String, usize>,
    edge_types: BTreeMap<String, usize>,
}

impl Overview {
    /// Counts `nodes` by their kinds. Where they have none, each is a `noun`.
    pub(crate) fn new(
        columns: &Roles,
        nodes: &Labels,
        noun: &str,
        edge_types: impl IntoIterator<Item = (String, usize)>,
    ) -> Self {
        let node_types = match nodes.kinds() {
            Some(kinds) => kinds.counts().collect(),
            None => [(noun.into(), nodes.count())].into(),
        };
        Self { columns: columns.clone(), node_types, edge_types: edge_types.into_iter().collect() }
    }
}

fn listed(names: Vec<String>) -> String {
    match names.len().checked_sub(SHOWN) {
        Some(more @ 1..) => format!("{} and {more} more", names[..SHOWN].join(", ")),
        _ => names.join(", "),
    }
}

/// Lines that follow the counts.
impl fmt::Display for Overview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for TableRoles { stem, columns } in &self.columns.0 {
            let mut groups = IndexMap::<_, Vec<_>>::new();
            columns.iter().for_each(|(name, role)| {
                groups.entry(role.to_string()).or_default().push(name.clone())
            });
            let groups =
                groups.into_iter().map(|(role, names)| format!("{} ({role})", listed(names)));
            write!(f, "\ncolumns of {stem}: {}", Vec::from_iter(groups).join("; "))?;
        }
        let counted = |counts: &BTreeMap<String, usize>| {
            listed(counts.iter().map(|(name, count)| format!("{name} ({count})")).collect())
        };
        if self.node_types.len() > 1 {
            write!(f, "\nnode types: {}", counted(&self.node_types))?;
            write!(f, "\nedge types: {}", counted(&self.edge_types))?;
        }
        Ok(())
    }
}
