//! The kinds of a knowledge graph's entities, and those that each relation joins.

use super::{Graph, Missing, Query, Triples};
use crate::graphs::formats::tables::nodes::{first_kind, take_kind};
use crate::roles::{Role, names};
use crate::table::{Format, Schema, Source};
use crate::{Error, Kinds, Labels, Metagraph, Namespace};
use std::collections::BTreeSet;

const KINDS: Schema = Schema {
    fields: &[&["id", "entity", "node"], &["type", "kind", "category", "class"]],
    required: 1,
    is_open: true,
};
/// The kind of an entity that the table lacks.
const UNKNOWN: &str = "(unknown)";

impl Graph {
    /// Gives the entities the kinds in a table, and tells whether it has any. One that the user has
    /// named must, and with no header has them in its second column.
    pub(super) fn read_kinds(
        &mut self,
        source: &Source,
        format: &Format,
        is_named: bool,
    ) -> Result<bool, Error> {
        let format =
            Format { infers: format.infers, sheet: format.sheet.clone(), ..Format::default() };
        let has_header = source
            .header(&format)
            .is_some_and(|names| names.iter().any(|name| names::is_neo4j(name, "ID")));
        let mut table =
            match source.read(&KINDS, &Format { header: has_header.then_some(true), ..format }) {
                Err(_) if !is_named => return Ok(false),
                table => table?,
            };
        let named = KINDS.named(&table).unwrap_or(vec![None; 2]);
        let of_neo4j = table.names().iter().position(|name| names::is_neo4j(name, "ID"));
        let id = of_neo4j.or(named[0]).unwrap_or(0);
        let is_pairs = table.columns.len() > 1
            && (is_named || ["types", "kinds"].iter().any(|it| source.stem.ends_with(it)));
        table.columns.get_mut(id).into_iter().for_each(|column| column.role = Some(Role::Id));
        let detected = take_kind(&mut table, None, true)?;
        let Some(kind) = detected.or(named[1].or(Some(usize::from(id == 0))).filter(|_| is_pairs))
        else {
            return if is_named {
                Err(table.fault("expected rows of an entity and its kind"))
            } else {
                Ok(false)
            };
        };
        table.assign(kind, Role::Kind);
        if self.entities.kinds().is_some() {
            return if is_named {
                Err(table.fault("the triples give their entities kinds already"))
            } else {
                Ok(false)
            };
        }
        let [ids, cells] = [table.ids(id)?, table.ids(kind)?];
        let mut names = Labels::default();
        let mut of = vec![None; self.entities.count()];
        for row in 0..table.len() {
            let Some(entity) = self.entities.id(ids.get(row)?) else { continue };
            let own = names.intern(first_kind(cells.get(row)?));
            if let Some(earlier) =
                of[entity as usize].replace(own).filter(|&earlier| earlier != own)
            {
                return Err(table.error(
                    row,
                    format!(
                        "`{}` is already of the kind `{}`",
                        ids.cell(row),
                        names.label(earlier)
                    ),
                ));
            } else if names.count() > Kinds::LIMIT {
                return Err(table.error(
                    row,
                    format!("there are more kinds than the limit of {}", Kinds::LIMIT),
                ));
            }
        }
        if names.count() == 0 {
            return if is_named {
                Err(table.fault("no row names an entity of the triples"))
            } else {
                Ok(false)
            };
        } else if let Some(first) = of.iter().position(Option::is_none) {
            let count = of.iter().filter(|kind| kind.is_none()).count();
            table.warn(format!(
                "{count} entities have no row, such as `{}`; their kind is {UNKNOWN}",
                self.entities.label(first as u32)
            ));
        }
        let of = of.into_iter().map(|kind| kind.unwrap_or_else(|| names.intern(UNKNOWN))).collect();
        self.entities.set_kinds(Kinds {
            names: names.iter().map(Into::into).collect(),
            of,
            namespace: Namespace::Shared,
        });
        self.columns.add(&table);
        Ok(true)
    }

    /// The kinds that each relation joins, if the entities have kinds.
    pub fn metagraphs(&self) -> Option<Metagraphs> {
        let kinds = self.entities.kinds()?;
        let mut all = vec![Metagraph::default(); self.relations.count()];
        for [head, relation, tail] in self.splits.iter().flat_map(Triples::iter) {
            all[relation as usize].add(kinds, [head, tail]);
        }
        Some(Metagraphs(all))
    }
}

/// The kinds that each relation joins.
#[derive(Clone, Debug)]
pub struct Metagraphs(Vec<Metagraph>);

impl Metagraphs {
    /// The kinds that a relation has at the end that is `missing`.
    pub fn at(&self, relation: u32, missing: Missing) -> BTreeSet<u32> {
        self.0[relation as usize].at(usize::from(missing == Missing::Tail))
    }

    /// The kinds that can answer `query`.
    pub fn answers(&self, query: &Query) -> BTreeSet<u32> {
        self.at(query.relation, query.missing)
    }
}
