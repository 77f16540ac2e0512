use serde_json::Value;
use troupe_protocol::command::{ListBlocks, ListTabs};
use troupe_protocol::text::shortened;
use troupe_protocol::{Block, BlockState, Meta, Name, Tab, meta};

use super::support::output::or_dash;
use super::support::{Client, output, word};
use crate::failure::Failure;

/// A longer command is cut, so that a row stays a line.
const COMMAND_CHARS: usize = 40;

/// List the blocks, with what their processes use
#[derive(clap::Args)]
pub struct Args {
    /// Only those of a tab
    #[arg(long)]
    tab: Option<String>,
    /// Only those in a state
    #[arg(long, value_parser = word::<BlockState>)]
    state: Option<BlockState>,
    /// Leave out CPU and memory, which take a tenth of a second to measure
    #[arg(long)]
    no_stats: bool,
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        let mut blocks =
            client.insist(&ListBlocks { stats: Some(!self.no_stats), tab: self.tab, fleet: Some(true) })?;
        blocks.retain(|block| self.state.is_none_or(|state| block.state == state));
        if self.json {
            return output::json(&blocks);
        }
        let tabs = client.insist(&ListTabs {})?;
        let titles = ["ID", "NAME", "TAB", "STATE", "CPU", "MEMORY", "SPENT", "AGE", "RUNS", "DIRECTORY"];
        output::table(titles, blocks.iter().map(|block| row(block, &tabs)))
    }
}

pub(super) fn command_line(program: Option<&str>, meta: &Meta) -> String {
    let args =
        meta.get(meta::CMD_ARGS).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    shortened(&program.into_iter().chain(args).collect::<Vec<_>>().join(" "), COMMAND_CHARS)
}

fn row(block: &Block, tabs: &[Tab]) -> [String; 10] {
    let text = |key: &str| block.meta.get(key).and_then(Value::as_str);
    let shell = block.status.shellprocname.as_deref().or(text(meta::CONTROLLER));
    let inbox = block.meta.contains_key(meta::AGENT_INBOX).then_some("an inbox");
    let program = text(meta::AGENT_PROVIDER)
        .or(block.status.tui.as_deref())
        .or(inbox)
        .or(text(meta::CMD))
        .or(shell)
        .or(text(meta::URL));
    let state = match (block.status.shellprocexitcode, block.status.agent_lock_until_ms) {
        (Some(code), _) if block.state == BlockState::Exited => format!("exited ({code})"),
        (_, Some(_)) => format!("{} (agent typing)", block.state),
        _ => block.state.to_string(),
    };
    [
        block.blockid.short(),
        or_dash(block.name.as_ref().map(Name::to_string))
            + &block.node.iter().map(|node| format!("@{node}")).collect::<String>(),
        or_dash(tabs.iter().find(|tab| Some(tab.tabid) == block.tabid).map(|tab| tab.name.to_string())),
        state,
        or_dash(block.stats.map(|stats| format!("{:.0}%", stats.cpu_percent))),
        or_dash(block.stats.map(|stats| format!("{} MiB", stats.memory_bytes.div_ceil(1 << 20)))),
        or_dash(block.status.usage.filter(|usage| usage.tokens() > 0).map(|usage| match usage.cost_usd {
            Some(cost) => format!("${cost:.2}"),
            None => format!("{} tokens", usage.tokens()),
        })),
        output::age(block.created_ms),
        command_line(program, &block.meta),
        text(meta::CONNECTION).map_or(String::new(), |host| format!("{host}:"))
            + &or_dash(text(meta::CMD_CWD).or(shell.and(Some("~")))),
    ]
}
