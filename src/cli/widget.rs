use serde_json::Value;
use troupe_protocol::command::{ListWidgets, OpenCall, OpenWidget, RemoveWidget, SaveWidget};
use troupe_protocol::{Controller, Error, Name, Widget, meta};

use super::support::{Client, Opening, output, put_to_person};
use crate::failure::Failure;

/// List, save, open and remove launchers
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List them
    Ls {
        #[arg(long)]
        json: bool,
    },
    /// Save one under --name: a command, or with --meta any other block
    Add {
        #[command(flatten)]
        opening: Box<Opening>,
        /// Ask the person first, for this reason. An agent must
        #[arg(long, value_name = "REASON")]
        propose: Option<String>,
        #[arg(last = true, value_name = "CMD")]
        command: Vec<String>,
    },
    /// Open a block from one, and print its id
    Open {
        name: Name,
        #[arg(long)]
        tab: Option<String>,
    },
    /// Remove one
    Rm { name: Name },
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        match self.action {
            Action::Ls { json: true } => output::json(&client.insist(&ListWidgets {})?),
            Action::Ls { .. } => {
                let row = |widget: Widget| [widget.name.to_string(), Value::from(widget.meta).to_string()];
                output::table(["NAME", "META"], client.insist(&ListWidgets {})?.into_iter().map(row))
            }
            Action::Add { opening, propose, command } => {
                let (program, args) = command.split_first().unzip();
                let controller = program.map(|_| Controller::Cmd.as_str());
                let keys = [
                    (meta::CONTROLLER, controller.into()),
                    (meta::CMD, program.cloned().into()),
                    (meta::CMD_ARGS, args.into()),
                ];
                let request = opening.request(keys)?;
                let widget = Widget {
                    name: request.name.ok_or_else(|| Error::invalid("a widget needs a --name"))?,
                    meta: request.meta,
                };
                match propose {
                    Some(text) => {
                        put_to_person(&client, OpenCall { text, widget: Some(widget), ..OpenCall::default() })
                            .map(drop)
                    }
                    None => client.insist(&SaveWidget { widget }).map(drop),
                }
            }
            Action::Open { name, tab } => output::line(client.run(&OpenWidget { name, tab })?.blockid),
            Action::Rm { name } => client.run(&RemoveWidget { name }).map(drop),
        }
    }
}
