use std::path::{Path, PathBuf};

use serde_json::Value;
use troupe_protocol::command::{OpenBlock, SendMessage};
use troupe_protocol::{Address, Controller, Error, Name, RequestId, meta};

use super::support::{Client, Opening, open_block, output, terminal_size};
use crate::config::Config;
use crate::failure::{Doing, Failure};
use crate::home::Home;

/// Open a coding agent, and print its id
#[derive(clap::Args)]
pub struct Args {
    /// claude, codex, gemini, opencode, qwen, mcode, claude-agent-acp, or a provider from your config
    provider: String,
    #[command(flatten)]
    opening: Opening,
    /// Its first message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    prompt: Option<String>,
    /// Run it in its own terminal interface, which `troupe attach` shows
    #[arg(long, conflicts_with = "controller")]
    tui: bool,
    /// A lasting identity. A block that had it before loses it, and its held messages come here
    #[arg(long)]
    uid: Option<Name>,
    /// Let supervisors nudge it to carry on
    #[arg(long)]
    auto_continue: bool,
    /// How to drive it [default: the provider's]
    #[arg(long, value_parser = ["persistent", "subprocess", "app-server", "acp"])]
    controller: Option<String>,
    /// The model, as the agent's own CLI names it
    #[arg(long)]
    model: Option<String>,
    /// How hard the model thinks, as the agent's own CLI names it
    #[arg(long)]
    effort: Option<String>,
    /// What happens to its requests for permission [default: ask]
    #[arg(long, value_parser = ["ask", "deny", "allow"])]
    permissions: Option<String>,
    /// The agent's own permission mode, such as `plan`
    #[arg(long, value_name = "MODE")]
    permission_mode: Option<String>,
    /// Go on with a conversation that began elsewhere
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// End a turn that takes longer
    #[arg(long, value_name = "SECONDS", value_parser = amount)]
    turn_timeout: Option<f64>,
    /// Stop and ask you once it has spent this many dollars
    #[arg(long, value_name = "USD", value_parser = amount)]
    budget: Option<f64>,
    /// The same, in tokens
    #[arg(long, value_name = "TOKENS")]
    token_budget: Option<u64>,
    /// Go on by itself when a usage limit resets
    #[arg(long)]
    continue_on_limit: bool,
    /// Give it a git worktree and a branch of its own
    #[arg(long)]
    worktree: bool,
    /// A shell command that prepares the worktree
    #[arg(long, value_name = "COMMAND", requires = "worktree")]
    setup: Option<String>,
    /// A JSON file of MCP servers, as in Claude Code's .mcp.json
    #[arg(long, value_name = "FILE")]
    mcp_config: Option<PathBuf>,
    /// More arguments for the agent's CLI
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let caution = Config::load(&Home::find()?.config)
            .ok()
            .and_then(|mut config| config.settings.providers.remove(&self.provider)?.caution);
        let keys = [
            (meta::AGENT_PROVIDER, self.provider.into()),
            (
                meta::CONTROLLER,
                self.controller.as_deref().or(self.tui.then_some(Controller::Cmd.as_str())).into(),
            ),
            (meta::AGENT_UID, self.uid.map(|uid| uid.to_string()).into()),
            (meta::AGENT_AUTO_CONTINUE, self.auto_continue.then_some(true).into()),
            (meta::AGENT_MODEL, self.model.into()),
            (meta::AGENT_EFFORT, self.effort.into()),
            (meta::AGENT_PERMISSIONS, self.permissions.into()),
            (meta::AGENT_MODE, self.permission_mode.into()),
            (meta::AGENT_SESSION, self.resume.into()),
            (meta::AGENT_TURN_TIMEOUT, self.turn_timeout.into()),
            (meta::AGENT_BUDGET, self.budget.into()),
            (meta::AGENT_TOKEN_BUDGET, self.token_budget.into()),
            (meta::AGENT_CONTINUE_ON_LIMIT, self.continue_on_limit.then_some(true).into()),
            (meta::AGENT_WORKTREE, self.worktree.then_some(true).into()),
            (meta::AGENT_WORKTREE_SETUP, self.setup.into()),
            (meta::AGENT_MCP, self.mcp_config.as_deref().map(mcp_servers).transpose()?.into()),
            (meta::CMD_ARGS, self.args.into()),
        ];
        let request = OpenBlock { termsize: terminal_size(), ..self.opening.request(keys)? };
        let client = Client::connect()?;
        let block = open_block(&client, &request)?;
        caution.iter().for_each(|caution| output::remark(format_args!("troupe: {caution}")));
        output::line(block)?;
        let Some(message) = self.prompt else { return Ok(()) };
        let (address, request_id) = (Address::of_block(block).to_string(), Some(RequestId::random()));
        client.insist(&SendMessage { address, message, request_id, ..SendMessage::default() }).map(drop)
    }
}

/// JSON has no infinity, so that would become no limit at all.
fn amount(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|amount: &f64| amount.is_finite()).ok_or("expected a plain number, such as 2.5")
}

fn mcp_servers(path: &Path) -> Result<Value, Failure> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| Error::invalid(format!("cannot read {}: {error}", path.display())))?;
    let file: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).doing("read the MCP config")?;
    Ok(file.get("mcpServers").unwrap_or(&file).clone())
}
