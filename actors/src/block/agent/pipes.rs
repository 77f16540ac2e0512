//! Reading an agent's stdout and stderr. Both are always read, so the process never waits on us.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::task::{self, Poll, ready};

use actix::prelude::*;
use tokio::io::unix::AsyncFd;

use super::journal::LINE_BYTES;
use super::{Agent, disk_error};
use crate::kernel::{crash, drive, yield_turn};
use crate::now_ms;
use crate::process::watch;

/// How much of stderr is kept to explain a death.
const STDERR_BYTES: usize = 2 << 10;

/// Reads after the exit. A descendant that keeps writing cannot hold the exit back.
const DRAIN_READS: usize = 64;

/// Takes one helping from a pipe. Zero means that it is closed.
type Reader = fn(&mut Agent, BorrowedFd<'_>) -> io::Result<usize>;

pub(super) struct Pipes([(Rc<AsyncFd<OwnedFd>>, Reader); 2]);

impl Agent {
    pub(super) fn read_pipes(&mut self, [stdout, stderr]: [OwnedFd; 2], ctx: &mut Context<Self>) {
        let readers: [(_, Reader); 2] = [(stdout, Self::read_stdout), (stderr, Self::read_stderr)];
        self.pipes = Some(Pipes(readers.map(|(fd, read)| {
            let pipe = Rc::new(watch(fd).unwrap_or_else(|error| crash(error)));
            let weak = Rc::downgrade(&pipe);
            drive(ctx, move |this: &mut Self, ctx, task| match weak.upgrade() {
                Some(pipe) => this.poll_pipe(&pipe, read, ctx, task),
                None => Poll::Ready(()),
            });
            (pipe, read)
        })));
    }

    /// Takes what a dead process left, and lets go of its pipes.
    pub(super) fn drain_pipes(&mut self) {
        for (pipe, read) in self.pipes.take().into_iter().flat_map(|pipes| pipes.0) {
            (0..DRAIN_READS).take_while(|_| matches!(read(self, pipe.as_fd()), Ok(1..))).for_each(drop);
        }
        self.consume_output();
        self.journal.end_of_output();
    }

    pub(super) fn consume_output(&mut self) {
        let (block, now) = (self.state.block.id, now_ms());
        let consumed = self.journal.consume(|conversation, line| match line {
            Some(line) => conversation.read(line, block, now),
            None => conversation
                .note(&format!("a line of over {} MiB from the agent was skipped", LINE_BYTES >> 20)),
        });
        consumed.unwrap_or_else(|error| crash(disk_error(error)));
    }

    fn poll_pipe(
        &mut self,
        pipe: &AsyncFd<OwnedFd>,
        read: Reader,
        ctx: &mut Context<Self>,
        task: &mut task::Context<'_>,
    ) -> Poll<()> {
        loop {
            let Ok(mut readable) = ready!(pipe.poll_read_ready(task)) else { return Poll::Ready(()) };
            match readable.try_io(|pipe| read(self, pipe.as_fd())) {
                Err(_would_block) => {}
                Ok(Ok(0)) => return Poll::Ready(()),
                Ok(Ok(_)) => {
                    self.state.block.touch();
                    self.consume_output();
                    self.step(ctx);
                    return yield_turn(task);
                }
                Ok(Err(error)) => crash(disk_error(error)),
            }
        }
    }

    fn read_stdout(&mut self, pipe: BorrowedFd<'_>) -> io::Result<usize> {
        self.journal.take_from(pipe)
    }

    fn read_stderr(&mut self, pipe: BorrowedFd<'_>) -> io::Result<usize> {
        let mut buffer = [0; 32 << 10];
        let count = rustix::io::read(pipe, &mut buffer)?;
        let tail = &mut self.state.stderr;
        tail.extend_from_slice(&buffer[count.saturating_sub(STDERR_BYTES)..count]);
        tail.drain(..tail.len().saturating_sub(STDERR_BYTES));
        Ok(count)
    }
}
