//! Settles which keys a search varies, and among which values.

use super::adopt;
use crate::api::train::Training;
use crate::config::space::{Dimension, Spread};
use crate::config::{LIMITS, Layers};
use crate::error::Result;
use crate::task::Dataset;
use crate::train::Plan;
use serde_json::Value;
use std::sync::Arc;

/// The sections whose keys leave the data, its split and the metric as they are.
const SECTIONS: [&str; 5] = ["model.", "loss.", "train.", "sampling.", "batching."];
const FIXED: [&str; 3] = ["model.kind", "model.plugin", "train.max_minutes"];
const RATE: Spread = Spread::Times(&[0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1.5, 2.0, 3.0, 5.0, 7.0, 10.0]);
const LENGTH: Spread = Spread::Times(&[0.5, 1.5, 2.0, 3.0, 4.0]);

/// The space that the config gives. A value that no trial could take is an error.
pub fn given(
    base: &Training,
    layers: &Layers,
    data: &mut Arc<dyn Dataset>,
) -> Result<Vec<Dimension>> {
    let mut space = Vec::new();
    for (key, given) in &layers.space {
        if FIXED.contains(&key.as_str()) || !SECTIONS.iter().any(|section| key.starts_with(section))
        {
            return Err(given.error(format!(
                "{key} cannot be searched, since all trials must train one kind of model on the same data, and be judged alike"
            )));
        }
        let check = |value: &Value| {
            let spec = base.engine.spec(layers.clone().try_out(key, value)?)?;
            spec.keys.refuse_ineffective(&data.ineffective_keys())?;
            adopt(data, &spec).map_err(|error| given.error(error))
        };
        space.push(given.dimension(key, base.spec.keys.value(key), check)?);
    }
    Ok(space)
}

/// The task's space around the config's values, without the keys that flags have set.
pub fn usual(
    base: &Training,
    layers: &Layers,
    data: &dyn Dataset,
    plan: Option<&Plan>,
) -> Vec<Dimension> {
    let used = base.spec.keys.values();
    let ineffective = data.ineffective_keys();
    let steps = base.spec.config().train.steps;
    let ends_by_steps = steps.is_some() && plan.is_none_or(|plan| plan.last_step == steps);
    let length = (if ends_by_steps { "train.steps" } else { "train.epochs" }, LENGTH);
    let is_pinned = |key: &str| {
        layers.has_flag(key)
            || LIMITS.contains(&key) && LIMITS.iter().any(|limit| layers.has_flag(limit))
    };
    let mut space = Vec::<Dimension>::new();
    for (key, spread) in
        [vec![("train.learning_rate", RATE)], data.search_space(), vec![length]].concat()
    {
        let is_idle = ineffective.iter().any(|idle| idle.name == key)
            || space.iter().any(|own| own.key == key);
        let Some(own) = used.get(key).filter(|_| !is_idle && !is_pinned(key)) else { continue };
        let mut dimension = spread.around(key, own);
        let is_valid = |value: &Value| match value.is_null() {
            // A pretrained model with no limit would learn nothing from any other key.
            true => !LIMITS.contains(&key),
            false => layers
                .clone()
                .try_out(key, value)
                .and_then(|layers| base.engine.spec(layers))
                .is_ok(),
        };
        dimension.values.retain(is_valid);
        space.extend((dimension.values.len() > 1).then_some(dimension));
    }
    space
}
