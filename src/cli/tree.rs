use std::collections::HashMap;
use std::time::Duration;

use troupe_protocol::ActorInfo;
use troupe_protocol::command::{ListActors, ListBlocks};

use super::support::{Client, output};
use crate::failure::Failure;

/// How long the registry gets to supply names. The tree itself needs no actor's help.
const NAMES_PATIENCE: Duration = Duration::from_millis(500);

const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

/// Show the actor tree
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    json: bool,
    /// Draw it again every second
    #[arg(long, conflicts_with = "json")]
    watch: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        if self.json {
            return output::json(&client.insist(&ListActors {})?);
        }
        loop {
            self.draw(&client)?;
            if !self.watch {
                return Ok(());
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    }

    fn draw(&self, client: &Client) -> Result<(), Failure> {
        let root = client.insist(&ListActors {})?;
        let blocks =
            client.clone().within(Some(NAMES_PATIENCE)).run(&ListBlocks::default()).unwrap_or_default();
        let names = blocks
            .into_iter()
            .filter_map(|block| Some((block.address, format!(" ({})", block.name?))))
            .collect();
        let mut rows = Vec::new();
        add_rows(&root, "", "", &names, &mut rows);
        if self.watch {
            output::raw(CLEAR_SCREEN)?;
        }
        output::table(["ADDRESS", "KIND", "STATE", "RESTARTS", "MAILBOX", "HANDLED", "LAST PANIC"], rows)
    }
}

fn add_rows(
    actor: &ActorInfo,
    branch: &str,
    trunk: &str,
    names: &HashMap<String, String>,
    rows: &mut Vec<[String; 7]>,
) {
    rows.push([
        format!("{branch}{}{}", actor.address, names.get(&actor.address).map_or("", String::as_str)),
        actor.kind.clone(),
        actor.state.to_string(),
        actor.restarts.to_string(),
        actor.mailbox.to_string(),
        actor.handled.to_string(),
        actor.last_panic.clone().unwrap_or_default(),
    ]);
    for (at, child) in actor.children.iter().enumerate() {
        let (fork, below) =
            if at + 1 == actor.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        add_rows(child, &format!("{trunk}{fork}"), &format!("{trunk}{below}"), names, rows);
    }
}
