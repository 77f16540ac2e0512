//! What we send to Codex and to an ACP agent, checked against the schemas that they publish.

use std::process::Command;

use serde_json::json;
use troupe_rig::assert_has;

use crate::{begin, echo_config, rigged, set_meta};

/// Goes through every frame that we can send, and returns the methods that were checked.
fn checked(provider: &str, protocol: &str) -> String {
    let troupe = rigged();
    let tap = troupe
        .script("tap", &format!("#!/bin/bash\nexec {provider} \"$@\" < <(tee -a sent) > >(tee -a heard)\n"));
    let (tap, mcp) = (format!("cmd={tap}"), format!("agent:mcp={}", echo_config()));
    troupe.ok(&["agent", provider, "--name", "coder", "--meta", &tap, "--meta", &mcp]);
    for (prompt, answer) in [
        ("run sh -c \"touch a\"", "allow"),
        ("run sh -c \"touch b\"", "deny"),
        (r#"call echo_back {"text": "x"}"#, "allow"),
    ] {
        let id = begin(&troupe, prompt);
        troupe.answer(answer);
        troupe.receipt(&id, "answered");
    }
    begin(&troupe, "slow 2");
    troupe.receipt(&troupe.ok(&["send", "coder", "say joined"]), "answered");
    let id = begin(&troupe, "run sh -c \"touch c\"");
    troupe.call();
    troupe.ok(&["interrupt", "coder"]);
    troupe.receipt(&id, "answered");
    set_meta(&troupe, json!({"agent:effort": "low"}));
    assert_eq!(troupe.ok(&["ask", "coder", "say resumed"]), "resumed");

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/validate.js");
    let output = Command::new("node").args([script, protocol]).current_dir(troupe.work()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn codex() {
    let checked = checked("codex", "codex");
    for method in
        ["thread/start", "thread/resume", "turn/steer", "turn/interrupt", "requestApproval", "elicitation"]
    {
        assert_has(&checked, method);
    }
}

#[test]
fn acp() {
    let checked = checked("claude-agent-acp", "acp");
    for method in ["session/new", "session/prompt", "session/cancel", "session/request_permission"] {
        assert_has(&checked, method);
    }
}
