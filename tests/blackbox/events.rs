//! `/ws`: events, subscriptions and requests.

use serde_json::{Value, json};
use troupe_rig::{Socket, Troupe, eventually};

fn numbers(socket: &Socket) -> Vec<u64> {
    socket.frames.iter().filter_map(|frame| frame["seq"].as_u64()).collect()
}

#[test]
fn a_client_that_reconnects_gets_each_event_once_and_in_order() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    let rename = |n: usize| {
        troupe.request("PATCH", "/api/v1/blocks/sh").json(json!({"meta": {"n": n}})).send().expect(200)
    };
    let is_change = |n: usize| move |frame: &Value| frame["data"]["meta"]["n"] == n;
    let mut first = troupe.socket("/ws");
    (0..300).map(rename).for_each(drop);
    first.frame(is_change(149));
    let mut all = numbers(&first);
    (300..600).map(rename).for_each(drop);
    let mut second = troupe.socket(&format!("/ws?since={}", all.last().unwrap()));
    second.frame(is_change(599));
    all.extend(numbers(&second));
    assert!(all.len() >= 600 && all.windows(2).all(|pair| pair[1] == pair[0] + 1), "{all:?}");
}

#[test]
fn a_restart_of_the_server_is_announced_as_a_gap() {
    let troupe = Troupe::default();
    let mut before = troupe.socket("/ws");
    before.catch_up(&troupe);
    let last = *numbers(&before).last().unwrap();
    troupe.kill_server();
    let gap = troupe.socket(&format!("/ws?since={last}")).frame(|_| true);
    assert_eq!(gap["event"], "gap");
    assert!(gap["seq"].as_u64().unwrap() > last);
}

#[test]
fn eventsub_narrows_by_event_and_scope() {
    let troupe = Troupe::default();
    let (watched, other) = (troupe.shell("watched"), troupe.shell("other"));
    let mut socket = troupe.socket("/ws");
    socket.call("eventsub", json!({"event": "block.closed", "scopes": [format!("block:{watched}")]}));
    socket.frames.clear();
    troupe.ok(&["close", &other]);
    troupe.ok(&["close", &watched]);
    assert_eq!(socket.frame(|_| true)["data"]["blockid"], watched);
}

#[test]
fn requests_reach_commands_and_pipelined_input_keeps_its_order() {
    let troupe = Troupe::default();
    let mut socket = troupe.socket("/ws");
    let open = json!({"name": "cat", "meta": {"controller": "cmd", "cmd": "cat"}});
    assert_eq!(socket.call("block.open", open)["result"]["state"], "working");
    let words: Vec<String> = (0..200).map(|n| format!("{n},")).collect();
    words
        .iter()
        .for_each(|word| _ = socket.begin("controllerinput", json!({"blockid": "cat", "text": word})));
    troupe.shows("cat", &words.concat());
    assert_eq!(socket.call("notify.attention", Value::Null)["result"], json!({"attention": []}));
    assert_eq!(socket.call("no.such", json!({}))["error"]["code"], "not_found");
    socket.send_text("{");
    socket.frame(|frame| frame["id"].is_null() && frame["error"]["code"] == "invalid");

    drop(socket);
    eventually(|| {
        troupe.actors().into_keys().find(|address| address.starts_with("client:")).map_or(Ok(()), Err)
    });
}
