use troupe_protocol::Name;
use troupe_protocol::command::{ForgetNode, GetFleet};

use super::support::{Client, output};
use crate::failure::Failure;

/// List the nodes of the fleet, with the keys that they sign with
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    json: bool,
    /// Drop a node that is down, with its agents and its key
    #[arg(long, value_name = "NODE")]
    forget: Option<Name>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        if let Some(node) = self.forget {
            return Client::connect()?.run(&ForgetNode { node }).map(drop);
        }
        let fleet = Client::connect()?.insist(&GetFleet {})?;
        let fleet = fleet.ok_or_else(|| {
            Failure::Said("this server is in no fleet; see [cluster] in the config".to_owned())
        })?;
        if self.json {
            return output::json(&fleet);
        }
        fleet.trouble.iter().for_each(|trouble| output::remark(format_args!("troupe: {trouble}")));
        let state = if fleet.is_connected { "this one" } else { "this one, not connected" };
        let others = fleet.others.into_iter().map(|node| {
            [
                node.name.to_string(),
                if node.is_up { "up" } else { "down" }.to_owned(),
                node.agents.len().to_string(),
                node.key,
            ]
        });
        let own = [fleet.node.to_string(), state.to_owned(), "-".to_owned(), fleet.key];
        output::table(["NODE", "STATE", "AGENTS", "KEY"], [own].into_iter().chain(others))
    }
}
