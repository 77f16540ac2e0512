//! The operator's commands: the actor tree, signing in, and the server itself.

use std::sync::Arc;
use std::time::Duration;

use troupe_protocol::command::*;
use troupe_protocol::keeper::Request;
use troupe_protocol::text::is_web_address;
use troupe_protocol::{ActorInfo, Address, Browser, Error, ErrorCode, ServerStatus, SignInLink};

use super::Run;
use crate::access::{BROWSERS, IssueCode, Revoke};
use crate::kernel::Node;
use crate::{Caller, Runtime};

/// How long a drill or a restart waits for an actor that does not react.
const ACTOR_PATIENCE: Duration = Duration::from_secs(10);

impl Run for ListActors {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<ActorInfo, Error> {
        caller.must_be_operator("inspect the actors").map(|()| runtime.root.describe())
    }
}

impl Run for RestartActor {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<ActorInfo, Error> {
        let node = runtime.actor(caller, &self.address).await?;
        describe_after(&node, node.restart()).await
    }
}

impl Run for CrashActor {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<ActorInfo, Error> {
        let node = runtime.actor(caller, &self.address).await?;
        describe_after(&node, node.crash()).await
    }
}

async fn describe_after(node: &Node, action: impl Future<Output = ()>) -> Result<ActorInfo, Error> {
    tokio::time::timeout(ACTOR_PATIENCE, action).await.map(|()| node.describe()).map_err(|_| {
        Error::new(
            ErrorCode::Unavailable,
            format!("{} does not react; try `troupe server restart`", node.address()),
        )
    })
}

impl Runtime {
    async fn actor(&self, caller: &Caller, address: &str) -> Result<Arc<Node>, Error> {
        caller.must_be_operator("restart an actor")?;
        match (self.root.find(address), Address::parse(address)) {
            (Some(node), _) if Arc::ptr_eq(&node, &self.root) => {
                let message = "the server is a process, not an actor; `troupe server restart` replaces it";
                Err(Error::new(ErrorCode::Unsupported, message))
            }
            (Some(node), _) => Ok(node),
            (None, Address::Block(target)) => Ok(self.resolve(target).await?.node()?.clone()),
            (None, _) => {
                Err(Error::not_found(format!("no actor has the address {address:?}; see `troupe tree`")))
            }
        }
    }
}

impl Run for CreateSignInLink {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<SignInLink, Error> {
        caller.must_be_operator("sign a browser in")?;
        let url = self.url.as_deref().unwrap_or(&runtime.services.settings.url).trim().trim_end_matches('/');
        if !is_web_address(url) || url.matches('/').count() > 2 || url.contains(['#', '?', ' ']) {
            return Err(Error::invalid(
                "the address is http:// or https:// and a host, such as https://box.example",
            ));
        }
        let (code, expires_ms) =
            runtime.services.access.ask(IssueCode { read_only: self.read_only == Some(true) }).await??;
        Ok(SignInLink { url: format!("{url}/#code={code}"), expires_ms })
    }
}

impl Run for ListBrowsers {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Vec<Browser>, Error> {
        caller.must_be_operator("list the browsers")?;
        let mut browsers = runtime.services.store.all(BROWSERS)?;
        browsers.sort_by_key(|browser| browser.signed_in_ms);
        Ok(browsers)
    }
}

impl Run for RevokeBrowser {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        caller.must_be_operator("sign a browser out")?;
        runtime.services.access.ask(Revoke(self.id)).await?.map(|()| Done {})
    }
}

impl Run for GetServer {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<ServerStatus, Error> {
        let settings = &runtime.services.settings;
        Ok(ServerStatus {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            url: settings.url.clone(),
            pid: std::process::id(),
            keeper_pid: settings.keeper_pid,
            started_ms: runtime.started_ms,
            browser: caller.browser().cloned(),
        })
    }
}

impl Run for RestartServer {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        caller.must_be_operator("restart the server")?;
        runtime.services.keeper.order(Request::Restart { wait: false }).await?;
        Ok(Done {})
    }
}

impl Run for StopServer {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        caller.must_be_operator("stop the server")?;
        runtime.services.keeper.order(Request::Stop { wait: false }).await?;
        Ok(Done {})
    }
}
