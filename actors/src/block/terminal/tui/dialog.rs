//! Putting to the person what only they can do in an agent's terminal: a dialog, or a draft in a message's way.

use actix::prelude::*;
use serde::{Deserialize, Serialize};
use troupe_protocol::{Call, CallKey, CallKind, Outcome, Policy};

use super::super::Terminal;
use crate::attention::{Lifetime, Raise, Withdraw};
use crate::now_ms;

/// A dialog is reported before it is drawn, and the person should get what it says.
const DRAW_MS: u64 = 150;

/// A dialog that is still there this long after its keys were pressed is a new one with the same words.
const GONE_MS: u64 = 2_000;

/// What the person is needed for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Subject {
    pub text: String,
    pub is_permission: bool,
    /// The keys that allow and deny.
    pub keys: Option<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Dialog {
    subject: Subject,
    key: CallKey,
    since_ms: u64,
    answered_ms: Option<u64>,
}

impl Terminal {
    /// Keeps one call open for what is on the screen now. Returns when to look again.
    pub(super) fn tend_dialog(&mut self, subject: Option<Subject>, ctx: &mut Context<Self>) -> Option<u64> {
        let (now, block) = (now_ms(), self.state.block.clone());
        let is_past = |dialog: &mut Dialog| {
            Some(&dialog.subject) != subject.as_ref()
                || dialog.answered_ms.is_some_and(|at_ms| now >= at_ms + GONE_MS)
        };
        if let Some(past) = self.tui.saved.dialog.take_if(is_past) {
            drop(block.services.attention.tell(Withdraw::Call(past.key)));
            block.set_waiting(past.key, false);
        }
        let fresh = Dialog { subject: subject?, key: CallKey::random(), since_ms: now, answered_ms: None };
        let Dialog { subject, key, since_ms, answered_ms } =
            self.tui.saved.dialog.get_or_insert(fresh).clone();
        if let Some(at_ms) = answered_ms {
            return Some(at_ms + GONE_MS);
        } else if now < since_ms + DRAW_MS {
            return Some(since_ms + DRAW_MS);
        }
        let outcome = self.tui.outcome.take().filter(|(of, _)| *of == key).map(|(_, allows)| allows);
        let by_policy = || {
            block
                .spec()
                .ok()
                .filter(|spec| spec.policy != Policy::Ask)
                .map(|spec| spec.policy == Policy::Allow)
        };
        if let Some(((allow, deny), allows)) =
            subject.keys.as_ref().and_then(|keys| Some((keys, outcome.or_else(by_policy)?)))
        {
            self.tui.saved.dialog.iter_mut().for_each(|dialog| dialog.answered_ms = Some(now));
            self.save_tui();
            drop(self.type_bytes(if allows { allow } else { deny }.as_bytes(), ctx));
            drop(block.services.attention.tell(Withdraw::Call(key)));
            return Some(now + GONE_MS);
        }
        if self.tui.watched_call.replace(key) != Some(key) {
            self.save_tui();
            let call = match subject.keys {
                Some(_) => Call::permission(Some(block.id), &subject.text, since_ms),
                None => Call::question(Some(block.id), &subject.text, Vec::new(), since_ms),
            };
            let kind = if subject.is_permission { CallKind::Permission } else { call.kind };
            let raised = block
                .services
                .attention
                .insist(Raise::new(Call { key, kind, in_terminal: true, ..call }, Lifetime::Durable));
            let outcome = async move { raised.await??.outcome().await };
            ctx.spawn(outcome.into_actor(self).map(move |outcome, this, ctx| {
                if let Ok(outcome @ Outcome::Answered { .. }) = outcome {
                    this.tui.outcome = Some((key, outcome.allows()));
                    this.observe(ctx);
                }
            }));
        }
        None
    }
}
