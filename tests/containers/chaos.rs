//! Fifty blocks of every kind under messages, calls and attaches, while things are crashed and killed at random.
//!
//! `tests/campaign chaos` is the long run.

mod faults;
mod load;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::ScopedJoinHandle;

use serde_json::Value;
use troupe_rig::{Far, Troupe, eventually, is_alive};

use crate::stand_in::{bot_provider, received, tui_provider};
use crate::{BUSYBOX, ENGINE, alone, docker};
use faults::Faults;
use load::Load;

/// Scripted agents, which note each message that they read.
const BOTS: [&str; 6] = ["b0", "b1", "b2", "b3", "b4", "b5"];

/// These take a message at a time: each one's name, and how it is opened.
const AGENTS: [(&str, &[&str]); 7] = [
    ("claude", &["claude"]),
    ("codex", &["codex"]),
    ("acp", &["claude-agent-acp"]),
    ("tui", &["fake", "--tui"]),
    ("per-turn", &["cat"]),
    ("boxed", &["cat", BUSYBOX]),
    ("distant", &["cat", "--host", "far", "--cwd", "/"]),
];

/// Terminals that print 1, 2, 3 and so on.
const COUNTERS: [(&str, &[&str]); 3] =
    [("counter", &[]), ("boxed-counter", &[BUSYBOX]), ("far-counter", &["--host", "far", "--cwd", "/"])];

const BLOCKS: usize = 50;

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

/// Returns the terminals that only sit there or print.
fn open_blocks(troupe: &Troupe) -> Vec<String> {
    BOTS.iter().for_each(|bot| drop(troupe.ok(&["agent", "stand-in", "--name", bot])));
    let workspace = std::env::var("WORKSPACE").unwrap();
    for (name, how) in AGENTS {
        let cwd: &[&str] = if how.contains(&"--cwd") { &[] } else { &["--cwd", &workspace] };
        troupe.ok(&[&["agent", "--name", name], how, cwd].concat());
        troupe.ok(&["ask", name, "say ready"]);
    }
    for (name, place) in COUNTERS {
        let count = "n=0; while :; do echo $((n += 1)); sleep 0.05; done";
        troupe.ok(&[&["run", "--name", name], place, &["--", "sh", "-c", count]].concat());
        troupe.shows(name, "2\n3");
    }
    faults::open_victims(troupe);
    troupe.ok(&["register", "outside"]);
    troupe.ok(&["view", "http://localhost:1"]);
    troupe.ok(&["drawer", "b0"]);
    troupe.ok(&[&["wait", "--until", "idle"], &BOTS[..]].concat());
    let programs: [&[&str]; 3] = [&[], &["cat"], &["while :; do seq 300; sleep 0.5; done"]];
    (troupe.blocks().len()..BLOCKS).map(|n| troupe.ok(&[&["run", "--"], programs[n % 3]].concat())).collect()
}

struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn no_process_and_no_acknowledged_message_is_lost_and_everything_is_given_back() {
    let _engine = ENGINE.write().unwrap_or_else(|poisoned| poisoned.into_inner());
    let (count, seed) = (setting("CHAOS_FAULTS", 40), setting("CHAOS_SEED", 1));
    let tui = tui_provider().replace("enter_after_ms = 0", "enter_after_ms = 200");
    let mut troupe = alone(&format!("{}\n{tui}", bot_provider()));
    // The real agents' settings are there.
    troupe.env.insert("HOME".to_owned(), std::env::var("HOME").unwrap());
    let far = Far::reached_from(&mut troupe, Troupe::default(), "").with_troupe();
    troupe.install(&troupe_rig::binary());
    let (troupe, base) = (&troupe, holdings(&troupe));
    let containers = || docker(&["ps", "--all", "--quiet"]);
    let (others, terminals) = (containers(), open_blocks(troupe));
    let pids = || {
        let named = BOTS.into_iter().chain(AGENTS[..4].iter().chain(&COUNTERS).map(|(name, _)| *name));
        let here = terminals.iter().map(String::as_str).chain(named).map(|block| troupe.pid_of(block));
        Vec::from_iter(here.chain([far.troupe.blocks()[0]["status"]["shellprocpid"].as_u64().unwrap()]))
    };
    let (before, is_over, mut counts) = (pids(), AtomicBool::new(false), BTreeMap::<_, usize>::new());
    let (load, events) = (Load { troupe, is_over: &is_over }, load::CallEvents::watch(troupe));

    let (sent, turns, calls, lost_reads) = std::thread::scope(|scope| {
        let load = &load;
        let sending = scope.spawn(|| load.send_to_bots());
        let asking = scope.spawn(|| load.ask_the_person());
        let taking_turns = AGENTS.map(|(agent, _)| scope.spawn(move || load.take_turns(agent)));
        let following = COUNTERS.map(|(counter, _)| scope.spawn(move || load.follow(counter)));
        let (stop, mut faults) = (Stop(&is_over), Faults::new(troupe, &terminals, seed));
        for number in 0..count {
            // One server bears the last third, so that what it leaks shows at the end.
            *counts.entry(faults.strike(number, number < count / 3 * 2)).or_default() += 1;
        }
        drop(stop);
        let joined = |thread: ScopedJoinHandle<usize>| thread.join().unwrap();
        (joined(sending), taking_turns.map(joined), joined(asking), following.map(joined))
    });

    let kills = counts.get(faults::SERVER_KILLS).copied().unwrap_or(0);
    assert!(lost_reads.iter().all(|lost| *lost <= kills), "{lost_reads:?} reads were lost in {kills} kills");
    (0..sent)
        .for_each(|n| assert_eq!(troupe.receipt(&format!("m{n}"), "answered")["answer"], format!("m{n}")));
    let heard = Vec::from_iter(
        received(troupe).iter().filter_map(|text| text.strip_prefix('m')?.parse::<usize>().ok()),
    );
    (0..6).for_each(|bot| {
        assert!(heard.iter().copied().filter(|n| n % 6 == bot).eq((bot..sent).step_by(6)), "{heard:?}")
    });
    assert!(pids() == before && before.iter().all(|pid| is_alive(*pid)));
    let ends = events.each_call_ended_once(troupe);

    troupe.ok(&["close", "--all"]);
    let end = eventually(|| {
        let now = holdings(troupe);
        // A connection of this test's own may be open, and the store keeps a file or two more once it has grown.
        // It also keeps its cache, and the allocator some of what was freed.
        let is_back = now
            .iter()
            .zip(base)
            .zip([0, 1, 3, 0, 2 << 10, 64 << 10])
            .all(|((now, base), slack)| *now <= base + slack);
        if is_back { Ok(now) } else { Err(format!("{base:?} became {now:?}")) }
    });
    assert_eq!(containers(), others);
    eventually(|| far.troupe.blocks().is_empty().then_some(()).ok_or("a far terminal is left".to_owned()));
    println!(
        "seed {seed}: {counts:?}; {sent} messages, turns {turns:?}, {calls} calls with {ends} ends seen, lost reads {lost_reads:?}; {base:?} became {end:?}"
    );
}
