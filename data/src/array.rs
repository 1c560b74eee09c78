//! NumPy arrays of one or two dimensions, read where they lie.

use crate::{Error, Mapped};
use half::{f16, slice::HalfFloatSliceExt};
use npyz::NpyHeader;
use std::fmt::Display;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The longest `.npy` header. NumPy's own are 128 bytes.
const MAX_HEADER: usize = 4096;

/// The type of an array's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Element {
    /// NumPy's letter: `i`, `u`, `b`, `f`, or `U` for text.
    pub kind: char,
    pub bytes: usize,
}

impl Element {
    /// Reads a type such as `<i8`.
    pub fn parse(name: &str) -> Result<Self, String> {
        let mut letters = name.strip_prefix(['<', '|', '=']).unwrap_or_default().chars();
        match (letters.next(), letters.as_str().parse::<u16>().map(usize::from)) {
            (Some(kind @ ('i' | 'u' | 'b')), Ok(bytes @ (1 | 2 | 4 | 8)))
            | (Some(kind @ 'f'), Ok(bytes @ (2 | 4 | 8))) => Ok(Self { kind, bytes }),
            (Some(kind @ 'U'), Ok(letters @ 1..)) => Ok(Self { kind, bytes: 4 * letters }),
            _ => Err(format!("the values are of type `{name}`, and not little-endian numbers")),
        }
    }
}

/// Where an array's values are.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub bytes: Mapped,
    /// The part of `bytes` that must hold every value.
    pub range: Range<usize>,
    pub element: Element,
    pub shape: Vec<usize>,
    /// The values between one index and the next, in each dimension.
    pub strides: Vec<usize>,
}

/// Some rows of an array.
pub(crate) enum Rows<'a> {
    Range(Range<usize>),
    Picked(&'a [usize]),
}

impl Rows<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Range(rows) => rows.len(),
            Self::Picked(rows) => rows.len(),
        }
    }
}

/// A matrix. An array of one dimension is a matrix of one column.
#[derive(Clone, Debug)]
pub struct Array {
    path: PathBuf,
    /// Names the array, if its file holds several.
    key: Option<String>,
    bytes: Mapped,
    start: usize,
    element: Element,
    shape: [usize; 2],
    strides: [usize; 2],
}

impl Array {
    /// Maps a `.npy` file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let bytes = File::open(path).and_then(|file| Mapped::new(&file));
        Self::parse(path, None, bytes.map_err(|error| Error::in_file(path, error))?)
    }

    /// Reads the content of a `.npy` file.
    pub(crate) fn parse(path: &Path, key: Option<&str>, bytes: Mapped) -> Result<Self, Error> {
        let len = bytes.scattered().len();
        let mut rest = &bytes.scattered()[..len.min(MAX_HEADER)];
        let header = NpyHeader::from_reader(&mut rest)
            .map_err(|error| Error::in_file(path, format!("this is not a .npy array: {error}")))?;
        let range = len.min(MAX_HEADER) - rest.len()..len;
        let element = Element::parse(header.dtype().descr().trim_matches('\''))
            .map_err(|cause| Error::in_file(path, cause))?;
        let [shape, strides] = [header.shape(), header.strides()]
            .map(|numbers| numbers.iter().map(|&number| number as usize).collect());
        Self::new(path, key, Extent { bytes, range, element, shape, strides })
    }

    pub(crate) fn new(path: &Path, key: Option<&str>, extent: Extent) -> Result<Self, Error> {
        let Extent { bytes, range, element, shape, strides } = extent;
        let path = path.into();
        let key = key.map(Into::into);
        let start = range.start;
        let mut array = Self { path, key, bytes, start, element, shape: [0; 2], strides: [0; 2] };
        (array.shape, array.strides) = match (&shape[..], &strides[..]) {
            (&[rows], &[stride]) => ([rows, 1], [stride, 1]),
            (&[rows, width], &[down, across]) => ([rows, width], [down, across]),
            _ => return Err(array.error(format!("expected a matrix, but the shape is {shape:?}"))),
        };
        // A stride of 0 could otherwise make a few bytes stand for any number of values.
        let mut count = 1u128;
        let mut last = 0u128;
        for (len, stride) in array.shape.into_iter().zip(array.strides) {
            count *= len as u128;
            last = last.saturating_add(len.saturating_sub(1) as u128 * stride as u128);
        }
        if count > 0 && last.max(count - 1) >= (range.len() / element.bytes) as u128 {
            let cause = format!("{} bytes are too few for the shape {shape:?}", range.len());
            return Err(array.error(cause + "; the file is cut short or damaged"));
        }
        Ok(array)
    }

    /// `[rows, width]`
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The file that holds it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A fault of this array.
    pub fn error(&self, cause: impl Display) -> Error {
        match &self.key {
            Some(key) => Error::in_file(&self.path, format!("`{key}`: {cause}")),
            None => Error::in_file(&self.path, cause),
        }
    }

    /// Has the disk fetch these rows ahead of their use.
    pub fn prefetch(&self, rows: impl IntoIterator<Item = usize>) {
        if self.is_row_major() {
            let len = self.shape[1] * self.element.bytes;
            let starts = rows.into_iter().map(|row| self.start + row * len);
            self.bytes.prefetch(starts.map(|start| start..start + len));
        }
    }

    /// The bytes of a row, if the values are half floats and those of a row lie together.
    pub fn half_floats(&self, row: usize) -> Option<&[u8]> {
        self.contiguous(&(row..row + 1)).filter(|_| self.element == Element { kind: 'f', bytes: 2 })
    }

    /// Fills `values` with one row, or fails if one of them is not a finite number.
    pub fn floats(&self, row: usize, values: &mut [f32]) -> Result<(), Error> {
        self.any_floats(row..row + 1, values)?;
        if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Ok(());
        }
        Err(self.error(format!("row {row}, counted from 0, holds NaN or infinity")))
    }

    /// The width and all values of an array that must have `rows` rows. NaN may be among them.
    pub(crate) fn numbers(&self, rows: usize) -> Result<(usize, Vec<f32>), Error> {
        let [found, width] = self.shape;
        if found != rows || width == 0 {
            return Err(
                self.error(format!("expected {rows} rows of numbers, found {found} of {width}"))
            );
        }
        let mut values = vec![0.0; rows * width];
        self.any_floats(0..rows, &mut values)?;
        match values.iter().position(|value| value.is_infinite()) {
            Some(at) => {
                Err(self.error(format!("row {}, counted from 0, holds infinity", at / width)))
            }
            None => Ok((width, values)),
        }
    }

    fn any_floats(&self, rows: Range<usize>, values: &mut [f32]) -> Result<(), Error> {
        let all = Rows::Range(rows.clone());
        match (self.element.kind, self.element.bytes) {
            ('f', 2) => match self.contiguous(&rows).map(bytemuck::try_cast_slice::<_, f16>) {
                Some(Ok(halves)) => halves.convert_to_f32_slice(values),
                _ => self.convert(all, values, |bytes| f16::from_le_bytes(bytes).to_f32()),
            },
            ('f', 4) => self.convert(all, values, f32::from_le_bytes),
            ('f', _) => self.convert(all, values, |bytes| f64::from_le_bytes(bytes) as f32),
            _ => self.integers(all, values, |integer| integer as f32)?,
        }
        Ok(())
    }

    /// Fills `ids` with `rows`. A number that is no `u32` becomes `u32::MAX`, which is no id.
    pub(crate) fn unchecked_ids(&self, rows: Rows, ids: &mut [u32]) -> Result<(), Error> {
        self.integers(rows, ids, |integer| u32::try_from(integer).unwrap_or(u32::MAX))
    }

    /// Every row, as ids that are below `bound(row, column)`.
    pub(crate) fn ids(
        &self,
        width: usize,
        bound: impl Fn(usize, usize) -> usize,
    ) -> Result<Vec<u32>, Error> {
        self.require_width(width)?;
        let mut ids = vec![0; self.shape[0] * width];
        self.unchecked_ids(Rows::Range(0..self.shape[0]), &mut ids)?;
        self.check_ids(0, &ids, bound).map(|()| ids)
    }

    /// Fails unless `ids`, the rows from `first` on, are below `bound(row, column)`.
    pub(crate) fn check_ids(
        &self,
        first: usize,
        ids: &[u32],
        bound: impl Fn(usize, usize) -> usize,
    ) -> Result<(), Error> {
        for (row, ids) in (first..).zip(ids.chunks_exact(self.shape[1])) {
            if let Some(column) = (0..ids.len()).find(|&at| ids[at] as usize >= bound(row, at)) {
                let mut found = vec![0; ids.len()];
                self.integers(Rows::Picked(&[row]), &mut found, |integer| integer)?;
                let id = found[column];
                let count = bound(row, column);
                return Err(self.error(format!(
                    "row {row}, counted from 0, holds the id {id}, but only the {count} from 0 exist"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn require_width(&self, expected: usize) -> Result<(), Error> {
        match self.shape[1] {
            width if width == expected && width > 0 => Ok(()),
            width => {
                Err(self.error(format!("expected {} columns, found {width}", expected.max(1))))
            }
        }
    }

    /// The values of one column of integers, if it is that.
    pub(crate) fn whole_numbers(&self) -> Option<Vec<i64>> {
        let mut values = vec![0; (self.shape[1] == 1).then_some(self.shape[0])?];
        self.integers(Rows::Range(0..self.shape[0]), &mut values, |integer| integer)
            .ok()
            .map(|()| values)
    }

    /// The values of an array of text.
    pub(crate) fn texts(&self) -> Result<Vec<String>, Error> {
        let cells = self.contiguous(&(0..self.shape[0])).filter(|_| self.element.kind == 'U');
        let cells = cells.ok_or_else(|| self.error("expected text"))?;
        Ok(cells.chunks_exact(self.element.bytes).map(utf32).collect())
    }

    fn integers<T>(
        &self,
        rows: Rows,
        out: &mut [T],
        convert: impl Fn(i64) -> T,
    ) -> Result<(), Error> {
        macro_rules! from {
            ($type:ty) => {
                self.convert(rows, out, |bytes| convert(<$type>::from_le_bytes(bytes) as i64))
            };
        }
        match (self.element.kind, self.element.bytes) {
            ('f', _) => return Err(self.error("expected integers, found floats")),
            ('U', _) => return Err(self.error("expected numbers, found text")),
            ('i', 1) => from!(i8),
            ('i', 2) => from!(i16),
            ('i', 4) => from!(i32),
            (_, 1) => from!(u8),
            (_, 2) => from!(u16),
            (_, 4) => from!(u32),
            _ => from!(i64),
        }
        Ok(())
    }

    fn convert<const N: usize, T>(
        &self,
        rows: Rows,
        out: &mut [T],
        convert: impl Fn([u8; N]) -> T,
    ) {
        let [down, across] = self.strides;
        let convert_row = |bytes: &[u8], row: usize, out: &mut [T]| {
            let cells = bytes[self.start..].as_chunks().0;
            for (column, out) in out.iter_mut().enumerate() {
                *out = convert(cells[row * down + column * across]);
            }
        };
        match rows {
            Rows::Range(rows) => match self.contiguous(&rows) {
                Some(cells) => {
                    out.iter_mut()
                        .zip(cells.as_chunks().0)
                        .for_each(|(out, &cell)| *out = convert(cell));
                }
                None => (rows.zip(out.chunks_exact_mut(self.shape[1])))
                    .for_each(|(row, out)| convert_row(self.bytes.streamed(), row, out)),
            },
            Rows::Picked(rows) => (rows.iter().zip(out.chunks_exact_mut(self.shape[1])))
                .for_each(|(&row, out)| convert_row(self.bytes.scattered(), row, out)),
        }
    }

    fn is_row_major(&self) -> bool {
        self.strides == [self.shape[1], 1]
    }

    /// The bytes of `rows`, if they lie together.
    fn contiguous(&self, rows: &Range<usize>) -> Option<&[u8]> {
        let bytes = if rows.len() == 1 { self.bytes.scattered() } else { self.bytes.streamed() };
        let len = self.shape[1] * self.element.bytes;
        self.is_row_major().then(|| &bytes[self.start..][rows.start * len..rows.end * len])
    }
}

/// NumPy's text: UTF-32, padded with zeros.
pub(crate) fn utf32(bytes: &[u8]) -> String {
    let codes = bytes.as_chunks().0.iter().map(|&code| u32::from_le_bytes(code));
    codes
        .take_while(|&code| code != 0)
        .map(|code| char::from_u32(code).unwrap_or('\u{fffd}'))
        .collect()
}

/// The start of a `.npy` file of `shape`, which its values follow in row-major order. `element` is
/// their type, such as `<f4`. The length is fixed, so a header can be filled in afterwards.
pub fn npy_header(element: &str, shape: &[usize]) -> Vec<u8> {
    let shape: String = shape.iter().map(|len| format!("{len},")).collect();
    let fields = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({shape})}}");
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], format!("{fields:117}\n").as_bytes()].concat()
}
