//! The `cluster` actor: this server as one node of a fleet, over NATS.
//!
//! Its handlers answer from what it has heard, and only an answer to another node's call waits on NATS.
//!
//! The sender's node keeps a letter until a receipt ends it, and sends it again whenever either side may have
//! forgotten something. The target's node knows a repeat by its id. So NATS is only trusted to keep order.

mod answers;
mod incoming;
mod link;
mod outgoing;
mod peers;
mod presence;
#[cfg(any(test, fuzzing))]
pub(crate) mod properties;
mod wire;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use bytes::Bytes;
use nkeys::KeyPair;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use troupe_protocol::{Addressee, BlockId, Call, Error, ErrorCode, Fleet, FleetNode, Name, RequestId};

use crate::ClusterRules;
use crate::kernel::{Kept, Supervised};
use crate::messaging::{Holding, Progress};
use crate::runtime::Services;
use crate::store::{Batch, Table};
pub(crate) use link::parse_servers;
use link::{Fault, Link};
use peers::{Peer, Peers};
use wire::{Packet, Presence};

const PEERS: Table<Peer> = Table::new("node");
const SEEDS: Table<String> = Table::new("node-seed");

/// The wait before connecting again.
const RETRY: Duration = Duration::from_millis(500);

pub(crate) struct Cluster(Rc<OwnNode>);

/// What the actor's handlers and its connection's tasks share, on its one thread.
struct OwnNode {
    services: Arc<Services>,
    rules: ClusterRules,
    key: KeyPair,
    /// New in each incarnation, which tells the others to send their letters again.
    run: String,
    peers: RefCell<Peers>,
    outboxes: RefCell<HashMap<Name, outgoing::Outbox>>,
    /// The nodes whose letters are all to be sent again. None stands for every node.
    repeats: RefCell<Vec<Option<Name>>>,
    /// Wakes the task that sends.
    has_post: Notify,
    client: RefCell<Option<async_nats::Client>>,
    /// The last complaint, which `troupe fleet` shows.
    trouble: RefCell<Option<String>>,
}

/// A packet for this node.
struct Opened<T> {
    from: Name,
    body: T,
    /// It is signed with the key that is known for `from`.
    is_proved: bool,
}

impl OwnNode {
    async fn stay_connected(self: Rc<Self>) {
        // Others remember the first key that they see, so ours must be on disk before it is shown.
        drop(self.services.store.barrier().await);
        loop {
            let Err(fault) = self.serve().await else { continue };
            self.client.take();
            self.complain(format!("cannot use NATS: {fault}"));
            self.forget_calls_of_the_lost();
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn serve(&self) -> Result<(), Fault> {
        let link = Link::open(&self.rules).await?;
        let holder = link.nodes.get(self.rules.node.lowercase()).await?;
        if holder
            .as_ref()
            .and_then(|bytes| wire::open::<Presence>(bytes))
            .is_some_and(|(_, is_by)| !is_by(&self.key.public_key()))
        {
            return Err(format!(
                "another server is the node {}; choose another name, or if that one has just gone, wait 30 s",
                self.rules.node
            )
            .into());
        }
        (*self.client.borrow_mut(), *self.trouble.borrow_mut()) = (Some(link.client.clone()), None);
        tokio::try_join!(
            self.announce(&link),
            self.listen(&link),
            self.send(&link),
            self.receive(&link),
            self.take_answers(&link)
        )
        .map(drop)
    }

    fn complain(&self, trouble: String) {
        if self.trouble.replace(Some(trouble.clone())).as_ref() != Some(&trouble) {
            tracing::warn!("{trouble}");
        }
    }

    fn key_of(&self, node: &Name) -> Option<String> {
        let pinned = self.rules.keys.iter().find(|(name, _)| node.is(name)).map(|(_, key)| key.clone());
        pinned.or_else(|| Some(self.peers.borrow().get(&node.lowercase())?.key.clone()))
    }

    fn seal(&self, to: Option<&Name>, body: &impl Serialize) -> Bytes {
        wire::seal(&self.key, &Packet { from: self.rules.node.clone(), to: to.cloned(), body })
    }

    /// None if it is malformed, or for another node.
    fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Option<Opened<T>> {
        let (Packet { from, to, body }, is_by) = wire::open(bytes)?;
        let is_proved = self.key_of(&from).is_some_and(|key| is_by(&key));
        to?.is(self.rules.node.as_str()).then_some(Opened { from, body, is_proved })
    }

    fn calls(&self) -> Vec<Call> {
        self.peers.borrow().values().filter(|peer| peer.is_up()).flat_map(|peer| peer.calls.clone()).collect()
    }
}

impl Supervised for Cluster {
    const KIND: &'static str = "cluster";
    const MAILBOX: usize = 65_536;
    /// The string is the node's [`seed`].
    type Kept = (Arc<Services>, ClusterRules, String);

    fn incarnate(kept: Kept<Self>) -> Result<Self, Error> {
        let (services, rules, seed) = kept.clone();
        let key =
            KeyPair::from_seed(&seed).map_err(|error| Error::new(ErrorCode::Internal, error.to_string()))?;
        let known = services.store.all(PEERS)?.into_iter().map(|peer| (peer.name.lowercase(), peer));
        let (peers, run) = (RefCell::new(known.collect()), RequestId::random().to_string());
        let (outboxes, repeats, has_post, client, trouble) = Default::default();
        Ok(Self(Rc::new(OwnNode {
            services,
            rules,
            key,
            run,
            peers,
            outboxes,
            repeats,
            has_post,
            client,
            trouble,
        })))
    }
}

/// The secret half of this node's key, which is made at its first start.
pub(crate) fn seed(store: &crate::store::Store) -> Result<String, Error> {
    let fresh = || KeyPair::new_server().seed().unwrap_or_default();
    let seed = store.get(SEEDS, "own")?.unwrap_or_else(fresh);
    store.commit_unwatched(Batch::default().put(SEEDS, "own", &seed));
    Ok(seed)
}

impl Actor for Cluster {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.spawn(fut::wrap_future(self.0.clone().stay_connected()));
    }
}

/// An agent on another node has mail.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Stir(pub Name, pub BlockId);

impl Handler<Stir> for Cluster {
    type Result = ();

    fn handle(&mut self, Stir(node, target): Stir, _: &mut Context<Self>) {
        if self.0.client.borrow().is_none() {
            drop(self.0.services.messaging.tell(Holding(target, Some("NATS cannot be reached".to_owned()))));
        }
        self.0.stir(&node, target);
    }
}

/// A message from that node has moved on.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Moved(pub Name, pub RequestId, pub Progress);

impl Handler<Moved> for Cluster {
    type Result = ();

    fn handle(&mut self, Moved(node, id, progress): Moved, _: &mut Context<Self>) {
        self.0.owe(&node, id, progress);
    }
}

/// Finds an agent on `node`, or on any other node.
#[derive(Clone, Message)]
#[rtype(result = "Result<Addressee, Error>")]
pub(crate) struct Find {
    pub target: String,
    pub node: Option<String>,
}

impl Handler<Find> for Cluster {
    type Result = Result<Addressee, Error>;

    fn handle(&mut self, Find { target, node }: Find, _: &mut Context<Self>) -> Self::Result {
        peers::find(&self.0.peers.borrow(), &target, node.as_deref())
    }
}

#[derive(Clone, Message)]
#[rtype(result = "Fleet")]
pub(crate) struct Survey;

impl Handler<Survey> for Cluster {
    type Result = MessageResult<Survey>;

    fn handle(&mut self, _: Survey, _: &mut Context<Self>) -> Self::Result {
        let node = &self.0;
        let describe = |peer: &Peer| FleetNode {
            name: peer.name.clone(),
            key: peer.key.clone(),
            is_up: peer.is_up(),
            agents: peer.agents().collect(),
        };
        MessageResult(Fleet {
            node: node.rules.node.clone(),
            key: node.key.public_key(),
            is_connected: node
                .client
                .borrow()
                .as_ref()
                .is_some_and(|client| client.connection_state() == async_nats::connection::State::Connected),
            trouble: node.trouble.borrow().clone(),
            others: node.peers.borrow().values().map(describe).collect(),
            calls: node.calls(),
        })
    }
}

/// Forgets a node that is down, and its key.
#[derive(Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Forget(pub Name);

impl Handler<Forget> for Cluster {
    type Result = Result<(), Error>;

    fn handle(&mut self, Forget(name): Forget, _: &mut Context<Self>) -> Self::Result {
        self.0.forget_calls_of_the_lost();
        let (mut peers, id) = (self.0.peers.borrow_mut(), name.lowercase());
        if peers.get(&id).ok_or_else(|| peers::unheard_of(name.as_str()))?.is_up() {
            return Err(Error::new(
                ErrorCode::Conflict,
                format!("{name} has been heard from in the last 30 s"),
            ));
        }
        peers.remove(&id);
        self.0.trouble.take();
        self.0.services.store.commit_unwatched(Batch::default().remove(PEERS, id));
        Ok(())
    }
}

/// Answers another node's call, by a prefix of its key. None if no node has it.
#[derive(Message)]
#[rtype(result = "Result<Option<Call>, Error>")]
pub(crate) struct AnswerElsewhere {
    pub key: String,
    pub answer: String,
}

impl Handler<AnswerElsewhere> for Cluster {
    type Result = ResponseActFuture<Self, Result<Option<Call>, Error>>;

    fn handle(
        &mut self,
        AnswerElsewhere { key, answer }: AnswerElsewhere,
        _: &mut Context<Self>,
    ) -> Self::Result {
        let node = self.0.clone();
        Box::pin(fut::wrap_future(async move { node.answer(&key, answer).await }))
    }
}
