//! What a home holds comes through an export whole, and so does a home that version 0.1 wrote.

use std::process::Command;

use troupe_rig::{Troupe, assert_has};

/// Made by `fill`, with `KEEP_HOME=tests/blackbox/home-0.1.tar.gz`. It must never be made again.
const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/blackbox/home-0.1.tar.gz");

const PROVIDER: &str = "[providers.echo]\ncontroller = 'subprocess'\ncommand = '/bin/cat'";

fn fill() -> Troupe {
    let troupe = Troupe::with_config(PROVIDER);
    troupe.ok(&["run", "--name", "term", "--tab", "work", "--cwd", "/", "--", "seq 3000; exec cat"]);
    troupe.shows("term", "3000");
    troupe.ok(&["agent", "echo", "--name", "bot", "--cwd", "/"]);
    troupe.ok(&["ask", "bot", "remember me", "--request-id", "answered"]);
    troupe.ok(&["register", "outside"]);
    troupe.ok(&["send", "outside", "still waiting"]);
    troupe.ok(&["send", "attention", "Ship it?"]);
    troupe.ok(&["widget", "add", "--name", "launcher", "--cwd", "/", "--", "true"]);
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
                .args(["store", "blocks"])
                .status()
                .unwrap()
                .success()
        );
    }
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
    // Its message would have expired by now.
    let troupe = Troupe::with_config(&format!("{PROVIDER}\n[messages]\nhold_hours = 0"));
    assert!(
        Command::new("tar").args(["-xozf", FIXTURE, "-C"]).arg(troupe.home()).status().unwrap().success()
    );
    assert_whole(&troupe);
}
