//! A real agent through crashes, kills and stops.

use troupe_rig::{assert_has, eventually, is_alive, printed};

use crate::{entry_types, heard_by_model, with_coder};

#[test]
fn a_turn_in_flight_ends_with_its_whole_answer_after_kill_9() {
    let troupe = with_coder();
    let (pid, mut events) = (troupe.pid_of("coder"), troupe.socket("/ws"));
    let ask = troupe.spawn(&["ask", "coder", "slow 4.25"]);
    events.frame(|frame| frame["event"] == "transcript.delta");
    troupe.kill_server();
    troupe.kill_server();
    let whole: String = (0..17).map(|n| format!("tick{n} ")).chain(["done".to_owned()]).collect();
    assert_eq!(printed(ask), whole);
    assert_eq!((troupe.pid_of("coder"), entry_types(&troupe)), (pid, "user text usage result".to_owned()));
    assert_eq!(heard_by_model("slow 4.25").len(), 1);
}

#[test]
fn an_open_request_and_a_held_message_outlive_every_crash_and_a_kill() {
    let troupe = with_coder();
    let (pid, mut events) = (troupe.pid_of("coder"), troupe.socket("/ws"));
    let ask = troupe.spawn(&["ask", "coder", "run echo once >>ran"]);
    let call = troupe.call();
    let held = troupe.ok(&["send", "coder", "say held-through-crashes"]);
    troupe.crash_every_actor();
    events.catch_up(&troupe);
    assert_eq!(events.events("userattention"), std::slice::from_ref(&call));
    troupe.kill_server();
    troupe.ok(&["wait", "coder", "--until", "blocked"]);
    assert_eq!((troupe.call(), troupe.pid_of("coder")), (call, pid));

    troupe.answer("allow");
    printed(ask);
    assert_eq!(std::fs::read_to_string(troupe.work().join("ran")).unwrap(), "once\n");
    assert_eq!(troupe.receipt(&held, "answered")["answer"], "held-through-crashes");
    assert_eq!(heard_by_model("held-through-crashes").len(), 1);
}

#[test]
fn stop_ends_a_running_tool_and_the_agent_resumes_its_conversation() {
    let troupe = with_coder();
    troupe.ok(&["ask", "coder", "say first"]);
    troupe.ok(&["send", "coder", "run echo $$ >tool; sleep 600"]);
    troupe.answer("allow");
    let read = || std::fs::read_to_string(troupe.work().join("tool")).ok()?.trim().parse().ok();
    let pids = [eventually(|| read().ok_or("the tool has not run".to_owned())), troupe.pid_of("coder")];
    troupe.ok(&["server", "stop"]);
    assert!(!pids.into_iter().any(is_alive));

    assert_eq!(troupe.block("coder")["state"], "asleep");
    assert_eq!(troupe.block("coder")["meta"]["session:was_interrupted"], true);
    assert_has(&troupe.ok(&["read", "coder"]), "operator> say first\nfirst");
    assert_has(&troupe.ok(&["ask", "coder", "history"]), "say first | run echo");
    assert!(troupe.block("coder")["meta"]["session:was_interrupted"].is_null());
}

#[test]
fn restart_keeps_the_conversation_in_a_new_process() {
    let troupe = with_coder();
    troupe.ok(&["ask", "coder", "say before"]);
    let pid = troupe.pid_of("coder");
    troupe.ok(&["restart", "coder"]);
    assert_ne!(troupe.pid_of("coder"), pid);
    assert_eq!(troupe.ok(&["ask", "coder", "history"]), "history: say before | history");
}

#[test]
fn a_conversation_that_cannot_be_resumed_starts_afresh_once_and_says_so() {
    let troupe = with_coder();
    troupe.ok(&["agent", "claude", "--name", "stale", "--resume", "00000000-0000-4000-8000-000000000000"]);
    assert_eq!(troupe.ok(&["ask", "stale", "say fresh-start"]), "fresh-start");
    assert_eq!(heard_by_model("fresh-start"), ["say fresh-start"]);
    assert_has(&troupe.ok(&["read", "stale"]), "the earlier conversation was not found");
}

#[test]
fn a_conversation_begun_elsewhere_is_adopted_and_a_start_that_fails_keeps_its_id() {
    let troupe = with_coder();
    troupe.ok(&["ask", "coder", "say from before"]);
    let id = troupe.block("coder")["meta"]["agent:sessionid"].as_str().unwrap().to_owned();
    troupe.ok(&["close", "coder"]);
    let flaky = format!("cmd={}", troupe.script("flaky", "#!/bin/sh\ntest -e mended && exec claude \"$@\""));
    troupe.ok(&["agent", "claude", "--name", "coder", "--resume", &id, "--meta", &flaky]);
    troupe.fails(1, &["ask", "coder", "history"]);
    troupe.touch("mended");
    assert_has(&troupe.ok(&["ask", "coder", "history"]), "say from before");
}
