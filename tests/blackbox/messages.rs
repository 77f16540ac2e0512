//! Storing, ordering and holding messages. Turns of a real agent are in `tests/agents`.

use serde_json::json;
use troupe_protocol::limits;
use troupe_rig::{Troupe, assert_has, complaint, printed};

use crate::stand_in::{received, with_bot};

const TO_BOT: &str = "/api/v1/actors/agent:bot/messages";

#[test]
fn a_retry_is_harmless_and_a_reused_id_is_refused() {
    let troupe = with_bot();
    let message = json!({"message": "once", "request_id": "r-1"});
    assert_eq!(troupe.post(TO_BOT, message.clone()).expect(202)["block_id"], troupe.block("bot")["blockid"]);
    troupe.receipt("r-1", "answered");
    troupe.kill_server();
    assert_eq!(troupe.post(TO_BOT, message).expect(202)["answer"], "once");
    assert_has(
        &troupe.post(TO_BOT, json!({"message": "other", "request_id": "r-1"})).refused(409),
        "different message",
    );
    troupe.ok(&["ask", "bot", "last"]);
    assert_eq!(received(&troupe), ["once", "last"]);
}

#[test]
fn a_message_of_the_largest_size_arrives_whole_and_a_larger_one_is_refused() {
    let troupe = with_bot();
    let text = "é\"\n".repeat(limits::MESSAGE_BYTES / 4);
    assert!(printed(troupe.piped(&["ask", "bot", "-"], text.as_bytes())) + "\n" == text);
    assert_has(&complaint(1, troupe.piped(&["send", "bot", "-"], format!("{text}x").as_bytes())), "1 MiB");
    assert_has(&troupe.post(TO_BOT, json!({"message": format!("{text}x")})).refused(413), "1 MiB");
    assert_eq!(received(&troupe).len(), 1);
}

#[test]
fn messages_sent_through_server_kills_arrive_once_and_in_order() {
    let troupe = with_bot();
    let texts: Vec<String> = (0..150).map(|n| format!("m{n}")).collect();
    std::thread::scope(|scope| {
        let sender = scope.spawn(|| texts.iter().for_each(|text| drop(troupe.ok(&["send", "bot", text]))));
        for kill in 1..=6 {
            troupe_rig::eventually(|| match received(&troupe).len() {
                count if count >= kill * 20 || sender.is_finished() => Ok(()),
                count => Err(format!("only {count} arrived")),
            });
            troupe.kill_server();
        }
    });
    troupe.ok(&["wait", "bot", "--until", "idle"]);
    assert_eq!(received(&troupe), texts);
}

#[test]
fn a_full_queue_refuses_at_once_and_closing_its_target_fails_what_waits() {
    let troupe = with_bot();
    let send = |n: usize| {
        troupe
            .post(TO_BOT, json!({"message": "stall never", "request_id": format!("q{n}"), "own_turn": true}))
    };
    (0..limits::PENDING_MESSAGES_PER_TARGET).for_each(|n| drop(send(n).expect(202)));
    let refused = send(9_999);
    assert_has(&refused.head, "retry-after:");
    assert_has(&refused.refused(429), "limit");
    assert_eq!(troupe.receipt("q1", "held")["reason"], "the agent is answering another message");
    troupe.ok(&["close", "bot"]);
    for id in ["q0", "q999"] {
        let receipt = troupe.receipt(id, "answered");
        assert_eq!(receipt["state"], "failed");
        assert_has(receipt["reason"].as_str().unwrap(), "closed");
    }
}

#[test]
fn a_message_to_a_terminal_waits_for_a_program_that_reads_it() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    let id = troupe.ok(&["send", "sh", "touch marker"]);
    assert_eq!(troupe.receipt(&id, "held")["reason"], "a shell is in its foreground");

    troupe.enter("sh", "sleep 600");
    troupe_rig::eventually(|| match troupe.receipt(&id, "held")["reason"].as_str().unwrap() {
        reason if reason.contains("not reading") => Ok(()),
        reason => Err(reason.to_owned()),
    });
    troupe.ok(&["interrupt", "sh"]);
    troupe.ok(&["wait", "sh", "--until", "idle"]);
    troupe.enter("sh", "sed s/^/got:/");
    assert_eq!(troupe.receipt(&id, "answered")["state"], "delivered");
    troupe.shows("sh", "got:touch marker");
    assert!(!troupe.work().join("marker").exists());
    assert_has(&troupe.fails(1, &["ask", "sh", "x"]), "gives no answers");
}

#[test]
fn a_message_joins_no_draft_even_after_a_restart_and_is_never_taken_for_keys() {
    let troupe = Troupe::default();
    troupe.ok(&["run", "--name", "reader", "--", "sed", "s/^/got:/"]);
    troupe.ok(&["type", "reader", "half a line"]);
    let id = troupe.ok(&["send", "reader", "MESSAGE"]);
    troupe.ok(&["server", "restart"]);
    troupe.ok(&["send", "reader", "another"]);
    assert_has(troupe.receipt(&id, "held")["reason"].as_str().unwrap(), "has typed a line");
    troupe.enter("reader", "");
    assert_has(&troupe.shows("reader", "got:MESSAGE"), "got:half a line\n");

    troupe.shell("sh");
    troupe.enter("sh", "stty raw; echo raw-$((1+1)); head -c 1; stty sane");
    troupe.shows("sh", "raw-2");
    let id = troupe.ok(&["send", "sh", "qtouch marker"]);
    troupe_rig::eventually(|| match troupe.receipt(&id, "held")["reason"].as_str().unwrap() {
        reason if reason.contains("for keys") => Ok(()),
        reason => Err(reason.to_owned()),
    });
}
