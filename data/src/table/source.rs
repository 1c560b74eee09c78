//! Where a table lies: in a file, on a sheet of one, or in the parts that Spark and its like write.

use super::formats::{Kind, lists, name_parts};
use super::{Format, Schema, Table, TypedColumn};
use crate::Error;
use crate::folder::{files_in, name};
use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use std::path::{Path, PathBuf};

/// How deep the folders of a table's parts may be nested.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The files or the folder that hold it.
    pub paths: Vec<PathBuf>,
    /// Its name in lower case, without endings.
    pub stem: String,
    /// Its own name, in a file that holds several tables.
    sheet: Option<String>,
    /// Whether its lines are lists of a user and then items.
    pub has_lists: bool,
}

/// The lower-case name without its endings, if the file could hold a table.
pub fn stem(file: &Path, infers: bool) -> Option<String> {
    let (stem, _) = name_parts(file);
    let is_about_data = ["", "readme", "license", "licence"].contains(&stem.as_str())
        || infers && stem.starts_with('_');
    Kind::by_name(file, infers).filter(|_| !is_about_data).map(|_| stem)
}

/// Keeps one of the `files` that hold a table of the same name in several formats: text, if there is any.
pub fn without_twins(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut best = HashMap::<_, Kind>::default();
    for file in files.iter().filter(|file| file.is_file()) {
        if let Some(stem) = stem(file, true) {
            best.entry(stem)
                .and_modify(|kind| *kind = Kind::of(file).min(*kind))
                .or_insert(Kind::of(file));
        }
    }
    let is_twin = |file: &Path| Some(*best.get(&stem(file, true)?)? < Kind::of(file));
    files.retain(|file| is_twin(file) != Some(true));
    files
}

/// Whether a file is named as one of the parts of a table: `part-00000-…`, `data_0` or `0000`.
fn is_part(file: &Path) -> bool {
    let Some(stem) = stem(file, true) else { return false };
    let numbered = ["part-", "part.", "part_", "data_", "data-"]
        .iter()
        .find_map(|start| stem.strip_prefix(start));
    numbered.map_or(stem.parse::<u64>().is_ok(), |rest| {
        rest.starts_with(|it: char| it.is_ascii_digit())
    })
}

/// The files of the one table that `folder` holds in parts. It has none if it holds anything else.
fn parts_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let is_named_as_table = depth > 0 || Kind::of(folder) != Kind::Text;
    let mut parts = Vec::new();
    for entry in files_in(folder) {
        if entry.is_dir() && name(&entry).contains('=') && depth < MAX_DEPTH {
            parts.extend(parts_in(&entry, depth + 1));
        } else if entry.is_file() && stem(&entry, true).is_some() {
            if !is_named_as_table && !is_part(&entry) {
                return Vec::new();
            }
            parts.push(entry);
        }
    }
    parts.sort_by_key(|part| (part.parent().map(Path::to_owned), name(part).len()));
    parts
}

impl Source {
    /// The one table at `path`, whatever its name.
    pub fn at(path: &Path) -> Self {
        Self { paths: vec![path.into()], stem: name_parts(path).0, sheet: None, has_lists: false }
    }

    /// The table that a key gives: a file in `folder`, or one of `tables` by its name without any ending.
    pub fn given(folder: &Path, tables: &[Self], name: &Path) -> Self {
        let file = folder.join(name);
        let is_meant = |table: &&Self| {
            (table.is_sheet() || !file.exists())
                && name.to_string_lossy().to_lowercase() == table.stem
        };
        tables.iter().find(is_meant).cloned().unwrap_or_else(|| Self::at(&file))
    }

    /// Whether `folder` is one table, in parts.
    pub fn is_in_parts(folder: &Path) -> bool {
        folder.is_dir() && !parts_in(folder, 0).is_empty()
    }

    /// The tables that these entries of a folder hold.
    pub fn among(entries: &[PathBuf], format: &Format) -> Vec<Self> {
        let mut sources = Vec::<Self>::new();
        for entry in entries {
            if entry.is_dir() {
                sources
                    .extend((format.infers && Self::is_in_parts(entry)).then(|| Self::at(entry)));
            } else if let Some(stem) = stem(entry, format.infers) {
                match (shard_of(&stem).filter(|_| format.infers), sources.last_mut()) {
                    (Some(stem), Some(last)) if last.stem == stem => last.paths.push(entry.clone()),
                    (Some(stem), _) => sources.push(Self { stem: stem.into(), ..Self::at(entry) }),
                    (None, _) => sources.extend(Self::within(entry, format)),
                }
            }
        }
        if format.infers { Self::under_headers(sources) } else { sources }
    }

    /// Joins each file such as `movies_header.csv` with those that it heads, as Neo4j has them.
    fn under_headers(mut sources: Vec<Self>) -> Vec<Self> {
        for header in sources.clone() {
            let Some(stem) = headed(header.path()) else { continue };
            let is_headed = |source: &mut Self| {
                let rest = source
                    .stem
                    .strip_prefix(&stem)
                    .map(|rest| rest.trim_start_matches(['_', '-']).trim_start_matches("part"));
                rest.is_some_and(|rest| {
                    rest.bytes().all(|it| it.is_ascii_digit() || b"_-".contains(&it))
                })
            };
            let rows =
                Vec::from_iter(sources.extract_if(.., is_headed).flat_map(|source| source.paths));
            if let Some(source) = sources.iter_mut().find(|source| **source == header) {
                source.paths.extend(rows);
                source.stem = stem;
            }
        }
        sources
    }

    /// The tables in one file.
    pub fn within(file: &Path, format: &Format) -> Vec<Self> {
        let kind = Kind::of(file);
        let names = kind.tables_in(file);
        if names.len() < 2 || kind == Kind::Xlsx && format.sheet.is_some() {
            return vec![Self::at(file)];
        }
        let sheet =
            |name: String| Self { stem: name.to_lowercase(), sheet: Some(name), ..Self::at(file) };
        names.into_iter().map(sheet).collect()
    }

    pub fn path(&self) -> &Path {
        &self.paths[0]
    }

    pub fn kind(&self) -> Kind {
        Kind::of(self.path())
    }

    pub fn is_sheet(&self) -> bool {
        self.sheet.is_some() && self.kind() == Kind::Xlsx
    }

    /// Its name in messages.
    pub fn title(&self) -> String {
        let file = self.path().file_name().unwrap_or_default().display();
        self.sheet.as_ref().map_or(file.to_string(), |sheet| format!("`{sheet}` in {file}"))
    }

    /// The names of its columns, if it can be read at all.
    pub fn header(&self, format: &Format) -> Option<Vec<String>> {
        let format = Format { header: Some(true), columns: None, ..format.for_glance() };
        let table = self.read(&Schema::open(&[&["id"]]), &format).ok()?;
        Some(table.names().into_iter().map(Into::into).collect())
    }

    pub fn read(&self, schema: &Schema, format: &Format) -> Result<Table, Error> {
        let files =
            |path: &PathBuf| if path.is_dir() { parts_in(path, 0) } else { vec![path.clone()] };
        let is_headed = self.paths.len() > 1 && headed(self.path()).is_some();
        let mut parts = Vec::<Table>::new();
        for file in self.paths.iter().flat_map(files) {
            if !format.is_glance || parts.iter().all(|part| part.len() == 0) {
                let header = is_headed.then_some(parts.is_empty()).or(format.header);
                let part = self.read_part(&file, schema, &Format { header, ..format.clone() })?;
                parts.push(match parts.first().filter(|_| is_headed) {
                    Some(header) => part.under(header)?,
                    None => part,
                });
            }
        }
        if parts.is_empty() {
            return Err(Error::in_file(self.path(), "this is a folder, and no table"));
        }
        let mut table = Table::concatenated(parts)?;
        table.path = self.path().into();
        table.stem = self.stem.clone();
        table.format = format.clone();
        if self.kind().is_rdf() {
            table.format.columns = None;
        }
        let mut names = table.names();
        names.sort_unstable();
        match names.array_windows().find(|[a, b]| a == b && !a.is_empty() && schema.is_open) {
            Some([name, _]) => Err(table.fault(format!("two columns are named `{name}`"))),
            None => Ok(table),
        }
    }

    /// Reads one file. Folders such as `year=2024` above it are further columns.
    fn read_part(&self, file: &Path, schema: &Schema, format: &Format) -> Result<Table, Error> {
        let mut part = match self.has_lists {
            true => lists::read(file, format)?,
            false => Kind::of(file).read(file, self.sheet.as_deref(), schema, format)?,
        };
        let folders = file.strip_prefix(self.path()).ok().and_then(Path::parent);
        for folder in folders.into_iter().flatten().map(|folder| folder.to_string_lossy()) {
            let (name, value) = folder.split_once('=').unwrap_or_default();
            let value = percent_decode_str(value)
                .decode_utf8_lossy()
                .replace("__HIVE_DEFAULT_PARTITION__", "");
            if !part.names().contains(&name) {
                let cells = std::iter::repeat_n(&value, part.len());
                part.columns.push(TypedColumn::text(name, cells.collect()));
            }
        }
        Ok(part)
    }
}

/// The table that a file such as `train-00000-of-00002` is a shard of.
fn shard_of(stem: &str) -> Option<&str> {
    let (start, _) = stem.split_once("-of-")?;
    let (table, number) = start.rsplit_once('-')?;
    number.parse::<u32>().ok().map(|_| table)
}

/// The table that a file such as `movies_header.csv` has the header of.
fn headed(file: &Path) -> Option<String> {
    let (stem, _) = name_parts(file);
    Some(stem.strip_suffix("header")?.strip_suffix(['_', '-'])?.into())
}

impl Table {
    /// The same rows, with the names that another file has for their columns.
    fn under(mut self, header: &Self) -> Result<Self, Error> {
        if self.len() > 0 && self.columns.len() != header.columns.len() {
            return Err(self
                .fault(format!("its rows do not have the columns {}", header.names().join(", "))));
        }
        self.columns
            .iter_mut()
            .zip(header.names())
            .for_each(|(column, name)| column.name = name.into());
        Ok(Self { has_header: true, ..self })
    }

    /// The rows of all `parts`, whose columns are matched by name.
    pub fn concatenated(mut parts: Vec<Table>) -> Result<Table, Error> {
        if parts.len() == 1 || parts.iter().all(|part| part.len() == 0) {
            return Ok(parts.swap_remove(0));
        }
        parts.retain(|part| part.len() > 0);
        let names = Vec::from_iter(parts[0].names().into_iter().map(String::from));
        for part in &mut parts {
            part.columns.sort_by_key(|column| names.iter().position(|name| *name == column.name));
            if part.names() != names {
                let own = part.names().join(", ");
                return Err(part.fault(format!(
                    "it has the columns {own}, but the first part has {}",
                    names.join(", ")
                )));
            }
        }
        let rows = parts
            .iter()
            .enumerate()
            .flat_map(|(index, part)| (0..part.len()).map(move |row| (index, row)));
        Ok(Table::gathered(&Vec::from_iter(&parts), &Vec::from_iter(rows)))
    }
}
