//! The Heterogeneous Graph Benchmark (Lv et al. 2021), as a folder or as its zip file. Its tables have
//! tabs and no header, and its nodes are numbered through all kinds.

use super::Options;
use crate::expansion::Expansion;
use crate::folder::{files_in, name};
use crate::graphs::{Attribute, Graphs, Matrix};
use crate::table::formats::Lines;
use crate::table::{Format, Separator, numbered_rows};
use crate::{Error, Kinds, Labels, Location, Namespace};
use serde_json::Value;
use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use zip::ZipArchive;

const NODES: &str = "node.dat";
const MEMBERS: [&str; 6] =
    [NODES, "link.dat", "link.dat.test", "label.dat", "label.dat.test", "info.dat"];
/// The most classes of which a node may have several.
const MAX_LABELS: u32 = 1000;

/// The zip file, or else the files in the folder or in the only one within it.
pub fn find(data: &Location, _: &Format) -> Option<Vec<PathBuf>> {
    let files = data.files();
    let folders =
        [data.path.clone()].into_iter().chain(files.iter().filter(|file| file.is_dir()).cloned());
    let unpacked = folders.filter(|folder| folder.join(NODES).is_file()).min();
    let members = |folder: PathBuf| {
        files_in(&folder).into_iter().filter(|file| MEMBERS.contains(&&*name(file))).collect()
    };
    let is_archive = |file: &&PathBuf| {
        name(file).ends_with(".zip") && open(file).is_ok_and(|zip| member(&zip, NODES).is_some())
    };
    unpacked.map(members).or_else(|| Some(vec![files.iter().find(is_archive)?.clone()]))
}

fn open(path: &Path) -> std::io::Result<ZipArchive<File>> {
    Ok(ZipArchive::new(File::open(path)?)?)
}

fn member(zip: &ZipArchive<File>, wanted: &str) -> Option<usize> {
    (0..zip.len()).find(|&index| {
        zip.name_for_index(index)
            .is_some_and(|name| name.is_ok_and(|it| it.rsplit('/').next() == Some(wanted)))
    })
}

/// Its files, packed or not.
struct Members<'a>(&'a [PathBuf]);

impl Members<'_> {
    /// Calls `read` with the path and the bytes of a member, if it is there.
    fn with<T>(
        &self,
        wanted: &str,
        read: impl FnOnce(&Path, &mut dyn Read) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let first = &self.0[0];
        if !name(first).ends_with(".zip") {
            let Some(path) = self.0.iter().find(|file| name(file) == wanted) else {
                return Ok(None);
            };
            return read(path, &mut File::open(path).map_err(|error| Error::in_file(path, error))?)
                .map(Some);
        }
        let fault = |error: std::io::Error| Error::in_file(first, error);
        File::open(first).and_then(|file| Expansion::ARRAY.check_archive(&file)).map_err(fault)?;
        let mut zip = open(first).map_err(fault)?;
        let Some(index) = member(&zip, wanted) else { return Ok(None) };
        let bytes = zip.by_index(index).map_err(|error| fault(error.into()))?;
        let size = bytes.size();
        read(&first.join(wanted), &mut bytes.take(size)).map(Some)
    }

    /// Calls `each` with the cells of a member's rows, and tells whether it is there.
    fn rows(
        &self,
        wanted: &str,
        mut each: impl FnMut(&[Cow<str>]) -> Result<(), String>,
    ) -> Result<bool, Error> {
        let read = |path: &Path, bytes: &mut dyn Read| {
            numbered_rows(Lines::new(path, bytes), Separator::Tab, |_, cells| each(cells))
        };
        self.with(wanted, read).map(|lines| lines.is_some())
    }
}

/// The features of the nodes of one kind.
struct Block {
    nodes: Range<usize>,
    /// The values that are not 0.
    rows: Matrix,
}

pub fn read(data: &Location, files: &[PathBuf], _: &Options) -> Result<Graphs, Error> {
    let members = Members(files);
    let info = members.with("info.dat", |_, bytes| {
        Ok(serde_json::from_reader(bytes.take(1 << 20)).unwrap_or_default())
    })?;
    let info: Value = info.unwrap_or_default();
    let (kinds, blocks) = nodes(&members, &info)?;
    let count = kinds.of.len();
    let node = |cell: &str| {
        let id = cell.parse::<u32>().ok().filter(|&id| (id as usize) < count);
        id.ok_or_else(|| format!("`{cell}` is none of the {count} nodes, which count from 0"))
    };
    let mut graphs =
        Graphs { ids: Labels::numbered(count), sizes: vec![count], ..Graphs::default() };
    graphs.node_attributes =
        blocks.into_iter().filter_map(|block| block.attribute(&kinds)).collect();
    graphs.ids.set_kinds(kinds);

    let (names, types) = graphs.edge_types.insert(Default::default());
    let weights = graphs.weights.insert(Vec::new());
    let mut sizes = Vec::new();
    for member in ["link.dat", "link.dat.test"] {
        members.rows(member, |cells| {
            let [source, target, kind, weight] = cells else {
                return Err("expected a source, a target, a type and a weight".into());
            };
            graphs.edges.push([node(source)?, node(target)?]);
            let about = Some(&info["link.dat"]["link type"][&**kind])
                .filter(|it| it.is_object())
                .unwrap_or(&info["link.dat"][&**kind]);
            types.push(names.intern(about["meaning"].as_str().unwrap_or(kind)));
            let parsed = weight.parse().ok().filter(|it: &f32| it.is_finite() && *it >= 0.0);
            parsed
                .map(|weight| weights.push(weight))
                .ok_or_else(|| format!("`{weight}` is no weight of at least 0"))
        })?;
        sizes.push(graphs.edges.len() as u32);
    }
    if sizes[0] == 0 {
        return Err(Error::in_file(&data.path, "link.dat is missing or empty"));
    }
    graphs.edge_splits = (sizes[1] > sizes[0])
        .then(|| [(0..sizes[0]).collect(), Vec::new(), (sizes[0]..sizes[1]).collect()]);
    labels(&members, node, &mut graphs)?;
    graphs.add_types_as_features();
    Ok(graphs)
}

fn nodes(members: &Members, info: &Value) -> Result<(Kinds, Vec<Block>), Error> {
    let mut kinds =
        Kinds { names: Default::default(), of: Vec::new(), namespace: Namespace::Shared };
    let mut blocks = Vec::<Block>::new();
    members.rows(NODES, |cells| {
        let node = kinds.of.len();
        let ([id, _, kind] | [id, _, kind, _]) = cells else {
            return Err("expected an id, a name, a type and perhaps features".into());
        };
        if id.parse() != Ok(node) {
            return Err(format!("expected the id {node}, found `{id}`"));
        }
        let known = &info["node.dat"];
        let name = known["node type"][&**kind].as_str().or(known[&**kind].as_str()).unwrap_or(kind);
        let (index, is_new) = kinds.names.insert_full(name.into());
        let values = cells.get(3).into_iter().flat_map(|list| list.split(','));
        let width = values.clone().count();
        blocks.extend(is_new.then(|| Block { nodes: node..node, rows: Matrix::sparse(width) }));
        let block = &mut blocks[index];
        if block.nodes.end != node || block.rows.width != width || index >= Kinds::LIMIT {
            return Err(format!(
                "the nodes of a type must stand together, each with {} features",
                block.rows.width
            ));
        }
        let entry = |(column, text): (u32, &str)| match text.trim().parse::<f32>() {
            Ok(value) if value.is_finite() => Ok((column, value)),
            _ => Err(format!("`{text}` is not a finite number")),
        };
        let entries =
            (0..).zip(values).filter(|&(_, text)| text != "0" && text != "0.0").map(entry);
        block.rows.push(entries.collect::<Result<Vec<_>, _>>()?);
        block.nodes.end += 1;
        kinds.of.push(index as u32);
        Ok(())
    })?;
    Ok((kinds, blocks))
}

impl Block {
    /// Counts that are mostly 0 are a bag of words.
    fn attribute(self, kinds: &Kinds) -> Option<Attribute> {
        let Self { nodes, rows } = self;
        let name = format!("{}.features", kinds.names[kinds.of[nodes.start] as usize]);
        let width = Some(rows.width).filter(|&width| width > 0)?;
        if 4 * rows.values.len() < nodes.len() * width
            && rows.values.iter().all(|&value| value >= 0.0)
        {
            return Some(Attribute::bag(&name, rows).of_rows(nodes));
        }
        let mut values = vec![0.0; nodes.len() * width];
        rows.places().zip(&rows.values).for_each(|([column, row], &value)| {
            values[row as usize * width + column as usize] = value
        });
        Some(Attribute::numbers(&name, width, values).of_rows(nodes))
    }
}

/// Reads the classes of training and of the test. A node may have several.
fn labels(
    members: &Members,
    node: impl Fn(&str) -> Result<u32, String>,
    graphs: &mut Graphs,
) -> Result<(), Error> {
    let mut classes = vec![None; graphs.nodes()];
    let mut splits: [Vec<u32>; 3] = Default::default();
    for (member, split) in [("label.dat", 0), ("label.dat.test", 2)] {
        members.rows(member, |cells| {
            let [id, _, _, own] = cells else {
                return Err("expected an id, a name, a type and a class".into());
            };
            let own =
                own.split(',').map(|class| class.parse::<u32>().ok().filter(|&it| it < MAX_LABELS));
            let own = own
                .collect::<Option<Vec<_>>>()
                .ok_or(format!("expected classes from 0 to below {MAX_LABELS}"))?;
            splits[split].push(node(id)?);
            classes[node(id)? as usize] = Some(own);
            Ok(())
        })?;
    }
    let Some(&last) = classes.iter().flatten().flatten().max() else { return Ok(()) };
    let has = |class: u32| {
        let flags = classes
            .iter()
            .map(|own| own.as_ref().map_or(f32::NAN, |own| f32::from(own.contains(&class))));
        Attribute::numbers(&format!("label{class}"), 1, flags.collect())
    };
    graphs.labels = match classes.iter().flatten().all(|own| own.len() == 1) {
        true => vec![Attribute::texts(
            "label",
            classes.iter().map(|own| Some(own.as_ref()?[0].to_string())),
        )],
        false => (0..=last).map(has).collect(),
    };
    graphs.splits = Some(splits);
    Ok(())
}
