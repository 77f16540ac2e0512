//! The Agent Client Protocol, version 1.
//!
//! One prompt is open at a time, since a second cancels the first in some agents. Text can follow the
//! reply to a prompt, so a turn ends only once the agent has been quiet for a moment.

mod session;
mod updates;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use troupe_protocol::TurnStatus;
use troupe_protocol::keeper::Exit;
use uuid::Uuid;

use super::json::{list, word};
use super::rpc::{Incoming, Rpc, client_info, explain};
use super::{Ask, Decision, Out, Prompt, Protocol, Signal, Start};
use updates::Updates;

const QUIET_MS: u64 = 250;

/// An agent that never falls quiet is given this long.
const LONGEST_WAIT_MS: u64 = 2_000;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Asked {
    Initialize,
    Reopen {
        /// The agent sends the whole conversation again.
        replays: bool,
    },
    /// To tell whether the session that did not open exists. It holds the error of that attempt.
    List(String),
    New,
    Configure,
    Prompt,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// Updates are replays of what the transcript has already.
    #[default]
    Opening,
    Idle,
    Prompted,
    /// The prompt has its reply.
    Answered(TurnStatus, Option<String>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::block::agent) struct Acp {
    rpc: Rpc<Asked>,
    start: Start,
    capabilities: Value,
    session: Option<String>,
    /// Requests that set the model and the like, still to be sent.
    choices: Vec<(String, Value)>,
    stage: Stage,
    queued: Option<(Uuid, Prompt)>,
    updates: Updates,
    /// While waiting for quiet: when that ends, and when it ends at the latest.
    quiet_ms: Option<(u64, u64)>,
}

impl Acp {
    pub fn new(start: Start) -> Self {
        let (capabilities, session, choices, stage, queued, updates, quiet_ms) = Default::default();
        Self { rpc: Rpc::new(true), start, capabilities, session, choices, stage, queued, updates, quiet_ms }
    }

    fn wait_for_quiet(&mut self, now_ms: u64) {
        let latest = self.quiet_ms.map_or(now_ms + LONGEST_WAIT_MS, |(_, latest)| latest);
        self.quiet_ms = Some((latest.min(now_ms + QUIET_MS), latest));
    }

    fn send_queued(&mut self, out: &mut Out) {
        let Some((id, prompt)) = self.queued.take_if(|_| self.stage == Stage::Idle) else { return };
        self.updates.end_turn(None, out);
        (self.stage, self.quiet_ms) = (Stage::Prompted, None);
        let sees = self.capabilities["promptCapabilities"]["image"] == true;
        let parts = prompt.parts(|image| {
            sees.then(|| json!({"type": "image", "mimeType": image.media_type, "data": image.data64}))
        });
        let params = json!({"sessionId": self.session, "prompt": parts});
        out.push(self.rpc.request(Asked::Prompt, "session/prompt", params));
        out.extend([
            Signal::TurnBegan { session: self.session.clone().filter(|_| self.can_resume()) },
            Signal::Accepted(id),
        ]);
    }

    fn answered(&mut self, outcome: Result<&Value, &Value>, now_ms: u64, out: &mut Out) {
        let failed = |why: &str| Stage::Answered(TurnStatus::Failed, Some(why.to_owned()));
        self.stage = match outcome.map(|result| word(&result["stopReason"])) {
            Err(error) => failed(&explain(error)),
            Ok("cancelled") => Stage::Answered(TurnStatus::Aborted, None),
            Ok("max_turn_requests") => failed("the agent reached its limit of model requests for one turn"),
            Ok("max_tokens") => failed("the model reached its limit of tokens, so the answer is cut short"),
            Ok("refusal") => failed("the model refused to go on"),
            Ok(_) => Stage::Answered(TurnStatus::Completed, None),
        };
        let reported = outcome.ok().and_then(|result| {
            [&result["usage"], &result["_meta"]["usage"], &result["_meta"]]
                .into_iter()
                .find_map(updates::usage)
        });
        self.updates.report(reported.unwrap_or_default(), out);
        self.wait_for_quiet(now_ms);
    }

    fn permission(&mut self, id: &Value, params: &Value, out: &mut Out) {
        let of_kind =
            |kind: &'static str| list(&params["options"]).iter().filter(move |option| option["kind"] == kind);
        let first = |kind| of_kind(kind).next().map(|option| &option["optionId"]);
        let (lasting, ids): (_, Vec<_>) = of_kind("allow_always")
            .map(|option| (word(&option["name"]).to_owned(), &option["optionId"]))
            .unzip();
        let data = json!({"allow": first("allow_once"), "deny": first("reject_once"), "lasting": ids});
        let what = self.updates.describe(&params["toolCall"], out);
        out.push(Signal::Asks(Ask { id: id.clone(), what, lasting, data, ..Ask::default() }));
    }
}

impl Protocol for Acp {
    fn greet(&mut self, out: &mut Out) {
        let capabilities = json!({"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false});
        let params =
            json!({"protocolVersion": 1, "clientInfo": client_info(), "clientCapabilities": capabilities});
        out.push(self.rpc.request(Asked::Initialize, "initialize", params));
    }

    fn can_resume(&self) -> bool {
        self.capabilities["loadSession"] == true || self.offers("resume")
    }

    fn is_starting(&self) -> bool {
        self.stage == Stage::Opening
    }

    fn prompt(&mut self, id: Uuid, prompt: Prompt, out: &mut Out) {
        self.queued = Some((id, prompt));
        self.send_queued(out);
    }

    fn frame(&mut self, frame: &Value, now_ms: u64, out: &mut Out) {
        match self.rpc.read(frame) {
            Some(Incoming::Reply(Asked::Prompt, outcome)) => self.answered(outcome, now_ms, out),
            Some(Incoming::Reply(asked, outcome)) => self.opening(asked, outcome, now_ms, out),
            Some(Incoming::Request { id, method: "session/request_permission", params }) => {
                self.permission(id, params, out)
            }
            Some(Incoming::Request { id, method, .. }) => out.push(self.rpc.refuse(id, method)),
            Some(Incoming::Notice { method: "session/update", params }) => {
                if self.stage != Stage::Opening {
                    self.updates.read(&params["update"], out);
                }
                if self.quiet_ms.is_some() || (self.stage == Stage::Idle && self.updates.has_text()) {
                    self.wait_for_quiet(now_ms);
                }
            }
            Some(Incoming::Notice { .. }) if self.stage == Stage::Opening => {}
            Some(Incoming::Notice { method, .. }) => out.push(Signal::unknown(method, frame)),
            None => out.push(Signal::unknown("a frame", frame)),
        }
    }

    /// Only an option of the kind that was chosen is ever selected. If there is none, it is cancelled.
    fn answer(&mut self, ask: &Ask, decision: Decision, out: &mut Out) {
        let option = match decision {
            Decision::Allow => &ask.data["allow"],
            Decision::AllowForGood(at) => &ask.data["lasting"][at],
            Decision::Deny => &ask.data["deny"],
            Decision::Answers(_) | Decision::Cancel => &Value::Null,
        };
        let outcome = if option.is_null() {
            json!({"outcome": "cancelled"})
        } else {
            json!({"outcome": "selected", "optionId": option})
        };
        out.push(self.rpc.reply(&ask.id, json!({"outcome": outcome})));
    }

    fn interrupt(&mut self, out: &mut Out) -> bool {
        match self.queued.take() {
            Some((id, _)) => out.push(Signal::ended([id], TurnStatus::Aborted, None)),
            None if self.stage == Stage::Prompted => {
                out.push(self.rpc.notify("session/cancel", json!({"sessionId": self.session})))
            }
            None => {}
        }
        true
    }

    fn deadline_ms(&self) -> Option<u64> {
        self.quiet_ms.map(|(at, _)| at)
    }

    fn wake(&mut self, out: &mut Out) {
        self.quiet_ms = None;
        if self.stage == Stage::Opening {
            return self.configure(out);
        }
        let ended = if let Stage::Answered(status, text) = std::mem::replace(&mut self.stage, Stage::Idle) {
            Some((status, text))
        } else {
            None
        };
        self.updates.end_turn(ended, out);
    }

    fn exited(&mut self, _: Option<Exit>, _: &str, out: &mut Out) {
        if self.stage != Stage::Opening {
            self.wake(out);
        }
    }
}
