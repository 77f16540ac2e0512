//! What a kill or a power cut leaves on disk, made by editing the files.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use troupe_protocol::TermSize;

use super::generate::Random;
use super::{numbered, pane};

fn add_to(path: &Path, bytes: &[u8]) {
    File::options().append(true).open(path).unwrap().write_all(bytes).unwrap();
}

#[test]
fn a_reopened_pane_is_the_same_and_its_offsets_go_on() {
    let mut pane = pane(24, 80);
    pane.resize(TermSize { rows: 30, cols: 100 }).unwrap();
    pane.print(numbered(0..40_000) + "\x1b[?2004h\x1b[6n$ ");
    let before = pane.state();
    pane.reopen();
    assert!(pane.state() == before);
    assert_eq!(pane.print("x"), ("x".to_owned(), String::new()));
    assert_eq!(pane.read_log(before.1 - 2, 9).unwrap().unwrap(), "$ x");
}

#[test]
fn a_write_to_the_log_that_was_cut_short_is_cut_back_to_a_boundary() {
    let long = format!("\x1b]52;c;{}\x1b", "A".repeat(20_000));
    for torn in [&b"\x1b"[..], b"\x1b[3", b"\xe6\xbc", b"\x1b]0;title\x1b", long.as_bytes()] {
        for whole in ["", "text", "a\r\n\x1b]0;title\x1b\\", &"x".repeat(9_000)] {
            let mut pane = pane(5, 20);
            pane.print(format!(".{whole}"));
            let before = pane.state();
            add_to(&pane.files("log")[0], torn);
            pane.reopen();
            assert_eq!(pane.state(), before);
        }
    }
}

#[test]
fn a_checkpoint_that_was_cut_short_leaves_the_one_before() {
    for written in [0, 10, 25, 60, 400] {
        let mut pane = pane(24, 80);
        pane.print(numbered(0..100));
        pane.rest().unwrap();
        pane.print(numbered(100..200));
        let before = pane.state();
        let old: Vec<_> = pane.files("checkpoint").iter().map(|path| fs::read(path).unwrap()).collect();
        pane.rest().unwrap();
        for (path, old) in pane.files("checkpoint").iter().zip(old) {
            let new = fs::read(path).unwrap();
            fs::write(path, [&new[..written], old.get(written..).unwrap_or_default()].concat()).unwrap();
        }
        add_to(&pane.files("history")[0], b"\xffLhalf a rec");
        pane.reopen();
        assert_eq!(pane.state(), before);
    }
}

#[test]
fn a_checkpoint_of_another_version_is_rebuilt_from_the_log() {
    let mut pane = pane(7, 7);
    pane.print(numbered(0..100));
    let before = pane.state();
    pane.rest().unwrap();
    for path in pane.files("checkpoint") {
        let mut bytes = fs::read(&path).unwrap();
        bytes["troupe pane ".len()] = b'9';
        fs::write(path, bytes).unwrap();
    }
    pane.reopen();
    assert_eq!(pane.state(), before);
}

#[test]
fn a_lost_log_keeps_the_checkpointed_screen_and_offset() {
    let mut pane = pane(5, 20);
    pane.print(numbered(0..100));
    pane.rest().unwrap();
    let before = pane.state();
    fs::write(&pane.files("log")[0], "short").unwrap();
    pane.reopen();
    assert_eq!(pane.state(), before);
    assert_eq!(pane.read_log(0, 9).unwrap(), None);
}

#[test]
fn short_zeroed_and_missing_files_still_open_and_work() {
    let output = numbered(0..24_000);
    for seed in 0..25 {
        let mut random = Random(seed);
        let mut pane = pane(24, 80);
        pane.print(&output);
        for path in pane.files("") {
            let mut bytes = fs::read(&path).unwrap();
            let from = random.below(bytes.len() + 1);
            let to = from + random.below(bytes.len() - from + 1);
            match random.below(5) {
                0 => bytes.truncate(from),
                1 => bytes[from..to].fill(0),
                2 => bytes.fill(0),
                _ => {}
            }
            if random.below(6) == 0 { fs::remove_file(path) } else { fs::write(path, bytes) }.unwrap();
        }
        pane.reopen();
        pane.snapshot().unwrap();
        pane.print("\x1b[m\r\nalive");
        pane.resize(TermSize { rows: 30, cols: 60 }).unwrap();
        assert!(pane.last(500).ends_with("alive"), "seed {seed}");
    }
}

#[test]
fn a_pane_holds_one_descriptor_and_none_at_rest() {
    let mut pane = pane(24, 80);
    let dir = pane.dir.path().canonicalize().unwrap();
    let held = || {
        let links = fs::read_dir("/proc/self/fd").unwrap().flatten().flat_map(|fd| fs::read_link(fd.path()));
        links.filter(|target| target.starts_with(&dir)).count()
    };
    pane.print(numbered(0..30_000));
    pane.snapshot().unwrap();
    assert_eq!(held(), 1);
    pane.rest().unwrap();
    assert_eq!(held(), 0);
}
