//! Messages that end without their target's doing, and telling senders how theirs ended.

use std::collections::BTreeMap;
use std::time::Duration;

use actix::prelude::*;
use troupe_protocol::text::shortened;
use troupe_protocol::{BlockId, Error, ErrorCode, MessageState, Receipt, RequestId, Sender};

use super::letter::Aside;
use super::{Change, Header, Letter, Messaging, Progress, Reply, Stored, Submit, Target, Terms};
use crate::now_ms;

/// A timer does not run while a laptop sleeps, so a long wait is made of shorter ones.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// How long whoever asks may take to begin waiting for the answer.
const ASKER_MS: u64 = 500;

/// The messages that one note names, and the length of the reason that it gives.
const NAMED_IN_NOTE: usize = 10;
const REASON_CHARS: usize = 500;

/// Unread notes about one target on another node.
const NOTES_ALIKE: usize = 3;

impl Messaging {
    /// When it expires; or, if it was collected, when it is offered again.
    pub(super) fn deadline_of(&self, Letter { header, .. }: &Letter) -> Option<u64> {
        let expiry = header.expires_ms(self.state.services.settings.messages.hold);
        match header.aside {
            Some(Aside::Collected { until_ms }) => until_ms.or(Some(expiry)),
            _ => (header.receipt.state == MessageState::Held).then_some(expiry),
        }
    }

    /// A timer that is too early does no harm, so one is replaced only by a sooner one.
    pub(super) fn set_alarm(&mut self, at_ms: Option<u64>, ctx: &mut Context<Self>) {
        let Some(at_ms) = at_ms.filter(|at_ms| self.alarm.is_none_or(|(set, _)| *at_ms < set)) else {
            return;
        };
        let wait = Duration::from_millis(at_ms.saturating_sub(now_ms())).min(LONGEST_WAIT);
        let timer = ctx.run_later(wait, Self::ring);
        self.alarm.replace((at_ms, timer)).map(|(_, later)| ctx.cancel_future(later));
    }

    fn ring(&mut self, ctx: &mut Context<Self>) {
        let (now, mut change, mut expired) = (now_ms(), Change::default(), BTreeMap::<_, Vec<_>>::new());
        let due = self.ledger.all(|letter| self.deadline_of(letter).is_some_and(|at_ms| at_ms <= now));
        for letter in due.into_iter().cloned().collect::<Vec<_>>() {
            let why = match letter.header.aside {
                Some(Aside::Collected { until_ms: Some(_) }) => {
                    self.requeue(letter.id(), letter.header.target(), &mut change);
                    continue;
                }
                Some(Aside::Collected { .. }) => {
                    "it was collected, and never acknowledged or answered".to_owned()
                }
                _ if !letter.ticket.void() && letter.header.terms.node.is_none() => continue,
                _ if letter.header.terms.node.is_some() && letter.header.attempted => {
                    "its node did not say in time that it was delivered, and will not deliver it now"
                        .to_owned()
                }
                _ => format!(
                    "it was held for too long, because {}",
                    self.ledger.receipt(&letter.header).reason.unwrap_or_default()
                ),
            };
            expired.entry(why).or_default().push(letter.id().clone());
        }
        expired.into_iter().for_each(|(why, ids)| self.advance(&ids, Progress::Expired(why), &mut change));
        // One that its block has in hand may yet be given back.
        let later = |at_ms| if at_ms > now { at_ms } else { now + LONGEST_WAIT.as_millis() as u64 };
        let next = self
            .ledger
            .all(|_| true)
            .into_iter()
            .filter_map(|letter| self.deadline_of(letter))
            .map(later)
            .min();
        self.alarm = None;
        self.set_alarm(next, ctx);
        self.commit_unwatched(change, ctx);
    }

    pub(super) fn fail_all(&mut self, block: BlockId, ctx: &mut Context<Self>) {
        let ids: Vec<_> = self
            .ledger
            .stored(Some(block), 0)
            .filter(|letter| letter.header.terms.node.is_none())
            .map(|letter| letter.id().clone())
            .collect();
        self.record_unwatched(&ids, Progress::Failed("its target was closed".to_owned()), ctx);
    }

    /// Each of `ended` comes with whether someone was waiting for it, and so knows.
    pub(super) fn tell_senders(
        &mut self,
        ended: Vec<(Header, bool)>,
        progress: &Progress,
        change: &mut Change,
    ) {
        let mut bad_news = BTreeMap::<Target, Vec<Header>>::new();
        for (header, was_awaited) in ended {
            let is_about_to_wait = header.terms.own_turn && now_ms() < header.receipt.sent_ms + ASKER_MS;
            // Another node is sent a receipt.
            let is_deaf = header.receipt.from.node().is_none()
                && !was_awaited
                && !is_about_to_wait
                && header.receipt.from != Sender::System;
            match progress {
                Progress::Answered(answer) if header.forwards => self.forward(&header, answer, change),
                Progress::Failed(_) | Progress::Undeliverable(_) | Progress::Expired(_)
                    if header.terms.by_agent =>
                {
                    let is_owed = header.forwards || is_deaf;
                    is_owed.then(|| bad_news.entry(header.sender()).or_default().push(header));
                }
                Progress::Cancelled(_) if header.forwards && header.target().is_some() => {
                    bad_news.entry(header.sender()).or_default().push(header)
                }
                // The person sees a failed turn in its transcript, and closed the target themselves.
                Progress::Undeliverable(_) | Progress::Expired(_) if is_deaf => {
                    bad_news.entry(None).or_default().push(header)
                }
                _ => {}
            }
        }
        for (sender, headers) in bad_news {
            let Header { receipt, depth, .. } = &headers[0];
            let name = |header: &Header| format!("{} to {}", header.receipt.request_id, header.terms.to);
            let mut named: Vec<_> = headers.iter().take(NAMED_IN_NOTE).map(name).collect();
            named.extend(
                (headers.len() > NAMED_IN_NOTE)
                    .then(|| format!("and {} more", headers.len() - NAMED_IN_NOTE)),
            );
            let (plural, why) =
                (if headers.len() > 1 { "s" } else { "" }, receipt.reason.as_deref().unwrap_or_default());
            let text = format!(
                "Your message{plural} {} {}: {}",
                named.join(", "),
                receipt.state,
                shortened(why, REASON_CHARS)
            );
            // Another node reports on messages one by one.
            let about = format!(" to {} {}: ", headers[0].terms.to, receipt.state);
            let is_alike = |note: &Letter| {
                note.header.receipt.from == Sender::System
                    && note.header.target() == sender
                    && note.body.contains(&about)
            };
            let text = match headers[0].terms.node.as_ref().map_or(0, |_| self.ledger.all(is_alike).len() + 1)
            {
                ..NOTES_ALIKE => text,
                NOTES_ALIKE => {
                    text + ". No more like this are reported until these are read; the audit log has them all"
                }
                _ => continue,
            };
            let to = sender.map_or("attention".to_owned(), |_| receipt.from.to_string());
            self.file(Submit::note(sender, to, &text), *depth, None, change);
        }
    }

    fn forward(&mut self, asked: &Header, answer: &str, change: &mut Change) {
        let (id, to) = (&asked.receipt.request_id, asked.receipt.from.to_string());
        let (submit, depth) = match asked.target() {
            None => (
                Submit::note(
                    asked.sender(),
                    to,
                    &format!("The person answered your message {id}:\n{answer}"),
                ),
                0,
            ),
            Some(blockid) => {
                let name = asked.terms.to.split('@').next().and_then(|name| name.parse().ok());
                let reply = Submit {
                    from: match asked.terms.node.clone() {
                        Some(node) => Sender::Remote {
                            node,
                            blockid: Some(blockid),
                            name,
                            is_proved: true,
                            in_container: false,
                        },
                        None => Sender::Block { blockid, name, in_container: asked.terms.to_container },
                    },
                    terms: Terms { to, for_agent: true, reply_to: Some(id.clone()), ..Terms::default() },
                    ..Submit::note(asked.sender(), String::new(), answer)
                };
                (reply, asked.depth + 1)
            }
        };
        self.file(submit, depth, None, change);
    }
}

/// With who cancels it.
#[derive(Clone, Message)]
#[rtype(result = "Reply")]
pub(crate) struct Cancel(pub RequestId, pub Sender);

impl Handler<Cancel> for Messaging {
    type Result = Stored<Receipt>;

    fn handle(&mut self, Cancel(id, by): Cancel, _: &mut Context<Self>) -> Self::Result {
        let mut change = Change::default();
        if self.ledger.get(&id).is_some_and(Letter::void) {
            self.advance(
                std::slice::from_ref(&id),
                Progress::Cancelled(format!("{by} cancelled it")),
                &mut change,
            );
        }
        let cancelled = self.header(&id).and_then(|header| match header.receipt.state {
            MessageState::Cancelled => Ok(()),
            state if header.finished => {
                Err(Error::new(ErrorCode::Conflict, format!("this message has ended as {state}")))
            }
            _ => Err(Error::new(
                ErrorCode::Conflict,
                "its target has this message already; `troupe interrupt` ends an agent's turn",
            )),
        });
        self.acknowledge(id, cancelled, change)
    }
}

/// Replies with the receipt as it was when the forwarding began, so that an answer comes by one route only.
#[derive(Clone, Message)]
#[rtype(result = "Reply")]
pub(crate) struct Forward(pub RequestId);

impl Handler<Forward> for Messaging {
    type Result = Stored<Receipt>;

    fn handle(&mut self, Forward(id): Forward, _: &mut Context<Self>) -> Self::Result {
        let (mut change, receipt) = (Change::default(), self.receipt(&id));
        self.edit(&id, &mut change, |header| header.forwards |= header.terms.by_agent);
        Box::pin(self.commit(change).map(|stored, _, _| stored.and(receipt)))
    }
}

impl Messaging {
    /// Not every agent tells its tools when it stops waiting for them. One that went on would take
    /// messages and answers that nobody reads.
    pub(super) fn end_waits_of(&mut self, block: BlockId, why: &str, ctx: &mut Context<Self>) {
        let error = Error::new(ErrorCode::Conflict, why);
        self.collectors.remove(&block).into_iter().for_each(|collector| collector.refuse(error.clone()));
        let awaited = self.waits.end_those_of(block, &error);
        let letters = awaited.iter().filter_map(|id| self.ledger.get(id)).chain(self.ledger.stored(None, 0));
        let asks = letters.filter(|letter| {
            let header = &letter.header;
            header.sender() == Some(block) && header.terms.own_turn && !header.forwards && letter.void()
        });
        let ids: Vec<_> = asks.map(|letter| letter.id().clone()).collect();
        self.record_unwatched(&ids, Progress::Cancelled(why.to_owned()), ctx);
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct ProcessEnded(pub BlockId);

impl Handler<ProcessEnded> for Messaging {
    type Result = ();

    fn handle(&mut self, ProcessEnded(block): ProcessEnded, ctx: &mut Context<Self>) {
        self.end_waits_of(block, "its sender's process ended", ctx);
    }
}

/// A block has closed, so its unfinished messages have failed.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct TargetClosed(pub BlockId);

impl Handler<TargetClosed> for Messaging {
    type Result = ();

    fn handle(&mut self, TargetClosed(block): TargetClosed, ctx: &mut Context<Self>) {
        self.fail_all(block, ctx);
        self.senders.forget(block);
        self.nudges.remove(&block);
        self.collectors.remove(&block);
    }
}
