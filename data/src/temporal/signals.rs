//! A number for each node and period, as tables or as PyTorch Geometric Temporal's JSON.

use super::history::Weighted;
use super::{Series, Starts, periods};
use crate::roles::{ENDS, EdgeTable, Role, Shape, TIMES, names};
use crate::table::{self, Column, Format, Schema, Source, SplitColumns};
use crate::{Error, Labels, Location, Roles, folder};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Signals on a graph.
pub struct Signals {
    /// The ids of the nodes.
    pub ids: Labels,
    /// The name of each period, in order.
    pub times: Vec<String>,
    /// The time of each period, as a number.
    pub(super) instants: Vec<f64>,
    /// The user's own split.
    pub starts: Option<Starts>,
    /// `[periods, nodes]`. NaN is missing.
    pub values: Vec<f32>,
    /// The edges of each period, or of all.
    pub(super) graphs: Vec<Vec<Weighted>>,
    /// Whether the format lists each direction of an edge for itself.
    pub(super) is_directed: bool,
    /// The roles of the columns that they were read from.
    pub columns: Roles,
}

#[derive(Deserialize)]
struct Json {
    #[serde(alias = "FX", alias = "X", alias = "block")]
    y: Option<Vec<Vec<Option<f32>>>>,
    edges: Option<Vec<[u32; 2]>>,
    weights: Option<Vec<f32>>,
    edge_mapping: Option<Mapping>,
    node_ids: Option<BTreeMap<String, usize>>,
    /// Periods may stand under their numbers.
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Mapping {
    edge_index: BTreeMap<String, Vec<[u32; 2]>>,
    edge_weight: BTreeMap<String, Vec<f32>>,
}

#[derive(Deserialize)]
struct Period {
    y: Vec<Option<f32>>,
    edges: Option<Vec<[u32; 2]>>,
    weights: Option<Vec<f32>>,
}

const ADVICE: &str = "if its column is no node, name it in data.ignore";

fn is_weight(weight: f32) -> bool {
    weight.is_finite() && weight >= 0.0
}

impl Json {
    fn signals(mut self) -> Result<Signals, String> {
        let numbered = (0..).map_while(|period: usize| self.others.remove(&period.to_string()));
        let mut periods: Vec<Period> = numbered
            .map(serde_json::from_value)
            .collect::<Result<_, _>>()
            .map_err(|error| error.to_string())?;
        periods.extend(self.y.into_iter().flatten().map(|y| Period {
            y,
            edges: None,
            weights: None,
        }));
        let nodes = periods.first().map_or(0, |period| period.y.len());
        if nodes == 0 {
            return Err(
                "expected a signal as a list for each period, under `y`, `FX`, `X` or `block`"
                    .into(),
            );
        }
        let weighted = |edges: Vec<[u32; 2]>, weights: Option<Vec<f32>>| {
            let weights = weights.unwrap_or_else(|| vec![1.0; edges.len()]);
            match edges.iter().find(|edge| edge.iter().any(|&node| node as usize >= nodes)) {
                Some(edge) => Err(format!("the edge {edge:?} is past the signal's {nodes} nodes")),
                None if weights.len() == edges.len() && weights.iter().copied().all(is_weight) => {
                    Ok(edges.into_iter().zip(weights).collect())
                }
                None => Err("each edge needs one weight of at least 0".to_string()),
            }
        };
        let mut graphs =
            Vec::from_iter(self.edges.map(|edges| weighted(edges, self.weights)).transpose()?);
        let is_fixed = !graphs.is_empty();
        let mut values = Vec::new();
        let times = Vec::from_iter((0..periods.len()).map(|period| period.to_string()));
        for (name, Period { y, edges, weights }) in times.iter().zip(periods) {
            if y.len() != nodes || y.iter().flatten().any(|value| !value.is_finite()) {
                return Err(format!(
                    "period {name} needs a finite number or null for each of {nodes} nodes"
                ));
            }
            values.extend(y.into_iter().map(|value| value.unwrap_or(f32::NAN)));
            let (edges, weights) = match &mut self.edge_mapping {
                _ if is_fixed => continue,
                Some(mapping) => {
                    (mapping.edge_index.remove(name), mapping.edge_weight.remove(name))
                }
                None => (edges, weights),
            };
            graphs.push(weighted(
                edges.ok_or_else(|| format!("period {name} has no edges"))?,
                weights,
            )?);
        }
        let mut names = Vec::from_iter(self.node_ids.iter().flatten());
        names.sort_by_key(|(_, node)| **node);
        let ids = match names.iter().map(|(_, node)| **node).eq(0..nodes) {
            true => names.into_iter().map(|(name, _)| name.as_str()).collect(),
            false if names.is_empty() => Labels::numbered(nodes),
            false => return Err(format!("`node_ids` must name each of the {nodes} nodes once")),
        };
        let instants = (0..times.len()).map(|period| period as f64).collect();
        Ok(Signals {
            ids,
            times,
            instants,
            starts: None,
            values,
            graphs,
            is_directed: true,
            columns: Roles::default(),
        })
    }
}

/// The only file, if it is JSON and no table.
pub fn find_json(data: &Location, format: &Format) -> Option<Vec<PathBuf>> {
    let mut files = data.files();
    files.retain(|file| folder::name(file).ends_with(".json"));
    let [file] = &files[..] else { return None };
    let is_alone = *file == data.path || data.tables(format).is_empty();
    (is_alone && table::stem(file, format.infers).is_none()).then_some(files)
}

pub fn read_json(data: &Location, format: &Format, _: &[Column]) -> Result<Series, Error> {
    let path =
        &find_json(data, format).and_then(|mut files| files.pop()).unwrap_or(data.path.clone());
    let text = std::fs::read_to_string(path).map_err(|error| Error::in_file(path, error))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.starts_with('[') {
        return Err(Error::in_file(
            path,
            "a table in JSON has one object a line, and no list around them",
        ));
    }
    let json = serde_json::from_str::<Json>(text).map_err(|error| error.to_string());
    json.and_then(Json::signals).map(Series::Signals).map_err(|cause| Error::in_file(path, cause))
}

/// The table of signals and that of edges.
fn sources(data: &Location, format: &Format) -> Option<[Source; 2]> {
    let tables = data.tables(format);
    let named = |name: &str| tables.iter().find(|table| table.stem == name).cloned();
    Some([named("signals")?, named("edges")?])
}

pub fn find_tables(data: &Location, format: &Format) -> Option<Vec<PathBuf>> {
    Some(sources(data, format)?.into_iter().flat_map(|table| table.paths).collect())
}

/// The table of signals has a row for each period and a column for each node.
pub fn read_tables(data: &Location, format: &Format, ignored: &[Column]) -> Result<Series, Error> {
    let [signals, edges] = sources(data, format).ok_or_else(|| data.changed())?;
    data.warn_of_unread(format, &[&signals, &edges]);
    let own_format = Format { header: Some(true), columns: None, ..format.clone() };
    let mut table = signals.read(&Schema::open(&[TIMES]), &own_format)?;
    let mut edges = edges.read(&ENDS, &Format { time: None, split: None, ..format.clone() })?;
    for column in ignored {
        table.assign(table.chosen("data.ignore", column)?, Role::Unused);
    }
    SplitColumns::set_aside(&mut table);
    let time = periods::take_time(&mut table, &edges)?;
    let is_index =
        |&column: &usize| names::is_index(table.name(column)) && table.is_row_number(column);
    if let Some(column) = table.free().into_iter().find(is_index) {
        table.assign(column, Role::RowNumber);
    }
    let columns = table.free();
    if columns.is_empty() || columns.iter().any(|&column| table.name(column).is_empty()) {
        return Err(table.fault("expected a header with the time, and then the id of each node"));
    }
    let instants = time.map_or_else(
        || Ok((0..table.len()).map(|row| row as f64).collect()),
        |time| table.times(time),
    )?;
    let starts = Starts::read(&mut table, &instants)?;
    let periods = periods::of(&table, time, &instants)?;
    let mut values = vec![f32::NAN; periods.len() * columns.len()];
    for (node, &column) in columns.iter().enumerate() {
        let own = table.numbers(column, ADVICE)?;
        for (slot, period) in values.iter_mut().skip(node).step_by(columns.len()).zip(&periods) {
            *slot = period.row.map_or(f32::NAN, |row| own[row] as f32);
        }
        table.assign(column, Role::Signal);
    }
    let ids: Labels = columns.iter().map(|&column| table.name(column)).collect();
    EdgeTable::settle_header(&mut edges, Some(&ids));
    let mut edges = EdgeTable::new(edges, Shape::Messages)?;
    let graph = weighted_edges(&mut edges, &ids)?;
    let mut roles = Roles::default();
    [&table, &edges.table].into_iter().for_each(|table| roles.add(table));
    Ok(Series::Signals(Signals {
        ids,
        instants: periods.iter().map(|period| period.instant).collect(),
        times: periods.into_iter().map(|period| period.name).collect(),
        starts,
        values,
        graphs: vec![graph],
        is_directed: edges.table.stated.is_directed == Some(true),
        columns: roles,
    }))
}

fn weighted_edges(edges: &mut EdgeTable, ids: &Labels) -> Result<Vec<Weighted>, Error> {
    let table = &mut edges.table;
    if table.with(Role::Weight).is_none() && table.format.weight.is_none() {
        match (table.free_named(&["weight"]), &table.free()[..]) {
            (_, []) => {}
            // A cost or a distance would make the farthest node count most.
            (_, &[first, ..]) if table.format.infers => table.warn(format!(
                "`{}` is not used; if more of it means a stronger link, set data.weight = {}",
                table.name(first),
                if table.has_header {
                    format!("{:?}", table.name(first))
                } else {
                    (first + 1).to_string()
                },
            )),
            (Some(column), _) | (None, &[column]) => table.assign(column, Role::Weight),
            _ => {
                return Err(
                    table.fault("several columns could be the weight; name one with data.weight")
                );
            }
        }
    }
    let pairs = edges.pairs(0..edges.table.len(), |_, _, id| ids.find("node", id))?;
    let weights = edges.weights()?.unwrap_or_else(|| vec![1.0; pairs.len()]);
    Ok(pairs.into_iter().zip(weights).collect())
}
