//! `serve`: who may ask, what is refused, and how it ends.

use crate::http::{Reply, Server};
use crate::scratch::{Scratch, assert_fails, set};
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::TcpStream;

const QUESTION: &str = r#"{"head": "e3", "relation": "next"}"#;

fn served() -> (Scratch, Server) {
    let scratch = Scratch::new();
    scratch.train("run", "");
    let server = Server::start(&scratch, "run");
    (scratch, server)
}

#[test]
fn a_bad_request_gets_its_cause_and_no_field_names_a_file() {
    let (_scratch, server) = served();
    let with = |field: &str| format!(r#"{{"head": "e3", "relation": "next", {field}}}"#);
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (body, message) in [
        ("".into(), "not JSON"),
        (format!("{QUESTION} and more"), "not JSON"),
        ("7".into(), "a question is an object"),
        (format!("[{QUESTION}, []]"), "question 2: a question is an object"),
        (deep.clone(), "a question is an object"),
        (with(&format!(r#""candidates": {deep}"#)), "recursion limit"),
        ("{}".into(), "ask with --head"),
        (r#"{"head": "e33x", "relation": "next"}"#.into(), "nearest spellings are `e33`"),
        (with(r#""head": "e4""#), "duplicate field"),
        (with(r#""top": 0"#), "at least 1"),
        (with(r#""top": 1001"#), "the limit is 1000"),
        (with(r#""explain": true"#), "cannot explain"),
        (format!("[{}]", [QUESTION; 1001].join(",")), "1001 questions"),
        (json!(vec![json!({"split": "test", "top": 1000}); 3]).to_string(), "100000 rows"),
        (with(r#""candidates": "data/train.txt""#), "or a list of labels"),
        (with(r#""candidates": {"file": "data/train.txt"}"#), "or a list of labels"),
    ] {
        server.predict(body).assert_fails(400, message);
    }
    for field in ["queries", "score", "out", "data", "names", "submission", "set"] {
        server.predict(json!({field: "data/test.txt"})).assert_fails(400, "unknown field");
    }
    server.predict(" ".repeat((1 << 20) + 1)).assert_fails(413, "1048576 bytes");
    server.ask("GET /predict", &[], "").assert_fails(405, "POST /predict");
    server.ask("GET /../run/config.toml", &[], "").assert_fails(404, "the paths are");
    server
        .ask("GET /complete?field=score&text=", &[], "")
        .assert_fails(400, "no labels in `score`");
    server.ask("GET /complete?field=head", &[], "").assert_fails(400, "missing field `text`");

    let answer = server.predict(QUESTION).json();
    let list = server
        .predict(format!(r#"[{QUESTION}, {{"head": "e33x", "relation": "next"}}, {QUESTION}]"#))
        .json();
    assert!(
        list[0] == answer && list[2] == answer && list[1]["error"]["message"].is_string(),
        "{list}"
    );
    assert_eq!(server.predict("[]").json(), json!([]));
}

#[test]
fn other_sites_are_refused() {
    let (_scratch, server) = served();
    let ask = |headers: &[&str]| server.ask("POST /predict", headers, QUESTION);
    for host in ["localhost", "LOCALHOST:9000", "[::1]:9000", "127.0.0.1"] {
        ask(&[&format!("Host: {host}"), &format!("Origin: http://{host}")]).json();
    }
    for host in ["example.org", "localhost.example.org", "127.0.0.1.example.org:80", ""] {
        ask(&[&format!("Host: {host}")]).assert_fails(403, "Host");
        server.ask("GET /", &[&format!("Host: {host}")], "").assert_fails(403, "Host");
    }
    for origin in ["http://example.org", "null", "http://127.0.0.1:1"] {
        ask(&[&format!("Origin: {origin}")]).assert_fails(403, "Origin");
    }
}

#[test]
fn with_a_token_all_but_health_needs_it() {
    const TOKEN: &str = "0123456789abcdef";
    let scratch = Scratch::new();
    scratch.train("run", "");
    let exposed =
        scratch.command("serve run --host 0.0.0.0 --port 0").env_remove("GRAPHBURN_TOKEN").output();
    assert_fails(&exposed.unwrap(), 2, "a token is needed");
    let server = Server::of(Server::command(&scratch, "run").env("GRAPHBURN_TOKEN", TOKEN));
    for line in [
        "POST /predict",
        "GET /",
        "GET /metrics",
        "GET /openapi.json",
        "GET /complete?field=head&text=",
    ] {
        for wrong in
            ["Accept: */*", "Authorization: Bearer 0123456789abcde", "Authorization: Basic Og=="]
        {
            server.ask(line, &[wrong], QUESTION).assert_fails(401, "token");
        }
        assert_eq!(
            server.ask(line, &[&format!("Authorization: Bearer {TOKEN}")], QUESTION).status,
            200
        );
    }
    assert_eq!(server.ask("GET /health", &[], "").json(), json!({"status": "ok"}));
    // As a browser behind a proxy asks, with `me` and the token.
    let browser = ["Host: graph.example.org", "Authorization: Basic bWU6MDEyMzQ1Njc4OWFiY2RlZg=="];
    let from = |origin| server.ask("POST /predict", &[browser[0], browser[1], origin], QUESTION);
    from("Origin: https://graph.example.org").json();
    from("Origin: https://example.org").assert_fails(403, "Origin");
}

#[test]
fn past_its_capacity_it_says_so_and_recovers() {
    let (_scratch, server) = served();
    // Each takes a tenth of the capacity, and far longer to answer than to send.
    let large = json!(vec![json!({"split": "test", "top": 1000}); 2]).to_string();
    let request = server.request("POST /predict", &[], &large);
    let mut streams = Vec::from_iter((0..60).map(|_| server.send(&request[..request.len() - 1])));
    streams.iter_mut().for_each(|stream| stream.write_all(b"]").unwrap());
    let (answered, refused): (Vec<_>, Vec<_>) =
        streams.into_iter().map(Reply::read).partition(|reply| reply.status == 200);
    assert!(answered.len() >= 10 && !refused.is_empty());
    assert!(answered.iter().all(|reply| reply.body == answered[0].body));
    for reply in &refused {
        reply.assert_fails(503, "capacity");
        assert!(reply.head.contains("retry-after: 1"));
    }
    server.predict(QUESTION).json();
    let metrics = server.ask("GET /metrics", &[], "").body;
    let count = format!(
        "graphburn_request_duration_seconds_count{{route=\"/predict\",status=\"503\"}} {}\n",
        refused.len()
    );
    assert!(
        metrics.contains(&count) && metrics.contains("graphburn_load_ratio 0.0\n"),
        "{metrics}"
    );
}

#[test]
fn work_past_the_timeout_is_given_up() {
    let scratch = Scratch::new();
    scratch.succeeds(&format!(
        "train --config paths.toml --out run {}",
        set("train.steps=1 eval.enabled=false")
    ));
    let server = Server::start(&scratch, "run --timeout 1");
    server
        .predict(json!({"split": "test", "top": 90, "explain": true}))
        .assert_fails(503, "--timeout");
    server.predict(json!({"head": "red wool scarf", "relation": "goes_with"})).json();
}

#[test]
fn a_slow_client_holds_up_no_other_and_is_dropped() {
    let (_scratch, server) = served();
    let request = server.request("POST /predict", &[], QUESTION);
    let [mut silent, mut in_head, in_body] =
        [0, 20, request.len() - 1].map(|sent| server.send(&request[..sent]));
    server.predict(QUESTION).json();
    Reply::read(in_body).assert_fails(408, "too slowly");
    for stream in [&mut silent, &mut in_head] {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
}

#[cfg(unix)]
#[test]
fn sigterm_finishes_what_is_in_flight() {
    let (_scratch, mut server) = served();
    let expected = server.predict(QUESTION).json();
    let _idle = server.send("");
    let request = server.request("POST /predict", &["Expect: 100-continue"], QUESTION);
    let mut stream = server.send(request.strip_suffix(QUESTION).unwrap());
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    assert!(
        std::process::Command::new("kill")
            .arg(server.child.id().to_string())
            .status()
            .unwrap()
            .success()
    );
    while TcpStream::connect(&server.address).is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    stream.write_all(QUESTION.as_bytes()).unwrap();
    assert_eq!(Reply::read(stream).json(), expected);
    assert_eq!(server.child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_run_that_trains_on_does_not_disturb_it() {
    let scratch = Scratch::new();
    for store in ["host", "disk"] {
        let flags =
            set(&format!("store.kind={store} train.checkpoint_every=10 eval.enabled=false"));
        scratch.train(store, &flags);
        let server = Server::start(&scratch, store);
        let before: Value = server.predict(QUESTION).json();
        scratch.train(store, &(flags + " --resume --set train.steps=100"));
        assert_ne!(scratch.json(&format!("predict {store} --head e3 --relation next")), before);
        assert_eq!(server.predict(QUESTION).json(), before);
    }
}
