//! The `metrics` actor: what each block's processes use. It samples only while someone looks.

mod sample;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use tokio::sync::watch;
use troupe_protocol::{BlockId, BlockStats, Error, Event};

use crate::kernel::{Deferred, Kept, Supervised, crash};
use crate::process::Process;
use crate::registry;
use crate::runtime::Services;
use sample::Sample;

/// A rate needs two samples. They are at least this far apart, which a first look has to wait.
const SHORTEST_WINDOW: Duration = Duration::from_millis(100);

/// An older sample says too little about now.
const LONGEST_WINDOW: Duration = Duration::from_secs(5);

/// The time between events.
const PERIOD: Duration = Duration::from_secs(2);

pub type Stats = Arc<HashMap<BlockId, BlockStats>>;

/// Events are published for as long as someone holds one of these.
pub type Interest = watch::Receiver<()>;

pub(crate) struct State {
    services: Arc<Services>,
    interest: watch::Sender<()>,
}

impl State {
    pub fn new(services: &Arc<Services>) -> Self {
        Self { services: services.clone(), interest: watch::Sender::new(()) }
    }
}

pub(crate) struct Metrics {
    state: Kept<Self>,
    last: Option<Sample>,
    /// What the last two samples gave.
    stats: Option<Stats>,
    askers: Vec<Deferred<Stats>>,
    is_sampling: bool,
    is_ticking: bool,
}

impl Metrics {
    fn sample(&mut self, ctx: &mut Context<Self>) {
        if std::mem::replace(&mut self.is_sampling, true) {
            return;
        }
        let keeper = Process(self.state.services.settings.keeper_pid);
        let before = self.last.take().filter(|last| last.at.elapsed() < LONGEST_WINDOW);
        let blocks = self.state.services.registry.insist(registry::List);
        let sampled = async move {
            let blocks: Vec<_> =
                blocks.await.unwrap_or_default().iter().map(|block| (block.id, block.inside())).collect();
            let sample = move || {
                let before = before.unwrap_or_else(|| Sample::take(keeper, &blocks));
                if !blocks.is_empty() {
                    std::thread::sleep(SHORTEST_WINDOW.saturating_sub(before.at.elapsed()));
                }
                let now = Sample::take(keeper, &blocks);
                (now.since(&before), now)
            };
            tokio::task::spawn_blocking(sample).await
        };
        ctx.spawn(sampled.into_actor(self).map(|sampled, this, _| {
            let (stats, now) = sampled.unwrap_or_else(|error| crash(error));
            if this.state.interest.receiver_count() > 0 {
                stats.values().for_each(|stats| this.state.services.bus.publish(Event::BlockStats(*stats)));
            }
            let stats = this.stats.insert(Arc::new(stats));
            this.askers.drain(..).for_each(|asker| asker.send(stats.clone()));
            (this.last, this.is_sampling) = (Some(now), false);
        }));
    }

    fn tick(&mut self, ctx: &mut Context<Self>) {
        self.is_ticking = self.state.interest.receiver_count() > 0;
        if self.is_ticking {
            self.sample(ctx);
            ctx.run_later(PERIOD, Self::tick);
        }
    }
}

impl Supervised for Metrics {
    const KIND: &'static str = "metrics";
    const MAILBOX: usize = 1_024;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state, last: None, stats: None, askers: Vec::new(), is_sampling: false, is_ticking: false })
    }
}

impl Actor for Metrics {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.tick(ctx);
    }
}

/// What each block uses now. `covering` are the blocks that a recent answer must have, to be reused.
#[derive(Clone, Message)]
#[rtype(result = "Stats")]
pub(crate) struct Measure {
    pub covering: Vec<BlockId>,
}

impl Handler<Measure> for Metrics {
    type Result = Deferred<Stats>;

    fn handle(&mut self, Measure { covering }: Measure, ctx: &mut Context<Self>) -> Self::Result {
        let is_recent = self.last.as_ref().is_some_and(|last| last.at.elapsed() < SHORTEST_WINDOW);
        if let Some(stats) =
            self.stats.as_ref().filter(|stats| is_recent && covering.iter().all(|id| stats.contains_key(id)))
        {
            return Deferred::now(stats.clone());
        }
        self.sample(ctx);
        Deferred::parked_in(&mut self.askers)
    }
}

#[derive(Clone, Message)]
#[rtype(result = "Interest")]
pub(crate) struct Subscribe;

impl Handler<Subscribe> for Metrics {
    type Result = MessageResult<Subscribe>;

    fn handle(&mut self, _: Subscribe, ctx: &mut Context<Self>) -> Self::Result {
        let interest = self.state.interest.subscribe();
        if !self.is_ticking {
            self.tick(ctx);
        }
        MessageResult(interest)
    }
}
