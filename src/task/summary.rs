//! A result that is only ever shown or passed on.

use serde::{Serialize, Serializer};
use serde_json::Value;
use std::fmt;

/// What a command found or did. Its text is what the command prints, and its JSON what `--json` does.
#[derive(Clone, Debug)]
pub struct Summary {
    json: Value,
    text: String,
}

impl Summary {
    pub(crate) fn new(fields: impl Serialize, text: impl Into<String>) -> Self {
        Self { json: serde_json::json!(fields), text: text.into() }
    }

    /// The summary of a value that has both forms itself.
    pub(crate) fn of(value: &(impl Serialize + fmt::Display)) -> Self {
        Self::new(value, value.to_string())
    }

    /// Its fields, which `docs/commands.md` lists.
    pub fn json(&self) -> &Value {
        &self.json
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}
