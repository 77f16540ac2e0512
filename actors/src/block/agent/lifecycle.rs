//! An agent's process: starting it, taking it back, replacing it, and its end.

use actix::prelude::*;
use troupe_protocol::Error;
use troupe_protocol::keeper::{Child, Exit, Reach};
use troupe_protocol::text::printable;

use super::{Agent, disk_error};
use crate::block::core::Life;
use crate::block::{Drain, Ending, Halt, Resync, Stop};
use crate::kernel::{Deferred, crash};
use crate::process::Adopted;

const STOPPED: &str = "troupe was stopped during this turn";

impl Agent {
    pub(super) fn recover(&mut self, ctx: &mut Context<Self>) {
        ctx.wait(self.state.block.adopt().into_actor(self).then(|adopted, this, ctx| {
            match (adopted, this.journal.saved.life) {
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
        (self.state.is_replacing, self.state.stop_reason) = (false, None);
        self.state.stderr.clear();
        let spawned = self.state.block.spawn(self.state.block.plan(None).and_then(|plan| plan.prepare(None)));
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
        let exit = self.state.block.follow(child).into_actor(self);
        ctx.spawn(exit.map(move |exit, this, ctx| this.exited(child, exit, ctx)));
    }

    fn exited(&mut self, child: Child, exit: Exit, ctx: &mut Context<Self>) {
        self.drain_pipes();
        let stop_reason = self.state.stop_reason.take();
        let asked = match self.state.ending {
            Some(Ending::Stop) => Some(STOPPED),
            Some(Ending::Close) => Some("the agent was closed during this turn"),
            None => self
                .state
                .is_replacing
                .then_some("the agent was restarted during this turn")
                .or(stop_reason.as_deref()),
        };
        let stderr = printable(String::from_utf8_lossy(&self.state.stderr).trim());
        let death = format!("the agent {exit}{}{stderr}", if stderr.is_empty() { "" } else { ": " });
        if asked.is_none() && self.journal.saved.conversation.is_busy() {
            // The tool that it was running would go on beside its successor.
            self.state.block.end(Reach::Tree, ctx);
        }
        if let Some(reason) = stop_reason.as_ref().filter(|_| !self.journal.saved.conversation.is_busy()) {
            self.conversation().note(reason);
        }
        self.process_ended(Life::Exited(child, exit), asked.unwrap_or(&death), asked.is_some());
        self.save();

        let released = self.state.block.release(Some(child));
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

    fn handle(
        &mut self,
        Resync { force, respawn_if_done, .. }: Resync,
        ctx: &mut Context<Self>,
    ) -> Self::Result {
        let block = self.state.block.clone();
        if self.state.ending.is_some() {
            return Deferred::now(Err(block.is_closing()));
        }
        match self.journal.saved.life {
            Life::Running(_) if self.state.is_replacing => {}
            Life::Running(_) if !force => return Deferred::now(Ok(())),
            Life::Running(_) => {
                // A program that could not be started again is not ended.
                if let Err(error) = block.plan(None) {
                    return Deferred::now(Err(error));
                }
                self.state.is_replacing = true;
                block.end(Reach::Root, ctx);
            }
            _ if force => {}
            _ if !respawn_if_done && !self.journal.saved.is_asleep => {
                return Deferred::now(Err(block.already_exited()));
            }
            _ if block.spec().is_ok_and(|spec| !spec.start.unasked) => return Deferred::now(Ok(())),
            _ => {}
        }
        let reply = Deferred::later();
        self.starting.push(reply.clone());
        self.step(ctx);
        reply
    }
}

impl Handler<Stop> for Agent {
    type Result = ();

    fn handle(&mut self, Stop { spawn_ms, reason }: Stop, ctx: &mut Context<Self>) {
        if self.journal.saved.life.running().is_some_and(|child| child.spawn_ms == spawn_ms)
            && !self.state.is_replacing
        {
            self.state.stop_reason = Some(reason);
            self.state.block.end(Reach::Tree, ctx);
        }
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
