//! Why a run of `troupe` failed. It is printed once, by `main`.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;

use troupe_actors::process::KeeperError;

use crate::config::ConfigError;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Refused(#[from] troupe_protocol::Error),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Keeper(#[from] KeeperError),
    #[error("cannot {doing}: {source}")]
    Io { doing: String, source: io::Error },
    #[error("a server already runs in {}; use it, or set TROUPE_HOME to another folder", .0.display())]
    AlreadyRunning(PathBuf),
    #[error("no server is running; `troupe` starts one")]
    NotRunning,
    /// The connection broke after the request was sent.
    #[error("the server restarted before it replied; check whether the request took effect")]
    Disconnected,
    /// With any words to follow, which begin with their own punctuation.
    #[error("timed out{0}")]
    TimedOut(String),
    #[error("it was cancelled")]
    Cancelled,
    /// Whoever reads our output has had enough.
    #[error("the output was closed")]
    OutputClosed,
    /// A command that we waited for exited with this, and has spoken for itself.
    #[error("the command exited with status {0}")]
    Status(u8),
    /// Any other failure, in the words that are printed.
    #[error("{0}")]
    Said(String),
}

pub trait Doing<T> {
    /// Says what was being done, as it reads after "cannot".
    fn doing(self, doing: impl Display) -> Result<T, Failure>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, doing: impl Display) -> Result<T, Failure> {
        self.map_err(|source| Failure::Io { doing: doing.to_string(), source: source.into() })
    }
}
