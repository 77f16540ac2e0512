//! A client of `troupe mcp`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::Troupe;

pub struct Mcp {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
    pub instructions: String,
}

impl Troupe {
    /// `block` is the one that it takes for its own.
    pub fn mcp(&self, token: &str, block: Option<&str>) -> Mcp {
        let mut command = self.command(&["mcp"]);
        command.env("TROUPE_URL", format!("http://{}", self.address())).env("TROUPE_TOKEN", token);
        command.envs(block.map(|id| ("TROUPE_BLOCK_ID", id)));
        let mut server = command.stdin(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut mcp = Mcp { server, lines, instructions: String::new() };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        mcp.instructions = mcp.request("initialize", hello)["instructions"].as_str().unwrap().to_owned();
        mcp
    }
}

impl Mcp {
    fn request(&mut self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(self.server.stdin.as_mut().unwrap(), "{request}").unwrap();
        serde_json::from_str::<Value>(&self.lines.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    pub fn tools(&mut self) -> Vec<String> {
        let tools = self.request("tools/list", json!({}));
        tools["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }

    /// What it returns, after `error: ` if it failed.
    pub fn call(&mut self, name: &str, arguments: Value) -> String {
        let result = self.request("tools/call", json!({"name": name, "arguments": arguments}));
        let mark = if result["isError"] == true { "error: " } else { "" };
        format!("{mark}{}", result["content"][0]["text"].as_str().unwrap())
    }

    pub fn close(mut self) {
        assert!(self.server.wait().unwrap().success());
    }
}
