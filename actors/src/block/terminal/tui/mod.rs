//! An agent in its own interface: one that was opened with `--tui`, or a known one started by hand.
//!
//! [`signals`] works out its state and [`delivery`] carries a message through it. What they know is in a
//! file before any key is pressed, so the next server goes on where this one stopped.

mod delivery;
mod dialog;
mod judge;
mod launch;
pub(crate) mod profile;
#[cfg(any(test, fuzzing))]
pub(crate) mod properties;
mod session;
mod signals;
mod transcript;
mod view;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use actix::prelude::*;
use serde::{Deserialize, Serialize};
use troupe_protocol::command::ReportHook;
use troupe_protocol::{BlockState, CallKey, Evidence, RequestId, meta};

use super::Terminal;
use super::foreground::Foreground;
use super::pane::Notice;
use crate::block::core::Life;
use crate::messaging::{Progress, Report};
use crate::now_ms;
use crate::process::Process;
use delivery::{Delivery, Stage};
use dialog::Dialog;
use judge::{Finding, Judgement};
use profile::Profile;
use signals::Signals;
use view::View;

const FILE: &str = "tui.json";

/// Reports and titles that are kept from one look to the next.
const NOTICES: usize = 256;

/// The history that an answer is looked for in.
const ANSWER_LINES: usize = 5_000;

/// A paste up to this size is one write, which a kill cannot cut.
const ONE_WRITE_BYTES: usize = 2 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Saved {
    occupant: Option<Occupant>,
    #[serde(rename = "errand")]
    delivery: Option<Delivery>,
    dialog: Option<Dialog>,
}

/// The agent's process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Occupant {
    provider: String,
    pid: u32,
    /// Tells it from a later process with the same id.
    started: Option<u64>,
    /// When it was first seen.
    seen_ms: u64,
    /// When its prompt first showed.
    ready_ms: Option<u64>,
    has_worked: bool,
    has_hooks: bool,
    signals: Signals,
}

#[derive(Default)]
pub(super) struct Tui {
    saved: Saved,
    on_disk: Saved,
    notices: VecDeque<Notice>,
    /// What the last look found. None unless the agent is in the foreground.
    pub finding: Option<Finding>,
    /// When the agent last drew, and when a key was last pressed.
    output_ms: u64,
    key_ms: u64,
    /// When the person last pressed Enter, unless the agent has been at work since.
    enter_ms: u64,
    /// Since when a message has waited on the person.
    stuck_ms: Option<u64>,
    /// The call whose answer this incarnation waits for.
    watched_call: Option<CallKey>,
    /// Whether the person allowed that call, until its keys are pressed.
    outcome: Option<(CallKey, bool)>,
    /// What messaging was last told of the message in hand.
    reported: Option<(RequestId, Progress)>,
}

impl Tui {
    /// A file that cannot be read costs only what the screen will tell again.
    /// `has_input`: bytes that an earlier incarnation accepted still wait to be written.
    pub fn open(dir: &Path, has_input: bool) -> Self {
        let on_disk: Saved = fs::read(dir.join(FILE))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default();
        let mut saved = on_disk.clone();
        saved.delivery.iter_mut().for_each(|delivery| delivery.recovered(has_input, now_ms()));
        // Nothing is typed until what the program drew meanwhile has been read.
        Self { saved, on_disk, output_ms: now_ms(), key_ms: now_ms(), ..Self::default() }
    }

    /// Returns whether the output calls for a look soon. An agent at work draws all the time.
    pub fn take_output(&mut self, notices: Vec<Notice>) -> bool {
        let has_status = self.saved.occupant.as_ref().is_some_and(|occupant| occupant.signals.has_status());
        let has_news = notices.iter().any(|notice| !has_status || matches!(notice, Notice::Status(_)));
        self.notices.extend(notices);
        self.notices.drain(..self.notices.len().saturating_sub(NOTICES));
        let Some(finding) = &self.finding else { return true };
        self.output_ms = now_ms();
        has_news || !finding.turn_active || finding.state == BlockState::Blocked
    }

    pub fn needs_keyboard(&self) -> bool {
        let is_at_prompt =
            self.finding.as_ref().is_some_and(|finding| finding.has_prompt && !finding.turn_active);
        is_at_prompt && self.saved.delivery.as_ref().is_some_and(|delivery| delivery.needs_keyboard(now_ms()))
    }

    /// `is_text`: they do not begin with an escape sequence.
    pub fn note_keys(&mut self, keys: &[u8], is_text: bool) {
        // A window that is only looked at reports its focus and the mouse.
        if [b"\x1b[I", b"\x1b[O", b"\x1b[<"].iter().any(|report| keys.starts_with(*report)) {
            return;
        }
        (self.key_ms, self.stuck_ms) = (now_ms(), None);
        if keys.contains(&b'\r') {
            self.enter_ms = self.key_ms;
        }
        // The kitty keyboard protocol spells a key as a sequence that ends in `u`.
        if (is_text || keys.ends_with(b"u"))
            && self.finding.as_ref().is_some_and(|finding| finding.has_prompt)
        {
            self.saved.delivery.iter_mut().for_each(Delivery::person_typed);
        }
    }

    pub fn note_interrupt(&mut self) {
        self.saved.delivery.iter_mut().for_each(|delivery| delivery.is_interrupted = true);
    }

    /// The message in hand, and how it ended if it has.
    pub fn delivery(&self) -> Option<(&RequestId, Option<&Progress>)> {
        let delivery = self.saved.delivery.as_ref()?;
        Some((&delivery.id, if let Stage::Over(progress) = &delivery.stage { Some(progress) } else { None }))
    }
}

impl Terminal {
    fn profile_of(&self, provider: &str) -> Option<Arc<Profile>> {
        self.state.block.services.settings.providers.get(provider)?.tui.clone()
    }

    pub(super) fn tui_profile(&self) -> Option<Arc<Profile>> {
        self.profile_of(&self.tui.finding.as_ref()?.provider)
    }

    fn save_tui(&mut self) {
        let Tui { saved, on_disk, .. } = &mut self.tui;
        if saved != on_disk {
            let (dir, json) = (self.state.block.dir(), serde_json::to_vec(saved).map_err(io::Error::from));
            // Renaming would make ext4 start a flush. Spaces cover the end of a longer text.
            let written = json.and_then(|mut json| {
                let mut file =
                    fs::File::options().write(true).create(true).truncate(false).open(dir.join(FILE))?;
                json.resize(json.len().max(file.metadata()?.len() as usize), b' ');
                io::Write::write_all(&mut file, &json)
            });
            match written {
                Ok(()) => on_disk.clone_from(saved),
                Err(error) => tracing::warn!("cannot save the agent's state: {error}"),
            }
        }
    }

    /// Notes who is in the foreground. An agent that is only suspended is remembered.
    fn admit_occupant(&mut self, foreground: Option<Foreground>) -> Option<Arc<Profile>> {
        let (record, settings) = (self.state.block.record(), &self.state.block.services.settings);
        let known = self.tui.saved.occupant.as_ref().map(|occupant| occupant.pid);
        let found = match (record.tui(), self.life().running(), foreground) {
            (Some(provider), Some(child), _) => Some((provider, Process(child.pid))),
            (_, _, Some(Foreground::Agent { process, is_raw })) if is_raw || known == Some(process.0) => {
                let runs = |command: &String| {
                    process.runs_any_of(&[command.rsplit('/').next().unwrap_or_default().to_owned()])
                };
                let provider = settings
                    .providers
                    .iter()
                    .find(|(_, provider)| provider.tui.is_some() && runs(&provider.command));
                provider.map(|(name, _)| (name.as_str(), process))
            }
            _ => None,
        };
        let is_gone = |occupant: &mut Occupant| {
            found.is_some_and(|(_, process)| process.0 != occupant.pid)
                || foreground.is_none()
                || (found.is_none() && Process(occupant.pid).started() != occupant.started)
        };
        if self.tui.saved.occupant.take_if(is_gone).is_some() {
            let was_stopped = matches!(self.life(), Life::Lost);
            let why = if was_stopped { "troupe was stopped" } else { "the agent exited" };
            self.tui.saved.delivery.iter_mut().for_each(|delivery| delivery.abandon(why));
        }
        let (provider, process) = found?;
        let profile = self.profile_of(provider)?;
        self.tui.saved.occupant.get_or_insert_with(|| Occupant {
            provider: provider.to_owned(),
            pid: process.0,
            started: process.started(),
            seen_ms: now_ms(),
            ready_ms: None,
            has_worked: false,
            has_hooks: record.tui().is_some() && profile.is_wired(),
            signals: Signals::default(),
        });
        Some(profile)
    }

    /// Looks at the agent, if there is one, and does what is due.
    pub(super) fn observe_tui(&mut self, foreground: Option<Foreground>, ctx: &mut Context<Self>) {
        let profile = self.admit_occupant(foreground);
        if profile.is_some() {
            self.drain_output(ctx);
            self.keep_pane_awake(ctx);
        }
        let (notices, had_worked) = (std::mem::take(&mut self.tui.notices), self.has_worked());
        let lines =
            if self.tui.saved.delivery.as_ref().is_some_and(Delivery::is_ending) { ANSWER_LINES } else { 0 };
        let seen = profile.and_then(|profile| Some((profile, self.pane.glance(lines).ok()?)));
        let view = seen.as_ref().map(|(profile, glance)| View::of(profile, glance));
        let Judgement { mut finding, subject, keys } =
            view.map(|view| self.judge(&view, notices)).unwrap_or_default();
        let is_at_work =
            |finding: &Option<Finding>| finding.as_ref().is_some_and(|finding| finding.turn_active);
        let lacks_session = is_at_work(&self.tui.finding)
            && !is_at_work(&finding)
            && !self.state.block.record().meta.contains_key(meta::AGENT_SESSION);
        if lacks_session || (!had_worked && self.has_worked()) {
            let root = self.life().running().map(|child| Process(child.pid));
            self.note_session(self.state.block.inside().or(root).and_then(transcript::session_of));
        }
        let dialog_ms = self.tend_dialog(subject, ctx);
        finding.iter_mut().for_each(|finding| {
            finding.next_look_ms = finding.next_look_ms.into_iter().chain(dialog_ms).min()
        });
        self.tui.finding = finding;
        self.save_tui();
        if let Some(keys) = keys {
            drop(self.type_bytes(keys, ctx));
        }
        let progress = self
            .tui
            .saved
            .delivery
            .as_ref()
            .and_then(|delivery| Some((delivery.id.clone(), delivery.progress()?)));
        if let Some((id, progress)) = progress.filter(|progress| Some(progress) != self.tui.reported.as_ref())
        {
            self.tui.reported = Some((id.clone(), progress.clone()));
            drop(self.state.block.services.messaging.tell(Report(id, progress)));
        }
        if !self.tui.needs_keyboard() {
            self.release_keys(ctx);
        }
    }

    pub(super) fn paste(&mut self, id: RequestId, text: &str, ctx: &mut Context<Self>) {
        let mut delivery = Delivery::new(id, text, now_ms());
        if text.len() <= ONE_WRITE_BYTES {
            delivery.written();
        }
        self.tui.saved.delivery = Some(delivery);
        self.save_tui();
        // Enter would otherwise pick a completion of the last word, or continue the line.
        let last_word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
        let space = if last_word.contains(['@', '$', ':', '#', '\\']) { " " } else { "" };
        if let Err(error) = self.type_bytes(format!("\x1b[200~{text}{space}\x1b[201~").as_bytes(), ctx) {
            let refused = Stage::Over(Progress::Undeliverable(error.message));
            self.tui.saved.delivery.iter_mut().for_each(|delivery| delivery.stage = refused.clone());
        }
        self.look_soon(ctx);
    }

    pub(super) fn forget_delivery(&mut self) {
        (self.tui.saved.delivery, self.tui.reported) = (None, None);
        self.save_tui();
    }

    pub(super) fn tui_evidence(&mut self) -> Option<Vec<Evidence>> {
        let (profile, glance) = (self.tui_profile()?, self.pane.glance(0).ok()?);
        let still_ms = now_ms().saturating_sub(self.tui.output_ms);
        Some(self.tui.saved.occupant.as_ref()?.signals.evidence(&View::of(&profile, &glance), still_ms))
    }

    fn has_worked(&self) -> bool {
        self.tui.saved.occupant.as_ref().is_some_and(|occupant| occupant.has_worked)
    }
}

/// The agent waits for the reply, so what it drew before the hook is taken in first.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct Hooked(pub ReportHook);

impl Handler<Hooked> for Terminal {
    type Result = ();

    fn handle(&mut self, Hooked(ReportHook { hook, session }): Hooked, ctx: &mut Context<Self>) {
        self.observe(ctx);
        let Saved { occupant: Some(occupant), delivery, .. } = &mut self.tui.saved else { return };
        occupant.has_hooks = true;
        occupant.signals.hear(&hook);
        delivery.iter_mut().for_each(|delivery| delivery.hear(&hook));
        self.tui.output_ms = now_ms();
        self.note_session(session);
        self.observe(ctx);
    }
}
