//! A text file's lines, with their numbers.

use crate::{Error, expansion::Expansion};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

/// The longest line, in bytes.
const LIMIT: usize = 1 << 20;

pub struct Line {
    pub number: u64,
    pub text: String,
}

struct Gzip {
    decoder: MultiGzDecoder<File>,
    unpacked: u64,
}

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.decoder.read(buffer)?;
        self.unpacked += len as u64;
        // A pipe has no position.
        let packed = self.decoder.get_mut().stream_position().unwrap_or(u64::MAX);
        Expansion::TABLE.check(packed, self.unpacked).map(|()| len)
    }
}

/// Opens UTF-8, or UTF-16 with a byte-order mark, gzipped if the name ends in `.gz`.
pub fn open_text(path: &Path) -> Result<impl Read + use<>, Error> {
    let file = File::open(path).map_err(|error| Error::in_file(path, error))?;
    let bytes: Box<dyn Read> = match path.extension() {
        Some(ending) if ending.eq_ignore_ascii_case("gz") => {
            Box::new(Gzip { decoder: MultiGzDecoder::new(file), unpacked: 0 })
        }
        _ => Box::new(file),
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// The lines that are not blank. They may end in LF, CRLF or CR.
pub struct Lines<'a> {
    pub path: &'a Path,
    reader: BufReader<Box<dyn Read + 'a>>,
    /// The line that was last looked for.
    pub number: u64,
}

impl<'a> Lines<'a> {
    pub fn open(path: &'a Path) -> Result<Self, Error> {
        Ok(Self::new(path, open_text(path)?))
    }

    /// The lines of `text`, which messages say are those of `path`.
    pub fn new(path: &'a Path, text: impl Read + 'a) -> Self {
        Self { path, reader: BufReader::with_capacity(1 << 16, Box::new(text)), number: 0 }
    }

    fn read_line(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        loop {
            let buffer = self.reader.fill_buf()?;
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let len = end.unwrap_or(buffer.len());
            let ending = end.map(|end| buffer[end]);
            line.extend_from_slice(&buffer[..len]);
            self.reader.consume(len + usize::from(end.is_some()));
            if ending == Some(b'\r') && self.reader.fill_buf()?.starts_with(b"\n") {
                self.reader.consume(1);
            }
            if line.len() > LIMIT {
                return Err(io::Error::other("the line is longer than the limit of 1 MiB"));
            } else if end.is_none() && line.is_empty() {
                return Ok(None);
            } else if end.is_some() || len == 0 {
                let text = String::from_utf8(line).ok().filter(|text| !text.contains('\0'));
                return text.map(Some).ok_or_else(|| {
                    io::Error::other(
                        "this is not UTF-8 text, or holds a NUL; save the file as UTF-8",
                    )
                });
            }
        }
    }
}

impl Iterator for Lines<'_> {
    type Item = Result<Line, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.number += 1;
            match self.read_line().transpose()? {
                Ok(text) if text.trim().is_empty() => {}
                Ok(text) => return Some(Ok(Line { number: self.number, text })),
                Err(error) => return Some(Err(Error::at_line(self.path, self.number, error))),
            }
        }
    }
}
