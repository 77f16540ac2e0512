//! Messages that their target comes for: an outside program by long poll, or an agent in mid-turn.

use actix::prelude::*;
use troupe_protocol::{BlockId, Collected, Error, ErrorCode, Inbox, MessageState, limits};

use super::letter::Aside;
use super::{Change, Letter, Messaging, Progress, envelope};
use crate::kernel::Deferred;
use crate::now_ms;

/// What an agent collects and does not acknowledge within this time reaches it as a prompt instead.
const ACKNOWLEDGE_MS: u64 = 30_000;

/// A collection stops growing once its bodies pass this.
const MOST_BYTES: usize = 2 * limits::MESSAGE_BYTES;

#[derive(Clone, Message)]
#[rtype(result = "Result<Inbox, Error>")]
pub(crate) struct Collect {
    pub block: BlockId,
    /// It has no other way to get its messages, and answers with replies.
    pub is_outside: bool,
    /// Acknowledges those that it has collected, up to this one.
    pub after: u64,
    pub most: usize,
    /// With nothing to collect, the reply waits until there is.
    pub waits: bool,
}

/// A request that has not been answered yet.
pub(super) struct Collector {
    request: Collect,
    reply: Deferred<Result<Inbox, Error>>,
}

impl Collector {
    pub fn refuse(self, error: Error) {
        self.reply.send(Err(error));
    }
}

impl Handler<Collect> for Messaging {
    type Result = Deferred<Result<Inbox, Error>>;

    fn handle(&mut self, collect: Collect, ctx: &mut Context<Self>) -> Self::Result {
        let (mut change, reply, block) = (Change::default(), Deferred::later(), collect.block);
        for (wants_answer, progress) in [(true, Progress::Accepted), (false, Progress::Read)] {
            let acknowledged = self.ledger.stored(Some(block), 0).filter(|Letter { header, .. }| {
                matches!(header.aside, Some(Aside::Collected { .. }))
                    && header.seq <= collect.after
                    && header.terms.own_turn == wants_answer
            });
            let ids: Vec<_> = acknowledged.map(|letter| letter.id().clone()).collect();
            self.advance(&ids, progress, &mut change);
        }
        let collector = Collector { request: collect, reply: reply.clone() };
        ctx.spawn(self.commit(change).then(move |stored, this, _| {
            match stored {
                Err(error) => collector.reply.send(Err(error)),
                Ok(()) if collector.request.most == 0 => collector.reply.send(Ok(Inbox::default())),
                // Only the latest one waits, or two would each be given the same messages.
                Ok(()) => match (collector.request.waits, this.collectors.insert(block, collector)) {
                    (true, Some(old)) => old.refuse(Error::new(
                        ErrorCode::Conflict,
                        "another request now waits for these messages",
                    )),
                    (false, Some(old)) => old.reply.send(Ok(Inbox::default())),
                    (_, None) => {}
                },
            }
            this.serve_collector(block)
        }));
        reply
    }
}

impl Messaging {
    /// The future ends once whoever waits for the block's messages has been given what there is.
    pub(super) fn serve_collector(&mut self, block: BlockId) -> ResponseActFuture<Self, ()> {
        let Some(Collector { request: collect, reply }) =
            self.collectors.remove(&block).filter(|one| !one.reply.is_abandoned())
        else {
            return Box::pin(fut::ready(()));
        };
        let inbox = self.gather(&collect);
        if inbox.messages.is_empty() {
            match collect.waits && !inbox.has_prompt {
                true => drop(self.collectors.insert(block, Collector { request: collect, reply })),
                false => reply.send(Ok(inbox)),
            }
            return Box::pin(fut::ready(()));
        }
        let ids: Vec<_> = inbox.messages.iter().map(|message| message.request_id.clone()).collect();
        let (mut change, until_ms) =
            (Change::default(), (!collect.is_outside).then(|| now_ms() + ACKNOWLEDGE_MS));
        ids.iter().for_each(|id| {
            self.edit(id, &mut change, |header| header.aside = Some(Aside::Collected { until_ms }))
        });
        self.advance(&ids, Progress::Delivered, &mut change);
        Box::pin(self.commit(change).map(move |stored, this, ctx| {
            this.set_alarm(until_ms, ctx);
            reply.send(stored.map(|()| inbox));
            // An agent that had them waiting is no longer busy with them.
            if !collect.is_outside {
                ctx.spawn(this.dispatch(Some(block)));
            }
        }))
    }

    fn gather(&self, collect: &Collect) -> Inbox {
        let (mut inbox, mut bytes) = (Inbox::default(), 0);
        let letters = self.ledger.stored(Some(collect.block), 0);
        for letter in letters.filter(|letter| letter.header.receipt.state < MessageState::Accepted) {
            if inbox.messages.len() >= collect.most || bytes > MOST_BYTES {
                break;
            }
            match letter.header.aside {
                Some(Aside::Collected { .. }) => {}
                Some(_) => continue,
                None if (letter.header.terms.own_turn && !collect.is_outside) || !letter.ticket.void() => {
                    inbox.has_prompt = true;
                    break;
                }
                None => {}
            }
            bytes += letter.body.len();
            inbox.messages.push(describe(letter));
        }
        inbox
    }
}

fn describe(letter: &Letter) -> Collected {
    let (header, terms) = (&letter.header, &letter.header.terms);
    Collected {
        seq: header.seq,
        request_id: letter.id().clone(),
        from: header.receipt.from.clone(),
        trust: header.receipt.from.trust(),
        priority: terms.priority,
        tier: terms.tier,
        sent_ms: header.receipt.sent_ms,
        reply_to: terms.reply_to.clone(),
        wants_answer: terms.own_turn,
        repeat: header.attempted,
        message: letter.body.to_string(),
        text: envelope::render(letter, header.attempted, now_ms()),
    }
}
