//! Opening, listing, changing and closing blocks.

use troupe_protocol::command::*;
use troupe_protocol::{Block, Closed, Controller, Error, Meta, Name, Picture, TrackedBlocks, meta};

use super::{Run, blocking};
use crate::block::{BlockHandle, Resync, Spec};
use crate::checkout::Checkout;
use crate::metrics::Measure;
use crate::process::environment;
use crate::{Caller, Runtime, registry};

impl Run for OpenBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Block, Error> {
        let Self { name, mut meta, termsize, env, tab } = self;
        let spec = Spec::parse(&meta, &runtime.services.settings)?;
        let agent = caller.agent();
        if let Some(agent) = agent {
            if spec.drawer.is_some() {
                caller.must_be_operator("choose a drawer")?;
            }
            if let Some(host) = &spec.host {
                runtime.consent_to_host(agent, &host.destination).await?;
            }
            runtime.ask_permission(agent, &format!("Open a block, and control it: {spec}")).await?;
            inherit(&mut meta, agent, [meta::AGENT_PERMISSIONS]);
        }
        let env = environment::without_parent(match (env, agent.filter(|agent| agent.node().is_ok())) {
            (Some(env), _) => env,
            (None, Some(agent)) => agent.environment()?,
            (None, None) => runtime.login_environment().await,
        });
        let (size, opened_by_agent) = (termsize.unwrap_or_default().clamped(), agent.map(|agent| agent.id));
        if spec.container.is_some() {
            // The container could make a link in this path lead elsewhere.
            let real =
                spec.directory(&env)?.canonicalize().map_err(|error| Error::invalid(error.to_string()))?;
            meta.insert(meta::CMD_CWD.to_owned(), real.to_string_lossy().into());
        }
        let checkout = match &spec.agent {
            _ if spec.host.is_some() => None,
            Some(agent) if agent.has_worktree => {
                let (dir, parent) =
                    (spec.directory(&env)?, runtime.services.settings.data_dir.join("worktrees"));
                let label = name.as_ref().map_or(&*agent.provider_name, Name::as_str);
                let (checkout, cwd) =
                    Checkout::in_worktree(&dir, &env, &parent, label, agent.worktree_setup.as_deref())
                        .await?;
                meta.insert(
                    meta::CMD_CWD.to_owned(),
                    cwd.canonicalize().unwrap_or(cwd).to_string_lossy().into(),
                );
                Some(checkout)
            }
            Some(_) => Checkout::of(&spec.directory(&env)?, &env).await,
            None => None,
        };
        let open = registry::Open {
            name,
            meta,
            size,
            env: env.clone(),
            tab,
            opened_by_agent,
            drawer_of: None,
            checkout: checkout.clone(),
        };
        let opened = runtime.services.registry.ask(open).await?;
        if let (Err(_), Some(checkout)) = (&opened, checkout) {
            drop(checkout.discard(&env).await);
        }
        Ok(opened?.describe())
    }
}

/// Gives `meta` the parent's value for each key, or none where the parent has none.
fn inherit<const N: usize>(meta: &mut Meta, parent: &BlockHandle, keys: [&str; N]) {
    let record = parent.record();
    meta.extend(keys.map(|key| (key.to_owned(), record.meta.get(key).cloned().unwrap_or_default())));
}

impl Run for OpenDrawer {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Block, Error> {
        let agent = runtime.resolve(self.blockid).await?;
        agent.must_be_agent()?;
        if caller.block_id() != Some(agent.id) {
            caller.must_control(&agent)?;
        }
        let mut meta = Meta::from_iter([(meta::CONTROLLER.to_owned(), Controller::Shell.as_str().into())]);
        inherit(
            &mut meta,
            &agent,
            [
                meta::CONNECTION,
                meta::CMD_CWD,
                meta::CMD_ENV,
                meta::CMD_TOKEN,
                meta::AGENT_PERMISSIONS,
                meta::CONTAINER_IMAGE,
            ],
        );
        let open = registry::Open {
            meta,
            env: agent.environment()?,
            drawer_of: Some(agent.id),
            ..Default::default()
        };
        let drawer = runtime.services.registry.ask(open).await??;
        let again = Resync { respawn_if_done: true, ..Resync::default() };
        runtime.services.registry.insist(registry::ResyncBlock(drawer.id, again)).await??;
        Ok(drawer.describe())
    }
}

impl Runtime {
    /// Those of a tab, or all.
    pub(super) async fn blocks_of(&self, tab: Option<String>) -> Result<Vec<BlockHandle>, Error> {
        let mut blocks = self.services.registry.insist(registry::List).await?;
        if let Some(tab) = tab {
            let tab = self.tab(tab).await?.tabid;
            blocks.retain(|block| block.record().tab == Some(tab));
        }
        Ok(blocks)
    }
}

impl Run for ListBlocks {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Vec<Block>, Error> {
        let mut elsewhere = Vec::new();
        if self.fleet == Some(true) && self.tab.is_none() {
            elsewhere.extend(runtime.agents_elsewhere().await.map(|agent| agent.as_block()));
        }
        let blocks = runtime.blocks_of(self.tab).await?;
        let running = blocks.iter().filter(|block| block.status().shellprocpid.is_some());
        let stats = match self.stats {
            Some(true) => {
                runtime
                    .services
                    .metrics
                    .insist(Measure { covering: running.map(|block| block.id).collect() })
                    .await?
            }
            _ => Default::default(),
        };
        Ok(blocks
            .iter()
            .map(|block| Block { stats: stats.get(&block.id).copied(), ..block.describe() })
            .chain(elsewhere)
            .collect())
    }
}

impl Run for ListTracked {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<TrackedBlocks, Error> {
        let blocks = runtime.services.registry.insist(registry::List).await?;
        Ok(TrackedBlocks {
            block_ids: blocks.iter().filter(|block| block.node().is_ok()).map(|block| block.id).collect(),
        })
    }
}

impl Run for GetBlock {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Block, Error> {
        Ok(runtime.resolve(self.blockid).await?.describe())
    }
}

impl Run for UpdateBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Block, Error> {
        // An agent could otherwise change a command that the person approved, or take another's name.
        caller.must_be_operator("change a block")?;
        let Self { blockid, name, meta, tab } = self;
        let block = runtime.resolve(blockid).await?;
        runtime
            .services
            .registry
            .insist(registry::Update { id: block.id, name, meta: meta.unwrap_or_default(), tab })
            .await??;
        Ok(block.describe())
    }
}

impl Run for ResyncBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Block, Error> {
        let block = runtime.controlled(caller, self.blockid).await?;
        let resync = Resync {
            force: self.forcerestart.unwrap_or(false),
            respawn_if_done: self.respawn_if_done.unwrap_or(true),
            size: self.rtopts.map(|options| options.termsize),
        };
        if resync.force {
            runtime.intervene(caller, &block, "Restart").await?;
        }
        runtime.services.registry.insist(registry::ResyncBlock(block.id, resync)).await??;
        Ok(block.describe())
    }
}

impl Run for CloseBlock {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Closed, Error> {
        let block = runtime.controlled(caller, self.blockid).await?;
        runtime.intervene(caller, &block, "Close").await?;
        match self.forget {
            Some(true) => runtime.services.registry.insist(registry::CloseAndForget(block.id)).await?,
            _ => runtime.services.registry.insist(registry::Close(block.id)).await?,
        }
    }
}

impl Run for AddImage {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<String, Error> {
        caller.must_be_operator("add an image")?;
        let block = runtime.resolve(self.blockid).await?;
        block.node()?;
        blocking(move || block.keep_image(&self.data64)).await?
    }
}

impl Run for ReadImage {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Picture, Error> {
        let block = runtime.resolve(self.blockid).await?;
        let image = blocking(move || block.image(&self.path))
            .await?
            .ok_or_else(|| Error::not_found("this block has no such image"))?;
        Ok(Picture { media_type: image.media_type, data64: image.data64 })
    }
}
