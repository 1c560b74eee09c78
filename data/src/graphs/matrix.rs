//! Features on the host.

/// Rows of numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// How many columns it has.
    pub width: usize,
    /// All values row by row, or only those that `sparse` places.
    pub values: Vec<f32>,
    sparse: Option<Sparse>,
}

#[derive(Clone, Debug, PartialEq)]
struct Sparse {
    /// Where each row's values start, and where the last row's end.
    starts: Vec<usize>,
    columns: Vec<u32>,
}

impl Matrix {
    /// A dense matrix with no rows yet.
    pub(super) fn dense(width: usize) -> Self {
        Self { width, values: Vec::new(), sparse: None }
    }

    /// A sparse matrix with no rows yet.
    pub fn sparse(width: usize) -> Self {
        Self { sparse: Some(Sparse { starts: vec![0], columns: Vec::new() }), ..Self::dense(width) }
    }

    /// Adds a row of columns and their values. A dense one needs all, in order.
    pub fn push(&mut self, row: impl IntoIterator<Item = (u32, f32)>) {
        for (column, value) in row {
            self.values.push(value);
            self.sparse.iter_mut().for_each(|sparse| sparse.columns.push(column));
        }
        self.sparse.iter_mut().for_each(|sparse| sparse.starts.push(self.values.len()));
    }

    /// The columns and values of a row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (u32, f32)> {
        let range = match &self.sparse {
            Some(sparse) => sparse.starts[row]..sparse.starts[row + 1],
            None => row * self.width..(row + 1) * self.width,
        };
        (0..).zip(range).map(|(column, at)| {
            (self.sparse.as_ref().map_or(column, |sparse| sparse.columns[at]), self.values[at])
        })
    }

    /// These rows, in this order.
    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut chosen =
            if self.is_sparse() { Self::sparse(self.width) } else { Self::dense(self.width) };
        rows.into_iter().for_each(|row| chosen.push(self.row(row)));
        chosen
    }

    /// How many rows it has.
    pub fn height(&self) -> usize {
        self.sparse
            .as_ref()
            .map_or_else(|| self.values.len() / self.width, |sparse| sparse.starts.len() - 1)
    }

    /// Whether it holds only some values.
    pub fn is_sparse(&self) -> bool {
        self.sparse.is_some()
    }

    /// `[column, row]` of each value.
    pub fn places(&self) -> impl Iterator<Item = [u32; 2]> {
        (0..self.height())
            .flat_map(|row| self.row(row).map(move |(column, _)| [column, row as u32]))
    }
}
