//! Tabs: named groups of blocks, each with the layout in which its blocks are shown.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{BlockId, Name, TabId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Tab {
    pub tabid: TabId,
    pub name: Name,
    /// Holds each of the tab's blocks once. Null while it has none.
    pub layout: Option<Layout>,
    pub created_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Block(BlockId),
    /// Side by side.
    Row(Vec<Share>),
    /// One above the other.
    Column(Vec<Share>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
pub struct Share {
    /// Its size, relative to its siblings'.
    pub weight: u16,
    pub layout: Layout,
}

impl Layout {
    pub fn shares(&self) -> &[Share] {
        match self {
            Self::Block(_) => &[],
            Self::Row(shares) | Self::Column(shares) => shares,
        }
    }

    /// In reading order.
    pub fn blocks(&self) -> Vec<BlockId> {
        match self {
            Self::Block(id) => vec![*id],
            _ => self.shares().iter().flat_map(|share| share.layout.blocks()).collect(),
        }
    }
}
