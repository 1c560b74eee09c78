//! The layout of OGB's ogbl-wikikg2 and ogbl-biokg. The splits hold every triple, so of `raw/` only
//! the counts are read.

use super::{Graph, Negatives, Protocol, Split, Triple};
use crate::folder::{files_in, name};
use crate::table::{self, Format, Separator};
use crate::{Error, Kinds, Labels, Location, Namespace, Npz, Object, TorchFile};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Forty times ogbl-wikikg2. Entities with types or names each have a label in memory.
const MAX_ENTITIES: usize = 100_000_000;
/// Bounds the table of relations where no file counts them.
const MAX_RELATIONS: usize = 1 << 20;

/// Each type of entity, with its ids. A graph without types has one, whose name is empty.
type Types = Vec<(String, Range<usize>)>;

/// Other sets of OGB's have labels, or splits of plain pairs.
pub fn find(data: &Location, _: &Format) -> Option<Vec<PathBuf>> {
    let folders = ["raw", "split", "mapping"].map(|name| data.path.join(name));
    let raw = Vec::from_iter(files_in(&folders[0]).iter().map(|file| name(file)));
    let has = |part: &str| raw.iter().any(|name| name.contains(part));
    let splits = Vec::from_iter(files_in(&folders[1]).iter().flat_map(|scheme| files_in(scheme)));
    let has_pairs = |path: &PathBuf| {
        let Ok(file) = TorchFile::open(path) else { return false };
        let split = file.root().get("valid").unwrap_or(file.root());
        split.get("edge").or_else(|_| split.get("source_node")).is_ok()
    };
    let valid = splits.iter().find(|file| ["valid.pt", "split_dict.pt"].contains(&&*name(file)));
    let is_plain = !has("reltype") && !has("dict") && valid.map_or(has("edge.csv"), has_pairs);
    (!raw.is_empty() && folders[1].is_dir() && !has("label") && !is_plain).then(|| folders.into())
}

pub fn read(folders: &[PathBuf]) -> Result<Graph, Error> {
    let folder = folders[0].parent().unwrap_or(&folders[0]);
    let types = read_types(&folder.join("raw"))?;
    let scheme = split_folder(folder)?;
    let mapping = |name: &str| {
        Some(folder.join(format!("mapping/{name}.csv.gz"))).filter(|path| path.exists())
    };
    let mut relations = Labels::default();
    if let Some(path) = mapping("reltype2relid").or(mapping("relidx2relname")) {
        add_names(&mut relations, "", &path)?;
    }
    let relation_bound = if relations.count() > 0 { relations.count() } else { MAX_RELATIONS };

    let joint = Some(scheme.join("split_dict.pt")).filter(|path| path.exists());
    let joint = joint.map(|path| TorchFile::open(&path)).transpose()?;
    let read_split = |split: Split| match &joint {
        Some(file) => read_split(file.root().get(split.name())?, split, &types, relation_bound),
        None => {
            let file = TorchFile::open(&scheme.join(split.name()).with_extension("pt"))?;
            read_split(file.root(), split, &types, relation_bound)
        }
    };
    // Of these three, the first tells soonest that the folder holds another kind of graph.
    let valid = read_split(Split::Valid)?;
    let test = read_split(Split::Test)?;
    let train = read_split(Split::Train)?;
    let splits = [train.0, valid.0, test.0];
    if splits[0].is_empty() {
        return Err(Error::in_file(&scheme, "there are no training triples"));
    }
    if relations.count() == 0 {
        let last = splits.iter().flatten().map(|triple| triple[1]).max().unwrap_or(0);
        relations = Labels::numbered(last as usize + 1);
    }

    let mut entities = Labels::default();
    for (kind, ids) in &types {
        let (prefix, file) = match kind.as_str() {
            "" => (String::new(), mapping("nodeidx2entityid")),
            kind => (format!("{kind}:"), mapping(&format!("{kind}_entidx2name"))),
        };
        match file {
            Some(path) => {
                add_names(&mut entities, &prefix, &path)?;
                if entities.count() != ids.end {
                    let count = entities.count() - ids.start;
                    return Err(Error::in_file(
                        &path,
                        format!("it names {count} of {} entities", ids.len()),
                    ));
                }
            }
            None if kind.is_empty() => entities = Labels::numbered(ids.len()),
            None => (0..ids.len()).for_each(|id| _ = entities.intern(&format!("{prefix}{id}"))),
        }
    }
    if types.len() > 1 {
        let of =
            (0..).zip(&types).flat_map(|(kind, (_, ids))| std::iter::repeat_n(kind, ids.len()));
        let names = types.iter().map(|(name, _)| name.clone()).collect();
        // The kind is part of each label here, so no two kinds share one.
        entities.set_kinds(Kinds { names, of: of.collect(), namespace: Namespace::Shared });
    }
    let protocol = Protocol::Negatives([valid.1, test.1]);
    Ok(Graph { entities, relations, splits: splits.map(Into::into), protocol, ..Graph::default() })
}

/// The one folder in `split/`, which is named for the way that the triples were split.
fn split_folder(folder: &Path) -> Result<PathBuf, Error> {
    let path = folder.join("split");
    let entries = path.read_dir().map_err(|error| Error::in_file(&path, error))?;
    let folders = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
    let [only] = Vec::from_iter(folders).try_into().map_err(|found: Vec<_>| {
        Error::in_file(&path, format!("expected one folder of .pt files, found {}", found.len()))
    })?;
    Ok(only)
}

pub fn read_types(raw: &Path) -> Result<Types, Error> {
    const FILES: [&str; 6] = [
        "num-node-dict.csv.gz",
        "num-node-list.csv.gz",
        "num-node-dict.csv",
        "num-node-list.csv",
        "num_nodes_dict.npz",
        "data.npz",
    ];
    let found = FILES.iter().position(|name| raw.join(name).exists()).unwrap_or(1);
    let path = raw.join(FILES[found]);
    let is_typed = found % 2 == 0;
    let counts = if found < 4 {
        counts_in_table(&path, is_typed)?
    } else {
        counts_in_arrays(&path, is_typed)?
    };
    let mut types = Types::new();
    for (name, count) in counts {
        let start = types.last().map_or(0, |(_, ids)| ids.end);
        if count > MAX_ENTITIES - start {
            return Err(Error::in_file(
                &path,
                format!("there are more entities than the limit of {MAX_ENTITIES}"),
            ));
        } else if types.iter().any(|(known, _)| *known == name) {
            return Err(Error::in_file(&path, format!("the type `{name}` is named twice")));
        }
        types.push((name, start..start + count));
    }
    if types.is_empty() { Err(Error::in_file(&path, "there are no counts")) } else { Ok(types) }
}

/// Reads one row of counts, under a row of names if there are types.
fn counts_in_table(path: &Path, is_typed: bool) -> Result<Vec<(String, usize)>, Error> {
    let mut names = (!is_typed).then(|| vec![String::new()]);
    let mut counts = Vec::new();
    table::rows(path, Separator::Comma, |cells| {
        let Some(names) = &names else {
            names = Some(cells.iter().map(ToString::to_string).collect());
            return Ok(());
        };
        if cells.len() != names.len() || !counts.is_empty() {
            return Err(format!("expected one row of {} counts", names.len()));
        }
        for (name, cell) in names.iter().zip(cells) {
            counts.push((name.clone(), cell.parse().map_err(|_| format!("`{cell}` is no count"))?));
        }
        Ok(())
    })?;
    Ok(counts)
}

/// Reads the counts as OGB's `DatasetSaver` writes them.
fn counts_in_arrays(path: &Path, is_typed: bool) -> Result<Vec<(String, usize)>, Error> {
    let mut file = Npz::open(path)?;
    let names = if is_typed { file.keys() } else { vec![String::new()] };
    let count = |name: String| {
        let array = file.array(if is_typed { &name } else { "num_nodes_list" })?;
        match array.ids(1, |_, _| Labels::LIMIT)?[..] {
            [count] => Ok((name, count as usize)),
            _ => Err(array.error("expected the count of one graph")),
        }
    };
    names.into_iter().map(count).collect()
}

/// Adds the names in a table of index and name, which has a header. A name that is taken gets its
/// index after it.
fn add_names(labels: &mut Labels, prefix: &str, path: &Path) -> Result<(), Error> {
    let mut names = Vec::new();
    let mut is_header = true;
    table::rows(path, Separator::Comma, |cells| {
        if !std::mem::take(&mut is_header) {
            let index: usize =
                cells[0].parse().map_err(|_| format!("`{}` is no index", cells[0]))?;
            names.push((index, format!("{prefix}{}", cells.get(1).unwrap_or(&cells[0]))));
        }
        Ok(())
    })?;
    names.sort_unstable();
    for (expected, (index, mut name)) in names.into_iter().enumerate() {
        if index != expected {
            return Err(Error::in_file(
                path,
                format!("expected the index {expected}, found {index}"),
            ));
        }
        while labels.id(&name).is_some() {
            name += &format!("#{index}");
        }
        labels.intern(&name);
    }
    Ok(())
}

fn read_split(
    entries: Object,
    split: Split,
    types: &Types,
    relation_bound: usize,
) -> Result<(Vec<Triple>, Negatives), Error> {
    let relations = entries.array("relation")?.ids(1, |_, _| relation_bound)?;
    let require_len = |key: &str, len: usize| match relations.len() {
        count if count == len => Ok(()),
        count => Err(entries.error(key, &format!("it has {len} rows, and `relation` has {count}"))),
    };
    let width = if split == Split::Train { 0 } else { entries.array("tail_neg")?.shape()[1] };

    // An end's entities, and their negatives. Both count from 0 within the entity's type.
    let end = |key: &str| -> Result<[Vec<u32>; 2], Error> {
        let kinds = match &types[..] {
            [(name, _)] if name.is_empty() => Vec::new(),
            _ => {
                let key = format!("{key}_type");
                let names = entries.texts(&key)?;
                require_len(&key, names.len())?;
                let kind = |name: &String| {
                    let kind = types.iter().position(|(known, _)| known == name);
                    kind.ok_or_else(|| {
                        entries.error(&key, &format!("the type `{name}` is unknown"))
                    })
                };
                names.iter().map(kind).collect::<Result<_, _>>()?
            }
        };
        let range = |row: usize| &types[kinds.get(row).copied().unwrap_or(0)].1;
        let global = |key: &str, width: usize| {
            let array = entries.array(key)?;
            require_len(key, array.shape()[0])?;
            let mut ids = array.ids(width, |row, _| range(row).len())?;
            for (row, ids) in ids.chunks_exact_mut(width).enumerate() {
                ids.iter_mut().for_each(|id| *id += range(row).start as u32);
            }
            Ok(ids)
        };
        let negatives =
            if split == Split::Train { Vec::new() } else { global(&format!("{key}_neg"), width)? };
        Ok([global(key, 1)?, negatives])
    };
    let [heads, head_negatives] = end("head")?;
    let [tails, tail_negatives] = end("tail")?;
    let triples = (0..relations.len()).map(|row| [heads[row], relations[row], tails[row]]);
    Ok((triples.collect(), Negatives { width, ids: [tail_negatives, head_negatives] }))
}
