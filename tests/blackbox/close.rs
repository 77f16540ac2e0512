//! `troupe close`.

use troupe_rig::{Troupe, assert_has, eventually, is_alive};

fn pid_in(troupe: &Troupe, file: &str) -> u64 {
    let read = || std::fs::read_to_string(troupe.work().join(file)).ok()?.trim().parse().ok();
    eventually(|| read().ok_or(format!("no pid in {file}")))
}

#[test]
fn close_ends_children_that_detached_or_ignore_signals_and_nothing_else() {
    let troupe = Troupe::default();
    troupe.script("stay", "#!/bin/sh\necho $$ >$1; exec sleep 600");
    let (id, other) = (troupe.shell("doomed"), troupe.shell("other"));
    troupe.enter(
        "doomed",
        "setsid -f ./stay detached; (env -i ./stay unmarked &); (trap '' TERM HUP; ./stay deaf) &",
    );
    troupe.enter("other", "setsid -f ./stay bystander");
    let doomed = ["detached", "unmarked", "deaf"].map(|file| pid_in(&troupe, file));
    let (shell, bystander) = (troupe.pid_of(&id), pid_in(&troupe, "bystander"));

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
