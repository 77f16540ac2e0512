//! A terminal's output, from the PTY into the pane.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::task::{self, Poll, ready};
use std::time::Duration;

use actix::prelude::*;
use rustix::io::Errno;
use tokio::time::{Sleep, sleep};
use troupe_protocol::keeper::Child;
use troupe_protocol::text::printable;

use super::pane::Appended;
use super::{Terminal, disk_error};
use crate::kernel::{Turn, drive};

/// What one terminal reads, or sends to one client, before the others on its thread get a turn.
pub(super) const CHUNK_BYTES: usize = 64 << 10;

/// More than a prompt or a key's echo.
const FLOOD_BYTES: usize = 1 << 10;

/// Between two reads of a flood while someone types into another terminal. At full speed it takes every core
/// that the echo needs.
const FLOOD_PAUSE: Duration = Duration::from_micros(500);

/// How often an agent is looked at while it works, unless it reports something.
const AT_WORK: Duration = Duration::from_millis(250);

/// What is read after the exit. A descendant that keeps writing cannot hold the exit back.
const DRAIN_CHUNKS: usize = 16;

enum Flow {
    More,
    Empty,
    Ended,
}

/// Reads until it has enough or the PTY has no more.
fn read_chunk(pty: &OwnedFd, enough: usize) -> (Vec<u8>, Flow) {
    let (mut chunk, mut buffer) = (Vec::new(), [MaybeUninit::uninit(); 16 << 10]);
    while chunk.len() < enough {
        match rustix::io::read(pty, &mut buffer) {
            Ok((bytes, _)) if !bytes.is_empty() => chunk.extend_from_slice(bytes),
            Err(Errno::AGAIN) => return (chunk, Flow::Empty),
            Err(Errno::INTR) => {}
            // A PTY that nobody has open reports EIO.
            _ => return (chunk, Flow::Ended),
        }
    }
    (chunk, Flow::More)
}

impl Terminal {
    pub(super) fn read_output(&mut self, child: Child, ctx: &mut Context<Self>) {
        let (turn, mut pause) = (Turn::default(), None);
        drive(ctx, move |this: &mut Self, ctx, task| match this.life().running() == Some(child) {
            // Mail wakes the actor too, and a client's asking for more must not keep keys from being read.
            true if turn.is_over() => Poll::Pending,
            true => this.poll_output(child, &turn, &mut pause, ctx, task),
            false => Poll::Ready(()),
        });
    }

    fn poll_output(
        &mut self,
        child: Child,
        turn: &Turn,
        pause: &mut Option<Pin<Box<Sleep>>>,
        ctx: &mut Context<Self>,
        task: &mut task::Context<'_>,
    ) -> Poll<()> {
        let Some(pty) = &self.pty else { return Poll::Ready(()) };
        let echo = &self.state.block.services.echo;
        if self.is_flooding && !self.owes_echo && echo.is_awaited() {
            return turn.end(task);
        }
        if let Some(sleep) = pause.as_mut().filter(|_| !self.owes_echo) {
            ready!(sleep.as_mut().poll(task));
        }
        let readable = pty.poll_read_ready(task);
        self.owes_echo &= readable.is_pending() && echo.is_awaited();
        if self.owes_echo {
            // The program may have been woken on this core.
            std::thread::yield_now();
            return turn.end(task);
        }
        let Ok(mut readable) = ready!(readable) else { return Poll::Ready(()) };
        // A second read waits for the kernel to refill its 4 KiB, which it could do while another terminal is read.
        let gives_way = echo.is_typed_elsewhere(child.spawn);
        let has_rival = gives_way || (self.is_flooding && echo.has_rival(child.spawn));
        let (chunk, flow) = read_chunk(pty.get_ref(), if has_rival { FLOOD_BYTES } else { CHUNK_BYTES });
        self.is_flooding = chunk.len() > FLOOD_BYTES;
        *pause = (self.is_flooding && gives_way).then(|| Box::pin(sleep(FLOOD_PAUSE)));
        let mut has_more = matches!(flow, Flow::More);
        if matches!(flow, Flow::Empty) {
            readable.clear_ready();
            has_more = pty.poll_read_ready(task).is_ready();
        }
        self.append_output(&chunk, ctx);
        match flow {
            Flow::Ended => Poll::Ready(()),
            _ if has_more => turn.end(task),
            _ => Poll::Pending,
        }
    }

    pub(super) fn drain_output(&mut self, ctx: &mut Context<Self>) {
        for _ in 0..DRAIN_CHUNKS {
            let Some((chunk, flow)) = self.pty.as_ref().map(|pty| read_chunk(pty.get_ref(), CHUNK_BYTES))
            else {
                return;
            };
            self.append_output(&chunk, ctx);
            if !matches!(flow, Flow::More) {
                return;
            }
        }
    }

    /// Writes a dimmed line of ours between one program's output and the next one's.
    pub(super) fn note(&mut self, text: &str, ctx: &mut Context<Self>) {
        self.reset_modes(ctx);
        self.append_output(format!("\r\n\x1b[2m[{}]\x1b[0m\r\n", printable(text)).as_bytes(), ctx);
    }

    pub(super) fn reset_modes(&mut self, ctx: &mut Context<Self>) {
        let appended = self.pane.reset_modes();
        self.pass_on(appended, ctx);
    }

    pub(super) fn append_output(&mut self, bytes: &[u8], ctx: &mut Context<Self>) {
        if !bytes.is_empty() {
            let appended = self.pane.append(bytes);
            self.pass_on(appended, ctx);
        }
    }

    fn pass_on(&mut self, appended: io::Result<Appended>, ctx: &mut Context<Self>) {
        let mut is_urgent = true;
        match appended {
            Ok(Appended { shown, replies, notices }) => {
                is_urgent = self.tui.take_output(notices) | self.disk_trouble.take().is_some();
                if !shown.is_empty() {
                    self.viewers.pass_on(&shown, self.pane.end());
                    self.state.newlines += memchr::memchr_iter(b'\n', &shown).count() as u64;
                    self.state.block.touch();
                }
                if !replies.is_empty() {
                    // A program that asks and never reads the answers loses them.
                    drop(self.type_bytes(&replies, ctx));
                }
            }
            // The program is not held up. Its status says that its output is being lost.
            Err(error) => {
                self.disk_trouble = Some(disk_error(error).message);
                self.serve_viewers_if_behind();
            }
        }
        self.keep_pane_awake(ctx);
        if is_urgent { self.settle(ctx) } else { self.look_within(AT_WORK, ctx) }
    }
}
