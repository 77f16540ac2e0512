//! The keeper, as its clients see it. A request has a connection to itself, so there is no link
//! to lose when an actor crashes.

use std::io;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use troupe_protocol::keeper::{Answer, Child, Envelope, Exit, Launch, Reach, Reply, Request, VERSION};
use troupe_protocol::{BlockId, Error, ErrorCode, StopOutcome};

use super::{link, with_short_path};

#[derive(Debug, thiserror::Error)]
pub enum KeeperError {
    #[error("cannot reach the keeper: {0}")]
    Link(#[from] io::Error),
    #[error("the keeper's reply makes no sense to this version; run `troupe server stop`, and start again")]
    Garbled,
    #[error(transparent)]
    Refused(Error),
}

impl From<KeeperError> for Error {
    fn from(error: KeeperError) -> Self {
        match error {
            KeeperError::Refused(error) => error,
            other => Self::new(ErrorCode::Unavailable, other.to_string()),
        }
    }
}

/// A child, with a PTY's master or with stdout and stderr.
pub struct Adopted<const FDS: usize> {
    pub child: Child,
    pub fds: [OwnedFd; FDS],
}

pub struct Hello {
    pub keeper_pid: u32,
    pub url: String,
    pub tcp: TcpListener,
    pub unix: UnixListener,
}

#[derive(Clone)]
pub struct Keeper {
    socket: Arc<Path>,
}

impl Keeper {
    pub fn at(socket: PathBuf) -> Self {
        Self { socket: socket.into() }
    }

    pub async fn hello(&self) -> Result<Hello, KeeperError> {
        let (answer, fds) = self.call(Request::Hello).await?;
        match (answer, <[OwnedFd; 2]>::try_from(fds)) {
            (Answer::Hello { keeper_pid, url }, Ok([tcp, unix])) => {
                Ok(Hello { keeper_pid, url, tcp: tcp.into(), unix: unix.into() })
            }
            _ => Err(KeeperError::Garbled),
        }
    }

    pub async fn spawn<const FDS: usize>(&self, launch: Launch) -> Result<Adopted<FDS>, KeeperError> {
        self.child(Request::Spawn(launch)).await?.ok_or(KeeperError::Garbled)
    }

    /// The block's child, running or exited, if the keeper has one.
    pub async fn adopt<const FDS: usize>(&self, block: BlockId) -> Result<Option<Adopted<FDS>>, KeeperError> {
        self.child(Request::Adopt { block }).await
    }

    pub async fn wait(&self, block: BlockId, spawn: u64) -> Result<Exit, KeeperError> {
        match self.call(Request::Wait { block, spawn }).await? {
            (Answer::Exit(exit), _) => Ok(exit),
            _ => Err(KeeperError::Garbled),
        }
    }

    pub async fn end(
        &self,
        block: BlockId,
        root: Option<u32>,
        reach: Reach,
    ) -> Result<StopOutcome, KeeperError> {
        self.ending(Request::End { block, root, reach }).await
    }

    /// Stops everything, and waits until nothing is left.
    pub async fn stop(&self) -> Result<StopOutcome, KeeperError> {
        self.ending(Request::Stop { wait: true }).await
    }

    async fn ending(&self, request: Request) -> Result<StopOutcome, KeeperError> {
        match self.call(request).await? {
            (Answer::Ended(outcome), _) => Ok(outcome),
            _ => Err(KeeperError::Garbled),
        }
    }

    /// Any request whose only answer is that it is done.
    pub async fn order(&self, request: Request) -> Result<(), KeeperError> {
        self.call(request).await.map(drop)
    }

    async fn child<const FDS: usize>(&self, request: Request) -> Result<Option<Adopted<FDS>>, KeeperError> {
        let (answer, fds) = self.call(request).await?;
        match (answer, fds.try_into()) {
            (Answer::Done, _) => Ok(None),
            (Answer::Child(child), Ok(fds)) => Ok(Some(Adopted { child, fds })),
            (Answer::Child(_), Err(_)) => Err(io::Error::from(rustix::io::Errno::MFILE).into()),
            _ => Err(KeeperError::Garbled),
        }
    }

    /// A connection for one request after another.
    pub fn connect(&self) -> Result<Line, KeeperError> {
        let stream = with_short_path(&self.socket, |path| UnixStream::connect(path))?;
        stream.set_nonblocking(true)?;
        Ok(Line(tokio::net::UnixStream::from_std(stream)?))
    }

    async fn call(&self, request: Request) -> Result<(Answer, Vec<OwnedFd>), KeeperError> {
        self.connect()?.call(request).await
    }
}

/// An open connection to the keeper.
pub struct Line(tokio::net::UnixStream);

impl Line {
    pub async fn call(&mut self, request: Request) -> Result<(Answer, Vec<OwnedFd>), KeeperError> {
        link::send(&self.0, &Envelope { version: VERSION, request }, &[]).await?;
        let (line, fds) = link::receive(&self.0).await?;
        let reply: Reply = serde_json::from_slice(&line).map_err(|_| KeeperError::Garbled)?;
        Ok((reply.map_err(KeeperError::Refused)?, fds))
    }
}
