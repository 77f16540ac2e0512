//! The `client:<n>` actors, one for each WebSocket. The edge moves frames; these decide what is in them.
//!
//! A client asks for more only when its socket has room, and keeps its place outside the actor. So a
//! slow one holds up nobody, and a crash costs it nothing.

mod events;
mod subscriptions;
pub mod tty;
mod viewer;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use actix::{ArbiterHandle, Handler, Message};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use troupe_protocol::{Error, ErrorCode, limits};

use crate::Runtime;
use crate::kernel::{Mailbox, Node, Supervised};
pub use viewer::AttachOptions;

/// Frames that wait for the socket.
const OUTGOING_FRAMES: usize = 8;

/// What goes either way on a socket. `Close` only goes out.
#[derive(Message)]
#[rtype(result = "()")]
pub enum Frame {
    Text(String),
    Binary(Bytes),
    Close,
}

pub(crate) struct Clients {
    last_number: AtomicU64,
    seats: Arc<Semaphore>,
}

impl Default for Clients {
    fn default() -> Self {
        Self { last_number: AtomicU64::new(0), seats: Arc::new(Semaphore::new(limits::CLIENTS)) }
    }
}

/// The edge's end of a client. Dropping it stops the actor.
pub struct Client {
    node: Arc<Node>,
    hand_in: Arc<dyn Fn(Frame) -> BoxFuture<'static, ()> + Send + Sync>,
    _seat: OwnedSemaphorePermit,
}

impl Client {
    /// Ends when the actor is ready for the next frame.
    pub async fn receive(&self, frame: Frame) {
        (self.hand_in)(frame).await;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.node.dismiss();
    }
}

impl Runtime {
    fn start_client<A>(
        &self,
        arbiter: &ArbiterHandle,
        state: impl FnOnce(mpsc::Sender<Frame>) -> A::Kept,
    ) -> Result<(Client, mpsc::Receiver<Frame>), Error>
    where
        A: Supervised + Handler<Frame>,
    {
        let full = |_| {
            Error::new(
                ErrorCode::Busy,
                format!("{} WebSockets are open, which is the limit", limits::CLIENTS),
            )
        };
        let seat = self.clients.seats.clone().try_acquire_owned().map_err(full)?;
        let number = self.clients.last_number.fetch_add(1, Relaxed) + 1;
        let (mailbox, inbox) = Mailbox::<A>::new(&self.root, format!("client:{number}"));
        let (out, outgoing) = mpsc::channel(OUTGOING_FRAMES);
        // A client that keeps crashing is stopped, which closes its socket.
        let node = mailbox.node().clone();
        let failed = Arc::downgrade(&node);
        inbox.start(
            arbiter,
            state(out),
            Arc::new(move |_| failed.upgrade().iter().for_each(|node| node.dismiss())),
        );
        let hand_in = Arc::new(move |frame| mailbox.ask(frame).map(drop).boxed());
        Ok((Client { node, hand_in, _seat: seat }, outgoing))
    }
}

fn json_frame(value: &impl serde::Serialize) -> Frame {
    Frame::Text(serde_json::to_string(value).expect("frames have only string keys"))
}
