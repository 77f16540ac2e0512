//! A terminal's output: from the PTY into the pane, and from the pane to those who follow it.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::task::{self, Poll, ready};

use actix::prelude::*;
use bytes::Bytes;
use rustix::io::Errno;
use troupe_protocol::keeper::{Child, Exit};
use troupe_protocol::text::printable;
use troupe_protocol::{AttachNotice, Error, Screen, TermSize};

use super::pane::Appended;
use super::{Terminal, disk_error};
use crate::block::core::Life;
use crate::kernel::{Deferred, drive, yield_turn};

/// What one terminal reads, or sends to one client, before the others on its thread get a turn.
const CHUNK_BYTES: usize = 64 << 10;

/// What is read after the exit. A descendant that keeps writing cannot hold the exit back.
const DRAIN_CHUNKS: usize = 16;

/// How far a client has got. The terminal keeps nothing else about it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    /// None until the screen has been painted.
    offset: Option<u64>,
    size: Option<TermSize>,
    knows_of_exit: bool,
}

pub(crate) enum Item {
    Bytes(Bytes),
    Notice(AttachNotice),
}

type Next = Result<(Item, Cursor), Error>;

#[derive(Default)]
pub(super) struct Viewers {
    /// Those who have everything so far.
    waiting: Vec<(Cursor, Deferred<Next>)>,
    /// The log's end at the last resize. What comes before it was written for another size.
    pub resized_at: u64,
}

enum Flow {
    More,
    Empty,
    Ended,
}

/// Reads until the buffer is full or the PTY has no more.
fn read_chunk(pty: &OwnedFd) -> (Vec<u8>, Flow) {
    let (mut chunk, mut buffer) = (Vec::new(), [MaybeUninit::uninit(); 16 << 10]);
    while chunk.len() < CHUNK_BYTES {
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
        drive(ctx, move |this: &mut Self, ctx, task| match this.life().running() == Some(child) {
            true => this.poll_output(ctx, task),
            false => Poll::Ready(()),
        });
    }

    fn poll_output(&mut self, ctx: &mut Context<Self>, task: &mut task::Context<'_>) -> Poll<()> {
        let Some(pty) = &self.pty else { return Poll::Ready(()) };
        let Ok(mut readable) = ready!(pty.poll_read_ready(task)) else { return Poll::Ready(()) };
        let (chunk, flow) = read_chunk(pty.get_ref());
        let mut has_more = matches!(flow, Flow::More);
        if matches!(flow, Flow::Empty) {
            readable.clear_ready();
            has_more = pty.poll_read_ready(task).is_ready();
        }
        self.show(&chunk, ctx);
        match flow {
            Flow::Ended => Poll::Ready(()),
            _ if has_more => yield_turn(task),
            _ => Poll::Pending,
        }
    }

    pub(super) fn drain_output(&mut self, ctx: &mut Context<Self>) {
        for _ in 0..DRAIN_CHUNKS {
            let Some((chunk, flow)) = self.pty.as_ref().map(|pty| read_chunk(pty.get_ref())) else { return };
            self.show(&chunk, ctx);
            if !matches!(flow, Flow::More) {
                return;
            }
        }
    }

    /// Writes a dimmed line of ours between one program's output and the next one's.
    pub(super) fn note(&mut self, text: &str, ctx: &mut Context<Self>) {
        self.reset_modes(ctx);
        self.show(format!("\r\n\x1b[2m[{}]\x1b[0m\r\n", printable(text)).as_bytes(), ctx);
    }

    pub(super) fn reset_modes(&mut self, ctx: &mut Context<Self>) {
        let appended = self.pane.reset_modes();
        self.pass_on(appended, ctx);
    }

    fn show(&mut self, bytes: &[u8], ctx: &mut Context<Self>) {
        if !bytes.is_empty() {
            let appended = self.pane.append(bytes);
            self.pass_on(appended, ctx);
        }
    }

    fn pass_on(&mut self, appended: io::Result<Appended>, ctx: &mut Context<Self>) {
        match appended {
            Ok(Appended { shown, replies }) => {
                let end = self.pane.end();
                if !shown.is_empty() {
                    for (cursor, viewer) in self.viewers.waiting.drain(..) {
                        let cursor = Cursor { offset: Some(end), knows_of_exit: false, ..cursor };
                        viewer.send(Ok((Item::Bytes(shown.clone()), cursor)));
                    }
                }
                if !replies.is_empty() {
                    // A program that asks and never reads the answers loses them.
                    drop(self.type_bytes(&replies, ctx));
                }
            }
            // The program is not held up. Its status says that its output is being lost.
            Err(error) => self.reason = Some(disk_error(error).message),
        }
        self.touch(ctx);
        self.settle(ctx);
    }

    /// Tells waiting viewers of a change that is not output.
    pub(super) fn serve_viewers(&mut self) {
        for (cursor, viewer) in std::mem::take(&mut self.viewers.waiting) {
            self.serve(cursor, viewer);
        }
    }

    fn serve(&mut self, cursor: Cursor, viewer: Deferred<Next>) {
        match self.next_for(cursor).map_err(disk_error).transpose() {
            Some(next) => viewer.send(next),
            None => self.viewers.waiting.push((cursor, viewer)),
        }
    }

    fn next_for(&mut self, cursor: Cursor) -> io::Result<Option<(Item, Cursor)>> {
        let (size, end) = (self.pane.size(), self.pane.end());
        let is_resized = cursor.size != Some(size);
        let until = if is_resized { self.viewers.resized_at } else { end };
        let at = |offset: u64| Cursor { offset: Some(offset), knows_of_exit: false, ..cursor };
        if let Some(offset) = cursor.offset.filter(|offset| *offset < until) {
            return match self.pane.read_log(offset, CHUNK_BYTES.min((until - offset) as usize))? {
                Some(bytes) => Ok(Some((Item::Bytes(bytes.clone()), at(offset + bytes.len() as u64)))),
                None => self.next_for(Cursor { offset: None, ..cursor }),
            };
        }
        let exit =
            |code| (Item::Notice(AttachNotice::Exit { code }), Cursor { knows_of_exit: true, ..cursor });
        Ok(match self.life() {
            _ if is_resized => {
                Some((Item::Notice(AttachNotice::Resize(size)), Cursor { size: Some(size), ..cursor }))
            }
            _ if cursor.offset.is_none() => Some((Item::Bytes(self.pane.snapshot()?.into()), at(end))),
            _ if cursor.knows_of_exit || !self.replacing.is_empty() => None,
            Life::Exited(_, status) => Some(exit(Some(Exit::code(status)))),
            Life::Lost => Some(exit(None)),
            Life::NotStarted | Life::Running(_) => None,
        })
    }
}

/// What comes after a cursor. Waits until there is something.
#[derive(Clone, Message)]
#[rtype(result = "Next")]
pub(crate) struct Follow(pub Cursor);

impl Handler<Follow> for Terminal {
    type Result = Deferred<Next>;

    fn handle(&mut self, Follow(cursor): Follow, ctx: &mut Context<Self>) -> Self::Result {
        let viewer = Deferred::later();
        self.viewers.waiting.retain(|(_, viewer)| !viewer.is_abandoned());
        self.serve(cursor, viewer.clone());
        self.touch(ctx);
        viewer
    }
}

/// The screen, or that many of the last lines.
#[derive(Clone, Message)]
#[rtype(result = "Result<Screen, Error>")]
pub(crate) struct ReadText(pub Option<usize>);

impl Handler<ReadText> for Terminal {
    type Result = Result<Screen, Error>;

    fn handle(&mut self, ReadText(lines): ReadText, ctx: &mut Context<Self>) -> Self::Result {
        self.touch(ctx);
        Ok(Screen {
            text: self.pane.text(lines, false).map_err(disk_error)?,
            termsize: Some(self.pane.size()),
        })
    }
}
