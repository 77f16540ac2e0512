//! Resyncing and restarting, and their races with closing.

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, eventually, is_alive, printed};

use crate::stand_in::with_bot;

#[test]
fn a_restart_keeps_background_jobs_even_those_that_print_and_close_ends_them() {
    let troupe = Troupe::default();
    troupe.script("job", "#!/bin/sh -e\necho $$ >pid; until [ -e go ]; do sleep 0.01; done; seq 50000; echo $$ >printed; exec sleep 600");
    troupe.shell("sh");
    troupe.enter("sh", "./job &");
    let (job, shell) = (troupe.pid_in("pid"), troupe.pid_of("sh"));
    troupe.ok(&["restart", "sh"]);
    assert!(!is_alive(shell));
    troupe.touch("go");
    assert_eq!(troupe.pid_in("printed"), job);
    assert_has(&troupe.ok(&["read", "sh", "--ansi"]), "2m[restarted]");
    troupe.ok(&["close", "sh"]);
    assert!(!is_alive(job));
}

#[test]
fn resyncs_at_once_start_one_process_and_status_versions_only_grow() {
    let troupe = Troupe::default();
    let mut events = troupe.socket("/ws");
    let id = troupe.open(json!({"cmd": "echo >>runs; [ -e again ] && echo up && exec cat"}));
    troupe.ok(&["wait", &id, "--until", "exit"]);
    troupe.touch("again");
    let resync = json!({"blockid": id, "rtopts": {"termsize": {"rows": 5000, "cols": 33}}});
    let requests: Vec<_> = (0..20).map(|_| events.begin("controllerresync", resync.clone())).collect();
    requests.into_iter().for_each(|id| assert!(events.frame(|frame| frame["id"] == id)["error"].is_null()));
    troupe.shows(&id, "up");
    assert_eq!(std::fs::read_to_string(troupe.work().join("runs")).unwrap(), "\n\n");

    troupe.kill_server();
    let status = troupe.block(&id)["status"].clone();
    assert_eq!(status["termsize"], json!({"rows": 1000, "cols": 33}));
    let versions: Vec<_> = events
        .events("controllerstatus")
        .iter()
        .chain([&status])
        .map(|s| s["version"].as_u64().unwrap())
        .collect();
    assert!(versions.len() > 3 && versions.is_sorted_by(|a, b| a < b), "{versions:?}");
}

#[test]
fn a_resync_applies_a_new_controller_and_the_tracked_blocks_follow() {
    let troupe = with_bot();
    let mut events = troupe.socket("/ws");
    let id = troupe.ok(&["view", "https://example.com/docs", "--name", "b"]);
    assert_has(&troupe.fails(1, &["read", "b"]), "only shows a URL");
    let mut become_ = |meta: Value| {
        troupe.request("PATCH", "/api/v1/blocks/b").json(json!({"meta": meta})).send().expect(200);
        let pid =
            troupe.post("/api/v1/blocks/b/resync", json!({})).expect(200)["status"]["shellprocpid"].as_u64();
        let tracked = events.call("agent.tracked-blocks", json!({}))["result"]["block_ids"].clone();
        assert_eq!(tracked.as_array().unwrap().contains(&json!(id)), pid.is_some());
        pid
    };
    let shell = become_(json!({"controller": "shell", "cmd:cwd": troupe.work()})).unwrap();
    let agent = become_(json!({"controller": "persistent", "agent:provider": "stand-in"})).unwrap();
    assert_eq!(troupe.ok(&["ask", "b", "hello"]), "hello");
    assert_eq!(become_(json!({"controller": null, "agent:provider": null})), None);
    assert!(!is_alive(shell) && !is_alive(agent));
    events.catch_up(&troupe);
    let changes: Vec<_> =
        events.events("agent.tracked-blocks").into_iter().filter(|change| change["blockid"] == id).collect();
    assert_eq!(changes.iter().map(|change| &change["tracked"]).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_closing_block_refuses_a_resync_and_both_a_close_and_a_restart_outlive_the_server() {
    let troupe = Troupe::default();
    let stubborn = |name: &str| {
        let line = format!("trap 'echo $$ >{name}-asked' TERM HUP; echo up; while :; do sleep 0.05; done");
        troupe.shows(&troupe.ok(&["run", "--name", name, "--", &line]), "up");
        troupe.pid_of(name)
    };
    let (closed, restarted) = (stubborn("closed"), stubborn("restarted"));
    let (close, _restart) = (troupe.spawn(&["close", "closed"]), troupe.spawn(&["restart", "restarted"]));
    assert_eq!([troupe.pid_in("closed-asked"), troupe.pid_in("restarted-asked")], [closed, restarted]);
    assert_has(&troupe.fails(1, &["restart", "closed"]), "is closing");
    troupe.kill_server();
    printed(close);
    assert!(!is_alive(closed));
    troupe.shows("restarted", "[restarted]\nup");
    assert_eq!(troupe.blocks().len(), 1);
    troupe_rig::signal(troupe.pid_of("restarted"), rustix::process::Signal::KILL);
}

#[test]
fn a_thousand_racing_opens_resyncs_and_closes_leave_nothing_behind() {
    let troupe = with_bot();
    troupe.ok(&["close", "bot"]);
    let pids = [troupe.server_pid(), troupe.keeper_pid()];
    let census = || {
        let descriptors = pids.map(|pid| std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count());
        let dirs = std::fs::read_dir(troupe.home().join("blocks")).unwrap().count();
        (troupe.processes().len(), descriptors, dirs)
    };
    let (actors, base) = (troupe.actors().into_keys().collect::<Vec<_>>(), census());
    let (work, cat) = (troupe.work(), troupe.script("agent", "#!/bin/sh\nexec cat"));
    let kinds = [
        json!({"controller": "shell", "term:localshellpath": "sh"}),
        json!({"controller": "cmd", "cmd": "setsid -f sleep 600; exec cat"}),
        json!({"controller": "cmd", "cmd": "true", "cmd:closeonexit": true}),
        json!({"controller": "persistent", "cmd": cat, "cmd:cwd": work}),
    ];
    std::thread::scope(|scope| {
        for (worker, meta) in kinds.iter().cycle().take(8).enumerate() {
            let mut socket = troupe.socket("/ws");
            socket.call("eventunsuball", json!({}));
            scope.spawn(move || {
                for round in 0..125 {
                    // Addressed by name, these race the open as well as each other.
                    let name = format!("w{worker}-{round}");
                    let mut racing = [
                        ("controllerresync", json!({"blockid": name, "forcerestart": true})),
                        ("controllerresync", json!({"blockid": name})),
                        ("block.close", json!({"blockid": name})),
                    ];
                    racing.rotate_left(round % 3);
                    let mut requests = vec![socket.begin(
                        "block.open",
                        json!({"name": name, "meta": meta, "env": {"PATH": "/usr/bin:/bin"}, "tab": "race"}),
                    )];
                    if round % 2 == 0 {
                        socket.frame(|frame| frame["id"] == requests[0]);
                    }
                    requests.extend(racing.map(|(method, params)| socket.begin(method, params)));
                    for id in requests {
                        let code = socket.frame(|frame| frame["id"] == id)["error"]["code"].clone();
                        assert!(
                            code.is_null() || code == "conflict" || code == "not_found",
                            "{:?}",
                            socket.frames
                        );
                    }
                    socket.call("block.close", json!({"blockid": name}));
                    socket.frames.clear();
                }
            });
        }
    });
    assert_eq!((troupe.blocks(), &troupe.get("/api/v1/tabs/race")["layout"]), (vec![], &Value::Null));
    eventually(|| {
        Some(troupe.actors())
            .filter(|now| !now.keys().eq(&actors))
            .map_or(Ok(()), |now| Err(format!("{now:?}")))
    });
    assert!(troupe.actors().values().all(|actor| actor["restarts"] == 0));
    assert_eq!(troupe.children_of(pids[1]), [pids[0]]);
    let is_back = |now: &(usize, [usize; 2], usize)| {
        now.0 == base.0 && now.1[0] <= base.1[0] && now.1[1] <= base.1[1] && now.2 == 0
    };
    eventually(|| {
        Some(census())
            .filter(|now| !is_back(now))
            .map_or(Ok(()), |now| Err(format!("{now:?}, from {base:?}")))
    });
}
