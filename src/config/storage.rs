//! The keys for tables that can be larger than a device: `store` and `cache`.

use super::{Config, Keys};
use graphburn_kernels::Dtype;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StoreKind {
    #[default]
    Auto,
    Device,
    Host,
    Disk,
}

#[derive(Clone, Debug, Default)]
pub struct Store {
    pub kind: StoreKind,
    pub dtype: Dtype,
    pub keep_best: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    /// On a GPU, the features with the highest degree in what room is left.
    #[default]
    Auto,
    None,
    Degree,
    Presample,
    Refresh,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "expected \"auto\", or a number from 0 to 1")]
pub enum Ratio {
    #[default]
    Auto,
    #[serde(untagged)]
    Share(f64),
}

#[derive(Clone, Debug, Default)]
pub struct Cache {
    pub policy: Policy,
    pub ratio: Ratio,
}

impl Store {
    pub(super) fn read(keys: &mut Keys) -> Self {
        let about =
            "false makes the last model the run's. Unset, it is that of the best validation.";
        let keep_best = keys.key("store.keep_best", None, about).free_on_resume().read();
        Self { keep_best, ..Self::default() }
    }
}

/// Whether any table of a model grows with the graph.
#[derive(PartialEq)]
pub enum TableSize {
    Small,
    Large,
}

impl Config {
    /// Reads the keys of tables that grow with the graph, which a model with only small ones does not use.
    pub fn read_storage(&mut self, keys: &mut Keys, size: TableSize) {
        let has_any = size == TableSize::Large;
        let purpose = "embeddings and sampled graphs, whose tables grow with the graph";
        self.store.kind = keys
            .key(
                "store.kind",
                StoreKind::Auto,
                "Where large tables live: auto, device, host or disk.",
            )
            .only_if(has_any, purpose)
            .free_on_resume()
            .read();
        self.store.dtype = keys
            .key("store.dtype", Dtype::F32, "f32, or f16 to halve their size.")
            .only_if(has_any, purpose)
            .read();
        let about = "Which rows stay on the device: auto, none, degree, presample or refresh.";
        self.cache.policy = keys
            .key("cache.policy", Policy::Auto, about)
            .only_if(has_any, purpose)
            .free_on_resume()
            .read();
        let has_policy = !matches!(self.cache.policy, Policy::Auto | Policy::None)
            || keys.is_users("cache.policy");
        let is_share = |ratio: &Ratio| match ratio {
            Ratio::Auto => true,
            Ratio::Share(share) => (0.0..=1.0).contains(share),
        };
        self.cache.ratio = keys
            .key(
                "cache.ratio",
                Ratio::Auto,
                "The share of the rows that do, or auto for as many as fit.",
            )
            .only_if(has_any, purpose)
            .effective_if(has_policy, "a cache, which cache.policy turns on")
            .require(is_share, "must be a number from 0 to 1")
            .free_on_resume()
            .read();
    }
}
