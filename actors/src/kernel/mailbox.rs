//! An actor's address: a bounded queue that outlives its crashes.
//!
//! A message is queued when the method is called, not when its future is polled, and it is handled
//! even if that future is dropped. So messages keep their order, and a caller that goes away does
//! not cancel what it began.

use std::sync::Arc;
use std::time::Duration;

use actix::dev::MessageResponse;
use actix::{ArbiterHandle, Context, Handler, Message};
use tokio::sync::{mpsc, oneshot};
use tracing::Instrument;
use troupe_protocol::{Error, ErrorCode};

use super::supervisor::{Escalation, Supervisor};
use super::{Node, Supervised};

/// How long [`Mailbox::insist`] waits before it asks again.
const RETRY: Duration = Duration::from_millis(10);

pub(super) type Letter<A> = Box<dyn FnOnce(&mut A, &mut Context<A>) + Send>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MailError {
    /// Not delivered.
    #[error("{0} has too much to do; try again")]
    Full(String),
    /// Not delivered.
    #[error("{0} crashed too often and was stopped; `troupe tree` shows why")]
    Failed(String),
    /// Not delivered.
    #[error("{0} has stopped")]
    Stopped(String),
    /// Queued, but with no reply: it may or may not have taken effect.
    #[error("{0} restarted before it replied; check whether the request took effect")]
    Interrupted(String),
}

impl From<MailError> for Error {
    fn from(error: MailError) -> Self {
        let code = if matches!(error, MailError::Full(_)) { ErrorCode::Busy } else { ErrorCode::Unavailable };
        Self::new(code, error.to_string())
    }
}

pub struct Mailbox<A: Supervised> {
    /// Its bound is kept by `node`, which gives each letter a place.
    queue: mpsc::UnboundedSender<Letter<A>>,
    node: Arc<Node>,
}

/// The receiving end, until the actor is started. Actors that know each other are made in two steps.
pub struct Inbox<A: Supervised>(Supervisor<A>);

impl<A: Supervised> Inbox<A> {
    pub fn start(self, arbiter: &ArbiterHandle, kept: A::Kept, escalate: Escalation) {
        let Self(supervisor) = self;
        let span = tracing::error_span!(parent: None, "actor", address = supervisor.node.address());
        arbiter.spawn_fn(move || drop(actix::spawn(supervisor.run(kept, escalate).instrument(span))));
    }
}

impl<A: Supervised> Mailbox<A> {
    /// Adds an actor to the tree under `parent`.
    pub fn new(parent: &Arc<Node>, address: impl ToString) -> (Self, Inbox<A>) {
        let (queue, letters) = mpsc::unbounded_channel::<Letter<A>>();
        let drills = queue.clone();
        let drill = move || drop(drills.send(Box::new(|_, _| panic!("crash drill"))));
        let (node, orders) = parent.add_child(address.to_string(), A::KIND, A::MAILBOX, Box::new(drill));
        (Self { queue, node: node.clone() }, Inbox(Supervisor { node, letters, orders }))
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    pub fn tell<M>(&self, message: M) -> Result<(), MailError>
    where
        M: Message<Result: Send> + Send + 'static,
        A: Handler<M>,
    {
        self.post(message, None)
    }

    pub fn ask<M>(&self, message: M) -> impl Future<Output = Result<M::Result, MailError>> + use<A, M>
    where
        M: Message<Result: Send> + Send + 'static,
        A: Handler<M>,
    {
        let (asker, reply) = oneshot::channel();
        let posted = self.post(message, Some(asker));
        let node = self.node.clone();
        async move {
            posted?;
            reply.await.map_err(|_| MailError::Interrupted(node.address().to_owned()))
        }
    }

    /// Asks until there is a reply or the actor is gone. Only for messages that are safe to repeat.
    pub fn insist<M>(&self, message: M) -> impl Future<Output = Result<M::Result, MailError>> + use<A, M>
    where
        M: Message<Result: Send> + Clone + Send + 'static,
        A: Handler<M>,
    {
        let first = self.ask(message.clone());
        let mailbox = self.clone();
        async move {
            let mut reply = first.await;
            while let Err(MailError::Full(_) | MailError::Interrupted(_)) = reply {
                tokio::time::sleep(RETRY).await;
                reply = mailbox.ask(message.clone()).await;
            }
            reply
        }
    }

    fn post<M>(&self, message: M, asker: Option<oneshot::Sender<M::Result>>) -> Result<(), MailError>
    where
        M: Message<Result: Send> + Send + 'static,
        A: Handler<M>,
    {
        let place = self.node.admit()?;
        let letter: Letter<A> = Box::new(move |act, ctx| {
            let _place = place;
            <A as Handler<M>>::handle(act, message, ctx).handle(ctx, asker);
        });
        self.queue.send(letter).map_err(|_| MailError::Stopped(self.node.address().to_owned()))
    }
}

impl<A: Supervised> Clone for Mailbox<A> {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone(), node: self.node.clone() }
    }
}
