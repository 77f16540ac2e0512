//! Servers that share a NATS cluster.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Addressee, Block, Call, ControllerStatus, Meta, Name, meta};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct Fleet {
    /// This server's name, and the public key that it signs with.
    pub node: Name,
    pub key: String,
    pub is_connected: bool,
    /// The last thing that went wrong, since it last connected.
    pub trouble: Option<String>,
    pub others: Vec<FleetNode>,
    /// Those of the other nodes that are up.
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct FleetNode {
    pub name: Name,
    pub key: String,
    pub is_up: bool,
    /// As they were when it was last heard of.
    pub agents: Vec<Addressee>,
}

impl Addressee {
    /// What to call it in a message.
    pub fn label(&self) -> String {
        self.at_node(self.name.as_ref().map_or(self.block_id.short(), Name::to_string))
    }

    pub fn at_node(&self, target: String) -> String {
        self.node.iter().fold(target, |target, node| format!("{target}@{node}"))
    }

    /// As much of a block as another node is told.
    pub fn as_block(&self) -> Block {
        let meta = [(meta::AGENT_PROVIDER, Some(self.kind.clone())), (meta::CMD_CWD, self.cwd.clone())];
        Block {
            blockid: self.block_id,
            address: self.at_node(format!("agent:{}", self.block_id)),
            name: self.name.clone(),
            meta: Meta::from_iter(
                meta.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into()))),
            ),
            state: self.state,
            status: ControllerStatus {
                state: self.state,
                ..ControllerStatus::starting(self.block_id, true, 0)
            },
            tabid: None,
            drawer_of: None,
            created_ms: self.registered_at,
            stats: None,
            node: self.node.clone(),
        }
    }
}
