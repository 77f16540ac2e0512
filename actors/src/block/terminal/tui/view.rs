//! Reading an agent's screen by its provider's rules. No I/O.

use regex::Captures;

use super::super::pane::Glance;
use super::profile::{Pattern, Profile, Word};

const SCROLLED: &str = "[troupe] This answer was read from the screen, and its start had scrolled off.";

pub(super) struct View<'a> {
    pub profile: &'a Profile,
    /// The first rule that holds, by its place, and the text that it matched.
    pub rule: Option<(usize, String)>,
    /// What is typed at its prompt, less white space. None if no prompt shows.
    pub draft: Option<String>,
    /// The conversation since the last thing that was asked, and whether that is itself in view.
    latest: (&'a str, bool),
    pub takes_pastes: bool,
}

pub(super) fn squeezed(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace()).collect()
}

/// The group `what` or else all of it, without the frames and rules that are drawn around text.
fn gist(found: &Captures) -> String {
    let text = found.name("what").unwrap_or(found.get_match()).as_str();
    let is_drawing = |c: char| c.is_whitespace() || ('\u{2500}'..='\u{257F}').contains(&c);
    let lines = text.lines().map(|line| line.trim_matches(is_drawing)).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n")
}

impl Profile {
    pub(super) fn word_of_title(&self, title: &str) -> Option<Word> {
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
        let from = asked.as_ref().map_or(0, |found| found.get_match().end());
        let rule = profile.rules.iter().enumerate().find_map(|(at, rule)| {
            // The notice of a limit stays on the screen, and counts only until the next prompt is sent.
            let text = if rule.state == Word::Limited { &above[from..] } else { &glance.text };
            let on_screen = rule.screen.as_ref().and_then(|screen| screen.find(text));
            Some((at, gist(&on_screen.or_else(|| rule.title.as_ref()?.find(&glance.title))?)))
        });
        let is_dialog = rule.as_ref().is_some_and(|(at, _)| profile.rules[*at].state == Word::Blocked);
        let typed = |found: Captures| found.name("draft").map(|draft| squeezed(&glance.solid(draft.range())));
        let draft = prompt.filter(|_| !is_dialog).map(|found| typed(found).unwrap_or_default());
        Self {
            profile,
            rule,
            draft,
            latest: (&above[from..], asked.is_some()),
            takes_pastes: glance.takes_pastes,
        }
    }

    /// A prompt that shows, with no rule to say otherwise, is idle.
    pub fn word(&self) -> Option<Word> {
        let ruled = self.rule.as_ref().map(|(at, _)| self.profile.rules[*at].state);
        ruled.or(self.draft.as_ref().map(|_| Word::Idle))
    }

    /// The keys that allow and deny, if the dialog has them.
    pub fn keys(&self) -> Option<(&'a str, &'a str)> {
        let rule = &self.profile.rules[self.rule.as_ref()?.0];
        rule.allow.as_deref().zip(rule.deny.as_deref())
    }

    /// Whether the prompt holds a text with this squeezed end, or stands in for a long one.
    pub fn shows_paste(&self, end: &str) -> bool {
        let stands_in =
            |draft: &str| self.profile.pasted.as_ref().is_some_and(|pasted| pasted.find(draft).is_some());
        self.draft
            .as_deref()
            .is_some_and(|draft| !draft.is_empty() && (draft.ends_with(end) || stands_in(draft)))
    }

    fn last(&self, pattern: &Option<Pattern>) -> Option<Captures<'a>> {
        pattern.as_ref()?.find(self.latest.0)
    }

    /// Whether anything has come of the last thing that was asked.
    pub fn shows_turn(&self) -> bool {
        self.last(&self.profile.answer).or(self.last(&self.profile.failure)).is_some()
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
        match (self.last(&self.profile.answer), self.latest) {
            (Some(found), _) => unindented(found.name("what").unwrap_or(found.get_match()).as_str()),
            (None, (text, false)) if self.profile.asked.is_some() => {
                format!("{SCROLLED}\n{}", unindented(text))
            }
            (None, (text, _)) => unindented(text),
        }
    }
}
