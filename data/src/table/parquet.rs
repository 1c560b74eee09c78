//! Parquet as the lines that a spreadsheet would show: the names in the first, and then the rows.

use super::cells::joined;
use super::lines::Line;
use crate::{Error, expansion::Expansion};
use jiff::Timestamp;
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

const INDEX: &str = "__index_level_0__";

/// The library panics on some damaged files.
fn guarded<T>(work: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|_| "the file is damaged")?;
    outcome.map_err(|error| error.to_string())
}

fn counts_nanoseconds(column: &Type) -> bool {
    matches!(
        column.get_basic_info().logical_type_ref(),
        Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS
    )
}

fn text(field: &Field, in_nanoseconds: bool) -> Result<String, String> {
    let time = |count: i64, nanoseconds: i128| {
        let time = Timestamp::from_nanosecond(i128::from(count) * nanoseconds);
        time.map(|time| time.to_string()).map_err(|error| error.to_string())
    };
    Ok(match *field {
        Field::Null => String::new(),
        Field::Str(ref text) => text.clone(),
        Field::Bytes(ref bytes) => match bytes.as_utf8() {
            Ok(text) => text.into(),
            Err(_) => bytes.data().iter().map(|byte| format!("{byte:02x}")).collect(),
        },
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        Field::Date(days) => time(days.into(), 86_400_000_000_000)?.replace("T00:00:00Z", ""),
        Field::TimestampMillis(count) => time(count, 1_000_000)?,
        Field::TimestampMicros(count) => time(count, 1000)?,
        Field::Long(count) if in_nanoseconds => time(count, 1)?,
        ref plain => plain.to_string(),
    })
}

pub fn lines(path: &Path) -> Result<impl Iterator<Item = Result<Line, Error>>, Error> {
    let fault = |cause: String| Error::in_file(path, cause);
    let file = File::open(path).map_err(|error| fault(error.to_string()))?;
    let size = file.metadata().map_err(|error| fault(error.to_string()))?.len();
    let reader = guarded(|| SerializedFileReader::new(file)).map_err(fault)?;

    let metadata = reader.metadata().file_metadata();
    let groups = reader.metadata().row_groups();
    let claims = groups.iter().flat_map(|group| [group.total_byte_size(), group.num_rows()]);
    let unpacked = claims.fold(0u64, |sum, claim| sum.saturating_add(claim.unsigned_abs()));
    Expansion::TABLE.check(size, unpacked).map_err(|error| fault(error.to_string()))?;

    let columns = metadata.schema().get_fields();
    if let Some(column) = columns.iter().find(|column| !column.is_primitive()) {
        let name = column.name();
        return Err(fault(format!("`{name}` holds lists or records; give each value a column")));
    }
    // As in a CSV file, an index that pandas has given no name comes first.
    let has_index = columns.last().is_some_and(|column| column.name() == INDEX);
    let line = move |mut cells: Vec<String>| {
        cells.rotate_right(usize::from(has_index));
        joined(cells)
    };
    let names = columns.iter().map(|column| column.name().replace(INDEX, ""));
    let header = Line { number: 1, text: line(names.collect()) };
    let in_nanoseconds = Vec::from_iter(columns.iter().map(|column| counts_nanoseconds(column)));

    let mut rows = guarded(|| Ok(reader.into_iter())).map_err(fault)?;
    let mut next = move || -> Result<Option<String>, String> {
        let Some(row) = guarded(|| rows.next().transpose())? else { return Ok(None) };
        let cells = row.get_column_iter().zip(&in_nanoseconds);
        let cells = cells.map(|((_, field), &in_nanoseconds)| text(field, in_nanoseconds));
        cells.collect::<Result<Vec<_>, _>>().map(|cells| Some(line(cells)))
    };
    let rows = (2..).map_while(move |number| {
        let text = next().map_err(|cause| Error::at_line(path, number, cause)).transpose()?;
        Some(text.map(|text| Line { number, text }))
    });
    Ok([Ok(header)].into_iter().chain(rows.fuse()))
}
