//! Builds the actor tree, and takes it down.

use std::sync::Arc;
use std::time::Duration;

use actix::ArbiterHandle;
use futures_util::future::join_all;
use tokio::sync::{OnceCell, watch};
use tokio::time::timeout;
use troupe_protocol::Error;

use crate::access::{self, Access};
use crate::attention::{self, Attention};
use crate::bus::Bus;
use crate::client::Clients;
use crate::cluster::{self, Cluster};
use crate::kernel::{Escalation, Mailbox, Node};
use crate::messaging::{self, Messaging};
use crate::metrics::{self, Metrics};
use crate::process::Keeper;
use crate::process::environment::{self, Environment};
use crate::registry::{self, Registry};
use crate::store::Store;
use crate::watchdog::Watchdog;
use crate::{Settings, now_ms};

/// How long the start waits for blocks to take their processes back before it serves without them.
const ADOPTION_PATIENCE: Duration = Duration::from_secs(2);

/// Where the actors run.
pub struct Threads {
    /// Everything that is not named below.
    pub control: ArbiterHandle,
    /// Terminals and their attached clients. An echo is fastest when the sockets are here too.
    pub terminals: ArbiterHandle,
    /// The store's writer, which blocks it.
    pub store: ArbiterHandle,
}

/// The addresses that every actor is built with.
pub(crate) struct Services {
    pub settings: Settings,
    pub threads: Threads,
    pub keeper: Keeper,
    pub store: Store,
    pub bus: Bus,
    pub windows: attention::Windows,
    pub echo: crate::block::terminal::Echo,
    /// Stirred once a browser has been signed out.
    pub revocations: watch::Sender<()>,
    pub access: Mailbox<Access>,
    pub registry: Mailbox<Registry>,
    pub messaging: Mailbox<Messaging>,
    pub attention: Mailbox<Attention>,
    pub metrics: Mailbox<Metrics>,
    pub watchdog: Mailbox<Watchdog>,
    pub cluster: Option<Mailbox<Cluster>>,
}

/// One running tree. Any number can run in a process.
pub struct Runtime {
    pub(crate) services: Arc<Services>,
    pub(crate) root: Arc<Node>,
    pub(crate) clients: Clients,
    pub(crate) started_ms: u64,
    pub(crate) passwords: attention::Passwords,
    login: OnceCell<Environment>,
    failure: watch::Sender<Option<String>>,
}

impl Runtime {
    /// Returns once the stored blocks show their true state.
    pub async fn start(settings: Settings, threads: Threads) -> Result<Arc<Self>, Error> {
        let root = Node::root("server");
        let failure = watch::Sender::new(None);
        let failed = failure.clone();
        let escalate: Escalation = Arc::new(move |why| drop(failed.send_replace(Some(why))));

        let store = Store::start(&settings.data_dir.join("store"), &root, &threads.store, escalate.clone())?;
        let bus = Bus::start(&root, &threads.control, store.epoch(), escalate.clone());
        let (access, access_inbox) = Mailbox::new(&root, "access");
        let (registry, registry_inbox) = Mailbox::new(&root, "registry");
        let (messaging, messaging_inbox) = Mailbox::new(&root, "messaging");
        let (attention, attention_inbox) = Mailbox::new(&root, "attention");
        let (metrics, metrics_inbox) = Mailbox::new(&root, "metrics");
        let (watchdog, watchdog_inbox) = Mailbox::new(&root, "watchdog");
        let (cluster, cluster_inbox) =
            settings.cluster.as_ref().map(|_| Mailbox::new(&root, "cluster")).unzip();
        let keeper = Keeper::at(settings.keeper_socket.clone());
        let services = Arc::new(Services {
            settings,
            threads,
            keeper,
            store,
            bus,
            windows: Default::default(),
            echo: Default::default(),
            revocations: Default::default(),
            access,
            registry,
            messaging,
            attention,
            metrics,
            watchdog,
            cluster,
        });

        let control = &services.threads.control;
        let calls = attention::State::load(&services, escalate.clone())?;
        let blocks = registry::State::load(&services)?;
        let adoptions = join_all(blocks.handles().map(|block| block.check_mail()).collect::<Vec<_>>());
        let browsers =
            access::State { store: services.store.clone(), revocations: services.revocations.clone() };
        access_inbox.start(control, browsers, escalate.clone());
        attention_inbox.start(control, calls, escalate.clone());
        registry_inbox.start(control, blocks, escalate.clone());
        metrics_inbox.start(control, metrics::State::new(&services), escalate.clone());
        watchdog_inbox.start(control, services.clone(), escalate.clone());
        if let Some((inbox, rules)) = cluster_inbox.zip(services.settings.cluster.clone()) {
            // One that keeps crashing is no reason to give up local work.
            inbox.start(control, (services.clone(), rules, cluster::seed(&services.store)?), Arc::new(drop));
        }
        messaging_inbox.start(control, messaging::State::load(&services)?, escalate);
        if timeout(ADOPTION_PATIENCE, adoptions).await.is_err() {
            tracing::warn!("some blocks are still starting");
        }
        actix::spawn(crate::container::reclaim(services.clone(), None));
        let clients = Clients::default();
        Ok(Arc::new(Self {
            services,
            root,
            clients,
            started_ms: now_ms(),
            passwords: Default::default(),
            login: OnceCell::new(),
            failure,
        }))
    }

    /// Waits until a child of the root spends its restart budget. The process should then exit, so
    /// that the keeper starts a new one from what is on disk.
    pub async fn failure(&self) -> String {
        let mut failure = self.failure.subscribe();
        failure.wait_for(Option::is_some).await.ok().and_then(|why| why.clone()).unwrap_or_default()
    }

    /// Ends every block's processes under one grace, keeps their records, and stops the actors.
    pub async fn stop(&self) -> Result<(), Error> {
        self.services.registry.insist(registry::StopAll).await?;
        self.services.store.barrier().await?;
        self.root.stop().await;
        Ok(())
    }

    pub(crate) async fn login_environment(&self) -> Environment {
        let base = || environment::without_parent(self.services.settings.environment.clone());
        self.login.get_or_init(|| environment::of_login_shell(base())).await.clone()
    }
}
