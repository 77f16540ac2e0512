//! Tabs. They live in the registry so that a block and its place in a layout change in one commit.

use actix::prelude::*;
use troupe_protocol::{BlockId, Closed, Error, ErrorCode, Event, Layout, Name, Tab, TabId, limits};

use super::{Procedure, Registry, State, layout, names};
use crate::now_ms;
use crate::store::Table;

pub(super) const TABS: Table<Tab> = Table::new("tab");

/// Where a block is to go.
pub(super) enum Destination {
    Nowhere,
    Known(TabId),
    New(Name),
}

impl State {
    /// By its name, which is unique, or by its id or a unique prefix of that.
    pub(super) fn tab(&self, target: &str) -> Result<&Tab, Error> {
        let by_id: Vec<&Tab> = self.tabs.iter().filter(|tab| tab.tabid.starts_with(target)).collect();
        match (self.tabs.iter().find(|tab| tab.name.is(target)), by_id.as_slice()) {
            (Some(tab), _) | (None, &[tab]) => Ok(tab),
            (None, []) => {
                Err(Error::not_found(format!("no tab has the name or id {target:?}; see `troupe tab ls`")))
            }
            (None, _) => Err(Error::new(
                ErrorCode::Ambiguous,
                format!("several tabs have an id that begins {target:?}"),
            )),
        }
    }

    /// Checks a target for [`State::place`]. A short word is a name, even if some id begins with it.
    pub(super) fn destination(&self, target: &str) -> Result<Destination, Error> {
        match self.tab(target) {
            _ if target.is_empty() => Ok(Destination::Nowhere),
            Ok(tab) if tab.name.is(target) || target.len() >= tab.tabid.short().len() => {
                Ok(Destination::Known(tab.tabid))
            }
            Err(error) if target.parse::<TabId>().is_ok() => Err(error),
            _ => self.check_new_tab(target.parse()?).map(Destination::New),
        }
    }

    pub(super) fn place(&mut self, block: BlockId, destination: Destination) {
        let to = match destination {
            Destination::Nowhere => None,
            Destination::Known(tab) => Some(tab),
            Destination::New(name) => Some(self.add_tab(name)),
        };
        if self.reassign(block, to)
            && let Some(to) = to
        {
            self.edit_tab(to, |tab| tab.layout = Some(layout::with(tab.layout.take(), block)));
        }
    }

    /// Prunes the block from its old tab, and records the new one. Returns whether that is a change.
    fn reassign(&mut self, block: BlockId, to: Option<TabId>) -> bool {
        let Some(from) =
            self.slots.get(&block).map(|slot| slot.block.record().tab).filter(|from| *from != to)
        else {
            return false;
        };
        if let Some(from) = from {
            self.edit_tab(from, |tab| {
                tab.layout = tab.layout.take().and_then(|old| layout::without(old, block))
            });
        }
        self.edit(block, |record| record.tab = to);
        true
    }

    fn check_new_tab(&self, name: Name) -> Result<Name, Error> {
        if self.tabs.len() >= limits::TABS {
            return Err(Error::new(
                ErrorCode::Busy,
                format!("{} tabs are open, which is the limit", limits::TABS),
            ));
        }
        self.check_unused(name)
    }

    fn check_unused(&self, name: Name) -> Result<Name, Error> {
        match self.tabs.iter().any(|tab| tab.name.is(name.as_str())) {
            true => Err(Error::new(ErrorCode::Conflict, format!("there is already a tab called {name}"))),
            false => Ok(name),
        }
    }

    fn add_tab(&mut self, name: Name) -> TabId {
        // Tabs are ordered by this, so no two may share it.
        let created_ms = now_ms().max(self.tabs.last().map_or(0, |last| last.created_ms + 1));
        let tabid = TabId::random();
        self.tabs.push(Tab { tabid, name, layout: None, created_ms });
        self.edit_tab(tabid, |_| ());
        tabid
    }

    pub(super) fn remove_if_empty(&mut self, tabid: TabId) -> bool {
        let is_removed =
            self.tabs.extract_if(.., |tab| tab.tabid == tabid && tab.layout.is_none()).count() > 0;
        if is_removed {
            self.changes = std::mem::take(&mut self.changes).remove(TABS, tabid);
            self.services.bus.publish(Event::TabClosed { tabid });
        }
        is_removed
    }

    fn edit_tab(&mut self, id: TabId, change: impl FnOnce(&mut Tab)) {
        if let Some(tab) = self.tabs.iter_mut().find(|tab| tab.tabid == id) {
            change(tab);
            self.changes = std::mem::take(&mut self.changes).put(TABS, id, tab);
            self.services.bus.publish(Event::TabChanged(tab.clone()));
        }
    }

    fn change_tab(&mut self, change: ChangeTab) -> Result<Tab, Error> {
        let id = match change {
            ChangeTab::Open(name) => {
                let name = name
                    .or_else(|| names::unused("tab", |name| self.tabs.iter().any(|tab| tab.name.is(name))));
                let name = self.check_new_tab(name.ok_or_else(|| Error::invalid("the tab needs a name"))?)?;
                self.add_tab(name)
            }
            ChangeTab::Update { target, name, layout } => {
                let tab = self.tab(&target)?.clone();
                let name = name
                    .map(|name| if tab.name.is(name.as_str()) { Ok(name) } else { self.check_unused(name) });
                let name = name.transpose()?.unwrap_or_else(|| tab.name.clone());
                if let Some(layout) = &layout {
                    self.check_layout(&tab, layout)?;
                    layout.blocks().into_iter().for_each(|block| _ = self.reassign(block, Some(tab.tabid)));
                }
                self.edit_tab(tab.tabid, |tab| (tab.name, tab.layout) = (name, layout.or(tab.layout.take())));
                tab.tabid
            }
        };
        self.tab(&id.to_string()).cloned()
    }

    fn check_layout(&self, tab: &Tab, layout: &Layout) -> Result<(), Error> {
        layout::check(layout)?;
        let blocks = layout.blocks();
        blocks.iter().try_for_each(|block| self.open_block(*block).map(drop))?;
        match blocks_of(tab).into_iter().find(|member| !blocks.contains(member)) {
            None => Ok(()),
            Some(left_out) => Err(Error::new(
                ErrorCode::Conflict,
                format!(
                    "the layout leaves out block {}, which is in this tab; read the tab again",
                    left_out.short()
                ),
            )),
        }
    }
}

fn blocks_of(tab: &Tab) -> Vec<BlockId> {
    tab.layout.as_ref().map_or(Vec::new(), Layout::blocks)
}

/// All tabs, oldest first; or the one that a target means.
#[derive(Clone, Message)]
#[rtype(result = "Result<Vec<Tab>, Error>")]
pub(crate) struct FindTabs(pub Option<String>);

impl Handler<FindTabs> for Registry {
    type Result = Result<Vec<Tab>, Error>;

    fn handle(&mut self, FindTabs(target): FindTabs, _: &mut Context<Self>) -> Self::Result {
        target
            .map_or_else(|| Ok(self.state.tabs.clone()), |target| Ok(vec![self.state.tab(&target)?.clone()]))
    }
}

#[derive(Message)]
#[rtype(result = "Result<Tab, Error>")]
pub(crate) enum ChangeTab {
    Open(Option<Name>),
    Update { target: String, name: Option<Name>, layout: Option<Layout> },
}

impl Handler<ChangeTab> for Registry {
    type Result = Procedure<Tab>;

    fn handle(&mut self, change: ChangeTab, _: &mut Context<Self>) -> Self::Result {
        let changed = self.state.change_tab(change);
        self.once_stored(changed)
    }
}

/// Closes a tab's blocks together, and then the tab.
#[derive(Clone, Message)]
#[rtype(result = "Result<Vec<Closed>, Error>")]
pub(crate) struct CloseTab(pub TabId);

impl Handler<CloseTab> for Registry {
    type Result = Procedure<Vec<Closed>>;

    fn handle(&mut self, CloseTab(tabid): CloseTab, _: &mut Context<Self>) -> Self::Result {
        let members = move |this: &Self| this.state.tab(&tabid.to_string()).map_or(Vec::new(), blocks_of);
        Box::pin(self.close_all(members(self)).and_then(move |closed, this, _| {
            // A block that came in meanwhile was not asked to close.
            members(this).into_iter().for_each(|block| this.state.place(block, Destination::Nowhere));
            this.state.remove_if_empty(tabid);
            this.once_stored(Ok(closed))
        }))
    }
}
