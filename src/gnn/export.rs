//! Writes a network, and what it makes of its data, in formats that other tools read.

use super::{GnnTask, Outputs, Stage};
use crate::error::{Error, Result};
use crate::learner::Watch;
use crate::rows::Trainable;
use crate::weights::Weights;
use crate::{files, safetensors};
use graphburn_data::{Labels, npy_header};
use serde_json::json;
use std::io::Write;
use std::path::Path;

const FORMAT: u32 = 1;
/// In the order they are written.
pub const FILES: [&str; 4] = ["embeddings.npy", "ids.txt", "model.safetensors", "model.json"];

impl GnnTask<'_> {
    /// Returns the names of the files.
    pub fn export(
        &self,
        weights: &Weights,
        folder: &Path,
        watch: impl Watch,
    ) -> Result<&'static [&'static str]> {
        let model = &self.config.model;
        let description = json!({
            "layer": model.kind,
            "plugin": model.plugin,
            "layers": model.layers,
            "dim": model.dim,
            "heads": model.heads,
            "batch_norm": model.batch_norm,
            "virtual_node": model.virtual_node,
            "readout": self.network.readout,
            "encoding": self.data.signature.encoding,
        });
        let rows = || self.outputs(weights, Stage::Embedding, &self.all_examples(), watch);
        write(folder, rows, &self.data.ids, &weights.tables, description)
    }
}

/// `rows` gives one for each of `ids`.
pub fn write(
    folder: &Path,
    rows: impl FnOnce() -> Result<Outputs>,
    ids: &Labels,
    tables: &[Box<dyn Trainable>],
    mut description: serde_json::Value,
) -> Result<&'static [&'static str]> {
    let rows = rows()?;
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
    files::replace_with(&folder.join(FILES[3]), format!("{description:#}\n"))?;
    Ok(&FILES)
}
