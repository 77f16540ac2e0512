//! The live tree. A node describes its actor without asking it, so it can show one that is stuck.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, watch};
use troupe_protocol::{ActorInfo, ActorState};

use super::MailError;

/// An actor with mail that has handled none for this long is shown as stuck.
const STUCK_AFTER: Duration = Duration::from_secs(5);

/// Posts a letter whose handler panics.
type Drill = Box<dyn Fn() + Send + Sync>;

/// What a supervisor is told over its actor's head.
pub(super) enum Order {
    Restart,
    Stop,
}

#[derive(Clone)]
pub(super) struct Health {
    pub state: ActorState,
    pub restarts: u64,
    pub last_panic: Option<String>,
}

pub struct Node {
    address: String,
    kind: &'static str,
    capacity: usize,
    parent: Weak<Node>,
    /// Its key among its siblings, which keeps them in order of birth.
    rank: u64,
    children: Mutex<BTreeMap<u64, Arc<Node>>>,
    born: Instant,
    /// The places in its mailbox that are taken.
    depth: AtomicUsize,
    handled: AtomicU64,
    /// Milliseconds from `born` to when the mailbox last moved or was last empty.
    moved_ms: AtomicU64,
    pub(super) health: watch::Sender<Health>,
    orders: mpsc::UnboundedSender<Order>,
    drill: Drill,
}

/// One place in a mailbox. It is given back when its letter has been handled or dropped.
pub(super) struct Place(Arc<Node>);

impl Drop for Place {
    fn drop(&mut self) {
        self.0.depth.fetch_sub(1, Relaxed);
        self.0.handled.fetch_add(1, Relaxed);
        self.0.moved_ms.store(self.0.age_ms(), Relaxed);
    }
}

impl Node {
    /// The top of a tree. It has no actor of its own.
    pub fn root(address: &str) -> Arc<Self> {
        Self::new(address.to_owned(), "server", 0, Weak::new(), 0, Box::new(|| ())).0
    }

    fn new(
        address: String,
        kind: &'static str,
        capacity: usize,
        parent: Weak<Node>,
        rank: u64,
        drill: Drill,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Order>) {
        let (orders, supervisor) = mpsc::unbounded_channel();
        let node = Self {
            address,
            kind,
            capacity,
            parent,
            rank,
            children: Mutex::default(),
            born: Instant::now(),
            depth: AtomicUsize::new(0),
            handled: AtomicU64::new(0),
            moved_ms: AtomicU64::new(0),
            health: watch::Sender::new(Health { state: ActorState::Running, restarts: 0, last_panic: None }),
            orders,
            drill,
        };
        (Arc::new(node), supervisor)
    }

    pub(super) fn add_child(
        self: &Arc<Self>,
        address: String,
        kind: &'static str,
        capacity: usize,
        drill: Drill,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Order>) {
        let mut children = self.children();
        let rank = children.last_key_value().map_or(0, |(last, _)| last + 1);
        let (child, orders) = Self::new(address, kind, capacity, Arc::downgrade(self), rank, drill);
        children.insert(rank, child.clone());
        (child, orders)
    }

    pub(super) fn leave(&self) {
        if let Some(parent) = self.parent.upgrade() {
            parent.children().remove(&self.rank);
        }
        self.health.send_modify(|health| health.state = ActorState::Stopped);
    }

    pub(super) fn admit(self: &Arc<Self>) -> Result<Place, MailError> {
        if self.health.borrow().state == ActorState::Failed {
            return Err(MailError::Failed(self.address.clone()));
        }
        match self.depth.fetch_update(Relaxed, Relaxed, |depth| (depth < self.capacity).then_some(depth + 1))
        {
            Ok(0) => self.moved_ms.store(self.age_ms(), Relaxed),
            Ok(_) => {}
            Err(_) => return Err(MailError::Full(self.address.clone())),
        }
        Ok(Place(self.clone()))
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn find(self: &Arc<Self>, address: &str) -> Option<Arc<Self>> {
        if self.address == address {
            return Some(self.clone());
        }
        self.children().values().find_map(|child| child.find(address))
    }

    pub fn describe(&self) -> ActorInfo {
        let Health { mut state, restarts, last_panic } = self.health.borrow().clone();
        let mailbox = self.depth.load(Relaxed);
        let still = Duration::from_millis(self.age_ms().saturating_sub(self.moved_ms.load(Relaxed)));
        if state == ActorState::Running && mailbox > 0 && still >= STUCK_AFTER {
            state = ActorState::Stuck;
        }
        ActorInfo {
            address: self.address.clone(),
            kind: self.kind.to_owned(),
            state,
            restarts,
            mailbox,
            capacity: self.capacity,
            handled: self.handled.load(Relaxed),
            last_panic,
            children: self.children().values().map(|child| child.describe()).collect(),
        }
    }

    /// Puts a message in the mailbox whose handler panics, and waits until the panic is counted.
    pub async fn crash(&self) {
        let before = self.health.borrow().restarts;
        (self.drill)();
        self.until(|health| health.restarts > before || health.state == ActorState::Failed).await;
    }

    /// Replaces the actor at once, even if it is waiting or has failed, and renews its budget.
    pub async fn restart(&self) {
        let before = self.health.borrow().restarts;
        self.order(Order::Restart);
        self.until(|health| health.restarts > before).await;
    }

    /// Ends the actor and those below it, without asking them. Waits until it has been dropped.
    pub async fn stop(&self) {
        let children: Vec<_> = self.children().values().cloned().collect();
        for child in children.iter().rev() {
            Box::pin(child.stop()).await;
        }
        if self.order(Order::Stop) {
            self.until(|_| false).await;
        }
    }

    /// [`Node::stop`] for an actor with no children, and a caller that cannot wait.
    pub fn dismiss(&self) {
        self.order(Order::Stop);
    }

    /// False if its supervisor has ended.
    fn order(&self, order: Order) -> bool {
        self.orders.send(order).is_ok()
    }

    /// Also returns once the actor has stopped.
    async fn until(&self, holds: impl Fn(&Health) -> bool) {
        let mut health = self.health.subscribe();
        drop(health.wait_for(|health| holds(health) || health.state == ActorState::Stopped).await);
    }

    fn children(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Node>>> {
        self.children.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn age_ms(&self) -> u64 {
        self.born.elapsed().as_millis() as u64
    }
}
