//! What either kind of block asks of the keeper. A keeper that cannot be reached crashes the actor,
//! which then tries again.

use actix::prelude::*;
use troupe_protocol::keeper::{Child, Exit, Launch, Reach, Request};
use troupe_protocol::{Error, ErrorCode, Meta, meta};

use super::BlockCore;
use crate::attention::Withdraw;
use crate::kernel::crash;
use crate::messaging::ProcessEnded;
use crate::process::{Adopted, Mark, Process};
use crate::{registry, watchdog};

impl BlockCore {
    pub(super) fn adopt<const FDS: usize>(&self) -> impl Future<Output = Option<Adopted<FDS>>> + use<FDS> {
        let (keeper, id) = (self.services.keeper.clone(), self.id);
        async move { keeper.adopt(id).await.unwrap_or_else(|error| crash(error)) }
    }

    pub(super) fn spawn<const FDS: usize>(
        &self,
        launch: Result<Launch, Error>,
    ) -> impl Future<Output = Result<Adopted<FDS>, Error>> + use<FDS> {
        let keeper = self.services.keeper.clone();
        async move { Ok(keeper.spawn(launch?).await?) }
    }

    /// Does what follows a start, or the taking back of a process, and waits for its exit.
    pub(super) fn follow(&self, child: Child) -> impl Future<Output = Exit> + use<> {
        let services = self.services.clone();
        self.touch();
        if self.spec().is_ok_and(|spec| spec.start.once) {
            let meta = Meta::from_iter(
                [meta::CMD_RUN_ONCE, meta::CMD_RUN_ON_START].map(|key| (key.to_owned(), false.into())),
            );
            drop(services.registry.tell(registry::Update { meta, ..registry::Update::of(self.id) }));
        }
        let id = self.id;
        async move { services.keeper.wait(id, child.spawn).await.unwrap_or_else(|error| crash(error)) }
    }

    /// A terminal's process has gone, and what lasted for it goes too. None stands for whichever it was.
    pub(super) fn drop_what_it_asked(&self, child: Option<Child>) {
        let (id, services) = (self.id, &self.services);
        let registered = self.record().registration.as_ref().and_then(|registration| registration.spawn_ms);
        if let Some(spawn_ms) =
            child.map(|child| child.spawn_ms).or(registered).filter(|_| registered.is_some())
        {
            drop(services.registry.tell(registry::Unregister::Exited { id, spawn_ms }));
        }
        drop(services.messaging.tell(ProcessEnded(id)));
        drop(services.attention.tell(Withdraw::AskedBy(id)));
    }

    /// The watchdog sees a process once it is in the status of a block that the registry lists.
    pub fn remind_watchdog(&self) {
        if self.spec().is_ok_and(|spec| spec.limits.is_set()) {
            drop(self.services.watchdog.tell(watchdog::Review));
        }
    }

    /// Whether anything that it started still runs.
    pub(super) fn has_processes(&self) -> bool {
        Process::all().any(|process| process.mark() == Some(Mark::of(self.id)) && process.program().is_some())
    }

    /// Begins to end its processes. The actor hears of it as it does of any exit.
    pub(super) fn end<A: Actor<Context = Context<A>>>(&self, reach: Reach, ctx: &mut Context<A>) {
        let (keeper, id, root) = (self.services.keeper.clone(), self.id, self.status().shellprocpid);
        ctx.spawn(fut::wrap_future(async move {
            _ = keeper.end(id, root, reach).await.unwrap_or_else(|error| crash(error))
        }));
    }

    /// None releases whichever child has exited.
    pub fn release(&self, child: Option<Child>) -> impl Future<Output = Result<(), Error>> + use<> {
        let keeper = self.services.keeper.clone();
        let release = Request::Release { block: self.id, spawn: child.map(|child| child.spawn) };
        async move { Ok(keeper.order(release).await?) }
    }

    pub fn already_exited(&self) -> Error {
        Error::new(
            ErrorCode::AlreadyExited,
            format!("{} has exited; `troupe restart` runs it again", self.label()),
        )
    }

    /// The error for whatever is asked of a block that is closing.
    pub fn is_closing(&self) -> Error {
        Error::new(ErrorCode::Conflict, format!("{} is closing", self.label()))
    }
}
