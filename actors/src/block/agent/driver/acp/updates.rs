//! Turns `session/update` notifications into entries: chunks into whole texts, and the several
//! updates of a tool call into one call and one result.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use troupe_protocol::{EntryBody, TurnStatus, Usage, limits};

use super::super::json::{self, list, number, text, truncated, word};
use super::super::{Out, Signal};

/// Updates that add nothing to a transcript.
const QUIET: [&str; 5] = [
    "user_message_chunk",
    "available_commands_update",
    "current_mode_update",
    "config_option_update",
    "session_info_update",
];

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Updates {
    text: String,
    is_thought: bool,
    /// The calls that have not ended, each with all of its fields so far.
    calls: Vec<Call>,
    /// What this turn's chunks have reported, which its reply may report again.
    streamed: Usage,
}

#[derive(Debug, Serialize, Deserialize)]
struct Call {
    fields: Value,
    is_shown: bool,
}

pub(super) fn usage(usage: &Value) -> Option<Usage> {
    let tokens = |camel: &str, snake: &str| number(json::field(usage, camel, snake));
    let (input, output_tokens) =
        (tokens("inputTokens", "input_tokens"), tokens("outputTokens", "output_tokens"));
    let cached_read_tokens = tokens("cachedReadTokens", "cached_read_tokens");
    // A total with no room for the cached tokens has them among the input.
    let counted_twice = if tokens("totalTokens", "total_tokens") == input.saturating_add(output_tokens) {
        cached_read_tokens
    } else {
        0
    };
    let usage = Usage {
        input_tokens: input.saturating_sub(counted_twice),
        output_tokens,
        cached_read_tokens,
        cached_write_tokens: tokens("cachedWriteTokens", "cached_write_tokens"),
        cost_usd: usage["costUsdTicks"].as_f64().map(|ticks| ticks * 1e-10),
    };
    (usage != Usage::default()).then_some(usage)
}

impl Updates {
    pub fn has_text(&self) -> bool {
        !self.text.is_empty()
    }

    pub fn read(&mut self, update: &Value, out: &mut Out) {
        match word(&update["sessionUpdate"]) {
            kind @ ("agent_message_chunk" | "agent_thought_chunk") => {
                self.chunk(word(&update["content"]["text"]), kind == "agent_thought_chunk", out);
                if let Some(spent) = usage(&update["_meta"]["usage"]) {
                    self.streamed += spent;
                    out.push(Signal::Spent(spent));
                }
            }
            "tool_call" | "tool_call_update" => self.tool(update, out),
            "plan" => {
                self.flush(out);
                out.push(Signal::Entry(json::plan(&update["entries"], "content")));
            }
            "usage_update" => {
                out.extend(update["used"].as_u64().map(Signal::Context));
                // An agent that does not know its prices says 0.
                let cost_usd = update["cost"]["amount"]
                    .as_f64()
                    .filter(|cost| *cost > 0.0 && update["cost"]["currency"] == "USD");
                out.extend(cost_usd.map(|_| Signal::Total(Usage { cost_usd, ..Usage::default() })));
            }
            kind if QUIET.contains(&kind) => {}
            kind => out.push(Signal::unknown(kind, update)),
        }
    }

    /// Takes what the reply to a prompt says that the turn used.
    pub fn report(&mut self, reported: Usage, out: &mut Out) {
        out.push(Signal::Spent(reported.beyond(std::mem::take(&mut self.streamed))));
    }

    pub fn end_turn(&mut self, ended: Option<(TurnStatus, Option<String>)>, out: &mut Out) {
        self.flush(out);
        self.calls.drain(..).for_each(|mut call| call.show(out));
        out.extend(ended.map(|(status, text)| Signal::ended([], status, text)));
    }

    /// What a request for permission is for. Its id need not be that of any call.
    pub fn describe(&mut self, requested: &Value, out: &mut Out) -> String {
        self.flush(out);
        let mut alone = Call { fields: json!({}), is_shown: true };
        let known = self.calls.iter_mut().find(|call| call.fields["toolCallId"] == requested["toolCallId"]);
        let call = known.unwrap_or(&mut alone);
        call.merge(requested);
        call.show(out);
        let (title, input, diffs) = (word(&call.fields["title"]), &call.fields["rawInput"], call.diffs());
        match input["command"].as_str() {
            Some(command) => format!("Run: {command}"),
            None if !diffs.is_empty() => format!("Edit: {diffs}"),
            None if call.fields["kind"] == "execute" && input.is_null() => format!("Run: {title}"),
            None if input.as_object().is_none_or(|fields| fields.is_empty()) => title.to_owned(),
            None => format!("{title}: {input}"),
        }
    }

    fn chunk(&mut self, chunk: &str, is_thought: bool, out: &mut Out) {
        // Gemini reports its retries as thoughts.
        if is_thought && chunk.starts_with("[Retry ") {
            return out.push(Signal::Retries(chunk.trim().to_owned()));
        } else if chunk.is_empty() {
            return;
        } else if is_thought != self.is_thought || self.text.len() > limits::ANSWER_BYTES {
            self.flush(out);
        }
        self.is_thought = is_thought;
        self.text.push_str(chunk);
        out.push(Signal::Delta(if is_thought { String::new() } else { chunk.to_owned() }));
    }

    fn flush(&mut self, out: &mut Out) {
        let text = std::mem::take(&mut self.text);
        if !text.is_empty() {
            out.push(Signal::Entry(if self.is_thought {
                EntryBody::Thinking { text }
            } else {
                EntryBody::Text { text }
            }));
        }
    }

    /// A call is shown once its input is known, which is not before it runs.
    fn tool(&mut self, update: &Value, out: &mut Out) {
        self.flush(out);
        let known = self.calls.iter().position(|call| call.fields["toolCallId"] == update["toolCallId"]);
        let at = known.unwrap_or_else(|| {
            self.calls.push(Call { fields: json!({}), is_shown: false });
            self.calls.len() - 1
        });
        self.calls[at].merge(update);
        match word(&update["status"]) {
            "in_progress" => self.calls[at].show(out),
            status @ ("completed" | "failed") => {
                let mut call = self.calls.remove(at);
                call.show(out);
                let texts =
                    list(&update["content"]).iter().filter_map(|part| part["content"]["text"].as_str());
                let raw = &update["rawOutput"];
                let outputs = [
                    text(raw),
                    texts.collect::<Vec<_>>().join("\n"),
                    json::content(&raw["content"]),
                    call.diffs(),
                ];
                let output =
                    truncated(outputs.into_iter().find(|output| !output.is_empty()).unwrap_or_default());
                out.push(Signal::Entry(EntryBody::ToolResult {
                    id: text(&update["toolCallId"]),
                    output,
                    is_error: status == "failed",
                }));
            }
            _ => {}
        }
    }
}

impl Call {
    fn merge(&mut self, update: &Value) {
        for key in ["toolCallId", "title", "name", "kind", "rawInput"] {
            if !update[key].is_null() {
                self.fields[key] = update[key].clone();
            }
        }
        let diffs: Value =
            list(&update["content"]).iter().filter(|part| part["type"] == "diff").cloned().collect();
        if !list(&diffs).is_empty() {
            self.fields["diffs"] = diffs;
        }
    }

    fn diffs(&self) -> String {
        let one =
            |diff: &Value| json::diff(word(&diff["path"]), word(&diff["oldText"]), word(&diff["newText"]));
        list(&self.fields["diffs"]).iter().map(one).collect::<Vec<_>>().join("\n")
    }

    fn show(&mut self, out: &mut Out) {
        if !std::mem::replace(&mut self.is_shown, true) {
            let fields = &self.fields;
            let name = [&fields["name"], &fields["kind"]]
                .into_iter()
                .find_map(Value::as_str)
                .unwrap_or("tool")
                .to_owned();
            let input = Some(fields["rawInput"].clone()).filter(|input| !input.is_null());
            let input = input.unwrap_or_else(|| json!({"title": fields["title"]}));
            out.push(Signal::Entry(EntryBody::ToolCall { id: text(&fields["toolCallId"]), name, input }));
        }
    }
}
