//! Panics inside actors, by the crash drill.

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, eventually, is_alive, printed};

use crate::stand_in::{received, with_bot};

#[test]
fn crashing_every_actor_loses_nothing() {
    let troupe = with_bot();
    troupe.shell("sh");
    troupe.enter("sh", "KEPT=value; echo drawn-$((1+1))");
    let mut viewer = troupe.socket("/api/v1/blocks/sh/attach");
    viewer.until_text("drawn-2");
    let mut subscriber = troupe.socket("/ws");
    subscriber.call("eventsub", json!({"event": "userattention", "allscopes": true}));
    subscriber.frames.clear();
    let question = troupe.spawn(&["ask-human", "still open?"]);
    let call = troupe.call();
    let turn = troupe.spawn(&["ask", "bot", "stall go"]);
    troupe.shows("bot", "stall go");
    let held = troupe.ok(&["send", "bot", "held back"]);
    let pids = [troupe.pid_of("sh"), troupe.pid_of("bot"), troupe.server_pid()];

    for _ in 0..2 {
        let mut kinds = troupe.crash_every_actor();
        kinds.sort();
        let every_kind = "access agent attention bus call client client messaging metrics registry store terminal watchdog";
        assert_eq!(kinds.join(" "), every_kind);
    }

    assert_eq!([troupe.pid_of("sh"), troupe.pid_of("bot"), troupe.server_pid()], pids);
    assert_has(&troupe.ok(&["read", "sh"]), "drawn-2");
    viewer.press("echo $KEPT-again\r");
    viewer.until_text("value-again");
    assert_eq!(troupe.call(), call);
    troupe.answer("yes");
    assert_eq!(printed(question), "yes");
    subscriber.frame(|frame| frame["data"]["active"] == false);
    assert_eq!(
        subscriber.frames.iter().map(|frame| frame["data"]["active"].clone()).collect::<Vec<_>>(),
        [true, false]
    );
    troupe.touch("go");
    assert_eq!(printed(turn), "done");
    assert_eq!(troupe.receipt(&held, "answered")["answer"], "held back");
    assert_eq!(received(&troupe), ["stall go", "held back"]);
}

fn crash_until(troupe: &Troupe, address: &str, is_over: impl Fn(&Value) -> bool) {
    let crash = || troupe.post(&format!("/admin/actors/{address}/crash"), Value::Null).expect(200);
    assert!((0..20).any(|_| is_over(&crash())), "{address} never spent its budget");
}

#[test]
fn a_block_that_keeps_crashing_is_set_aside_with_its_process_until_it_is_restarted() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    let pid = troupe.pid_of("sh");
    crash_until(&troupe, "block:sh", |actor| actor["state"] == "failed");
    assert_eq!(troupe.block("sh")["state"], "unknown");
    assert_has(&troupe.fails(1, &["read", "sh"]), "crashed too often");
    assert_has(&troupe.ok(&["tree"]), "crash drill");
    assert!(is_alive(pid));

    troupe.post("/admin/actors/block:sh/restart", Value::Null).expect(200);
    troupe.enter("sh", "echo pid-$$");
    troupe.shows("sh", &format!("pid-{pid}"));
}

#[test]
fn a_top_actor_that_keeps_crashing_gets_the_server_replaced() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    let (shell, server) = (troupe.pid_of("sh"), troupe.server_pid());
    crash_until(&troupe, "registry", |actor| actor["restarts"] == 15);
    let _last_straw = troupe.request("POST", "/admin/actors/registry/crash").json(Value::Null).begin();
    eventually(
        || if troupe.server_pid() != server { Ok(()) } else { Err("the same server runs".to_owned()) },
    );
    assert_eq!(troupe.pid_of("sh"), shell);
}
