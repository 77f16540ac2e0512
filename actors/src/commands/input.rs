//! Typing into blocks, and interrupting them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use troupe_protocol::Error;
use troupe_protocol::command::{Done, InterruptBlock, ReleaseLease, ReportHook, SendInput};

use super::Run;
use crate::block::terminal::{Hooked, Input, Release, parse_signal};
use crate::block::{BlockHandle, Interrupt};
use crate::{Caller, Runtime};

impl Run for SendInput {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        let decoded = BASE64_STANDARD.decode(self.inputdata64.unwrap_or_default());
        let mut bytes =
            decoded.map_err(|error| Error::invalid(format!("inputdata64 is not base64: {error}")))?;
        bytes.extend(self.text.unwrap_or_default().bytes());
        let (keys, signal) =
            (self.keys.unwrap_or_default(), self.signame.as_deref().map(parse_signal).transpose()?);
        let block = runtime.controlled(caller, self.blockid).await?;
        let terminal = block.terminal()?;
        if let Some(agent) = caller.agent_in_drawer(&block) {
            let typed: Vec<u8> =
                bytes.iter().copied().chain(keys.iter().flat_map(|key| key.bytes(false))).collect();
            if !typed.is_empty() {
                let typed = String::from_utf8_lossy(&typed).replace('\r', "\n");
                runtime.ask_permission(agent, &format!("Type into its shell drawer: {typed}")).await?;
            }
        }
        if let Some(name) = self.signame {
            runtime.intervene(caller, &block, &format!("Send {name} to the program in")).await?;
        }
        let input = Input {
            by: caller.typist(),
            number: self.seq,
            size: self.termsize,
            bytes: bytes.into(),
            keys,
            signal,
        };
        terminal.ask(input).await?.map(|()| Done {})
    }
}

impl Run for InterruptBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        let block = runtime.controlled(caller, self.blockid).await?;
        runtime.intervene(caller, &block, "Interrupt the program in").await?;
        block.insist(Interrupt(caller.typist())).await?.map(|()| Done {})
    }
}

impl Runtime {
    /// A drawer may hold the person's work, so its agent ends that only by its policy, and with the lease.
    pub(super) async fn intervene(
        &self,
        caller: &Caller,
        block: &BlockHandle,
        what: &str,
    ) -> Result<(), Error> {
        let Some(agent) = caller.agent_in_drawer(block) else { return Ok(()) };
        self.ask_permission(agent, &format!("{what} its shell drawer")).await?;
        block.terminal()?.ask(Input { by: caller.typist(), ..Input::default() }).await?
    }
}

impl Run for ReportHook {
    async fn run(self, _: &Runtime, caller: &Caller) -> Result<Done, Error> {
        let block =
            caller.block().ok_or_else(|| Error::invalid("a hook reports with its own terminal's token"))?;
        block.terminal()?.insist(Hooked(self)).await?;
        Ok(Done {})
    }
}

impl Run for ReleaseLease {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        runtime.controlled(caller, self.blockid).await?.terminal()?.insist(Release(caller.typist())).await?;
        Ok(Done {})
    }
}
