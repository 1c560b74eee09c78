//! Brings one file over a connection that may drop. Ranges follow RFC 9110.

use super::{Error, User};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{self, HeaderName};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The pause doubles with each try that gets no further, up to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// The pauses that may go by without a new byte.
const PATIENCE: Duration = Duration::from_secs(10 * 60);
/// How long to keep trying before the server has ever answered, when the machine is more likely offline.
const PATIENCE_OFFLINE: Duration = Duration::from_secs(30);
/// The longest wait for a connection, and for each read.
const TIMEOUT: Duration = Duration::from_secs(30);

enum Setback {
    /// Another try may do better, no sooner than the server has asked.
    Passing {
        cause: String,
        retry_after: Duration,
    },
    /// The file may be whole, which the next request will tell.
    Unconfirmed,
    Final(Error),
}

impl Setback {
    fn passing(cause: impl Into<String>) -> Self {
        Self::Passing { cause: cause.into(), retry_after: Duration::ZERO }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

/// Where the next request starts.
#[derive(Clone, Copy, PartialEq)]
enum Resume {
    AtEnd,
    /// Asks from the last byte on, for a server that refuses the range after the end and does not
    /// say how long the file is.
    AtLastByte,
    FromStart,
}

/// Where a body belongs in the file.
struct Extent {
    start: u64,
    /// The length of the whole file, if the server tells.
    total: Option<u64>,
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
    let client =
        client.timeout(TIMEOUT).build().map_err(|error| failed(address, &causes(&error)))?;
    let mut download = Download { client, address, path, resume: Resume::AtEnd, has_answer: false };
    let mut approve = Some(approve);
    let mut furthest = download.len();
    let mut waited = Duration::ZERO;
    loop {
        let (cause, retry_after) = match download.attempt(user, &mut approve) {
            Ok(()) => return Ok(()),
            Err(Setback::Final(error)) => return Err(error),
            Err(Setback::Unconfirmed) => (None, Duration::ZERO),
            Err(Setback::Passing { cause, retry_after }) => (Some(cause), retry_after),
        };
        let mut pause = (waited + FIRST_PAUSE).min(LONGEST_PAUSE);
        if download.len() > furthest {
            furthest = download.len();
            waited = Duration::ZERO;
            pause = Duration::ZERO;
        }
        pause = pause.max(retry_after);
        waited = waited.saturating_add(pause);
        if waited > if download.has_answer { PATIENCE } else { PATIENCE_OFFLINE } {
            let cause = cause.unwrap_or("the server does not tell where the file ends".into());
            return Err(failed(address, &format!("{cause}. The same command goes on from here")));
        }
        if let Some(cause) = cause {
            tracing::warn!("{cause}; trying again in {:.1} s", pause.as_secs_f32());
        }
        std::thread::sleep(pause);
    }
}

fn failed(address: &str, cause: &str) -> Error {
    let advice = match is_about_certificates(cause) {
        true => "; install the system's CA certificates, or name their file in SSL_CERT_FILE",
        false => "",
    };
    Error::Failed(format!("cannot download {address}: {cause}{advice}"))
}

/// The errors of rustls come wrapped in types that only show their text.
fn is_about_certificates(cause: &str) -> bool {
    cause.contains("certificate")
}

struct Download<'a> {
    client: Client,
    address: &'a str,
    path: &'a Path,
    resume: Resume,
    has_answer: bool,
}

impl Download<'_> {
    fn len(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    fn refusal(&self, cause: &str) -> Setback {
        Setback::Final(failed(self.address, cause))
    }

    /// Names the version that the first bytes came from, which the rest must come from too.
    fn validator_file(&self) -> PathBuf {
        self.path.with_added_extension("tag")
    }

    fn attempt(
        &mut self,
        user: &mut dyn User,
        approve: &mut Option<impl FnOnce(&mut dyn User, u64, u64) -> Result<(), Error>>,
    ) -> Result<(), Setback> {
        let len = self.len();
        let from = match self.resume {
            Resume::AtEnd => len,
            Resume::AtLastByte => len.saturating_sub(1),
            Resume::FromStart => 0,
        };
        let known = fs::read_to_string(self.validator_file()).unwrap_or_default();
        let response = self.request(from, &known)?;
        self.has_answer = true;
        let Some(Extent { start, total }) = self.extent(&response, from, &known)? else {
            return Ok(());
        };
        if let Some(approve) = approve.take() {
            approve(user, total.unwrap_or(0), total.unwrap_or(0).saturating_sub(len))?;
        }
        let file = File::options().create(true).append(true).open(self.path);
        let file = file.map_err(Error::at(self.path))?;
        file.set_len(start).map_err(Error::at(self.path))?;
        if start == 0 {
            fs::write(self.validator_file(), validator(&response)).map_err(Error::at(self.path))?;
        }
        self.resume = Resume::AtEnd;
        // Of a body with no length, only one in chunks shows whether it was cut short.
        let shows_its_end = response.headers().contains_key(header::TRANSFER_ENCODING)
            && !response.headers().contains_key(header::CONTENT_RANGE);
        self.receive(response, file, total, user)?;
        match total {
            Some(total) if self.len() < total => Err(Setback::passing("the file came cut short")),
            None if !shows_its_end && self.len() != len => Err(Setback::Unconfirmed),
            _ => Ok(()),
        }
    }

    fn request(&self, from: u64, validator: &str) -> Result<Response, Setback> {
        let mut request = self.client.get(self.address).header(header::ACCEPT_ENCODING, "identity");
        if from > 0 {
            request = request.header(header::RANGE, format!("bytes={from}-"));
            if !validator.is_empty() && !validator.starts_with("W/") {
                request = request.header(header::IF_RANGE, validator);
            }
        }
        request.send().map_err(|error| {
            let is_final = error.is_builder() || error.is_redirect();
            let cause = causes(&error.without_url());
            match is_final || is_about_certificates(&cause) {
                true => self.refusal(&cause),
                false => Setback::passing(cause),
            }
        })
    }

    /// What the answer to a request for the bytes `from` on brings. `None` if nothing is missing.
    fn extent(
        &mut self,
        response: &Response,
        from: u64,
        known: &str,
    ) -> Result<Option<Extent>, Setback> {
        let range =
            text(response, header::CONTENT_RANGE).and_then(|range| range.strip_prefix("bytes "));
        let (span, total) = range.and_then(|range| range.split_once('/')).unwrap_or_default();
        let total = total.parse().ok();
        let is_same_version = known.is_empty() || ["", known].contains(&validator(response));
        let continues = span.starts_with(&format!("{from}-")) && (from == 0 || is_same_version);
        let answer = format!("the server answered {}", response.status());
        if response.status().is_success() {
            self.require_the_file(response)?;
        }
        match response.status() {
            StatusCode::OK if range.is_none() => {
                Ok(Some(Extent { start: 0, total: response.content_length() }))
            }
            StatusCode::OK | StatusCode::PARTIAL_CONTENT if continues => {
                Ok(Some(Extent { start: from, total }))
            }
            StatusCode::RANGE_NOT_SATISFIABLE if total == Some(from) && from > 0 => Ok(None),
            StatusCode::RANGE_NOT_SATISFIABLE
                if total.is_none() && self.resume == Resume::AtEnd =>
            {
                self.resume = Resume::AtLastByte;
                Err(Setback::Unconfirmed)
            }
            StatusCode::OK | StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE
                if from > 0 =>
            {
                self.resume = Resume::FromStart;
                Err(Setback::passing(answer + ", which does not continue the file"))
            }
            status
                if status.is_server_error()
                    || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS]
                        .contains(&status) =>
            {
                let retry_after = retry_after(response).unwrap_or_default();
                let cause = match retry_after.as_secs() {
                    0 => answer,
                    seconds => format!("{answer}, and asks to wait {seconds} s"),
                };
                Err(Setback::Passing { cause, retry_after })
            }
            _ => Err(self.refusal(&answer)),
        }
    }

    /// Refuses a body that is something else than the file's own bytes.
    fn require_the_file(&self, response: &Response) -> Result<(), Setback> {
        if text(response, header::CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html")) {
            return Err(self.refusal("a web page came instead; a proxy may want you to log in"));
        }
        match text(response, header::CONTENT_ENCODING).map(str::to_lowercase).as_deref() {
            None | Some("" | "identity") => Ok(()),
            // Some servers describe a gzipped file so. Unpacking checks it.
            Some("gzip" | "x-gzip") if self.address.ends_with(".gz") => Ok(()),
            Some(coding) => Err(self.refusal(&format!(
                "the server sent it compressed with {coding}, though it was asked not to"
            ))),
        }
    }

    fn receive(
        &self,
        mut body: Response,
        mut file: File,
        total: Option<u64>,
        user: &mut dyn User,
    ) -> Result<(), Setback> {
        let job = format!("downloading {}", self.path.file_name().unwrap_or_default().display());
        let mut len = self.len();
        let mut buffer = vec![0; 1 << 20];
        loop {
            match body.read(&mut buffer).map_err(|error| Setback::passing(causes(&error)))? {
                0 => return Ok(file.sync_all().map_err(Error::at(self.path))?),
                count => {
                    file.write_all(&buffer[..count]).map_err(Error::at(self.path))?;
                    len += count as u64;
                    user.progress(&job, total.map_or(0.0, |total| len as f64 / total as f64));
                }
            }
        }
    }
}

fn text(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// What names the version of the file. A date may stand in only where there is no tag.
fn validator(response: &Response) -> &str {
    text(response, header::ETAG).or(text(response, header::LAST_MODIFIED)).unwrap_or_default()
}

/// The header holds seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = text(response, header::RETRY_AFTER)?;
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        date.duration_since(Timestamp::now()).try_into().ok()
    })
}

/// An error and those behind it, of which the last says most.
fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
