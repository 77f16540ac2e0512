//! Permission requests and questions, as calls to action.

use serde_json::json;
use troupe_rig::{assert_has, complaint, printed};

use crate::{begin, set_meta, with_agent, with_coder};

#[test]
fn allow_runs_the_tool_deny_does_not_and_each_call_is_announced_once_each_way() {
    let troupe = with_coder();
    for (answer, runs) in [("allow", true), ("deny", false)] {
        let mut events = troupe.socket("/ws");
        let ask = troupe.spawn(&["ask", "coder", &format!("run touch {answer}.txt")]);
        troupe.ok(&["wait", "coder", "--until", "blocked"]);
        assert_has(&troupe.ok(&["attention"]), &format!("Bash: touch {answer}.txt"));
        let (file, call) = (troupe.work().join(format!("{answer}.txt")), troupe.call());
        assert_eq!(
            (&call["kind"], &call["block_id"]),
            (&json!("permission"), &troupe.block("coder")["blockid"])
        );
        assert_has(&troupe.fails(1, &["answer", call["key"].as_str().unwrap(), "maybe"]), "allow or deny");
        assert!(!file.exists());

        troupe.answer(answer);
        assert_eq!(printed(ask).contains("denied"), !runs);
        assert_eq!(file.exists(), runs);
        events.catch_up(&troupe);
        let announced: Vec<_> =
            events.events("userattention").iter().map(|e| (e["key"].clone(), e["active"].clone())).collect();
        assert_eq!(announced, [(call["key"].clone(), json!(true)), (call["key"].clone(), json!(false))]);
    }
}

#[test]
fn a_message_waits_while_a_request_is_open() {
    let troupe = with_coder();
    troupe.ok(&["send", "coder", "run touch file"]);
    let call = troupe.call();
    let id = troupe.ok(&["send", "coder", "say later"]);
    assert_has(troupe.receipt(&id, "held")["reason"].as_str().unwrap(), "waiting for the person");
    assert_eq!(troupe.call(), call);
    troupe.answer("deny");
    assert_eq!(troupe.receipt(&id, "answered")["answer"], "later");
}

#[test]
fn an_interrupt_cancels_the_request_and_a_late_allow_runs_nothing() {
    let troupe = with_coder();
    let ask = troupe.spawn(&["ask", "coder", "run touch never"]);
    let call = troupe.call();
    troupe.ok(&["interrupt", "coder"]);
    assert_has(&complaint(1, ask), "interrupted");
    assert_has(&troupe.fails(1, &["answer", call["key"].as_str().unwrap(), "allow"]), "cancelled");
    assert_eq!(troupe.ok(&["ask", "coder", "say next"]), "next");
    assert!(!troupe.work().join("never").exists());
}

#[test]
fn a_file_to_be_written_is_shown_with_its_content() {
    let troupe = with_coder();
    let path = troupe.work().join("notes.txt");
    let ask = troupe.spawn(&[
        "ask",
        "coder",
        &format!("call Write {}", json!({"file_path": path, "content": "one\ntwo\n"})),
    ]);
    assert_eq!(
        troupe.call()["text"],
        format!("Write: {} (the whole file, in place of any that is there)\n+ one\n+ two", path.display())
    );
    troupe.answer("allow");
    printed(ask);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "one\ntwo\n");

    begin(&troupe, &format!("call Write {}", json!({"file_path": path, "content": "one\nthree\n"})));
    assert_eq!(troupe.call()["text"], format!("Write: {}\n  one\n- two\n+ three", path.display()));
}

#[test]
fn always_is_offered_and_spares_the_next_request() {
    for provider in ["claude", "codex", "qwen"] {
        let troupe = with_agent(&[provider]);
        let id = begin(&troupe, "run python3 -c 'print(6*7)'");
        troupe.answer("always");
        assert_has(troupe.receipt(&id, "answered")["answer"].as_str().unwrap(), "42");
        assert_has(&troupe.ok(&["ask", "coder", "run python3 -c 'print(6*7)'"]), "42");
    }
}

#[test]
fn a_question_from_codex_is_put_to_the_person() {
    let troupe = with_agent(&["codex", "--", "--enable", "default_mode_request_user_input"]);
    let options = json!([{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]);
    let question = json!({"id": "walls", "header": "Colour", "question": "Walls?", "options": options});
    let id = begin(&troupe, &format!("call request_user_input {}", json!({"questions": [question]})));
    assert_eq!(troupe.call()["text"], "Walls?");
    troupe.answer("blue");
    assert_has(troupe.receipt(&id, "answered")["answer"].as_str().unwrap(), r#"{"answers":["Blue"]}"#);
}

#[test]
fn the_agents_questions_are_put_one_at_a_time_and_the_answers_reach_the_model() {
    let troupe = with_coder();
    let options = json!([{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cold"}]);
    let question =
        |text: &str| json!({"question": text, "header": "Colour", "multiSelect": false, "options": options});
    let questions = json!({"questions": [question("Walls?"), question("Door?")]});
    let ask = troupe.spawn(&["ask", "coder", &format!("call AskUserQuestion {questions}")]);
    for (text, answer) in [("Walls?", "blue"), ("Door?", "a deep green")] {
        assert_eq!(troupe.call()["text"], text);
        troupe.answer(answer);
    }
    let said = printed(ask);
    assert_has(&said, "\"Walls?\"=\"Blue\"");
    assert_has(&said, "a deep green");
}

#[test]
fn an_edit_by_codex_or_an_acp_agent_is_shown_as_a_diff_before_it_is_made() {
    for provider in ["codex", "qwen"] {
        let troupe = with_agent(&[provider]);
        let path = troupe.work().join("notes.txt");
        let patch =
            "apply_patch <<'END'\n*** Begin Patch\n*** Add File: notes.txt\n+fresh line\n*** End Patch\nEND";
        let prompt = match provider {
            "codex" => format!("call exec_command {}", json!({"cmd": patch})),
            _ => format!("call write_file {}", json!({"file_path": path, "content": "fresh line\n"})),
        };
        let id = begin(&troupe, &prompt);
        troupe.call();
        let shown = troupe.ok(&["attention"]);
        assert!(
            shown.contains("notes.txt")
                && shown.contains("fresh line")
                && !shown.contains("Begin Patch")
                && !path.exists(),
            "{shown}"
        );
        troupe.answer("allow");
        troupe.receipt(&id, "answered");
        assert_eq!(std::fs::read_to_string(path).unwrap(), "fresh line\n");
    }
}

#[test]
fn a_change_of_model_waits_for_the_turn_that_waits_for_the_person() {
    let troupe = with_coder();
    let id = begin(&troupe, "run touch file");
    let (call, pid) = (troupe.call(), troupe.pid_of("coder"));
    set_meta(&troupe, json!({"agent:model": "haiku"}));
    let next = troupe.ok(&["send", "coder", "history"]);
    assert_eq!((troupe.call(), troupe.pid_of("coder")), (call, pid));
    troupe.answer("allow");
    assert_eq!(troupe.receipt(&id, "answered")["state"], "answered");
    assert_has(troupe.receipt(&next, "answered")["answer"].as_str().unwrap(), "run touch file");
    assert_has(
        &std::fs::read_to_string(format!("/proc/{}/cmdline", troupe.pid_of("coder"))).unwrap(),
        "--model=haiku",
    );
}
