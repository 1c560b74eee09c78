//! OGB's `ogbg-*` and `ogbn-*` folders, as CSV or in their binary form.

use super::{Options, arrays, numbers};
use crate::folder::{files_in, name};
use crate::graphs::{Attribute, Graphs, Level, Metric, Values};
use crate::{Error, Labels, Npz, TorchFile};
use std::path::{Path, PathBuf};

/// How many values each feature of an atom and of a bond has (`ogb/utils/features.py`).
const ATOMS: [usize; 9] = [119, 5, 12, 12, 10, 6, 6, 2, 2];
const BONDS: [usize; 3] = [5, 6, 2];

pub fn is_in(folder: &Path) -> bool {
    let names = |folder: &Path| files_in(folder).iter().map(|file| name(file)).collect::<Vec<_>>();
    let has = |start: &str| names(&folder.join("raw")).iter().any(|name| name.starts_with(start));
    // A link data set has the same `raw/` but for labels, and pickles for its splits.
    let mut splits = files_in(&folder.join("split")).into_iter().flat_map(|scheme| names(&scheme));
    let is_links =
        !has("node-label") && !has("graph-label") && splits.any(|name| name.ends_with(".pt"));
    (has("edge.csv") || has("data.npz")) && !is_links
}

pub fn read(folder: &Path, options: &Options) -> Result<Graphs, Error> {
    let mut raw = Raw::open(&folder.join("raw"))?;
    let sizes = raw.counts("num-node-list", "num_nodes_list")?;
    let nodes = sizes.iter().sum();
    numbers::require_nodes(&raw.folder, nodes)?;
    let edges = raw.edges(&sizes)?;
    let node_features = raw.floats("node-feat", nodes)?;
    let edge_features = raw.floats("edge-feat", edges.len())?;

    let (level, labels) = match raw.floats("node-label", nodes)? {
        Some(labels) => (Level::Node, Some(labels)),
        None => match raw.floats("graph-label", sizes.len())? {
            None if sizes.len() == 1 => {
                (options.encoding.map_or(Level::Node, |run| run.level), None)
            }
            labels => (Level::Graph, labels),
        },
    };
    let examples = if level == Level::Graph { sizes.len() } else { nodes };
    let attributes = |name, features: Option<_>, sizes| {
        features.map_or(Vec::new(), |features| features_of(name, features, sizes))
    };
    Ok(Graphs {
        level,
        ids: Labels::numbered(examples),
        sizes: if level == Level::Graph { sizes } else { vec![nodes] },
        edges,
        node_attributes: attributes("atom", node_features, &ATOMS[..]),
        edge_attributes: attributes("bond", edge_features, &BONDS),
        labels: labels.map_or(Vec::new(), |(width, values)| numbers::labels(width, values)),
        splits: splits(&folder.join("split"), examples)?,
        metric: ["pcba", "muv"]
            .iter()
            .any(|set| name(folder).ends_with(set))
            .then_some(Metric::AveragePrecision),
        ..Graphs::default()
    })
}

/// The columns of a molecule are categories, and any others are numbers.
fn features_of(name: &str, (width, values): (usize, Vec<f32>), sizes: &[usize]) -> Vec<Attribute> {
    let is_category =
        |(value, &size): (&f32, &usize)| value.fract() == 0.0 && (0.0..size as f32).contains(value);
    if width != sizes.len() || !values.iter().zip(sizes.iter().cycle()).all(is_category) {
        return vec![Attribute::numbers("features", width, values)];
    }
    let category = |(column, &size): (Attribute, &usize)| {
        let Values::Numbers(_, values) = &column.values else { return column };
        Attribute::categories(
            &column.name,
            Labels::numbered(size),
            values.iter().map(|&value| value as u32).collect(),
        )
    };
    Attribute::numbers(name, width, values).columns().into_iter().zip(sizes).map(category).collect()
}

fn table(folder: &Path, stem: &str) -> PathBuf {
    let plain = folder.join(stem).with_extension("csv");
    if plain.exists() { plain } else { plain.with_added_extension("gz") }
}

fn splits(folder: &Path, examples: usize) -> Result<Option<[Vec<u32>; 3]>, Error> {
    let schemes: Vec<_> = files_in(folder).into_iter().filter(|path| path.is_dir()).collect();
    let scheme = match &schemes[..] {
        [] => return Ok(None),
        [only] => only,
        _ => {
            return Err(Error::in_file(
                folder,
                format!("expected one folder of splits, found {}", schemes.len()),
            ));
        }
    };
    let joint = Some(scheme.join("split_dict.pt")).filter(|path| path.exists());
    let joint = joint.map(|path| TorchFile::open(&path)).transpose()?;
    let [train, valid, test] = ["train", "valid", "test"].map(|split| {
        if let Some(file) = &joint {
            return file.root().array(split)?.ids(1, |_, _| examples);
        }
        numbers::integers(&table(scheme, split), |_, [id]| match (id as usize) < examples {
            true => Ok(id),
            false => Err(format!("there is no example {id}, only the {examples} from 0")),
        })
    });
    Ok(Some([train?, valid?, test?]))
}

struct Raw {
    folder: PathBuf,
    binary: Option<Npz>,
}

impl Raw {
    fn open(folder: &Path) -> Result<Self, Error> {
        let binary = Some(folder.join("data.npz")).filter(|path| path.exists());
        Ok(Self { folder: folder.into(), binary: binary.map(|path| Npz::open(&path)).transpose()? })
    }

    fn counts(&mut self, stem: &str, key: &str) -> Result<Vec<usize>, Error> {
        match &mut self.binary {
            Some(file) => Ok(file
                .array(key)?
                .ids(1, |_, _| Labels::LIMIT)?
                .iter()
                .map(|&count| count as usize)
                .collect()),
            None => numbers::integers(&table(&self.folder, stem), |_, [count]| Ok(count as usize)),
        }
    }

    /// The files number the nodes within each graph.
    fn edges(&mut self, sizes: &[usize]) -> Result<Vec<[u32; 2]>, Error> {
        let counts = self.counts("num-edge-list", "num_edges_list")?;
        if counts.len() != sizes.len() {
            let cause = format!(
                "{} graphs have a count of nodes, but {} a count of edges",
                sizes.len(),
                counts.len()
            );
            return Err(Error::in_file(&self.folder, cause));
        }
        let firsts = sizes
            .iter()
            .scan(0, |first, &size| Some((std::mem::replace(first, *first + size), size)));
        let mut owners =
            firsts.zip(&counts).flat_map(|(graph, &count)| std::iter::repeat_n(graph, count));
        let mut global = |_, ends: [u32; 2]| match owners.next() {
            Some((first, size)) if ends.iter().all(|&end| (end as usize) < size) => {
                Ok(ends.map(|end| end + first as u32))
            }
            Some((_, size)) => Err(format!("the edge {ends:?} leaves its graph of {size} nodes")),
            None => Err("there are more edges than the counts of edges add up to".to_string()),
        };
        let edges = match &mut self.binary {
            Some(file) => {
                let array = file.array("edge_index")?;
                let edges = arrays::rows_of_ends(&array, Labels::LIMIT)?
                    .into_iter()
                    .map(|ends| global(0, ends));
                edges.collect::<Result<_, _>>().map_err(|cause| array.error(cause))?
            }
            None => numbers::integers(&table(&self.folder, "edge"), &mut global)?,
        };
        match owners.next() {
            None => Ok(edges),
            Some(_) => Err(Error::in_file(
                &self.folder,
                "there are fewer edges than the counts of edges add up to",
            )),
        }
    }

    fn floats(&mut self, stem: &str, rows: usize) -> Result<Option<(usize, Vec<f32>)>, Error> {
        let key = stem.replace('-', "_");
        let own = self.folder.join(stem).with_extension("npz");
        let array = match &mut self.binary {
            Some(_) if own.exists() => Npz::open(&own)?.array(&key)?,
            Some(file) if file.keys().contains(&key) => file.array(&key)?,
            _ => {
                let path = table(&self.folder, stem);
                return path.exists().then(|| numbers::floats(&path, rows)).transpose();
            }
        };
        array.numbers(rows).map(Some)
    }
}
