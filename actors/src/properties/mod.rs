//! What holds for our parsers on any input. `cargo test` tries random bytes, and `fuzz/` guided ones.
#![allow(clippy::unwrap_used)]

mod files;

use serde_json::{Value, json};
use troupe_protocol::text::{quoted, sanitised, spelled_out};
use troupe_protocol::{Address, Key, Meta, TermSize};

use crate::Settings;
use crate::block::Spec;
use crate::block::agent::properties::agent_frames;
use crate::block::terminal::pane::Pane;
use crate::block::terminal::tui::properties::{agent_records, status_reports};
use crate::cluster::properties::fleet_packets;
use files::{damaged_export, damaged_pane};

pub const ALL: [fn(&[u8]); 10] = [
    terminal_output,
    agent_frames,
    block_meta,
    text,
    damaged_pane,
    damaged_export,
    fleet_packets,
    status_reports,
    agent_records,
    keeper_lines,
];

/// Bytes, read as a series of choices.
pub(crate) struct Choices<'a>(pub &'a [u8]);

impl<'a> Choices<'a> {
    pub fn below(&mut self, count: usize) -> usize {
        self.0.split_off_first().map_or(0, |byte| usize::from(*byte) % count)
    }

    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.below(48).min(self.0.len());
        self.0.split_off(..length).unwrap()
    }

    pub fn value(&mut self) -> Value {
        let odd = json!([
            null,
            true,
            0,
            -1,
            0.5,
            1e308,
            u64::MAX,
            i64::MIN,
            "",
            "~",
            "-",
            "é",
            [],
            {},
            [null],
            [{}]
        ]);
        match self.below(20) {
            at @ 0..16 => odd[at].clone(),
            16 => json!([String::from_utf8_lossy(self.bytes())]),
            _ => String::from_utf8_lossy(self.bytes()).into(),
        }
    }

    /// Replaces some part of it.
    pub fn spoil(&mut self, value: &mut Value) {
        let mut inner: Vec<&mut Value> = match value {
            Value::Object(fields) => fields.values_mut().collect(),
            Value::Array(items) => items.iter_mut().collect(),
            _ => Vec::new(),
        };
        if inner.is_empty() || self.below(8) == 0 {
            *value = self.value();
        } else {
            let at = self.below(inner.len());
            self.spoil(inner.swap_remove(at));
        }
    }
}

/// However output is cut into reads, and though the pane rests and is opened again, it shows the same.
fn terminal_output(data: &[u8]) {
    let mut choices = Choices(data);
    let mut size = || TermSize { rows: 1 + choices.below(12) as u16, cols: 1 + choices.below(40) as u16 };
    let (first, second, step) = (size(), size(), 1 + choices.below(9));
    let [whole, cut] = [usize::MAX, step].map(|step| {
        let (dir, mut shown, mut replies) = (tempfile::tempdir().unwrap(), Vec::new(), Vec::new());
        let mut pane = Pane::open(dir.path(), first).unwrap();
        for read in choices.0.chunks(step) {
            let appended = pane.append(read).unwrap();
            shown.extend(appended.shown);
            replies.extend(appended.replies);
        }
        if step != usize::MAX {
            pane.rest().unwrap();
            pane = Pane::open(dir.path(), first).unwrap();
        }
        pane.resize(second).unwrap();
        (
            String::from_utf8(shown).unwrap(),
            replies,
            pane.text(Some(1_000), true).unwrap(),
            pane.snapshot().unwrap(),
        )
    });
    assert_eq!(whole, cut);
}

/// Another's text cannot act on a terminal or forge a marker, and a key or an address is read or refused.
fn text(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    for safe in [sanitised(&text), quoted(&text), spelled_out(&text)] {
        assert!(!safe.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{safe:?}");
        assert_eq!(sanitised(&safe), safe);
    }
    let body = quoted(&text).to_lowercase();
    assert!(!body.contains("[troupe") && !body.contains("[/troupe"), "{body:?}");
    assert!(text.parse::<Key>().ok().is_none_or(|key| !key.bytes(true).is_empty()));
    let address = Address::parse(&text);
    assert_eq!(Address::parse(&address.to_string()), address);
}

/// Any value under any key is taken or refused in words.
fn block_meta(data: &[u8]) {
    let keys = Vec::from_iter(include_str!("../../../protocol/src/meta.rs").split('"').skip(1).step_by(2));
    let (mut choices, mut meta) = (Choices(data), Meta::new());
    meta.insert(
        "controller".into(),
        ["shell", "cmd", "persistent", "subprocess", "acp"][choices.below(5)].into(),
    );
    meta.insert("cmd".into(), "cat".into());
    while !choices.0.is_empty() {
        let key = keys[choices.below(keys.len())];
        meta.insert(key.into(), choices.value());
        match Spec::parse(&meta, &Settings::default()) {
            Ok(spec) => assert!(!spec.to_string().is_empty()),
            Err(error) => assert!(meta.remove(key).is_some() && !error.to_string().is_empty()),
        }
    }
}

/// A line to or from the keeper arrives whole, whatever it holds; and one that its sender did not finish, not at all.
fn keeper_lines(data: &[u8]) {
    use crate::process::link::{receive, send};
    use tokio::net::UnixStream;

    let mut choices = Choices(data);
    let (times, cut) = (choices.below(256) * 8, choices.below(256));
    let value = json!(String::from_utf8_lossy(choices.0).repeat(times));
    tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap().block_on(async {
        let (near, far) = UnixStream::pair().unwrap();
        let fds = [tempfile::tempfile().unwrap().into()];
        let (sent, received) = tokio::join!(send(&near, &value, &fds), receive(&far));
        let (line, fds) = sent.and(received).unwrap();
        assert!(serde_json::from_slice::<Value>(&line).unwrap() == value && fds.len() == 1);
        near.into_std()
            .and_then(|mut near| std::io::Write::write_all(&mut near, &line[..cut.min(line.len() - 1)]))
            .unwrap();
        assert!(receive(&far).await.is_err());
    });
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    /// Mostly pieces that mean something, so that a parser gets past its first byte.
    fn made_of(pieces: &'static str) -> impl Strategy<Value = Vec<u8>> {
        let known = prop::sample::select(Vec::from_iter(pieces.split(' '))).prop_map(Vec::from);
        let piece = prop_oneof![6 => known, 1 => prop::collection::vec(any::<u8>(), 1..3)];
        prop::collection::vec(piece, 0..120).prop_map(|pieces| pieces.concat())
    }

    /// CI's inputs are the same each time. The fuzzer looks for new ones.
    fn fixed() -> ProptestConfig {
        ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        }
    }

    proptest! {
        #![proptest_config(fixed())]

        #[test]
        fn terminal_output(data in made_of("\x1b \x1b[ \x1b[ \x1b[? \x1b] \x1bP \x1b\\ \x07 \r\n \t 1 6 99 1049 ; h l m n r H J K L P @ b ab 漢 \u{301}")) {
            super::terminal_output(&data);
        }

        #[test]
        fn text(data in made_of("[ [/ troupe tro upe \x1b \x1b[ \x1b] \x07 \\ \n \u{200b} \u{9b} C- agent: F1 é")) {
            super::text(&data);
        }

    }

    /// For those that read any bytes as choices.
    macro_rules! on_any_bytes {
        ($($property:ident: $bytes:literal),*) => {
            proptest! {
                #![proptest_config(fixed())]
                $(#[test] fn $property(data in prop::collection::vec(any::<u8>(), 0..$bytes)) { super::$property(&data) })*
            }
        };
    }

    on_any_bytes!(
        block_meta: 200, agent_frames: 400, damaged_pane: 300, damaged_export: 60, fleet_packets: 100,
        status_reports: 400, agent_records: 400, keeper_lines: 100
    );
}
