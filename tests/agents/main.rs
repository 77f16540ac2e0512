//! The real binary with real Claude Code, against the scripted model in `mock_model.py`.
//!
//! `tests/run-outside agents` installs the CLIs and runs this inside `with-agents`.
#![allow(clippy::unwrap_used)]

mod permissions;
mod recovery;
mod turns;

use serde_json::Value;
use troupe_rig::Troupe;

fn rig_variable(name: &str) -> String {
    std::env::var(name).expect("this suite runs only inside with-agents; use `tests/run-outside agents`")
}

/// A server with one Claude Code, named `coder`.
fn with_coder() -> Troupe {
    let mut troupe = Troupe::default();
    // Inside with-agents the environment is the rig's own, and points the CLI at the scripted model.
    rig_variable("MOCK_URL");
    troupe.env.extend(std::env::vars());
    troupe.ok(&["agent", "claude", "--name", "coder"]);
    troupe
}

/// The user texts that reached the model with `word` in them. The log is shared by all tests.
fn heard_by_model(word: &str) -> Vec<String> {
    let log = std::fs::read_to_string(rig_variable("MOCK_LOG")).unwrap();
    let requests = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let turns = requests.filter(|request| request["tools"].as_array().unwrap().contains(&"Bash".into()));
    let texts = turns.filter_map(|request| Some(request["user"].as_array()?.last()?.as_str()?.to_owned()));
    texts.filter(|text| text.contains(word)).collect()
}

fn entry_types(troupe: &Troupe) -> String {
    let page = troupe.get("/api/v1/blocks/coder/transcript");
    page["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["type"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}
