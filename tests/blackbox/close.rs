//! `troupe close`.

use troupe_rig::{Troupe, assert_has, eventually, is_alive};

#[test]
fn close_ends_children_that_detached_or_ignore_signals_and_nothing_else() {
    let troupe = Troupe::default();
    troupe.script("stay", "#!/bin/sh\necho $$ >$1; exec sleep 600");
    let (id, other) = (troupe.shell("doomed"), troupe.shell("other"));
    troupe.enter(
        "doomed",
        "setsid -f ./stay detached; env -i /usr/bin/setsid -f ./stay unmarked; (trap '' TERM HUP; ./stay deaf) &",
    );
    troupe.enter("other", "setsid -f ./stay bystander");
    let doomed = ["detached", "unmarked", "deaf"].map(|file| troupe.pid_in(file));
    let (shell, bystander) = (troupe.pid_of(&id), troupe.pid_in("bystander"));

    troupe.ok(&["close", "doomed"]);
    assert_eq!(doomed.iter().chain([&shell]).filter(|pid| is_alive(**pid)).count(), 0);
    assert!(is_alive(bystander) && is_alive(troupe.pid_of(&other)));
    assert!(!troupe.home().join("blocks").join(&id).exists());
    assert!(!troupe.actors().contains_key(&format!("block:{id}")));
}

#[test]
fn one_unknown_target_closes_nothing() {
    let troupe = Troupe::default();
    troupe.shell("real");
    assert_has(&troupe.fails(1, &["close", "real", "unreal"]), "\"unreal\"");
    assert_eq!(troupe.block("real")["state"], "idle");
}

#[test]
fn close_reports_how_each_block_went() {
    let troupe = Troupe::default();
    let deaf = "trap '' TERM HUP; echo up; sleep 600";
    for (name, command) in
        [("killed", deaf), ("also-killed", deaf), ("exited", "echo up; cat"), ("not_running", "echo up")]
    {
        troupe.shows(&troupe.ok(&["run", "--name", name, "--", command]), "up");
    }
    troupe.ok(&["wait", "not_running", "--until", "exit"]);
    let blocks = troupe.blocks();
    let report = troupe.ok(&["close", "--all", "--json"]);
    for block in blocks {
        let outcome = block["name"].as_str().unwrap().trim_start_matches("also-");
        assert_has(&report, &format!(r#"{{"blockid":{},"outcome":"{outcome}"}}"#, block["blockid"]));
    }
}

#[test]
fn what_outlived_a_killed_keeper_is_still_ended_by_close() {
    let troupe = Troupe::default();
    troupe.ok(&["run", "--name", "n", "--", "trap '' HUP; echo $$ >pid; exec env -i /bin/sleep 600"]);
    let stray = troupe.pid_in("pid");
    troupe.kill_keeper();
    assert!(troupe.blocks().len() == 1 && is_alive(stray));
    troupe.ok(&["close", "n"]);
    assert!(!is_alive(stray));
}

#[test]
fn a_closed_blocks_text_can_be_read_until_it_is_deleted() {
    let troupe = Troupe::with_config("[providers.echo]\ncontroller = 'subprocess'\ncommand = 'cat'");
    for (name, line) in [("job", "echo first"), ("job", "seq 20000"), ("private", "echo hidden")] {
        let id = troupe.ok(&["run", "--name", name, "--env", "KEY=unlisted", "--", line]);
        troupe.ok(&["wait", &id, "--until", "exit"]);
        troupe.ok(&[&["close", &id][..], if name == "private" { &["--forget"] } else { &[] }].concat());
    }
    troupe.ok(&["run", "--wait", "--rm", "--", "echo passing"]);
    troupe.ok(&["agent", "echo", "--name", "bot"]);
    troupe.ok(&["ask", "bot", "worth keeping"]);
    troupe.ok(&["close", "bot"]);
    troupe.ok(&["server", "stop"]);

    let names = || {
        Vec::from_iter(
            troupe.json(&["closed", "ls"]).as_array().unwrap().iter().map(|one| one["name"].clone()),
        )
    };
    assert_eq!(names(), ["bot", "job", "job"]);
    assert!(!troupe.json(&["closed", "ls"]).to_string().contains("unlisted"));
    assert_has(&troupe.ok(&["closed", "ls"]), "seq 20000");
    assert_has(&troupe.ok(&["closed", "read", "bot"]), "worth keeping");
    let text = troupe.ok(&["closed", "read", "job"]);
    assert!(text.lines().count() == 10_000 && text.contains("\n19999\n20000"), "{}", text.lines().count());
    troupe.ok(&["closed", "rm", "job"]);
    assert_has(&troupe.ok(&["closed", "read", "job"]), "first");
    assert_has(&troupe.fails(1, &["closed", "read", "private"]), "no closed block");
}

#[test]
fn closed_blocks_go_when_they_are_too_old_or_too_many() {
    let troupe = Troupe::default();
    let folder = troupe.home().join("closed");
    let close_one = || troupe.ok(&["close", &troupe.shell("one")]);
    let holds = |count: usize| {
        eventually(|| match std::fs::read_dir(&folder).unwrap().count() {
            found if found == count => Ok(()),
            found => Err(format!("{found} files")),
        })
    };
    close_one();
    holds(1);
    (0..600).for_each(|n| std::fs::write(folder.join(n.to_string()), "").unwrap());
    close_one();
    holds(500);
    assert_eq!(troupe.json(&["closed", "ls"])[0]["name"], "one");

    // Two seconds, with nothing to set it off but the time.
    troupe.configure("[retention]\nclosed_days = 0.000023");
    troupe.ok(&["server", "restart"]);
    close_one();
    holds(0);
}

#[test]
fn a_full_screen_is_kept_and_what_is_to_be_forgotten_is_never_written() {
    let troupe = Troupe::with_config("[providers.echo]\ncontroller = 'subprocess'\ncommand = 'cat'");
    troupe.ok(&["run", "--name", "full", "--", r"echo before; printf '\033[?1049hdrawn'; exec cat"]);
    troupe.shows("full", "drawn");
    troupe.ok(&["close", "full"]);
    assert_eq!(troupe.ok(&["closed", "read", "full"]), "before\n\ndrawn");

    // The command that asks is ended by the close.
    troupe.shell("itself");
    troupe.enter("itself", "troupe close itself --forget");
    troupe.ok(&["agent", "echo", "--name", "bot"]);
    troupe.shows(&troupe.ok(&["drawer", "bot"]), "$");
    troupe.request("DELETE", "/api/v1/blocks/bot?forgot=true").send().expect(400);
    troupe.request("DELETE", "/api/v1/blocks/bot?forget=true").send().expect(200);
    eventually(|| troupe.blocks().is_empty().then_some(()).ok_or("a block is still open".to_owned()));
    assert_eq!(std::fs::read_dir(troupe.home().join("closed")).unwrap().count(), 1);
}
