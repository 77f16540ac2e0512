//! An agent's wait for its container.

use actix::prelude::*;
use troupe_protocol::InstallState;

use super::Agent;
use crate::block::contained::{News, Prepares};

impl Agent {
    /// Begins to prepare its container if a process is wanted, and gives that up once none is.
    pub(super) fn tend_container(&mut self, is_wanted: bool, ctx: &mut Context<Self>) {
        match (is_wanted, self.preparing) {
            (true, None) => self.preparing = Some(self.state.block.prepare_container(ctx)),
            (false, Some(preparing)) => {
                ctx.cancel_future(preparing);
                self.end_preparation("it was interrupted");
                self.step(ctx);
            }
            _ => {}
        }
    }

    /// An install that has not said how it ended never will.
    pub(super) fn end_preparation(&mut self, why: &str) {
        (self.preparing, self.progress) = (None, None);
        if let Some(open) = self.journal.saved.installing.take() {
            self.conversation().show_install(open.failed(why.to_owned()));
        }
    }
}

impl Prepares for Agent {
    fn hear_of_container(&mut self, news: News, ctx: &mut Context<Self>) {
        match news {
            News::Progress(words) => self.progress = Some(words),
            News::Note(note) => self.conversation().note(&note),
            News::Notice(notice) => {
                let open = Some(notice.clone()).filter(|notice| notice.state == InstallState::Installing);
                (self.progress, self.journal.saved.installing) =
                    (open.as_ref().map(ToString::to_string), open);
                self.conversation().show_install(notice);
            }
            News::Cut => self.end_preparation("it was cut short"),
            News::Done(ready) => {
                self.end_preparation("it was cut short");
                self.journal.saved.pins = ready.as_ref().map(|ready| ready.pins.clone()).unwrap_or_default();
                return self.start(ready.map(Some), ctx);
            }
        }
        self.step(ctx);
    }
}
