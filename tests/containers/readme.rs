//! Every `troupe` line of the README, in order, with real agents, a real engine, sshd and NATS.

use serde_json::json;
use troupe_rig::{Far, Nats};

use crate::{ENGINE, HOST_NETWORK, alone, output};

#[test]
fn the_readmes_examples_work() {
    let _engine = ENGINE.read();
    let nats = Nats::start(1, &[]);
    let [mut troupe, build] =
        ["laptop", "build"].map(|node| alone(&format!("{HOST_NETWORK}\n{}", nats.config(node))));
    // The agents' settings, which skip their first-run dialogs, are in the rig's home.
    troupe.env.insert("HOME".to_owned(), std::env::var("HOME").unwrap());
    build.ok(&["agent", "cat", "--name", "reviewer"]);
    let _far = Far::reached_from(&mut troupe, build, "").with_troupe();
    let prepare = "sed -i 's/^Host far/Host build/' ssh_config; git init -q; git -c user.name=A -c user.email=a@example.com commit -qm first --allow-empty";
    output(std::process::Command::new("sh").args(["-ec", prepare]).current_dir(troupe.work()));
    troupe.hears_of("reviewer@build");

    let blocks = include_str!("../../README.md").split("```").skip(1).step_by(2);
    let lines = Vec::from_iter(blocks.flat_map(str::lines).filter(|line| line.starts_with("troupe ")));
    assert!(lines.len() > 10);
    for line in lines {
        let mut line = line.split(" #").next().unwrap().replacen("troupe", "\"$TROUPE\"", 1);
        if line.contains("KEY") {
            let call =
                troupe.post("/api/v1/attention", json!({"text": "May I?", "kind": "permission"})).expect(201);
            line = line.replace("KEY", call["key"].as_str().unwrap());
        }
        let mut window = troupe.in_terminal(&format!("{line}; echo \"status=$?.\""));
        if line.contains(" attach ") {
            window.shows("\x1b[?2004h");
            window.press("\x1c");
        }
        let shown = window.shows("status=");
        assert!(shown.contains("status=0."), "{line}\n{shown}");
    }
}
