//! Any command as an agent, and the ways in which an agent's process can go wrong.

use troupe_rig::{Troupe, assert_has, complaint, is_alive};

fn with_sh() -> Troupe {
    let troupe = Troupe::with_config("[providers.sh]\ncontroller = 'subprocess'\ncommand = 'sh'");
    troupe.ok(&["agent", "sh", "--name", "a"]);
    troupe
}

#[test]
fn each_failure_is_a_stored_error_result_and_the_next_message_works() {
    let troupe = with_sh();
    for (line, said) in [
        ("echo no such thing >&2; exit 3", "no such thing"),
        ("kill -9 $$", "signal"),
        ("exec cat /dev/zero", "a line of over 32 MiB"),
        ("exec cat /dev/zero >&2", "32 MiB to stderr"),
    ] {
        assert_has(&troupe.fails(1, &["ask", "a", line]), said);
        let page = troupe.get("/api/v1/blocks/a/transcript?limit=1");
        assert_eq!(page["entries"][0]["is_error"], true);
        assert_has(page["entries"][0]["error"].as_str().unwrap(), said);
        assert_eq!(troupe.ok(&["ask", "a", "printf 'two\\nlines'"]), "two\nlines");
    }
}

#[test]
fn an_interrupt_ends_the_command_and_what_it_waits_for() {
    let troupe = with_sh();
    let asking = troupe.spawn(&["ask", "a", "sh -c 'echo $$ > pid; exec sleep 999'; true"]);
    let tool = troupe.pid_in("pid");
    troupe.ok(&["interrupt", "a"]);
    assert_has(&complaint(1, asking), "interrupted");
    assert_eq!(troupe.ok(&["ask", "a", "echo next"]), "next");
    assert!(!is_alive(tool));
}

#[test]
fn a_program_that_goes_missing_fails_its_message_until_it_is_back() {
    let troupe = Troupe::default();
    let script = troupe.script("bot", "#!/bin/sh\ncat\n");
    let id = troupe.open(serde_json::json!({"controller": "subprocess", "cmd": script}));
    std::fs::remove_file(script).unwrap();
    assert_has(&troupe.fails(1, &["ask", &id, "hello"]), "does not exist");
    troupe.script("bot", "#!/bin/sh\ncat\n");
    assert_eq!(troupe.ok(&["ask", &id, "hello"]), "hello");
    assert_eq!(troupe.block(&id)["meta"]["session:line_count"], 1);
}

#[test]
fn what_would_break_the_protocol_is_refused_by_name() {
    let troupe = Troupe::default();
    for (args, said) in [
        (&["claude", "--", "--output-format=text"][..], "--output-format would take"),
        (&["gemini", "--controller", "persistent"], "gemini runs as acp"),
        (&["codex", "--meta", r#"agent:mcp={"x": {}}"#], "`command` or a `url`"),
        (&["codex"], "npm install -g @openai/codex"),
    ] {
        assert_has(&troupe.fails(1, &[&["agent", "--env", "PATH=/nowhere"], args].concat()), said);
    }
}

#[test]
fn a_command_that_fills_both_pipes_before_it_reads_a_long_message_completes() {
    let troupe = Troupe::default();
    let script = troupe.script("bot", "#!/bin/sh\nseq 60000; seq 60000 >&2; wc -c");
    let id = troupe.open(serde_json::json!({"controller": "subprocess", "cmd": script}));
    let answer = troupe_rig::printed(troupe.piped(&["ask", &id, "-"], &[b'x'; 128 << 10]));
    assert!(answer.ends_with("60000\n131073"), "{}", &answer[answer.len() - 20..]);
}
