//! Score functions and layers from the program that uses this crate. A config picks one by its name.

use super::{Config, Kind};
use crate::error::{Error, Result};
use graphburn_models::network::{Convolution, Layer};
use graphburn_models::scores::Score;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Plugin {
    Score(Arc<dyn Score>),
    Layer(Arc<dyn Convolution>),
}

pub type Plugins = BTreeMap<String, Plugin>;

impl Config {
    /// With the code that `model.plugin` names, if it names any.
    pub fn plugged(mut self, plugins: &Plugins) -> Result<Self> {
        let Some(name) = &self.model.plugin else { return Ok(self) };
        let cause = match (plugins.get(name), self.model.kind) {
            (Some(code @ Plugin::Score(_)), Kind::Score(_))
            | (Some(code @ Plugin::Layer(_)), Kind::Network(Layer::Sage)) => {
                self.model.code = Some(code.clone());
                let fault = |(key, rule)| Error::Input(format!("{key} {rule}"));
                return self.check().map(|()| self).map_err(fault);
            }
            (Some(Plugin::Score(_)), _) => {
                "is a score function; start from complex.toml or transe.toml"
            }
            (Some(Plugin::Layer(_)), _) => {
                "is a layer, which takes the place of sage; start from sage.toml"
            }
            (None, _) => "is not in this program; use the one that has its code",
        };
        Err(Error::Input(format!("model.plugin is `{name}`, which {cause}")))
    }
}
