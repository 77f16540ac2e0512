use troupe_protocol::TermSize;

use super::{numbered, pane};

#[test]
fn text_joins_wrapped_lines_and_trims_blanks() {
    let mut pane = pane(4, 5);
    pane.print("one  \r\nabcd漢字 efghijklmnopq\r\n");
    assert_eq!(pane.last(10), "one\nabcd漢字 efghijklmnopq");
    assert_eq!(pane.last(1), "abcd漢字 efghijklmnopq");
    assert_eq!(pane.visible(), "efghijklmnopq");
    assert_eq!(pane.last(0), "");
}

#[test]
fn ansi_text_has_colours_and_nothing_else() {
    let mut pane = pane(4, 20);
    pane.print("\x1b[31mred\x1b[m \x1b]8;;http://example.com\x07link\x1b]8;;\x07\x1b[44m \x1b[K\r\nblue");
    assert_eq!(pane.text(None, true).unwrap(), "\x1b[31mred\x1b[0m link\n\x1b[44mblue\x1b[0m");
}

#[test]
fn ten_thousand_lines_stay_readable_on_capped_disk() {
    let mut pane = pane(24, 80);
    for batch in 0..20 {
        pane.print(numbered(batch * 13_000..(batch + 1) * 13_000));
        let text = pane.last(10_000);
        let numbers = text.lines().map(|line| line.split(' ').nth(1).unwrap().parse::<usize>().unwrap());
        assert!(numbers.eq(batch * 13_000 + 3_000..(batch + 1) * 13_000), "batch {batch}");
    }
    assert!(pane.end() > 24 << 20);
    assert!(pane.disk("log") < 11 << 20 && pane.disk("history") < 4 << 20);
}

#[test]
fn history_outlives_the_log_that_it_came_from() {
    let mut pane = pane(24, 80);
    pane.print(numbered(0..10_000));
    let (before, printed) = (pane.last(10_000), pane.end());
    let frame = format!("\x1b[H\x1b]1;{}\x07redrawn", "x".repeat(1_000));
    pane.print(format!("\x1b[?1049h{}", frame.repeat(11_000)));
    pane.reopen();
    assert!(pane.files("log.0").is_empty() && pane.read_log(printed, 1).unwrap().is_none());
    assert!(pane.last(10_001) == before + "\nredrawn");
}

#[test]
fn clearing_scrollback_clears_history() {
    let mut pane = pane(3, 200);
    pane.print(numbered(0..5_000) + "\x1b[H\x1b[2J\x1b[3Ja\r\nb\r\nc\r\nd");
    assert_eq!(pane.last(100), "a\nb\nc\nd");
    pane.reopen();
    assert_eq!(pane.last(100), "a\nb\nc\nd");
}

#[test]
fn the_log_serves_the_last_eight_mebibytes() {
    let mut pane = pane(24, 80);
    let (shown, _) = pane.print(numbered(0..120_000));
    let oldest = shown.len() - (8 << 20);
    assert!(pane.read_log(oldest as u64, usize::MAX).unwrap().unwrap() == shown[oldest..]);
    assert_eq!(pane.read_log(oldest as u64 + 5, 9).unwrap().unwrap(), shown[oldest + 5..][..9]);
    assert_eq!(pane.read_log(oldest as u64 - 1, 9).unwrap(), None);
    assert_eq!(pane.read_log(pane.end() + 1, 9).unwrap(), None);
}

#[test]
fn resizing_loses_no_line_and_keeps_the_cursor_on_the_prompt() {
    let mut pane = pane(24, 80);
    pane.print(numbered(0..300) + "$ ls\x08");
    let before = pane.last(1_000);
    for (rows, cols) in [(10, 36), (50, 200), (2, 7), (1, 1), (24, 80)] {
        pane.resize(TermSize { rows, cols }).unwrap();
        assert_eq!(pane.last(1_000), before, "{cols}x{rows}");
    }
    assert_eq!(pane.print("\x1b[6n").1, "\x1b[24;4R");
}

#[test]
fn resizing_under_a_full_screen_program_keeps_the_shell_below_it() {
    let mut pane = pane(4, 10);
    pane.print("0123456789abc\r\n$ \x1b[?1049h\x1b[Heditor");
    pane.resize(TermSize { rows: 6, cols: 5 }).unwrap();
    assert_eq!(pane.visible(), "edito");
    pane.print("\x1b[?1049lls");
    assert_eq!(pane.visible(), "0123456789abc\n$ ls");
}

#[test]
fn a_new_program_starts_clean_where_the_old_one_began() {
    let mut pane = pane(5, 20);
    pane.print("$ vim\r\n\x1b[?1049h\x1b[?1;2004h\x1b[2;3r\x1b[?6h\x1b[31m\x1b(0\x1b[>1u\x1b]0;half");
    assert!(pane.bracketed_paste().unwrap() && pane.application_cursor().unwrap());
    pane.reset_modes().unwrap();
    assert!(!pane.bracketed_paste().unwrap() && !pane.application_cursor().unwrap());
    assert_eq!(pane.print("next\x1b[?u").1, "\x1b[?0u");
    assert_eq!(pane.text(None, true).unwrap(), "$ vim\nnext");
}

#[test]
fn the_title_comes_back_when_it_is_popped() {
    let mut pane = pane(5, 20);
    pane.print("\x1b]0;shell; 1\x07\x1b[22t\x1b]2;editor\x07");
    pane.rest().unwrap();
    assert_eq!(pane.glance(0).unwrap().title, "editor");
    pane.print("\x1b[23t");
    assert_eq!(pane.glance(0).unwrap().title, "shell; 1");
}
