use std::time::Duration;

use troupe_actors::now_ms;
use troupe_protocol::command::ListAudit;
use troupe_protocol::{AuditKind, AuditRow, RequestId};

use super::support::{Client, output, seconds, word};
use crate::failure::Failure;

/// List deliveries, registrations, evictions and supervisors' decisions, newest first
#[derive(clap::Args)]
pub struct Args {
    /// Only those from or to this name
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// delivery, register, unregister, eviction or decision
    #[arg(long, value_parser = word::<AuditKind>)]
    kind: Option<AuditKind>,
    /// Only those of one message
    #[arg(long, value_name = "ID")]
    request_id: Option<RequestId>,
    /// Only those that failed or were refused
    #[arg(long)]
    failed: bool,
    /// Only those of the last so many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    last: Option<Duration>,
    /// Only those before the row of this number
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
    /// How many [default: 100]
    #[arg(long)]
    limit: Option<usize>,
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let Self { agent, kind, request_id, failed, last, before, limit, json } = self;
        let since_ms = last.map(|last| now_ms().saturating_sub(last.as_millis() as u64));
        let filter =
            ListAudit { agent, kind, request_id, success: failed.then_some(false), since_ms, before, limit };
        let rows = Client::connect()?.insist(&filter)?;
        if json {
            return output::json(&rows);
        }
        let cells = |row: AuditRow| {
            let (from, id, reason) = (
                output::or_dash(row.source_agent),
                output::or_dash(row.request_id),
                output::or_dash(row.reason),
            );
            [
                row.seq.to_string(),
                output::age(row.timestamp),
                row.event_kind.to_string(),
                from,
                row.target_agent,
                row.outcome,
                id,
                reason,
            ]
        };
        output::table(
            ["SEQ", "AGE", "KIND", "FROM", "TO", "OUTCOME", "MESSAGE", "REASON"],
            rows.into_iter().map(cells),
        )
    }
}
