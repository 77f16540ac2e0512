//! Real agents that use `troupe mcp`, with no set-up.

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, eventually, printed};

use crate::tui::open_tui;
use crate::{begin, heard_by_model, rigged, with_agent, with_coder};

/// The prompt that makes the scripted model call one of our tools.
fn call(provider: &str, tool: &str, arguments: Value) -> String {
    let prefix = match provider {
        "claude" | "claude-agent-acp" | "qwen" | "mcode" => "troupe__",
        "codex" => "",
        _ => "troupe_",
    };
    format!("call {prefix}{tool} {arguments}")
}

fn uses(troupe: &Troupe, tool: &str, arguments: Value) -> String {
    troupe.ok(&["ask", "coder", &call("claude", tool, arguments)])
}

#[test]
fn claude_hands_a_task_to_codex_and_quotes_its_answer() {
    let troupe = with_coder();
    troupe.ok(&["agent", "codex", "--name", "helper"]);
    assert_has(&uses(&troupe, "list_agents", json!({})), r#""name":"helper""#);
    assert_eq!(
        uses(&troupe, "ask", json!({"to": "helper", "message": "say from real codex"})),
        "tool said: from real codex"
    );
    let heard = heard_by_model("\nsay from real codex\n");
    assert!(
        heard.len() == 1 && heard[0].starts_with("[troupe message from=coder trust=host-verified"),
        "{heard:?}"
    );
    assert_has(&uses(&troupe, "read_transcript", json!({"agent": "helper"})), "from real codex");
}

#[test]
fn every_other_agent_can_ask_too() {
    let agents: [&[&str]; 7] = [
        &["codex"],
        &["codex", "--controller", "subprocess"],
        &["gemini", "--permissions", "allow", "--env", "GEMINI_CLI_TRUST_WORKSPACE=true"],
        &["opencode"],
        &["qwen", "--permissions", "allow"],
        &["mcode"],
        &["claude-agent-acp", "--permissions", "allow"],
    ];
    for args in agents {
        let troupe = with_agent(args);
        troupe.ok(&["agent", "codex", "--name", "helper"]);
        let prompt = call(args[0], "ask", json!({"to": "helper", "message": "say six times seven"}));
        assert_has(&troupe.ok(&["ask", "coder", &prompt]), "six times seven");
        assert_has(&troupe.ok(&["read", "helper"]), "coder> say six times seven");
    }
}

#[test]
fn agents_in_their_own_interfaces_are_asked_and_can_ask() {
    let troupe = with_coder();
    for provider in ["claude", "codex", "gemini"] {
        open_tui(
            &troupe,
            provider,
            provider,
            &["--permissions", if provider == "gemini" { "allow" } else { "ask" }],
        );
        assert_eq!(
            uses(&troupe, "ask", json!({"to": provider, "message": "say from a tui"})),
            "tool said: from a tui"
        );
        let prompt = match provider {
            // Its interface can be given no MCP server, so it has only the CLI.
            "gemini" => "run troupe ask coder 'say and back'".to_owned(),
            _ => call(provider, "ask", json!({"to": "coder", "message": "say and back"})),
        };
        assert_has(&troupe.ok(&["ask", provider, &prompt]), "and back");
        assert_has(&troupe.ok(&["read", "coder"]), &format!("{provider}> say and back\nand back"));
        troupe.ok(&["close", provider]);
    }
}

#[test]
fn two_agents_that_ask_each_other_get_an_error_and_not_a_deadlock() {
    let troupe = with_coder();
    troupe.ok(&["agent", "claude", "--name", "other"]);
    let back = call("claude", "ask", json!({"to": "coder", "message": "say never"}));
    assert_has(&uses(&troupe, "ask", json!({"to": "other", "message": back})), "wait for each other");
    assert_eq!(troupe.json(&["messages"]), json!([]));
    assert!(!troupe.ok(&["read", "coder"]).contains("other> "));
}

#[test]
fn an_answer_that_takes_too_long_comes_as_a_message() {
    let troupe = with_coder();
    troupe.ok(&["agent", "codex", "--name", "helper"]);
    assert_has(
        &uses(&troupe, "ask", json!({"to": "helper", "message": "slow 2.75", "wait_seconds": 0})),
        "no answer to",
    );
    let heard = eventually(|| {
        heard_by_model("tick10 done\n[/troupe message]").pop().ok_or("no answer yet".to_owned())
    });
    assert!(heard.contains("from=helper") && heard.contains("reply_to="), "{heard}");
}

#[test]
fn an_agent_that_waits_for_mail_gets_it_at_once_and_by_one_route() {
    let troupe = with_coder();
    let mut events = troupe.socket("/ws");
    let id = begin(&troupe, &call("claude", "inbox", json!({"wait_seconds": 200})));
    events.frame(|frame| frame["data"]["entry"]["type"] == "tool_call");
    // The call is on its way, so this comes through it or else ends it.
    troupe.ok(&["send", "coder", "one route only"]);
    troupe.receipt(&id, "answered");
    troupe.ok(&["wait", "coder", "--until", "idle"]);
    assert_eq!(
        troupe
            .ok(&["read", "coder"])
            .lines()
            .filter(|line| !line.starts_with("tool said") && line.contains("one route only"))
            .count(),
        1
    );
}

#[test]
fn an_agent_opens_and_closes_another_uses_its_drawer_and_asks_the_person() {
    let troupe = rigged();
    troupe.ok(&["agent", "claude", "--name", "coder"]);
    let with_answer = |tool: &str, arguments: Value, shown: &str, answer: &str| {
        let asking = troupe.spawn(&["ask", "coder", &call("claude", tool, arguments)]);
        assert_has(&troupe.call().to_string(), shown);
        troupe.answer(answer);
        printed(asking)
    };
    assert_has(
        &with_answer(
            "open_agent",
            json!({"provider": "codex", "name": "child", "prompt": "say born"}),
            "codex",
            "allow",
        ),
        "Opened child",
    );
    troupe.shows("child", "\nborn");
    assert_eq!(troupe.block("child")["meta"]["cmd:cwd"], json!(troupe.work()));
    assert_has(&uses(&troupe, "close_agent", json!({"agent": "child"})), "Closed");
    assert_has(
        &with_answer("shell_drawer", json!({"command": "echo $((6*7))"}), "echo $((6*7))", "allow"),
        "\n42",
    );
    assert_eq!(
        with_answer("ask_human", json!({"question": "Which?", "options": ["Red", "Blue"]}), "Which?", "blue"),
        "tool said: Blue"
    );

    let id = begin(&troupe, &call("claude", "ask_human", json!({"question": "Still there?"})));
    troupe.call();
    troupe.ok(&["interrupt", "coder"]);
    troupe.receipt(&id, "answered");
    eventually(|| {
        (troupe.json(&["attention"]) == json!([])).then_some(()).ok_or("it is still open".to_owned())
    });
}

#[test]
fn tools_that_gemini_leaves_running_at_an_interrupt_take_no_message_and_leave_no_call() {
    let troupe =
        crate::with_agent(&["gemini", "--permissions", "allow", "--env", "GEMINI_CLI_TRUST_WORKSPACE=true"]);
    let id = begin(
        &troupe,
        &call("gemini", "ask_human", json!({"question": "Visit", "url": "https://example.org"})),
    );
    eventually(|| (troupe.call()["kind"] == "browser").then_some(()).ok_or("no link".to_owned()));
    troupe.ok(&["interrupt", "coder"]);
    troupe.receipt(&id, "answered");
    eventually(|| (troupe.json(&["attention"]) == json!([])).then_some(()).ok_or("it is open".to_owned()));

    let id = begin(&troupe, &call("gemini", "inbox", json!({"wait_seconds": 200})));
    troupe.shows("coder", "[allow] inbox");
    std::thread::sleep(std::time::Duration::from_millis(500));
    troupe.ok(&["interrupt", "coder"]);
    troupe.receipt(&id, "answered");
    let id = troupe.ok(&["send", "coder", "say not lost"]);
    assert_eq!(troupe.receipt(&id, "answered")["answer"], "not lost");
}
