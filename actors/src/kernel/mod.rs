//! What actix lacks: restart after a panic, bounded mailboxes, and a tree to look at.
//!
//! An actor is an ordinary actix actor with ordinary handlers. The kernel owns its queue, so that each
//! restart gets a new struct and a new context while senders keep their [`Mailbox`] and their place in
//! line. A restart loses the message being handled and the actor's pending futures; whoever asked is
//! told [`MailError::Interrupted`]. What must outlive it goes in [`Supervised::Kept`].

mod deferred;
mod drive;
mod mailbox;
mod supervisor;
#[cfg(test)]
mod tests;
mod tree;

use actix::{Actor, Context};
use troupe_protocol::Error;

pub use deferred::Deferred;
pub use drive::{Turn, drive, yield_turn};
pub use mailbox::{Inbox, MailError, Mailbox};
pub use supervisor::Escalation;
pub use tree::Node;

/// An actor's kept state, lent to one incarnation at a time.
pub type Kept<A> = tokio::sync::OwnedMutexGuard<<A as Supervised>::Kept>;

/// Crashes the calling actor, for a failure that only starting over from its stored state can mend.
pub fn crash(error: impl std::fmt::Display) -> ! {
    std::panic::resume_unwind(Box::new(error.to_string()))
}

pub trait Supervised: Actor<Context = Context<Self>> {
    /// What `troupe tree` calls it.
    const KIND: &'static str;

    /// How many messages may wait. Past that a sender is refused at once with [`MailError::Full`].
    const MAILBOX: usize;

    /// What outlives a crash: addresses, and state that cannot be rebuilt from disk.
    type Kept: Send + 'static;

    /// Builds the actor, at its start and after every crash. An error counts as a crash.
    fn incarnate(kept: Kept<Self>) -> Result<Self, Error>;
}
