//! Messages over HTTP to agents that answer at once.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use troupe_rig::Troupe;

use crate::{Row, median, millis, timed};

const SENDERS: usize = 64;
const EACH: usize = 200;

/// Ends a turn for each line that it reads.
const AGENT: &str = r#"#!/bin/sh
exec sed -u 's/.*"uuid":\("[^"]*"\).*/{"type":"result","result":"ok","user_message_uuids":[\1]}/'"#;

/// One connection that stays open.
struct Connection(BufReader<TcpStream>, String);

impl Connection {
    fn to(troupe: &Troupe) -> Self {
        let stream = TcpStream::connect(troupe.address()).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream), format!("Host: localhost\r\nAuthorization: Bearer {}", troupe.token()))
    }

    fn request(&mut self, line: &str, body: &str) {
        let request =
            format!("{line} HTTP/1.1\r\n{}\r\nContent-Length: {}\r\n\r\n{body}", self.1, body.len());
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
        let head: Vec<String> =
            self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        assert!(head[0].starts_with("HTTP/1.1 20"), "{head:?}");
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        self.0.read_exact(&mut vec![0; length.unwrap()]).unwrap();
    }
}

pub fn rate() -> Vec<Row> {
    let troupe = Troupe::default();
    let command = format!("cmd={}", troupe.script("agent", AGENT));
    (0..SENDERS)
        .for_each(|n| drop(troupe.ok(&["agent", "claude", "--name", &format!("a{n}"), "--meta", &command])));
    let per_second = |request: &(dyn Fn(&mut Connection, usize) + Sync)| {
        let connections: Vec<_> = (0..SENDERS).map(|_| Connection::to(&troupe)).collect();
        let took = timed(|| {
            std::thread::scope(|scope| {
                for (n, mut connection) in connections.into_iter().enumerate() {
                    scope.spawn(move || (0..EACH).for_each(|_| request(&mut connection, n)));
                }
            });
        });
        (SENDERS * EACH) as f64 / took.as_secs_f64()
    };
    let send = |connection: &mut Connection, to: usize, body: &str| {
        connection.request(&format!("POST /api/v1/actors/agent:a{to}/messages"), body)
    };
    let health = per_second(&|connection, _| connection.request("GET /healthz", ""));
    let messages = per_second(&|connection, n| {
        send(connection, n, r#"{"message": "a line of about the usual length"}"#)
    });

    troupe.ok(&["wait", "--all", "--until", "idle"]);
    let mut connection = Connection::to(&troupe);
    let round_trip = |n: usize| {
        millis(|| {
            send(&mut connection, 0, &format!(r#"{{"message": "hi", "request_id": "r{n}"}}"#));
            connection.request(&format!("GET /api/v1/messages/r{n}?wait=answered"), "");
        })
    };
    let answered = median((0..200).map(round_trip).collect());
    vec![
        Row {
            workload: "Messages a second, 64 senders to 64 agents (bare: `/healthz`)".into(),
            bare: Some(health),
            tmux: None,
            troupe: messages,
        },
        Row {
            workload: "One message to its answer, p50 ms".into(),
            bare: None,
            tmux: None,
            troupe: answered,
        },
    ]
}
