//! A client that attaches at any byte sees what a client that never left sees.
//!
//! Each stream is cut at seeded random bytes, and `compare.js` plays both clients with the real
//! `@xterm/headless`. It needs Node and `npm ci`. `record.py` makes the recordings of shells and tools;
//! those of agents are of their real CLIs talking to a scripted model.

#[path = "../../src/block/terminal/pane/tests/generate.rs"]
mod generate;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use generate::{EDITS, LINES, MODES, PENS, Random, TEXT};
use serde_json::{Value, json};
use troupe_actors::block::terminal::pane::Pane;
use troupe_protocol::TermSize;

const SMALL: TermSize = TermSize { rows: 8, cols: 20 };
const NARROW: &str =
    "a|word |lqqk|a longer run of text|e\u{301}|  |\x1b[#@|\x1b[4h|\x1b[4l|\x1b[?7l|\x1b[?7h";

fn here() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fidelity")
}

fn random_cuts(stream: &[u8], count: usize, seed: u64) -> Vec<usize> {
    let mut random = Random(seed);
    let mut cuts: Vec<usize> = (0..count).map(|_| random.below(stream.len())).collect();
    cuts.sort_unstable();
    cuts
}

/// Plays `stream` into a pane, which rests at every third cut, and takes a snapshot at each.
fn case(name: &str, size: TermSize, stream: &[u8], cuts: &[usize]) -> Value {
    let dir = tempfile::tempdir().expect("a scratch directory");
    let mut pane = Pane::open(dir.path(), size).expect("open");
    let (mut played, mut snapshots) = (0, Vec::new());
    for (index, &cut) in cuts.iter().chain([&stream.len()]).enumerate() {
        pane.append(&stream[played..cut]).expect("append");
        played = cut;
        if index % 3 == 2 {
            pane.rest().expect("rest");
        }
        let snapshot = BASE64_STANDARD.encode(pane.snapshot().expect("snapshot"));
        snapshots.push(json!({ "at": pane.end(), "snapshot": snapshot }));
    }
    let log = pane.read_log(0, usize::MAX).expect("read").expect("the whole log");
    json!({
        "name": name,
        "size": size,
        "stream": BASE64_STANDARD.encode(stream),
        "log": BASE64_STANDARD.encode(log),
        "cuts": snapshots,
    })
}

/// Marks a stream that rewrites wrapped lines. xterm.js then keeps rows joined that no longer belong
/// together, and a pane does not, so only a join that xterm.js lacks counts as a difference.
fn edited(mut case: Value) -> Value {
    case["edited"] = true.into();
    case
}

fn compare(cases: &[Value]) {
    let mut node = Command::new("node")
        .arg(here().join("compare.js"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("this test needs Node");
    // If Node ends early, its own words below say more than the broken pipe.
    let _ = node.stdin.take().expect("a pipe").write_all(json!(cases).to_string().as_bytes());
    let output = node.wait_with_output().expect("Node's output");
    let cuts: usize = cases.iter().filter_map(|case| case["cuts"].as_array()).map(Vec::len).sum();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said == format!("{cuts} cuts match\n"), "{said}");
}

#[test]
fn recordings_of_real_programs_survive_any_cut() {
    let mut cases = Vec::new();
    for entry in fs::read_dir(here().join("recordings")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let size = name.rsplit('-').next().unwrap().parse().unwrap();
        let stream = fs::read(&path).unwrap();
        cases.push(edited(case(name, size, &stream, &random_cuts(&stream, 60, stream.len() as u64))));
    }
    assert!(cases.len() >= 11);
    compare(&cases);
}

#[test]
fn each_kind_of_state_survives_a_cut_at_every_byte() {
    let streams = [
        (
            "alternate screen",
            "1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8\r\n\x1b[31m$ \x1b[?1049h\x1b[44m\x1b[2Jvim\x1b[?1049lback",
        ),
        ("old alternate screen", "$ \x1b7\r\nx\x1b[?47h\x1b[Hvim\x1b[?47ly\x1b8back"),
        (
            "scroll region",
            "top\x1b[8Hbottom\x1b[2;4r\x1b[4Ha\r\nb\r\nc\r\nd\x1b[2H\x1bMe\x1b[Lf\x1b[2S\x1b[Tg",
        ),
        ("region at the top", "\x1b[8Hstatus\x1b[1;3ra\r\nb\r\nc\r\nd\r\ne"),
        ("origin mode", "\x1b[3;6r\x1b[?6ha\x1b[2;2Hb\x1b[9;20Hcd\r\ne\x1b[?6lf"),
        (
            "saved cursor",
            "\x1b[3;4H\x1b[1;32m\x1b(0\x1b7\x1b(B\x1b[m\x1b[Hplain\x1b8lqk\x1b(B\x1b[s\x1b[6Hx\x1b[uy",
        ),
        ("tab stops", "\x1b[3g\x1b[4G\x1bH\x1b[11G\x1bH\r\ta\tb\tc\r\n\x1b[2Id\x1b[2Ze"),
        ("character sets", "\x1b)0\x1b*0lq\x0elq\x0flq\x1bnlq\x0f\x1b(0x\x1b(Bx"),
        (
            "input modes",
            "\x1b[?1;1002;1006;1004;2004h\x1b=\x1b[>1u\x1b[>4;2m\x1b[?1049h\x1b[>7u\x1b[?1049l\x1b[<u\x1b[?9h",
        ),
        ("cursor style", "\x1b[5 q\x1b[?25l\x1b[?2026ha\x1b[?2026l\x1b[?25h\x1b[2 q\x1b[0 q"),
        ("title", "\x1b]0;shell\x07\x1b[22;0t\x1b]2;漢; vim\x1b\\a\x1b[23;0t"),
        ("wide and combining", "e\u{301}\u{302}漢\u{301}🙂0123456789abcd字x\x1b[1;3Hy\x1b[2;2H\x1b[P"),
        ("pending wrap", "\x1b[31m0123456789abcdefghij\x1b[32m\x1b[Kk\x1b[8;19H漢\x1b[mz\x1b[?7l\x1b[20Gab"),
        ("repeat and insert", "abc\x1b[3bdef\r\x1b[4h-\x1b[2b漢\u{301}\x1b[4lx"),
        ("links and pens", "\x1b]8;;http://example.com\x07a\x1b[4:3;58;5;9mb\x1b]8;;\x07c\x1b[0;5;8;21md"),
        ("resets", "\x1b[2;3r\x1b[?1;2004h\x1b[4h\x1b[31ma\x1b[!pb\x1b#8c\x1b[3;3H\x1b[1J\x1bcd"),
    ];
    let every_byte = |stream: &str| (0..stream.len()).collect::<Vec<_>>();
    compare(&streams.map(|(name, stream)| case(name, SMALL, stream.as_bytes(), &every_byte(stream))));
}

#[test]
fn generated_output_survives_any_cut() {
    let generated = |seed| {
        // xterm.js leaves halves of wide characters behind when it inserts or does not wrap.
        let text = if seed % 2 == 0 { TEXT } else { NARROW };
        let stream = Random(seed).output(&[text, text, text, LINES, PENS, EDITS, MODES], 150).into_bytes();
        edited(case(&format!("seed {seed}"), SMALL, &stream, &random_cuts(&stream, 8, seed)))
    };
    compare(&(0..300).map(generated).collect::<Vec<_>>());
}

#[test]
fn a_flood_that_was_skipped_arrives_as_history() {
    let stream = Random(1).output(&[TEXT, TEXT, "\r\n", PENS], 12_000).into_bytes();
    compare(&[case("flood", TermSize { rows: 10, cols: 40 }, &stream, &random_cuts(&stream, 6, 1))]);
}
