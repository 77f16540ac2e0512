//! Everything that happens because time has passed. Times are milliseconds since 1970, so they hold
//! across a restart of the server.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use troupe_protocol::{BlockState, TurnStatus};

use super::{Conversation, errors};

/// How long a process gets to say that it is ready.
const START_MS: u64 = 120_000;

/// How long it gets to end a turn that was interrupted, or to exit after its one turn.
const REACT_MS: u64 = 5_000;

/// How long an agent that retries in silence may be silent before `working` is no longer claimed.
const SILENCE_MS: u64 = 20_000;

/// The wait after a limit whose end is not known doubles from the first of these to the second.
const FIRST_RETRY_MS: u64 = 60_000;
const LONGEST_RETRY_MS: u64 = 30 * 60_000;

/// A usage limit that has ended a turn.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Limit {
    pub resets_ms: Option<u64>,
    /// The agent is told to go on then.
    pub continues: bool,
    in_a_row: u32,
}

#[derive(Clone, Copy)]
enum Alarm {
    Driver,
    NeverReady,
    TurnTimeout,
    NoReaction,
    Silence,
    LimitResets,
}

impl Conversation {
    fn alarms(&self) -> impl Iterator<Item = (u64, Alarm)> {
        let (turn, process) =
            (self.turn.as_ref(), self.process.as_ref().filter(|process| process.dismissal.is_none()));
        let running = turn.filter(|turn| turn.cut.is_none());
        let timeout = Some(self.rules.turn_timeout.as_millis() as u64).filter(|millis| *millis > 0);
        let is_silent = self.rules.retries_silently
            && self.asks.is_empty()
            && running.is_some_and(|turn| turn.has_begun && turn.should_be_talking());
        let waits_for_exit =
            process.is_some_and(|process| (process.is_spent && turn.is_none()) || self.resume.awaits_exit());
        [
            (self.driver().and_then(|driver| driver.deadline_ms()), Alarm::Driver),
            (
                process
                    .filter(|process| process.driver.get().is_starting())
                    .map(|process| process.started_ms + START_MS),
                Alarm::NeverReady,
            ),
            (running.zip(timeout).map(|(turn, timeout)| turn.began_ms + timeout), Alarm::TurnTimeout),
            (process.and(turn).and_then(|turn| Some(turn.cut.as_ref()?.at_ms + REACT_MS)), Alarm::NoReaction),
            (waits_for_exit.then_some(self.active_ms + REACT_MS), Alarm::NoReaction),
            (is_silent.then_some(self.active_ms + SILENCE_MS), Alarm::Silence),
            (self.limit.resets_ms.filter(|_| turn.is_none()), Alarm::LimitResets),
        ]
        .into_iter()
        .filter_map(|(at_ms, alarm)| Some((at_ms?, alarm)))
    }

    pub fn next_alarm_ms(&self) -> Option<u64> {
        self.alarms().map(|(at_ms, _)| at_ms).min()
    }

    /// Does the first thing that is due.
    pub fn wake(&mut self) {
        let due = self.alarms().filter(|(at_ms, _)| *at_ms <= self.now_ms).min_by_key(|(at_ms, _)| *at_ms);
        match due.map(|(_, alarm)| alarm) {
            None => {}
            Some(Alarm::Driver) => _ = self.drive(|driver, out| driver.wake(out)),
            Some(Alarm::NeverReady) => self.dismiss(
                TurnStatus::Failed,
                &format!("the agent was not ready within {} s", START_MS / 1_000),
            ),
            Some(Alarm::TurnTimeout) => {
                self.cut(
                    TurnStatus::Timeout,
                    &format!("the turn passed its limit of {} s", self.rules.turn_timeout.as_secs_f64()),
                );
            }
            Some(Alarm::NoReaction) => self.dismiss(TurnStatus::Aborted, "the agent did not react"),
            Some(Alarm::Silence) => {
                let reason = format!(
                    "it has been silent for {} s; it may be thinking, or retrying a provider that refuses, which it does not report",
                    SILENCE_MS / 1_000
                );
                self.turn
                    .iter_mut()
                    .for_each(|turn| turn.trouble = Some((BlockState::Unknown, reason.clone())));
            }
            Some(Alarm::LimitResets) => {
                self.limit.resets_ms = None;
                if std::mem::take(&mut self.limit.continues) {
                    self.owed = Some(
                        "A usage limit stopped you, and has reset. Go on where you left off.".to_owned(),
                    );
                }
            }
        }
    }

    /// A turn has failed with this error.
    pub(super) fn note_limit(&mut self, error: &str) {
        let limit = &mut self.limit;
        limit.resets_ms.take_if(|at_ms| *at_ms <= self.now_ms);
        if self.rules.continues_after_limit && (limit.resets_ms.is_some() || errors::is_limit(error)) {
            limit
                .resets_ms
                .get_or_insert(self.now_ms + LONGEST_RETRY_MS.min(FIRST_RETRY_MS << limit.in_a_row.min(8)));
            (limit.continues, limit.in_a_row) = (true, limit.in_a_row + 1);
        }
    }

    /// It is no longer to go on by itself. Returns whether it was going to.
    pub fn cancel_plans(&mut self) -> bool {
        std::mem::take(&mut self.limit).continues | self.owed.take().is_some()
    }

    pub(super) fn limit_state(&self) -> Option<(BlockState, String)> {
        let at_ms = self.limit.resets_ms.filter(|_| !self.is_busy())?;
        let then = if self.limit.continues { "it goes on" } else { "it resets" };
        let (hour, minute) = (at_ms / 3_600_000 % 24, at_ms / 60_000 % 60);
        Some((
            BlockState::Limited,
            format!("it has reached a usage limit; {then} at {hour:02}:{minute:02} UTC"),
        ))
    }

    /// When it will have been idle for `after`. None if something would be lost by ending its process.
    pub fn bedtime_ms(&self, after: Duration) -> Option<u64> {
        let process =
            self.process.as_ref().filter(|process| process.dismissal.is_none() && !process.has_schedule)?;
        let driver = process.driver.get();
        let can_sleep = !after.is_zero() && !self.is_busy() && !driver.is_starting() && driver.can_resume();
        can_sleep.then(|| self.active_ms + after.as_millis() as u64)
    }

    /// Any process of its block that was started since then counts as work in the background.
    pub fn first_tool_ms(&self) -> Option<u64> {
        self.process.as_ref()?.first_tool_ms
    }

    pub fn stay_awake(&mut self) {
        self.active_ms = self.now_ms;
    }
}
