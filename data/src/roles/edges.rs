//! A table of edges, triples or events, with the role of each column.

use super::ends::{self, ENDS};
use super::kinds::EndKind;
use super::relation::{self, TRIPLES};
use super::{Role, TIMES, names, time, verity};
use crate::table::{Format, Ids, Schema, Source, SplitColumns, Table, truth};
use crate::{Error, Labels};

const EVENTS: Schema =
    Schema { fields: &[ENDS.fields[0], ENDS.fields[1], TIMES], required: 3, is_open: true };
const WEIGHTS: &[&str] = &["weight", "weights", "edgeweight"];

/// What the rows are read for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Edges that only carry messages.
    Messages,
    /// Edges that are themselves learned.
    Links,
    Triples,
    Events,
}

impl Shape {
    pub fn schema(self) -> &'static Schema {
        match self {
            Self::Messages | Self::Links => &ENDS,
            Self::Triples => &TRIPLES,
            Self::Events => &EVENTS,
        }
    }

    /// The role of each field of its schema.
    fn roles(self) -> &'static [Role] {
        match self {
            Self::Messages | Self::Links => &[Role::Source, Role::Target],
            Self::Triples => &[Role::Head, Role::Relation, Role::Tail],
            Self::Events => &[Role::Source, Role::Target, Role::Time],
        }
    }

    fn end_roles(self) -> [Role; 2] {
        if self == Self::Triples { [Role::Head, Role::Tail] } else { [Role::Source, Role::Target] }
    }
}

pub struct EdgeTable {
    pub table: Table,
    pub ends: [usize; 2],
    pub(super) kinds: [EndKind; 2],
    /// From this row on, the rows are earlier ones backwards.
    first_reverse: usize,
}

impl EdgeTable {
    pub fn read(source: &Source, shape: Shape, format: &Format) -> Result<Self, Error> {
        Self::new(source.read(shape.schema(), format)?, shape)
    }

    /// Assigns the roles, and leaves out the rows that are false.
    pub fn new(mut table: Table, shape: Shape) -> Result<Self, Error> {
        let schema = shape.schema();
        let is_by_place = shape == Shape::Events && schema.named(&table).is_none();
        match schema.chosen(&table)? {
            Some(columns) => assign(&mut table, columns, shape.roles()),
            None if table.format.infers => {
                let named = ends::named(&table, schema)?;
                named.map_or_else(|| ends::refuse_matrix(&table), |_| Ok(()))?;
                assign(&mut table, named.into_iter().flatten(), &shape.end_roles());
            }
            None if is_by_place => {
                for (names, role) in ENDS.fields.iter().zip(shape.end_roles()) {
                    table.take(role, "", None, |table| table.free_named(names))?;
                }
            }
            None => {
                let columns = schema.columns(&table)?;
                assign(&mut table, columns.into_iter().flatten(), shape.roles());
            }
        }
        take_side_columns(&mut table, shape)?;
        let mut edges = Self {
            table,
            ends: [0, 1],
            kinds: [EndKind::Unknown, EndKind::Unknown],
            first_reverse: usize::MAX,
        };
        edges.take_fields(shape)?;
        verity::drop_false_rows(&mut edges.table)?;
        match shape {
            Shape::Messages | Shape::Links => edges.settle_direction(),
            Shape::Triples => verity::warn_of_flags(&edges.table),
            Shape::Events => {}
        }
        Ok(edges)
    }

    /// The same for another file of the data of `first`. With no header, its columns are alike.
    pub fn following(first: &Self, source: &Source, shape: Shape) -> Result<Self, Error> {
        let mut table = source.read(shape.schema(), &first.table.format)?;
        if !table.has_header && table.format.infers && table.format.columns.is_none() {
            let place = |&role: &Role| {
                first.table.with(role).filter(|&column| column < table.columns.len())
            };
            let places = shape.roles().iter().map(|role| {
                Some(crate::table::Column::Number((place(role)? + 1).try_into().ok()?))
            });
            table.format.columns =
                places.collect::<Option<_>>().filter(|_| !first.table.has_header);
        }
        let mut edges = Self::new(table, shape)?;
        if let [EndKind::Named(_), _] = first.kinds {
            edges.kinds = first.kinds.clone();
        }
        Ok(edges)
    }

    /// Finds the fields that no name has given.
    fn take_fields(&mut self, shape: Shape) -> Result<(), Error> {
        let roles = shape.end_roles();
        let named = roles.map(|role| self.table.with(role));
        if let ([Some(first), Some(second)], true) = (named, self.table.format.infers) {
            self.ends = [first, second];
            self.take_kind_columns();
        }
        let table = &mut self.table;
        let schema = shape.schema();
        if named == [None; 2] {
            drop_row_numbers(table, shape)?;
        }
        if shape == Shape::Events && table.with(Role::Time).is_none() && table.len() > 0 {
            let column = time::by_values(table)?;
            assign(table, column, &[Role::Time]);
        }
        if shape == Shape::Triples && table.with(Role::Relation).is_none() {
            let columns = triple_columns(table)?;
            assign(table, columns, shape.roles());
        }
        let lacking = Vec::from_iter(roles.into_iter().filter(|&role| table.with(role).is_none()));
        let free = if lacking.len() == 2 {
            ends::by_place(table).map(Vec::from)
        } else {
            Some(table.free())
        };
        assign(table, free.unwrap_or_default(), &lacking);
        match roles.map(|role| table.with(role)) {
            [Some(first), Some(second)]
                if table.len() == 0
                    || shape.roles().iter().all(|&role| table.with(role).is_some()) =>
            {
                self.ends = [first, second];
            }
            _ => return Err(lack(table, schema)),
        }
        if matches!(shape, Shape::Messages | Shape::Links) && table.format.infers {
            let unnamed = || {
                relation::unnamed(table)
                    .into_iter()
                    .filter(|&column| column > self.ends[0] && column < self.ends[1])
            };
            let column = relation::named(table).into_iter().next().or_else(|| unnamed().next());
            assign(table, column, &[Role::Relation]);
        }
        Ok(())
    }

    /// Gives a graph with both directed and undirected edges the reverse of each undirected one.
    fn settle_direction(&mut self) {
        let table = &mut self.table;
        let Some(column) = table.with(Role::Direction) else { return };
        let is_directed =
            |row: usize| direction(&table.cell(row, column)).or(table.stated.is_directed);
        let undirected =
            Vec::from_iter((0..table.len()).filter(|&row| is_directed(row) == Some(false)));
        table.stated.is_directed = Some(undirected.len() < table.len());
        if (1..table.len()).contains(&undirected.len()) {
            self.first_reverse = table.len();
            table.select((0..table.len()).chain(undirected));
        }
    }

    /// Takes the first row for a header if it names none of the `nodes`, or is the only row of text.
    pub fn settle_header(table: &mut Table, nodes: Option<&Labels>) {
        if table.has_header || table.format.header.is_some() || table.len() == 0 {
            return;
        }
        let Ok(columns) = ENDS.columns(table) else { return };
        let ends =
            Vec::from_iter(columns.into_iter().flatten().map(|column| &table.columns[column]));
        let first = Vec::from_iter(ends.iter().map(|column| column.cell(0).into_owned()));
        let is_number = |cell: &str| cell.parse::<f64>().is_ok();
        let mut others =
            (1..table.len()).flat_map(|row| ends.iter().map(move |column| column.cell(row)));
        if first.iter().any(|cell| is_number(cell)) {
            return;
        }
        let is_header = match nodes {
            Some(nodes) => !first.iter().any(|cell| nodes.knows(cell)),
            None => table.len() > 1 && others.clone().all(|cell| is_number(&cell)),
        };
        if is_header {
            drop(others);
            table.promote_header();
        } else if nodes.is_none() && !others.any(|cell| first.iter().any(|own| *own == cell)) {
            table.warn(format!(
                "`{}` occur only in the first row; if that is a header, set data.header = true",
                first.join("` and `")
            ));
        }
    }

    /// Makes the cell of `column` the kind of both ends, as a graph's id is of the nodes within it.
    pub fn scope_by(&mut self, column: usize) {
        self.kinds = [EndKind::Column(column), EndKind::Column(column)];
    }

    /// The ends of these rows. `node` gives the number of an id at an end, which has a kind if the table says.
    pub fn pairs(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
        mut node: impl FnMut(usize, Option<&str>, &str) -> Result<u32, String>,
    ) -> Result<Vec<[u32; 2]>, Error> {
        let table = &self.table;
        let mut ends = [table.ids(self.ends[0])?.numbering(), table.ids(self.ends[1])?.numbering()];
        let oriented = |row: usize, [source, target]: [u32; 2]| {
            if row < self.first_reverse { [source, target] } else { [target, source] }
        };
        if let [EndKind::Column(first), EndKind::Column(second)] = self.kinds {
            let kinds = [first, second].map(|column| Ids::of(table, column));
            let mut number = |row: usize, end: usize| {
                node(end, Some(kinds[end].get(row)?), ends[end].ids.get(row)?)
                    .map_err(|cause| table.error(row, cause))
            };
            return rows.map(|row| Ok(oriented(row, [number(row, 0)?, number(row, 1)?]))).collect();
        }
        for row in rows.clone() {
            for (end, numbering) in ends.iter_mut().enumerate() {
                numbering.learn(row, |id| node(end, self.kinds[end].name(), id))?;
            }
        }
        Ok(rows
            .map(|row| oriented(row, ends.each_ref().map(|numbering| numbering.known(row))))
            .collect())
    }

    /// The ends of all rows, as `nodes` number them. A new id adds one.
    pub fn intern(&self, nodes: &mut Labels) -> Result<Vec<[u32; 2]>, Error> {
        let pairs = self.pairs(0..self.table.len(), |_, kind, id| nodes.intern_of(kind, id))?;
        for (kind, count) in
            self.kinds.iter().zip(self.table.stated.node_counts.unwrap_or_default())
        {
            let add = |id: usize| nodes.intern_of(kind.name(), &id.to_string()).map(drop);
            (1..=count).try_for_each(add).map_err(|cause| self.table.fault(cause))?;
        }
        Ok(pairs)
    }

    /// The weight of each row, if a column is named or set as that.
    pub fn weights(&self) -> Result<Option<Vec<f32>>, Error> {
        const ADVICE: &str = "if it is no weight, set data.weight = \"none\"";
        let table = &self.table;
        let Some(column) = table.with(Role::Weight) else { return Ok(None) };
        let weights = table.numbers(column, ADVICE)?;
        match weights.iter().position(|weight| weight.is_nan() || *weight < 0.0) {
            Some(row) if weights[row].is_nan() => {
                Err(table
                    .error(row, format!("this edge has no `{}`; {ADVICE}", table.name(column))))
            }
            Some(row) => Err(table.error(
                row,
                format!("`{}` is no weight of at least 0; {ADVICE}", table.cell(row, column)),
            )),
            None => Ok(Some(weights.into_iter().map(|weight| weight as f32).collect())),
        }
    }
}

fn assign(table: &mut Table, columns: impl IntoIterator<Item = usize>, roles: &[Role]) {
    columns.into_iter().zip(roles).for_each(|(column, &role)| table.assign(column, role));
}

/// Says that some field has no column.
fn lack(table: &Table, schema: &Schema) -> Error {
    let names = table.names().join(", ");
    let fields = schema.names();
    table.fault(format!("expected the columns {fields}, found: {names}; data.columns names them"))
}

/// What Gephi's `Type` or GraphML's `directed` says of an edge.
fn direction(cell: &str) -> Option<bool> {
    match cell.to_lowercase().as_str() {
        "directed" => Some(true),
        "undirected" | "mutual" => Some(false),
        _ => None,
    }
    .or_else(|| truth(cell))
}

/// Finds the columns that say something about an edge, and are no part of it.
fn take_side_columns(table: &mut Table, shape: Shape) -> Result<(), Error> {
    SplitColumns::set_aside(table);
    let infers = table.format.infers;
    for column in if infers && table.has_header { table.free() } else { Vec::new() } {
        let own = &table.columns[column];
        let says_direction = match names::bare(&own.name).as_str() {
            "type" | "direction" => {
                own.looks(|cell| direction(cell).is_some() && truth(cell).is_none())
            }
            "directed" => {
                !own.is_empty()
                    && own.dictionary().words().skip(1).all(|cell| truth(cell).is_some())
            }
            _ => false,
        };
        let role = match () {
            () if says_direction => Role::Direction,
            () if names::is_neo4j(&own.name, "IGNORE") => Role::Unused,
            () if ["edgeid", "linkid"].contains(&names::bare(&own.name).as_str())
                && own.is_unique()
                && table.columns.len() > shape.schema().len() =>
            {
                Role::Id
            }
            () if names::is_index(&own.name)
                && table.is_row_number(column)
                && table.columns.len() > shape.schema().len() =>
            {
                Role::RowNumber
            }
            () => continue,
        };
        table.assign(column, role);
    }
    if infers || shape == Shape::Events {
        time::take_time(table)?;
    }
    let weight = |table: &Table| {
        table.free_named(WEIGHTS).filter(|&column| {
            infers && shape != Shape::Triples && !table.columns[column].is_empty()
        })
    };
    table.take(Role::Weight, "data.weight", table.format.weight.clone(), weight)?;
    verity::take_truth(table, shape)
}

/// Sets aside a first column that counts the rows, if the others are enough.
fn drop_row_numbers(table: &mut Table, shape: Shape) -> Result<(), Error> {
    let mut free = table.free();
    free.retain(|&column| {
        shape == Shape::Triples
            || ends::can_be_id(table, column) && !time::is_calendar(table, column)
    });
    let needed = match shape {
        Shape::Triples => 3,
        Shape::Events if free.len() == table.free().len() && table.with(Role::Time).is_none() => 3,
        _ => 2,
    };
    let Some(&first) =
        free.first().filter(|&&first| free.len() > needed && table.is_row_number(first))
    else {
        return Ok(());
    };
    // A list of each node's parent, with a count beside it, starts just so.
    let is_clear =
        table.has_header || shape == Shape::Triples || !table.columns[free[1]].is_numeric();
    if !is_clear {
        let time = if shape == Shape::Events {
            format!(", {}", table.columns.len())
        } else {
            String::new()
        };
        return Err(table.fault(format!(
            "column 1 could be a row number or the sources; set data.columns = [2, 3{time}] if it is a row number, or else [1, 2{time}]"
        )));
    }
    table.assign(first, Role::RowNumber);
    Ok(())
}

/// The columns of head, relation and tail.
fn triple_columns(table: &Table) -> Result<[usize; 3], Error> {
    let named = relation::named(table);
    if let (Some(head), Some(tail)) = (table.with(Role::Head), table.with(Role::Tail)) {
        let is_named = !named.is_empty();
        let candidates = if is_named { named } else { relation::unnamed(table) };
        let by_schema = TRIPLES
            .named(table)
            .and_then(|fields| fields[1])
            .filter(|column| table.free().contains(column));
        return match (&candidates[..], by_schema) {
            (&[relation], _) if is_named => relation::checked(table, [head, relation, tail], true),
            (&[relation], None) | (&[] | &[_], Some(relation)) => Ok([head, relation, tail]),
            ([], None) => Err(relation::lack(table)),
            (several, _) => Err(relation::ambiguity(table, [head, tail], several)),
        };
    }
    let mut free = table.free();
    if free.len() > 3 {
        free.retain(|&column| {
            let own = &table.columns[column];
            // With no header, a label that holds the separator would move the others.
            let may_go = table.has_header || column >= 3;
            !own.is_empty()
                && !(may_go
                    && (!ends::can_be_id(table, column) || table.has_header && own.holds_years()))
        });
    }
    match (&free[..], &named[..]) {
        (&[a, b, c], &[relation]) if free.contains(&relation) => {
            let ends = Vec::from_iter([a, b, c].into_iter().filter(|&column| column != relation));
            Ok([ends[0], relation, ends[1]])
        }
        // OpenKE's files have the relation last.
        (&[head, tail, relation], _) if table.stem.ends_with("2id") && !table.has_header => {
            relation::checked(table, [head, relation, tail], false)
        }
        (&[head, relation, tail], _) => relation::checked(table, [head, relation, tail], false),
        ([_, _, _, _, ..], _) if table.len() > 0 => {
            Err(table.error(0, TRIPLES.too_wide(3, table.columns.len())))
        }
        _ => Err(lack(table, &TRIPLES)),
    }
}
