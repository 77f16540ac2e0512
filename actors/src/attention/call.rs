//! One call to action. Its actor announces it once it is stored, and announces its end by stopping.
//!
//! The phase is kept outside the actor, so a crash neither repeats nor skips an announcement, and
//! those who wait for the outcome do not notice it.

use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tracing::Instrument;
use troupe_protocol::{Address, BlockId, Call, CallKey, Error, ErrorCode, Event, Outcome, Widget, limits};

use super::{WIDGETS, alert};
use crate::kernel::{Escalation, Kept, MailError, Mailbox, Supervised};
use crate::now_ms;
use crate::registry::Waiting;
use crate::runtime::Services;
use crate::store::{Batch, Ring, Store, StoreError, Table};

pub(super) const OPEN: Table<Stored> = Table::new("call");

/// Kept so that an asker who was down learns the outcome, and a late answer is told that it is late.
pub(super) const ENDED: Table<Call> = Table::new("call-ended");

/// The open calls for which the person has been alerted.
const ALERTED: Table<bool> = Table::new("call-alerted");

/// How long a call is open, with no page open, before an alert goes out. A reload takes less.
const UNSEEN: Duration = Duration::from_secs(2);

/// How long a call that lives while it is awaited waits for a waiter: at first, and after the last left.
const FIRST_WAITER: Duration = Duration::from_secs(10);
const NEXT_WAITER: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifetime {
    /// Its asker outlives the server.
    Durable,
    /// Its asker is a request, which does not.
    ThisRun,
    /// It is cancelled once nobody waits for its outcome.
    WhileAwaited,
    /// It stands for a message, and messaging says when that is withdrawn.
    Message,
    /// The same, for a message that waits for no answer. It outlives its sender.
    Notice,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub call: Call,
    pub lifetime: Lifetime,
    #[serde(default)]
    pub widget: Option<Widget>,
}

#[derive(Clone)]
pub(super) enum Phase {
    Storing,
    /// It could not be stored, and was never announced.
    Refused(Error),
    Open,
    Ending(Outcome),
    Ended(Outcome),
}

/// What all calls share.
pub(super) struct Common {
    alerts: Arc<Semaphore>,
    ended: Ring,
}

impl Common {
    pub fn load(store: &Store) -> Result<Self, StoreError> {
        let (places, count) = (Table::new("call-ended-order"), Table::new("call-ended-count"));
        let ended = Ring::load(store, places, count, limits::ENDED_CALLS)?;
        Ok(Self { alerts: Semaphore::new(alert::AT_ONCE).into(), ended })
    }
}

#[derive(Clone)]
pub struct CallHandle {
    stored: Arc<Stored>,
    phase: watch::Receiver<Phase>,
    waiters: watch::Sender<usize>,
    /// None for a call that had ended when it was looked up.
    actor: Option<Mailbox<CallActor>>,
}

impl CallHandle {
    pub(super) fn start(
        services: &Arc<Services>,
        stored: Stored,
        phase: Phase,
        common: Arc<Common>,
        escalate: Escalation,
    ) -> Self {
        let (actor, inbox) = Mailbox::new(services.attention.node(), Address::of_call(stored.call.key));
        let (sender, phase) = watch::channel(phase);
        let stored = Arc::new(stored);
        let waiters = watch::Sender::new(0);
        let state = State {
            services: services.clone(),
            stored: stored.clone(),
            phase: sender,
            waiters: waiters.clone(),
            common,
        };
        inbox.start(&services.threads.control, state, escalate);
        Self { stored, phase, waiters, actor: Some(actor) }
    }

    pub(super) fn of_ended(call: Call) -> Self {
        let (_, phase) = watch::channel(Phase::Ended(call.outcome.clone().unwrap_or(Outcome::Cancelled)));
        Self {
            stored: Arc::new(Stored { call, lifetime: Lifetime::Durable, widget: None }),
            phase,
            waiters: Default::default(),
            actor: None,
        }
    }

    pub fn key(&self) -> CallKey {
        self.stored.call.key
    }

    pub fn block_id(&self) -> Option<BlockId> {
        self.stored.call.block_id
    }

    pub(super) fn lifetime(&self) -> Lifetime {
        self.stored.lifetime
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Open)
    }

    pub(super) fn is_over(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Refused(_) | Phase::Ended(_))
    }

    pub fn describe(&self) -> Call {
        match &*self.phase.borrow() {
            Phase::Ended(outcome) => ended(&self.stored.call, outcome),
            _ => self.stored.call.clone(),
        }
    }

    /// Waits until the call is on disk and in the list.
    pub async fn listed(&self) -> Result<(), Error> {
        self.until(|phase| (!matches!(phase, Phase::Storing)).then_some(())).await
    }

    pub async fn outcome(&self) -> Result<Outcome, Error> {
        self.waiters.send_modify(|count| *count += 1);
        let _waiter = Waiter(&self.waiters);
        self.until(|phase| if let Phase::Ended(outcome) = phase { Some(outcome.clone()) } else { None }).await
    }

    /// Ends the call, unless something else ended it first. The future only reports which.
    pub fn settle(&self, outcome: Outcome) -> impl Future<Output = Result<(), Error>> + use<> {
        let asked = self.actor.as_ref().map(|actor| actor.insist(Settle(outcome)));
        let call = self.clone();
        async move {
            let won = match asked {
                Some(asked) => asked.await.or_else(|error| match error {
                    MailError::Stopped(_) => Ok(false),
                    other => Err(other),
                })?,
                None => false,
            };
            let late = match call.outcome().await? {
                _ if won => return Ok(()),
                Outcome::Answered { answer } => format!("this call was already answered with {answer:?}"),
                Outcome::TimedOut => "this call has timed out".to_owned(),
                Outcome::Cancelled if call.stored.call.in_terminal => {
                    "this dialog has been answered in its terminal, or has gone".to_owned()
                }
                Outcome::Cancelled => "this call was cancelled; its asker no longer waits".to_owned(),
            };
            Err(Error::new(ErrorCode::Conflict, late))
        }
    }

    async fn until<T>(&self, found: impl Fn(&Phase) -> Option<T>) -> Result<T, Error> {
        let mut phase = self.phase.clone();
        loop {
            match &*phase.borrow_and_update() {
                Phase::Refused(error) => return Err(error.clone()),
                now => {
                    if let Some(found) = found(now) {
                        return Ok(found);
                    }
                }
            }
            phase
                .changed()
                .await
                .map_err(|_| MailError::Stopped(Address::of_call(self.key()).to_string()))?;
        }
    }
}

struct Waiter<'a>(&'a watch::Sender<usize>);

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

fn ended(call: &Call, outcome: &Outcome) -> Call {
    Call { active: false, outcome: Some(outcome.clone()), ..call.clone() }
}

struct State {
    services: Arc<Services>,
    stored: Arc<Stored>,
    phase: watch::Sender<Phase>,
    /// How many wait for the outcome.
    waiters: watch::Sender<usize>,
    common: Arc<Common>,
}

struct CallActor {
    state: Kept<Self>,
}

impl CallActor {
    fn tell_block(&self, is_open: bool) {
        let Call { key, block_id, .. } = self.state.stored.call;
        if let Some(block) = block_id {
            drop(self.state.services.registry.tell(Waiting { block, key, is_open }));
        }
    }

    fn stand_open(&self, ctx: &mut Context<Self>) {
        self.tell_block(true);
        self.time_out(ctx);
        self.alert_if_unseen(ctx);
        if self.state.stored.lifetime == Lifetime::WhileAwaited {
            self.cancel_when_deserted(ctx);
        }
    }

    fn cancel_when_deserted(&self, ctx: &mut Context<Self>) {
        let mut waiters = self.state.waiters.subscribe();
        let deserted = async move {
            let mut patience = FIRST_WAITER;
            while timeout(patience, waiters.wait_for(|count| *count > 0)).await.is_ok_and(|came| came.is_ok())
            {
                drop(waiters.wait_for(|count| *count == 0).await);
                patience = NEXT_WAITER;
            }
        };
        ctx.spawn(
            deserted.into_actor(self).map(|(), this, ctx| _ = this.handle(Settle(Outcome::Cancelled), ctx)),
        );
    }

    fn time_out(&self, ctx: &mut Context<Self>) {
        let Some(at_ms) = self.state.stored.call.expires_ms else { return };
        let wait = Duration::from_millis(at_ms.saturating_sub(now_ms()));
        ctx.run_later(wait, |this, ctx| _ = this.handle(Settle(Outcome::TimedOut), ctx));
    }

    fn alert_if_unseen(&self, ctx: &mut Context<Self>) {
        let State { services, stored, common, .. } = &*self.state;
        let key = stored.call.key;
        if !services.settings.alerts.is_set()
            || services.store.get(ALERTED, key).is_ok_and(|was| was.is_some())
        {
            return;
        }
        let (windows, alerts) = (services.windows.clone(), common.alerts.clone());
        let unseen = async move {
            windows.until_none_is_open().await;
            while timeout(UNSEEN, windows.until_one_is_open()).await.is_ok() {
                windows.until_none_is_open().await;
            }
            alerts.acquire_owned().await
        };
        ctx.spawn(unseen.into_actor(self).map(move |turn, this, _| {
            let (services, stored) = (this.state.services.clone(), this.state.stored.clone());
            services.store.commit_unwatched(Batch::default().put(ALERTED, key, &true));
            // An answer does not cut a command off half way.
            let alert = async move {
                alert::send(&services, &stored.call).await;
                drop(turn);
            };
            actix::spawn(alert.in_current_span());
        }));
    }

    /// Does what the phase leaves undone. No mail is handled meanwhile.
    fn advance(&mut self, ctx: &mut Context<Self>) {
        let State { services, stored, phase, common, .. } = &*self.state;
        let (key, now) = (stored.call.key, phase.borrow().clone());
        let (batch, next) = match now {
            Phase::Open => return self.stand_open(ctx),
            Phase::Refused(_) | Phase::Ended(_) => return ctx.stop(),
            Phase::Storing => (Batch::default().put(OPEN, key, stored), Phase::Open),
            Phase::Ending(outcome) => {
                let call = ended(&stored.call, &outcome);
                let mut batch =
                    Batch::default().remove(OPEN, key).remove(ALERTED, key).put(ENDED, key, &call);
                batch = common
                    .ended
                    .add(&services.store, batch, key, |batch, oldest| batch.remove(ENDED, oldest));
                if let Some(widget) = stored.widget.as_ref().filter(|_| outcome.allows()) {
                    batch = batch.put(WIDGETS, widget.name.lowercase(), widget);
                }
                (batch, Phase::Ended(outcome))
            }
        };
        ctx.wait(services.store.commit(batch).into_actor(self).map(|committed, this, ctx| {
            let State { services, stored, phase, .. } = &*this.state;
            // An answer that cannot be stored still reaches its asker.
            phase.send_replace(match (next, committed) {
                (Phase::Open, Err(error)) => Phase::Refused(error),
                (Phase::Open, Ok(())) => {
                    services.bus.publish(Event::UserAttention(stored.call.clone()));
                    Phase::Open
                }
                (ended, _) => ended,
            });
            this.advance(ctx);
        }));
    }
}

impl Supervised for CallActor {
    const KIND: &'static str = "call";
    const MAILBOX: usize = 64;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state })
    }
}

impl Actor for CallActor {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.advance(ctx);
    }

    fn stopped(&mut self, _: &mut Context<Self>) {
        if let Phase::Ended(outcome) = &*self.state.phase.borrow() {
            self.state.services.bus.publish(Event::UserAttention(ended(&self.state.stored.call, outcome)));
            self.tell_block(false);
        }
    }
}

/// Replies whether this was the first outcome.
#[derive(Clone, Message)]
#[rtype(result = "bool")]
struct Settle(Outcome);

impl Handler<Settle> for CallActor {
    type Result = bool;

    fn handle(&mut self, Settle(outcome): Settle, ctx: &mut Context<Self>) -> bool {
        let first = matches!(*self.state.phase.borrow(), Phase::Open);
        if first {
            self.state.phase.send_replace(Phase::Ending(outcome));
            self.advance(ctx);
        }
        first
    }
}
