//! Reading blocks, and waiting for them.

use std::time::Duration;

use regex::{Regex, RegexBuilder};
use troupe_protocol::command::{ExplainBlock, ReadDiff, ReadScreen, ReadTranscript, WaitBlock};
use troupe_protocol::{
    Address, Block, BlockState, ControllerStatus, Diff, Error, ErrorCode, Evidence, Explanation, Screen,
    TranscriptPage, Until, Waited, limits,
};

use super::Run;
use crate::block::agent::ReadPage;
use crate::block::terminal::{AwaitChange, RESTARTED, ReadSince, ReadText, Since};
use crate::block::{BlockHandle, Controller, Explain};
use crate::checkout::CHECKOUTS;
use crate::{Caller, Runtime, attention, messaging};

/// Entries in a page of a transcript, unless the caller says.
const DEFAULT_PAGE: usize = 200;

/// Lets a burst of output gather before it is searched.
const BETWEEN_LOOKS: Duration = Duration::from_millis(2);

impl Run for ReadScreen {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Screen, Error> {
        let lines = self.lines.map(|lines| within("lines", lines, limits::SCREEN_LINES)).transpose()?;
        let block = runtime.resolve(self.blockid).await?;
        match &block.controller {
            Controller::Terminal(terminal) => {
                terminal.insist(ReadText { lines, ansi: self.ansi == Some(true) }).await?
            }
            _ => Ok(Screen { text: transcript_text(&block, lines).await?, termsize: None }),
        }
    }
}

/// The last `lines` lines; without a number, the last page.
async fn transcript_text(block: &BlockHandle, lines: Option<usize>) -> Result<String, Error> {
    let (mut parts, mut found, mut before) = (Vec::new(), 0, None);
    loop {
        let count = lines.map_or(limits::TRANSCRIPT_PAGE, |lines| lines.clamp(16, limits::TRANSCRIPT_PAGE));
        let page = block.agent()?.insist(ReadPage { before, count }).await??;
        let text = troupe_protocol::transcript_text::render(&page.entries);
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

impl Run for ExplainBlock {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Explanation, Error> {
        let (block, services) = (runtime.resolve(self.blockid).await?, &runtime.services);
        let mut evidence = if block.node().is_ok() { block.insist(Explain).await? } else { Vec::new() };
        let mut calls = services.attention.insist(attention::List).await?;
        calls.retain(|call| call.block_id == Some(block.id) && !call.in_terminal);
        evidence.iter_mut().for_each(|one| one.decides &= calls.is_empty());
        let asks = calls.iter().map(|call| {
            Evidence::new("call to action", format!("{}: {}", call.key.short(), call.text), true)
        });
        evidence.splice(..0, asks);
        let mail = services
            .messaging
            .insist(messaging::List { to: Some(Some(block.id)), ..Default::default() })
            .await?;
        let held: Vec<_> = mail.iter().filter_map(|message| message.receipt.reason.as_ref()).collect();
        evidence.extend(held.first().map(|why| {
            Evidence::new("messages", format!("{} held, the first because {why}", held.len()), false)
        }));
        Ok(Explanation { state: block.presence(), reason: block.status().reason, evidence })
    }
}

impl Run for ReadDiff {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Diff, Error> {
        let block = runtime.resolve(self.blockid).await?;
        block.must_be_agent()?;
        let checkout = runtime.services.store.get(CHECKOUTS, block.id)?.ok_or_else(|| {
            Error::new(
                ErrorCode::Unsupported,
                format!("{} was not opened in a git repository", block.label()),
            )
        })?;
        Ok(Diff { text: checkout.diff(&block.git_environment()?, &block.dir()).await? })
    }
}

pub(super) fn within(name: &str, count: usize, most: usize) -> Result<usize, Error> {
    (1..=most)
        .contains(&count)
        .then_some(count)
        .ok_or_else(|| Error::invalid(format!("{name} must be from 1 to {most}")))
}

impl Run for WaitBlock {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Waited, Error> {
        let pattern = self.pattern.as_deref().map(compile).transpose()?;
        let block = runtime.resolve(self.blockid).await?;
        block.node()?;
        match (self.until, pattern) {
            (Some(until), None) => Ok(Waited { block: until_state(&block, until).await?, matched: None }),
            (None, Some(pattern)) => tokio::select! {
                biased;
                line = until_match(&block, &pattern) => Ok(Waited { matched: Some(line?), block: block.describe() }),
                () = block.closed() => Err(too_late(&block, "anything matched")),
            },
            _ => Err(Error::invalid("give either `until` or `match`")),
        }
    }
}

fn compile(pattern: &str) -> Result<Regex, Error> {
    if pattern.len() > limits::PATTERN_BYTES {
        return Err(Error::new(
            ErrorCode::TooLarge,
            format!("the pattern is over {} bytes", limits::PATTERN_BYTES),
        ));
    }
    RegexBuilder::new(pattern).multi_line(true).build().map_err(|error| Error::invalid(error.to_string()))
}

fn too_late(block: &BlockHandle, before: &str) -> Error {
    let why = block.status().reason.map_or(String::new(), |reason| format!(": {reason}"));
    Error::new(ErrorCode::AlreadyExited, format!("{} exited before {before}{why}", block.label()))
}

async fn until_state(block: &BlockHandle, until: Until) -> Result<Block, Error> {
    let mut status = block.watch_status();
    let is_over =
        |status: &ControllerStatus| until.holds_in(status.state) || status.state == BlockState::Exited;
    let reached = tokio::select! {
        biased;
        status = status.wait_for(is_over) => status.ok().map(|status| status.clone()),
        () = block.closed() => None,
    };
    match reached {
        Some(status) if until.holds_in(status.state) => {
            Ok(Block { state: status.state, status, ..block.describe() })
        }
        None if until == Until::Exit => Ok(block.describe()),
        _ => Err(too_late(block, &format!("it was {until}"))),
    }
}

/// The whole lines in which the last match lies.
fn matching_lines(pattern: &Regex, text: &str) -> Option<String> {
    let found = pattern.find_iter(text).last()?;
    let start = text[..found.start()].rfind('\n').map_or(0, |at| at + 1);
    let end = text[found.end()..].find('\n').map_or(text.len(), |at| found.end() + at);
    Some(text[start..end].to_owned())
}

async fn until_match(block: &BlockHandle, pattern: &Regex) -> Result<String, Error> {
    let Controller::Terminal(terminal) = &block.controller else {
        return until_transcript_match(block, pattern).await;
    };
    let mut since = Since::Lately;
    loop {
        let (text, now) = terminal.insist(ReadSince(since)).await??;
        let this_run = text.rsplit(&format!("\n[{RESTARTED}]")).next().unwrap_or_default();
        match matching_lines(pattern, this_run) {
            Some(line) => return Ok(line),
            None if matches!(since, Since::Lately) => since = Since::LongAgo,
            None if now.has_exited => return Err(too_late(block, "anything matched")),
            None => {
                since = Since::Mark(now);
                terminal.insist(AwaitChange(now)).await?;
                tokio::time::sleep(BETWEEN_LOOKS).await;
            }
        }
    }
}

async fn until_transcript_match(block: &BlockHandle, pattern: &Regex) -> Result<String, Error> {
    let (bus, scope) = (&block.services.bus, Address::of_block(block.id).to_string());
    let mut seq = bus.newest().await?;
    loop {
        let has_exited = block.status().state == BlockState::Exited;
        match matching_lines(pattern, &transcript_text(block, None).await?) {
            Some(line) => return Ok(line),
            None if has_exited => return Err(too_late(block, "anything matched")),
            None => {}
        }
        loop {
            let events = bus.read(seq).await?;
            seq = events.last().map_or(seq, |last| last.seq);
            if events.iter().any(|event| {
                event.name == "gap" || (event.name != "transcript.delta" && event.scopes.contains(&scope))
            }) {
                break;
            }
        }
    }
}
