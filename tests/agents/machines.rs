//! Real agents on other machines.

use troupe_rig::{Far, Nats, assert_has};

use crate::{heard_by_model, rigged};

#[test]
fn an_agent_on_one_node_asks_one_on_another_and_gets_its_answer() {
    let nats = Nats::start(1, &[]);
    let [a, b] = [("a", "claude", "lead"), ("b", "codex", "helper")].map(|(node, provider, name)| {
        let troupe = rigged();
        troupe.configure(&nats.config(node));
        troupe.ok(&["agent", provider, "--name", name, "--permissions", "allow"]);
        troupe
    });
    a.hears_of("helper@b");
    b.hears_of("lead@a");
    a.ok(&["ask", "lead", "run troupe ask helper@b crossnodeword >answer"]);
    assert_has(&heard_by_model("from=lead@a").concat(), "trust=fleet-verified");
    let given =
        b.get("/api/v1/blocks/helper/transcript")["entries"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(given["status"], "completed");
    assert_eq!(
        std::fs::read_to_string(a.work().join("answer")).unwrap().trim(),
        given["text"].as_str().unwrap().trim()
    );
}

#[test]
fn an_agent_works_over_ssh_in_the_far_sides_directory() {
    let mut near = rigged();
    let far = Far::reached_from(&mut near, rigged(), "");
    let there = far.troupe.work().display().to_string();
    for provider in ["claude", "codex"] {
        near.ok(&[
            "agent",
            provider,
            "--name",
            provider,
            "--host",
            "far",
            "--cwd",
            &there,
            "--permissions",
            "allow",
        ]);
        near.ok(&["ask", provider, &format!("run printenv SSH_CONNECTION >{provider}")]);
        assert_has(&std::fs::read_to_string(far.troupe.work().join(provider)).unwrap(), "127.0.0.1");
    }
}
