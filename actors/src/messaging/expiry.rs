//! Messages that run out of time. One timer stands for the nearest deadline.

use std::collections::BTreeMap;
use std::time::Duration;

use actix::prelude::*;
use troupe_protocol::MessageState;

use super::letter::Aside;
use super::{Change, Letter, Messaging, Progress};
use crate::now_ms;

/// A timer does not run while a laptop sleeps, so a long wait is made of shorter ones.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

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
        let timer = ctx.run_later(wait, Self::expire_due);
        if let Some((_, later)) = self.alarm.replace((at_ms, timer)) {
            ctx.cancel_future(later);
        }
    }

    fn expire_due(&mut self, ctx: &mut Context<Self>) {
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
                // Its block has it in hand. One for another node expires there too, so it can be given up.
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
}
