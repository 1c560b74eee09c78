//! OGB's `ogbg-*`, `ogbn-*` and plain `ogbl-*` folders, as CSV or in their binary form.

mod links;
mod sets;
pub mod typed;

use super::{Options, arrays, numbers};
use crate::folder::files_in;
use crate::graphs::{Attribute, Graphs, Level, Values};
use crate::table::Format;
use crate::triples::ogbl;
use crate::{Error, Labels, Location, Npz, TorchFile};
use sets::Holding;
use std::path::{Path, PathBuf};

/// How many values each feature of an atom and of a bond has (`ogb/utils/features.py`).
const ATOMS: [usize; 9] = [119, 5, 12, 12, 10, 6, 6, 2, 2];
const BONDS: [usize; 3] = [5, 6, 2];

pub fn find(data: &Location, format: &Format) -> Option<Vec<PathBuf>> {
    let raw = data.path.join("raw");
    let has_edges = table(&raw, "edge").exists() || raw.join("data.npz").exists();
    (has_edges && ogbl::find(data, format).is_none()).then(|| vec![raw, data.path.join("split")])
}

pub fn read(data: &Location, folders: &[PathBuf], options: &Options) -> Result<Graphs, Error> {
    let scheme = scheme(&folders[1])?;
    let split_name = scheme.as_deref().map(crate::folder::name).unwrap_or_default();
    if split_name == "project" && table(&folders[0], "node_is_attributed").exists() {
        let cause =
            "this is ogbg-code2, whose labels are sequences of words; no task here predicts those";
        return Err(Error::in_file(&data.path, cause));
    }
    let mut raw = Raw::open(&folders[0])?;
    let sizes = raw.counts("num-node-list", "num_nodes_list")?;
    let nodes = sizes.iter().sum();
    numbers::require_nodes(&raw.folder, nodes)?;
    let edges = raw.edges(&sizes)?;
    let node_features = raw.floats("node-feat", nodes)?;
    let edge_features = raw.floats("edge-feat", edges.len())?;
    let weights = raw.floats("edge_weight", edges.len())?.map(|(_, weights)| weights);
    let is_sound =
        |weights: &Vec<f32>| weights.len() == edges.len() && weights.iter().all(|&it| it >= 0.0);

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
    let node_attributes = attributes("atom", node_features, &ATOMS[..]);
    let is_unlabelled = labels.is_none() && sizes.len() == 1;
    let given =
        scheme.as_deref().filter(|_| is_unlabelled).map(|scheme| links::read(scheme, nodes));
    let (holding, given_pairs) = match (given.transpose()?.flatten(), &labels) {
        (Some((holding, pairs)), _) => (holding, Some(pairs)),
        (None, Some((width, _))) if node_attributes.len() == ATOMS.len() => {
            (Holding::Molecules(*width), None)
        }
        (None, _) => (Holding::Labels, None),
    };
    let published = sets::published(&split_name, holding);
    let splits = scheme.filter(|_| given_pairs.is_none()).map(|scheme| splits(&scheme, examples));
    Ok(Graphs {
        level,
        ids: Labels::numbered(examples),
        sizes: if level == Level::Graph { sizes } else { vec![nodes] },
        weights: weights.filter(|weights| options.format.infers && is_sound(weights)),
        edges,
        node_attributes,
        edge_attributes: attributes("bond", edge_features, &BONDS),
        labels: labels.map_or(Vec::new(), |(width, values)| numbers::labels(width, values)),
        splits: splits.transpose()?,
        given_pairs,
        is_directed: published.is_undirected.then_some(false),
        metric: published.metric,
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

/// The one folder of splits in `folder`, if it has any. Its name says how they were made.
fn scheme(folder: &Path) -> Result<Option<PathBuf>, Error> {
    let mut schemes = Vec::from_iter(files_in(folder).into_iter().filter(|path| path.is_dir()));
    match schemes.len() {
        ..=1 => Ok(schemes.pop()),
        count => {
            Err(Error::in_file(folder, format!("expected one folder of splits, found {count}")))
        }
    }
}

fn splits(scheme: &Path, examples: usize) -> Result<[Vec<u32>; 3], Error> {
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
    Ok([train?, valid?, test?])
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
