//! One look at an agent: its state, whether a message may go in, and whether the person is needed.

use std::collections::VecDeque;

use troupe_protocol::BlockState;

use super::super::Terminal;
use super::super::pane::Notice;
use super::delivery::{Delivery, ENTER, Keys, Scene};
use super::dialog::Subject;
use super::profile::Phase;
use super::signals::{Claim, STILL_MS};
use super::view::View;
use super::{Saved, Tui, transcript};
use crate::messaging::Progress;
use crate::now_ms;
use crate::process::Process;

/// How often it is looked at while a message is being submitted, or waits for a moment to pass.
const WATCH_MS: u64 = 50;

/// How long an agent that has said nothing yet counts as starting.
const START_MS: u64 = 15_000;

/// A key gets this long to show as a draft; or the longer time, if nothing at all has been drawn since.
const ECHO_MS: u64 = 500;
const SLOW_ECHO_MS: u64 = 3_000;

/// How long after the person's Enter a turn is expected.
const SUBMIT_MS: u64 = 1_000;

/// How long a message waits on something that only the person can change before they are told.
const STUCK_MS: u64 = 10_000;

#[derive(Clone)]
pub(in crate::block::terminal) struct Finding {
    pub provider: String,
    pub state: BlockState,
    pub reason: Option<String>,
    pub turn_active: bool,
    /// Why no message may be pasted now.
    pub hold: Option<&'static str>,
    pub(super) has_prompt: bool,
    pub next_look_ms: Option<u64>,
}

/// What one look found, and what is to be done about it.
#[derive(Default)]
pub(super) struct Judgement {
    /// None if there is no agent to look at.
    pub finding: Option<Finding>,
    /// What the person is needed for.
    pub subject: Option<Subject>,
    /// What to press for the message in hand.
    pub keys: Option<Keys>,
}

impl Terminal {
    pub(super) fn judge(&mut self, view: &View, notices: VecDeque<Notice>) -> Judgement {
        let (now, has_mail) = (now_ms(), self.postman.has_mail());
        // The paths that a process in a container names are not the host's to read.
        let is_on_host = !self.state.block.is_contained();
        let is_leased = self.is_leased_to_agent();
        let Tui { saved: Saved { occupant, delivery, .. }, output_ms, key_ms, enter_ms, stuck_ms, .. } =
            &mut self.tui;
        let Some(occupant) = occupant else { return Judgement::default() };
        // After the clock is set back, these would be waited for until they come round again.
        let past = [&mut *output_ms, key_ms, enter_ms, &mut occupant.seen_ms].into_iter();
        past.chain(stuck_ms.as_mut())
            .chain(occupant.ready_ms.as_mut())
            .for_each(|at_ms| *at_ms = now.min(*at_ms));
        for notice in notices {
            let phase = match notice {
                Notice::Status(fields) => occupant.signals.report(&fields),
                Notice::Title(title) if !occupant.signals.has_status() => {
                    view.profile.phase_of_title(&title).inspect(|phase| occupant.signals.see(Some(*phase)))
                }
                Notice::Title(_) => None,
            };
            delivery.iter_mut().zip(phase).for_each(|(delivery, phase)| delivery.notice(phase));
        }
        occupant.signals.see(view.phase());
        let claim = occupant.signals.verdict(view, now.saturating_sub(*output_ms)).map(|(_, claim)| claim);
        let (phase, has_status) = (claim.as_ref().map(|claim| claim.phase), occupant.signals.has_status());
        occupant.has_worked |=
            delivery.as_ref().is_some_and(|delivery| delivery.progress() == Some(Progress::Accepted))
                || phase.is_some_and(|phase| phase.is_at_work() || phase == Phase::Done);
        let recorded = |sample: &str| {
            transcript::answer_to(view.profile.wiring.filter(|_| is_on_host)?, Process(occupant.pid), sample)
        };
        let scene = Scene {
            recorded: &recorded,
            view,
            claim: claim.as_ref(),
            is_drained: self.state.input.is_empty(),
            has_hooks: occupant.has_hooks,
            has_status,
            now_ms: now,
        };
        let keys = delivery.as_mut().and_then(|delivery| delivery.step(&scene));

        // Clearing the prompt counts as typing, so that the next message waits until it is seen to be empty.
        if keys.is_some_and(|keys| keys != ENTER) {
            *key_ms = now;
        }

        let has_prompt = view.draft.is_some() && phase != Some(Phase::Blocked);
        let warm_ms =
            if has_prompt { Some(*occupant.ready_ms.get_or_insert(now)) } else { occupant.ready_ms };
        let warm_ms = warm_ms.map_or(occupant.seen_ms + START_MS, |at_ms| {
            at_ms + if has_status { 0 } else { view.profile.warm_up_ms.into() }
        });
        let echo_ms =
            (*key_ms + if output_ms >= key_ms { ECHO_MS } else { SLOW_ECHO_MS }).max(*enter_ms + SUBMIT_MS);
        let is_at_work = phase.is_some_and(Phase::is_at_work)
            || (!has_status && view.phase().is_some_and(Phase::is_at_work));
        // Whoever types a prompt and then waits for `idle` must not find the old one.
        if is_at_work {
            *enter_ms = 0;
        }
        let submit_ms = *enter_ms + SUBMIT_MS;
        let (hold, needs_person) = match (phase, view.draft.as_deref()) {
            (Some(Phase::Blocked), _) => (Some("a dialog is open in the agent's terminal"), false),
            _ if is_at_work => (Some("the agent's turn has not ended"), false),
            _ if now < warm_ms => (Some("the agent is starting"), false),
            (_, None) => (Some("the agent shows something other than its prompt"), true),
            (_, Some(draft)) if !draft.is_empty() => (Some("the agent's prompt holds a draft"), true),
            _ if !view.takes_pastes => (Some("the agent does not take pastes"), true),
            _ if now < echo_ms || is_leased => (Some("someone is typing there"), false),
            _ => (None, false),
        };
        let is_submitting = delivery.as_ref().is_some_and(|delivery| {
            delivery.needs_keyboard(now) || delivery.progress() == Some(Progress::Accepted)
        });
        let stuck = hold.filter(|_| needs_person && has_mail && !is_submitting);
        *stuck_ms = stuck.map(|_| {
            stuck_ms.unwrap_or(if occupant.ready_ms.is_none() { occupant.seen_ms.max(*key_ms) } else { now })
        });
        let stuck = stuck.map(|why| format!("A message waits, because {why}."));

        let said = claim.as_ref().map(|claim| claim.message.clone()).filter(|message| !message.is_empty());
        let (state, reason) = match phase {
            Some(Phase::SignedOut) if delivery.is_some() => (BlockState::Working, None),
            Some(Phase::Blocked | Phase::SignedOut) => (BlockState::Blocked, None),
            Some(Phase::Retrying) => (BlockState::Limited, said),
            _ if is_at_work => (BlockState::Working, None),
            _ if now < warm_ms => (BlockState::Starting, None),
            None => {
                (BlockState::Unknown, Some("no rule matches its screen; see `troupe explain`".to_owned()))
            }
            _ if stuck.is_some() => (BlockState::Blocked, stuck.clone()),
            _ if has_mail || delivery.is_some() || now < submit_ms => (BlockState::Working, None),
            Some(Phase::Limited) => (BlockState::Limited, said),
            Some(Phase::Error) => (BlockState::Idle, said),
            _ => (BlockState::Idle, None),
        };
        let subject = match claim {
            Some(claim) if matches!(claim.phase, Phase::Blocked | Phase::SignedOut) => {
                Some(subject_of(claim, view))
            }
            _ => stuck
                .filter(|_| stuck_ms.is_some_and(|since| now >= since + STUCK_MS))
                .map(|text| Subject { text, is_permission: false, keys: None }),
        };
        let is_watched =
            delivery.as_ref().is_some_and(Delivery::needs_watching) && phase != Some(Phase::Blocked);
        let times = [
            is_watched.then_some(now + WATCH_MS),
            Some(warm_ms),
            Some(submit_ms),
            has_mail.then_some(echo_ms),
            (has_mail && is_leased).then_some(now + WATCH_MS),
            stuck_ms.map(|since| since + STUCK_MS),
            (is_at_work || phase == Some(Phase::Blocked)).then_some(*output_ms + STILL_MS),
        ];
        let next_look_ms = times.into_iter().flatten().filter(|at_ms| *at_ms > now).min();
        let turn_active = is_at_work || (phase == Some(Phase::Blocked) && occupant.ready_ms.is_some());
        let provider = occupant.provider.clone();
        let finding = Finding { provider, state, reason, turn_active, hold, has_prompt, next_look_ms };
        Judgement { finding: Some(finding), subject, keys }
    }
}

fn subject_of(claim: Claim, view: &View) -> Subject {
    let on_screen =
        view.rule.as_ref().filter(|_| view.phase() == Some(Phase::Blocked)).map(|rule| rule.text.clone());
    let keys =
        view.keys().filter(|_| on_screen.is_some()).map(|(allow, deny)| (allow.to_owned(), deny.to_owned()));
    let text = [on_screen, Some(claim.message)].into_iter().flatten().find(|text| !text.is_empty());
    let otherwise = if claim.phase == Phase::SignedOut {
        "It needs to be signed in."
    } else {
        "A dialog is open in its terminal."
    };
    Subject { text: text.unwrap_or_else(|| otherwise.to_owned()), is_permission: claim.is_permission, keys }
}
