//! Saved launchers.

use troupe_protocol::command::{Done, ListWidgets, OpenBlock, OpenWidget, RemoveWidget, SaveWidget};
use troupe_protocol::{Block, Error, ErrorCode, Name, Widget, limits, meta};

use super::Run;
use crate::attention::WIDGETS;
use crate::block::Spec;
use crate::store::Batch;
use crate::{Caller, Runtime};

impl Runtime {
    /// Checks that a widget could be saved, and says what it would run.
    pub(super) fn check_widget(&self, widget: &Widget) -> Result<String, Error> {
        let (spec, saved) =
            (Spec::parse(&widget.meta, &self.services.settings)?, self.services.store.all(WIDGETS)?);
        let is_new = saved.iter().all(|other| !other.name.is(widget.name.as_str()));
        if is_new && saved.len() >= limits::WIDGETS {
            return Err(Error::new(
                ErrorCode::Busy,
                format!("{} widgets are saved, which is the limit", saved.len()),
            ));
        }
        let replaces = if is_new { "" } else { ", in place of the one of that name" };
        Ok(format!("Save the launcher {}{replaces}: {spec}", widget.name))
    }

    fn widget(&self, name: &Name) -> Result<Widget, Error> {
        let widget = self.services.store.get(WIDGETS, name.lowercase())?;
        widget.ok_or_else(|| {
            Error::not_found(format!("there is no widget {name}; `troupe widget ls` lists them"))
        })
    }
}

impl Run for ListWidgets {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Vec<Widget>, Error> {
        let widgets = runtime.services.store.all(WIDGETS)?.into_iter();
        Ok(widgets.map(|widget| Widget { meta: meta::shown(&widget.meta), ..widget }).collect())
    }
}

impl Run for SaveWidget {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        caller.must_be_operator("save a widget, only propose one")?;
        runtime.check_widget(&self.widget)?;
        let batch = Batch::default().put(WIDGETS, self.widget.name.lowercase(), &self.widget);
        runtime.services.store.commit(batch).await.map(|()| Done {})
    }
}

impl Run for RemoveWidget {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        caller.must_be_operator("remove a widget")?;
        runtime.widget(&self.name)?;
        runtime
            .services
            .store
            .commit(Batch::default().remove(WIDGETS, self.name.lowercase()))
            .await
            .map(|()| Done {})
    }
}

impl Run for OpenWidget {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Block, Error> {
        let meta = runtime.widget(&self.name)?.meta;
        OpenBlock { meta, tab: self.tab, ..OpenBlock::default() }.run(runtime, caller).await
    }
}
