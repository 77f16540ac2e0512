//! Taking a new message in, or refusing it.

use std::sync::Arc;

use actix::prelude::*;
use troupe_protocol::{BlockId, CallKey, Error, ErrorCode, MessageState, Receipt, RequestId, Sender};

use super::letter::Aside;
use super::senders::TooFast;
use super::{
    BODIES, Change, HEADERS, Header, Letter, Messaging, Reply, Stored, Target, Terms, Ticket, UNFINISHED,
};
use crate::now_ms;

/// Stores a message. Submitting the same one again gives its receipt.
#[derive(Clone, Message)]
#[rtype(result = "Reply")]
pub(crate) struct Submit {
    pub id: RequestId,
    pub from: Sender,
    pub target: Target,
    pub body: Arc<str>,
    pub terms: Terms,
}

impl Submit {
    /// A note from troupe itself.
    pub fn note(target: Target, to: String, text: &str) -> Self {
        let terms = Terms { to, for_agent: true, ..Terms::default() };
        Self { id: RequestId::random(), from: Sender::System, target, body: text.into(), terms }
    }
}

impl Handler<Submit> for Messaging {
    type Result = Stored<Receipt>;

    fn handle(&mut self, submit: Submit, _: &mut Context<Self>) -> Self::Result {
        let (id, mut change) = (submit.id.clone(), Change::default());
        let admitted = self.admit(submit, &mut change);
        self.acknowledge(id, admitted, change)
    }
}

/// A message that never got as far as [`Submit`]. It counts against its sender's rate all the same.
/// If it is a retry, whose target has gone since, the reply is its receipt.
#[derive(Message)]
#[rtype(result = "Reply")]
pub(crate) struct Refused(pub Submit, pub Error);

impl Handler<Refused> for Messaging {
    type Result = Reply;

    fn handle(&mut self, Refused(submit, error): Refused, ctx: &mut Context<Self>) -> Reply {
        if error.code == ErrorCode::NotFound && self.is_retry(&submit).is_ok_and(|is_retry| is_retry) {
            return self.receipt(&submit.id);
        }
        let mut change = Change::default();
        if self.spend(&submit, &mut change).is_ok() {
            self.audit_refusal(&submit, &error, &mut change);
        }
        self.commit_unwatched(change, ctx);
        Err(error)
    }
}

/// Counts something other than a message against an agent's rate.
#[derive(Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Pace(pub BlockId);

impl Handler<Pace> for Messaging {
    type Result = Result<(), Error>;

    fn handle(&mut self, Pace(agent): Pace, _: &mut Context<Self>) -> Self::Result {
        let rate = self.state.services.settings.messages.per_second;
        self.senders.spend(agent, rate).map_err(|_| too_fast(rate))
    }
}

fn too_fast(rate: u32) -> Error {
    Error::new(
        ErrorCode::Busy,
        format!("rate limit exceeded: an agent may send {rate} messages a second; try again"),
    )
}

impl Messaging {
    /// A retry waits for a commit too, since the first attempt may still be on its way to the disk.
    pub(super) fn acknowledge(
        &mut self,
        id: RequestId,
        admitted: Result<(), Error>,
        change: Change,
    ) -> Stored<Receipt> {
        if let Err(error) = &admitted
            && change.is_empty()
        {
            return Box::pin(fut::err(error.clone()));
        }
        Box::pin(
            self.commit(change)
                .map(move |stored, this, _| admitted.and(stored).and_then(|()| this.receipt(&id))),
        )
    }

    /// Whether this very message is known already. It is an error if another has its id.
    pub(super) fn is_retry(&self, submit: &Submit) -> Result<bool, Error> {
        let Some(Letter { header, body, .. }) = self.find(&submit.id)? else { return Ok(false) };
        let is_same_node = submit.from.node().is_some() && submit.from.node() == header.receipt.from.node();
        let is_same_sender = is_same_node
            || header
                .sender()
                .map_or(header.receipt.from == submit.from, |own| Some(own) == submit.from.block());
        let is_same_target = submit.target.is_some() && header.target() == submit.target
            || header.terms.to.eq_ignore_ascii_case(&submit.terms.to)
            || header.terms.identity.as_ref().is_some_and(|identity| {
                identity.is(&submit.terms.to) || Some(identity) == submit.terms.identity.as_ref()
            })
            || header.target().is_some_and(|id| submit.terms.to.parse() == Ok(id));
        if is_same_sender && is_same_target && body == submit.body {
            return Ok(true);
        }
        let message = format!("the request_id {} belongs to a different message; use a new one", submit.id);
        Err(Error::new(ErrorCode::Conflict, message))
    }

    fn admit(&mut self, submit: Submit, change: &mut Change) -> Result<(), Error> {
        if self.is_retry(&submit)? {
            change.stirred.insert(submit.target);
            return Ok(());
        }
        self.spend(&submit, change)?;
        let sender = submit.from.block();
        self.ledger.check_room(&submit).inspect_err(|error| self.audit_refusal(&submit, error, change))?;
        let depth = sender
            .map_or(submit.terms.depth_elsewhere, |sender| self.senders.depth_of_next(sender, now_ms()));
        let limit = self.state.services.settings.messages.chain_limit;
        // One that follows a paused message waits behind it. One to the person is how a chain should end.
        let paused = sender.filter(|_| submit.target.is_some()).and_then(|sender| {
            let open = self.senders.pause_of(sender);
            open.or_else(|| {
                (limit > 0 && depth > limit).then(|| self.senders.pause(sender, CallKey::random()))
            })
        });
        self.file(submit, depth, paused.map(Aside::Paused), change);
        Ok(())
    }

    /// Only the first refusal of a run is logged, so that a flood cannot empty the audit log.
    fn spend(&mut self, submit: &Submit, change: &mut Change) -> Result<(), Error> {
        let Some(agent) = submit.from.block().filter(|_| submit.terms.by_agent) else { return Ok(()) };
        let rate = self.state.services.settings.messages.per_second;
        let Err(TooFast { is_first }) = self.senders.spend(agent, rate) else { return Ok(()) };
        let error = too_fast(rate);
        if is_first {
            self.audit_refusal(submit, &error, change);
        }
        Err(error)
    }

    /// Puts a new message last in its target's queue, with no check of any limit.
    pub(super) fn file(&mut self, submit: Submit, depth: u32, aside: Option<Aside>, change: &mut Change) {
        let Submit { id, from, target, body, terms } = submit;
        self.state.last_seq += 1;
        let receipt = Receipt {
            request_id: id.clone(),
            state: MessageState::Held,
            block_id: target,
            from,
            sent_ms: now_ms(),
            reason: None,
            answer: None,
        };
        let header = Header {
            seq: self.state.last_seq,
            receipt,
            call: target.is_none().then(CallKey::random),
            depth,
            forwards: target.is_none() && terms.by_agent && !terms.own_turn,
            terms,
            aside,
            attempted: false,
            was_cut: false,
            finished: false,
        };
        change.put(HEADERS, &id, &header);
        change.put(BODIES, &id, &body);
        change.put(UNFINISHED, &id, &id);
        change.placed.push(id);
        self.ledger.insert(Letter { header, body, ticket: Ticket::default() }, false);
    }
}
