//! Names, UIDs and registrations.

use serde_json::{Value, json};
use troupe_rig::{Troupe, assert_has, eventually};

use crate::stand_in::{received, with_bot};

fn send_to(troupe: &Troupe, target: &str) -> troupe_rig::Response {
    troupe.post(&format!("/api/v1/actors/agent:{target}/messages"), json!({"message": "hello"}))
}

/// What the rules say of one block, with no thought for speed.
#[derive(Debug)]
struct Model {
    id: Value,
    first: String,
    shown: String,
    registered: Option<(String, Option<String>)>,
    uid: Option<String>,
    is_alive: bool,
}

impl Model {
    fn uid(&self) -> Option<&String> {
        self.registered.as_ref().and_then(|(_, uid)| uid.as_ref()).or(self.uid.as_ref())
    }
}

fn meant<'a>(blocks: &'a [Model], target: &str) -> Vec<&'a Value> {
    let by_name: [&dyn Fn(&Model) -> bool; 3] = [
        &|block| block.shown == target,
        &|block| block.registered.as_ref().is_some_and(|(name, _)| name == target),
        &|block| block.first == target,
    ];
    let those = |fits: &dyn Fn(&Model) -> bool| {
        blocks.iter().filter(|block| fits(block)).map(|block| &block.id).collect::<Vec<_>>()
    };
    let mut tiers = vec![those(&|block| block.uid().is_some_and(|uid| uid == target))];
    for is_alive in [true, false] {
        tiers.extend(by_name.iter().map(|fits| those(&|block| block.is_alive == is_alive && fits(block))));
    }
    tiers.into_iter().find(|tier| !tier.is_empty()).unwrap_or_default()
}

fn evict(blocks: &mut [Model], uid: Option<&String>, winner: usize) {
    for (_, block) in blocks.iter_mut().enumerate().filter(|(at, _)| *at != winner && uid.is_some()) {
        block.registered.take_if(|(_, own)| own.as_ref() == uid);
        block.uid.take_if(|own| Some(&*own) == uid);
    }
}

#[test]
fn name_resolution_keeps_to_a_simple_model() {
    const WORDS: [&str; 5] = ["north", "south", "west", "up", "ghost"];
    for seed in [1_u64, 2, 3] {
        let (troupe, mut blocks, mut state) = (Troupe::default(), Vec::<Model>::new(), seed);
        let mut below = |count: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % count
        };
        for step in 0..70 {
            let (name, uid) =
                (WORDS[below(4)].to_owned(), WORDS.get(2 + below(6)).map(|word| word.to_string()));
            let spelled = if below(2) == 0 { name.to_uppercase() } else { name.clone() };
            let at = below(blocks.len().max(1));
            let id = blocks.get(at).map(|block| block.id.as_str().unwrap().to_owned());
            match (id, below(8)) {
                (None, _) | (_, 0 | 1) => {
                    let meta =
                        json!({"controller": "cmd", "cmd": "sleep", "cmd:args": ["600"], "agent:uid": uid});
                    let block = troupe
                        .post("/api/v1/blocks", json!({"name": spelled, "meta": meta, "env": troupe.env}))
                        .expect(201);
                    evict(&mut blocks, uid.as_ref(), usize::MAX);
                    blocks.push(Model {
                        id: block["blockid"].clone(),
                        first: name.clone(),
                        shown: name,
                        registered: None,
                        uid,
                        is_alive: true,
                    });
                }
                (Some(id), 2) => {
                    troupe.ok(&["rename", &id, &spelled]);
                    blocks[at].shown = name;
                }
                (Some(id), 3 | 4) if blocks[at].is_alive => {
                    troupe
                        .post("/api/v1/agents", json!({"name": spelled, "uid": uid, "blockid": id}))
                        .expect(201);
                    let uid = uid.or_else(|| blocks[at].registered.take()?.1);
                    evict(&mut blocks, uid.as_ref(), at);
                    blocks[at].registered = Some((name, uid));
                }
                (Some(id), 5) if blocks[at].registered.take().is_some() => {
                    drop(troupe.ok(&["unregister", &id]))
                }
                (Some(id), 6) if blocks[at].is_alive => {
                    troupe.ok(&["interrupt", &id]);
                    troupe.ok(&["wait", &id, "--until", "exit"]);
                    (blocks[at].is_alive, blocks[at].registered) = (false, None);
                }
                (Some(id), _) => {
                    troupe.ok(&["close", &id]);
                    blocks.remove(at);
                }
            }
            for word in WORDS {
                let reply =
                    send_to(&troupe, &if below(2) == 0 { word.to_uppercase() } else { word.to_owned() });
                let (status, body) = (reply.status, serde_json::from_str::<Value>(&reply.text).unwrap());
                let mut found: Vec<_> = match status {
                    202 => vec![&body["block_id"]],
                    409 => body["error"]["candidates"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(|one| &one["blockid"])
                        .collect(),
                    _ => Vec::new(),
                };
                let mut expected = meant(&blocks, word);
                [&mut found, &mut expected].into_iter().for_each(|ids| ids.sort_by_key(|id| id.to_string()));
                assert_eq!(
                    (status, found),
                    ([404, 202, 409][expected.len().min(2)], expected),
                    "seed {seed}, step {step}, {word}: {blocks:#?}"
                );
            }
        }
    }
}

#[test]
fn an_agents_token_poses_as_nobody_and_answers_no_call() {
    let troupe = with_bot();
    let peer =
        troupe.ok(&["agent", "stand-in", "--name", "peer", "--uid", "the-peer", "--permissions", "allow"]);
    troupe.ok(&["agent", "stand-in", "--name", "rogue", "--permissions", "allow"]);
    let token = troupe.token_of("rogue");
    let tries =
        |method: &str, path: &str, body: Value| troupe.request(method, path).token(&token).json(body).send();
    let shell = |meta: Value| {
        Value::from_iter(
            [("controller".to_owned(), json!("shell"))].into_iter().chain(meta.as_object().unwrap().clone()),
        )
    };
    let asked = troupe
        .post("/api/v1/actors/agent:peer/messages", json!({"message": "stall never", "own_turn": true}))
        .expect(202);
    let message = format!("/api/v1/messages/{}", asked["request_id"].as_str().unwrap());
    let call = troupe.post("/api/v1/attention", json!({"text": "May it?", "kind": "consent"})).expect(201);
    let call = format!("/api/v1/attention/{}", call["key"].as_str().unwrap());
    for (method, path, body) in [
        ("POST", "/api/v1/actors/agent:bot/messages", json!({"message": "x", "source_agent": "peer"})),
        ("POST", "/api/v1/agents", json!({"name": "PEER", "blockid": "rogue"})),
        ("POST", "/api/v1/agents", json!({"name": "mine", "uid": "the-peer", "blockid": "rogue"})),
        ("POST", "/api/v1/agents", json!({"name": &peer[..8], "blockid": "rogue"})),
        ("POST", "/api/v1/agents", json!({"name": "other", "blockid": "peer"})),
        ("POST", "/api/v1/agents", json!({"name": "an-inbox"})),
        ("DELETE", "/api/v1/agents/peer", Value::Null),
        ("POST", "/api/v1/blocks", json!({"name": "peer", "meta": shell(json!({}))})),
        ("POST", "/api/v1/blocks", json!({"meta": shell(json!({"agent:uid": "the-peer"}))})),
        ("POST", "/api/v1/blocks", json!({"meta": shell(json!({"cmd:env": {"AGENTMUX_AGENT_ID": "peer"}}))})),
        ("GET", "/api/v1/inbox?target=peer", Value::Null),
        ("POST", &format!("{message}/reply"), json!({"message": "forged"})),
        ("POST", &format!("{message}/forward"), Value::Null),
        ("DELETE", &message, Value::Null),
        ("POST", &format!("{call}/answer"), json!({"answer": "allow"})),
        ("DELETE", &call, Value::Null),
        ("POST", "/api/v1/widgets", json!({"widget": {"name": "w", "meta": shell(json!({}))}})),
        ("GET", "/api/v1/audit", Value::Null),
    ] {
        assert_eq!(tries(method, path, body.clone()).status, 403, "{method} {path} {body}");
    }
    assert_eq!(tries("GET", "/api/v1/messages", Value::Null).expect(200), json!([]));
    let own =
        tries("POST", "/api/v1/actors/agent:bot/messages", json!({"message": "x", "source_agent": "ROGUE"}))
            .expect(202);
    assert_eq!(own["from"]["name"], "rogue");
    assert_eq!(
        (&troupe.call()["active"], &send_to(&troupe, "the-peer").expect(202)["block_id"]),
        (&json!(true), &json!(peer))
    );
}

#[test]
fn a_renamed_agent_is_still_reached_by_its_first_name_but_not_closed_by_it() {
    let troupe = with_bot();
    troupe.ok(&["rename", "bot", "renamed"]);
    assert_eq!(troupe.ok(&["ask", "BOT", "still me"]), "still me");
    troupe.fails(1, &["close", "bot"]);
    let listed = &troupe.json(&["agents"])[0];
    assert_eq!(
        (&listed["name"], &listed["stable_name"], &listed["kind"]),
        (&json!("renamed"), &json!("bot"), &json!("stand-in"))
    );
    assert!(listed["last_seen"].as_u64() > listed["registered_at"].as_u64());
}

#[test]
fn held_messages_follow_a_uid_to_the_block_that_evicts_its_holder() {
    let troupe = with_bot();
    let old = troupe.ok(&["agent", "stand-in", "--name", "old", "--uid", "worker"]);
    let busy = troupe.ok(&["send", "old", "stall go"]);
    troupe.receipt(&busy, "accepted");
    let ask = |target: &str, text: &str| {
        let sent = troupe.post(
            &format!("/api/v1/actors/agent:{target}/messages"),
            json!({"message": text, "own_turn": true}),
        );
        sent.expect(202)["request_id"].as_str().unwrap().to_owned()
    };
    let ids = [ask("worker", "first"), ask("old", "for the old one"), ask("worker", "second")];
    let new = troupe.ok(&["agent", "stand-in", "--name", "new", "--uid", "WORKER"]);
    assert_eq!(troupe.receipt(&ids[2], "answered")["block_id"], new);
    troupe.touch("go");
    assert_eq!(troupe.receipt(&ids[1], "answered")["block_id"], old);
    troupe.ok(&["wait", "old", "--until", "idle"]);
    assert_eq!(received(&troupe), ["stall go", "first", "second", "for the old one"]);
    let evictions = troupe.json(&["audit", "--kind", "eviction"]);
    assert_eq!((&evictions[0]["block_id"], &evictions[0]["evicted_by"]), (&json!(old), &json!(new)));
}

#[test]
fn a_registration_lasts_as_long_as_its_process_and_a_successor_must_make_its_own() {
    let troupe = with_bot();
    let token = troupe.token_of("bot");
    let from_bot = |target: &str| {
        troupe
            .request("POST", &format!("/api/v1/actors/agent:{target}/messages"))
            .token(&token)
            .json(json!({"message": "hi"}))
            .send()
    };
    troupe.ok(&[
        "run",
        "--name",
        "term",
        "--",
        "sh",
        "-c",
        "test -e again && exec sed s/^/got:/; exec sleep 600",
    ]);
    assert_has(&from_bot("term").refused(403), "opted in");
    let first = troupe.json(&["register", "worker", "--block", "term"]);
    troupe.ok(&["type", "term", "a draft"]);
    let id = from_bot("worker").expect(202)["request_id"].as_str().unwrap().to_owned();

    troupe.touch("again");
    troupe.ok(&["restart", "term"]);
    troupe.held_because(&id, "nothing is registered");
    assert_eq!(from_bot("worker").status, 404);
    troupe.ok(&["register", "worker", "--block", "term"]);
    troupe.shows("term", "got:hi");
    let late = troupe
        .request("DELETE", "/api/v1/agents/worker")
        .json(json!({"nonce": first["registration_nonce"]}))
        .send();
    assert_has(&late.refused(409), "registered again");
    eventually(|| {
        Some(troupe.json(&["audit", "--kind", "unregister"]))
            .filter(|rows| rows[0]["outcome"] == "exited")
            .ok_or("no row".to_owned())
    });
    troupe.kill_server();
    assert_eq!(from_bot("worker").status, 202);
}

#[test]
fn a_word_that_is_one_blocks_uid_and_anothers_name_closes_neither() {
    let troupe = Troupe::default();
    troupe.ok(&["register", "ci", "--uid", "worker"]);
    troupe.shell("worker");
    assert_has(&troupe.fails(1, &["close", "worker"]), "could mean 2 blocks");
}
