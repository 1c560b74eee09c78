//! The lines of a log as TensorBoard's scalars: `Event` messages in a TFRecord file.

use super::Record;
use prost::Message;
use std::time::UNIX_EPOCH;

/// Readers look for `tfevents` in a name.
pub const FILE: &str = "tensorboard/events.out.tfevents.0.graphburn";

/// The fields that scalars need, with the tags of TensorFlow's `event.proto` and `summary.proto`.
#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

/// The length and the message, each followed by its masked checksum.
fn framed(event: Event) -> Vec<u8> {
    let wall_time = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let message = Event { wall_time, ..event }.encode_to_vec();
    let checked = |bytes: &[u8]| {
        let checksum = crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8);
        [bytes, &checksum.to_le_bytes()].concat()
    };
    [checked(&(message.len() as u64).to_le_bytes()), checked(&message)].concat()
}

/// What a file starts with.
pub fn start() -> Vec<u8> {
    framed(Event { file_version: Some("brain.Event:2".into()), ..Event::default() })
}

pub fn event(record: &Record) -> Vec<u8> {
    let scalar = |(tag, value): (String, f64)| Scalar { tag, simple_value: Some(value as f32) };
    let summary = Some(Summary { values: record.scalars().map(scalar).collect() });
    framed(Event { step: record.step as i64, summary, ..Event::default() })
}
