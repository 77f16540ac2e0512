//! A scripted agent, for the faults that the real one cannot be made to show. See `stand_in.js`.

use std::process::Command;

use troupe_rig::Troupe;

/// A server with one such agent, named `bot`.
pub fn with_bot() -> Troupe {
    let node =
        Command::new("node").args(["-p", "process.execPath"]).output().expect("the tests need Node.js");
    let node = String::from_utf8(node.stdout).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/blackbox/stand_in.js");
    let config = format!(
        "[providers.stand-in]\ncontroller = 'persistent'\ncommand = '{}'\nargs = ['{script}']",
        node.trim()
    );
    let troupe = Troupe::with_config(&config);
    troupe.ok(&["agent", "stand-in", "--name", "bot"]);
    troupe
}

/// The text of each message that the agent has read, in order.
pub fn received(troupe: &Troupe) -> Vec<String> {
    let log = std::fs::read_to_string(troupe.work().join("received.jsonl")).unwrap_or_default();
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
