//! Writes a model in formats that other tools read, a block of rows at a time.

use super::entities::Role;
use super::{KgeModel, RELATIONS};
use crate::cluster::Share;
use crate::error::{Error, Result};
use crate::store::Weights;
use crate::task::export::describes;
use crate::task::triples::store;
use crate::{files, safetensors};
use graphburn_data::npy_header;
use serde_json::json;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

const FORMAT: u32 = 1;
/// The files, in the order they are written. Only a model with separate projections has the last.
const FILES: [&str; 7] = [
    "entities.npy",
    "relations.npy",
    "model.safetensors",
    "entities.txt",
    "relations.txt",
    "model.json",
    "anchors.npy",
];

pub fn files(model: &KgeModel) -> &'static [&'static str] {
    &FILES[..FILES.len() - usize::from(!model.entities.is_separate)]
}

/// The files that an export can have, if `description` is that of embeddings.
pub fn described_files(description: &serde_json::Value) -> Option<&'static [&'static str]> {
    describes(description, &["score", "reciprocal"]).then_some(&FILES)
}

impl KgeModel {
    pub(super) fn write_export(&self, weights: &Weights, folder: &Path) -> Result<()> {
        let config = &self.data.settings.config;
        let model = &self.settings.model;
        let mut watch = self.worker.monitor.watch("exporting");
        let relations = weights.table(RELATIONS);
        let shape = [self.data.graph.entities.count(), config.dim];
        let mut arrays = vec![
            ("entities", shape, Some(Role::Candidate)),
            ("relations", relations.shape(), None),
        ];
        arrays.extend(self.entities.is_separate.then_some(("anchors", shape, Some(Role::Anchor))));
        let path = |name: &str| folder.join(name).with_extension("npy");
        for &(name, shape, role) in &arrays {
            let block = self.rows_that_fit(2 * self.entities.widest()).min(8192);
            let blocks = if role.is_some() {
                Box::new(self.entities.scan(weights, Share::WHOLE, block))
            } else {
                relations.scan(Share::WHOLE, block)
            };
            files::replace(&path(name), |file| {
                file.write_all(&npy_header("<f4", &shape))?;
                for ids in blocks {
                    watch(f64::from(ids[0]) / shape[0] as f64)?;
                    let rows = match role {
                        Some(role) => self.entities.encode(weights, role, &ids)?,
                        None => relations.pull(&ids)?,
                    };
                    let values = rows.try_into_vec_as::<f32>().map_err(Error::from)?;
                    file.write_all(bytemuck::cast_slice(&values))?;
                }
                Ok(())
            })?;
        }
        files::replace(&folder.join(FILES[2]), |out| {
            out.write_all(&safetensors::header(
                arrays.iter().map(|&(name, shape, _)| (name, shape)),
            ))?;
            arrays.iter().try_for_each(|&(name, shape, _)| {
                let mut file = File::open(path(name))?;
                file.seek(SeekFrom::Start(npy_header("<f4", &shape).len() as u64))?;
                io::copy(&mut file, out).map(drop)
            })
        })?;

        store::write_labels(folder, &self.data.graph)?;
        let description = json!({
            "format": FORMAT,
            "score": config.kind,
            "plugin": model.plugin,
            "dim": config.dim,
            "norm": model.norm,
            "reciprocal": model.reciprocal,
            "anchors": self.entities.is_separate,
        });
        files::replace_with(&folder.join(FILES[5]), format!("{description:#}\n"))
    }
}
