//! Why a command failed, which decides its exit code.

use std::fmt::Display;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad usage, or a bad config, data set or run folder.
    #[error("{0}")]
    Input(String),
    /// Anything else, such as a full disk or a failed device.
    #[error("{0}")]
    Failure(String),
    /// Training or ranking met a number that is NaN or infinite.
    #[error("{0}")]
    NotFinite(String),
    /// A signal asked to stop.
    #[error("stopped by a signal")]
    Interrupted,
    /// The cause is the error of that worker.
    #[error("another worker has failed")]
    Abandoned,
}

impl Error {
    /// A fault of the file or folder that the user gave.
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        graphburn_data::Error::in_file(path, cause).into()
    }

    pub fn writing(path: &Path, cause: impl Display) -> Self {
        Self::Failure(format!("cannot write {}: {cause}", path.display()))
    }

    pub fn exit_code(&self) -> u8 {
        if matches!(self, Self::Input(_)) { 2 } else { 1 }
    }
}

impl From<graphburn_data::Error> for Error {
    fn from(error: graphburn_data::Error) -> Self {
        Self::Input(error.to_string())
    }
}

impl From<graphburn_data::fetch::Error> for Error {
    fn from(error: graphburn_data::fetch::Error) -> Self {
        match error {
            graphburn_data::fetch::Error::Refused(cause) => Self::Input(cause),
            graphburn_data::fetch::Error::Failed(cause) => Self::Failure(cause),
        }
    }
}

/// Carries it through code that writes a file. [`crate::files::replace`] unwraps it.
impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl From<graphburn_kernels::Error> for Error {
    fn from(error: graphburn_kernels::Error) -> Self {
        use graphburn_kernels::Error::*;
        match error {
            NotFinite => Self::NotFinite(error.to_string()),
            Unavailable(_) | Incomplete(_) | Invalid(_) => Self::Input(error.to_string()),
            _ => Self::Failure(error.to_string()),
        }
    }
}

impl From<burn::tensor::TensorReadError> for Error {
    fn from(error: burn::tensor::TensorReadError) -> Self {
        graphburn_kernels::Error::from(error).into()
    }
}
