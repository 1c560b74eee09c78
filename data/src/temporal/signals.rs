//! A number for each node and period, as tables or as PyTorch Geometric Temporal's JSON.

use super::Starts;
use super::events::TIMES;
use super::history::Weighted;
use crate::graphs::{open_edges, settle_header};
use crate::table::{Column, Format, Schema, Sheet, SplitColumns, is_missing};
use crate::{Error, Labels};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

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
        Ok(Signals { ids, times, instants, starts: None, values, graphs, is_directed: true })
    }
}

impl Signals {
    pub(super) fn read_json(path: &Path) -> Result<Self, Error> {
        let text = std::fs::read_to_string(path).map_err(|error| Error::in_file(path, error))?;
        let json = serde_json::from_str::<Json>(text.trim_start_matches('\u{feff}'))
            .map_err(|error| error.to_string());
        json.and_then(Json::signals).map_err(|cause| Error::in_file(path, cause))
    }

    /// The first table has a row for each period and a column for each node.
    pub(super) fn read_tables(
        [signals, edges]: &[PathBuf; 2],
        format: &Format,
        ignored: &[Column],
    ) -> Result<Self, Error> {
        let sheet = Sheet::read(
            signals,
            &Schema::open([TIMES]),
            &Format { header: Some(true), columns: None, ..format.clone() },
        )?;
        let ignored = ignored
            .iter()
            .map(|column| sheet.column("data.ignore", Some(column), &[]))
            .collect::<Result<Vec<_>, _>>()?;
        let splitting = SplitColumns::all_among(&sheet.names, format.split.as_ref());
        let is_node = |&column: &usize| {
            column != sheet.keys[0]
                && !splitting.contains(&column)
                && !ignored.contains(&Some(column))
        };
        let columns = Vec::from_iter((0..sheet.names.len()).filter(is_node));
        if columns.is_empty() || columns.iter().any(|&column| sheet.names[column].is_empty()) {
            return Err(Error::in_file(
                signals,
                "expected a header with the time, and then the id of each node",
            ));
        }
        let name = |row| sheet.cell(row, sheet.keys[0]);
        let instants = sheet.times(sheet.keys[0], format.date_order)?;
        let starts = Starts::read(&sheet, format, &instants)?;
        let mut rows = Vec::from_iter(instants.into_iter().zip(0..));
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let Some([first, again]) = rows.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(
                sheet.error(again.1, format!("line {} has this time too", sheet.line(first.1)))
            );
        }
        let value = |(row, column)| match sheet.cell(row, column) {
            cell if is_missing(cell) => Ok(f32::NAN),
            cell => sheet.number::<f32>(cell).filter(|value| value.is_finite()).ok_or_else(|| {
                sheet.error(row, format!("`{cell}` is not a finite number; {ADVICE}"))
            }),
        };
        let cells =
            rows.iter().flat_map(|&(_, row)| columns.iter().map(move |&column| (row, column)));
        let ids = columns.iter().map(|&column| sheet.names[column].as_str()).collect();
        Ok(Self {
            values: cells.map(value).collect::<Result<_, _>>()?,
            graphs: vec![read_edges(edges, format, &ids)?],
            times: rows.iter().map(|&(_, row)| name(row).into()).collect(),
            instants: rows.iter().map(|&(time, _)| time).collect(),
            starts,
            is_directed: false,
            ids,
        })
    }
}

/// A third column is the weight.
fn read_edges(path: &Path, format: &Format, ids: &Labels) -> Result<Vec<Weighted>, Error> {
    let mut sheet = open_edges(path, format)?;
    if format.header.is_none() {
        settle_header(&mut sheet, Some(ids));
    }
    let others =
        Vec::from_iter((0..sheet.names.len()).filter(|column| !sheet.keys.contains(column)));
    let weights = match (sheet.column("", None, &["weight"])?, &others[..]) {
        (None, [_, _, ..]) => {
            return Err(Error::in_file(
                path,
                "several columns could be the weight; name it `weight`",
            ));
        }
        (named, _) => named.or(others.first().copied()),
    };
    let edge = |row| {
        let [source, target] = [0, 1].map(|end| {
            ids.find("node", &sheet.id(row, sheet.keys[end], None)?)
                .map_err(|cause| sheet.error(row, cause))
        });
        let cell = weights.map_or("1", |column| sheet.cell(row, column));
        let weight = sheet.number(cell).filter(|&weight| is_weight(weight));
        Ok((
            [source?, target?],
            weight
                .ok_or_else(|| sheet.error(row, format!("`{cell}` is no weight of at least 0")))?,
        ))
    };
    (0..sheet.len()).map(edge).collect()
}
