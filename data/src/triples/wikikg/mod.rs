//! The layout of OGB's WikiKG90Mv2, whose triples and features stay in their files.

mod generate;
mod submission;

pub use generate::Generator;
pub use submission::{TOP, is_submission_by, submission_name, write_submission};

use super::{Graph, Missing, Protocol, Query, QuerySet, Triples};
use crate::{Array, Error, Labels, Location, table::Format};
use std::path::{Path, PathBuf};

/// The folder that OGB's archive unpacks to.
pub const FOLDER: &str = "wikikg90m-v2";
const ARRAYS: &str = "processed";
const TRAIN: &str = "train_hrt.npy";
const ENTITY_FEATURES: &str = "entity_feat.npy";
const RELATION_FEATURES: &str = "relation_feat.npy";
const VALID_QUERIES: &str = "val_hr.npy";
const VALID_ANSWERS: &str = "val_t.npy";

/// The folder of arrays, if `path` is that, the data set's folder, or the one above.
pub(crate) fn find(path: &Path) -> Option<PathBuf> {
    let folders = [path.into(), path.join(ARRAYS), path.join(FOLDER).join(ARRAYS)];
    folders
        .into_iter()
        .find(|folder| [TRAIN, VALID_QUERIES].iter().any(|name| folder.join(name).exists()))
}

/// The files that [`read`] opens, if the data is in this layout.
pub(crate) fn find_files(data: &Location, _: &Format) -> Option<Vec<PathBuf>> {
    let folder = find(&data.path)?;
    let hidden = QuerySet::HIDDEN.map(|name| folder.join(format!("{name}_hr.npy")));
    let names = [TRAIN, ENTITY_FEATURES, RELATION_FEATURES, VALID_QUERIES, VALID_ANSWERS];
    Some(names.iter().map(|name| folder.join(name)).chain(hidden).collect())
}

pub(crate) fn read(files: &[PathBuf]) -> Result<Graph, Error> {
    let folder = files[0].parent().unwrap_or(&files[0]);
    let open = |name: &str| Array::open(&folder.join(name));
    // The same numbers are in `meta.pt`, but these are the ones that ids must stay below.
    let count = |name| {
        let array = open(name)?;
        match array.shape() {
            [rows @ 1..=Labels::LIMIT, width] if width > 0 => Ok(rows),
            shape => Err(array.error(format!(
                "expected 1 to {} rows, but the shape is {shape:?}",
                Labels::LIMIT
            ))),
        }
    };
    let entities = count(ENTITY_FEATURES)?;
    let relations = count(RELATION_FEATURES)?;
    let queries = |name: &str| -> Result<Vec<Query>, Error> {
        let ids = open(name)?.ids(2, |_, column| [entities, relations][column])?;
        let query =
            |&[anchor, relation]: &[u32; 2]| Query { anchor, relation, missing: Missing::Tail };
        Ok(ids.as_chunks().0.iter().map(query).collect())
    };

    let valid = queries(VALID_QUERIES)?;
    let answers = open(VALID_ANSWERS)?;
    if answers.shape()[0] != valid.len() {
        let found = answers.shape()[0];
        let expected = valid.len();
        return Err(answers.error(format!("it has {found} answers for {expected} queries")));
    }
    let answers = answers.ids(1, |_, _| entities)?;
    let valid = valid.into_iter().zip(answers).map(|(query, answer)| query.completed(answer));
    let [dev, challenge] = QuerySet::HIDDEN.map(|name| queries(&format!("{name}_hr.npy")));
    Ok(Graph {
        entities: Labels::numbered(entities),
        relations: Labels::numbered(relations),
        protocol: Protocol::TopTails { hidden: [dev?, challenge?] },
        splits: [
            Triples::map(open(TRAIN)?, entities, relations)?,
            valid.collect(),
            Triples::default(),
        ],
        ..Graph::default()
    })
}
