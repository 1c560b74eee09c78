//! Why a call failed, which decides the command's exit code.

use graphburn_kernels::device::Processor;
use indicatif::HumanBytes;
use serde::Serialize;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use utoipa::ToSchema;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its text is what the command prints, and its JSON what `--json` does.
#[derive(Clone, Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    #[serde(skip)]
    pub(crate) kind: ErrorKind,
    /// The cause, as the command prints it.
    message: String,
    /// The length of the part of the message that says what to do next.
    #[serde(skip)]
    advice_len: usize,
    /// The file or folder at fault.
    file: Option<String>,
    /// The line at fault in that file.
    line: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ErrorKind {
    /// Bad usage, or a bad config, data set or run folder.
    Input,
    /// The job does not fit on its device.
    OutOfMemory,
    /// Training or ranking met a number that is NaN or infinite.
    NotFinite,
    /// The observer gave the signal to stop.
    Interrupted,
    /// Another worker has failed, whose error is the cause.
    Abandoned,
    /// Anything else, such as a full disk or a failed device.
    Failure,
}

impl Error {
    /// Whether the cause is a config, data, a label, a run folder or a job too large for its GPU, and no failure.
    pub fn is_bad_input(&self) -> bool {
        matches!(self.kind, ErrorKind::Input | ErrorKind::OutOfMemory)
    }

    /// The file or folder at fault, if one is.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref().map(Path::new)
    }

    /// The line at fault in [`Self::file`], counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.line
    }

    /// Whether the job has ended because its observer asked it to stop.
    pub fn is_interruption(&self) -> bool {
        self.kind == ErrorKind::Interrupted
    }

    fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), advice_len: 0, file: None, line: None }
    }

    pub(crate) fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn failure(message: impl Display) -> Self {
        Self::new(ErrorKind::Failure, message)
    }

    pub(crate) fn not_finite(message: impl Display) -> Self {
        Self::new(ErrorKind::NotFinite, message)
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "stopped by a signal")
    }

    pub(crate) fn abandoned() -> Self {
        Self::new(ErrorKind::Abandoned, "another worker has failed")
    }

    /// A fault of the file or folder that the user gave.
    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        graphburn_data::Error::in_file(path, cause).into()
    }

    pub(crate) fn writing(path: &Path, cause: impl Display) -> Self {
        Self::failure(format!("cannot write {}: {cause}", path.display())).about(path.into())
    }

    fn about(self, file: PathBuf) -> Self {
        Self { file: Some(file.to_string_lossy().into()), ..self }
    }

    /// The error of work on `processor`, which says how large that is if it has run out of memory.
    pub(crate) fn on(self, Processor { name, memory, .. }: &Processor) -> Self {
        if self.kind != ErrorKind::OutOfMemory {
            return self;
        }
        let size =
            memory.map(|free| format!(". {name} had {} free at the start", HumanBytes(free)));
        let advice =
            "Lower model.dim, model.layers or train.batch_size, or set store.kind = \"host\"";
        self.followed_by(format!("{}. {advice}", size.unwrap_or_default()))
    }

    /// Appends `text` to the message, which keeps its kind, file and line.
    pub(crate) fn followed_by(self, text: impl Display) -> Self {
        Self { message: format!("{}{text}", self.message), advice_len: 0, ..self }
    }

    /// Ends the message with what to do next, in place of any earlier such `advice`.
    pub(crate) fn with_advice(self, advice: String) -> Self {
        Self { message: format!("{}{advice}", self.cause()), advice_len: advice.len(), ..self }
    }

    /// The message without its advice.
    pub(crate) fn cause(&self) -> &str {
        &self.message[..self.message.len() - self.advice_len]
    }
}

impl From<graphburn_data::Error> for Error {
    fn from(error: graphburn_data::Error) -> Self {
        Self { line: error.line(), ..Self::input(&error).about(error.path().into()) }
    }
}

impl From<graphburn_data::fetch::Error> for Error {
    fn from(error: graphburn_data::fetch::Error) -> Self {
        match error {
            graphburn_data::fetch::Error::Refused(cause) => Self::input(cause),
            graphburn_data::fetch::Error::Failed(cause) => Self::failure(cause),
        }
    }
}

/// Carries an error through code that writes a file, after which it is unwrapped again.
impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<graphburn_kernels::Error> for Error {
    fn from(error: graphburn_kernels::Error) -> Self {
        use graphburn_kernels::Error::*;
        match error {
            NotFinite => Self::not_finite(error),
            OutOfMemory(_) => Self::new(ErrorKind::OutOfMemory, error),
            Storage(ref cause) if cause.contains("device is out of memory") => {
                Self::new(ErrorKind::OutOfMemory, error)
            }
            Unavailable(_) | Unusable(_) | Invalid(_) => Self::input(error),
            _ => Self::failure(error),
        }
    }
}

impl From<burn::tensor::TensorReadError> for Error {
    fn from(error: burn::tensor::TensorReadError) -> Self {
        graphburn_kernels::Error::from(error).into()
    }
}
