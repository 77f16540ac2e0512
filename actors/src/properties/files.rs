//! Files of ours that come back damaged.

use std::fs;

use serde_json::{Value, json};
use troupe_protocol::TermSize;

use super::Choices;
use crate::archive;
use crate::block::terminal::pane::Pane;

/// Whatever has befallen a terminal's files, it opens, can be read, and shows what comes next.
pub fn damaged_pane(data: &[u8]) {
    let (mut choices, dir) = (Choices(data), tempfile::tempdir().unwrap());
    let size = |choices: &mut Choices| TermSize {
        rows: 2 + choices.below(6) as u16,
        cols: 8 + choices.below(20) as u16,
    };
    let mut pane = Pane::open(dir.path(), size(&mut choices)).unwrap();
    for _ in 0..=choices.below(3) {
        // The long one takes the shortcut, which has a record of its own.
        let lines = "\x1b[31mred 漢\x1b[m\r\n".repeat([1, 30, 1_000][choices.below(3)]);
        pane.append(&[lines.as_bytes(), choices.bytes()].concat()).unwrap();
        pane.resize(size(&mut choices)).and_then(|()| pane.rest()).unwrap();
    }
    let mut files = Vec::from_iter(fs::read_dir(&dir).unwrap().map(|file| file.unwrap().path()));
    files.sort();
    while !choices.0.is_empty() {
        let file = &files[choices.below(files.len())];
        let mut bytes = fs::read(file).unwrap_or_default();
        let near = choices.below(256).min(bytes.len());
        let at = [near, bytes.len() - near, bytes.len() * near / 256][choices.below(3)];
        match choices.below(4) {
            0 => bytes.truncate(at),
            1 => bytes[at..].fill(0),
            _ => bytes[at..].iter_mut().zip(choices.bytes()).for_each(|(old, new)| *old = *new),
        }
        if bytes.is_empty() { drop(fs::remove_file(file)) } else { fs::write(file, bytes).unwrap() }
    }
    let mut pane = Pane::open(dir.path(), TermSize::default()).unwrap();
    pane.text(Some(10_000), true).and_then(|_| pane.snapshot()).unwrap();
    pane.resize(TermSize::default()).unwrap();
    pane.append(b"\x18\x1bc\r\nnext").unwrap();
    assert!(pane.text(Some(10), false).unwrap().ends_with("next"));
}

/// An export with any part replaced is imported whole, and can be exported again; or nothing is written.
pub fn damaged_export(data: &[u8]) {
    let (mut choices, scratch) = (Choices(data), tempfile::tempdir().unwrap());
    let id = "0a0a0a0a-0a0a-4a0a-8a0a-0a0a0a0a0a0a";
    let block = json!({"id": id, "rank": 1, "meta": {}, "first_size": {"rows": 9, "cols": 9}, "secret": "", "is_closing": false, "created_ms": 1});
    let mut lines = [
        json!({"troupe_export": 1}),
        json!({"record": ["store/format", 1]}),
        json!({"record": [format!("block/{id}"), block]}),
        json!({"record": ["widget/w", {"name": "w", "meta": {}}]}),
        json!({"file": [format!("{id}/log"), "aGk="]}),
        json!("end"),
    ];
    let mistakes = choices.below(3);
    for _ in 0..mistakes {
        let line = &mut lines[choices.below(6)];
        match choices.below(8) {
            0 => *line = json!({"file": [(["../out", "/", ".", ""][choices.below(4)]), ""]}),
            1 => *line = json!({"record": ["browser/stranger", {}]}),
            _ => choices.spoil(line),
        }
    }
    let (text, home) = (lines.each_ref().map(Value::to_string).join("\n"), scratch.path().join("home"));
    fs::create_dir(&home).unwrap();
    match archive::import(&home, text.as_bytes(), Default::default()) {
        Ok(()) => {
            assert!(!text.contains("stranger"));
            archive::export(&home, std::io::sink()).unwrap();
        }
        Err(error) => assert!(mistakes > 0 && fs::read_dir(&home).unwrap().count() == 0, "{error}"),
    }
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 1);
}
