//! A reply that a handler gives later, at no cost while it waits.

use std::cell::RefCell;
use std::rc::Rc;

use actix::dev::{MessageResponse, OneshotSender};
use actix::{Actor, Message};

/// A handler returns one clone and keeps the other. Dropping both unanswered interrupts the asker.
pub struct Deferred<R>(Rc<RefCell<Slot<R>>>);

enum Slot<R> {
    Empty,
    /// Answered before the handler returned.
    Early(R),
    Waiting(OneshotSender<R>),
}

impl<R> Deferred<R> {
    pub fn later() -> Self {
        Self(Rc::new(RefCell::new(Slot::Empty)))
    }

    pub fn now(reply: R) -> Self {
        Self(Rc::new(RefCell::new(Slot::Early(reply))))
    }

    /// Puts one clone among those who wait, dropping any who have gone, and returns the other.
    pub fn parked_in(waiting: &mut Vec<Self>) -> Self {
        waiting.retain(|other| !other.is_abandoned());
        waiting.push_mut(Self::later()).clone()
    }

    pub fn send(self, reply: R) {
        match self.0.replace(Slot::Empty) {
            Slot::Waiting(asker) => drop(asker.send(reply)),
            Slot::Empty | Slot::Early(_) => *self.0.borrow_mut() = Slot::Early(reply),
        }
    }

    /// Whether the asker has stopped waiting.
    pub fn is_abandoned(&self) -> bool {
        matches!(&*self.0.borrow(), Slot::Waiting(asker) if asker.is_closed())
    }
}

impl<R> Clone for Deferred<R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A: Actor, M: Message> MessageResponse<A, M> for Deferred<M::Result> {
    fn handle(self, _: &mut A::Context, asker: Option<OneshotSender<M::Result>>) {
        let Some(asker) = asker else { return };
        if let Slot::Early(reply) = self.0.replace(Slot::Waiting(asker)) {
            self.send(reply);
        }
    }
}
