//! An agent's state, from the three sources that tell of it. No I/O.
//!
//! Its own status reports (OSC 7501) come first, then its hooks, then its title and screen. A weaker
//! source wins only where a stronger one is known to fall silent.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use troupe_protocol::text::{sanitised, shortened};
use troupe_protocol::{Evidence, Hook};

use super::profile::Phase;
use super::view::{RuleMatch, View};
use crate::block::agent::conversation::is_limit;

/// An agent at work redraws at least its timer. One that has been still for this long may have
/// stopped without a word, as at a usage limit, and then the screen decides.
pub(super) const STILL_MS: u64 = 5_000;

/// Status records that are kept, and the length of each one's message.
const RECORDS: usize = 16;
const MESSAGE_CHARS: usize = 2_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    #[serde(rename = "word")]
    pub phase: Phase,
    pub message: String,
    pub is_permission: bool,
}

impl Claim {
    fn of(phase: Phase, message: &str) -> Self {
        let phase = if phase == Phase::Error && is_limit(message) { Phase::Limited } else { phase };
        Self { phase, message: shortened(&sanitised(message), MESSAGE_CHARS), is_permission: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    Status,
    Hook,
    Screen,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Signals {
    /// By their ids. The program's own has an empty one.
    records: BTreeMap<String, Claim>,
    hook: Option<Claim>,
    /// The last that the screen said.
    seen: Option<Phase>,
}

impl Signals {
    pub fn has_status(&self) -> bool {
        !self.records.is_empty()
    }

    /// Takes the fields of a status report, and gives what it says of the program itself.
    pub fn report(&mut self, fields: &str) -> Option<Phase> {
        let field =
            |name: &str| fields.split(':').find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
        let id = field("id").unwrap_or_default();
        let phase = match (field("state")?, field("kind")) {
            ("idle", _) => Phase::Idle,
            ("done", _) => Phase::Done,
            ("error", _) => Phase::Error,
            ("working", _) => Phase::Working,
            ("blocked", Some("auth")) if id.is_empty() => Phase::SignedOut,
            ("blocked", _) => Phase::Blocked,
            ("clear", _) => {
                // Ids are paths, and a record takes those below it along.
                self.records.retain(|other, _| !std::path::Path::new(other).starts_with(id));
                return None;
            }
            _ => return None,
        };
        let message = BASE64_STANDARD.decode(field("msg").unwrap_or_default()).unwrap_or_default();
        let claim = Claim {
            is_permission: field("kind") == Some("permission"),
            ..Claim::of(phase, &String::from_utf8_lossy(&message))
        };
        self.records.remove(id);
        if id.is_empty()
            || (phase == Phase::Blocked && self.records.len() < RECORDS && id.len() < MESSAGE_CHARS)
        {
            self.records.insert(id.to_owned(), claim);
        }
        id.is_empty().then_some(phase)
    }

    pub fn hear(&mut self, hook: &Hook) {
        let claim = match hook {
            Hook::Began => Claim::of(Phase::Working, ""),
            Hook::Asks => Claim::of(Phase::Blocked, ""),
            Hook::Ended { .. } => Claim::of(Phase::Done, ""),
            Hook::Failed { error } => Claim::of(Phase::Error, error),
        };
        // This hook runs before the report that follows it, and the last turn's must not end this one.
        if let (Hook::Began, Some(own)) = (hook, self.records.get_mut("")) {
            own.clone_from(&claim);
        }
        self.hook = Some(claim);
    }

    /// No hook fires when a dialog is answered or a turn is interrupted, so a change on screen outdates one.
    pub fn see(&mut self, phase: Option<Phase>) {
        if phase.is_some() && std::mem::replace(&mut self.seen, phase) != phase {
            self.hook.take_if(|hook| !(hook.phase.is_between_turns() && phase == Some(Phase::Idle)));
        }
    }

    fn status(&self) -> Option<&Claim> {
        self.records.values().find(|claim| claim.phase == Phase::Blocked).or(self.records.get(""))
    }

    pub fn verdict(&self, view: &View, still_ms: u64) -> Option<(Source, Claim)> {
        let shown =
            view.phase().map(|phase| Claim::of(phase, view.rule.as_ref().map_or("", |rule| &rule.text)));
        let is_overruled = |claim: &&Claim| match (claim.phase, view.phase()) {
            (Phase::Working, Some(Phase::Retrying)) => true,
            (
                Phase::Idle | Phase::Done | Phase::Error,
                Some(Phase::Blocked | Phase::Limited | Phase::SignedOut),
            ) => true,
            (Phase::Working, Some(Phase::Idle | Phase::Limited | Phase::Blocked)) => still_ms >= STILL_MS,
            (Phase::Blocked, Some(Phase::Idle)) => {
                still_ms >= STILL_MS && view.draft.as_ref().is_some_and(String::is_empty)
            }
            _ => false,
        };
        let claims = [
            (Source::Status, self.status()),
            (Source::Hook, self.hook.as_ref().filter(|_| !self.has_status())),
        ];
        let standing = claims
            .into_iter()
            .find_map(|(source, claim)| Some((source, claim.filter(|claim| !is_overruled(claim))?.clone())));
        standing.or(shown.map(|claim| (Source::Screen, claim)))
    }

    pub fn evidence(&self, view: &View, still_ms: u64) -> Vec<Evidence> {
        let winner = self.verdict(view, still_ms).map(|(source, _)| source);
        let spelled = |phase: Phase, more: &str| {
            let phase = serde_json::json!(phase).as_str().unwrap_or_default().to_owned();
            if more.is_empty() { phase } else { format!("{phase}: {more}") }
        };
        let claimed = |claim: Option<&Claim>| {
            claim.map_or("nothing".to_owned(), |claim| spelled(claim.phase, &claim.message))
        };
        let screen = match (view.phase(), &view.rule) {
            (Some(phase), Some(RuleMatch { index, text })) => {
                spelled(phase, &format!("rule {} matches {text:?}", index + 1))
            }
            (Some(phase), None) => spelled(phase, "its prompt shows, and no rule matches"),
            (None, _) => "nothing: no rule matches, and no prompt shows".to_owned(),
        };
        let prompt = view
            .draft
            .as_ref()
            .map_or("it does not show", |draft| if draft.is_empty() { "empty" } else { "it holds a draft" });
        vec![
            Evidence::new("OSC 7501", claimed(self.status()), winner == Some(Source::Status)),
            Evidence::new("hooks", claimed(self.hook.as_ref()), winner == Some(Source::Hook)),
            Evidence::new("title and screen", screen, matches!(winner, Some(Source::Screen) | None)),
            Evidence::new("prompt", prompt, false),
        ]
    }
}
