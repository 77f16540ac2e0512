//! One message on its way through an agent's interface: pasted, submitted, and answered. No I/O.
//!
//! Enter is pressed only while the prompt is seen to hold that very text, so it answers no dialog and
//! sends nobody's draft.

use serde::{Deserialize, Serialize};
use troupe_protocol::{Hook, RequestId};

use super::profile::Phase;
use super::signals::Claim;
use super::view::{Turn, View, letters};
use crate::messaging::Progress;

/// How much of a text's start and end is compared with what the agent shows or reports.
const SAMPLE_CHARS: usize = 16;

/// Enter is pressed again after this long, this many times in all.
const ENTER_AGAIN_MS: u64 = 1_000;
const ENTERS: u8 = 8;

/// How long a paste may take to show, and a turn to begin. Gemini CLI needs longer for a long one.
const PATIENCE_MS: u64 = 20_000;
const BYTES_PER_MS: u64 = 1;

pub(super) type Keys = &'static [u8];

/// Ctrl-C, which empties a prompt that holds text.
const CLEAR: Keys = b"\x03";
pub(super) const ENTER: Keys = b"\r";

/// How long it takes to be sure that a command began no turn, or that a dialog swallowed the paste.
const SURE_MS: u64 = 2_000;

/// The longest that the person's keys wait for the text to be submitted.
const KEYS_WAIT_MS: u64 = 10_000;

/// After a turn's end: how long the screen gets to show it, and a hook to bring the answer.
const DRAW_MS: u64 = 300;
const HOOK_MS: u64 = 5_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Delivery {
    pub id: RequestId,
    /// The first and the last letters of its text, by which it is recognised.
    start: String,
    end: String,
    /// It begins with `/`, so it may begin no turn.
    is_command: bool,
    /// troupe has interrupted its turn, which can put it back in the prompt.
    #[serde(default)]
    pub is_interrupted: bool,
    pub stage: Stage,
    /// What a hook said of its turn's end.
    told: Option<Progress>,
    /// The prompts that hooks have told of. A second is one that the person has queued behind it.
    prompts: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    Pasted(Paste),
    Running {
        /// Since when its turn seems to be over.
        ended_ms: Option<u64>,
    },
    /// This is still to be reported.
    Over(Progress),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Paste {
    pasted_ms: u64,
    patience_ms: u64,
    /// What the screen showed before as the outcome of such a prompt.
    old_mark: Option<String>,
    /// When the present wait began.
    since_ms: u64,
    /// The terminal has taken all of it.
    is_written: bool,
    has_shown: bool,
    /// A dialog or a new server has come between, and may have cost the paste.
    was_disturbed: bool,
    /// The person has typed at the prompt since, so it is theirs to send.
    is_edited: bool,
    enters: u8,
    /// The prompt has been empty since Enter.
    has_left: bool,
    saw_work: bool,
}

/// How things stand at one look.
pub(super) struct Scene<'a> {
    pub view: &'a View<'a>,
    pub claim: Option<&'a Claim>,
    /// No input waits for the program to read it.
    pub is_drained: bool,
    /// Reads the answer to a prompt with that text in it from the agent's own record.
    pub recorded: &'a dyn Fn(&str) -> Option<String>,
    pub has_hooks: bool,
    pub has_status: bool,
    pub now_ms: u64,
}

impl Delivery {
    pub fn new(id: RequestId, text: &str, now_ms: u64) -> Self {
        let (is_command, patience_ms) =
            (text.starts_with('/'), PATIENCE_MS + text.len() as u64 / BYTES_PER_MS);
        let text = letters(text);
        let from = text.char_indices().rev().take(SAMPLE_CHARS).last().map_or(0, |(at, _)| at);
        Self {
            id,
            start: text.chars().take(SAMPLE_CHARS * 16).collect(),
            end: text[from..].to_owned(),
            is_command,
            is_interrupted: false,
            stage: Stage::Pasted(Paste {
                pasted_ms: now_ms,
                patience_ms,
                since_ms: now_ms,
                ..Paste::default()
            }),
            told: None,
            prompts: 0,
        }
    }

    /// How far the message has got.
    pub fn progress(&self) -> Option<Progress> {
        match &self.stage {
            Stage::Pasted(paste) => (paste.enters > 0).then_some(Progress::Delivered),
            Stage::Running { .. } => Some(Progress::Accepted),
            Stage::Over(_) => None,
        }
    }

    /// Whether the person's keys would land in the middle of it.
    pub fn needs_keyboard(&self, now_ms: u64) -> bool {
        matches!(&self.stage, Stage::Pasted(paste) if !paste.has_left && !paste.is_edited && now_ms < paste.pasted_ms + KEYS_WAIT_MS)
    }

    pub fn needs_watching(&self) -> bool {
        !matches!(self.stage, Stage::Running { ended_ms: None })
    }

    pub fn is_ending(&self) -> bool {
        matches!(self.stage, Stage::Running { ended_ms: Some(_) })
    }

    pub fn person_typed(&mut self) {
        if let Stage::Pasted(paste) = &mut self.stage {
            paste.is_edited = true;
        }
    }

    /// The terminal has started again. Unless it `has_input`, what it had yet to write went with the last server.
    pub fn recovered(&mut self, has_input: bool, now_ms: u64) {
        match &mut self.stage {
            Stage::Pasted(paste) if !paste.is_written && !has_input => {
                let why =
                    "the server was killed while it pasted this; part of it may be in the agent's prompt";
                self.stage = Stage::Over(Progress::Undeliverable(why.to_owned()))
            }
            Stage::Pasted(paste) => (paste.since_ms, paste.was_disturbed) = (now_ms + ENTER_AGAIN_MS, true),
            Stage::Running { ended_ms } => *ended_ms = None,
            Stage::Over(_) => {}
        }
    }

    /// The terminal takes it in one write, or the agent has read it all.
    pub fn written(&mut self) {
        if let Stage::Pasted(paste) = &mut self.stage {
            paste.is_written = true;
        }
    }

    /// The agent has said this, if only for a moment.
    pub fn notice(&mut self, phase: Phase) {
        if let Stage::Pasted(paste) = &mut self.stage {
            // A turn can be over before its interface has drawn its start.
            paste.saw_work |= !matches!(phase, Phase::Idle | Phase::Blocked) && paste.is_sent();
        }
    }

    pub fn hear(&mut self, hook: &Hook) {
        let is_sent = matches!(&self.stage, Stage::Pasted(paste) if paste.is_sent());
        let is_ours = |prompt: &Option<String>| {
            prompt.as_ref().is_none_or(|prompt| letters(prompt).contains(&self.start))
        };
        match (hook, &self.stage) {
            (_, Stage::Pasted(_)) if !is_sent => {}
            (Hook::Began, stage) => {
                self.prompts = self.prompts.saturating_add(1);
                if let Stage::Pasted(_) = stage {
                    self.stage = Stage::Running { ended_ms: None }
                }
            }
            _ if self.prompts > 1 && self.told.is_some() => {}
            (Hook::Ended { prompt, answer }, _) if is_ours(prompt) => {
                self.told = answer.clone().map(Progress::Answered)
            }
            (Hook::Failed { error }, _) => self.told = Some(Progress::Failed(error.clone())),
            _ => {}
        }
    }

    /// The agent's process has gone.
    pub fn abandon(&mut self, why: &str) {
        self.stage = Stage::Over(match &self.stage {
            Stage::Pasted(paste) if !paste.is_sent() => Progress::Untyped,
            Stage::Pasted(_) if self.is_command => Progress::Swallowed,
            Stage::Pasted(_) => Progress::Undeliverable(format!("{why} before its turn began")),
            Stage::Running { .. } => {
                self.told.take().unwrap_or(Progress::Failed(format!("{why} during this turn")))
            }
            Stage::Over(progress) => progress.clone(),
        });
    }

    /// Returns the keys to press.
    pub fn step(&mut self, scene: &Scene) -> Option<Keys> {
        let is_left_over = scene.view.shows_paste(&self.end)
            && scene.claim.is_some_and(|claim| claim.phase.is_between_turns());
        if let Stage::Pasted(paste) = &mut self.stage {
            let enters = paste.enters;
            let Some(stage) = paste.step(scene, &self.start, &self.end, self.is_command) else {
                return (paste.enters > enters).then_some(ENTER);
            };
            // Left there, it would hold back every later message.
            let clears =
                matches!(stage, Stage::Over(Progress::Undeliverable(_))) && is_left_over && !paste.is_edited;
            self.stage = stage;
            if clears {
                return Some(CLEAR);
            }
        }
        if let Stage::Running { ended_ms } = &mut self.stage {
            let ended = scene.claim.filter(|claim| claim.phase.is_between_turns());
            *ended_ms = ended.map(|_| ended_ms.unwrap_or(scene.now_ms));
            let outcome = match ended.zip(*ended_ms) {
                Some((claim, since_ms)) => outcome(
                    scene,
                    claim,
                    self.told.as_ref(),
                    &self.start,
                    self.is_command,
                    scene.now_ms - since_ms.min(scene.now_ms),
                ),
                None => self.told.clone().filter(|_| self.prompts > 1),
            };
            self.stage = Stage::Over(outcome?);
            return (self.is_interrupted && is_left_over).then_some(CLEAR);
        }
        None
    }
}

impl Paste {
    /// Whether it may have been submitted, by our Enter or by the person.
    fn is_sent(&self) -> bool {
        self.enters > 0 || self.is_edited
    }

    /// Gives the next stage, once there is one. It asks for an Enter by counting it in `enters`.
    fn step(&mut self, scene: &Scene, start: &str, end: &str, is_command: bool) -> Option<Stage> {
        let (view, now_ms, phase) = (scene.view, scene.now_ms, scene.claim.map(|claim| claim.phase));
        let (waited, is_sent) = (now_ms.saturating_sub(self.since_ms), self.is_sent());
        let is_there = view.shows_paste(end);
        let is_empty = view.draft.as_ref().is_some_and(String::is_empty);
        self.is_written |= scene.is_drained;
        self.saw_work |= is_sent && phase.is_some_and(Phase::is_at_work);
        self.has_left |= is_sent && (is_empty || (self.saw_work && view.draft.is_none()));
        let mark = || view.turn_of(start).as_ref().and_then(Turn::mark);
        if !is_sent {
            self.old_mark = mark();
        }
        self.saw_work |= self.has_left
            && !is_command
            && waited >= SURE_MS
            && mark().is_some_and(|mark| Some(mark) != self.old_mark);
        let over = |progress| Some(Stage::Over(progress));
        let failed = |why: &str| over(Progress::Undeliverable(why.to_owned()));

        if self.has_left && self.saw_work {
            Some(Stage::Running { ended_ms: None })
        } else if is_command && self.enters > 0 && !is_there && waited >= SURE_MS {
            over(Progress::Swallowed)
        } else if phase.is_some_and(|phase| !phase.is_between_turns()) || (self.is_edited && !self.has_left) {
            self.was_disturbed = true;
            self.since_ms = if is_command && self.enters > 0 { self.since_ms } else { now_ms };
            None
        } else if view.draft.is_none() || phase.is_none() {
            self.was_disturbed = true;
            failed("it was pasted, and the agent's prompt went out of sight")
                .filter(|_| waited >= self.patience_ms)
        } else if self.enters == 0 && (is_empty || self.has_left) && self.was_disturbed && waited >= SURE_MS {
            over(Progress::Untyped)
        } else if self.has_left || !is_there || !self.is_written {
            match (waited >= self.patience_ms, self.has_left) {
                (false, _) => None,
                (true, true) => failed("the agent took it from its prompt, and no turn began"),
                (true, false) => {
                    failed("it was pasted, and did not show at the agent's prompt; some of it may be there")
                }
            }
        } else if !std::mem::replace(&mut self.has_shown, true) && view.profile.enter_after_ms > 0 {
            self.since_ms = now_ms;
            None
        } else if self.enters >= ENTERS && waited >= ENTER_AGAIN_MS {
            failed("it was typed, and Enter did not submit it; `troupe read` shows why")
        } else {
            let pause = if self.enters == 0 { view.profile.enter_after_ms.into() } else { ENTER_AGAIN_MS };
            if waited >= pause {
                (self.enters, self.since_ms) = (self.enters + 1, now_ms);
            }
            None
        }
    }
}

/// How a turn that has been over for `waited_ms` ended. None while it is too early to say.
fn outcome(
    scene: &Scene,
    claim: &Claim,
    told: Option<&Progress>,
    start: &str,
    is_command: bool,
    waited_ms: u64,
) -> Option<Progress> {
    let has_failed = !matches!(claim.phase, Phase::Idle | Phase::Done);
    // A status report tells a turn that was finished from one that was not.
    let was_cut = scene.has_status && claim.phase == Phase::Idle;
    let turn = scene.view.turn_of(start);
    let shown =
        turn.as_ref().and_then(Turn::failure).filter(|_| claim.phase != Phase::Done || !scene.has_status);
    match told {
        Some(Progress::Answered(_)) if has_failed => {}
        Some(told) => return Some(told.clone()),
        None => {}
    }
    if waited_ms < DRAW_MS {
        return None;
    }
    let failed = |why: &str| Some(Progress::Failed(why.to_owned()));
    match shown {
        _ if has_failed && !claim.message.is_empty() => failed(&claim.message),
        Some(failure) => failed(&failure),
        None if has_failed => failed("the turn failed; the agent's screen says why"),
        None if was_cut => failed("the turn was interrupted"),
        None => match ((scene.recorded)(start), turn) {
            (Some(answer), _) => Some(Progress::Answered(answer)),
            _ if is_command => Some(Progress::Swallowed),
            _ if scene.has_hooks && waited_ms < HOOK_MS => None,
            (None, Some(turn)) => Some(Progress::Answered(turn.answer())),
            (None, None) => failed("its turn has ended, and its answer is no longer on the screen"),
        },
    }
}
