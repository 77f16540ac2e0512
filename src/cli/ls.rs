use serde_json::Value;
use troupe_protocol::command::ListBlocks;
use troupe_protocol::{Block, Name, meta};

use super::support::{Client, output};
use crate::failure::Failure;

/// A longer command is cut, so that a row stays a line.
const COMMAND_CHARS: usize = 40;

/// List the terminals and agents
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let blocks = Client::connect()?.insist(&ListBlocks {})?;
        match self.json {
            true => output::json(&blocks),
            false => {
                output::table(["ID", "NAME", "STATE", "AGE", "RUNS", "DIRECTORY"], blocks.iter().map(row))
            }
        }
    }
}

fn row(block: &Block) -> [String; 6] {
    let text = |key: &str| block.meta.get(key).and_then(Value::as_str);
    let program = text(meta::AGENT_PROVIDER).or(text(meta::CMD)).or(text(meta::CONTROLLER));
    let args = block
        .meta
        .get(meta::CMD_ARGS)
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let mut runs = program.into_iter().chain(args).collect::<Vec<_>>().join(" ");
    if runs.chars().count() > COMMAND_CHARS {
        runs = runs.chars().take(COMMAND_CHARS - 1).chain(['…']).collect();
    }
    let state = match block.status.shellprocexitcode {
        Some(code) if block.state == troupe_protocol::BlockState::Exited => format!("exited ({code})"),
        _ => block.state.to_string(),
    };
    let name = block.name.as_ref().map_or("-", Name::as_str).to_owned();
    [
        block.blockid.short(),
        name,
        state,
        output::age(block.created_ms),
        runs,
        text(meta::CMD_CWD).unwrap_or("~").to_owned(),
    ]
}
