//! A frozen row of numbers for each entity, such as the encoding of its description.

use crate::folder::{files_in, name};
use crate::table::{self, Separator};
use crate::triples::wikikg;
use crate::{Array, Error, Labels};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::Xxh3Default;

/// The files that are taken for features without being named in the config.
const FILES: [&str; 3] = ["entity_feat.npy", "entity_features.npy", "features.npy"];
const MAX_WIDTH: usize = 1 << 16;
/// A file of up to this many values is read whole when it opens; a larger one, in [`SAMPLE`] rows.
const MAX_READ: usize = 1 << 26;
const SAMPLE: usize = 4096;

/// A mapped `.npy` matrix, with a row for each entity.
#[derive(Clone, Debug)]
pub struct Features {
    /// The values.
    pub array: Array,
    /// A hash of the shape and of the rows that were read, by which a run knows its features.
    pub digest: u64,
    /// The mean L1 length of those rows.
    pub typical_length: f64,
}

impl Features {
    /// The file beside the features that names their rows, without its ending.
    pub(crate) const NAMES_STEM: &str = "entities";

    /// Opens the features of the triples at `data`: the file `name` beside them, or else one with
    /// a usual name, if there is one.
    pub fn find(data: &Path, name: Option<&Path>) -> Result<Option<Self>, Error> {
        let folder = Self::folder(data);
        if let Some(name) = name {
            return Self::open(&folder.join(name)).map(Some);
        }
        let mut arrays = files_named(&folder, |name| FILES.contains(&name));
        if arrays.len() > 1 {
            let cause = "several files could be the features; name one with data.features";
            return Err(Error::in_file(&folder, cause));
        } else if arrays.is_empty()
            && wikikg::find(data).is_none()
            && let Some(other) = files_named(&folder, |name| name.ends_with(".npy")).first()
        {
            tracing::info!("{} is not read; set data.features to use it", other.display());
        }
        arrays.pop().map(|path| Self::open(&path)).transpose()
    }

    /// Where the features of the triples at `data` are looked for.
    pub fn folder(data: &Path) -> PathBuf {
        let beside = if data.is_dir() { data } else { data.parent().unwrap_or(data) };
        wikikg::find(data).unwrap_or(beside.into())
    }

    fn open(path: &Path) -> Result<Self, Error> {
        let array = Array::open(path)?;
        let [rows, width] = array.shape();
        if !(1..=Labels::LIMIT).contains(&rows) || !(1..=MAX_WIDTH).contains(&width) {
            let limits = format!("1 to {} rows of 1 to {MAX_WIDTH} values", Labels::LIMIT);
            return Err(array.error(format!("features have {limits}, not {rows} of {width}")));
        }
        let count = if rows * width <= MAX_READ { rows } else { SAMPLE.min(rows) };
        let sample = (0..count).map(|index| index * rows / count);
        array.prefetch(sample.clone());
        let (mut hash, mut total, mut values) = (Xxh3Default::new(), 0.0, vec![0.0; width]);
        hash.update(bytemuck::bytes_of(&[rows as u64, width as u64]));
        for row in sample {
            array.floats(row, &mut values)?;
            hash.update(bytemuck::cast_slice(&values));
            total += values.iter().map(|value| f64::from(value.abs())).sum::<f64>();
        }
        Ok(Self { array, digest: hash.digest(), typical_length: total / count as f64 })
    }

    /// `[entities, width]`
    pub fn shape(&self) -> [usize; 2] {
        self.array.shape()
    }

    /// The entity of each row: the lines of `entities.txt` beside the file, or else their numbers.
    pub(crate) fn labels(&self) -> Result<Labels, Error> {
        let Some(path) = self.names_file() else { return Ok(Labels::numbered(self.shape()[0])) };
        let (mut first, mut rest) = (None, Labels::default());
        table::rows(&path, Separator::Tab, |cells| {
            let (count, [label]) = (rest.count(), cells) else {
                return Err(format!("expected one label a line, found {} cells", cells.len()));
            };
            match first {
                None => first = Some(label.to_string()),
                Some(_) if rest.intern(label) as usize == count => {}
                Some(_) => return Err(format!("`{label}` is named twice")),
            }
            Ok(())
        })?;
        // With one line more than there are rows, the first is a header.
        let Some(first) = first.filter(|_| rest.count() != self.shape()[0]) else {
            return self.require_rows(rest.count()).map(|()| rest);
        };
        if rest.id(&first).is_some() {
            return Err(Error::in_file(&path, format!("`{first}` is named twice")));
        }
        self.require_rows(rest.count() + 1)?;
        let mut labels = Labels::from_iter([first.as_str()]);
        rest.iter().for_each(|label| _ = labels.intern(&label));
        Ok(labels)
    }

    pub(crate) fn require_rows(&self, entities: usize) -> Result<(), Error> {
        match self.shape()[0] {
            rows if rows == entities => Ok(()),
            rows => Err(self.array.error(format!("it has {rows} rows for {entities} entities"))),
        }
    }

    /// Explains that an entity of the triples, which `cause` names, has no row here.
    pub(crate) fn lacks(&self, cause: &str) -> String {
        format!(
            "{cause}. Each entity needs a row of {}, in the order of an entities.txt beside it, or \
             else by number; data.features = \"none\" trains without features",
            self.array.path().display()
        )
    }

    fn names_file(&self) -> Option<PathBuf> {
        let endings = [".txt", ".tsv", ".csv"];
        let is_it = |name: &str| {
            name.strip_prefix(Self::NAMES_STEM).is_some_and(|ending| endings.contains(&ending))
        };
        files_named(self.array.path().parent()?, is_it).pop()
    }
}

impl PartialEq for Features {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// The files of `folder` whose names, in lower case, are `wanted`.
fn files_named(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    files_in(folder).into_iter().filter(|file| wanted(&name(file))).collect()
}
