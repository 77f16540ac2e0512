//! On the far side of a durable terminal: finds or opens its block, and then joins the link to the server's socket.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use troupe_protocol::command::{GetBlock, OpenBlock};
use troupe_protocol::{BlockId, ErrorCode};

use crate::cli::Client;
use crate::failure::{Doing, Failure};

pub const VERB: &str = "internal-far";

/// Begins the line that answers a [`Wish`]. A login script may have printed others first.
pub const MARK: &str = "troupe-far-1 ";

/// The first line on the link.
#[derive(Serialize, Deserialize)]
pub struct Wish {
    pub block: OpenBlock,
    /// It was opened before, and must not be run again.
    pub resumes: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Greeting {
    Ready {
        block: BlockId,
        token: String,
    },
    Refused(String),
    /// With what `uname -sm` says.
    Missing(String),
}

pub fn run() -> Result<(), Failure> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).doing("read the link")?;
    let wish = serde_json::from_str(&line).doing("read the link (is troupe another version there?)");
    let ready = wish.and_then(|wish| {
        let client = Client::connect()?;
        Ok((find_or_open(&client, wish)?, client.stream()?, client))
    });
    let greeting = match &ready {
        Ok((block, _, client)) => Greeting::Ready { block: *block, token: client.token().to_owned() },
        Err(Failure::Disconnected) => return Err(Failure::Disconnected),
        Err(failure) => Greeting::Refused(failure.to_string()),
    };
    println!("\n{MARK}{}", serde_json::json!(greeting));
    let Ok((_, socket, _)) = ready else { return Ok(()) };
    let inward = socket.try_clone().doing("use the server's socket")?;
    std::thread::spawn(move || std::process::exit(carry(io::stdin(), inward).is_err().into()));
    carry(socket, io::stdout()).doing("use the link")
}

fn find_or_open(client: &Client, Wish { block, resumes }: Wish) -> Result<BlockId, Failure> {
    match client.insist(&GetBlock { blockid: block.name.iter().map(ToString::to_string).collect() }) {
        Err(Failure::Refused(error)) if error.code == ErrorCode::NotFound && resumes => {
            Err(Failure::Said("it has been closed there".to_owned()))
        }
        Err(Failure::Refused(error)) if error.code == ErrorCode::NotFound => client.run(&block),
        found => found,
    }
    .map(|block| block.blockid)
}

/// Unlike `io::copy`, it holds nothing back.
pub(super) fn carry(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let count @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..count]).and_then(|()| to.flush())?;
    }
    Ok(())
}
