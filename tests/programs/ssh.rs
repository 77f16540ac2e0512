//! Terminals on another machine, through a real sshd.

use rustix::process::Signal;
use serde_json::json;
use troupe_rig::{Far, Troupe, assert_has, eventually, is_alive, signal};

fn near_and_far(config: &str, passphrase: &str) -> (Troupe, Far) {
    let mut near = Troupe::with_config(config);
    let far = Far::reached_from(&mut near, Troupe::default(), passphrase);
    (near, far)
}

fn cut_link(near: &Troupe, block: &str) {
    signal(
        eventually(|| near.children_of(near.pid_of(block)).pop().ok_or("no ssh".to_owned())),
        Signal::KILL,
    );
}

#[test]
fn a_numbered_stream_outlives_its_link_the_server_and_a_stop_and_a_close_ends_it() {
    let (near, far) = near_and_far("", "");
    let (far, work) = (far.with_troupe(), near.work());
    let count = "echo $$ >pid; n=0; until [ -e enough ]; do n=$((n+1)); echo \"line $n\"; sleep 0.01; done; echo \"last $n\"; exec cat";
    near.ok(&["run", "--name", "it", "--host", "far", "--cwd", work.to_str().unwrap(), "--", count]);
    let numbers = || {
        Vec::from_iter(
            near.ok(&["read", "it", "--lines", "50000"])
                .lines()
                .filter_map(|line| line.strip_prefix("line ")?.parse::<usize>().ok()),
        )
    };
    let goes_on = || {
        let before = numbers().len();
        eventually(|| (numbers().len() > before + 5).then_some(()).ok_or("it stands still".to_owned()))
    };
    goes_on();
    cut_link(&near, "it");
    near.ok(&["wait", "it", "--match", "the link to far is back"]);
    near.kill_server();
    goes_on();
    near.ok(&["server", "stop"]);
    goes_on();
    near.touch("enough");
    let last: usize = near.ok(&["wait", "it", "--match", "^last"])[5..].parse().unwrap();
    assert_eq!(numbers(), Vec::from_iter(1..=last));
    near.enter("it", "still typing");
    near.shows("it", "still typing\nstill typing");
    let pid = near.pid_in("pid");
    near.ok(&["close", "it"]);
    eventually(|| {
        (!is_alive(pid) && far.troupe.blocks().is_empty()).then_some(()).ok_or("it still runs".to_owned())
    });
}

#[test]
fn a_durable_command_has_its_size_its_words_and_its_status_and_none_of_the_openers_variables() {
    let (mut near, far) = near_and_far("", "");
    let far = far.with_troupe();
    near.env.insert("PRIVATE".to_owned(), "here".to_owned());
    let script = r#"stty size; echo "[$PRIVATE|$GIVEN|$0]"; exit 7"#;
    for (durable, given) in [("true", "GIVEN=yes"), ("false", "")] {
        let meta = format!("term:durable={durable}");
        let options =
            ["run", "--name", durable, "--host", "far", "--size", "91x17", "--meta", &meta, "--env", given];
        near.ok(&[
            &options[..if given.is_empty() { 9 } else { 11 }],
            &["--", "sh", "-c", script, "it's $(a) \\ b"],
        ]
        .concat());
        near.ok(&["wait", durable, "--until", "exit"]);
        let expected = format!("17 91\n[|{}|it's $(a) \\ b]", given.get(6..).unwrap_or_default());
        assert_has(&near.ok(&["read", durable]), &expected);
        assert_eq!(near.block(durable)["status"]["shellprocexitcode"], 7);
    }
    assert!(far.troupe.blocks().is_empty());
}

#[test]
fn where_troupe_is_missing_it_is_offered_and_a_refusal_means_plain_or_failure() {
    let (near, far) = near_and_far("[hosts.far]\ndurable = true", "");
    near.ok(&["run", "--name", "demands", "--host", "far", "--", "echo ran"]);
    assert_eq!(near.call()["kind"], "consent");
    near.answer("deny");
    near.ok(&["wait", "demands", "--until", "exit"]);
    assert_has(&near.ok(&["read", "demands"]), "troupe is not on far, and term:durable demands it");

    near.configure("");
    near.ok(&["server", "restart"]);
    near.ok(&["run", "--name", "plain", "--host", "far", "--", "echo ran"]);
    near.answer("deny");
    assert_has(&near.shows("plain", "\nran"), "this is plain ssh");

    near.ok(&["run", "--name", "copied", "--host", "far", "--", "echo ran; cat"]);
    near.answer("allow");
    near.shows("copied", "ran");
    assert_eq!(far.troupe.blocks().len(), 1);
    assert_has(&near.fails(1, &["send", "copied", "hi"]), "another host");
}

#[test]
fn a_host_key_and_a_passphrase_are_put_to_the_person_and_the_secret_is_kept_nowhere() {
    const SECRET: &str = "correct-horse-battery";
    let (near, far) = near_and_far("", SECRET);
    let _far = far.with_troupe();
    std::fs::remove_file(near.work().join("known")).unwrap();
    near.ok(&["run", "--name", "refused", "--host", "far", "--", "echo ran"]);
    near.answer("deny");
    near.shows("refused", "Host key verification failed");

    let mut events = near.socket("/ws");
    near.ok(&["run", "--name", "it", "--host", "far", "--", "echo ran; cat"]);
    assert_has(&near.call().to_string(), "fingerprint is SHA256:");
    near.answer("allow");
    let call = near.call();
    assert_eq!((&call["kind"], &call["is_secret"]), (&json!("consent"), &json!(true)));
    near.answer(SECRET);
    near.shows("it", "ran");
    events.catch_up(&near);
    let afterwards = near.get(&format!("/api/v1/attention/{}", call["key"].as_str().unwrap()));
    assert!(!json!([events.frames, afterwards]).to_string().contains(SECRET));
    let search =
        std::process::Command::new("grep").args(["-rlD", "skip", SECRET]).arg(near.home()).output().unwrap();
    assert_eq!((search.status.code(), &*search.stdout), (Some(1), &b""[..]));
}

#[test]
fn a_bad_destination_runs_nothing_and_an_agents_first_use_of_a_host_is_put_to_the_person() {
    let (near, far) = near_and_far("[terminal]\ndurable = false", "");
    for bad in ["-V", "me@-v", "a b", "a;b", "wsl://Ubuntu", "@"] {
        assert_has(&near.fails(1, &["run", &format!("--host={bad}"), "--", "touch ran"]), "is not HOST");
    }
    near.ok(&["run", "--name", "closed", "--host", "ssh://127.0.0.1:1", "--", "touch ran"]);
    near.shows("closed", "Connection refused");
    assert!(!near.work().join("ran").exists());

    let agent = near.json(&["register", "helper"]);
    near.request("PATCH", "/api/v1/blocks/helper")
        .json(json!({"meta": {"agent:permissions": "allow"}}))
        .send()
        .expect(200);
    let meta = json!({"meta": {"controller": "cmd", "cmd": "true", "connection": "far"}, "env": near.env});
    let open = || {
        near.request("POST", "/api/v1/blocks")
            .token(agent["token"].as_str().unwrap())
            .json(meta.clone())
            .send()
    };
    std::thread::scope(|scope| {
        let first = scope.spawn(open);
        assert_has(near.call()["text"].as_str().unwrap(), "use your ssh access to far");
        near.answer("allow");
        first.join().unwrap().expect(201);
    });
    open().expect(201);
    drop(far);
}

#[test]
fn a_terminal_that_is_closed_before_it_has_its_link_again_ends_there_too() {
    let (near, far) = near_and_far("", "");
    let far = far.with_troupe();
    near.ok(&["run", "--name", "it", "--host", "far"]);
    near.enter("it", "echo $((6 * 7))");
    near.shows("it", "42");
    near.ok(&["server", "stop"]);
    assert_eq!(far.troupe.blocks().len(), 1);
    near.ok(&["close", "it"]);
    troupe_rig::eventually(|| {
        far.troupe.blocks().is_empty().then_some(()).ok_or("it is still there".to_owned())
    });
}
