//! An agent's process: starting it, taking it back, replacing it, and its end.

use actix::prelude::*;
use troupe_protocol::keeper::{Child, Exit, Reach, Request};
use troupe_protocol::text::printable;
use troupe_protocol::{Error, ErrorCode};

use super::{Agent, disk_error};
use crate::block::core::Life;
use crate::block::{Drain, Ending, Halt, Resync};
use crate::kernel::{Deferred, crash};
use crate::process::Adopted;

const STOPPED: &str = "troupe was stopped during this turn";

impl Agent {
    pub(super) fn recover(&mut self, ctx: &mut Context<Self>) {
        let (keeper, id) = (self.state.block.services.keeper.clone(), self.state.block.id);
        let adopted = async move { keeper.adopt(id).await }.into_actor(self);
        ctx.wait(adopted.then(|adopted, this, ctx| {
            match (adopted.unwrap_or_else(|error| crash(error)), this.journal.saved.life) {
                (Some(adopted), life) if life.is_exit_of(adopted.child) => {}
                (Some(adopted), _) => this.attach(adopted, ctx),
                (None, Life::Running(_)) => {
                    this.drain_pipes();
                    this.process_ended(Life::Lost, STOPPED, true);
                }
                (None, Life::NotStarted) => this.journal.saved.is_asleep = true,
                (None, Life::Exited(..) | Life::Lost) => {}
            }
            this.fetch_mail()
        }));
    }

    pub(super) fn wants_process(&self) -> bool {
        let is_wanted = !self.waiting.is_empty() || !self.starting.is_empty() || self.state.is_replacing;
        is_wanted && self.pipes.is_none() && self.state.ending.is_none()
    }

    /// Acts once the outbox is empty, when the last process's frames and session are dealt with.
    pub(super) fn tend_process(&mut self, ctx: &mut Context<Self>) {
        if self.pipes.is_some() || !self.conversation().outbox.is_empty() {
            return;
        }
        self.draining.drain(..).for_each(|asker| asker.send(()));
        if self.wants_process() {
            self.start(ctx);
        }
    }

    /// Nothing else happens meanwhile.
    fn start(&mut self, ctx: &mut Context<Self>) {
        self.journal.clear_stdout().unwrap_or_else(|error| crash(disk_error(error)));
        self.state.is_replacing = false;
        self.state.stderr.clear();
        let (launch, keeper) =
            (self.state.block.launch(None, None), self.state.block.services.keeper.clone());
        let spawned = async move { Ok::<_, Error>(keeper.spawn(launch?).await?) };
        ctx.wait(spawned.into_actor(self).map(|spawned, this, ctx| {
            let outcome = spawned.map(|adopted| this.attach(adopted, ctx));
            if let Err(error) = &outcome {
                let reason = format!("the agent could not start: {error}");
                for letter in std::mem::take(&mut this.waiting) {
                    this.conversation().refuse(&letter, &reason);
                }
                (this.journal.saved.life, this.journal.saved.is_asleep) = (Life::Lost, false);
                this.reason = Some(reason);
            }
            let askers = std::mem::take(&mut this.starting);
            this.step(ctx);
            askers.into_iter().for_each(|asker| asker.send(outcome.clone()));
        }));
    }

    fn attach(&mut self, Adopted { child, fds }: Adopted<2>, ctx: &mut Context<Self>) {
        (self.journal.saved.life, self.journal.saved.is_asleep, self.reason) =
            (Life::Running(child), false, None);
        self.read_pipes(fds, ctx);
        self.consume_output();
        let (keeper, id) = (self.state.block.services.keeper.clone(), self.state.block.id);
        let exit = async move { keeper.wait(id, child.spawn).await };
        ctx.spawn(exit.into_actor(self).map(move |exit, this, ctx| {
            this.exited(child, exit.unwrap_or_else(|error| crash(error)), ctx);
        }));
    }

    fn exited(&mut self, child: Child, exit: Exit, ctx: &mut Context<Self>) {
        self.drain_pipes();
        let asked = match self.state.ending {
            Some(Ending::Stop) => Some(STOPPED),
            Some(Ending::Close) => Some("the agent was closed during this turn"),
            None => self.state.is_replacing.then_some("the agent was restarted during this turn"),
        };
        let stderr = printable(String::from_utf8_lossy(&self.state.stderr).trim());
        let death = format!("the agent {exit}{}{stderr}", if stderr.is_empty() { "" } else { ": " });
        self.process_ended(Life::Exited(child, exit), asked.unwrap_or(&death), asked.is_some());
        self.save();

        let (keeper, block) = (self.state.block.services.keeper.clone(), self.state.block.id);
        let released = async move { keeper.order(Request::Release { block, spawn: child.spawn }).await };
        ctx.wait(released.into_actor(self).then(|_, this, _| this.fetch_mail()));
    }

    /// The mail must be fetched again after this, since some may have been given back.
    fn process_ended(&mut self, life: Life, how: &str, was_asked_to: bool) {
        let was_expected = self.conversation().process_ended(how, was_asked_to);
        (self.journal.saved.life, self.journal.saved.is_asleep) = (life, was_expected);
        self.reason = (!was_expected).then(|| how.to_owned());
        self.waiting.clear();
    }
}

impl Handler<Resync> for Agent {
    type Result = Deferred<Result<(), Error>>;

    fn handle(&mut self, Resync { force, respawn_if_done }: Resync, ctx: &mut Context<Self>) -> Self::Result {
        let block = self.state.block.clone();
        if self.state.ending.is_some() {
            return Deferred::now(Err(Error::new(
                ErrorCode::Conflict,
                format!("{} is closing", block.label()),
            )));
        }
        match self.journal.saved.life {
            Life::Running(_) if self.state.is_replacing => {}
            Life::Running(_) if !force => return Deferred::now(Ok(())),
            Life::Running(_) => {
                // A program that could not be started again is not ended.
                if let Err(error) = block.launch(None, None) {
                    return Deferred::now(Err(error));
                }
                self.state.is_replacing = true;
                let ended = async move { block.services.keeper.end(block.id, Reach::Root).await };
                ctx.spawn(
                    ended.into_actor(self).map(|ended, _, _| ended.unwrap_or_else(|error| crash(error))),
                );
            }
            _ if force || respawn_if_done || self.journal.saved.is_asleep => {}
            _ => return Deferred::now(Err(block.already_exited())),
        }
        let reply = Deferred::later();
        self.starting.push(reply.clone());
        self.step(ctx);
        reply
    }
}

impl Handler<Halt> for Agent {
    type Result = ();

    fn handle(&mut self, Halt(ending): Halt, _: &mut Context<Self>) {
        self.state.ending.get_or_insert(ending);
        self.starting.clear();
    }
}

impl Handler<Drain> for Agent {
    type Result = Deferred<()>;

    fn handle(&mut self, _: Drain, ctx: &mut Context<Self>) -> Deferred<()> {
        let reply = Deferred::later();
        self.draining.push(reply.clone());
        self.step(ctx);
        reply
    }
}
