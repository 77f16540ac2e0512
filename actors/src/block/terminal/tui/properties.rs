//! The part of [`crate::properties`] for what agents in their own interfaces report and record.
#![allow(clippy::unwrap_used)]

use serde_json::{Value, json};

use super::profile::{Phase, Wiring};
use super::signals::Signals;
use super::transcript::answer_in;
use crate::properties::Choices;

/// Any status reports leave a small state, which a new server reads back, and the last word counts.
pub fn status_reports(data: &[u8]) {
    let (mut choices, mut signals) = (Choices(data), Signals::default());
    while !choices.0.is_empty() {
        let state = ["idle", "working", "blocked", "error", "clear", ""][choices.below(6)];
        let field =
            ["id=", "id=a/", "kind=auth:", "kind=permission:id=", "msg=", "msg=G1s", ""][choices.below(7)];
        signals.report(&format!("state={state}:{field}{}", String::from_utf8_lossy(choices.bytes())));
        let saved = serde_json::to_string(&signals).unwrap();
        assert!(saved.len() < 1 << 20 && serde_json::from_str::<Signals>(&saved).unwrap() == signals);
    }
    assert!(signals.report("state=done") == Some(Phase::Done) && signals.has_status());
    signals.report("state=clear");
    assert!(!signals.has_status());
}

/// Whatever an agent's record holds before a prompt, the answer to that is found.
pub fn agent_records(data: &[u8]) {
    let mut choices = Choices(data);
    let wiring = [Wiring::Claude, Wiring::Codex, Wiring::Gemini][choices.below(3)];
    let turn = |prompt: &str, answer: &str| match wiring {
        Wiring::Claude => [
            json!({"type": "user", "message": {"content": prompt}}),
            json!({"type": "assistant", "message": {"content": [{"text": answer}], "stop_reason": "end_turn"}}),
        ],
        Wiring::Codex => [
            json!({"payload": {"type": "message", "role": "user", "content": [{"text": prompt}]}}),
            json!({"payload": {"type": "task_complete", "last_agent_message": answer}}),
        ],
        Wiring::Gemini => {
            [json!({"type": "user", "content": prompt}), json!({"type": "gemini", "content": answer})]
        }
    };
    let mut record = Vec::new();
    while !choices.0.is_empty() {
        let mut entries = turn("question", "older");
        choices.spoil(&mut entries[record.len() % 2]);
        entries.iter().for_each(|entry| record.extend(format!("{entry}\n").bytes()));
        record.extend([choices.bytes(), b"\n"].concat());
        drop(answer_in(wiring, &record, "question"));
    }
    record.extend(turn("question", "newest").each_ref().map(Value::to_string).join("\n").bytes());
    assert_eq!(answer_in(wiring, &record, "question").as_deref(), Some("newest"));
}
