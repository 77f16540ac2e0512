//! Runs one actor: feeds it its mail, catches its panics, and restarts it within a budget.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use actix::dev::ContextFut;
use actix::{ActorContext, AsyncContext, Context};
use tokio::sync::{Mutex, mpsc};
use tokio::time::Instant;
use troupe_protocol::ActorState;

use super::mailbox::Letter;
use super::tree::Order;
use super::{Kept, Node, Supervised, drive, yield_turn};

/// Crashes within [`BUDGET_WINDOW`] that are answered with a restart. The next one is escalated.
pub(super) const BUDGET: usize = 15;
pub(super) const BUDGET_WINDOW: Duration = Duration::from_secs(60);

/// The back-off doubles with each crash in the window, from the first of these to the second.
pub(super) const FIRST_DELAY: Duration = Duration::from_millis(2);
const LONGEST_DELAY: Duration = Duration::from_millis(500);

/// How long one actor handles mail before the others on its thread get a turn.
const TURN: Duration = Duration::from_micros(500);

/// Tells an actor's parent that it spent its budget, and with what panic.
pub type Escalation = Arc<dyn Fn(String) + Send + Sync>;

type Letters<A> = Rc<RefCell<mpsc::UnboundedReceiver<Letter<A>>>>;

pub(super) struct Supervisor<A: Supervised> {
    pub node: Arc<Node>,
    pub letters: mpsc::UnboundedReceiver<Letter<A>>,
    pub orders: mpsc::UnboundedReceiver<Order>,
}

enum End {
    Stopped,
    Crashed(String),
    Ordered(Option<Order>),
}

impl<A: Supervised> Supervisor<A> {
    pub async fn run(self, kept: A::Kept, escalate: Escalation) {
        let Self { node, letters, mut orders } = self;
        let letters = Rc::new(RefCell::new(letters));
        let kept = Arc::new(Mutex::new(kept));
        let mut crashes = VecDeque::new();
        loop {
            let lent = kept.clone().lock_owned().await;
            let end = tokio::select! {
                biased;
                order = orders.recv() => End::Ordered(order),
                end = live::<A>(lent, letters.clone()) => end,
            };
            let order = match end {
                End::Stopped => break,
                End::Ordered(order) => order,
                End::Crashed(panic) => {
                    tracing::error!("crashed: {panic}");
                    let delay = back_off(&mut crashes);
                    node.health.send_modify(|health| {
                        health.last_panic = Some(panic.clone());
                        health.restarts += u64::from(delay.is_some());
                        health.state = delay.map_or(ActorState::Failed, |_| ActorState::Restarting);
                    });
                    if let Some(delay) = delay {
                        tokio::time::sleep(delay).await;
                        node.health.send_modify(|health| health.state = ActorState::Running);
                        continue;
                    }
                    escalate(format!("{} crashed too often: {panic}", node.address()));
                    tokio::select! {
                        biased;
                        order = orders.recv() => order,
                        () = discard(&letters) => None,
                    }
                }
            };
            let Some(Order::Restart) = order else { break };
            crashes.clear();
            node.health.send_modify(|health| {
                health.restarts += 1;
                health.state = ActorState::Running;
            });
        }
        drop((letters, kept));
        node.leave();
    }
}

/// Records a crash. None means that the budget is spent.
fn back_off(crashes: &mut VecDeque<Instant>) -> Option<Duration> {
    crashes.retain(|at| at.elapsed() < BUDGET_WINDOW);
    let delay = LONGEST_DELAY.min(FIRST_DELAY * 2u32.pow(crashes.len() as u32));
    crashes.push_back(Instant::now());
    (crashes.len() <= BUDGET).then_some(delay)
}

/// Drops a failed actor's mail, so that nobody waits on it.
async fn discard<A: Supervised>(letters: &Letters<A>) {
    while poll_fn(|task| letters.borrow_mut().poll_recv(task)).await.is_some() {}
}

/// One incarnation, from birth to its end.
async fn live<A: Supervised>(kept: Kept<A>, letters: Letters<A>) -> End {
    let actor = match catch_unwind(AssertUnwindSafe(|| A::incarnate(kept))) {
        Ok(Ok(actor)) => actor,
        Ok(Err(error)) => return End::Crashed(error.message),
        Err(panic) => return End::Crashed(words_of(panic)),
    };
    // The mail's turn begins when it is first looked at, or a busy pipe before it could use it all up.
    let turn_began = Rc::new(Cell::new(None));
    let mut ctx = Context::<A>::new();
    let began = turn_began.clone();
    drive(&mut ctx, move |act, ctx, task| {
        let since = began.get().unwrap_or_else(Instant::now);
        began.set(Some(since));
        hand_over(&letters, since, act, ctx, task)
    });
    let mut incarnation = Incarnation(Some(ctx.into_future(actor)));
    poll_fn(|task| {
        turn_began.set(None);
        incarnation.poll(task)
    })
    .await
}

fn hand_over<A: Supervised>(
    letters: &Letters<A>,
    turn_began: Instant,
    act: &mut A,
    ctx: &mut Context<A>,
    task: &mut task::Context<'_>,
) -> Poll<()> {
    // `waiting` covers both `ctx.wait` and a stop; actix polls this again when a wait is over.
    while !ctx.waiting() {
        if turn_began.elapsed() > TURN {
            return yield_turn(task);
        }
        let Some(letter) = ready!(letters.borrow_mut().poll_recv(task)) else { return Poll::Ready(()) };
        letter(act, ctx);
    }
    Poll::Pending
}

struct Incarnation<A: Supervised>(Option<ContextFut<A, Context<A>>>);

impl<A: Supervised> Incarnation<A> {
    fn poll(&mut self, task: &mut task::Context<'_>) -> Poll<End> {
        let Some(running) = &mut self.0 else { return Poll::Ready(End::Stopped) };
        match catch_unwind(AssertUnwindSafe(|| Pin::new(running).poll(task))) {
            Ok(poll) => poll.map(|()| End::Stopped),
            Err(panic) => Poll::Ready(End::Crashed(words_of(panic))),
        }
    }
}

impl<A: Supervised> Drop for Incarnation<A> {
    fn drop(&mut self) {
        if let Some(mut running) = self.0.take() {
            // Otherwise actix would poll the broken actor once more and call its `stopped`.
            running.ctx().terminate();
            drop(catch_unwind(AssertUnwindSafe(|| drop(running))));
        }
    }
}

fn words_of(panic: Box<dyn Any + Send>) -> String {
    match panic.downcast::<String>() {
        Ok(words) => *words,
        Err(panic) => panic.downcast_ref::<&str>().unwrap_or(&"a panic with no message").to_string(),
    }
}
