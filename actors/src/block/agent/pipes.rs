//! Reading an agent's stdout and stderr. Both are always read, so the process never waits on us.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::task::{self, Poll, ready};

use actix::prelude::*;
use serde::de::IgnoredAny;
use tokio::io::unix::AsyncFd;
use troupe_protocol::TurnStatus;

use super::driver::Dialect;
use super::journal::LINE_BYTES;
use super::{Agent, disk_error};
use crate::block::spec::Interface;
use crate::kernel::{crash, drive, yield_turn};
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

    pub(super) fn read_available(&mut self) {
        for (pipe, read) in self.pipes.as_ref().map(|pipes| pipes.0.clone()).into_iter().flatten() {
            (0..DRAIN_READS).take_while(|_| matches!(read(self, pipe.as_fd()), Ok(1..))).for_each(drop);
        }
        self.consume_output();
    }

    /// A last line needs no line end, but half a frame is dropped.
    pub(super) fn close_pipes(&mut self) {
        self.pipes = None;
        self.consume_output();
        let rest = self.journal.end_of_output().unwrap_or_else(|error| crash(disk_error(error)));
        let is_plain =
            self.agent_spec().is_some_and(|agent| agent.interface == Interface::Protocol(Dialect::Plain));
        if !rest.is_empty() && (is_plain || serde_json::from_slice::<IgnoredAny>(&rest).is_ok()) {
            self.conversation().read(&rest);
        }
    }

    pub(super) fn consume_output(&mut self) {
        let now_ms = self.conversation().now_ms;
        let consumed = self.journal.consume(|saved, line| match line {
            Some(line) => {
                saved.activity.count(line, now_ms);
                saved.conversation.read(line)
            }
            None => {
                let why = format!("the agent printed a line of over {} MiB", LINE_BYTES >> 20);
                saved.conversation.dismiss(TurnStatus::Failed, &why)
            }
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
        self.conversation().read_stderr(&String::from_utf8_lossy(&buffer[..count]));
        let tail = &mut self.state.stderr;
        tail.extend_from_slice(&buffer[count.saturating_sub(STDERR_BYTES)..count]);
        tail.drain(..tail.len().saturating_sub(STDERR_BYTES));
        Ok(count)
    }
}
