//! Those who follow or read a terminal. The terminal keeps nothing about them but that they wait.

use std::io;

use actix::prelude::*;
use bytes::Bytes;
use troupe_protocol::{AttachNotice, Error, Screen, TermSize};

use super::output::CHUNK_BYTES;
use super::{Terminal, disk_error};
use crate::block::core::Life;
use crate::kernel::Deferred;

/// How far back the search for a pattern goes.
const LONG_AGO_LINES: usize = 10_000;

/// How far a client has got.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    place: Place,
    size: Option<TermSize>,
    knows_of_lease: bool,
    knows_of_exit: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// It needs a screen.
    Unpainted { with_history: bool },
    /// It draws a screen, and has the log up to here.
    Painted(u64),
    /// It wants the log's own bytes from here, and no screen.
    Streaming(u64),
}

impl Cursor {
    pub fn at(place: Place) -> Self {
        Self { place, size: None, knows_of_lease: false, knows_of_exit: false }
    }

    fn after(self, offset: u64) -> Self {
        let place = if let Place::Streaming(_) = self.place {
            Place::Streaming(offset)
        } else {
            Place::Painted(offset)
        };
        Self { place, knows_of_exit: false, ..self }
    }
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
    /// Those who wait for any change.
    readers: Vec<Deferred<()>>,
    /// The log's end at the last resize. What comes before it was written for another size.
    pub resized_at: u64,
}

impl Viewers {
    pub fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// `bytes` have been added, and the log now ends at `end`.
    pub fn pass_on(&mut self, bytes: &Bytes, end: u64) {
        for (cursor, viewer) in self.waiting.drain(..) {
            viewer.send(Ok((Item::Bytes(bytes.clone()), cursor.after(end))));
        }
        self.readers.drain(..).for_each(|reader| reader.send(()));
    }
}

impl Terminal {
    /// Tells those who wait of a change that is not output.
    pub(super) fn serve_viewers(&mut self) {
        for (cursor, viewer) in std::mem::take(&mut self.viewers.waiting) {
            self.serve(cursor, viewer);
        }
        self.viewers.readers.drain(..).for_each(|reader| reader.send(()));
    }

    /// An append can fail after its bytes have reached the log. The next one would move those who wait past them.
    pub(super) fn serve_viewers_if_behind(&mut self) {
        let end = self.pane.end();
        let is_behind = |place: Place| matches!(place, Place::Painted(at) | Place::Streaming(at) if at < end);
        if self.viewers.waiting.iter().any(|(cursor, _)| is_behind(cursor.place)) {
            self.serve_viewers();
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
        let notice = |notice, cursor| Ok(Some((Item::Notice(notice), cursor)));
        let is_resized = cursor.size != Some(size);
        let until = if is_resized { self.viewers.resized_at } else { end };
        match cursor.place {
            Place::Painted(offset) | Place::Streaming(offset) if offset < until || offset > end => {
                let most = CHUNK_BYTES.min(until.saturating_sub(offset) as usize);
                let bytes = if offset < end { self.pane.read_log(offset, most)? } else { None };
                return match (bytes, cursor.place) {
                    (Some(bytes), _) => {
                        Ok(Some((Item::Bytes(bytes.clone()), cursor.after(offset + bytes.len() as u64))))
                    }
                    (None, Place::Streaming(_)) => {
                        let to = self.pane.resume_at();
                        notice(AttachNotice::Skipped { to }, cursor.after(to))
                    }
                    (None, _) => {
                        self.next_for(Cursor { place: Place::Unpainted { with_history: true }, ..cursor })
                    }
                };
            }
            _ if is_resized => {
                return notice(AttachNotice::Resize(size), Cursor { size: Some(size), ..cursor });
            }
            Place::Unpainted { with_history } => {
                let screen = if with_history { self.pane.snapshot()? } else { self.pane.repaint()? };
                return Ok(Some((Item::Bytes(screen.into()), cursor.after(end))));
            }
            Place::Painted(_) | Place::Streaming(_) => {}
        }
        let held = self.is_leased_to_agent();
        let exit = |code| notice(AttachNotice::Exit { code }, Cursor { knows_of_exit: true, ..cursor });
        match self.life() {
            _ if held != cursor.knows_of_lease => {
                notice(AttachNotice::Lease { held }, Cursor { knows_of_lease: held, ..cursor })
            }
            _ if cursor.knows_of_exit || !self.start_waiters.is_empty() => Ok(None),
            Life::Exited(_, status) => exit(Some(status.code())),
            Life::Lost => exit(None),
            Life::NotStarted | Life::Running(_) => Ok(None),
        }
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
        self.keep_pane_awake(ctx);
        viewer
    }
}

/// The screen, or that many of the last lines.
#[derive(Clone, Message)]
#[rtype(result = "Result<Screen, Error>")]
pub(crate) struct ReadText {
    pub lines: Option<usize>,
    pub ansi: bool,
}

impl Handler<ReadText> for Terminal {
    type Result = Result<Screen, Error>;

    fn handle(&mut self, ReadText { lines, ansi }: ReadText, ctx: &mut Context<Self>) -> Self::Result {
        self.keep_pane_awake(ctx);
        Ok(Screen {
            text: self.pane.text(lines, ansi).map_err(disk_error)?,
            termsize: Some(self.pane.size()),
        })
    }
}

/// The screen, if it is a full-screen program's.
#[derive(Message)]
#[rtype(result = "Option<String>")]
pub(crate) struct ReadAlternate;

impl Handler<ReadAlternate> for Terminal {
    type Result = Option<String>;

    fn handle(&mut self, _: ReadAlternate, ctx: &mut Context<Self>) -> Self::Result {
        self.keep_pane_awake(ctx);
        self.pane.is_alternate().ok()?.then(|| self.pane.text(None, false).ok())?
    }
}

/// Where a reader has got to.
#[derive(Clone, Copy)]
pub(crate) struct ReadMark {
    end: u64,
    newlines: u64,
    /// Nothing more will come.
    pub has_exited: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Since {
    /// The last two screenfuls, which are quick to read.
    Lately,
    LongAgo,
    Mark(ReadMark),
}

/// Text that holds every line written or changed since then.
#[derive(Clone, Message)]
#[rtype(result = "Result<(String, ReadMark), Error>")]
pub(crate) struct ReadSince(pub Since);

impl Handler<ReadSince> for Terminal {
    type Result = Result<(String, ReadMark), Error>;

    fn handle(&mut self, ReadSince(since): ReadSince, ctx: &mut Context<Self>) -> Self::Result {
        self.keep_pane_awake(ctx);
        let (newlines, screens) = (self.state.newlines, 2 * usize::from(self.pane.size().rows));
        let lines = screens
            + match since {
                Since::Lately => 0,
                Since::LongAgo => LONG_AGO_LINES,
                Since::Mark(mark) => (newlines - mark.newlines) as usize,
            };
        let has_exited =
            matches!(self.life(), Life::Exited(..) | Life::Lost) && self.start_waiters.is_empty();
        Ok((
            self.pane.text(Some(lines), false).map_err(disk_error)?,
            ReadMark { end: self.pane.end(), newlines, has_exited },
        ))
    }
}

/// Replies once something may have changed since the mark.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct AwaitChange(pub ReadMark);

impl Handler<AwaitChange> for Terminal {
    type Result = Deferred<()>;

    fn handle(&mut self, AwaitChange(mark): AwaitChange, _: &mut Context<Self>) -> Deferred<()> {
        let is_same =
            mark.end == self.pane.end() && matches!(self.life(), Life::Running(_) | Life::NotStarted);
        if is_same { Deferred::parked_in(&mut self.viewers.readers) } else { Deferred::now(()) }
    }
}
