use std::io::IsTerminal;
use std::time::Duration;

use troupe_protocol::command::{GetMessage, ListCalls, WaitBlock};
use troupe_protocol::{BlockId, MessageState, Until};

use super::support::{Client, Message, Timeout, output};
use crate::failure::Failure;

/// How often a call that is still open is looked at again.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// Send a message, wait for the turn that it begins, and print the answer
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    limit: Timeout,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let message = self.message.read(true)?;
        let client = Client::connect()?.within(self.limit.timeout);
        let sent = client.insist(&message)?;
        if let Some(agent) = sent.block_id.filter(|_| std::io::stderr().is_terminal()) {
            std::thread::spawn(move || point_out_calls(agent));
        }
        let wait = GetMessage { request_id: sent.request_id, wait: Some(MessageState::Answered) };
        let receipt = client.insist(&wait).map_err(|failure| match failure {
            Failure::TimedOut(_) => Failure::TimedOut(format!(
                "; the message stands, and `--request-id {}` waits for it again",
                wait.request_id
            )),
            other => other,
        })?;
        match receipt.answer {
            Some(answer) => output::words(&answer),
            None => Err(Failure::Said(receipt.reason.unwrap_or_else(|| "there is no answer".to_owned()))),
        }
    }
}

/// Someone who waits at a silent prompt may be the very person whom the agent waits for.
fn point_out_calls(agent: BlockId) -> Result<(), Failure> {
    let (client, mut told) = (Client::connect_if_running()?, Vec::new());
    loop {
        client.insist(&WaitBlock {
            blockid: agent.to_string(),
            until: Some(Until::Blocked),
            pattern: None,
        })?;
        for call in client.insist(&ListCalls {})?.attention {
            if call.block_id == Some(agent) && !told.contains(&call.key) {
                told.push(call.key);
                output::remark(format_args!(
                    "waiting for you: {}\n  {}",
                    call.text,
                    super::attention::how_to_answer(&call)
                ));
            }
        }
        std::thread::sleep(LOOK_AGAIN);
    }
}
