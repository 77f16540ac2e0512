//! Commands, shells and drawers in containers, and the container's own life. busybox has no libc at all.

use serde_json::{Value, json};
use troupe_rig::{assert_has, complaint, eventually};

use crate::{BUSYBOX, container_of, docker, inside, inspect, rigged};

#[test]
fn a_command_gives_its_output_and_status_and_messages_the_host_from_the_default_network() {
    let troupe = rigged("");
    troupe.ok(&["agent", "cat", "--name", "host"]);
    let run = |line: &str| troupe.spawn(&["run", BUSYBOX, "--name", "job", "--wait", "--rm", "--", line]);
    let said =
        troupe_rig::printed(run("ip -o addr | grep -c 172.17; troupe ask host 'from the bridge'; pwd"));
    assert!(
        said.starts_with('1') && said.contains("from the bridge") && said.trim().ends_with("/work"),
        "{said}"
    );
    complaint(7, run("exit 7"));
    let missing = troupe.command(&["run", BUSYBOX, "--wait", "--", "nonesuch"]).output().unwrap();
    assert_has(&String::from_utf8_lossy(&missing.stdout), "cannot run nonesuch in the container");
    assert_has(&troupe.fails(1, &["run", "--container=127.0.0.1:5000/nonesuch"]), "does not exist");
}

#[test]
fn a_shell_has_states_job_control_and_a_size_and_its_program_takes_messages() {
    let troupe = rigged("");
    troupe.ok(&["run", "--container=node:local", "--name", "sh", "--size", "90x30"]);
    troupe.ok(&["wait", "sh", "--until", "idle"]);
    troupe.enter("sh", "sleep 600");
    troupe.kill_server();
    assert_eq!(troupe.block("sh")["state"], "working");
    troupe.ok(&["interrupt", "sh"]);
    troupe.ok(&["wait", "sh", "--until", "idle"]);
    troupe.post("/api/v1/blocks/sh/input", json!({"termsize": {"rows": 33, "cols": 99}})).expect(200);
    let id = troupe.ok(&["send", "sh", "hello"]);
    troupe.held_because(&id, "a shell is in its foreground");
    troupe.enter("sh", "stty size; head -n1 | sed s/^/got:/");
    assert_has(&troupe.shows("sh", "got:hello"), "33 99");
    let asked = "troupe ask-human Well? | sed s/^/said:/";
    troupe.ok(&["wait", "sh", "--until", "idle"]);
    troupe.enter("sh", asked);
    troupe.answer("fine");
    troupe.shows("sh", "said:fine");
}

#[test]
fn the_drawer_shares_the_container_and_a_close_ends_all_that_runs_there() {
    let troupe = rigged("");
    troupe.ok(&["agent", "sh", "--name", "box", BUSYBOX]);
    inside(
        &troupe,
        "box",
        "echo inner >/tmp/mark; setsid sh -c 'trap \"\" TERM HUP; exec sleep 984' >/dev/null 2>&1 </dev/null &",
    );
    let drawer = troupe.ok(&["drawer", "box"]);
    troupe.enter(&drawer, "cat /tmp/mark");
    troupe.shows(&drawer, "inner");
    let name = container_of(&troupe, "box");
    let pids: Vec<u64> =
        docker(&["top", &name, "-o", "pid"]).lines().skip(1).map(|pid| pid.trim().parse().unwrap()).collect();
    assert!(pids.len() >= 4 && troupe.actors().contains_key(&format!("container:{name}")));
    troupe.crash_every_actor();
    assert_eq!(inside(&troupe, "box", "troupe agents --json | grep -c '\"box\"'; cat /tmp/mark"), "2\ninner");

    troupe.ok(&["close", "box"]);
    assert!(!pids.into_iter().any(troupe_rig::is_alive));
    assert!(!(docker(&["ps", "-a"]) + &docker(&["volume", "ls"])).contains(&name));
    assert!(troupe.actors().keys().all(|address| !address.starts_with("container:")));
}

#[test]
fn a_container_is_made_again_when_its_mounts_differ_and_keeps_its_home() {
    let troupe = rigged("");
    let extra = troupe.work().with_file_name("user");
    std::fs::write(extra.join("given"), "given").unwrap();
    troupe.ok(&["agent", "sh", "--name", "box", BUSYBOX, "--volume", "~:/extra:ro"]);
    assert_eq!(
        inside(
            &troupe,
            "box",
            "cat /extra/given; echo kept >~/file; touch /extra/new 2>/dev/null || echo ' read-only'"
        ),
        "given read-only"
    );
    let id = || inspect(&container_of(&troupe, "box"))["Id"].clone();
    let first = id();
    inside(&troupe, "box", "true");
    assert_eq!(id(), first);
    troupe
        .request("PATCH", "/api/v1/blocks/box")
        .json(json!({"meta": {"agent:container_volumes": null}}))
        .send()
        .expect(200);
    assert_eq!(inside(&troupe, "box", "cat ~/file; test -e /extra/given || echo gone"), "kept\ngone");
    assert_ne!(id(), first);
    let out = troupe
        .request("PATCH", "/api/v1/blocks/box")
        .json(json!({"meta": {"agent:container_image": Value::Null}}))
        .send();
    assert_has(&out.refused(400), "out of one");
}

#[test]
fn a_start_reclaims_what_this_home_left_and_nothing_else() {
    let troupe = rigged("");
    troupe.ok(&["agent", "sh", "--name", "box", BUSYBOX]);
    inside(&troupe, "box", "true");
    let own = container_of(&troupe, "box");
    let home = inspect(&own)["Config"]["Labels"]["troupe.home"].as_str().unwrap().to_owned();
    let make = |home: &str| {
        let labels = [
            format!("--label=troupe.home={home}"),
            "--label=troupe.block=00000000-0000-4000-8000-000000000000".to_owned(),
        ];
        docker(&["create", &labels[0], &labels[1], "busybox:local", "true"])
    };
    let (stray, anothers, unlabelled) =
        (make(&home), make("another"), docker(&["create", "--name=troupe-mine", "busybox:local", "true"]));
    troupe.kill_server();
    let all = || docker(&["ps", "-a", "--no-trunc"]);
    eventually(|| (!all().contains(&stray)).then_some(()).ok_or("it is still there".to_owned()));
    assert!([own, anothers, unlabelled].iter().all(|name| all().contains(name)));
}
