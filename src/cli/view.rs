use troupe_protocol::command::OpenBlock;
use troupe_protocol::{Meta, Name, meta};

use super::support::{Client, output};
use crate::failure::Failure;

/// Open a block that shows a web page, and print its id
#[derive(clap::Args)]
pub struct Args {
    url: String,
    /// What to call it
    #[arg(long)]
    name: Option<Name>,
    /// The tab to put it in, which is made if need be
    #[arg(long)]
    tab: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let meta = Meta::from_iter([(meta::URL.to_owned(), self.url.into())]);
        let open =
            OpenBlock { name: self.name, meta, tab: self.tab, env: Some(Default::default()), termsize: None };
        output::line(Client::connect()?.run(&open)?.blockid)
    }
}
