//! CPU and memory per block, and the watchdog.

use serde_json::json;
use troupe_rig::{Troupe, assert_has, eventually, is_alive};

use crate::stand_in::with_bot;

#[test]
fn a_listing_counts_the_whole_tree_also_what_has_detached() {
    let troupe = Troupe::default();
    troupe.script(
        "hog",
        "#!/bin/bash\nheld=$(head -c 40000000 /dev/zero | tr '\\0' x); echo $$ >held; while :; do :; done",
    );
    troupe.ok(&["run", "--name", "busy", "--", "env -i /usr/bin/setsid -f ./hog; exec cat"]);
    troupe.ok(&["run", "--name", "quiet", "--", "cat"]);
    troupe.pid_in("held");
    let [busy, quiet] = eventually(|| {
        let [busy, quiet] = [0, 1].map(|at| troupe.json(&["ls"])[at]["stats"].clone());
        if busy["cpu_percent"].as_f64() > Some(5.0) { Ok([busy, quiet]) } else { Err(busy.to_string()) }
    });
    assert!(busy["memory_bytes"].as_u64() > Some(40_000_000) && busy["processes"] == 2, "{busy}");
    assert!(quiet["memory_bytes"].as_u64() < Some(10_000_000) && quiet["cpu_percent"] == 0.0, "{quiet}");
    assert_has(&troupe.ok(&["ls"]), " MiB");
}

#[test]
fn events_are_sampled_only_for_a_socket_that_names_them() {
    let troupe = Troupe::default();
    let id = troupe.shell("sh");
    let (mut bystander, mut watcher) = (troupe.socket("/ws"), troupe.socket("/ws"));
    bystander.catch_up(&troupe);
    assert_eq!((bystander.events("blockstats"), &troupe.actors()["metrics"]["handled"]), (vec![], &json!(0)));
    watcher.call("eventsub", json!({"event": "blockstats"}));
    troupe.post("/admin/actors/metrics/crash", json!({})).expect(200);
    while watcher.events("blockstats").len() < 2 {
        assert!(watcher.read());
    }
    assert!(
        watcher.events("blockstats").iter().all(|stats| stats["blockid"] == id && stats["processes"] == 1)
    );
}

#[test]
fn a_terminal_past_its_runtime_is_stopped_with_a_note_and_kept() {
    let troupe = Troupe::default();
    let unlimited = troupe.ok(&["run", "--", "cat"]);
    let id =
        troupe.open(json!({"cmd": "while :; do echo busy; sleep 0.05; done", "cmd:closeonexitforce": true}));
    let limit = json!({"meta": {"term:agentmaxruntimehours": 0.0001}});
    troupe.request("PATCH", &format!("/api/v1/blocks/{id}")).json(limit).send().expect(200);
    troupe.shows(&id, "[stopped: it ran for its limit of 0.0001 hours]");
    assert_has(troupe.block(&id)["status"]["reason"].as_str().unwrap(), "limit");
    assert_eq!(troupe.block(&unlimited)["state"], "working");
}

#[test]
fn an_idle_agent_is_stopped_but_not_while_it_waits_for_a_person_and_wakes_for_a_message() {
    let troupe = with_bot();
    let (token, pid) = (troupe.token_of("bot"), troupe.pid_of("bot"));
    troupe
        .request("POST", "/api/v1/attention")
        .token(&token)
        .json(json!({"text": "go on?"}))
        .send()
        .expect(201);
    let limit = json!({"meta": {"term:agentidletimeoutmins": 0.02}});
    troupe.request("PATCH", "/api/v1/blocks/bot").json(limit).send().expect(200);
    let clock = troupe.open(json!({"cmd": "cat", "term:agentidletimeoutmins": 0.04}));
    troupe.ok(&["wait", &clock, "--until", "exit"]);
    assert!(is_alive(pid));

    troupe.answer("yes");
    troupe.shows("bot", "it was idle for its limit of 0.02 minutes");
    assert!(!is_alive(pid));
    troupe
        .request("PATCH", "/api/v1/blocks/bot")
        .json(json!({"meta": {"term:agentidletimeoutmins": null}}))
        .send()
        .expect(200);
    assert_eq!(troupe.ok(&["ask", "bot", "awake"]), "awake");
}
