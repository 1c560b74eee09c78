//! Score functions and layers from the program that uses this crate. A config picks one by its name.

use graphburn_models::network::Convolution;
use graphburn_models::scores::Score;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Plugin {
    Score(Arc<dyn Score>),
    Layer(Arc<dyn Convolution>),
}

pub type Plugins = BTreeMap<String, Plugin>;
