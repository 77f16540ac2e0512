//! Codex's `app-server`.
//!
//! Whether a turn runs is taken from its notifications alone: the reply to `turn/start` can come after
//! the turn has ended.

mod requests;

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use troupe_protocol::keeper::Exit;
use troupe_protocol::{EntryBody, TurnStatus};
use uuid::Uuid;

use super::json::{self, number, text, word};
use super::rpc::{Incoming, Rpc, client_info, explain};
use super::{Ask, Decision, Out, Prompt, Protocol, Signal, Start, codex_items, mcp};

/// Notifications that add nothing to a transcript.
const QUIET: &str = "thread/started thread/status/changed thread/goal/cleared turn/diff/updated \
    remoteControl/status/changed mcpServer/startupStatus/updated deprecationNotice configWarning warning";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Asked {
    Initialize,
    Resume,
    Start,
    Turn(Uuid),
    Steer(Uuid, Prompt),
    Interrupt,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Turn {
    #[default]
    None,
    Requested(Uuid),
    Running(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::block::agent) struct AppServer {
    rpc: Rpc<Asked>,
    start: Start,
    thread: Option<String>,
    turn: Turn,
    /// Messages that have not been sent.
    queue: VecDeque<(Uuid, Prompt)>,
    /// The message being streamed. If it is cut, Codex never completes it.
    streaming: String,
    /// The diffs of unfinished edits, since a request to approve one does not have them.
    edits: BTreeMap<String, String>,
    /// Tells a new report of usage from a repeat.
    total_tokens: u64,
    /// When the fullest usage window resets.
    resets_ms: Option<u64>,
}

impl AppServer {
    pub fn new(start: Start) -> Self {
        let (thread, turn, queue, streaming, edits, total_tokens, resets_ms) = Default::default();
        Self { rpc: Rpc::new(false), start, thread, turn, queue, streaming, edits, total_tokens, resets_ms }
    }

    fn open_thread(&mut self, out: &mut Out) {
        let setup = &self.start.setup;
        let servers = mcp::usable(&setup.mcp, mcp::codex_has, out);
        let mut params = json!({
            "cwd": self.start.cwd,
            "model": setup.model,
            "approvalPolicy": setup.mode.as_deref().unwrap_or("untrusted"),
            "approvalsReviewer": "user",
            "config": (!servers.is_empty()).then(|| json!({"mcp_servers": mcp::for_codex(&servers)})),
        });
        out.push(match self.start.session.take() {
            None => self.rpc.request(Asked::Start, "thread/start", params),
            Some(thread) => {
                (params["threadId"], params["excludeTurns"]) = (thread.into(), true.into());
                self.rpc.request(Asked::Resume, "thread/resume", params)
            }
        });
    }

    fn send_queued(&mut self, out: &mut Out) {
        while let Some(thread) = self.thread.as_ref().filter(|_| !matches!(self.turn, Turn::Requested(_)))
            && let Some((id, prompt)) = self.queue.pop_front()
        {
            let input = prompt.parts(|image| Some(json!({"type": "localImage", "path": image.path})));
            let mut params = json!({"threadId": thread, "input": input});
            out.push(match &self.turn {
                Turn::Running(turn) => {
                    params["expectedTurnId"] = json!(turn);
                    self.rpc.request(Asked::Steer(id, prompt), "turn/steer", params)
                }
                _ => {
                    (self.turn, params["effort"]) = (Turn::Requested(id), json!(self.start.setup.effort));
                    self.rpc.request(Asked::Turn(id), "turn/start", params)
                }
            });
        }
    }

    fn reply(&mut self, asked: Asked, outcome: Result<&Value, &Value>, out: &mut Out) {
        match (asked, outcome) {
            (Asked::Initialize, Ok(_)) => {
                out.push(self.rpc.notify("initialized", Value::Null));
                self.open_thread(out);
            }
            (Asked::Resume | Asked::Start, Ok(result)) => self.thread = Some(text(&result["thread"]["id"])),
            (Asked::Resume, Err(error))
                if ["no rollout found", "invalid thread id", "invalid session id"]
                    .iter()
                    .any(|stale| explain(error).contains(stale)) =>
            {
                out.push(Signal::ResumeRejected { exits: false });
                self.open_thread(out);
            }
            (Asked::Initialize | Asked::Resume | Asked::Start, Err(error)) => {
                out.push(Signal::Broken(explain(error)))
            }
            (Asked::Turn(id), Err(error)) => {
                self.turn = Turn::None;
                out.push(Signal::ended([id], TurnStatus::Failed, Some(explain(error))));
            }
            (Asked::Steer(id, _), Ok(_)) if matches!(self.turn, Turn::Running(_)) => {
                out.push(Signal::Accepted(id))
            }
            // The turn ended first, or cannot be steered. The message gets the next one.
            (Asked::Steer(id, prompt), _) => {
                self.queue.push_back((id, prompt));
                if matches!(self.turn, Turn::Running(_)) {
                    return;
                }
            }
            (Asked::Turn(_), Ok(_)) | (Asked::Interrupt, _) => return,
        }
        self.send_queued(out);
    }

    fn notice(&mut self, method: &str, params: &Value, frame: &Value, out: &mut Out) {
        let item = &params["item"];
        match method {
            "serverRequest/resolved" => out.push(Signal::Withdraws(params["requestId"].clone())),
            // A sub-agent's thread.
            _ if params["threadId"]
                .as_str()
                .is_some_and(|thread| self.thread.as_ref().is_some_and(|own| own != thread)) => {}
            "turn/started" => {
                out.push(Signal::TurnBegan { session: self.thread.clone() });
                if let Turn::Requested(id) =
                    std::mem::replace(&mut self.turn, Turn::Running(text(&params["turn"]["id"])))
                {
                    out.push(Signal::Accepted(id));
                }
                self.send_queued(out);
            }
            "turn/completed" => self.turn_ended(&params["turn"], out),
            "item/agentMessage/delta" => {
                self.streaming.push_str(word(&params["delta"]));
                out.push(Signal::Delta(text(&params["delta"])));
            }
            "item/started" => {
                if matches!(word(&item["type"]), "agentMessage" | "userMessage") {
                    self.keep_cut_text(out);
                } else if item["type"] == "fileChange" {
                    self.edits.insert(text(&item["id"]), codex_items::changes(item));
                }
                out.extend(codex_items::tool_call(item).map(Signal::Entry));
            }
            "item/completed" => {
                self.edits.remove(word(&item["id"]));
                if item["type"] == "agentMessage" {
                    self.streaming.clear();
                }
                codex_items::completed(item, out);
            }
            "turn/plan/updated" => out.push(Signal::Entry(json::plan(&params["plan"], "step"))),
            "thread/tokenUsage/updated" => {
                // A resume reports the old total again, under an old turn.
                let (usage, is_now) =
                    (&params["tokenUsage"], self.turn == Turn::Running(text(&params["turnId"])));
                let total = number(&usage["total"]["totalTokens"]);
                if std::mem::replace(&mut self.total_tokens, total) != total && is_now {
                    out.push(Signal::Spent(codex_items::usage(&usage["last"])));
                }
            }
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|window| &params["rateLimits"][window]);
                let fullest = windows.into_iter().max_by_key(|window| number(&window["usedPercent"]));
                self.resets_ms = fullest
                    .and_then(|window| window["resetsAt"].as_u64()?.checked_mul(1_000))
                    .or(self.resets_ms);
            }
            "error" if params["willRetry"] == true => {
                let error = &params["error"];
                out.push(Signal::Retries(format!(
                    "{} {}",
                    word(&error["message"]),
                    word(&error["additionalDetails"])
                )));
            }
            _ if method == "error"
                || method.starts_with("item/")
                || QUIET.split(' ').any(|quiet| quiet == method) => {}
            _ => out.push(Signal::unknown(method, frame)),
        }
    }

    fn turn_ended(&mut self, turn: &Value, out: &mut Out) {
        self.keep_cut_text(out);
        self.edits.clear();
        let resets = self.resets_ms.filter(|_| turn["error"]["codexErrorInfo"] == "usageLimitExceeded");
        out.extend(resets.map(|at_ms| Signal::LimitResets { at_ms }));
        let (status, words) = match word(&turn["status"]) {
            "completed" => (TurnStatus::Completed, None),
            "interrupted" => (TurnStatus::Aborted, None),
            _ => (TurnStatus::Failed, turn["error"]["message"].as_str().map(str::to_owned)),
        };
        let unstarted =
            if let Turn::Requested(id) = std::mem::take(&mut self.turn) { Some(id) } else { None };
        out.push(Signal::ended(unstarted, status, words));
        self.send_queued(out);
    }

    fn keep_cut_text(&mut self, out: &mut Out) {
        let text = std::mem::take(&mut self.streaming);
        out.extend((!text.is_empty()).then_some(Signal::Entry(EntryBody::Text { text })));
    }
}

impl Protocol for AppServer {
    fn greet(&mut self, out: &mut Out) {
        out.push(self.rpc.request(Asked::Initialize, "initialize", json!({"clientInfo": client_info()})));
    }

    fn steers(&self) -> bool {
        true
    }

    fn is_starting(&self) -> bool {
        self.thread.is_none()
    }

    fn prompt(&mut self, id: Uuid, prompt: Prompt, out: &mut Out) {
        self.queue.push_back((id, prompt));
        self.send_queued(out);
    }

    fn frame(&mut self, frame: &Value, _: u64, out: &mut Out) {
        match self.rpc.read(frame) {
            Some(Incoming::Reply(asked, outcome)) => self.reply(asked, outcome, out),
            Some(Incoming::Notice { method, params }) => self.notice(method, params, frame, out),
            Some(Incoming::Request { id, method, params }) => {
                out.push(
                    requests::read(id, method, params, &self.edits)
                        .map_or_else(|| self.rpc.refuse(id, method), Signal::Asks),
                );
            }
            None => out.push(Signal::unknown("a frame", frame)),
        }
    }

    fn answer(&mut self, ask: &Ask, decision: Decision, out: &mut Out) {
        // An interrupt resolves the request by itself.
        out.extend(
            (decision != Decision::Cancel).then(|| self.rpc.reply(&ask.id, requests::answer(ask, decision))),
        );
    }

    fn interrupt(&mut self, out: &mut Out) -> bool {
        match &self.turn {
            Turn::Running(turn) => {
                out.push(self.rpc.request(
                    Asked::Interrupt,
                    "turn/interrupt",
                    json!({"threadId": self.thread, "turnId": turn}),
                ));
            }
            // It is asked again once it has begun.
            Turn::Requested(_) => {}
            Turn::None => {
                out.push(Signal::ended(self.queue.drain(..).map(|(id, _)| id), TurnStatus::Aborted, None))
            }
        }
        true
    }

    fn exited(&mut self, _: Option<Exit>, _: &str, out: &mut Out) {
        self.keep_cut_text(out);
    }
}
