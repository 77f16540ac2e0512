//! What an operator relies on: metrics, the log, completions, and a config that has gone bad.

use serde_json::Value;
use troupe_rig::{Troupe, assert_has};

use crate::stand_in::with_bot;

#[test]
fn metrics_count_blocks_calls_and_restarts_for_the_operator_alone() {
    let troupe = with_bot();
    troupe.ok(&["ask", "bot", "hi"]);
    troupe.post("/api/v1/attention", serde_json::json!({"text": "Well?"})).expect(201);
    troupe.post("/admin/actors/bus/crash", Value::Null).expect(200);
    let text = troupe.request("GET", "/metrics").send().text;
    for line in [
        r#"blocks{state="idle"} 1"#,
        r#"calls_open{kind="question"} 1"#,
        r#"actor_restarts_total{actor="bus"} 1"#,
    ] {
        assert_has(&text, &format!("\ntroupe_{line}\n"));
    }
    troupe.request("GET", "/metrics").token(&troupe.token_of("bot")).send().refused(403);
}

#[test]
fn a_large_log_is_rotated_and_a_line_names_its_actor() {
    let troupe = Troupe::default();
    let log = troupe.home().join("server.log");
    std::fs::write(&log, "old\n".repeat(3 << 20)).unwrap();
    troupe.post("/admin/actors/bus/crash", Value::Null).expect(200);
    let now = std::fs::read_to_string(&log).unwrap();
    assert!(now.len() < 1_000 && now.contains("actor{address=\"bus\"}: crashed"), "{now:.1000}");
    assert!(log.with_extension("log.1").metadata().unwrap().len() >= 12 << 20);
}

#[test]
fn a_server_that_finds_the_config_broken_goes_on_with_the_last_good_one() {
    let troupe = with_bot();
    troupe.ok(&["ask", "bot", "hi"]);
    troupe.configure("[terminal]\nshel = 'zsh'");
    let refusal = troupe.fails(1, &["server", "restart"]);
    ["config.toml", "line 4", "did you mean `shell`?"].iter().for_each(|part| assert_has(&refusal, part));
    troupe.kill_server();
    troupe.ok(&["restart", "bot"]);
    assert_eq!(troupe.ok(&["ask", "bot", "still there"]), "still there");
}

#[test]
fn bash_completes_a_verb_and_its_flags() {
    let troupe = Troupe::newcomer();
    std::fs::write(troupe.work().join("script"), troupe.ok(&["completions", "bash"])).unwrap();
    assert!(!troupe.ok(&["completions", "fish"]).contains("internal-"));
    let complete = r#". ./script; COMP_WORDS=(troupe run --ho); COMP_CWORD=2; _troupe troupe --ho run; echo "${COMPREPLY[@]}""#;
    let output = std::process::Command::new("bash")
        .args(["-c", complete])
        .env_clear()
        .current_dir(troupe.work())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--host\n");
}

#[test]
fn the_tree_is_drawn_again_as_it_changes() {
    let troupe = Troupe::default();
    let window = troupe.in_terminal("exec \"$TROUPE\" tree --watch");
    window.shows("registry");
    troupe.ok(&["run", "--name", "latecomer", "--", "cat"]);
    window.shows("(latecomer)");
    troupe_rig::signal(window.pid, rustix::process::Signal::TERM);
}

#[test]
fn a_store_that_cannot_be_read_is_left_as_it_is() {
    let troupe = Troupe::default();
    troupe.ok(&["run", "--name", "kept", "--", "cat"]);
    troupe.ok(&["server", "stop"]);
    let (settings, data) = (troupe.home().join("store/conf"), troupe.home().join("store/db"));
    let (good, before) = (std::fs::read(&settings).unwrap(), std::fs::read(&data).unwrap());
    std::fs::write(&settings, String::from_utf8_lossy(&good).replace("version: 0", "version: 9")).unwrap();
    assert_has(&troupe.fails(1, &["ls"]), "cannot open the store");
    let found = troupe.command(&["doctor"]).output().unwrap().stdout;
    assert_has(&String::from_utf8_lossy(&found), "PROBLEM: cannot open the store");
    assert!(std::fs::read(&data).unwrap() == before);
    std::fs::write(&settings, good).unwrap();
    assert_eq!(troupe.blocks().len(), 1);
}

#[test]
fn with_no_descriptors_left_a_new_block_is_refused_and_the_others_go_on() {
    let troupe = Troupe::default();
    troupe.ok(&["run", "--name", "kept", "--", "cat"]);
    let keeper = rustix::process::Pid::from_raw(troupe.keeper_pid() as i32);
    let few = rustix::process::Rlimit {
        current: Some(64),
        ..rustix::process::getrlimit(rustix::process::Resource::Nofile)
    };
    rustix::process::prlimit(keeper, rustix::process::Resource::Nofile, few).unwrap();
    let opened = std::iter::repeat_with(|| troupe.command(&["run", "--", "cat"]).output().unwrap());
    let refusal = opened.take(64).find(|output| !output.status.success()).unwrap();
    assert_has(&String::from_utf8_lossy(&refusal.stderr), "Too many open files");
    troupe.enter("kept", "still here");
    troupe.shows("kept", "still here\nstill here");
    troupe.ok(&["close", "--all"]);
    troupe.ok(&["run", "--", "cat"]);
}

#[test]
fn doctor_names_a_bad_config_and_a_stuck_server_which_a_restart_replaces() {
    let troupe = Troupe::default();
    troupe.ok(&["run", "--name", "kept", "--", "cat"]);
    let (pid, doctor) = (troupe.pid_of("kept"), || troupe.command(&["doctor"]).output().unwrap());
    assert_has(&String::from_utf8_lossy(&doctor().stdout), "running at http://");
    troupe_rig::signal(troupe.server_pid(), rustix::process::Signal::STOP);
    let config = std::fs::read(troupe.home().join("config.toml")).unwrap();
    troupe.configure("[terminal]\nshel = 'zsh'");
    let found = doctor();
    assert_eq!(found.status.code(), Some(1));
    for problem in ["did you mean `shell`?", "PROBLEM: it does not answer"] {
        assert_has(&String::from_utf8_lossy(&found.stdout), problem);
    }
    std::fs::write(troupe.home().join("config.toml"), config).unwrap();
    troupe.ok(&["server", "restart"]);
    assert_eq!(troupe.pid_of("kept"), pid);
}

#[test]
fn a_program_in_the_config_may_begin_with_a_tilde() {
    let troupe = Troupe::with_config(
        "[terminal]\nshell = '~/sh'\n[providers.own]\ncontroller = 'subprocess'\ncommand = '~/sh'",
    );
    std::os::unix::fs::symlink("/bin/sh", format!("{}/sh", troupe.env["HOME"])).unwrap();
    troupe.ok(&["agent", "own", "--name", "a"]);
    assert_has(&troupe.ok(&["ask", "a", "echo $0"]), "user/sh");
    troupe.ok(&["run", "--name", "t"]);
    troupe.enter("t", "echo $0");
    troupe.shows("t", "user/sh");
}
