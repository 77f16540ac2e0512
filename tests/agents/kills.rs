//! A killed server leaves no trace in a transcript, whatever the protocol.

use serde_json::{Value, json};

use crate::{begin, entries, with_agent};

/// What does not depend on ids, times or the scratch directory.
fn transcript(args: &[&str], can_ask: bool, kills: bool) -> Vec<Value> {
    let troupe = with_agent(args);
    let kill = || kills.then(|| troupe.kill_server());
    let mut events = troupe.socket("/ws");
    let id = begin(&troupe, "slow 3");
    if can_ask {
        events.frame(|frame| frame["event"] == "transcript.delta");
    }
    kill();
    assert_eq!(troupe.receipt(&id, "answered")["state"], "answered");
    if can_ask {
        let id = begin(&troupe, "run sh -c \"echo once >> file\"");
        let call = troupe.call();
        kill();
        assert_eq!(troupe.call(), call);
        troupe.answer("allow");
        assert_eq!(troupe.receipt(&id, "answered")["state"], "answered");
        assert_eq!(std::fs::read_to_string(troupe.work().join("file")).unwrap(), "once\n");
    }
    let work = troupe.work().display().to_string();
    let steady = |entry: &Value| {
        // The model quotes a tool's result, in which Codex puts the time that it took.
        let text = entry["text"]
            .as_str()
            .filter(|text| !text.contains("Wall time"))
            .map(|text| text.replace(&work, "."));
        json!([entry["type"], text, entry["name"], entry["status"], entry["answer"], entry["output_tokens"]])
    };
    entries(&troupe).iter().map(steady).collect()
}

fn is_undisturbed(args: &[&str], can_ask: bool) {
    assert_eq!(transcript(args, can_ask, true), transcript(args, can_ask, false));
}

#[test]
fn persistent() {
    is_undisturbed(&["claude"], true);
}

#[test]
fn subprocess() {
    is_undisturbed(&["claude", "--controller", "subprocess"], true);
    is_undisturbed(&["codex", "--controller", "subprocess"], false);
}

#[test]
fn app_server() {
    is_undisturbed(&["codex"], true);
}

#[test]
fn acp() {
    is_undisturbed(&["claude-agent-acp"], true);
}
