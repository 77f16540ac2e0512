//! Polling with the actor in hand, for descriptors that an actor reads and writes itself.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{self, Poll, Wake, Waker};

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

/// [`yield_turn`] for a poll that must not run again until the others have had their turn, even if
/// something else wakes its actor. The poll does no work while [`Turn::is_over`].
#[derive(Default)]
pub struct Turn(Arc<AtomicBool>);

impl Turn {
    pub fn end(&self, task: &mut task::Context<'_>) -> Poll<()> {
        self.0.store(true, Relaxed);
        let waker = Waker::from(Arc::new(NextTurn { is_over: self.0.clone(), actor: task.waker().clone() }));
        yield_turn(&mut task::Context::from_waker(&waker))
    }

    pub fn is_over(&self) -> bool {
        self.0.load(Relaxed)
    }
}

struct NextTurn {
    is_over: Arc<AtomicBool>,
    actor: Waker,
}

impl Wake for NextTurn {
    fn wake(self: Arc<Self>) {
        self.is_over.store(false, Relaxed);
        self.actor.wake_by_ref();
    }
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
