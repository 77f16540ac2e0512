//! Does what the conversation decided: empties its outbox, and keeps its calls before the person.

use std::path::PathBuf;

use actix::prelude::*;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, try_join_all};
use troupe_protocol::keeper::{Child, Request};
use troupe_protocol::{Call, Error, Meta, Outcome, limits, meta};

use super::conversation::Effect;
use super::shared_budget::Charge;
use super::{Agent, driver};
use crate::attention::{CallHandle, Lifetime, Raise, Withdraw};
use crate::block::BlockCore;
use crate::kernel::{Mailbox, crash};
use crate::messaging::Report;
use crate::process::Line;
use crate::registry;

impl Agent {
    /// An effect leaves the outbox only once it is confirmed, so a crash does it again.
    pub(super) fn perform_effects(&mut self, ctx: &mut Context<Self>) {
        let outbox = &self.journal.saved.conversation.outbox;
        if self.effects_under_way > 0 || outbox.is_empty() {
            return;
        }
        let effects = Vec::from(outbox.clone());
        self.effects_under_way = effects.len();
        let (block, child) = (self.state.block.clone(), self.journal.saved.life.running());
        let opener = self.opener.as_ref().and_then(|opener| opener.agent().ok()).cloned();
        let line = self.line.take();
        let performed = async move { perform(&block, opener, child, line, effects).await };
        ctx.spawn(performed.into_actor(self).map(|performed, this, ctx| {
            this.line = performed.unwrap_or_else(|error| crash(error));
            let count = std::mem::take(&mut this.effects_under_way);
            this.conversation().outbox.drain(..count);
            this.step(ctx);
        }));
    }

    /// Raises each call that is not being watched. After a crash that finds the same call, or its answer.
    pub(super) fn watch_calls(&mut self, ctx: &mut Context<Self>) {
        let unwatched =
            self.journal.saved.conversation.calls().filter(|call| !self.calls.contains(&call.key));
        for call in unwatched.cloned().collect::<Vec<Call>>() {
            // A path that a container or another machine names is not the host's to read.
            let (key, is_on_host) = (call.key, self.state.block.shares_files());
            self.calls.insert(key);
            let call =
                match self.conversation().overwrite_of(key).filter(|_| is_on_host).and_then(diff_with_file) {
                    Some(change) => call.saying(&change),
                    None => call,
                };
            let raised = self.state.block.services.attention.insist(Raise::new(call, Lifetime::Durable));
            let listed = async move {
                let call = raised.await??;
                call.listed().await.map(|()| call)
            };
            ctx.spawn(listed.into_actor(self).map(move |listed: Result<CallHandle, Error>, this, ctx| {
                match listed {
                    Ok(call) => this.await_outcome(call, ctx),
                    Err(error) => {
                        this.calls.remove(&key);
                        this.conversation()
                            .note(&format!("a request could not be put to the person: {error}"));
                        this.conversation().settle(key, Outcome::Cancelled);
                        this.step(ctx);
                    }
                }
            }));
        }
    }

    fn await_outcome(&mut self, call: CallHandle, ctx: &mut Context<Self>) {
        let key = call.key();
        if self.conversation().calls().all(|open| open.key != key) {
            // It was withdrawn while it was being raised.
            drop(call.settle(Outcome::Cancelled));
        }
        ctx.spawn(async move { call.outcome().await }.into_actor(self).map(move |outcome, this, ctx| {
            this.calls.remove(&key);
            this.conversation().settle(key, outcome.unwrap_or(Outcome::Cancelled));
            this.step(ctx);
        }));
    }
}

/// What a write would change. None unless there is a text file there, of a size that a person could review.
fn diff_with_file((path, new): &(PathBuf, String)) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= limits::MESSAGE_BYTES as u64)?;
    let old = std::fs::read_to_string(path).ok()?;
    Some(driver::diff(&format!("Write: {}", path.display()), &old, new))
}

/// Begins the effects in order, and lets their commits share a sync.
async fn perform(
    block: &BlockCore,
    opener: Option<Mailbox<Agent>>,
    child: Option<Child>,
    mut line: Option<Line>,
    effects: Vec<Effect>,
) -> Result<Option<Line>, Error> {
    let services = &block.services;
    let mut confirmations: Vec<LocalBoxFuture<Result<(), Error>>> = Vec::new();
    for effect in effects {
        match (effect, child) {
            (Effect::Write { number, frame }, Some(Child { spawn, .. })) => {
                let open = line.take().map_or_else(|| services.keeper.connect(), Ok)?;
                line.insert(open).call(Request::Write { block: block.id, spawn, number, frame }).await?;
            }
            (Effect::Write { .. }, None) => {}
            (Effect::Report(id, progress), _) => {
                confirmations
                    .push(services.messaging.insist(Report(id, progress)).map(|done| done?).boxed_local());
            }
            // An opener that has closed has no budget.
            (Effect::Charge(total), _) => {
                opener.iter().for_each(|opener| drop(opener.tell(Charge(block.id, total))))
            }
            (Effect::Withdraw(key), _) => services.attention.insist(Withdraw::Call(key)).await?,
            (Effect::Remember(session), _) => {
                let meta = Meta::from_iter([(meta::AGENT_SESSION.to_owned(), session.into())]);
                let updated =
                    services.registry.insist(registry::Update { meta, ..registry::Update::of(block.id) });
                // A closing block refuses, and has no next time.
                confirmations.push(updated.map(|_| Ok(())).boxed_local());
            }
        }
    }
    try_join_all(confirmations).await.map(|_| line)
}
