use troupe_protocol::command::{CloseTab, ListBlocks, ListTabs, OpenTab, UpdateBlock, UpdateTab};
use troupe_protocol::{Block, Layout, Name};

use super::support::{Client, label, output};
use crate::failure::Failure;

/// Group blocks in tabs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the tabs and their layouts
    Ls {
        #[arg(long)]
        json: bool,
    },
    /// Make an empty tab, and print its id
    New {
        name: Option<Name>,
    },
    Rename {
        tab: String,
        name: Name,
    },
    /// Move a block to a tab, which is made if need be
    Move {
        target: String,
        /// [default: out of its tab]
        tab: Option<String>,
    },
    /// Close a tab and all of its blocks
    Close {
        tab: String,
    },
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        match self.action {
            Action::Ls { json: true } => output::json(&client.insist(&ListTabs {})?),
            Action::Ls { json: false } => {
                let (tabs, blocks) = (client.insist(&ListTabs {})?, client.insist(&ListBlocks::default())?);
                let layout = |layout: Option<Layout>| {
                    layout.map_or(String::new(), |layout| draw(&layout, &blocks, false))
                };
                let rows =
                    tabs.into_iter().map(|tab| [tab.tabid.short(), tab.name.to_string(), layout(tab.layout)]);
                output::table(["ID", "NAME", "LAYOUT"], rows)
            }
            Action::New { name } => output::line(client.run(&OpenTab { name })?.tabid),
            Action::Rename { tab, name } => {
                client.run(&UpdateTab { tab, name: Some(name), layout: None }).map(drop)
            }
            Action::Move { target, tab } => client
                .run(&UpdateBlock {
                    blockid: target,
                    tab: Some(tab.unwrap_or_default()),
                    ..Default::default()
                })
                .map(drop),
            Action::Close { tab } => client
                .run(&CloseTab { tab })
                .map(|closed| closed.iter().flat_map(|closed| &closed.kept).for_each(output::remark)),
        }
    }
}

/// `a | b` is side by side, and `a / b` one above the other.
fn draw(layout: &Layout, blocks: &[Block], is_nested: bool) -> String {
    let between = match layout {
        Layout::Block(id) => {
            return blocks.iter().find(|block| block.blockid == *id).map_or_else(|| id.short(), label);
        }
        Layout::Row(_) => " | ",
        Layout::Column(_) => " / ",
    };
    let parts = layout
        .shares()
        .iter()
        .map(|share| draw(&share.layout, blocks, true))
        .collect::<Vec<_>>()
        .join(between);
    if is_nested { format!("({parts})") } else { parts }
}
