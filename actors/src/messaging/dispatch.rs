//! Tells a target that it has mail: a block by a nudge, and the person by a call to action.

use std::time::Duration;

use actix::prelude::*;
use troupe_protocol::{BlockId, Call, Error, Outcome, RequestId};

use super::ledger::Target;
use super::{Letter, Messaging, Progress};
use crate::attention::{Lifetime, Raise};
use crate::registry;

/// How long a sender's acknowledgement waits for a target that is restarting or stuck.
const TARGET_PATIENCE: Duration = Duration::from_secs(1);

impl Messaging {
    /// The future ends once the target has looked at its mail.
    pub(super) fn dispatch(&mut self, target: Target) -> ResponseActFuture<Self, ()> {
        let Some(id) = target else { return self.ask_person() };
        let found = self.state.services.registry.insist(registry::Get(id));
        let nudged = async move {
            let Some(block) = found.await? else { return Ok::<_, Error>(false) };
            // A block that misses the nudge fetches its mail when it restarts.
            tokio::time::timeout(TARGET_PATIENCE, block.check_mail()).await.unwrap_or(Ok(())).map(|()| true)
        };
        Box::pin(nudged.into_actor(self).map(move |exists, this, ctx| match exists {
            Ok(true) => {}
            Ok(false) => this.fail_all(id, ctx),
            Err(error) => this.ledger.hold(target, Some(error.message)),
        }))
    }

    pub(super) fn fail_all(&mut self, block: BlockId, ctx: &mut Context<Self>) {
        let ids: Vec<_> = self.ledger.pending(Some(block), 0).map(|letter| letter.id().clone()).collect();
        for id in ids {
            self.record_unwatched(id, Progress::Failed("its target was closed".to_owned()), ctx);
        }
    }

    fn ask_person(&mut self) -> ResponseActFuture<Self, ()> {
        let new = self.ledger.pending(None, 0).filter(|letter| self.asking.insert(letter.id().clone()));
        let raises: Vec<_> =
            new.filter_map(|letter| Some((letter.id().clone(), call_for(letter)?))).collect();
        let attention = &self.state.services.attention;
        let raised = futures_util::future::join_all(raises.into_iter().map(|(id, call)| {
            let raised = attention.insist(Raise(call, Lifetime::Durable));
            async move {
                let listed = async {
                    let call = raised.await??;
                    call.listed().await.map(|()| call)
                };
                (id, listed.await)
            }
        }));
        Box::pin(raised.into_actor(self).map(|calls, this, ctx| {
            for (id, call) in calls {
                if call.is_ok() {
                    this.record_unwatched(id.clone(), Progress::Delivered, ctx);
                }
                let outcome = async move { call?.outcome().await };
                ctx.spawn(outcome.into_actor(this).map(|outcome, this, ctx| {
                    this.asking.remove(&id);
                    this.record_unwatched(id, progress_of(outcome), ctx);
                }));
            }
        }))
    }

    /// If the commit fails, the message is found unfinished at the next start and ends the same way.
    fn record_unwatched(&mut self, id: RequestId, progress: Progress, ctx: &mut Context<Self>) {
        ctx.spawn(self.record(id, progress).map(|_, _, _| ()));
    }
}

fn call_for(letter: &Letter) -> Option<Call> {
    let receipt = &letter.header.receipt;
    let call = Call::question(receipt.from.block(), &letter.body, Vec::new(), receipt.sent_ms);
    Some(Call { key: letter.header.call?, ..call })
}

fn progress_of(outcome: Result<Outcome, Error>) -> Progress {
    match outcome {
        Ok(Outcome::Answered { answer }) => Progress::Answered(answer),
        Ok(Outcome::Cancelled) => Progress::Failed("it was withdrawn before the person answered".to_owned()),
        Err(error) => Progress::Failed(error.message),
    }
}
