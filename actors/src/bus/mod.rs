//! The bus: numbers events and keeps the recent ones.
//!
//! A subscriber is only a cursor. It reads when it is ready for more, so a slow one costs nothing and
//! a crash of the bus loses none. One that falls off the end of the history is told of the gap.

mod history;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use actix::prelude::*;
use troupe_protocol::{Error, Event};

use crate::kernel::{Deferred, Escalation, Kept, MailError, Mailbox, Node, Supervised};
use history::History;
pub use history::Published;

#[derive(Clone)]
pub struct Bus {
    actor: Mailbox<BusActor>,
    overflowed: Arc<AtomicBool>,
}

impl Bus {
    pub fn start(parent: &Arc<Node>, arbiter: &ArbiterHandle, epoch: u64, escalate: Escalation) -> Self {
        let (actor, inbox) = Mailbox::new(parent, "bus");
        let overflowed = Arc::new(AtomicBool::new(false));
        inbox.start(
            arbiter,
            State { history: History::new(epoch), overflowed: overflowed.clone() },
            escalate,
        );
        Self { actor, overflowed }
    }

    /// Never waits. An event that does not fit the mailbox is announced as a gap.
    pub fn publish(&self, event: Event) {
        if self.actor.tell(Publish(event)).is_err() {
            self.overflowed.store(true, Relaxed);
        }
    }

    /// The number of the newest event, counting all that were published before this call.
    pub async fn newest(&self) -> Result<u64, MailError> {
        self.actor.insist(Newest).await
    }

    /// The next events after `seq`. Waits until there is one.
    pub fn read(&self, seq: u64) -> impl Future<Output = Result<Vec<Arc<Published>>, MailError>> + use<> {
        self.actor.insist(Read(seq))
    }
}

struct State {
    history: History,
    overflowed: Arc<AtomicBool>,
}

struct BusActor {
    state: Kept<Self>,
    readers: Vec<(u64, Deferred<Vec<Arc<Published>>>)>,
}

impl Supervised for BusActor {
    const KIND: &'static str = "bus";
    const MAILBOX: usize = 65_536;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state, readers: Vec::new() })
    }
}

impl Actor for BusActor {
    type Context = Context<Self>;
}

#[derive(Message)]
#[rtype(result = "()")]
struct Publish(Event);

impl Handler<Publish> for BusActor {
    type Result = ();

    fn handle(&mut self, Publish(event): Publish, _: &mut Context<Self>) {
        self.state.history.push(event);
        if self.state.overflowed.swap(false, Relaxed) {
            self.state.history.push(Event::Gap { reason: "the bus could not keep up".to_owned() });
        }
        for (seq, reader) in self.readers.drain(..) {
            reader.send(self.state.history.after(seq));
        }
    }
}

#[derive(Clone, Message)]
#[rtype(result = "u64")]
struct Newest;

impl Handler<Newest> for BusActor {
    type Result = u64;

    fn handle(&mut self, _: Newest, _: &mut Context<Self>) -> u64 {
        self.state.history.newest()
    }
}

#[derive(Clone, Message)]
#[rtype(result = "Vec<Arc<Published>>")]
struct Read(u64);

impl Handler<Read> for BusActor {
    type Result = Deferred<Vec<Arc<Published>>>;

    fn handle(&mut self, Read(seq): Read, _: &mut Context<Self>) -> Self::Result {
        if seq != self.state.history.newest() {
            return Deferred::now(self.state.history.after(seq));
        }
        let reader = Deferred::later();
        self.readers.retain(|(_, reader)| !reader.is_abandoned());
        self.readers.push((seq, reader.clone()));
        reader
    }
}
