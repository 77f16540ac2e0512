//! Codex's items, which `app-server` spells in camel case and `exec` in snake case.

use serde_json::{Value, json};
use troupe_protocol::{EntryBody, Usage};

use super::json::{self, field, list, number, text, truncated, word};
use super::{Out, Signal};

fn kind(item: &Value) -> String {
    word(&item["type"]).replace('_', "").to_ascii_lowercase()
}

/// Codex counts cached tokens among its input.
pub(super) fn usage(usage: &Value) -> Usage {
    let cached_read_tokens = number(field(usage, "cachedInputTokens", "cached_input_tokens"));
    Usage {
        input_tokens: number(field(usage, "inputTokens", "input_tokens")).saturating_sub(cached_read_tokens),
        output_tokens: number(field(usage, "outputTokens", "output_tokens")),
        cached_read_tokens,
        ..Usage::default()
    }
}

/// Each file's path and its diff.
pub(super) fn changes(item: &Value) -> String {
    let change = |change: &Value| {
        let how = change["kind"].as_str().unwrap_or(word(&change["kind"]["type"]));
        let moved = change["kind"]["move_path"].as_str().map_or(String::new(), |to| format!(" to {to}"));
        format!("{how} {}{moved}\n{}", word(&change["path"]), word(&change["diff"])).trim_end().to_owned()
    };
    list(&item["changes"]).iter().map(change).collect::<Vec<_>>().join("\n")
}

/// The call, if the item is a tool's.
pub(super) fn tool_call(item: &Value) -> Option<EntryBody> {
    let (name, input) = match kind(item).as_str() {
        "commandexecution" => ("shell".to_owned(), json!({"command": item["command"]})),
        "filechange" => ("edit".to_owned(), json!({"diff": changes(item)})),
        "mcptoolcall" => {
            (format!("{}.{}", word(&item["server"]), word(&item["tool"])), item["arguments"].clone())
        }
        "websearch" => ("search".to_owned(), json!({"query": item["query"]})),
        _ => return None,
    };
    Some(EntryBody::ToolCall { id: text(&item["id"]), name, input })
}

pub(super) fn completed(item: &Value, out: &mut Out) {
    let entry = match kind(item).as_str() {
        "usermessage" => return,
        "agentmessage" | "plan" => EntryBody::Text { text: text(&item["text"]) },
        "reasoning" => EntryBody::Thinking { text: json::content(field(item, "summary", "text")) },
        "todolist" => json::plan(&item["items"], "text"),
        "commandexecution" | "filechange" | "mcptoolcall" | "websearch" => {
            let parts = [
                field(item, "aggregatedOutput", "aggregated_output"),
                &item["result"]["content"],
                &item["error"]["message"],
            ];
            let is_error = matches!(word(&item["status"]), "failed" | "declined");
            let output = parts.map(json::content).into_iter().find(|part| !part.is_empty());
            let output =
                output.unwrap_or_else(|| if is_error { text(&item["status"]) } else { String::new() });
            EntryBody::ToolResult { id: text(&item["id"]), output: truncated(output), is_error }
        }
        // An `error` item can be a mere warning; the turn's own end says whether it failed.
        other => return out.push(Signal::unknown(other, item)),
    };
    out.push(Signal::Entry(entry));
}
