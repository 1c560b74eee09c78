//! Tables of rows, wherever they live: on a device, in host memory or on disk, whole or in shares.

mod cached;
mod features;
mod file;
mod layout;
mod packed;
mod placement;
mod rows;
mod sharded;
mod tensor;
mod weights;

pub use cached::{Cached, Caching, Popularity, Usage};
pub use features::FeatureRows;
pub use file::RowFile;
pub use layout::{Form, Layout, TableSpec};
pub use packed::{Medium, PackedRows};
pub use placement::{FreeSpace, Placement, Retention, Tier, require_tensor};
pub use rows::{Rows, Trainable, map_rows, matrix, padded_matrix};
pub use weights::{Inheritance, Weights};

use placement::{device_budget, tensor_limit};
use rows::BLOCK_VALUES;
use sharded::Sharded;
use tensor::TensorRows;
