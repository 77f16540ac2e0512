//! Values that are checked as they are read, so that a mistake has its line.

use std::time::Duration;

use serde::Deserialize;
use troupe_actors::TimeLimits;
use troupe_protocol::text::is_web_address;

/// The character that is pressed with Ctrl.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct DetachKey(pub u8);

impl TryFrom<String> for DetachKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.to_ascii_lowercase().strip_prefix("ctrl-").map(str::as_bytes) {
            Some([key @ (b'a'..=b'z' | b'\\' | b']' | b'^' | b'_')]) => Ok(Self(*key)),
            _ => Err("expected \"ctrl-\" and a letter or one of \\ ] ^ _"),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Time<const UNIT_SECONDS: u32>(pub Duration);

impl<const UNIT_SECONDS: u32> TryFrom<f64> for Time<UNIT_SECONDS> {
    type Error = &'static str;

    fn try_from(units: f64) -> Result<Self, Self::Error> {
        TimeLimits::duration(units * f64::from(UNIT_SECONDS)).map(Self)
    }
}

macro_rules! checked_text {
    ($($name:ident: $is_right:expr, $wanted:literal;)*) => {$(
        #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
        #[serde(try_from = "String")]
        pub(super) struct $name(pub String);

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                let is_right: fn(&str) -> bool = $is_right;
                is_right(&text).then_some(Self(text)).ok_or(concat!("expected ", $wanted))
            }
        }
    )*};
}

fn is_word(text: &str, banned: char) -> bool {
    !text.is_empty() && !text.contains(|c: char| c == banned || c.is_whitespace())
}

fn has_port(text: &str) -> bool {
    text.rsplit_once(':').is_some_and(|(host, port)| is_word(host, '/') && port.parse::<u16>().is_ok())
}

checked_text! {
    WebAddress: is_web_address, "an address that begins with http:// or https://";
    HostAndPort: has_port, "HOST:PORT, such as 127.0.0.1:7878";
    HostName: |text| is_word(text, '/'), "a host's name, with no https:// and no path";
    Variable: |text| is_word(text, '='), "a variable's name, with no = or space in it";
    Image: |text| is_word(text, ' '), "an image's name";
}
