//! Telling senders how their messages ended: an answer that is forwarded, or a note of a failure.

use std::collections::BTreeMap;

use actix::prelude::*;
use troupe_protocol::text::shortened;
use troupe_protocol::{Receipt, RequestId, Sender};

use super::{Change, Header, Letter, Messaging, Progress, Reply, Stored, Submit, Target, Terms};
use crate::now_ms;

/// How long whoever asks may take to begin waiting for the answer.
const ASKER_MS: u64 = 500;

/// The messages that one note names, and the length of the reason that it gives.
const NAMED_IN_NOTE: usize = 10;
const REASON_CHARS: usize = 500;

/// The most unread notes about one target on another node.
const NOTES_ALIKE: usize = 3;

/// A message that has just ended.
pub(super) struct Ended {
    pub header: Header,
    /// Its sender was waiting for it, and so knows.
    pub was_awaited: bool,
}

impl Messaging {
    pub(super) fn tell_senders(&mut self, ended: Vec<Ended>, progress: &Progress, change: &mut Change) {
        let mut bad_news = BTreeMap::<Target, Vec<Header>>::new();
        for Ended { header, was_awaited } in ended {
            let is_about_to_wait = header.terms.own_turn && now_ms() < header.receipt.sent_ms + ASKER_MS;
            // Another node is sent a receipt.
            let is_unaware = header.receipt.from.node().is_none()
                && !was_awaited
                && !is_about_to_wait
                && header.receipt.from != Sender::System;
            match progress {
                Progress::Answered(answer) if header.forwards => self.forward(&header, answer, change),
                Progress::Failed(_) | Progress::Undeliverable(_) | Progress::Expired(_)
                    if header.terms.by_agent && (header.forwards || is_unaware) =>
                {
                    bad_news.entry(header.sender()).or_default().push(header)
                }
                Progress::Cancelled(_) if header.forwards && header.target().is_some() => {
                    bad_news.entry(header.sender()).or_default().push(header)
                }
                // The person sees a failed turn in its transcript, and closed the target themselves.
                Progress::Undeliverable(_) | Progress::Expired(_) if is_unaware => {
                    bad_news.entry(None).or_default().push(header)
                }
                _ => {}
            }
        }
        for (sender, headers) in bad_news {
            self.note_failure(sender, &headers, change);
        }
    }

    /// One note for all of `headers`, which ended the same way.
    fn note_failure(&mut self, sender: Target, headers: &[Header], change: &mut Change) {
        let Header { receipt, depth, terms, .. } = &headers[0];
        let name = |header: &Header| format!("{} to {}", header.receipt.request_id, header.terms.to);
        let mut named: Vec<_> = headers.iter().take(NAMED_IN_NOTE).map(name).collect();
        if headers.len() > NAMED_IN_NOTE {
            named.push(format!("and {} more", headers.len() - NAMED_IN_NOTE));
        }
        let plural = if headers.len() > 1 { "s" } else { "" };
        let why = shortened(receipt.reason.as_deref().unwrap_or_default(), REASON_CHARS);
        let mut text = format!("Your message{plural} {} {}: {why}", named.join(", "), receipt.state);
        // Another node reports on messages one by one, which would make a note of each.
        if terms.node.is_some() {
            let about = format!(" to {} {}: ", terms.to, receipt.state);
            let is_alike = |note: &Letter| {
                note.header.receipt.from == Sender::System
                    && note.header.target() == sender
                    && note.body.contains(&about)
            };
            match self.ledger.all(is_alike).len() + 1 {
                ..NOTES_ALIKE => {}
                NOTES_ALIKE => {
                    text +=
                        ". No more like this are reported until these are read; the audit log has them all"
                }
                _ => return,
            }
        }
        let to = sender.map_or("attention".to_owned(), |_| receipt.from.to_string());
        self.file(Submit::note(sender, to, &text), *depth, None, change);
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

/// Has the answer to a message sent to its sender as a message.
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
