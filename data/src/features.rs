//! A frozen row of numbers for each entity, such as the encoding of its description.

use crate::folder::name;
use crate::table::{self, Separator};
use crate::triples::wikikg;
use crate::{Array, Error, Labels, Location};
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
    /// The file that names the entity of each row.
    names: Option<PathBuf>,
}

impl Features {
    /// The file beside the features that names their rows, without its ending.
    pub(crate) const NAMES_STEM: &str = "entities";

    /// Opens the features of the triples at `data`: the file `name` beside them, or else one with
    /// a usual name, if there is one.
    pub fn find(data: &Location, name: Option<&Path>) -> Result<Option<Self>, Error> {
        let mut files = Self::files(data, name)?.into_iter();
        let Some(array) = files.next() else {
            let others =
                files_named(data, &Self::folder(&data.path), |name| name.ends_with(".npy"));
            if let Some(other) = others.first().filter(|_| wikikg::find(&data.path).is_none()) {
                tracing::info!("{} is not read; set data.features to use it", other.display());
            }
            return Ok(None);
        };
        Self::open(&array, files.next()).map(Some)
    }

    /// What [`Self::find`] reads: the array if there is one, and then the names of its rows if they have any.
    pub fn files(data: &Location, name: Option<&Path>) -> Result<Vec<PathBuf>, Error> {
        let folder = Self::folder(&data.path);
        let mut files = match name {
            Some(name) => vec![folder.join(name)],
            None => files_named(data, &folder, |name| FILES.contains(&name)),
        };
        if files.len() > 1 {
            let cause = "several files could be the features; name one with data.features";
            return Err(Error::in_file(&folder, cause));
        }
        let names_rows = |name: &str| {
            name.strip_prefix(Self::NAMES_STEM)
                .is_some_and(|ending| [".txt", ".tsv", ".csv"].contains(&ending))
        };
        let beside = files.first().and_then(|array| array.parent());
        files.extend(beside.and_then(|folder| files_named(data, folder, names_rows).pop()));
        Ok(files)
    }

    /// Whether its digest covers only some of the rows.
    pub fn is_sampled(&self) -> bool {
        self.shape()[0] * self.shape()[1] > MAX_READ
    }

    /// Where the features of the triples at `data` are looked for.
    pub fn folder(data: &Path) -> PathBuf {
        let beside = if data.is_dir() { data } else { data.parent().unwrap_or(data) };
        wikikg::find(data).unwrap_or(beside.into())
    }

    fn open(path: &Path, names: Option<PathBuf>) -> Result<Self, Error> {
        let array = Array::open(path)?;
        let [rows, width] = array.shape();
        if !(1..=Labels::LIMIT).contains(&rows) || !(1..=MAX_WIDTH).contains(&width) {
            let limits = format!("1 to {} rows of 1 to {MAX_WIDTH} values", Labels::LIMIT);
            return Err(array.error(format!("features have {limits}, not {rows} of {width}")));
        }
        let count = if rows * width <= MAX_READ { rows } else { SAMPLE.min(rows) };
        let sample = (0..count).map(|index| index * rows / count);
        array.prefetch(sample.clone());
        let mut hash = Xxh3Default::new();
        let mut total = 0.0;
        let mut values = vec![0.0; width];
        hash.update(bytemuck::bytes_of(&[rows as u64, width as u64]));
        for row in sample {
            array.floats(row, &mut values)?;
            hash.update(bytemuck::cast_slice(&values));
            total += values.iter().map(|value| f64::from(value.abs())).sum::<f64>();
        }
        Ok(Self { array, digest: hash.digest(), typical_length: total / count as f64, names })
    }

    /// `[entities, width]`
    pub fn shape(&self) -> [usize; 2] {
        self.array.shape()
    }

    /// The entity of each row: the lines of `entities.txt` beside the file, or else their numbers.
    pub(crate) fn labels(&self) -> Result<Labels, Error> {
        let Some(path) = self.names.clone() else { return Ok(Labels::numbered(self.shape()[0])) };
        let mut first = None;
        let mut rest = Labels::default();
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
}

impl PartialEq for Features {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// The files of `folder` whose names, in lower case, are `wanted`.
fn files_named(data: &Location, folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    data.files_in(folder).into_iter().filter(|file| wanted(&name(file))).collect()
}
