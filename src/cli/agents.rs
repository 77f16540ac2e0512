use troupe_protocol::command::ListAgents;
use troupe_protocol::{Addressee, Name};

use super::support::{Client, output};
use crate::failure::Failure;

/// List what agents can send messages to, and by which names
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let agents = Client::connect()?.insist(&ListAgents {})?;
        if self.json {
            return output::json(&agents);
        }
        let row = |agent: Addressee| {
            let stable = agent.stable_name.clone().filter(|stable| Some(stable) != agent.name.as_ref());
            let [name, stable, uid] =
                [&agent.name, &stable, &agent.uid].map(|name: &Option<Name>| output::or_dash(name.as_ref()));
            let seen = output::or_dash(agent.node.is_none().then(|| output::age(agent.last_seen)));
            [
                agent.block_id.short(),
                agent.at_node(name),
                stable,
                uid,
                agent.kind,
                agent.state.to_string(),
                seen,
            ]
        };
        output::table(["ID", "NAME", "ALSO", "UID", "KIND", "STATE", "SEEN"], agents.into_iter().map(row))
    }
}
