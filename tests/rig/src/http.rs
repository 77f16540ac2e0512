//! Plain HTTP over TCP, with full control of the headers.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{PATIENCE, Troupe};

pub struct Request {
    address: String,
    line: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub text: String,
}

impl Troupe {
    /// `HOST:PORT`.
    pub fn address(&self) -> String {
        self.server_file()["url"].as_str().unwrap().strip_prefix("http://").unwrap().to_owned()
    }

    pub fn token(&self) -> String {
        std::fs::read_to_string(self.home().join("token")).unwrap()
    }

    /// Signs a browser in, and gives its token.
    pub fn browser(&self, read_only: bool) -> String {
        let link = self.post("/api/v1/commands/admin.signin", json!({"read_only": read_only})).expect(200);
        let code = link["url"].as_str().unwrap().split_once("#code=").unwrap().1;
        self.post("/api/v1/signin", json!({"code": code})).expect(200)["token"].as_str().unwrap().to_owned()
    }

    /// As the operator, unless changed.
    pub fn request(&self, method: &str, path: &str) -> Request {
        let address = self.address();
        let request = Request {
            line: format!("{method} {path}"),
            address: address.clone(),
            headers: vec![],
            body: vec![],
        };
        request.header("Host", &address).header("Connection", "close").token(&self.token())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.request("GET", path).send().expect(200)
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        self.request("POST", path).json(body).send()
    }
}

impl Request {
    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(known, _)| known != name);
        self
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        let mut request = self.without(name);
        request.headers.push((name.to_owned(), value.to_owned()));
        request
    }

    pub fn token(self, token: &str) -> Self {
        self.header("Authorization", &format!("Bearer {token}"))
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self { body: body.clone(), ..self }.header("Content-Length", &body.len().to_string())
    }

    pub fn json(self, body: Value) -> Self {
        self.body(if body.is_null() { String::new() } else { body.to_string() })
    }

    /// Sends it, and leaves the reply unread.
    pub fn begin(self) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        // The server may refuse before it has read everything.
        drop(stream.write_all(
            &[format!("{} HTTP/1.1\r\n{headers}\r\n", self.line).as_bytes(), &self.body].concat(),
        ));
        stream
    }

    pub fn send(self) -> Response {
        self.try_send().expect("no reply")
    }

    /// None if the server goes away before it replies.
    pub fn try_send(self) -> Option<Response> {
        let mut reply = Vec::new();
        drop(self.begin().read_to_end(&mut reply));
        let reply = String::from_utf8(reply).unwrap();
        let (head, text) = reply.split_once("\r\n\r\n")?;
        Some(Response {
            status: head[9..12].parse().unwrap(),
            head: head.to_lowercase(),
            text: text.to_owned(),
        })
    }
}

impl Response {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    /// The error's message.
    #[track_caller]
    pub fn refused(self, status: u16) -> String {
        let error = &self.expect(status)["error"];
        assert!(error["code"].is_string(), "{error}");
        error["message"].as_str().unwrap().to_owned()
    }
}
