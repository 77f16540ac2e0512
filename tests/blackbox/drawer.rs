//! An agent's shell drawer, and its lease on the input.

use serde_json::{Value, json};
use troupe_rig::{Response, Troupe, assert_has, is_alive};

use crate::stand_in::with_bot;

/// Opens the drawer of `bot`, and returns the agent's token.
fn with_drawer(troupe: &Troupe, policy: &str) -> String {
    troupe
        .request("PATCH", "/api/v1/blocks/bot")
        .json(json!({"meta": {"agent:permissions": policy}}))
        .send()
        .expect(200);
    let token = troupe.token_of("bot");
    troupe.request("POST", "/api/v1/blocks/bot/drawer").token(&token).json(Value::Null).send().expect(200);
    troupe.ok(&["wait", "bot-shell", "--until", "idle"]);
    token
}

fn agent_types(troupe: &Troupe, token: &str, text: &str) -> Response {
    troupe.request("POST", "/api/v1/blocks/bot-shell/input").token(token).json(json!({"text": text})).send()
}

#[test]
fn a_drawer_is_one_shell_in_the_agents_directory_that_goes_with_it() {
    let troupe = with_bot();
    let ids: Vec<_> = [(); 4].map(|()| troupe.spawn(&["drawer", "bot"])).map(troupe_rig::printed).into();
    assert!(ids.iter().all(|id| troupe.block("bot")["meta"]["term:shellsubblockid"] == *id));
    troupe.enter("bot-shell", "echo in-${PWD##*/}; troupe tree");
    assert_has(&troupe.shows("bot-shell", "an agent may not"), "in-work");

    let mut events = troupe.socket("/ws");
    troupe.enter("bot-shell", "exit 0");
    events.frame(|frame| frame["event"] == "block.closed");
    assert_eq!(troupe.block("bot")["meta"].get("term:shellsubblockid"), None);
    let pid = troupe.pid_of(&troupe.ok(&["drawer", "bot"]));
    troupe.ok(&["close", "bot"]);
    assert!(troupe.blocks().is_empty() && !is_alive(pid));
}

#[test]
fn a_terminal_of_the_persons_can_be_made_the_drawer() {
    let troupe = with_bot();
    let (shell, agent) = (troupe.shell("mine"), troupe.block("bot")["blockid"].clone());
    let link = |to: Value| {
        troupe
            .request("PATCH", "/api/v1/blocks/bot")
            .json(json!({"meta": {"term:shellsubblockid": to}}))
            .send()
    };
    assert_has(&link(agent.clone()).refused(400), "is not a terminal");
    link(json!(shell)).expect(200);
    assert_eq!((troupe.ok(&["drawer", "bot"]), &troupe.block("mine")["drawer_of"]), (shell, &agent));
    link(Value::Null).expect(200);
    troupe.ok(&["close", "bot"]);
    assert_eq!(troupe.block("mine")["drawer_of"], Value::Null);
}

#[test]
fn what_an_agent_types_there_follows_its_permission_policy() {
    let troupe = with_bot();
    let token = with_drawer(&troupe, "ask");
    for (answer, status) in [("deny", 403), ("allow", 200)] {
        std::thread::scope(|scope| {
            scope.spawn(|| agent_types(&troupe, &token, &format!("echo {answer}-$((1+1))\r")).expect(status));
            assert_has(troupe.call()["text"].as_str().unwrap(), &format!("echo {answer}"));
            assert_eq!(troupe.block("bot")["state"], "blocked");
            troupe.answer(answer);
        });
    }
    assert!(!troupe.shows("bot-shell", "allow-2").contains("deny"));
    let mut keyboard = troupe.socket_as(&token, "/api/v1/blocks/bot-shell/attach");
    keyboard.press("ls\r");
    keyboard.frame(|frame| frame["error"]["code"] == "forbidden");
    with_drawer(&troupe, "deny");
    assert_has(&agent_types(&troupe, &token, "ls\r").refused(403), "policy");
}

#[test]
fn the_lease_is_shown_and_keeps_the_person_out_on_every_route_until_it_runs_out() {
    let troupe = with_bot();
    let token = with_drawer(&troupe, "allow");
    let (mut viewer, mut socket) = (troupe.socket("/api/v1/blocks/bot-shell/attach"), troupe.socket("/ws"));
    // Each attempt follows a write of the agent's, so that a slow machine cannot outlast the lease.
    let renew = || agent_types(&troupe, &token, " ").expect(200);
    renew();
    viewer.frame(|frame| frame["lease"]["held"] == true);
    assert!(troupe.block("bot-shell")["meta"]["term:agentlockuntil"].is_u64());
    for args in [&["type", "bot-shell", "PERSON"][..], &["keys", "bot-shell", "P"]] {
        renew();
        assert_has(&troupe.fails(1, args), "an agent is typing here");
    }
    renew();
    assert_eq!(
        socket.call("controllerinput", json!({"blockid": "bot-shell", "signame": "TERM"}))["error"]["code"],
        "leased"
    );
    renew();
    viewer.send_text(json!({"resize": {"rows": 5, "cols": 20}}));
    viewer.press("PERSON");
    viewer.frame(|frame| frame["error"]["code"] == "leased");
    assert_eq!(troupe.block("bot-shell")["status"]["termsize"]["cols"], 200);
    renew();
    let message = troupe.ok(&["send", "bot-shell", "PERSON"]);
    assert_eq!(troupe.receipt(&message, "held")["reason"], "an agent is typing there");

    viewer.frame(|frame| frame["lease"]["held"] == false);
    assert_eq!(troupe.block("bot-shell")["meta"].get("term:agentlockuntil"), None);
    troupe.enter("bot-shell", "echo free-$((1+1))");
    assert!(!troupe.shows("bot-shell", "free-2").contains('P'));
}

#[test]
fn ctrl_c_or_a_take_over_breaks_the_lease_and_keeps_the_agent_out() {
    let troupe = with_bot();
    let breaks: [&dyn Fn(); 4] = [
        &|| drop(troupe.ok(&["keys", "bot-shell", "C-c"])),
        &|| drop(troupe.ok(&["interrupt", "bot-shell"])),
        &|| drop(troupe.ok(&["takeover", "bot-shell"])),
        &|| {
            let mut window = troupe.in_terminal(r#""$TROUPE" attach bot-shell"#);
            window.shows("an agent is typing");
            let mut events = troupe.socket("/api/v1/blocks/bot-shell/attach?readonly=true");
            window.press("\x14");
            events.frame(|frame| frame["lease"]["held"] == false);
            window.press("\x1c");
            window.shows("[detached");
        },
    ];
    for break_in in breaks {
        let token = with_drawer(&troupe, "allow");
        agent_types(&troupe, &token, " ").expect(200);
        break_in();
        troupe.ok(&["type", "bot-shell", "mine"]);
        assert_has(&agent_types(&troupe, &token, "x").refused(409), "taken over");
        troupe.ok(&["close", "bot-shell"]);
    }
}

#[test]
fn an_agent_ends_nothing_in_its_drawer_against_its_policy_or_the_persons_lease() {
    let troupe = with_bot();
    for (policy, status) in [("deny", 403), ("allow", 409)] {
        let token = with_drawer(&troupe, policy);
        let shell = troupe.pid_of("bot-shell");
        for (method, path, body) in [
            ("POST", "/input", json!({"signame": "KILL"})),
            ("POST", "/resync", json!({"forcerestart": true})),
            ("POST", "/interrupt", json!({})),
            ("DELETE", "", Value::Null),
        ] {
            troupe.ok(&["takeover", "bot-shell"]);
            troupe
                .request(method, &format!("/api/v1/blocks/bot-shell{path}"))
                .token(&token)
                .json(body)
                .send()
                .refused(status);
        }
        assert_eq!(troupe.pid_of("bot-shell"), shell);
        troupe.ok(&["close", "bot-shell"]);
    }
}
