//! MCP servers for agents, in the form of Claude Code's `.mcp.json`.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    r#type: Option<McpTransport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpTransport {
    Stdio,
    Http,
    Sse,
}

impl McpServer {
    /// The name of troupe's own.
    pub const OURS: &str = "troupe";

    pub fn stdio(command: String, args: Vec<String>, env: BTreeMap<String, String>) -> Self {
        Self { command: Some(command), args, env, ..Self::default() }
    }

    pub fn transport(&self) -> McpTransport {
        self.r#type.unwrap_or(if self.url.is_some() { McpTransport::Http } else { McpTransport::Stdio })
    }

    /// A name becomes part of tool names and of Codex's settings, so it is one plain word.
    pub fn check(&self, name: &str) -> Result<(), String> {
        let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        match (self.transport(), &self.command, &self.url) {
            _ if !is_word => {
                Err(format!("the MCP server's name {name:?} may hold only letters, digits, - and _"))
            }
            (McpTransport::Stdio, Some(_), None)
            | (McpTransport::Http | McpTransport::Sse, None, Some(_)) => Ok(()),
            _ => {
                Err(format!("the MCP server {name} needs either a `command` or a `url`, to suit its `type`"))
            }
        }
    }
}

shown_as_on_the_wire!(McpTransport);
