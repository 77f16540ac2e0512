//! An agent that misbehaves, and a stream that is cut at every sort of place.

use serde_json::Value;
use troupe_rig::{Troupe, assert_has, eventually, printed};

use crate::stand_in::with_bot;

fn transcript(troupe: &Troupe) -> Vec<Value> {
    let (mut entries, mut before) = (Vec::new(), String::new());
    loop {
        let page = troupe.get(&format!("/api/v1/blocks/bot/transcript?limit=1000{before}"));
        entries.splice(..0, page["entries"].as_array().unwrap().iter().cloned());
        let Some(above) = page["before"].as_u64() else { return entries };
        before = format!("&before={above}");
    }
}

#[test]
fn a_stream_loses_and_repeats_no_line_through_kills_and_crashes() {
    let troupe = with_bot();
    let ask = troupe.spawn(&["ask", "bot", "count enough"]);
    let newest = || troupe.get("/api/v1/blocks/bot/transcript?limit=1")["entries"][0]["position"].as_u64();
    for round in 0..12 {
        let before = newest();
        eventually(|| if newest() > before { Ok(()) } else { Err("the stream has stopped".to_owned()) });
        match round % 3 {
            0 => drop(troupe.post("/admin/actors/agent:bot/crash", Value::Null).expect(200)),
            _ => troupe.kill_server(),
        }
    }
    troupe.touch("enough");
    let count: usize = printed(ask).parse().unwrap();
    let texts = transcript(&troupe).into_iter().filter(|entry| entry["type"] == "text");
    let numbers: Vec<usize> = texts.map(|entry| entry["text"].as_str().unwrap().parse().unwrap()).collect();
    assert!(numbers.iter().copied().eq(0..=count), "{numbers:?}");
}

#[test]
fn a_huge_line_is_cut_and_one_past_the_limit_fails_only_its_turn() {
    let troupe = with_bot();
    assert_eq!(troupe.ok(&["ask", "bot", "huge 20"]), "done");
    assert_has(&troupe.ok(&["read", "bot"]), "more bytes are not kept");
    assert_has(&troupe.fails(1, &["ask", "bot", "huge 40"]), "a line of over 32 MiB");
    assert_eq!(troupe.ok(&["ask", "bot", "next"]), "next");
}

#[test]
fn unknown_frames_are_kept_and_a_flood_on_stderr_holds_nothing_up() {
    let troupe = with_bot();
    assert_eq!(troupe.ok(&["ask", "bot", "noise"]), "done");
    let entries = transcript(&troupe);
    assert!(entries.iter().any(|entry| entry["text"] == "not json"));
    assert!(entries.iter().any(|entry| entry["raw"]["type"] == "novelty"));
}

#[test]
fn an_agent_that_dies_fails_its_turn_in_its_own_words_and_the_next_message_works() {
    let troupe = with_bot();
    assert_has(&troupe.fails(1, &["ask", "bot", "die"]), "exited with status 3: out of memory");
    assert_eq!(troupe.block("bot")["state"], "exited");
    assert_eq!(transcript(&troupe).last().unwrap()["is_error"], true);
    assert_eq!(troupe.ok(&["ask", "bot", "again"]), "again");
}

#[test]
fn an_agent_whose_program_has_gone_says_so_to_the_sender() {
    let troupe = Troupe::default();
    let program = troupe.script("agent", "#!/bin/sh\nexit 1");
    troupe.ok(&["agent", "claude", "--meta", &format!("cmd={program}")]);
    troupe.ok(&["wait", "claude-1", "--until", "exit"]);
    std::fs::remove_file(&program).unwrap();
    assert_has(&troupe.fails(1, &["ask", "claude-1", "hello"]), "could not start");
}

#[test]
fn an_unreadable_checkpoint_is_noted_and_costs_no_later_message() {
    let troupe = with_bot();
    assert_eq!(troupe.ok(&["ask", "bot", "before"]), "before");
    let server = troupe.server_pid();
    troupe_rig::signal(server, rustix::process::Signal::STOP);
    let dir = std::fs::read_dir(troupe.home().join("blocks")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(dir.join("checkpoint.jsonl"), "{\"conversation\": 3}\n").unwrap();
    troupe.kill_server();
    assert_has(&troupe.ok(&["ask", "bot", "after"]), "after");
    assert_has(&troupe.shows("bot", "checkpoint was unreadable"), "operator> before");
}

#[test]
fn an_agent_that_rejects_every_resume_is_started_afresh_only_once() {
    let troupe = Troupe::default();
    let rejects = r#"#!/bin/sh
read line; echo >>starts; echo '{"type": "result", "is_error": true, "errors": ["No conversation found"]}'; exit 1"#;
    troupe.ok(&[
        "agent",
        "claude",
        "--resume",
        "old",
        "--meta",
        &format!("cmd={}", troupe.script("agent", rejects)),
    ]);
    troupe.fails(1, &["ask", "claude-1", "hello"]);
    assert_eq!(std::fs::read_to_string(troupe.work().join("starts")).unwrap(), "\n\n");
}
