//! The nodes that one table lists, which may belong to many graphs.

use super::{GRAPH, features, labels, nodes};
use crate::graphs::{Graphs, Level, Options, SplitTable};
use crate::roles::{EdgeTable, Role, overlap};
use crate::table::Table;
use crate::{Error, Labels, Namespace};

/// The nodes, in the order of their graphs.
#[derive(Default)]
pub struct Nodes {
    /// With `are_local`, each is its graph's id, a slash and its own.
    pub ids: Labels,
    are_local: bool,
    /// The graph of each, if there are graphs.
    owners: Vec<u32>,
}

impl Nodes {
    /// Reads the nodes, and fills in `graphs` with their features and with the labels.
    pub fn read(
        table: &mut Table,
        mut listed: Option<&mut Table>,
        edges_name_graphs: bool,
        options: &Options,
        are_targets: bool,
        graphs: &mut Graphs,
    ) -> Result<Self, Error> {
        let id = table.with(Role::Id).unwrap_or_default();
        let owner = table.take(Role::Graph, "data.graph", options.graph.cloned(), |table| {
            table.free_named(GRAPH)
        })?;
        let mut nodes = Self { are_local: owner.is_some() && edges_name_graphs, ..Self::default() };
        if listed.is_some() || options.encoding.is_some_and(|run| run.level == Level::Graph) {
            let lack =
                || table.fault("no column says which graph a node is in; name it with data.graph");
            nodes.owners = owners(table, owner.ok_or_else(lack)?, listed.as_deref_mut(), graphs)?;
            if !nodes.owners.is_sorted() {
                let mut rows = Vec::from_iter(0..table.len());
                rows.sort_by_key(|&row| nodes.owners[row]);
                table.select(rows);
                nodes.owners.sort_unstable();
            }
        }
        match listed {
            Some(listed) => labels::read(listed, options, true, graphs)?,
            None => labels::read(table, options, are_targets, graphs)?,
        }
        if graphs.level == Level::Node && !nodes.are_local {
            let is_plain = graphs.labels.is_empty()
                && options.encoding.is_none_or(|run| run.targets.is_none());
            nodes::take_kind(
                table,
                options.types,
                is_plain || options.split_table == SplitTable::Edges,
            )?;
        } else if options.types.is_some_and(|types| !types.is_none()) {
            return Err(
                table.fault("data.types is for one graph; among many, a node's kind is a feature")
            );
        }
        match owner.filter(|_| nodes.are_local) {
            Some(owner) => {
                let owners = table.ids(owner)?;
                nodes::add(&mut nodes.ids, table, id, |row| owners.get(row).map(Some), "/")?;
            }
            None => nodes.ids = nodes::labels(table, id)?,
        }
        if !are_targets {
            graphs.node_attributes =
                features::read(table, options, options.encoding.map(|run| &run.nodes[..]))?;
        }
        Ok(nodes)
    }

    /// The ends of `edges`, which must all be listed. `owner` is its column of graphs.
    pub fn find_ends(
        &self,
        edges: &mut EdgeTable,
        owner: Option<usize>,
        graphs: &Graphs,
    ) -> Result<Vec<[u32; 2]>, Error> {
        let has_own_ids =
            self.ids.kinds().is_some_and(|kinds| kinds.namespace == Namespace::PerKind);
        match owner.filter(|_| self.are_local) {
            Some(owner) => edges.scope_by(owner),
            None if has_own_ids => edges.name_kinds(&self.ids),
            None if edges.table.format.bipartite == Some(true)
                && overlap(&edges.table, edges.ends) > 0.0 =>
            {
                let cause = "data.bipartite gives each end its own ids, but the table of nodes has one set; name its column of kinds with data.types";
                return Err(edges.table.fault(cause));
            }
            None => {}
        }
        let pairs = edges.pairs(0..edges.table.len(), |_, scope, id| match scope {
            Some(graph) if self.are_local => self.ids.find("node", &format!("{graph}/{id}")),
            kind => self.ids.find("node", &self.ids.qualified(kind, id)),
        })?;
        for (row, edge) in pairs.iter().enumerate() {
            if let [Some(a), Some(b)] = edge.map(|node| self.owners.get(node as usize))
                && a != b
            {
                let [a, b] = [a, b].map(|&graph| graphs.ids.label(graph));
                return Err(edges
                    .table
                    .error(row, format!("the edge joins the graphs `{a}` and `{b}`")));
            }
        }
        Ok(pairs)
    }
}

/// The graph of each row of `nodes`. It fills in the graphs' ids and sizes.
fn owners(
    nodes: &Table,
    column: usize,
    listed: Option<&mut Table>,
    graphs: &mut Graphs,
) -> Result<Vec<u32>, Error> {
    let are_listed = listed.is_some();
    if let Some(table) = listed {
        let id = nodes::take_id(table, &nodes::GRAPHS, None)?;
        graphs.ids = nodes::labels(table, id)?;
    }
    let mut numbering = nodes.ids(column)?.numbering();
    let owner = |row| {
        numbering.get(row, |id| {
            if are_listed { graphs.ids.find("graph", id) } else { Ok(graphs.ids.intern(id)) }
        })
    };
    let owners = (0..nodes.len()).map(owner).collect::<Result<Vec<_>, _>>()?;
    graphs.level = Level::Graph;
    graphs.sizes = vec![0; graphs.ids.count()];
    owners.iter().for_each(|&graph| graphs.sizes[graph as usize] += 1);
    Ok(owners)
}
