//! MUSAE's features (Rozemberczki et al. 2021): a JSON object from each node's id to a list of numbers.

use crate::graphs::{Attribute, Matrix};
use crate::{Error, Labels};
use std::collections::BTreeMap;
use std::path::Path;

/// The most features, since each has a row in the first layer.
const MAX_FEATURES: u32 = 1 << 24;

pub fn read(path: &Path, nodes: &Labels) -> Result<Attribute, Error> {
    let text = std::fs::read_to_string(path).map_err(|error| Error::in_file(path, error))?;
    let lists: BTreeMap<String, Vec<u32>> =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            Error::in_file(path, format!("expected a list of feature ids for each node: {error}"))
        })?;
    let mut rows = vec![Vec::new(); nodes.count()];
    for (id, mut list) in lists {
        list.sort_unstable();
        list.dedup();
        rows[nodes.find("node", &id).map_err(|cause| Error::in_file(path, cause))? as usize] = list;
    }
    let last = rows.iter().flatten().copied().max().unwrap_or(0);
    if last >= MAX_FEATURES {
        return Err(Error::in_file(
            path,
            format!("the feature id {last} is past the limit of {MAX_FEATURES}"),
        ));
    }
    let mut matrix = Matrix::sparse(last as usize + 1);
    rows.into_iter().for_each(|row| matrix.push(row.into_iter().map(|id| (id, 1.0))));
    Ok(Attribute::bag("(features)", matrix))
}
