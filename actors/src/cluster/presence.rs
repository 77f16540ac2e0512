//! Telling the fleet of this node's agents and calls, and hearing of the others'.

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use tokio::time::{sleep, timeout};
use troupe_protocol::text::shortened;
use troupe_protocol::{Addressee, Call, Error, Event};

use super::link::{Fault, Link};
use super::peers::{EXPIRY, Peer};
use super::wire::{self, Packet, Presence};
use super::{OwnNode, PEERS};
use crate::store::Batch;
use crate::{attention, registry};

/// How often a node announces itself while nothing changes.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// The least time between two announcements, for each node that has to read them.
const PAUSE_PER_NODE: Duration = Duration::from_millis(50);

/// The open calls in an announcement, and the detail of each. A call with more is answered only at its own node.
const CALLS: usize = 32;
const DETAIL_CHARS: usize = 4_000;

/// The most other nodes that are remembered.
const NODES: usize = 1_000;

impl OwnNode {
    async fn presence(&self) -> Result<Presence, Error> {
        let blocks = self.services.registry.insist(registry::List).await?;
        let agents = blocks.iter().filter(|block| block.has_agent());
        let abridged = |call: Call| match &call.detail {
            Some(detail) if detail.chars().count() > DETAIL_CHARS => {
                let detail = Some(
                    shortened(detail, DETAIL_CHARS) + "\n[too long to show here; answer it at its own node]",
                );
                Call { detail, options: Vec::new(), ..call }
            }
            _ => call,
        };
        let calls = self.services.attention.insist(attention::Foremost(CALLS)).await?;
        Ok(Presence {
            key: self.key.public_key(),
            run: self.run.clone(),
            agents: agents.map(|block| Addressee { last_seen: 0, ..block.addressee() }).collect(),
            calls: calls.into_iter().filter(|call| !call.is_secret).map(abridged).collect(),
        })
    }

    pub(super) async fn announce(&self, link: &Link) -> Result<(), Fault> {
        let (name, bus) = (self.rules.node.lowercase(), &self.services.bus);
        let mut last: Option<(Presence, Instant)> = None;
        loop {
            let seq = bus.newest().await?;
            let body = self.presence().await?;
            if last.as_ref().is_none_or(|(told, at)| *told != body || at.elapsed() >= HEARTBEAT) {
                link.nodes.put(&name, self.seal(None, &body)).await?;
                last = Some((body, Instant::now()));
            }
            let pause = PAUSE_PER_NODE * (1 + self.peers.borrow().len() as u32);
            sleep(pause.min(HEARTBEAT)).await;
            let left = last.as_ref().map(|(_, at)| HEARTBEAT.saturating_sub(at.elapsed()));
            drop(timeout(left.unwrap_or_default(), bus.read(seq)).await);
        }
    }

    /// Our own heartbeat comes back this way too, so silence means that the watch is broken.
    pub(super) async fn listen(&self, link: &Link) -> Result<(), Fault> {
        let mut entries = link.nodes.watch_with_history(">").await?;
        while let Some(entry) = timeout(EXPIRY / 2, entries.next()).await? {
            self.hear(&entry?.value);
            self.forget_calls_of_the_lost();
        }
        Err("the watch on the fleet has ended".into())
    }

    fn hear(&self, bytes: &[u8]) {
        let Some((Packet { from, body, .. }, is_by)) = wire::open::<Presence>(bytes) else { return };
        let (Presence { key, run, agents, calls }, id) = (body, from.lowercase());
        let key = self.key_of(&from).unwrap_or(key);
        if from.is(self.rules.node.as_str()) {
            return;
        } else if self.peers.borrow().len() >= NODES && !self.peers.borrow().contains_key(&id) {
            return self.complain(format!(
                "{NODES} nodes are known, which is the limit, so new ones are ignored; see `troupe fleet --forget`"
            ));
        } else if !is_by(&key) {
            return self.complain(format!("a node that calls itself {from} does not have that node's key; if it was installed afresh, run `troupe fleet --forget {from}`, or correct its key under [cluster.keys]"));
        }
        let calls = calls
            .into_iter()
            .map(|call| Call { node: Some(from.clone()), window_ids: Vec::new(), ..call })
            .collect();
        let peer = Peer { name: from.clone(), key, agents, calls, run, heard: Some(Instant::now()) };
        let old = self.peers.borrow_mut().insert(id.clone(), peer.clone());
        let names = |peer: &Peer| {
            Vec::from_iter(
                peer.agents.iter().map(|agent| (agent.block_id, agent.name.clone(), agent.uid.clone())),
            )
        };
        if old.as_ref().is_none_or(|old| names(old) != names(&peer) || old.key != peer.key) {
            self.services.store.commit_unwatched(Batch::default().put(PEERS, id, &peer));
        }
        if old.as_ref().is_none_or(|old| old.run != peer.run) {
            self.send_again(Some(&from));
        }
        self.tell_of_calls(&old.map(|old| old.calls).unwrap_or_default(), &peer.calls);
    }

    pub(super) fn forget_calls_of_the_lost(&self) {
        for peer in self.peers.borrow_mut().values_mut().filter(|peer| !peer.is_up()) {
            self.tell_of_calls(&std::mem::take(&mut peer.calls), &[]);
        }
    }

    fn tell_of_calls(&self, before: &[Call], now: &[Call]) {
        let lacks = |calls: &[Call], call: &Call| calls.iter().all(|other| other.key != call.key);
        let ended =
            before.iter().filter(|call| lacks(now, call)).map(|call| Call { active: false, ..call.clone() });
        let opened = now.iter().filter(|call| lacks(before, call)).cloned();
        ended.chain(opened).for_each(|call| self.services.bus.publish(Event::UserAttention(call)));
    }
}
