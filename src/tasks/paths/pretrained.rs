//! ULTRA's weights, from a file that PyTorch wrote or from a run's copy of them.

use crate::error::{Error, Result};
use crate::run::archive;
use crate::store::{Inheritance, PackedRows};
use graphburn_data::{TorchFile, fetch::DataSet};
use graphburn_models::{network::Parameter, paths::published_place};
use std::path::Path;

pub const FILE: &str = "pretrained.bin";

/// The public weights that `name` stands for.
pub fn public(name: &Path) -> Option<&'static DataSet> {
    DataSet::WEIGHTS.iter().find(|set| name.as_os_str().eq_ignore_ascii_case(set.name))
}

/// Each parameter, with its values row by row.
pub struct Pretrained(Vec<(Parameter, Vec<f32>)>);

impl Pretrained {
    /// Reads `parameters` from the weights that `model.weights` names. Public ones must have been fetched.
    pub fn read(weights: &Path, parameters: &[Parameter]) -> Result<Self> {
        let path = &public(weights).map_or(Ok(weights.into()), DataSet::file)?;
        if !path.is_file() {
            let names = Vec::from_iter(DataSet::WEIGHTS.iter().map(|set| set.name)).join(", ");
            return Err(Error::in_file(
                path,
                format!("there is no such file; model.weights takes one, or one of {names}"),
            ));
        }
        let file = TorchFile::open(path)?;
        let tensors = file.root().get("model")?;
        let own = |parameter: &Parameter| {
            let (name, half) = published_place(&parameter.name);
            let tensor = tensors.array(&name)?;
            let [rows, width] = parameter.shape;
            let whole = if half.is_some() { 2 * width } else { width };
            let found = tensor.shape();
            if found != [rows, whole] && (rows, found) != (1, [whole, 1]) {
                let cause =
                    format!("its shape is {found:?}, and model.dim needs {:?}", [rows, whole]);
                return Err(tensor.error(cause).into());
            }
            let mut values = vec![0.0; rows * whole];
            values
                .chunks_exact_mut(found[1])
                .enumerate()
                .try_for_each(|(row, values)| tensor.floats(row, values))?;
            let halves = values
                .chunks_exact(whole)
                .flat_map(|row| &row[half.unwrap_or(0) * width..][..width]);
            Ok((parameter.clone(), halves.copied().collect()))
        };
        let values = parameters.iter().map(own).collect::<Result<_>>()?;
        let layers = parameters.iter().filter(|own| own.name.ends_with(".meetings")).count();
        match tensors.get(&published_place(&format!("entities.layer{layers}.gain")).0) {
            Ok(_) => Err(Error::in_file(
                path,
                format!("it has more layers than model.layers, which is {layers}"),
            )),
            Err(_) => Ok(Self(values)),
        }
    }

    /// Keeps a copy in `run`.
    pub fn write(&self, run: &Path) -> Result<()> {
        let header = Vec::from_iter(self.0.iter().map(|(own, _)| (&own.name, own.shape)));
        archive::write(&run.join(FILE), &header, |writer| {
            self.0.iter().try_for_each(|(_, values)| writer.array(values))
        })
    }

    /// The copy that `run` has of `parameters`.
    pub fn of_run(run: &Path, parameters: &[Parameter]) -> Result<Self> {
        let (header, mut reader) =
            archive::Reader::open::<Vec<(String, [usize; 2])>>(&run.join(FILE))?;
        if !header
            .iter()
            .map(|(name, shape)| (name, shape))
            .eq(parameters.iter().map(|own| (&own.name, &own.shape)))
        {
            return Err(Error::in_file(
                &run.join(FILE),
                "these are not the weights of the run's model",
            ));
        }
        let own = |parameter: &Parameter| {
            let mut values = vec![0.0; parameter.shape[0] * parameter.shape[1]];
            reader.array(&mut values).map(|()| (parameter.clone(), values))
        };
        parameters.iter().map(own).collect::<Result<_>>().map(Self)
    }

    /// A hash of all values.
    pub fn digest(&self) -> u64 {
        let values = Vec::from_iter(self.0.iter().flat_map(|(_, values)| values).copied());
        crc32fast::hash(bytemuck::cast_slice(&values)).into()
    }

    pub fn inheritance(&self) -> Result<Inheritance> {
        let tables =
            self.0.iter().map(|(own, values)| PackedRows::of_values(&own.name, own.shape, values));
        let sources = self.0.iter().map(|(own, _)| (0..own.shape[0] as u32).map(Some).collect());
        Ok(Inheritance {
            tables: tables.collect::<Result<_>>()?,
            sources: sources.collect(),
            keeps_state: false,
            _lock: None,
        })
    }
}
