//! Tables of rows, wherever they live: on a device, in host memory or on disk, whole or in shares.

mod cache;
mod features;
mod file;
mod layout;
mod medium;
mod packed;
mod placement;
mod resident;
mod rows;
mod sharded;
mod slots;
mod staged;
mod weights;

pub use cache::{Cached, Caching, Popularity, Usage};
pub use features::FeatureRows;
pub use file::RowFile;
pub use layout::{Form, Layout, TableSpec};
pub use medium::Medium;
pub use packed::PackedRows;
pub use placement::{FreeSpace, Placement, Retention, Tier, require_tensor, spare_memory};
pub use rows::{Rows, Source, Trainable, map_rows, matrix, padded_matrix};
pub use weights::{Inheritance, Weights};

use cache::Cache;
use medium::Heap;
use resident::ResidentRows;
use rows::BLOCK_VALUES;
use sharded::Sharded;
use slots::{Slots, pull_stored};
use staged::StagedRows;
