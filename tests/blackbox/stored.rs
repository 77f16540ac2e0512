//! What a home holds comes through an export whole, and so does a home that version 0.1 wrote.

use std::process::Command;

use troupe_rig::{Troupe, assert_has};

/// Made by `fill`, with `KEEP_HOME=tests/blackbox/home-0.1.tar.gz`. It must never be made again.
const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/blackbox/home-0.1.tar.gz");

/// A plain command, and just enough of Claude Code's protocol to have a conversation and a cost.
const PROVIDER: &str = r#"
[providers.echo]
controller = 'subprocess'
command = '/bin/cat'
[providers.structured]
controller = 'persistent'
command = '/bin/sh'
args = ['-c', '''while read -r line; do
  echo '{"type": "system", "subtype": "init", "session_id": "conversation-1"}'
  echo '{"type": "result", "subtype": "success", "result": "noted", "total_cost_usd": 0.25}'
done''']"#;

fn fill() -> Troupe {
    let troupe = Troupe::with_config(PROVIDER);
    troupe.ok(&["run", "--name", "term", "--tab", "work", "--cwd", "/", "--", "seq 3000; exec cat"]);
    troupe.shows("term", "3000");
    troupe.ok(&["agent", "echo", "--name", "bot", "--cwd", "/"]);
    troupe.ok(&["ask", "bot", "remember me", "--request-id", "answered"]);
    troupe.ok(&["agent", "structured", "--name", "coder", "--cwd", "/", "--budget", "5", "--tab", "work"]);
    troupe.ok(&["ask", "coder", "take this down"]);
    troupe.post("/api/v1/blocks/coder/drawer", serde_json::json!({})).expect(200);
    troupe.ok(&["view", "http://localhost:1/page"]);
    troupe.ok(&["send", "attention", "Which?", "--request-id", "ended"]);
    troupe.answer("that one");
    troupe.receipt("ended", "answered");
    troupe.browser(true);
    troupe.ok(&["register", "outside"]);
    troupe.ok(&["send", "outside", "still waiting"]);
    troupe.ok(&["send", "attention", "Ship it?"]);
    troupe.ok(&["widget", "add", "--name", "launcher", "--cwd", "/", "--", "true"]);
    troupe.ok(&["run", "--name", "gone", "--cwd", "/", "--wait", "--", "echo last words"]);
    troupe.ok(&["close", "gone"]);
    troupe.ok(&["server", "stop"]);
    troupe
}

fn assert_whole(troupe: &Troupe) {
    assert_has(
        &troupe.ok(&["read", "term", "--lines", "5000"]),
        &Vec::from_iter((1..=3000).map(|n| n.to_string())).join("\n"),
    );
    assert_has(&troupe.ok(&["read", "bot"]), "remember me");
    assert_eq!(troupe.receipt("answered", "answered")["answer"], "remember me");
    assert_eq!(troupe.receipt("ended", "answered")["answer"], "that one");
    let blocks = troupe.ok(&["ls", "--json"]);
    ["conversation-1", "0.25", "localhost:1/page", "term:shellsubblockid"]
        .iter()
        .for_each(|part| assert_has(&blocks, part));
    assert_eq!(troupe.ok(&["ask", "coder", "more"]), "noted");
    assert_has(&troupe.ok(&["inbox", "outside"]), "still waiting");
    for (listing, has) in [
        (&["attention"][..], "Ship it?"),
        (&["tab", "ls"], "work"),
        (&["widget", "ls"], "launcher"),
        (&["audit"], "bot"),
    ] {
        assert_has(&troupe.ok(listing), has);
    }
    assert_eq!(troupe.ok(&["ask", "bot", "again"]), "again");
}

#[test]
fn an_export_is_imported_whole_or_not_at_all_and_holds_no_environment() {
    let (old, new) = (fill(), Troupe::with_config(PROVIDER));
    if let Ok(file) = std::env::var("KEEP_HOME") {
        let mut pack = Command::new("tar");
        assert!(
            pack.args(["-czf", &file, "--owner=0", "--group=0", "-C"])
                .arg(old.home())
                .args(["store", "blocks", "closed"])
                .status()
                .unwrap()
                .success()
        );
    }
    assert_has(&new.fails(1, &["export", "none"]), "has ever run");
    assert!(!new.work().join("none").exists());
    old.ok(&["export", "all"]);
    assert_has(&old.fails(1, &["export", "all"]), "File exists");
    assert_has(&old.fails(1, &["import", "all"]), "has a store already");
    let text = std::fs::read_to_string(old.work().join("all")).unwrap();
    assert!(!text.contains(&old.env["HOME"]));
    std::fs::write(new.work().join("cut"), text.trim_end().rsplit_once('\n').unwrap().0).unwrap();
    assert_has(&new.fails(1, &["import", "cut"]), "cut short");
    new.ok(&["import", old.work().join("all").to_str().unwrap()]);
    assert_whole(&new);
    assert_has(&new.fails(1, &["export", "live"]), "`troupe server stop` first");
}

#[test]
fn a_home_of_version_0_1_opens_whole() {
    // Its message would have expired by now, and with its own time so would its closed block.
    let troupe = Troupe::with_config(&format!("{PROVIDER}\n[messages]\nhold_hours = 0"));
    assert!(
        Command::new("tar").args(["-xmozf", FIXTURE, "-C"]).arg(troupe.home()).status().unwrap().success()
    );
    assert_whole(&troupe);
    assert_eq!(troupe.json(&["browsers"])[0]["read_only"], true);
    assert_has(&troupe.ok(&["closed", "read", "gone"]), "last words");
}
