//! Starting, killing, replacing and stopping the server.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;
use troupe_rig::{Troupe, assert_has, binary, eventually, is_alive, printed, signal};

use crate::stand_in::{received, with_bot};

fn none_left(troupe: &Troupe) {
    eventually(|| {
        Some(troupe.processes())
            .filter(|left| !left.is_empty())
            .map_or(Ok(()), |left| Err(format!("{left:?}")))
    });
}

#[test]
fn bare_troupe_needs_no_set_up_and_prints_a_link_that_signs_in_once() {
    let troupe = Troupe::newcomer();
    assert_has(&troupe.fails(1, &["server", "status"]), "no server is running");
    let link = troupe.ok(&[]);
    let code = link.strip_prefix(&format!("http://{}/#code=", troupe.address())).unwrap();
    let sign_in = || {
        troupe.request("POST", "/api/v1/signin").without("Authorization").json(json!({"code": code})).send()
    };
    let token = sign_in().expect(200)["token"].as_str().unwrap().to_owned();
    sign_in().refused(401);
    troupe.kill_server();
    troupe.request("GET", "/api/v1/blocks").token(&token).send().expect(200);

    let mode = |name: &str| troupe.home().join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(""), mode("token")), (0o700, 0o600));
}

#[test]
fn commands_started_together_share_one_server_even_in_a_very_long_home() {
    let mut troupe = Troupe::default();
    troupe.env.insert("TROUPE_HOME".into(), troupe.home().join("long".repeat(40)).to_str().unwrap().into());
    troupe.configure("");
    let runs: Vec<_> = (0..8).map(|_| troupe.spawn(&["run", "--", "cat"])).collect();
    runs.into_iter().map(printed).for_each(drop);
    assert_eq!(troupe.blocks().len(), 8);
}

#[test]
fn after_kill_9_the_shell_has_the_same_pid_variables_screen_and_half_typed_line() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    troupe.enter("sh", r"KEPT=value; printf '\e[31mred\e[0m 你好\n'");
    troupe.ok(&["type", "sh", "echo $KEPT-"]);
    let (pid, screen) = (troupe.pid_of("sh"), troupe.shows("sh", "你好\n$ echo $KEPT-"));
    troupe.kill_server();
    assert_eq!((troupe.pid_of("sh"), troupe.ok(&["read", "sh"])), (pid, screen));
    troupe.enter("sh", "$$");
    troupe.shows("sh", &format!("value-{pid}"));
}

#[test]
fn what_happens_while_the_server_is_down_is_there_afterwards() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "until [ -e go ]; do sleep 0.01; done; echo meanwhile; exit 9"]);
    let (child, server) = (troupe.pid_of(&id), troupe.server_pid());
    signal(server, Signal::STOP);
    troupe.touch("go");
    eventually(|| if is_alive(child) { Err("it still runs".to_owned()) } else { Ok(()) });
    troupe.kill_server();
    troupe.ok(&["wait", &id, "--until", "exit"]);
    assert_eq!(
        (troupe.ok(&["read", &id]), &troupe.block(&id)["status"]["shellprocexitcode"]),
        ("meanwhile".into(), &json!(9))
    );
}

#[test]
fn restart_runs_the_binary_now_at_the_path_and_a_broken_one_costs_no_block() {
    let troupe = Troupe::default();
    let path = troupe.work().join("troupe");
    assert!(std::process::Command::new("cp").arg(binary()).arg(&path).status().unwrap().success());
    let mut installed = std::process::Command::new(&path);
    assert!(installed.arg("ls").env_clear().envs(&troupe.env).output().unwrap().status.success());
    troupe.shell("sh");
    let pid = troupe.pid_of("sh");
    let install = |script: &str| std::fs::rename(troupe.script("next", script), &path).unwrap();

    install("#!/bin/sh\nexit 1");
    assert_has(&troupe.fails(1, &["server", "restart"]), "the blocks keep running");
    troupe.ok(&["type", "sh", "served meanwhile"]);
    std::fs::remove_file(&path).unwrap();
    assert_has(&troupe.fails(1, &["server", "restart"]), "is gone");
    troupe.kill_server();
    install(&format!(
        "#!/bin/sh\ntouch {}/upgraded; exec {} \"$@\"",
        troupe.work().display(),
        binary().display()
    ));
    troupe.ok(&["server", "restart"]);
    assert!(troupe.work().join("upgraded").exists());
    assert_eq!(troupe.pid_of("sh"), pid);
}

#[test]
fn a_config_broken_while_running_refuses_a_restart_and_survives_a_kill() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    let (shell, server) = (troupe.pid_of("sh"), troupe.server_pid());
    troupe.configure("nonsense = 1");
    assert_has(&troupe.fails(1, &["server", "restart"]), "line 3");
    assert_eq!(troupe.server_pid(), server);
    troupe.kill_server();
    assert_eq!(troupe.pid_of("sh"), shell);
}

#[test]
fn stop_leaves_no_process_and_the_next_start_has_the_same_blocks_with_their_history() {
    let troupe = with_bot();
    troupe.shell("sh");
    troupe.enter(
        "sh",
        "mkdir sub; cd sub; setsid -f sleep 600; (trap '' TERM HUP; echo deaf-$((1+1)); sleep 600) &",
    );
    troupe.shows("sh", "deaf-2");
    troupe.ok(&["run", "--name", "job", "--", "echo ran >>runs; echo working; exec sleep 600"]);
    troupe.shows("job", "working");
    troupe.ok(&["run", "--name", "over", "--", "exit 5"]);
    troupe.ok(&["wait", "over", "--until", "exit"]);
    let cut =
        troupe.post("/api/v1/actors/agent:bot/messages", json!({"message": "stall never", "own_turn": true}));
    let cut = cut.expect(202)["request_id"].as_str().unwrap().to_owned();
    troupe.receipt(&cut, "accepted");
    let held = troupe.ok(&["send", "bot", "after the stop"]);
    let ids = || {
        troupe
            .json(&["ls"])
            .as_array()
            .unwrap()
            .iter()
            .map(|b| (b["blockid"].clone(), b["name"].clone()))
            .collect::<Vec<_>>()
    };
    let (before, keeper) = (ids(), troupe.keeper_pid());

    troupe.ok(&["server", "stop"]);
    assert_eq!(troupe.processes().into_iter().filter(|pid| *pid != keeper).count(), 0);
    none_left(&troupe);

    assert_eq!(ids(), before);
    troupe.enter("sh", "echo in-${PWD##*/}");
    assert_has(&troupe.shows("sh", "in-sub"), "deaf-2");
    assert_eq!(
        (troupe.ok(&["read", "job"]), &troupe.block("job")["state"]),
        ("working".into(), &json!("exited"))
    );
    assert_eq!(std::fs::read_to_string(troupe.work().join("runs")).unwrap(), "ran\n");
    assert_eq!(troupe.block("over")["status"]["shellprocexitcode"], 5);
    assert_eq!(troupe.receipt(&cut, "answered")["reason"], "troupe was stopped during this turn");
    assert_eq!(troupe.receipt(&held, "answered")["answer"], "after the stop");
    assert_eq!(received(&troupe), ["stall never", "after the stop"]);
}

#[test]
fn serve_stops_everything_on_sigint_and_on_sigterm_to_either_process() {
    for (stop, to_server) in [(Signal::INT, false), (Signal::TERM, false), (Signal::TERM, true)] {
        let troupe = Troupe::default();
        let keeper = troupe.spawn(&["serve"]);
        eventually(|| {
            if troupe.home().join("server.json").exists() { Ok(()) } else { Err("no server".to_owned()) }
        });
        troupe.shell("sh");
        let url = format!("http://{}", troupe.address());
        signal(if to_server { troupe.server_pid() } else { keeper.id().into() }, stop);
        assert_has(&printed(keeper), &url);
        assert_eq!(troupe.processes(), [0; 0]);
        assert_eq!(troupe.json(&["ls"])[0]["name"], "sh");
    }
}

#[test]
fn after_the_keeper_is_killed_blocks_come_back_and_a_cut_turn_is_marked() {
    let troupe = with_bot();
    troupe.shell("sh");
    troupe.enter("sh", "echo earlier-$((1+1))");
    troupe.shows("sh", "earlier-2");
    let cut = troupe.ok(&["send", "bot", "stall never"]);
    troupe.receipt(&cut, "accepted");
    troupe.kill_keeper();
    none_left(&troupe);

    assert_has(&troupe.shows("sh", "this is a new shell"), "earlier-2");
    assert_eq!(troupe.receipt(&cut, "answered")["state"], "failed");
    assert_eq!(troupe.block("bot")["state"], "asleep");
    assert_has(&troupe.ok(&["read", "bot"]), "[aborted]");
    assert_eq!(troupe.ok(&["ask", "bot", "awake"]), "awake");
}
