//! Claude Code's stream-json protocol: its flags, the frames that we write, and what its frames mean.
//! No I/O and no state.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use troupe_protocol::{CallOption, EntryBody, TurnStatus};
use uuid::Uuid;

/// The tool by which Claude asks the person. Its permission request carries the questions.
const QUESTION_TOOL: &str = "AskUserQuestion";

/// A tool's output in the transcript. The model has seen all of it.
const TOOL_OUTPUT_BYTES: usize = 256 << 10;

/// What one frame says.
#[derive(Debug, PartialEq)]
pub(super) enum Signal {
    TurnBegan {
        session: Option<String>,
    },
    /// The message with this id has been queued; this version of the CLI gives receipts.
    Queued,
    Accepted(Uuid),
    Dropped(Uuid),
    Delta(String),
    Entry(EntryBody),
    Asks(Ask),
    /// The request with this id needs no answer any more.
    Withdraws(String),
    /// The provider refused, and the CLI is retrying.
    Retries(String),
    /// The conversation to resume does not exist. The process exits next.
    ResumeRejected,
    TurnEnded {
        messages: Vec<Uuid>,
        status: TurnStatus,
        text: String,
    },
    /// A frame to write back at once.
    Reply(String),
}

/// A request to use a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Ask {
    pub id: String,
    tool: String,
    input: Value,
}

pub(in crate::block) fn arguments(model: Option<&str>, session: Option<&str>) -> Vec<String> {
    // The mode is explicit, so that no default of the CLI's approves a tool for the person.
    let fixed = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages \
        --permission-prompt-tool stdio --permission-mode default";
    let chosen = [model.map(|model| format!("--model={model}")), session.map(|id| format!("--resume={id}"))];
    fixed.split(' ').map(str::to_owned).chain(chosen.into_iter().flatten()).collect()
}

pub(super) fn prompt(id: Uuid, text: &str) -> String {
    let message = json!({"role": "user", "content": [{"type": "text", "text": text}]});
    json!({"type": "user", "uuid": id, "message": message}).to_string()
}

pub(super) fn interrupt() -> String {
    json!({"type": "control_request", "request_id": Uuid::new_v4(), "request": {"subtype": "interrupt"}})
        .to_string()
}

impl Ask {
    /// Each question with its options; none if this is an ordinary tool.
    pub fn questions(&self) -> Vec<(String, Vec<CallOption>)> {
        let option = |option: &Value| {
            let (id, more) = (text(&option["label"]), text(&option["description"]));
            CallOption { label: if more.is_empty() { id.clone() } else { format!("{id}: {more}") }, id }
        };
        let questions = list(&self.input["questions"]).iter().filter(|_| self.tool == QUESTION_TOOL);
        questions.map(|q| (text(&q["question"]), list(&q["options"]).iter().map(option).collect())).collect()
    }

    /// Exactly what would be run or changed.
    pub fn describe(&self) -> String {
        let marked = |mark: &str, key: &str| -> String {
            text(&self.input[key]).lines().map(|line| format!("\n{mark} {line}")).collect()
        };
        let path = text(&self.input["file_path"]);
        let what = match self.tool.as_str() {
            "Bash" if self.input["command"].is_string() => text(&self.input["command"]),
            "Write" => format!("{path}{}", marked("+", "content")),
            "Edit" => {
                let everywhere = if self.input["replace_all"] == true { " (every match)" } else { "" };
                format!("{path}{everywhere}{}{}", marked("-", "old_string"), marked("+", "new_string"))
            }
            _ => self.input.to_string(),
        };
        format!("{}: {what}", self.tool)
    }

    /// `answers` are those to [`Ask::questions`], in order.
    pub fn allow(&self, answers: &[String]) -> String {
        let mut input = self.input.clone();
        if let Some(input) = input.as_object_mut().filter(|_| !answers.is_empty()) {
            let pairs = self
                .questions()
                .into_iter()
                .zip(answers)
                .map(|((question, _), answer)| (question, json!(answer)));
            input.insert("answers".to_owned(), Value::Object(pairs.collect()));
        }
        self.respond(json!({"behavior": "allow", "updatedInput": input}))
    }

    pub fn deny(&self) -> String {
        self.respond(json!({"behavior": "deny", "message": "The person denied this request."}))
    }

    fn respond(&self, decision: Value) -> String {
        let response = json!({"subtype": "success", "request_id": self.id, "response": decision});
        json!({"type": "control_response", "response": response}).to_string()
    }
}

/// No line is fatal: one that we do not understand is kept as it is.
pub(super) fn read(line: &[u8]) -> Vec<Signal> {
    let Ok(frame) = serde_json::from_slice::<Value>(line) else {
        let text = cut(String::from_utf8_lossy(line).trim().to_owned());
        return Vec::from_iter(
            (!text.is_empty()).then_some(Signal::Entry(EntryBody::System { text, raw: None })),
        );
    };
    let kind = |key: &str| frame[key].as_str().unwrap_or_default();
    let signal = match (kind("type"), kind("subtype")) {
        ("stream_event", _) => {
            let delta =
                frame["event"]["delta"]["text"].as_str().filter(|_| frame["parent_tool_use_id"].is_null());
            delta.map(|text| Signal::Delta(text.to_owned()))
        }
        // An API error comes again as the turn's result.
        ("assistant", _) if frame["is_api_error_message"] == true => None,
        ("assistant" | "user", _) => {
            let parts = list(&frame["message"]["content"]).iter();
            return parts.filter_map(|part| entry(kind("type"), part)).map(Signal::Entry).collect();
        }
        ("command_lifecycle", _) => match (kind("state"), kind("command_uuid").parse()) {
            ("queued", _) => Some(Signal::Queued),
            ("started", Ok(id)) => Some(Signal::Accepted(id)),
            ("cancelled", Ok(id)) => Some(Signal::Dropped(id)),
            _ => None,
        },
        ("system", "init") => {
            Some(Signal::TurnBegan { session: frame["session_id"].as_str().map(str::to_owned) })
        }
        ("system", "api_retry") => {
            let status = frame["error_status"].as_u64().map_or(String::new(), |status| format!(" {status}"));
            let (error, attempt, most) = (kind("error"), &frame["attempt"], &frame["max_retries"]);
            Some(Signal::Retries(format!(
                "the model's provider failed ({error}{status}); retry {attempt} of {most}"
            )))
        }
        ("system", "status" | "session_state_changed") | ("control_response" | "keep_alive", _) => None,
        ("control_request", _) => Some(request(text(&frame["request_id"]), &frame["request"])),
        ("control_cancel_request", _) => Some(Signal::Withdraws(text(&frame["request_id"]))),
        ("result", _) => return result(&frame),
        (kind, subtype) => {
            let text = format!("{kind} {subtype}").trim().to_owned();
            let raw = (line.len() <= TOOL_OUTPUT_BYTES).then(|| frame.clone());
            Some(Signal::Entry(EntryBody::System { text, raw }))
        }
    };
    Vec::from_iter(signal)
}

fn entry(role: &str, part: &Value) -> Option<EntryBody> {
    match (role, part["type"].as_str()?) {
        ("assistant", "text") => Some(EntryBody::Text { text: text(&part["text"]) }),
        ("assistant", "thinking") => Some(EntryBody::Thinking { text: text(&part["thinking"]) }),
        ("assistant", "tool_use") => Some(EntryBody::ToolCall {
            id: text(&part["id"]),
            name: text(&part["name"]),
            input: part["input"].clone(),
        }),
        ("user", "tool_result") => {
            let parts =
                || list(&part["content"]).iter().map(|part| part["text"].as_str().unwrap_or("[not text]"));
            let output = part["content"]
                .as_str()
                .map_or_else(|| parts().collect::<Vec<_>>().join("\n"), str::to_owned);
            let (id, is_error) = (text(&part["tool_use_id"]), part["is_error"] == true);
            Some(EntryBody::ToolResult { id, output: cut(output), is_error })
        }
        _ => None,
    }
}

fn request(id: String, request: &Value) -> Signal {
    if request["subtype"] == "can_use_tool" {
        return Signal::Asks(Ask { id, tool: text(&request["tool_name"]), input: request["input"].clone() });
    }
    // Left unanswered, it would hold up the turn for ever.
    let response =
        json!({"subtype": "error", "request_id": id, "error": "troupe does not support this request"});
    Signal::Reply(json!({"type": "control_response", "response": response}).to_string())
}

fn result(frame: &Value) -> Vec<Signal> {
    let errors = list(&frame["errors"]).iter().map(text).collect::<Vec<_>>().join("; ");
    if errors.contains("No conversation found") {
        return vec![Signal::ResumeRejected];
    }
    let said = text(&frame["result"]);
    // A provider's error comes as subtype `success` with `is_error` set.
    let (status, words) = if text(&frame["terminal_reason"]).starts_with("aborted") {
        (TurnStatus::Aborted, "the turn was interrupted".to_owned())
    } else if frame["is_error"] == true {
        let words = [said, errors, text(&frame["subtype"])].into_iter().find(|words| !words.is_empty());
        (TurnStatus::Failed, words.unwrap_or_else(|| "the turn failed".to_owned()))
    } else {
        (TurnStatus::Completed, said)
    };
    let tokens = |key: &str| frame["usage"][key].as_u64().unwrap_or(0);
    let usage =
        EntryBody::Usage { input_tokens: tokens("input_tokens"), output_tokens: tokens("output_tokens") };
    let messages =
        list(&frame["user_message_uuids"]).iter().filter_map(|id| id.as_str()?.parse().ok()).collect();
    vec![Signal::Entry(usage), Signal::TurnEnded { messages, status, text: words }]
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn cut(mut text: String) -> String {
    let whole = text.len();
    if whole > TOOL_OUTPUT_BYTES {
        text.truncate(text.floor_char_boundary(TOOL_OUTPUT_BYTES));
        text.push_str(&format!("\n[troupe] {} more bytes are not kept", whole - text.len()));
    }
    text
}
