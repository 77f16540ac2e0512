//! Registering and listing agents, supervising them, and the audit log.

use troupe_protocol::command::{Done, ListAgents, ListAudit, Register, Supervise, Unregister};
use troupe_protocol::{
    Addressee, AuditKind, AuditRow, Error, ErrorCode, Receipt, Registered, Supervision, limits, meta,
};

use super::reading::within;
use super::{Run, blocking};
use crate::messaging::audit::{self, Audited};
use crate::messaging::{Nudge, Pace, Submit};
use crate::{Caller, Runtime, registry};

/// Rows in a listing, unless the caller says.
const DEFAULT_ROWS: usize = 100;

const NUDGE: &str = "Your supervisor asks you to carry on with your task. If it is done, or you need the person, say so and stop.";

impl Run for Register {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Registered, Error> {
        let (Self { name, uid, blockid }, registry) = (self, &runtime.services.registry);
        let Some(target) = blockid else {
            caller.must_be_operator("make an inbox")?;
            let inbox = registry.ask(registry::OpenInbox { name, uid }).await??;
            return Ok(Registered { addressee: inbox.addressee(), token: Some(inbox.record().token()) });
        };
        let id = runtime.resolve(target).await?.id;
        caller.must_be(id, "register another block")?;
        let block =
            registry.ask(registry::Register { id, name, uid, by_agent: caller.agent().is_some() }).await??;
        Ok(Registered { addressee: block.addressee(), token: None })
    }
}

impl Run for Unregister {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        let id = runtime.locate(self.target).await?.0.id;
        caller.must_be(id, "unregister another block")?;
        runtime
            .services
            .registry
            .ask(registry::Unregister::Asked { id, nonce: self.nonce })
            .await?
            .map(|()| Done {})
    }
}

impl Run for ListAgents {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Vec<Addressee>, Error> {
        let blocks = runtime.services.registry.insist(registry::List).await?;
        let here = blocks.iter().filter(|block| block.hears_from(None)).map(|block| block.addressee());
        Ok(here.chain(runtime.agents_elsewhere().await).collect())
    }
}

impl Run for Supervise {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Option<Receipt>, Error> {
        let (block, messaging) = (runtime.locate(self.target_agent).await?.0, &runtime.services.messaging);
        if let Some(agent) = caller.agent() {
            messaging.ask(Pace(agent.id)).await??;
        }
        let mut note = Submit::note(Some(block.id), block.label(), NUDGE);
        note.id = self.request_id.unwrap_or(note.id);
        let row = |success, outcome: &str| AuditRow {
            event_kind: AuditKind::Decision,
            target_agent: block.label(),
            block_id: Some(block.id),
            source_agent: Some(caller.sender().to_string()),
            trust: Some(caller.sender().trust()),
            success,
            outcome: outcome.to_owned(),
            reason: self.reason.clone(),
            request_id: Some(note.id.clone()),
            ..AuditRow::default()
        };
        if self.action == Supervision::Decline {
            return messaging.ask(Audited(row(true, "nudge_declined"))).await?.map(|()| None);
        } else if !block.has_agent() || !block.spec()?.takes_nudges {
            messaging.ask(Audited(row(false, "nudge_failed"))).await??;
            let (name, key) = (block.label(), meta::AGENT_AUTO_CONTINUE);
            let message =
                format!("{name} takes no nudges; an agent opts in with --auto-continue, or meta {key:?}");
            return Err(Error::new(ErrorCode::Forbidden, message));
        }
        let nudge = Nudge { block: block.id, nonce: block.record().nonce, row: row(true, ""), note };
        messaging.insist(nudge).await?.map(Some)
    }
}

impl Run for ListAudit {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Vec<AuditRow>, Error> {
        caller.must_be_operator("read the audit log")?;
        let most = within("limit", self.limit.unwrap_or(DEFAULT_ROWS), limits::AUDIT_PAGE)?;
        let store = runtime.services.store.clone();
        Ok(blocking(move || audit::read(&store, &self, most)).await??)
    }
}
