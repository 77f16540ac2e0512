//! What keeps agents from flooding, looping or waiting on each other; supervisors; and the audit log.

use serde_json::{Value, json};
use troupe_rig::{Response, Troupe, assert_has, eventually};

use crate::stand_in::{received, with_bot, with_bots};

fn send_as(troupe: &Troupe, token: &str, target: &str, message: Value) -> Response {
    troupe.request("POST", &format!("/api/v1/actors/{target}/messages")).token(token).json(message).send()
}

fn id_of(sent: Response) -> String {
    sent.expect(202)["request_id"].as_str().unwrap().to_owned()
}

fn hears(troupe: &Troupe, words: &str) -> String {
    eventually(|| {
        received(troupe)
            .into_iter()
            .find(|text| text.contains(words))
            .ok_or(format!("{:?}", received(troupe)))
    })
}

/// Keeps `bot` in a turn that takes no other message.
fn occupy(troupe: &Troupe, file: &str) {
    let id = id_of(send_as(
        troupe,
        &troupe.token(),
        "agent:bot",
        json!({"message": format!("stall {file}"), "own_turn": true}),
    ));
    troupe.receipt(&id, "accepted");
}

#[test]
fn held_messages_are_listed_and_can_be_cancelled_also_across_a_crash() {
    let troupe = with_bot();
    occupy(&troupe, "go");
    let ids = ["one", "two", "three"].map(|text| troupe.ok(&["send", "bot", text, "--priority", "high"]));
    let listed = troupe.json(&["messages", "bot"]);
    assert_eq!(
        (&listed[2]["text"], &listed[2]["priority"], &listed[2]["to"]),
        (&json!("two"), &json!("high"), &json!("bot"))
    );
    assert_has(&troupe.ok(&["messages"]), "answering another message");
    assert_has(
        &troupe.fails(1, &["cancel", listed[0]["request_id"].as_str().unwrap()]),
        "has this message already",
    );
    troupe.post("/admin/actors/messaging/crash", Value::Null).expect(200);
    troupe.ok(&["cancel", &ids[1]]);
    troupe.touch("go");
    troupe.receipt(&ids[2], "answered");
    assert_eq!(
        (received(&troupe), &troupe.receipt(&ids[1], "answered")["state"]),
        (["stall go", "one", "three"].map(String::from).to_vec(), &json!("cancelled"))
    );

    occupy(&troupe, "again");
    ["four", "five"].iter().for_each(|text| drop(troupe.ok(&["send", "bot", text])));
    troupe.ok(&["cancel", "--to", "bot"]);
    troupe.touch("again");
    troupe.ok(&["wait", "bot", "--until", "idle"]);
    assert_eq!(received(&troupe).last().unwrap(), "stall again");
}

#[test]
fn a_held_message_expires_and_its_sender_hears_of_that_and_of_a_failure() {
    let troupe = with_bots("[messages]\nhold_hours = 0.0008", &["bot", "lead"]);
    let lead = troupe.token_of("lead");
    occupy(&troupe, "never");
    let id = id_of(send_as(&troupe, &lead, "agent:bot", json!({"message": "too late"})));
    let own = troupe.ok(&["send", "bot", "from the person"]);
    troupe.kill_server();
    assert_has(
        &hears(&troupe, "expired"),
        &format!("[troupe] Your message {id} to bot expired: it was held for too long, because the agent"),
    );
    assert_has(troupe.call()["text"].as_str().unwrap(), &format!("{own} to bot expired"));
    assert_eq!(troupe.receipt(&id, "answered")["state"], "expired");

    troupe.ok(&["register", "outside"]);
    let id = id_of(send_as(&troupe, &lead, "agent:outside", json!({"message": "lost"})));
    troupe.ok(&["close", "outside"]);
    hears(&troupe, &format!("{id} to outside failed: its target was closed"));
}

#[test]
fn the_persons_answer_to_an_agents_message_comes_back_as_a_note() {
    let troupe = with_bot();
    let id = id_of(send_as(
        &troupe,
        &troupe.token_of("bot"),
        "attention",
        json!({"message": "Ship it?", "options": ["Yes"]}),
    ));
    troupe.answer("yes");
    assert_eq!(hears(&troupe, "answered"), format!("[troupe] The person answered your message {id}:\nYes"));
}

#[test]
fn labels_reach_the_target_and_a_broadcast_reaches_a_tab_or_all_but_its_sender() {
    let troupe = with_bots("", &["bot", "lead"]);
    troupe.ok(&["agent", "stand-in", "--name", "tabbed", "--tab", "team"]);
    troupe.shell("sh");
    assert!(troupe.ok(&["broadcast", "--tab", "team", "to the tab"]).ends_with("  tabbed"));
    assert_eq!(hears(&troupe, "to the tab"), "to the tab");
    let message =
        json!({"message": "to \u{1b}[31mall", "request_id": "b", "tier": "sensitive", "priority": "urgent"});
    for _retry in 0..2 {
        let sent = troupe
            .request("POST", "/api/v1/broadcast")
            .token(&troupe.token_of("lead"))
            .json(message.clone())
            .send()
            .expect(202);
        assert_eq!(
            sent.as_array().unwrap().iter().map(|one| &one["to"]).collect::<Vec<_>>(),
            ["bot", "tabbed"]
        );
    }
    troupe.ok(&["wait", "bot", "tabbed", "--until", "idle"]);
    assert_eq!(received(&troupe).len(), 3);
    assert_has(
        &hears(&troupe, "tier=sensitive"),
        "priority=urgent broadcast=true]\nto all\n[/troupe message]\n[troupe] Its sender marks",
    );
}

#[test]
fn one_agents_flood_is_refused_and_leaves_room_for_the_others() {
    let troupe = with_bots("[messages]\nper_second = 1", &["bot", "loud", "quiet"]);
    let [loud, quiet] = ["loud", "quiet"].map(|name| troupe.token_of(name));
    let hi = |token: &str| send_as(&troupe, token, "agent:bot", json!({"message": "hi"}));
    let (count, refused) =
        (0..200).map(|count| (count, hi(&loud))).find(|(_, reply)| reply.status != 202).unwrap();
    assert!(count >= 10);
    assert_has(&refused.head, "retry-after");
    assert_has(&refused.refused(429), "rate limit exceeded");
    assert_eq!((hi(&quiet).status, hi(&troupe.token()).status), (202, 202));
    assert_eq!(troupe.json(&["audit", "--failed"])[0]["source_agent"], "loud");

    let troupe = with_bots("[messages]\nper_second = 0", &["bot", "loud"]);
    occupy(&troupe, "never");
    let loud = troupe.token_of("loud");
    (0..250).for_each(|_| drop(send_as(&troupe, &loud, "agent:bot", json!({"message": "hi"})).expect(202)));
    assert_has(
        &send_as(&troupe, &loud, "agent:bot", json!({"message": "hi"})).refused(429),
        "250 of your messages",
    );
    troupe.ok(&["send", "bot", "the person still can"]);
}

#[test]
fn a_pair_or_a_ring_that_forwards_everything_is_paused_and_put_to_the_person() {
    for ring in [&["a", "b"][..], &["a", "b", "c"]] {
        let troupe = with_bots("[messages]\nchain_limit = 6", &["bot"]);
        for (at, name) in ring.iter().enumerate() {
            troupe.ok(&[
                "agent",
                "stand-in",
                "--name",
                name,
                "--env",
                &format!("FORWARD_TO={}", ring[(at + 1) % ring.len()]),
            ]);
        }
        troupe.ok(&["send", "a", "go"]);
        let call = troupe.call();
        assert_has(call["text"].as_str().unwrap(), "passed 6 messages in a row");
        troupe.ok(&["wait", "--all", "--until", "idle"]);
        assert_eq!((received(&troupe).len(), &call["kind"]), (7, &json!("consent")));
        troupe.kill_server();
        troupe.answer("allow");
        let next = eventually(|| {
            Some(troupe.call()).filter(|next| next["key"] != call["key"]).ok_or("the same call".to_owned())
        });
        troupe.ok(&["answer", next["key"].as_str().unwrap(), "deny"]);
        eventually(|| {
            (troupe.json(&["messages"]) == json!([])).then_some(()).ok_or(troupe.ok(&["messages"]))
        });
        assert_eq!(received(&troupe).len(), 13);
    }
}

#[test]
fn a_ring_of_three_asks_is_refused_where_it_would_close() {
    let troupe = with_bots("", &["a", "b", "c"]);
    ["a", "b", "c"]
        .iter()
        .for_each(|name| drop(troupe.receipt(&troupe.ok(&["send", name, "stall go"]), "accepted")));
    let asks = [("a", "b"), ("b", "c"), ("c", "a")].map(|(from, to)| {
        let mut ask = troupe.command(&["ask", to, "well?"]);
        ask.env("TROUPE_URL", format!("http://{}", troupe.address()))
            .env("TROUPE_TOKEN", troupe.token_of(from))
            .spawn()
            .unwrap()
    });
    eventually(|| {
        Some(troupe.json(&["audit", "--failed"]))
            .filter(|rows| rows[0]["outcome"] == "cancelled")
            .ok_or("none failed".to_owned())
    });
    troupe.touch("go");
    let complaints = asks.map(|ask| String::from_utf8(ask.wait_with_output().unwrap().stderr).unwrap());
    assert_eq!(complaints.iter().filter(|complaint| !complaint.is_empty()).count(), 1);
    assert_has(&complaints.concat(), "wait for each other");
}

#[test]
fn a_nudge_needs_the_opt_in_and_stops_at_five_until_a_restart() {
    let troupe = with_bot();
    let decide = |action: &str| {
        troupe.post(
            "/api/v1/supervisor-decision",
            json!({"target_agent": "bot", "action": action, "reason": "a secret"}),
        )
    };
    assert_has(&decide("nudge").refused(403), "--auto-continue");
    decide("shout").refused(400);
    troupe
        .request("PATCH", "/api/v1/blocks/bot")
        .json(json!({"meta": {"agent:autocontinue": true}}))
        .send()
        .expect(200);
    (0..5).for_each(|_| drop(troupe.ok(&["nudge", "bot"])));
    troupe.kill_server();
    assert_has(&decide("nudge").refused(429), "5 nudges");
    assert_eq!(decide("decline").expect(200), Value::Null);
    troupe.ok(&["wait", "bot", "--until", "idle"]);
    troupe.ok(&["restart", "bot"]);
    troupe.receipt(decide("nudge").expect(200)["request_id"].as_str().unwrap(), "answered");
    let heard = received(&troupe);
    assert!(
        heard.len() == 6
            && heard
                .iter()
                .all(|text| text.starts_with("[troupe] Your supervisor") && !text.contains("secret"))
    );
    let rows = troupe.json(&["audit", "--kind", "decision", "--limit", "3"]);
    let outcomes: Vec<_> =
        rows.as_array().unwrap().iter().map(|row| (&row["outcome"], &row["reason"])).collect();
    assert_eq!(
        json!(outcomes),
        json!([["nudge_sent", "a secret"], ["nudge_declined", "a secret"], ["nudge_failed", "a secret"]])
    );
}

#[test]
fn the_audit_log_outlives_a_stop_and_can_be_filtered_and_holds_no_text() {
    let troupe = with_bots("", &["bot", "other"]);
    troupe.ok(&["ask", "bot", "very private", "--request-id", "p", "--from", "script"]);
    troupe.fails(1, &["send", "nobody", "very private"]);
    troupe.ok(&["close", "other"]);
    troupe.ok(&["ask", "bot", "last"]);
    troupe.ok(&["server", "stop"]);
    let rows = |filter: &[&str]| troupe.json(&[&["audit"], filter].concat()).as_array().unwrap().clone();
    let outcomes = |filter: &[&str]| {
        rows(filter).iter().map(|row| row["outcome"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(outcomes(&[]), "delivered closed refused delivered opened opened");
    assert_eq!(
        (outcomes(&["--agent", "OTHER"]), outcomes(&["--failed"])),
        ("closed opened".to_owned(), "refused".to_owned())
    );
    assert_eq!(outcomes(&["--before", "4", "--limit", "1", "--last", "600"]), "delivered");
    let row = &rows(&["--request-id", "p"])[0];
    assert_eq!(
        (&row["source_agent"], &row["trust"], &row["message_length"]),
        (&json!("script"), &json!("self-declared"), &json!(12))
    );
    assert_eq!(row["message_hash"], rows(&["--failed"])[0]["message_hash"]);
    assert!(!json!(rows(&[])).to_string().contains("private"));
}
