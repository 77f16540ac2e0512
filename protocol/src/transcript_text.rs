//! A transcript as plain text, safe to print in a terminal.

use crate::text::printable;
use crate::{Entry, EntryBody, PlanStep};

pub fn render(entries: &[Entry]) -> String {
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
        EntryBody::Install(install) => format!("[troupe] {install}\n"),
        EntryBody::Plan { steps } => {
            let line =
                |step: &PlanStep| format!("\n[{}] {}", if step.is_done { "x" } else { " " }, step.text);
            indented("plan:", &steps.iter().map(line).collect::<String>())
        }
        EntryBody::Result(result) => {
            result.error.iter().map(|error| indented(&format!("[{}] ", result.status), error)).collect()
        }
        EntryBody::Thinking { .. } | EntryBody::Usage { .. } | EntryBody::System { .. } => String::new(),
    };
    printable(&entries.iter().map(render).collect::<String>())
}
