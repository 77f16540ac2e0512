//! The other nodes of a fleet, as commands see them.

use std::time::Duration;

use troupe_protocol::command::{Done, ForgetNode, GetFleet};
use troupe_protocol::{Addressee, Error, ErrorCode, Fleet};

use super::Run;
use crate::cluster::{Find, Forget, Survey};
use crate::{Caller, Runtime};

/// An agent that was opened a moment ago on another node is announced within a few of these.
const LOOK_AGAIN: Duration = Duration::from_millis(100);
const LOOKS: usize = 15;

impl Run for GetFleet {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Option<Fleet>, Error> {
        let Some(cluster) = &runtime.services.cluster else { return Ok(None) };
        Ok(Some(cluster.insist(Survey).await?))
    }
}

impl Run for ForgetNode {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        caller.must_be_operator("forget a node")?;
        runtime.services.cluster.as_ref().ok_or_else(no_fleet)?.ask(Forget(self.node)).await??;
        runtime.services.store.barrier().await.map(|()| Done {})
    }
}

fn no_fleet() -> Error {
    Error::not_found("this server is in no fleet; see [cluster] in the config")
}

impl Runtime {
    /// None if it is in no fleet, or its `cluster` actor is stuck: listing what is here never waits on that.
    pub(super) async fn fleet(&self) -> Option<Fleet> {
        tokio::time::timeout(Duration::from_secs(1), self.services.cluster.as_ref()?.insist(Survey))
            .await
            .ok()?
            .ok()
    }

    pub(super) async fn agents_elsewhere(&self) -> impl Iterator<Item = Addressee> {
        self.fleet().await.into_iter().flat_map(|fleet| fleet.others).flat_map(|node| node.agents)
    }

    /// `NAME@NODE` with this node's own name is only `NAME`.
    pub(super) fn without_own_node<'a>(&self, target: &'a str) -> &'a str {
        let is_own =
            |node: &str| self.services.settings.cluster.as_ref().is_some_and(|rules| rules.node.is(node));
        target.split_once('@').filter(|(_, node)| is_own(node)).map_or(target, |(name, _)| name)
    }

    /// `absent` is the error from looking here, which stands if a target with no `@NODE` is nowhere else either.
    pub(super) async fn find_elsewhere(&self, target: &str, absent: Error) -> Result<Addressee, Error> {
        let (name, node) = target.split_once('@').map_or((target, None), |(name, node)| (name, Some(node)));
        let Some(cluster) = &self.services.cluster else {
            return Err(node.map_or(absent, |_| no_fleet()));
        };
        let (find, mut looks) = (Find { target: name.to_owned(), node: node.map(str::to_owned) }, 1..LOOKS);
        loop {
            match cluster.insist(find.clone()).await? {
                Err(error) if error.code == ErrorCode::NotFound && node.is_none() => return Err(absent),
                Err(error) if error.code == ErrorCode::NotFound && looks.next().is_some() => {
                    tokio::time::sleep(LOOK_AGAIN).await
                }
                found => return found,
            }
        }
    }
}
