//! Answering another node's calls to action, and taking answers from the nodes that this one allows.

use futures_util::StreamExt;
use troupe_protocol::{Address, AuditKind, AuditRow, Call, Error, ErrorCode, Outcome, Trust};

use super::link::{Fault, Link, subject};
use super::wire::Answer;
use super::{Opened, OwnNode};
use crate::attention;
use crate::messaging::audit::Audited;

impl OwnNode {
    pub(super) async fn take_answers(&self, link: &Link) -> Result<(), Fault> {
        let mut requests = link.client.subscribe(subject("answer", &self.rules.node)).await?;
        while let Some(request) = requests.next().await {
            let (Some(reply), Some(opened)) = (request.reply, self.open::<Answer>(&request.payload)) else {
                continue;
            };
            let outcome = self.settle(&opened).await;
            link.client.publish(reply, self.seal(Some(&opened.from), &outcome)).await?;
        }
        Err("the connection has closed".into())
    }

    async fn settle(&self, opened: &Opened<Answer>) -> Result<Call, Error> {
        let Opened { from, body: Answer { key, answer }, is_proved } = opened;
        if !is_proved || !self.rules.answers_from.iter().any(|node| node.is(from.as_str())) {
            let message = format!(
                "{} takes no answers from {from}; it opts in with answers_from under [cluster]",
                self.rules.node
            );
            return Err(Error::new(ErrorCode::Forbidden, message));
        }
        let call = self.services.attention.insist(attention::Find(key.to_string())).await??;
        if call.describe().is_secret {
            return Err(Error::new(ErrorCode::Forbidden, "a secret is typed only at its own node"));
        }
        let answer = call.describe().accept(answer)?;
        call.settle(Outcome::Answered { answer }).await?;
        let row = AuditRow {
            event_kind: AuditKind::Decision,
            target_agent: Address::of_call(*key).to_string(),
            block_id: call.block_id(),
            source_agent: Some(format!("operator@{from}")),
            trust: Some(Trust::FleetVerified),
            success: true,
            outcome: "answered".to_owned(),
            ..AuditRow::default()
        };
        drop(self.services.messaging.ask(Audited(row)).await);
        Ok(call.describe())
    }

    pub(super) async fn answer(&self, prefix: &str, answer: String) -> Result<Option<Call>, Error> {
        let call =
            match &*Vec::from_iter(self.calls().into_iter().filter(|call| call.key.starts_with(prefix))) {
                [] => return Ok(None),
                [only] => only.clone(),
                _ => {
                    return Err(Error::new(
                        ErrorCode::Ambiguous,
                        "several calls have a key that begins so; give more of it",
                    ));
                }
            };
        let (answer, node) = (call.accept(&answer)?, call.node.as_ref().unwrap_or(&self.rules.node));
        let unreachable = || {
            Error::new(
                ErrorCode::Unavailable,
                format!("{node} cannot be reached; see whether the call is still open"),
            )
        };
        let client = self.client.borrow().clone().ok_or_else(unreachable)?;
        let reply = client
            .request(subject("answer", node), self.seal(Some(node), &Answer { key: call.key, answer }))
            .await;
        match reply.ok().and_then(|reply| self.open::<Result<Call, Error>>(&reply.payload)) {
            Some(Opened { from, body: outcome, is_proved: true }) if from == *node => outcome.map(Some),
            _ => Err(unreachable()),
        }
    }
}
