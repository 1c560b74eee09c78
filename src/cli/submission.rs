//! Writes the files for OGB's leaderboard, for `predict` and `ensemble`.

use crate::error::{Error, Result};
use crate::files;
use graphburn_data::triples::{Exam, Graph, Protocol, wikikg};
use std::path::{Path, PathBuf};

/// The splits of one submission, whose queries share a pass over the entities.
pub struct Submission {
    /// Each file, and the number of its queries.
    parts: Vec<(PathBuf, usize)>,
    pub exam: Exam<'static>,
}

impl Submission {
    /// For one split, or else both hidden ones. It fails now if it could not write later.
    pub fn new(graph: &Graph, split: Option<&str>, folder: &Path) -> Result<Self> {
        if !matches!(graph.protocol, Protocol::TopTails { .. }) {
            return Err(Error::Input("--submission needs data in WikiKG90Mv2's layout".into()));
        }
        let (mut parts, mut all) = (Vec::new(), Exam::default());
        for split in split.map_or(Exam::HIDDEN.into(), |split| vec![split]) {
            let exam = graph.exam(split, None).map_err(Error::Input)?;
            parts.push((folder.join(wikikg::submission_name(split)), exam.queries.len()));
            all.queries.extend(exam.queries);
            all.answers.extend(exam.answers);
            all.total += exam.total;
        }
        files::create_folder(folder)?;
        Ok(Self { parts, exam: all })
    }

    /// Takes the answers of the exam's queries, and returns the files.
    pub fn write(&self, mut answers: &[Vec<u32>]) -> Result<Vec<String>> {
        let write = |(path, count): &(PathBuf, usize)| {
            let own = answers.split_off(..*count).expect("each query has its answers");
            files::replace(path, |file| wikikg::write_submission(file, own))?;
            Ok(path.to_string_lossy().into())
        };
        self.parts.iter().map(write).collect()
    }
}
