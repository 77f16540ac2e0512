//! Fifty blocks under messages, calls and attaches, while things are crashed and killed at random.
//!
//! `CHAOS_FAULTS=1000 CHAOS_SEED=N cargo test --test blackbox chaos -- --nocapture` is the long run.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};
use troupe_rig::{Troupe, eventually, is_alive, signal};

use crate::stand_in::{received, tui_provider, with_bots};

const BOTS: [&str; 6] = ["b0", "b1", "b2", "b3", "b4", "b5"];
const TERMINALS: usize = 38;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Across the faults, until it is taken.
fn insist(troupe: &Troupe, method: &str, params: Value) -> Value {
    eventually(|| {
        match troupe.request("POST", &format!("/api/v1/commands/{method}")).json(params.clone()).try_send() {
            Some(reply) if reply.status == 200 => Ok(reply.expect(200)),
            reply => Err(format!("{method}: {:?}", reply.map(|reply| reply.text))),
        }
    })
}

/// Processes, the keeper's and the server's descriptors, actors, and the keeper's and the server's own KiB.
fn holdings(troupe: &Troupe) -> [usize; 6] {
    let memory = |pid| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        status.split_whitespace().skip_while(|word| *word != "RssAnon:").nth(1).unwrap().parse().unwrap()
    };
    let descriptors = |pid| std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    [
        troupe.family_of(troupe.keeper_pid()).len(),
        descriptors(troupe.keeper_pid()),
        descriptors(troupe.server_pid()),
        troupe.actors().len(),
        memory(troupe.keeper_pid()),
        memory(troupe.server_pid()),
    ]
}

struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn no_process_and_no_acknowledged_message_is_lost_and_everything_is_given_back() {
    let (faults, seed) = (setting("CHAOS_FAULTS", 40), setting("CHAOS_SEED", 1));
    let troupe = with_bots(
        &format!(
            "[providers.per-turn]\ncontroller = 'subprocess'\ncommand = 'cat'\n{}",
            tui_provider().replace("enter_after_ms = 0", "enter_after_ms = 200")
        ),
        &[],
    );
    let base = holdings(&troupe);
    BOTS.iter().for_each(|bot| drop(troupe.ok(&["agent", "stand-in", "--name", bot])));
    troupe.ok(&["run", "--name", "victim", "--", "cat"]);
    troupe.ok(&["register", "outside"]);
    troupe.ok(&["run", "--name", "counter", "--", "n=0; while :; do echo $((n += 1)); sleep 0.05; done"]);
    troupe.ok(&["view", "http://localhost:1"]);
    troupe.ok(&["agent", "per-turn", "--name", "per-turn"]);
    troupe.ok(&["agent", "fake", "--tui", "--name", "tui", "--cwd", &troupe.env["HOME"]]);
    let programs: [&[&str]; 3] = [&[], &["cat"], &["while :; do seq 300; sleep 0.5; done"]];
    let terminals: Vec<_> =
        (0..TERMINALS).map(|n| troupe.ok(&[&["run", "--"], programs[n % 3]].concat())).collect();
    troupe.ok(&[&["wait", "--until", "idle"], &BOTS[..]].concat());
    let pids = || {
        Vec::from_iter(
            terminals
                .iter()
                .map(String::as_str)
                .chain(BOTS)
                .chain(["tui", "counter"])
                .map(|block| troupe.pid_of(block)),
        )
    };
    let (before, is_over, mut counts) = (pids(), AtomicBool::new(false), BTreeMap::<_, u32>::new());

    let (sent, calls, asked) = std::thread::scope(|scope| {
        let going = || {
            (0..).take_while(|_| (std::thread::sleep(Duration::from_millis(20)), !is_over.load(Relaxed)).1)
        };
        let troupe = &troupe;
        let sending = scope.spawn(move || {
            let send = |n: usize| json!({"address": format!("agent:{}", BOTS[n % 6]), "message": format!("m{n}"), "request_id": format!("m{n}")});
            going().inspect(|n| drop(insist(troupe, "agent.send", send(*n)))).count()
        });
        // A client that comes back with its offset.
        scope.spawn(move || {
            let (mut shown, bearer) = (Vec::new(), format!("Bearer {}", troupe.token()));
            for _ in going() {
                let path = format!("/api/v1/blocks/counter/attach?from={}", shown.len());
                let Ok(mut socket) = troupe.upgrade(&path, &[("Authorization", &bearer)]) else { continue };
                (0..20).all(|_| socket.read());
                shown.append(&mut socket.bytes);
            }
            let shown = String::from_utf8(shown).unwrap();
            let lines = shown.rsplit_once('\n').unwrap().0.lines();
            assert!(lines.zip(1..).all(|(line, n)| line.trim() == n.to_string()), "{shown:?}");
        });
        // These take a message at a time, so each is waited for.
        let taking_turns = scope.spawn(move || {
            let ask = |n: usize| {
                let (id, agent) = (format!("t{n}"), ["agent:per-turn", "agent:tui"][n % 2]);
                insist(troupe, "agent.send", json!({"address": agent, "message": id, "request_id": id}));
                // Each new server waits two seconds before it presses Enter, and few of them live that long.
                going().find(|_| {
                    insist(troupe, "message.get", json!({"request_id": id}))["state"] == "answered"
                });
                eventually(|| match insist(troupe, "message.get", json!({"request_id": id})) {
                    receipt if receipt["answer"].as_str().is_some_and(|answer| answer.contains(&id)) => {
                        Ok(())
                    }
                    receipt => Err(format!(
                        "{receipt} {}",
                        insist(troupe, "block.explain", json!({"blockid": &agent[6..]}))
                    )),
                })
            };
            going().inspect(|n| ask(*n)).count()
        });
        let asking = scope.spawn(move || {
            let ask = |n: usize| {
                let id = format!("q{n}");
                insist(
                    troupe,
                    "agent.send",
                    json!({"address": "attention", "message": id, "request_id": id, "own_turn": true}),
                );
                eventually(|| {
                    for call in insist(troupe, "notify.attention", json!({}))["attention"].as_array().unwrap()
                    {
                        assert_eq!(call["text"], id, "a call that had ended is open again");
                        let path = format!("/api/v1/attention/{}/answer", call["key"].as_str().unwrap());
                        drop(troupe.request("POST", &path).json(json!({"answer": id})).try_send());
                    }
                    let receipt = insist(troupe, "message.get", json!({"request_id": id}));
                    if receipt["answer"] == id { Ok(()) } else { Err(receipt.to_string()) }
                })
            };
            going().inspect(|n| ask(*n)).count()
        });
        let (_stop, mut stalled, mut crashes) = (Stop(&is_over), Vec::new(), Vec::<(String, Instant)>::new());
        for fault in 0..faults {
            let mut dice = DefaultHasher::new();
            (seed, fault).hash(&mut dice);
            let (kind, pick) = (dice.finish() % 10, (dice.finish() >> 8) as usize);
            // One server bears the last third, so that what it leaks shows at the end.
            let kind = if fault >= faults / 3 * 2 { 2 + kind % 8 } else { kind };
            let kind = match kind {
                0 => (troupe.kill_server(), "server kills").1,
                1 => (troupe.ok(&["server", "restart"]), "restarts onto the binary").1,
                2 => {
                    signal(troupe.pid_of("victim"), Signal::KILL);
                    troupe.ok(&["wait", "victim", "--until", "exit"]);
                    (insist(troupe, "controllerresync", json!({"blockid": "victim"})), "killed children").1
                }
                3 => {
                    (
                        stalled.push(
                            troupe.socket(&format!("/api/v1/blocks/{}/attach", terminals[pick % TERMINALS])),
                        ),
                        "stalled clients",
                    )
                        .1
                }
                _ => {
                    // Half of them hit the few actors that everything leans on. A crash loop is another test's.
                    let mut actors = Vec::from_iter(troupe.actors().into_keys());
                    crashes.retain(|(_, at)| at.elapsed() < Duration::from_secs(61));
                    actors
                        .retain(|actor| crashes.iter().filter(|(crashed, _)| crashed == actor).count() < 10);
                    if kind % 2 == 1 && actors.iter().any(|actor| !actor.contains(':')) {
                        actors.retain(|actor| !actor.contains(':'));
                    }
                    let actor = actors.swap_remove(pick % actors.len());
                    drop(troupe.request("POST", &format!("/admin/actors/{actor}/crash")).try_send());
                    crashes.push((actor, Instant::now()));
                    "actor crashes"
                }
            };
            kind.contains("r kills").then(|| crashes.clear());
            *counts.entry(kind).or_default() += 1;
            std::thread::sleep(Duration::from_millis(pick as u64 % 100));
        }
        is_over.store(true, Relaxed);
        (sending.join().unwrap(), asking.join().unwrap(), taking_turns.join().unwrap())
    });

    (0..sent)
        .for_each(|n| assert_eq!(troupe.receipt(&format!("m{n}"), "answered")["answer"], format!("m{n}")));
    let heard: Vec<usize> = received(&troupe).iter().map(|text| text[1..].parse().unwrap()).collect();
    (0..6).for_each(|bot| {
        assert!(heard.iter().copied().filter(|n| n % 6 == bot).eq((bot..sent).step_by(6)), "{heard:?}")
    });
    assert!(pids() == before && before.iter().all(|pid| is_alive(*pid)));
    troupe.ok(&["close", "--all"]);
    let end = eventually(|| {
        let now = holdings(&troupe);
        // A connection of this test's own may be open, and the store keeps a file or two more once it has grown.
        // It also keeps its cache, and the allocator some of what was freed.
        let is_back = now
            .iter()
            .zip(base)
            .zip([0, 1, 3, 0, 2 << 10, 64 << 10])
            .all(|((now, base), slack)| *now <= base + slack);
        if is_back { Ok(now) } else { Err(format!("{base:?} became {now:?}")) }
    });
    println!("seed {seed}: {counts:?}, {} messages, {calls} calls; {base:?} became {end:?}", sent + asked);
}
