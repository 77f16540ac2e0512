//! Laziness, skipping, resting and reopening must not show.

use troupe_protocol::TermSize;

use super::super::plain::plain_length;
use super::generate::{EDITS, LINES, MODES, PENS, Random, TEXT};
use super::{Scratch, pane};

/// What xterm.js does in its own way, so that only these tests generate it.
const RARE: &str = "\x1b7|\x1b8|\x1b[?6h|\x1b[?6l|\x1b[?1049h|\x1b[?1049l|\x1b[#S|\x1b[#T|\x1b[1J|\x1b[3J|\x1b[!p|\x1bc|\
    \x1b[?45h|\x1b[20h|\x1b[58;5;#m|\x1b[22t|\x1b[23t|\x1b]4;#;rgb:#/#/#\x07|\x1b]104\x07|\u{301}|\x1b[?12h|\x1bn|\
    \x1b]8;id=#;http://example.com/#\x1b\\|\x1b]8;;\x1b\\|\x1b[#@|\x1b[4h|\x1b[4l|\x1b[?7l|\x1b[?7h";

fn random_size(random: &mut Random) -> TermSize {
    TermSize { rows: 1 + random.below(12) as u16, cols: 1 + random.below(40) as u16 }
}

/// Reads the screen after every line, which leaves nothing to skip.
fn emulate_in_full(pane: &mut Scratch, output: &str) {
    for line in output.split_inclusive('\n') {
        pane.print(line);
        pane.bracketed_paste().unwrap();
    }
}

fn has_skipped(pane: &Scratch) -> bool {
    let has_record = |bytes: Vec<u8>| bytes.windows(2).any(|pair| pair == b"\xffS");
    pane.files("history").iter().any(|path| has_record(std::fs::read(path).unwrap()))
}

#[test]
fn skipping_gives_the_screen_and_history_of_full_emulation() {
    let mut skipped = 0;
    for seed in 0..150 {
        let mut random = Random(seed);
        let size = random_size(&mut random);
        let (mut lazy, mut full) = (pane(size.rows, size.cols), pane(size.rows, size.cols));
        for step in 0..6 {
            let (mixed, plain) = (random.below(8), random.below(1_500));
            let output = random.output(&[TEXT, EDITS, MODES, RARE], mixed)
                + &random.output(&[TEXT, TEXT, LINES, PENS], plain)
                + &random.output(&[TEXT, EDITS, MODES], mixed / 3);
            lazy.print(&output);
            emulate_in_full(&mut full, &output);
            if random.below(4) == 0 {
                lazy.reopen();
            }
            if random.below(2) == 0 {
                let size = random_size(&mut random);
                lazy.resize(size).unwrap();
                full.resize(size).unwrap();
            }
            assert_eq!(lazy.state(), full.state(), "seed {seed}, step {step}");
        }
        assert!(!has_skipped(&full));
        skipped += usize::from(has_skipped(&lazy));
    }
    assert!(skipped > 75, "only {skipped} runs took the shortcut");
}

#[test]
fn a_pane_that_rests_and_reopens_matches_one_that_stays_awake() {
    for seed in 0..300 {
        let mut random = Random(seed);
        let size = random_size(&mut random);
        let (mut restless, mut awake) = (pane(size.rows, size.cols), pane(size.rows, size.cols));
        for step in 0..20 {
            let count = random.below(30);
            let output = random.output(&[TEXT, TEXT, TEXT, LINES, PENS, EDITS, MODES, RARE], count);
            assert_eq!(restless.print(&output), awake.print(&output), "seed {seed}, step {step}");
            match random.below(5) {
                0 => restless.reopen(),
                1 => {
                    let size = random_size(&mut random);
                    restless.resize(size).unwrap();
                    awake.resize(size).unwrap();
                    restless.reopen();
                }
                _ => restless.rest().unwrap(),
            }
            assert_eq!(restless.state(), awake.state(), "seed {seed}, step {step}: {output:?}");
        }
    }
}

#[test]
fn any_bytes_cut_anywhere_give_the_same_log_and_it_holds_no_query() {
    let pieces: Vec<&[u8]> = b"\x1b \x1b \x1b[ \x1b] \x1bP \x1b_ \x1b\\ \x07 \x18 \n 6 n c m ? ; $q 11;? \xc2 \x9b \xe6\xbc \xa2 \x05 Z"
        .split(|byte| *byte == b' ')
        .collect();
    for seed in 0..300 {
        let mut random = Random(seed);
        let bytes: Vec<u8> = (0..300).flat_map(|_| pieces[random.below(pieces.len())]).copied().collect();
        let (shown, replies) = pane(5, 10).print(&bytes);
        let mut piecewise = pane(5, 10);
        let parts: Vec<_> = bytes.chunks(1 + random.below(7)).map(|read| piecewise.print(read)).collect();
        assert_eq!(parts.into_iter().collect::<(String, String)>(), (shown.clone(), replies), "seed {seed}");
        assert_eq!(pane(5, 10).print(&shown), (shown, String::new()), "seed {seed}");
    }
}

#[test]
fn resetting_modes_keeps_the_primary_screen_and_leaves_nothing_to_reset() {
    for seed in 0..300 {
        let mut random = Random(seed);
        let mut pane = pane(8, 20);
        pane.print(random.output(&[TEXT, TEXT, LINES, PENS, EDITS, MODES, RARE], 60));
        let before = pane.last(100);
        let alternate = pane.print("\x1b[?1049$p").1 == "\x1b[?1049;1$y";
        pane.reset_modes().unwrap();
        let after = pane.last(100);
        assert!(if alternate { before.starts_with(&after) } else { before == after }, "seed {seed}");
        assert_eq!(pane.reset_modes().unwrap().shown, "", "seed {seed}");
    }
}

#[test]
fn the_scan_stops_at_the_first_thing_that_is_not_plain() {
    let others = "\x0e|\x0f|\x1b7|\x1bm|\x1b\x1b[m|\x1b[#A|\x1b[?4m|\x1b[#;#H|\x1b[1\x1b[m|\x1b[1\nm|\x1b[3";
    for seed in 0..5_000 {
        let mut random = Random(seed);
        let count = random.below(40);
        let plain = random.output(&[TEXT, LINES, PENS, PENS], count);
        let output = format!("{plain}{}!{}", random.pick(others), random.output(&[TEXT, PENS], 20));
        assert_eq!(plain_length(output.as_bytes()), plain.len(), "{output:?}");
    }
}
