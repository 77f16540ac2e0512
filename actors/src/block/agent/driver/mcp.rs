//! One list of MCP servers, in the form that each protocol takes.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value, json};
use troupe_protocol::{McpServer, McpTransport};

use super::{Out, Signal};
use crate::block::shell::Invocation;
use crate::process::environment::Environment;

/// The server checks what our own tools do, and asks the person where it must. So the agent need not.
const OURS: &str = McpServer::OURS;

/// How long an agent is told to wait for one of our tools, which give up sooner by themselves.
const CALL_SECONDS: u64 = 3_600;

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

fn in_json(server: &McpServer) -> Value {
    match server.transport() {
        McpTransport::Stdio => json!({"command": server.command, "args": server.args, "env": server.env}),
        remote => json!({"type": remote, "url": server.url, "headers": server.headers}),
    }
}

/// Flags of several values each, so another flag must follow them. The file goes in `dir`.
pub(in crate::block) fn for_claude(servers: &Servers, dir: &Path) -> Invocation {
    let (file, mut invocation) = (dir.join("mcp.json"), Invocation::default());
    if !servers.is_empty() {
        let all: Map<_, _> = servers.iter().map(|(name, server)| (name.clone(), in_json(server))).collect();
        invocation.args.push(format!("--mcp-config={}", file.display()));
        invocation.files.push((file, json!({"mcpServers": all}).to_string()));
    }
    invocation.args.extend(servers.contains_key(OURS).then(|| format!("--allowedTools=mcp__{OURS}")));
    invocation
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
    let mut all: Map<_, _> = servers.iter().map(|(name, server)| (name.clone(), one(server))).collect();
    if let Some(ours) = all.get_mut(OURS) {
        (ours["default_tools_approval_mode"], ours["tool_timeout_sec"]) =
            ("approve".into(), CALL_SECONDS.into());
    }
    all.into()
}

/// `-c` flags, which any user can read, so the values of variables and headers go in `env`.
pub(in crate::block) fn for_codex_flags(
    servers: &Servers,
    approves: bool,
    env: &mut Environment,
) -> Vec<String> {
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
        if name == OURS {
            set("tool_timeout_sec", json!(CALL_SECONDS));
        }
        if approves || name == OURS {
            set("default_tools_approval_mode", json!("approve"));
        }
    }
    settings
}
