//! The files that OGB's leaderboard takes.

use crate::npy_header;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

/// The answers that count for each query.
pub const TOP: usize = 10;

/// The file's name for a split.
pub fn submission_name(split: &str) -> String {
    format!("t_pred_{}_{split}.npz", super::FOLDER)
}

/// Writes the first [`TOP`] of each query's distinct answers. A shorter list is filled up with −1.
/// The zip file's comment names the `author`.
pub fn write_submission(
    file: impl Write + Seek,
    answers: &[Vec<u32>],
    author: &str,
) -> io::Result<()> {
    let row = |ids: &Vec<u32>| std::array::from_fn(|at| ids.get(at).map_or(-1, |&id| id as i32));
    let rows: Vec<[i32; TOP]> = answers.iter().map(row).collect();
    let mut zip = ZipWriter::new(file);
    zip.set_comment(author)?;
    zip.start_file("t_pred_top10.npy", SimpleFileOptions::default())?;
    zip.write_all(&npy_header("<i4", &[rows.len(), TOP]))?;
    zip.write_all(bytemuck::cast_slice(&rows))?;
    zip.finish()?;
    Ok(())
}

/// Whether `author` wrote this file.
pub fn is_submission_by(path: &Path, author: &str) -> bool {
    let zip = File::open(path).ok().and_then(|file| ZipArchive::new(file).ok());
    zip.is_some_and(|zip| zip.comment() == author.as_bytes())
}
