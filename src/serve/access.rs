//! Who may ask.
//!
//! Any page that a browser on this machine shows can send requests to loopback. Those give themselves
//! away by their `Origin`, or by their `Host` if the page has had its own name resolve to loopback.

use super::failure::Failure;
use crate::error::{Error, Result};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::net::IpAddr;
use subtle::ConstantTimeEq;

pub const TOKEN_VARIABLE: &str = "GRAPHBURN_TOKEN";
const SHORTEST_TOKEN: usize = 16;

pub struct Access {
    token: Option<String>,
}

impl Access {
    /// The rules of a server that may listen on any of these `addresses`.
    pub fn new(addresses: impl IntoIterator<Item = IpAddr>, token: Option<String>) -> Result<Self> {
        let exposed = addresses.into_iter().find(|address| !address.to_canonical().is_loopback());
        let is_fit = |token: &str| {
            token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let cause = match (&token, exposed) {
            (None, Some(address)) => {
                format!("other machines can reach {address}, so a token is needed")
            }
            (Some(token), _) if !is_fit(token) => {
                format!("a token needs {SHORTEST_TOKEN} or more ASCII characters, and no space")
            }
            _ => return Ok(Self { token }),
        };
        Err(Error::input(format!(
            "{cause}; set {TOKEN_VARIABLE}, such as to the output of `openssl rand -hex 16`"
        )))
    }

    /// Refuses a request from another site.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let refusal = |cause: &str| Err(Failure::new(StatusCode::FORBIDDEN, cause));
        let host =
            headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        // Another site's page lacks the token, so with one the server may go by any name.
        if self.token.is_none() && !is_loopback(host) {
            return refusal(&format!(
                "the Host must be localhost or a loopback address, unless {TOKEN_VARIABLE} is set"
            ));
        }
        let is_own = |origin: &[u8]| {
            ["http", "https"]
                .iter()
                .any(|scheme| origin.eq_ignore_ascii_case(format!("{scheme}://{host}").as_bytes()))
        };
        match headers.get_all(header::ORIGIN).iter().all(|origin| is_own(origin.as_bytes())) {
            true => Ok(()),
            false => refusal("the Origin is not the Host; pages of other sites may not ask"),
        }
    }

    /// Refuses a request without the token, if there is one.
    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), Failure> {
        match &self.token {
            Some(token)
                if !bool::from(presented(headers).unwrap_or_default().ct_eq(token.as_bytes())) =>
            {
                let cause = "give the server's token, as `Authorization: Bearer TOKEN`, or in a browser as the password";
                Err(Failure::new(StatusCode::UNAUTHORIZED, cause))
            }
            _ => Ok(()),
        }
    }
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.to_canonical().is_loopback())
    })
}

/// A bearer token, or the password of any user.
fn presented(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, credentials) =
        headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match &*scheme.to_ascii_lowercase() {
        "bearer" => Some(credentials.trim().into()),
        "basic" => Some(
            BASE64_STANDARD
                .decode(credentials.trim())
                .ok()?
                .splitn(2, |&byte| byte == b':')
                .nth(1)?
                .into(),
        ),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_but_loopback_needs_a_token() {
        let token = |text: &str| Some(text.to_owned());
        for (address, is_open) in [
            ("127.0.0.1", true),
            ("::1", true),
            ("0.0.0.0", false),
            ("::", false),
            ("192.0.2.1", false),
        ] {
            let address = [address.parse().unwrap()];
            assert_eq!(Access::new(address, None).is_ok(), is_open, "{address:?}");
            assert!(Access::new(address, token("0123456789abcdef")).is_ok());
            assert!(
                Access::new(address, token("")).is_err()
                    && Access::new(address, token("secret")).is_err()
            );
        }
    }
}
