//! `troupe attach`, and the WebSocket under it.

use rustix::process::Signal;
use serde_json::json;
use troupe_rig::{Troupe, assert_has, eventually, signal};

#[test]
fn attach_repaints_relays_follows_the_size_and_leaves_the_terminal_as_it_was() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    troupe.enter("sh", "echo before-$((6*7))");
    troupe.shows("sh", "before-42");
    let mut window = troupe
        .in_terminal(r#"a=$(stty -g); "$TROUPE" attach sh; [ "$a" = "$(stty -g)" ] && echo same modes"#);
    window.shows("before-42");
    window.press("stty size\r");
    window.shows("24 80");
    window.resize(100, 30);
    eventually(|| {
        let size = troupe.get("/api/v1/blocks/sh/screen")["termsize"].clone();
        if size == json!({"rows": 30, "cols": 100}) { Ok(()) } else { Err(size.to_string()) }
    });
    window.press("\x1c");
    assert_has(&window.shows("same modes"), "[detached from");
    assert_eq!(troupe.block("sh")["status"]["shellprocstatus"], "running");
}

#[test]
fn attach_carries_on_across_a_killed_server_and_ends_with_the_program() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    let mut window = troupe.in_terminal(r#""$TROUPE" attach sh"#);
    window.press("echo one-$((0+1))\r");
    window.shows("one-1");
    troupe.kill_server();
    eventually(|| {
        troupe.actors().into_keys().find(|address| address.starts_with("client:")).ok_or("no client".into())
    });
    window.press("exit 3\r");
    window.shows("[exited with status 3]");
}

#[test]
fn attach_without_a_terminal_says_what_to_use() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    assert_has(&troupe.fails(1, &["attach", "sh"]), "needs a terminal");
}

#[test]
fn the_size_follows_the_client_that_last_typed() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    let mut wide = troupe.socket("/api/v1/blocks/sh/attach?rows=40&cols=150");
    let mut phone = troupe.socket("/api/v1/blocks/sh/attach?rows=20&cols=36");
    wide.frame(|frame| frame["resize"]["cols"] == 36);
    wide.press("stty size\r");
    phone.until_text("40 150");
    assert_eq!(phone.frames.last().unwrap()["resize"]["cols"], 150);
}

#[test]
fn a_client_that_keeps_up_gets_every_byte_and_one_that_stalls_gets_a_fresh_screen() {
    let troupe = Troupe::default();
    let id = troupe.ok(&[
        "run",
        "--",
        "stty -echo; echo ready; while read n; do seq -f %099g $n $((n+9999)); done",
    ]);
    let path = format!("/api/v1/blocks/{id}/attach");
    let (mut reading, mut stalled) = (troupe.socket(&path), troupe.socket(&format!("{path}?ack=true")));
    reading.until_text("ready");
    stalled.until_text("ready");
    for first in (0..120_000).step_by(10_000) {
        reading.bytes.clear();
        reading.press(format!("{first}\r"));
        reading.until_text(&format!("{:099}\r\n", first + 9_999));
        let expected: String = (first..first + 10_000).map(|n| format!("{n:099}\r\n")).collect();
        assert!(reading.bytes.ends_with(expected.as_bytes()), "bytes went missing after line {first}");
    }
    stalled.send_text(json!({"ack": u32::MAX}));
    stalled.until_text(&format!("{:099}", 119_999));
    assert!(stalled.bytes.len() < 3 << 20, "it was sent {} bytes", stalled.bytes.len());
}

#[test]
fn a_client_is_told_of_the_exit_after_the_last_output_and_then_of_the_close() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", "read line; echo got $line; exit 4"]);
    let mut viewer = troupe.socket(&format!("/api/v1/blocks/{id}/attach"));
    viewer.send_text("{\"resize\": 3}");
    viewer.frame(|frame| frame["error"]["code"] == "invalid");
    viewer.press("it\r");
    viewer.frame(|frame| frame["exit"]["code"] == 4);
    assert_has(&String::from_utf8_lossy(&viewer.bytes), "got it");
    troupe.ok(&["close", &id]);
    viewer.frame(|frame| frame.get("closed").is_some());
    assert!(!viewer.read());
}

#[test]
fn a_read_only_client_neither_types_nor_resizes() {
    let troupe = Troupe::default();
    troupe.shell("sh");
    let mut watcher = troupe.socket("/api/v1/blocks/sh/attach?readonly=true&rows=5&cols=10");
    watcher.press("WATCHER");
    watcher.frame(|frame| frame["error"]["code"] == "forbidden");
    let mut window = troupe.in_terminal(r#""$TROUPE" attach --read-only sh"#);
    window.shows("$");
    window.press("WATCHER");
    troupe.enter("sh", "stty size");
    window.shows("25 200");
    window.press("\x1c");
    assert!(
        !window.shows("[detached").contains("size WATCHER")
            && !troupe.ok(&["read", "sh"]).contains("WATCHER")
    );
}

#[test]
fn a_query_is_answered_once_whoever_is_attached_and_no_client_sees_it() {
    let troupe = Troupe::default();
    let ask = r"stty raw -echo; echo ready; head -c 1 >/dev/null; printf '\e]11;?\e\\\e[6n'; echo asked; sed -u '/END/q' >got";
    let id = troupe.ok(&["run", "--", ask]);
    troupe.shows(&id, "ready");
    let path = format!("/api/v1/blocks/{id}/attach");
    let mut clients = vec![troupe.socket(&path), troupe.socket(&path)];
    clients[0].press("x");
    troupe.shows(&id, "asked");
    clients.push(troupe.socket(&path));
    for client in &mut clients {
        client.until_text("asked");
        let seen = String::from_utf8_lossy(&client.bytes);
        assert!(!seen.contains("[6n") && !seen.contains("11;?"), "{seen:?}");
    }
    clients[2].press("END\n");
    troupe.ok(&["wait", &id, "--until", "exit"]);
    let got = std::fs::read_to_string(troupe.work().join("got")).unwrap();
    assert_eq!(got, "\x1b]11;rgb:0000/0000/0000\x1b\\\x1b[2;6REND\n");
}

#[test]
fn the_terminal_is_put_back_however_attach_ends() {
    let troupe = Troupe::default();
    let id = troupe.ok(&["run", "--", r"printf '\e[?1049h\e[?1003hfull screen'; exec cat"]);
    for stop in [Signal::TERM, Signal::HUP, Signal::KILL] {
        let restored = r#"until [ "$a" = "$(stty -g)" ]; do sleep 0.01; done; echo same modes; cat"#;
        let window = troupe.in_terminal(&format!(r#"a=$(stty -g); "$TROUPE" attach {id}; {restored}"#));
        window.shows("?1003h");
        signal(troupe.children_of(window.pid)[0], stop);
        window.shows("same modes");
        window.shows("\x1b[?1047l");
        signal(window.pid, Signal::KILL);
    }
}
