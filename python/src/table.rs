//! An answer as Arrow's columns, with the types that its Parquet file has.

use arrow_array::{ArrayRef, BooleanArray, Float32Array, Int64Array, RecordBatch, StringArray};
use arrow_pyarrow::PyArrowType;
use graphburn::{Answer, Cell};
use std::sync::Arc;

/// The columns, and the JSON of each row's paths if there are any.
pub type Table = (PyArrowType<RecordBatch>, Option<String>);

pub fn of(answer: &Answer) -> Table {
    let columns = answer.header().iter().enumerate().map(|(at, name)| (name, column(answer, at)));
    let batch = RecordBatch::try_from_iter(columns).expect("each row has a cell for each column");
    (PyArrowType(batch), answer.paths().map(|paths| super::json(&paths)))
}

fn column(answer: &Answer, at: usize) -> ArrayRef {
    let cells = || answer.rows().map(|row| &row[at]);
    let count =
        |cell: &Cell| if let Cell::Count(count) = *cell { Some(count as i64) } else { None };
    match cells().next() {
        Some(Cell::Text(_)) | None => Arc::new(StringArray::from_iter(cells().map(Cell::text))),
        Some(Cell::Number(_)) => Arc::new(Float32Array::from_iter(cells().map(Cell::number))),
        Some(Cell::Count(_)) => Arc::new(Int64Array::from_iter(cells().map(count))),
        Some(Cell::Flag(_)) => {
            Arc::new(BooleanArray::from_iter(cells().map(|cell| Some(*cell == Cell::Flag(true)))))
        }
    }
}
