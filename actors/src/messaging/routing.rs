//! A message that was addressed to a UID or a registered name follows it from block to block.

use std::collections::HashSet;

use actix::prelude::*;
use futures_util::future::join_all;
use troupe_protocol::{BlockId, Name};

use super::letter::Aside;
use super::{Change, Messaging};
use crate::registry::HolderOf;

/// An identity may have changed hands.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Reroute;

impl Handler<Reroute> for Messaging {
    type Result = ();

    fn handle(&mut self, _: Reroute, ctx: &mut Context<Self>) {
        self.reroute(ctx);
    }
}

impl Messaging {
    pub(super) fn reroute(&mut self, ctx: &mut Context<Self>) {
        let letters = self.ledger.all(|letter| letter.header.terms.identity.is_some());
        let identities: HashSet<_> =
            letters.iter().filter_map(|letter| letter.header.terms.identity.clone()).collect();
        let registry = &self.state.services.registry;
        let found = join_all(identities.into_iter().map(|identity| {
            let holders = registry.insist(HolderOf(identity.clone()));
            async move { (identity, holders.await.unwrap_or_default()) }
        }));
        ctx.spawn(found.into_actor(self).map(|found, this, ctx| {
            let mut change = Change::default();
            found.iter().for_each(|(identity, holders)| this.route(identity, holders, &mut change));
            this.commit_unwatched(change, ctx);
        }));
    }

    fn route(&mut self, identity: &Name, holders: &[BlockId], change: &mut Change) {
        let movable = self
            .ledger
            .all(|letter| letter.header.terms.identity.as_ref() == Some(identity) && letter.is_untouched());
        for letter in movable.into_iter().cloned().collect::<Vec<_>>() {
            let (id, target, aside) = (letter.id(), letter.header.target(), letter.header.aside);
            let holder = match holders {
                [only] => Some(*only),
                _ => target.filter(|target| holders.contains(target)),
            };
            match (aside, holder) {
                // It is where it belongs.
                (None, _) if holder == target && !letter.ticket.is_void() => {}
                // Its block has taken it meanwhile. Otherwise its ticket is void from here on.
                (None, _) if !letter.ticket.void() => {}
                (None, None) => {
                    self.edit(id, change, |header| header.aside = Some(Aside::Unclaimed));
                    change.stirred.insert(target);
                    self.announce(id);
                }
                (None | Some(Aside::Unclaimed), Some(_)) => self.requeue(id, holder, change),
                _ => {}
            }
        }
    }
}
