//! Ends and restarts that race, or that could take someone's work with them.

use rustix::process::Signal;
use troupe_rig::{Troupe, assert_has, complaint, eventually, is_alive, printed, signal};

fn troupe() -> Troupe {
    Troupe::with_config("")
}

#[test]
fn a_limit_given_at_open_stops_every_block_and_the_reason_outlives_the_server() {
    let troupe = troupe();
    let limit = "term:agentmaxruntimehours=0.0001";
    let ids = [(); 8].map(|()| troupe.ok(&["run", "--meta", limit, "--", "sleep", "999"]));
    ids.iter().for_each(|id| drop(troupe.ok(&["wait", id.trim(), "--until", "exit"])));
    troupe.ok(&["server", "restart"]);
    eventually(|| {
        let reason = troupe.block(ids[0].trim())["status"]["reason"].to_string();
        reason.contains("ran for its limit").then_some(()).ok_or(reason)
    });
    let obliging = "trap 'exit 0' TERM HUP; while :; do sleep 0.1; done";
    assert_has(&troupe.fails(1, &["run", "--wait", "--meta", limit, "--", obliging]), "its limit");
}

#[test]
fn racing_restarts_leave_the_new_process_running() {
    let troupe = troupe();
    troupe.ok(&["run", "--name", "r", "--", "sleep", "999"]);
    for _ in 0..30 {
        [(); 3].map(|()| troupe.spawn(&["restart", "r"])).map(printed).iter().for_each(drop);
        assert!(is_alive(troupe.pid_of("r")));
    }
}

#[test]
fn a_program_that_closed_its_terminal_can_still_prompt_on_it() {
    let troupe = troupe();
    let line = "exec >/dev/null 2>&1 </dev/null; sleep 0.2; seq 50000 >/dev/tty";
    assert!(troupe.ok(&["run", "--wait", "--", "sh", "-c", line]).trim().ends_with("50000"));
}

#[test]
fn a_waiting_run_that_is_ended_ends_its_command() {
    let troupe = troupe();
    let run = troupe.spawn(&["run", "--wait", "--rm", "--", "echo $$ > pid; echo up; exec sleep 999"]);
    let pid = troupe.pid_in("pid");
    let id = troupe.blocks()[0]["blockid"].as_str().unwrap().to_owned();
    eventually(|| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", run.id())).unwrap();
        (!status.contains("Threads:\t1\n")).then_some(()).ok_or(format!("{id} is not followed yet"))
    });
    signal(run.id().into(), Signal::TERM);
    complaint(143, run);
    assert!(!is_alive(pid) && troupe.blocks().is_empty());
}

#[test]
fn a_shell_that_leaves_a_job_behind_stays_open() {
    let troupe = troupe();
    troupe.shell("s");
    troupe.enter("s", "nohup sleep 999 >/dev/null 2>&1 & echo $! > pid; disown; exit");
    eventually(|| {
        let reason = troupe.block("s")["status"]["reason"].to_string();
        reason.contains("background jobs").then_some(()).ok_or(reason)
    });
    assert!(is_alive(troupe.pid_in("pid")));
}

#[test]
fn a_match_after_a_restart_is_from_the_new_run() {
    let troupe = troupe();
    troupe.ok(&[
        "run",
        "--name",
        "r",
        "--",
        "test -e once && sleep 0.3; touch once; echo ready $$; sleep 999",
    ]);
    let first = troupe.ok(&["wait", "r", "--match", "^ready"]);
    troupe.ok(&["restart", "r"]);
    assert_ne!(troupe.ok(&["wait", "r", "--match", "^ready"]), first);
}

#[test]
fn a_failed_open_leaves_no_new_tab() {
    let troupe = troupe();
    let script = troupe.script("bad", "#!/no/such/shell\n");
    assert!(
        !troupe.command(&["run", "--tab", "leak", "--", &script, "x"]).output().unwrap().status.success()
    );
    assert!(!troupe.ok(&["tab", "ls"]).contains("leak"));
}
