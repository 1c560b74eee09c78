//! The file and the line of each row, for messages.

use crate::Error;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Places {
    runs: Vec<Run>,
    rows: usize,
}

/// Rows on consecutive lines.
#[derive(Clone, Debug)]
struct Run {
    first_row: usize,
    first_line: u64,
    file: Arc<Path>,
}

impl Places {
    /// So many rows under a header, as a spreadsheet would number them.
    pub fn under_header(file: &Path, rows: usize) -> Self {
        Self { runs: vec![Run { first_row: 0, first_line: 2, file: file.into() }], rows }
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn push(&mut self, file: &Arc<Path>, line: u64) {
        let continues = |run: &Run| {
            Arc::ptr_eq(&run.file, file)
                && run.first_line + (self.rows - run.first_row) as u64 == line
        };
        if !self.runs.last().is_some_and(continues) {
            self.runs.push(Run { first_row: self.rows, first_line: line, file: file.clone() });
        }
        self.rows += 1;
    }

    pub fn of(&self, row: usize) -> (&Arc<Path>, u64) {
        let run = &self.runs[self.runs.partition_point(|run| run.first_row <= row) - 1];
        (&run.file, run.first_line + (row - run.first_row) as u64)
    }

    pub fn error(&self, row: usize, cause: impl Display) -> Error {
        let (file, line) = self.of(row);
        Error::at_line(file, line, cause)
    }
}
