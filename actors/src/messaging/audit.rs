//! The audit log: numbered rows in the store, of which only the newest are kept.
//!
//! A row's number says which row it pushes out, so the log needs no [`crate::store::Ring`].

use actix::prelude::*;
use troupe_protocol::command::ListAudit;
use troupe_protocol::text::shortened;
use troupe_protocol::{AuditRow, Error, MessageState, RequestId, Sender, limits};

use super::{Change, Messaging, Stored, Submit};
use crate::access::digest;
use crate::now_ms;
use crate::store::{Store, StoreError, Table};

const ROWS: Table<AuditRow> = Table::new("audit");
const LAST: Table<u64> = Table::new("audit-last");

/// The most of any text that a row keeps.
const TEXT_CHARS: usize = 500;

pub(super) fn last(store: &Store) -> Result<u64, StoreError> {
    Ok(store.get(LAST, "seq")?.unwrap_or(0))
}

/// Blocks for as long as it takes to look through the log.
pub(crate) fn read(store: &Store, filter: &ListAudit, most: usize) -> Result<Vec<AuditRow>, StoreError> {
    let last = last(store)?;
    let oldest = last.saturating_sub(limits::AUDIT_ROWS) + 1;
    let newest = last.min(filter.before.unwrap_or(u64::MAX).saturating_sub(1));
    let names = |row: &AuditRow, agent: &str| {
        [Some(&row.target_agent), row.source_agent.as_ref()]
            .into_iter()
            .flatten()
            .any(|name| name.eq_ignore_ascii_case(agent))
            || (agent.len() >= 8 && row.block_id.is_some_and(|id| id.starts_with(agent)))
    };
    let wanted = |row: &AuditRow| {
        filter.agent.as_ref().is_none_or(|agent| names(row, agent))
            && filter.kind.is_none_or(|kind| kind == row.event_kind)
            && filter.success.is_none_or(|success| success == row.success)
            && filter.since_ms.is_none_or(|since| since <= row.timestamp)
            && (filter.request_id.is_none() || filter.request_id == row.request_id)
    };
    // A commit that was refused leaves a number out.
    let rows = (oldest..=newest).rev().filter_map(|seq| store.get(ROWS, key(seq)).transpose());
    rows.filter(|row| row.as_ref().map_or(true, wanted)).take(most).collect()
}

/// In order, so that the store only ever appends.
fn key(seq: u64) -> String {
    format!("{seq:016}")
}

fn row_of(id: &RequestId, from: &Sender, to: &str, body: &str) -> AuditRow {
    AuditRow {
        target_agent: to.to_owned(),
        source_agent: Some(from.to_string()),
        trust: Some(from.trust()),
        request_id: Some(id.clone()),
        message_hash: Some(digest(body)[..16].to_owned()),
        message_length: Some(body.len()),
        ..AuditRow::default()
    }
}

impl Messaging {
    pub(super) fn audit(&mut self, row: AuditRow, change: &mut Change) {
        self.last_audit += 1;
        let seq = self.last_audit;
        let (target_agent, reason) = (
            shortened(&row.target_agent, TEXT_CHARS),
            row.reason.as_ref().map(|why| shortened(why, TEXT_CHARS)),
        );
        change.put(ROWS, key(seq), &AuditRow { seq, timestamp: now_ms(), target_agent, reason, ..row });
        change.put(LAST, "seq", &seq);
        seq.checked_sub(limits::AUDIT_ROWS).into_iter().for_each(|oldest| change.remove(ROWS, key(oldest)));
    }

    /// A message has a row for when it left `held`, and one more if it failed after that.
    pub(super) fn audit_progress(&mut self, before: MessageState, id: &RequestId, change: &mut Change) {
        let Some(letter) = self.ledger.get(id) else { return };
        let (receipt, success) = (&letter.header.receipt, letter.header.receipt.state < MessageState::Failed);
        let outcome = match (success, &receipt.from) {
            (true, _) if before != MessageState::Held => return,
            (true, Sender::System) => "system_note".to_owned(),
            (true, _) => MessageState::Delivered.to_string(),
            (false, _) => receipt.state.to_string(),
        };
        let row = row_of(id, &receipt.from, &letter.header.terms.to, &letter.body);
        self.audit(
            AuditRow { block_id: receipt.block_id, success, outcome, reason: receipt.reason.clone(), ..row },
            change,
        );
    }

    pub(super) fn audit_refusal(&mut self, submit: &Submit, error: &Error, change: &mut Change) {
        let row = row_of(&submit.id, &submit.from, &submit.terms.to, &submit.body);
        let (outcome, reason) = ("refused".to_owned(), Some(error.message.clone()));
        self.audit(AuditRow { block_id: submit.target, outcome, reason, ..row }, change);
    }
}

/// Replies once the row is on disk.
#[derive(Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Audited(pub AuditRow);

impl Handler<Audited> for Messaging {
    type Result = Stored<()>;

    fn handle(&mut self, Audited(row): Audited, _: &mut Context<Self>) -> Self::Result {
        let mut change = Change::default();
        self.audit(row, &mut change);
        self.commit(change)
    }
}
