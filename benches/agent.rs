//! An agent that costs next to nothing, since a real one would be what is measured. It speaks Claude Code's protocol.

use std::io::{BufRead, BufWriter, Write};

use serde_json::{Value, json};
use troupe_rig::Troupe;

pub const VERB: &str = "be-an-agent";

/// Milliseconds, on a clock that all processes share.
pub fn clock() -> f64 {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    now.tv_sec as f64 * 1e3 + now.tv_nsec as f64 / 1e6
}

/// The config of the provider `bench`.
pub fn provider() -> String {
    let program = std::env::current_exe().unwrap();
    format!("[providers.bench]\ncontroller = 'persistent'\ncommand = {program:?}\nargs = ['{VERB}']")
}

pub fn open(troupe: &Troupe, names: impl IntoIterator<Item = String>) {
    let script = format!("#!/bin/sh\nexec {:?} {VERB}", std::env::current_exe().unwrap());
    let command = format!("cmd={}", troupe.script("agent", &script));
    names
        .into_iter()
        .for_each(|name| drop(troupe.ok(&["agent", "claude", "--name", &name, "--meta", &command])));
}

/// Answers each prompt with the time at which it came. "stream N" and "write N" first give that many pieces or entries.
pub fn run() {
    let mut out = BufWriter::with_capacity(64 << 10, std::io::stdout().lock());
    for line in std::io::stdin().lock().lines() {
        let (time, frame) = (format!("{} ", clock()), serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let content = &frame["message"]["content"];
        let prompt = content.as_str().or(content[0]["text"].as_str()).unwrap_or_default();
        if let Some((verb, Ok(count))) = prompt.split_once(' ').map(|(verb, count)| (verb, count.parse())) {
            let piece = match verb {
                "stream" => {
                    let delta = json!({"type": "text_delta", "text": time});
                    json!({"type": "stream_event", "event": {"type": "content_block_delta", "index": 0, "delta": delta}})
                }
                _ => {
                    json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "a sentence ".repeat(20)}]}})
                }
            };
            let piece = format!("{piece}\n");
            (0..count).for_each(|_: usize| out.write_all(piece.as_bytes()).unwrap());
        }
        let result = json!({"type": "result", "result": time.trim(), "user_message_uuids": [frame["uuid"]]});
        out.write_all(format!("{result}\n").as_bytes()).and_then(|()| out.flush()).unwrap();
    }
}
