//! Sending other nodes the letters for their agents, and the receipts for the letters that they sent.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::{join_all, try_join_all};
use troupe_protocol::{BlockId, Name, RequestId};

use super::OwnNode;
use super::link::{Fault, Link, subject};
use super::wire::Item;
use crate::messaging::{Fetch, Holding, Letter, List, Progress, Report, Terms};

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
    /// The latest progress of that node's letters, by their ids there.
    receipts: BTreeMap<String, (RequestId, Progress)>,
}

impl Outbox {
    fn is_empty(&self) -> bool {
        self.stirred.is_empty() && self.sent.is_empty() && self.receipts.is_empty()
    }

    /// Keeps the furthest progress: what was looked up for a repeated letter may be older than what is owed.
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

impl OwnNode {
    pub(super) fn stir(&self, node: &Name, target: BlockId) {
        self.outbox(node, |outbox| {
            if !outbox.stirred.contains(&target) {
                outbox.stirred.push(target);
            }
        });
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
                    if let Some((node, target)) =
                        pending.node.filter(is_repeated).zip(pending.receipt.block_id)
                    {
                        self.stir(&node, target);
                    }
                }
            }
            let nodes: Vec<_> = self.outboxes.borrow().keys().cloned().collect();
            try_join_all(nodes.iter().map(|node| self.send_packet(link, node))).await?;
            self.outboxes.borrow_mut().retain(|_, outbox| !outbox.is_empty());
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
            if !outbox.receipts.is_empty() {
                self.has_post.notify_one();
            }
        });
        Ok(())
    }
}

/// A packet that is being put together.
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
