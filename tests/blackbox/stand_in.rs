//! A scripted agent, for the faults that the real one cannot be made to show. See `stand_in.js`.

use std::process::Command;

use troupe_rig::Troupe;

pub fn node() -> String {
    let node =
        Command::new("node").args(["-p", "process.execPath"]).output().expect("the tests need Node.js");
    String::from_utf8(node.stdout).unwrap().trim().to_owned()
}

/// A server with one such agent, named `bot`.
pub fn with_bot() -> Troupe {
    with_bots("", &["bot"])
}

/// The config of `stand-in`.
pub fn bot_provider() -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/blackbox/stand_in.js");
    format!("[providers.stand-in]\ncontroller = 'persistent'\ncommand = '{}'\nargs = ['{script}']", node())
}

pub fn with_bots(config: &str, names: &[&str]) -> Troupe {
    let troupe = Troupe::with_config(&format!("{config}\n{}", bot_provider()));
    names.iter().for_each(|name| drop(troupe.ok(&["agent", "stand-in", "--name", name])));
    troupe
}

/// The config of `fake`, an agent with an interface of its own. See `stand_in_tui.js`.
pub fn tui_provider() -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/blackbox/stand_in_tui.js");
    // With no pause, the first Enter comes too soon for it.
    format!(
        r#"[providers.fake]
        controller = 'subprocess'
        command = '{}'
        [providers.fake.tui]
        args = ['{script}']
        enter_after_ms = 0
        prompt = '^>(?<draft>(?s:.*))\n== '
        asked = '^you: '
        answer = '^\* (?<what>.*)'
        rules = [
          {{ state = 'blocked', screen = '^Proceed\?', allow = 'y', deny = 'n' }},
          {{ state = 'working', screen = '^== thinking' }},
          {{ state = 'limited', screen = '^! (?<what>.*)' }},
        ]"#,
        node()
    )
}

/// The text of each message that the agent has read, in order.
pub fn received(troupe: &Troupe) -> Vec<String> {
    let log = std::fs::read_to_string(troupe.work().join("received.jsonl")).unwrap_or_default();
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
