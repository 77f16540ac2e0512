//! Claude Code's stream-json.

use std::ops::Add;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use troupe_protocol::{EntryBody, TurnStatus, Usage};
use uuid::Uuid;

use super::json::{self, list, number, text, truncated, word};
use super::{Ask, Decision, Out, Prompt, Protocol, Signal, Start, mcp};
use crate::block::shell::Invocation;

/// Tools that wake the agent later, from inside its own process.
const SCHEDULERS: [&str; 3] = ["CronCreate", "ScheduleWakeup", "Monitor"];

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::block::agent) struct Claude {
    is_per_turn: bool,
    /// This version says when it takes a message. Without that, turns go to messages in order.
    gives_receipts: bool,
    unanswered: Vec<Uuid>,
    /// What this turn's stream has reported, which its result reports again.
    streamed: Usage,
}

pub(super) fn invocation(start: &Start, dir: &Path) -> Invocation {
    let fixed = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages \
        --permission-prompt-tool stdio";
    let (setup, mut invocation) = (&start.setup, mcp::for_claude(&start.setup.mcp, dir));
    let chosen = [
        // The mode is explicit, so that no default of the CLI's approves a tool for the person.
        ("permission-mode", setup.mode.clone().or(Some("default".to_owned()))),
        ("model", setup.model.clone()),
        ("effort", setup.effort.clone()),
        ("resume", start.session.clone()),
        ("max-budget-usd", start.dollars.map(|dollars| dollars.to_string())),
    ];
    let chosen = chosen.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
    // The fixed flags go last, so that no flag with several values takes the block's own arguments.
    invocation.args.extend(chosen.chain(fixed.split(' ').map(str::to_owned)));
    invocation
}

impl Claude {
    pub fn new(is_per_turn: bool) -> Self {
        Self { is_per_turn, ..Self::default() }
    }

    fn stream(&mut self, frame: &Value) -> Option<Signal> {
        let event = &frame["event"];
        let spent = match word(&event["type"]) {
            "message_start" => Usage { output_tokens: 0, ..usage(&event["message"]["usage"]) },
            "message_delta" => {
                Usage { output_tokens: number(&event["usage"]["output_tokens"]), ..Usage::default() }
            }
            _ => {
                let delta = event["delta"]["text"].as_str().filter(|_| frame["parent_tool_use_id"].is_null());
                return delta.map(|text| Signal::Delta(text.to_owned()));
            }
        };
        self.streamed += spent;
        Some(Signal::Spent(spent))
    }

    fn result(&mut self, frame: &Value, out: &mut Out) {
        let errors = list(&frame["errors"]).iter().map(word).collect::<Vec<_>>().join("; ");
        if errors.contains("No conversation found") {
            return out.push(Signal::ResumeRejected { exits: true });
        }
        // The running total goes on across a resume in some versions, and starts again in others.
        let own = frame["model_usage_since_last_result"].as_object();
        let used = own.map_or_else(
            || usage(&frame["usage"]),
            |models| models.values().map(model_usage).fold(Usage::default(), Add::add),
        );
        out.push(Signal::Spent(used.beyond(std::mem::take(&mut self.streamed))));
        if own.is_none() {
            out.push(Signal::Total(Usage { cost_usd: frame["total_cost_usd"].as_f64(), ..Usage::default() }));
        }

        // A provider's error comes as subtype `success` with `is_error` set.
        let (status, words) = if word(&frame["terminal_reason"]).starts_with("aborted") {
            (TurnStatus::Aborted, None)
        } else if frame["is_error"] == true {
            let words = [word(&frame["result"]), &errors, word(&frame["subtype"])]
                .into_iter()
                .find(|words| !words.is_empty());
            (TurnStatus::Failed, words.map(str::to_owned))
        } else {
            (TurnStatus::Completed, Some(text(&frame["result"])).filter(|answer| !answer.is_empty()))
        };
        let named: Vec<Uuid> =
            list(&frame["user_message_uuids"]).iter().filter_map(|id| word(id).parse().ok()).collect();
        self.unanswered.retain(|id| !named.contains(id));
        out.push(Signal::ended(named, status, words));
        out.extend(self.is_per_turn.then_some(Signal::CloseStdin));
    }
}

impl Protocol for Claude {
    fn steers(&self) -> bool {
        !self.is_per_turn
    }

    fn prompt(&mut self, id: Uuid, prompt: Prompt, out: &mut Out) {
        self.unanswered.extend((!self.gives_receipts).then_some(id));
        let content = prompt.parts(|image| {
            Some(json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data64}}))
        });
        let message = json!({"role": "user", "content": content});
        out.push(Signal::frame(&json!({"type": "user", "uuid": id, "message": message})));
    }

    fn frame(&mut self, frame: &Value, _: u64, out: &mut Out) {
        let field = |key: &str| word(&frame[key]);
        match (field("type"), field("subtype")) {
            ("stream_event", _) => out.extend(self.stream(frame)),
            // An API error comes again as the turn's result.
            ("assistant", _) if frame["is_api_error_message"] == true => {}
            ("assistant" | "user", _) => {
                list(&frame["message"]["content"]).iter().for_each(|part| read_part(field("type"), part, out))
            }
            ("command_lifecycle", _) => {
                (self.gives_receipts, self.unanswered) = (true, Vec::new());
                match (field("state"), field("command_uuid").parse()) {
                    ("started", Ok(id)) => out.push(Signal::Accepted(id)),
                    ("cancelled", Ok(id)) => out.push(Signal::Dropped(id)),
                    _ => {}
                }
            }
            ("system", "init") => {
                out.push(Signal::TurnBegan { session: frame["session_id"].as_str().map(str::to_owned) });
                out.extend(
                    (!self.unanswered.is_empty()).then(|| Signal::Accepted(self.unanswered.remove(0))),
                );
            }
            ("system", "api_retry") => {
                let status =
                    frame["error_status"].as_u64().map_or(String::new(), |status| format!(" {status}"));
                out.push(Signal::Retries(format!(
                    "{}{status}, retry {} of {}",
                    field("error"),
                    frame["attempt"],
                    frame["max_retries"]
                )));
            }
            ("rate_limit_event", _) => {
                let limit = &frame["rate_limit_info"];
                let resets = limit["resetsAt"].as_u64().filter(|_| limit["status"] == "rejected");
                out.extend(
                    resets.map(|seconds| Signal::LimitResets { at_ms: seconds.saturating_mul(1_000) }),
                );
            }
            ("system", "status" | "session_state_changed") | ("control_response" | "keep_alive", _) => {}
            ("control_request", _) => out.push(request(&frame["request_id"], &frame["request"])),
            ("control_cancel_request", _) => out.push(Signal::Withdraws(frame["request_id"].clone())),
            ("result", _) => self.result(frame, out),
            (kind, subtype) => out.push(Signal::unknown(&format!("{kind} {subtype}"), frame)),
        }
    }

    fn answer(&mut self, ask: &Ask, decision: Decision, out: &mut Out) {
        let mut input = ask.data["input"].clone();
        let decision = match decision {
            // The interrupt withdraws it.
            Decision::Cancel => return,
            Decision::Deny => json!({"behavior": "deny", "message": "The person denied this request."}),
            Decision::Allow => json!({"behavior": "allow", "updatedInput": input}),
            Decision::AllowForGood(_) => {
                json!({"behavior": "allow", "updatedInput": input, "updatedPermissions": ask.data["rules"]})
            }
            Decision::Answers(answers) => {
                let pairs = ask
                    .questions
                    .iter()
                    .zip(answers)
                    .map(|((question, _), answer)| (question.clone(), answer.into()));
                input["answers"] = pairs.collect::<Map<_, _>>().into();
                json!({"behavior": "allow", "updatedInput": input})
            }
        };
        out.push(response(json!({"subtype": "success", "request_id": ask.id, "response": decision})));
    }

    fn interrupt(&mut self, out: &mut Out) -> bool {
        out.push(Signal::frame(&json!({"type": "control_request", "request_id": Uuid::new_v4(), "request": {"subtype": "interrupt"}})));
        true
    }
}

fn response(response: Value) -> Signal {
    Signal::frame(&json!({"type": "control_response", "response": response}))
}

fn usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: number(&usage["input_tokens"]),
        output_tokens: number(&usage["output_tokens"]),
        cached_read_tokens: number(&usage["cache_read_input_tokens"]),
        cached_write_tokens: number(&usage["cache_creation_input_tokens"]),
        cost_usd: None,
    }
}

/// Unlike a result's `usage`, this counts sub-agents.
fn model_usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: number(&usage["inputTokens"]),
        output_tokens: number(&usage["outputTokens"]),
        cached_read_tokens: number(&usage["cacheReadInputTokens"]),
        cached_write_tokens: number(&usage["cacheCreationInputTokens"]),
        cost_usd: usage["costUSD"].as_f64(),
    }
}

fn read_part(role: &str, part: &Value, out: &mut Out) {
    let entry = match (role, word(&part["type"])) {
        ("assistant", "text") => EntryBody::Text { text: text(&part["text"]) },
        ("assistant", "thinking") => EntryBody::Thinking { text: text(&part["thinking"]) },
        ("assistant", "tool_use") => {
            let name = word(&part["name"]);
            out.extend(SCHEDULERS.contains(&name).then_some(Signal::Schedules));
            out.extend(
                (name == "TodoWrite").then(|| Signal::Entry(json::plan(&part["input"]["todos"], "content"))),
            );
            EntryBody::ToolCall { id: text(&part["id"]), name: name.to_owned(), input: part["input"].clone() }
        }
        ("user", "tool_result") => {
            let output = truncated(json::content(&part["content"]));
            EntryBody::ToolResult {
                id: text(&part["tool_use_id"]),
                output,
                is_error: part["is_error"] == true,
            }
        }
        _ => return,
    };
    out.push(Signal::Entry(entry));
}

fn request(id: &Value, request: &Value) -> Signal {
    if request["subtype"] != "can_use_tool" {
        // Left unanswered, it would hold up the turn for ever.
        return response(
            json!({"subtype": "error", "request_id": id, "error": "troupe does not support this request"}),
        );
    }
    let (tool, input) = (word(&request["tool_name"]), &request["input"]);
    let field = |key: &str| word(&input[key]);
    let what = match tool {
        "Bash" if input["command"].is_string() => field("command").to_owned(),
        "Write" => json::diff(
            &format!("{} (the whole file, in place of any that is there)", field("file_path")),
            "",
            field("content"),
        ),
        "Edit" => {
            let everywhere = if input["replace_all"] == true { " (every match)" } else { "" };
            json::diff(
                &format!("{}{everywhere}", field("file_path")),
                field("old_string"),
                field("new_string"),
            )
        }
        _ => input.to_string(),
    };
    // Its own suggestion would write to the user's settings. For the session, it writes nothing.
    let suggested = list(&request["permission_suggestions"])
        .iter()
        .filter(|one| one["type"] == "addRules" && one["behavior"] == "allow");
    let rules: Vec<&Value> = suggested.flat_map(|one| list(&one["rules"])).collect();
    let named: Vec<_> = rules
        .iter()
        .map(|rule| format!("{} {}", word(&rule["toolName"]), word(&rule["ruleContent"])))
        .collect();
    let grant = json!([{"type": "addRules", "behavior": "allow", "destination": "session", "rules": rules}]);
    Signal::Asks(Ask {
        id: id.clone(),
        what: format!("{tool}: {what}"),
        lasting: Vec::from_iter(
            (!rules.is_empty()).then(|| format!("Allow for this session: {}", named.join(", ").trim())),
        ),
        questions: if tool == "AskUserQuestion" { json::questions(&input["questions"]) } else { Vec::new() },
        overwrites: (tool == "Write").then(|| (field("file_path").into(), text(&input["content"]))),
        data: json!({"input": input, "rules": grant}),
    })
}
