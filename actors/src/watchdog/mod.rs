//! The `watchdog` actor: stops a block's program once it has run, or sat idle, for longer than its limit.
//!
//! It sleeps until the nearest deadline, and has no timer while no running block has a limit.

use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use troupe_protocol::{BlockState, Error};

use crate::block::{BlockHandle, Stop};
use crate::kernel::{Kept, Supervised};
use crate::runtime::Services;
use crate::{TimeLimits, now_ms, registry};

/// A program that was told to stop has had its grace by then.
const LOOK_AGAIN: Duration = Duration::from_secs(10);

pub(crate) struct Watchdog {
    services: Kept<Self>,
    next: Option<SpawnHandle>,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Stop(String),
    Left(Duration),
}

fn judge(limits: TimeLimits, running: Duration, idle: Duration) -> Option<Verdict> {
    let checks = [
        (limits.runtime, running, "ran for", 3_600.0, "hours"),
        (limits.idle, idle, "was idle for", 60.0, "minutes"),
    ];
    let set = checks.into_iter().filter(|(limit, ..)| !limit.is_zero());
    let (limit, spent, did, unit_seconds, unit) =
        set.min_by_key(|(limit, spent, ..)| limit.saturating_sub(*spent))?;
    Some(match limit.checked_sub(spent).filter(|left| !left.is_zero()) {
        Some(left) => Verdict::Left(left),
        None => Verdict::Stop(format!(
            "stopped: it {did} its limit of {} {unit}",
            (limit.as_secs_f64() / unit_seconds) as f32
        )),
    })
}

impl Watchdog {
    fn review(&mut self, ctx: &mut Context<Self>) {
        ctx.wait(self.services.registry.insist(registry::List).into_actor(self).map(|blocks, this, ctx| {
            let nearest = blocks.unwrap_or_default().iter().filter_map(enforce).min();
            if let Some(old) =
                std::mem::replace(&mut this.next, nearest.map(|left| ctx.run_later(left, Self::review)))
            {
                ctx.cancel_future(old);
            }
        }));
    }
}

/// Stops a block that is past a limit. Returns when to look at it again.
fn enforce(block: &BlockHandle) -> Option<Duration> {
    let status = block.status();
    let spawn_ms = status.shellprocpid.and(status.spawn_ts_ms)?;
    let idle = if status.state == BlockState::Blocked { Duration::ZERO } else { block.idle_for() };
    match judge(block.spec().ok()?.limits, Duration::from_millis(now_ms().saturating_sub(spawn_ms)), idle)? {
        Verdict::Left(left) => Some(left),
        Verdict::Stop(reason) => {
            drop(block.insist(Stop { spawn_ms, reason }));
            Some(LOOK_AGAIN)
        }
    }
}

impl Supervised for Watchdog {
    const KIND: &'static str = "watchdog";
    /// One waiting review is as good as many.
    const MAILBOX: usize = 2;
    type Kept = Arc<Services>;

    fn incarnate(services: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { services, next: None })
    }
}

impl Actor for Watchdog {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.review(ctx);
    }
}

/// A block with a limit has started, or has been given one.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Review;

impl Handler<Review> for Watchdog {
    type Result = ();

    fn handle(&mut self, _: Review, ctx: &mut Context<Self>) {
        self.review(ctx);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearer_limit_decides_and_zero_is_none() {
        let minutes = |count: u64| Duration::from_secs(60 * count);
        let both = TimeLimits { runtime: minutes(90), idle: minutes(10) };
        assert_eq!(judge(TimeLimits::default(), minutes(999), minutes(999)), None);
        assert_eq!(judge(both, minutes(87), minutes(1)), Some(Verdict::Left(minutes(3))));
        assert_eq!(
            judge(both, minutes(90), minutes(1)),
            Some(Verdict::Stop("stopped: it ran for its limit of 1.5 hours".into()))
        );
        assert_eq!(
            judge(both, minutes(20), minutes(11)),
            Some(Verdict::Stop("stopped: it was idle for its limit of 10 minutes".into()))
        );
    }
}
