//! Tabs and their layouts.

use troupe_protocol::command::{CloseTab, GetTab, ListTabs, OpenTab, UpdateTab};
use troupe_protocol::{Closed, Error, Tab};

use super::Run;
use crate::registry::{self, ChangeTab, FindTabs};
use crate::{Caller, Runtime};

impl Runtime {
    pub(super) async fn tab(&self, target: String) -> Result<Tab, Error> {
        let mut found = self.services.registry.insist(FindTabs(Some(target))).await??;
        found.pop().ok_or_else(|| Error::not_found("there is no such tab"))
    }
}

impl Run for ListTabs {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Vec<Tab>, Error> {
        runtime.services.registry.insist(FindTabs(None)).await?
    }
}

impl Run for GetTab {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Tab, Error> {
        runtime.tab(self.tab).await
    }
}

impl Run for OpenTab {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Tab, Error> {
        caller.must_be_operator("arrange tabs")?;
        runtime.services.registry.ask(ChangeTab::Open(self.name)).await?
    }
}

impl Run for UpdateTab {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Tab, Error> {
        caller.must_be_operator("arrange tabs")?;
        runtime
            .services
            .registry
            .ask(ChangeTab::Update { target: self.tab, name: self.name, layout: self.layout })
            .await?
    }
}

impl Run for CloseTab {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Vec<Closed>, Error> {
        caller.must_be_operator("close a tab")?;
        runtime.services.registry.insist(registry::CloseTab(runtime.tab(self.tab).await?.tabid)).await?
    }
}
