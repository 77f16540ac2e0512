//! An agent's process: starting it, taking it back, replacing it, and its end.

use actix::prelude::*;
use troupe_protocol::keeper::{Child, Exit, Reach};
use troupe_protocol::{Error, TurnStatus};

use super::{Agent, disk_error};
use crate::block::core::Life;
use crate::block::{Drain, Ending, Halt, Resync, Stop};
use crate::container::Ready;
use crate::kernel::{Deferred, crash};
use crate::messaging::ProcessEnded;
use crate::process::Adopted;
use crate::registry;

const STOPPED: &str = "troupe was stopped during this turn";

impl Agent {
    pub(super) fn recover(&mut self, ctx: &mut Context<Self>) {
        let block = self.state.block.clone();
        let found = async move {
            let opener =
                block.record().agent().map(|opener| block.services.registry.insist(registry::Get(opener)));
            let opener =
                futures_util::future::OptionFuture::from(opener).await.and_then(|opener| opener.ok()?);
            (block.adopt().await, opener)
        };
        ctx.wait(found.into_actor(self).then(|(adopted, opener), this, ctx| {
            this.opener = opener;
            this.watch_opener(ctx);
            this.end_preparation("it was cut short");
            match (adopted, this.journal.saved.life) {
                (Some(adopted), life) if life.is_exit_of(adopted.child) => {}
                (Some(adopted), _) => this.attach(adopted, ctx),
                (None, Life::Running(_)) => this.process_ended(Life::Lost, None, Some(STOPPED)),
                (None, _) => {}
            }
            this.fetch_mail()
        }));
    }

    /// A process that ends with its turn is started only for a message.
    pub(super) fn wants_process(&self) -> bool {
        let (saved, conversation) = (&self.journal.saved, &self.journal.saved.conversation);
        let has_work =
            (!self.waiting.is_empty() || conversation.owes_prompt()) && conversation.pause().is_none();
        let is_asked = (!self.starting.is_empty() || saved.restart_is_due)
            && !self.agent_spec().is_some_and(|agent| agent.is_per_turn());
        (has_work || is_asked) && self.pipes.is_none() && self.state.ending.is_none()
    }

    /// A restart, and a change of model, effort or mode, wait for the turn's end.
    pub(super) fn replace_if_due(&mut self) {
        let is_outdated =
            self.agent_spec().is_some_and(|agent| self.journal.saved.conversation.is_outdated(&agent.setup));
        let is_about_to_work =
            self.pipes.is_some() && !self.waiting.is_empty() && !self.conversation().is_busy();
        self.journal.saved.restart_is_due |=
            is_outdated || (is_about_to_work && self.journal.saved.pins.have_slipped());
        if self.journal.saved.restart_is_due && !self.conversation().is_busy() {
            self.conversation().dismiss(TurnStatus::Aborted, "the agent was restarted");
        }
    }

    /// A start waits for an empty outbox, when the last process's frames and session are dealt with.
    pub(super) fn tend_process(&mut self, ctx: &mut Context<Self>) {
        if self.pipes.is_some() {
            if self.conversation().is_dismissed() && !std::mem::replace(&mut self.is_ending_process, true) {
                // A tool that is running goes with it. Work that it left in the background does not.
                let reach = if self.conversation().is_busy() { Reach::Family } else { Reach::Root };
                self.state.block.end(reach, ctx);
            }
        } else if self.conversation().outbox.is_empty() {
            self.draining.drain(..).for_each(|asker| asker.send(()));
            let is_wanted = self.wants_process();
            if self.state.block.is_contained() {
                self.tend_container(is_wanted, ctx);
            } else if is_wanted {
                self.start(Ok(None), ctx);
            }
            if is_wanted {
                return;
            }
            self.starting.drain(..).for_each(|asker| asker.send(Ok(())));
            if std::mem::take(&mut self.journal.saved.restart_is_due) {
                self.step(ctx);
            }
        }
    }

    /// `ready` is how the preparing of its container went, if it has one. Nothing else happens meanwhile.
    pub(super) fn start(&mut self, ready: Result<Option<Ready>, Error>, ctx: &mut Context<Self>) {
        self.journal.saved.restart_is_due = false;
        self.journal.clear_stdout().unwrap_or_else(|error| crash(disk_error(error)));
        self.state.stderr.clear();
        let dollars = self.conversation().dollars_left();
        let (block, is_unready) = (&self.state.block, ready.is_err());
        let spawned =
            block.spawn(ready.and_then(|ready| block.launch(block.plan_agent(dollars)?, None, ready)));
        ctx.wait(spawned.into_actor(self).map(move |spawned, this, ctx| {
            let outcome = spawned.map(|adopted| this.attach(adopted, ctx));
            if let Err(error) = &outcome {
                let reason = if is_unready {
                    error.to_string()
                } else {
                    format!("the agent could not start: {error}")
                };
                this.refuse_waiting(usize::MAX, TurnStatus::Failed, &reason);
                this.conversation().forget_owed();
                (this.journal.saved.life, this.journal.saved.failure) = (Life::Lost, Some(reason));
            }
            let askers = std::mem::take(&mut this.starting);
            this.step(ctx);
            askers.into_iter().for_each(|asker| asker.send(outcome.clone()));
        }));
    }

    fn attach(&mut self, Adopted { child, fds }: Adopted<2>, ctx: &mut Context<Self>) {
        if self.journal.saved.life != Life::Running(child) {
            let started = self.state.block.plan_agent(None).ok().and_then(|plan| plan.agent);
            match started {
                Some((dialect, start)) => {
                    // This brings `agent_spec` up to date.
                    self.conversation();
                    let setup = self.agent_spec().map(|agent| agent.setup.clone()).unwrap_or_default();
                    self.conversation().process_started(dialect, start, setup)
                }
                None => self.state.block.end(Reach::Root, ctx),
            }
        }
        (self.journal.saved.life, self.journal.saved.failure) = (Life::Running(child), None);
        self.is_ending_process = false;
        self.read_pipes(fds, ctx);
        self.consume_output();
        let exit = self.state.block.follow(child).into_actor(self);
        ctx.spawn(exit.map(move |exit, this, ctx| this.exited(child, exit, ctx)));
    }

    fn exited(&mut self, child: Child, exit: Exit, ctx: &mut Context<Self>) {
        let stopped = self.state.ending.map(|ending| match ending {
            Ending::Stop => STOPPED,
            Ending::Close => "the agent was closed during this turn",
        });
        self.read_available();
        let was_killed_at_work =
            exit.signal().is_some() && self.conversation().is_busy() && !self.conversation().is_dismissed();
        self.process_ended(Life::Exited(child, exit), Some(exit), stopped);
        self.save();
        let block = self.state.block.clone();
        let tidied = async move {
            // The tool that it was running would go on beside its successor.
            if was_killed_at_work && stopped.is_none() {
                drop(block.services.keeper.end(block.id, None, Reach::Tree).await);
            }
            block.release(Some(child)).await
        };
        ctx.wait(tidied.into_actor(self).then(|_, this, _| this.fetch_mail()));
    }

    /// The mail must be fetched again after this, since some may have been given back.
    fn process_ended(&mut self, life: Life, exit: Option<Exit>, stopped: Option<&str>) {
        self.close_pipes();
        let stderr = String::from_utf8_lossy(&self.state.stderr).into_owned();
        let failure = self.conversation().process_ended(exit, &stderr, stopped);
        (self.journal.saved.life, self.journal.saved.failure) = (life, failure);
        self.journal.saved.restart_is_due &= stopped.is_none();
        self.waiting.clear();
        drop(self.state.block.services.messaging.tell(ProcessEnded(self.state.block.id)));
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
        let (is_busy, saved) = (self.conversation().is_busy(), &mut self.journal.saved);
        let at_once = match saved.life {
            _ if self.state.ending.is_some() => Some(Err(block.is_closing())),
            Life::Running(_) if !force => Some(Ok(())),
            // A program that could not be started again is not ended.
            Life::Running(_) => block.plan_agent(None).err().map(Err),
            _ if force => None,
            _ if !respawn_if_done && saved.failure.is_some() => Some(Err(block.already_exited())),
            _ => block.spec().is_ok_and(|spec| !spec.start.unasked).then_some(Ok(())),
        };
        let reply = match at_once {
            Some(reply) => Deferred::now(reply),
            None => {
                // A container may take minutes, and whatever goes wrong is told to the first message.
                saved.restart_is_due = saved.life.running().is_some() || block.is_contained();
                if is_busy || block.is_contained() {
                    Deferred::now(Ok(()))
                } else {
                    Deferred::parked_in(&mut self.starting)
                }
            }
        };
        self.step(ctx);
        reply
    }
}

impl Handler<Stop> for Agent {
    type Result = ();

    fn handle(&mut self, Stop { spawn_ms, reason }: Stop, ctx: &mut Context<Self>) {
        if self.journal.saved.life.running().is_some_and(|child| child.spawn_ms == spawn_ms)
            && !self.conversation().is_dismissed()
        {
            if !self.conversation().is_busy() {
                self.conversation().note(&reason);
            }
            self.conversation().dismiss(TurnStatus::Aborted, &reason);
            (self.is_ending_process, self.journal.saved.restart_is_due) = (true, false);
            self.state.block.end(Reach::Tree, ctx);
            self.step(ctx);
        }
    }
}

impl Handler<Halt> for Agent {
    type Result = ();

    fn handle(&mut self, Halt(ending): Halt, ctx: &mut Context<Self>) {
        self.state.ending.get_or_insert(ending);
        self.starting.clear();
        self.tend_container(false, ctx);
    }
}

impl Handler<Drain> for Agent {
    type Result = Deferred<()>;

    fn handle(&mut self, _: Drain, ctx: &mut Context<Self>) -> Deferred<()> {
        let reply = Deferred::parked_in(&mut self.draining);
        self.step(ctx);
        reply
    }
}
