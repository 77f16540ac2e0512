//! Polling with the actor in hand, for descriptors that an actor reads and writes itself.

use std::pin::{Pin, pin};
use std::task::{self, Poll};

use actix::{Actor, ActorFuture, AsyncContext, Context, SpawnHandle};

/// Calls `poll` whenever the actor wakes, until it is ready.
pub fn drive<A, F>(ctx: &mut Context<A>, poll: F) -> SpawnHandle
where
    A: Actor<Context = Context<A>>,
    F: FnMut(&mut A, &mut Context<A>, &mut task::Context<'_>) -> Poll<()> + Unpin + 'static,
{
    ctx.spawn(Drive(poll))
}

/// Asks to be polled again after the thread's other tasks and its I/O have had a turn.
pub fn yield_turn(task: &mut task::Context<'_>) -> Poll<()> {
    pin!(tokio::task::yield_now()).poll(task)
}

struct Drive<F>(F);

impl<A, F> ActorFuture<A> for Drive<F>
where
    A: Actor<Context = Context<A>>,
    F: FnMut(&mut A, &mut Context<A>, &mut task::Context<'_>) -> Poll<()> + Unpin,
{
    type Output = ();

    fn poll(
        self: Pin<&mut Self>,
        act: &mut A,
        ctx: &mut Context<A>,
        task: &mut task::Context<'_>,
    ) -> Poll<()> {
        (self.get_mut().0)(act, ctx, task)
    }
}
