//! The fleet's part of [`crate::properties`].
#![allow(clippy::unwrap_used)]

use nkeys::{KeyPair, KeyPairType};
use serde_json::{Value, json};
use troupe_protocol::{BlockId, Sender};

use super::wire::{Item, Packet, open, seal};
use crate::messaging::Progress;
use crate::properties::Choices;

/// A packet with any part replaced is read or refused, and one with any byte changed proves nothing.
pub fn fleet_packets(data: &[u8]) {
    let (mut choices, key) = (Choices(data), KeyPair::new_from_raw(KeyPairType::Server, [7; 32]).unwrap());
    let (id, target, terms) = ("id".parse().unwrap(), BlockId(uuid::Uuid::nil()), Box::default());
    let letter = Item::Letter { id, from: Sender::Operator, target, body: "hi".into(), terms };
    let mut body =
        json!([letter, Item::Receipt("id".parse().unwrap(), Progress::Answered("yes".to_owned()))]);
    let mistakes = choices.below(3);
    (0..mistakes).for_each(|_| choices.spoil(&mut body));
    let mut sealed = seal(&key, &Packet { from: "a".parse().unwrap(), to: None, body }).to_vec();
    match open::<Vec<Item>>(&sealed) {
        Some((_, is_by)) => {
            assert!(is_by(&key.public_key()) && !is_by(&String::from_utf8_lossy(choices.bytes())))
        }
        None => assert!(mistakes > 0),
    }
    let at = (choices.below(256) * 256 + choices.below(256)) % sealed.len();
    sealed[at] ^= 1 + choices.below(255) as u8;
    assert!(open::<Value>(&sealed).is_none_or(|(_, is_by)| !is_by(&key.public_key())));
    assert!(open::<Value>(choices.0).is_none_or(|(_, is_by)| !is_by(&key.public_key())));
}
