//! One graph in a `.npz` file, under the names that PyG, DGL and the usual benchmarks give its arrays.

use super::{Options, numbers, tables::are_nodes_and_edges};
use crate::graphs::{Attribute, Graphs, Matrix};
use crate::table::{Column, Format};
use crate::{Array, Error, Labels, Location, Npz, folder};
use std::path::PathBuf;

const EDGES: &[&str] = &["edges", "edge_index"];
const FEATURES: &[&str] = &["node_features", "features", "x", "node_feat", "feat"];
const EDGE_FEATURES: &[&str] = &["edge_features", "edge_attr", "edge_feat"];
const WEIGHTS: &[&str] = &["edge_weight", "edge_weights"];
const LABELS: &[&str] = &["node_labels", "labels", "y", "label", "target", "node_label"];
const MASKS: [&[&str]; 3] = [
    &["train_masks", "train_mask"],
    &["val_masks", "val_mask", "valid_masks", "valid_mask"],
    &["test_masks", "test_mask"],
];

/// The only archive, unless tables beside it are the data.
pub fn find(data: &Location, format: &Format) -> Option<Vec<PathBuf>> {
    let mut archives = data.files();
    archives.retain(|file| folder::name(file).ends_with(".npz"));
    let tables = || data.tables(format);
    let has_tables = || {
        are_nodes_and_edges(&tables())
            || !folder::named(&tables(), &["train", "triples"]).is_empty()
    };
    (archives.len() == 1 && !has_tables()).then_some(archives)
}

pub fn read(_: &Location, files: &[PathBuf], options: &Options) -> Result<Graphs, Error> {
    let path = &files[0];
    let mut file = Npz::open(path)?;
    let keys = file.keys();
    let mut find = |names: &[&str]| {
        let key =
            names.iter().find_map(|name| keys.iter().find(|key| key.eq_ignore_ascii_case(name)));
        key.map(|key| file.array(key)).transpose()
    };
    // A matrix in SciPy's CSR form.
    let mut sparse = |name: &str| -> Result<Option<Matrix>, Error> {
        let [starts, columns, values, shape] =
            ["indptr", "indices", "data", "shape"].map(|part| find(&[&format!("{name}_{part}")]));
        let (Some(starts), Some(columns), Some(shape)) = (starts?, columns?, shape?) else {
            return Ok(None);
        };
        let width = shape.ids(1, |_, _| Labels::LIMIT)?.last().map_or(0, |&width| width as usize);
        sparse_rows(&starts, &columns, values?.as_ref(), width).map(Some)
    };
    let links = sparse("adj")?;
    let bag = sparse("attr")?;
    let features = find(FEATURES)?;
    let labels = find(LABELS)?;
    let heights = [&features, &labels].map(|array| array.as_ref().map(|array| array.shape()[0]));
    let known = heights[0]
        .or(bag.as_ref().map(Matrix::height))
        .or(heights[1])
        .or(links.as_ref().map(Matrix::height));

    let edges = match (find(EDGES)?, links) {
        (Some(array), _) if array.shape()[0] == 2 => {
            rows_of_ends(&array, known.unwrap_or(Labels::LIMIT))?
        }
        (Some(array), _) => {
            array.ids(2, |_, _| known.unwrap_or(Labels::LIMIT))?.as_chunks().0.into()
        }
        (None, Some(links)) if known == Some(links.height()) && links.width == links.height() => {
            links.places().map(|[to, from]| [from, to]).collect()
        }
        _ => {
            return Err(Error::in_file(
                path,
                format!(
                    "expected an array `edges` or `edge_index`, or a square `adj`, found [{}]",
                    keys.join(", ")
                ),
            ));
        }
    };
    let nodes =
        known.unwrap_or(edges.as_flattened().iter().max().map_or(0, |&last| last as usize + 1));
    numbers::require_nodes(path, nodes)?;
    let attribute = |array: Option<Array>, rows| {
        let numbers = array.map(|array| array.numbers(rows)).transpose()?;
        Ok(Vec::from_iter(
            numbers.map(|(width, values)| Attribute::numbers("features", width, values)),
        ))
    };
    let mut node_attributes = attribute(features, nodes)?;
    node_attributes
        .extend(bag.filter(|bag| bag.height() == nodes).map(|bag| Attribute::bag("attr", bag)));
    let codes = labels.as_ref().and_then(Array::whole_numbers);
    let labels = labels.map(|array| array.numbers(nodes)).transpose()?;
    let [train, valid, test] = MASKS.map(|names| {
        find(names)?.map(|masks| members(&masks, nodes, options.format.split.as_ref())).transpose()
    });
    let weights = find(WEIGHTS)?.filter(|_| options.format.infers).map(|array| {
        match array.numbers(edges.len())? {
            (1, weights) if weights.iter().all(|&weight| weight >= 0.0) => Ok(weights),
            _ if options.format.weight.is_some() => Ok(Vec::new()),
            _ => Err(array.error(
                "expected a weight of at least 0 for each edge; data.weight = \"none\" reads none",
            )),
        }
    });
    let declares_valid = matches!(valid, Ok(Some(_)));
    let valid = valid?.unwrap_or_default();
    let test = test?.unwrap_or_default();
    Ok(Graphs {
        ids: Labels::numbered(nodes),
        sizes: vec![nodes],
        node_attributes,
        edge_attributes: attribute(find(EDGE_FEATURES)?, edges.len())?,
        labels: labels.map_or(Vec::new(), |(width, mut values)| {
            // Among classes from 0, −1 marks a node with no label.
            if width == 1
                && values.contains(&0.0)
                && values.iter().all(|&value| value >= -1.0 && value.fract() == 0.0)
            {
                values.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = f32::NAN);
            }
            // An `f32` would round large codes.
            let exact =
                codes.filter(|codes| codes.iter().any(|code| code.unsigned_abs() > 1 << 24));
            match exact {
                Some(codes) => vec![
                    Attribute::numbers("label", 1, values)
                        .written_as(codes.iter().map(i64::to_string)),
                ],
                None => numbers::labels(width, values),
            }
        }),
        weights: weights.transpose()?,
        declares_valid,

        splits: train?.map(|train| [train, valid, test]),
        edges,
        ..Graphs::default()
    })
}

/// The nodes of one of the masks in `[masks, nodes]` or `[nodes, masks]`.
fn members(masks: &Array, nodes: usize, choice: Option<&Column>) -> Result<Vec<u32>, Error> {
    let [rows, width] = masks.shape();
    let (count, [down, across]) = match [rows, width].map(|len| len == nodes) {
        [_, true] => (rows, [width, 1]),
        [true, _] => (width, [1, width]),
        _ => return Err(masks.error(format!("expected a value for each of {nodes} nodes"))),
    };
    let mask = match choice {
        None => 0,
        Some(column) if column.is_none() => 0,
        Some(Column::Number(number)) if number.get() <= count => number.get() - 1,
        Some(_) => {
            return Err(masks.error(format!("data.split must be a number from 1 to {count}")));
        }
    };
    let (_, values) = masks.numbers(rows)?;
    Ok((0..nodes as u32)
        .filter(|&node| values[mask * down + node as usize * across] != 0.0)
        .collect())
}

/// The edges of `[2, edges]`.
pub fn rows_of_ends(array: &Array, nodes: usize) -> Result<Vec<[u32; 2]>, Error> {
    match array.shape() {
        [2, 0] => Ok(Vec::new()),
        [2, count] => {
            let ends = array.ids(count, |_, _| nodes)?;
            Ok((0..count).map(|edge| [ends[edge], ends[count + edge]]).collect())
        }
        [rows, _] => Err(array.error(format!("expected 2 rows, found {rows}"))),
    }
}

/// A matrix from SciPy's `indptr`, `indices` and `data`.
pub fn sparse_rows(
    starts: &Array,
    columns: &Array,
    values: Option<&Array>,
    width: usize,
) -> Result<Matrix, Error> {
    let columns = columns.ids(1, |_, _| width)?;
    let values =
        values.map_or(Ok((1, vec![1.0; columns.len()])), |values| values.numbers(columns.len()))?.1;
    let offsets = starts.ids(1, |_, _| columns.len() + 1)?;
    if !offsets.is_sorted() || values.iter().any(|value| value.is_nan()) {
        return Err(starts.error("the sparse matrix is damaged, or holds NaN"));
    }
    let mut matrix = Matrix::sparse(width);
    for &[start, end] in offsets.array_windows() {
        matrix.push((start as usize..end as usize).map(|at| (columns[at], values[at])));
    }
    Ok(matrix)
}
