//! Calls to action: the things that wait for a person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{BlockId, CallKey, Error, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    /// Answered by one of its options only.
    Permission,
    /// Answered by an option or by any text.
    Question,
    /// To something that is no tool's action. Answered like a permission.
    Consent,
    /// A link that the person must visit.
    Browser,
    /// A launcher that is saved if the person allows it.
    Widget,
}

shown_as_on_the_wire!(CallKind);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct CallOption {
    /// What to send as the answer.
    pub id: String,
    pub label: String,
}

impl CallOption {
    pub fn new(id: &str, label: &str) -> Self {
        Self { id: id.to_owned(), label: label.to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Call {
    pub key: CallKey,
    pub block_id: Option<BlockId>,
    pub kind: CallKind,
    /// At most 200 characters.
    pub text: String,
    /// The whole of it, where `text` is not.
    pub detail: Option<String>,
    pub options: Vec<CallOption>,
    /// For a `browser` call.
    #[serde(default)]
    pub url: Option<String>,
    /// It is a dialog in its block's terminal. Unless it has options, it is answered only there.
    #[serde(default)]
    pub in_terminal: bool,
    /// When it times out.
    #[serde(default)]
    pub expires_ms: Option<u64>,
    /// The windows that should alert. Empty means all of them.
    pub window_ids: Vec<String>,
    pub since_ms: u64,
    pub active: bool,
    /// Set once `active` is false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub outcome: Option<Outcome>,
    /// Only for one on another node of the fleet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub node: Option<crate::Name>,
    /// Any answer but `deny` is a password, which only its asker is given, once.
    #[serde(default)]
    pub is_secret: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "end", rename_all = "snake_case")]
pub enum Outcome {
    Answered {
        answer: String,
    },
    /// The asker no longer needs it.
    Cancelled,
    TimedOut,
}

impl Outcome {
    pub fn allows(&self) -> bool {
        matches!(self, Self::Answered { answer } if answer == Call::ALLOW)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct CallList {
    /// Oldest first.
    pub attention: Vec<Call>,
}

impl Call {
    pub const ALLOW: &str = "allow";
    pub const DONE: &str = "done";
    pub const DENY: &str = "deny";

    pub fn question(block_id: Option<BlockId>, whole: &str, options: Vec<CallOption>, since_ms: u64) -> Self {
        let call = Self {
            key: CallKey::random(),
            block_id,
            kind: CallKind::Question,
            text: String::new(),
            detail: None,
            options,
            url: None,
            in_terminal: false,
            expires_ms: None,
            window_ids: Vec::new(),
            since_ms,
            active: true,
            outcome: None,
            node: None,
            is_secret: false,
        };
        call.saying(whole)
    }

    pub fn saying(self, whole: &str) -> Self {
        let text = crate::text::shortened(whole, limits::CALL_TEXT_CHARS);
        Self { detail: (text != whole).then(|| whole.to_owned()), text, ..self }
    }

    pub fn permission(block_id: Option<BlockId>, whole: &str, since_ms: u64) -> Self {
        let options = vec![CallOption::new(Self::ALLOW, "Allow"), CallOption::new(Self::DENY, "Deny")];
        Self { kind: CallKind::Permission, ..Self::question(block_id, whole, options, since_ms) }
    }

    pub fn browser(block_id: Option<BlockId>, whole: &str, url: String, since_ms: u64) -> Self {
        let options = vec![CallOption::new(Self::DONE, "Done"), CallOption::new(Self::DENY, "Deny")];
        Self { kind: CallKind::Browser, url: Some(url), ..Self::question(block_id, whole, options, since_ms) }
    }

    /// Turns what a person typed into the answer that the asker gets.
    pub fn accept(&self, typed: &str) -> Result<String, Error> {
        let word = typed.trim();
        let options = || self.options.iter();
        let chosen = options().find(|o| o.id == word).or(options().find(|o| o.id.eq_ignore_ascii_case(word)));
        match (chosen, self.kind) {
            (Some(option), _) => Ok(option.id.clone()),
            (None, _) if self.in_terminal && self.options.is_empty() => {
                let block = self.block_id.map(|id| id.short()).unwrap_or_default();
                Err(Error::invalid(format!("this is answered in its terminal: `troupe attach {block}`")))
            }
            (None, CallKind::Question) if word.is_empty() => Err(Error::invalid("the answer is empty")),
            (None, _) if self.is_secret => Ok(typed.trim_end_matches(['\r', '\n']).to_owned()),
            (None, CallKind::Question) => Ok(typed.to_owned()),
            (None, kind) => {
                let ids: Vec<&str> = options().map(|option| option.id.as_str()).collect();
                Err(Error::invalid(format!("a {kind} request is answered with {}", ids.join(" or "))))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_cut_by_characters_and_kept_whole_in_the_detail() {
        let whole = "é".repeat(201);
        let call = Call::question(None, &whole, vec![], 0);
        assert_eq!((call.text.chars().count(), call.detail), (200, Some(whole)));
        assert_eq!(Call::question(None, &"é".repeat(200), vec![], 0).detail, None);
    }

    #[test]
    fn a_permission_takes_only_its_options() {
        let call = Call::permission(None, "run ls", 0);
        assert_eq!(call.accept(" Allow\n").unwrap(), "allow");
        assert!(call.accept("yes").unwrap_err().message.contains("allow or deny"));
    }
}
