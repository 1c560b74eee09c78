//! Writes the files for OGB's leaderboard, for `predict` and `ensemble`.

use crate::error::{Error, Result};
use crate::files;
use crate::run::output::{Contents, Folder, Guard};
use graphburn_data::triples::{Graph, Protocol, QuerySet, wikikg};
use std::path::{Path, PathBuf};

/// The splits of one submission, whose queries share a pass over the entities.
pub struct Submission {
    /// Each file, and the number of its queries.
    parts: Vec<(PathBuf, usize)>,
    folder: Folder,
    /// The mark in its files. One model's answers never replace an ensemble's unasked.
    author: String,
    pub query_set: QuerySet<'static>,
}

impl Submission {
    /// The submission of one split, or else of both hidden ones. It fails now if it could not write later.
    pub fn new(
        graph: &Graph,
        split: Option<&str>,
        folder: &Path,
        guard: Guard,
        command: &str,
    ) -> Result<Self> {
        if !matches!(graph.protocol, Protocol::TopTails { .. }) {
            return Err(Error::input("--submission needs data in WikiKG90Mv2's layout"));
        }
        let mut parts = Vec::new();
        let mut all = QuerySet::default();
        for split in split.map_or(QuerySet::HIDDEN.into(), |split| vec![split]) {
            let query_set = graph.query_set(split).map_err(Error::input)?;
            parts.push((folder.join(wikikg::submission_name(split)), query_set.queries.len()));
            all.queries.extend(query_set.queries);
            all.answers.extend(query_set.answers);
            all.total += query_set.total;
        }
        let author = format!("graphburn {command}");
        let names = Vec::from_iter(parts.iter().map(|(path, _)| name(path)));
        let earlier = names
            .iter()
            .filter(|name| wikikg::is_submission_by(&folder.join(name), &author))
            .cloned()
            .collect();
        let folder = guard.folder(folder, Contents { names, earlier, ..Contents::default() })?;
        Ok(Self { parts, folder, author, query_set: all })
    }

    /// Takes the answers of the query_set's queries, and returns the files.
    pub fn write(&self, mut answers: &[Vec<u32>]) -> Result<Vec<String>> {
        self.folder.write(|stage| {
            let write = |(path, count): &(PathBuf, usize)| {
                let own = answers.split_off(..*count).expect("each query has its answers");
                files::replace(&stage.join(name(path)), |file| {
                    wikikg::write_submission(file, own, &self.author)
                })?;
                Ok(path.to_string_lossy().into())
            };
            self.parts.iter().map(write).collect()
        })
    }
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
