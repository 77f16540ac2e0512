//! The meta keys of a terminal. Init scripts in other shells are in `tests/programs`.

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, variable};

fn runs(troupe: &Troupe) -> usize {
    std::fs::read_to_string(troupe.work().join("runs")).unwrap_or_default().lines().count()
}

fn output(troupe: &Troupe, meta: Value) -> String {
    let id = troupe.open(meta);
    troupe.ok(&["wait", &id, "--until", "exit"]);
    troupe.ok(&["read", &id])
}

#[test]
fn cmd_shell_says_whether_a_command_is_shell_syntax_and_arguments_never_are() {
    let troupe = Troupe::default();
    let meta = json!({"cmd": "echo $((1+1))", "cmd:shell": true, "cmd:args": ["$HOME", "it's; fine"]});
    assert_eq!(output(&troupe, meta), "2 $HOME it's; fine");
    let direct = json!({"meta": {"controller": "cmd", "cmd": "echo hi", "cmd:shell": false}});
    assert_has(&troupe.post("/api/v1/blocks", direct).refused(400), "\"echo hi\" is not on PATH");
}

#[test]
fn without_run_on_start_only_a_forced_resync_starts_it_also_after_a_stop() {
    let troupe = Troupe::default();
    let id = troupe.open(json!({"cmd": "echo >>runs", "cmd:runonstart": false}));
    troupe.ok(&["server", "stop"]);
    let block = troupe.post(&format!("/api/v1/blocks/{id}/resync"), json!({})).expect(200);
    assert_eq!(
        (&block["state"], &block["status"]["shellprocstatus"], runs(&troupe)),
        (&json!("asleep"), &json!("init"), 0)
    );
    troupe.ok(&["restart", &id]);
    troupe.ok(&["wait", &id, "--until", "exit"]);
    assert_eq!(runs(&troupe), 1);
}

#[test]
fn run_once_turns_itself_and_run_on_start_off() {
    let troupe = Troupe::default();
    let id = troupe.open(json!({"cmd": "echo >>runs", "cmd:runonce": true}));
    troupe.ok(&["wait", &id, "--until", "exit"]);
    let block = troupe.post(&format!("/api/v1/blocks/{id}/resync"), json!({})).expect(200);
    assert_eq!(
        (&block["meta"]["cmd:runonce"], &block["meta"]["cmd:runonstart"]),
        (&json!(false), &json!(false))
    );
    assert_eq!((&block["state"], runs(&troupe)), (&json!("exited"), 1));
}

#[test]
fn clear_on_start_wipes_the_screen_and_the_history() {
    let troupe = Troupe::default();
    let id = troupe
        .open(json!({"cmd": "[ -e ran ] && echo second || seq 100; touch ran", "cmd:clearonstart": true}));
    troupe.ok(&["wait", &id, "--until", "exit"]);
    troupe.ok(&["restart", &id]);
    assert_eq!(troupe.shows(&id, "second"), "second");
}

#[test]
fn close_on_exit_needs_success_unless_forced_and_a_restart_cancels_its_delay() {
    let troupe = Troupe::default();
    let mut events = troupe.socket("/ws");
    let stays = troupe.open(json!({"cmd": "false", "cmd:closeonexit": true}));
    let delayed = json!({"cmd": "[ -e ran ] && exec cat; touch ran", "cmd:closeonexit": true, "cmd:closeonexitdelay": 60_000});
    let waits = troupe.open(delayed);
    troupe.ok(&["wait", &stays, &waits, "--until", "exit"]);
    troupe.ok(&["restart", &waits]);
    for meta in [
        json!({"cmd": "true", "cmd:closeonexit": true}),
        json!({"cmd": "false", "cmd:closeonexitforce": true, "cmd:closeonexitdelay": 200}),
    ] {
        let id = troupe.open(meta);
        events.frame(|frame| frame["event"] == "block.closed" && frame["data"]["blockid"] == id);
    }
    assert_eq!(
        (&troupe.block(&stays)["state"], &troupe.block(&waits)["state"]),
        (&json!("exited"), &json!("working"))
    );
}

#[test]
fn close_on_exit_does_not_apply_to_a_stop() {
    let troupe = Troupe::default();
    let id = troupe.open(
        json!({"cmd": "trap 'exit 0' TERM HUP; echo up; sleep 600 & wait", "cmd:closeonexitforce": true}),
    );
    troupe.shows(&id, "up");
    troupe.ok(&["server", "stop"]);
    assert_eq!(troupe.block(&id)["state"], "exited");
}

#[test]
fn an_init_script_runs_after_the_users_own_files_and_its_bash_form_wins() {
    let troupe = Troupe::default();
    let user =
        |file: &str, text: &str| std::fs::write(format!("{}/{file}", troupe.env["HOME"]), text).unwrap();
    user(".bashrc", "ORDER=rc");
    user(".bash_profile", "ORDER=profile");
    let scripts = json!({"controller": "shell", "cmd:initscript": "ORDER=$ORDER,any", "cmd:initscript.bash": "ORDER=$ORDER,bash\r\n"});
    for (key, value, order) in [
        ("term:localshellopts", json!([]), "<rc,bash>"),
        ("term:localshellopts", json!(["-l"]), "<profile,bash>"),
        ("term:localshellopts", json!(["--norc"]), "<,bash>"),
        ("term:localshellpath", json!("sh"), "<,any>"),
    ] {
        let mut meta = scripts.clone();
        meta[key] = value;
        let id = troupe.open(meta);
        troupe.enter(&id, "echo \"<$ORDER>\"");
        troupe.shows(&id, order);
    }
    assert_eq!(
        output(
            &troupe,
            json!({"cmd": "printenv", "cmd:args": ["SET"], "cmd:initscript": "export SET=first"})
        ),
        "first"
    );
}

#[test]
fn the_config_gives_the_shell_and_variables_and_a_missing_shell_is_replaced_with_a_note() {
    let troupe = Troupe::with_config(
        "[terminal]\nshell = '/bin/sh'\nshell_options = ['-u']\n[env]\nA = 'config'\nB = 'config'",
    );
    assert_eq!(
        output(&troupe, json!({"cmd": "echo $0 $- $A $B", "cmd:env": {"B": "own"}})),
        "/bin/sh u config own"
    );
    let text = output(&troupe, json!({"cmd": "echo $0", "term:localshellpath": "/no/such/shell"}));
    assert_has(
        &text,
        "/no/such/shell does not exist or is not an executable file, so this is /bin/bash]\n/bin/bash",
    );
}

#[test]
fn cmd_jwt_false_withholds_the_token() {
    let troupe = Troupe::default();
    let text = output(&troupe, json!({"cmd": "echo \"<$TROUPE_TOKEN>\"; troupe ls", "cmd:jwt": false}));
    assert_has(&text, "<>\ntroupe: this block was given no TROUPE_TOKEN");
}

#[test]
fn only_a_blocks_own_environment_names_it() {
    let mut troupe = Troupe::default();
    troupe.env.insert("AGENTMUX_AGENT_ID".into(), "inherited".into());
    let name = |flags: &[&str]| {
        troupe.block(&troupe.ok(&[&["run"], flags, &["--", "cat"]].concat()))["name"].clone()
    };
    assert_eq!(name(&[]), Value::Null);
    assert_eq!(name(&["--env", "WAVEMUX_AGENT_ID=old"]), "old");
    assert_eq!(name(&["--env", "WAVEMUX_AGENT_ID=old", "--env", "AGENTMUX_AGENT_ID=new"]), "new");
    troupe.token_of("new");
    assert_eq!(variable(troupe.pid_of("new"), "TROUPE_AGENT_ID").as_deref(), Some("new"));
    assert_has(&troupe.fails(1, &["run", "--name", "Operator"]), "stands for the person");
}
