//! Identifiers. Each is checked when it is parsed, so holding one proves that it is well formed.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use uuid::Uuid;

use crate::Error;

macro_rules! uuid_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, TS)]
        pub struct $name(pub Uuid);

        impl $name {
            pub fn random() -> Self {
                Self(Uuid::new_v4())
            }

            /// Whether the id, as it is printed, begins with `prefix` in any letter case.
            pub fn starts_with(&self, prefix: &str) -> bool {
                let mut buffer = Uuid::encode_buffer();
                let text = self.0.hyphenated().encode_lower(&mut buffer);
                !prefix.is_empty() && text.get(..prefix.len()).is_some_and(|head| head.eq_ignore_ascii_case(prefix))
            }

            /// The first eight characters, which is what listings show.
            pub fn short(&self) -> String {
                format!("{:08x}", self.0.as_fields().0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

macro_rules! word_id {
    ($(#[$doc:meta])* $name:ident, $what:literal, $most:literal, $punctuation:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, TS)]
        #[serde(try_from = "String")]
        #[schemars(extend("pattern" = concat!("^[", $punctuation, "A-Za-z0-9]{1,", $most, "}$")))]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self, Error> {
                let allowed = |c: char| c.is_ascii_alphanumeric() || $punctuation.contains(c);
                if (1..=$most).contains(&text.len()) && text.chars().all(allowed) {
                    return Ok(Self(text));
                }
                let shown: String = text.chars().take($most + 1).collect();
                Err(Error::invalid(format!(
                    "{shown:?} is not a valid {}: use 1 to {} letters, digits or any of {:?}",
                    $what, $most, $punctuation
                )))
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

uuid_id!(
    /// A terminal or an agent.
    BlockId
);
uuid_id!(
    /// A call to action.
    CallKey
);
uuid_id!(
    /// A tab.
    TabId
);
word_id!(
    /// What people and agents call a block or a tab. Letter case does not matter when it is looked up.
    Name, "name", 64, "-_"
);
word_id!(
    /// A message. The sender may choose it, so that a retry is harmless.
    RequestId, "request_id", 128, "-_.:"
);

impl Name {
    /// Compares in any letter case, which `==` does not.
    pub fn is(&self, text: &str) -> bool {
        self.0.eq_ignore_ascii_case(text)
    }

    /// The one spelling that serves as a key.
    pub fn lowercase(&self) -> String {
        self.0.to_ascii_lowercase()
    }
}

impl RequestId {
    /// They rise with time, so that the store appends.
    pub fn random() -> Self {
        Self(Uuid::now_v7().to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_carry_markup_or_spaces() {
        for bad in ["", "a b", "a]", "é", "a\n", &"x".repeat(65)] {
            assert!(bad.parse::<Name>().is_err(), "{bad:?}");
            assert!(serde_json::from_value::<Name>(bad.into()).is_err(), "{bad:?}");
        }
        assert!("Coder_2-b".parse::<Name>().unwrap().is("coder_2-B"));
    }

    #[test]
    fn an_id_matches_its_prefixes_but_not_the_empty_one() {
        let id: BlockId = "0ab45678-0000-4000-8000-000000000000".parse().unwrap();
        assert_eq!(id.short(), "0ab45678");
        assert!(id.starts_with("0AB") && id.starts_with(&id.to_string()));
        assert!(!id.starts_with("") && !id.starts_with("ab") && !id.starts_with("é"));
    }
}
