//! One list of MCP servers, in the form that each protocol takes.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use troupe_protocol::{McpServer, McpTransport};

use super::{Out, Signal};
use crate::process::environment::Environment;

type Servers = BTreeMap<String, McpServer>;

/// The servers whose transport the agent has. The others get a note.
pub(super) fn usable(servers: &Servers, has: impl Fn(McpTransport) -> bool, out: &mut Out) -> Servers {
    let (kept, left): (Servers, Servers) =
        servers.clone().into_iter().partition(|(_, server)| has(server.transport()));
    for (name, server) in left {
        out.push(Signal::note(format_args!(
            "the MCP server {name} is left out: this agent does not speak {}",
            server.transport()
        )));
    }
    kept
}

pub(super) fn for_claude(servers: &Servers) -> Value {
    let one = |server: &McpServer| match server.transport() {
        McpTransport::Stdio => json!({"command": server.command, "args": server.args, "env": server.env}),
        remote => json!({"type": remote, "url": server.url, "headers": server.headers}),
    };
    json!({"mcpServers": servers.iter().map(|(name, server)| (name.clone(), one(server))).collect::<Map<_, _>>()})
}

pub(super) fn for_acp(servers: &Servers) -> Value {
    let pairs = |all: &BTreeMap<String, String>| {
        all.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()
    };
    let one = |(name, server): (&String, &McpServer)| match server.transport() {
        McpTransport::Stdio => {
            json!({"name": name, "command": server.command, "args": server.args, "env": pairs(&server.env)})
        }
        remote => json!({"name": name, "type": remote, "url": server.url, "headers": pairs(&server.headers)}),
    };
    servers.iter().map(one).collect()
}

pub(super) fn codex_has(transport: McpTransport) -> bool {
    transport != McpTransport::Sse
}

pub(super) fn for_codex(servers: &Servers) -> Value {
    let one = |server: &McpServer| match server.transport() {
        McpTransport::Stdio => json!({"command": server.command, "args": server.args, "env": server.env}),
        _ => json!({"url": server.url, "http_headers": server.headers}),
    };
    servers.iter().map(|(name, server)| (name.clone(), one(server))).collect::<Map<_, _>>().into()
}

/// `-c` flags, which any user can read, so the values of variables and headers go in `env`.
pub(super) fn for_codex_flags(servers: &Servers, approves: bool, env: &mut Environment) -> Vec<String> {
    let mut settings = Vec::new();
    for (name, server) in servers.iter().filter(|(_, server)| codex_has(server.transport())) {
        // JSON's strings and lists are TOML's too.
        let mut set = |key: &str, value: Value| {
            settings.extend(["-c".to_owned(), format!("mcp_servers.{name}.{key}={value}")])
        };
        if server.transport() == McpTransport::Stdio {
            set("command", json!(server.command));
            set("args", json!(server.args));
            set("env_vars", server.env.keys().map(String::as_str).collect());
            env.extend(server.env.clone());
        } else {
            set("url", json!(server.url));
        }
        for (header, value) in &server.headers {
            let variable = format!("TROUPE_MCP_HEADER_{}", env.len());
            set(&format!("env_http_headers.{header}"), json!(variable));
            env.insert(variable, value.clone());
        }
        if approves {
            set("default_tools_approval_mode", json!("approve"));
        }
    }
    settings
}
