//! What a provider's config says of its own interface. `docs/tui.md` describes each field.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use regex::{Captures, Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(default)]
    pub args: Vec<String>,
    pub wiring: Option<Wiring>,
    #[serde(default)]
    pub flags: Flags,
    pub prompt: Pattern,
    pub pasted: Option<Pattern>,
    pub panel: Option<Pattern>,
    #[serde(default)]
    pub rules: Vec<Rule>,
    pub asked: Option<Pattern>,
    pub answer: Option<Pattern>,
    pub failure: Option<Pattern>,
    pub no_conversation: Option<Pattern>,
    #[serde(default = "default_enter_after_ms")]
    pub enter_after_ms: u32,
    #[serde(default)]
    pub warm_up_ms: u32,
    #[serde(default = "escape")]
    pub interrupt: String,
}

/// Some interfaces take an Enter that comes hard upon a burst of text for a line break.
fn default_enter_after_ms() -> u32 {
    150
}

fn escape() -> String {
    "\x1b".to_owned()
}

/// Whose flags for hooks and MCP servers it has, and whose way of recording a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wiring {
    Claude,
    Codex,
    Gemini,
}

impl Profile {
    /// Whether it can be given our hooks, and MCP servers.
    pub fn is_wired(&self) -> bool {
        matches!(self.wiring, Some(Wiring::Claude | Wiring::Codex))
    }
}

/// The arguments for each setting, in which `{}` stands for its value.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flags {
    pub model: Vec<String>,
    pub effort: Vec<String>,
    pub mode: Vec<String>,
    pub resume: Vec<String>,
}

/// It holds if its `title` or its `screen` matches.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub state: Phase,
    pub title: Option<Pattern>,
    pub screen: Option<Pattern>,
    /// The keys that answer the dialog.
    pub allow: Option<String>,
    pub deny: Option<String>,
}

/// What a source says that the agent is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Idle,
    /// Its turn has ended well.
    Done,
    Error,
    /// A usage limit has ended its turn.
    Limited,
    /// Its turn has ended because it is not signed in.
    SignedOut,
    Working,
    Retrying,
    Blocked,
}

impl Phase {
    pub fn is_at_work(self) -> bool {
        matches!(self, Self::Working | Self::Retrying)
    }

    pub fn is_between_turns(self) -> bool {
        !self.is_at_work() && self != Self::Blocked
    }
}

/// A regular expression in which `^` and `$` match at each line. It is checked when the config is read,
/// but compiled only once it is used, since every command of the CLI that opens an agent reads the config.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(String, Arc<OnceLock<Option<Regex>>>);

impl TryFrom<String> for Pattern {
    type Error = Box<regex_syntax::Error>;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        regex_syntax::parse(&text)?;
        Ok(Self(text, Arc::default()))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Pattern {
    fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let built = RegexBuilder::new(&self.0).multi_line(true).build();
            built.inspect_err(|error| tracing::error!("a provider's pattern is left out: {error}")).ok()
        };
        self.1.get_or_init(compile).as_ref()
    }

    /// The last match.
    pub fn find<'a>(&self, text: &'a str) -> Option<Captures<'a>> {
        self.regex()?.captures_iter(text).last()
    }

    pub fn places(&self, text: &str) -> Vec<Range<usize>> {
        self.regex().into_iter().flat_map(|regex| regex.find_iter(text)).map(|found| found.range()).collect()
    }
}
