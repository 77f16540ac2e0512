//! What goes into a terminal: bytes, keys, its size and signals. Every route ends at [`Input`], so
//! the lease is checked in one place. Accepted bytes are never dropped.

use std::task::{self, Poll, ready};
use std::time::{Duration, Instant};

use actix::prelude::*;
use bytes::Bytes;
use rustix::io::Errno;
use rustix::process::Signal;
use rustix::termios::Winsize;
use troupe_protocol::{BlockState, Error, ErrorCode, Key, TermSize, limits};

use super::lease::{Lease, Typist};
use super::order::Arrival;
use super::{DRAFT_FILE, Terminal, disk_error};
use crate::block::Interrupt;
use crate::block::core::Life;
use crate::kernel::{Deferred, drive};

const CTRL_C: u8 = 0x03;
const CTRL_U: u8 = 0x15;

/// Ctrl-C as a byte, and as the two newer keyboard protocols spell it.
const INTERRUPTS: [&[u8]; 3] = [&[CTRL_C], b"\x1b[99;5u", b"\x1b[27;5;99~"];

/// Ctrl-Z likewise.
const SUSPENDS: [&[u8]; 3] = [b"\x1a", b"\x1b[122;5u", b"\x1b[27;5;122~"];

/// How long a numbered input waits for the ones before it.
const ORDER_PATIENCE: Duration = Duration::from_secs(5);

pub(super) type Reply = Deferred<Result<(), Error>>;

pub(super) struct Numbered {
    input: Input,
    reply: Reply,
    /// Gives up on the ones before it.
    timer: SpawnHandle,
}

/// Its parts are applied in this order.
#[derive(Default, Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Input {
    pub by: Typist,
    pub number: Option<u64>,
    pub size: Option<TermSize>,
    pub bytes: Bytes,
    pub keys: Vec<Key>,
    /// For the foreground process group.
    pub signal: Option<Signal>,
}

pub(crate) fn parse_signal(name: &str) -> Result<Signal, Error> {
    const SIGNALS: [(&str, Signal); 10] = [
        ("HUP", Signal::HUP),
        ("INT", Signal::INT),
        ("QUIT", Signal::QUIT),
        ("KILL", Signal::KILL),
        ("TERM", Signal::TERM),
        ("USR1", Signal::USR1),
        ("USR2", Signal::USR2),
        ("TSTP", Signal::TSTP),
        ("CONT", Signal::CONT),
        ("WINCH", Signal::WINCH),
    ];
    let upper = name.to_ascii_uppercase();
    let known = SIGNALS.iter().find(|(known, _)| *known == upper.trim_start_matches("SIG"));
    known.map(|(_, signal)| *signal).ok_or_else(|| {
        Error::invalid(format!(
            "{name:?} is not one of the signals {}",
            SIGNALS.map(|(name, _)| name).join(", ")
        ))
    })
}

impl Handler<Input> for Terminal {
    type Result = Reply;

    fn handle(&mut self, input: Input, ctx: &mut Context<Self>) -> Reply {
        let Some(number) = input.number else { return Deferred::now(self.apply_input(input, ctx)) };
        let reply = Deferred::later();
        let timer = ctx.run_later(ORDER_PATIENCE, move |this, _| {
            if let Some((Numbered { reply, .. }, missing)) = this.order.give_up(number) {
                let message =
                    format!("input {missing} never came, so {number} was not typed; 0 starts a new count");
                reply.send(Err(Error::new(ErrorCode::Conflict, message)));
            }
        });
        let refusal = match self.order.arrive(number, Numbered { input, reply: reply.clone(), timer }) {
            Arrival::Repeat => Error::new(
                ErrorCode::Conflict,
                format!("input {number} has come before; 0 starts a new count"),
            ),
            Arrival::NoRoom => Error::new(
                ErrorCode::Busy,
                format!("{} inputs already wait for an earlier one", limits::EARLY_INPUTS),
            ),
            Arrival::Due(due) => {
                for Numbered { input, reply, timer } in due {
                    ctx.cancel_future(timer);
                    reply.send(self.apply_input(input, ctx));
                }
                return reply;
            }
        };
        ctx.cancel_future(timer);
        Deferred::now(Err(refusal))
    }
}

impl Handler<Interrupt> for Terminal {
    type Result = Result<(), Error>;

    fn handle(&mut self, Interrupt(by): Interrupt, ctx: &mut Context<Self>) -> Self::Result {
        if self.give_up_container(
            Error::new(ErrorCode::Conflict, "the start of its container was interrupted"),
            ctx,
        ) {
            return Ok(());
        }
        self.observe(ctx);
        // Ctrl-C would clear an agent's draft, and a second one would end it.
        let keys = match (self.tui_profile(), &self.tui.finding) {
            (_, Some(agent)) if !agent.turn_active && self.tui.delivery().is_none() => return Ok(()),
            (Some(profile), _) => profile.interrupt.clone().into(),
            _ => Bytes::from_static(&[CTRL_C]),
        };
        self.apply_input(Input { by, bytes: keys, ..Input::default() }, ctx)
            .inspect(|()| self.tui.note_interrupt())
    }
}

/// The person takes the input over, or an agent gives it back.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct Release(pub Typist);

impl Handler<Release> for Terminal {
    type Result = ();

    fn handle(&mut self, Release(by): Release, ctx: &mut Context<Self>) {
        self.state.lease.release(by, Instant::now());
        self.watch_lease(ctx);
    }
}

impl Terminal {
    fn apply_input(&mut self, input: Input, ctx: &mut Context<Self>) -> Result<(), Error> {
        let Input { by, size, mut bytes, keys, signal, .. } = input;
        if !keys.is_empty() {
            let application_cursor = self.pane.application_cursor().map_err(disk_error)?;
            bytes =
                bytes.into_iter().chain(keys.iter().flat_map(|key| key.bytes(application_cursor))).collect();
            self.keep_pane_awake(ctx);
        }
        // An agent that was opened with `--tui` has no shell behind it that could bring it back.
        if SUSPENDS.contains(&&bytes[..]) && self.is_tui_block() {
            bytes.clear();
        }
        let is_only_size = bytes.is_empty() && signal.is_none();
        if !is_only_size && (self.pty.is_none() || self.state.ending.is_some()) {
            return Err(match self.life() {
                Life::NotStarted => Error::new(
                    ErrorCode::Conflict,
                    format!("{} has not started; `troupe restart` starts it", self.state.block.label()),
                ),
                _ => self.state.block.already_exited(),
            });
        }
        let breaks_in = signal == Some(Signal::INT) || INTERRUPTS.contains(&&bytes[..]);
        match self.state.lease.admit(by, breaks_in, Instant::now()) {
            // A window that is only looking is not refused. It resizes the terminal when it next types.
            Err(_) if is_only_size && by == Typist::Person => return Ok(()),
            admitted => admitted?,
        }
        if by != Typist::Person || breaks_in {
            self.watch_lease(ctx);
        }
        size.map_or(Ok(()), |size| self.resize(size, ctx))?;
        if !bytes.is_empty() {
            self.check_room(bytes.len())?;
            if let Some(child) =
                self.life().running().filter(|_| by == Typist::Person && self.viewers.are_waiting())
            {
                self.owes_echo = true;
                self.state.block.services.echo.expect(child.spawn);
            }
            self.state.deferred_keys.extend_from_slice(&bytes);
            if !self.tui.needs_keyboard() {
                self.release_keys(ctx);
            }
        }
        if let (Some(signal), Some(pty)) = (signal, &self.pty) {
            let sent = rustix::termios::tcgetpgrp(pty)
                .and_then(|group| rustix::process::kill_process_group(group, signal));
            sent.map_err(|error| {
                Error::new(ErrorCode::Conflict, format!("cannot send the signal: {error}"))
            })?;
        }
        Ok(())
    }

    pub(super) fn release_keys(&mut self, ctx: &mut Context<Self>) {
        let keys = std::mem::take(&mut self.state.deferred_keys);
        if !keys.is_empty() {
            drop(self.type_bytes(&keys, ctx));
            self.note_typing(&keys, ctx);
        }
    }

    fn note_typing(&mut self, bytes: &[u8], ctx: &mut Context<Self>) {
        self.state.block.touch();
        // An escape sequence is a key or a report of the mouse or focus, and starts no draft.
        let is_text = !bytes.starts_with(b"\x1b") || bytes.starts_with(b"\x1b[200~");
        if self.tui.finding.is_some() {
            self.tui.note_keys(bytes, is_text);
            if bytes.contains(&b'\r') && self.running_state == BlockState::Idle {
                self.show_status(BlockState::Working);
            }
            return self.look_soon(ctx);
        }
        if is_text {
            // A shell's prompt takes no messages, and its Enter ends whatever was typed there.
            self.set_draft(
                self.running_state != BlockState::Idle
                    && !matches!(bytes.last(), Some(&(b'\r' | b'\n' | CTRL_C | CTRL_U))),
            );
        }
        if memchr::memchr2(b'\r', b'\n', bytes).is_some() {
            self.was_at_prompt = false;
            if self.running_state == BlockState::Idle {
                // Whoever types a command and then waits for `idle` must not find the old prompt.
                self.show_status(BlockState::Working);
                self.is_awaiting_echo = true;
            }
        }
    }

    pub(super) fn set_draft(&mut self, has_draft: bool) {
        if std::mem::replace(&mut self.state.has_draft, has_draft) != has_draft {
            let file = self.state.block.dir().join(DRAFT_FILE);
            drop(if has_draft { std::fs::write(file, "") } else { std::fs::remove_file(file) });
        }
    }

    /// Shows the lease as it stands, and again when it may have run out.
    pub(super) fn watch_lease(&mut self, ctx: &mut Context<Self>) {
        let left = self.state.lease.agent_holds_for(Instant::now());
        let until_ms = left.map(|left| crate::now_ms() + left.as_millis() as u64);
        self.state.block.update_status(|status| status.agent_lock_until_ms = until_ms);
        self.serve_viewers();
        if let Some(timer) =
            std::mem::replace(&mut self.lease_timer, left.map(|left| ctx.run_later(left, Self::watch_lease)))
        {
            ctx.cancel_future(timer);
        }
    }

    /// What was meant for a program that has ended does not go to the next one.
    pub(super) fn forget_input(&mut self) {
        self.state.input.clear();
        self.state.deferred_keys.clear();
        self.set_draft(false);
        (self.state.lease, self.is_awaiting_echo) = (Lease::default(), false);
        self.state.block.update_status(|status| status.agent_lock_until_ms = None);
    }

    pub(super) fn resize(&mut self, size: TermSize, ctx: &mut Context<Self>) -> Result<(), Error> {
        let size = size.clamped();
        if size != self.pane.size() {
            self.pane.resize(size).map_err(disk_error)?;
            self.viewers.resized_at = self.pane.end();
            self.apply_size();
            self.state.block.update_status(|status| status.termsize = Some(size));
            self.serve_viewers();
            self.keep_pane_awake(ctx);
        }
        Ok(())
    }

    /// Gives the PTY the pane's size. The program is signalled only if that changes it.
    pub(super) fn apply_size(&self) {
        let TermSize { rows, cols } = self.pane.size();
        let size = Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 };
        if let Some(Err(error)) = self.pty.as_ref().map(|pty| rustix::termios::tcsetwinsize(pty, size)) {
            tracing::warn!("cannot resize the PTY: {error}");
        }
    }

    fn check_room(&self, bytes: usize) -> Result<(), Error> {
        if self.state.input.len() + self.state.deferred_keys.len() + bytes > limits::TERMINAL_INPUT_BYTES {
            let message = format!(
                "the program is not reading its input, and at most {} MiB may wait; nothing was typed",
                limits::TERMINAL_INPUT_BYTES >> 20
            );
            return Err(Error::new(ErrorCode::Busy, message));
        }
        Ok(())
    }

    pub(super) fn type_bytes(&mut self, bytes: &[u8], ctx: &mut Context<Self>) -> Result<(), Error> {
        self.check_room(bytes.len())?;
        self.state.input.extend(bytes);
        self.write_input(ctx);
        Ok(())
    }

    /// Writes what fits now, and the rest as the program reads.
    pub(super) fn write_input(&mut self, ctx: &mut Context<Self>) {
        if !self.is_writing && !self.write_what_fits() {
            self.is_writing = true;
            drive(ctx, |this: &mut Self, _, task| this.poll_input(task).map(|()| this.is_writing = false));
        }
    }

    fn poll_input(&mut self, task: &mut task::Context<'_>) -> Poll<()> {
        loop {
            let Some(pty) = &self.pty else { return Poll::Ready(()) };
            let Ok(mut writable) = ready!(pty.poll_write_ready(task)) else { return Poll::Ready(()) };
            if writable.ready().is_write_closed() {
                return Poll::Ready(());
            }
            writable.clear_ready();
            if self.write_what_fits() {
                return Poll::Ready(());
            }
        }
    }

    /// Returns false if some must wait.
    fn write_what_fits(&mut self) -> bool {
        let input = &mut self.state.input;
        while let (Some(pty), false) = (&self.pty, input.is_empty()) {
            match rustix::io::write(pty, input.as_slices().0) {
                Ok(written) => drop(input.drain(..written)),
                Err(Errno::AGAIN) => return false,
                Err(Errno::INTR) => {}
                // Nobody has the terminal open any more.
                Err(_) => input.clear(),
            }
        }
        input.shrink_to(64);
        true
    }
}
