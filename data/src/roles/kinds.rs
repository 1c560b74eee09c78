//! Whether the two ends of an edge are different kinds of node.

use super::ends::{overlap, quoted};
use super::{EdgeTable, Role, names};
use crate::table::{Ids, Table};
use crate::{Error, Kinds, Labels, Namespace};
use foldhash::{HashMap, HashSet};

/// What says of which kind the node at one end is.
#[derive(Clone, Debug, PartialEq)]
pub enum EndKind {
    Unknown,
    Named(String),
    /// A column that gives it for each row.
    Column(usize),
}

impl EndKind {
    /// The one kind that all rows have.
    pub fn name(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }
}

impl EdgeTable {
    /// What the ids at each end are of, as far as the header tells.
    pub fn end_names(&self) -> [String; 2] {
        let name = |column: usize| {
            let name = self.table.name(column);
            match names::neo4j(name) {
                Some(neo4j) => neo4j.space.map(Into::into).unwrap_or_default(),
                None if self.table.has_header => names::kind_of(name),
                None => String::new(),
            }
        };
        match self.ends.map(name) {
            [first, second] if first == second || first.is_empty() || second.is_empty() => {
                ["source".into(), "target".into()]
            }
            names => names,
        }
    }

    /// Gives their role to columns such as `source_type` and `target_type`.
    pub(super) fn take_kind_columns(&mut self) {
        let column = |end: usize| {
            let stem = crate::table::plain(&names::kind_of(self.table.name(end)));
            let names = ["type", "kind"].map(|word| format!("{stem}{word}"));
            self.table.free_named(&names.each_ref().map(String::as_str))
        };
        if let ([Some(first), Some(second)], None | Some(true)) =
            (self.ends.map(column), self.table.format.bipartite)
        {
            [first, second].into_iter().for_each(|column| self.table.assign(column, Role::Kind));
            self.kinds = [first, second].map(EndKind::Column);
        }
    }

    /// Takes for each end the kind among those of `nodes` that its column is named for, if there is one.
    pub fn name_kinds(&mut self, nodes: &Labels) {
        let noun = |name: &str| names::singular(&crate::table::plain(name));
        let names = self.end_names();
        for (kind, name) in
            self.kinds.iter_mut().zip(names).filter(|(kind, _)| **kind == EndKind::Unknown)
        {
            let known = nodes
                .kinds()
                .into_iter()
                .flat_map(|kinds| &kinds.names)
                .find(|own| noun(own) == noun(&name));
            *kind = known.cloned().map_or(EndKind::Unknown, EndKind::Named);
        }
    }

    /// Settles the kind of each end by the user, the header and the values, and tells how their ids
    /// relate if there are kinds.
    pub fn settle_kinds(&mut self) -> Result<Option<Namespace>, Error> {
        if let [EndKind::Column(first), EndKind::Column(second)] = self.kinds {
            let is_shared = ids_keep_their_kinds(&self.table, self.ends, [first, second]);
            return Ok(Some(if is_shared { Namespace::Shared } else { Namespace::PerKind }));
        }
        let table = &self.table;
        let is_bipartite = match table.format.bipartite.or(table.stated.is_bipartite) {
            Some(is_bipartite) => is_bipartite,
            None => table.format.infers && table.has_header && self.names_two_kinds()?,
        };
        if is_bipartite {
            self.kinds = self.end_names().map(EndKind::Named);
        }
        Ok(is_bipartite.then_some(Namespace::PerKind))
    }

    fn names_two_kinds(&self) -> Result<bool, Error> {
        let table = &self.table;
        let spaces = self.ends.map(|end| names::neo4j(table.name(end)).map(|name| name.space));
        if let [Some(first), Some(second)] = spaces {
            return Ok(first.is_some() && second.is_some() && first != second);
        }
        let [first, second] = self.end_names().map(|name| names::nouns(&name));
        let has =
            |nouns: &[String], is_such: fn(&str) -> bool| nouns.iter().any(|noun| is_such(noun));
        if first.is_empty() || second.is_empty() || first.iter().any(|noun| second.contains(noun)) {
            return Ok(false);
        } else if has(&first, names::is_user) && has(&second, names::is_item)
            || has(&first, names::is_item) && has(&second, names::is_user)
        {
            return Ok(true);
        }
        // A word at both ends is one thing, but two tables may each count their own from 1.
        let are_numbers = self.ends.iter().all(|&end| table.columns[end].is_numeric());
        if !are_numbers || overlap(table, self.ends) == 0.0 || look_like_one_kind(table, self.ends)
        {
            return Ok(false);
        }
        Err(table.fault(format!(
            "{} have numbers in common, which could be the same nodes or those of two kinds; set \
             data.bipartite = true for two kinds, or false for one",
            quoted(table, &self.ends)
        )))
    }
}

/// Whether equal ids at the two ends are one node. Between two kinds, chance alone would make some
/// rows join equal ids, and few rows the reverse of another.
pub fn look_like_one_kind(table: &Table, ends: [usize; 2]) -> bool {
    /// What chance would give so often, it hardly ever fails to give.
    const SURE: f64 = 7.0;
    let [sources, targets] = ends.map(|end| Ids::of(table, end));
    let rows = table.len() as f64;
    let pairs =
        HashSet::from_iter((0..table.len()).map(|row| [sources.cell(row), targets.cell(row)]));
    let mut degrees = HashMap::<&str, [f64; 2]>::default();
    for pair in &pairs {
        (0..2).for_each(|end| degrees.entry(pair[end]).or_default()[end] += 1.0);
    }
    let by_chance = degrees.values().map(|[out, into]| out * into).sum::<f64>() / rows;
    let loops = pairs.iter().filter(|[a, b]| a == b).count();
    let reversed = pairs.iter().filter(|&&[a, b]| a != b && pairs.contains(&[b, a])).count();
    loops == 0 && by_chance >= SURE || reversed as f64 > SURE + 2.0 * by_chance * by_chance
}

fn ids_keep_their_kinds(table: &Table, ends: [usize; 2], kinds: [usize; 2]) -> bool {
    let mut seen = HashMap::default();
    (0..2).all(|end| {
        let [ids, kinds] = [ends[end], kinds[end]].map(|column| Ids::of(table, column));
        (0..table.len())
            .all(|row| *seen.entry(ids.cell(row)).or_insert(kinds.cell(row)) == kinds.cell(row))
    })
}

/// Gives `nodes` the two kinds `names`, if none is at both ends of `edges` and that is no chance.
pub fn mark_bipartite(nodes: &mut Labels, edges: &[[u32; 2]], names: [String; 2]) {
    const ISOLATED: u32 = 2;
    /// Among nodes of one kind, each that comes again would be at its own end only half the time.
    const SURE: usize = 12;
    let mut kinds = vec![ISOLATED; nodes.count()];
    let mut repeats = 0;
    for (end, &node) in edges.iter().flat_map(|edge| (0..).zip(edge)) {
        match std::mem::replace(&mut kinds[node as usize], end) {
            ISOLATED => {}
            earlier if earlier == end => repeats += 1,
            _ => return,
        }
    }
    if repeats >= SURE && nodes.kinds().is_none() {
        let names =
            names.into_iter().chain(kinds.contains(&ISOLATED).then(|| Kinds::UNLINKED.into()));
        nodes.set_kinds(Kinds { names: names.collect(), of: kinds, namespace: Namespace::Shared });
    }
}
