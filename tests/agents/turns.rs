//! Messages and their turns.

use serde_json::json;
use troupe_rig::{assert_has, complaint, eventually, printed};

use crate::{entry_types, heard_by_model, with_coder};

#[test]
fn ask_prints_the_answer_and_the_conversation_goes_on() {
    let troupe = with_coder();
    assert_eq!(troupe.ok(&["ask", "coder", "say hello"]), "hello");
    assert_eq!(troupe.block("coder")["state"], "idle");
    assert_eq!(troupe.ok(&["read", "coder"]), "operator> say hello\nhello");
    assert_eq!(entry_types(&troupe), "user text usage result");
    assert_eq!(troupe.ok(&["ask", "coder", "history"]), "history: say hello | history");
}

#[test]
fn a_persons_words_reach_the_model_as_they_are_and_a_terminals_marked_with_its_name() {
    let troupe = with_coder();
    troupe.ok(&["ask", "coder", "say from-the-person"]);
    assert_eq!(heard_by_model("from-the-person"), ["say from-the-person"]);

    troupe.shell("lead");
    troupe.enter("lead", "troupe ask coder 'say from-the-terminal' --request-id t1");
    troupe.shows("lead", "\nfrom-the-terminal\n");
    let marked = "[troupe message from=lead trust=host-verified tier=coord id=t1 wants=answer]\nsay from-the-terminal\n[/troupe message]";
    assert_eq!(heard_by_model("from-the-terminal"), [marked]);
}

#[test]
fn one_agent_asks_another_from_its_own_shell_tool() {
    let troupe = with_coder();
    troupe.ok(&["agent", "claude", "--name", "reviewer"]);
    let ask = troupe.spawn(&["ask", "coder", "run troupe ask reviewer 'say looks-good'"]);
    troupe.answer("allow");
    assert_eq!(printed(ask), "tool said: looks-good");
    assert!(heard_by_model("\nsay looks-good")[0].starts_with("[troupe message from=coder "));
}

#[test]
fn a_message_passes_through_each_receipt_and_its_text_streams() {
    let troupe = with_coder();
    let mut events = troupe.socket("/ws");
    let sent = troupe
        .post("/api/v1/actors/agent:coder/messages", json!({"message": "say one two three"}))
        .expect(202);
    let id = sent["request_id"].as_str().unwrap();
    assert_eq!(troupe.receipt(id, "answered")["answer"], "one two three");
    events.catch_up(&troupe);
    let states: Vec<_> = events.events("message").iter().map(|receipt| receipt["state"].clone()).collect();
    assert_eq!(states, ["held", "delivered", "accepted", "answered"]);
    assert_eq!(
        events.events("agent-message-accepted"),
        [json!({"block_id": sent["block_id"], "message_id": id})]
    );
    let deltas: String =
        events.events("transcript.delta").iter().map(|delta| delta["text"].as_str().unwrap()).collect();
    assert_eq!(deltas, "one two three");
}

#[test]
fn asks_sent_together_each_get_their_own_answer() {
    let troupe = with_coder();
    troupe.ok(&["send", "coder", "slow 1"]);
    assert_eq!(troupe.block("coder")["state"], "working");
    let asks = ["a", "b", "c"].map(|word| troupe.spawn(&["ask", "coder", &format!("say {word}")]));
    assert_eq!(asks.map(printed), ["a", "b", "c"]);
}

#[test]
fn a_message_that_joins_a_running_turn_shares_its_answer() {
    let troupe = with_coder();
    let first = troupe.ok(&["send", "coder", "run touch started; until [ -e go ]; do sleep 0.05; done"]);
    troupe.answer("allow");
    eventually(|| {
        if troupe.work().join("started").exists() { Ok(()) } else { Err("the tool has not run".to_owned()) }
    });
    let second = troupe.ok(&["send", "coder", "say steered"]);
    troupe.receipt(&second, "delivered");
    troupe.touch("go");
    assert_eq!(troupe.receipt(&second, "answered")["answer"], "steered");
    assert_eq!(troupe.receipt(&first, "answered")["state"], "answered");
}

#[test]
fn a_timeout_leaves_the_turn_running_and_interrupt_ends_it() {
    let troupe = with_coder();
    assert_has(
        &troupe.fails(124, &["ask", "coder", "slow 300", "--timeout", "0.2", "--request-id", "s"]),
        "--request-id s",
    );
    let again = troupe.spawn(&["ask", "coder", "slow 300", "--request-id", "s"]);
    troupe.socket("/ws").frame(|frame| frame["event"] == "transcript.delta");
    troupe.ok(&["interrupt", "coder"]);
    assert_has(&complaint(1, again), "interrupted");
    assert_eq!(troupe.ok(&["ask", "coder", "say next"]), "next");
}

#[test]
fn a_provider_error_shows_as_limited_and_then_fails_the_ask() {
    let troupe = with_coder();
    troupe.ok(&["agent", "claude", "--name", "unlucky", "--env", "CLAUDE_CODE_MAX_RETRIES=1"]);
    let mut events = troupe.socket("/ws");
    assert_has(&troupe.fails(1, &["ask", "unlucky", "fail 429"]), "429");
    assert_has(
        events.frame(|frame| frame["data"]["state"] == "limited")["data"]["reason"].as_str().unwrap(),
        "429",
    );
    assert_eq!(troupe.block("unlucky")["state"], "idle");
}

#[test]
fn a_pasted_image_reaches_the_model_over_each_protocol() {
    const DOT: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
    for provider in ["claude", "codex", "gemini"] {
        let troupe = crate::with_agent(&[provider]);
        let path = troupe
            .post("/api/v1/commands/block.image.add", serde_json::json!({"blockid": "coder", "data64": DOT}))
            .expect(200);
        let word = format!("say a picture for {provider}");
        troupe.ok(&["ask", "coder", &format!("[image: {}]\n{word}", path.as_str().unwrap())]);
        let log = std::fs::read_to_string(crate::rig_variable("MOCK_LOG")).unwrap();
        assert!(
            log.lines().any(|line| line.contains(&word) && line.ends_with("\"images\": 1}")),
            "{provider}"
        );
    }
}
