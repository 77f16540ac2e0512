//! The tools that look at, open and steer blocks.

use std::path::Path;
use std::time::Duration;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};
use troupe_protocol::command::*;
use troupe_protocol::text::quoted;
use troupe_protocol::{Addressee, Controller, Error, Meta, RequestId, Until, Widget, meta};

use super::Context;
use super::messages::{describe, message_to};
use crate::cli::{Client, label, word};
use crate::failure::{Doing, Failure};

const DEFAULT_LINES: usize = 100;

/// How long a new drawer's shell may take to show its prompt, and a command to end unless the agent says.
const PROMPT_PATIENCE: Duration = Duration::from_secs(3);
const DEFAULT_COMMAND_SECONDS: u32 = 30;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// Its name or id.
    agent: String,
    /// How many of the last lines; 100 unless given.
    lines: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Open {
    /// claude, codex, gemini, opencode, qwen, mcode, or one from the person's config.
    provider: String,
    name: Option<String>,
    /// Its directory; yours unless given.
    cwd: Option<String>,
    model: Option<String>,
    /// Gives it a git worktree and a branch of its own.
    worktree: Option<bool>,
    /// Runs it in its own terminal interface.
    tui: Option<bool>,
    /// A first message, which you do not wait for.
    prompt: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Close {
    /// Its name or id.
    agent: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    /// Left out, the terminal is only read.
    command: Option<String>,
    /// How long to wait for the prompt to return; 30 unless given. The command runs on after that.
    wait_seconds: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// Its name or id.
    agent: String,
    /// nudge or decline.
    action: String,
    /// For the audit log. The agent does not see it.
    reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    name: String,
    /// A shell command, which is run in your directory.
    command: String,
    /// Why the person would want it.
    reason: String,
}

pub fn list((): (), context: &Context) -> Result<String, Failure> {
    let describe = |agent: &Addressee| {
        let name =
            agent.name.as_ref().or(agent.stable_name.as_ref()).map(|name| agent.at_node(name.to_string()));
        let is_you = Some(agent.block_id) == Client::own_block();
        json!({"name": name, "id": agent.block_id.short(), "kind": agent.kind, "state": agent.state, "cwd": agent.cwd, "is_you": is_you})
    };
    Ok(context.client.insist(&ListAgents {})?.iter().map(describe).collect::<Value>().to_string())
}

fn tail(client: &Client, blockid: String, lines: Option<usize>) -> Result<String, Failure> {
    Ok(quoted(
        &client.insist(&ReadScreen { blockid, lines: lines.or(Some(DEFAULT_LINES)), ansi: None })?.text,
    ))
}

pub fn read(Read { agent, lines }: Read, context: &Context) -> Result<String, Failure> {
    let block = context.client.insist(&GetBlock { blockid: agent })?;
    Ok(format!(
        "[troupe] {} is {}.\n{}",
        label(&block),
        block.state,
        tail(&context.client, block.blockid.to_string(), lines)?
    ))
}

/// Relative to ours, which is the agent's: it starts its MCP servers there.
fn directory(given: Option<String>) -> Result<Value, Failure> {
    let path =
        std::path::absolute(Path::new(given.as_deref().unwrap_or("."))).doing("find this directory")?;
    Ok(path.to_string_lossy().into())
}

fn meta_of<const N: usize>(keys: [(&str, Value); N]) -> Meta {
    keys.into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// Runs a command that may wait for the person to allow it.
fn once_allowed<C: Command>(command: &C, context: &Context) -> Result<C::Output, Failure> {
    context.client.clone().within(Some(context.patience)).run(command).map_err(|failure| match failure {
        Failure::TimedOut(_) => Failure::Said(
            "the person has not allowed it in time, so it was not done; try again later".to_owned(),
        ),
        other => other,
    })
}

pub fn open(open: Open, context: &Context) -> Result<String, Failure> {
    let meta = meta_of([
        (meta::AGENT_PROVIDER, open.provider.into()),
        (meta::CONTROLLER, (open.tui == Some(true)).then(|| Controller::Cmd.as_str()).into()),
        (meta::CMD_CWD, directory(open.cwd)?),
        (meta::AGENT_MODEL, open.model.into()),
        (meta::AGENT_WORKTREE, open.worktree.into()),
    ]);
    let request =
        OpenBlock { name: open.name.map(TryInto::try_into).transpose()?, meta, ..OpenBlock::default() };
    let block = once_allowed(&request, context)?;
    let sent = open.prompt.map(|prompt| {
        describe(context.uncancellable.insist(&message_to(&block.blockid.to_string(), prompt, false))?)
    });
    Ok(format!("Opened {}. {}", label(&block), sent.transpose()?.unwrap_or_default()))
}

pub fn close(Close { agent }: Close, context: &Context) -> Result<String, Failure> {
    Ok(format!(
        "Closed. {}",
        context.client.run(&CloseBlock { blockid: agent, forget: None })?.kept.unwrap_or_default()
    ))
}

pub fn shell(Shell { command, wait_seconds }: Shell, context: &Context) -> Result<String, Failure> {
    let own =
        Client::own_block().ok_or_else(|| Error::invalid("only an agent that troupe runs has a drawer"))?;
    let client = &context.client;
    let blockid = client.insist(&OpenDrawer { blockid: own.to_string() })?.blockid.to_string();
    let comes_to_rest = |limit| {
        let wait = WaitBlock { blockid: blockid.clone(), until: Some(Until::Idle), pattern: None };
        match client.clone().within(Some(limit)).insist(&wait) {
            Err(Failure::TimedOut(_)) => Ok(false),
            waited => waited.map(|_| true),
        }
    };
    let mut is_at_rest = comes_to_rest(PROMPT_PATIENCE)?;
    if let Some(command) = command {
        let typed = SendInput {
            blockid: blockid.clone(),
            text: Some(format!("{command}\r")),
            ..SendInput::default()
        };
        once_allowed(&typed, context)?;
        client.insist(&ReleaseLease { blockid: blockid.clone() })?;
        is_at_rest = comes_to_rest(context.wait_of(wait_seconds.or(Some(DEFAULT_COMMAND_SECONDS))))?;
    }
    let more = if is_at_rest { "" } else { "\n[troupe] It is still running." };
    Ok(tail(client, blockid, None)? + more)
}

pub fn decide(Decision { agent, action, reason }: Decision, context: &Context) -> Result<String, Failure> {
    let action = word(&action).doing("read the action")?;
    let decision = Supervise { target_agent: agent, action, reason, request_id: Some(RequestId::random()) };
    context.client.insist(&decision)?.map_or_else(|| Ok("Recorded.".to_owned()), describe)
}

pub fn propose(Proposal { name, command, reason }: Proposal, context: &Context) -> Result<String, Failure> {
    let meta = meta_of([
        (meta::CONTROLLER, Controller::Cmd.as_str().into()),
        (meta::CMD, command.into()),
        (meta::CMD_CWD, directory(None)?),
    ]);
    let call =
        OpenCall { text: reason, widget: Some(Widget { name: name.parse()?, meta }), ..OpenCall::default() };
    let key = context.client.run(&call)?.key;
    Ok(format!("The person is asked ({}). It is saved if they allow it; you need not wait.", key.short()))
}
