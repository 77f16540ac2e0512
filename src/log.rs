//! The log. It goes to stderr, which for a server that the CLI started is `server.log`.

use std::io::{self, Stderr};
use std::path::Path;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::home::Home;

/// Past this, the file is copied to `server.log.1` and emptied. The keeper and the server both append to it.
const MOST_BYTES: i64 = 8 << 20;

pub fn start(home: &Home) {
    let file = home.log();
    // stderr may be a terminal that has since been closed.
    let log = tracing_subscriber::fmt().with_writer(move || rotated(&file)).log_internal_errors(false);
    // What libraries say below a warning is of no use to an operator.
    let levels = Targets::new().with_default(Level::WARN).with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    log.with_target(false).finish().with(levels).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{}", panic.to_string().replace('\n', " "))));
}

fn rotated(file: &Path) -> Stderr {
    if let (Ok(ours), Ok(named)) = (rustix::fs::fstat(io::stderr()), rustix::fs::stat(file))
        && (ours.st_dev, ours.st_ino) == (named.st_dev, named.st_ino)
        && ours.st_size > MOST_BYTES
    {
        drop(std::fs::copy(file, file.with_extension("log.1")));
        _ = rustix::fs::ftruncate(io::stderr(), 0);
    }
    io::stderr()
}
