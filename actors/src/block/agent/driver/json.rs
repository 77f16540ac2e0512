//! Reading frames loosely: a field that is missing, or of another type, is empty.

use serde_json::Value;
use troupe_protocol::{CallOption, EntryBody, PlanStep};

/// The most of a tool's output, or of an unknown frame, that the transcript keeps.
pub(super) const KEPT_BYTES: usize = 256 << 10;

pub(super) fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn text(value: &Value) -> String {
    word(value).to_owned()
}

pub(super) fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the texts in a list of content blocks.
pub(super) fn content(value: &Value) -> String {
    let part = |part: &'_ Value| part.as_str().or(part["text"].as_str()).unwrap_or("[not text]").to_owned();
    value.as_str().map_or_else(|| list(value).iter().map(part).collect::<Vec<_>>().join("\n"), str::to_owned)
}

pub(in crate::block::agent) fn cut(mut text: String) -> String {
    let whole = text.len();
    if whole > KEPT_BYTES {
        text.truncate(text.floor_char_boundary(KEPT_BYTES));
        text.push_str(&format!("\n[troupe] {} more bytes are not kept", whole - text.len()));
    }
    text
}

/// A change to a file, with each line marked.
pub(super) fn diff(path: &str, old: &str, new: &str) -> String {
    let marked =
        |mark: &str, text: &str| text.lines().map(|line| format!("\n{mark} {line}")).collect::<String>();
    format!("{path}{}{}", marked("-", old), marked("+", new))
}

/// From `{"question", "options": [{"label", "description"}]}`, which Claude and Codex share.
pub(super) fn questions(questions: &Value) -> Vec<(String, Vec<CallOption>)> {
    let option = |option: &Value| {
        let (id, more) = (text(&option["label"]), word(&option["description"]));
        CallOption { label: if more.is_empty() { id.clone() } else { format!("{id}: {more}") }, id }
    };
    let question = |one: &Value| (text(&one["question"]), list(&one["options"]).iter().map(option).collect());
    list(questions).iter().map(question).collect()
}

pub(super) fn plan(steps: &Value, text_key: &str) -> EntryBody {
    let step = |step: &Value| PlanStep {
        text: text(&step[text_key]),
        is_done: step["status"] == "completed" || step["completed"] == true,
        is_current: matches!(word(&step["status"]), "in_progress" | "inProgress"),
    };
    EntryBody::Plan { steps: list(steps).iter().map(step).collect() }
}
