//! The other nodes as they were last heard of, and which of their agents a name means. No I/O.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use troupe_protocol::{Addressee, BlockState, Call, Candidate, Error, ErrorCode, Name};

/// A node that has not announced itself for this long is down.
pub(super) const EXPIRY: Duration = Duration::from_secs(30);

/// It is stored, so that a message can be held for a node that is down.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Peer {
    pub name: Name,
    /// The first that it showed.
    pub key: String,
    pub agents: Vec<Addressee>,
    #[serde(skip)]
    pub calls: Vec<Call>,
    #[serde(skip)]
    pub run: String,
    #[serde(skip)]
    pub heard: Option<Instant>,
}

impl Peer {
    pub fn is_up(&self) -> bool {
        self.heard.is_some_and(|heard| heard.elapsed() < EXPIRY)
    }

    pub fn agents(&self) -> impl Iterator<Item = Addressee> {
        self.agents.iter().map(|agent| Addressee {
            node: Some(self.name.clone()),
            state: if self.is_up() { agent.state } else { BlockState::Unknown },
            ..agent.clone()
        })
    }
}

/// By name, in lower case.
pub(super) type Peers = BTreeMap<String, Peer>;

pub(super) fn unheard_of(node: &str) -> Error {
    Error::not_found(format!("no node called {node:?} has been heard of; `troupe fleet` lists them"))
}

/// Of several agents that fit, one on a node that is up wins; then one that has not exited.
pub(super) fn find(peers: &Peers, target: &str, node: Option<&str>) -> Result<Addressee, Error> {
    let fits = |agent: &Addressee| {
        [&agent.name, &agent.stable_name, &agent.uid].into_iter().flatten().any(|name| name.is(target))
            || (target.len() >= 8 && agent.block_id.starts_with(target))
    };
    let wanted = peers.values().filter(|peer| node.is_none_or(|node| peer.name.is(node)));
    let mut found: Vec<_> = wanted
        .flat_map(|peer| {
            peer.agents().filter(fits).map(|agent| ((peer.is_up(), agent.state != BlockState::Exited), agent))
        })
        .collect();
    let best = found.iter().map(|(strength, _)| *strength).max();
    found.retain(|(strength, _)| Some(*strength) == best);
    match (found.as_slice(), node) {
        ([(_, only)], _) => Ok(only.clone()),
        ([], Some(node)) if !peers.values().any(|peer| peer.name.is(node)) => Err(unheard_of(node)),
        ([], _) => Err(Error::not_found(format!(
            "no agent there has the name or id {target:?}; `troupe agents` lists them"
        ))),
        (several, _) => {
            let name = |(_, agent): &(_, Addressee)| {
                if node.is_some() { agent.at_node(agent.block_id.short()) } else { agent.label() }
            };
            let names: Vec<_> = several.iter().map(name).collect();
            let candidate = |(_, agent): &(_, Addressee)| Candidate {
                blockid: agent.block_id,
                name: agent.name.clone(),
                state: agent.state,
            };
            let message =
                format!("{target:?} could mean {} agents; use one of {}", names.len(), names.join(", "));
            Err(Error {
                candidates: several.iter().map(candidate).collect(),
                ..Error::new(ErrorCode::Ambiguous, message)
            })
        }
    }
}
