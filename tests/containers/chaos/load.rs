//! What goes on meanwhile. Each loop checks its own results, and returns how often it went round.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};
use troupe_rig::{Troupe, eventually};

use super::{BOTS, insist};

pub struct Load<'a> {
    pub troupe: &'a Troupe,
    pub is_over: &'a AtomicBool,
}

impl Load<'_> {
    fn rounds(&self, pause_ms: u64) -> impl Iterator<Item = usize> {
        (0..).take_while(move |_| {
            std::thread::sleep(Duration::from_millis(pause_ms));
            !self.is_over.load(Relaxed)
        })
    }

    fn send(&self, address: &str, id: &str, message: &str) {
        let own_turn = address == "attention";
        let params = json!({"address": address, "message": message, "request_id": id, "own_turn": own_turn});
        insist(self.troupe, "agent.send", params);
    }

    fn receipt(&self, id: &str) -> Value {
        insist(self.troupe, "message.get", json!({"request_id": id}))
    }

    pub fn send_to_bots(&self) -> usize {
        let send =
            |n: &usize| self.send(&format!("agent:{}", BOTS[n % 6]), &format!("m{n}"), &format!("m{n}"));
        self.rounds(20).inspect(send).count()
    }

    /// As a client that comes back with its offset. Returns how many reads were lost, which only a kill may cause.
    pub fn follow(&self, counter: &str) -> usize {
        let (mut shown, bearer) = (Vec::new(), format!("Bearer {}", self.troupe.token()));
        for _ in self.rounds(20) {
            let path = format!("/api/v1/blocks/{counter}/attach?from={}", shown.len());
            let Ok(mut socket) = self.troupe.upgrade(&path, &[("Authorization", &bearer)]) else { continue };
            (0..20).all(|_| socket.read());
            shown.append(&mut socket.bytes);
        }
        let shown = String::from_utf8(shown).unwrap();
        // Any other line is a note of troupe's, as on a lost link.
        let lines = shown.rsplit_once('\n').unwrap().0.lines();
        let numbers = Vec::from_iter(lines.filter_map(|line| line.trim().parse::<usize>().ok()));
        let distinct = BTreeSet::from_iter(&numbers).len();
        assert!(numbers.len() > 3 && numbers[0] == 1 && distinct == numbers.len(), "{counter}: {shown:?}");
        // A lost line end joins two numbers, which then fit neither neighbour.
        let breaks = Vec::from_iter((1..numbers.len()).filter(|at| numbers[*at] != numbers[at - 1] + 1));
        breaks.chunk_by(|one, next| one + 1 == *next).count()
    }

    pub fn take_turns(&self, agent: &str) -> usize {
        let ask = |n: &usize| {
            let id = format!("{agent}-{n}");
            self.send(&format!("agent:{agent}"), &id, &format!("say {id}"));
            // Each new server waits two seconds before it presses Enter, and few of them live that long.
            self.rounds(100).find(|_| self.receipt(&id)["state"] == "answered");
            eventually(|| match self.receipt(&id) {
                receipt if receipt["answer"].as_str().is_some_and(|answer| answer.contains(&id)) => Ok(()),
                receipt => Err(format!(
                    "{receipt} {}",
                    insist(self.troupe, "block.explain", json!({"blockid": agent}))
                )),
            })
        };
        self.rounds(300).inspect(ask).count()
    }

    pub fn ask_the_person(&self) -> usize {
        let ask = |n: &usize| {
            let id = format!("q{n}");
            self.send("attention", &id, &id);
            eventually(|| {
                for call in
                    insist(self.troupe, "notify.attention", json!({}))["attention"].as_array().unwrap()
                {
                    assert_eq!(call["text"], id, "a call that had ended is open again");
                    let path = format!("/api/v1/attention/{}/answer", call["key"].as_str().unwrap());
                    drop(self.troupe.request("POST", &path).json(json!({"answer": id})).try_send());
                }
                let receipt = self.receipt(&id);
                if receipt["answer"] == id { Ok(()) } else { Err(receipt.to_string()) }
            })
        };
        self.rounds(20).inspect(ask).count()
    }
}

/// `troupe events`, which goes on from its last event after a fault, and says where there is a gap.
pub struct CallEvents(Child, JoinHandle<Vec<Value>>);

const LAST_CALL: &str = "the last call";

impl CallEvents {
    pub fn watch(troupe: &Troupe) -> Self {
        let mut child = troupe.spawn(&["events", "userattention", "--since", "0"]);
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let events = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        Self(
            child,
            std::thread::spawn(|| events.take_while(|event| event["data"]["text"] != LAST_CALL).collect()),
        )
    }

    /// Only an announced gap, as a killed server leaves, may hide an end. Returns how many were seen.
    pub fn each_call_ended_once(mut self, troupe: &Troupe) -> usize {
        troupe.ok(&["send", "attention", LAST_CALL]);
        eventually(|| self.1.is_finished().then_some(()).ok_or("the events have stopped".to_owned()));
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
        troupe.answer("done");
        let (mut open, mut ends) = (Vec::new(), BTreeMap::new());
        for event in self.1.join().unwrap() {
            let key = event["data"]["key"].to_string();
            match event["data"]["active"].as_bool() {
                None => open.clear(),
                Some(true) => {
                    assert!(!open.contains(&key) && !ends.contains_key(&key), "opened again: {event}");
                    open.push(key);
                }
                Some(false) => {
                    open.retain(|other| *other != key);
                    assert_eq!(ends.insert(key, event), None, "ended twice");
                }
            }
        }
        assert!(open.is_empty() && !ends.is_empty(), "never ended: {open:?}");
        ends.len()
    }
}
