//! The same cases for every agent. Each takes seconds to start, so one agent goes through them all.

use serde_json::json;
use troupe_rig::{Troupe, assert_has, complaint, eventually, is_alive, printed};

use crate::{begin, echo_config, last_result, set_meta, with_agent};

fn ask(troupe: &Troupe, text: &str) -> String {
    troupe.ok(&["ask", "coder", text])
}

fn turns(troupe: &Troupe) {
    assert_eq!(ask(troupe, "say first words"), "first words");
    let result = last_result(troupe);
    assert_eq!((&result["status"], &result["began_by"]["kind"]), (&json!("completed"), &json!("operator")));
    assert!(
        result["session_id"].is_string() && result["usage"]["output_tokens"].as_u64() > Some(0),
        "{result}"
    );
    assert_has(&ask(troupe, "history"), "say first words");
}

fn allow_and_deny(troupe: &Troupe) {
    for answer in ["allow", "deny"] {
        // MiniMax Code asks only about commands that it cannot read.
        let id = begin(troupe, &format!("run sh -c \"touch {answer}.txt\""));
        assert_has(&troupe.call().to_string(), &format!("touch {answer}.txt"));
        assert_eq!(troupe.block("coder")["state"], "blocked");
        troupe.answer(answer);
        assert_eq!(troupe.receipt(&id, "answered")["state"], "answered");
        assert_eq!(troupe.work().join(format!("{answer}.txt")).exists(), answer == "allow");
    }
    let asking = troupe.spawn(&["ask", "coder", "run sh -c \"touch never\""]);
    let call = troupe.call();
    troupe.ok(&["interrupt", "coder"]);
    assert_has(&complaint(1, asking), "interrupted");
    assert_has(&troupe.fails(1, &["answer", call["key"].as_str().unwrap(), "allow"]), "cancelled");
    assert!(!troupe.work().join("never").exists());
}

/// `codex exec` cannot ask, so the policy chooses its sandbox.
fn sandbox(troupe: &Troupe) {
    for policy in ["allow", "deny"] {
        set_meta(troupe, json!({"agent:permissions": policy}));
        ask(troupe, &format!("run touch {policy}.txt"));
        assert_eq!(troupe.work().join(format!("{policy}.txt")).exists(), policy == "allow");
    }
}

fn mid_turn(troupe: &Troupe) {
    let first = begin(troupe, "slow 2");
    let second = troupe.ok(&["send", "coder", "say second"]);
    assert_has(troupe.receipt(&second, "answered")["answer"].as_str().unwrap(), "second");
    assert_eq!(troupe.receipt(&first, "answered")["state"], "answered");
}

fn interrupt_and_timeout(troupe: &Troupe) {
    let id = begin(troupe, "slow 600");
    troupe.ok(&["interrupt", "coder"]);
    assert_eq!(troupe.receipt(&id, "answered")["state"], "failed");
    assert_eq!(last_result(troupe)["status"], "aborted");
    set_meta(troupe, json!({"agent:turntimeoutsecs": 1}));
    assert_has(&troupe.fails(1, &["ask", "coder", "slow 600"]), "limit of 1 s");
    assert_eq!(last_result(troupe)["status"], "timeout");
    set_meta(troupe, json!({"agent:turntimeoutsecs": null}));
    assert_eq!(ask(troupe, "say after"), "after");
}

fn model_error(troupe: &Troupe) {
    assert_has(&troupe.fails(1, &["ask", "coder", "fail 401"]), "It needs to be signed in");
    assert_eq!(last_result(troupe)["status"], "failed");
    assert_eq!(ask(troupe, "say recovered"), "recovered");
}

fn resume_with_a_new_mcp_server(troupe: &Troupe) {
    let before = troupe.block("coder");
    set_meta(troupe, json!({"agent:mcp": echo_config(), "agent:permissions": "allow"}));
    assert_has(&ask(troupe, "history"), "say first words");
    assert_ne!(troupe.block("coder")["status"]["spawn_ts_ms"], before["status"]["spawn_ts_ms"]);
    assert_eq!(last_result(troupe)["session_id"], before["meta"]["agent:sessionid"]);
    assert_has(&ask(troupe, r#"call echo_back {"text": "through mcp"}"#), "echo:through mcp");
}

fn stale_resume(troupe: &Troupe) {
    troupe.ok(&["wait", "coder", "--until", "idle"]);
    set_meta(troupe, json!({"agent:sessionid": "0199aaaa-bbbb-7ccc-8ddd-eeeeffff0000", "agent:mcp": null}));
    assert_eq!(ask(troupe, "history"), "history: history");
    assert_eq!(last_result(troupe)["resume_rejected"], true);
    assert_eq!(troupe.ok(&["read", "coder"]).matches("was not found").count(), 1);
}

fn interrupt_during_a_tool(troupe: &Troupe) {
    let id = begin(troupe, "run sh -c \"touch began && exec sleep 986\"");
    let is_tool =
        |pid: &u64| std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line == b"sleep\x00986\0");
    let tool = eventually(|| {
        troupe.family_of(troupe.keeper_pid()).into_iter().find(is_tool).ok_or("no tool yet".to_owned())
    });
    troupe.ok(&["interrupt", "coder"]);
    assert_eq!(troupe.receipt(&id, "answered")["state"], "failed");
    eventually(|| (!is_alive(tool)).then_some(()).ok_or("the tool runs on".to_owned()));
}

fn close_during_a_tool(troupe: &Troupe) {
    let asking = troupe.spawn(&["ask", "coder", "run sh -c \"touch running && exec sleep 987\""]);
    eventually(|| troupe.work().join("running").exists().then_some(()).ok_or("no tool yet".to_owned()));
    let family = troupe.family_of(troupe.pid_of("coder"));
    printed(troupe.spawn(&["close", "coder"]));
    complaint(1, asking);
    assert!(family.len() > 1 && !family.into_iter().any(is_alive));
}

fn conforms(args: &[&str], permissions: fn(&Troupe)) {
    let troupe = with_agent(&[args, &["--env", "CLAUDE_CODE_MAX_RETRIES=1"]].concat());
    let cases = [
        turns,
        permissions,
        mid_turn,
        interrupt_and_timeout,
        model_error,
        resume_with_a_new_mcp_server,
        stale_resume,
        interrupt_during_a_tool,
        close_during_a_tool,
    ];
    cases.iter().for_each(|case| case(&troupe));
}

macro_rules! agents {
    ($($name:ident: $args:expr, $permissions:ident;)*) => {
        $(#[test] fn $name() { conforms(&$args, $permissions) })*
    };
}

agents! {
    claude: ["claude"], allow_and_deny;
    claude_per_turn: ["claude", "--controller", "subprocess"], allow_and_deny;
    codex: ["codex"], allow_and_deny;
    codex_per_turn: ["codex", "--controller", "subprocess"], sandbox;
    claude_agent_acp: ["claude-agent-acp"], allow_and_deny;
    gemini: ["gemini", "--env", "GEMINI_CLI_TRUST_WORKSPACE=true"], allow_and_deny;
    opencode: ["opencode"], allow_and_deny;
    qwen: ["qwen"], allow_and_deny;
    mcode: ["mcode"], allow_and_deny;
}
