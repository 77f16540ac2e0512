//! A terminal's process: starting it, taking it back, replacing it, and its exit.

use std::path::PathBuf;

use actix::prelude::*;
use troupe_protocol::keeper::{Child, Exit, Reach, Request};
use troupe_protocol::{BlockState, Controller, Error, ErrorCode};

use super::Terminal;
use crate::block::core::Life;
use crate::block::{Drain, Ending, Halt, Resync};
use crate::kernel::{Deferred, crash};
use crate::process::{Adopted, watch};
use crate::registry;

impl Terminal {
    pub(super) fn recover(&mut self, ctx: &mut Context<Self>) {
        if self.state.is_new {
            return;
        }
        let (keeper, id) = (self.state.block.services.keeper.clone(), self.state.block.id);
        ctx.wait(async move { keeper.adopt(id).await }.into_actor(self).map(|adopted, this, ctx| {
            match (adopted.unwrap_or_else(|error| crash(error)), this.life()) {
                (Some(adopted), life) if life.is_exit_of(adopted.child) => this.wrap_up(ctx),
                (Some(adopted), _) => this.attach(adopted, ctx),
                (None, Life::Exited(..)) => {}
                (None, _) => this.come_back(ctx),
            }
            this.observe(ctx);
            this.fetch_mail(ctx);
        }));
    }

    /// The process went with the keeper. A shell starts again where it was; a command is not run unasked.
    fn come_back(&mut self, ctx: &mut Context<Self>) {
        let block = &self.state.block;
        let is_shell =
            block.spec().is_ok_and(|spec| spec.controller == Controller::Shell && spec.command.is_none());
        if is_shell && self.state.ending.is_none() {
            self.note("troupe was stopped; this is a new shell", ctx);
            let cwd = self.run().cwd.clone();
            return self.start(cwd, ctx);
        }
        self.reason = Some("troupe was stopped while it ran".to_owned());
        self.run().life = Life::Lost;
    }

    /// Answers those in `replacing`. No mail is handled meanwhile.
    fn start(&mut self, cwd: Option<PathBuf>, ctx: &mut Context<Self>) {
        self.state.is_new = false;
        let block = &self.state.block;
        let (launch, keeper) =
            (block.launch(Some(self.pane.size()), cwd.as_deref()), block.services.keeper.clone());
        let spawned = async move { Ok::<_, Error>(keeper.spawn(launch?).await?) };
        ctx.wait(spawned.into_actor(self).map(|spawned, this, ctx| {
            let had_exited = matches!(this.life(), Life::Exited(..));
            let outcome = spawned.map(|adopted| this.attach(adopted, ctx));
            match &outcome {
                Ok(()) if had_exited => {
                    let batch = this.store_run();
                    this.state.block.services.store.commit_unwatched(batch);
                }
                Ok(()) => {}
                Err(error) => {
                    this.note(&format!("cannot start: {error}"), ctx);
                    this.reason = Some(error.message.clone());
                    this.run().life = Life::Lost;
                }
            }
            this.show_status(BlockState::Working);
            this.serve_viewers();
            this.settle(ctx);
            this.replacing.drain(..).for_each(|asker| asker.send(outcome.clone()));
        }));
    }

    fn attach(&mut self, Adopted { child, fds: [master] }: Adopted<1>, ctx: &mut Context<Self>) {
        self.pty = Some(watch(master).unwrap_or_else(|error| crash(error)));
        self.run().life = Life::Running(child);
        self.reason = None;
        self.apply_size();
        self.read_output(child, ctx);
        self.write_input(ctx);
        let (keeper, id) = (self.state.block.services.keeper.clone(), self.state.block.id);
        let exit = async move { keeper.wait(id, child.spawn).await };
        ctx.spawn(exit.into_actor(self).map(move |exit, this, ctx| {
            this.exited(child, exit.unwrap_or_else(|error| crash(error)), ctx);
        }));
    }

    fn exited(&mut self, child: Child, exit: Exit, ctx: &mut Context<Self>) {
        self.drain_output(ctx);
        self.pty = None;
        self.state.input.clear();
        self.state.has_draft = false;
        if self.state.ending == Some(Ending::Stop) {
            // Not recorded, so the next start treats it as it does a reboot.
            self.run().life = Life::Lost;
        } else {
            self.run().life = Life::Exited(child, exit);
            self.reset_modes(ctx);
            self.wrap_up(ctx);
        }
        if self.replacing.is_empty() {
            self.observe(ctx);
            self.serve_viewers();
        }
        self.draining.drain(..).for_each(|asker| asker.send(()));
    }

    /// Stores the exit, and only then lets the keeper forget it.
    fn wrap_up(&mut self, ctx: &mut Context<Self>) {
        let Life::Exited(child, exit) = self.life() else { return };
        let block = self.state.block.clone();
        if self.state.ending.is_some() {
            return self.refuse_replacing();
        }
        if !self.replacing.is_empty() {
            self.note("restarted", ctx);
            return self.start(None, ctx);
        }
        let closes = exit == Exit::Code(0) && block.spec().is_ok_and(|spec| spec.close_on_exit);
        if closes && block.services.registry.tell(registry::Close(block.id)).is_ok() {
            return;
        }
        let batch = self.store_run();
        let stored = block.services.store.commit(batch);
        let released = async move {
            stored.await?;
            Ok::<_, Error>(
                block.services.keeper.order(Request::Release { block: block.id, spawn: child.spawn }).await?,
            )
        };
        ctx.spawn(released.into_actor(self).map(|released, this, _| {
            if let Err(error) = released {
                tracing::warn!(actor = %this.state.block.id, "cannot record the exit: {error}");
            }
        }));
    }

    fn refuse_replacing(&mut self) {
        let closing = Error::new(ErrorCode::Conflict, format!("{} is closing", self.state.block.label()));
        self.replacing.drain(..).for_each(|asker| asker.send(Err(closing.clone())));
    }
}

impl Handler<Resync> for Terminal {
    type Result = Deferred<Result<(), Error>>;

    fn handle(&mut self, Resync { force, respawn_if_done }: Resync, ctx: &mut Context<Self>) -> Self::Result {
        let block = self.state.block.clone();
        let reply = Deferred::later();
        match self.life() {
            Life::Running(_) if !force && self.replacing.is_empty() => return Deferred::now(Ok(())),
            Life::Exited(..) | Life::Lost if !force && !respawn_if_done => {
                return Deferred::now(Err(block.already_exited()));
            }
            _ => self.replacing.push(reply.clone()),
        }
        match self.life() {
            _ if self.state.ending.is_some() => self.refuse_replacing(),
            Life::Running(_) if self.replacing.len() > 1 => {}
            Life::Running(_) => {
                // A program that could not be started again is not ended.
                if let Err(error) = block.launch(None, None) {
                    self.replacing.clear();
                    return Deferred::now(Err(error));
                }
                let ended = async move { block.services.keeper.end(block.id, Reach::Root).await };
                ctx.spawn(
                    ended.into_actor(self).map(|ended, _, _| ended.unwrap_or_else(|error| crash(error))),
                );
            }
            Life::NotStarted => self.start(None, ctx),
            Life::Exited(..) | Life::Lost => {
                self.note("restarted", ctx);
                self.start(None, ctx);
            }
        }
        reply
    }
}

impl Handler<Halt> for Terminal {
    type Result = ();

    fn handle(&mut self, Halt(ending): Halt, _: &mut Context<Self>) {
        if ending == Ending::Stop {
            self.remember_cwd();
        }
        self.state.ending.get_or_insert(ending);
    }
}

impl Handler<Drain> for Terminal {
    type Result = Deferred<()>;

    fn handle(&mut self, _: Drain, _: &mut Context<Self>) -> Deferred<()> {
        if self.pty.is_none() {
            return Deferred::now(());
        }
        let reply = Deferred::later();
        self.draining.push(reply.clone());
        reply
    }
}
