//! Messages over HTTP to agents that answer at once, and an agent's stream.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use troupe_rig::Troupe;

use crate::agent::{self, clock};
use crate::callers::Http;
use crate::measure::{interleaved, median, millis};
use crate::table::Row;

pub const SENDERS: usize = 64;

pub fn open_agents(troupe: &Troupe) {
    agent::open(troupe, (0..SENDERS).map(|n| format!("a{n}")));
}

fn in_parallel(troupe: &Troupe, each: usize, request: impl Fn(&mut Http, usize, usize) + Sync) -> f64 {
    let (connections, request): (Vec<_>, _) = ((0..SENDERS).map(|_| Http::to(troupe)).collect(), &request);
    let took = millis(|| {
        std::thread::scope(|scope| {
            for (n, mut http) in connections.into_iter().enumerate() {
                scope.spawn(move || (0..each).rev().for_each(|left| request(&mut http, n, left)));
            }
        });
    });
    (SENDERS * each) as f64 / took * 1e3
}

/// Messages a second, until each agent has answered its last.
pub fn send_to_all(troupe: &Troupe, each: usize) -> f64 {
    in_parallel(troupe, each, |http, n, left| {
        let line = format!("POST /api/v1/actors/agent:a{n}/messages");
        let receipt = http.request(&line, r#"{"message": "a line of about the usual length"}"#);
        if left == 0 {
            let receipt: serde_json::Value = serde_json::from_slice(&receipt).unwrap();
            let last =
                http.call("message.get", json!({"request_id": receipt["request_id"], "wait": "answered"}));
            assert_eq!(last["state"], "answered");
        }
    })
}

pub fn rate() -> Vec<Row> {
    let troupe = Troupe::default();
    open_agents(&troupe);
    send_to_all(&troupe, 1);
    let [health, messages] = interleaved(3, &mut [false, true], |is_ours| match is_ours {
        true => send_to_all(&troupe, 200),
        false => in_parallel(&troupe, 500, |http, _, _| drop(http.request("GET /healthz", ""))),
    });
    let (mut http, mut file) =
        (Http::to(&troupe), std::fs::File::create(troupe.home().join("synced")).unwrap());
    let [sync, to_stdin] = interleaved(200, &mut [false, true], |is_ours| {
        std::thread::sleep(Duration::from_millis(5));
        if !*is_ours {
            return millis(|| file.write_all(&[1; 1_000]).and_then(|()| file.sync_data()).unwrap());
        }
        let sent = clock();
        let id = &http.call("agent.send", json!({"address": "agent:a0", "message": "hi"}))["request_id"];
        let answered = http.call("message.get", json!({"request_id": id, "wait": "answered"}));
        answered["answer"].as_str().unwrap().parse::<f64>().unwrap() - sent
    });
    vec![
        Row::new("Messages answered a second, 64 senders to 64 agents (bare: `/healthz`)", messages)
            .bare(health)
            .target(messages / health, "× bare", 0.25..)
            .own_target(10_000.0..),
        Row::new("A message to an idle agent's stdin, p50 ms (bare: `fdatasync`)", to_stdin)
            .bare(sync)
            .target(to_stdin - sync, "ms added", ..=1.0),
    ]
}

pub fn stream() -> Vec<Row> {
    const FRAMES: usize = 200_000;
    let (troupe, prompt) = (Troupe::default(), format!("stream {FRAMES}"));
    agent::open(&troupe, ["a".to_owned()]);
    let (mut http, mut socket) = (Http::to(&troupe), troupe.socket("/ws"));
    socket.call("eventsub", json!({"event": "transcript.delta"}));
    // Each piece is the time at which it was made, and a space.
    let mut delay_of_last = |pieces: usize| {
        http.call(
            "agent.send",
            json!({"address": "agent:a", "message": format!("stream {pieces}"), "own_turn": true}),
        );
        let (mut seen, mut text) = (0, String::new());
        while seen < pieces {
            socket.frames.clear();
            socket.frame(|frame| frame["event"] == "transcript.delta")["data"]["text"]
                .as_str()
                .unwrap()
                .clone_into(&mut text);
            seen += text.matches(' ').count();
        }
        clock() - text.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    let first = median((0..100).map(|_| (std::thread::sleep(Duration::from_millis(5)), delay_of_last(1)).1));
    let [bare, ours] = interleaved(5, &mut [false, true], |is_ours| {
        let mut piped = Command::new("sh");
        piped.args([
            "-c",
            "echo \"$0\" | ./agent | cat",
            &json!({"message": {"content": prompt}}).to_string(),
        ]);
        piped.current_dir(troupe.work()).stdout(Stdio::null());
        FRAMES as f64 * 1e3
            / if *is_ours { delay_of_last(FRAMES) } else { millis(|| piped.status().unwrap()) }
    });
    vec![
        Row::new("An agent's frames a second to a WebSocket (bare: piped to `cat`)", ours)
            .bare(bare)
            .own_target(100_000.0..),
        Row::new("Its first token to that WebSocket, p50 ms", first).own_target(..=1.0),
    ]
}
