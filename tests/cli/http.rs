//! A server on loopback, and a client that can also misbehave.

use crate::scratch::Scratch;
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

pub struct Server {
    pub child: Child,
    pub address: String,
}

pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Server {
    /// Serves with these arguments.
    pub fn start(scratch: &Scratch, arguments: &str) -> Self {
        Self::of(Self::command(scratch, arguments).env_remove("GRAPHBURN_TOKEN"))
    }

    pub fn command(scratch: &Scratch, arguments: &str) -> Command {
        scratch.command(&format!("serve {arguments} --port 0 --json --quiet"))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address =
            serde_json::from_str::<Value>(&line).unwrap()["address"].as_str().expect(&line).into();
        Self { child, address }
    }

    /// A connection that has sent `bytes`.
    pub fn send(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        // The server may refuse a request before it has all of it.
        stream.write_all(bytes.as_bytes()).ok();
        stream
    }

    /// A whole request with further `headers`, which have its Host unless they name another.
    pub fn request(&self, line: &str, headers: &[&str], body: &str) -> String {
        let own = format!("Host: {}", self.address);
        let host = (!headers.iter().any(|header| header.starts_with("Host"))).then_some(&*own);
        let headers =
            String::from_iter(host.iter().chain(headers).map(|header| format!("{header}\r\n")));
        format!(
            "{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    }

    pub fn ask(&self, line: &str, headers: &[&str], body: &str) -> Reply {
        Reply::read(self.send(&self.request(line, headers, body)))
    }

    pub fn predict(&self, body: impl ToString) -> Reply {
        self.ask("POST /predict", &[], &body.to_string())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Reply {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut text = Vec::new();
        stream.read_to_end(&mut text).ok();
        let (head, body) = str::from_utf8(&text).unwrap().split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body: body.into() }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn assert_fails(&self, status: u16, message: &str) {
        let error = &serde_json::from_str::<Value>(&self.body).expect(&self.body)["error"];
        assert!(
            self.status == status && error["message"].as_str().unwrap().contains(message),
            "{}: {error}",
            self.status
        );
    }
}
