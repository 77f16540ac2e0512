//! The answer of an agent that has none of our hooks, from its own record of
//! the conversation. A full-screen interface shows only the end of a long answer.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use troupe_protocol::limits;

use super::profile::Wiring;
use super::view::letters;
use crate::process::Process;

/// The end of the record that is read.
const TAIL_BYTES: u64 = 2 * limits::ANSWER_BYTES as u64;

/// The answer to the last prompt that holds the letters `sample`; or, with no prompt in reach, the last answer.
pub(super) fn answer_to(wiring: Wiring, agent: Process, sample: &str) -> Option<String> {
    let path = match wiring {
        Wiring::Claude => agent.family().into_iter().find_map(claudes_record)?,
        Wiring::Codex => codexs_record(agent)?,
        Wiring::Gemini => geminis_record(agent)?,
    };
    let file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    let mut tail = vec![0; length.min(TAIL_BYTES) as usize];
    file.read_exact_at(&mut tail, length.saturating_sub(TAIL_BYTES)).ok()?;
    answer_in(wiring, &tail, sample)
}

pub(super) fn answer_in(wiring: Wiring, tail: &[u8], sample: &str) -> Option<String> {
    let read = match wiring {
        Wiring::Claude => by_claude,
        Wiring::Codex => by_codex,
        Wiring::Gemini => by_gemini,
    };
    let (mut later, mut has_prompts) = (Vec::new(), false);
    for said in
        tail.rsplit(|byte| *byte == b'\n').filter_map(|line| read(&serde_json::from_slice(line).ok()?))
    {
        match &said {
            Said::Prompt(prompt) if letters(prompt).contains(sample) => return first_answer(later),
            Said::Prompt(_) => has_prompts = true,
            _ => {}
        }
        later.push(said);
    }
    first_answer(later).filter(|_| !has_prompts)
}

/// The answer of the first turn in `later`, which is newest first. The person may have steered that, or begun another.
fn first_answer(later: Vec<Said>) -> Option<String> {
    let mut answer = None;
    for said in later.into_iter().rev() {
        match said {
            Said::Prompt(_) if answer.is_none() => {}
            Said::Prompt(_) | Said::Interrupted => break,
            Said::Answer(text) => answer = Some(text),
            Said::More => answer = None,
        }
    }
    answer
}

enum Said {
    Prompt(String),
    Answer(String),
    /// The turn was still going on.
    More,
    Interrupted,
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
        "user" if text.as_ref().is_some_and(|text| text.starts_with("[Request interrupted")) => {
            Some(Said::Interrupted)
        }
        "user" => Some(text.map_or(Said::More, Said::Prompt)),
        "assistant" => Some(Said::More),
        _ => None,
    }
}

/// Codex keeps its own record open for writing, unless its shared daemon runs the turns. Others it only reads.
fn codexs_record(agent: Process) -> Option<PathBuf> {
    let is_record =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rollout-"));
    newest(agent.family().into_iter().flat_map(Process::files_being_written).filter(is_record))
}

fn by_codex(entry: &Value) -> Option<Said> {
    let payload = &entry["payload"];
    match (payload["type"].as_str()?, payload["role"].as_str()) {
        ("task_complete", _) => Some(
            payload["last_agent_message"].as_str().map_or(Said::More, |text| Said::Answer(text.to_owned())),
        ),
        ("turn_aborted", _) => Some(Said::Interrupted),
        ("message", Some("user")) => text_of(&payload["content"]).map(Said::Prompt),
        _ => None,
    }
}

/// The conversation that it is in, for when no hook has said.
pub(super) fn session_of(agent: Process) -> Option<String> {
    let of_record = || {
        let name = codexs_record(agent)?.file_stem()?.to_str()?.to_owned();
        Some(name.get(name.len().checked_sub(uuid::fmt::Hyphenated::LENGTH)?..)?.to_owned())
    };
    named_session(agent).or_else(of_record)
}

fn named_session(agent: Process) -> Option<String> {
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
        "info" => text.filter(|text| text.contains("cancelled")).map(|_| Said::Interrupted),
        _ => None,
    }
}

fn newest(files: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    files.max_by_key(|path| path.metadata().and_then(|file| file.modified()).ok())
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_record_that_codex_only_reads_is_not_its_conversation() {
        let (dir, own, other) = (tempfile::tempdir().unwrap(), uuid::Uuid::new_v4(), uuid::Uuid::new_v4());
        let session_with = |redirections: &str| {
            let script = format!("exec {redirections}; echo; read _");
            let mut command = Command::new("sh");
            command.args(["-c", &script]).current_dir(&dir).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut agent = command.spawn().unwrap();
            agent.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
            let session = session_of(Process(agent.id()));
            agent.wait().unwrap();
            session
        };
        let (reads, writes) = (format!("3<rollout-{other}.jsonl"), format!("4>>rollout-{own}.jsonl"));
        fs::write(dir.path().join(format!("rollout-{other}.jsonl")), "").unwrap();
        assert_eq!(session_with(&reads), None);
        assert_eq!(session_with(&format!("{reads} {writes}")), Some(own.to_string()));
    }
}
