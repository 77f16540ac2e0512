//! The real binary with real agent CLIs, against the scripted model in `mock_model.py`.
//!
//! `tests/run-outside agents` installs the CLIs and runs this inside `with-agents`.
#![allow(clippy::unwrap_used)]

mod conformance;
mod handoff;
mod kills;
mod machines;
mod permissions;
mod recovery;
mod schemas;
mod spending;
mod tui;
mod turns;

use serde_json::Value;
use troupe_rig::Troupe;

fn rig_variable(name: &str) -> String {
    std::env::var(name).expect("this suite runs only inside with-agents; use `tests/run-outside agents`")
}

fn rigged() -> Troupe {
    let mut troupe = Troupe::default();
    // Inside with-agents the environment is the rig's own, and points the CLIs at the scripted model.
    rig_variable("MOCK_URL");
    troupe.env.extend(std::env::vars());
    troupe
}

/// A server with one agent, named `coder`. `args` begin with its provider.
fn with_agent(args: &[&str]) -> Troupe {
    let troupe = rigged();
    troupe.ok(&[&["agent", "--name", "coder"], args].concat());
    troupe
}

fn with_coder() -> Troupe {
    with_agent(&["claude"])
}

fn entries(troupe: &Troupe) -> Vec<Value> {
    troupe.get("/api/v1/blocks/coder/transcript?limit=1000")["entries"].as_array().unwrap().clone()
}

fn last_result(troupe: &Troupe) -> Value {
    entries(troupe).into_iter().rfind(|entry| entry["type"] == "result").unwrap()
}

fn set_meta(troupe: &Troupe, meta: Value) {
    troupe
        .request("PATCH", "/api/v1/blocks/coder")
        .json(serde_json::json!({"meta": meta}))
        .send()
        .expect(200);
}

/// Sends a message, and returns its id once the agent has taken it.
fn begin(troupe: &Troupe, text: &str) -> String {
    let id = troupe.ok(&["send", "coder", text]);
    troupe.receipt(&id, "accepted");
    id
}

/// An MCP config with one tool, `echo_back`.
fn echo_config() -> Value {
    serde_json::json!({"echo": {"command": "/usr/bin/python3", "args": [concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/mcp_echo.py")]}})
}

/// The user texts that reached the model with `word` in them. The log is shared by all tests.
fn heard_by_model(word: &str) -> Vec<String> {
    let log = std::fs::read_to_string(rig_variable("MOCK_LOG")).unwrap();
    let requests = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let has_shell = |tools: &[Value]| {
        ["Bash", "exec_command", "run_shell_command"].iter().any(|name| tools.contains(&(*name).into()))
    };
    let turns = requests.filter(|request| has_shell(request["tools"].as_array().unwrap()));
    let texts = turns.filter_map(|request| Some(request["user"].as_array()?.last()?.as_str()?.to_owned()));
    texts.filter(|text| text.contains(word)).collect()
}

fn entry_types(troupe: &Troupe) -> String {
    entries(troupe).iter().map(|entry| entry["type"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}
