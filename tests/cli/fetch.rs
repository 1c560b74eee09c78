//! Downloads, from a loopback server that misbehaves.

use crate::scratch::{Scratch, assert_fails, text};
use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};
use zip::{ZipWriter, write::SimpleFileOptions};

#[derive(Clone, Debug)]
struct Request {
    target: String,
    from: Option<usize>,
    tag: Option<String>,
}

pub struct Server {
    address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Sends what `respond` makes of each request and its number, and hangs up.
    fn start(respond: impl Fn(&Request, usize) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for (number, mut stream) in listener.incoming().flatten().enumerate() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let header = |name| lines.iter().find_map(|line| line.strip_prefix(name));
                let request = Request {
                    target: lines[0].split(' ').nth(1).unwrap().into(),
                    from: header("range: bytes=")
                        .map(|range| range.trim_end_matches('-').parse().unwrap()),
                    tag: header("if-range: ").map(Into::into),
                };
                requests.lock().unwrap().push(request.clone());
                stream.write_all(&respond(&request, number)).ok();
            }
        });
        server
    }

    pub fn of(file: Vec<u8>) -> Self {
        Self::start(move |request, _| serve(&file, request.from, usize::MAX))
    }

    fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    fn command(&self, scratch: &Scratch, line: &str) -> Command {
        let mut command = scratch.command(line);
        for proxy in ["http_proxy", "all_proxy", "no_proxy"] {
            command.env_remove(proxy).env_remove(proxy.to_uppercase());
        }
        command.env("GRAPHBURN_MIRROR", &self.address);
        command
    }

    pub fn run(&self, scratch: &Scratch, line: &str) -> Output {
        self.command(scratch, line).output().unwrap()
    }
}

fn head(status: &str, headers: &str) -> Vec<u8> {
    format!("HTTP/1.1 {status}\r\nConnection: close\r\n{headers}\r\n\r\n").into()
}

/// Promises the file or its end, but sends at most `limit` bytes.
fn serve(file: &[u8], from: Option<usize>, limit: usize) -> Vec<u8> {
    let start = from.unwrap_or(0);
    let len = file.len();
    let headers = format!("ETag: \"{len}\"\r\nContent-Length: {}", len - start);
    let range = format!("{headers}\r\nContent-Range: bytes {start}-{}/{len}", len - 1);
    let head =
        if from.is_some() { head("206 Partial Content", &range) } else { head("200 OK", &headers) };
    [&head, &file[start..len.min(start.saturating_add(limit))]].concat()
}

fn tar_gz(scratch: &Scratch) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    tar.append_dir_all(".", scratch.path("data")).unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

/// In ZIP64, as the largest download is.
fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.set_raw_zip64_extensible_data_sector(Box::new([]));
    for (name, bytes) in members {
        zip.start_file(*name, SimpleFileOptions::default().large_file(true)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[track_caller]
fn assert_fetched(scratch: &Scratch, output: &Output) {
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert_eq!(scratch.snapshot("fetched/umls"), scratch.snapshot("data"));
    assert_eq!(scratch.path("fetched").read_dir().unwrap().count(), 1);
}

#[test]
fn a_name_is_fetched_once_through_a_redirect_and_dropped_connections() {
    let scratch = Scratch::new();
    let file = tar_gz(&scratch);
    let len = file.len();
    let part = file.len().div_ceil(9);
    let server = Server::start(move |request, _| match request.target.as_str() {
        "/github.com/TimDettmers/ConvE/raw/master/umls.tar.gz" => {
            head("302 Found", "Location: /moved")
        }
        _ => serve(&file, request.from, part),
    });
    for _ in 0..2 {
        assert_fetched(&scratch, &server.run(&scratch, "train --config small.toml --data UMLS"));
    }
    let requests = server.requests();
    assert_eq!(requests.len(), 18);
    assert_eq!(
        (requests[17].from, requests[17].tag.clone()),
        (Some(8 * part), Some(format!("\"{len}\"")))
    );
    let listed = scratch.json("data list")["datasets"].as_array().unwrap().clone();
    let present: Vec<_> =
        listed.iter().filter(|set| set["path"].is_string()).map(|set| &set["name"]).collect();
    assert_eq!(present, ["umls"]);
}

#[test]
fn a_server_that_ignores_ranges_sends_the_file_anew() {
    let scratch = Scratch::new();
    let file = tar_gz(&scratch);
    let server = Server::start(move |_, number| serve(&file, None, [300, 200, usize::MAX][number]));
    assert_fetched(&scratch, &server.run(&scratch, "data fetch umls"));
}

#[test]
fn retries_end_and_the_next_fetch_goes_on_from_there() {
    let scratch = Scratch::new();
    let file = tar_gz(&scratch);
    let server = Server::start(move |request, number| match number {
        0 => serve(&file, None, 300),
        1 => head("503 Service Unavailable", "Content-Length: 0"),
        2 => head("429 Too Many Requests", "Retry-After: 1"),
        3 => head("503 Service Unavailable", "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT"),
        _ => serve(&file, request.from, usize::MAX),
    });
    let output = server.run(&scratch, "data fetch umls");
    assert_fails(&output, 1, "asks to wait 1 s; trying again in 1.0 s");
    assert_fails(&output, 1, "The same command goes on from here");
    assert!(!scratch.path("fetched/umls").exists());
    assert_fetched(&scratch, &server.run(&scratch, "data fetch umls"));
    assert_eq!(
        server.requests().iter().map(|request| request.from).collect::<Vec<_>>()[3..],
        [Some(300); 2]
    );
}

#[test]
fn what_is_not_the_data_set_is_never_taken_for_it() {
    let scratch = Scratch::new();
    let mut flipped = tar_gz(&scratch);
    let checksum = flipped.len() - 6;
    flipped[checksum] ^= 1;
    let mut linked = ZipWriter::new(Cursor::new(Vec::new()));
    linked.add_symlink("biokg/split", "..", SimpleFileOptions::default()).unwrap();
    let outside = scratch.path("escaped").display().to_string();
    let whole = |file: Vec<u8>| serve(&file, None, usize::MAX);
    let cases = [
        ("umls", head("404 Not Found", "Content-Length: 0"), "404 Not Found"),
        ("codex-s", head("200 OK", "Content-Type: text/html"), "a web page came instead"),
        ("codex-s", head("200 OK", "Content-Encoding: gzip"), "compressed with gzip"),
        ("umls", whole(flipped), "is a bad archive"),
        ("ogbl-biokg", whole(zip(&[("notes.txt", b"x")])), "it has no split"),
        ("ogbl-biokg", whole(zip(&[("../../../escaped", b"x")])), "lies outside its folder"),
        ("ogbl-biokg", whole(zip(&[(&outside, b"x")])), "lies outside its folder"),
        ("ogbl-biokg", whole(linked.finish().unwrap().into_inner()), "is a link"),
    ];
    for (name, response, message) in cases {
        let server = Server::start(move |_, _| response.clone());
        assert_fails(&server.run(&scratch, &format!("data fetch {name}")), 1, message);
        assert_eq!(server.requests().len(), 1);
    }
    assert!(
        scratch
            .snapshot("fetched")
            .keys()
            .all(|path| !path.ends_with("x") && path.to_string_lossy().contains(".partial"))
    );
    assert!(!scratch.path("escaped").exists());
}

#[test]
fn a_large_download_asks_first_and_needs_room() {
    let scratch = Scratch::new();
    let server = Server::of(zip(&[("wikikg90m-v2/processed/train_hrt.npy", b"ids")]));
    assert_fails(
        &server.run(&scratch, "train --config wikikg90mv2/transe.toml"),
        2,
        "a download of 89 GB",
    );
    assert!(server.requests().is_empty());
    assert!(server.run(&scratch, "data fetch wikikg90mv2 --yes").status.success());
    assert_eq!(scratch.read("fetched/wikikg90m-v2/processed/train_hrt.npy"), "ids");

    let server = Server::start(|_, _| head("200 OK", "Content-Length: 9000000000000000"));
    assert_fails(&server.run(&scratch, "data fetch umls --yes"), 2, "9000000.0 GB more are needed");
}

#[test]
fn plain_files_come_through_a_proxy() {
    let scratch = Scratch::new();
    let mirror = Server::of(b"x".into());
    let proxy = Server::of(b"a\tr\tb\n".into());
    let output = mirror
        .command(&scratch, "data inspect codex-s")
        .env("http_proxy", &proxy.address)
        .output()
        .unwrap();
    assert!(text(&output.stdout).contains("1 train, 1 valid and 1 test"), "{output:?}");
    assert!(
        mirror.requests().is_empty() && proxy.requests()[2].target.ends_with("/codex-s/test.txt")
    );
}

const TRIPLES: &[u8] = b"a\tr\tb\nb\tr\tc\nc\tr\ta\n";

/// Fetches three plain files from a server that answers so, and returns the requests.
#[track_caller]
fn fetch_plain(respond: impl Fn(&Request, usize) -> Vec<u8> + Send + 'static) -> Vec<Request> {
    let scratch = Scratch::new();
    let server = Server::start(respond);
    let output = server.run(&scratch, "data fetch codex-s");
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert_eq!(scratch.read("fetched/codex-s/train.txt").as_bytes(), TRIPLES);
    server.requests()
}

#[test]
fn a_body_that_does_not_show_its_end_is_completed() {
    // With no length, with ranges of its own choice, and with a bare refusal of the range after the end.
    let requests = fetch_plain(|request, _| match request.from {
        None => [&head("200 OK", "ETag: W/\"1\""), &TRIPLES[..6]].concat(),
        Some(from) if from >= TRIPLES.len() => {
            head("416 Range Not Satisfiable", "Content-Length: 0")
        }
        Some(from) => {
            let end = TRIPLES.len().min(from + 6);
            [
                &head("206 Partial Content", &format!("Content-Range: bytes {from}-{}/*", end - 1)),
                &TRIPLES[from..end],
            ]
            .concat()
        }
    });
    let starts = Vec::from_iter(requests[..5].iter().map(|request| request.from.unwrap_or(0)));
    assert!(starts == [0, 6, 12, 18, 17] && requests.iter().all(|request| request.tag.is_none()));
}

#[test]
fn parts_of_two_versions_are_never_joined() {
    let requests = fetch_plain(|request, number| {
        match number {
        0 => [&head("200 OK", "ETag: W/\"old\"\r\nLast-Modified: Fri, 01 Jan 2021 00:00:00 GMT\r\nContent-Length: 18"), &b"x\tr\ty\n"[..]].concat(),
        _ => serve(TRIPLES, request.from, usize::MAX),
    }
    });
    assert_eq!(
        (requests[1].from, requests[1].tag.clone(), requests[2].from),
        (Some(6), None, None)
    );
}

#[test]
#[cfg(unix)]
fn a_fetch_fills_a_link_to_a_folder_whether_or_not_that_is_there() {
    for is_there in [true, false] {
        let scratch = Scratch::new();
        std::fs::create_dir_all(scratch.path(if is_there { "disk/umls" } else { "disk" })).unwrap();
        std::fs::create_dir(scratch.path("fetched")).unwrap();
        std::os::unix::fs::symlink("../disk/umls", scratch.path("fetched/umls")).unwrap();
        assert_fetched(&scratch, &Server::of(tar_gz(&scratch)).run(&scratch, "data fetch umls"));
        assert!(scratch.path("disk/umls/train.txt").exists());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn missing_certificates_are_a_final_error() {
    let scratch = Scratch::new();
    let server = Server::of(Vec::new());
    scratch.write("none/empty.pem", "");
    let mut command = server.command(&scratch, "data fetch umls");
    command
        .env("SSL_CERT_FILE", scratch.path("none/empty.pem"))
        .env("SSL_CERT_DIR", scratch.path("none"));
    assert_fails(&command.output().unwrap(), 1, "install the system's CA certificates");
}

#[test]
fn weights_with_another_hash_are_discarded() {
    let scratch = Scratch::new();
    let server = Server::of(b"other weights".into());
    for _ in 0..2 {
        let output = server.run(&scratch, "train --config ultra --data data --out run");
        assert_fails(&output, 1, "and that of ultra_3g is fdedc01b");
    }
    assert!(
        server.requests().len() == 2
            && server.requests()[0].target.ends_with("/ckpts/ultra_3g.pth")
    );
    assert!(!scratch.path("fetched/ultra_3g").exists() && !scratch.path("run").exists());
}
