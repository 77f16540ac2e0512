//! Keeps one server running.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::Signal;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use troupe_actors::process::{Detach, Process, detach};
use troupe_protocol::keeper::Exit;
use troupe_protocol::{Error, ErrorCode, ServerFile};

use super::Keeper;
use crate::failure::{Doing, Failure};

pub(super) const FILE: &str = "server.json";

/// The wait before the next server doubles between these, while servers fail at their start or soon after.
const FIRST_DELAY: Duration = Duration::from_millis(50);
const LONGEST_DELAY: Duration = Duration::from_secs(5);

const KILLED: i32 = Signal::KILL.as_raw();

/// How long a server may take to leave, or to finish after its blocks' grace, before it is killed.
const PATIENCE: Duration = Duration::from_secs(2);

/// How long a restart waits for the next server to be ready.
const RESTART_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Default)]
pub(super) struct Server {
    /// Counts attempts to start one.
    attempt: u64,
    /// None once it has ended, or if it could not be run.
    pid: Option<u32>,
    is_ready: bool,
    /// It runs the keeper's own binary, as the one at the path did not start.
    is_fallback: bool,
    exit: Option<Exit>,
    /// Some server has been ready, so there may be blocks to keep alive.
    has_served: bool,
}

impl Server {
    pub fn pid(&self) -> Option<u32> {
        self.pid
    }

    /// Returns whether that process was the server.
    pub fn reaped(&mut self, pid: u32, exit: Exit) -> bool {
        let is_server = self.pid.take_if(|own| *own == pid).is_some();
        if is_server {
            self.exit = Some(exit);
        }
        is_server
    }
}

impl Keeper {
    /// Returns when the keeper is to stop: because it was told to, or because no server ever started.
    pub(super) async fn keep_server_running(&self) -> Result<(), Failure> {
        let (mut stopping, mut delay) = (self.stop_deadline.subscribe(), Duration::ZERO);
        let mut stopped = std::pin::pin!(async move { drop(stopping.wait_for(Option::is_some).await) });
        loop {
            let (began, started) = (Instant::now(), self.start_server());
            tokio::select! {
                biased;
                () = &mut stopped => break,
                () = self.server_ended() => {}
            }
            let server = *self.server.borrow();
            let why = started.err().unwrap_or_else(|| {
                Failure::Said(format!(
                    "the server {}",
                    server.exit.map_or("ended".to_owned(), |exit| exit.to_string())
                ))
            });
            if !server.has_served {
                return Err(why);
            }
            let was_told = matches!(server.exit, Some(Exit::Code(0) | Exit::Signal(KILLED)));
            let was_sound = server.is_ready && (was_told || began.elapsed() > LONGEST_DELAY);
            delay = if was_sound { Duration::ZERO } else { (delay * 2).clamp(FIRST_DELAY, LONGEST_DELAY) };
            if server.exit != Some(Exit::Code(0)) {
                tracing::warn!("{why}; starting another");
            }
            tokio::select! {
                () = &mut stopped => break,
                () = sleep(delay) => {}
            }
        }
        self.end_server(Signal::TERM, self.grace_ends() + PATIENCE).await;
        Ok(())
    }

    fn start_server(&self) -> Result<(), Failure> {
        let last = *self.server.borrow();
        // If the binary at the path is gone or will not start, the one that the keeper runs will do.
        let is_fallback = last.has_served && !last.is_ready && !last.is_fallback;
        let binary = if is_fallback { Process::current().binary() } else { self.binary.clone() };
        let mut command = self.home.command(&binary);
        command.arg(crate::cli::SERVER_VERB).stdin(Stdio::null()).stdout(Stdio::null());
        detach(&mut command, Detach { orphaned: Some(Signal::KILL), ..Detach::default() });
        let pid = self.link_binary(&binary).and_then(|()| command.spawn()).map(|child| child.id());
        let pid = pid.doing(format_args!("run {}", binary.display()));
        let (attempt, has_served) = (last.attempt + 1, last.has_served);
        self.server.send_replace(Server {
            attempt,
            pid: pid.as_ref().ok().copied(),
            has_served,
            is_fallback,
            ..Server::default()
        });
        pid.map(drop)
    }

    /// Makes `troupe`, on every block's PATH, the binary that the server runs.
    fn link_binary(&self, binary: &Path) -> io::Result<()> {
        let (link, draft) = (self.home.bin_dir().join("troupe"), self.home.dir.join("troupe.new"));
        if fs::read_link(&link).is_ok_and(|target| target == binary) {
            return Ok(());
        }
        drop(fs::remove_file(&draft));
        fs::create_dir_all(self.home.bin_dir())?;
        std::os::unix::fs::symlink(binary, &draft).and_then(|()| fs::rename(draft, link))
    }

    async fn server_ended(&self) {
        drop(self.server.subscribe().wait_for(|server| server.pid.is_none()).await);
    }

    /// Asks the present server to go, and kills it at the deadline.
    async fn end_server(&self, signal: Signal, deadline: Instant) {
        let Some(pid) = self.server.borrow().pid else { return };
        let mut server = self.server.subscribe();
        Process(pid).signal(signal);
        if timeout_at(deadline, server.wait_for(|server| server.pid != Some(pid))).await.is_err() {
            Process(pid).signal(Signal::KILL);
        }
    }

    pub(super) fn server_is_ready(&self) {
        let server = *self.server.borrow();
        let Some(pid) = server.pid else { return };
        let url = self.listeners.url.clone();
        let file = serde_json::to_string(&ServerFile { url: url.clone(), pid }).unwrap_or_default();
        if let Err(error) = self.home.write(FILE, &file) {
            tracing::warn!("{error}");
        }
        if !server.has_served {
            // The CLI that started us in the background waits for this line.
            drop(writeln!(std::io::stdout(), "troupe is listening on {url}"));
        }
        self.server.send_modify(|server| (server.is_ready, server.has_served) = (true, true));
    }

    pub(super) async fn restart_server(&self) -> Result<(), Error> {
        let (old, mut server) = (self.server.borrow().attempt, self.server.subscribe());
        self.end_server(Signal::HUP, Instant::now() + PATIENCE).await;
        let next =
            server.wait_for(|server| server.attempt > old && (server.is_ready || server.pid.is_none()));
        match timeout(RESTART_PATIENCE, next).await {
            Ok(Ok(server)) if server.is_ready && !server.is_fallback => Ok(()),
            _ => {
                let message = format!(
                    "the new server did not start; the blocks keep running, under the binary that the keeper runs. See {}",
                    self.home.log().display()
                );
                Err(Error::new(ErrorCode::Unavailable, message))
            }
        }
    }
}
