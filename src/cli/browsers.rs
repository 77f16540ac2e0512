use troupe_protocol::Browser;
use troupe_protocol::command::{ListBrowsers, RevokeBrowser};

use super::support::{Client, output};
use crate::failure::Failure;

/// List the browsers that are signed in, or sign one out
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "ID", conflicts_with = "json")]
    revoke: Option<String>,
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        if let Some(id) = self.revoke {
            return client.run(&RevokeBrowser { id }).map(drop);
        }
        let browsers = client.insist(&ListBrowsers {})?;
        if self.json {
            return output::json(&browsers);
        }
        let row = |Browser { id, label, read_only, signed_in_ms }| {
            [
                id.chars().take(8).collect(),
                output::age(signed_in_ms),
                if read_only { "read" } else { "everything" }.to_owned(),
                label,
            ]
        };
        output::table(["ID", "AGE", "MAY", "BROWSER"], browsers.into_iter().map(row))
    }
}
