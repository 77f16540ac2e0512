//! Opening, reading, driving and closing blocks.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use troupe_protocol::command::*;
use troupe_protocol::{
    ActorState, Block, BlockId, BlockState, Error, ErrorCode, Screen, TranscriptPage, Until, limits,
};

use super::Run;
use crate::block::agent::{self, ReadPage};
use crate::block::terminal::{Input, ReadText, parse_signal};
use crate::block::{BlockHandle, Controller, Interrupt, Resync, Spec};
use crate::process::environment;
use crate::{Caller, Runtime, registry};

/// Entries in a page of a transcript, unless the caller says.
const DEFAULT_PAGE: usize = 200;

impl Run for OpenBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Block, Error> {
        let Self { name, meta, termsize, env } = self;
        let spec = Spec::parse(&meta, &runtime.services.settings.providers)?;
        let opened_by_agent: Option<BlockId> = caller.block_id().filter(|_| !caller.has_operator_rights());
        if let Some(agent) = opened_by_agent {
            runtime.ask_permission(agent, &format!("Open a block, and control it: {spec}")).await?;
        }
        let env = environment::without_parent(match env {
            Some(env) => env,
            None => runtime.login_environment().await,
        });
        let open =
            registry::Open { name, meta, size: termsize.unwrap_or_default().clamped(), env, opened_by_agent };
        Ok(runtime.services.registry.ask(open).await??.describe())
    }
}

impl Run for ListBlocks {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Vec<Block>, Error> {
        Ok(runtime
            .services
            .registry
            .insist(registry::List)
            .await?
            .iter()
            .map(|block| block.describe())
            .collect())
    }
}

impl Run for GetBlock {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Block, Error> {
        Ok(runtime.resolve(self.blockid).await?.describe())
    }
}

impl Run for UpdateBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Block, Error> {
        // An agent could otherwise change a command that the person approved, or take another's name.
        caller.must_be_operator("change a block")?;
        let block = runtime.resolve(self.blockid).await?;
        let update = registry::Update { id: block.id, name: self.name, meta: self.meta.unwrap_or_default() };
        runtime.services.registry.insist(update).await??;
        Ok(block.describe())
    }
}

impl Run for CloseBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        let block = runtime.controlled(caller, self.blockid).await?;
        runtime.services.registry.insist(registry::Close(block.id)).await?.map(|()| Done {})
    }
}

impl Run for WaitBlock {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Block, Error> {
        let (block, until) = (runtime.resolve(self.blockid).await?, self.until);
        let mut status = block.watch_status();
        let reached = tokio::select! {
            biased;
            status = status.wait_for(|status| until.holds_in(status.state) || status.state == BlockState::Exited) => {
                status.ok().map(|status| status.clone())
            }
            () = block.closed() => None,
        };
        match reached {
            Some(status) if until.holds_in(status.state) => {
                Ok(Block { state: status.state, status, ..block.describe() })
            }
            None if until == Until::Exit => Ok(block.describe()),
            _ => {
                let why = block.status().reason.map_or(String::new(), |reason| format!(": {reason}"));
                let message = format!("{} exited before it was {until}{why}", block.label());
                Err(Error::new(ErrorCode::AlreadyExited, message))
            }
        }
    }
}

impl Run for ReadScreen {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Screen, Error> {
        let lines = self.lines.map(|lines| within("lines", lines, limits::SCREEN_LINES)).transpose()?;
        let block = runtime.resolve(self.blockid).await?;
        match &block.controller {
            Controller::Terminal(terminal) => terminal.insist(ReadText(lines)).await?,
            Controller::Agent(_) => {
                Ok(Screen { text: transcript_text(&block, lines).await?, termsize: None })
            }
        }
    }
}

/// The last `lines` lines; without a number, the last page.
async fn transcript_text(block: &BlockHandle, lines: Option<usize>) -> Result<String, Error> {
    let (mut parts, mut found, mut before) = (Vec::new(), 0, None);
    loop {
        let count = lines.map_or(limits::TRANSCRIPT_PAGE, |lines| lines.clamp(16, limits::TRANSCRIPT_PAGE));
        let page = block.agent()?.insist(ReadPage { before, count }).await??;
        let text = agent::text::render(&page.entries);
        found += text.lines().count();
        parts.push(text);
        before = page.before;
        if before.is_none() || lines.is_none_or(|lines| found >= lines) {
            let all = parts.iter().rev().flat_map(|part| part.split_inclusive('\n'));
            return Ok(all.skip(lines.map_or(0, |lines| found.saturating_sub(lines))).collect());
        }
    }
}

impl Run for ReadTranscript {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<TranscriptPage, Error> {
        let count = within("limit", self.limit.unwrap_or(DEFAULT_PAGE), limits::TRANSCRIPT_PAGE)?;
        runtime.resolve(self.blockid).await?.agent()?.insist(ReadPage { before: self.before, count }).await?
    }
}

impl Run for InterruptBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        runtime.controlled(caller, self.blockid).await?.insist(Interrupt).await?.map(|()| Done {})
    }
}

impl Run for SendInput {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        let decoded = BASE64_STANDARD.decode(self.inputdata64.unwrap_or_default());
        let mut bytes =
            decoded.map_err(|error| Error::invalid(format!("inputdata64 is not base64: {error}")))?;
        bytes.extend(self.text.unwrap_or_default().bytes());
        let signal = self.signame.as_deref().map(parse_signal).transpose()?;
        let block = runtime.controlled(caller, self.blockid).await?;
        block
            .terminal()?
            .ask(Input { size: self.termsize, bytes: bytes.into(), signal })
            .await?
            .map(|()| Done {})
    }
}

impl Run for ResyncBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Block, Error> {
        let block = runtime.controlled(caller, self.blockid).await?;
        if block.node().describe().state == ActorState::Failed {
            block.node().restart().await;
        }
        let (force, respawn_if_done) =
            (self.forcerestart.unwrap_or(false), self.respawn_if_done.unwrap_or(true));
        block.insist(Resync { force, respawn_if_done }).await??;
        Ok(block.describe())
    }
}

fn within(name: &str, count: usize, most: usize) -> Result<usize, Error> {
    (1..=most)
        .contains(&count)
        .then_some(count)
        .ok_or_else(|| Error::invalid(format!("{name} must be from 1 to {most}")))
}
