//! An error as a response.

use crate::error::Error;
use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use std::fmt::Display;
use utoipa::ToSchema;

/// Why there is no answer.
#[derive(Serialize, ToSchema)]
pub struct Failure {
    #[serde(skip)]
    status: StatusCode,
    error: Error,
}

impl Failure {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, error: Error::input(cause) }
    }

    pub fn bad_request(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn busy() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server is at its capacity; try again")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if error.is_interruption() {
            let cause = "the work took longer than the server's --timeout; ask for less at once";
            Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
        } else if error.is_bad_input() {
            Self { status: StatusCode::BAD_REQUEST, error }
        } else {
            Self { status: StatusCode::INTERNAL_SERVER_ERROR, error }
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let extra = match self.status {
            // With this scheme a browser asks for the token, as a password.
            StatusCode::UNAUTHORIZED => {
                Some((header::WWW_AUTHENTICATE, r#"Basic realm="graphburn""#))
            }
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            StatusCode::INTERNAL_SERVER_ERROR => {
                tracing::error!("{}", self.error);
                None
            }
            _ => None,
        };
        let extra = extra.map(|(name, value)| [(name, HeaderValue::from_static(value))]);
        (self.status, extra, Json(self)).into_response()
    }
}
