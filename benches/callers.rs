//! Clients that keep their connection, and cost little themselves.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use troupe_rig::Troupe;

/// The server closes a connection that has been idle for a little longer.
const IDLE: Duration = Duration::from_secs(4);

pub struct Http {
    stream: BufReader<TcpStream>,
    address: String,
    token: String,
    used: Instant,
}

impl Http {
    pub fn to(troupe: &Troupe) -> Self {
        Self::at(troupe.address(), troupe.token())
    }

    fn at(address: String, token: String) -> Self {
        let stream = TcpStream::connect(&address).unwrap();
        stream.set_nodelay(true).unwrap();
        Self { stream: BufReader::new(stream), address, token, used: Instant::now() }
    }

    pub fn request(&mut self, line: &str, body: &str) -> Vec<u8> {
        if std::mem::replace(&mut self.used, Instant::now()).elapsed() > IDLE {
            *self = Self::at(self.address.clone(), self.token.clone());
        }
        let (token, length) = (&self.token, body.len());
        let request = format!(
            "{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        self.stream.get_mut().write_all(request.as_bytes()).unwrap();
        let head: Vec<String> =
            self.stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap()];
        self.stream.read_exact(&mut body).unwrap();
        assert!(head[0].starts_with("HTTP/1.1 20"), "{line}: {}", String::from_utf8_lossy(&body));
        body
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        serde_json::from_slice(&self.request(&format!("POST /api/v1/commands/{method}"), &params.to_string()))
            .unwrap()
    }
}

pub struct Mcp(Child, BufReader<ChildStdout>);

impl Mcp {
    pub fn to(troupe: &Troupe, env: &[(&str, &str)]) -> Self {
        let mut command = troupe.command(&["mcp"]);
        command.env("TROUPE_URL", format!("http://{}", troupe.address())).envs(env.iter().copied());
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let (mut mcp, client) = (Self(child, replies), json!({"name": "bench", "version": "0"}));
        mcp.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        mcp.finish();
        mcp.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        mcp
    }

    pub fn begin(&mut self, tool: &str, arguments: &Value) {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
    }

    pub fn finish(&mut self) -> Value {
        let reply = self.1.by_ref().lines().next().unwrap().unwrap();
        assert!(reply.contains("\"result\"") && !reply.contains("\"isError\":true"), "{reply}");
        reply.into()
    }

    fn ask(&mut self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
    }

    fn send(&mut self, frame: Value) {
        self.0.stdin.as_mut().unwrap().write_all(format!("{frame}\n").as_bytes()).unwrap();
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        drop(self.0.wait());
    }
}
