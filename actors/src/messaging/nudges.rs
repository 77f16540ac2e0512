//! A supervisor's nudges, and the ceiling on them.

use actix::prelude::*;
use serde::{Deserialize, Serialize};
use troupe_protocol::{AuditRow, BlockId, Error, ErrorCode, Receipt, limits};

use super::{Change, Messaging, Reply, Stored, Submit};
use crate::now_ms;
use crate::store::Table;

pub(crate) const NUDGES: Table<Streak> = Table::new("nudges");

/// A pause this long ends a streak.
const RESET_MS: u64 = 30 * 60_000;

/// The nudges in a row that one block has had.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Streak {
    count: u32,
    nonce: u64,
    last_ms: u64,
}

impl Streak {
    /// None at the ceiling.
    fn extended(self, nonce: u64, now_ms: u64) -> Option<Self> {
        let before = if self.nonce == nonce && now_ms < self.last_ms + RESET_MS { self.count } else { 0 };
        (before < limits::NUDGES).then_some(Self { count: before + 1, nonce, last_ms: now_ms })
    }
}

#[derive(Clone, Message)]
#[rtype(result = "Reply")]
pub(crate) struct Nudge {
    pub block: BlockId,
    pub nonce: u64,
    pub note: Submit,
    /// The decision, less its outcome.
    pub row: AuditRow,
}

impl Handler<Nudge> for Messaging {
    type Result = Stored<Receipt>;

    fn handle(&mut self, nudge: Nudge, _: &mut Context<Self>) -> Self::Result {
        let (id, row, mut change) = (nudge.note.id.clone(), nudge.row.clone(), Change::default());
        let sent = self.is_retry(&nudge.note).and_then(|is_retry| {
            if is_retry {
                return Ok(());
            }
            let sent = self.nudge(nudge, &mut change);
            let outcome = if sent.is_ok() { "nudge_sent" } else { "nudge_failed" }.to_owned();
            self.audit(AuditRow { success: sent.is_ok(), outcome, ..row }, &mut change);
            sent
        });
        self.acknowledge(id, sent, change)
    }
}

impl Messaging {
    fn nudge(&mut self, Nudge { block, nonce, note, .. }: Nudge, change: &mut Change) -> Result<(), Error> {
        let known = self.nudges.get(&block).copied().or(self.state.services.store.get(NUDGES, block)?);
        let streak = known.unwrap_or_default().extended(nonce, now_ms()).ok_or_else(|| {
            let (to, most) = (&note.terms.to, limits::NUDGES);
            Error::new(
                ErrorCode::Busy,
                format!("{to} has had {most} nudges in a row, which is the limit until it is restarted or has had none for 30 minutes; ask the person"),
            )
        })?;
        self.ledger.check_room(&note)?;
        self.nudges.insert(block, streak);
        change.put(NUDGES, block, &streak);
        self.file(note, 1, None, change);
        Ok(())
    }
}

#[test]
fn a_streak_stops_at_five_and_ends_with_a_new_nonce_or_half_an_hour() {
    let full = (0..5).fold(Streak::default(), |streak, at| streak.extended(1, at).unwrap());
    assert!(full.extended(1, RESET_MS + 3).is_none());
    assert_eq!(full.extended(1, RESET_MS + 4).unwrap().count, 1);
    assert_eq!(full.extended(2, 5).unwrap().count, 1);
}
