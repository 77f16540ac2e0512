use super::super::filter::MOST_STRING;
use super::pane;

#[test]
fn queries_are_answered_in_order_from_the_state_at_that_point() {
    let output = "ab\x1b[6n\r\n\x1b[?2004$p\x1b[?2004h\x1b[?2004$p\x1b[6nc\x1b[c";
    let (shown, replies) = pane(5, 20).print(output);
    assert_eq!(shown, "ab\r\n\x1b[?2004hc");
    assert_eq!(replies, "\x1b[1;3R\x1b[?2004;2$y\x1b[?2004;1$y\x1b[2;1R\x1b[?62;22c");
}

#[test]
fn each_query_gets_its_answer_and_is_not_shown() {
    let version = format!("\x1bP>|troupe({})\x1b\\", env!("CARGO_PKG_VERSION"));
    let status = "\x1b]7501;?:states=idle,working,done,blocked,error:kinds=permission,question,auth\x1b\\";
    for (before, query, answer) in [
        ("", "\x1bZ", "\x1b[?62;22c"),
        ("", "\x1b[>c", "\x1b[>0;276;0c"),
        ("", "\x1b[=c", "\x1bP!|00000000\x1b\\"),
        ("", "\x1b[5n", "\x1b[0n"),
        ("\x1b[2;4r\x1b[?6h\x1b[2;3H", "\x1b[?6n", "\x1b[?2;3R"),
        ("\x1b[1;20Hx", "\x1b[6n", "\x1b[1;20R"),
        ("\x1b[4h", "\x1b[4$p", "\x1b[4;1$y"),
        ("", "\x1b[?2026$p", "\x1b[?2026;2$y"),
        ("", "\x1b[?31337$p", "\x1b[?31337;0$y"),
        ("", "\x1b[>0q", &version),
        ("\x1b[>1u\x1b[=4;2u", "\x1b[?u", "\x1b[?5u"),
        ("\x1b[>4;2m", "\x1b[?4m", "\x1b[>4;2m"),
        ("", "\x1b[18t", "\x1b[8;5;20t"),
        ("\x1b[1;38;5;9m", "\x1bP$qm\x1b\\", "\x1bP1$r0;1;38;5;9m\x1b\\"),
        ("\x1b[2;4r", "\x1bP$qr\x1b\\", "\x1bP1$r2;4r\x1b\\"),
        ("", "\x1bP$qrm -rf\x1b\\", "\x1bP0$r\x1b\\"),
        ("", "\x1bP+q436f;78\x1b\\", "\x1bP1+r436f=323536\x1b\\\x1bP0+r\x1b\\"),
        ("", "\x1b]11;?\x07", "\x1b]11;rgb:0000/0000/0000\x07"),
        ("\x1b]10;#102030\x07", "\x1b]10;?\x1b\\", "\x1b]10;rgb:1010/2020/3030\x1b\\"),
        ("", "\x1b]4;196;?\x07", "\x1b]4;196;rgb:ffff/0000/0000\x07"),
        ("", "\x1b]7501;?\x1b\\", status),
        ("", "\x1b]52;c;?\x07", ""),
        ("\x1b]2;typed\x07", "\x1b[21t", ""),
        ("", "\x1b[14t\x1b[?15n\x1b[?1;1S\x05\x1b[?2048h\x1b_Gi=1,a=q;AAAA\x1b\\", ""),
    ] {
        let printed = pane(5, 20).print(format!("{before}{query}"));
        assert_eq!(printed, (before.to_owned(), answer.to_owned()), "{query:?}");
    }
}

#[test]
fn what_is_not_a_query_is_shown_unchanged() {
    let output =
        "\x1b]52;c;aGk=\x07\x1b]7501;state=idle\x1b\\\x1b]2;?\x07\x1b[22;0t\x1b[?2026h\x1bPq#0~\x1b\\\x07£";
    assert_eq!(pane(5, 20).print(output), (output.to_owned(), String::new()));
}

#[test]
fn a_sequence_that_sets_and_asks_keeps_what_it_sets() {
    let (shown, replies) = pane(5, 20).print("\x1b]4;1;#010203;1;?\x07\x1b[?25;2048h");
    assert_eq!(shown, "\x1b]4;1;#010203\x07\x1b[?25h");
    assert_eq!(replies, "\x1b]4;1;rgb:0101/0202/0303\x07");
}

#[test]
fn half_a_sequence_or_character_waits_for_its_rest() {
    let mut pane = pane(5, 20);
    assert_eq!(pane.print("a\x1b[3").0, "a");
    assert_eq!(pane.print(b"1m\xe6\xbc").0, "\x1b[31m");
    pane.rest().unwrap();
    assert_eq!(pane.print(b"\xa2\x1b[6").0, "漢");
    assert_eq!(pane.print("n"), (String::new(), "\x1b[1;4R".to_owned()));
}

#[test]
fn invalid_text_is_replaced_and_c1_controls_are_dropped() {
    assert_eq!(pane(5, 20).print(b"a\xffb\xc2\x9b6n"), ("a\u{fffd}b6n".to_owned(), String::new()));
}

#[test]
fn a_large_copy_passes_and_an_endless_string_does_not() {
    let mut pane = pane(5, 20);
    let copy = format!("\x1b]52;c;{}\x07", "A".repeat(MOST_STRING - 100));
    assert!(pane.print(&copy).0 == copy);
    assert_eq!(pane.print(format!("\x1b]0;{}\x07after", "A".repeat(2 * MOST_STRING))).0, "after");
}

#[test]
fn synchronized_output_is_readable_before_it_ends() {
    let mut pane = pane(5, 20);
    assert_eq!(pane.print("\x1b[?2026hdrawn\x1b[6n").1, "\x1b[1;6R");
    assert_eq!(pane.visible(), "drawn");
}
