//! Planetoid's pickles, with the split of Yang, Cohen and Salakhutdinov (2016).

use super::{Options, arrays, common_start, numbers};
use crate::graphs::{Attribute, Graphs, Matrix};
use crate::table::Format;
use crate::{Error, Labels, Location, TorchFile};
use std::path::PathBuf;

const VALID: usize = 500;

pub fn find(data: &Location, _: &Format) -> Option<Vec<PathBuf>> {
    let start = common_start(&data.files(), ".allx")?;
    let parts = ["allx", "tx", "ally", "ty", "y", "test.index", "graph"];
    Some(parts.map(|part| format!("{start}.{part}").into()).into())
}

pub fn read(_: &Location, files: &[PathBuf], _: &Options) -> Result<Graphs, Error> {
    let start = common_start(files, ".allx").unwrap_or_default();
    let path = |part: &str| PathBuf::from(format!("{start}.{part}"));
    let features = |part: &str| {
        let file = TorchFile::pickle(&path(part))?;
        let (fields, width) = file.root().sparse_matrix()?;
        let [starts, columns, values] = ["indptr", "indices", "data"].map(|key| fields.array(key));
        arrays::sparse_rows(&starts?, &columns?, Some(&values?), width)
    };
    // Each row is one-hot, or all zeros.
    let classes = |part: &str| -> Result<Vec<Option<String>>, Error> {
        let array = TorchFile::pickle(&path(part))?.root().as_array()?;
        let (width, values) = array.numbers(array.shape()[0])?;
        Ok(values
            .chunks(width)
            .map(|row| Some(row.iter().position(|&value| value > 0.0)?.to_string()))
            .collect())
    };
    let features = [features("allx")?, features("tx")?];
    let labels = [classes("ally")?, classes("ty")?];
    let first = features[0].height();
    let train = classes("y")?.len();
    let test = numbers::integers(&path("test.index"), |_, [node]| match node as usize >= first {
        true => Ok(node),
        false => {
            Err(format!("the node {node} is among the first {first}, which are not for the test"))
        }
    })?;
    let counts = [labels[0].len(), labels[1].len(), features[1].height(), features[1].width];
    if counts != [first, test.len(), test.len(), features[0].width] || train > first {
        return Err(Error::in_file(
            &path("allx"),
            "the files of features, labels and test nodes differ in size",
        ));
    }

    // Row k of the test files belongs to node `test[k]`. Citeseer has nodes between those, with no row.
    let nodes = test.iter().map(|&node| node as usize + 1).fold(first, usize::max);
    numbers::require_nodes(&path("test.index"), nodes)?;
    let mut places: Vec<_> = (0..nodes).map(|node| (node < first).then_some((0, node))).collect();
    test.iter().enumerate().for_each(|(row, &node)| places[node as usize] = Some((1, row)));
    let mut words = Matrix::sparse(features[0].width);
    places.iter().for_each(|place| {
        words.push(place.iter().flat_map(|&(file, row)| features[file].row(row)))
    });

    let mut edges = TorchFile::pickle(&path("graph"))?.root().neighbours(nodes)?;
    edges.retain(|[a, b]| a != b);
    edges.sort_unstable();
    edges.dedup();
    let valid = train as u32..first.min(train + VALID) as u32;
    Ok(Graphs {
        ids: Labels::numbered(nodes),
        sizes: vec![nodes],
        edges,
        node_attributes: vec![Attribute::bag("words", words)],
        labels: vec![Attribute::texts(
            "label",
            places.iter().map(|place| place.and_then(|(file, row)| labels[file][row].as_ref())),
        )],
        splits: Some([(0..valid.start).collect(), valid.collect(), test]),
        ..Graphs::default()
    })
}
