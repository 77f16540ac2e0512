//! Usage, budgets, sleep, and the chat and doctor that show them.

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, eventually, is_alive};

use crate::{begin, entries, last_result, rigged, set_meta, with_agent};

fn usage(troupe: &Troupe) -> Value {
    troupe.block("coder")["status"]["usage"].clone()
}

fn reaches(troupe: &Troupe, state: &str) -> Value {
    eventually(|| {
        Some(troupe.block("coder")).filter(|block| block["state"] == state).ok_or(troupe.ok(&["ls"]))
    })
}

#[test]
fn three_like_turns_use_three_times_one_across_a_restart() {
    for args in [&["claude"][..], &["codex"], &["codex", "--controller", "subprocess"], &["claude-agent-acp"]]
    {
        let troupe = with_agent(args);
        troupe.ok(&["ask", "coder", "say x"]);
        let one = usage(&troupe);
        troupe.ok(&["ask", "coder", "say x"]);
        troupe.ok(&["restart", "coder"]);
        troupe.ok(&["ask", "coder", "say x"]);
        let three = usage(&troupe);
        assert_eq!(three["output_tokens"], one["output_tokens"].as_u64().unwrap() * 3, "{args:?}");
        assert_eq!(one["cost_usd"].is_null(), args[0] == "codex");
        let ratio = one["cost_usd"].as_f64().map_or(3.0, |one| three["cost_usd"].as_f64().unwrap() / one);
        // claude-agent-acp also pays for a title. Counting twice would give 5 or more.
        assert!((2.5..4.5).contains(&ratio), "{args:?}: {one} {three}");
    }
}

#[test]
fn a_budget_stops_the_agent_and_asks_the_person() {
    for args in [
        ["claude", "--budget", "0.000001"],
        ["codex", "--token-budget", "1"],
        ["codex", "--budget", "0.000001"],
    ] {
        let troupe = with_agent(&args);
        assert_eq!(troupe.ok(&["ask", "coder", "say one"]), "one");
        assert_has(troupe.call()["text"].as_str().unwrap(), "budget");
        let held = troupe.ok(&["send", "coder", "say two"]);
        eventually(|| {
            Some(troupe.receipt(&held, "held")["reason"].to_string())
                .filter(|why| why.contains("budget"))
                .ok_or("not held".to_owned())
        });
        troupe.answer("deny");
        assert_has(troupe.receipt(&held, "answered")["reason"].as_str().unwrap(), "allowed no more");
        set_meta(&troupe, json!({"agent:budgetusd": 100, "agent:budgettokens": null}));
        assert_eq!(troupe.ok(&["ask", "coder", "say three"]), "three");
        assert_eq!(troupe.json(&["attention"]), json!([]));
    }
}

#[test]
fn an_agent_that_reports_usage_late_is_stopped_within_its_turn() {
    for args in [&["opencode"][..], &["codex", "--controller", "subprocess"]] {
        let troupe = with_agent(&[args, &["--token-budget", "400", "--permissions", "allow"]].concat());
        let id = begin(&troupe, &format!("run sleep 600 # {}", "long ".repeat(400)));
        assert_has(troupe.receipt(&id, "answered")["reason"].as_str().unwrap(), "stopped at its budget");
        assert_has(troupe.call()["text"].as_str().unwrap(), "its budget is 400");
        troupe.answer("allow");
        troupe.ok(&["wait", "coder", "--until", "idle"]);
        assert_eq!(last_result(&troupe)["status"], "completed", "{args:?}");
    }
}

#[test]
fn an_idle_agent_sleeps_unless_it_has_background_work_and_wakes_with_its_conversation() {
    let troupe = with_agent(&["claude", "--permissions", "allow"]);
    troupe.ok(&[
        "ask",
        "coder",
        "run setsid sh -c 'echo $$ > job; until [ -e stop ]; do sleep 0.1; done' >/dev/null 2>&1 &",
    ]);
    let (agent, job) = (troupe.pid_of("coder"), troupe.pid_in("job"));
    set_meta(&troupe, json!({"agent:sleepaftermins": 0.002}));
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(is_alive(agent) && is_alive(job));
    troupe.touch("stop");
    reaches(&troupe, "asleep");
    assert!(!is_alive(agent));
    assert_has(&troupe.ok(&["ask", "coder", "history"]), "run setsid");
}

#[test]
fn retries_show_as_limited() {
    for (provider, status) in [("codex", "401"), ("opencode", "429"), ("qwen", "429"), ("mcode", "429")] {
        let troupe = with_agent(&[provider]);
        begin(&troupe, &format!("fail {status}"));
        assert_has(reaches(&troupe, "limited")["status"]["reason"].as_str().unwrap(), "retrying");
    }
}

#[test]
fn a_block_that_opts_in_waits_for_a_limit_to_reset() {
    let troupe = with_agent(&["codex", "--continue-on-limit"]);
    troupe.fails(1, &["ask", "coder", "fail 429"]);
    reaches(&troupe, "limited");
    troupe.ok(&["interrupt", "coder"]);
    assert_eq!(troupe.ok(&["ask", "coder", "say on"]), "on");
}

#[test]
fn attach_is_a_chat_that_streams_answers_requests_and_interrupts() {
    let troupe = with_agent(&["codex", "--prompt", "say opening words"]);
    troupe.ok(&["wait", "coder", "--until", "idle"]);
    let mut window = troupe.in_terminal(r#"trap : INT; "$TROUPE" attach coder; echo left-$?"#);
    window.shows("opening words\r\nopening words");
    window.press("run sh -c \"touch made\"\r");
    window.shows("your next line answers");
    window.press("allow\r");
    window.shows("[allow]");
    troupe.ok(&["wait", "coder", "--until", "idle"]);
    window.press("slow 600\r");
    window.shows("tick2");
    window.press("\x03");
    window.shows("[aborted]");
    window.press("\x04");
    window.shows("left-0");
    assert!(troupe.work().join("made").exists() && last_result(&troupe)["status"] == "aborted");
    assert_eq!(entries(&troupe).iter().filter(|entry| entry["type"] == "user").count(), 3);
}

#[test]
fn doctor_finds_the_pinned_version_of_each_agent() {
    let pinned = include_str!("package.json");
    let found = rigged().json(&["doctor"])["providers"].take();
    assert_eq!(found.as_array().unwrap().len(), 7);
    for finding in found.as_array().unwrap() {
        assert!(
            finding["version"].is_string() && pinned.contains(&finding["version"].to_string()),
            "{finding}"
        );
    }
}

#[test]
fn an_agent_held_by_its_openers_budget_says_so_and_the_person_is_asked_again() {
    let troupe = with_agent(&["claude", "--token-budget", "300", "--permissions", "allow"]);
    troupe.ok(&["ask", "coder", "run troupe agent codex --name kid"]);
    assert_eq!(troupe.ok(&["ask", "kid", "say one"]), "one");
    troupe.answer("deny");
    troupe.shows("coder", "[deny] Let it spend");
    let held = troupe.ok(&["send", "kid", "say two"]);
    assert_eq!(troupe.block("kid")["state"], "limited");
    troupe.answer("allow");
    assert_eq!(troupe.receipt(&held, "answered")["answer"], "two");
}

#[test]
fn a_turn_that_a_stop_cuts_is_still_paid_for() {
    let troupe = with_agent(&["claude"]);
    troupe.ok(&["ask", "coder", "say x"]);
    let one = usage(&troupe)["cost_usd"].as_f64().unwrap();
    begin(&troupe, "run touch file");
    troupe.call();
    troupe.ok(&["server", "stop"]);
    reaches(&troupe, "asleep");
    assert!(usage(&troupe)["cost_usd"].as_f64().unwrap() > one * 1.5);
}

#[test]
fn an_adopted_conversation_is_not_charged_for_its_past() {
    let args = ["codex", "--controller", "subprocess"];
    let troupe = with_agent(&args);
    (0..3).for_each(|_| drop(troupe.ok(&["ask", "coder", "say x"])));
    let (id, one) = (last_result(&troupe)["session_id"].clone(), last_result(&troupe)["usage"].clone());
    troupe.ok(&["close", "coder"]);
    troupe.ok(&[&["agent", "--name", "coder", "--resume", id.as_str().unwrap()], &args[..]].concat());
    (0..2).for_each(|_| drop(troupe.ok(&["ask", "coder", "say x"])));
    assert_eq!(usage(&troupe), one);
}
