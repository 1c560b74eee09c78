//! The files that OGB's leaderboard takes.

use crate::npy_header;
use std::io::{self, Seek, Write};
use zip::{ZipWriter, write::SimpleFileOptions};

/// The answers that count for each query.
pub const TOP: usize = 10;

/// The file's name for a split.
pub fn submission_name(split: &str) -> String {
    format!("t_pred_{}_{split}.npz", super::FOLDER)
}

/// Writes the first [`TOP`] of each query's distinct answers. A shorter list is filled up with −1.
pub fn write_submission(file: impl Write + Seek, answers: &[Vec<u32>]) -> io::Result<()> {
    let row = |ids: &Vec<u32>| std::array::from_fn(|at| ids.get(at).map_or(-1, |&id| id as i32));
    let rows: Vec<[i32; TOP]> = answers.iter().map(row).collect();
    let mut zip = ZipWriter::new(file);
    zip.start_file("t_pred_top10.npy", SimpleFileOptions::default())?;
    zip.write_all(&npy_header("<i4", &[rows.len(), TOP]))?;
    zip.write_all(bytemuck::cast_slice(&rows))?;
    zip.finish()?;
    Ok(())
}
