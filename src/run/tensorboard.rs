//! The lines of a log as TensorBoard's scalars: `Event` messages in a TFRecord file.

use super::Record;
use crate::error::{Error, Result};
use crate::files;
use prost::Message;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

pub const FOLDER: &str = "tensorboard";
/// Readers look for `tfevents` in a name.
const FILE: &str = "events.out.tfevents.0.graphburn";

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
    let checked = |bytes: &[u8]| [bytes, &checksum(bytes)].concat();
    [checked(&(message.len() as u64).to_le_bytes()), checked(&message)].concat()
}

/// The first event of `bytes` and its length there, unless it is cut short or damaged.
fn unframed(bytes: &[u8]) -> Option<(Event, usize)> {
    let len = usize::try_from(u64::from_le_bytes(*bytes.first_chunk()?)).ok()?;
    let (message, rest) = bytes.get(12..)?.split_at_checked(len)?;
    let event = Event::decode(message).ok().filter(|_| rest.starts_with(&checksum(message)))?;
    Some((event, len + 16))
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

impl Event {
    /// Its place in a log, where a step's loss comes before its validation.
    fn position(&self) -> (i64, bool) {
        let mut scalars = self.summary.iter().flat_map(|summary| &summary.values);
        (self.step, scalars.any(|scalar| scalar.tag.starts_with("valid/")))
    }
}

/// TensorBoard's file. It only ever grows, since a running TensorBoard keeps it open and reads on
/// from where it was.
pub struct EventFile {
    path: PathBuf,
    file: File,
    /// The position of its last event. Steps that a resumed run takes again are not repeated.
    last: (i64, bool),
}

impl EventFile {
    /// Opens the file of a run, and adds the lines of the log that it lacks.
    pub fn open(run: &Path) -> Result<Self> {
        let path = run.join(FOLDER).join(FILE);
        files::create_folder(&run.join(FOLDER))?;
        let open = || -> std::io::Result<_> {
            let mut file = File::options().create(true).read(true).append(true).open(&path)?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let mut whole = 0;
            let mut last = (0, false);
            while let Some((event, len)) = unframed(&bytes[whole..]) {
                whole += len;
                last = event.position();
            }
            file.set_len(whole as u64)?;
            if whole == 0 {
                let file_version = Some("brain.Event:2".into());
                file.write_all(&framed(Event { file_version, ..Event::default() }))?;
            }
            Ok((file, last))
        };
        let (file, last) = open().map_err(|error| Error::writing(&path, error))?;
        let mut events = Self { path, file, last };
        Record::read_all(run)?.iter().try_for_each(|record| events.append(record))?;
        Ok(events)
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let scalar = |(tag, value): (String, f64)| Scalar { tag, simple_value: Some(value as f32) };
        let summary = Some(Summary { values: record.scalars().map(scalar).collect() });
        let event = Event { step: record.step as i64, summary, ..Event::default() };
        if event.position() <= self.last {
            return Ok(());
        }
        self.last = event.position();
        self.file.write_all(&framed(event)).map_err(|error| Error::writing(&self.path, error))
    }
}
