//! The `container:<name>` actors: one for each block that runs in a container, shared with its drawer.
//!
//! The actor prepares the container, serves its socket, and follows the engine's events. A program in
//! it is started through a [`bridge`], which is the keeper's child like any other, so the controllers
//! work there unchanged.

mod api_relay;
pub mod bridge;
mod engine;
mod fault;
mod git_guard;
mod image;
pub mod inside;
mod install;
pub(crate) mod kit;
mod mounts;
mod prepare;
mod reclaim;

use std::cell::RefCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use bollard::query_parameters::{EventsOptions, StopContainerOptions};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, mpsc};
use troupe_protocol::keeper::{GRACE, Reach};
use troupe_protocol::{BlockId, Error, Install};

use crate::Settings;
use crate::kernel::{Escalation, Kept, Mailbox, Supervised};
use crate::process::environment::Environment;
use crate::runtime::Services;
use crate::store::Table;
use engine::{BLOCK_LABEL, Engine};
pub(crate) use fault::Fault;
use prepare::{Known, Preparation};
pub(crate) use reclaim::reclaim;

/// The sockets of the engines that this home has used.
const ENGINES: Table<PathBuf> = Table::new("container-engine");

/// The repositories to which a `commondir` file was added for a block's container.
const GIT_FOLDERS: Table<(BlockId, PathBuf)> = Table::new("container-git-folder");

/// Inside: the user's home, the agent's CLI, and the folder that has the sockets and the block's files.
pub(crate) const HOME: &str = "/home/troupe";
const CLI: &str = "/opt/troupe-cli";
pub(crate) const RUN: &str = "/run/troupe";

/// What the host is called from a network of the container's own.
pub(crate) const HOST_NAME: &str = "host.docker.internal";

/// Steps that wait for one block to hear of them. Past that, progress is dropped.
const STEPS: usize = 64;

/// The server's address, as seen from inside.
pub(crate) fn url() -> String {
    format!("unix:{RUN}/{}", api_relay::SOCKET_FILE)
}

pub(crate) fn name_of(block: BlockId) -> String {
    format!("troupe-{block}")
}

/// What is mounted at [`RUN`].
pub(crate) fn dir_of(settings: &Settings, block: BlockId) -> PathBuf {
    settings.block_dir(block).join("container")
}

fn installer_of(container: &str) -> String {
    format!("{container}-install")
}

/// The value of [`engine::HOME_LABEL`] for this server's home.
fn home_label(settings: &Settings) -> String {
    crate::access::digest(&settings.data_dir.to_string_lossy())[..16].to_owned()
}

/// What a block's meta asks for, as it stands now.
#[derive(Clone)]
pub(crate) struct Wish {
    pub block: BlockId,
    pub name: String,
    pub dir: PathBuf,
    pub image: String,
    pub cwd: PathBuf,
    pub volumes: Vec<String>,
    pub memory_bytes: Option<i64>,
    pub nano_cpus: Option<i64>,
    /// The opener's, which says where the engine is. It does not go in.
    pub env: Environment,
    pub user_home: PathBuf,
    /// Files of the user's home that hold the agent's sign-in.
    pub sign_in: Vec<PathBuf>,
    /// None for a terminal.
    pub cli: Option<AgentCli>,
    /// It is for the drawer, which takes a running container as it is.
    pub is_guest: bool,
}

#[derive(Clone)]
pub(crate) struct AgentCli {
    pub program: String,
    /// The npm package to install if the image lacks the program.
    pub package: Option<String>,
}

fn inode_of(file: &Path) -> Option<u64> {
    Some(file.metadata().ok()?.ino())
}

/// Files that are mounted one by one, as they were when a program was started.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Pins(Vec<(PathBuf, Option<u64>)>);

impl Pins {
    fn of(files: impl Iterator<Item = PathBuf>) -> Self {
        Self(files.map(|file| (file.clone(), inode_of(&file))).collect())
    }

    /// The host has replaced one, so the container should be prepared again.
    pub fn have_slipped(&self) -> bool {
        self.0.iter().any(|(file, inode)| inode_of(file) != *inode)
    }
}

/// A container in which a program can be started now.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ready {
    engine: PathBuf,
    container: String,
    /// The command that runs troupe in it.
    troupe: Vec<String>,
    dir: PathBuf,
    /// Who the user is to git.
    env: Environment,
    pub pins: Pins,
    /// The container was started for this.
    is_fresh: bool,
}

/// What a preparation tells those who wait for it.
#[derive(Clone)]
pub(crate) enum Step {
    Note(String),
    Progress(String),
    Notice(Install),
    Done(Result<Ready, Fault>),
}

type Waiting = Rc<RefCell<Vec<mpsc::Sender<Step>>>>;

fn tell(waiting: &Waiting, step: &Step) {
    let has_room =
        |waiter: &&mpsc::Sender<Step>| !matches!(step, Step::Progress(_)) || waiter.capacity() > STEPS / 2;
    waiting.borrow().iter().filter(has_room).for_each(|waiter| drop(waiter.try_send(step.clone())));
}

pub(crate) struct State {
    services: Arc<Services>,
    block: BlockId,
    /// For what happens to the container while it runs.
    news: broadcast::Sender<String>,
}

pub(crate) struct Container {
    state: Kept<Self>,
    known: Option<Known>,
    /// Those who wait for the preparation that is under way.
    waiting: Waiting,
    preparing: Option<SpawnHandle>,
    /// The engine's events are being followed.
    following: Option<SpawnHandle>,
    git_guard: Option<SpawnHandle>,
}

#[derive(Clone)]
pub(crate) struct ContainerHandle {
    pub mailbox: Mailbox<Container>,
    pub news: broadcast::Sender<String>,
}

impl ContainerHandle {
    pub fn start(services: &Arc<Services>, block: BlockId, escalate: Escalation) -> Self {
        let (mailbox, inbox) =
            Mailbox::new(services.registry.node(), format!("container:{}", name_of(block)));
        let news = broadcast::Sender::new(STEPS);
        inbox.start(
            &services.threads.control,
            State { services: services.clone(), block, news: news.clone() },
            escalate,
        );
        Self { mailbox, news }
    }
}

impl Container {
    fn prepare(&mut self, wish: Wish, ctx: &mut Context<Self>) {
        let (services, known, waiting) =
            (self.state.services.clone(), self.known.clone(), self.waiting.clone());
        let prepared = async move {
            let preparation =
                Preparation { services: &services, wish: &wish, tell: &|step| tell(&waiting, &step) };
            let mut known = match known {
                Some(known) => known,
                None => preparation.connect().await?,
            };
            let ready = preparation.run(&mut known).await;
            Ok((known, ready))
        };
        self.preparing =
            Some(ctx.spawn(prepared.into_actor(self).map(|prepared: Result<_, Fault>, this, ctx| {
                let (known, ready) =
                    prepared.map_or_else(|fault| (None, Err(fault)), |(known, ready)| (Some(known), ready));
                (this.known, this.preparing) =
                    (known.filter(|_| !matches!(ready, Err(Fault::NoEngine(_)))), None);
                if ready.as_ref().is_ok_and(|ready| ready.is_fresh) {
                    this.start_git_guard(ctx);
                }
                tell(&this.waiting, &Step::Done(ready));
                this.waiting.take();
                if let Some(known) = this.known.clone().filter(|_| this.following.is_none()) {
                    this.follow(async { Some(known.engine) }, ctx);
                }
            })));
    }

    /// The guard ends at once if the container has no repository.
    fn start_git_guard(&mut self, ctx: &mut Context<Self>) {
        let guarded = git_guard::run(self.state.services.clone(), self.state.block);
        let git_guard = ctx.spawn(guarded.into_actor(self).map(|_, _, _| ()));
        self.git_guard.replace(git_guard).map(|last| ctx.cancel_future(last));
    }

    /// Ends the preparation, and any install, since nobody waits for it any more.
    fn abandon(&mut self, ctx: &mut Context<Self>) {
        self.waiting.take();
        if let Some(preparing) = self.preparing.take() {
            ctx.cancel_future(preparing);
            let (engine, installer) = (self.engine(), installer_of(&name_of(self.state.block)));
            ctx.wait(fut::wrap_future(async move {
                if let Some(engine) = engine.await {
                    drop(engine.remove(&installer).await)
                }
            }));
        }
    }

    fn engine(&self) -> impl Future<Output = Option<Engine>> + use<> {
        let (services, block) = (self.state.services.clone(), self.state.block);
        async move { engine_of(&services, block).await }
    }

    /// A bridge reports its own program's end. This tells of what it cannot see, and backs it up.
    fn follow(&mut self, engine: impl Future<Output = Option<Engine>> + 'static, ctx: &mut Context<Self>) {
        let State { services, block, news } = &*self.state;
        let (services, block, news) = (services.clone(), *block, news.clone());
        let followed = async move {
            let filters = Some(engine::labelled(BLOCK_LABEL, &block.to_string()));
            let mut events =
                engine.await?.docker.events(Some(EventsOptions { filters, ..Default::default() }));
            while let Some(Ok(event)) = events.next().await {
                let name = event.actor.and_then(|actor| actor.attributes?.remove("name"));
                match event.action.as_deref().filter(|_| name == Some(name_of(block))) {
                    Some("oom") => {
                        drop(news.send("a process in the container was killed for lack of memory".to_owned()))
                    }
                    Some("pause") => drop(news.send(
                        "the container was paused from outside; `docker unpause` lets it go on".to_owned(),
                    )),
                    Some("die") => drop(actix::spawn(end_bridge(
                        services.clone(),
                        block,
                        event.time_nano.unwrap_or(0) as u64 / 1_000_000,
                    ))),
                    _ => {}
                }
            }
            Some(())
        };
        // The engine has gone, and the next one may be another.
        let forget = |_, this: &mut Self, _: &mut Context<Self>| (this.known, this.following) = (None, None);
        self.following = Some(ctx.spawn(followed.into_actor(self).map(forget)));
    }
}

/// The engine that has this block's container, even if this server has not prepared it.
async fn engine_of(services: &Services, block: BlockId) -> Option<Engine> {
    for socket in services.store.all(ENGINES).unwrap_or_default() {
        if let Ok(engine) = Engine::at(socket).await
            && engine.inspect(&name_of(block)).await.is_ok_and(|found| found.is_some())
        {
            return Some(engine);
        }
    }
    None
}

/// Ends a bridge that was still waiting for the process inside to connect when its container died.
async fn end_bridge(services: Arc<Services>, id: BlockId, died_ms: u64) {
    tokio::time::sleep(GRACE).await;
    let status =
        services.registry.insist(crate::registry::Get(id)).await.ok().flatten().map(|block| block.status());
    if let Some(pid) =
        status.filter(|status| status.spawn_ts_ms < Some(died_ms)).and_then(|status| status.shellprocpid)
    {
        drop(services.keeper.end(id, Some(pid), Reach::Root).await);
    }
}

impl Supervised for Container {
    const KIND: &'static str = "container";
    const MAILBOX: usize = 256;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self {
            state,
            known: None,
            waiting: Waiting::default(),
            preparing: None,
            following: None,
            git_guard: None,
        })
    }
}

impl Actor for Container {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        let settings = &self.state.services.settings;
        let listener = api_relay::open(&dir_of(settings, self.state.block))
            .unwrap_or_else(|error| crate::kernel::crash(error));
        ctx.spawn(fut::wrap_future(api_relay::serve(listener, settings.api_socket.clone())));
        self.follow(self.engine(), ctx);
        self.start_git_guard(ctx);
    }
}

/// Joins the preparation that is under way, or begins one. It is cancelled once every receiver is dropped.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct Prepare(pub Wish, pub mpsc::Sender<Step>);

impl Prepare {
    pub fn new(wish: Wish) -> (Self, mpsc::Receiver<Step>) {
        let (sender, steps) = mpsc::channel(STEPS);
        (Self(wish, sender), steps)
    }
}

impl Handler<Prepare> for Container {
    type Result = ();

    fn handle(&mut self, Prepare(wish, waiter): Prepare, ctx: &mut Context<Self>) {
        self.waiting.borrow_mut().push(waiter.clone());
        if self.preparing.is_none() {
            self.prepare(wish, ctx);
        }
        ctx.spawn(async move { waiter.closed().await }.into_actor(self).map(|(), this, ctx| {
            if this.waiting.borrow().iter().all(mpsc::Sender::is_closed) {
                this.abandon(ctx);
            }
        }));
    }
}

/// Stops the container, and keeps it for the next start.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct Shut;

impl Handler<Shut> for Container {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, _: Shut, ctx: &mut Context<Self>) -> Self::Result {
        const PATIENCE: Duration = Duration::from_secs(3);
        self.git_guard.take().map(|git_guard| ctx.cancel_future(git_guard));
        git_guard::end(&self.state.services.settings.block_dir(self.state.block));
        self.abandon(ctx);
        let (engine, name) = (self.engine(), name_of(self.state.block));
        let stop = async move {
            engine
                .await?
                .docker
                .stop_container(&name, Some(StopContainerOptions { t: Some(1), signal: None }))
                .await
                .ok()
        };
        Box::pin(fut::wrap_future(async move { drop(tokio::time::timeout(PATIENCE, stop).await) }))
    }
}
