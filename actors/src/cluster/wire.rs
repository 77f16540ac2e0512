//! What nodes say to each other. Each packet is a signature, a newline, and the JSON that it signs.

use std::sync::Arc;

use bytes::Bytes;
use nkeys::KeyPair;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use troupe_protocol::{Addressee, BlockId, Call, CallKey, Name, RequestId, Sender};

use crate::messaging::{Progress, Terms};

const SIGNATURE_BYTES: usize = 64;

#[derive(Serialize, Deserialize)]
pub(super) struct Packet<T> {
    pub from: Name,
    /// None for presence, which is for all. It keeps a packet from being replayed to another node.
    pub to: Option<Name>,
    pub body: T,
}

/// A node's entry in the bucket.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Presence {
    pub key: String,
    /// Changes whenever it may have forgotten receipts that it owes.
    pub run: String,
    pub agents: Vec<Addressee>,
    pub calls: Vec<Call>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Item {
    Letter { id: RequestId, from: Sender, target: BlockId, body: Arc<str>, terms: Box<Terms> },
    Receipt(RequestId, Progress),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    pub key: CallKey,
    pub answer: String,
}

pub(super) fn seal<T: Serialize>(key: &KeyPair, packet: &Packet<T>) -> Bytes {
    let json = serde_json::to_vec(packet).expect("packets have only string keys");
    [key.sign(&json).unwrap_or_else(|_| vec![0; SIGNATURE_BYTES]), vec![b'\n'], json].concat().into()
}

/// The packet, and a test of whether a given public key signed it.
pub(super) fn open<T: DeserializeOwned>(bytes: &[u8]) -> Option<(Packet<T>, impl Fn(&str) -> bool)> {
    let (signature, rest) = bytes.split_at_checked(SIGNATURE_BYTES)?;
    let json = rest.strip_prefix(b"\n")?;
    let is_by =
        move |key: &str| KeyPair::from_public_key(key).is_ok_and(|key| key.verify(json, signature).is_ok());
    Some((serde_json::from_slice(json).ok()?, is_by))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_signer_and_the_very_bytes_pass() {
        let (key, other) = (KeyPair::new_server(), KeyPair::new_server());
        let mut sealed = seal(&key, &Packet { from: "a".parse().unwrap(), to: None, body: 1 }).to_vec();
        let proves = |bytes: &[u8], key: &KeyPair| open::<u8>(bytes).unwrap().1(&key.public_key());
        assert!(proves(&sealed, &key) && !proves(&sealed, &other));
        sealed.splice(sealed.len() - 2.., *b"2}");
        assert!(!proves(&sealed, &key));
        assert!(open::<u8>(b"short").is_none());
    }
}
