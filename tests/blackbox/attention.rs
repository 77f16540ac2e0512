//! `troupe ask-human`, `attention` and `answer`.

use serde_json::json;
use troupe_rig::{Troupe, assert_has, printed};

#[test]
fn the_first_answer_wins_and_a_late_one_is_told_so() {
    let troupe = Troupe::default();
    let mut events = troupe.socket("/ws");
    let asker = troupe.spawn(&["ask-human", "Which colour?", "--option", "Red"]);
    let key = troupe.call()["key"].as_str().unwrap().to_owned();
    troupe.ok(&["answer", &key[..8], "red"]);
    assert_eq!(printed(asker), "Red");
    assert_has(&troupe.fails(1, &["answer", &key[..8], "blue"]), "already answered with \"Red\"");
    events.catch_up(&troupe);
    let announced: Vec<_> =
        events.events("userattention").iter().map(|call| call["active"].clone()).collect();
    assert_eq!(announced, [true, false]);
    assert_eq!(troupe.get("/api/v1/attention"), json!([]));
}

#[test]
fn a_question_and_its_asker_outlive_a_killed_server() {
    let troupe = Troupe::default();
    let asker = troupe.spawn(&["ask", "attention", "Still there?"]);
    let call = troupe.call();
    troupe.kill_server();
    assert_eq!(troupe.call(), call);
    troupe.answer("yes");
    assert_eq!(printed(asker), "yes");
}

#[test]
fn a_listing_shows_all_of_a_long_question_and_none_of_its_control_characters() {
    let troupe = Troupe::default();
    let text = format!("\x1b[2J{}\rthe end", "x".repeat(300));
    let call = troupe.post("/api/v1/attention", json!({"text": text})).expect(201);
    assert_eq!((call["text"].as_str().unwrap().chars().count(), &call["detail"]), (200, &json!(text)));
    let listing = troupe.ok(&["attention"]);
    assert_has(&listing, "\\rthe end");
    assert!(!listing.contains(['\x1b', '\r']));
}

#[test]
fn closing_a_block_cancels_its_questions() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "troupe", "ask-human", "anyone?"]);
    let call = troupe.call();
    assert_eq!(call["block_id"], id);
    troupe.ok(&["close", &id]);
    assert_has(&troupe.fails(1, &["answer", call["key"].as_str().unwrap(), "me"]), "cancelled");
}

#[test]
fn an_asker_is_blocked_until_it_dies_which_cancels_its_question() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    troupe.enter("sh", "troupe ask-human 'which?'");
    troupe.ok(&["wait", "sh", "--until", "blocked"]);
    troupe.kill_server();
    assert_eq!(
        (troupe.call()["text"].as_str(), troupe.block("sh")["state"].as_str()),
        (Some("which?"), Some("blocked"))
    );
    troupe.ok(&["interrupt", "sh"]);
    troupe.ok(&["wait", "sh", "--until", "idle"]);
    assert_eq!(troupe.get("/api/v1/attention"), json!([]));
}

fn endings(events: &mut troupe_rig::Socket, troupe: &Troupe) -> Vec<String> {
    events.catch_up(troupe);
    let ended = events.events("userattention").into_iter().filter(|call| call["active"] == false);
    ended
        .map(|call| {
            format!("{} {}", call["text"].as_str().unwrap(), call["outcome"]["end"].as_str().unwrap())
        })
        .collect()
}

#[test]
fn a_call_ends_once_by_its_timeout_a_cancel_or_its_askers_death() {
    let troupe = Troupe::default();
    let mut events = troupe.socket("/ws");
    assert_has(&troupe.fails(124, &["ask-human", "slow", "--timeout", "0.2"]), "did not answer");
    let call = troupe.post("/api/v1/attention", json!({"text": "unwanted"})).expect(201);
    let path = format!("/api/v1/attention/{}", call["key"].as_str().unwrap());
    troupe.request("DELETE", &path).send().expect(200);
    assert_has(&troupe.post(&format!("{path}/answer"), json!({"answer": "late"})).refused(409), "cancelled");

    troupe.ok(&["run", "--name", "asker", "--", "sleep", "600"]);
    let token = troupe.token_of("asker");
    let call = troupe
        .request("POST", "/api/v1/attention")
        .token(&token)
        .json(json!({"text": "orphan"}))
        .send()
        .expect(201);
    troupe
        .post(&format!("/admin/actors/attention:{}/crash", call["key"].as_str().unwrap()), json!({}))
        .expect(200);
    troupe.ok(&["interrupt", "asker"]);
    events.frame(|frame| frame["data"]["text"] == "orphan" && frame["data"]["active"] == false);
    assert_eq!(endings(&mut events, &troupe), ["slow timed_out", "unwanted cancelled", "orphan cancelled"]);

    let call = troupe.post("/api/v1/attention", json!({"text": "outlasts", "timeout": 1.5})).expect(201);
    troupe.kill_server();
    assert_eq!(
        troupe.get(&format!("/api/v1/attention/{}?wait=true", call["key"].as_str().unwrap()))["outcome"]["end"],
        "timed_out"
    );
}

#[test]
fn a_link_is_shown_whole_and_consent_takes_only_a_yes_or_a_no() {
    let troupe = Troupe::default();
    let visit = troupe.spawn(&["ask-human", "Sign in", "--url", "https://example.org/login?code=1"]);
    assert_eq!(troupe.call()["kind"], "browser");
    assert_has(&troupe.ok(&["attention"]), "https://example.org/login?code=1");
    troupe.answer("done");
    assert_eq!(troupe_rig::printed(visit), "done");
    for url in ["javascript:alert(1)", "https://a.example/\u{202e}gro", "https://a b"] {
        assert_has(&troupe.fails(1, &["ask-human", "x", "--url", url]), "http");
    }
    let consent = troupe.spawn(&["ask-human", "May I?", "--consent"]);
    assert_has(
        &troupe.fails(1, &["answer", troupe.call()["key"].as_str().unwrap(), "maybe"]),
        "consent request",
    );
    troupe.answer("deny");
    assert_has(&troupe_rig::complaint(1, consent), "denied");
}

#[test]
fn a_proposed_widget_is_saved_only_if_the_person_allows_it() {
    let troupe = crate::stand_in::with_bot();
    let widget = json!({"name": "Logs", "meta": {"controller": "cmd", "cmd": "echo $WORD", "cmd:env": {"WORD": "private"}}});
    for (answer, saved) in [("deny", 0), ("allow", 1)] {
        let proposal = troupe
            .request("POST", "/api/v1/attention")
            .token(&troupe.token_of("bot"))
            .json(json!({"text": "Handy", "widget": widget}));
        let call = proposal.send().expect(201);
        assert_eq!((&call["kind"], troupe.json(&["widget", "ls"])), (&json!("widget"), json!([])));
        assert_has(call["text"].as_str().unwrap(), "echo $WORD");
        troupe.kill_server();
        troupe.answer(answer);
        assert_eq!(troupe.json(&["widget", "ls"]).as_array().unwrap().len(), saved);
    }
    assert!(!troupe.ok(&["widget", "ls"]).contains("private"));
    troupe.shows(&troupe.ok(&["widget", "open", "logs"]), "private");
    troupe.ok(&["widget", "add", "--name", "logs", "--", "echo", "replaced"]);
    troupe.shows(&troupe.ok(&["widget", "open", "logs"]), "replaced");
    troupe.ok(&["widget", "rm", "LOGS"]);
    assert_has(&troupe.fails(1, &["widget", "open", "logs"]), "no widget");
}

#[test]
fn a_call_names_the_windows_that_show_its_pane_and_alerts_once_when_none_is_open() {
    use std::io::{BufRead, BufReader, Read, Write};
    let (webhook, scratch) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), Troupe::newcomer());
    let log = scratch.work().join("alerts");
    let troupe = Troupe::with_config(&format!(
        "[alerts]\ncommand = 'echo \"$TROUPE_CALL_FROM $TROUPE_CALL_TEXT\" >>{}'\nwebhook = 'http://{}/hook'",
        log.display(),
        webhook.local_addr().unwrap()
    ));
    let next_alert = || {
        let mut stream = BufReader::new(webhook.accept().unwrap().0);
        let head: Vec<_> =
            stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head
            .iter()
            .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())
            .unwrap();
        let body: serde_json::Value = serde_json::from_reader(stream.by_ref().take(length)).unwrap();
        stream.get_mut().write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
        body["text"].clone()
    };
    let id = troupe.shell("asker");
    let ask = |text: &str| {
        troupe
            .request("POST", "/api/v1/attention")
            .token(&troupe.token_of("asker"))
            .json(json!({"text": text}))
            .send()
            .expect(201)
    };
    let mut windows = [troupe.socket("/ws"), troupe.socket("/ws")];
    windows[0].call("window.show", json!({"window_id": "left", "block_ids": [id]}));
    windows[1].call("window.show", json!({"window_id": "right", "block_ids": []}));
    let seen = ask("seen");
    assert_eq!(seen["window_ids"], json!(["left"]));
    ask("$(touch marker); unseen");
    std::thread::sleep(std::time::Duration::from_millis(2_500));
    troupe.ok(&["answer", seen["key"].as_str().unwrap(), "ok"]);
    drop(windows);
    assert_eq!(next_alert(), "$(touch marker); unseen");
    assert_eq!(troupe.call()["window_ids"], json!([]));
    troupe.ok(&["server", "restart"]);
    ask("last");
    assert_eq!(next_alert(), "last");
    assert_eq!(std::fs::read_to_string(log).unwrap(), "asker $(touch marker); unseen\nasker last\n");
}
