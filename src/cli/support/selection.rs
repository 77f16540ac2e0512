//! Choosing blocks: by name, or all of a tab or a state.

use std::collections::BTreeMap;

use troupe_actors::process::raise_descriptor_limit;
use troupe_protocol::command::{GetBlock, ListBlocks};
use troupe_protocol::{Block, BlockState, Name};

use super::{Client, word};
use crate::failure::Failure;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Selection {
    /// Names or ids
    #[arg(value_name = "TARGET", conflicts_with_all = ["all", "tab", "state"])]
    targets: Vec<String>,
    /// Every block
    #[arg(long)]
    all: bool,
    /// Those of a tab
    #[arg(long)]
    tab: Option<String>,
    /// Those in a state, such as idle or exited
    #[arg(long, value_parser = word::<BlockState>)]
    state: Option<BlockState>,
}

impl Selection {
    /// Does something to each block, all at once. If any target is unknown, nothing is done.
    ///
    /// A block that was not named is passed over unless `applies`, and so is the one that we run in.
    pub fn each(
        self,
        client: &Client,
        applies: impl Fn(&Block) -> bool,
        action: impl Fn(&Block) -> Result<(), Failure> + Sync,
    ) -> Result<(), Failure> {
        let mut blocks = BTreeMap::new();
        for blockid in self.targets.iter().cloned() {
            let block = client.insist(&GetBlock { blockid })?;
            blocks.insert(block.blockid, block);
        }
        if self.targets.is_empty() {
            for block in client.insist(&ListBlocks { tab: self.tab, stats: None, fleet: None })? {
                if self.state.is_none_or(|state| block.state == state)
                    && applies(&block)
                    && Some(block.blockid) != Client::own_block()
                {
                    blocks.insert(block.blockid, block);
                }
            }
        }
        // Each takes a socket, and there may be more blocks than the usual 1,024 descriptors.
        drop(raise_descriptor_limit());
        let action = &action;
        let mut failures: Vec<Failure> = std::thread::scope(|scope| {
            let calls: Vec<_> = blocks.values().map(|block| scope.spawn(move || action(block))).collect();
            calls
                .into_iter()
                .filter_map(|call| call.join().unwrap_or(Err(Failure::Disconnected)).err())
                .collect()
        });
        let last = failures.pop();
        failures.iter().for_each(|failure| super::output::remark(format_args!("troupe: {failure}")));
        last.map_or(Ok(()), Err)
    }
}

/// Its name, or the start of its id.
pub fn label(block: &Block) -> String {
    block.name.as_ref().map_or_else(|| block.blockid.short(), Name::to_string)
}

pub fn has_controller(block: &Block) -> bool {
    block.status.is_agent_pane || block.status.termsize.is_some()
}
