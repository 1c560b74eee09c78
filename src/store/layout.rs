//! The shape of a table, and the bytes of its rows.

use crate::config::{Config, Dtype};
use crate::error::{Error, Result};
use graphburn_data::random::Key;
use graphburn_kernels::{narrow_row, widen_row};
use serde::{Deserialize, Serialize};

/// A table that a task needs.
#[derive(Clone, Debug)]
pub struct TableSpec {
    pub name: String,
    pub rows: usize,
    pub width: usize,
    /// The middle of the uniform range that values start in.
    pub init_mean: f32,
    /// Half the width of the range that values start in.
    pub init_scale: f32,
    /// The most rows that a step touches, if the table grows with the graph. The `store` keys
    /// govern such a table; any other is small, and stays on the device in `f32`.
    pub rows_per_step: Option<usize>,
    /// Whether each worker holds a share of it, and not a copy.
    pub is_sharded: bool,
    /// Whether it has gradients. If not, it has no optimiser state, and steps assign its values.
    pub learns: bool,
}

impl TableSpec {
    /// A table that learns, and that every worker has on its device.
    pub fn small(name: &str, [rows, width]: [usize; 2], init_scale: f32) -> Self {
        Self {
            name: name.into(),
            rows,
            width,
            init_mean: 0.0,
            init_scale,
            rows_per_step: None,
            is_sharded: false,
            learns: true,
        }
    }
}

/// The shape of a table as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub name: String,
    pub rows: usize,
    pub width: usize,
    pub state: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dtype: Dtype,
}

/// How a checkpoint holds a table: the ids of its rows unless it has all, and then those rows or,
/// if they are in a [`RowFile`](super::RowFile), their slots.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Form {
    #[serde(flatten)]
    pub layout: Layout,
    /// How many rows it has, if not all. The others still have their initial values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stored: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub filed: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Layout {
    pub fn of(spec: &TableSpec, config: &Config) -> Self {
        Self {
            name: spec.name.clone(),
            rows: spec.rows,
            width: spec.width,
            state: if spec.learns { config.train.optimizer.state_width(spec.width) } else { 0 },
            dtype: if spec.rows_per_step.is_some() { config.store.dtype } else { Dtype::F32 },
        }
    }

    pub fn stacked_width(&self) -> usize {
        self.width + self.state
    }

    pub fn row_bytes(&self) -> usize {
        self.stacked_width() * if self.dtype == Dtype::F16 { 2 } else { 4 }
    }

    /// Fills `row` with the start of a stacked row.
    pub(super) fn decode(&self, bytes: &[u8], row: &mut [f32]) {
        match self.dtype {
            Dtype::F32 => {
                let row = bytemuck::cast_slice_mut(row);
                row.copy_from_slice(&bytes[..row.len()]);
            }
            Dtype::F16 => widen_row(bytes, self.width, row),
        }
    }

    /// The bytes of a stacked row. `key` decides how it is rounded.
    pub(super) fn encode(&self, row: &[f32], key: Key, bytes: &mut [u8]) -> Result<()> {
        match self.dtype {
            Dtype::F32 => {
                self.require_finite(row).map(|()| bytes.copy_from_slice(bytemuck::cast_slice(row)))
            }
            Dtype::F16 if narrow_row(row, self.width, key.bits(), bytes) => Ok(()),
            Dtype::F16 => Err(Error::not_finite(format!(
                "the {} hold NaN, or a value too large for f16",
                self.name
            ))),
        }
    }

    pub(super) fn require_finite(&self, values: &[f32]) -> Result<()> {
        match values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            true => Ok(()),
            false => Err(Error::not_finite(format!("the {} hold NaN or infinity", self.name))),
        }
    }
}
