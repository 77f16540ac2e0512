//! What an agent's hook runs. It turns that agent's payload into one of ours.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use troupe_protocol::command::ReportHook;
use troupe_protocol::{Hook, limits};

use super::support::Client;
use crate::failure::Failure;

/// The agent waits for this, and must not for long.
const PATIENCE: Duration = Duration::from_secs(10);

/// Tell troupe what the agent in this terminal is doing. It prints nothing, and never fails
#[derive(clap::Args)]
pub struct Args {
    /// Whose payloads it reads
    #[arg(value_parser = ["claude", "codex"])]
    agent: String,
    /// The JSON [default: stdin]
    payload: Option<String>,
}

impl Args {
    /// A hook that fails would show an error in the agent, or even stop its turn.
    pub fn run(self) -> Result<(), Failure> {
        let json =
            self.payload.unwrap_or_else(|| std::io::read_to_string(std::io::stdin()).unwrap_or_default());
        let payload: Value = serde_json::from_str(&json).unwrap_or_default();
        let report = if self.agent == "codex" { of_codex(&payload) } else { of_claude(&payload) };
        if let Some(report) = report
            && Client::block_url().is_some()
            && let Ok(client) = Client::connect_if_running()
        {
            drop(client.within(Some(PATIENCE)).insist(&report));
        }
        if self.agent == "codex"
            && let Some(mut command) = users_notify()
        {
            drop(command.arg(&json).status());
        }
        Ok(())
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| text.len() <= limits::ANSWER_BYTES).map(str::to_owned)
}

/// A subagent's end and a reminder that it is idle say nothing of its turn.
fn of_claude(payload: &Value) -> Option<ReportHook> {
    let last = text(&payload["last_assistant_message"]);
    let hook = match payload["hook_event_name"].as_str()? {
        "UserPromptSubmit" => Hook::Began,
        "PermissionRequest" => Hook::Asks,
        "Stop" => Hook::Ended { prompt: None, answer: last },
        "StopFailure" => Hook::Failed { error: last.or(text(&payload["error"])).unwrap_or_default() },
        _ => return None,
    };
    Some(ReportHook { hook, session: text(&payload["session_id"]) })
}

fn of_codex(payload: &Value) -> Option<ReportHook> {
    let prompts =
        payload["input-messages"].as_array().filter(|_| payload["type"] == "agent-turn-complete")?;
    let prompt = text(prompts.last()?)?;
    // It also fires for the thread that writes a title.
    if prompts.len() == 1 && prompt.starts_with("Generate a concise") && prompt.contains("\nUser prompt:\n") {
        return None;
    }
    let hook = Hook::Ended { prompt: Some(prompt), answer: text(&payload["last-assistant-message"]) };
    Some(ReportHook { hook, session: text(&payload["thread-id"]) })
}

/// Codex has one `notify` command, and ours takes the place of the user's.
fn users_notify() -> Option<Command> {
    let home = std::env::var_os("CODEX_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".codex")))?;
    let config: toml::Table = std::fs::read_to_string(home.join("config.toml")).ok()?.parse().ok()?;
    let mut words = config.get("notify")?.as_array()?.iter().filter_map(toml::Value::as_str);
    let mut command = Command::new(words.next().filter(|program| !Path::new(program).ends_with("troupe"))?);
    command.args(words);
    Some(command)
}
