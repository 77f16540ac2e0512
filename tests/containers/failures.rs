//! Each way in which a container can fail.

use std::process::Command;

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, complaint, eventually};

use crate::{BUSYBOX, ENGINE, HOST_NETWORK, alone, container_of, docker, entries, inside, output, rigged};

/// Sends `box` a message by each entry point. Each must fail in the same sentence, which its transcript keeps.
#[track_caller]
pub fn fails_alike(troupe: &Troupe, words: &str) {
    const TEXT: &str = "tail /dev/zero";
    let sentence = troupe.fails(1, &["ask", "box", TEXT]).trim().strip_prefix("troupe: ").unwrap().to_owned();
    assert!(sentence.contains(words) && sentence.contains("; ") && !sentence.contains('\n'), "{sentence}");
    let mut socket = troupe.socket("/ws");
    let sends: [&mut dyn FnMut() -> Value; 3] = [
        &mut || troupe.post("/api/v1/actors/agent:box/messages", json!({"message": TEXT})).expect(202),
        &mut || {
            troupe.socket("/ws").call("agent.send", json!({"address": "agent:box", "message": TEXT}))["result"].clone()
        },
        &mut || socket.call("agentinput", json!({"blockid": "box", "message": TEXT}))["result"].clone(),
    ];
    for send in sends {
        assert_eq!(troupe.receipt(send()["request_id"].as_str().unwrap(), "answered")["reason"], sentence);
    }
    troupe.ok(&["server", "stop"]);
    let results: Vec<_> = entries(troupe, "box", "result")
        .iter()
        .map(|one| json!([one["is_error"], one["subtype"], one["error"]]))
        .collect();
    assert_eq!(results, vec![json!([true, "error_during_execution", format!("[troupe] {sentence}")]); 4]);
}

#[test]
fn no_engine() {
    let mut troupe = alone("");
    troupe
        .env
        .insert("DOCKER_HOST".to_owned(), format!("unix://{}", troupe.work().join("none.sock").display()));
    troupe.ok(&["agent", "sh", "--name", "box", BUSYBOX]);
    fails_alike(&troupe, "no container engine answers at");
}

#[test]
fn an_image_that_is_missing_denied_or_out_of_reach() {
    for (image, words) in [
        ("127.0.0.1:5000/nonesuch", "does not exist"),
        ("127.0.0.1:5001/node", "denies access"),
        ("127.0.0.1:5002/node", "cannot be reached"),
    ] {
        let troupe = rigged("");
        troupe.ok(&["agent", "sh", "--name", "box", &format!("--container={image}")]);
        fails_alike(&troupe, words);
        assert_eq!(entries(&troupe, "box", "install").last().unwrap()["state"], "failed");
    }
}

#[test]
fn a_bad_volume_or_directory() {
    let troupe = rigged("");
    troupe.ok(&["agent", "sh", "--name", "box", BUSYBOX, "--volume", "/run/engine.sock:/sock"]);
    fails_alike(&troupe, "it would expose the container engine's socket");
    let (home, above) =
        (troupe.home().display().to_string(), troupe.home().with_file_name("").display().to_string());
    std::os::unix::fs::symlink(&home, troupe.work().with_file_name("link")).unwrap();
    std::os::unix::fs::symlink("/usr", troupe.work().join("link")).unwrap();
    for (flag, words) in [
        ("--volume=/var/run:/x".to_owned(), "engine's socket"),
        (format!("--volume={home}/token:/x:ro"), "troupe's home"),
        (format!("--volume={above}/link:/x"), "troupe's home"),
        (format!("--cwd={above}"), "troupe's home"),
        ("--volume=./link:/x".to_owned(), "symbolic link"),
        ("--volume=/nonesuch:/x".to_owned(), "No such file"),
        ("--volume=/usr".to_owned(), "not SOURCE:TARGET"),
        ("--volume=/usr:x".to_owned(), "absolute"),
    ] {
        assert_has(&troupe.fails(1, &["run", BUSYBOX, &flag, "--", "true"]), words);
    }
    assert_has(&troupe.fails(1, &["run", BUSYBOX, "--memory", "lots"]), "such as 512m");
    assert_has(&troupe.fails(1, &["run", "--meta", "agent:container_memory=1g"]), "needs --container");
}

#[test]
fn an_install_that_fails() {
    let troupe = rigged(&format!(
        "{HOST_NETWORK}\n[providers.odd]\ncontroller = 'acp'\ncommand = 'odd'\ncontainer = {{ package = 'odd' }}"
    ));
    troupe.ok(&["agent", "odd", "--name", "box", "--container"]);
    fails_alike(&troupe, "odd could not be installed in the container (code E404");
    assert_has(entries(&troupe, "box", "install")[1]["error"].as_str().unwrap(), "E404");
    assert!(!docker(&["ps", "-a"]).contains(&format!("{}-install", container_of(&troupe, "box"))));
}

#[test]
fn out_of_memory() {
    let troupe = rigged("");
    troupe.ok(&["agent", "sh", "--name", "box", BUSYBOX, "--memory", "96m"]);
    fails_alike(&troupe, "ran out of memory; raise agent:container_memory");
    assert_has(&troupe.ok(&["read", "box"]), "killed for lack of memory");
    assert_eq!(inside(&troupe, "box", "echo next"), "next");
}

#[test]
fn an_interrupt_cancels_an_install_that_two_messages_would_have_shared() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let troupe = rigged(&HOST_NETWORK.replace("127.0.0.1:4873", &silent.local_addr().unwrap().to_string()));
    troupe.ok(&["agent", "claude", "--name", "box", "--container"]);
    let ids = ["one", "two"].map(|text| troupe.ok(&["send", "box", text]));
    let (_request, installer) =
        (silent.accept().unwrap(), format!("{}-install", container_of(&troupe, "box")));
    let status = troupe.block("box")["status"].clone();
    assert_eq!(
        json!([status["state"], status["reason"]]),
        json!(["starting", "installing @anthropic-ai/claude-code"])
    );
    for id in ids {
        assert!(docker(&["ps"]).contains(&installer));
        troupe.ok(&["interrupt", "box"]);
        assert_has(troupe.receipt(&id, "answered")["reason"].as_str().unwrap(), "interrupted");
    }
    eventually(|| {
        (!docker(&["ps", "-a"]).contains(&installer)).then_some(()).ok_or("it installs on".to_owned())
    });
    let notices = entries(&troupe, "box", "install");
    assert_eq!(
        json!([notices.len(), notices[1]["state"], notices[1]["install_id"]]),
        json!([2, "failed", notices[0]["install_id"]])
    );
}

#[test]
fn a_kill_from_outside_or_an_engine_restart_ends_the_turn_and_the_next_one_works() {
    let _engine = ENGINE.write().unwrap_or_else(|poisoned| poisoned.into_inner());
    let troupe = alone("");
    troupe.ok(&["agent", "sh", "--name", "box", BUSYBOX]);
    let name = container_of(&troupe, "box");
    let restart_engine = || {
        let pid = std::fs::read_to_string("/run/docker.pid").unwrap();
        output(Command::new("kill").arg(&pid));
        eventually(|| {
            (!troupe_rig::is_alive(pid.parse().unwrap())).then_some(()).ok_or("it has not stopped".to_owned())
        });
        eventually(|| {
            Command::new("docker")
                .arg("info")
                .output()
                .unwrap()
                .status
                .success()
                .then_some(())
                .ok_or("no engine".to_owned())
        });
    };
    let blows: [&dyn Fn(); 3] =
        [&|| drop(docker(&["kill", &name])), &|| drop(docker(&["rm", "-f", &name])), &restart_engine];
    for (n, blow) in blows.into_iter().enumerate() {
        let asking = troupe.spawn(&["ask", "box", &format!("echo $$ >began-{n}; sleep 600")]);
        troupe.pid_in(&format!("began-{n}"));
        blow();
        assert_has(
            &complaint(1, asking),
            "the container was stopped from outside, or its engine was; try again",
        );
        assert_eq!(inside(&troupe, "box", "echo next"), "next");
    }
}
