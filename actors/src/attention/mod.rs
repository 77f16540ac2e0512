//! The `attention` actor: the list of what waits for a person. Each call has an actor of its own.

mod alert;
mod call;
mod passwords;
mod windows;

use std::sync::Arc;

use actix::prelude::*;
use troupe_protocol::{BlockId, Call, CallKey, Error, ErrorCode, Outcome, Widget, limits};

use crate::kernel::{Escalation, Kept, Supervised};
use crate::runtime::Services;
use crate::store::{StoreError, Table};
pub use call::{CallHandle, Lifetime};
use call::{Common, ENDED, OPEN, Phase, Stored};
pub(crate) use passwords::Passwords;
pub(crate) use windows::{Seat, Windows};

/// By name, in lower case.
pub(crate) const WIDGETS: Table<Widget> = Table::new("widget");

pub struct State {
    services: Arc<Services>,
    escalate: Escalation,
    common: Arc<Common>,
    /// Oldest first.
    calls: Vec<CallHandle>,
}

impl State {
    /// Starts an actor for each call that the last run of the server left open.
    pub fn load(services: &Arc<Services>, escalate: Escalation) -> Result<Self, StoreError> {
        let mut stored = services.store.all(OPEN)?;
        stored.sort_by_key(|stored| stored.call.since_ms);
        let mut state = Self {
            services: services.clone(),
            escalate,
            common: Common::load(&services.store)?.into(),
            calls: Vec::new(),
        };
        for stored in stored {
            let phase = match stored.lifetime {
                Lifetime::ThisRun => Phase::Ending(Outcome::Cancelled),
                _ => Phase::Open,
            };
            state.add(stored, phase);
        }
        Ok(state)
    }

    fn add(&mut self, stored: Stored, phase: Phase) -> CallHandle {
        let call =
            CallHandle::start(&self.services, stored, phase, self.common.clone(), self.escalate.clone());
        self.calls.push(call.clone());
        call
    }

    /// The open calls whose keys begin with `prefix`; or, if there are none, the ended ones.
    fn matching(&mut self, prefix: &str) -> Result<Vec<CallHandle>, StoreError> {
        self.calls.retain(|call| !call.is_over());
        let open: Vec<_> = self.calls.iter().filter(|call| call.key().starts_with(prefix)).cloned().collect();
        if !open.is_empty() || prefix.is_empty() {
            return Ok(open);
        }
        let ended = self.services.store.starting_with(ENDED, &prefix.to_ascii_lowercase())?;
        Ok(ended.into_iter().map(CallHandle::of_ended).collect())
    }
}

pub struct Attention {
    state: Kept<Self>,
}

impl Supervised for Attention {
    const KIND: &'static str = "attention";
    const MAILBOX: usize = 4_096;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state })
    }
}

impl Actor for Attention {
    type Context = Context<Self>;
}

/// Opens a call. Raising a key again finds the first call, or how it ended.
#[derive(Clone, Message)]
#[rtype(result = "Result<CallHandle, Error>")]
pub struct Raise {
    pub call: Call,
    pub lifetime: Lifetime,
    /// To be saved if the person allows it.
    pub widget: Option<Widget>,
}

impl Raise {
    pub fn new(call: Call, lifetime: Lifetime) -> Self {
        Self { call, lifetime, widget: None }
    }
}

impl Handler<Raise> for Attention {
    type Result = Result<CallHandle, Error>;

    fn handle(&mut self, Raise { call, lifetime, widget }: Raise, _: &mut Context<Self>) -> Self::Result {
        if let Some(known) = self.state.matching(&call.key.to_string())?.pop() {
            return Ok(known);
        }
        if self.state.calls.len() >= limits::OPEN_CALLS {
            let message = format!("{} calls to action are open, which is the limit", limits::OPEN_CALLS);
            return Err(Error::new(ErrorCode::Busy, message));
        }
        let asked = self
            .state
            .calls
            .iter()
            .filter(|other| call.block_id.is_some() && other.block_id() == call.block_id);
        if asked.count() >= limits::OPEN_CALLS / limits::SENDER_SHARE {
            return Err(Error::new(
                ErrorCode::Busy,
                "this block has as many calls to action open as one may have",
            ));
        }
        let call = Call { window_ids: self.state.services.windows.showing(call.block_id), ..call };
        Ok(self.state.add(Stored { call, lifetime, widget }, Phase::Storing))
    }
}

/// Finds a call by its key or a unique prefix of it.
#[derive(Clone, Message)]
#[rtype(result = "Result<CallHandle, Error>")]
pub struct Find(pub String);

impl Handler<Find> for Attention {
    type Result = Result<CallHandle, Error>;

    fn handle(&mut self, Find(prefix): Find, _: &mut Context<Self>) -> Self::Result {
        match self.state.matching(&prefix)?.as_slice() {
            [call] if !prefix.is_empty() => Ok(call.clone()),
            [] | [_] => Err(Error::not_found(format!(
                "no call to action has the key {prefix:?}; see `troupe attention`"
            ))),
            calls => {
                let message =
                    format!("{} calls have a key that begins {prefix:?}; give more of it", calls.len());
                Err(Error::new(ErrorCode::Ambiguous, message))
            }
        }
    }
}

#[derive(Clone, Message)]
#[rtype(result = "Vec<Call>")]
pub struct List;

impl Handler<List> for Attention {
    type Result = Vec<Call>;

    fn handle(&mut self, _: List, _: &mut Context<Self>) -> Vec<Call> {
        let open = self.state.calls.iter().filter(|call| call.is_open()).map(CallHandle::describe);
        open.map(|call| Call { window_ids: self.state.services.windows.showing(call.block_id), ..call })
            .collect()
    }
}

/// At most this many open calls: those that someone waits on, and then notices.
#[derive(Clone, Message)]
#[rtype(result = "Vec<Call>")]
pub struct Foremost(pub usize);

impl Handler<Foremost> for Attention {
    type Result = Vec<Call>;

    fn handle(&mut self, Foremost(most): Foremost, _: &mut Context<Self>) -> Vec<Call> {
        let mut open = Vec::from_iter(self.state.calls.iter().filter(|call| call.is_open()));
        open.sort_by_key(|call| call.lifetime() == Lifetime::Notice);
        open.into_iter().take(most).map(CallHandle::describe).collect()
    }
}

/// Cancels calls, and replies once they have ended.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub enum Withdraw {
    Call(CallKey),
    /// All of a block's calls but its notices, which outlive it.
    AllOf(BlockId),
    /// Those of its calls that are not messages, which stand without their sender's process.
    AskedBy(BlockId),
}

impl Handler<Withdraw> for Attention {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, which: Withdraw, _: &mut Context<Self>) -> Self::Result {
        let chosen = self.state.calls.iter().filter(|call| match which {
            Withdraw::Call(key) => call.key() == key,
            Withdraw::AllOf(block) => call.block_id() == Some(block) && call.lifetime() != Lifetime::Notice,
            Withdraw::AskedBy(block) => {
                call.block_id() == Some(block)
                    && !matches!(call.lifetime(), Lifetime::Message | Lifetime::Notice)
            }
        });
        let endings: Vec<_> = chosen.map(|call| call.settle(Outcome::Cancelled)).collect();
        // A call that was answered first needs no cancelling.
        Box::pin(futures_util::future::join_all(endings).into_actor(self).map(|_, _, _| ()))
    }
}
