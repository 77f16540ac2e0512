//! `troupe ask-human`, `attention` and `answer`.

use serde_json::json;
use troupe_rig::{Troupe, assert_has, printed};

#[test]
fn the_first_answer_wins_and_a_late_one_is_told_so() {
    let troupe = Troupe::default();
    let mut events = troupe.socket("/ws");
    let asker = troupe.spawn(&["ask-human", "Which colour?", "--option", "Red"]);
    let key = troupe.call()["key"].as_str().unwrap().to_owned();
    troupe.ok(&["answer", &key[..8], "red"]);
    assert_eq!(printed(asker), "Red");
    assert_has(&troupe.fails(1, &["answer", &key[..8], "blue"]), "already answered with \"Red\"");
    events.catch_up(&troupe);
    let announced: Vec<_> =
        events.events("userattention").iter().map(|call| call["active"].clone()).collect();
    assert_eq!(announced, [true, false]);
    assert_eq!(troupe.get("/api/v1/attention"), json!([]));
}

#[test]
fn a_question_and_its_asker_outlive_a_killed_server() {
    let troupe = Troupe::default();
    let asker = troupe.spawn(&["ask", "attention", "Still there?"]);
    let call = troupe.call();
    troupe.kill_server();
    assert_eq!(troupe.call(), call);
    troupe.answer("yes");
    assert_eq!(printed(asker), "yes");
}

#[test]
fn a_listing_shows_all_of_a_long_question_and_none_of_its_control_characters() {
    let troupe = Troupe::default();
    let text = format!("\x1b[2J{}\rthe end", "x".repeat(300));
    let call = troupe.post("/api/v1/attention", json!({"text": text})).expect(201);
    assert_eq!((call["text"].as_str().unwrap().chars().count(), &call["detail"]), (200, &json!(text)));
    let listing = troupe.ok(&["attention"]);
    assert_has(&listing, "\\rthe end");
    assert!(!listing.contains(['\x1b', '\r']));
}

#[test]
fn closing_a_block_cancels_its_questions() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "troupe", "ask-human", "anyone?"]);
    let call = troupe.call();
    assert_eq!(call["block_id"], id);
    troupe.ok(&["close", &id]);
    assert_has(&troupe.fails(1, &["answer", call["key"].as_str().unwrap(), "me"]), "cancelled");
}

#[test]
fn an_asker_is_blocked_until_it_dies_which_cancels_its_question() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    troupe.enter("sh", "troupe ask-human 'which?'");
    troupe.ok(&["wait", "sh", "--until", "blocked"]);
    troupe.kill_server();
    assert_eq!(
        (troupe.call()["text"].as_str(), troupe.block("sh")["state"].as_str()),
        (Some("which?"), Some("blocked"))
    );
    troupe.ok(&["interrupt", "sh"]);
    troupe.ok(&["wait", "sh", "--until", "idle"]);
    assert_eq!(troupe.get("/api/v1/attention"), json!([]));
}
