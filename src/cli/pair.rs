use std::io::IsTerminal;

use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use troupe_protocol::command::CreateSignInLink;

use super::support::{Client, output};
use crate::failure::Failure;

/// Print a link and a QR code that sign in one more browser, such as a phone's
#[derive(clap::Args)]
pub struct Args {
    /// It may look at everything, and change nothing
    #[arg(long)]
    read_only: bool,
    /// The address by which that browser reaches troupe, such as https://box.example
    #[arg(long)]
    url: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let link = Client::connect()?
            .insist(&CreateSignInLink { read_only: Some(self.read_only), url: self.url })?;
        if std::io::stdout().is_terminal() {
            let code = QrCode::new(&link.url)
                .map_err(|_| Failure::Said("the address is too long for a QR code".to_owned()))?
                .render::<Dense1x2>()
                .build();
            // Black on white, whatever the terminal's colours.
            code.lines()
                .try_for_each(|row| output::line(format_args!("\x1b[38;5;16;48;5;231m{row}\x1b[0m")))?;
        }
        output::line(link.url)
    }
}
