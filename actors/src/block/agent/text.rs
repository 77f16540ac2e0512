//! A transcript as plain text, safe to print in a terminal.

use troupe_protocol::text::printable;
use troupe_protocol::{Entry, EntryBody, TurnStatus};

pub(crate) fn render(entries: &[Entry]) -> String {
    let indented = |mark: &str, text: &str| format!("{mark}{}\n", text.trim_end().replace('\n', "\n  "));
    let render = |entry: &Entry| match &entry.body {
        EntryBody::User { from, text, .. } => indented(&format!("{from}> "), text),
        EntryBody::Text { text } => format!("{}\n", text.trim_end()),
        EntryBody::ToolCall { name, input, .. } => {
            let command = input["command"].as_str().map_or_else(|| input.to_string(), str::to_owned);
            indented(&format!("[{name}] "), &command)
        }
        EntryBody::ToolResult { output, .. } => indented("  ", output),
        EntryBody::Permission { text, answer, .. } => {
            indented(&format!("[{}] ", answer.as_deref().unwrap_or("cancelled")), text)
        }
        EntryBody::System { text, raw: None } => indented("", text),
        EntryBody::Result { status, text, .. } if *status != TurnStatus::Completed => {
            indented(&format!("[{status}] "), text)
        }
        EntryBody::Thinking { .. }
        | EntryBody::Usage { .. }
        | EntryBody::System { .. }
        | EntryBody::Result { .. } => String::new(),
    };
    printable(&entries.iter().map(render).collect::<String>())
}
