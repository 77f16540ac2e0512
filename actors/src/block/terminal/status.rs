//! A terminal's state: working it out in a look at the foreground, and when to look again.

use std::time::{Duration, Instant};

use actix::prelude::*;
use troupe_protocol::{BlockState, Evidence};

use super::Terminal;
use super::foreground::{Foreground, is_interactive_shell};
use crate::block::Explain;
use crate::block::core::Life;
use crate::now_ms;

/// How long after output the foreground is looked at: a shell has started its command by then.
pub(super) const SETTLE: Duration = Duration::from_millis(25);

const LOOK_AT_A_FLOOD: Duration = Duration::from_millis(500);

/// Looks without output grow twice as far apart each time, up to this.
const LAST_LOOK: Duration = Duration::from_secs(30);

impl Terminal {
    /// Publishes the status. `running` is the state to show if its process runs.
    pub(super) fn show_status(&mut self, running: BlockState) {
        self.running_state = running;
        let life = self.life();
        let (agent, is_tui) = (self.tui.finding.as_ref(), self.is_tui_block());
        self.state.block.update_status(|status| {
            life.show(status);
            status.reason =
                self.reason.clone().or(self.disk_trouble.clone()).or_else(|| agent?.reason.clone());
            status.tui = agent.map(|agent| agent.provider.clone());
            status.turn_active = agent.is_some_and(|agent| agent.turn_active);
            status.termsize = Some(self.pane.size());
            status.state = match life {
                _ if self.preparing.is_some() => BlockState::Starting,
                Life::NotStarted if self.state.block.spec().is_ok_and(|spec| !spec.start.unasked) => {
                    BlockState::Asleep
                }
                Life::NotStarted => BlockState::Starting,
                Life::Running(_) if is_tui && agent.is_none() => BlockState::Starting,
                Life::Running(_) => running,
                Life::Lost
                    if is_tui && self.state.run.as_ref().is_some_and(|run| run.end_reason.is_none()) =>
                {
                    BlockState::Asleep
                }
                Life::Exited(..) | Life::Lost => BlockState::Exited,
            };
        });
    }

    /// Works out the state from what is in the foreground.
    pub(super) fn observe(&mut self, ctx: &mut Context<Self>) {
        self.looked_at = Instant::now();
        let foreground = self.foreground();
        self.observe_tui(foreground, ctx);
        if let Some(agent) = self.tui.finding.clone() {
            self.set_draft(false);
            self.show_status(agent.state);
            self.deliver_mail(ctx);
            let next = agent.next_look_ms.map(|at_ms| Duration::from_millis(at_ms.saturating_sub(now_ms())));
            return next.into_iter().for_each(|pause| self.look_within(pause, ctx));
        }
        // A shell with a typed command in hand passes through its prompt, so one look is not enough.
        let was_at_prompt = std::mem::replace(
            &mut self.was_at_prompt,
            foreground == Some(Foreground::Prompt { is_waiting: true }),
        );
        let is_unsure = self.is_awaiting_echo || !(was_at_prompt && self.was_at_prompt);
        let state = match foreground.map_or(BlockState::Unknown, Foreground::state) {
            BlockState::Idle if is_unsure && self.running_state == BlockState::Working => BlockState::Working,
            state => state,
        };
        self.show_status(state);
        self.remember_cwd();
        self.deliver_mail(ctx);
        // A command can end, and a prompt begin, with no output. So a busy shell gets a few more looks.
        self.look_pause =
            if self.was_at_prompt && !was_at_prompt { SETTLE } else { LAST_LOOK.min(self.look_pause * 2) };
        let has_shell = self.root().is_some_and(is_interactive_shell);
        if state != BlockState::Idle && (has_shell || self.was_at_prompt) && self.look_pause < LAST_LOOK {
            self.look_after(self.look_pause, ctx);
        }
    }

    /// Observes soon after output. No timer runs in a terminal where nothing happens.
    pub(super) fn settle(&mut self, ctx: &mut Context<Self>) {
        if self.tui.finding.is_some() {
            self.look_soon(ctx);
        } else if std::mem::take(&mut self.is_awaiting_echo)
            || self.next_look.is_none()
            || self.look_pause > SETTLE * 2
        {
            // The echo of an Enter starts the wait afresh, as the shell is still at its prompt then.
            self.look_pause = SETTLE;
            self.look_after(SETTLE, ctx);
        }
    }

    pub(super) fn look_soon(&mut self, ctx: &mut Context<Self>) {
        self.look_within(SETTLE, ctx);
    }

    pub(super) fn look_within(&mut self, pause: Duration, ctx: &mut Context<Self>) {
        if self.next_look.is_none_or(|(due, _)| Instant::now() + pause < due) {
            self.look_after(pause, ctx);
        }
    }

    /// A look reads a dozen files in `/proc`, so one at a flood waits for a pause in it, or for a while.
    fn is_busy_printing(&self) -> bool {
        self.is_flooding
            && self.running_state == BlockState::Working
            && self.tui.finding.is_none()
            && self.pane_used_at.is_some_and(|at| at.elapsed() < SETTLE)
            && self.looked_at.elapsed() < LOOK_AT_A_FLOOD
    }

    fn look_after(&mut self, pause: Duration, ctx: &mut Context<Self>) {
        let look = ctx.run_later(pause, |this, ctx| {
            this.next_look = None;
            if this.is_busy_printing() { this.look_after(SETTLE, ctx) } else { this.observe(ctx) }
        });
        self.next_look.replace((Instant::now() + pause, look)).map(|(_, earlier)| ctx.cancel_future(earlier));
    }
}

impl Handler<Explain> for Terminal {
    type Result = Vec<Evidence>;

    fn handle(&mut self, _: Explain, ctx: &mut Context<Self>) -> Vec<Evidence> {
        self.observe(ctx);
        self.tui_evidence().unwrap_or_else(|| {
            let foreground = self.foreground().map_or("no process is running", Foreground::describe);
            vec![Evidence::new("foreground", foreground, true)]
        })
    }
}
