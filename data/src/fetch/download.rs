//! Brings one file over a connection that may drop.

use super::{Error, User};
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{self, HeaderName};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

/// Tries in a row that get no further than an earlier one.
const MAX_STALLS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// For connecting, and for each read.
const TIMEOUT: Duration = Duration::from_secs(30);

enum Setback {
    /// Another try may do better.
    Passing(String),
    Final(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

/// Completes `path` from `address`. Before the first byte, `approve` sees the bytes of the whole
/// file and those still to come, if the server tells.
pub fn download(
    address: &str,
    path: &Path,
    user: &mut dyn User,
    approve: impl FnOnce(&mut dyn User, u64, u64) -> Result<(), Error>,
) -> Result<(), Error> {
    let client = Client::builder().user_agent(concat!("graphburn/", env!("CARGO_PKG_VERSION")));
    let client = client.timeout(TIMEOUT).build().map_err(|error| Error::Failed(causes(&error)))?;
    let (download, mut approve) = (Download { client, address, path }, Some(approve));
    let (mut furthest, mut stalls) = (download.len(), 0);
    loop {
        let cause = match download.attempt(user, &mut approve) {
            Ok(()) => return Ok(()),
            Err(Setback::Final(error)) => return Err(error),
            Err(Setback::Passing(cause)) => cause,
        };
        stalls = if download.len() > furthest { 0 } else { stalls + 1 };
        furthest = furthest.max(download.len());
        if stalls == MAX_STALLS {
            return Err(download.failed(&format!("{cause}. The same command goes on from here")));
        }
        tracing::warn!("{cause}; trying again");
        std::thread::sleep(FIRST_PAUSE * ((1 << stalls) - 1));
    }
}

struct Download<'a> {
    client: Client,
    address: &'a str,
    path: &'a Path,
}

impl Download<'_> {
    fn len(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    fn failed(&self, cause: &str) -> Error {
        Error::Failed(format!("cannot download {}: {cause}", self.address))
    }

    fn attempt(
        &self,
        user: &mut dyn User,
        approve: &mut Option<impl FnOnce(&mut dyn User, u64, u64) -> Result<(), Error>>,
    ) -> Result<(), Setback> {
        // It names the version that the first bytes came from, which the rest must come from too.
        let tag_file = self.path.with_added_extension("tag");
        let mut request = self.client.get(self.address);
        if self.len() > 0 {
            request = request.header(header::RANGE, format!("bytes={}-", self.len()));
            if let Some(tag) = fs::read(&tag_file).ok().filter(|tag| !tag.is_empty()) {
                request = request.header(header::IF_RANGE, tag);
            }
        }
        let response =
            request.send().map_err(|error| match error.is_builder() || error.is_redirect() {
                true => Setback::Final(self.failed(&causes(&error))),
                false => Setback::Passing(causes(&error.without_url())),
            })?;
        let Some([start, total]) = self.extent(&response)? else { return Ok(()) };
        if let Some(approve) = approve.take() {
            approve(user, total, total.saturating_sub(self.len()))?;
        }
        let file = File::options().create(true).append(true).open(self.path);
        let file = file.map_err(Error::at(self.path))?;
        if start == 0 {
            let strong = text(&response, header::ETAG).filter(|tag| !tag.starts_with("W/"));
            let tag = strong.or(text(&response, header::LAST_MODIFIED)).unwrap_or_default();
            file.set_len(0)
                .and_then(|()| fs::write(tag_file, tag))
                .map_err(Error::at(self.path))?;
        }
        self.receive(response, file, [start, total], user)
    }

    /// Where the body starts in the file, and the file's length or 0. `None` if nothing is missing.
    fn extent(&self, response: &Response) -> Result<Option<[u64; 2]>, Setback> {
        let range =
            text(response, header::CONTENT_RANGE).and_then(|range| range.strip_prefix("bytes "));
        let (span, total) = range.and_then(|range| range.split_once('/')).unwrap_or_default();
        let (len, total) = (self.len(), total.parse().unwrap_or(0));
        let is_page =
            text(response, header::CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html"));
        let answer = format!("the server answered {}", response.status());
        match response.status() {
            status if status.is_success() && is_page => {
                Err(self.failed("a web page came instead; a proxy may want you to log in").into())
            }
            StatusCode::OK => Ok(Some([0, response.content_length().unwrap_or(0)])),
            StatusCode::PARTIAL_CONTENT if span.starts_with(&format!("{len}-")) => {
                Ok(Some([len, total]))
            }
            StatusCode::RANGE_NOT_SATISFIABLE if total == len && len > 0 => Ok(None),
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE => {
                fs::remove_file(self.path).ok();
                Err(Setback::Passing(answer + ", which does not continue the file"))
            }
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => {
                Err(Setback::Passing(answer))
            }
            status if status.is_server_error() => Err(Setback::Passing(answer)),
            _ => Err(self.failed(&answer).into()),
        }
    }

    fn receive(
        &self,
        mut body: Response,
        mut file: File,
        [mut len, total]: [u64; 2],
        user: &mut dyn User,
    ) -> Result<(), Setback> {
        let job = format!("downloading {}", self.path.file_name().unwrap_or_default().display());
        let mut buffer = vec![0; 1 << 20];
        loop {
            match body.read(&mut buffer).map_err(|error| Setback::Passing(causes(&error)))? {
                0 if len < total => return Err(Setback::Passing("the file came cut short".into())),
                0 => return Ok(file.sync_all().map_err(Error::at(self.path))?),
                count => {
                    file.write_all(&buffer[..count]).map_err(Error::at(self.path))?;
                    len += count as u64;
                    user.progress(&job, if total > 0 { len as f64 / total as f64 } else { 0.0 });
                }
            }
        }
    }
}

fn text(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// An error and those behind it, of which the last says most.
fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
