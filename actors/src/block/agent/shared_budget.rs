//! An agent that another one opened spends from that one's budget too.

use actix::prelude::*;
use troupe_protocol::{BlockId, Usage};

use super::Agent;

/// A running total, so a later one makes up for one that is lost.
#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct Charge(pub BlockId, pub Usage);

impl Handler<Charge> for Agent {
    type Result = ();

    fn handle(&mut self, Charge(by, total): Charge, ctx: &mut Context<Self>) {
        self.conversation().charged(by, total);
        self.step(ctx);
    }
}

/// An agent that it opened has new work, and is held by its budget.
#[derive(Message)]
#[rtype(result = "()")]
struct AskAgain;

impl Handler<AskAgain> for Agent {
    type Result = ();

    fn handle(&mut self, _: AskAgain, ctx: &mut Context<Self>) {
        self.ask_for_budget_again();
        self.step(ctx);
    }
}

impl Agent {
    pub(super) fn ask_for_budget_again(&mut self) {
        self.conversation().ask_for_budget_again();
        let holder = self.opener.iter().filter(|opener| opener.facts().is_over_budget);
        holder.flat_map(|opener| opener.agent()).for_each(|opener| drop(opener.tell(AskAgain)));
    }

    pub(super) fn watch_opener(&mut self, ctx: &mut Context<Self>) {
        let Some(opener) = self.opener.clone() else { return };
        let mut budget = opener.watch_budget();
        let is_open = async move {
            tokio::select! {
                changed = budget.changed() => changed.is_ok(),
                () = opener.closed() => false,
            }
        };
        ctx.spawn(is_open.into_actor(self).map(|is_open, this, ctx| {
            this.opener.take_if(|_| !is_open);
            this.watch_opener(ctx);
            this.step(ctx);
        }));
    }
}
