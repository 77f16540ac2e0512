//! Tells a target that it has mail; and puts to the person what is for them to answer or allow.

use std::time::Duration;

use actix::prelude::*;
use troupe_protocol::text::shortened;
use troupe_protocol::{Call, CallKey, CallKind, Error, Outcome, RequestId, Sender, limits};

use super::letter::Aside;
use super::{Change, Letter, Messaging, Progress, Target};
use crate::attention::{Lifetime, Raise};
use crate::registry;

/// How long a sender's acknowledgement waits for a target that is restarting or stuck.
const TARGET_PATIENCE: Duration = Duration::from_secs(1);

impl Messaging {
    /// The future ends once the target has looked at its mail.
    pub(super) fn dispatch(&mut self, target: Target) -> ResponseActFuture<Self, ()> {
        let Some(id) = target else {
            let calls: Vec<_> = self.ledger.pending(None, 0).filter_map(question_of).collect();
            return self.put_to_person(calls);
        };
        let node = self.ledger.stored(target, 0).next().and_then(|letter| letter.header.terms.node.clone());
        if let Some(node) = node {
            match &self.state.services.cluster {
                Some(cluster) => drop(cluster.tell(crate::cluster::Stir(node, id))),
                None => self.ledger.hold(target, Some("this server has left its fleet".to_owned())),
            }
            return Box::pin(fut::ready(()));
        }
        let collected = self.serve_collector(id);
        let found = self.state.services.registry.insist(registry::Get(id));
        let told = async move {
            let Some(block) = found.await? else { return Ok::<_, Error>(false) };
            // A block that misses this fetches its mail when it restarts.
            tokio::time::timeout(TARGET_PATIENCE, block.check_mail()).await.unwrap_or(Ok(())).map(|()| true)
        };
        let told = collected.then(|(), this, _| told.into_actor(this));
        Box::pin(told.map(move |exists, this, ctx| match exists {
            Ok(true) => {}
            Ok(false) => this.fail_all(id, ctx),
            Err(error) => this.ledger.hold(target, Some(error.message)),
        }))
    }

    /// Sees to what a stored message waits for besides its target: the person, and the clock.
    pub(super) fn watch(&mut self, id: &RequestId, ctx: &mut Context<Self>) {
        let Some(letter) = self.ledger.get(id).cloned() else { return };
        if let (Some(Aside::Paused(key)), Some(sender)) = (letter.header.aside, letter.header.sender()) {
            self.senders.pause(sender, key);
            ctx.spawn(
                self.put_to_person(vec![Raise::new(Call { key, ..consent_to(&letter) }, Lifetime::Message)]),
            );
        }
        self.set_alarm(self.deadline_of(&letter), ctx);
    }

    /// The future ends once they are listed. After a crash this finds the same calls, or their answers.
    fn put_to_person(&mut self, mut calls: Vec<Raise>) -> ResponseActFuture<Self, ()> {
        calls.retain(|raise| self.calls.insert(raise.call.key));
        let attention = &self.state.services.attention;
        let raised = futures_util::future::join_all(calls.into_iter().map(|raise| {
            let (key, raised) = (raise.call.key, attention.insist(raise));
            async move {
                let listed = async {
                    let call = raised.await??;
                    call.listed().await.map(|()| call)
                };
                (key, listed.await)
            }
        }));
        Box::pin(raised.into_actor(self).map(|calls, this, ctx| {
            for (key, call) in calls {
                let listed = this.ledger.ids(|letter| call.is_ok() && letter.header.call == Some(key));
                this.record_unwatched(&listed, Progress::Delivered, ctx);
                let outcome = async move { call?.outcome().await }.into_actor(this);
                ctx.spawn(outcome.map(move |outcome, this, ctx| this.call_ended(key, outcome, ctx)));
            }
        }))
    }

    fn call_ended(&mut self, key: CallKey, outcome: Result<Outcome, Error>, ctx: &mut Context<Self>) {
        self.calls.remove(&key);
        let (mut change, is_allowed) = (Change::default(), outcome.as_ref().is_ok_and(Outcome::allows));
        let paused = self.ledger.ids(|letter| letter.header.aside == Some(Aside::Paused(key)));
        self.senders.unpause(key, is_allowed);
        let limit = self.state.services.settings.messages.chain_limit;
        for id in paused {
            let Some(header) = self.ledger.get(&id).map(|letter| &letter.header) else { continue };
            // One that the person's own message led to only waited behind the others.
            let (target, is_chain) = (header.target(), header.depth > limit);
            if is_allowed || !is_chain {
                self.edit(&id, &mut change, |header| header.depth = 1);
                self.requeue(&id, target, &mut change);
            } else {
                let why = "the person did not let this chain of messages go on";
                self.advance(&[id], Progress::Cancelled(why.to_owned()), &mut change);
            }
        }
        let progress = match outcome {
            Ok(Outcome::Answered { answer }) => Progress::Answered(answer),
            Ok(_) => Progress::Failed("it was withdrawn before the person answered".to_owned()),
            Err(error) => Progress::Failed(error.message),
        };
        self.advance(&self.ledger.ids(|letter| letter.header.call == Some(key)), progress, &mut change);
        self.commit_unwatched(change, ctx);
    }
}

fn question_of(Letter { header, body, .. }: &Letter) -> Option<Raise> {
    let (text, options) = match &header.receipt.from {
        Sender::System => (format!("[troupe] {body}"), vec![troupe_protocol::CallOption::new("ok", "OK")]),
        Sender::Declared { name } => (format!("{name}: {body}"), header.terms.options.clone()),
        _ => (body.to_string(), header.terms.options.clone()),
    };
    let (asker, since_ms) = (header.sender(), header.receipt.sent_ms);
    let call = match header.terms.url.clone() {
        Some(url) => Call::browser(asker, &text, url, since_ms),
        None => Call::question(asker, &text, options, since_ms),
    };
    let lifetime = if header.terms.own_turn { Lifetime::Message } else { Lifetime::Notice };
    Some(Raise::new(Call { key: header.call?, ..call }, lifetime))
}

/// It belongs to no block, since it must outlive the turn and the process that sent the message.
fn consent_to(Letter { header, body, .. }: &Letter) -> Call {
    let (from, to, count) = (&header.receipt.from, &header.terms.to, header.depth.saturating_sub(1));
    let text = format!(
        "Agents have passed {count} messages in a row with no word from you. Let them go on? The next is from {from} to {to}:\n{}",
        shortened(body, limits::CALL_TEXT_CHARS * 10)
    );
    Call { kind: CallKind::Consent, ..Call::permission(None, &text, header.receipt.sent_ms) }
}
