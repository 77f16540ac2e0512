//! `codex exec --json`: a process for each turn. It cannot ask, so its sandbox stands in for the policy.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use troupe_protocol::keeper::Exit;
use troupe_protocol::{Policy, TurnStatus};
use uuid::Uuid;

use super::json::{text, word};
use super::{Out, Prompt, Protocol, Signal, Start, codex_items, mcp};
use crate::block::shell::Invocation;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::block::agent) struct CodexExec {
    start: Start,
    message: Option<Uuid>,
    /// The tool calls that have been shown.
    started: Vec<String>,
}

/// The arguments before the block's own, and those after them.
pub(super) fn invocation(start: &Start, mut args: Vec<String>, more: &[String]) -> (Invocation, Vec<String>) {
    let (setup, mut invocation) = (&start.setup, Invocation::default());
    let allows = start.policy == Policy::Allow;
    args.extend(["--json", "--skip-git-repo-check"].map(str::to_owned));
    let chooses_sandbox = |arg: &String| {
        arg == "-s" || arg.starts_with("--sandbox") || arg.starts_with("--dangerously-bypass-approvals")
    };
    if !more.iter().any(chooses_sandbox) {
        // Its own sandbox needs more rights than a container has.
        let freest = if start.is_contained { "danger-full-access" } else { "workspace-write" };
        args.push(format!("--sandbox={}", if allows { freest } else { "read-only" }));
    }
    args.extend(setup.model.iter().map(|model| format!("--model={model}")));
    args.extend(
        setup
            .effort
            .iter()
            .flat_map(|effort| ["-c".to_owned(), format!("model_reasoning_effort={}", json!(effort))]),
    );
    args.extend(mcp::for_codex_flags(&setup.mcp, allows, &mut invocation.env));
    let resume = start.session.iter().flat_map(|id| ["resume".to_owned(), id.clone()]);
    (Invocation { args, ..invocation }, resume.chain(["-".to_owned()]).collect())
}

impl CodexExec {
    pub fn new(start: &Start) -> Self {
        Self { start: start.clone(), ..Self::default() }
    }
}

impl Protocol for CodexExec {
    fn prompt(&mut self, id: Uuid, Prompt { text, .. }: Prompt, out: &mut Out) {
        self.message = Some(id);
        if self.start.session.is_none() {
            mcp::usable(&self.start.setup.mcp, mcp::codex_has, out);
        }
        out.extend([Signal::Write(text), Signal::CloseStdin]);
    }

    fn frame(&mut self, frame: &Value, _: u64, out: &mut Out) {
        let item = &frame["item"];
        match word(&frame["type"]) {
            "thread.started" => {
                let session = text(&frame["thread_id"]);
                // Given a name that it does not know, Codex silently begins a new thread.
                if self.start.session.as_ref().is_some_and(|wanted| *wanted != session) {
                    out.push(Signal::ResumeRejected { exits: false });
                }
                out.push(Signal::TurnBegan { session: Some(session) });
            }
            "turn.started" => out.extend(self.message.map(Signal::Accepted)),
            "item.updated" => {}
            stage @ ("item.started" | "item.completed") => {
                if let Some(call) =
                    codex_items::tool_call(item).filter(|_| !self.started.iter().any(|id| item["id"] == **id))
                {
                    self.started.push(text(&item["id"]));
                    out.push(Signal::Entry(call));
                }
                if stage == "item.completed" {
                    codex_items::completed(item, out);
                }
            }
            "error" if word(&frame["message"]).starts_with("Reconnecting") => {
                out.push(Signal::Retries(text(&frame["message"])))
            }
            // It comes again as the turn's end.
            "error" => {}
            "turn.completed" => {
                out.extend([
                    Signal::Total(codex_items::usage(&frame["usage"])),
                    Signal::ended(self.message, TurnStatus::Completed, None),
                ]);
            }
            "turn.failed" => out.push(Signal::ended(
                self.message,
                TurnStatus::Failed,
                Some(text(&frame["error"]["message"])),
            )),
            other => out.push(Signal::unknown(other, frame)),
        }
    }

    fn exited(&mut self, _: Option<Exit>, stderr: &str, out: &mut Out) {
        out.extend(stderr.contains("no rollout found").then_some(Signal::ResumeRejected { exits: true }));
    }
}
