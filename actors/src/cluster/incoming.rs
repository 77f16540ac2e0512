//! Taking in the letters and receipts that other nodes send. A packet is acknowledged once all of it is stored.

use futures_util::future::{LocalBoxFuture, try_join_all};
use futures_util::{FutureExt, StreamExt};
use troupe_protocol::{Error, ErrorCode, Name, RequestId, Sender};

use super::link::{Fault, Link, PATIENCE};
use super::wire::Item;
use super::{Opened, OwnNode};
use crate::access::digest;
use crate::messaging::{Look, Progress, Refused, Report, Submit, Terms};
use crate::{now_ms, registry};

/// Ends once an item is on disk. After an error its packet comes again.
type Storing<'a> = LocalBoxFuture<'a, Result<(), Error>>;

impl OwnNode {
    pub(super) async fn receive(&self, link: &Link) -> Result<(), Fault> {
        let mut packets = link
            .inbox
            .stream()
            .max_messages_per_batch(16)
            .heartbeat(PATIENCE)
            .expires(5 * PATIENCE)
            .messages()
            .await?;
        while let Some(packet) = packets.next().await {
            let packet = packet?;
            if let Some(Opened { from, body: items, is_proved }) = self.open::<Vec<Item>>(&packet.payload) {
                // Each is queued in turn, and they share a commit.
                let mut stored = Vec::new();
                for item in items {
                    stored.push(self.take(&from, item, is_proved).await?);
                }
                try_join_all(stored).await?;
            }
            packet.ack().await?;
        }
        Err("the connection has closed".into())
    }

    async fn take<'a>(&'a self, node: &'a Name, item: Item, is_proved: bool) -> Result<Storing<'a>, Error> {
        let messaging = &self.services.messaging;
        let (id, from, target, body, terms) = match item {
            Item::Letter { id, from, target, body, terms } => (id, from, target, body, terms),
            Item::Receipt(id, progress) => {
                let is_its_own = messaging
                    .insist(Look(id.clone()))
                    .await?
                    .is_ok_and(|header| header.terms.node.as_ref() == Some(node));
                if !is_proved || !is_its_own {
                    return Ok(Box::pin(std::future::ready(Ok(()))));
                }
                return Ok(Box::pin(messaging.insist(Report(id, progress)).map(|stored| stored?)));
            }
        };
        let block =
            self.services.registry.insist(registry::Get(target)).await?.filter(|block| block.has_agent());
        let (blockid, name, in_container) = match from {
            Sender::Block { blockid, name, in_container } => (Some(blockid), name, in_container),
            Sender::Declared { name } => (None, Some(name), false),
            _ => (None, None, false),
        };
        // The same script on two machines chooses the same ids.
        let is_id_in_use = messaging
            .insist(Look(id.clone()))
            .await?
            .is_ok_and(|other| other.receipt.from.node() != Some(node));
        let id_here: RequestId =
            if is_id_in_use { format!("{node}:{:.16}", digest(id.as_str())).parse()? } else { id.clone() };
        let terms = Terms {
            to: block.as_ref().map_or(target.to_string(), |block| block.label()),
            for_agent: true,
            to_container: block.as_ref().is_some_and(|block| block.is_contained()),
            priority: terms.priority,
            tier: terms.tier,
            own_turn: terms.own_turn,
            reply_to: terms.reply_to,
            depth_elsewhere: terms.depth_elsewhere,
            expires_elsewhere: terms.expires_elsewhere,
            id_elsewhere: is_id_in_use.then(|| id.clone()),
            ..Terms::default()
        };
        let from = Sender::Remote { node: node.clone(), blockid, name, is_proved, in_container };
        let is_late = terms.expires_elsewhere.is_some_and(|at_ms| at_ms <= now_ms());
        let refusal = match block {
            None => Some(Error::not_found("its target was closed")),
            Some(_) if is_late => Some(Error::not_found("it was held for too long on its way")),
            Some(_) => crate::commands::check_text(&body).err(),
        };
        let submit = Submit { id: id_here.clone(), from, target: Some(target), body, terms };
        let filed: Storing = match refusal {
            Some(error) => Box::pin(messaging.ask(Refused(submit, error)).map(|filed| filed?.map(drop))),
            None => Box::pin(messaging.ask(submit).map(|filed| filed?.map(drop))),
        };
        Ok(Box::pin(async move {
            match filed.await {
                // The packet comes again.
                Err(error) if matches!(error.code, ErrorCode::Unavailable | ErrorCode::Internal) => {
                    return Err(error);
                }
                Err(error) => self.owe(node, id, Progress::Undeliverable(error.message)),
                // A repeat is told how far the first has come.
                Ok(()) => {
                    if let Some(progress) = messaging.insist(Look(id_here)).await??.progress() {
                        self.owe(node, id, progress);
                    }
                }
            }
            Ok(())
        }))
    }
}
