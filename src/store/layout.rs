//! The shape of a table, and the bytes of its rows.

use crate::config::Config;
use crate::error::{Error, Result};
use graphburn_kernels::{Dtype, RowFormat};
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
        self.format().bytes()
    }

    /// The form of its rows, without their randomness.
    pub(super) fn format(&self) -> RowFormat {
        RowFormat { state: self.state, ..RowFormat::frozen(self.width, self.dtype) }
    }

    /// Fails unless all numbers of a stored row are finite.
    pub(super) fn require_finite(&self, row: &[u8]) -> Result<()> {
        if self.format().is_finite(row) {
            return Ok(());
        }
        let numbers = match self.dtype {
            Dtype::F32 => "NaN or infinity",
            Dtype::F16 => "NaN, or a value too large for f16",
        };
        Err(Error::not_finite(format!("the {} hold {numbers}", self.name)))
    }
}
