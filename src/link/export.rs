//! Writes a model in formats that other tools read.

use super::{LinkTask, store};
use crate::error::{Error, Result};
use crate::files;
use crate::weights::Weights;
use npyz::WriterBuilder;
use safetensors::{Dtype, tensor::TensorView};
use serde_json::json;
use std::io;
use std::path::Path;

const FORMAT: u32 = 1;
/// In the order they are written.
pub const FILES: [&str; 6] = [
    "entities.npy",
    "relations.npy",
    "model.safetensors",
    "entities.txt",
    "relations.txt",
    "model.json",
];

impl LinkTask<'_> {
    pub fn export(&self, weights: &Weights, folder: &Path) -> Result<()> {
        files::create_folder(folder)?;
        // An earlier export may be replaced, but nothing else.
        if !folder.join(FILES[0]).exists() {
            files::refuse_to_overwrite(folder, &FILES)?;
        }
        let mut tables = Vec::new();
        for ((layout, table), file) in weights.tables().zip(FILES) {
            let mut values = Vec::with_capacity(layout.rows * layout.width);
            for (_, block) in table.scan((1usize << 22).div_ceil(layout.width)) {
                values.extend(block.try_into_vec_as::<f32>()?);
            }
            files::replace(&folder.join(file), |file| write_npy(file, table.shape(), &values))?;
            tables.push((&layout.name, table.shape(), values));
        }

        let path = folder.join(FILES[2]);
        let views = tables.iter().map(|(name, shape, values)| {
            Ok((name, TensorView::new(Dtype::F32, shape.to_vec(), bytemuck::cast_slice(values))?))
        });
        let bytes = views
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize(views, None));
        files::replace_with(&path, bytes.map_err(|error| Error::writing(&path, error))?)?;

        store::write_labels(folder, self.graph)?;
        let model = &self.config.model;
        let description = json!({
            "format": FORMAT,
            "score": model.kind,
            "dim": model.dim,
            "norm": model.norm,
            "reciprocal": model.reciprocal,
        });
        files::replace_with(&folder.join(FILES[5]), format!("{description:#}\n"))
    }
}

fn write_npy(file: impl io::Write, shape: [usize; 2], values: &[f32]) -> io::Result<()> {
    let shape = shape.map(|len| len as u64);
    let mut writer =
        npyz::WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
    writer.extend(values.iter().copied())?;
    writer.finish()
}
