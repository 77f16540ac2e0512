//! The time of day jumps, as libfaketime makes it for every process of one home.

use serde_json::json;
use troupe_rig::assert_has;

use crate::stand_in::{received, tui_provider, with_bots};

#[test]
fn messages_go_on_when_the_clock_is_set_back_and_one_that_expires_by_a_jump_says_so() {
    let mut troupe = with_bots(&tui_provider(), &[]);
    let file = troupe.work().join("offset");
    let set_clock = |offset: &str| {
        std::fs::write(file.with_extension("new"), offset).unwrap();
        std::fs::rename(file.with_extension("new"), &file).unwrap();
    };
    set_clock("+0");
    let library = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    let faked = [
        ("LD_PRELOAD", &*library),
        ("FAKETIME_TIMESTAMP_FILE", file.to_str().unwrap()),
        ("FAKETIME_NO_CACHE", "1"),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
    ];
    troupe.env.extend(faked.map(|(name, value)| (name.to_owned(), value.to_owned())));
    troupe.ok(&["agent", "stand-in", "--name", "bot", "--env", "LD_PRELOAD="]);
    troupe.ok(&["agent", "fake", "--tui", "--name", "tui", "--env", "LD_PRELOAD="]);
    troupe.ok(&["register", "away"]);
    let held = troupe.ok(&["send", "away", "waits"]);
    let call = troupe.post("/api/v1/attention", json!({"text": "Well?"})).expect(201);
    let ask_both = |text: &str| {
        let sent = ["bot", "tui"].map(|agent| {
            let receipt = troupe.receipt(&troupe.ok(&["send", agent, text]), "answered");
            assert_eq!(receipt["state"], "answered");
            receipt["sent_ms"].as_i64().unwrap()
        });
        sent[0] - call["since_ms"].as_i64().unwrap()
    };

    ask_both("now");
    set_clock("-3d");
    assert!(ask_both("earlier") < -86_400_000);
    troupe.kill_server();
    ask_both("restarted");
    assert_eq!(troupe.receipt(&held, "held")["state"], "held");
    set_clock("+3d");
    troupe.kill_server();
    assert!(ask_both("later") > 86_400_000);
    assert_has(&troupe.receipt(&held, "answered").to_string(), "expired");
    assert_eq!(troupe.get(&format!("/api/v1/attention/{}", call["key"].as_str().unwrap()))["active"], true);
    assert_eq!(received(&troupe), ["now", "earlier", "restarted", "later"].map(|text| [text; 2]).concat());
}
