//! Reading an agent's screen by its provider's rules. No I/O.

use std::borrow::Cow;

use regex::Captures;

use super::super::pane::Glance;
use super::profile::{Pattern, Phase, Profile};

/// How many letters of a prompt that was sent are compared. An interface may show only its start.
const ASKED_LETTERS: usize = 24;

const SCROLLED: &str = "[troupe] This answer was read from the screen, and its start had scrolled off.";

pub(super) struct View<'a> {
    pub profile: &'a Profile,
    /// The first rule that holds.
    pub rule: Option<RuleMatch>,
    /// What is typed at its prompt, less white space. None if no prompt shows.
    pub draft: Option<String>,
    /// All that is above the prompt.
    conversation: &'a str,
    pub takes_pastes: bool,
}

pub(super) struct RuleMatch {
    /// Its place among the profile's rules.
    pub index: usize,
    pub text: String,
}

/// What came of one prompt.
pub(super) struct Turn<'a> {
    profile: &'a Profile,
    text: &'a str,
    /// The prompt itself is in view.
    is_whole: bool,
}

/// The part of a text that survives being drawn: interfaces wrap lines, and take joined emoji apart.
pub(super) fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The group `what` or else all of it, without the frames and rules that are drawn around text.
fn gist(found: &Captures) -> String {
    let text = found.name("what").unwrap_or(found.get_match()).as_str();
    let is_drawing = |c: char| c.is_whitespace() || ('\u{2500}'..='\u{257F}').contains(&c);
    let lines = text.lines().map(|line| line.trim_matches(is_drawing)).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n")
}

impl Profile {
    /// The screen without a panel at its side.
    fn main_part<'a>(&self, screen: &'a str) -> Cow<'a, str> {
        let Some(edge) = self.panel.as_ref().and_then(|panel| panel.find(screen)) else {
            return screen.into();
        };
        let edge = edge.get_match().as_str();
        let (width, bar) = (edge.chars().count(), edge.chars().last());
        let cut = |row: &'a str| {
            let bar = row.char_indices().take(width).filter(|(_, c)| Some(*c) == bar).last();
            bar.map_or(row, |(at, _)| row[..at].trim_end())
        };
        screen.lines().map(cut).collect::<Vec<_>>().join("\n").trim_end().to_owned().into()
    }

    fn stands_for_paste(&self, text: &str) -> bool {
        self.pasted.as_ref().is_some_and(|pasted| pasted.find(text).is_some())
    }

    pub(super) fn phase_of_title(&self, title: &str) -> Option<Phase> {
        self.rules
            .iter()
            .find(|rule| rule.title.as_ref().is_some_and(|own| own.find(title).is_some()))
            .map(|rule| rule.state)
    }
}

impl<'a> View<'a> {
    pub fn of(profile: &'a Profile, glance: &'a Glance) -> Self {
        let prompt = profile.prompt.find(&glance.text);
        let above =
            &glance.text[..prompt.as_ref().map_or(glance.text.len(), |found| found.get_match().start())];
        let asked = profile.asked.as_ref().and_then(|asked| asked.find(above));
        let (from, main) =
            (asked.map_or(0, |found| found.get_match().end()), profile.main_part(&glance.text));
        let rule = profile.rules.iter().enumerate().find_map(|(index, rule)| {
            // How a turn ended stays on the screen, and counts only until the next prompt is sent.
            let text =
                if matches!(rule.state, Phase::Limited | Phase::SignedOut) { &above[from..] } else { &main };
            let on_screen = rule.screen.as_ref().and_then(|screen| screen.find(text));
            let found = on_screen.or_else(|| rule.title.as_ref()?.find(&glance.title))?;
            Some(RuleMatch { index, text: gist(&found) })
        });
        let is_dialog = rule.as_ref().is_some_and(|rule| profile.rules[rule.index].state == Phase::Blocked);
        let typed = |found: Captures| {
            Some(glance.solid(found.name("draft")?.range()).split_whitespace().collect::<String>())
        };
        let draft = prompt.filter(|_| !is_dialog).map(|found| typed(found).unwrap_or_default());
        Self { profile, rule, draft, conversation: above, takes_pastes: glance.takes_pastes }
    }

    /// A prompt that shows, with no rule to say otherwise, is idle.
    pub fn phase(&self) -> Option<Phase> {
        let ruled = self.rule.as_ref().map(|rule| self.profile.rules[rule.index].state);
        ruled.or(self.draft.as_ref().map(|_| Phase::Idle))
    }

    /// The keys that allow and deny, if the dialog has them.
    pub fn keys(&self) -> Option<(&'a str, &'a str)> {
        let rule = &self.profile.rules[self.rule.as_ref()?.index];
        rule.allow.as_deref().zip(rule.deny.as_deref())
    }

    /// Whether the prompt holds a text that ends in these letters, or stands in for a long one.
    pub fn shows_paste(&self, end: &str) -> bool {
        let draft = self.draft.as_deref().filter(|draft| !draft.is_empty());
        draft.is_some_and(|draft| letters(draft).ends_with(end) || self.profile.stands_for_paste(draft))
    }

    /// The last turn whose prompt begins with these letters; or if no prompt is in view, all that is.
    pub fn turn_of(&self, start: &str) -> Option<Turn<'a>> {
        let (profile, start) = (self.profile, start.chars().take(ASKED_LETTERS).collect::<String>());
        let asked = profile.asked.as_ref().map(|asked| asked.places(self.conversation)).unwrap_or_default();
        if asked.is_empty() {
            return Some(Turn { profile, text: self.conversation, is_whole: false });
        }
        let ends = asked.iter().skip(1).map(|next| next.start).chain([self.conversation.len()]);
        let turns = asked.iter().zip(ends).map(|(asked, end)| &self.conversation[asked.end..end]);
        let is_ours = |text: &&str| {
            let row = text.lines().next().unwrap_or_default();
            letters(text).starts_with(&start) || profile.stands_for_paste(row)
        };
        turns.filter(is_ours).last().map(|text| Turn { profile, text, is_whole: true })
    }
}

impl<'a> Turn<'a> {
    fn last(&self, pattern: &Option<Pattern>) -> Option<Captures<'a>> {
        pattern.as_ref()?.find(self.text)
    }

    /// A digest of its answer or its failure, if it has come to either.
    pub fn mark(&self) -> Option<String> {
        let found = self.last(&self.profile.answer).or(self.last(&self.profile.failure))?;
        Some(crate::access::digest(&letters(&gist(&found))))
    }

    pub fn failure(&self) -> Option<String> {
        let answer = self.last(&self.profile.answer).map(|found| found.get_match().start());
        let failure =
            self.last(&self.profile.failure).filter(|found| Some(found.get_match().start()) > answer)?;
        Some(gist(&failure).replace('\n', " "))
    }

    /// As the interface laid it out, less the indent of its later lines.
    pub fn answer(&self) -> String {
        let unindented = |text: &str| text.replace("\n  ", "\n").trim().to_owned();
        match (self.last(&self.profile.answer), (self.text, self.is_whole)) {
            (Some(found), _) => unindented(found.name("what").unwrap_or(found.get_match()).as_str()),
            (None, (text, false)) if self.profile.asked.is_some() => {
                format!("{SCROLLED}\n{}", unindented(text))
            }
            (None, (text, _)) => unindented(text),
        }
    }
}
