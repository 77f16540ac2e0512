//! Several servers on real NATS.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use troupe_rig::{Nats, Troupe, assert_has, eventually, printed};

/// A node with an inbox, and that inbox's token.
fn node(nats: &Nats, name: &str, inbox: &str, more: &str) -> (Troupe, String) {
    let troupe = Troupe::with_config(&(nats.config(name) + more));
    let token = troupe.json(&["register", inbox])["token"].as_str().unwrap().to_owned();
    (troupe, token)
}

fn collect((troupe, token): &(Troupe, String), after: &Value) -> Option<Vec<Value>> {
    let reply =
        troupe.request("GET", &format!("/api/v1/inbox?wait=1&after={after}")).token(token).try_send()?;
    (reply.status == 200).then(|| reply.expect(200)["messages"].as_array().unwrap().clone())
}

fn first_message(node: &(Troupe, String)) -> Value {
    eventually(|| collect(node, &json!(0)).and_then(|mut all| all.pop()).ok_or("no message".to_owned()))
}

#[test]
fn ten_thousand_messages_cross_three_nodes_in_order_while_servers_and_nats_nodes_are_killed() {
    const SENDERS: usize = 30;
    const EACH: usize = 334;
    let mut nats = Nats::start(3, &[]);
    let nodes = ["a", "b", "c"].map(|name| node(&nats, name, "box", ""));
    let targets = ["box@b", "box@c", "box@a"];
    nodes.iter().zip(targets).for_each(|((troupe, _), target)| troupe.hears_of(target));
    let (received, began) = (AtomicUsize::new(0), Instant::now());
    let pause = || {
        assert!(began.elapsed() < Duration::from_secs(400), "stuck at {received:?}");
        std::thread::sleep(Duration::from_millis(50));
    };
    std::thread::scope(|scope| {
        for sender in 0..SENDERS {
            let (troupe, path) =
                (&nodes[sender % 3].0, format!("/api/v1/actors/agent:{}/messages", targets[sender % 3]));
            scope.spawn(move || {
                for number in 0..EACH {
                    let body = json!({"message": format!("[{sender}, {number}]"), "request_id": format!("m{sender}-{number}")});
                    while troupe.request("POST", &path).json(body.clone()).try_send().is_none_or(|reply| reply.status != 202) {
                        pause();
                    }
                }
            });
        }
        for node in &nodes {
            scope.spawn(|| {
                let (mut next, mut after) = ([0; SENDERS], json!(0));
                while next.iter().sum::<usize>() < EACH * SENDERS / 3 {
                    for message in collect(node, &after).unwrap_or_default() {
                        let [sender, number]: [usize; 2] =
                            serde_json::from_str(message["message"].as_str().unwrap()).unwrap();
                        assert_eq!(
                            (number, &message["trust"]),
                            (next[sender], &json!("fleet-verified")),
                            "{message}"
                        );
                        (next[sender], after) = (number + 1, message["seq"].clone());
                        received.fetch_add(1, Relaxed);
                    }
                    pause();
                }
                eventually(|| collect(node, &after).filter(Vec::is_empty).ok_or("there is more".to_owned()));
            });
        }
        for fault in 0..6 {
            let until = |count| std::iter::repeat_with(pause).find(|()| received.load(Relaxed) >= count);
            until(500 + fault * 1_400);
            if fault % 2 == 0 {
                nodes[fault / 2].0.kill_server();
            } else {
                nats.kill(fault / 2);
                until(received.load(Relaxed) + 300);
                nats.revive(fault / 2);
            }
        }
    });
    for (troupe, _) in &nodes {
        eventually(|| {
            Some(troupe.json(&["messages"]))
                .filter(|open| *open == json!([]))
                .ok_or("receipts are missing".to_owned())
        });
        // A sender whose own node refuses it, as its target's queue is full, sends again.
        let failed = troupe.json(&["audit", "--failed", "--limit", "10000"]);
        assert!(
            failed
                .as_array()
                .unwrap()
                .iter()
                .all(|row| row["outcome"] == "refused" && row["trust"] == "host-verified")
        );
    }
}

#[test]
fn a_message_is_held_while_nats_or_its_node_is_down_and_its_answer_comes_back() {
    let mut nats = Nats::start(1, &[]);
    let ((a, _), b) = (node(&nats, "a", "own", ""), node(&nats, "b", "box", ""));
    a.hears_of("box@b");
    b.0.ok(&["server", "stop"]);
    nats.kill(0);
    a.kill_server();
    let asking = a.spawn(&["ask", "agent:box@b", "anyone?", "--request-id", "q"]);
    eventually(|| {
        a.ok(&["messages"]).contains("NATS cannot be reached").then_some(()).ok_or("not held".to_owned())
    });
    a.ok(&["send", "own", "local work goes on"]);
    a.ok(&["cancel", &a.ok(&["send", "box", "never mind"])]);
    nats.revive(0);
    let message = first_message(&b);
    assert_has(message["text"].as_str().unwrap(), "from=operator@a trust=fleet-verified");
    b.0.ok(&["reply", "q", "here"]);
    assert_eq!(printed(asking), "here");
    let row = &b.0.json(&["audit", "--kind", "delivery"])[0];
    assert_eq!((&row["source_agent"], &row["trust"]), (&json!("operator@a"), &json!("fleet-verified")));
    assert_has(&a.fails(1, &["ask", "box", "other words", "--request-id", "q"]), "different message");
    let large = a.piped(&["ask", "box", "-"], &vec![b'x'; 1 << 20]);
    assert_has(&troupe_rig::complaint(1, large), "raise its max_payload");
}

#[test]
fn a_bare_name_is_looked_for_here_first_and_is_refused_when_two_nodes_have_it() {
    let nats = Nats::start(1, &[]);
    let [a, b, c] =
        [("a", "own"), ("b", "box"), ("c", "box")].map(|(name, inbox)| node(&nats, name, inbox, ""));
    ["box@b", "box@c"].iter().for_each(|agent| a.0.hears_of(agent));
    assert_has(&a.0.ok(&["ls"]), "box@c");
    assert_has(&a.0.fails(1, &["send", "box", "which?"]), "box@b, box@c");
    assert_has(&a.0.fails(1, &["send", "box@nowhere", "hi"]), "no node called");
    b.0.ok(&["send", "box", "at home"]);
    assert_eq!(first_message(&b)["trust"], "host-verified");

    c.0.hears_of("own@a");
    let sent =
        a.0.request("POST", "/api/v1/actors/agent:box@c/messages")
            .token(&a.1)
            .json(json!({"message": "hi"}))
            .send()
            .expect(202);
    assert_has(first_message(&c)["text"].as_str().unwrap(), "from=own@a");
    let reply = format!("/api/v1/messages/{}/reply", sent["request_id"].as_str().unwrap());
    c.0.request("POST", &reply).token(&c.1).json(json!({"message": "hello"})).send().expect(202);
    assert_has(first_message(&a)["text"].as_str().unwrap(), "from=box@c");
    let (twin, _) = node(&nats, "B", "other", "");
    eventually(|| {
        twin.json(&["fleet"])
            .to_string()
            .contains("another server is the node")
            .then_some(())
            .ok_or("no complaint".to_owned())
    });
}

#[test]
fn calls_are_listed_everywhere_and_answered_only_by_a_proved_node_that_was_opted_in() {
    let nats = Nats::start(1, &["--auth", "the-token"]);
    let secret = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(secret.path(), "the-token\n").unwrap();
    let auth = format!("token_file = {:?}\n", secret.path());
    let [(a, _), (stranger, _), (unproved, _)] = ["a", "s", "u"].map(|name| node(&nats, name, "own", &auth));
    let rules = format!("{auth}answers_from = ['a', 'u']\nkeys = {{ u = {} }}", a.json(&["fleet"])["key"]);
    let b = node(&nats, "b", "box", &rules);
    b.0.hears_of("own@a");
    let asking = b.0.spawn(&["ask-human", "Ship it?"]);
    for refused in [&stranger, &unproved] {
        assert_has(
            &refused.fails(1, &["answer", refused.call()["key"].as_str().unwrap(), "no"]),
            "takes no answers from",
        );
    }
    unproved.ok(&["send", "box@b", "trust me"]);
    assert_eq!(first_message(&b)["trust"], "network-claimed");
    assert_eq!(a.call()["node"], "b");
    a.answer("yes");
    assert_eq!(printed(asking), "yes");
    eventually(|| (a.json(&["attention"]) == json!([])).then_some(()).ok_or("it is still listed".to_owned()));
    let (locked_out, _) = node(&nats, "x", "own", "");
    eventually(|| {
        locked_out
            .json(&["fleet"])
            .to_string()
            .contains("authorization")
            .then_some(())
            .ok_or("no complaint".to_owned())
    });
}

#[test]
fn a_node_connects_over_tls_with_a_certificate_of_its_own() {
    let keys = Troupe::newcomer();
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ca -keyout ca.key -out ca.pem &&
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=own -keyout own.key -out own.pem \
        -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:false -addext subjectAltName=IP:127.0.0.1";
    assert!(
        std::process::Command::new("sh")
            .args(["-c", make])
            .current_dir(keys.work())
            .output()
            .unwrap()
            .status
            .success()
    );
    let [ca, cert, key] =
        ["ca.pem", "own.pem", "own.key"].map(|file| keys.work().join(file).display().to_string());
    let nats = Nats::start(1, &["--tlsverify", "--tlscacert", &ca, "--tlscert", &cert, "--tlskey", &key]);
    let tls = format!("tls_ca = '{ca}'\ntls_cert = '{cert}'\ntls_key = '{key}'");
    let [(a, _), _b] = ["a", "b"].map(|name| node(&nats, name, "box", &tls));
    a.hears_of("box@b");
}

#[test]
fn two_nodes_may_choose_one_id_and_together_fill_a_queue_and_a_scripts_name_stays_its_own_word() {
    let nats = Nats::start(1, &["--user", "me", "--pass", "p@ss"]);
    let [a, b, c] = ["a", "b", "c"].map(|name| {
        let troupe = Troupe::with_config(&nats.config(name).replace("//", "//me:p%40ss@"));
        let token = troupe.ok(&["register", &format!("box-{name}")]);
        (troupe, token)
    });
    for (troupe, _) in [&a, &c] {
        troupe.hears_of("box-b@b");
        troupe.ok(&["send", "box-b", "job", "--request-id", "job", "--from", "cron"]);
        for _ in 0..510 {
            troupe.post("/api/v1/actors/agent:box-b/messages", json!({"message": "more"})).expect(202);
        }
    }
    eventually(|| {
        let held = b.0.json(&["messages"]).as_array().unwrap().len();
        (held == 1_022).then_some(()).ok_or(format!("{held} are there"))
    });
    let (mut all, mut after) = (Vec::new(), json!(0));
    while all.len() < 1_022 {
        all.extend(collect(&b, &after).unwrap());
        after = all.last().unwrap()["seq"].clone();
    }
    collect(&b, &after);
    let jobs = all.iter().filter(|message| message["message"] == "job");
    assert_eq!(Vec::from_iter(jobs.map(|job| &job["trust"])), ["self-declared"; 2]);
    [&a, &c]
        .iter()
        .for_each(|(troupe, _)| assert_eq!(troupe.receipt("job", "accepted")["state"], "accepted"));
}

#[test]
fn what_has_expired_is_not_delivered_later_and_a_node_that_is_down_can_be_forgotten() {
    let mut nats = Nats::start(1, &[]);
    let ((a, _), b) =
        (node(&nats, "a", "own", "[messages]\nhold_hours = 0.001"), node(&nats, "b", "box", ""));
    a.hears_of("box@b");
    assert_has(&a.fails(1, &["fleet", "--forget", "b"]), "heard from");
    b.0.ok(&["server", "stop"]);
    let late = Vec::from_iter((0..5).map(|_| a.ok(&["send", "box", "late"])));
    let has_expired = |id: &String| a.receipt(id, "held")["state"] == "expired";
    eventually(|| late.iter().all(has_expired).then_some(()).ok_or("some are held".to_owned()));
    eventually(|| {
        let refused = b.0.json(&["audit", "--failed"]);
        (refused.as_array().unwrap().len() == 5).then_some(()).ok_or(refused.to_string())
    });
    assert_eq!(collect(&b, &json!(0)), Some(vec![]));
    assert!((1..=3).contains(&a.get("/api/v1/attention").as_array().unwrap().len()));
    nats.kill(0);
    a.kill_server();
    a.ok(&["fleet", "--forget", "b"]);
    a.kill_server();
    assert!(!a.ok(&["ls"]).contains("box@b"));
}
