//! The faults, chosen by a seed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;
use troupe_actors::process::Process;
use troupe_rig::{Socket, Troupe, eventually, signal};

use super::insist;
use crate::{BUSYBOX, container_of, docker};

pub const SERVER_KILLS: &str = "server kills";

/// The blocks whose processes are killed.
pub fn open_victims(troupe: &Troupe) {
    troupe.ok(&["run", "--name", "victim", "--", "cat"]);
    troupe.ok(&["agent", "stand-in", "--name", "mortal"]);
    troupe.ok(&["agent", "cat", "--name", "boxed-mortal", BUSYBOX]);
    ["mortal", "boxed-mortal"].iter().for_each(|agent| drop(troupe.ok(&["ask", agent, "alive"])));
}

pub struct Faults<'a> {
    troupe: &'a Troupe,
    terminals: &'a [String],
    seed: u64,
    /// The server is restarted onto these in turn.
    binaries: [PathBuf; 2],
    stalled: Vec<Socket>,
    crashes: Vec<(String, Instant)>,
}

impl<'a> Faults<'a> {
    /// `CHAOS_BINARY` is another build. Without one, the other binary is this one with a byte added.
    pub fn new(troupe: &'a Troupe, terminals: &'a [String], seed: u64) -> Self {
        let other = std::env::var_os("CHAOS_BINARY").map(PathBuf::from).unwrap_or_else(|| {
            let copy = troupe.work().join("other-troupe");
            std::fs::copy(troupe_rig::binary(), &copy).unwrap();
            std::fs::File::options().append(true).open(&copy).unwrap().write_all(b"\0").unwrap();
            copy
        });
        let binaries = [troupe_rig::binary(), other];
        Self { troupe, terminals, seed, binaries, stalled: Vec::new(), crashes: Vec::new() }
    }

    /// Returns the fault's kind.
    pub fn strike(&mut self, number: u64, may_replace_server: bool) -> &'static str {
        let mut dice = DefaultHasher::new();
        (self.seed, number).hash(&mut dice);
        let (roll, pick) = (dice.finish() % 20, (dice.finish() >> 8) as usize);
        let kind = match roll {
            0 | 1 if may_replace_server => self.kill_server(),
            2 | 3 if may_replace_server => self.upgrade(),
            4 => self.kill_command(),
            5 => self.kill_agent(),
            6 => self.kill_container(),
            7 => self.kill_ssh(),
            8 | 9 => self.stall_client(pick),
            _ => self.crash_actor(pick, roll % 2 == 1),
        };
        std::thread::sleep(Duration::from_millis(pick as u64 % 100));
        kind
    }

    fn kill_server(&mut self) -> &'static str {
        self.troupe.kill_server();
        self.crashes.clear();
        SERVER_KILLS
    }

    fn upgrade(&mut self) -> &'static str {
        self.binaries.reverse();
        self.troupe.install(&self.binaries[0]);
        self.troupe.ok(&["server", "restart"]);
        let running = Process(self.troupe.server_pid() as u32).binary();
        assert_eq!(running.metadata().unwrap().size(), self.binaries[0].metadata().unwrap().size());
        self.crashes.clear();
        "restarts onto another binary"
    }

    fn kill_command(&self) -> &'static str {
        signal(self.troupe.pid_of("victim"), Signal::KILL);
        self.troupe.ok(&["wait", "victim", "--until", "exit"]);
        insist(self.troupe, "controllerresync", json!({"blockid": "victim"}));
        "killed commands"
    }

    fn kill_agent(&self) -> &'static str {
        let pid = self.troupe.pid_of("mortal");
        signal(pid, Signal::KILL);
        eventually(|| {
            let status = &self.troupe.block("mortal")["status"];
            if status["shellprocpid"] == pid { Err(status.to_string()) } else { Ok(()) }
        });
        assert_eq!(self.troupe.ok(&["ask", "mortal", "alive"]), "alive");
        "killed agents"
    }

    fn kill_container(&self) -> &'static str {
        let container = container_of(self.troupe, "boxed-mortal");
        docker(&["kill", &container]);
        assert_eq!(self.troupe.ok(&["ask", "boxed-mortal", "alive"]), "alive");
        "killed containers"
    }

    fn kill_ssh(&self) -> &'static str {
        // Killed while it connects, it would wait longer each time, and at last for half a minute.
        let count = || self.troupe.ok(&["read", "far-counter", "--lines", "1"]).parse::<usize>().ok();
        let first = eventually(|| count().ok_or("the link is down".to_owned()));
        eventually(|| count().filter(|now| *now > first + 1).ok_or("nothing comes over the link".to_owned()));
        let bridge = Process(self.troupe.pid_of("far-counter") as u32);
        let is_ssh = |process: &Process| process.program().is_some_and(|name| name == "ssh");
        eventually(|| bridge.family().into_iter().find(is_ssh).ok_or("no ssh".to_owned()))
            .signal(Signal::KILL);
        "killed ssh links"
    }

    fn stall_client(&mut self, pick: usize) -> &'static str {
        let terminal = &self.terminals[pick % self.terminals.len()];
        self.stalled.push(self.troupe.socket(&format!("/api/v1/blocks/{terminal}/attach")));
        "stalled clients"
    }

    /// `is_central`: one of the few that everything leans on. A crash loop is another test's.
    fn crash_actor(&mut self, pick: usize, is_central: bool) -> &'static str {
        let mut actors = Vec::from_iter(self.troupe.actors().into_keys());
        self.crashes.retain(|(_, at)| at.elapsed() < Duration::from_secs(61));
        actors.retain(|actor| self.crashes.iter().filter(|(crashed, _)| crashed == actor).count() < 10);
        if is_central && actors.iter().any(|actor| !actor.contains(':')) {
            actors.retain(|actor| !actor.contains(':'));
        }
        let actor = actors.swap_remove(pick % actors.len());
        drop(self.troupe.request("POST", &format!("/admin/actors/{actor}/crash")).try_send());
        self.crashes.push((actor, Instant::now()));
        "actor crashes"
    }
}
