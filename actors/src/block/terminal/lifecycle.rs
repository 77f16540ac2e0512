//! A terminal's process: starting it, taking it back, replacing it, and its exit.

use std::path::PathBuf;
use std::time::Duration;

use actix::prelude::*;
use futures_util::TryFutureExt;
use rustix::process::Signal;
use troupe_protocol::keeper::{Child, Exit, Reach};
use troupe_protocol::{BlockState, Controller, Error};

use super::input::Reply;
use super::{Terminal, reach_of_root};
use crate::block::contained::{News, Prepares};
use crate::block::core::Life;
use crate::block::{Drain, Ending, Halt, Resync, Stop};
use crate::container::Ready;
use crate::kernel::{Deferred, crash};
use crate::process::{Adopted, Process, watch};
use crate::registry;

/// Erases the screen and its history, here and in every client.
const CLEAR: &[u8] = b"\x1b[H\x1b[2J\x1b[3J";

/// The time that jobs have to follow their shell out.
const JOBS_HANG_UP: Duration = Duration::from_millis(250);

/// The note between one run's output and the next one's.
pub(crate) const RESTARTED: &str = "restarted";

impl Terminal {
    pub(super) fn recover(&mut self, ctx: &mut Context<Self>) {
        if self.state.is_new {
            return;
        }
        ctx.wait(self.state.block.adopt().into_actor(self).map(|adopted, this, ctx| {
            match (adopted, this.life()) {
                (Some(adopted), life) if life.is_exit_of(adopted.child) => this.wrap_up(ctx),
                (Some(adopted), _) => {
                    if this.run().is_replacing {
                        this.replace(adopted.child, ctx);
                    }
                    this.attach(adopted, ctx);
                }
                (None, Life::Exited(..)) => {}
                (None, life) => this.come_back(life != Life::NotStarted, ctx),
            }
            this.observe(ctx);
            this.watch_lease(ctx);
            this.fetch_mail(ctx);
        }));
    }

    /// The process went with the keeper. A shell starts again where it was; a command is not run unasked.
    fn come_back(&mut self, had_started: bool, ctx: &mut Context<Self>) {
        self.run().is_replacing = false;
        if had_started {
            self.state.block.drop_what_it_asked(None);
        }
        let spec = self.state.block.spec().ok();
        if !had_started && spec.as_ref().is_some_and(|spec| !spec.start.unasked) {
            return;
        }
        let is_shell = spec
            .is_some_and(|spec| spec.controller == Some(Controller::Shell) && spec.is_interactive_shell());
        let is_wanted = self.state.ending.is_none() && !self.state.block.record().is_closing;
        if is_wanted && self.state.block.has_session() {
            return self.start(None, ctx);
        } else if is_wanted && is_shell {
            self.note("troupe was stopped; this is a new shell", ctx);
            let cwd = self.run().cwd.clone();
            return self.start(cwd, ctx);
        }
        if !self.is_tui_block() {
            self.reason.get_or_insert_with(|| "troupe was stopped while it ran".to_owned());
        }
        self.run().life = Life::Lost;
    }

    /// Answers those in `start_waiters`.
    pub(super) fn start(&mut self, cwd: Option<PathBuf>, ctx: &mut Context<Self>) {
        if !self.state.block.is_contained() {
            self.launch(cwd, Ok(None), ctx);
        } else if self.preparing.is_none() {
            (self.preparing, self.reason) = (Some(self.state.block.prepare_container(ctx)), None);
            self.show_status(BlockState::Starting);
        }
    }

    /// Ends the wait for a container, if there is one.
    pub(super) fn give_up_container(&mut self, why: Error, ctx: &mut Context<Self>) -> bool {
        let Some(preparing) = self.preparing.take() else { return false };
        ctx.cancel_future(preparing);
        self.launch(None, Err(why), ctx);
        true
    }

    /// `ready` is how the preparing of its container went, if it has one. No mail is handled meanwhile.
    fn launch(&mut self, cwd: Option<PathBuf>, ready: Result<Option<Ready>, Error>, ctx: &mut Context<Self>) {
        let block = self.state.block.clone();
        (self.run().is_replacing, self.run().end_reason) = (false, None);
        self.forget_input();
        let plan = block.plan(cwd.as_deref());
        // A recovery keeps the history, whatever the block's meta says.
        if plan.is_ok() && !self.start_waiters.is_empty() && block.spec().is_ok_and(|spec| spec.start.clears)
        {
            self.append_output(CLEAR, ctx);
        }
        if let Some(note) = plan.as_ref().ok().and_then(|plan| plan.note.as_ref()) {
            self.note(note, ctx);
        }
        let spawned = block.spawn(ready.and_then(|ready| block.launch(plan?, Some(self.pane.size()), ready)));
        ctx.wait(spawned.into_actor(self).map(|spawned, this, ctx| {
            let outcome = spawned.map(|adopted| this.attach(adopted, ctx));
            if let Err(error) = &outcome {
                this.note(&format!("cannot start: {error}"), ctx);
                this.reason = Some(error.message.clone());
                this.run().end_reason = this.reason.clone();
                this.run().life = Life::Lost;
            }
            this.state.block.services.store.commit_unwatched(this.run_batch());
            let askers = std::mem::take(&mut this.start_waiters);
            this.show_status(BlockState::Working);
            this.serve_viewers();
            this.settle(ctx);
            this.look_soon(ctx);
            askers.into_iter().for_each(|asker| asker.send(outcome.clone()));
        }));
    }

    fn attach(&mut self, Adopted { child, fds: [master] }: Adopted<1>, ctx: &mut Context<Self>) {
        self.pty = Some(watch(master).unwrap_or_else(|error| crash(error)));
        self.run().life = Life::Running(child);
        self.reason = None;
        self.apply_size();
        self.read_output(child, ctx);
        self.write_input(ctx);
        let exit = self.state.block.follow(child).into_actor(self);
        ctx.spawn(exit.map(move |exit, this, ctx| this.exited(child, exit, ctx)));
    }

    fn exited(&mut self, child: Child, exit: Exit, ctx: &mut Context<Self>) {
        self.drain_output(ctx);
        self.pty = None;
        self.forget_input();
        self.state.block.drop_what_it_asked(Some(child));
        if self.state.ending.is_none() && !self.run().is_replacing && self.missed_its_conversation() {
            self.run().life = Life::Exited(child, exit);
            self.note("the earlier conversation was not found, so a new one begins", ctx);
            return ctx.wait(
                self.remember_session(None).into_actor(self).map(|_, this, ctx| this.start(None, ctx)),
            );
        } else if self.state.ending == Some(Ending::Stop) {
            // Not recorded, so the next start treats it as it does a reboot.
            self.run().life = Life::Lost;
        } else {
            self.run().life = Life::Exited(child, exit);
            self.reset_modes(ctx);
            if let Some(reason) = self.run().end_reason.clone() {
                self.note(&reason, ctx);
                self.reason = Some(reason);
            }
            self.wrap_up(ctx);
        }
        if self.start_waiters.is_empty() {
            self.observe(ctx);
            self.serve_viewers();
        }
        self.drain_waiters.drain(..).for_each(|asker| asker.send(()));
    }

    /// Starts the replacement, or closes the block, or stores the exit and lets the keeper forget it.
    fn wrap_up(&mut self, ctx: &mut Context<Self>) {
        let (block, life) = (self.state.block.clone(), self.life());
        let Life::Exited(child, exit) = life else { return };
        if self.state.ending.is_some() {
            return self.start_waiters.drain(..).for_each(|asker| asker.send(Err(block.is_closing())));
        } else if self.run().is_replacing {
            // It counts as asked for, even if whoever asked went with the last server.
            self.start_waiters.push(Deferred::later());
            self.note(RESTARTED, ctx);
            return self.start(None, ctx);
        }
        let stored = block.services.store.commit(self.run_batch());
        let close = block.spec().map(|spec| spec.close).ok().filter(|_| self.run().end_reason.is_none());
        match close.filter(|close| close.always || (close.on_success && exit == Exit::Code(0))) {
            // The keeper goes on holding the exit, so a server that dies meanwhile comes here again.
            Some(close) => {
                let has_jobs =
                    move |this: &Self| close.spares_jobs && !close.always && this.state.block.has_processes();
                let delay = if has_jobs(self) { close.delay.max(JOBS_HANG_UP) } else { close.delay };
                ctx.run_later(delay, move |this, ctx| match this.life() == life {
                    false => {}
                    true if has_jobs(this) => {
                        this.reason =
                            Some("kept open for its background jobs; closing it ends them".to_owned());
                        this.observe(ctx);
                    }
                    true => {
                        let closed = block.services.registry.insist(registry::Close(block.id));
                        ctx.spawn(closed.into_actor(this).map(|_, _, _| ()));
                    }
                });
            }
            None => drop(ctx.spawn(fut::wrap_future(async move {
                if let Err(error) = stored.and_then(|()| block.release(Some(child))).await {
                    tracing::warn!("cannot record the exit: {error}");
                }
            }))),
        }
    }

    /// The intent is stored first, so that a server that dies meanwhile still starts the new one.
    fn replace(&mut self, child: Child, ctx: &mut Context<Self>) {
        self.run().is_replacing = true;
        let stored = self.state.block.services.store.commit(self.run_batch()).into_actor(self);
        ctx.spawn(stored.map(move |_, this, ctx| {
            if this.life().running() == Some(child) {
                let job = this.pty.as_ref().and_then(|pty| rustix::termios::tcgetpgrp(pty).ok());
                if let Some(job) = job.filter(|group| Process::from(*group) != Process(child.pid)) {
                    _ = rustix::process::kill_process_group(job, Signal::TERM);
                }
                this.state.block.end(reach_of_root(Some(child.pid)), ctx);
            }
        }));
    }
}

impl Prepares for Terminal {
    fn hear_of_container(&mut self, news: News, ctx: &mut Context<Self>) {
        match news {
            News::Progress(words) => self.reason = Some(words),
            News::Notice(notice) => self.note(&notice.to_string(), ctx),
            // A note would reset the modes of the program that runs.
            News::Note(note) => self.reason = Some(note),
            News::Cut => self.preparing = Some(self.state.block.prepare_container(ctx)),
            News::Done(ready) => {
                self.preparing = None;
                return self.launch(None, ready.map(Some), ctx);
            }
        }
        self.show_status(self.running_state);
    }
}

impl Handler<Resync> for Terminal {
    type Result = Reply;

    fn handle(&mut self, Resync { force, respawn_if_done, size }: Resync, ctx: &mut Context<Self>) -> Reply {
        let (block, life) = (self.state.block.clone(), self.life());
        self.state.is_new = false;
        if self.state.ending.is_some() {
            return Deferred::now(Err(block.is_closing()));
        } else if let Some(Err(error)) = size.map(|size| self.resize(size, ctx)) {
            return Deferred::now(Err(error));
        }
        match life {
            _ if force || !self.start_waiters.is_empty() => {}
            Life::Running(_) => return Deferred::now(Ok(())),
            Life::Exited(..) | Life::Lost if !respawn_if_done => {
                return Deferred::now(Err(block.already_exited()));
            }
            _ if block.spec().is_ok_and(|spec| !spec.start.unasked) => {
                self.observe(ctx);
                return Deferred::now(Ok(()));
            }
            _ => {}
        }
        // A program that could not be started again is not ended.
        if let Some(Err(error)) = life.running().map(|_| block.plan(None)) {
            return Deferred::now(Err(error));
        }
        let reply = Deferred::later();
        self.start_waiters.push(reply.clone());
        match life {
            Life::Running(_) if self.run().is_replacing => {}
            Life::Running(child) => self.replace(child, ctx),
            Life::NotStarted => self.start(None, ctx),
            Life::Exited(..) | Life::Lost => {
                self.note(RESTARTED, ctx);
                self.start(None, ctx);
            }
        }
        reply
    }
}

impl Handler<Stop> for Terminal {
    type Result = ();

    fn handle(&mut self, Stop { spawn_ms, reason }: Stop, ctx: &mut Context<Self>) {
        if self.life().running().is_some_and(|child| child.spawn_ms == spawn_ms) && !self.run().is_replacing {
            // Stored first, or the next server could take the exit for the program's own, and close the block.
            self.run().end_reason = Some(reason);
            let stored = self.state.block.services.store.commit(self.run_batch()).into_actor(self);
            ctx.wait(stored.map(|_, this, ctx| this.state.block.end(Reach::Tree, ctx)));
        }
    }
}

impl Handler<Halt> for Terminal {
    type Result = ();

    fn handle(&mut self, Halt(ending): Halt, ctx: &mut Context<Self>) {
        self.give_up_container(self.state.block.is_closing(), ctx);
        if ending == Ending::Stop {
            self.remember_cwd();
            self.state.block.leave_session();
        }
        self.state.ending.get_or_insert(ending);
    }
}

impl Handler<Drain> for Terminal {
    type Result = Deferred<()>;

    fn handle(&mut self, _: Drain, _: &mut Context<Self>) -> Deferred<()> {
        if self.pty.is_none() { Deferred::now(()) } else { Deferred::parked_in(&mut self.drain_waiters) }
    }
}
