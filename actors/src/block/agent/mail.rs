//! An agent's messages: fetching them, handing them over, and interrupting what they began.

use actix::prelude::*;
use troupe_protocol::{Error, TurnStatus};

use super::Agent;
use crate::block::{CheckMail, Interrupt};
use crate::messaging::{Fetch, Holding};

impl Agent {
    /// Nothing else happens until the answer is here; messaging never waits on a block.
    pub(super) fn fetch_mail(&mut self) -> ResponseActFuture<Self, ()> {
        self.waiting.retain(|letter| !letter.ticket.is_void());
        let taken = self.journal.saved.conversation.taken;
        let after = self.waiting.back().map_or(taken, |letter| letter.header.seq);
        let block = &self.state.block;
        let fetched =
            block.services.messaging.insist(Fetch { block: block.id, taken, after, most: usize::MAX });
        Box::pin(fetched.into_actor(self).map(|letters, this, ctx| {
            let letters = letters.unwrap_or_default();
            if !letters.is_empty() {
                this.ask_for_budget_again();
            }
            this.waiting.extend(letters);
            // Messaging may have restarted, and forgotten why they are held.
            this.hold = None;
            this.step(ctx);
        }))
    }

    /// Returns why the rest must wait.
    pub(super) fn deliver_mail(&mut self) -> Option<&'static str> {
        if self.conversation().is_budget_refused() && !self.conversation().is_busy() {
            self.refuse_waiting(
                usize::MAX,
                TurnStatus::Aborted,
                "the agent has used up its budget, and the person allowed no more",
            );
        }
        loop {
            let own_turn = self.waiting.front().map(|letter| letter.header.terms.own_turn);
            let is_owed = self.journal.saved.conversation.owes_prompt();
            let own_turn = if is_owed { true } else { own_turn? };
            if self.state.ending.is_some() {
                return Some("the agent is stopping");
            } else if self.journal.saved.restart_is_due {
                return Some("the agent restarts when its turn ends");
            } else if let Some(reason) = self.conversation().hold(own_turn) {
                return Some(reason);
            }
            match self.waiting.pop_front_if(|_| !is_owed) {
                Some(letter) if self.state.block.claim(&letter) => {
                    let images = self.state.block.images_in(&letter);
                    self.conversation().deliver(&letter, images)
                }
                Some(_) => {}
                None => self.conversation().deliver_owed(),
            }
            self.state.block.touch();
        }
    }

    pub(super) fn refuse_waiting(&mut self, most: usize, status: TurnStatus, reason: &str) {
        for letter in self.waiting.drain(..most.min(self.waiting.len())).collect::<Vec<_>>() {
            if self.state.block.claim(&letter) {
                self.conversation().refuse(&letter, status, reason);
            }
        }
    }

    pub(super) fn tell_hold(&mut self, hold: Option<&'static str>) {
        if std::mem::replace(&mut self.hold, hold) != hold {
            let block = &self.state.block;
            drop(block.services.messaging.tell(Holding(block.id, hold.map(str::to_owned))));
        }
    }
}

impl Handler<CheckMail> for Agent {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, _: CheckMail, _: &mut Context<Self>) -> Self::Result {
        AtomicResponse::new(self.fetch_mail())
    }
}

impl Handler<Interrupt> for Agent {
    type Result = Result<(), Error>;

    /// Between two processes there is no turn, and what is interrupted is the message about to begin one.
    fn handle(&mut self, _: Interrupt, ctx: &mut Context<Self>) -> Self::Result {
        const WHY: &str = "the turn was interrupted";
        if self.conversation().is_busy() {
            self.conversation().cut(TurnStatus::Aborted, WHY);
        } else if !self.conversation().cancel_plans() {
            self.refuse_waiting(1, TurnStatus::Aborted, WHY);
            self.journal.saved.restart_is_due &= self.preparing.is_none();
        }
        self.step(ctx);
        Ok(())
    }
}
