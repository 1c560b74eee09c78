//! Parquet. Each column is read by itself, so that one that cannot be read leaves the others whole.

use super::arrow::{self, Collector};
use super::guarded;
use crate::table::{Format, Table, Values};
use crate::{Error, expansion::Expansion};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use rayon::prelude::*;
use std::fs::File;
use std::path::Path;

/// The rows that are decoded at once.
const BATCH: usize = 2048;

pub fn read(path: &Path, format: &Format) -> Result<Table, Error> {
    let fault = |cause: String| Error::in_file(path, cause);
    let file = File::open(path).map_err(|error| fault(error.to_string()))?;
    let size = file.metadata().map_err(|error| fault(error.to_string()))?.len();
    // Parquet's own types say all that is needed, and say it alike for every writer.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let footer = guarded(|| ArrowReaderMetadata::load(&file, options)).map_err(fault)?;

    let groups = footer.metadata().row_groups();
    let total = |claim: fn(&parquet::file::metadata::RowGroupMetaData) -> i64| {
        groups.iter().fold(0u64, |sum, group| sum.saturating_add(claim(group).unsigned_abs()))
    };
    let rows = total(|group| group.num_rows());
    let unpacked = total(|group| group.total_byte_size()).saturating_add(rows);
    Expansion::TABLE.check(size, unpacked).map_err(|error| fault(error.to_string()))?;
    let rows = format.most_rows().min(rows as usize);

    let collect = |index: usize| -> Result<Collector, ParquetError> {
        let mask = ProjectionMask::roots(footer.parquet_schema(), [index]);
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(path)?, footer.clone());
        let mut collector = Collector::default();
        for batch in
            builder.with_projection(mask).with_batch_size(BATCH).with_limit(rows).build()?
        {
            collector.push(batch?.column(0), format);
            Expansion::TABLE.check(size, collector.bytes() as u64)?;
        }
        Ok(collector)
    };
    let column = |(index, field): (usize, &arrow_schema::FieldRef)| {
        let unreadable =
            |cause| Collector::Typed(Values::Unreadable(format!("cannot be read: {cause}")));
        guarded(|| collect(index)).unwrap_or_else(unreadable).finish(field.name(), rows)
    };
    let columns = footer.schema().fields().par_iter().enumerate().map(column).collect();
    let notes = footer.metadata().file_metadata().key_value_metadata();
    let pandas = notes.into_iter().flatten().find(|note| note.key == "pandas");
    Ok(arrow::table(path, columns, rows, pandas.and_then(|note| note.value.as_deref()), format))
}
