//! A block that runs in a container: what it asks of that, and what of the host's goes in.

use std::path::{Path, PathBuf};

use actix::prelude::*;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;
use troupe_protocol::{Error, ErrorCode};

use super::launch::home_of;
use super::{BlockCore, Spec};
use crate::container::{self, AgentCli, Fault, Prepare, Step, Wish};
use crate::process::Process;
use crate::process::environment::Environment;
use crate::{Settings, registry};

/// In a block's folder: the host's id of troupe's process in the container, which is above all of the block's.
pub(super) const PID_FILE: &str = "inside.pid";

impl Spec {
    /// The variables of the opener's that go in: only those that the provider names.
    pub(super) fn passed_in(&self, opener: &Environment, settings: &Settings) -> Environment {
        let names = self.agent.iter().flat_map(|agent| {
            agent.provider.container.keys.iter().chain(&agent.provider.container.variables)
        });
        let reachable = |value: &String| {
            let own = ["://localhost", "://127.0.0.1"]
                .into_iter()
                .filter(|_| !settings.containers.shares_network());
            own.fold(value.clone(), |value, own| value.replace(own, &format!("://{}", container::HOST_NAME)))
        };
        let passed = names.filter_map(|name| Some((name.clone(), reachable(opener.get(name)?))));
        passed
            .chain(
                [("HOME", container::HOME), ("LANG", "C.UTF-8")]
                    .map(|(name, value)| (name.to_owned(), value.to_owned())),
            )
            .collect()
    }

    /// The files that hold the user's sign-in. With neither one of those nor a key, the agent could do nothing.
    fn sign_in(&self, opener: &Environment, home: &Path) -> Result<Vec<PathBuf>, Fault> {
        let Some(agent) = &self.agent else { return Ok(Vec::new()) };
        let needs = &agent.provider.container;
        let files: Vec<_> = needs.sign_in.iter().filter(|file| home.join(file).is_file()).cloned().collect();
        let has_key = needs.keys.iter().any(|key| opener.get(key).is_some_and(|value| !value.is_empty()))
            || self.env.iter().any(|(name, value)| {
                value.is_some() && (name.ends_with("_API_KEY") || needs.keys.contains(name))
            });
        if has_key || !files.is_empty() || (needs.keys.is_empty() && needs.sign_in.is_empty()) {
            return Ok(files);
        }
        let login = agent
            .provider
            .login
            .iter()
            .filter(|_| !needs.sign_in.is_empty())
            .map(|login| format!("run `{login}` on the host"));
        let key = needs.keys.first().map(|key| format!("set {key} and open it again"));
        Err(Fault::SignedOut {
            provider: agent.provider_name.clone(),
            remedy: login.chain(key).collect::<Vec<_>>().join(", or "),
        })
    }
}

impl BlockCore {
    pub fn is_contained(&self) -> bool {
        self.record().container.is_some()
    }

    /// The top of its processes in its container, while it has any.
    pub fn inside(&self) -> Option<Process> {
        self.status().shellprocpid.filter(|_| self.is_contained())?;
        std::fs::read_to_string(self.dir().join(PID_FILE))
            .ok()?
            .parse()
            .ok()
            .filter(|pid| *pid > 0)
            .map(Process)
    }

    fn wish(&self, is_guest: bool) -> Result<Wish, Error> {
        let (spec, env) = (self.spec()?, self.environment()?);
        let wanted = spec
            .container
            .as_ref()
            .ok_or_else(|| Error::new(ErrorCode::Internal, "this block has no container"))?;
        let user_home = home_of(&env).to_owned();
        let cli = spec.agent.as_ref().map(|agent| {
            let own = wanted.command.as_ref().or(spec.command.as_ref());
            AgentCli {
                program: own.unwrap_or(&agent.provider.command).clone(),
                package: agent.provider.container.package.clone().filter(|_| own.is_none()),
            }
        });
        Ok(Wish {
            block: self.id,
            name: container::name_of(self.id),
            dir: container::dir_of(&self.services.settings, self.id),
            image: wanted.image.clone(),
            cwd: spec.directory(&env)?,
            volumes: wanted.volumes.clone(),
            memory_bytes: wanted.memory_bytes,
            nano_cpus: wanted.nano_cpus,
            sign_in: spec.sign_in(&env, &user_home)?,
            cli,
            is_guest,
            user_home,
            env,
        })
    }

    /// The one way in which a container gets ready, whatever is to be started in it. The actor hears of each
    /// step, and last of how it ended. Cancelling the handle gives the preparation up.
    pub(super) fn prepare_container<A: Prepares>(&self, ctx: &mut Context<A>) -> SpawnHandle {
        let owner = self.record().container.map(|owner| self.services.registry.insist(registry::Get(owner)));
        let (gone, id) = (self.is_closing(), self.id);
        let begun = async move {
            let owner = owner.ok_or(gone.clone())?.await?.ok_or(gone.clone())?;
            let (prepare, steps) = Prepare::new(owner.wish(owner.id != id)?);
            owner.container.as_ref().ok_or(gone)?.mailbox.insist(prepare).await?;
            Ok::<_, Error>(steps)
        };
        let steps = futures_util::stream::unfold(Stage::Begin(Box::pin(begun)), Stage::next);
        ctx.spawn(
            fut::wrap_stream(steps).map(|news, this: &mut A, ctx| this.hear_of_container(news, ctx)).finish(),
        )
    }

    /// Passes on what befalls its container while that runs.
    pub(super) fn follow_container<A: Prepares>(&self, ctx: &mut Context<A>) {
        let Some(news) = self.container.as_ref().map(|container| container.news.subscribe()) else { return };
        let news = futures_util::stream::unfold(news, async |mut news| {
            loop {
                match news.recv().await {
                    Err(RecvError::Lagged(_)) => {}
                    note => return Some((note.ok()?, news)),
                }
            }
        });
        ctx.spawn(
            fut::wrap_stream(news)
                .map(|note, this: &mut A, ctx| this.hear_of_container(News::Note(note), ctx))
                .finish(),
        );
    }
}

/// A block's actor, which hears of its container's preparation and of what befalls it later.
pub(super) trait Prepares: Actor<Context = Context<Self>> {
    fn hear_of_container(&mut self, news: News, ctx: &mut Context<Self>);
}

pub(super) enum News {
    Progress(String),
    Notice(troupe_protocol::Install),
    Note(String),
    Done(Result<container::Ready, Error>),
    /// The container's actor crashed half way. Preparing again picks up where it was.
    Cut,
}

enum Stage {
    Begin(futures_util::future::LocalBoxFuture<'static, Result<mpsc::Receiver<Step>, Error>>),
    Follow(mpsc::Receiver<Step>),
    Over,
}

impl Stage {
    async fn next(self) -> Option<(News, Self)> {
        let mut steps = match self {
            Self::Begin(begun) => match begun.await {
                Ok(steps) => steps,
                Err(error) => return Some((News::Done(Err(error)), Self::Over)),
            },
            Self::Follow(steps) => steps,
            Self::Over => return None,
        };
        Some(match steps.recv().await {
            Some(Step::Progress(words)) => (News::Progress(words), Self::Follow(steps)),
            Some(Step::Note(note)) => (News::Note(note), Self::Follow(steps)),
            Some(Step::Notice(notice)) => (News::Notice(notice), Self::Follow(steps)),
            Some(Step::Done(ready)) => (News::Done(ready.map_err(Error::from)), Self::Over),
            None => (News::Cut, Self::Over),
        })
    }
}
