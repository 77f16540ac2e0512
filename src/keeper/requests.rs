//! The keeper's side of its protocol.

use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::Duration;

use serde::de::IgnoredAny;
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::task::spawn_local;
use tokio::time::Instant;
use troupe_actors::process::{Process, link};
use troupe_protocol::keeper::{Answer, Envelope, Exit, Reach, Reply, Request, VERSION};
use troupe_protocol::{BlockId, Error, ErrorCode, StopOutcome};

use super::Keeper;
use super::children::Loan;
use super::ending::{self, HANG_UP, Identity, Known, TERMINATE};

/// The wait after a failed accept, which usually means that there are no descriptors left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// A server that asks for its own end on behalf of a client still has that client to answer.
const TIME_TO_REPLY: Duration = Duration::from_millis(20);

impl Keeper {
    pub(super) async fn accept_requests(self: Rc<Self>) {
        loop {
            match self.listeners.keeper.accept().await {
                Ok((stream, _)) => drop(spawn_local(self.clone().serve(stream))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    }

    /// A request is carried out whole even if its sender has died, and its reply is then dropped.
    async fn serve(self: Rc<Self>, stream: UnixStream) {
        while let Ok((line, _)) = link::receive(&stream).await {
            let request = parse(&line);
            drop(line);
            let answered = match request {
                Ok(Request::Stop { wait: true }) => {
                    self.begin_stop();
                    return self.stop_waiters.borrow_mut().push(stream);
                }
                Ok(Request::Wait { block, spawn }) => tokio::select! {
                    exit = self.wait(block, spawn) => exit.map(|exit| (Answer::Exit(exit), Rc::default())),
                    () = hung_up(&stream) => return,
                },
                Ok(request) => self.clone().answer(request).await,
                Err(error) => Err(error),
            };
            let (reply, fds): (Reply, _) = match answered {
                Ok((answer, fds)) => (Ok(answer), fds),
                Err(error) => (Err(error), Rc::default()),
            };
            drop(link::send(&stream, &reply, &fds).await);
        }
    }

    async fn answer(self: Rc<Self>, request: Request) -> Result<(Answer, Rc<[OwnedFd]>), Error> {
        let lent = |loan: Loan| Ok((Answer::Child(loan.child), loan.fds));
        match request {
            Request::Hello => {
                let hello = Answer::Hello { keeper_pid: std::process::id(), url: self.listeners.url.clone() };
                return Ok((hello, self.listeners.servers.clone()));
            }
            Request::Spawn(launch) => {
                // It would be taken for one of the processes that are being ended.
                drop(self.endings.subscribe().wait_for(|blocks| !blocks.contains(&launch.block)).await);
                if self.stop_deadline.borrow().is_some() {
                    return Err(Error::new(ErrorCode::Unavailable, "the server is stopping"));
                }
                return lent(self.children.borrow_mut().spawn(&launch)?);
            }
            Request::Adopt { block } => {
                if let Some(loan) = self.children.borrow().lend(block) {
                    return lent(loan);
                }
            }
            Request::Write { block, spawn, number, frame } => {
                self.children.borrow_mut().write(block, spawn, number, frame)?;
            }
            Request::Release { block, spawn } => self.children.borrow_mut().release(block, spawn),
            Request::End { block, root, reach } => {
                let is_stale =
                    root.zip(self.children.borrow().root_of(block)).is_some_and(|(meant, is)| meant != is);
                let outcome = if is_stale { StopOutcome::NotRunning } else { self.end(block, reach).await };
                return Ok((Answer::Ended(outcome), Rc::default()));
            }
            Request::Ready => self.server_is_ready(),
            Request::Restart { .. } if !self.binary.is_file() => {
                let message =
                    format!("{} is gone; `troupe server stop`, and start the new one", self.binary.display());
                return Err(Error::new(ErrorCode::Conflict, message));
            }
            Request::Restart { wait: true } => self.restart_server().await?,
            Request::Restart { wait: false } => drop(spawn_local(async move {
                tokio::time::sleep(TIME_TO_REPLY).await;
                self.restart_server().await
            })),
            Request::Stop { .. } => drop(spawn_local(async move {
                tokio::time::sleep(TIME_TO_REPLY).await;
                self.begin_stop();
            })),
            // `serve` takes it, to notice when its sender hangs up.
            Request::Wait { .. } => {}
        }
        Ok((Answer::Done, Rc::default()))
    }

    pub(super) async fn answer_stop_waiters(&self) {
        for stream in self.stop_waiters.take() {
            drop(link::send(&stream, &Reply::Ok(Answer::Ended(self.stop_outcome.get())), &[]).await);
        }
    }

    async fn wait(&self, block: BlockId, spawn: u64) -> Result<Exit, Error> {
        let unknown = || Error::not_found("the keeper has no such process");
        let mut exit = self.children.borrow_mut().exit_of(block, spawn).ok_or_else(unknown)?;
        exit.wait_for(Option::is_some).await.ok().and_then(|exit| *exit).ok_or_else(unknown)
    }

    async fn end(&self, block: BlockId, reach: Reach) -> StopOutcome {
        let (deadline, root) = (self.grace_ends(), self.children.borrow().root_of(block));
        let only_root =
            |_: &Known| Vec::from_iter(root.filter(|pid| self.children.borrow().is_root(*pid)).map(Process));
        if reach == Reach::Close {
            self.children.borrow_mut().close(block);
        }
        self.endings.send_modify(|blocks| blocks.push(block));
        let outcome = match reach {
            Reach::Root => ending::end(TERMINATE, deadline, only_root).await,
            Reach::RootAtOnce => ending::end(&[], Instant::now(), only_root).await,
            Reach::Family => {
                let family = |asked: &Known| {
                    let living = asked.iter().filter_map(Identity::process);
                    only_root(asked).into_iter().chain(living).flat_map(Process::family).collect()
                };
                ending::end(TERMINATE, deadline, family).await
            }
            Reach::Tree | Reach::Close => {
                ending::end(HANG_UP, deadline, |asked| self.tree_of(block, asked)).await
            }
        };
        self.endings.send_modify(|blocks| {
            if let Some(at) = blocks.iter().position(|ending| *ending == block) {
                blocks.swap_remove(at);
            }
        });
        if self.stop_deadline.borrow().is_some() {
            self.stop_outcome.update(|so_far| so_far.max(outcome));
        }
        outcome
    }
}

fn parse(line: &[u8]) -> Result<Request, Error> {
    match serde_json::from_slice::<Envelope<Request>>(line) {
        // Whatever its version, a newer troupe must be able to stop this keeper.
        Ok(
            Envelope { version: VERSION, request } | Envelope { request: request @ Request::Stop { .. }, .. },
        ) => Ok(request),
        _ => {
            let theirs =
                serde_json::from_slice::<Envelope<IgnoredAny>>(line).map_or(0, |envelope| envelope.version);
            Err(Error::invalid(format!(
                "the running keeper (protocol {VERSION}) does not understand this troupe (protocol {theirs}); \
                 run `troupe server stop`, and start again"
            )))
        }
    }
}

async fn hung_up(stream: &UnixStream) {
    let peek = || stream.try_read(&mut [0]);
    drop(stream.async_io(Interest::READABLE, peek).await);
}
