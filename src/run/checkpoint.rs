//! One checkpoint file: the progress, and each table in its [`Form`].

use super::{Progress, archive};
use crate::cluster::Group;
use crate::error::{Error, Result};
use crate::store::Weights;
use crate::store::{Form, Layout, Medium, PackedRows, RowFile};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
struct Header {
    progress: Progress,
    tables: Vec<Form>,
}

/// Every worker must call it, and the lead writes.
pub(super) fn write(path: &Path, progress: &Progress, weights: &Weights) -> Result<()> {
    let tables = weights.tables.iter().map(|table| table.form()).collect::<Result<_>>()?;
    let header = Header { progress: progress.clone(), tables };
    let save = |out: &mut dyn Write| {
        weights
            .tables
            .iter()
            .zip(&header.tables)
            .try_for_each(|(table, form)| table.save(form, out))
    };
    match weights.group.is_lead() {
        true => archive::write(path, &header, |writer| save(writer)),
        false => save(&mut io::sink())
            .map_err(|error| error.downcast().unwrap_or_else(|_| Error::abandoned())),
    }
}

/// The file that holds the rows of a filed table, for all checkpoints in `folder`.
pub(super) fn rows_path(folder: &Path, layout: &Layout) -> PathBuf {
    folder.join(&layout.name).with_added_extension("rows")
}

/// A checkpoint that is whole.
pub struct Checkpoint {
    pub progress: Progress,
    path: PathBuf,
    forms: Vec<Form>,
    reader: archive::Reader,
}

impl Checkpoint {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let (Header { progress, tables }, reader) = archive::Reader::open(path)?;
        Ok(Self { progress, path: path.into(), forms: tables, reader })
    }

    /// Whether some of its rows are in a file of their own.
    pub fn is_filed(&self) -> bool {
        self.forms.iter().any(|form| form.filed)
    }

    /// The weights, to read where they lie.
    pub fn weights(self, untouched: Vec<PackedRows>, group: &Group) -> Result<Weights> {
        let calibration = self.progress.calibration.clone();
        self.locked(untouched)
            .and_then(|(tables, lock)| Weights::at_rest(tables, calibration, group, lock))
    }

    /// Tables of which only the rows that they hold are of use, and the lock that keeps those.
    pub fn held_tables(self) -> Result<(Vec<PackedRows>, File)> {
        let empty = self.empty_tables();
        self.locked(empty)
    }

    fn empty_tables(&self) -> Vec<PackedRows> {
        self.forms.iter().map(|form| PackedRows::empty(form.layout.clone())).collect()
    }

    fn locked(mut self, untouched: Vec<PackedRows>) -> Result<(Vec<PackedRows>, File)> {
        let tables = self.tables(untouched)?;
        let is_filed = self.is_filed();
        let file = self.reader.into_file();
        // While it is locked it is not pruned, and while it exists its slots are spared.
        if is_filed && file.lock_shared().is_ok() && !self.path.exists() {
            return Err(Error::failure("training has just replaced the model; try again"));
        }
        Ok((tables, file))
    }

    /// Lays the stored rows over the tables of step 0.
    pub fn tables(&mut self, untouched: Vec<PackedRows>) -> Result<Vec<PackedRows>> {
        let path = self.path.clone();
        let mismatch = || {
            Error::in_file(&path, "its tables do not have the shapes that the run's config gives")
        };
        if !untouched.iter().map(PackedRows::layout).eq(self.forms.iter().map(|form| &form.layout))
        {
            return Err(mismatch());
        }
        let mut tables = Vec::new();
        for (table, Form { layout, stored, filed }) in untouched.into_iter().zip(self.forms.clone())
        {
            let count = stored.unwrap_or(layout.rows);
            let ids = self.numbers(stored.unwrap_or(0))?;
            if ids.iter().any(|&id| id as usize >= layout.rows) {
                return Err(mismatch());
            }
            let ids = (0..count).map(|at| ids.get(at).copied().unwrap_or(at as u32));
            tables.push(if filed {
                let folder = path.parent().unwrap_or(&path);
                let file = RowFile::open(&rows_path(folder, &layout), layout.row_bytes())?;
                table.with(Medium::File(file), ids.zip(self.numbers(count)?))
            } else {
                let (bytes, start) = self.reader.map(count * layout.row_bytes())?;
                table.with(Medium::Checkpoint { bytes, start }, ids.zip(0..))
            });
        }
        Ok(tables)
    }

    /// Reads every row that it has in a file of rows, and fails if one is damaged.
    pub(super) fn verify_rows(mut self) -> Result<()> {
        self.tables(self.empty_tables())?.iter().try_for_each(PackedRows::verify)
    }

    /// The slots that it has in the file of one table.
    pub(super) fn slots(mut self, wanted: &Layout) -> Result<Vec<u32>> {
        for Form { layout, stored, filed } in self.forms.clone() {
            let count = stored.unwrap_or(layout.rows);
            self.reader.map(4 * stored.unwrap_or(0))?;
            if filed && layout == *wanted {
                return self.numbers(count);
            }
            self.reader.map(count * if filed { 4 } else { layout.row_bytes() })?;
        }
        Ok(Vec::new())
    }

    fn numbers(&mut self, count: usize) -> Result<Vec<u32>> {
        let mut numbers = vec![0; count];
        self.reader.array(&mut numbers).map(|()| numbers)
    }
}
