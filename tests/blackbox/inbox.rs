//! Outside programs, which collect their messages; and `troupe mcp`, as any client would drive it.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, eventually, printed};

use crate::stand_in::{received, with_bot};

fn collect(troupe: &Troupe, token: &str, query: &str) -> Vec<Value> {
    troupe.request("GET", &format!("/api/v1/inbox?{query}")).token(token).send().expect(200)["messages"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_message_comes_again_until_it_is_acknowledged_and_an_ask_waits_for_the_reply() {
    let troupe = Troupe::default();
    let token = troupe.ok(&["register", "ci"]);
    assert_has(&troupe.fails(1, &["register", "CI"]), "in use");
    assert!(collect(&troupe, &token, "wait=0.05").is_empty());
    let asking = troupe.spawn(&["ask", "ci", "is it green?"]);
    let first = collect(&troupe, &token, "wait=20").remove(0);
    assert_eq!(
        (&first["message"], &first["repeat"], &first["wants_answer"]),
        (&json!("is it green?"), &json!(false), &json!(true))
    );
    troupe.kill_server();
    let again = collect(&troupe, &token, "").remove(0);
    assert_eq!((&again["request_id"], &again["repeat"]), (&first["request_id"], &json!(true)));
    assert!(collect(&troupe, &token, &format!("after={}", first["seq"])).is_empty());
    let id = first["request_id"].as_str().unwrap();
    assert_eq!(troupe.receipt(id, "held")["state"], "accepted");
    troupe
        .request("POST", &format!("/api/v1/messages/{id}/reply"))
        .token(&token)
        .json(json!({"message": "green"}))
        .send()
        .expect(202);
    assert_eq!(printed(asking), "green");
    assert_has(
        &troupe.request("GET", "/api/v1/inbox?wait=301").token(&token).send().refused(400),
        "300 seconds",
    );
}

#[test]
fn a_program_that_registers_again_with_its_uid_keeps_its_messages_and_evicts_the_old_one() {
    let troupe = with_bot();
    let old = troupe.ok(&["register", "ci", "--uid", "pipeline"]);
    troupe.ok(&["send", "ci", "kept", "--from", "bot"]);
    let new = troupe.ok(&["register", "ci", "--uid", "pipeline"]);
    assert_eq!(troupe.request("GET", "/api/v1/inbox").token(&old).send().status, 401);
    assert_eq!(troupe.request("GET", "/admin/actors").token(&new).send().status, 403);
    let message: Value = serde_json::from_str(&troupe.ok(&["inbox", "ci", "--json"])).unwrap();
    assert_has(message["text"].as_str().unwrap(), "from=bot trust=self-declared");
    assert_eq!(troupe.ok(&["inbox", "ci"]), "");
    troupe.fails(124, &["inbox", "ci", "--timeout", "0.1"]);

    let id = message["request_id"].as_str().unwrap();
    let reply = troupe
        .request("POST", &format!("/api/v1/messages/{id}/reply"))
        .token(&new)
        .json(json!({"message": "seen"}))
        .send();
    troupe.receipt(reply.expect(202)["request_id"].as_str().unwrap(), "answered");
    assert_has(&received(&troupe)[0], "from=ci trust=host-verified");
    assert_has(&received(&troupe)[0], &format!("reply_to={id}]\nseen"));
    let left = troupe.ok(&["send", "ci", "never collected"]);
    troupe.ok(&["unregister", "ci"]);
    assert_eq!(troupe.receipt(&left, "answered")["state"], "failed");
}

/// Repeats a request that is safe to repeat, through kills and full queues.
fn insist(troupe: &Troupe, method: &str, path: &str, body: &Value) -> Value {
    eventually(|| match troupe.request(method, path).json(body.clone()).try_send() {
        Some(reply) if reply.status < 300 => {
            serde_json::from_str(&reply.text).map_err(|error| error.to_string())
        }
        Some(reply) if [429, 503].contains(&reply.status) => Err(reply.text),
        Some(reply) => panic!("{reply:?}"),
        None => Err("no reply".to_owned()),
    })
}

#[test]
fn of_ten_thousand_messages_through_twenty_kills_none_is_lost_or_out_of_order_and_any_repeat_is_marked() {
    const SENDERS: usize = 10;
    const EACH: usize = 1_000;
    let (troupe, sent, mut collected) = (with_bot(), AtomicUsize::new(0), Vec::new());
    troupe.ok(&["register", "outside"]);
    std::thread::scope(|scope| {
        for sender in 0..SENDERS {
            let (troupe, sent) = (&troupe, &sent);
            scope.spawn(move || {
                let path = format!("/api/v1/actors/agent:{}/messages", ["bot", "outside"][sender % 2]);
                for n in 0..EACH {
                    insist(
                        troupe,
                        "POST",
                        &path,
                        &json!({"message": format!("{sender} {n}"), "request_id": format!("{sender}-{n}")}),
                    );
                    sent.fetch_add(1, SeqCst);
                }
            });
        }
        scope.spawn(|| {
            let (mut after, mut seen) = (json!(0), std::collections::HashSet::new());
            while seen.len() < SENDERS / 2 * EACH {
                let inbox = insist(
                    &troupe,
                    "GET",
                    &format!("/api/v1/inbox?target=outside&wait=25&after={after}"),
                    &Value::Null,
                );
                let messages = inbox["messages"].as_array().unwrap();
                assert!(!messages.is_empty(), "only {} arrived", seen.len());
                for message in messages {
                    let text = message["message"].as_str().unwrap().to_owned();
                    if seen.insert(text.clone()) {
                        collected.push(text)
                    } else {
                        assert_eq!(message["repeat"], true)
                    }
                    after = message["seq"].clone();
                }
            }
        });
        for kill in 1..=20 {
            eventually(|| {
                (sent.load(SeqCst) >= kill * 480).then_some(()).ok_or(format!("only {sent:?} were sent"))
            });
            troupe.kill_server();
        }
    });
    (0..SENDERS)
        .step_by(2)
        .for_each(|sender| drop(troupe.receipt(&format!("{sender}-{}", EACH - 1), "answered")));
    let all = [received(&troupe), collected].concat();
    assert_eq!(all.len(), SENDERS * EACH);
    for sender in 0..SENDERS {
        let own =
            all.iter().filter_map(|text| text.strip_prefix(&format!("{sender} "))?.parse::<usize>().ok());
        assert!(own.eq(0..EACH), "sender {sender}");
    }
}

#[test]
fn the_mcp_server_lists_its_tools_and_runs_them_as_its_token() {
    let troupe = with_bot();
    troupe.ok(&["agent", "stand-in", "--name", "worker", "--auto-continue"]);
    let token = troupe.ok(&["register", "outside"]);
    let mut mcp = troupe.mcp(&token, None);
    assert_has(&mcp.instructions, "[troupe message");
    let mut call = |name: &str, arguments: Value| mcp.call(name, arguments);
    assert_has(&call("ask", json!({"to": "bot", "message": "hi"})), "[quoted: troupe message from=outside");
    assert_has(&call("send", json!({"to": "bott", "message": "hi"})), "error: no block has the name");
    assert_has(
        &call("send", json!({"to": "bot", "message": "hi", "tier": "top"})),
        "error: cannot read the tier",
    );
    assert_has(&call("send", json!({"to": "bot", "message": "hi", "tier": "sensitive"})), "is sent");
    assert_has(&call("supervisor_decision", json!({"agent": "worker", "action": "nudge"})), "Message ");
    let asking = troupe.spawn(&["ask", "outside", "well?", "--request-id", "q"]);
    assert_eq!(call("inbox", json!({"wait_seconds": 20})), "well?");
    assert_has(&call("reply", json!({"id": "q", "message": "fine"})), "has your answer");
    assert_eq!(printed(asking), "fine");
    assert_has(
        &call("propose_widget", json!({"name": "logs", "command": "echo ok", "reason": "Handy"})),
        "is asked",
    );
    troupe.answer("allow");
    mcp.close();
}

#[test]
fn a_second_long_poll_ends_the_first_and_a_retry_outlives_its_target() {
    let troupe = Troupe::default();
    let token = troupe.ok(&["register", "ci"]);
    std::thread::scope(|threads| {
        let poll = || troupe.request("GET", "/api/v1/inbox?wait=2").token(&token).send().status;
        let mut statuses = [threads.spawn(poll), threads.spawn(poll)].map(|poll| poll.join().unwrap());
        statuses.sort();
        assert_eq!(statuses, [200, 409]);
    });
    let send = ["send", "ci", "once", "--request-id", "first"];
    troupe.ok(&send);
    assert_has(&troupe.fails(1, &[&send[..], &["--from", "other"]].concat()), "a different message");
    troupe.ok(&["close", "ci"]);
    assert_has(&troupe.fails(1, &send), "its target was closed");
    assert_eq!(troupe.json(&["messages", "--id", "first"])["state"], "failed");
}

#[test]
fn a_reply_to_the_persons_script_goes_to_the_person_and_outlives_its_sender() {
    let troupe = Troupe::default();
    let token = troupe.ok(&["register", "ci"]);
    let id = troupe.ok(&["send", "ci", "status?", "--from", "cron"]);
    collect(&troupe, &token, "");
    let reply = troupe.request("POST", &format!("/api/v1/messages/{id}/reply")).token(&token);
    assert_eq!(reply.json(json!({"message": "all green"})).send().expect(202)["block_id"], Value::Null);
    troupe.ok(&["close", "ci"]);
    assert_has(troupe.call()["text"].as_str().unwrap(), "all green");
    assert_has(&troupe.fails(1, &["send", "attention", "x", "--from", "operator"]), "not for scripts");
}
