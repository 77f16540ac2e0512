//! Reading frames loosely: a field that is missing, or of another type, is empty.

use std::time::Duration;

use serde_json::Value;
use similar::{Change, DiffOp, TextDiff};
use troupe_protocol::{CallOption, EntryBody, PlanStep};

/// The most of a tool's output, or of an unknown frame, that the transcript keeps.
pub(super) const KEPT_BYTES: usize = 256 << 10;

/// After this a diff is still right, but may be longer than it need be.
const DIFF_PATIENCE: Duration = Duration::from_millis(20);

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

/// A field that goes by either of two names.
pub(super) fn field<'a>(object: &'a Value, name: &str, other_name: &str) -> &'a Value {
    object.get(name).unwrap_or(&object[other_name])
}

/// A string, or the texts in a list of content blocks.
pub(super) fn content(value: &Value) -> String {
    let part = |part: &'_ Value| part.as_str().or(part["text"].as_str()).unwrap_or("[not text]").to_owned();
    value.as_str().map_or_else(|| list(value).iter().map(part).collect::<Vec<_>>().join("\n"), str::to_owned)
}

pub(in crate::block::agent) fn truncated(mut text: String) -> String {
    let whole = text.len();
    if whole > KEPT_BYTES {
        text.truncate(text.floor_char_boundary(KEPT_BYTES));
        text.push_str(&format!("\n[troupe] {} more bytes are not kept", whole - text.len()));
    }
    text
}

/// A change to a file: the lines that go and come, each marked, and a few around them.
pub(in crate::block::agent) fn diff(path: &str, old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(old, new);
    let line = |change: Change<&str>| format!("\n{} {}", change.tag(), change.value().trim_end_matches('\n'));
    let hunk = |ops: &Vec<DiffOp>| ops.iter().flat_map(|op| diff.iter_changes(op)).map(line).collect();
    format!("{path}{}", diff.grouped_ops(3).iter().map(hunk).collect::<Vec<String>>().join("\n…"))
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
