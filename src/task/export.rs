//! Writes a network, and what it makes of its data, in formats that other tools read.

use crate::error::{Error, Result};
use crate::eval::Outputs;
use crate::store::Trainable;
use crate::{files, safetensors};
use graphburn_data::{Labels, npy_header};

use std::io::Write;
use std::path::Path;

const FORMAT: u32 = 1;
/// The files of a network's export, in the order they are written.
pub const FILES: [&str; 4] = ["embeddings.npy", "ids.txt", "model.safetensors", "model.json"];

/// Whether the `model.json` of an export has these fields, beside those that every export's has.
pub fn describes(description: &serde_json::Value, fields: &[&str]) -> bool {
    ["format", "dim"].iter().chain(fields).all(|field| description.get(field).is_some())
}

/// Writes a network's `tables`, and its embedding of each of `ids`, which `rows` has.
pub fn write_network(
    folder: &Path,
    rows: &Outputs,
    ids: &Labels,
    tables: &[Box<dyn Trainable>],
    mut description: serde_json::Value,
) -> Result<()> {
    files::replace(&folder.join(FILES[0]), |file| {
        file.write_all(&npy_header("<f4", &[ids.count(), rows.width]))?;
        file.write_all(bytemuck::cast_slice(&rows.values))
    })?;
    files::replace_with_lines(&folder.join(FILES[1]), ids.iter())?;
    files::replace(&folder.join(FILES[2]), |file| {
        let matrices = tables.iter().map(|table| (table.layout().name.as_str(), table.shape()));
        file.write_all(&safetensors::header(matrices))?;
        tables.iter().try_for_each(|table| {
            let values = table.whole()?.try_into_vec_as::<f32>().map_err(Error::from)?;
            file.write_all(bytemuck::cast_slice(&values))
        })
    })?;
    description["format"] = FORMAT.into();
    files::replace_with(&folder.join(FILES[3]), format!("{description:#}\n"))
}
