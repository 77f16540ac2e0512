//! Delivery to an agent's own interface, with faults that the real ones cannot be made to show. See
//! `stand_in_tui.js`; the real ones are in `tests/agents`.

use serde_json::json;
use troupe_rig::{Troupe, assert_has, eventually, printed};

use crate::stand_in::{received, tui_provider};

fn with_tui(faults: &[&str]) -> Troupe {
    let troupe = Troupe::with_config(&tui_provider());
    troupe.ok(&[&["agent", "fake", "--tui", "--name", "bot", "--"], faults].concat());
    troupe
}

fn has_received(troupe: &Troupe, text: &str) {
    eventually(|| {
        received(troupe).iter().any(|one| one == text).then_some(()).ok_or(format!("{:?}", received(troupe)))
    });
}

#[test]
fn an_enter_that_is_taken_for_a_line_break_is_pressed_again_and_one_turn_begins() {
    let troupe = with_tui(&[]);
    assert_eq!(troupe.ok(&["ask", "bot", "first"]), "first");
    assert_eq!(troupe.ok(&["ask", "bot", "second"]), "second");
    assert_eq!(received(&troupe), ["first", "second"]);
}

#[test]
fn a_message_that_is_never_submitted_fails_and_the_person_is_told() {
    let troupe = with_tui(&["deaf"]);
    let id = troupe.ok(&["send", "bot", "hello"]);
    assert_eq!(troupe.receipt(&id, "delivered")["state"], "delivered");
    assert_has(troupe.call()["text"].as_str().unwrap(), "Enter did not submit it");
    assert_eq!(troupe.receipt(&id, "accepted")["state"], "failed");
}

#[test]
fn a_wait_ends_with_the_turn_of_its_own_message_whoever_looks_at_the_pane() {
    let troupe = with_tui(&[]);
    let first = troupe.ok(&["send", "bot", "stall go"]);
    troupe.receipt(&first, "accepted");
    let asking = troupe.spawn(&["ask", "bot", "mine", "--request-id", "mine"]);
    eventually(|| {
        (troupe.json(&["messages"]).as_array().unwrap().len() == 2).then_some(()).ok_or("not sent".to_owned())
    });
    drop(troupe.socket("/api/v1/blocks/bot/attach"));
    troupe.crash_every_actor();
    troupe.held_because("mine", "busy");
    assert_eq!(troupe.block("bot")["status"]["turn_active"], true);
    troupe.touch("go");
    assert_eq!(printed(asking), "mine");
    assert_eq!(troupe.receipt(&first, "answered")["answer"], "stall go");
}

#[test]
fn a_dialog_that_opens_between_the_text_and_the_enter_is_not_answered() {
    for faults in [&["dialog-after-paste"][..], &["dialog-after-paste", "swallows"]] {
        let troupe = with_tui(faults);
        let id = troupe.ok(&["send", "bot", "hello"]);
        assert_eq!(troupe.call()["kind"], "permission");
        troupe.held_because(&id, "a dialog is open");
        assert!(received(&troupe).is_empty());
        troupe.answer("deny");
        assert_eq!(troupe.receipt(&id, "answered")["answer"], "hello");
        assert_eq!(received(&troupe), [r#"dialog got "n""#, "hello"]);
    }
}

#[test]
fn keys_that_are_typed_while_a_message_is_submitted_come_after_it() {
    let troupe = with_tui(&["deaf"]);
    let id = troupe.ok(&["send", "bot", "the message"]);
    has_received(&troupe, "ignored an Enter");
    troupe.ok(&["type", "bot", "my own words"]);
    troupe.touch("hear");
    assert_eq!(troupe.receipt(&id, "answered")["answer"], "the message");
    troupe.shows("bot", "> my own words");
}

#[test]
fn text_cannot_end_its_own_paste() {
    let troupe = with_tui(&[]);
    troupe.ok(&["ask", "bot", "one\x1b[201~\rtwo"]);
    assert_eq!(received(&troupe), ["onetwo"]);
}

#[test]
fn a_menu_that_no_rule_knows_is_not_idle_and_gets_nothing_typed_and_the_person_is_told() {
    let troupe = with_tui(&["menu"]);
    let id = troupe.ok(&["send", "bot", "hello"]);
    assert_has(troupe.call()["text"].as_str().unwrap(), "something other than its prompt");
    assert_has(&troupe.ok(&["explain", "bot"]), "no rule matches, and no prompt shows");
    assert!(received(&troupe).is_empty());
    troupe.ok(&["type", "bot", "1"]);
    assert_eq!(troupe.receipt(&id, "answered")["answer"], "hello");
    assert_eq!(troupe.json(&["attention"]), json!([]));
}

#[test]
fn hooks_tell_the_state_and_neither_a_subagents_end_nor_a_reminder_changes_it() {
    let troupe = with_tui(&["hooks"]);
    let mut events = troupe.socket("/ws");
    let id = troupe.ok(&["send", "bot", "subagent go"]);
    has_received(&troupe, "subagent ended");
    assert_has(&troupe.ok(&["explain", "bot"]), "yes      hooks             working");
    assert_eq!(troupe.receipt(&id, "accepted")["state"], "accepted");
    troupe.touch("go");
    assert_eq!(troupe.receipt(&id, "answered")["answer"], "by hook");
    troupe.ok(&["wait", "bot", "--until", "idle"]);
    events.catch_up(&troupe);
    assert!(events.events("userattention").is_empty());
}

#[test]
fn a_usage_limit_with_no_stop_hook_ends_the_working_state_and_says_why() {
    let troupe = with_tui(&["hooks"]);
    assert_has(&troupe.fails(1, &["ask", "bot", "limit"]), "usage limit reached");
    let status = eventually(|| {
        Some(troupe.block("bot")["status"].clone())
            .filter(|status| status["state"] == "limited")
            .ok_or("working".to_owned())
    });
    assert_eq!(status["reason"], "usage limit reached");
    assert_eq!(troupe.ok(&["ask", "bot", "again"]), "by hook");
}

#[test]
fn a_message_starts_an_agent_that_has_exited_and_fails_if_it_exits_again_at_once() {
    let troupe = with_tui(&[]);
    let id = troupe.ok(&["send", "bot", "stall never"]);
    troupe.receipt(&id, "accepted");
    troupe.post("/api/v1/blocks/bot/input", json!({"signame": "KILL"})).expect(200);
    assert_has(troupe.receipt(&id, "answered")["reason"].as_str().unwrap(), "exited during this turn");
    assert_eq!(troupe.ok(&["ask", "bot", "back"]), "back");

    troupe.ok(&["agent", "fake", "--tui", "--name", "broken", "--meta", "cmd=/bin/false"]);
    assert_has(&troupe.fails(1, &["ask", "broken", "hello"]), "exited before it was ready");
}

#[test]
fn messages_through_server_kills_reach_it_once_each() {
    let troupe = with_tui(&[]);
    let texts: Vec<_> = (0..6).map(|n| format!("m{n}")).collect();
    let ids: Vec<_> = texts.iter().map(|text| troupe.ok(&["send", "bot", text])).collect();
    for (id, state) in ids.iter().zip(["delivered", "accepted", "answered"].iter().cycle()) {
        troupe.receipt(id, state);
        troupe.kill_server();
    }
    ids.iter().for_each(|id| assert_eq!(troupe.receipt(id, "answered")["state"], "answered"));
    let last_lines: Vec<_> =
        received(&troupe).iter().map(|text| text.lines().last().unwrap().to_owned()).collect();
    assert_eq!(last_lines, texts);
}
