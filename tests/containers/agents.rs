//! Real agents in containers.

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, eventually, printed};

use crate::{HOST_NETWORK, container_of, docker, entries, inspect, rigged, with_agents};

/// A pull or an install can take longer than the rig waits for one reply.
fn is_answered(troupe: &Troupe, id: &str) -> Value {
    let wait = ["ask", "coder", "say first", "--request-id", id, "--timeout", "25"];
    (0..12).find(|_| troupe.spawn(&wait).wait().unwrap().code() != Some(124));
    troupe.receipt(id, "answered")
}

#[test]
fn claude_is_pulled_for_and_installed_once_and_then_edits_asks_and_messages_the_host() {
    let troupe = rigged(HOST_NETWORK);
    troupe.ok(&["agent", "cat", "--name", "host"]);
    troupe.ok(&["agent", "claude", "--name", "coder", "--container=127.0.0.1:5000/node"]);
    let early = troupe.ok(&["send", "coder", "say early"]);
    assert_eq!(is_answered(&troupe, "first")["answer"], "first");
    assert_eq!(troupe.receipt(&early, "answered")["answer"], "early");
    let notices = entries(&troupe, "coder", "install");
    let summary: Vec<_> =
        notices.iter().map(|one| json!([one["name"], one["state"], one["seconds"].is_number()])).collect();
    let (image, package) = ("127.0.0.1:5000/node", "@anthropic-ai/claude-code");
    assert_eq!(
        json!(summary),
        json!([
            [image, "installing", false],
            [image, "installed", true],
            [package, "installing", false],
            [package, "installed", true]
        ])
    );
    assert!(
        notices[2]["install_id"] == notices[3]["install_id"]
            && notices[1]["install_id"] != notices[2]["install_id"]
    );

    let file = troupe.work().join("notes.txt");
    let asking = troupe.spawn(&[
        "ask",
        "coder",
        &format!("call Write {}", json!({"file_path": file, "content": "from inside\n"})),
    ]);
    assert_has(troupe.call()["text"].as_str().unwrap(), "+ from inside");
    troupe.kill_server();
    troupe.answer("allow");
    printed(asking);
    assert_eq!(std::fs::read_to_string(file).unwrap(), "from inside\n");
    let said = troupe.ok(&[
        "ask",
        "coder",
        &format!("call troupe__ask {}", json!({"to": "host", "message": "hello, host"})),
    ]);
    assert!(said.contains("from=coder trust=container-verified") && said.contains("hello, host"), "{said}");
    assert!(troupe.json(&["ls"])[1]["stats"]["memory_bytes"].as_u64().unwrap() > 50 << 20);

    let (name, key) = (container_of(&troupe, "coder"), &troupe.env["ANTHROPIC_API_KEY"]);
    assert!(!inspect(&name).to_string().contains(key) && !docker(&["top", &name]).contains(key));
    troupe.ok(&["server", "stop"]);
    assert_eq!(inspect(&name)["State"]["Running"], false);
    assert_has(&troupe.ok(&["ask", "coder", "history"]), "say first");
    troupe.ok(&["agent", "claude", "--name", "second", "--container=127.0.0.1:5000/node"]);
    assert_eq!(troupe.ok(&["ask", "second", "say shared"]), "shared");
    assert_eq!(
        (entries(&troupe, "coder", "install"), entries(&troupe, "second", "install")),
        (notices, vec![])
    );

    let label =
        format!("label=troupe.home={}", inspect(&name)["Config"]["Labels"]["troupe.home"].as_str().unwrap());
    troupe.ok(&["close", "coder"]);
    assert_eq!(troupe.ok(&["ask", "second", "say still"]), "still");
    troupe.ok(&["close", "second"]);
    assert_eq!(
        docker(&["ps", "-aq", "--filter", &label]) + &docker(&["volume", "ls", "-q", "--filter", &label]),
        ""
    );
}

fn works(args: &[&str]) {
    let troupe = rigged(HOST_NETWORK);
    troupe.ok(&["agent", "cat", "--name", "host"]);
    troupe.ok(&[
        &["agent", "--name", "coder", "--container", &with_agents(), "--permissions", "allow"],
        args,
    ]
    .concat());
    let ask = |text: &str| troupe.ok(&["ask", "coder", text]);
    assert_eq!(ask("say first words"), "first words");
    assert_has(&ask("run sh -c 'ls /opt/troupe; touch made'"), "shell");
    assert!(troupe.work().join("made").exists());
    let tool = [("claude", "troupe__ask"), ("codex", "ask"), ("gemini", "troupe_ask")]
        .into_iter()
        .find(|(name, _)| *name == args[0])
        .unwrap()
        .1;
    assert_has(
        &ask(&format!("call {tool} {}", json!({"to": "host", "message": "ping"}))),
        "container-verified",
    );

    let asking = troupe.spawn(&["ask", "coder", "slow 2"]);
    eventually(|| {
        Some(troupe.json(&["messages"]))
            .filter(|all| all[0]["state"] == "accepted")
            .ok_or("not begun".to_owned())
    });
    troupe.kill_server();
    assert!(printed(asking).ends_with("tick7 done"));

    let (id, name) =
        (troupe.ok(&["send", "coder", "run sh -c 'exec sleep 985'"]), container_of(&troupe, "coder"));
    let is_sleeping = || docker(&["top", &name]).lines().any(|line| line.ends_with(" sleep 985"));
    eventually(|| is_sleeping().then_some(()).ok_or("no tool yet".to_owned()));
    troupe.ok(&["interrupt", "coder"]);
    assert_eq!(troupe.receipt(&id, "answered")["state"], "failed");
    eventually(|| (!is_sleeping()).then_some(()).ok_or("the tool runs on".to_owned()));

    troupe.ok(&["wait", "coder", "--until", "idle"]);
    troupe.ok(&["restart", "coder"]);
    assert_has(&ask("history"), "say first words");
}

const CODEX_MODEL: [&str; 7] = [
    "--env=MOCK_API_KEY=dummy",
    "--model=mock-model",
    "--",
    "-c",
    "model_provider=mock",
    "-c",
    "model_providers.mock={name='Mock',base_url='http://127.0.0.1:4010/v1',env_key='MOCK_API_KEY',wire_api='responses'}",
];

#[test]
fn persistent() {
    works(&["claude"]);
}

#[test]
fn subprocess() {
    works(&["claude", "--controller", "subprocess"]);
}

#[test]
fn app_server() {
    works(&[&["codex"], &CODEX_MODEL[..]].concat());
}

#[test]
fn acp() {
    works(&["gemini", "--model=gemini-2.5-flash", "--env=GEMINI_CLI_TRUST_WORKSPACE=true"]);
}

#[test]
fn an_agents_own_interface_works_inside_with_its_dialogs_hooks_and_tools() {
    let troupe = rigged(HOST_NETWORK);
    troupe.ok(&["agent", "cat", "--name", "host"]);
    let key = format!("--env=ANTHROPIC_AUTH_TOKEN={}", troupe.env["ANTHROPIC_API_KEY"]);
    troupe.ok(&[
        "agent",
        "claude",
        "--tui",
        "--name",
        "coder",
        "--container",
        &with_agents(),
        "--permission-mode=default",
        &key,
        "--env=ANTHROPIC_API_KEY=",
    ]);
    let id = troupe.ok(&["send", "coder", "say trusted"]);
    assert_has(&troupe.call()["text"].to_string(), "Trust this folder");
    for key in ["Down", "Enter"] {
        std::thread::sleep(std::time::Duration::from_millis(500));
        troupe.ok(&["keys", "coder", key]);
    }
    assert_eq!(troupe.receipt(&id, "answered")["answer"], "trusted");
    let asking = troupe.spawn(&["ask", "coder", "run touch made"]);
    eventually(|| (troupe.call()["options"] != json!([])).then_some(()).ok_or("no dialog yet".to_owned()));
    troupe.answer("allow");
    printed(asking);
    assert!(troupe.work().join("made").exists());
    assert_has(
        &troupe.ok(&["ask", "coder", r#"call troupe__ask {"to": "host", "message": "ping"}"#]),
        "container-verified",
    );
    troupe.ok(&["server", "stop"]);
    assert_has(&troupe.ok(&["ask", "coder", "history"]), "say trusted");
}
