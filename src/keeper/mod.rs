//! The keeper: the small, single-threaded process that `troupe serve` is.
//!
//! It is the parent of every block's process and of the server. It holds a copy of each descriptor
//! and of the listening sockets, so the server can die and be replaced while children wait on full
//! buffers and clients wait in the accept queue. It never reads a running child's output.

mod children;
mod ending;
mod listeners;
mod requests;
mod server;

use std::cell::{Cell, RefCell};
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use rustix::process::WaitOptions;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::Instant;
use troupe_actors::new_secret;
use troupe_actors::process::{Process, become_subreaper, raise_descriptor_limit};
use troupe_protocol::keeper::{Exit, GRACE};
use troupe_protocol::{BlockId, StopOutcome};

use crate::config::Config;
use crate::failure::{Doing, Failure};
use crate::home::{Home, own_binary};
use children::Children;
use listeners::Listeners;
use server::Server;

const PID_FILE: &str = "keeper.pid";

struct Keeper {
    home: Home,
    /// Where `troupe` was when the keeper started. Each new server is whatever is there by then.
    binary: PathBuf,
    listeners: Listeners,
    children: RefCell<Children>,
    server: watch::Sender<Server>,
    /// The blocks whose processes are being ended, once for each request.
    endings: watch::Sender<Vec<BlockId>>,
    /// What the last keeper left running, if it was killed.
    strays: ending::Known,
    stop_outcome: Cell<StopOutcome>,
    /// Once it is stopping: when whatever is left gets killed.
    stop_deadline: watch::Sender<Option<Instant>>,
    /// Those who wait for the end of the stop. They are told last of all.
    stop_waiters: RefCell<Vec<tokio::net::UnixStream>>,
}

pub fn run(home: Home, listen: Option<String>) -> Result<(), Failure> {
    // Nothing is created before every check that could refuse the start.
    let listen = listen.or(Config::load(&home.config)?.listen);
    let lock = home.dir.is_dir().then(|| home.lock()).transpose()?;
    let tcp = listeners::bind_tcp(&home, listen.as_deref())?;
    home.create()?;
    let _lock = lock.map_or_else(|| home.lock(), Ok)?;

    if !home.token().is_ok_and(|token| !token.is_empty()) {
        home.write("token", &new_secret())?;
    }
    let binary = own_binary()?;
    // The file outlives only a keeper that was killed. In a copy of a home, it names one that still runs.
    let last = fs::read_to_string(home.dir.join(PID_FILE)).ok().and_then(|pid| pid.parse().ok()).map(Process);
    let strays = last
        .filter(|last| last.program().is_none())
        .map_or_else(Default::default, |_| ending::find_strays(&home));
    home.write(PID_FILE, &std::process::id().to_string())?;

    become_subreaper().doing("become a subreaper")?;
    let limit = raise_descriptor_limit().doing("raise the descriptor limit")?;

    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start the keeper")?;
    LocalSet::new().block_on(&runtime, async {
        let keeper = Keeper {
            listeners: Listeners::open(&home, tcp, listen.is_none())?,
            home,
            binary,
            children: RefCell::new(Children::new(limit)),
            server: Default::default(),
            endings: Default::default(),
            strays,
            stop_outcome: Default::default(),
            stop_deadline: Default::default(),
            stop_waiters: Default::default(),
        };
        Rc::new(keeper).keep().await
    })
}

impl Keeper {
    async fn keep(self: Rc<Self>) -> Result<(), Failure> {
        self.on_signal(SignalKind::child(), Self::reap)?;
        self.on_signal(SignalKind::terminate(), Self::begin_stop)?;
        self.on_signal(SignalKind::interrupt(), Self::begin_stop)?;
        // Closing the window that it was started in does not end anybody's work.
        self.on_signal(SignalKind::hangup(), |_| ())?;
        spawn_local(self.clone().accept_requests());

        let outcome = self.keep_server_running().await;
        self.begin_stop();
        let rest = ending::end(ending::HANG_UP, self.grace_ends(), |_| self.everything()).await;
        self.stop_outcome.update(|so_far| so_far.max(rest));
        for path in [
            self.home.api_socket(),
            self.home.keeper_socket(),
            self.home.dir.join(server::FILE),
            self.home.dir.join(PID_FILE),
        ] {
            drop(fs::remove_file(path));
        }
        self.answer_stop_waiters().await;
        outcome
    }

    fn on_signal(self: &Rc<Self>, kind: SignalKind, react: fn(&Self)) -> Result<(), Failure> {
        let (mut signals, keeper) = (signal(kind).doing("watch for signals")?, self.clone());
        spawn_local(async move {
            while signals.recv().await.is_some() {
                react(&keeper);
            }
        });
        Ok(())
    }

    fn reap(&self) {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            let pid = pid.as_raw_nonzero().get().unsigned_abs();
            let exit = status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal));
            let Some(exit) = exit else { continue };
            self.server.send_if_modified(|server| server.reaped(pid, exit));
            self.children.borrow_mut().reaped(pid, exit);
        }
    }

    fn begin_stop(&self) {
        self.stop_deadline.send_replace(Some(self.grace_ends()));
    }

    /// For processes that are asked to end now. A stop has one grace for all.
    fn grace_ends(&self) -> Instant {
        self.stop_deadline.borrow().unwrap_or(Instant::now() + GRACE)
    }
}
