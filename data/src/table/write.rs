//! Writes a table in the format that its name says.

use super::{Format, Source};
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, FloatType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

const ROW_GROUP: usize = 1 << 20;

/// A value to write.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum Cell<'a> {
    Text(Cow<'a, str>),
    Number(f32),
    Count(usize),
    Flag(bool),
}

impl Cell<'_> {
    /// Its text, if it is a label or a name.
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Its value, if it is a score or another real number.
    pub fn number(&self) -> Option<f32> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

/// How a table is stored.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Encoding {
    Csv,
    Tsv,
    Parquet,
}

impl Encoding {
    /// The encoding of a file with this name, unless the name promises a format that is not written.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "tsv" | "tab" => Some(Self::Tsv),
            "parquet" | "pq" => Some(Self::Parquet),
            "json" | "jsonl" | "xls" | "xlsx" | "gz" | "zip" | "feather" | "arrow" => None,
            _ => Some(Self::Csv),
        }
    }

    /// Writes `cells`, row by row. Each column has one kind of cell.
    pub fn write(
        self,
        out: impl Write + Send,
        header: &[String],
        cells: &[Cell],
    ) -> io::Result<()> {
        let separator = match self {
            Self::Csv => b',',
            Self::Tsv => b'\t',
            Self::Parquet => return Ok(write_parquet(out, header, cells)?),
        };
        let mut writer =
            csv::WriterBuilder::new().delimiter(separator).has_headers(false).from_writer(out);
        writer.serialize(Vec::from_iter(header.iter().map(|name| guarded(name))))?;
        for row in cells.chunks_exact(header.len()) {
            writer.serialize(Vec::from_iter(row.iter().map(|cell| match cell {
                Cell::Text(text) => Cell::Text(guarded(text)),
                other => other.clone(),
            })))?;
        }
        writer.flush()
    }

    /// The names that [`Self::write`] was given for this file, if it could have written it.
    pub fn header(self, path: &Path) -> Option<Vec<String>> {
        let mut builder = csv::ReaderBuilder::new();
        let names = match self {
            Self::Csv => builder.from_path(path).ok()?.headers().ok()?.clone(),
            Self::Tsv => builder.delimiter(b'\t').from_path(path).ok()?.headers().ok()?.clone(),
            Self::Parquet => return Source::at(path).header(&Format::default()),
        };
        Some(names.iter().map(|name| unguarded(name).unwrap_or(name).into()).collect())
    }
}

/// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
fn guarded(label: &str) -> Cow<'_, str> {
    if looks_like_formula(label) { format!("'{label}").into() } else { label.into() }
}

/// The label that was guarded, if `cell` is one.
pub(crate) fn unguarded(cell: &str) -> Option<&str> {
    cell.strip_prefix('\'').filter(|label| looks_like_formula(label))
}

fn looks_like_formula(label: &str) -> bool {
    label.starts_with(['=', '+', '-', '@']) && !label.parse::<f64>().is_ok_and(f64::is_finite)
}

fn write_parquet(
    out: impl Write + Send,
    header: &[String],
    cells: &[Cell],
) -> parquet::errors::Result<()> {
    let field = |(column, name): (usize, &String)| {
        let (physical, logical) = match cells.get(column) {
            Some(Cell::Text(_)) | None => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Some(Cell::Number(_)) => (Physical::FLOAT, None),
            Some(Cell::Count(_)) => (Physical::INT64, None),
            Some(Cell::Flag(_)) => (Physical::BOOLEAN, None),
        };
        let builder = Type::primitive_type_builder(name, physical).with_logical_type(logical);
        builder.with_repetition(Repetition::REQUIRED).build().map(Arc::new)
    };
    let fields = header.iter().enumerate().map(field).collect::<Result<_, _>>()?;
    let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(out, schema.into(), properties.into())?;
    for rows in cells.chunks(ROW_GROUP * header.len()) {
        let mut group = file.next_row_group()?;
        for first in 0..header.len() {
            let column = group.next_column()?.expect("the schema has each column");
            write_column(column, rows[first..].iter().step_by(header.len()))?;
        }
        group.close()?;
    }
    file.close().map(drop)
}

fn write_column<'a>(
    mut column: SerializedColumnWriter,
    cells: impl Iterator<Item = &'a Cell<'a>>,
) -> parquet::errors::Result<()> {
    let mut texts = vec![];
    let mut numbers = vec![];
    let mut counts = vec![];
    let mut flags = vec![];
    cells.for_each(|cell| match *cell {
        Cell::Text(ref text) => texts.push(ByteArray::from(&**text)),
        Cell::Number(number) => numbers.push(number),
        Cell::Count(count) => counts.push(count as i64),
        Cell::Flag(flag) => flags.push(flag),
    });
    if !texts.is_empty() {
        column.typed::<ByteArrayType>().write_batch(&texts, None, None)?;
    } else if !numbers.is_empty() {
        column.typed::<FloatType>().write_batch(&numbers, None, None)?;
    } else if !counts.is_empty() {
        column.typed::<Int64Type>().write_batch(&counts, None, None)?;
    } else {
        column.typed::<BoolType>().write_batch(&flags, None, None)?;
    }
    column.close()
}
