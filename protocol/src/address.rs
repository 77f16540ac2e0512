//! Where a message or an operator's request goes.

use std::fmt;

use crate::{BlockId, CallKey};

/// An actor's address, as it is written in a URL and in `troupe tree`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// `block:T` or `agent:T`, where `T` is an id, a unique prefix of one, or a name.
    Block(String),
    /// `attention`: the person.
    Attention,
    /// Anything else, such as `registry` or `client:3`.
    Other(String),
}

impl Address {
    pub fn parse(text: &str) -> Self {
        match text.split_once(':') {
            Some(("block" | "agent", target)) => Self::Block(target.to_owned()),
            None if text == "attention" => Self::Attention,
            _ => Self::Other(text.to_owned()),
        }
    }

    /// As people type it: an address, or a block's name or id alone.
    pub fn of_target(text: &str) -> Self {
        match Self::parse(text) {
            Self::Other(name) if !name.contains(':') => Self::Block(name),
            address => address,
        }
    }

    pub fn of_block(id: BlockId) -> Self {
        Self::Block(id.to_string())
    }

    pub fn of_call(key: CallKey) -> Self {
        Self::Other(format!("attention:{key}"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block(target) => write!(f, "block:{target}"),
            Self::Attention => f.write_str("attention"),
            Self::Other(text) => f.write_str(text),
        }
    }
}
