//! An agent's one timer, and its going to sleep.

use std::time::Duration;

use actix::prelude::*;
use troupe_protocol::TurnStatus;

use super::Agent;
use crate::now_ms;
use crate::process::{Mark, Process};

/// A timer does not run while a laptop sleeps, so a long wait is made of shorter ones.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

impl Agent {
    fn bedtime_ms(&self) -> Option<u64> {
        self.journal
            .saved
            .conversation
            .bedtime_ms(self.agent_spec()?.sleep_after)
            .filter(|_| self.waiting.is_empty())
    }

    /// A timer that is too early does no harm, so one is replaced only by a sooner one.
    pub(super) fn set_alarm(&mut self, ctx: &mut Context<Self>) {
        let times = [self.journal.saved.conversation.next_alarm_ms(), self.bedtime_ms()];
        let Some(at_ms) =
            times.into_iter().flatten().min().filter(|at_ms| self.alarm.is_none_or(|(set, _)| *at_ms < set))
        else {
            return;
        };
        let timer = ctx
            .run_later(LONGEST_WAIT.min(Duration::from_millis(at_ms.saturating_sub(now_ms()))), Self::ring);
        self.alarm.replace((at_ms, timer)).map(|(_, later)| ctx.cancel_future(later));
    }

    fn ring(&mut self, ctx: &mut Context<Self>) {
        self.alarm = None;
        // What the agent wrote while no server ran comes before any verdict on its silence.
        self.read_available();
        self.conversation().wake();
        if self.bedtime_ms().is_some_and(|at_ms| at_ms <= now_ms()) {
            match self.conversation().first_tool_ms() {
                Some(since_ms) if self.has_process_since(since_ms) => self.conversation().stay_awake(),
                _ => self.conversation().dismiss(TurnStatus::Aborted, "the agent went to sleep"),
            }
        }
        self.step(ctx);
    }

    fn has_process_since(&self, since_ms: u64) -> bool {
        let block = &self.state.block;
        let root = self.journal.saved.life.running().map(|child| Process(child.pid));
        let tops = Process(block.services.settings.keeper_pid).children().into_iter();
        let mut others = tops
            .filter(|top| top.mark() == Some(Mark::of(block.id)))
            .flat_map(Process::family)
            .filter(|process| Some(*process) != root)
            // In a container, the first two are troupe's process and the agent.
            .chain(block.inside().into_iter().flat_map(Process::family).skip(2));
        let longest = Duration::from_millis(now_ms().saturating_sub(since_ms));
        others.any(|process| process.age().is_some_and(|age| age <= longest))
    }
}
