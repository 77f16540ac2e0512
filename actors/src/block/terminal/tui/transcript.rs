//! The answer of an agent that has none of our hooks, from its own record of
//! the conversation. A full-screen interface shows only the end of a long answer.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use troupe_protocol::limits;

use super::profile::Wiring;
use super::view::squeezed;
use crate::process::Process;

/// The end of the record that is read.
const TAIL_BYTES: u64 = 2 * limits::ANSWER_BYTES as u64;

/// None unless the record shows a finished turn, and that turn's prompt, if in reach, holds `sample`.
pub(super) fn last_answer(wiring: Wiring, agent: Process, sample: &str) -> Option<String> {
    let (path, read): (_, fn(&Value) -> Option<Said>) = match wiring {
        Wiring::Claude => (agent.family().into_iter().find_map(claudes_record)?, by_claude),
        Wiring::Codex => (codexs_record(agent)?, by_codex),
        Wiring::Gemini => (geminis_record(agent)?, by_gemini),
    };
    let file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    let mut tail = vec![0; length.min(TAIL_BYTES) as usize];
    file.read_exact_at(&mut tail, length.saturating_sub(TAIL_BYTES)).ok()?;
    let mut said =
        tail.rsplit(|byte| *byte == b'\n').filter_map(|line| read(&serde_json::from_slice(line).ok()?));
    let Said::Answer(answer) = said.next()? else { return None };
    let prompt = said.find_map(|said| if let Said::Prompt(prompt) = said { Some(prompt) } else { None });
    prompt.is_none_or(|prompt| squeezed(&prompt).contains(sample)).then_some(answer)
}

enum Said {
    Prompt(String),
    Answer(String),
    /// The turn was still going on.
    More,
}

fn text_of(content: &Value) -> Option<String> {
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    Some(content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n"))
        .filter(|text| !text.is_empty())
}

fn claudes_record(process: Process) -> Option<PathBuf> {
    let home = process
        .variable("CLAUDE_CONFIG_DIR")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(&process.variable("HOME")?).join(".claude")))?;
    let session: Value =
        serde_json::from_slice(&fs::read(home.join(format!("sessions/{}.json", process.0))).ok()?).ok()?;
    let name = format!("{}.jsonl", session["sessionId"].as_str()?);
    fs::read_dir(home.join("projects"))
        .ok()?
        .flatten()
        .map(|project| project.path().join(&name))
        .find(|file| file.is_file())
}

fn by_claude(entry: &Value) -> Option<Said> {
    let text = text_of(&entry["message"]["content"]);
    match entry["type"].as_str().filter(|_| entry["isSidechain"] != true && entry["isMeta"] != true)? {
        "assistant" if entry["message"]["stop_reason"] == "end_turn" => text.map(Said::Answer),
        "user" => Some(text.map_or(Said::More, Said::Prompt)),
        "assistant" => Some(Said::More),
        _ => None,
    }
}

/// It keeps the record open, unless its shared daemon runs the turns.
fn codexs_record(agent: Process) -> Option<PathBuf> {
    let is_record =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rollout-"));
    newest(agent.family().into_iter().flat_map(Process::open_files).filter(is_record))
}

fn by_codex(entry: &Value) -> Option<Said> {
    let payload = &entry["payload"];
    match (payload["type"].as_str()?, payload["role"].as_str()) {
        ("task_complete", _) => Some(
            payload["last_agent_message"].as_str().map_or(Said::More, |text| Said::Answer(text.to_owned())),
        ),
        ("message", Some("user")) => text_of(&payload["content"]).map(Said::Prompt),
        _ => None,
    }
}

/// The conversation that its command line names.
pub(super) fn named_session(agent: Process) -> Option<String> {
    let named =
        |arg: &String| Some(arg.strip_prefix("--session-id=").or(arg.strip_prefix("--resume="))?.to_owned());
    agent.arguments().iter().find_map(named)
}

fn geminis_record(agent: Process) -> Option<PathBuf> {
    let ending = format!("-{}.jsonl", named_session(agent)?.get(..8)?);
    let home = agent.variable("GEMINI_CLI_HOME").or_else(|| agent.variable("HOME"))?;
    let projects = fs::read_dir(Path::new(&home).join(".gemini/tmp")).ok()?.flatten();
    let chats = projects
        .flat_map(|project| fs::read_dir(project.path().join("chats")).into_iter().flatten().flatten());
    newest(chats.map(|chat| chat.path()).filter(|path| path.to_string_lossy().ends_with(&ending)))
}

fn by_gemini(entry: &Value) -> Option<Said> {
    let text = text_of(&entry["content"]);
    match entry["type"].as_str()? {
        "gemini" => Some(text.filter(|_| entry["toolCalls"].is_null()).map_or(Said::More, Said::Answer)),
        "user" => Some(text.map_or(Said::More, Said::Prompt)),
        _ => None,
    }
}

fn newest(files: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    files.max_by_key(|path| path.metadata().and_then(|file| file.modified()).ok())
}
