//! OGB's layout of one graph with kinds of node and labels, which is that of ogbn-mag.

use super::{scheme, table};
use crate::graphs::formats::{Options, numbers};
use crate::graphs::{Attribute, Graphs};
use crate::table::{self, Format, Separator};
use crate::triples::ogbl;
use crate::{Error, Labels, Location, Namespace};
use std::ops::Range;
use std::path::PathBuf;

pub fn find(data: &Location, _: &Format) -> Option<Vec<PathBuf>> {
    let has_labels = table(&data.path.join("raw"), "nodetype-has-label").exists();
    has_labels.then(|| ["raw", "split"].map(|name| data.path.join(name)).into())
}

pub fn read(_: &Location, folders: &[PathBuf], _: &Options) -> Result<Graphs, Error> {
    let raw = &folders[0];
    let kinds = ogbl::read_types(raw)?;
    let mut graphs =
        Graphs { ids: Labels::with_kinds(Some(Namespace::PerKind)), ..Graphs::default() };
    let range = |name: &str| {
        let kind = kinds.iter().find(|(own, _)| own == name);
        kind.map(|(_, nodes)| nodes.clone()).ok_or_else(|| format!("the type `{name}` is unknown"))
    };
    let global = |nodes: &Range<usize>, id: u32| match (id as usize) < nodes.len() {
        true => Ok(nodes.start as u32 + id),
        false => Err(format!("there is no node {id}, only the {} from 0", nodes.len())),
    };

    let mut relations = Vec::new();
    table::rows(&table(raw, "triplet-type-list"), Separator::Comma, |cells| {
        let [source, _, target] = cells else {
            return Err("expected a head's type, a relation and a tail's type".into());
        };
        relations.push((cells.join("___"), [range(source)?, range(target)?]));
        Ok(())
    })?;
    let (names, types) = graphs.edge_types.insert(Default::default());
    for (name, ends) in &relations {
        let edge = |_, [source, target]: [u32; 2]| {
            Ok([global(&ends[0], source)?, global(&ends[1], target)?])
        };
        graphs
            .edges
            .extend(numbers::integers(&table(&raw.join("relations").join(name), "edge"), edge)?);
        types.resize(graphs.edges.len(), names.intern(&name.replace("___", "-")));
    }

    let count = kinds.last().map_or(0, |(_, nodes)| nodes.end);
    let scheme = scheme(&folders[1])?;
    for (name, nodes) in &kinds {
        let floats = |part: &str| {
            let path = table(&raw.join(part).join(name), part);
            path.exists().then(|| numbers::floats(&path, nodes.len())).transpose()
        };
        if let Some((width, values)) = floats("node-feat")? {
            graphs.node_attributes.push(
                Attribute::numbers(&format!("{name}.features"), width, values)
                    .of_rows(nodes.clone()),
            );
        }
        if let Some((width, values)) = floats("node-label")? {
            if !graphs.labels.is_empty() {
                return Err(Error::in_file(raw, "only one type of node may have labels"));
            }
            let labels = numbers::labels(width, values).into_iter();
            graphs.labels =
                labels.map(|label| label.of_rows(nodes.clone()).padded(count)).collect();
            if let Some(folder) = scheme.as_ref().map(|scheme| scheme.join(name)) {
                let [train, valid, test] = ["train", "valid", "test"].map(|split| {
                    numbers::integers(&table(&folder, split), |_, [id]| global(nodes, id))
                });
                graphs.splits = Some([train?, valid?, test?]);
            }
        }
        let add = |id: usize| graphs.ids.intern_of(Some(name), &id.to_string()).map(drop);
        (0..nodes.len()).try_for_each(add).map_err(|cause| Error::in_file(raw, cause))?;
    }
    graphs.sizes = vec![count];
    graphs.add_types_as_features();
    Ok(graphs)
}
