//! The header of a safetensors file. The `safetensors` crate would want each tensor whole in memory.

use serde_json::json;

/// What comes before the values of these `f32` matrices, which follow in the same order.
pub fn header<'a>(matrices: impl IntoIterator<Item = (&'a str, [usize; 2])>) -> Vec<u8> {
    let mut entries = serde_json::Map::new();
    let mut end = 0;
    for (name, shape) in matrices {
        let offsets = [end, end + 4 * shape[0] * shape[1]];
        entries.insert(
            name.into(),
            json!({ "dtype": "F32", "shape": shape, "data_offsets": offsets }),
        );
        end = offsets[1];
    }
    let mut text = json!(entries).to_string().into_bytes();
    text.resize(text.len().next_multiple_of(8), b' ');
    [&(text.len() as u64).to_le_bytes(), &text[..]].concat()
}
