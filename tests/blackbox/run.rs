//! `troupe run`, `ls`, `type`, `read`, `wait` and `restart`.

use serde_json::json;
use troupe_rig::{Troupe, assert_has, eventually, variable};

#[test]
fn a_shell_runs_what_is_typed_in_the_callers_directory_and_environment() {
    let mut troupe = Troupe::default();
    troupe.ok(&["ls"]);
    troupe.env.insert("FROM_CALLER".into(), "yes".into());
    let id = troupe.ok(&["run", "--name", "Main", "--env", "EXTRA=a=b", "--size", "90x30"]);
    troupe
        .enter("main", "echo \"<$FROM_CALLER $EXTRA $TROUPE_AGENT_ID $(stty size) ${PWD##*/}>\"; troupe ls");
    troupe.shows(&id[..6], "<yes a=b Main 30 90 work>");
    troupe.shows(&id, &format!("{}  Main", &id[..8]));
}

#[test]
fn a_block_inherits_nothing_that_describes_the_callers_agent_or_terminal() {
    let mut troupe = Troupe::default();
    let leaks = ["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "TERM_PROGRAM", "TMUX"];
    troupe
        .env
        .extend(leaks.iter().chain(&["KEPT", "REMOVED"]).map(|name| (name.to_string(), "1".to_owned())));
    let by_cli = troupe.ok(&["run", "--meta", r#"cmd:env={"REMOVED": null}"#, "--", "cat"]);
    let meta = json!({"controller": "cmd", "cmd": "cat", "cmd:env": {"REMOVED": null}});
    let by_http = troupe.post("/api/v1/blocks", json!({"meta": meta})).expect(201);
    for pid in [troupe.pid_of(&by_cli), by_http["status"]["shellprocpid"].as_u64().unwrap()] {
        eventually(|| variable(pid, "KEPT").ok_or("KEPT is not set".to_owned()));
        leaks.iter().chain(&["REMOVED"]).for_each(|name| assert_eq!(variable(pid, name), None, "{name}"));
    }
}

#[test]
fn a_block_opened_over_http_finds_programs_that_only_the_login_files_add() {
    let troupe = Troupe::default();
    troupe.script("greet", "#!/bin/sh\necho found");
    let profile = format!("echo a banner\nPATH={}:$PATH", troupe.work().display());
    std::fs::write(format!("{}/.profile", troupe.env["HOME"]), profile).unwrap();
    troupe
        .post("/api/v1/blocks", json!({"name": "b", "meta": {"controller": "cmd", "cmd": "greet"}}))
        .expect(201);
    troupe.shows("b", "found");
}

#[test]
fn a_command_keeps_its_output_and_its_true_status() {
    let troupe = Troupe::default();
    for (command, code, signal) in
        [("echo last words; exit 7", 7, None), ("echo last words; kill -9 $$", 137, Some(9))]
    {
        let id = troupe.ok(&["run", "--", command]);
        troupe.ok(&["wait", &id, "--until", "exit"]);
        assert_eq!(troupe.ok(&["read", &id]), "last words");
        let status = &troupe.block(&id)["status"];
        assert_eq!(
            (&status["shellprocexitcode"], &status["shellprocsignal"]),
            (&json!(code), &json!(signal))
        );
        assert_has(&troupe.ok(&["ls"]), &format!("exited ({code})"));
        assert_has(&troupe.fails(1, &["type", &id, "x"]), "has exited");
        assert_has(&troupe.fails(1, &["wait", &id, "--until", "idle"]), "exited before it was idle");
    }
}

#[test]
fn arguments_reach_the_program_as_they_are() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "printf", "<%s>", "a  b", "$(touch x)", "--name"]);
    troupe.shows(&id, "<a  b><$(touch x)><--name>");
}

#[test]
fn a_shell_is_working_from_enter_until_its_next_prompt() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    troupe.enter("sh", "until [ -e go ]; do sleep 0.01; done; echo fin''ished");
    assert_eq!(troupe.block("sh")["state"], "working");
    assert_has(&troupe.fails(124, &["wait", "sh", "--until", "idle", "--timeout", "0.3"]), "timed out");
    troupe.touch("go");
    troupe.ok(&["wait", "sh", "--until", "idle"]);
    assert_has(&troupe.ok(&["read", "sh"]), "finished");
}

#[test]
fn a_shell_that_exits_cleanly_closes_its_block_and_one_that_fails_stays() {
    let troupe = Troupe::default();
    let (clean, failed) = (troupe.shell("clean"), troupe.shell("failed"));
    let mut events = troupe.socket("/ws");
    troupe.enter(&failed, "exit 2");
    troupe.ok(&["wait", &failed, "--until", "exit"]);
    troupe.enter(&clean, "exit");
    events.frame(|frame| frame["event"] == "block.closed" && frame["data"]["blockid"] == clean);
    assert_eq!(troupe.blocks().len(), 1);
}

#[test]
fn history_is_read_from_beyond_the_screen() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "seq", "12000"]);
    troupe.ok(&["wait", &id, "--until", "exit"]);
    let expected: Vec<String> = (2_001..=12_000).map(|n| n.to_string()).collect();
    assert_eq!(troupe.ok(&["read", &id, "--lines", "10000"]), expected.join("\n"));
}

#[test]
fn a_program_that_asks_where_the_cursor_is_gets_an_answer_with_nobody_attached() {
    let troupe = Troupe::default();
    let id = troupe.ok(&[
        "run",
        "--",
        "bash",
        "-c",
        r"stty -echo; printf 'ab\e[6n'; read -rd R at; echo; echo at ${at#??}",
    ]);
    troupe.shows(&id, "at 1;3");
}

#[test]
fn a_long_paste_reaches_a_slow_reader_whole() {
    let troupe = Troupe::default();
    let text: String = (0..150_000).map(|n| format!("{n:07}")).collect();
    let reader = format!(
        "stty raw -echo; echo ready; until [ -e go ]; do sleep 0.01; done; head -c {} >got",
        text.len()
    );
    let id = troupe.ok(&["run", "--", &reader]);
    troupe.shows(&id, "ready");
    troupe.post(&format!("/api/v1/blocks/{id}/input"), json!({"text": text})).expect(200);
    troupe.post(&format!("/admin/actors/block:{id}/crash"), json!({})).expect(200);
    troupe.touch("go");
    troupe.ok(&["wait", &id, "--until", "exit"]);
    assert!(std::fs::read_to_string(troupe.work().join("got")).unwrap() == text);
}

#[test]
fn resync_leaves_a_running_program_and_restart_replaces_it() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "echo run >>runs; echo up; exec cat"]);
    troupe.shows(&id, "up");
    let (pid, resync) = (troupe.pid_of(&id), format!("/api/v1/blocks/{id}/resync"));
    assert_eq!(troupe.post(&resync, json!({})).expect(200)["status"]["shellprocpid"], pid);
    troupe.ok(&["restart", &id]);
    assert_ne!(troupe.pid_of(&id), pid);
    troupe.shows(&id, "[restarted]\nup");

    troupe.ok(&["interrupt", &id]);
    troupe.ok(&["wait", &id, "--until", "exit"]);
    assert_eq!(
        troupe.post(&resync, json!({"respawn_if_done": false})).expect(409)["error"]["code"],
        "already_exited"
    );
    assert_eq!(std::fs::read_to_string(troupe.work().join("runs")).unwrap(), "run\nrun\n");
}

#[test]
fn a_shared_name_is_refused_with_its_candidates_until_one_is_renamed() {
    let troupe = Troupe::default();
    let ids = [troupe.shell("twin"), troupe.shell("TWIN")];
    assert_has(&troupe.fails(1, &["type", "twin", "x"]), &ids[1][..8]);
    let error = troupe.post("/api/v1/actors/agent:twin/messages", json!({"message": "x"})).expect(409);
    assert_eq!(error["error"]["candidates"].as_array().unwrap().len(), 2);
    troupe.ok(&["rename", &ids[0], "other"]);
    assert_eq!(troupe.block("twin")["blockid"], ids[1]);
}

#[test]
fn a_shell_in_a_builtin_is_working_and_one_with_no_prompt_to_print_becomes_idle() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    troupe.enter("sh", "read -sn1 -p \"go-$((1+1))?\"");
    troupe.shows("sh", "go-2?");
    troupe.fails(124, &["wait", "sh", "--until", "idle", "--timeout", "0.3"]);
    troupe.ok(&["keys", "sh", "y"]);
    troupe.enter("sh", "PS1=; bind 'set enable-bracketed-paste off'; sleep 0.3");
    troupe.ok(&["wait", "sh", "--until", "idle"]);
}
