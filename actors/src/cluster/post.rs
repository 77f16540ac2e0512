//! Letters and receipts between nodes.
//!
//! The sender's node keeps a letter until a receipt ends it, and sends it again whenever either side may have
//! forgotten something. The target's node knows a repeat by its id. So NATS is only trusted to keep order.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::{join_all, try_join_all};
use futures_util::{FutureExt, StreamExt};
use troupe_protocol::{BlockId, Error, ErrorCode, Name, RequestId, Sender};

use super::Node;
use super::link::{Fault, Link, PATIENCE, subject};
use super::wire::Item;
use crate::access::digest;
use crate::messaging::{Fetch, Holding, Letter, List, Look, Progress, Refused, Report, Submit, Terms};
use crate::{now_ms, registry};

/// A packet stops growing at this many letters or receipts, or bytes.
const PACKET_ITEMS: usize = 256;
const PACKET_BYTES: usize = 256 << 10;

/// Room for the signature, the names and NATS's own headers.
const ENVELOPE_BYTES: usize = 1 << 10;

/// What is owed to one node.
#[derive(Default)]
pub(super) struct Outbox {
    /// The targets that may have new letters.
    stirred: Vec<BlockId>,
    /// The last letter that NATS has taken for each target.
    sent: HashMap<BlockId, u64>,
    receipts: BTreeMap<String, (RequestId, Progress)>,
}

impl Outbox {
    /// What was looked up for a letter can come here after later news of it.
    fn owe(&mut self, id: RequestId, progress: Progress) {
        let stage = |progress: &Progress| match progress {
            Progress::Typing | Progress::Untyped => 0,
            Progress::Delivered => 1,
            Progress::Accepted => 2,
            _ => 3,
        };
        if self.receipts.get(id.as_str()).is_none_or(|(_, owed)| stage(owed) <= stage(&progress)) {
            self.receipts.insert(id.to_string(), (id, progress));
        }
    }
}

impl Node {
    pub(super) fn stir(&self, node: &Name, target: BlockId) {
        let mut outboxes = self.outboxes.borrow_mut();
        let stirred = &mut outboxes.entry(node.clone()).or_default().stirred;
        stirred.extend((!stirred.contains(&target)).then_some(target));
        self.has_post.notify_one();
    }

    pub(super) fn owe(&self, node: &Name, id: RequestId, progress: Progress) {
        self.outbox(node, |outbox| outbox.owe(id, progress));
        self.has_post.notify_one();
    }

    /// To one node, or to all.
    pub(super) fn send_again(&self, node: Option<&Name>) {
        self.repeats.borrow_mut().push(node.cloned());
        self.has_post.notify_one();
    }

    pub(super) async fn send(&self, link: &Link) -> Result<(), Fault> {
        self.send_again(None);
        loop {
            self.has_post.notified().await;
            let repeats = self.repeats.take();
            let is_repeated = |node: &Name| {
                repeats.iter().any(|wanted| wanted.as_ref().is_none_or(|wanted| wanted == node))
            };
            if !repeats.is_empty() {
                self.outboxes
                    .borrow_mut()
                    .iter_mut()
                    .filter(|(node, _)| is_repeated(node))
                    .for_each(|(_, outbox)| outbox.sent.clear());
                for pending in self.services.messaging.insist(List::default()).await? {
                    let node = pending.node.filter(is_repeated);
                    node.zip(pending.receipt.block_id)
                        .into_iter()
                        .for_each(|(node, target)| self.stir(&node, target));
                }
            }
            let nodes: Vec<_> = self.outboxes.borrow().keys().cloned().collect();
            try_join_all(nodes.iter().map(|node| self.send_packet(link, node))).await?;
        }
    }

    fn outbox<T>(&self, node: &Name, work: impl FnOnce(&mut Outbox) -> T) -> T {
        work(self.outboxes.borrow_mut().entry(node.clone()).or_default())
    }

    async fn send_packet(&self, link: &Link, node: &Name) -> Result<(), Fault> {
        let (messaging, most) =
            (&self.services.messaging, link.client.max_payload().saturating_sub(ENVELOPE_BYTES));
        let too_large = |what| {
            format!("the {what} is larger than the {most} bytes that NATS carries; raise its max_payload")
        };
        let mut packet = Filling::new(most);
        let mut receipts: Vec<_> =
            self.outbox(node, |outbox| outbox.receipts.values().take(PACKET_ITEMS / 2).cloned().collect());
        receipts.retain(|(id, progress)| {
            let receipt = Item::Receipt(id.clone(), progress.clone());
            packet.add(if size_of_item(&receipt) > most {
                Item::Receipt(id.clone(), Progress::Failed(too_large("answer")))
            } else {
                receipt
            })
        });
        let (mut reached, mut reports) = (Vec::new(), Vec::new());
        for target in self.outbox(node, |outbox| std::mem::take(&mut outbox.stirred)) {
            let after = self.outbox(node, |outbox| outbox.sent.get(&target).copied().unwrap_or(0));
            let letters =
                messaging.insist(Fetch { block: target, taken: 0, after, most: PACKET_ITEMS + 1 }).await?;
            // More may follow, even if some of these are left out and the packet does not fill.
            if letters.len() > PACKET_ITEMS {
                self.stir(node, target);
            }
            for letter in letters.into_iter().filter(|letter| letter.ticket.take()) {
                let item = item_of(&letter, target, self.services.settings.messages.hold);
                if size_of_item(&item) > most {
                    reports.push(Report(letter.id().clone(), Progress::Undeliverable(too_large("message"))));
                } else if packet.add(item) {
                    reached.push((target, letter.header.seq));
                    // From here on it cannot be cancelled, even by a later run of this server.
                    reports.extend(
                        (!letter.header.attempted).then(|| Report(letter.id().clone(), Progress::Typing)),
                    );
                } else {
                    self.stir(node, target);
                    break;
                }
            }
        }
        join_all(reports.into_iter().map(|report| messaging.insist(report)))
            .await
            .into_iter()
            .try_for_each(|stored| stored?)?;
        if !packet.items.is_empty() {
            link.mail.publish(subject("mail", node), self.seal(Some(node), &packet.items)).await?.await?;
        }
        let is_down = self.peers.borrow().get(&node.lowercase()).is_none_or(|peer| !peer.is_up());
        for (target, _) in reached.iter().filter(|_| is_down) {
            drop(messaging.tell(Holding(*target, Some(format!("its node {node} is down")))));
        }
        self.outbox(node, |outbox| {
            outbox.sent.extend(reached);
            for (id, progress) in receipts {
                if outbox.receipts.get(id.as_str()).is_some_and(|(_, latest)| *latest == progress) {
                    outbox.receipts.remove(id.as_str());
                }
            }
            (!outbox.receipts.is_empty()).then(|| self.has_post.notify_one());
        });
        Ok(())
    }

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
            if let Some((node, items, is_proved)) = self.open::<Vec<Item>>(&packet.payload) {
                // Each is queued in turn, and they share a commit.
                let mut stored = Vec::new();
                for item in items {
                    stored.push(self.take(&node, item, is_proved).await?);
                }
                try_join_all(stored).await?;
            }
            packet.ack().await?;
        }
        Err("the connection has closed".into())
    }

    async fn take<'a>(&'a self, node: &'a Name, item: Item, is_proved: bool) -> Result<Taken<'a>, Error> {
        let messaging = &self.services.messaging;
        let (id, from, target, body, terms) = match item {
            Item::Letter { id, from, target, body, terms } => (id, from, target, body, terms),
            Item::Receipt(id, progress) => {
                let is_its_own = messaging
                    .insist(Look(id.clone()))
                    .await?
                    .is_ok_and(|header| header.terms.node.as_ref() == Some(node));
                let stored = (is_proved && is_its_own).then(|| messaging.insist(Report(id, progress)));
                return Ok(Box::pin(async move {
                    futures_util::future::OptionFuture::from(stored).await.unwrap_or(Ok(Ok(())))?
                }));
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
        let is_taken = messaging
            .insist(Look(id.clone()))
            .await?
            .is_ok_and(|other| other.receipt.from.node() != Some(node));
        let id_here: RequestId =
            if is_taken { format!("{node}:{:.16}", digest(id.as_str())).parse()? } else { id.clone() };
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
            id_elsewhere: is_taken.then(|| id.clone()),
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
        let filed: Taken = match refusal {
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
                Ok(()) => messaging
                    .insist(Look(id_here))
                    .await??
                    .progress()
                    .into_iter()
                    .for_each(|progress| self.owe(node, id.clone(), progress)),
            }
            Ok(())
        }))
    }
}

type Taken<'a> = futures_util::future::LocalBoxFuture<'a, Result<(), Error>>;

struct Filling {
    items: Vec<Item>,
    bytes: usize,
    most_bytes: usize,
}

impl Filling {
    /// `carried` is the most that NATS takes, which may be less than a usual packet.
    fn new(carried: usize) -> Self {
        Self { items: Vec::new(), bytes: 0, most_bytes: carried.min(PACKET_BYTES) }
    }

    /// False if it is full. It then takes no more, so that nothing overtakes what it refused.
    fn add(&mut self, item: Item) -> bool {
        self.bytes += size_of_item(&item) + 1;
        let fits =
            self.items.is_empty() || (self.bytes <= self.most_bytes && self.items.len() < PACKET_ITEMS);
        self.items.extend(fits.then_some(item));
        fits
    }
}

fn size_of_item(item: &Item) -> usize {
    serde_json::to_vec(item).map_or(0, |json| json.len())
}

fn item_of(Letter { header, body, .. }: &Letter, target: BlockId, hold: std::time::Duration) -> Item {
    let (receipt, terms) = (
        &header.receipt,
        Box::new(Terms {
            depth_elsewhere: header.depth,
            expires_elsewhere: Some(header.expires_ms(hold)),
            ..header.terms.clone()
        }),
    );
    Item::Letter {
        id: receipt.request_id.clone(),
        from: receipt.from.clone(),
        target,
        body: body.clone(),
        terms,
    }
}

#[test]
fn old_news_does_not_replace_an_answer_that_is_still_owed() {
    let (mut outbox, id, answer) =
        (Outbox::default(), RequestId::random(), Progress::Answered("yes".to_owned()));
    for progress in [Progress::Accepted, answer.clone(), Progress::Delivered] {
        outbox.owe(id.clone(), progress);
    }
    assert_eq!(Vec::from_iter(outbox.receipts.into_values()), [(id, answer)]);
}

#[test]
fn a_packet_is_no_larger_than_nats_carries() {
    let receipt = || Item::Receipt(RequestId::random(), Progress::Answered("x".repeat(400)));
    let mut packet = Filling::new(1_000);
    assert_eq!([(); 3].map(|()| packet.add(receipt())), [true, true, false]);
}
