//! Arrow's own format, as a file (which is Feather) or as a stream.

use super::arrow::{self, Collector};
use super::guarded;
use crate::table::{Format, Table};
use crate::{Error, Mapped, expansion::Expansion};
use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;
use std::fs::File;
use std::io::Cursor;
use std::path::Path;

const MAGIC: &[u8] = b"ARROW1";

pub fn read(path: &Path, format: &Format) -> Result<Table, Error> {
    let mapped = File::open(path).and_then(|file| Mapped::new(&file));
    let mapped = mapped.map_err(|error| Error::in_file(path, error))?;
    let bytes = mapped.streamed();
    let unpacked = claimed_size(bytes)
        .ok_or_else(|| Error::in_file(path, "this is no Arrow file, or is damaged"))?;
    Expansion::TABLE
        .check(bytes.len() as u64, unpacked)
        .map_err(|error| Error::in_file(path, error))?;
    guarded(|| collect(path, bytes, format)).map_err(|cause| Error::in_file(path, cause))
}

fn collect(path: &Path, bytes: &[u8], format: &Format) -> Result<Table, ArrowError> {
    let batches: Box<dyn RecordBatchReader> = match bytes.starts_with(MAGIC) {
        true => Box::new(FileReader::try_new(Cursor::new(bytes), None)?),
        false => Box::new(StreamReader::try_new(bytes, None)?),
    };
    let schema = batches.schema();
    let mut collectors = Vec::from_iter(schema.fields().iter().map(|_| Collector::default()));
    let mut rows = 0;
    for batch in batches {
        let batch = batch?;
        let batch = batch.slice(0, batch.num_rows().min(format.most_rows() - rows));
        for (collector, array) in collectors.iter_mut().zip(batch.columns()) {
            collector.push(array, format);
        }
        rows += batch.num_rows();
        if rows == format.most_rows() {
            break;
        }
    }
    let columns = collectors.into_iter().zip(schema.fields());
    let columns = columns.map(|(collector, field)| collector.finish(field.name(), rows)).collect();
    Ok(arrow::table(
        path,
        columns,
        rows,
        schema.metadata().get("pandas").map(String::as_str),
        format,
    ))
}

/// The values and the unpacked bytes that the messages claim, which the library would allocate
/// unseen. There is none if a message is damaged, or reaches past the end.
fn claimed_size(bytes: &[u8]) -> Option<u64> {
    let mut total = 0u64;
    if !bytes.starts_with(MAGIC) {
        let mut rest = bytes;
        while !rest.is_empty() && !rest.starts_with(b"\xff\xff\xff\xff\0\0\0\0") {
            total = total.saturating_add(message_claim(&mut rest)?);
        }
        return Some(total);
    }
    let (rest, length) = bytes.strip_suffix(MAGIC)?.split_last_chunk()?;
    let footer = rest.get(rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..)?;
    let footer = arrow_ipc::root_as_footer(footer).ok()?;
    for block in [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten() {
        let length =
            usize::try_from(block.bodyLength().checked_add(block.metaDataLength().into())?).ok()?;
        let mut message = bytes.get(usize::try_from(block.offset()).ok()?..)?.get(..length)?;
        total = total.saturating_add(message_claim(&mut message)?);
    }
    Some(total)
}

/// Takes one message off `rest`.
fn message_claim(rest: &mut &[u8]) -> Option<u64> {
    *rest = rest.strip_prefix(b"\xff\xff\xff\xff").unwrap_or(rest);
    let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
    let message = arrow_ipc::root_as_message(rest.split_off(..length as usize)?).ok()?;
    let body = rest.split_off(..usize::try_from(message.bodyLength()).ok()?)?;
    let dictionary = || message.header_as_dictionary_batch()?.data();
    let Some(batch) = message.header_as_record_batch().or_else(dictionary) else { return Some(0) };
    let values = batch.nodes()?.iter().map(|node| node.length()).chain([batch.length()]);
    let mut total = values.fold(0u64, |sum, count| sum.saturating_add(count.unsigned_abs()));
    // A packed buffer starts with its unpacked length, or with −1 if it is stored as it is.
    for buffer in batch
        .buffers()?
        .iter()
        .filter(|buffer| batch.compression().is_some() && buffer.length() > 0)
    {
        let length = body.get(usize::try_from(buffer.offset()).ok()?..)?.first_chunk()?;
        total = total.saturating_add(i64::from_le_bytes(*length).unsigned_abs());
    }
    Some(total)
}
