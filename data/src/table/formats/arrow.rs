//! Arrow's arrays as typed columns, for Parquet and for Arrow's own files.

use crate::table::dictionary::DictionaryBuilder;
use crate::table::numbers::MAX_WIDTH;
use crate::table::places::Places;
use crate::table::{Format, Table, TypedColumn, Values};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};
use serde::Deserialize;
use std::path::Path;

/// Takes the arrays of one column, batch by batch.
pub enum Collector {
    Text(DictionaryBuilder),
    Typed(Values),
}

impl Default for Collector {
    fn default() -> Self {
        Self::Typed(Values::Numbers(Vec::new()))
    }
}

impl Collector {
    pub fn push(&mut self, array: &dyn Array, format: &Format) {
        if let Some(dictionary) = array.as_any_dictionary_opt() {
            return match arrow_select::take::take(dictionary.values(), dictionary.keys(), None) {
                Ok(values) => self.push(&values, format),
                Err(error) => self.refuse(format!("is damaged: {error}")),
            };
        }
        let is_first = matches!(self, Self::Typed(Values::Numbers(values)) if values.is_empty());
        if let Some(times) = times(array) {
            if is_first {
                *self = Self::Typed(Values::Times(Vec::new()));
            }
            if let Self::Typed(Values::Times(all)) = self {
                all.extend(times);
            }
        } else if let (Some(numbers), Self::Typed(Values::Numbers(all))) =
            (numbers(array), &mut *self)
        {
            all.extend(numbers);
        } else if let Some(lists) = lists(array) {
            if is_first {
                *self = Self::Typed(Values::Vectors { width: 0, values: Vec::new() });
            }
            lists.into_iter().for_each(|list| self.push_list(list));
        } else {
            self.push_texts(array, format);
        }
    }

    fn refuse(&mut self, cause: impl Into<String>) {
        *self = Self::Typed(Values::Unreadable(cause.into()));
    }

    /// Until a list has shown the width, a missing one is a single NaN.
    fn push_list(&mut self, list: Option<ArrayRef>) {
        let Self::Typed(Values::Vectors { width, values }) = self else { return };
        let Some(list) = list.filter(|list| !list.is_empty()) else {
            return values.resize(values.len() + (*width).max(1), f32::NAN);
        };
        let is_finite = |numbers: &Vec<f64>| !numbers.iter().any(|&it| (it as f32).is_infinite());
        let Some(numbers) = numbers(&list).filter(is_finite) else {
            return self.refuse("holds lists of other things than finite numbers");
        };
        if *width == 0 && numbers.len() <= MAX_WIDTH {
            *width = numbers.len();
            values.resize(values.len() * *width, f32::NAN);
        }
        match numbers.len() {
            len if len == *width => values.extend(numbers.iter().map(|&number| number as f32)),
            len if len > MAX_WIDTH => {
                self.refuse(format!("holds lists past the limit of {MAX_WIDTH}"))
            }
            _ => self.refuse("holds lists of different lengths"),
        }
    }

    fn push_texts(&mut self, array: &dyn Array, format: &Format) {
        // Whole numbers become text once one is too large for a float.
        if let Self::Typed(Values::Numbers(earlier)) = self {
            let mut builder = DictionaryBuilder::default();
            for number in earlier {
                builder.push(&if number.is_nan() { String::new() } else { number.to_string() });
            }
            *self = Self::Text(builder);
        }
        let Self::Text(builder) = self else { return };
        let mut spelled = |spell: &dyn Fn(usize) -> String| {
            for row in 0..array.len() {
                builder.push(&if array.is_null(row) { String::new() } else { spell(row) });
            }
        };
        let decimal =
            |text: String, scale: i8| if scale == 0 && !format.infers { text + "." } else { text };
        downcast_integer_array!(
            array => spelled(&|row| array.value(row).to_string()),
            DataType::Utf8 => array.as_string::<i32>().iter().for_each(|text| builder.push(text.unwrap_or(""))),
            DataType::LargeUtf8 => array.as_string::<i64>().iter().for_each(|text| builder.push(text.unwrap_or(""))),
            DataType::Utf8View => array.as_string_view().iter().for_each(|text| builder.push(text.unwrap_or(""))),
            DataType::Boolean => spelled(&|row| array.as_boolean().value(row).to_string()),
            DataType::FixedSizeBinary(16) if format.infers => spelled(&|row| uuid(array.as_fixed_size_binary().value(row))),
            DataType::FixedSizeBinary(_) => spelled(&|row| binary(array.as_fixed_size_binary().value(row), format)),
            DataType::Binary => spelled(&|row| binary(array.as_binary::<i32>().value(row), format)),
            DataType::LargeBinary => spelled(&|row| binary(array.as_binary::<i64>().value(row), format)),
            DataType::BinaryView => spelled(&|row| binary(array.as_binary_view().value(row), format)),
            &DataType::Decimal32(_, scale) => spelled(&|row| decimal(array.as_primitive::<Decimal32Type>().value_as_string(row), scale)),
            &DataType::Decimal64(_, scale) => spelled(&|row| decimal(array.as_primitive::<Decimal64Type>().value_as_string(row), scale)),
            &DataType::Decimal128(_, scale) => spelled(&|row| decimal(array.as_primitive::<Decimal128Type>().value_as_string(row), scale)),
            &DataType::Decimal256(_, scale) => spelled(&|row| decimal(array.as_primitive::<Decimal256Type>().value_as_string(row), scale)),
            other => self.refuse(format!("holds values of the type {other}")),
        );
    }

    /// The bytes that it holds, roughly.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Text(builder) => builder.bytes(),
            Self::Typed(Values::Numbers(values) | Values::Times(values)) => values.len(),
            Self::Typed(Values::Vectors { values, .. }) => values.len(),
            Self::Typed(_) => 0,
        }
    }

    pub fn finish(self, name: &str, rows: usize) -> TypedColumn {
        let values = match self {
            Self::Text(builder) => Values::Text(builder.finish()),
            Self::Typed(Values::Vectors { width: 0, .. }) => Values::Numbers(vec![f64::NAN; rows]),
            Self::Typed(values) => values,
        };
        let found = match &values {
            Values::Text(dictionary) => dictionary.codes.len(),
            Values::Numbers(values) | Values::Times(values) => values.len(),
            Values::Vectors { width, values } => values.len() / width,
            Values::Unreadable(_) => rows,
        };
        let damaged = || Values::Unreadable(format!("is damaged: it has {found} of {rows} rows"));
        TypedColumn::new(name, if found == rows { values } else { damaged() }, rows)
    }
}

fn mapped<T: ArrowPrimitiveType>(
    array: &dyn Array,
    convert: impl Fn(T::Native) -> f64,
) -> Vec<f64> {
    array.as_primitive::<T>().iter().map(|value| value.map_or(f64::NAN, &convert)).collect()
}

/// The values of an array of numbers, unless a float would round any.
fn numbers(array: &dyn Array) -> Option<Vec<f64>> {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let values = match array.data_type() {
        DataType::Null => vec![f64::NAN; array.len()],
        DataType::Float16 => mapped::<Float16Type>(array, Into::into),
        DataType::Float32 => mapped::<Float32Type>(array, Into::into),
        DataType::Float64 => mapped::<Float64Type>(array, Into::into),
        DataType::Int8 => mapped::<Int8Type>(array, Into::into),
        DataType::Int16 => mapped::<Int16Type>(array, Into::into),
        DataType::Int32 => mapped::<Int32Type>(array, Into::into),
        DataType::Int64 => mapped::<Int64Type>(array, |value| value as f64),
        DataType::UInt8 => mapped::<UInt8Type>(array, Into::into),
        DataType::UInt16 => mapped::<UInt16Type>(array, Into::into),
        DataType::UInt32 => mapped::<UInt32Type>(array, Into::into),
        DataType::UInt64 => mapped::<UInt64Type>(array, |value| value as f64),
        &DataType::Time32(unit) => counted::<i32>(array, per_second(unit)),
        &DataType::Time64(unit) | &DataType::Duration(unit) => {
            counted::<i64>(array, per_second(unit))
        }
        _ => return None,
    };
    let is_rounded = array.data_type().is_integer() && values.iter().any(|it| it.abs() >= EXACT);
    (!is_rounded).then_some(values)
}

/// The seconds since 1970 of an array of dates or timestamps.
fn times(array: &dyn Array) -> Option<Vec<f64>> {
    Some(match *array.data_type() {
        DataType::Date32 => mapped::<Date32Type>(array, |days| f64::from(days) * 86_400.0),
        DataType::Date64 => counted::<i64>(array, per_second(TimeUnit::Millisecond)),
        DataType::Timestamp(unit, _) => counted::<i64>(array, per_second(unit)),
        _ => return None,
    })
}

fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

/// The seconds of an array that counts so many units to the second.
fn counted<T: bytemuck::Pod + Into<i64>>(array: &dyn Array, per_second: i64) -> Vec<f64> {
    let data = array.to_data();
    let counts: &[T] = bytemuck::cast_slice(data.buffers()[0].as_slice());
    let seconds = |row: usize| {
        let count: i64 = counts[data.offset() + row].into();
        (count / per_second) as f64 + (count % per_second) as f64 / per_second as f64
    };
    (0..array.len()).map(|row| if array.is_null(row) { f64::NAN } else { seconds(row) }).collect()
}

fn lists(array: &dyn Array) -> Option<Vec<Option<ArrayRef>>> {
    Some(match array.data_type() {
        DataType::List(_) => array.as_list::<i32>().iter().collect(),
        DataType::LargeList(_) => array.as_list::<i64>().iter().collect(),
        DataType::FixedSizeList(..) => array.as_fixed_size_list().iter().collect(),
        _ => return None,
    })
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn uuid(bytes: &[u8]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hexadecimal(&bytes[group])).join("-")
}

/// Bytes are text if they can be, as older writers store strings.
fn binary(bytes: &[u8], format: &Format) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if !(format.infers && text.contains(char::is_control)) => text.into(),
        _ => hexadecimal(bytes),
    }
}

/// What pandas notes of a frame beside its columns.
#[derive(Default, Deserialize)]
struct Pandas {
    index_columns: Vec<Index>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Index {
    Column(String),
    /// An index that counts, and so is not stored.
    Range {
        name: Option<String>,
        start: i64,
        step: i64,
    },
}

/// The table of `columns` without its empty rows. As in a CSV file, the index of `pandas` comes first.
pub fn table(
    path: &Path,
    mut columns: Vec<TypedColumn>,
    rows: usize,
    pandas: Option<&str>,
    format: &Format,
) -> Table {
    const UNNAMED: &str = "__index_level_0__";
    let noted = pandas.filter(|_| format.infers).and_then(|text| serde_json::from_str(text).ok());
    let Pandas { index_columns } = noted.unwrap_or_default();
    for index in [Index::Column(UNNAMED.into())].into_iter().chain(index_columns.into_iter().rev())
    {
        match index {
            Index::Column(name) => columns.sort_by_key(|column| column.name != name),
            Index::Range { name: Some(name), start, step } => {
                let numbers = (0..rows).map(|row| start as f64 + row as f64 * step as f64);
                columns.insert(0, TypedColumn::new(name, Values::Numbers(numbers.collect()), rows));
            }
            Index::Range { .. } => {}
        }
    }
    columns
        .iter_mut()
        .filter(|column| column.name == UNNAMED)
        .for_each(|column| column.name.clear());
    let mut table = Table::new(path, columns, Places::under_header(path, rows));
    let is_filled = |&row: &usize| !table.columns.iter().all(|column| column.is_blank(row));
    if !(0..rows).all(|row| is_filled(&row)) {
        table.select(Vec::from_iter((0..rows).filter(is_filled)));
    }
    table
}
