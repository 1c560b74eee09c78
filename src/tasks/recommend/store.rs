//! `interactions.bin`: a run's copy of its users, items and splits, from which it answers.

use crate::error::Result;
use crate::run::archive;
use graphburn_data::{Interactions, Labels};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const FILE: &str = "interactions.bin";

/// The pairs of each split follow it.
#[derive(Serialize, Deserialize)]
struct Header {
    pairs: [usize; 3],
    kinds: [String; 2],
    given: [bool; 2],
    /// The bytes of the users' labels and of the items', each of which ends in a NUL. They come last.
    labels: [usize; 2],
}

pub fn write(run: &Path, interactions: &Interactions) -> Result<()> {
    let Interactions { users, items, kinds, splits, is_given } = interactions;
    let labels =
        [users, items].map(|labels| String::from_iter(labels.iter().map(|label| label + "\0")));
    let header = Header {
        pairs: splits.each_ref().map(Vec::len),
        kinds: kinds.clone(),
        given: *is_given,
        labels: labels.each_ref().map(String::len),
    };
    archive::write(&run.join(FILE), &header, |writer| {
        splits.iter().try_for_each(|pairs| writer.array(pairs))?;
        labels.iter().try_for_each(|text| writer.array(text.as_bytes()))
    })
}

pub fn read(run: &Path) -> Result<Interactions> {
    let (header, mut reader) = archive::Reader::open::<Header>(&run.join(FILE))?;
    let mut splits = header.pairs.map(|count| vec![[0; 2]; count]);
    splits.iter_mut().try_for_each(|pairs| reader.array(pairs))?;
    let mut labels = header.labels.map(|len| vec![0u8; len]);
    labels.iter_mut().try_for_each(|bytes| reader.array(bytes))?;
    let [users, items] = labels
        .map(|bytes| Labels::from_iter(String::from_utf8_lossy(&bytes).split_terminator('\0')));
    Ok(Interactions { users, items, kinds: header.kinds, splits, is_given: header.given })
}
